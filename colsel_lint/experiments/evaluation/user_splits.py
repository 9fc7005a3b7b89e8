"""A user's own splitter or list of splits, as a scheme that can also be corrected."""

from copy import copy
from dataclasses import dataclass, replace
from itertools import islice
from math import ceil
from typing import Any, cast

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from colsel_lint.experiments.evaluation.holdout_scheme import HoldoutScheme, stable_repeats
from colsel_lint.experiments.evaluation.splitter import SEEDS, Split, Splitter, SplitterKind
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.stats.arrays import Indices

MOST_REDRAWN_FOLDS = 100  # in place of smaller folds, as in leave-one-out, the usual five are drawn
_RANDOM_KINDS = ("kfold", "stratified", "group")


@dataclass(frozen=True, kw_only=True)
class UserSplits:
    cv: Any  # as scikit-learn takes it; None where the user gave none
    kind: str | None  # what the splitter is known to do
    were_shuffled: bool = False  # listed splits were drawn at random, so they may be drawn again
    most_splits: int
    most_repeats: int
    seed: int

    def scheme(self, data: Dataset) -> tuple[HoldoutScheme, list[str]]:
        """The scheme, and a note if splits were left out."""
        kind = self._kind_to_redraw(data)
        if self.cv is None:
            splitter = Splitter(kind=kind, repeats=self._repeats(len(data)), seed=self.seed)
            return HoldoutScheme(splitter=splitter), []

        is_unseeded = is_random(self.cv) and self.cv.random_state is None
        splits, total = self._splits(self._seeded(0) if is_unseeded else self.cv, data)
        repeats = self._repeats(sum(len(split.held_out) for split in splits))
        by_repeat = [splits]
        if is_random(self.cv):  # other splitters follow the order of the rows, which may matter
            by_repeat += [self._splits(self._seeded(repeat), data)[0] for repeat in range(1, repeats)]
        splitter = _splitter_like(splits, kind, data)
        scheme = HoldoutScheme(
            splitter=replace(splitter, repeats=repeats, gap=self._gap_in_times(data), seed=self.seed),
            user_splits=by_repeat,
            can_redraw=self.were_shuffled or self.kind in _RANDOM_KINDS,
            always_redraws=self.were_shuffled,
        )
        notes = [f"on {len(splits):,} of {total:,} folds"] if len(splits) < total else []
        return scheme, notes

    def _kind_to_redraw(self, data: Dataset) -> SplitterKind:
        if self.kind in (*_RANDOM_KINDS, "time"):
            return cast(SplitterKind, self.kind)
        return "stratified" if data.classes else "kfold"

    def _repeats(self, scored_rows: int) -> int:
        return min(stable_repeats(scored_rows), self.most_repeats)

    def _seeded(self, repeat: int) -> Any:
        cv = copy(self.cv)
        cv.random_state = (self.seed + repeat) % SEEDS
        return cv

    def _gap_in_times(self, data: Dataset) -> int:
        """`TimeSeriesSplit` counts its gap in rows."""
        rows: int = getattr(self.cv, "gap", 0)
        if data.time is None:
            return rows
        return ceil(rows * len(np.unique(data.time)) / len(data))

    def _splits(self, cv: Any, data: Dataset) -> tuple[list[Split], int]:
        """The splits, thinned evenly if there are too many; and how many there were."""
        if isinstance(cv, PredefinedSplit):
            cv = list(cv.split())
        if isinstance(cv, list):
            total = len(cv)
            pairs = ((positions_among(data, train), positions_among(data, test)) for train, test in cv)
        else:
            splitter = check_cv(cv, data.y, classifier=bool(data.classes))
            total = int(splitter.get_n_splits(data.X, data.y, data.groups))
            pairs = splitter.split(data.X, data.y, data.groups)
        # `LeavePOut` has too many splits even to step through, so only about as many as there are rows are looked at.
        stride = ceil(min(total, len(data) + self.most_splits) / self.most_splits)
        return [Split(*pair) for pair in islice(pairs, 0, stride * self.most_splits, stride)], total


def count_splits(cv: Any, rows: int, groups: Any) -> int:
    if isinstance(cv, list):
        return len(cv)
    codes = None if groups is None else np.nan_to_num(groups)
    return int(check_cv(cv).get_n_splits(np.empty((rows, 1)), None, codes))


def positions_among(data: Dataset, rows: Any) -> Indices:
    """From positions in the whole table, or a mask over it, to positions in the sample, in the same order."""
    rows = np.asarray(rows)
    numbers = 1 + (np.flatnonzero(rows) if rows.dtype == bool else rows)
    return np.searchsorted(data.numbers, numbers[np.isin(numbers, data.numbers)])


def is_random(cv: Any) -> bool:
    """Whether this is a splitter that draws its splits at random."""
    return hasattr(cv, "get_n_splits") and hasattr(cv, "random_state") and getattr(cv, "shuffle", True)


def _splitter_like(splits: list[Split], kind: SplitterKind, data: Dataset) -> Splitter:
    """A splitter that holds out as large a share of the rows."""
    share = len(splits[0].held_out) / len(data)
    if len(splits) == 1:
        return Splitter(kind=kind, share=share)
    if not 1 / MOST_REDRAWN_FOLDS <= share < 1:
        return Splitter(kind=kind)
    folds = round(1 / share)
    if kind == "time":
        folds -= 1  # the first stretch of time is only trained on
    return Splitter(kind=kind, folds=max(folds, 2))
