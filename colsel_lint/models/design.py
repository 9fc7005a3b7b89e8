"""From a formula and its columns to a design matrix, coded as patsy codes it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, product
from math import prod
from typing import TypeVar

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.models.factors import FactorEvaluator
from colsel_lint.models.variables import MISSING, Categories, Data, Values, is_known, variables_of
from colsel_lint.plan.formula import Factor, Formula, Term
from colsel_lint.plan.formula_factors import Call
from colsel_lint.stats.arrays import Floats, Indices, Mask

T = TypeVar("T")

INTERCEPT = "Intercept"
MOST_COLUMNS = 6_000  # of a design matrix; inverting a wider one takes minutes


class TooWide(InputError):
    """The design has more than MOST_COLUMNS columns."""


@dataclass(frozen=True)
class Levels:
    """The levels of a categorical factor, and its contrasts."""

    names: tuple[str, ...]
    reference: int = 0
    sum_coded: bool = False

    def coded(self, full: bool) -> list[int]:
        """The levels that get a column."""
        return [level for level in range(len(self.names)) if full or level != self.reference]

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
        self.levels = {factor: _levels(factor, one) for factor, one in values.items() if isinstance(one, Categories)}
        self._widths = {
            factor: one.shape[1] for factor, one in values.items() if not isinstance(one, Categories) and one.ndim > 1
        }
        large = [term for term in formula.terms if absorb_from and self._cells(term) >= absorb_from]
        self.absorbed = {term for term in formula.terms if any(one is term or one.contains(term) for one in large)}
        self.intercept = formula.intercept or bool(self.absorbed)
        self._blocks = self._choose_blocks()
        width = sum(self._width(block) for blocks in self._blocks.values() for block in blocks)
        if width > MOST_COLUMNS:
            raise TooWide(f"the model has {width:,} coefficients, and at most {MOST_COLUMNS:,} can be checked")

        self.names = [INTERCEPT] if self.intercept else []  # of each column: "C(race)[T.2]:smoke"
        self.labels: list[tuple[tuple[str, str], ...]] = [() for _ in self.names]  # each (column, level) in its name
        self.terms: dict[str, list[int]] = {}  # each term's columns
        for term, blocks in self._blocks.items():
            first = len(self.names)
            for block in blocks:
                self._name_columns(block)
            self.terms[term.name] = list(range(first, len(self.names)))

    @property
    def references(self) -> dict[str, str]:
        """The level that has no column, by the name of each categorical factor."""
        return {factor.name: levels.names[levels.reference] for factor, levels in self.levels.items() if levels.names}

    def matrix(self, data: Data) -> Floats:
        """Rows × `names`, for the same or new rows. A row with a missing value is NaN. A new level gets no column."""
        values = _factor_values(self.formula, self._evaluator, data)
        codes = {factor: self._codes(factor, values) for factor in self.levels}
        complete = _complete(values, _length(data))
        matrix = np.ones((len(complete), len(self.names)), order="F")
        position = int(self.intercept)
        for block in (block for blocks in self._blocks.values() for block in blocks):
            parts = [
                self.levels[factor].columns(codes[factor], full)
                if factor in codes
                else np.asarray(values[factor]).reshape(len(complete), -1)
                for factor, full in block.items()
            ]
            for columns in _combinations([list(part.T) for part in parts]):
                with np.errstate(invalid="ignore", over="ignore"):
                    matrix[:, position] = prod(columns[1:], start=columns[0])
                position += 1
        matrix[~complete] = np.nan
        return matrix

    def cells(self, term: Term, data: Data) -> Indices:
        """For a term of categories alone, a number for each row's combination of levels."""
        values = _factor_values(self.formula.with_terms([term]), self._evaluator, data)
        cells = np.zeros(_length(data), np.intp)
        for factor in term.factors:
            combined = cells * (len(self.levels[factor].names) + 1) + self._codes(factor, values)
            cells = np.unique(combined, return_inverse=True)[1]
        return cells

    def _codes(self, factor: Factor, values: Mapping[Factor, Values]) -> Indices:
        categories = values[factor]
        if not isinstance(categories, Categories):
            raise InputError(f"{factor.name} held categories when the model was fitted, and now holds numbers")
        return categories.positions_in(self.levels[factor].names)

    def _cells(self, term: Term) -> int:
        """How many combinations of levels a term of categories alone has; 0 for any other."""
        return prod(len(self.levels[factor].names) if factor in self.levels else 0 for factor in term.factors)

    def _choose_blocks(self) -> dict[Term, list[_Block]]:
        """Gives each term the columns that earlier terms do not span.

        An interaction spans the product of its numbers with the contrasts of each subset of its categories.
        """
        spanned: set[frozenset[Factor]] = {frozenset()} if self.intercept else set()
        blocks = {}
        for term in self.formula.terms:
            numbers = [factor for factor in term.factors if factor not in self.levels]
            categories = [factor for factor in term.factors if factor in self.levels]
            subsets = (subset for size in range(len(categories) + 1) for subset in combinations(categories, size))
            new = [subset for subset in subsets if frozenset([*subset, *numbers]) not in spanned]
            spanned.update(frozenset([*subset, *numbers]) for subset in new)
            if term not in self.absorbed:
                merged = _merged([dict.fromkeys([*subset, *numbers], False) for subset in new])
                blocks[term] = [{one: block[one] for one in term.factors if one in block} for block in merged]
        return blocks

    def _width(self, block: _Block) -> int:
        return prod(
            len(self.levels[factor].coded(full)) if factor in self.levels else self._widths.get(factor, 1)
            for factor, full in block.items()
        )

    def _name_columns(self, block: _Block) -> None:
        for parts in _combinations([self._parts(factor, full) for factor, full in block.items()]):
            self.names.append(":".join(name for name, _ in parts))
            self.labels.append(tuple(label for _, label in parts if label))

    def _parts(self, factor: Factor, full: bool) -> list[tuple[str, tuple[str, str] | None]]:
        """The name of each of a factor's columns, with the column and level that it shows."""
        if factor in self._widths:
            return [(f"{factor.name}[{index}]", None) for index in range(self._widths[factor])]
        if factor not in self.levels:
            return [(factor.name, None)]
        levels = self.levels[factor]
        prefix = "" if full else "S." if levels.sum_coded else "T."
        names = [levels.names[level] for level in levels.coded(full)]
        return [(f"{factor.name}[{prefix}{name}]", (factor.columns[0], name)) for name in names]


