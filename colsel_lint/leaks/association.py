"""How strongly each feature goes with the target, for the table of variables. No advice rests on it."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.association import anova, codes_of, crosstab, ranks_of, spearman, varies
from colsel_lint.table.table import Table

CELLS = 1_000_000  # of the sample are used,
FEWEST_ROWS = 512  # but at least so many rows


class Association(NamedTuple):
    measure: str
    value: float  # from 0 to 1
    sign: int | None  # None if a column has no order


def association_with_target(table: Table, target: str, features: Sequence[str]) -> dict[str, Association]:
    """Features that are text, or do not vary where the target is known, are left out."""
    rows = max(FEWEST_ROWS, CELLS // max(len(features), 1))
    y, found = table.sample[target][:rows], {}
    for name in features:
        x = table.sample[name][:rows]
        known = ~np.isnan(x + y)
        if (
            "text" not in (table.columns[name].kind, table.columns[target].kind)
            and varies(x[known])
            and varies(y[known])
        ):
            has_order = [len(table.columns[one].levels) <= 2 for one in (name, target)]
            association = _association(x[known], y[known], *has_order)
            if math.isfinite(association.value):
                found[name] = association
    return found


def _association(x: Floats, y: Floats, x_has_order: bool, y_has_order: bool) -> Association:
    """The measures for categories are corrected for what many levels give by chance."""
    if x_has_order and y_has_order:
        rho = spearman(x, y).r
        return Association("Spearman's ρ", abs(rho), int(np.sign(rho)) if math.isfinite(rho) else None)
    if not (x_has_order or y_has_order):
        return Association("Cramér's V", crosstab(codes_of(x), codes_of(y)).cramers_v_corrected, None)
    numbers, labels = (x, y) if x_has_order else (y, x)
    share = anova(ranks_of(codes_of(numbers)), codes_of(labels)).eta_squared_corrected
    return Association("correlation ratio", math.sqrt(share), None)
