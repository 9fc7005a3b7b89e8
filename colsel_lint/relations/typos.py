"""Whether the exceptions of a look-up or of bins are typos, or show that the columns are only associated.

Typos fall anywhere. Each test compares the bits that locate the exceptions under that model with the bits under a model
in which some rows fail more often than others.
"""

import math

import numpy as np

from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.coding import flag_bits
from colsel_lint.stats.contingency import Cells, joint_codes

# The other model must save this many bits, which scattered typos give in under one table in a hundred,
LEAST_SAVING = 7
LEAST_SAVED_SHARE = 0.05  # and this share of them, since in a long table any slight unevenness is beyond chance
_CONCENTRATIONS = np.geomspace(0.3, 3_000, 9).tolist()  # of the beta distribution, from very uneven to nearly even


def crowd_into_entries(cells: Cells, holds: Mask, entries: Indices) -> bool:
    """A test for overdispersion: the beta-binomial against the binomial. `entries` gives each cell's entry."""
    levels, _ = joint_codes(cells.values[-1:])
    level_shares = np.bincount(levels, cells.counts) / cells.counts.sum()
    used = entries[holds]
    trials = np.bincount(entries, cells.counts)[used].astype(float) - 1  # one row sets each entry
    failing = np.bincount(entries, cells.counts * ~holds)[used].astype(float)
    # A typo that is drawn from the column's own values is less often wrong where the right value is a common one.
    chances_of_wrong_value = 1 - level_shares[levels[holds]]
    as_typos = min(
        _binomial_bits(failing, trials, np.ones(len(used))),
        _binomial_bits(failing, trials, chances_of_wrong_value),
    )
    return _saves_enough(as_typos, _beta_binomial_bits(failing, trials))


def crowd_around_cuts(distances: Floats, failing: Mask) -> bool:
    """Whether the rows nearest to the cuts fail more often than the rest, as they do if the number is noisy."""
    rows, exceptions = len(failing), int(np.count_nonzero(failing))
    failing_so_far = np.cumsum(failing[np.argsort(distances, kind="stable")])
    as_typos = as_noise = flag_bits(exceptions, rows)
    for power in range(1, math.ceil(math.log2(rows))):
        near = 2**power
        near_failing = int(failing_so_far[near - 1])
        if near_failing / near > exceptions / rows:
            as_noise = min(as_noise, flag_bits(near_failing, near) + flag_bits(exceptions - near_failing, rows - near))
    return _saves_enough(as_typos, as_noise)


def _saves_enough(as_typos: float, otherwise: float) -> bool:
    return as_typos - otherwise > max(LEAST_SAVING, LEAST_SAVED_SHARE * as_typos)


def _binomial_bits(failing: Floats, trials: Floats, weights: Floats) -> float:
    """With each entry's rate of failure in proportion to its weight."""
    rates = np.clip(weights * failing.sum() / (weights @ trials), 1e-12, 1 - 1e-12)
    return float(-(failing @ np.log2(rates) + (trials - failing) @ np.log2(1 - rates)))


def _beta_binomial_bits(failing: Floats, trials: Floats) -> float:
    """With each entry's rate drawn from the beta distribution that fits best."""
    rate = failing.sum() / trials.sum()
    outcomes, repeats = np.unique(np.column_stack([failing, trials - failing]), axis=0, return_counts=True)
    likelihoods = []
    for concentration in _CONCENTRATIONS:
        a, b = concentration * rate, concentration * (1 - rate)
        each = [_log_beta(a + failed, b + held) - _log_beta(a, b) for failed, held in outcomes.tolist()]
        likelihoods.append(float(repeats @ each))
    return -max(likelihoods) / math.log(2)


def _log_beta(a: float, b: float) -> float:
    return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
