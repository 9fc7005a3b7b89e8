"""A model's design matrix by terms, and which terms are powers or interactions of which."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from colsel_lint.plan.formula_factors import Call, Expression, columns_in
from colsel_lint.stats.arrays import Floats, Indices

SCREENED_ROWS = 1_000  # enough to tell a number from a category, and a product from a chance likeness
LIKELY_FACTORS = 4  # a product is sought through this many of the columns that it is most correlated with
PRODUCT_RESIDUAL = 1e-5  # the share of its variance that a product may leave; allows for rounding to three digits
PRODUCT_GAIN = 100  # it must also fit this much better than a sum of the same two columns


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelTerm:
    name: str  # as the formula spells it
    columns: tuple[str, ...]  # of the table
    places: tuple[int, ...]  # its columns in the design matrix; none if it is absorbed
    parts: frozenset[str]  # the variables that it multiplies: {a, b} for a:b and I(a * b**2), {a} for np.log(a)
    column: str | None = None  # the table's column, if the term is that column as it stands or as a category
    absorbed_cells: Indices | None = None  # each row's level, numbered from 0, if it has too many to expand

    @property
    def df(self) -> int:
        return len(self.places) if self.absorbed_cells is None else int(self.absorbed_cells.max())


@dataclass(frozen=True, kw_only=True, eq=False)
class TermDesign:
    matrix: Floats  # complete rows × coefficients, without the intercept
    names: tuple[str, ...]  # of the coefficients
    terms: tuple[ModelTerm, ...]
    intercept: bool

    @property
    def rows(self) -> int:
        return len(self.matrix)

    @cached_property
    def absorbed(self) -> list[ModelTerm]:
        return [term for term in self.terms if term.absorbed_cells is not None]

    @cached_property
    def groupings(self) -> list[Indices]:
        """The levels of the absorbed terms, less those of a term that a finer one makes needless."""
        finest: list[Indices] = []
        for term in sorted(self.absorbed, key=lambda term: -term.df):
            cells = term.absorbed_cells
            if cells is not None and not any(is_constant_within(cells, finer) for finer in finest):
                finest.append(cells)
        return finest

    @cached_property
    def width(self) -> int:
        """The number of coefficients besides the intercept."""
        return len(self.names) + sum(int(cells.max()) for cells in self.groupings)

    @cached_property
    def lower_terms(self) -> dict[str, list[ModelTerm]]:
        """For each term, those that it is a power, a curve or an interaction of."""
        parts = {term.name: term.parts for term in self.terms}
        products = _find_products(self)
        for name, factors in products.items():
            parts[name] = frozenset().union(*(parts[factor] for factor in factors))
        # Of terms in the same variables, such as x and x², the plain one comes first.
        ordered = sorted(self.terms, key=lambda term: (len(parts[term.name]), term.name in products, not term.column))
        lower: dict[str, list[ModelTerm]] = {}
        by_part: dict[str, list[ModelTerm]] = {}
        for term in ordered:
            sharing = dict.fromkeys(other for part in sorted(parts[term.name]) for other in by_part.get(part, ()))
            lower[term.name] = [other for other in sharing if parts[other.name] <= parts[term.name]]
            for part in parts[term.name]:
                by_part.setdefault(part, []).append(term)
        return lower

    @cached_property
    def with_higher_terms(self) -> set[str]:
        """The terms that a power, a curve or an interaction builds on."""
        return {term.name for lower in self.lower_terms.values() for term in lower}

    def cells(self, term: ModelTerm) -> Indices | None:
        """Each row's level, if the term and its lower terms give each level a coefficient of its own."""
        if term.absorbed_cells is not None:
            return term.absorbed_cells
        places = [place for one in (term, *self.lower_terms[term.name]) for place in one.places]
        if not places or distinct_rows(self.matrix[:SCREENED_ROWS, places]).max() > len(places):
            return None
        cells = distinct_rows(self.matrix[:, places])
        examples = self.matrix[np.unique(cells, return_index=True)[1]][:, places]
        is_saturated = cells.max() <= len(places) and np.linalg.matrix_rank(examples - examples[0]) == cells.max()
        return cells if is_saturated else None

    def with_intercept(self) -> "TermDesign":
        """The same model with an intercept in place of one dummy, if a full set of dummies stands in for it."""
        if self.intercept:
            return self
        dummies = np.flatnonzero(((self.matrix == 0) | (self.matrix == 1)).all(axis=0))
        shares = np.linalg.lstsq(self.matrix[:, dummies], np.ones(self.rows), rcond=None)[0]
        if not np.allclose(self.matrix[:, dummies] @ shares, 1):
            return self
        gone = int(dummies[np.abs(shares).round(6).argmax()])
        terms = (
            replace(term, places=tuple(place - (place > gone) for place in term.places if place != gone))
            for term in self.terms
        )
        names = self.names[:gone] + self.names[gone + 1 :]
        return TermDesign(matrix=np.delete(self.matrix, gone, axis=1), names=names, terms=tuple(terms), intercept=True)


