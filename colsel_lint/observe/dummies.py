"""Puts a category together again from the dummies that a program made of it."""

from collections.abc import Collection
from typing import Any

import numpy as np


def join_dummies(frame: Any, dummies: Collection[str]) -> Any:
    """Each run of neighbouring `dummies` in which every row has exactly one 1 becomes one column of labels."""
    run: list[str] = []
    ones = np.zeros(len(frame))
    for name in [name for name in frame.columns if name in dummies]:
        values = frame[name].to_numpy(dtype=float, na_value=np.nan)
        if not (ones + values <= 1).all():
            run, ones = [], np.zeros(len(frame))
        run, ones = [*run, name], ones + values
        if (ones == 1).all():
            frame = _joined(frame, run)
            run, ones = [], np.zeros(len(frame))
    return frame


def _joined(frame: Any, names: list[str]) -> Any:
    import pandas as pd

    prefix = names[0]
    while prefix and not all(name.startswith(f"{prefix}_") for name in names):
        prefix = prefix.rpartition("_")[0]
    category = prefix if prefix and prefix not in frame.columns else names[0]
    levels = [name.removeprefix(f"{prefix}_") for name in names]
    labels = pd.Categorical.from_codes(frame[names].to_numpy(dtype=float).argmax(axis=1), pd.Index(levels))
    return frame.drop(columns=names[1:]).assign(**{names[0]: labels}).rename(columns={names[0]: category})
