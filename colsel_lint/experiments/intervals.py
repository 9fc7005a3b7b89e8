"""How far a measured score may lie from the score that the procedure gets in the long run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from colsel_lint.experiments import metrics
from colsel_lint.experiments.cross_validation import Scores
from colsel_lint.experiments.dataset import take_rows
from colsel_lint.experiments.permutation import resampling_units
from colsel_lint.experiments.scoring import Scorer

LEVEL = 0.95
JACKKNIFE_BLOCKS = 20
RULE_OF_THREE = 3  # with no error in n rows, the error rate may still be 3 / n


@dataclass(frozen=True)
class Uncertainty:
    error: float  # the standard error of a mean score
    df: float

    @property
    def margin(self) -> float:
        return float(stdtrit(self.df, (1 + LEVEL) / 2) * self.error)


def of_splits(values: Sequence[float], scores: Scores) -> Uncertainty:
    """Of the mean of one value for each split.

    Splits share rows, so repeating them cannot make the error small. Nadeau and Bengio (2003) allow for that by adding
    the ratio of scored to training rows to the usual 1 / splits. For the same reason, repeats add few degrees of
    freedom.
    """
    known = np.asarray(values)[np.isfinite(values)]
    if len(known) < 2:
        return Uncertainty(np.nan, np.nan)
    ratio = sum(len(held) for _, held in scores.splits) / sum(len(train) for train, _ in scores.splits)
    error = np.sqrt((1 / len(known) + ratio) * known.var(ddof=1))
    return Uncertainty(float(error), min(len(known) - 1, 2 * max(len(known) / scores.repeats - 1, 1 / ratio)))


def of_scores(scores: Scores, scorer: Scorer, seed: int) -> Uncertainty:
    if len(scores.values) == 1 and scores.fits:
        return _jackknife(scores, scorer, seed)
    return of_splits(scores.values, scores) if scores.splits else Uncertainty(np.nan, np.nan)


def _jackknife(scores: Scores, scorer: Scorer, seed: int) -> Uncertainty:
    """For a single split: scores the held-out rows again without each block of rows, groups or time."""
    fitted, held = scores.fits[0], scores.splits[0].held
    unit = resampling_units(fitted.data, held, JACKKNIFE_BLOCKS)
    blocks = min(int(unit.max()) + 1, JACKKNIFE_BLOCKS)
    if blocks < 2:
        return Uncertainty(np.nan, np.nan)
    block = (np.random.default_rng(seed).permutation(unit.max() + 1) % blocks)[unit]
    features = fitted.transform(held)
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
    return max(scores.mean - margin, lowest), min(scores.mean + margin, highest)
