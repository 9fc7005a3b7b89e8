"""How unlikely a pattern is by chance, as minus the natural logarithm of a bound on its probability.

A finding needs enough of this evidence to remain unlikely after all the candidates that were tried (Bonferroni).
"""

import math

import numpy as np

from colsel_lint.stats.arrays import TINY, Floats

FALSE_ALARMS = 1 / 1_000  # the share of tables in which chance may pass the floor
MARGIN = -math.log(FALSE_ALARMS)
FLOOR_BITS = -math.log2(FALSE_ALARMS)
FEWEST_ROWS = 8  # away from the commonest value. Fewer can all be one accident, such as a repeated record


def clears_floor(evidence: float, rows: int, candidates: float) -> bool:
    """Whether a pattern on `rows` informative rows is more than the best of `candidates` tries would give."""
    return rows >= FEWEST_ROWS and evidence >= math.log(max(candidates, 1)) + MARGIN


def of_correlation(r: float, rows: int) -> float:
    """For normal columns. It is capped by the number of orders of the rows, one of which is a perfect match."""
    if rows < 3:
        return 0.0
    return min(-(rows - 2) / 2 * math.log(max(1 - r * r, TINY)), math.lgamma(rows + 1))


def of_share(share: float, expected: float, trials: float) -> float:
    """Chernoff's bound on seeing a share this far above the expected one."""
    if share <= expected or trials <= 0:
        return 0.0
    rest = (1 - share) * math.log((1 - share) / (1 - expected)) if share < 1 else 0.0
    return trials * (share * math.log(share / max(expected, TINY)) + rest)


def of_vif(vif: float, rows: int, others: int) -> float:
    """Among unrelated columns R² follows a beta distribution, whose tail this bounds."""
    if not math.isfinite(vif):
        return math.inf
    expected, seen = others / (rows - 1), 1 - 1 / vif
    if not 0 < expected < seen:
        return 0.0
    return (rows - 1) / 2 * (expected * math.log(expected / seen) + (1 - expected) * math.log((1 - expected) * vif))


def entropy(counts: Floats) -> float:
    shares = counts[counts > 0] / counts.sum()
    return float(-shares @ np.log(shares))
