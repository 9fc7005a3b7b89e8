"""Rank and VIFs of the features as they are stored, given the linear equations that were found among them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from colsel_lint.collinearity.linear_dependencies import Dependency, find_dependencies, find_nearly_shared
from colsel_lint.collinearity.table_design import Design
from colsel_lint.collinearity.vif import Inflation, Vif
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Closeness, Relation, columns_of

SINGULAR_STEP = 2e-7  # of a column's spread; R calls a column aliased if the others give it this closely
SAME_VALUE = 1e-9  # the relative difference up to which two VIFs are equal
NOTABLE_CORRELATION = 0.5  # relative to the highest, for a dropped column to be named as the reason for a lower VIF

ColumnSets = list[tuple[str, ...]]


class StoredDesign:
    def __init__(self, design: Design, pool: Pool, equations: Sequence[Relation], term_of: Mapping[str, str]) -> None:
        """The `equations` are linear, and hold on every row, at least to rounding."""
        self._design, self._pool, self._equations, self._term_of = design, pool, equations, term_of
        self._dependencies: dict[tuple[str, ...], list[Dependency]] = {}

    @cached_property
    def vifs(self) -> dict[str, float]:
        """Each term's generalised VIF before any drop. It is infinite for a term in an exact relation."""
        if not self._design.is_solvable:
            return {}
        # An equation that holds only to the cent leaves the design its full rank, and every VIF finite.
        names, collinear = self._without_left_sides((), list(filter(self._is_singular, self._equations)))
        factorised = self._design.factorise(names)
        infinite = [name for columns in collinear for name in columns]
        infinite += [factorised.owners[member] for members in factorised.basis.dependencies for member in members]
        vifs = dict.fromkeys(infinite, np.inf)
        return {name: factorised.gvif(name) for name in names if name not in vifs} | vifs

    def dependencies(self, without: Collection[str]) -> list[Dependency]:
        """What is still exactly collinear without these columns and the left sides of the equations."""
        if not self.vifs:  # this factorises the whole design, from which most subsets follow cheaply
            return []
        names = tuple(self._without_left_sides(without, self._equations)[0])
        if names not in self._dependencies:
            self._dependencies[names] = find_dependencies(self._design, names)
        return self._dependencies[names]

    def nearly_shared(self, without: Collection[str]) -> list[Dependency]:
        return find_nearly_shared(self._design, self._design.terms.keys() - set(without))

    def inflation(self, without: Collection[str]) -> tuple[Inflation, ColumnSets]:
        """The VIFs without these columns, and the sets of columns that are left out because theirs is infinite."""
        names, collinear = self._without_left_sides(without, self._equations)
        collinear += [one.columns for one in self.dependencies(without) if one.determined and one.is_strong]
        factorised = self._design.factorise(names)
        # Columns that form one term are joined under the term's name, or their first if that column is gone.
        heads = {name: name for name in factorised.terms}
        terms: dict[str, list[int]] = {}
        for name, places in factorised.terms.items():
            head = heads.setdefault(self._term_of.get(name, name), name)
            terms.setdefault(head, []).extend(places)
        return Inflation(factorised.correlations, factorised.inverse, terms, self._design.rows, self.vifs), collinear

    def bearing_on(self, vif: Vif, without: Collection[str], partners: Sequence[str]) -> list[str]:
        """Of the columns left out, those that make this VIF differ from the one before any drop."""
        before = self.vifs.get(vif.name, 0) ** (1 / vif.df)
        if abs(before / vif.value - 1) < SAME_VALUE:
            return []
        terms, correlations = self._design.terms, self._design.correlations
        own = [place for name in (vif.name, *partners) for place in terms[name]]
        sizes = {name: np.abs(correlations[np.ix_(terms[name], own)]).max() for name in without if name in terms}
        ordered = sorted(sizes, key=lambda name: (-round(sizes[name], 6), name))
        return [name for name in ordered if sizes[name] >= NOTABLE_CORRELATION * sizes[ordered[0]]]

    def _is_singular(self, equation: Relation) -> bool:
        precision, spread = self._pool.rounding(equation.left), self._pool.spread(equation.left)
        step = max(precision.step / spread, precision.coarse_step / spread, precision.relative)
        return equation.fit == Closeness.EXACT or step < SINGULAR_STEP

    def _without_left_sides(
        self, without: Collection[str], equations: Sequence[Relation]
    ) -> tuple[list[str], ColumnSets]:
        """The terms less these and less the left side of each equation among the rest; and those equations' columns."""
        names = self._design.terms.keys() - set(without)
        collinear = [columns_of(one) for one in equations if names.issuperset(columns_of(one))]
        names -= {left for left, *_ in collinear}
        return [name for name in self._design.terms if name in names], collinear
