"""A number that follows from other columns by a formula."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from colsel_lint.relations.expression import Expr, Values, apply, constant
from colsel_lint.relations.relation import Support, support_in
from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.stats.precision import Precision
from colsel_lint.stats.snapping import digits_of, is_simple
from colsel_lint.table.columns import Batch

USUAL_SHARE = 0.93  # of the rows, on which an equation must hold
LEAST_SHARE = 0.88  # in a small table, where a few more typos weigh heavily
LEAST_INFORMATIVE_SHARE = 0.8


class Fit(IntEnum):
    EXACT = 0
    ROUNDED = 1  # the left side was rounded
    ALL_ROUNDED = 2  # and so were its sources, afterwards
    APPROXIMATE = 3


@dataclass(frozen=True)
class Tally:
    support: Support
    informative_failing: int

    def merge(self, other: "Tally") -> "Tally":
        return Tally(self.support.merge(other.support), self.informative_failing + other.informative_failing)


@dataclass(frozen=True, kw_only=True)
class Equation:
    """left = Σ slope × term + intercept"""

    left: str
    terms: tuple[Expr, ...]
    slopes: tuple[float, ...]
    intercept: float
    fit: Fit = Fit.EXACT
    precisions: Mapping[str, Precision] = field(default_factory=dict)
    centre: float = 0.0  # of the left side on the rows that were fitted,
    reach: float = math.inf  # and how far from it they went
    mode: float = math.nan  # of the left side
    margin: float = 0.0  # the error allowed to an approximate equation
    typical_error: float = 0.0  # the median
    float_error: tuple[float, float] = (0.0, 0.0)  # relative to the size of the terms, and absolute
    by_chance: float = 0.5  # the share of informative rows that would fit if the left side were shuffled
    support: Support = field(default_factory=lambda: Support(rows=0, failing=0))

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))

    @property
    def is_linear(self) -> bool:
        return all(term.op in ("column", "flag", "days") for term in self.terms)

    @cached_property
    def has_simple_slopes(self) -> bool:
        return all(map(is_simple, self.slopes))

    @property
    def constants(self) -> int:
        """How many numbers were free to be fitted. Slopes of one size count once."""
        return len(set(map(abs, self.slopes))) + 1 + max(term.fitted_constants for term in self.terms)

    @property
    def length(self) -> float:
        """How much there is to read: the terms, and the digits of the constants."""
        slopes = sum(min(digits_of(slope), digits_of(1 / slope)) for slope in self.slopes if abs(slope) != 1)
        return (
            sum(1 + term.cost for term in self.terms) + (slopes + digits_of(self.intercept) * bool(self.intercept)) / 2
        )

    @cached_property
    def right(self) -> Expr:
        """The right side as one would write it: positive terms first, and a shared factor taken out."""
        factor = abs(self.slopes[0])
        if len(self.terms) == 1 or any(abs(slope) != factor for slope in self.slopes):
            factor = 1.0
        parts = sorted(zip(self.slopes, self.terms, strict=True), key=lambda part: part[0] < 0)
        signed = [(slope > 0, _scaled(abs(slope) / factor, term)) for slope, term in parts]
        if factor != 1:
            flip = not signed[0][0]
            signed = [(not flip, _scaled(factor, _added([(positive != flip, term) for positive, term in signed])))]
        if self.intercept:
            place = 0 if self.intercept > 0 and not signed[0][0] else len(signed)
            signed.insert(place, (self.intercept > 0, constant(abs(self.intercept))))
        return _added(signed)

    def errors(self, values: Values) -> tuple[Floats, Floats]:
        """Each row's error, and the part of it that floats alone may cause."""
        errors, sizes = self.intercept - values[self.left], np.abs(values[self.left]) + abs(self.intercept)
        with np.errstate(all="ignore"):
            for slope, term in zip(self.slopes, self.terms, strict=True):
                part = slope * term.compute(values)
                errors += part
                sizes += np.abs(part)
        return np.abs(errors), sizes * self.float_error[0] + self.float_error[1]

    def rounding(self, values: Values) -> list[Floats | float]:
        """How far the rounding of each column can move each row."""
        moves = [self.precisions[self.left].half_step(values[self.left])]
        if self.fit == Fit.ALL_ROUNDED:
            right = self.right.compute(values)
            for name in self.sources:
                step = self.precisions[name].half_step(values[name])
                with np.errstate(all="ignore"):
                    up, down = (self.right.compute({**values, name: values[name] + move}) for move in (step, -step))
                    moves.append(np.fmax(np.abs(up - right), np.abs(down - right)))
        return moves

    def allowed(self, values: Values) -> Floats | float:
        if self.fit in (Fit.EXACT, Fit.APPROXIMATE):
            return self.margin
        # Fitted constants are a little off, and more so far from the rows that they were fitted on.
        beyond = 0.0 if self.has_simple_slopes else np.abs(values[self.left] - self.centre) / self.reach
        return (1.2 + beyond) * sum(self.rounding(values))

    def judge(self, batch: Batch) -> tuple[Mask, Mask]:
        errors, noise = self.errors(batch.values)
        judged = np.isfinite(errors)
        return judged, judged & (errors > noise + self.allowed(batch.values))

    def summarise(self, batch: Batch) -> Tally:
        judged, failing = self.judge(batch)
        informative = judged & (batch[self.left] != self.mode)
        support = replace(support_in(batch, judged, failing), informative=int(np.count_nonzero(informative)))
        return Tally(support, int(np.count_nonzero(informative & failing)))

    def conclude(self, summary: Tally) -> "Equation | None":
        support = summary.support
        # Each fitted constant makes one row fit for free.
        trials = support.informative - len(self.terms)
        if trials < 1 or support.share < max(LEAST_SHARE, USUAL_SHARE - 0.5 / math.sqrt(support.rows)):
            return None
        share = 1 - summary.informative_failing / trials
        if share < LEAST_INFORMATIVE_SHARE or support.failing > support.informative / 2:
            return None
        return replace(self, support=replace(support, surprise=chance.of_share(share, self.by_chance, trials)))


def _scaled(factor: float, term: Expr) -> Expr:
    if factor == 1:
        return term
    if term.op == "/" and term.args[0] == constant(1):
        return constant(factor) / term.args[1]
    if factor < 1 and (digits_of(1 / factor) < digits_of(factor) or factor in (0.5, 0.1, 0.01, 0.001)):
        return term / float(f"{1 / factor:.14g}")
    return constant(factor) * term


def _added(signed: list[tuple[bool, Expr]]) -> Expr:
    total = signed[0][1] if signed[0][0] else apply("negative", signed[0][1])
    for positive, term in signed[1:]:
        total = total + term if positive else total - term
    return total
