"""How far a measured score may lie from the score that the procedure gets in the long run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtrit

from colsel_lint.experiments import metrics
from colsel_lint.experiments.evaluation.cross_validation import Scores
from colsel_lint.experiments.evaluation.scorer import Scorer
from colsel_lint.experiments.rows.dataset import take_rows
from colsel_lint.experiments.rows.permutation import resampling_units
from colsel_lint.stats.arrays import Indices

LEVEL = 0.95
MOST_DF = 15  # repeats score the same rows again, so their degrees of freedom do not add up without end
BLOCKS_IN_A_FOLD, FEWEST_IN_A_BLOCK = 4, 40
# Set by simulation. Without them, the interval for a selection of 10 among 200 columns covered in 88% of the studies.
INSTABILITY_WEIGHT, UNSEEN_INSTABILITY = 2.0, 1.0
JACKKNIFE_BLOCKS = 20
MOST_STRETCH = 3
RULE_OF_THREE = 3  # with no error in n rows, the error rate may still be 3 / n


@dataclass(frozen=True)
class Uncertainty:
    error: float  # the standard error of a mean score
    df: float

    @property
    def margin(self) -> float:
        return float(stdtrit(self.df, (1 + LEVEL) / 2) * self.error)


def of_splits(values: Sequence[float], scores: Scores) -> Uncertainty:
    """Of the mean of one value for each split."""
    known = np.asarray(values)[np.isfinite(values)]
    if len(known) < 2:
        return Uncertainty(np.nan, np.nan)
    return Uncertainty(_corrected_error(known.var(ddof=1), scores), min(len(known) - 1, MOST_DF))


def of_scores(scores: Scores, scorer: Scorer, seed: int) -> Uncertainty:
    if len(scores.values) == 1 and scores.fits:
        return _jackknife(scores, scorer, seed)
    if not scores.splits:
        return Uncertainty(np.nan, np.nan)
    between = of_splits(scores.values, scores)
    if between.df < MOST_DF and (within := _within_folds(scores, scorer, seed)):
        between = _pooled(between, within)
    return Uncertainty(float(np.sqrt(between.error**2 + _instability(scores, between))), between.df)


def _instability(scores: Scores, between: Uncertainty) -> float:
    """The variance to add for a pipeline whose fit depends much on its rows, such as a selection among many columns.

    All its splits share the luck of the table. It shows in how far the mean moves when the same rows are folded again.
    """
    if scores.repeats == 1 or len(scores.values) % scores.repeats:
        return 0.0
    if len(scores.values) == scores.repeats:  # single splits score different rows, so that they cannot show it
        return UNSEEN_INSTABILITY * between.error**2
    means = np.nanmean(np.reshape(scores.values, (scores.repeats, -1)), axis=1)
    return INSTABILITY_WEIGHT * float(np.nan_to_num(np.nanvar(means, ddof=1)))


def _corrected_error(variance: float, scores: Scores) -> float:
    """Splits share rows, so that no number of them makes the error small.

    Nadeau and Bengio (2003) allow for that by adding the ratio of scored to training rows to the usual 1 / splits.
    """
    ratio = sum(len(held) for _, held in scores.splits) / sum(len(train) for train, _ in scores.splits)
    return float(np.sqrt((1 / len(scores.known) + ratio) * variance))


def _within_folds(scores: Scores, scorer: Scorer, seed: int) -> Uncertainty | None:
    """Five scores say little of their own spread. Blocks of each fold's rows say more, if they are large enough."""
    variances = []
    for fitted, (_, held) in zip(scores.fits, scores.splits, strict=False):
        units = resampling_units(fitted.data, held, BLOCKS_IN_A_FOLD)  # stretches of time are too few
        if units.max() + 1 < BLOCKS_IN_A_FOLD * FEWEST_IN_A_BLOCK:
            return None
        block, features = _blocks(units, BLOCKS_IN_A_FOLD, seed), fitted.transform(held)
        parts = (np.flatnonzero(block == index) for index in range(BLOCKS_IN_A_FOLD))
        values = [fitted.score_transformed(scorer, held[part], take_rows(features, part)) for part in parts]
        variances.append(np.var(values, ddof=1) / BLOCKS_IN_A_FOLD)
    if not variances or not np.isfinite(variances).all():
        return None
    return Uncertainty(_corrected_error(float(np.mean(variances)), scores), len(variances) * (BLOCKS_IN_A_FOLD - 1))


def _pooled(between: Uncertainty, within: Uncertainty) -> Uncertainty:
    """Unless the folds differ by more than their rows explain, as they do when the fits are unstable."""
    if between.error**2 > fdtri(between.df, within.df, LEVEL) * within.error**2:
        return between
    df = between.df + within.df
    return Uncertainty(float(np.sqrt((between.df * between.error**2 + within.df * within.error**2) / df)), df)


def _blocks(units: Indices, blocks: int, seed: int) -> Indices:
    """For each row, the block that its unit is dealt to."""
    return (np.random.default_rng(seed).permutation(int(units.max()) + 1) % blocks)[units]


def _jackknife(scores: Scores, scorer: Scorer, seed: int) -> Uncertainty:
    """For a single split: scores the held-out rows again without each block of rows, groups or time."""
    fitted, held = scores.fits[0], scores.splits[0].held
    unit = resampling_units(fitted.data, held, JACKKNIFE_BLOCKS)
    blocks = min(int(unit.max()) + 1, JACKKNIFE_BLOCKS)
    if blocks < 2:
        return Uncertainty(np.nan, np.nan)
    block, features = _blocks(unit, blocks, seed), fitted.transform(held)
    rests = (np.flatnonzero(block != index) for index in range(blocks))
    values = [fitted.score_transformed(scorer, held[rest], take_rows(features, rest)) for rest in rests]
    return Uncertainty(float(np.sqrt((blocks - 1) * np.nanvar(values))), blocks - 1)


def interval(scores: Scores, uncertainty: Uncertainty, metric: str) -> tuple[float, float] | None:
    if not np.isfinite(uncertainty.margin):
        return None
    lowest, highest = metrics.bounds(metric)
    margin = uncertainty.margin
    if lowest == 0:  # a share, which can be the same in every split by luck
        margin = max(margin, RULE_OF_THREE / len(np.unique(np.concatenate([held for _, held in scores.splits]))))
    below = margin
    is_error = highest == 0 or (lowest == -np.inf and len(scores.values) == 1)
    if is_error and scores.mean < highest < np.inf:
        # An error, or 1 − R² on one split, varies in proportion to its size. Rows that lack the rare large errors
        # understate both, so the margin on that side is the one that the larger error would have.
        below = margin / max(1 - margin / (highest - scores.mean), 1 / MOST_STRETCH)
    return max(scores.mean - below, lowest), min(scores.mean + margin, highest)