def parts_of(expression: Expression) -> Iterator[str]:
    """The variables that a factor multiplies. A sum or a ratio of several columns is a variable of its own."""
    columns = set(columns_in(expression))
    match expression:
        case _ if len(columns) <= 1:
            yield from columns
        case Call("multiply", arguments):
            for argument in arguments:
                yield from parts_of(argument)
        case Call("divide" | "power", (argument, float())):
            yield from parts_of(argument)
        case _:
            yield repr(expression)


def distinct_rows(matrix: Floats) -> Indices:
    """Numbers the rows from 0, so that equal rows get one number."""
    mixture = np.zeros(len(matrix))
    for column, weight in zip(matrix.T, np.random.default_rng(0).uniform(1, 2, matrix.shape[1]), strict=True):
        mixture += weight * column  # not a matrix product, which may round equal rows differently
    return np.unique(mixture, return_inverse=True)[1]


def is_constant_within(values: Floats | Indices, cells: Indices) -> bool:
    examples = np.zeros((cells.max() + 1, *values.shape[1:]), values.dtype)
    examples[cells] = values
    return bool((examples[cells] == values).all())


def _find_products(design: TermDesign) -> dict[str, tuple[str, str]]:
    """Columns that were computed beforehand as the product of two others, or as a square, with those two."""
    terms = [term for term in design.terms if term.column and len(term.places) == 1]
    rows = np.random.default_rng(0).permutation(design.rows)[:SCREENED_ROWS]
    columns = design.matrix[rows][:, [term.places[0] for term in terms]]
    columns /= np.where(columns.any(axis=0), np.abs(columns).max(axis=0, initial=0), 1)
    units = _unit_columns(columns)
    products: dict[int, tuple[int, int]] = {}
    for index, likeness in enumerate(np.abs(units.T @ units)):
        likeness[index] = -1
        for first in np.argsort(-likeness)[: min(LIKELY_FACTORS, len(terms) - 1)].tolist():
            # Unrelated columns have no factor among the others, and wide designs need not pay for the search.
            if likeness[first] < 3 / np.sqrt(len(rows)) or index in products:
                break
            residuals = 1 - (units[:, index] @ _unit_columns(columns * columns[:, [first]])) ** 2
            residuals[index] = 1
            second = int(residuals.argmin())
            if residuals[second] < PRODUCT_RESIDUAL and _beats_sum(units, index, [first, second], residuals[second]):
                products[index] = (first, second)
    return {terms[index].name: (terms[a].name, terms[b].name) for index, (a, b) in _factors_first(products)}


def _unit_columns(columns: Floats) -> Floats:
    centred = columns - columns.mean(axis=0)
    lengths = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(lengths > 1e-12, lengths, np.inf))


def _beats_sum(units: Floats, index: int, factors: Sequence[int], residual: float) -> bool:
    slopes = np.linalg.lstsq(units[:, factors], units[:, index], rcond=None)[0]
    left = units[:, index] - units[:, factors] @ slopes
    return bool(left @ left > PRODUCT_GAIN * max(residual, 1e-15))


def _factors_first(products: dict[int, tuple[int, int]]) -> Iterator[tuple[int, tuple[int, int]]]:
    """x² before x³. Products that only define each other are left out."""
    waiting = dict(products)
    while ready := [index for index, factors in waiting.items() if waiting.keys().isdisjoint(factors)]:
        for index in ready:
            yield index, waiting.pop(index)
