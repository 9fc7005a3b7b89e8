"""The design matrix behind VIF: which columns and rows enter it, and its correlations over all of those rows."""

import sys
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from operator import iadd

import numpy as np

from colsel_lint.collinearity.cross_products import SMALL_COUNT, Layout, merge_factors
from colsel_lint.collinearity.rank import Basis, basis_from_factor, basis_from_gram, contrast_vifs
from colsel_lint.stats.arrays import Floats, Indices, among, order_statistic
from colsel_lint.table.table import Table

COMPLETE_SHARE = 0.8
MOST_LEVELS = 200
FEW_LEVELS = 10  # such a factor is never set aside
ROWS_PER_DUMMY = 10
MOST_DUMMIES = 2_000
MOST_WIDTH = 6_000
CENTRING_ROWS = 128  # enough for a rough median
SHAKY_VIF = 1e5  # beyond this, cross-products give fewer than ten digits
QR_CELLS = 5_000_000  # up to this size a second pass is cheap, and worth it for the last digits
LEAST_VARIATION = 1e-12  # of a sum of squares; if centring leaves less, that is the error of floats


@dataclass(frozen=True)
class Solved:
    """Some of the design's terms, factorised."""

    columns: Indices  # their columns in the design; the basis counts within these
    owners: Sequence[str]  # the term of each
    basis: Basis
    correlations: Floats  # among the basis' kept columns

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """Each term's places among the kept columns."""
        terms: dict[str, list[int]] = {}
        for place, column in enumerate(self.basis.kept):
            terms.setdefault(self.owners[column], []).append(place)
        return terms

    def gvif(self, name: str) -> float:
        with np.errstate(over="ignore"):  # the product over hundreds of contrasts can pass the largest float
            product = contrast_vifs(self.correlations, self.basis.inverse, self.terms[name]).prod()
        return min(float(product), sys.float_info.max)


