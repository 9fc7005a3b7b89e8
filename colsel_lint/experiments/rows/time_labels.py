"""The order in time of a column of labels, such as "wave 2" or "March". The table holds them in alphabetical order."""

import re

import numpy as np
import pandas as pd

from colsel_lint.table.columns import Column
from colsel_lint.table.table import Table

_ONE_NUMBER = re.compile(r"(\D*)(\d+)(\D*)")


def labels_in_time_order(table: Table, name: str) -> tuple[list[int], bool]:
    """The codes of a categorical column from the earliest to the latest, and whether the labels show that order.

    If they do not, it is the order in which they first appear in the table.
    """
    column = table.columns[name]
    if keys := _sort_keys(column):
        return np.argsort(keys).tolist(), True
    codes = table.column(name)
    appearing = pd.unique(codes[~np.isnan(codes)]).astype(int).tolist()
    return list(dict.fromkeys([*appearing, *range(len(column.levels))])), False


def _sort_keys(column: Column) -> list[float]:
    """One for each level, or none."""
    if column.level_numbers:
        return list(column.level_numbers)
    # Labels that differ only in one number are ordered by it. A frame's own order of them is often just alphabetical.
    matches = [match for level in column.levels if (match := _ONE_NUMBER.fullmatch(level))]
    if len(matches) == len(column.levels) and len({match.group(1, 3) for match in matches}) == 1:
        return [float(match[2]) for match in matches]
    if column.declared_levels:
        return [column.declared_levels.index(level) for level in column.levels]
    return []
