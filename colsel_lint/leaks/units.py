"""Columns that identify customers, patients or machines although no group is declared."""

from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import correlations
from colsel_lint.leaks.keys import grouping_columns, pairs_within_groups, profile_keys
from colsel_lint.leaks.target import Target
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.privacy import is_identifier_name

FEWEST_UNITS = 20
FEWEST_UNNAMED_UNITS = 50  # fewer levels of a column with an ordinary name are more often kinds than units
FEWEST_UNIT_ROWS = 1.2  # on average
MOST_CANDIDATES = 30
PAIRS = 2_000
FEWEST_PAIRS = 50
# Intraclass correlations of the target. A model or a postcode can reach the first, so it needs a unit's name too.
ALIKE_IF_NAMED = 0.3
ALIKE = 0.9
MOST_TREND = 0.3  # a number that the target rises with is a measurement


class Unit(NamedTuple):
    column: str
    likeness: float  # the intraclass correlation of the target


def find_unit(target: Target) -> Unit | None:
    """The column within whose groups the target is most alike, if recognising the group would predict it."""
    found = []
    for profile in grouping_columns(target, profile_keys(target), FEWEST_UNIT_ROWS)[:MOST_CANDIDATES]:
        name, kind = profile.name, target.table.columns[profile.name].kind
        is_named = is_identifier_name(name)
        if (
            kind == "date"
            or name == target.roles.time
            or profile.levels < (FEWEST_UNITS if is_named else FEWEST_UNNAMED_UNITS)
        ):
            continue
        values = target.sample[name]
        if kind == "numeric" and not is_named and not _looks_like_numbering(values, target.y):
            continue
        likeness = intraclass_correlation(target.y, values, is_label=target.has_classes)
        if likeness >= (ALIKE_IF_NAMED if is_named else ALIKE):
            found.append((is_named, round(likeness, 2), profile.levels, Unit(name, likeness)))
    return max(found)[-1] if found else None


def _looks_like_numbering(values: Floats, y: Floats) -> bool:
    """Whether neighbouring numbers say nothing about each other's targets."""
    one_each = y[np.unique(values, return_index=True)[1]]
    return bool(correlations(one_each[None, 1:], one_each[None, :-1])[0, 0] < MOST_TREND)


def intraclass_correlation(values: Floats, groups: Floats, is_label: bool) -> float:
    """1 less the difference between two rows of one group, relative to that between any two rows."""
    one, other = pairs_within_groups(np.where(np.isnan(values), np.nan, groups), PAIRS)
    if len(one) < FEWEST_PAIRS:
        return 0.0
    paired = values[np.append(one, other)]
    if is_label:
        shares = np.unique(paired, return_counts=True)[1] / len(paired)
        within, overall = np.mean(values[one] != values[other]), 1 - shares @ shares
    else:
        scale = np.abs(paired).max() or 1.0  # so that no square overflows
        within, overall = np.mean(((values[one] - values[other]) / scale) ** 2), 2 * np.var(paired / scale)
    return max(float(1 - within / overall), 0.0) if overall else 0.0
