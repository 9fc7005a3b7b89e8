"""How strongly each feature is associated with the target, for the table of variables. No advice rests on it."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.feature_matrix import blocks
from colsel_lint.stats.arrays import Floats, rank_rows
from colsel_lint.stats.association import Anova, anova, codes_of, crosstab, ranks_of, spearman, varies
from colsel_lint.table.table import Table

CELLS = 1_000_000  # of the sample are used,
FEWEST_ROWS = 512  # but at least so many rows


class TargetAssociation(NamedTuple):
    """The measures for categories are corrected for what many levels give by chance."""

    measure: str
    value: float  # from 0 to 1
    sign: int | None  # None if a column has no order


def association_with_target(table: Table, target: str, features: Sequence[str]) -> dict[str, TargetAssociation]:
    """Features that are text, or do not vary where the target is known, are left out."""
    known = np.flatnonzero(~np.isnan(table.sample[target][: max(FEWEST_ROWS, CELLS // max(len(features), 1))]))
    y = table.sample[target][known]
    if table.columns[target].kind == "text" or not varies(y):
        return {}
    is_ordered = {name: len(table.columns[name].levels) <= 2 for name in (target, *features)}
    names = [name for name in features if table.columns[name].kind != "text"]
    complete = [name for name in names if is_ordered[name] and not table.columns[name].missing]

    found: dict[str, TargetAssociation] = {}
    for block in blocks(len(complete)):
        values = np.array([table.sample[name][known] for name in complete[block]])
        found.update(zip(complete[block], _of_complete_numbers(values, y, is_ordered[target]), strict=True))
    for name in [name for name in names if name not in found]:
        x = table.sample[name][known]
        shared = ~np.isnan(x)
        if varies(x[shared]) and varies(y[shared]):
            found[name] = _of_pair(x[shared], y[shared], is_ordered[name], is_ordered[target])
    return {name: association for name, association in found.items() if math.isfinite(association.value)}


def _of_complete_numbers(values: Floats, y: Floats, y_is_ordered: bool) -> Iterator[TargetAssociation]:
    """What `_of_pair` gives, for each row of the matrix at once."""
    middle = (len(y) + 1) / 2
    ranks = rank_rows(values).astype(np.float64) - middle
    squares = np.einsum("ij,ij->i", ranks, ranks)
    squares[squares == 0] = np.nan
    codes = codes_of(y)
    if y_is_ordered:
        y_ranks = ranks_of(codes) - middle
        yield from map(_from_spearman, (ranks @ y_ranks / np.sqrt(squares * (y_ranks @ y_ranks))).tolist())
        return
    sizes = np.bincount(codes)
    sums = np.add.reduceat(ranks[:, np.argsort(codes)], np.cumsum(sizes) - sizes, axis=1)
    for share in np.minimum((sums**2 / sizes).sum(axis=1) / squares, 1).tolist():
        yield _from_anova(Anova(share, 1 - share, len(sizes) - 1, len(y) - len(sizes)))


def _of_pair(x: Floats, y: Floats, x_is_ordered: bool, y_is_ordered: bool) -> TargetAssociation:
    if x_is_ordered and y_is_ordered:
        return _from_spearman(spearman(x, y).r)
    if not (x_is_ordered or y_is_ordered):
        return TargetAssociation("Cramér's V", crosstab(codes_of(x), codes_of(y)).cramers_v_corrected, None)
    numbers, labels = (x, y) if x_is_ordered else (y, x)
    return _from_anova(anova(ranks_of(codes_of(numbers)), codes_of(labels)))


def _from_spearman(rho: float) -> TargetAssociation:
    sign = int(math.copysign(1, rho)) if rho else 0
    return TargetAssociation("Spearman's ρ", min(abs(rho), 1.0), sign)


def _from_anova(of_ranks: Anova) -> TargetAssociation:
    return TargetAssociation("correlation ratio", math.sqrt(of_ranks.eta_squared_corrected), None)
