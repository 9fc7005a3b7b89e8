"""How far a measured score may lie from the score that the procedure gets in the long run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import fdtri, stdtrit

from colsel_lint.experiments import metrics
from colsel_lint.experiments.evaluation.cross_validation import SplitScores
from colsel_lint.experiments.evaluation.fitting import FittedPipeline
from colsel_lint.experiments.evaluation.scorer import Scorer
from colsel_lint.experiments.rows.permutation import resampling_units
from colsel_lint.experiments.rows.row_operations import take_rows
from colsel_lint.stats.arrays import Indices, Mask

LEVEL = 0.95
MOST_DF = 15  # repeats score the same rows again, so their degrees of freedom do not add up without end
BLOCKS_IN_A_FOLD = 4
FEWEST_IN_A_BLOCK = 40  # rows or groups; the score of a smaller block is far from normal
JACKKNIFE_BLOCKS = 20
# Set by simulation. Without them, the interval for a selection of 10 among 200 columns covered in 88% of the studies.
INSTABILITY_WEIGHT = 2.0  # times the variance between the means of the repeats
UNSEEN_INSTABILITY = 1.0  # times the squared standard error, where the repeats cannot show the instability
MOST_STRETCH = 3  # the bad side of an error's interval is at most this many times as long as the good side
RULE_OF_THREE = 3  # with no error in n rows, the error rate may still be 3 / n
STANDARD_ERRORS_OF_A_CLEAR_GAP = 2


@dataclass(frozen=True)
class Uncertainty:
    standard_error: float  # of a mean score
    df: float

    @property
    def variance(self) -> float:
        return self.standard_error**2

    @property
    def margin(self) -> float:
        """Half the width of Student's interval."""
        return float(stdtrit(self.df, (1 + LEVEL) / 2) * self.standard_error)


_UNKNOWN = Uncertainty(np.nan, np.nan)


def uncertainty_of(scores: SplitScores, scorer: Scorer, seed: int) -> Uncertainty:
    if len(scores.values) == 1 and scores.fits:
        return _by_jackknife(scores, scorer, seed)
    if not scores.splits:
        return _UNKNOWN
    uncertainty = _between_splits(scores.values, scores)
    if uncertainty.df < MOST_DF and (within := _within_folds(scores, scorer, seed)):
        uncertainty = _pooled(uncertainty, within)
    variance = uncertainty.variance + _variance_from_instability(scores, uncertainty)
    return Uncertainty(float(np.sqrt(variance)), uncertainty.df)


def margin_of_gap(one: SplitScores, other: SplitScores) -> float:
    """For scores on the same splits: the gap between their means that noise can explain."""
    gaps = np.subtract(one.values, other.values).tolist()
    return STANDARD_ERRORS_OF_A_CLEAR_GAP * _between_splits(gaps, other).standard_error


def interval(scores: SplitScores, uncertainty: Uncertainty, metric: str) -> tuple[float, float] | None:
    margin = uncertainty.margin
    if not np.isfinite(margin):
        return None
    lowest, highest = metrics.bounds(metric)
    if lowest == 0:  # a proportion, which can be the same in every split by luck
        scored_rows = np.unique(np.concatenate([split.held_out for split in scores.splits]))
        margin = max(margin, RULE_OF_THREE / len(scored_rows))
    margin_below = margin
    # An error, or 1 − R² on one split, varies in proportion to its size. Rows that lack the rare large errors
    # understate both, so the margin on the bad side is the one that the larger error would have.
    behaves_as_error = metrics.is_error(metric) or (lowest == -np.inf and len(scores.values) == 1)
    if behaves_as_error and scores.mean < highest < np.inf:
        relative_margin = margin / (highest - scores.mean)
        margin_below = margin / max(1 - relative_margin, 1 / MOST_STRETCH)
    return max(scores.mean - margin_below, lowest), min(scores.mean + margin, highest)


def _between_splits(values: Sequence[float], scores: SplitScores) -> Uncertainty:
    """Of the mean of one value for each of the splits of `scores`."""
    defined = np.asarray(values)[np.isfinite(values)]
    if len(defined) < 2:
        return _UNKNOWN
    return Uncertainty(_corrected_standard_error(defined.var(ddof=1), scores), min(len(defined) - 1, MOST_DF))


