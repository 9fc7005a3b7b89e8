"""What rules may ask about a table. Each answer is computed on first use, once."""

from collections.abc import Collection, Mapping
from functools import cached_property

import numpy as np

from colsel_lint.collinearity.linear_dependencies import Dependency
from colsel_lint.collinearity.table_design import Design
from colsel_lint.figures import Heatmap
from colsel_lint.plan.roles import Roles
from colsel_lint.relations import with_target
from colsel_lint.relations.centring import centring_helps
from colsel_lint.relations.coincidence import may_be_coincidence, recurs
from colsel_lint.relations.column_summaries import NO_ROW_LABELS, summarise_columns
from colsel_lint.relations.confirm import confirm, support_on
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.keep import settle
from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.missing_codes import Coded, find_missing_codes, without_codes
from colsel_lint.relations.pair_search import PairSearch
from colsel_lint.relations.plot_data import PlotData
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose.column_copies import identical_labels
from colsel_lint.relations.propose.sums import fit_sum
from colsel_lint.relations.relation import Relation, Support, columns_of
from colsel_lint.relations.relation_kinds import RelationKind, kind_of
from colsel_lint.relations.search import Found, find_relations, find_target_relations
from colsel_lint.relations.smooth import Smooth
from colsel_lint.relations.stored_design import StoredDesign
from colsel_lint.relations.trends import Trends
from colsel_lint.relations.unusable_columns import Unfit, find_unfit, find_unit_numbers
from colsel_lint.relations.wording import Wording
from colsel_lint.result import Drop, TableSummary
from colsel_lint.stats.graphs import connected
from colsel_lint.table.privacy import MOST_NAMED_LEVELS, Labels, is_identifier_name
from colsel_lint.table.table import Table
from colsel_lint.words import Words

OVERVIEW_COLUMNS = 24  # a larger heatmap has no room for its labels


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
        """Whether the target or a feature was computed from the other. A look-up may only be a strong predictor."""
        return with_target.is_proof(relation, self.pool, self.target)

    def is_looked_up_by_unit(self, relation: Relation) -> bool:
        """Whether its one key has so many levels that it may well identify people or places."""
        is_plain = isinstance(relation, Lookup) and len(relation.keys) == 1 and not relation.keys[0].args
        return is_plain and self.pool.levels(relation.sources[0]) > MOST_NAMED_LEVELS

    def is_attribute_of_unit(self, relation: Relation) -> bool:
        """Whether it is looked up from a time, from very many levels, or from a patient's or a client's number."""
        pool = self.pool
        if isinstance(relation, Bins):
            return relation.sources[0] in self.unit_numbers or pool.is_date(relation.sources[0])
        has_many_levels = max(map(pool.levels, relation.sources)) > MOST_NAMED_LEVELS
        return has_many_levels or any(self.is_time(name) or is_identifier_name(name) for name in relation.sources)

    def is_time(self, name: str) -> bool:
        """Whether new rows will bring new values of it, because they come later."""
        return self.pool.is_date(name) or self.trends.is_year(name) or self.trends.is_timestamp(name)

    def may_be_coincidence(self, relation: Relation) -> bool:
        if isinstance(relation, Bins):
            return may_be_coincidence(relation, self.pool)
        return self.is_unconfirmed(relation)

    def is_unconfirmed(self, relation: Relation) -> bool:
        """Whether it is a look-up most of whose entries rest on one row."""
        return isinstance(relation, Lookup) and not all(recurs(self.pool, name) for name in relation.sources)

    def in_serving(self, serving: Table) -> list[tuple[Relation, Support]]:
        """The support of each relation in another table. A smooth fit is left out, as it may not hold on new rows."""
        relations = [one for one in self.found.relations if not isinstance(one, Smooth)]
        relations = [one for one in relations if all(name in serving.columns for name in columns_of(one))]
        coded = {name: coded for name, coded in self.coded.items() if name in serving.columns}
        return list(zip(relations, support_on(relations, without_codes(serving, coded)), strict=True))

    def tied(self) -> dict[str, tuple[str, ...]]:
        """For each column of a relation, the other columns that fix it."""
        tied = {relation.left: relation.sources for relation in self.found.relations}
        for relation in self.found.relations:
            if isinstance(relation, Equation):
                for name in relation.sources:
                    tied.setdefault(name, tuple(other for other in columns_of(relation) if other != name))
        return tied

    def explains(self, one: str, other: str) -> bool:
        """Whether a relation gives one of the two from the other, alone or with further columns."""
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
        """The equation of a linear dependency among numbers that the search did not find."""
        left, *sources = dependency.columns[::-1]
        if not all(map(self.pool.enters_formulas, dependency.columns)):
            return None
        equation = fit_sum(self.pool, left, sources)
        return confirm([equation], self.decoded)[0] if equation else None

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

    def drawing(self, words: Words) -> PlotData:
        return PlotData(self.pool, self.wording(words))

    def summary(self, subject: str, drops: Mapping[str, Drop]) -> TableSummary:
        return TableSummary(
            path=self.table.path,
            subject=subject,
            rows=self.table.rows,
            total_rows=self.table.total_rows,
            vif_rows=self.design.rows if self.design.is_solvable else None,
            columns=summarise_columns(self.table, self.roles, self.unfit, self.design, self.stored.vifs),
            drops=settle(drops),
            assumptions=self.table.assumptions,
            limits=tuple(self.found.limits),
        )

    @cached_property
    def _row_labels(self) -> list[str]:
        return [name for name, unfit in self.unfit.items() if unfit.kind not in NO_ROW_LABELS]

    @cached_property
    def _numeric_labels(self) -> list[str]:
        """Whole numbers that never repeat may still be the target plus a constant."""
        return [name for name in self._row_labels if self.table.columns[name].whole] if self.target else []

    @cached_property
    def _with_kinds(self) -> list[tuple[Relation, RelationKind]]:
        texts = [name for name, unfit in self.unfit.items() if unfit.kind == "text"]
        relations = [*self.found.relations, *identical_labels(self.table, self._row_labels + texts)]
        return [(relation, kind_of(relation, self.pool)) for relation in relations]

    @cached_property
    def _explained_pairs(self) -> set[tuple[str, str]]:
        return {(one.left, name) for one in (*self.found.relations, *self.found.doubtful) for name in one.sources}
