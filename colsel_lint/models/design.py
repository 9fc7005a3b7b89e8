"""From a formula and its columns to a design matrix, coded as patsy codes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, combinations, product
from math import prod
from typing import NamedTuple, TypeVar

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.models.factors import FactorEvaluator
from colsel_lint.models.term_design import TermName
from colsel_lint.models.variables import Categories, Data, Values, combined_codes, is_known, variables_of
from colsel_lint.plan.formula import Formula
from colsel_lint.plan.formula_tree import Factor, FunctionCall, Term
from colsel_lint.stats.arrays import Floats, Indices, Mask

T = TypeVar("T")

INTERCEPT = "Intercept"
MOST_COLUMNS = 6_000  # of a design matrix; inverting a wider one takes minutes


class TooWide(InputError):
    """The design has more than MOST_COLUMNS columns."""


class Contrasts(NamedTuple):
    """The levels of a categorical factor, and how they are coded."""

    levels: tuple[str, ...]
    reference: int = 0
    sum_coded: bool = False

    def coded(self, full: bool) -> list[int]:
        """The levels that get a column."""
        return [level for level in range(len(self.levels)) if full or level != self.reference]

    def columns(self, codes: Indices, full: bool) -> Floats:
        columns = np.equal.outer(self.coded(full), codes).T.astype(np.float64)
        if self.sum_coded and not full:
            columns[codes == self.reference] = -1
        return columns


# Some columns of a term: the product of these factors. True marks a category that gets a column for every level.
_Block = dict[Factor, bool]


class Coding:
    """How a formula turns rows into a design matrix. Made by `learn_coding`."""

    def __init__(
        self, formula: Formula, evaluator: FactorEvaluator, values: Mapping[Factor, Values], absorb_from: int | None
    ) -> None:
        self.formula, self._evaluator = formula, evaluator
        self._contrasts: dict[Factor, Contrasts] = {}
        self._basis_widths: dict[Factor, int] = {}  # of polynomials and splines
        for factor, own in values.items():
            if isinstance(own, Categories):
                self._contrasts[factor] = _contrasts_of(factor, own)
            elif own.ndim > 1:
                self._basis_widths[factor] = own.shape[1]

        large = [term for term in formula.terms if absorb_from and self._cell_count(term) >= absorb_from]
        self.absorbed = {term for term in formula.terms if any(one is term or one.contains(term) for one in large)}
        self.intercept = formula.intercept or bool(self.absorbed)
        self._blocks = self._choose_blocks()
        width = sum(self._width(block) for blocks in self._blocks.values() for block in blocks)
        if width > MOST_COLUMNS:
            raise TooWide(f"the model has {width:,} coefficients, and at most {MOST_COLUMNS:,} can be checked")

        self.names = [INTERCEPT] if self.intercept else []  # of each column: "C(race)[T.2]:smoke"
        self.terms: dict[str, list[int]] = {}  # each term's columns
        for term, blocks in self._blocks.items():
            first = len(self.names)
            for block in blocks:
                names = [self._column_names(factor, full) for factor, full in block.items()]
                self.names += [":".join(parts) for parts in _combinations(names)]
            self.terms[term.name] = list(range(first, len(self.names)))

    def matrix(self, data: Data) -> Floats:
        """Rows × `names`, for the same or new rows. A row with a missing value is NaN. A new level gets no column."""
        values = _factor_values(self.formula, self._evaluator, data)
        codes = {factor: self._codes(factor, values) for factor in self._contrasts}
        complete = _complete(values, _length(data))

        def columns_of(factor: Factor, full: bool) -> list[Floats]:
            if factor in codes:
                return list(self._contrasts[factor].columns(codes[factor], full).T)
            return list(np.asarray(values[factor]).reshape(len(complete), -1).T)

        matrix = np.ones((len(complete), len(self.names)), order="F")
        position = int(self.intercept)
        for block in chain.from_iterable(self._blocks.values()):
            for first, *others in _combinations([columns_of(factor, full) for factor, full in block.items()]):
                with np.errstate(invalid="ignore", over="ignore"):
                    matrix[:, position] = prod(others, start=first)
                position += 1
        matrix[~complete] = np.nan
        return matrix

    def cells(self, term: Term, data: Data) -> Indices:
        """For a term of categories alone, a number for each row's combination of levels."""
        values = _factor_values(self.formula.with_terms([term]), self._evaluator, data)
        return combined_codes([self._codes(factor, values) for factor in term.factors])

    def term_name(self, term: Term) -> TermName:
        """The names of a term and its coefficients. The dummies of one category are named by their levels alone."""
        names = tuple(self.names[position] for position in self.terms.get(term.name, ()))
        categories = [factor for factor in term.factors if factor in self._contrasts]
        labelled_by = tuple(dict.fromkeys(column for factor in categories for column in factor.columns))
        if not categories:
            return TermName(term.name, term.columns, term.column, names if len(names) > 1 else ())
        contrasts = self._contrasts[categories[0]]
        if len(term.factors) > 1 or contrasts.sum_coded or term in self.absorbed or not contrasts.levels:
            return TermName(term.name, term.columns, term.column, names, None, labelled_by)
        full = len(names) == len(contrasts.levels)
        levels = tuple(contrasts.levels[level] for level in contrasts.coded(full))
        reference = None if full else contrasts.levels[contrasts.reference]
        return TermName(term.name, term.columns, term.column, levels, reference, labelled_by)

    def _codes(self, factor: Factor, values: Mapping[Factor, Values]) -> Indices:
        categories = values[factor]
        if not isinstance(categories, Categories):
            raise InputError(f"{factor.name} held categories when the model was fitted, and now holds numbers")
        return categories.positions_in(self._contrasts[factor].levels)

    def _cell_count(self, term: Term) -> int:
        """How many combinations of levels a term of categories alone has; 0 for any other."""
        if not all(factor in self._contrasts for factor in term.factors):
            return 0
        return prod(len(self._contrasts[factor].levels) for factor in term.factors)

    def _choose_blocks(self) -> dict[Term, list[_Block]]:
        """Gives each term the columns that earlier terms do not span, as patsy's "Coding categorical data" describes.

        An interaction spans the product of its numbers with the contrasts of each subset of its categories.
        """
        spanned: set[frozenset[Factor]] = {frozenset()} if self.intercept else set()
        blocks = {}
        for term in self.formula.terms:
            numbers = [factor for factor in term.factors if factor not in self._contrasts]
            categories = [factor for factor in term.factors if factor in self._contrasts]
            new_blocks = []
            for size in range(len(categories) + 1):
                for subset in combinations(categories, size):
                    factors = frozenset([*subset, *numbers])
                    if factors not in spanned:
                        spanned.add(factors)
                        new_blocks.append({factor: False for factor in term.factors if factor in factors})
            if term not in self.absorbed:
                blocks[term] = _merged(new_blocks)
        return blocks

    def _width(self, block: _Block) -> int:
        return prod(len(self._column_names(factor, full)) for factor, full in block.items())

    def _column_names(self, factor: Factor, full: bool) -> list[str]:
        if factor in self._basis_widths:
            return [f"{factor.name}[{index}]" for index in range(self._basis_widths[factor])]
        if factor not in self._contrasts:
            return [factor.name]
        contrasts, prefix = self._contrasts[factor], ""
        if not full:
            prefix = "S." if contrasts.sum_coded else "T."
        return [f"{factor.name}[{prefix}{contrasts.levels[level]}]" for level in contrasts.coded(full)]


