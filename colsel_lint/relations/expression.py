"""Formulas as trees. One tree computes its values, reads as a sentence, and writes code for `DataFrame.eval`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.words import number

Values = Mapping[str, Floats]
TEST, SUM, PRODUCT, POWER, ATOM = range(5)  # how tightly each binds
AS_DATE = "{0}.astype('datetime64[s]')"  # also where pandas has read dates as text


@dataclass(frozen=True)
class Operation:
    compute: Callable[..., Any]
    text: str
    code: str
    binds: int = ATOM
    needs: tuple[int, ...] = (TEST, TEST, TEST)  # an argument that binds more loosely gets brackets


def _function(compute: Callable[..., Any], name: str) -> Operation:
    return Operation(compute, f"{name}({{0}})", f"{name}({{0}})")


def _test(compare: Callable[..., Any], text: str, code: str) -> Operation:
    def compute(a: Floats, b: Floats) -> Floats:
        return np.where(np.isnan(a + b), np.nan, compare(a, b))

    return Operation(compute, f"{{0}} {text} {{1}}", f"(1 * (({{0}}) {code} ({{1}})))", TEST, (SUM, SUM))


def _date_part(name: str, attribute: str, of_days: Callable[[Any], Any]) -> Operation:
    def compute(days: Floats) -> Floats:
        whole = np.floor(np.nan_to_num(days) + 1e-9).astype("datetime64[D]")
        return np.where(np.isnan(days), np.nan, of_days(whole))

    return Operation(compute, f"{name}({{0}})", f"{AS_DATE}.dt.{attribute}")


def _since(days: Any, unit: str) -> Any:
    return (days - days.astype(f"datetime64[{unit}]")).astype(int)


def _month(days: Any) -> Any:
    return days.astype("datetime64[M]").astype(int) % 12


def _weekday(days: Any) -> Any:
    return (days.astype(int) + 3) % 7  # 1970 began on a Thursday; Monday is 0


def _thursday(days: Any) -> Any:
    """Of the same week, which belongs to that day's year."""
    return days + (3 - _weekday(days)).astype("timedelta64[D]")


