"""The design matrix of a table's features: its correlations over all complete rows, and its factorisations."""

from collections.abc import Collection, Sequence
from functools import cached_property, partial
from operator import iadd

import numpy as np

from colsel_lint.collinearity.cross_products import DesignLayout, merge_factors
from colsel_lint.collinearity.design_columns import dummy_count, too_incomplete, too_many_levels
from colsel_lint.collinearity.factorised import FactorisedTerms
from colsel_lint.collinearity.rank import UNSTABLE_VIF, Basis, basis_from_factor, basis_from_gram
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.table import Table

MOST_WIDTH = 6_000  # the time grows with its cube
QR_CELLS = 5_000_000  # up to this size a second pass is cheap, and worth it for the last digits
LEAST_VARIATION = 1e-12  # if centring leaves less of a column's sum of squares, what is left is rounding error
EXACT_RESIDUAL = 1e-20  # a dependency is exact if it leaves less than this share of a column's variance


class Design:
    """A number is a term of one column. A factor has a dummy for each level but its commonest.

    Numbers come before dummies, so that a number which is aliased is so among numbers.
    """

    def __init__(self, table: Table, names: Sequence[str]) -> None:
        self._table = table
        self.set_aside: dict[str, str] = {}  # the reason for each column that is not in the design
        self.terms: dict[str, list[int]] = {}  # each term's columns of `correlations`
        self.rows = 0  # that have every number
        self._factorised: dict[tuple[str, ...], FactorisedTerms] = {}

        numbers, factors = self._choose_columns(names)
        self.width = len(numbers) + sum(dummy_count(table.columns[name]) for name in factors)
        if not 0 < self.width < min(table.rows, MOST_WIDTH):
            return
        self._layout = DesignLayout(table, numbers, factors)
        self._names = [*numbers, *factors]
        products = self._layout.cross_products(table)
        self.rows = round(products[0, 0])
        self._first_dummy = 1 + len(numbers)
        # For every two levels of any factors, the rows at both. A copy lets the far larger whole be freed.
        self.level_counts = products[self._first_dummy :, self._first_dummy :].copy()
        if self.rows > 1:
            self._standardise(products)

    @property
    def is_solvable(self) -> bool:
        """With no more rows than columns, every VIF is infinite whatever the data."""
        return bool(self.terms) and self.rows > self.width + 1

    def levels(self, name: str) -> Indices:
        """The places of a factor's levels in `level_counts`. The last is that of its missing values."""
        return self._layout.levels[name] - self._first_dummy

    def is_factor(self, name: str) -> bool:
        return bool(self._table.columns[name].levels)

    def informative_rows(self, column: int) -> int:
        """The rows at a dummy's level. For a number, the sampled rows that differ from its commonest value."""
        place = int(self._places[column])
        if place >= self._first_dummy:
            return round(float(self.level_counts.diagonal()[place - self._first_dummy]))
        values = self._table.sample[self._layout.numbers[place - 1]]
        counts = np.unique(values[~np.isnan(values)], return_counts=True)[1]
        return int(counts.sum() - counts.max(initial=0))

    def factorise(self, names: Collection[str]) -> FactorisedTerms:
        """Ask for the most terms first, since a subset of them then costs almost nothing."""
        wanted = set(names)
        terms = tuple(name for name in self.terms if name in wanted)
        if terms not in self._factorised:
            columns = np.array([column for name in terms for column in self.terms[name]], np.intp)
            owners = [name for name in terms for _ in self.terms[name]]
            basis = self._basis_from_superset(columns) or self._new_basis(columns, owners)
            self._factorised[terms] = FactorisedTerms(self.correlations, columns, owners, basis)
        return self._factorised[terms]

    def _choose_columns(self, names: Sequence[str]) -> tuple[list[str], list[str]]:
        """The numbers and the factors that are not set aside."""
        numbers = [name for name in names if not self.is_factor(name)]
        for name in too_incomplete(self._table, numbers):
            self.set_aside[name] = "its missing values would leave too few complete rows"
        numbers = [name for name in numbers if name not in self.set_aside]

        factors = [name for name in names if self.is_factor(name)]
        for name in too_many_levels(self._table, factors, len(numbers)):
            self.set_aside[name] = "it has too many levels"
        return numbers, [name for name in factors if name not in self.set_aside]

    def _standardise(self, products: Floats) -> None:
        """Turns the cross-products of the columns that vary into correlations."""
        sums = products[0]
        squares = products.diagonal() - sums**2 / self.rows
        varies = squares > LEAST_VARIATION * products.diagonal()
        place_of = {name: place for place, name in enumerate(self._layout.numbers, 1)}
        places: list[int] = []
        for name in self._names:
            if name in place_of:
                candidates = [place_of[name]]
            else:
                levels = self._layout.levels[name]
                candidates = np.delete(levels, sums[levels].argmax()).tolist()
            if own := [place for place in candidates if varies[place]]:
                self.terms[name] = list(range(len(places), len(places) + len(own)))
                places += own
            else:
                self.set_aside[name] = "it does not vary on the complete rows"
        self.width = len(places)
        self._places = np.array(places, np.intp)  # of each column in the layout
        self._means = sums[self._places] / self.rows
        self._lengths = np.sqrt(squares[self._places])

        self.correlations = np.empty((self.width, self.width))
        for row, place, length in zip(self.correlations, places, self._lengths, strict=True):  # with no large copy
            centred = products[place].take(self._places) - sums[place] * self._means
            np.divide(centred, length * self._lengths, out=row)
        scales = [self._layout.scales.get(name, 1.0) for name, columns in self.terms.items() for _ in columns]
        self.deviations: Floats = self._lengths * np.array(scales) / np.sqrt(self.rows - 1)

    def _basis_from_superset(self, columns: Indices) -> Basis | None:
        for wider in self._factorised.values():
            stays = np.isin(wider.columns, columns)
            is_accurate = wider.basis.highest_vif < UNSTABLE_VIF or self._is_large
            if stays.sum() == len(columns) and is_accurate and (basis := wider.basis.subset(stays)):
                return basis
        return None

    def _new_basis(self, columns: Indices, owners: Sequence[str]) -> Basis:
        """From the correlations if they keep enough digits, or else from a QR decomposition of the rows."""
        basis = basis_from_gram(self.correlations, columns)
        if basis.highest_vif < UNSTABLE_VIF or self._is_large:
            aliased_numbers = [index for index, one in enumerate(basis.aliased) if not self.is_factor(owners[one])]
            if not aliased_numbers or self._are_zero(columns, basis.null_space[:, aliased_numbers]):
                return basis
        return basis_from_factor(self._triangular_factor[:, columns])

    @property
    def _is_large(self) -> bool:
        return self.rows * self.width >= QR_CELLS

    def _are_zero(self, columns: Indices, null_space: Floats) -> bool:
        """Whether these combinations are zero on every row. Correlations cannot tell that from a VIF of 10¹⁰."""
        weights = null_space.T / self._lengths[columns]
        combinations = np.zeros((len(weights), self._layout.width))
        combinations[:, self._places[columns]] = weights
        combinations[:, 0] = -weights @ self._means[columns]
        squares = self._table.fold(partial(self._layout.sums_of_squares, combinations), iadd, self._names)
        return bool((squares < EXACT_RESIDUAL).all())

    @cached_property
    def _triangular_factor(self) -> Floats:
        """Of the centred columns, with length 1. With the intercept first, QR does the centring."""
        factor_of_batch = partial(self._layout.triangular_factor, np.append(0, self._places))
        factor = self._table.fold(factor_of_batch, merge_factors, self._names)[1:, 1:]
        normalised: Floats = factor / np.linalg.norm(factor, axis=0)
        return normalised
