"""Columns that identify customers, patients or machines although no group is declared."""

from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.feature_matrix import abs_correlation
from colsel_lint.leaks.group_keys import KeyColumn, grouping_columns, pairs_within_groups, profile_keys
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Floats
from colsel_lint.table.privacy import is_identifier_name

FEWEST_UNITS = 20
FEWEST_UNNAMED_UNITS = 50  # fewer levels of a column with an ordinary name are more often kinds than units
FEWEST_UNIT_ROWS = 1.2  # on average
MOST_CANDIDATES = 30
PAIRS = 2_000
FEWEST_PAIRS = 50
# The least intraclass correlation of the target. A postcode can reach the first, so it needs an identifier's name too.
LEAST_CORRELATION_IF_NAMED = 0.3
LEAST_CORRELATION = 0.9
MOST_TREND = 0.3  # a number whose neighbouring values have more alike targets is a measurement


class UnitColumn(NamedTuple):
    column: str
    correlation: float  # the intraclass correlation of the target


def find_unit(target: TargetTable) -> UnitColumn | None:
    """The column within whose groups the target is most alike, if recognising the group would predict it."""
    found = []
    for profile in grouping_columns(target, profile_keys(target), FEWEST_UNIT_ROWS)[:MOST_CANDIDATES]:
        name, is_named = profile.name, is_identifier_name(profile.name)
        if not _may_label_units(target, profile, is_named):
            continue
        correlation = intraclass_correlation(target.y, target.sample[name], is_label=target.has_classes)
        if correlation >= (LEAST_CORRELATION_IF_NAMED if is_named else LEAST_CORRELATION):
            found.append((is_named, round(correlation, 2), profile.levels, UnitColumn(name, correlation)))
    return max(found)[-1] if found else None


def _may_label_units(target: TargetTable, profile: KeyColumn, is_named: bool) -> bool:
    kind = target.table.columns[profile.name].kind
    if kind == "date" or profile.name == target.roles.time:
        return False
    if profile.levels < (FEWEST_UNITS if is_named else FEWEST_UNNAMED_UNITS):
        return False
    if kind != "numeric" or is_named:
        return True
    one_target_each = target.y[np.unique(target.sample[profile.name], return_index=True)[1]]
    return abs_correlation(one_target_each[1:], one_target_each[:-1]) < MOST_TREND


def intraclass_correlation(values: Floats, groups: Floats, is_label: bool) -> float:
    """One minus the difference between two rows of one group, relative to that between any two rows."""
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