DATE_PARTS = {
    "year": _date_part("year", "year", lambda days: days.astype("datetime64[Y]").astype(int) + 1970),
    "quarter": _date_part("quarter", "quarter", lambda days: _month(days) // 3 + 1),
    "month": _date_part("month", "month", lambda days: _month(days) + 1),
    "week": _date_part("week", "isocalendar().week", lambda days: _since(_thursday(days), "Y") // 7 + 1),
    "day": _date_part("day", "day", lambda days: _since(days, "M") + 1),
    "day of year": _date_part("day_of_year", "day_of_year", lambda days: _since(days, "Y") + 1),
    "weekday": _date_part("weekday", "day_of_week", _weekday),
    "hour": Operation(lambda days: np.floor(days * 24 + 1e-7) % 24, "hour({0})", f"{AS_DATE}.dt.hour"),
    "minute": Operation(lambda days: np.floor(days * 1440 + 1e-5) % 60, "minute({0})", f"{AS_DATE}.dt.minute"),
}

OPERATIONS = DATE_PARTS | {
    "+": Operation(np.add, "{0} + {1}", "{0} + {1}", SUM, (SUM, SUM)),
    "-": Operation(np.subtract, "{0} − {1}", "{0} - {1}", SUM, (SUM, PRODUCT)),
    "*": Operation(np.multiply, "{0} × {1}", "{0} * {1}", PRODUCT, (PRODUCT, PRODUCT)),
    "/": Operation(np.divide, "{0} / {1}", "{0} / {1}", PRODUCT, (PRODUCT, POWER)),
    "^": Operation(np.power, "{0}^{1}", "{0} ** {1}", POWER, (ATOM, ATOM)),
    "square": Operation(np.square, "{0}²", "{0} ** 2", POWER, (ATOM,)),
    "cube": Operation(lambda a: a * a * a, "{0}³", "{0} ** 3", POWER, (ATOM,)),
    "negative": Operation(np.negative, "−{0}", "-{0}", SUM, (PRODUCT,)),
    "abs": Operation(np.abs, "|{0}|", "abs({0})"),
    **{name: _function(getattr(np, name), name) for name in ("sqrt", "log", "log10", "exp", "sin", "cos", "tanh")},
    "days": Operation(lambda days: days, "{0}", f"({AS_DATE}.astype('int64') / 86400)"),
    # `DataFrame.eval` has no minimum, maximum or conditional.
    "min": Operation(np.minimum, "min({0}, {1})", "((({0}) + ({1}) - abs(({0}) - ({1}))) / 2)"),
    "max": Operation(np.maximum, "max({0}, {1})", "((({0}) + ({1}) + abs(({0}) - ({1}))) / 2)"),
    "if": Operation(
        lambda test, a, b: np.where(np.isnan(test), np.nan, np.where(test > 0, a, b)),
        "{1} if {0}, else {2}",
        "(({0}) * ({1}) + (1 - ({0})) * ({2}))",
        TEST,
    ),
    "fill": Operation(lambda a, b: np.where(np.isnan(a), b, a), "{0}, or {1} where that is empty", "{0}.fillna({1})"),
    "missing": Operation(lambda a: np.isnan(a) * 1.0, "{0} is empty", "(1 * {0}.isna())", TEST),
    ">": _test(np.greater, ">", ">"),
    ">=": _test(np.greater_equal, "≥", ">="),
    "==": _test(np.equal, "=", "=="),
}


@dataclass(frozen=True)
class Expr:
    """A column (`name`), a constant (`value`), a category's level (both: its label and code), or an operation."""

    op: str
    args: tuple["Expr", ...] = ()
    name: str = ""
    value: float = 0.0

    def __add__(self, other: "Expr | float") -> "Expr":
        if not isinstance(other, Expr) and other <= 0:
            return apply("-", self, -other) if other else self
        return apply("+", self, other)

    def __sub__(self, other: "Expr | float") -> "Expr":
        return apply("-", self, other) if isinstance(other, Expr) else self + -other

    def __mul__(self, other: "Expr") -> "Expr":
        return apply("*", self, other)

    def __truediv__(self, other: "Expr | float") -> "Expr":
        return apply("/", self, other)

    def __pow__(self, power: float) -> "Expr":
        named = {2.0: "square", 3.0: "cube", 0.5: "sqrt"}.get(power)
        return self if power == 1 else apply(named, self) if named else apply("^", self, power)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        if self.op in ("column", "flag"):
            return (self.name,)
        return tuple(dict.fromkeys(name for arg in self.args for name in arg.columns))

    @cached_property
    def cost(self) -> float:
        """How unlikely a person is to have written it."""
        own = {"constant": 0.2, "sin": 2.5, "cos": 2.5, "tanh": 3, "exp": 1.5, "sqrt": 1.2, "cube": 1.3, "^": 1.6}
        return own.get(self.op, 1) + sum(arg.cost for arg in self.args)

    @property
    def fitted_constants(self) -> int:
        """Whole and half powers, 0 and 1 are part of a formula's shape. Any other constant inside it was fitted."""
        if self.op == "^":
            return self.args[0].fitted_constants + bool(2 * self.args[1].value % 1)
        return int(self.value not in (0, 1)) if self.op == "constant" else sum(a.fitted_constants for a in self.args)

    def uses(self, *ops: str) -> bool:
        return self.op in ops or any(arg.uses(*ops) for arg in self.args)

    def compute(self, values: Values) -> Any:
        """An array, or a float for a constant. Not finite where a column has a gap or the formula has no value."""
        if not self.args:
            return values[self.name] if self.op in ("column", "flag") else self.value
        with np.errstate(all="ignore"):
            return OPERATIONS[self.op].compute(*(arg.compute(values) for arg in self.args))

    def text(self, label: Callable[[str], str] = repr) -> str:
        if self.op == "constant":
            return number(self.value, 6)
        if self.op == "^" and (thirds := 3 * self.args[1].value) % 3 and abs(thirds - round(thirds)) < 1e-12:
            return f"{self._bracketed([self.args[0].text(label)])[0]}^({number(round(thirds))}/3)"
        if not self.args:
            return label(self.name) if self.op == "level" else self.name
        return OPERATIONS[self.op].text.format(*self._bracketed([arg.text(label) for arg in self.args]))

    def code(self) -> str:
        if self.op == "constant":
            return repr(self.value).removesuffix(".0") if abs(self.value) < 1e9 else repr(self.value)
        if self.op == "level":
            return repr(self.name)
        if not self.args:
            quoted = "`" + self.name.replace("`", "``") + "`"
            return f"(1 * {quoted})" if self.op == "flag" else quoted  # booleans add as "or"
        return OPERATIONS[self.op].code.format(*self._bracketed([arg.code() for arg in self.args]))

    def _bracketed(self, parts: list[str]) -> list[str]:
        needs = OPERATIONS[self.op].needs
        return [
            f"({part})" if arg._binds < need else part for part, arg, need in zip(parts, self.args, needs, strict=False)
        ]

    @property
    def _binds(self) -> int:
        return OPERATIONS[self.op].binds if self.args else PRODUCT if self.op == "constant" and self.value < 0 else ATOM


def constant(value: float) -> Expr:
    return Expr("constant", value=float(value))


def apply(op: str, *args: Expr | float) -> Expr:
    return Expr(op, tuple(arg if isinstance(arg, Expr) else constant(arg) for arg in args))
