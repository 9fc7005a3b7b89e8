"""A model's design matrix by terms, and which terms are powers or interactions of which."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from colsel_lint.models.products import find_products
from colsel_lint.plan.formula_tree import Expression, FunctionCall, columns_in
from colsel_lint.stats.arrays import Floats, Indices

ABSORBED = ""  # the name of all the absorbed terms together; no real term has it
SCREENED_ROWS = 1_000  # enough to tell a number from a category, and a product from a chance likeness
# Categories with so many levels are units, such as states or firms, whose own coefficients nobody reads.
FEWEST_UNITS = 20
FEWEST_PERIODS = 5  # beside such units, a category with so many levels is taken for the panel's other dimension


@dataclass(frozen=True, eq=False)
class TermName:
    """How a term and its coefficients are named in a table."""

    name: str  # as the formula spells it
    columns: tuple[str, ...]  # of the table
    column: str | None = None  # if the term is one column as it stands, or as a category
    levels: tuple[str, ...] = ()  # a name for each coefficient, unless the term is one number
    reference: str | None = None  # the level that has no coefficient
    labelled_by: tuple[str, ...] = ()  # the columns whose values show in `levels`


@dataclass(frozen=True, kw_only=True, eq=False)
class ModelTerm(TermName):
    positions: tuple[int, ...]  # its columns in the design matrix; none if it is absorbed
    variables: frozenset[str]  # what it multiplies: {a, b} for a:b and I(a * b**2), and {a} for np.log(a)
    absorbed_cells: Indices | None = None  # each row's level, numbered from 0, if it has too many for dummies

    @property
    def df(self) -> int:
        return len(self.positions) if self.absorbed_cells is None else int(self.absorbed_cells.max())


@dataclass(frozen=True, kw_only=True, eq=False)
class TermDesign:
    matrix: Floats  # complete rows × coefficients, without the intercept
    names: tuple[str, ...]  # of the coefficients
    terms: tuple[ModelTerm, ...]
    intercept: bool  # in a Cox model, the baseline hazard counts as one
    strata: Indices | None = None  # of a Cox model, numbered from 0. Each stratum acts as an intercept of its own

    @property
    def rows(self) -> int:
        return len(self.matrix)

    @cached_property
    def width(self) -> int:
        """The number of coefficients besides the intercept, with those of absorbed terms and strata."""
        groupings = self.groupings if self.strata is None else [*self.groupings, self.strata]
        return len(self.names) + sum(int(cells.max()) for cells in groupings)

    @property
    def residual_df(self) -> int:
        """If no coefficient is aliased."""
        return self.rows - self.width - int(self.intercept)

    @cached_property
    def by_name(self) -> dict[str, ModelTerm]:
        return {term.name: term for term in self.terms}

    def terms_named(self, name: str) -> list[ModelTerm]:
        return self.absorbed if name == ABSORBED else [self.by_name[name]]

    # Fixed effects.

    @cached_property
    def absorbed(self) -> list[ModelTerm]:
        return [term for term in self.terms if term.absorbed_cells is not None]

    @cached_property
    def groupings(self) -> list[Indices]:
        """The levels of the absorbed terms, without those of a term in which a finer one is nested."""
        finest: list[Indices] = []
        for term in sorted(self.absorbed, key=lambda term: -term.df):
            cells = term.absorbed_cells
            if cells is not None and not any(is_constant_within(cells, finer) for finer in finest):
                finest.append(cells)
        return finest

    @cached_property
    def fixed_effects(self) -> list[ModelTerm]:
        """The categories that stand for units and periods, absorbed or not."""
        categories = [term for term in self.terms if term.absorbed_cells is not None or (term.column and term.levels)]
        if not any(term.df + 1 >= FEWEST_UNITS for term in categories):
            return []
        return [term for term in categories if term.df + 1 >= FEWEST_PERIODS]

    # Powers and interactions.

    @cached_property
    def lower_terms(self) -> dict[str, list[ModelTerm]]:
        """For each term, those that it is a power, a curve or an interaction of. Those come before it."""
        products = self._precomputed_products()
        variables = {term.name: term.variables for term in self.terms}
        for name, (first, second) in products.items():
            variables[name] = variables[first] | variables[second]

        def precedence(term: ModelTerm) -> tuple[int, bool]:
            """Of terms in the same variables, such as x and x², the plain column comes first."""
            is_plain = term.column is not None and term.name not in products
            return len(variables[term.name]), not is_plain

        lower_terms: dict[str, list[ModelTerm]] = {}
        earlier_terms: dict[str, list[ModelTerm]] = {}  # by each of their variables
        for term in sorted(self.terms, key=precedence):
            own = variables[term.name]
            sharing = dict.fromkeys(other for variable in sorted(own) for other in earlier_terms.get(variable, ()))
            lower_terms[term.name] = [other for other in sharing if variables[other.name] <= own]
            for variable in own:
                earlier_terms.setdefault(variable, []).append(term)
        return lower_terms

    def _precomputed_products(self) -> dict[str, tuple[str, str]]:
        """The plain columns that are products of two others, with those two."""
        plain = [term for term in self.terms if term.column and len(term.positions) == 1]
        rows = np.random.default_rng(0).permutation(self.rows)[:SCREENED_ROWS]
        found = find_products(self.matrix[rows][:, [term.positions[0] for term in plain]])
        return {plain[product].name: (plain[first].name, plain[second].name) for product, (first, second) in found}

    @cached_property
    def orders(self) -> dict[str, int]:
        """1 for a main effect, and for any other term one more than for the highest of its lower terms."""
        orders: dict[str, int] = {}
        for name, lower_terms in self.lower_terms.items():
            orders[name] = 1 + max((orders[term.name] for term in lower_terms), default=0)
        return orders

    @cached_property
    def hierarchical(self) -> set[str]:
        """The powers, curves and interactions, and the terms that they are made from."""
        higher = {name for name, lower_terms in self.lower_terms.items() if lower_terms}
        return higher | {term.name for lower_terms in self.lower_terms.values() for term in lower_terms}

    def cells(self, term: ModelTerm) -> Indices | None:
        """Each row's level, if the term and its lower terms give each level a coefficient of its own."""
        if term.absorbed_cells is not None:
            return term.absorbed_cells
        positions = [position for one in (term, *self.lower_terms[term.name]) for position in one.positions]
        if not positions or distinct_rows(self.matrix[:SCREENED_ROWS, positions]).max() > len(positions):
            return None
        cells = distinct_rows(self.matrix[:, positions])
        if cells.max() > len(positions):
            return None
        examples = self.matrix[np.unique(cells, return_index=True)[1]][:, positions]
        are_dummies = np.count_nonzero(examples, axis=0).max() <= 1  # the rank of thousands of them would be slow
        if are_dummies or np.linalg.matrix_rank(examples - examples[0]) == cells.max():
            return cells
        return None

    # Other ways to write the same model.

    def absorbing(self, levels: int) -> "TermDesign":
        """Without the dummies of each category that has this many levels or more."""
        large = [term for term in self.terms if term.column and len(term.positions) + 1 >= levels]
        cells = {term: self.cells(term) for term in large}
        dummies = {position for term in large if cells[term] is not None for position in term.positions}
        if not dummies:
            return self
        terms = tuple(replace(term, absorbed_cells=cells.get(term)) for term in self.terms)
        return replace(self, terms=terms)._with_intercept_in_place_of(dummies)

    def with_intercept(self) -> "TermDesign":
        """With an intercept in place of one dummy, if a full set of dummies stands in for it."""
        if self.intercept:
            return self
        dummies = np.flatnonzero(((self.matrix == 0) | (self.matrix == 1)).all(axis=0))
        coefficients = np.linalg.lstsq(self.matrix[:, dummies], np.ones(self.rows), rcond=None)[0]
        if not np.allclose(self.matrix[:, dummies] @ coefficients, 1):
            return self
        first_of_set = np.isclose(np.abs(coefficients), np.abs(coefficients).max()).argmax()
        return self._with_intercept_in_place_of({int(dummies[first_of_set])})

    def _with_intercept_in_place_of(self, removed: set[int]) -> "TermDesign":
        kept = [position for position in range(len(self.names)) if position not in removed]
        new_position = {old: new for new, old in enumerate(kept)}
        terms = []
        for term in self.terms:
            positions = tuple(new_position[old] for old in term.positions if old not in removed)
            terms.append(replace(term, positions=positions))
        names = tuple(self.names[position] for position in kept)
        return replace(self, matrix=self.matrix[:, kept], names=names, terms=tuple(terms), intercept=True)


def variables_in(expression: Expression) -> Iterator[str]:
    """The variables that a factor multiplies. A sum or a ratio of several columns is a variable of its own."""
    columns = set(columns_in(expression))
    match expression:
        case _ if len(columns) <= 1:
            yield from columns
        case FunctionCall("multiply", arguments):
            for argument in arguments:
                yield from variables_in(argument)
        case FunctionCall("divide" | "power", (argument, float())):
            yield from variables_in(argument)
        case _:
            yield repr(expression)


def distinct_rows(matrix: Floats) -> Indices:
    """Numbers the rows from 0, so that equal rows get one number. A random projection tells them apart."""
    projection = np.zeros(len(matrix))
    rng = np.random.default_rng(0)
    for column in matrix.T:
        projection += rng.uniform(1, 2) * column  # not a matrix product, which may round equal rows differently
    return np.unique(projection, return_inverse=True)[1]


def is_constant_within(values: Floats | Indices, cells: Indices) -> bool:
    examples = np.zeros((cells.max() + 1, *values.shape[1:]), values.dtype)
    examples[cells] = values
    return bool((examples[cells] == values).all())