def learn_coding(formula: Formula, data: Data, usable: Mask | None = None, absorb_from: int | None = None) -> Coding:
    """Learns the knots and centres from all rows, and the levels from the complete ones among `usable`, as R does.

    A term of categories with `absorb_from` combinations of levels or more gets no columns, nor do its lower terms.
    """
    evaluator = FactorEvaluator()
    values = _factor_values(formula, evaluator, data)
    complete = _complete(values, _length(data))
    if usable is not None:
        complete &= usable
    seen = {factor: one[complete] if isinstance(one, Categories) else one for factor, one in values.items()}
    return Coding(formula, evaluator, seen, absorb_from)


def response(formula: Formula, data: Data) -> Floats:
    """The values before the ~. Of two classes, the second is 1; more classes are numbered from 0."""
    values = FactorEvaluator().values(formula.response, variables_of(data, [formula.target]))
    if isinstance(values, Categories):
        present = [values.levels[code] for code in np.unique(values.codes) if code != MISSING]
        return np.where(is_known(values), values.positions_in(present), np.nan)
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


def _levels(factor: Factor, categories: Categories) -> Levels:
    options = dict(factor.expression.options) if isinstance(factor.expression, Call) else {}
    names = [categories.levels[code] for code in np.unique(categories.codes)]
    if "levels" in options:
        listed = [name for name in dict.fromkeys(map(categories.find, options["levels"])) if name in names]
        if len(listed) < len(names):
            raise InputError(f"{factor.columns[0]} has levels that {factor.name} does not list")
        names = [name for name in listed if name is not None]
    if options.get("sum"):
        return Levels(tuple(names), len(names) - 1, sum_coded=True)
    if "reference" not in options:
        return Levels(tuple(names))
    reference = categories.find(options["reference"])
    if reference is None or reference not in names:
        raise InputError(f"no complete row has the reference level of {factor.name}")
    return Levels(tuple(names), names.index(reference))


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
