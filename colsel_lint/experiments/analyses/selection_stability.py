"""Whether the folds agree on which columns to keep."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence
from typing import Any

from colsel_lint.experiments.evaluation.kept_columns import kept_columns
from colsel_lint.experiments.results import CannotMeasure, Stability, plain, with_notes
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import KeptByFold
from colsel_lint.words import count

MOST_LISTED = 100  # columns or groups in the evidence
MOST_DRAWN = 30
MOST_STABLE_DRAWN = 10  # more columns that every fold keeps would crowd out those that change
NOTABLE_GAIN = 0.05  # in stability, from counting each correlated group as one column


def stability_index(selections: Sequence[Collection[Hashable]]) -> float:
    """The share of a fold's columns that another fold keeps too.

    It is not corrected for chance, since that calls a selection unstable when it keeps all columns but a doubtful one.
    """
    times_kept = Counter(name for kept in selections for name in kept).values()
    if not times_kept:
        return 1.0
    shared_pairs = sum(times * (times - 1) for times in times_kept)
    return shared_pairs / (sum(times_kept) * (len(selections) - 1))


def selection_stability(study: Study, groups: Sequence[tuple[str, ...]]) -> Stability:
    """`groups` are the groups of correlated columns."""
    kept_by_fold = [kept_columns(fit) for fit in study.on_folds.corrected.fits]
    selections = _Selections([kept for kept in kept_by_fold if kept is not None], groups)
    if selections.folds < 2:
        raise CannotMeasure("no step that can be replayed in several folds chooses among the table's columns")
    return Stability(
        measured=with_notes(selections.sentence(), study.simplifications),
        evidence=selections.evidence(),
        figures=(selections.figure(),),
        index=selections.index,
        unstable=selections.unstable,
        shares={name: selections.times_kept[name] / selections.folds for name in study.data.names},
        swaps_only=selections.swaps_only,
    )


class _Selections:
    """The columns that each fold keeps. A unit is the number of a correlated group, or a column that is in none."""

    def __init__(self, by_fold: Sequence[tuple[str, ...]], groups: Sequence[tuple[str, ...]]) -> None:
        self._by_fold = by_fold
        self._groups = groups
        self._group_of = {name: number for number, group in enumerate(groups) for name in group}
        self._units_by_fold = [{self._unit_of(name) for name in kept} for kept in by_fold]
        self._times_unit_kept = Counter(unit for kept in self._units_by_fold for unit in kept)
        self.folds = len(by_fold)
        self.times_kept = Counter(name for kept in by_fold for name in kept)
        self._names = sorted(self.times_kept, key=lambda name: (-self.times_kept[name], name))
        self.unstable = tuple(name for name in self._names if self.times_kept[name] < self.folds)
        self._stable = len(self._names) - len(self.unstable)

    @property
    def index(self) -> float:
        return stability_index(self._by_fold)

    @property
    def group_index(self) -> float:
        return stability_index(self._units_by_fold)

    @property
    def swaps_only(self) -> bool:
        times = [self._times_unit_kept[self._unit_of(name)] for name in self.unstable]
        return bool(times) and min(times) == self.folds

    def sentence(self) -> str:
        in_all = f"{self._stable} are" if self._stable > 1 else f"{self._stable or 'none'} is"
        sentence = (
            f"of {count(len(self._names), 'column')} kept in any of {self.folds} folds, {in_all} kept in all; "
            f"two folds share {self.index:.0%} of their columns"
        )
        if self.swaps_only:
            return f"{sentence}; columns only swap within correlated groups"
        if self.group_index > self.index + NOTABLE_GAIN:
            return f"{sentence}, or {self.group_index:.0%} with each correlated group counted as one"
        return sentence

    def evidence(self) -> dict[str, Any]:
        columns = [
            {"column": name, "share_of_folds": plain(self.times_kept[name] / self.folds)} for name in self._names
        ]
        groups = [
            {"columns": list(group), "share_of_folds": plain(self._times_unit_kept[number] / self.folds)}
            for number, group in enumerate(self._groups)
            if self._times_unit_kept[number]
        ]
        return {
            "stability": plain(self.index),
            "stability_by_group": plain(self.group_index),
            "folds": self.folds,
            "kept": columns[:MOST_LISTED],
            "groups_kept": groups[:MOST_LISTED],
        }

    def figure(self) -> KeptByFold:
        skipped = max(min(self._stable - MOST_STABLE_DRAWN, len(self._names) - MOST_DRAWN), 0)
        drawn = sorted(self._names[skipped : skipped + MOST_DRAWN], key=self._place_in_figure)
        return KeptByFold(
            caption="The columns that each fold keeps. A broken line marks a column that only some folds keep.",
            names=drawn,
            kept=[[name in kept for kept in self._by_fold] for name in drawn],
            groups=[self._group_of.get(name) for name in drawn],
        )

    def _unit_of(self, name: str) -> Hashable:
        return self._group_of.get(name, name)

    def _place_in_figure(self, name: str) -> tuple[int, int]:
        """The units that are kept most often come first, with the columns of a group side by side."""
        return -self._times_unit_kept[self._unit_of(name)], self._group_of.get(name, len(self._groups))
