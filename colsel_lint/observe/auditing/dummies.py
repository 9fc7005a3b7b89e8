"""Puts a category together again from the dummies that the program made of it."""

from collections.abc import Collection

import numpy as np
import pandas as pd


def join_dummies(frame: pd.DataFrame, dummies: Collection[str]) -> pd.DataFrame:
    """Each run of neighbouring `dummies` in which every row has exactly one 1 becomes one column of labels."""
    group: list[str] = []
    row_sums = np.zeros(len(frame))
    for name in [name for name in frame.columns if name in dummies]:
        values = frame[name].to_numpy(dtype=float, na_value=np.nan)
        if (row_sums + values <= 1).all():
            group.append(name)
            row_sums = row_sums + values
        else:  # the columns so far lack a level, as with `drop_first`
            group, row_sums = [name], values
        if (row_sums == 1).all():
            frame = _with_labels(frame, group)
            group, row_sums = [], np.zeros(len(frame))
    return frame


def _with_labels(frame: pd.DataFrame, dummies: list[str]) -> pd.DataFrame:
    first, *others = dummies
    prefix = first
    while prefix and not all(name.startswith(f"{prefix}_") for name in dummies):
        prefix = prefix.rpartition("_")[0]
    category = prefix if prefix and prefix not in frame.columns else first
    levels = pd.Index([name.removeprefix(f"{prefix}_") for name in dummies])
    labels = pd.Categorical.from_codes(frame[dummies].to_numpy(dtype=float).argmax(axis=1), levels)
    return frame.drop(columns=others).assign(**{first: labels}).rename(columns={first: category})
