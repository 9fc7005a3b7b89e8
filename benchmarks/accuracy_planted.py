"""Seeded tables that each hide one relation among unrelated columns, with the flaws of real data."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from accuracy_draws import Array, Draws, Floats, rounded, step_for
from numpy.typing import NDArray

FLAWS = {"95%": 0.25, "missing": 0.3, "zeros": 0.2, "negatives": 0.3, "outliers": 0.2}  # how often each is drawn
ROUNDINGS = ("unrounded", "result rounded", "all rounded")
Relation = tuple[str, Array]  # its formula in words, and the derived column


@dataclass(frozen=True)
class Planted:
    frame: pd.DataFrame
    formula: str  # the sources are a, b, c, … in the order of `columns`
    columns: tuple[str, ...]  # the derived column first
    steps: dict[str, float]  # to which columns were rounded
    intact: NDArray[np.bool_]  # rows on which the relation holds and no value is missing
    conditions: tuple[str, ...]
    shows_direction: bool  # whether the values can tell which column was derived


class Sources(Draws):
    """Draws the columns that a relation starts from, and remembers them as the table will store them."""

    def __init__(self, kind: str, seed: int) -> None:
        super().__init__(kind, seed)
        self.rows = self.between(100, 100_000)
        self.wanted = {flaw for flaw, share in FLAWS.items() if self.chance(share)}
        self.applied = self.wanted & {"95%", "missing"}
        self.rounding = self.pick(*ROUNDINGS)
        self.stored: list[tuple[Array, float]] = []
        self.common, self.loading = self.normal(), self.pick(0, 0, 0.4, 0.7)

    def number(self, unit: float | None = None, *, barred: tuple[str, ...] = ()) -> Floats:
        values = self.positive(self.loading * self.common + (1 - self.loading**2) ** 0.5 * self.normal())
        flaws = {flaw for flaw in self.wanted - {"95%", "missing"} if flaw not in barred}
        self.applied |= flaws
        if "negatives" in flaws:
            values = values - np.quantile(values, self.rng.uniform(0.1, 0.5))
        if "outliers" in flaws:
            values = np.where(self.some_rows(0.005), values * self.rng.uniform(20, 200, self.rows), values)
        if "zeros" in flaws:
            values = np.where(self.some_rows(self.rng.uniform(0.03, 0.15)), 0, values)
        values = values * (unit or self.unit())
        step = 0 if self.rounding == "unrounded" else step_for(values, self.pick(3, 4, 5))
        self.stored.append((rounded(values, step), step))
        return values if self.rounding == "all rounded" else self.stored[-1][0]

    def numbers(self, count: int) -> list[Floats]:
        """In one unit, as the terms of a sum are."""
        unit = self.unit()
        return [self.number(unit * self.rng.uniform(0.7, 1.4)) for _ in range(count)]

    def size(self) -> Floats:
        """A number that can be divided by, or raised to any power."""
        return self.number(barred=("zeros", "negatives"))

    def keep(self, values: Array) -> Array:
        self.stored.append((values, 0))
        return values

    def category(self, fewest: int, most: int) -> Array:
        codes = self.codes(self.between(fewest, min(most, self.rows // 12)))
        self.keep(self.labels(codes))
        return codes

    def onto(self, levels: int, fewer: int) -> Array:
        """A random map from so many levels onto fewer, each of which is used."""
        return self.rng.permutation(np.arange(levels) % fewer)


def copy(s: Sources) -> Relation:
    return "a", s.number()


def units(s: Sources) -> Relation:
    a, factor = s.number(), s.pick(1000, 0.01, 2.54, 1.609344, 1 / 60, 1.8, -1)
    shift = s.pick(0, 0, 32 * step_for(a * factor, 2))
    return f"{factor:g} a + {shift:g}", factor * a + shift


def total(s: Sources) -> Relation:
    return "sum", np.sum(s.numbers(s.pick(2, 2, 3, 4, 6)), axis=0)


def weighted_sum(s: Sources) -> Relation:
    weights = [s.pick(1, 2, 0.5, 4), *(s.pick(-1, -1, 0.5, 2, 9) for _ in range(s.pick(1, 2, 3)))]
    return f"sum with weights {weights}", np.dot(weights, s.numbers(len(weights)))


def average(s: Sources) -> Relation:
    return "mean", np.mean(s.numbers(s.pick(2, 3, 4, 5)), axis=0)


def one_hot(s: Sources) -> Relation:
    levels, storage = s.between(3, 7), s.pick(int, bool)
    codes = s.codes(levels)
    for level in range(1, levels):
        s.keep((codes == level).astype(storage))
    return "1 − the other dummies", (codes == 0).astype(storage)


def shared_level(s: Sources) -> Relation:
    first = s.category(3, 5)
    return "one level is a level of a", s.labels(np.where(first == 0, 0, 1 + s.codes(s.pick(2, 3))))


def relabelling(s: Sources) -> Relation:
    codes = s.category(2, 40)
    other = s.rng.permutation(codes.max() + 1)[codes]
    return s.pick(("a under other labels", s.labels(other)), ("a as number codes", other + 1))


def hierarchy(s: Sources) -> Relation:
    fine = s.category(6, 200)
    levels = fine.max() + 1
    return "coarser a", s.labels(s.onto(levels, s.between(2, levels // 2))[fine])


def bins(s: Sources) -> Relation:
    s.number()
    a = s.stored[-1][0]
    cuts = np.unique(rounded(np.quantile(a, np.linspace(0, 1, s.pick(4, 5, 7))[1:-1]), step_for(a, 3)))
    codes = np.digitize(a, cuts, right=s.chance(0.5))
    return f"a cut at {cuts.tolist()}", s.pick(s.labels(codes), s.labels(codes), codes)


def threshold(s: Sources) -> Relation:
    s.number()
    a = s.stored[-1][0]
    cut = float(rounded(np.quantile(a, s.rng.uniform(0.2, 0.85)), step_for(a, 3)))
    return f"a > {cut:g}", s.pick(a > cut, (a > cut).astype(int), s.labels((a > cut).astype(int)))


def curve(s: Sources) -> Relation:
    shapes: dict[str, Callable[[], Floats]] = {
        "a²": lambda: s.number() ** 2,
        "a³": lambda: s.number() ** 3,
        "(a − 10)²": lambda: (s.number(10) - 10) ** 2,
        "|a − 10|": lambda: np.abs(s.number(10) - 10),
        "√a": lambda: np.sqrt(s.number(barred=("negatives",))),
        "1 / a": lambda: 1 / s.size(),
        "log a": lambda: np.log(s.size()),
        "log(1 + a)": lambda: np.log1p(s.number(s.pick(3, 30, 3000), barred=("negatives",))),
        "exp(a / 50)": lambda: np.exp(s.number(10, barred=("outliers",)) / 50),
        "sin a": lambda: np.sin(s.number(3)),
    }
    formula = s.pick(*shapes)
    return formula, shapes[formula]()


def product(s: Sources) -> Relation:
    factor, count = s.pick(1, 1, 0.5, 0.01, 1.45), s.pick(2, 2, 3)
    return f"{factor} × product", factor * np.prod([s.number() for _ in range(count)], axis=0)


def ratio(s: Sources) -> Relation:
    factor = s.pick(1, 1, 100, 60)
    return f"{factor} a / b", factor * s.number() / s.number(barred=("negatives",))


def share(s: Sources) -> Relation:
    unit, factor = s.unit(), s.pick(1, 100)
    parts = [s.number(unit, barred=("negatives",)) for _ in range(s.pick(2, 2, 3))]
    return f"{factor} a / sum", factor * parts[0] / np.sum(parts, axis=0)


def power_law(s: Sources) -> Relation:
    powers = s.pick((1, -2), (2, 1), (0.5, 0.5), (0.425, 0.725), (1, 1, -2), (1, -3), (0.75,))
    factor = s.pick(1, 703, 0.5, np.pi)
    return f"{factor:g} × powers {powers}", factor * np.prod([s.size() ** power for power in powers], axis=0)


def extreme(name: str, s: Sources) -> Relation:
    return name, getattr(np, name)(s.numbers(s.pick(2, 2, 3)), axis=0)


def absolute_difference(s: Sources) -> Relation:
    a, b = s.numbers(2)
    return "|a − b|", np.abs(a - b)


def date_part(s: Sources) -> Relation:
    part = s.pick("year", "quarter", "month", "day", "day_of_week", "day_of_year", "hour", "day_name", "weekend")
    dates = pd.DatetimeIndex(s.keep(s.dates(clock=part == "hour" or s.chance(0.3))))
    special = {"day_name": dates.day_name(), "weekend": dates.day_of_week >= 5}
    return f"{part} of a", np.asarray(special[part] if part in special else getattr(dates, part))


def choice(s: Sources) -> Relation:
    a, b = s.numbers(2)
    flag = s.some_rows(s.rng.uniform(0.25, 0.75))
    s.keep(s.pick(flag, flag.astype(int), s.labels(flag.astype(int))))
    return "a or b, by c", np.where(flag, a, b)


def category_of_two(s: Sources) -> Relation:
    most = 3 if s.rows < 500 else 8
    a, b = s.category(2, most), s.category(3, most)
    shape = (a.max() + 1, b.max() + 1)
    while True:
        grid = s.onto(shape[0] * shape[1], s.pick(2, 3, 4)).reshape(shape)
        if (grid != grid[0]).any() and (grid != grid[:, :1]).any():  # both sources matter
            return "a table of a and b", s.labels(grid[a, b])


def mix(s: Sources) -> Relation:
    left, right = s.unit(), s.unit()
    divisor = partial(s.number, barred=("zeros", "negatives"))
    shapes: dict[str, Callable[[], Floats]] = {
        "a b + c": lambda: s.number(left) * s.number(right) + s.number(left * right),
        "a b − c": lambda: s.number(left) * s.number(right) - s.number(left * right / 2),
        "a / b + c": lambda: s.number(left) / divisor(right) + s.number(left / right),
        "(a + b) c": lambda: (s.number(left) + s.number(left)) * s.number(right),
        "(a − b) / c": lambda: (s.number(left) - s.number(left)) / divisor(right),
        "a (1 − b)": lambda: s.number(left) * (1 - s.number(0.2, barred=("outliers",))),
        "a b (1 + c / 100)": lambda: s.number(left) * s.number(right) * (1 + s.number(20) / 100),
    }
    formula = s.pick(*shapes)
    return formula, shapes[formula]()


def no_formula(s: Sources) -> Relation:
    """A smooth surface over two columns, with a little noise."""
    a, b = ((x - np.median(x)) / x.std() for x in (s.number(barred=("outliers",)) for _ in range(2)))
    surface = s.pick(np.tanh(a) + np.cos(1.5 * np.tanh(b)) * 2, np.tanh(a) * (1.5 + np.tanh(b)) + np.exp(-(b**2)))
    return "a smooth surface over a and b", (surface + 0.01 * surface.std() * s.normal()) * s.unit()


RELATIONS: dict[str, Callable[[Sources], Relation]] = {
    "copy": copy,
    "units": units,
    "sum": total,
    "weighted-sum": weighted_sum,
    "average": average,
    "one-hot": one_hot,
    "shared-level": shared_level,
    "relabelling": relabelling,
    "hierarchy": hierarchy,
    "bins": bins,
    "threshold": threshold,
    "curve": curve,
    "product": product,
    "ratio": ratio,
    "share": share,
    "power-law": power_law,
    "minimum": partial(extreme, "min"),
    "maximum": partial(extreme, "max"),
    "absolute-difference": absolute_difference,
    "date-part": date_part,
    "choice": choice,
    "category-of-two": category_of_two,
    "mix": mix,
    "no-formula": no_formula,
}


def shows_direction(kind: str, formula: str, s: Sources, is_rounded: bool) -> bool:
    """A relation that loses information holds one way only. One that can be solved for its sources leaves two clues:
    only the result was rounded, or the sources are independent of each other."""
    if kind in ("copy", "one-hot", "shared-level", "relabelling"):
        return False
    solvable = ("units", "sum", "weighted-sum", "average", "curve", "product", "ratio", "share", "power-law", "mix")
    if kind not in solvable or formula in ("(a − 10)²", "|a − 10|", "sin a"):
        return True
    return (s.rounding == "result rounded" and is_rounded) or (len(s.stored) > 1 and not s.loading)


def planted_table(kind: str, seed: int) -> Planted:
    s = Sources(kind, seed)
    with np.errstate(divide="ignore", invalid="ignore"):
        formula, derived = RELATIONS[kind](s)
    step, conditions, is_changed = 0.0, sorted(s.applied), False
    if derived.dtype == np.float64:
        derived = np.where(np.isfinite(derived), derived, np.nan)  # a division by zero is stored as missing
        step = 0 if s.rounding == "unrounded" else step_for(derived, s.pick(3, 4, 5))
        is_changed = not np.allclose(rounded(derived, step), derived, rtol=1e-12, atol=0, equal_nan=True)
        derived = rounded(derived, step)
        conditions.append(s.rounding)
    broken = s.some_rows(0.05) if "95%" in s.applied else np.zeros(s.rows, bool)
    wrong = s.rng.permutation(derived)
    if derived.dtype == np.float64:
        wrong = s.pick(wrong, derived * 10, np.zeros(s.rows))  # another row's value, a slipped point, 0 for missing
    planted = [(np.where(broken, wrong, derived), step), *s.stored]
    columns = [values for values, _ in planted] + [s.unrelated() for _ in range(s.between(3, min(30, s.rows // 10)))]
    names = s.names(len(columns))
    has_missing = "missing" in s.applied
    frame = s.shuffled_frame(
        {
            name: s.with_missing(values, s.rng.uniform(0.01, 0.1)) if has_missing and s.chance(0.6) else values
            for name, values in zip(names, columns, strict=True)
        }
    )
    own = names[: len(planted)]
    steps = {name: step for name, (_, step) in zip(own, planted, strict=True)}
    intact = ~broken & frame[own].notna().all(axis=1).to_numpy()
    shown = shows_direction(kind, formula, s, is_changed)
    return Planted(frame, formula, tuple(own), steps, intact, tuple(conditions), shown)
