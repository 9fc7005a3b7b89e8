"""A number that follows from other columns by a formula."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from colsel_lint.relations.expression import DATE_PARTS, OPERATIONS, Expr, Values, apply, constant
from colsel_lint.relations.relation import LEAST_SHARE, Closeness, Length, Shape, Support, count_support
from colsel_lint.stats.arrays import Floats, Mask, order_statistic
from colsel_lint.stats.precision import Precision
from colsel_lint.stats.snapping import constant_bits, digits_of, is_simple
from colsel_lint.table.columns import Batch

FLOAT_ERROR = 1e-12  # relative: what 64-bit arithmetic and a print to 13 digits may leave
ROUNDING_SLACK = 1.2  # times the rounding error, since fitted constants are a little off
LONG_CONSTANT = 4  # digits that dividing by a fraction must save, to read better than multiplying
EPOCH_BITS = 6  # for counting days from 1970, so that day(date) is shorter than date − 12417
LAPLACE_WIDTH = 2 * math.e  # errors of mean size 1 take as many bits as a uniform error of this width
WRITTEN_AS_DIVISION = (0.5, 0.1, 0.01, 0.001)  # people write x / 100, and not 0.01 × x


@dataclass(frozen=True, kw_only=True)
class Equation:
    """left = Σ coefficient × term + intercept"""

    left: str
    terms: tuple[Expr, ...]
    coefficients: tuple[float, ...]
    intercept: float = 0.0
    fit: Closeness = Closeness.EXACT
    rounded: Mapping[str, Precision] = field(default_factory=dict)  # the columns whose rounding explains the errors
    truncated: tuple[str, ...] = ()  # those of them whose further digits were cut off
    float_error: float = FLOAT_ERROR  # 0 for sums of whole numbers
    margin: float = 0.0  # the error allowed besides
    mean_error: float = 0.0  # on the rows that hold
    mode: float = math.nan  # of the left side
    support: Support = field(default_factory=Support)

    @cached_property
    def sources(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))

    @cached_property
    def is_linear(self) -> bool:
        return all(term.is_column or term.is_duration or term.is_dummy for term in self.terms)

    @property
    def shape(self) -> Shape:
        if self.is_linear:
            return "copy" if len(self.sources) == 1 else "sum"
        return "curve" if len(self.sources) == 1 and not self.right.parts(*DATE_PARTS) else "formula"

    @property
    def has_simple_coefficients(self) -> bool:
        return all(map(is_simple, self.coefficients))

    @property
    def has_one_factor(self) -> bool:
        """Whether all coefficients have one size, as in a mean."""
        return len(set(map(abs, self.coefficients))) == 1

    @property
    def has_blank_parts(self) -> bool:
        """Whether it is a sum in which missing values count as zero."""
        return any(term.op == "or zero" for term in self.terms)

    @property
    def may_be_truncated(self) -> bool:
        """Rates, taxes and ages are often cut off and not rounded. Sums have no further digits to lose."""
        is_fraction_of_one_column = len(self.terms) == 1 and abs(self.coefficients[0]) < 1
        return not self.is_linear or self.terms[0].is_duration or is_fraction_of_one_column

    @property
    def counts_from_epoch(self) -> bool:
        """Whether a date enters as a number, and not only in a difference of dates."""
        return bool(
            sum(weight for weight, term in zip(self.coefficients, self.terms, strict=True) if term.op == "days")
        )

    @cached_property
    def length(self) -> Length:
        signs = sum(OPERATIONS["+" if coefficient > 0 else "-"].bits for coefficient in self.coefficients)
        inner = [value for term in self.terms for value in term.constants]
        # Coefficients of one size are written once, as in a mean.
        bits = [constant_bits(value) for value in (*set(map(abs, self.coefficients)), self.intercept, *inner)]
        shape = signs + sum(term.shape_bits for term in self.terms)
        if self.counts_from_epoch and len(self.terms) == 1:
            shape += EPOCH_BITS
        return Length(shape=shape, constants=sum(bits), free=sum(map(bool, bits)))

    @cached_property
    def right(self) -> Expr:
        """The right side as one would write it: positive terms first, and a shared factor taken out."""
        factor = abs(self.coefficients[0])
        if len(self.terms) == 1 or not self.has_one_factor:
            factor = 1.0
        parts = sorted(zip(self.coefficients, self.terms, strict=True), key=lambda part: part[0] < 0)
        signed = [(coefficient > 0, scaled(abs(coefficient) / factor, term)) for coefficient, term in parts]
        if factor != 1:
            first_is_positive = signed[0][0]
            inside = added([(is_positive == first_is_positive, term) for is_positive, term in signed])
            signed = [(first_is_positive, scaled(factor, inside))]
        if self.intercept:
            place = 0 if self.intercept > 0 and not signed[0][0] else len(signed)
            signed.insert(place, (self.intercept > 0, constant(abs(self.intercept))))
        return added(signed)

    def errors(self, values: Values) -> tuple[Floats, Floats]:
        """Each row's error, and the part of it that floats alone may cause."""
        if self.truncated:
            values = {**values, **{name: self._before_truncation(name, values[name]) for name in self.truncated}}
        errors = self.intercept - values[self.left]
        sizes = np.abs(values[self.left]) + abs(self.intercept)
        with np.errstate(all="ignore"):
            for coefficient, term in zip(self.coefficients, self.terms, strict=True):
                part = coefficient * term.compute(values)
                errors += part
                sizes += np.abs(part)
            return np.abs(errors), sizes * self.float_error

    def effects(self, values: Values, moves: Mapping[str, Floats | float]) -> Floats:
        """How far moving each of some columns by so much changes each row's error. A row for each column."""
        effects = np.zeros((len(moves), len(values[self.left])))
        for effect, (name, move) in zip(effects, moves.items(), strict=True):
            effect[:] = self._effect(name, values, move)
        effects[np.isnan(effects)] = 0
        return effects

    def rounding(self, values: Values) -> Floats:
        """How far the rounding of each rounded column can change each row's error."""
        return self.effects(values, {name: one.half_step(values[name]) for name, one in self.rounded.items()})

    def judge(self, batch: Batch) -> tuple[Mask, Mask]:
        errors, noise = self.errors(batch.values)
        allowed = noise + self.margin + ROUNDING_SLACK * self.rounding(batch.values).sum(axis=0)
        judged = np.isfinite(errors)
        return judged, judged & (errors > allowed)

    def uncertainty(self, batch: Batch) -> Floats:
        if self.fit == Closeness.APPROXIMATE:
            return np.full(len(batch), LAPLACE_WIDTH * self.mean_error)
        # Float error is carried through the formula as rounding is, so that no way of solving it is favoured.
        moves = {name: FLOAT_ERROR * np.abs(batch[name]) for name in (self.left, *self.sources)}
        for name, precision in self.rounded.items():
            moves[name] = np.maximum(moves[name], precision.half_step(batch[name]))
        widths: Floats = 2 * np.sqrt((self.effects(batch.values, moves) ** 2).sum(axis=0))
        return np.maximum(widths, self._width_within_margin(batch))

    def summarise(self, batch: Batch) -> Support:
        return count_support(self, batch, self.mode)

    def conclude(self, summary: Support) -> "Equation | None":
        # Sparse columns that are often equal fit many formulas by coincidence, on all but their informative rows.
        if self.shape == "formula" and summary.informative_failing > (1 - LEAST_SHARE) * summary.informative:
            return None
        return replace(self, support=summary) if summary.is_enough else None

    def _width_within_margin(self, batch: Batch) -> float:
        """The margin excuses very fine rounding of any column, but the equation is then no more precise than that."""
        errors, _ = self.errors(batch.values)
        typical_error = order_statistic(np.fmin(errors, self.margin), 0.5)
        return 4 * typical_error  # half of all rounding errors are within a quarter of the step

    def _before_truncation(self, name: str, values: Floats) -> Floats:
        """The middle of the interval from which each value was cut down."""
        return values + np.sign(values) * self.rounded[name].half_step(values)

    def _effect(self, name: str, values: Values, move: Floats | float) -> Floats | float:
        if name == self.left:
            return move
        if self.is_linear and len(self.terms) == len(self.sources):
            return abs(self.coefficients[self.sources.index(name)]) * move
        with np.errstate(all="ignore"):
            here, up, down = (self._part(name, values, step) for step in (0.0, move, -move))
            return np.fmax(np.abs(up - here), np.abs(down - here))

    def _part(self, name: str, values: Values, step: Floats | float) -> Floats | float:
        """The terms that hold this column, once it has moved by `step`."""
        total: Floats | float = 0.0
        for coefficient, term in zip(self.coefficients, self.terms, strict=True):
            if name in term.columns:
                moved = {other: values[other] for other in term.columns} | {name: values[name] + step}
                total = total + coefficient * term.compute(moved, values)
        return total


def scaled(factor: float, term: Expr) -> Expr:
    """The term times the factor, written as a division where that is shorter or more usual."""
    if factor == 1:
        return term
    if term.op == "/" and term.args[0] == constant(1):
        return constant(factor) / term.args[1]
    saved_digits = digits_of(factor) - digits_of(1 / factor)
    if saved_digits > (0 if factor < 1 else LONG_CONSTANT) or factor in WRITTEN_AS_DIVISION:
        return term / float(f"{1 / factor:.14g}")
    return constant(factor) * term


def added(signed: list[tuple[bool, Expr]]) -> Expr:
    """The sum of terms, each with whether its sign is positive."""
    total = signed[0][1] if signed[0][0] else apply("negative", signed[0][1])
    for positive, term in signed[1:]:
        total = total + term if positive else total - term
    return total
