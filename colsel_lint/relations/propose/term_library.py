"""A library of candidate terms: a few forms, each filled with every choice of some columns."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from itertools import pairwise, permutations
from typing import NamedTuple

import numpy as np

from colsel_lint.relations.expression import Expr, Values
from colsel_lint.stats.arrays import Floats, Indices

SLOTS = "abcd"
A, B, C, D = (Expr("column", name=slot) for slot in SLOTS)


class TermForm(NamedTuple):
    """A term in the slots A to D."""

    term: Expr
    unordered: tuple[str, ...] = ()  # sets of slots, such as "ab", whose columns can swap without changing the term


class TermLibrary:
    """The terms are numbered from the simplest form. A form is computed at once for all its choices of columns."""

    def __init__(self, forms: Sequence[TermForm], columns: Sequence[Expr]) -> None:
        self.columns = columns
        usable = [form for form in forms if len(form.term.columns) <= len(columns)]
        self._forms = [
            (form.term, _choices(len(columns), len(form.term.columns), form.unordered))
            for form in sorted(usable, key=lambda form: form.term.shape_bits)
        ]
        self._terms = [(form, choice) for form, choices in self._forms for choice in choices.tolist()]
        self.bits: Floats = np.array([form.shape_bits for form, _ in self._terms])

    def __len__(self) -> int:
        return len(self._terms)

    def __getitem__(self, index: int) -> Expr:
        form, choice = self._terms[index]
        return _filled(form, [self.columns[place] for place in choice])

    def compute(self, values: Values) -> Floats:
        """A row for each term."""
        columns = np.array([column.compute(values) for column in self.columns])
        parts = [form.compute(dict(zip(SLOTS, columns[choices.T], strict=False))) for form, choices in self._forms]
        return np.concatenate(parts)


@cache
def _choices(columns: int, slots: int, unordered: tuple[str, ...]) -> Indices:
    """A row for each way to fill the slots with different columns."""
    ascending = [pair for group in unordered for pair in pairwise(map(SLOTS.index, group))]
    every = permutations(range(columns), slots)
    return np.array([choice for choice in every if all(choice[one] < choice[other] for one, other in ascending)])


def _filled(form: Expr, columns: Sequence[Expr]) -> Expr:
    if form.op == "column":
        return columns[SLOTS.index(form.name)]
    return replace(form, args=tuple(_filled(arg, columns) for arg in form.args))