def learn_coding(formula: Formula, data: Data, usable: Mask | None = None, absorb_from: int | None = None) -> Coding:
    """Learns the knots and centres from all rows, and the levels from the complete ones among `usable`, as R does.

    A term of categories with `absorb_from` combinations of levels or more gets no columns, nor do its lower terms.
    """
    evaluator = FactorEvaluator()
    values = _factor_values(formula, evaluator, data)
    complete = _complete(values, _length(data))
    if usable is not None:
        complete &= usable
    for factor, own in values.items():
        if isinstance(own, Categories):
            values[factor] = own[complete].without_unused_levels()
    return Coding(formula, evaluator, values, absorb_from)


def response(formula: Formula, data: Data) -> Floats:
    """The values before the ~. Of two classes, the second is 1; more classes are numbered from 0."""
    values = FactorEvaluator().values(formula.response, variables_of(data, [formula.target]))
    if isinstance(values, Categories):
        return np.where(is_known(values), values.without_unused_levels().codes, np.nan)
    return np.where(np.isfinite(values), values, np.nan)


def _factor_values(formula: Formula, evaluator: FactorEvaluator, data: Data) -> dict[Factor, Values]:
    variables = variables_of(data, formula.columns)
    factors = dict.fromkeys(factor for term in formula.terms for factor in term.factors)
    return {factor: evaluator.values(factor, variables) for factor in factors}


def _length(data: Data) -> int:
    return len(next(iter(data.values()))) if isinstance(data, Mapping) else len(data)


def _complete(values: Mapping[Factor, Values], rows: int) -> Mask:
    complete = np.ones(rows, bool)
    for one in values.values():
        complete &= is_known(one)
    return complete


def _contrasts_of(factor: Factor, categories: Categories) -> Contrasts:
    options = dict(factor.expression.options) if isinstance(factor.expression, FunctionCall) else {}
    levels = categories.levels
    if "levels" in options:
        listed = dict.fromkeys(categories.find(label) for label in options["levels"])
        levels = tuple(level for level in listed if level is not None)
        if len(levels) < len(categories.levels):
            raise InputError(f"{factor.columns[0]} has levels that {factor.name} does not list")
    if options.get("sum"):
        return Contrasts(levels, len(levels) - 1, sum_coded=True)
    if "reference" not in options:
        return Contrasts(levels)
    reference = categories.find(options["reference"])
    if reference is None:
        raise InputError(f"no complete row has the reference level of {factor.name}")
    return Contrasts(levels, levels.index(reference))


def _merged(blocks: list[_Block]) -> list[_Block]:
    """A block, and the same block times a category's contrasts, together are that block times all its levels."""
    for shorter, longer in combinations(blocks, 2):
        if len(longer) == len(shorter) + 1 and shorter.items() <= longer.items():
            (extra,) = longer.keys() - shorter.keys()
            if not longer[extra]:
                joined = longer | {extra: True}
                return _merged([joined if block is longer else block for block in blocks if block is not shorter])
    return blocks


def _combinations(choices: Sequence[Sequence[T]]) -> Iterator[tuple[T, ...]]:
    """One of each, with the first changing fastest, as in R and patsy."""
    return (chosen[::-1] for chosen in product(*reversed(choices)))
