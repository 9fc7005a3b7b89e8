"""The screen of all pairs of numbers, by name: the larger of Pearson's and Spearman's correlation."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Mask, Singles
from colsel_lint.stats.correlation_screen import strong_pairs

MOST_PAIRS = 16_000  # are kept in all, as each will be measured on its own,
FEWEST_PARTNERS, MOST_PARTNERS = 8, 40  # but for each column enough to link it to its group
DECIMALS = 4  # by which correlations are ordered, so that the error of 32-bit sums breaks no tie

Correlated = dict[str, dict[str, float]]


class ScreenedCorrelations(NamedTuple):
    strong: Correlated  # for each column, the sizes of its high correlations, strongest first
    strongest_other: dict[str, float]  # and the size of its largest rank correlation below those


def screen_correlations(
    names: Sequence[str], value_units: Singles, rank_units: Singles, present: Mask, least: float, only_first: bool
) -> ScreenedCorrelations:
    """Each matrix has a row for each name."""
    if not names:
        return ScreenedCorrelations({}, {})
    firsts = 1 if only_first else len(names)
    most = int(np.clip(MOST_PAIRS // firsts, FEWEST_PARTNERS, MOST_PARTNERS))
    by_value, by_rank = (strong_pairs(units, present, firsts, least, most) for units in (value_units, rank_units))
    strong: Correlated = {name: {} for name in names}
    for (first, second), size in (*by_value.pairs.items(), *by_rank.pairs.items()):
        one, other = names[first], names[second]
        strong[one][other] = strong[other][one] = max(size, strong[one].get(other, 0))
    for name, sizes in strong.items():
        if len(sizes) > 1:
            strong[name] = dict(sorted(sizes.items(), key=lambda hit: (-round(hit[1], DECIMALS), hit[0])))
    return ScreenedCorrelations(strong, dict(zip(names, by_rank.strongest_other.tolist(), strict=True)))
