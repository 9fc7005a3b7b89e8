"""What rules may ask about a table. Each answer is computed on first use, once."""

from collections.abc import Collection, Mapping
from functools import cached_property
from typing import Literal

import numpy as np

from colsel_lint.collinearity.aliasing import Dependency
from colsel_lint.collinearity.design import MOST_WIDTH, Design
from colsel_lint.figures import Heatmap
from colsel_lint.plan.roles import Roles
from colsel_lint.relations import with_target
from colsel_lint.relations.centring import centring_helps
from colsel_lint.relations.confirm import confirm, support_on
from colsel_lint.relations.drawing import Drawing
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.keep import settle
from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.missing_codes import Coded, find_missing_codes, without_codes
from colsel_lint.relations.pair_search import PairSearch
from colsel_lint.relations.pool import NEAR_DUPLICATE, Pool
from colsel_lint.relations.propose.column_copies import identical_labels
from colsel_lint.relations.propose.sums import fit_sum
from colsel_lint.relations.relation import Relation, Support, columns_of
from colsel_lint.relations.search import Found, find_relations, find_target_relations
from colsel_lint.relations.smooth import Smooth
from colsel_lint.relations.stored_design import StoredDesign
from colsel_lint.relations.trends import Trends
from colsel_lint.relations.unfit import Unfit, find_unfit, find_unit_numbers
from colsel_lint.relations.wording import Wording
from colsel_lint.result import ColumnSummary, Drop, TableSummary
from colsel_lint.stats.graphs import connected
from colsel_lint.table.privacy import MOST_NAMED_LEVELS, Labels, is_identifier_name
from colsel_lint.table.table import Table
from colsel_lint.words import Words

RelationKind = Literal["copy", "near copy", "monotone", "sum", "formula", "nested", "partly nested"]

OVERVIEW_COLUMNS = 24

_WHY_UNFIT = {
    "empty": "it is empty",
    "constant": "it is constant",
    "flag": "it is constant",
    "intercept": "it is the intercept",
    "text": "it is text",
}


