"""A user's own splitter or list of splits, as a scheme that can also be corrected."""

from copy import copy
from dataclasses import replace
from itertools import islice
from math import ceil
from typing import Any

import numpy as np
from sklearn.model_selection import PredefinedSplit, check_cv

from colsel_lint.experiments.evaluation.holdout_scheme import HoldoutScheme, stable_repeats
from colsel_lint.experiments.evaluation.splitter import Split, Splitter
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.stats.arrays import Indices

MOST_SPLITS = 100
USUAL_FOLDS = 5
_RANDOM_KINDS = ("kfold", "stratified", "group")


def given_scheme(
    cv: Any, kind: str | None, data: Dataset, *, shuffled: bool, most_repeats: int, seed: int
) -> tuple[HoldoutScheme, list[str]]:
    """The scheme, and notes on what was left out.

    `kind` is what the splitter is known to do, and `shuffled` says that listed splits were drawn at random.
    """
    known: Any = kind if kind in (*_RANDOM_KINDS, "time") else "stratified" if data.classes else "kfold"
    if cv is None:
        return HoldoutScheme(
            splitter=Splitter(kind=known, repeats=min(stable_repeats(len(data)), most_repeats), seed=seed)
        ), []
    if is_random(cv) and cv.random_state is None:
        cv = _seeded(cv, seed)
    splits, total = _splits(cv, data)
    repeats = min(stable_repeats(sum(len(held) for _, held in splits)), most_repeats)
    given = [splits]
    if is_random(cv):  # other folds follow the order of the rows, which may matter
        given += [_splits(_seeded(cv, seed + repeat), data)[0] for repeat in range(1, repeats)]
    splitter = replace(_like(splits, known, data), repeats=repeats, gap=_gap_in_times(cv, data), seed=seed)
    scheme = HoldoutScheme(
        splitter=splitter, given=given, can_redraw=shuffled or kind in _RANDOM_KINDS, redraws=shuffled
    )
    return scheme, [f"on {len(splits):,} of {total:,} folds"] if len(splits) < total else []


def count_splits(cv: Any, rows: int, groups: Any) -> int:
    """How many will be replayed."""
    if isinstance(cv, list):
        return min(len(cv), MOST_SPLITS)
    known = None if groups is None else np.nan_to_num(groups)
    return int(min(check_cv(cv).get_n_splits(np.empty((rows, 1)), None, known), MOST_SPLITS))


def positions_among(data: Dataset, rows: Any) -> Indices:
    """From positions in the whole table, or a mask over it, to positions in the sample, in the same order."""
    rows = np.asarray(rows)
    numbers = 1 + (np.flatnonzero(rows) if rows.dtype == bool else rows)
    return np.searchsorted(data.numbers, numbers[np.isin(numbers, data.numbers)])


def is_random(cv: Any) -> bool:
    return hasattr(cv, "get_n_splits") and hasattr(cv, "random_state") and getattr(cv, "shuffle", True)


def _like(splits: list[Split], kind: Any, data: Dataset) -> Splitter:
    """A splitter that holds out as large a share of the rows."""
    share = len(splits[0].held) / len(data)
    if len(splits) == 1:
        return Splitter(kind=kind, share=share)
    if not 1 / MOST_SPLITS <= share < 1:
        return Splitter(kind=kind, folds=USUAL_FOLDS)
    parts = round(1 / share)
    return Splitter(kind=kind, folds=max(parts - 1 if kind == "time" else parts, 2))  # the first stretch only trains


def _gap_in_times(cv: Any, data: Dataset) -> int:
    """`TimeSeriesSplit` counts its gap in rows."""
    rows: int = getattr(cv, "gap", 0)
    return rows if data.time is None else ceil(rows * len(np.unique(data.time)) / len(data))


def _splits(cv: Any, data: Dataset) -> tuple[list[Split], int]:
    """The user's splits, thinned evenly if there are very many; and how many there were."""
    if isinstance(cv, PredefinedSplit):
        cv = list(cv.split())
    if isinstance(cv, list):
        pairs, total = ([positions_among(data, part) for part in pair] for pair in cv), len(cv)
    else:
        splitter = check_cv(cv, data.y, classifier=bool(data.classes))
        total = int(splitter.get_n_splits(data.X, data.y, data.groups))
        pairs = splitter.split(data.X, data.y, data.groups)
    stride = ceil(min(total, len(data) + MOST_SPLITS) / MOST_SPLITS)
    return [Split(*pair) for pair in islice(pairs, 0, stride * MOST_SPLITS, stride)], total


def _seeded(cv: Any, seed: int) -> Any:
    cv = copy(cv)
    cv.random_state = seed % 2**32
    return cv
