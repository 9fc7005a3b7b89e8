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
from colsel_lint.plan.procedure import DEFAULT_FOLDS
from colsel_lint.stats.arrays import Indices

SplitterKind = Literal["kfold", "stratified", "group", "time"]
FoldFault = Literal["split", "dates", "copies"]  # as described at `Fault`

# StratifiedGroupKFold takes a millisecond for every five groups. With more groups, chance balances the classes.
MOST_STRATIFIED_GROUPS = 1_000
FEWEST_GROUPS_IN_A_FOLD = 2  # with fewer, StratifiedGroupKFold can leave a fold empty
SHARE_OF_ONE_TIME_FOLD = 0.5  # what TimeSeriesSplit would hold out, if it allowed a single fold
SEEDS = 2**32  # numpy takes seeds below this


class Split(NamedTuple):
    train: Indices
    held_out: Indices


Folds = list[list[Split]]  # the splits of each repeat


@dataclass(frozen=True, kw_only=True)
class Splitter:
    kind: SplitterKind
    folds: int = DEFAULT_FOLDS
    share: float | None = None  # of the rows to hold out in one split, in place of folds
    repeats: int = 1
    gap: int = 0  # distinct times between the training rows and the held-out ones
    stratify: bool = False  # balance the classes even where whole groups are held out
    allows_fewer_folds: bool = False  # where there are too few groups, hold out each in turn
    whole_times: bool = False  # keep the rows of one time on one side
    whole_copies: bool = False  # keep the copies of one row on one side
    shuffle_groups: bool = False  # even without repeats. Otherwise they are assigned by size, as in `GroupKFold(5)`
    seed: int = 0

    def split(self, data: Dataset, rows: Indices) -> Folds:
        if self.kind == "time":
            splits = self._split_by_time(data, data.in_time_order(rows))
            return [without_copies(data, splits) if self.whole_copies else splits]
        units = self.units(data, rows)
        self._refuse_too_few(rows, units)
        groups = {} if units is None else {"groups": units}
        splits = []
        for splitter in self.library_splitters(data, units):
            for train, held_out in splitter.split(rows, data.y[rows], **groups):
                splits.append(Split(rows[train], rows[held_out]))
        per_repeat = len(splits) // self.repeats
        return [splits[start : start + per_repeat] for start in range(0, len(splits), per_repeat)]

    def split_once(self, data: Dataset, rows: Indices) -> list[Split]:
        return self.first_repeat().split(data, rows)[0]

    def first_repeat(self) -> "Splitter":
        return replace(self, repeats=1, shuffle_groups=self.shuffle_groups or self.repeats > 1)

    def units(self, data: Dataset, rows: Indices) -> Indices | None:
        """A code for each set of rows that must stay together. None if each row stands alone."""
        codes = []
        if self.kind == "group":
            if data.groups is None:
                raise CannotMeasure("the folds follow groups, but none were given")
            codes.append(np.unique(data.groups[rows], return_inverse=True)[1])
        if self.whole_copies and data.copies is not None:
            codes.append(np.unique(data.copies[rows], return_inverse=True)[1])
        if len(codes) == 2:
            return _merge_groups_with_copies(*codes)
        return codes[0] if codes else None

    def library_splitters(self, data: Dataset, units: Indices | None) -> list[Any]:
        """The scikit-learn splitters that together make all repeats, for any kind but time."""
        stratify = bool(data.classes) and (self.stratify or self.kind == "stratified")
        if units is not None:
            return self._group_splitters(int(units.max()) + 1, stratify)
        if self.share:
            single = model_selection.StratifiedShuffleSplit if stratify else model_selection.ShuffleSplit
            return [single(self.repeats, test_size=self.share, random_state=self.seed)]
        if self.repeats == 1:
            folds = model_selection.StratifiedKFold if stratify else model_selection.KFold
            return [folds(self.folds, shuffle=True, random_state=self.seed)]
        repeated = model_selection.RepeatedStratifiedKFold if stratify else model_selection.RepeatedKFold
        return [repeated(n_splits=self.folds, n_repeats=self.repeats, random_state=self.seed)]

    def splits_distinct_times(self, data: Dataset, rows: Indices) -> bool:
        """Whether the folds must be cut from the distinct times and not from the rows."""
        if data.time is None or len(np.unique(data.time[rows])) == len(rows):
            return False
        if self.gap:
            return True
        return self.whole_times and "dates" in faults_of(data, self._split_in_order(data.in_time_order(rows)))

    def _refuse_too_few(self, rows: Indices, units: Indices | None) -> None:
        available = len(rows) if units is None else int(units.max()) + 1
        needed = 2 if self.share or self.allows_fewer_folds else self.folds
        if available < needed:
            noun = "rows" if units is None else "groups"
            raise CannotMeasure(f"{available:,} {noun} are too few for {self.folds} folds")

    def _group_splitters(self, groups: int, stratify: bool) -> list[Any]:
        if self.share:
            return [model_selection.GroupShuffleSplit(self.repeats, test_size=self.share, random_state=self.seed)]
        can_stratify = FEWEST_GROUPS_IN_A_FOLD * self.folds <= groups <= MOST_STRATIFIED_GROUPS
        by_group = model_selection.StratifiedGroupKFold if stratify and can_stratify else model_selection.GroupKFold
        folds = min(self.folds, groups)
        if self.repeats == 1 and not self.shuffle_groups:
            return [by_group(folds)]
        seeds = [(self.seed + repeat) % SEEDS for repeat in range(self.repeats)]
        return [by_group(folds, shuffle=True, random_state=seed) for seed in seeds]

    def _split_by_time(self, data: Dataset, rows: Indices) -> list[Split]:
        if not self.splits_distinct_times(data, rows):
            return self._split_in_order(rows)
        assert data.time is not None
        times, time_of_row = np.unique(data.time[rows], return_inverse=True)
        # The first time is only trained on, so a study with three waves has two folds at most.
        folds = max(min(self.folds, len(times) - 1 - self.gap), 1)
        splits = replace(self, folds=folds)._split_in_order(np.arange(len(times)))
        return [Split(rows[np.isin(time_of_row, train)], rows[np.isin(time_of_row, later)]) for train, later in splits]

    def _split_in_order(self, ordered: Indices) -> list[Split]:
        """Splits rows or distinct times, which are in time order."""
        is_single = self.share is not None or self.folds == 1
        if is_single:
            held_out = ceil((self.share or SHARE_OF_ONE_TIME_FOLD) * len(ordered))
        else:
            held_out = self.folds * (len(ordered) // (self.folds + 1))
        start = len(ordered) - held_out
        if not held_out or start <= self.gap:
            raise CannotMeasure(f"{len(ordered):,} distinct times are too few for these folds")
        if is_single:
            return [Split(ordered[: start - self.gap], ordered[start:])]
        splitter = model_selection.TimeSeriesSplit(self.folds, gap=self.gap)
        return [Split(ordered[train], ordered[later]) for train, later in splitter.split(ordered)]


def _merge_groups_with_copies(groups: Indices, copies: Indices) -> Indices:
    """Groups that share copies of a row become one: the components of the graph that links groups to copies."""
    first_copy_node = groups.max() + 1
    nodes = first_copy_node + copies.max() + 1
    links = coo_array((np.ones(len(groups)), (groups, first_copy_node + copies)), shape=(nodes, nodes))
    component = connected_components(links, directed=False)[1]
    return np.unique(component[groups], return_inverse=True)[1]


def without_copies(data: Dataset, splits: Iterable[Split]) -> list[Split]:
    """For splits that cannot be drawn again: holds out only the rows that have no copy among the training rows."""
    if data.copies is None:
        return list(splits)
    cleaned = []
    for train, held_out in splits:
        is_new = ~np.isin(data.copies[held_out], data.copies[train])
        if is_new.any():
            cleaned.append(Split(train, held_out[is_new]))
    if not cleaned:
        raise CannotMeasure("every scored row is a copy of a training row")
    return cleaned


def faults_of(data: Dataset, splits: Iterable[Split]) -> set[FoldFault]:
    """Where rows have both a time and a group, the model will meet the same groups later, so only time counts."""
    found: set[FoldFault] = set()
    for train, held_out in splits:
        if not len(held_out):
            continue
        if data.time is not None:
            last_trained, first_scored = data.time[train].max(), data.time[held_out].min()
            if last_trained >= first_scored:
                found.add("split" if last_trained > first_scored else "dates")
        elif data.groups is not None and np.isin(data.groups[held_out], data.groups[train]).any():
            found.add("split")
        if data.copies is not None and np.isin(data.copies[held_out], data.copies[train]).any():
            found.add("copies")
    return found - {"dates"} if "split" in found else found
