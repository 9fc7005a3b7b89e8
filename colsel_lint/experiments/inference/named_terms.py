"""A design matrix by terms, with the names that a table of coefficients shows."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from colsel_lint.experiments.stepwise_models import Terms
from colsel_lint.plan.formula import parents_of
from colsel_lint.stats.arrays import Floats, Indices

if TYPE_CHECKING:
    import pandas as pd

    from colsel_lint.models.design import Coding

MISSING_LEVEL = "(missing)"


class Key(NamedTuple):
    """What a test is about: a whole term, or one of its coefficients if it has levels or several classes."""

    term: str
    level: str | None = None
    equation: int | None = None


@dataclass(frozen=True)
class TermName:
    name: str  # as the formula spells it
    columns: tuple[str, ...]  # of the table
    column: str | None = None  # if the term is one column as it stands, or as a category
    levels: tuple[str, ...] = ()  # a name for each coefficient, unless the term is one number
    reference: str | None = None
    labelled_by: tuple[str, ...] = ()  # the columns whose values show in `levels`


@dataclass(frozen=True, eq=False)
class NamedTerms:
    terms: Terms  # each term's columns are side by side
    names: Sequence[TermName]

    def rows(self, rows: Indices) -> NamedTerms:
        return replace(self, terms=self.terms.rows(rows))

    @property
    def forced(self) -> list[str]:
        return [self.names[term].name for term in sorted(self.terms.always)]

    def keep(self, kept: Iterable[int]) -> NamedTerms:
        """These terms, in this order."""
        old, position = self.terms, {term: place for place, term in enumerate(kept)}
        columns = [np.flatnonzero(old.term_of_column == term) for term in position]
        terms = Terms(
            x=old.x[:, np.concatenate([np.arange(0), *columns])],
            term_of_column=np.repeat(np.arange(len(position)), [len(own) for own in columns]),
            count=len(position),
            forced=frozenset(position[term] for term in old.always if term in position),
            parents={
                position[term]: frozenset(position[parent] for parent in parents if parent in position)
                for term, parents in old.parents.items()
                if term in position
            },
            intercept=old.intercept,
        )
        return NamedTerms(terms, [self.names[term] for term in position])

    def within(self, columns: Collection[str]) -> NamedTerms:
        """The terms that need only these columns of the table."""
        return self.keep(term for term, name in enumerate(self.names) if all(one in columns for one in name.columns))

    def with_columns(self, x: Floats, term_of_column: Sequence[str]) -> NamedTerms:
        """The terms with the columns that some steps left of them, perhaps rescaled."""
        position = {name.name: term for term, name in enumerate(self.names)}
        owners = np.array([position[name] for name in term_of_column], dtype=np.intp)
        before, after = (np.bincount(one, minlength=len(position)) for one in (self.terms.term_of_column, owners))
        names = list(self.names)
        for term in np.flatnonzero(before != after):
            levels = tuple(f"column {number + 1}" for number in range(after[term]))
            names[term] = replace(names[term], levels=levels, reference=None, labelled_by=())
        changed = NamedTerms(replace(self.terms, x=x, term_of_column=owners), names)
        return changed.keep(np.unique(owners).tolist())

    def after(self, others: NamedTerms) -> NamedTerms:
        """One model of the terms that only `others` has, followed by these."""
        own = {name.name for name in self.names}
        first = others.keep(term for term, name in enumerate(others.names) if name.name not in own)
        terms = Terms(
            x=np.hstack([first.terms.x, self.terms.x]),
            term_of_column=np.append(first.terms.term_of_column, first.terms.count + self.terms.term_of_column),
            count=first.terms.count + self.terms.count,
            intercept=self.terms.intercept,
        )
        return NamedTerms(terms, [*first.names, *self.names])


def terms_of_frame(frame: pd.DataFrame, force: Sequence[str] = ()) -> NamedTerms:
    from colsel_lint.experiments.stepwise_selector import is_category, levels_of, terms_of

    names = []
    for column, dtype in frame.dtypes.items():
        name = TermName(str(column), (str(column),), str(column))
        if is_category(dtype):
            reference, *levels = (str(one) if one == one else MISSING_LEVEL for one in levels_of(frame[column])[1])
            name = replace(name, levels=tuple(levels), reference=reference, labelled_by=name.columns)
        names.append(name)
    return NamedTerms(terms_of(frame, force), names)


def terms_of_formula(coding: Coding, matrix: Floats, force: Sequence[str] = ()) -> NamedTerms:
    """`force` names terms or columns. A column forces each term that is made of it alone, such as its square."""
    formula_terms = [term for term in coding.formula.terms if term.name in coding.terms]
    names = []
    for term in formula_terms:
        own = coding.terms[term.name]
        labelled_by = tuple(dict.fromkeys(column for position in own for column, _ in coding.labels[position]))
        levels = tuple(coding.names[position] for position in own) if labelled_by or len(own) > 1 else ()
        factor, reference = term.factors[0], None
        if len(term.factors) == 1 and factor in coding.levels and not coding.levels[factor].sum_coded:
            levels = tuple(coding.labels[position][0][1] for position in own)
            reference = coding.references.get(factor.name) if len(own) < len(coding.levels[factor].names) else None
        column = factor.column if len(term.factors) == 1 else None
        names.append(TermName(term.name, term.columns, column, levels, reference, labelled_by))

    wanted = {name.replace(" ", "") for name in force}
    forced = (
        position
        for position, term in enumerate(formula_terms)
        if term.name.replace(" ", "") in wanted or (len(term.factors) == 1 and set(term.columns) <= set(force))
    )
    parents = parents_of(formula_terms)
    sizes = [len(coding.terms[term.name]) for term in formula_terms]
    owners = np.repeat(np.arange(len(names)), sizes)
    x = matrix[:, int(coding.intercept) :]
    return NamedTerms(Terms(x, owners, len(names), frozenset(forced), parents, coding.intercept), names)
