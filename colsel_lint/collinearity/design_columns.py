"""Which of a table's columns enter the design for VIFs, and why the others do not."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.table.columns import Column
from colsel_lint.table.table import Table

LEAST_COMPLETE_SHARE = 0.8  # of the rows must have every number, or the VIFs would describe only a part of the table
MOST_DUMMIES_OF_FACTOR = 200  # more levels identify units, and are seldom coded as dummies
MOST_DUMMIES = 2_000  # of all factors together, as the time grows with the cube of the width
FEW_DUMMIES = 10  # a factor with no more than these costs next to nothing, and is never set aside
ROWS_PER_DUMMY = 10  # with fewer, a factor is set aside if the design is crowded:
CROWDED_WIDTH = 0.5  # it has more columns than this share of the rows, which by itself doubles every VIF


def dummy_count(column: Column) -> int:
    """One less than the levels that occur. Missing values count as a level."""
    levels = sum(count > 0 for count in column.counts)
    return levels if column.missing else levels - 1


def too_incomplete(table: Table, numbers: Sequence[str]) -> list[str]:
    """The numbers with the most missing values, as many as must go to leave enough complete rows."""
    columns, sample = table.columns, table.sample
    incomplete = [name for name in numbers if columns[name].missing]
    incomplete.sort(key=lambda name: (columns[name].missing, name))
    is_complete = np.ones(len(sample), bool)
    for place, name in enumerate(incomplete):
        is_complete &= ~np.isnan(sample[name])
        if is_complete.sum() < LEAST_COMPLETE_SHARE * len(sample):
            return incomplete[place:]
    return []


def too_many_levels(table: Table, factors: Sequence[str], number_count: int) -> list[str]:
    """The factors with the most levels, as many as must go to keep the design narrow enough."""
    dummies = {name: dummy_count(table.columns[name]) for name in factors}
    total = sum(dummies.values())
    set_aside = []
    for name in sorted(factors, key=lambda name: (-dummies[name], name)):
        own = dummies[name]
        if own <= FEW_DUMMIES:
            break
        is_crowded = own > table.rows / ROWS_PER_DUMMY and number_count + total > CROWDED_WIDTH * table.rows
        if own > MOST_DUMMIES_OF_FACTOR or total > MOST_DUMMIES or is_crowded:
            set_aside.append(name)
            total -= own
    return set_aside
