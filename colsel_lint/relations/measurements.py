"""What rules may ask about a table. Each answer is computed on first use, once."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from colsel_lint.collinearity.aliasing import Dependency, find_dependencies, find_nearly_shared
from colsel_lint.collinearity.design import MOST_WIDTH, Design
from colsel_lint.collinearity.vif import Inflation
from colsel_lint.plan.roles import Roles
from colsel_lint.relations.detectors.sums import fit_sum
from colsel_lint.relations.drawing import Drawing
from colsel_lint.relations.equation import Equation, Fit
from colsel_lint.relations.expression import DATE_PARTS
from colsel_lint.relations.find import Found, find_relations
from colsel_lint.relations.keep import settle
from colsel_lint.relations.leaks import Leaks
from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.pairs import Pairs
from colsel_lint.relations.pool import MONOTONE, Pool
from colsel_lint.relations.relation import Relation, Support, columns_of, confirm, support_elsewhere
from colsel_lint.relations.repeats import Repeats, find_repeats
from colsel_lint.relations.search import Search
from colsel_lint.relations.slopes import Slopes, compare_slopes
from colsel_lint.relations.unfit import Unfit, find_unfit
from colsel_lint.relations.wording import Wording
from colsel_lint.result import ColumnSummary, Drop, TableSummary
from colsel_lint.stats.graphs import connected
from colsel_lint.table.privacy import MOST_NAMED_LEVELS, Labels
from colsel_lint.table.table import Table
from colsel_lint.words import Words

Kind = Literal["copy", "near copy", "monotone", "sum", "formula", "nested"]


class Measurements:
    def __init__(self, table: Table, roles: Roles) -> None:
        self.table, self.roles = table, roles
        self.features = [name for name in table.columns if roles.role_of(name) == "feature"]

    @cached_property
    def unfit(self) -> dict[str, Unfit]:
        return find_unfit(self.table, sorted(self.features))

    @cached_property
    def usable(self) -> list[str]:
        return [name for name in self.features if name not in self.unfit]

    @cached_property
    def target(self) -> str | None:
        """The target, if it varies and is not free text."""
        column = self.table.columns.get(self.roles.target or "")
        return column.name if column and column.kind != "text" and column.low < column.high else None

    @cached_property
    def pool(self) -> Pool:
        return Pool(self.table, self.usable, self.target)

    @cached_property
    def found(self) -> Found:
        labels = [name for name, unfit in self.unfit.items() if unfit.kind not in ("empty", "constant", "flag")]
        return find_relations(self._search, labels)

    def relations(self, *kinds: Kind) -> list[Relation]:
        return [relation for relation, kind in zip(self.found.relations, self._kinds, strict=True) if kind in kinds]

    @cached_property
    def design(self) -> Design:
        return Design(self.table, sorted(self.usable))

    @cached_property
    def pairs(self) -> Pairs:
        return Pairs(self._search.screens, self.design, [relation.left for relation in self.relations("copy")])

    @cached_property
    def leaks(self) -> Leaks | None:
        flags = [name for name, unfit in self.unfit.items() if unfit.kind == "flag"]
        return Leaks(self.pool, self.roles, sorted(self.usable), flags, self.target) if self.target else None

    @cached_property
    def missing_codes(self) -> dict[str, tuple[float, ...]]:
        return {}

    def target_relations(self, without: Collection[str] = ()) -> list[Relation]:
        """Relations between the target and the features other than these."""
        features = sorted(set(self.usable) - set(without))
        return Leaks(self.pool, self.roles, features, [], self.target).relations() if self.target and features else []

    def is_proof(self, relation: Relation) -> bool:
        assert self.leaks is not None
        return self.leaks.is_proof(relation)

    def dependencies(self, without: Collection[str]) -> list[Dependency]:
        """What is still exactly collinear once these columns, and the left sides of known equations, are gone."""
        if not self.design.is_solvable:
            return []
        self.design.solve(self._independent(())[0])  # needed anyway, and most subsets follow from it cheaply
        return find_dependencies(self.design, self._independent(without)[0])

    def equation_of(self, dependency: Dependency) -> Relation | None:
        """For a dependency among numbers that the search did not nominate."""
        left, *sources = dependency.columns[::-1]
        equation = (
            fit_sum(self.pool, left, sources) if all(map(self.pool.enters_formulas, dependency.columns)) else None
        )
        return next(iter(confirm([equation], self.table)), None) if equation else None

    def nearly_shared(self, without: Collection[str]) -> list[Dependency]:
        return find_nearly_shared(self.design, set(self.design.terms) - set(without)) if self.design.terms else []

    def inflation(self, without: Collection[str]) -> tuple[Inflation, list[tuple[str, ...]]]:
        """VIFs without these columns, and the sets of columns whose VIF is infinite, which cannot take part."""
        names, tied = self._independent(without)
        tied += [one.columns for one in self.dependencies(without) if one.determined and one.is_strong]
        curves = [one for one in self.relations("monotone", "formula") if isinstance(one, Equation)]
        merged = {one.left: one.sources[0] for one in curves if len(one.sources) == 1 and one.sources[0] in names}
        return Inflation(self.design.solve(names), self.design.rows, merged), tied

    def slopes(self, without: Collection[str]) -> list[Slopes] | None:
        """None if least squares cannot be fitted: no numeric or two-class target, or too few rows."""
        if self.target is None:
            return None
        names = self._independent(without)[0]
        design = Design(self.table, [*names, self.target], required=[self.target])
        fits = design.is_solvable and len(design.terms.get(self.target, ())) == 1
        return list(compare_slopes(design, names, self.target)) if fits else None

    def repeats(self, least: float, redundant: Collection[str]) -> Repeats | None:
        """Among the features and the target. A row label would hide every repeat, so it does not count."""
        names = sorted(self.usable + [name for name, unfit in self.unfit.items() if unfit.kind == "text"])
        names += [name for name in (self.roles.target, self.roles.group, self.roles.time) if name]
        derived = {*redundant, *(relation.left for relation in self.found.relations)}
        values = dict(zip(self.pool.names, self.pool.distinct.tolist(), strict=True))
        independent = sorted(set(names) - derived, key=lambda name: (-values.get(name, self.table.rows), name))
        return find_repeats(self.table, names, independent, least)

    def in_serving(self, serving: Table) -> list[tuple[Relation, Support]]:
        """How each relation whose columns the other table has fares there."""
        relations = [one for one in self.found.relations if all(name in serving.columns for name in columns_of(one))]
        return list(zip(relations, support_elsewhere(relations, serving), strict=True))

    def correlated_groups(self, threshold: float = 0.8) -> list[tuple[str, ...]]:
        links = [pair.columns for pair in self.pairs.correlated(threshold)] if self.usable else []
        return connected([*links, *(columns_of(one) for one in self.relations("copy", "near copy"))])

    def tied(self) -> dict[str, tuple[str, ...]]:
        """Columns that cannot move while certain others stay fixed."""
        tied = {relation.left: relation.sources for relation in self.found.relations}
        for relation in self.found.relations:
            for name in relation.sources if isinstance(relation, Equation) else ():
                tied.setdefault(name, tuple(other for other in columns_of(relation) if other != name))
        return {name: others for name, others in tied.items() if name not in self.unfit}

    def spread(self, name: str) -> float:
        """The standard deviation: over the complete rows where the design has it, or else in the sample."""
        if name in self.design.terms and not self.design.is_factor(name):
            return float(self.design.deviations[self.design.terms[name][0]])
        unit = self.pool.spread(name) or 1.0
        return float(np.nanstd(self.pool[name] / unit)) * unit

    def wording(self, words: Words) -> Wording:
        return Wording(Labels(self.table, words, self.roles.group))

    def drawing(self, words: Words) -> Drawing:
        return Drawing(self.pool, self.wording(words))

    def summary(self, subject: str, drops: Mapping[str, Drop]) -> TableSummary:
        vifs, reasons = self._vifs()
        columns = tuple(
            ColumnSummary(
                name=name,
                kind=column.kind,
                role=self.roles.role_of(name),
                missing=column.missing,
                vif=vifs.get(name),
                vif_df=len(self.design.terms[name]) if name in vifs else None,
                vif_reason=reasons.get(name),
            )
            for name, column in self.table.columns.items()
        )
        return TableSummary(
            path=self.table.path,
            subject=subject,
            rows=self.table.rows,
            total_rows=self.table.total_rows,
            vif_rows=self.design.rows if self.design.is_solvable else None,
            columns=columns,
            drops=settle(drops),
            assumptions=self.table.assumptions,
            limits=tuple(self.found.limits),
        )

    @cached_property
    def _search(self) -> Search:
        return Search(self.pool, self.roles, self.usable, self.usable)

    @cached_property
    def _kinds(self) -> list[Kind]:
        return [self.kind_of(relation) for relation in self.found.relations]

    def kind_of(self, relation: Relation) -> Kind:
        support, source = relation.support, relation.sources[0]
        if isinstance(relation, Equation):
            if relation.is_linear:
                return "sum" if len(relation.sources) > 1 else "near copy" if support.failing else "copy"
            curve = len(relation.sources) == 1 and not relation.right.uses(*DATE_PARTS)
            return "monotone" if curve and abs(self.pool.spearman(relation.left, source)) > MONOTONE else "formula"
        if isinstance(relation, Bins):
            return "nested" if len(relation.sources) == 1 and relation.number.op not in DATE_PARTS else "formula"
        assert isinstance(relation, Lookup)
        if relation.keys[0].args:
            return "formula"
        # A measurement taken once for each level is nested in it, even if no two levels share a value.
        codes = all(self.table.columns[name].levels or self.table.columns[name].whole for name in columns_of(relation))
        if codes and relation.is_one_to_one:
            return "near copy" if support.failing else "copy"
        return "nested"

    def closeness(self, copy: Relation) -> float:
        """For a copy with exceptions: the share of informative rows on which it holds, or its correlation if higher."""
        share = 1 - copy.support.failing / max(copy.support.informative, 1)
        return max(share, abs(self.pool.spearman(copy.left, copy.sources[0]))) if isinstance(copy, Equation) else share

    def explains(self, one: str, other: str) -> bool:
        """Whether a relation gives one of the two from the other, among whatever else."""
        return other in self._sources.get(one, ()) or one in self._sources.get(other, ())

    @cached_property
    def _sources(self) -> dict[str, tuple[str, ...]]:
        predicted = {one.left: one.sources for one in self.found.predictions}
        return predicted | {one.left: one.sources for one in [*self.found.relations, *self.found.doubtful]}

    def is_looked_up_by_unit(self, relation: Relation) -> bool:
        """Whether its one key has so many levels that it may well identify people or places."""
        plain = isinstance(relation, Lookup) and len(relation.keys) == 1 and not relation.keys[0].args
        return plain and self.pool.levels(relation.sources[0]) > MOST_NAMED_LEVELS

    def pairs_numbers_off(self, relation: Relation) -> bool:
        return isinstance(relation, Lookup) and not any(
            self.table.columns[name].levels for name in columns_of(relation)
        )

    def _independent(self, without: Collection[str]) -> tuple[list[str], list[tuple[str, ...]]]:
        """The terms less these, and less the left side of each linear equation among them; and those equations."""
        names = dict.fromkeys(name for name in self.design.terms if name not in without)
        exact = [
            columns_of(one)
            for one in [*self.found.relations, *self.found.doubtful]
            if isinstance(one, Equation) and one.is_linear and one.fit < Fit.APPROXIMATE and not one.support.failing
        ]
        tied = [columns for columns in exact if all(name in names for name in columns)]
        lefts = {columns[0] for columns in tied}
        return [name for name in names if name not in lefts], tied

    def _vifs(self) -> tuple[dict[str, float], dict[str, str]]:
        design = self.design
        reasons = {name: f"set aside: {_UNFIT[unfit.kind]}" for name, unfit in self.unfit.items()}
        reasons |= {name: f"set aside: {reason}" for name, reason in design.set_aside.items()}
        if not design.is_solvable:
            too_wide = MOST_WIDTH <= design.width < self.table.rows
            reason = f"more than {MOST_WIDTH:,} columns" if too_wide else "too few complete rows for so many columns"
            return {}, dict.fromkeys(self.usable, reason) | reasons
        names, tied = self._independent(())
        solved = design.solve(names)
        tied += [tuple(solved.owners[member] for member in members) for members in solved.basis.dependencies]
        reasons |= {name: "infinite: it is in an exact relation" for columns in tied for name in columns}
        return {name: solved.gvif(name) for name in names if name not in reasons}, reasons


_UNFIT: Mapping[str, str] = defaultdict(
    lambda: "it labels the rows",
    empty="it is empty",
    constant="it is constant",
    flag="it is constant",
    text="it is text",
)
