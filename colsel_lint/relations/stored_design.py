"""Rank and VIF of the features as they are stored, given the linear equations that the search has found among them."""

from collections.abc import Collection, Mapping, Sequence
from functools import cached_property

import numpy as np

from colsel_lint.collinearity.aliasing import Dependency, find_dependencies, find_nearly_shared
from colsel_lint.collinearity.design import Design
from colsel_lint.collinearity.vif import Inflation, Vif
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Fit, Relation, columns_of

SINGULAR_STEP = 2e-7  # of the spread: R takes a column for aliased if the others give it this closely
SAME_VALUE = 1e-9  # relative

Tied = list[tuple[str, ...]]


class StoredDesign:
    def __init__(self, design: Design, pool: Pool, equations: Sequence[Relation], term_of: Mapping[str, str]) -> None:
        """The `equations` are linear, and hold on every row, if only to rounding."""
        self._design, self._pool, self._equations, self._term_of = design, pool, equations, term_of

    @cached_property
    def vifs(self) -> dict[str, float]:
        """Each term's generalised VIF before any drop. It is infinite for a term in an exact relation."""
        if not self._design.is_solvable:
            return {}
        # An equation that holds only to the cent leaves the design its full rank, and every VIF finite.
        names, tied = self._untied((), list(filter(self._is_singular, self._equations)))
        solved = self._design.solve(names)
        tied += [tuple(solved.owners[member] for member in members) for members in solved.basis.dependencies]
        infinite = {name: np.inf for columns in tied for name in columns}
        return {name: solved.gvif(name) for name in names if name not in infinite} | infinite

    def dependencies(self, without: Collection[str]) -> list[Dependency]:
        """What is still exactly collinear once these columns, and the left sides of the equations, are gone."""
        # The whole design comes first, since most subsets follow from it cheaply.
        return find_dependencies(self._design, self._untied(without, self._equations)[0]) if self.vifs else []

    def nearly_shared(self, without: Collection[str]) -> list[Dependency]:
        terms = self._design.terms
        return find_nearly_shared(self._design, terms.keys() - set(without)) if terms else []

    def inflation(self, without: Collection[str]) -> tuple[Inflation, Tied]:
        """VIFs without these columns, and the sets of columns whose VIF is infinite, which cannot take part."""
        names, tied = self._untied(without, self._equations)
        tied += [one.columns for one in self.dependencies(without) if one.determined and one.is_strong]
        solved = self._design.solve(names)
        heads = {name: name for name in solved.terms}  # a term whose first column is gone takes another's name
        terms: dict[str, list[int]] = {}
        for name, places in solved.terms.items():
            terms.setdefault(heads.setdefault(self._term_of.get(name, name), name), []).extend(places)
        return Inflation(solved.correlations, solved.basis.inverse, terms, self._design.rows, self.vifs), tied

    def bearing_on(self, vif: Vif, without: Collection[str], partners: Sequence[str]) -> list[str]:
        """Of the columns left out, those that make this VIF differ from the one before any drop."""
        if abs(self.vifs.get(vif.name, 0) ** (1 / vif.df) / vif.value - 1) < SAME_VALUE:
            return []
        terms, correlations = self._design.terms, self._design.correlations
        own = [place for name in (vif.name, *partners) for place in terms[name]]
        sizes = {name: np.abs(correlations[np.ix_(terms[name], own)]).max() for name in without if name in terms}
        ordered = sorted(sizes, key=lambda name: (-round(sizes[name], 6), name))
        return [name for name in ordered if sizes[name] >= sizes[ordered[0]] / 2]

    def _is_singular(self, equation: Relation) -> bool:
        precision, spread = self._pool.rounding(equation.left), self._pool.spread(equation.left)
        step = max(precision.step / spread, precision.coarse_step / spread, precision.relative)
        return equation.fit == Fit.EXACT or step < SINGULAR_STEP

    def _untied(self, without: Collection[str], equations: Sequence[Relation]) -> tuple[list[str], Tied]:
        """The terms less these, and less the left side of each equation among them; and those equations."""
        names = dict.fromkeys(name for name in self._design.terms if name not in without)
        tied = [columns_of(one) for one in equations if all(name in names for name in columns_of(one))]
        lefts = {columns[0] for columns in tied}
        return [name for name in names if name not in lefts], tied
