"""Holds rows out with scikit-learn's splitters, and tells what a set of folds fails to keep apart."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from math import ceil
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn import model_selection

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.stats.arrays import Indices

Kind = Literal["kfold", "stratified", "group", "time"]
# Folds that ignore groups or time; that put one date on both sides; that put copies of a row on both sides.
FoldFault = Literal["split", "dates", "copies"]

# StratifiedGroupKFold takes a millisecond for every five groups. With more groups, chance balances the classes.
MOST_STRATIFIED_GROUPS = 1_000
FEWEST_GROUPS_IN_A_FOLD = 2  # with fewer, it can leave a fold empty


class Split(NamedTuple):
    train: Indices
    held: Indices


Folds = list[list[Split]]  # the splits of each repeat


@dataclass(frozen=True, kw_only=True)
class Splitter:
    kind: Kind
    folds: int = 5
    share: float | None = None  # of the rows to hold out in one split, in place of folds
    repeats: int = 1
    gap: int = 0
    stratify: bool = False  # balance the classes even where whole groups are held out
    fewer_folds: bool = False  # where there are too few groups, hold out each in turn
    whole_times: bool = False  # keep the rows of one time on one side
    whole_copies: bool = False  # likewise the copies of one row
    shuffle_groups: bool = False  # even without repeats. Otherwise they are dealt by size, as in `GroupKFold(5)`
    seed: int = 0

    def split(self, data: Dataset, rows: Indices) -> Folds:
        if self.kind == "time":
            splits = self._by_time(data, data.in_time_order(rows))
            return [without_copies(data, splits) if self.whole_copies else splits]
        units = self.units(data, rows)
        many = len(rows) if units is None else int(units.max()) + 1
        if many < (2 if self.share or self.fewer_folds else self.folds):
            raise CannotMeasure(f"{many:,} {'rows' if units is None else 'groups'} are too few for {self.folds} folds")
        splits = [
            Split(rows[train], rows[held])
            for splitter in self.splitters(data, units)
            for train, held in splitter.split(rows, data.y[rows], *(() if units is None else (units,)))
        ]
        each = len(splits) // self.repeats
        return [splits[start : start + each] for start in range(0, len(splits), each)]

    def once(self, data: Dataset, rows: Indices) -> list[Split]:
        return self.first().split(data, rows)[0]

    def first(self) -> "Splitter":
        """Makes the first repeat alone."""
        return replace(self, repeats=1, shuffle_groups=self.shuffle_groups or self.repeats > 1)

    def units(self, data: Dataset, rows: Indices) -> Indices | None:
        """Codes of the rows that must stay together, or None if each row stands alone."""
        if self.kind == "group" and data.groups is None:
            raise CannotMeasure("the folds follow groups, but none were given")
        groups = data.groups if self.kind == "group" else None
        copies = data.copies if self.whole_copies else None
        codes = [np.unique(each[rows], return_inverse=True)[1] for each in (groups, copies) if each is not None]
        if len(codes) == 2:
            return _joined(*codes)
        return codes[0] if codes else None

    def splitters(self, data: Dataset, units: Indices | None) -> list[Any]:
        """scikit-learn's own, for any kind but time."""
        stratify = bool(data.classes) and (self.stratify or self.kind == "stratified")
        if self.share:
            if units is not None:
                shuffled = model_selection.GroupShuffleSplit
            else:
                shuffled = model_selection.StratifiedShuffleSplit if stratify else model_selection.ShuffleSplit
            return [shuffled(self.repeats, test_size=self.share, random_state=self.seed)]
        if units is None:
            repeated = model_selection.RepeatedStratifiedKFold if stratify else model_selection.RepeatedKFold
            return [repeated(n_splits=self.folds, n_repeats=self.repeats, random_state=self.seed)]
        stratify = stratify and FEWEST_GROUPS_IN_A_FOLD * self.folds <= units.max() + 1 <= MOST_STRATIFIED_GROUPS
        grouped = model_selection.StratifiedGroupKFold if stratify else model_selection.GroupKFold
        folds = min(self.folds, int(units.max()) + 1)
        if self.repeats == 1 and not self.shuffle_groups:
            return [grouped(folds)]
        seeds = [(self.seed + repeat) % 2**32 for repeat in range(self.repeats)]
        return [grouped(folds, shuffle=True, random_state=seed) for seed in seeds]

    def splits_distinct_times(self, data: Dataset, rows: Indices) -> bool:
        """Whether the folds are cut from the distinct times, because cutting the rows would not do."""
        if data.time is None or len(np.unique(data.time[rows])) == len(rows):
            return False
        if self.gap:
            return True
        return self.whole_times and "dates" in faults_of(data, self._cut(data.in_time_order(rows)))

    def _by_time(self, data: Dataset, rows: Indices) -> list[Split]:
        if not self.splits_distinct_times(data, rows):
            return self._cut(rows)
        assert data.time is not None
        times, moment = np.unique(data.time[rows], return_inverse=True)
        # A study with three waves has two folds at most.
        folds = max(min(self.folds, len(times) - 1 - self.gap), 1)
        splits = replace(self, folds=folds)._cut(np.arange(len(times)))
        return [Split(rows[np.isin(moment, train)], rows[np.isin(moment, held)]) for train, held in splits]

    def _cut(self, ordered: Indices) -> list[Split]:
        """Splits of things that are in time order."""
        one_split = self.share is not None or self.folds == 1
        held = ceil((self.share or 0.5) * len(ordered)) if one_split else len(ordered) // (self.folds + 1)
        start = len(ordered) - held * (1 if one_split else self.folds)
        if not held or start <= self.gap:
            raise CannotMeasure(f"{len(ordered):,} distinct times are too few for these folds")
        if one_split:
            return [Split(ordered[: start - self.gap], ordered[start:])]
        splitter = model_selection.TimeSeriesSplit(self.folds, gap=self.gap)
        return [Split(ordered[train], ordered[held]) for train, held in splitter.split(ordered)]


def _joined(groups: Indices, copies: Indices) -> Indices:
    """Groups that share copies of a row become one."""
    nodes = groups.max() + copies.max() + 2
    links = coo_array((np.ones(len(groups)), (groups, groups.max() + 1 + copies)), shape=(nodes, nodes))
    return np.unique(connected_components(links, directed=False)[1][groups], return_inverse=True)[1]


def without_copies(data: Dataset, splits: Iterable[Split]) -> list[Split]:
    """For splits that cannot be drawn again: scores only the rows that have no copy among the training rows."""
    copies = data.copies
    if copies is None:
        return list(splits)
    cleaned = [Split(train, held[~np.isin(copies[held], copies[train])]) for train, held in splits]
    if not any(len(held) for _, held in cleaned):
        raise CannotMeasure("every scored row is a copy of a training row")
    return [split for split in cleaned if len(split.held)]


def faults_of(data: Dataset, splits: Iterable[Split]) -> set[FoldFault]:
    """Where rows have both a time and a group, the model will meet the same groups later, so only time counts."""
    found: set[FoldFault] = set()
    for train, held in splits:
        if not len(held):
            continue
        if data.time is not None:
            last_trained, first_scored = data.time[train].max(), data.time[held].min()
            if last_trained >= first_scored:
                found.add("split" if last_trained > first_scored else "dates")
        elif data.groups is not None and np.isin(data.groups[held], data.groups[train]).any():
            found.add("split")
        if data.copies is not None and np.isin(data.copies[held], data.copies[train]).any():
            found.add("copies")
    return found - {"dates"} if "split" in found else found