class Measurements:
    def __init__(self, table: Table, roles: Roles) -> None:
        self.table, self.roles = table, roles
        self.features = [name for name in table.columns if roles.role_of(name) == "feature"]

    # The columns, one by one.

    @cached_property
    def unfit(self) -> dict[str, Unfit]:
        return find_unfit(self.table, sorted(self.features))

    @cached_property
    def usable(self) -> list[str]:
        return [name for name in self.features if name not in self.unfit]

    @cached_property
    def unit_numbers(self) -> dict[str, int]:
        return find_unit_numbers(self.table, sorted(self.usable))

    @cached_property
    def target(self) -> str | None:
        """The target, if it varies and is not free text."""
        column = self.table.columns.get(self.roles.target or "")
        return column.name if column and column.kind != "text" and column.low < column.high else None

    @cached_property
    def coded(self) -> dict[str, Coded]:
        """The features, and the target, in which some values stand for missing."""
        found = find_missing_codes(self.table, sorted(self.usable))
        return found | find_missing_codes(self.table, [self.target] if self.target else [], found)

    @cached_property
    def missing_codes(self) -> dict[str, tuple[float, ...]]:
        return {name: coded.codes for name, coded in self.coded.items()}

    @cached_property
    def decoded(self) -> Table:
        """The table with those values missing. Relations and correlations are measured on this one."""
        return without_codes(self.table, self.coded)

    # Relations.

    @cached_property
    def pool(self) -> Pool:
        others = [name for name in (self.target, self.roles.group, self.roles.time) if name in self.table.columns]
        return Pool(self.decoded, self.usable, [*filter(None, others), *self._numeric_labels])

    @cached_property
    def found(self) -> Found:
        return find_relations(self.pool, self.roles)

    def relations(self, *kinds: RelationKind) -> list[Relation]:
        return [relation for relation, kind in self._with_kinds if kind in kinds]

    def target_relations(self, without: Collection[str] = ()) -> list[Relation]:
        """Relations between the target and the features other than these. Each feature is in one at most."""
        features = sorted({*self.usable, *self._numeric_labels} - set(without))
        if self.target is None or not features:
            return []
        found = find_target_relations(self.pool, self.roles, self.target, features)
        return [relation for relation in found if with_target.is_suspect(relation, self.pool)]

    def is_proof(self, relation: Relation) -> bool:
        """Whether the target or a feature was computed from the other. A look-up may be mere strength."""
        return with_target.is_proof(relation, self.pool, self.target)

    def is_looked_up_by_unit(self, relation: Relation) -> bool:
        """Whether its one key has so many levels that it may well identify people or places."""
        is_plain = isinstance(relation, Lookup) and len(relation.keys) == 1 and not relation.keys[0].args
        return is_plain and self.pool.levels(relation.sources[0]) > MOST_NAMED_LEVELS

    def is_attribute_of_unit(self, relation: Relation) -> bool:
        """Whether it is looked up from a date, from very many levels, or from a patient's or a client's number."""
        pool = self.pool
        if isinstance(relation, Bins):
            return relation.sources[0] in self.unit_numbers or pool.is_date(relation.sources[0])
        return any(
            pool.is_date(name) or is_identifier_name(name) or pool.levels(name) > MOST_NAMED_LEVELS
            for name in relation.sources
        )

    def in_serving(self, serving: Table) -> list[tuple[Relation, Support]]:
        """How each relation whose columns the other table has fares there. A smooth fit says nothing about new rows."""
        relations = [one for one in self.found.relations if not isinstance(one, Smooth)]
        relations = [one for one in relations if all(name in serving.columns for name in columns_of(one))]
        coded = {name: coded for name, coded in self.coded.items() if name in serving.columns}
        return list(zip(relations, support_on(relations, without_codes(serving, coded)), strict=True))

    def tied(self) -> dict[str, tuple[str, ...]]:
        """Columns that cannot move while certain others stay fixed."""
        tied = {relation.left: relation.sources for relation in self.found.relations}
        for relation in self.found.relations:
            for name in relation.sources if isinstance(relation, Equation) else ():
                tied.setdefault(name, tuple(other for other in columns_of(relation) if other != name))
        return tied

    def explains(self, one: str, other: str) -> bool:
        """Whether a relation gives one of the two from the other, among whatever else."""
        return (one, other) in self._explained_pairs or (other, one) in self._explained_pairs

    # Correlations.

    @cached_property
    def pairs(self) -> PairSearch:
        copies = [relation.left for relation in self.relations("copy")]
        return PairSearch(self.pool, self.design, copies, self.found.dummies, self.coded)

    def centring_helps(self, relation: Relation) -> bool:
        """Whether a product or a power is inflated by its sources only because they lie far from zero."""
        return isinstance(relation, Equation) and centring_helps(self.pool, relation)

    @cached_property
    def trends(self) -> Trends:
        return Trends(self.decoded, self.roles)

    def correlated_groups(self, threshold: float = 0.8) -> list[tuple[str, ...]]:
        links = [pair.columns for pair in self.pairs.correlated(threshold)] if self.usable else []
        return connected([*links, *(columns_of(one) for one in self.relations("copy", "near copy"))])

    def correlation_overview(self) -> Heatmap | None:
        """The columns of the largest correlated groups."""
        groups = sorted(self.correlated_groups(), key=len, reverse=True)
        names = [name for group in groups for name in group if name in self.pool.correlated][:OVERVIEW_COLUMNS]
        caption = "Spearman correlations among the columns that are most related to others."
        return self.drawing(Words()).heatmap(names, self.pairs.sampled, caption) if names else None

    # Rank and VIF, on the stored values.

    @cached_property
    def design(self) -> Design:
        return Design(self.table, sorted(self.usable))

    @cached_property
    def stored(self) -> StoredDesign:
        linear = [one for one in (*self.found.relations, *self.found.doubtful) if one.is_linear]
        holding = [one for one in linear if not one.support.failing and self.coded.keys().isdisjoint(columns_of(one))]
        return StoredDesign(self.design, self.pool, holding, self.term_of)

    def equation_of(self, dependency: Dependency) -> Relation | None:
        """For a dependency among numbers that the search did not nominate."""
        left, *sources = dependency.columns[::-1]
        if not all(map(self.pool.enters_formulas, dependency.columns)):
            return None
        equation = fit_sum(self.pool, left, sources)
        return equation and confirm([equation], self.decoded)[0]

    def inflated_by_codes(self, threshold: float) -> set[str]:
        """The columns with a code for missing values whose stored values have a VIF above the threshold."""
        return {name for name in self.coded if self.stored.vifs.get(name, 0) > threshold}

    @cached_property
    def term_of(self) -> dict[str, str]:
        """The term that a column is judged in: for a curve its source, and for a dummy the first of its set."""
        curves = {one.left: one.sources[0] for one in self.found.relations if one.shape == "curve"}
        terms = {name: block.columns[0] for block in self.found.dummies for name in block.columns}
        for name, source in curves.items():
            while source in curves:
                source = curves[source]
            terms[name] = source
        return terms

    def spread(self, name: str) -> float:
        """The standard deviation: over the complete rows where the design has it, or else in the sample."""
        if name in self.design.terms and not self.design.is_factor(name):
            return float(self.design.deviations[self.design.terms[name][0]])
        unit = self.pool.spread(name) or 1.0
        return float(np.nanstd(self.pool[name] / unit)) * unit

    # For the outputs.

    def wording(self, words: Words) -> Wording:
        return Wording(Labels(self.table, words, self.roles.group))

    def drawing(self, words: Words) -> Drawing:
        return Drawing(self.pool, self.wording(words))

    def summary(self, subject: str, drops: Mapping[str, Drop]) -> TableSummary:
        vifs, reasons = {name: vif for name, vif in self.stored.vifs.items() if vif < np.inf}, self._why_no_vif()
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

    def _why_no_vif(self) -> dict[str, str]:
        design = self.design
        reasons = {name: _WHY_UNFIT.get(unfit.kind, "it labels the rows") for name, unfit in self.unfit.items()}
        reasons = {name: f"set aside: {reason}" for name, reason in (reasons | design.set_aside).items()}
        if design.is_solvable:
            infinite = [name for name, vif in self.stored.vifs.items() if vif == np.inf]
            return dict.fromkeys(infinite, "infinite: it is in an exact relation") | reasons
        too_wide = MOST_WIDTH <= design.width < self.table.rows
        reason = f"more than {MOST_WIDTH:,} columns" if too_wide else "too few complete rows for so many columns"
        return dict.fromkeys(self.usable, reason) | reasons

    @cached_property
    def _numeric_labels(self) -> list[str]:
        """Whole numbers that never repeat may still be the target plus a constant."""
        labels = [name for name, unfit in self.unfit.items() if unfit.kind not in _WHY_UNFIT]
        return [name for name in labels if self.table.columns[name].whole] if self.target else []

    @cached_property
    def _with_kinds(self) -> list[tuple[Relation, RelationKind]]:
        labels = [name for name, unfit in self.unfit.items() if unfit.kind == "text" or unfit.kind not in _WHY_UNFIT]
        copies: list[tuple[Relation, RelationKind]] = [(one, "copy") for one in identical_labels(self.table, labels)]
        return [(relation, self._kind_of(relation)) for relation in self.found.relations] + copies

    def _kind_of(self, relation: Relation) -> RelationKind:
        if isinstance(relation, Lookup) and relation.mixed_entries:
            return "partly nested"
        columns = [self.table.columns[name] for name in columns_of(relation)]
        # A measurement taken once for each level is nested in it, even if no two levels share a value.
        pairs_off = isinstance(relation, Lookup) and relation.is_one_to_one and relation.shape == "nested"
        if relation.shape == "copy" or (pairs_off and all(one.levels or self.pool.is_key(one.name) for one in columns)):
            return "near copy" if relation.support.failing else "copy"
        if relation.shape == "curve":
            is_monotone = abs(self.pool.spearman(relation.left, relation.sources[0])) > NEAR_DUPLICATE
            return "monotone" if is_monotone else "formula"
        return relation.shape

    @cached_property
    def _explained_pairs(self) -> set[tuple[str, str]]:
        return {(one.left, name) for one in (*self.found.relations, *self.found.doubtful) for name in one.sources}
