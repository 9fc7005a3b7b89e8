"""Runs the searches for features that give the target away, most specific first, so that each is named once."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

import numpy as np

from colsel_lint.leaks.along_time.window_search import AlongTime, WindowLeak, search_windows
from colsel_lint.leaks.by_group.group_candidates import nominate_keys
from colsel_lint.leaks.group_keys import profile_keys
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.leaks.within_row.giveaways import Giveaway, find_giveaways
from colsel_lint.leaks.within_row.joint_fit import DominantColumn, PerfectFit, joint_fit
from colsel_lint.leaks.within_row.partial_copies import PartialCopy, find_partial_copies
from colsel_lint.leaks.within_row.strength import Strength, find_strengths
from colsel_lint.relations.measurements import Measurements
from colsel_lint.relations.missing_codes import without_codes
from colsel_lint.relations.relation import Relation
from colsel_lint.relations.with_target import needs_target

if TYPE_CHECKING:  # these are imported only for the tables that need them
    from colsel_lint.leaks.by_group.group_search import GroupFinding
    from colsel_lint.leaks.within_row.any_flag import AnyFlag
    from colsel_lint.leaks.within_row.class_fills import ClassFill
    from colsel_lint.leaks.within_row.comparisons import ColumnComparison
    from colsel_lint.leaks.within_row.predictive_codes import PredictiveCode

MOST_ROUNDS = 6  # of the search for equations, each without the columns that earlier rounds named
# Where the previous target is a near-perfect forecast, so is anything that follows the series. A feature is then only
# suspect if its error is below this share of that forecast's.
BEATS_PERSISTENCE = 0.25


def target_table(data: Measurements) -> TargetTable:
    assert data.target is not None
    return TargetTable(data.decoded, data.roles, data.target, data.features, data.usable)


def features_of(relation: Relation, target: str) -> list[str]:
    return [name for name in (relation.left, *relation.sources) if name != target]


class TargetLeaks:
    """What the searches find in one table."""

    def __init__(self, data: Measurements, r2: float, auc: float) -> None:
        """From this R², or this AUC for classes, one column alone is suspect."""
        self.windows: list[WindowLeak] = []
        self.groups: list[GroupFinding] = []
        self.row_rules: list[AnyFlag | ColumnComparison | ClassFill | PartialCopy] = []
        self.proofs: list[Relation] = []  # one of their columns was computed from the others
        self.loose: list[Relation] = []  # these may only show a strong predictor
        self.giveaways: list[Giveaway] = []
        self.codes: list[PredictiveCode] = []
        self.strengths: list[Strength] = []  # of the strongest columns that nothing above names
        self.perfect: PerfectFit | None = None
        self.dominant: DominantColumn | None = None
        self.named: set[str] = set()  # the features in any of these, but for the weak and the dominant ones

        self.target = target_table(data)
        self.threshold = auc if self.target.has_classes else r2
        self._data, self._along_time = data, AlongTime()
        self._by_group: list[GroupFinding] = []
        self._keys = profile_keys(self.target)
        with np.errstate(all="ignore"):  # formulas are tried on every feature, whether they make sense there or not
            if self.target.numbers.names:
                self._find_across_rows()
            self._find_within_rows()
            self._find_predictors()

    @property
    def _explained(self) -> set[str]:
        return self.named | self._along_time.past

    def _find_across_rows(self) -> None:
        """A random sample breaks windows and groups, so this search reads past `max_rows`."""
        data, target = self._data, self.target
        if data.table.rows < data.table.total_rows:
            table = without_codes(data.table.unsampled, data.coded)
            target = TargetTable(table, data.roles, target.name, data.features, data.usable)
        self._along_time = search_windows(target, self._keys)
        self.windows = [leak for leak in self._along_time.leaks if leak.is_conclusive]
        self.named.update(leak.feature for leak in self.windows)
        if nominees := nominate_keys(target, self._keys, self._along_time.keys, self._explained):
            from colsel_lint.leaks.by_group.group_search import search_groups

            self._by_group = search_groups(target, nominees)
            self.groups = [found for found in self._by_group if found.is_conclusive]
            self.named.update(found.feature for found in self.groups)

    def _find_within_rows(self) -> None:
        target = self.target
        if target.is_discrete:
            self._find_rules_of_classes()
        relations = list(self._relations())
        self.proofs = list(filter(self._data.is_proof, relations))
        self.named |= self._features_of(self.proofs)
        for copy in list(find_partial_copies(target, self._explained)):
            self.row_rules.append(copy)
            self.named.add(copy.feature)

        # Leaks across rows that were not conclusive count now, unless an equation has given a better account.
        self.windows += [leak for leak in self._along_time.leaks if leak.feature not in self.named]
        self.named.update(leak.feature for leak in self.windows)
        self.groups += [found for found in self._by_group if found.feature not in self.named]
        self.named.update(found.feature for found in self.groups)
        self.loose = [one for one in relations if not self.named.issuperset(features_of(one, target.name))]
        self.named |= self._features_of(self.loose)

    def _find_rules_of_classes(self) -> None:
        from colsel_lint.leaks.within_row.any_flag import find_any_flags
        from colsel_lint.leaks.within_row.class_fills import find_class_fills
        from colsel_lint.leaks.within_row.comparisons import find_comparisons

        for find in (find_any_flags, find_comparisons, find_class_fills):
            for rule in find(self.target, self._explained):
                self.row_rules.append(rule)
                self.named.update(rule.columns)

    def _find_predictors(self) -> None:
        """Columns that predict the target suspiciously well, though no formula shows why."""
        target, strong = self.target, self.threshold
        self.giveaways = find_giveaways(target, self._explained)
        self.named.update(giveaway.condition.column for giveaway in self.giveaways)
        if target.is_discrete:
            from colsel_lint.leaks.within_row.predictive_codes import find_predictive_codes

            self.codes = list(find_predictive_codes(target, self._keys, self._explained))
            self.named.update(code.column for code in self.codes)

        strengths = find_strengths(target, self._explained)
        self.strengths = [one for one in strengths if one.value < strong or self._beats_persistence(one.value)]
        self.named.update(one.name for one in self.strengths if one.value >= strong)

        joint = joint_fit(target, self.named)
        if joint is None:
            return
        perfect = joint.perfect()
        if perfect and self._beats_persistence(perfect.value):
            self.perfect = perfect
        elif not self.named and (dominant := joint.dominant()) and dominant.column not in self._along_time.past:
            self.dominant = dominant

    def _beats_persistence(self, score: float) -> bool:
        return 1 - score <= BEATS_PERSISTENCE * (1 - self._along_time.persistence)

    def _relations(self) -> Iterator[Relation]:
        """Independent leaks hide each other, so the search is repeated without the columns that it has named."""
        without = set(self.named)
        for _ in range(MOST_ROUNDS):
            relations = self._data.target_relations(without)
            if not relations:
                return
            for relation in relations:
                if needs_target(relation, self._data.pool, self.target.name) and not self._is_about_the_past(relation):
                    yield relation
            without |= self._features_of(relations)

    def _is_about_the_past(self, relation: Relation) -> bool:
        """A target that changes seldom or slowly is close to its previous value on most rows, which is no leak."""
        features, along_time = self._features_of([relation]), self._along_time
        if features <= along_time.past:
            return True
        return bool(relation.support.failing and features & along_time.near_the_target)

    def _features_of(self, relations: Iterable[Relation]) -> set[str]:
        return {name for relation in relations for name in features_of(relation, self.target.name)}