class Design:
    def __init__(self, table: Table, names: Sequence[str], required: Collection[str] = ()) -> None:
        self._table = table
        self.set_aside: dict[str, str] = {}  # with the reason
        factors = [name for name in names if table.columns[name].levels]
        numbers = self._enough_complete([name for name in names if not table.columns[name].levels], required)
        factors = self._few_enough_levels(factors, len(numbers))
        self.width = len(numbers) + sum(self._dummies(name) for name in factors)
        self.rows = 0
        self.terms: dict[str, list[int]] = {}
        self._solved: dict[tuple[str, ...], Solved] = {}
        if not 0 < self.width < min(table.rows, MOST_WIDTH):
            return
        ends = np.array([(table.columns[name].low, table.columns[name].high) for name in numbers]).reshape(-1, 2)
        centres = np.array([_typical_value(table, name) for name in numbers])
        scales = np.ldexp(1.0, np.frexp(ends[:, 1] / 2 - ends[:, 0] / 2)[1])  # a power of two loses no digit
        sizes = tuple(len(table.columns[name].levels) + 1 for name in factors)
        are_small = all(table.columns[name].whole for name in numbers) and bool(
            (np.ptp(ends, axis=1) <= SMALL_COUNT).all()
        )
        self._layout = Layout(tuple(numbers), centres, scales, tuple(factors), sizes, are_small)
        self.products: Floats = table.fold(self._layout.cross_products, iadd, [*numbers, *factors])
        self.rows = round(self.products[0, 0])
        if self.rows > 1:
            self._standardise()

    @property
    def is_solvable(self) -> bool:
        """With no more rows than columns every VIF is infinite by arithmetic."""
        return bool(self.terms) and self.rows > self.width + 1

    def levels(self, name: str) -> Indices:
        """Where a factor's levels are in `products`; the last is its missing values."""
        index, starts = self._layout.factors.index(name), self._layout.starts + len(self._layout.numbers) + 1
        return np.arange(starts[index], starts[index + 1])

    def is_factor(self, name: str) -> bool:
        return bool(self._table.columns[name].levels)

    def count(self, column: int) -> int:
        """The rows at a dummy's level; for a number, the sampled rows away from its commonest value."""
        place = int(self._places[column])
        if place > len(self._layout.numbers):
            return round(float(self.products[0, place]))
        values = self._table.sample[self._layout.numbers[place - 1]]
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        return int(counts.sum() - counts.max(initial=0))

    def solve(self, names: Collection[str]) -> Solved:
        """Numbers come before dummies, so that a number which is aliased is so among numbers."""
        wanted = set(names)
        key = tuple(name for name in self.terms if name in wanted)
        if key not in self._solved:
            columns = np.array([column for name in key for column in self.terms[name]], np.intp)
            owners = [name for name in key for _ in self.terms[name]]
            basis = self._basis(columns, owners)
            self._solved[key] = Solved(columns, owners, basis, among(self.correlations, columns[basis.kept]))
        return self._solved[key]

    def _basis(self, columns: Indices, owners: Sequence[str]) -> Basis:
        for wider in self._solved.values():
            staying = np.isin(wider.columns, columns)
            if staying.sum() == len(columns) and not len(wider.basis.aliased) and wider.basis.highest_vif < SHAKY_VIF:
                return wider.basis.among(staying)
        basis = basis_from_gram(among(self.correlations, columns))
        lost = any(not self.is_factor(owners[column]) for column in basis.aliased)
        shaky = basis.highest_vif > SHAKY_VIF and self.rows * self.width < QR_CELLS
        return basis_from_factor(self._factor[:, columns]) if lost or shaky else basis

    def _standardise(self) -> None:
        """Keeps the columns that vary, less each factor's commonest level."""
        layout, sums = self._layout, self.products[0]
        squares = np.diag(self.products) - sums**2 / self.rows
        varies = squares > LEAST_VARIATION * np.diag(self.products)
        places = {name: [index] if varies[index] else [] for index, name in enumerate(layout.numbers, 1)}
        for name in layout.factors:
            levels = self.levels(name)
            places[name] = [level for level in np.delete(levels, sums[levels].argmax()).tolist() if varies[level]]
        self.width = 0
        for name, own in places.items():
            if own:
                self.terms[name] = list(range(self.width, self.width + len(own)))
                self.width += len(own)
            else:
                self.set_aside[name] = "it does not vary on the complete rows"
        self._places = np.array([place for own in places.values() for place in own], np.intp)
        sums, lengths = sums[self._places], np.sqrt(squares[self._places])
        self.correlations = among(self.products, self._places)
        for row, own_sum, length in zip(self.correlations, sums, lengths, strict=True):  # spares three large copies
            row[:] = (row - own_sum * sums / self.rows) / lengths / length
        units = np.concatenate([[1], layout.scales, np.ones(layout.starts[-1])])[self._places]
        self.deviations: Floats = lengths * units / np.sqrt(self.rows - 1)

    @cached_property
    def _factor(self) -> Floats:
        """Cross-products square the condition number, which leaves an ill-conditioned design no correct digit."""
        function = partial(self._layout.factor, np.append(0, self._places))
        names = [*self._layout.numbers, *self._layout.factors]
        factor = self._table.fold(function, merge_factors, names)[1:, 1:]
        unit: Floats = factor / np.linalg.norm(factor, axis=0)
        return unit

    def _dummies(self, name: str) -> int:
        column = self._table.columns[name]
        return sum(map(bool, column.counts)) - (not column.missing)

    def _enough_complete(self, numbers: list[str], required: Collection[str]) -> list[str]:
        columns, sample = self._table.columns, self._table.sample
        incomplete = sorted(
            (name for name in numbers if columns[name].missing),
            key=lambda name: (name not in required, columns[name].missing, name),
        )
        complete, needed = np.ones(len(sample), bool), COMPLETE_SHARE * len(sample)
        for place, name in enumerate(incomplete):
            complete &= ~np.isnan(sample[name])
            if name in required:
                needed = COMPLETE_SHARE * complete.sum()
            elif complete.sum() < needed:
                self.set_aside = dict.fromkeys(
                    incomplete[place:], "its missing values would leave too few complete rows"
                )
                break
        return [name for name in numbers if name not in self.set_aside]

    def _few_enough_levels(self, factors: list[str], numbers: int) -> list[str]:
        dummies = sum(map(self._dummies, factors))
        for name in sorted(factors, key=lambda name: (-self._dummies(name), name)):
            own = self._dummies(name)
            crowds = (
                own > max(FEW_LEVELS, self._table.rows / ROWS_PER_DUMMY) and 2 * (numbers + dummies) > self._table.rows
            )
            if own > MOST_LEVELS or (dummies > MOST_DUMMIES and own > FEW_LEVELS) or crowds:
                self.set_aside[name] = "it has too many levels"
                dummies -= own
        return [name for name in factors if name not in self.set_aside]


def _typical_value(table: Table, name: str) -> float:
    """A value near the column's middle. Subtracting it keeps the cross-products from losing digits."""
    values = table.sample[name][:CENTRING_ROWS]
    values = values[~np.isnan(values)]
    return order_statistic(values, 0.5) if len(values) else table.columns[name].low
