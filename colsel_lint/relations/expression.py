"""Formulas as trees. One tree computes its values, reads as a sentence, and writes code for `DataFrame.eval`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.snapping import constant_bits, digits_of

Values = Mapping[str, Floats]
LevelText = Callable[[str, float], str]  # one of a column's values in words
LARGEST_INTEGER = 1e9  # larger constants stay floats in code, so that no product overflows
TEST, SUM, PRODUCT, POWER, ATOM = range(5)  # precedences, lowest first
AS_DATE = "{0}.astype('datetime64[s]')"  # also where pandas has read dates as text


class Operation(NamedTuple):
    compute: Callable[..., Any]
    text: str  # a format string over the arguments, for a sentence
    code: str  # the same for `DataFrame.eval`
    precedence: int = ATOM
    needs: tuple[int, ...] = (TEST, TEST, TEST)  # an argument of lower precedence gets brackets
    bits: float = 3  # its description length: the more often people use an operation, the shorter


def _function(name: str, bits: float) -> Operation:
    return Operation(getattr(np, name), f"{name}({{0}})", f"{name}({{0}})", bits=bits)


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
    """The Thursday of the same week, whose year the ISO week belongs to."""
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
    "time of day": Operation(
        lambda days: np.round(days * 86_400, 3) % 86_400,
        "seconds_since_midnight({0})",
        f"({AS_DATE}.astype('int64') % 86400)",
    ),
}

OPERATIONS = DATE_PARTS | {
    "+": Operation(np.add, "{0} + {1}", "{0} + {1}", SUM, (SUM, SUM), bits=1),
    "-": Operation(np.subtract, "{0} − {1}", "{0} - {1}", SUM, (SUM, PRODUCT), bits=1.5),
    "*": Operation(np.multiply, "{0} × {1}", "{0} * {1}", PRODUCT, (PRODUCT, PRODUCT), bits=1.5),
    "/": Operation(np.divide, "{0} / {1}", "{0} / {1}", PRODUCT, (PRODUCT, POWER), bits=2),
    "^": Operation(np.power, "{0}^{1}", "{0} ** {1}", POWER, (ATOM, ATOM), bits=4),
    "square": Operation(np.square, "{0}²", "{0} ** 2", POWER, (ATOM,), bits=2),
    "cube": Operation(lambda a: a * a * a, "{0}³", "{0} ** 3", POWER, (ATOM,)),
    "negative": Operation(np.negative, "−{0}", "-{0}", SUM, (PRODUCT,), bits=0.5),
    "abs": Operation(np.abs, "|{0}|", "abs({0})"),
    **{name: _function(name, bits=3) for name in ("sqrt", "log", "log10")},
    **{name: _function(name, bits=6) for name in ("exp", "sin", "cos", "tanh")},
    "days": Operation(lambda days: days, "{0}", f"({AS_DATE}.astype('int64') / 86400)", bits=0),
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
    "or zero": Operation(np.nan_to_num, "{0}", "{0}.fillna(0)", bits=0),  # the sentence says it once for all terms
    "missing": Operation(lambda a: np.isnan(a) * 1.0, "{0} is empty", "(1 * {0}.isna())", TEST),
    ">": _test(np.greater, ">", ">"),
    ">=": _test(np.greater_equal, "≥", ">="),
    "<": _test(np.less, "<", "<"),
    "<=": _test(np.less_equal, "≤", "<="),
    "==": _test(np.equal, "=", "=="),
}


_DISCONTINUOUS = {"table", *DATE_PARTS, "missing", ">", ">=", "<", "<=", "=="}
FITTED_POWER_BITS = 6  # extra for a fitted exponent, which unlike a coefficient cannot come from a change of units
COLUMN_BITS = 4  # for each mention of a column; the cost of finding it among the others is counted apart


@dataclass(frozen=True)
class Expr:
    """An operation on `args`, or one of these:

    - "column" or "flag": the column `name`;
    - "constant": the number `value`;
    - "level": the `value` of the column `name`, which is a code if it has a `label`;
    - "table": a constant for each level, called `name`. Its `args` are a key, then levels and constants in turn.
    """

    op: str
    args: tuple["Expr", ...] = ()
    name: str = ""
    value: float = 0.0
    label: str | None = None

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
        if power == 1:
            return self
        named = {2.0: "square", 3.0: "cube", 0.5: "sqrt"}.get(power)
        return apply(named, self) if named else apply("^", self, power)

    @cached_property
    def columns(self) -> tuple[str, ...]:
        if self.op in ("column", "flag"):
            return (self.name,)
        return tuple(dict.fromkeys(name for arg in self.args for name in arg.columns))

    @property
    def is_column(self) -> bool:
        """Whether it is a column as it stands. A date is one, and so is a part of a sum that is blank for zero."""
        return self.op in ("column", "flag", "days", "or zero")

    @property
    def is_duration(self) -> bool:
        return self.op == "-" and all(arg.op == "days" for arg in self.args)

    @property
    def is_dummy(self) -> bool:
        return self.op == "==" and self.args[1].op == "level"

    @cached_property
    def shape_bits(self) -> float:
        """Its description length, without that of its constants."""
        if not self.args:
            return COLUMN_BITS if self.columns else 0
        own = OPERATIONS[self.op].bits if self.op in OPERATIONS else 0
        if self.op == "^" and self.constants:
            own += FITTED_POWER_BITS
        return own + sum(arg.shape_bits for arg in self.args)

    @cached_property
    def constants(self) -> tuple[float, ...]:
        """The constants that were fitted. Whole and half powers, 0 and 1 are part of a formula's shape."""
        if self.op == "^" and not 2 * self.args[1].value % 1:
            return self.args[0].constants
        if self.op == "constant":
            return (self.value,) if constant_bits(self.value) else ()
        return tuple(value for arg in self.args for value in arg.constants)

    @property
    def entries(self) -> list[tuple["Expr", "Expr"]]:
        """Each level of a table, with its constant."""
        return list(zip(self.args[1::2], self.args[2::2], strict=True))

    def parts(self, *ops: str) -> list["Expr"]:
        """The parts of the tree that apply one of these operations."""
        inner = [part for arg in self.args for part in arg.parts(*ops)]
        return [self, *inner] if self.op in ops else inner

    def compute(self, values: Values, unmoved: Values | None = None) -> Any:
        """An array, or a float for a constant. Not finite where a value is missing or the formula has none.

        To measure how rounding propagates, `values` are moved a little. Discontinuous operations, such as a test or a
        part of a date, then read the `unmoved` values.
        """
        if self.op in ("column", "flag"):
            return values[self.name]
        with np.errstate(all="ignore"):
            return self._compute(values, unmoved)

    def _compute(self, values: Values, unmoved: Values | None) -> Any:
        if unmoved and self.op in _DISCONTINUOUS:
            values = unmoved
        if not self.args:
            return values[self.name] if self.columns else self.value
        if self.op == "table":
            key = self.args[0]._compute(values, None)
            levels = [key == level.value for level, _ in self.entries]
            return np.select(levels, [entry.value for _, entry in self.entries], np.nan)
        return OPERATIONS[self.op].compute(*[arg._compute(values, unmoved) for arg in self.args])

    def text(self, level_text: LevelText | None = None) -> str:
        if self.op == "constant":
            return in_full(self.value)
        if self.op == "level":
            return level_text(self.name, self.value) if level_text else self.code()
        if self.op == "table":
            return f"{self.name}({self.args[0].text()})"
        if not self.args:
            return self.name
        parts = self._bracketed([arg.text(level_text) for arg in self.args])
        if self.op == "^":
            thirds = 3 * self.args[1].value
            if thirds.is_integer() and thirds % 3:
                return f"{parts[0]}^({in_full(thirds)}/3)"
        return OPERATIONS[self.op].text.format(*parts)

    def code(self) -> str:
        if self.op == "table":
            parts = (entry * apply("==", self.args[0], level) for level, entry in self.entries)
            return f"({' + '.join(part.code() for part in parts)})"
        if self.args:
            return OPERATIONS[self.op].code.format(*self._bracketed([arg.code() for arg in self.args]))
        if self.columns:
            quoted = "`" + self.name.replace("`", "``") + "`"
            return f"(1 * {quoted})" if self.op == "flag" else quoted  # booleans add as "or"
        if self.label is not None:
            return repr(self.label)
        return repr(self.value).removesuffix(".0") if abs(self.value) < LARGEST_INTEGER else repr(self.value)

    def _bracketed(self, parts: list[str]) -> list[str]:
        needs = OPERATIONS[self.op].needs
        arguments = zip(parts, self.args, needs, strict=False)
        return [f"({part})" if arg._precedence < need else part for part, arg, need in arguments]

    @property
    def _precedence(self) -> int:
        if self.op in OPERATIONS:
            return OPERATIONS[self.op].precedence
        return PRODUCT if self.op == "constant" and self.value < 0 else ATOM


def in_full(value: float) -> str:
    """A number with every digit that it has, so that an equation is true as printed."""
    digits = digits_of(value) if abs(value) >= LARGEST_INTEGER else 15
    return f"{value:z.{digits}g}".replace("-", "−")


def constant(value: float) -> Expr:
    return Expr("constant", value=float(value))


def apply(op: str, *args: Expr | float) -> Expr:
    return Expr(op, tuple(arg if isinstance(arg, Expr) else constant(arg) for arg in args))
