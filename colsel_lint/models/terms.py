"""A model's design matrix by terms, and which terms are powers or interactions of which."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from colsel_lint.models.products import find_products
from colsel_lint.plan.formula_factors import Call, Expression, columns_in
from colsel_lint.stats.arrays import Floats, Indices

SCREENED_ROWS = 1_000  # enough to tell a number from a category, and a product from a chance likeness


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
        plain = [term for term in self.terms if term.column and len(term.places) == 1]
        rows = np.random.default_rng(0).permutation(self.rows)[:SCREENED_ROWS]
        found = find_products(self.matrix[rows][:, [term.places[0] for term in plain]])
        products = {plain[index].name: [plain[factor].name for factor in factors] for index, factors in found}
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
    def orders(self) -> dict[str, int]:
        """1 for a main effect, and for any other term one more than for the highest of its lower terms."""
        orders: dict[str, int] = {}
        for name, lower in self.lower_terms.items():  # lower terms come first
            orders[name] = 1 + max((orders[term.name] for term in lower), default=0)
        return orders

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
        if cells.max() > len(places):
            return None
        examples = self.matrix[np.unique(cells, return_index=True)[1]][:, places]
        are_dummies = np.count_nonzero(examples, axis=0).max() <= 1  # spares the rank of thousands of them
        return cells if are_dummies or np.linalg.matrix_rank(examples - examples[0]) == cells.max() else None

    def absorbing(self, levels: int) -> "TermDesign":
        """The same model without the dummies of each category that has this many levels or more."""
        large = [term for term in self.terms if term.column and len(term.places) + 1 >= levels]
        absorbed = {term: cells for term in large if (cells := self.cells(term)) is not None}
        if not absorbed:
            return self
        terms = tuple(replace(term, absorbed_cells=absorbed.get(term)) for term in self.terms)
        return replace(self, terms=terms)._with_intercept_for({place for term in absorbed for place in term.places})

    def with_intercept(self) -> "TermDesign":
        """The same model with an intercept in place of one dummy, if a full set of dummies stands in for it."""
        if self.intercept:
            return self
        dummies = np.flatnonzero(((self.matrix == 0) | (self.matrix == 1)).all(axis=0))
        shares = np.linalg.lstsq(self.matrix[:, dummies], np.ones(self.rows), rcond=None)[0]
        if not np.allclose(self.matrix[:, dummies] @ shares, 1):
            return self
        return self._with_intercept_for({int(dummies[np.abs(shares).round(6).argmax()])})

    def _with_intercept_for(self, gone: set[int]) -> "TermDesign":
        """Without these columns, and with an intercept."""
        kept = [place for place in range(len(self.names)) if place not in gone]
        moved = {place: position for position, place in enumerate(kept)}
        terms = (replace(term, places=tuple(moved[one] for one in term.places if one in moved)) for term in self.terms)
        names = tuple(self.names[place] for place in kept)
        return TermDesign(matrix=self.matrix[:, kept], names=names, terms=tuple(terms), intercept=True)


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
    rng = np.random.default_rng(0)
    for column in matrix.T:
        mixture += rng.uniform(1, 2) * column  # not a matrix product, which may round equal rows differently
    return np.unique(mixture, return_inverse=True)[1]


def is_constant_within(values: Floats | Indices, cells: Indices) -> bool:
    examples = np.zeros((cells.max() + 1, *values.shape[1:]), values.dtype)
    examples[cells] = values
    return bool((examples[cells] == values).all())
