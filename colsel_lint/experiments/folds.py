"""Splits and shuffles that follow groups and time. Folds equal those of scikit-learn's seeded splitters."""

import heapq
from dataclasses import dataclass
from math import ceil
from typing import Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from colsel_lint.experiments.data import Data
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Indices

Kind = Literal["kfold", "stratified", "group", "time"]


class Split(NamedTuple):
    train: Indices
    held: Indices


def declared_splitting(method: str | None) -> Kind:
    kinds: dict[str | None, Kind] = {"stratified": "stratified", "group": "group", "time": "time"}
    return kinds.get(method, "kfold")


def honest_splitting(method: str | None, has_group: bool, has_time: bool) -> Kind:
    if has_time or method == "time":
        return "time"
    return "group" if has_group else declared_splitting(method)


@dataclass(frozen=True)
class Splitter:
    data: Data
    kind: Kind
    folds: int = 5
    holdout: bool = False  # one split, which holds out 1 / folds of the rows
    seed: int = 0

    def __call__(self, rows: Indices) -> list[Split]:
        if self.holdout:
            return [self.set_aside(rows, 1 / self.folds)]
        if len(rows) <= self.folds - (self.kind != "time"):
            raise CannotMeasure(f"{len(rows):,} rows are too few for {self.folds} folds")
        if self.kind == "time":
            rows, size = self.data.in_time_order(rows), len(rows) // (self.folds + 1)
            starts = range(len(rows) - self.folds * size, len(rows), size)
            return [Split(rows[:start], rows[start : start + size]) for start in starts]
        fold = self._fold_of_each(rows)
        return [Split(rows[fold != index], rows[fold == index]) for index in range(self.folds)]

    def set_aside(self, rows: Indices, share: float) -> Split:
        if self.kind == "time":
            rows = self.data.in_time_order(rows)
            held = np.arange(len(rows)) >= len(rows) - ceil(share * len(rows))
        elif self._stratifies:
            from sklearn.model_selection import train_test_split

            classes = self.data.target.codes[rows]
            held = np.isin(rows, train_test_split(rows, test_size=share, stratify=classes, random_state=self.seed)[1])
        else:
            units = self._groups(rows) if self.kind == "group" else np.arange(len(rows))
            order = np.random.RandomState(self.seed).permutation(int(units.max()) + 1)
            held = np.isin(units, order[: ceil(share * len(order))])
        if held.all():
            raise CannotMeasure("no rows are left to train on")
        return Split(rows[~held], rows[held])

    @property
    def _stratifies(self) -> bool:
        return self.kind == "stratified" and bool(self.data.target.classes)

    def _groups(self, rows: Indices) -> Indices:
        if self.data.groups is None:
            raise CannotMeasure("the folds follow groups, but none were given")
        return np.unique(self.data.groups[rows], return_inverse=True)[1]

    def _fold_of_each(self, rows: Indices) -> Indices:
        fold, rng = np.empty(len(rows), dtype=np.intp), np.random.RandomState(self.seed)
        dealt = np.arange(len(rows)) % self.folds
        if self.kind == "group":
            groups = self._groups(rows)
            return _balance(np.bincount(groups), self.folds)[groups]
        if not self._stratifies:
            fold[rng.permutation(len(rows))] = np.sort(dealt)
            return fold
        # Rows are dealt round the folds class by class, in the order in which the classes first appear.
        classes, start = self.data.target.codes[rows], 0
        for label in dict.fromkeys(classes.tolist()):
            members = np.flatnonzero(classes == label)
            fold[members] = rng.permutation(np.sort(dealt[start : start + len(members)]))
            start += len(members)
        return fold


def _balance(sizes: Indices, folds: int) -> Indices:
    """Each group's fold: the largest first, into the fold with the fewest rows."""
    if len(sizes) < folds:
        raise CannotMeasure(f"{len(sizes)} groups are too few for {folds} folds")
    loads, fold_of = [(0, fold) for fold in range(folds)], np.empty(len(sizes), dtype=np.intp)
    for group in np.argsort(sizes, kind="stable")[::-1].tolist():
        load, fold = loads[0]
        fold_of[group] = fold
        heapq.heapreplace(loads, (load + int(sizes[group]), fold))
    return fold_of


def shuffle(data: Data, rng: Generator) -> Indices:
    """For each row, the row whose target it gets. Cuts the tie to the features, and keeps that between rows."""
    own = data.in_time_order(np.arange(len(data.numbers)))
    # Separate test rows are shuffled among themselves.
    donors = np.append(own, len(own) + rng.permutation(len(data.every_row) - len(own)))
    if data.groups is not None:
        # Each group takes another's targets, starting anywhere and going round if it has more rows.
        own = own[np.argsort(data.groups[own], kind="stable")]
        groups = data.groups[own]
        sizes = np.bincount(groups)
        starts, other = np.cumsum(sizes) - sizes, rng.permutation(len(sizes))
        place = np.arange(len(own)) - starts[groups] + rng.integers(sizes[other])[groups]
        donors[own] = own[starts[other[groups]] + place % sizes[other[groups]]]
    elif data.time is not None:
        margin = max(len(own) // 10, 1)
        donors[own] = np.roll(own, rng.integers(margin, len(own) - margin + 1))
    else:
        donors[own] = rng.permutation(own)
    return donors


def describe_shuffle(data: Data) -> str:
    if data.groups is not None:
        return "targets swapped between whole groups"
    return "targets shifted in time" if data.time is not None else "targets shuffled among rows"


def units(data: Data, rows: Indices, blocks: int) -> Indices:
    """A code for the unit in which each row can be resampled: its group, its stretch of time, or itself."""
    if data.groups is not None:
        return np.unique(data.groups[rows], return_inverse=True)[1]
    return np.arange(len(rows)) if data.time is None else time_blocks(data, rows, blocks)


def time_blocks(data: Data, rows: Indices, blocks: int) -> Indices:
    """Codes of about equally full stretches of time. Rows of one moment stay together."""
    assert data.time is not None
    time = data.time[rows]
    return np.unique(np.searchsorted(np.sort(time), time) * blocks // len(rows), return_inverse=True)[1]