def _corrected_standard_error(variance: float, scores: SplitScores) -> float:
    """Splits share rows, so no number of them makes the standard error small.

    Nadeau and Bengio (2003) allow for that by adding the ratio of scored to training rows to the usual 1 / splits.
    """
    scored_rows = sum(len(split.held_out) for split in scores.splits)
    training_rows = sum(len(split.train) for split in scores.splits)
    return float(np.sqrt((1 / len(scores.defined) + scored_rows / training_rows) * variance))


def _variance_from_instability(scores: SplitScores, uncertainty: Uncertainty) -> float:
    """The variance to add for a pipeline whose fit depends much on its rows, such as a selection among many columns.

    All its splits share the luck of the table. It shows in how far the mean moves when the same rows are folded again.
    """
    if scores.repeats == 1 or len(scores.values) % scores.repeats:
        return 0.0
    if len(scores.values) == scores.repeats:  # repeated holdouts score different rows, so they cannot show it
        return UNSEEN_INSTABILITY * uncertainty.variance
    means = np.nanmean(np.reshape(scores.values, (scores.repeats, -1)), axis=1)
    return INSTABILITY_WEIGHT * float(np.nan_to_num(np.nanvar(means, ddof=1)))


def _within_folds(scores: SplitScores, scorer: Scorer, seed: int) -> Uncertainty | None:
    """Five scores say little of their own variance. Blocks of each fold's rows say more, if they are large enough."""
    variances = []
    for fitted, (_, held_out) in zip(scores.fits, scores.splits, strict=False):
        units = resampling_units(fitted.data, held_out, BLOCKS_IN_A_FOLD)
        if units.max() + 1 < BLOCKS_IN_A_FOLD * FEWEST_IN_A_BLOCK:  # always so for stretches of time
            return None
        block = _random_blocks(units, BLOCKS_IN_A_FOLD, seed)
        values = _score_subsets(fitted, scorer, held_out, (block == index for index in range(BLOCKS_IN_A_FOLD)))
        variances.append(np.var(values, ddof=1) / BLOCKS_IN_A_FOLD)
    if not variances or not np.isfinite(variances).all():
        return None
    standard_error = _corrected_standard_error(float(np.mean(variances)), scores)
    return Uncertainty(standard_error, len(variances) * (BLOCKS_IN_A_FOLD - 1))


def _pooled(between: Uncertainty, within: Uncertainty) -> Uncertainty:
    """Pools the two estimates, unless an F test finds that the folds differ by more than their rows explain."""
    if between.variance > fdtri(between.df, within.df, LEVEL) * within.variance:
        return between
    df = between.df + within.df
    variance = (between.df * between.variance + within.df * within.variance) / df
    return Uncertainty(float(np.sqrt(variance)), df)


def _by_jackknife(scores: SplitScores, scorer: Scorer, seed: int) -> Uncertainty:
    """For a single split: scores the held-out rows again without each block of rows, groups or time."""
    fitted, held_out = scores.fits[0], scores.splits[0].held_out
    units = resampling_units(fitted.data, held_out, JACKKNIFE_BLOCKS)
    blocks = min(int(units.max()) + 1, JACKKNIFE_BLOCKS)
    if blocks < 2:
        return _UNKNOWN
    block = _random_blocks(units, blocks, seed)
    values = _score_subsets(fitted, scorer, held_out, (block != index for index in range(blocks)))
    return Uncertainty(float(np.sqrt((blocks - 1) * np.nanvar(values))), blocks - 1)


def _random_blocks(units: Indices, blocks: int, seed: int) -> Indices:
    """For each row, the block to which its unit is assigned."""
    block_of_unit = np.random.default_rng(seed).permutation(int(units.max()) + 1) % blocks
    return block_of_unit[units]


def _score_subsets(fitted: FittedPipeline, scorer: Scorer, rows: Indices, subsets: Iterable[Mask]) -> list[float]:
    features = fitted.transform(rows)
    positions = (np.flatnonzero(subset) for subset in subsets)
    return [fitted.score_transformed(scorer, rows[chosen], take_rows(features, chosen)) for chosen in positions]
