"""A design matrix by terms, with the names that a table of coefficients shows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from colsel_lint.experiments.stepwise_models import Terms
from colsel_lint.models.term_design import TermName
from colsel_lint.plan.formula import parents_of
from colsel_lint.plan.formula_tree import Term
from colsel_lint.stats.arrays import Floats, Indices

if TYPE_CHECKING:
    from colsel_lint.models.design import Coding

MISSING_LEVEL = "(missing)"


class Key(NamedTuple):
    """What a test is about: a whole term, or one of its coefficients if it has levels or several classes."""

    term: str
    level: str | None = None
    equation: int | None = None

    @property
    def is_whole_term(self) -> bool:
        return self.level is None and self.equation is None


def keys_of(name: TermName, equations: int = 1) -> list[Key]:
    """For each coefficient of a term, equation by equation."""
    numbers = range(equations) if equations > 1 else [None]
    return [Key(name.name, level, equation) for equation in numbers for level in name.levels or [None]]


@dataclass(frozen=True, eq=False)
class NamedTerms:
    terms: Terms  # each term's columns are side by side
    names: Sequence[TermName]

    @classmethod
    def of(cls, x: Floats, names: Sequence[TermName], sizes: Sequence[int], intercept: bool) -> NamedTerms:
        """`sizes` are the terms' numbers of columns."""
        term_of_column = np.repeat(np.arange(len(names)), np.array(sizes, np.intp))
        return cls(Terms(x, term_of_column, len(names), intercept=intercept), names)

    def rows(self, rows: Indices) -> NamedTerms:
        return replace(self, terms=self.terms.rows(rows))

    @property
    def forced(self) -> list[str]:
        return [self.names[term].name for term in sorted(self.terms.required)]

    def with_constraints(self, forced: frozenset[int], parents: Mapping[int, frozenset[int]]) -> NamedTerms:
        return replace(self, terms=replace(self.terms, forced=forced, parents=parents))

    def subset(self, kept: Iterable[int]) -> NamedTerms:
        """These terms, in this order."""
        old = self.terms
        new_number = {term: number for number, term in enumerate(kept)}

        def renumbered(terms: Iterable[int]) -> frozenset[int]:
            return frozenset(new_number[term] for term in terms if term in new_number)

        columns = [np.flatnonzero(old.term_of_column == term) for term in new_number]
        x = old.x[:, np.concatenate(columns)] if columns else old.x[:, :0]
        names = [self.names[term] for term in new_number]
        parents = {new_number[term]: renumbered(own) for term, own in old.parents.items() if term in new_number}
        subset = NamedTerms.of(x, names, [len(own) for own in columns], old.intercept)
        return subset.with_constraints(renumbered(old.required), parents)

    def without(self, names: Collection[str]) -> NamedTerms:
        return self.subset(term for term, name in enumerate(self.names) if name.name not in names)

    def using_only(self, columns: Collection[str]) -> NamedTerms:
        """The terms that need only these columns of the table."""
        return self.subset(term for term, name in enumerate(self.names) if set(name.columns) <= set(columns))

    def with_columns(self, x: Floats, term_names: Sequence[str]) -> NamedTerms:
        """The terms with the columns that some steps kept of them, perhaps rescaled. Each column has a term's name."""
        number_of = {name.name: term for term, name in enumerate(self.names)}
        term_of_column = np.array([number_of[name] for name in term_names], dtype=np.intp)
        old_sizes = np.bincount(self.terms.term_of_column, minlength=len(self.names))
        new_sizes = np.bincount(term_of_column, minlength=len(self.names))
        names = list(self.names)
        for term in np.flatnonzero(old_sizes != new_sizes):  # which of its levels remain is not known
            levels = tuple(f"column {number + 1}" for number in range(new_sizes[term]))
            names[term] = replace(names[term], levels=levels, reference=None, labelled_by=())
        changed = NamedTerms(replace(self.terms, x=x, term_of_column=term_of_column), names)
        return changed.subset(np.flatnonzero(new_sizes).tolist())

    def followed_by(self, others: NamedTerms) -> NamedTerms:
        """One model of both sets of terms, with none forced."""
        terms = Terms(
            x=np.hstack([self.terms.x, others.terms.x]),
            term_of_column=np.append(self.terms.term_of_column, self.terms.count + others.terms.term_of_column),
            count=self.terms.count + others.terms.count,
            intercept=self.terms.intercept,
        )
        return NamedTerms(terms, [*self.names, *others.names])


def terms_of_frame(frame: pd.DataFrame, force: Sequence[str] = ()) -> NamedTerms:
    """One term for each column."""
    from colsel_lint.experiments.stepwise_selector import is_category, levels_of, terms_of  # loads scikit-learn

    names = []
    for column, dtype in frame.dtypes.items():
        name = TermName(str(column), (str(column),), str(column))
        if is_category(dtype):
            _, values = levels_of(frame[column])
            reference, *levels = (MISSING_LEVEL if pd.isna(value) else str(value) for value in values)
            name = replace(name, levels=tuple(levels), reference=reference, labelled_by=name.columns)
        names.append(name)
    return NamedTerms(terms_of(frame, force), names)


def terms_of_formula(coding: Coding, matrix: Floats, force: Sequence[str] = ()) -> NamedTerms:
    """`force` names terms or columns. A column forces each term that is made of it alone, such as its square."""
    terms = coding.formula.terms
    names = [coding.term_name(term) for term in terms]
    sizes = [len(coding.terms[term.name]) for term in terms]
    design = NamedTerms.of(matrix[:, int(coding.intercept) :], names, sizes, coding.intercept)
    forced = frozenset(number for number, term in enumerate(terms) if _is_forced(term, force))
    return design.with_constraints(forced, parents_of(terms))


def _is_forced(term: Term, force: Sequence[str]) -> bool:
    if term.name.replace(" ", "") in (name.replace(" ", "") for name in force):
        return True
    return len(term.factors) == 1 and set(term.columns) <= set(force)
