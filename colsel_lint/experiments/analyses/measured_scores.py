"""Computes the score as declared, with its faults corrected, and as declared on shuffled targets.

`score_comparison.py` puts them into words, evidence and a figure.
"""

from functools import cached_property

import numpy as np

from colsel_lint.experiments import metrics
from colsel_lint.experiments.analyses.shuffled_scores import ShuffledScores, shuffled_scores
from colsel_lint.experiments.evaluation import intervals
from colsel_lint.experiments.evaluation.cross_validation import SplitScores
from colsel_lint.experiments.evaluation.pipelines import Fault
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.studies import budget
from colsel_lint.experiments.studies.study import Study


class MeasuredScores:
    """Raises CannotMeasure if there is no declared score."""

    def __init__(self, study: Study, *, shuffle: bool) -> None:
        self.study = study
        self.metric = study.scorer.metric
        self._shuffle = shuffle and study.can_shuffle and study.observed_scores is None
        self._with_one_fault: dict[Fault, SplitScores] = {}
        self.declared = self._declared_scores()
        self.corrected: SplitScores | None = None
        self.why_not_corrected = study.why_not_correctable
        if not self.why_not_corrected:
            try:
                self.corrected = self._checked(study.corrected)
            except CannotMeasure as reason:
                self.why_not_corrected = str(reason)

    @cached_property
    def uncertainty(self) -> intervals.Uncertainty:
        """Of the corrected score."""
        assert self.corrected
        return intervals.uncertainty_of(self.corrected, self.study.scorer, self.study.seed)

    @cached_property
    def interval(self) -> tuple[float, float] | None:
        """Of the corrected score. The declared one gets none, since it is known to be wrong."""
        if self.corrected is None:
            return None
        return intervals.interval(self.corrected, self.uncertainty, self.metric)

    @cached_property
    def shuffled(self) -> ShuffledScores:
        return shuffled_scores(self.study, self.declared) if self._shuffle else ShuffledScores()

    def with_only(self, fault: Fault | None) -> SplitScores | None:
        """The score with all other faults corrected. None if there are no others, or it cannot be had."""
        study = self.study
        if fault is None or fault not in study.faults or len(study.faults) < 2 or self.corrected is None:
            return None
        # A search object cannot be separated from the steps ahead of it, or from its own folds.
        if fault == "search" and len(study.candidates) == 1:
            return None
        if study.costs.corrected > budget.REPEATS_BUDGET:
            return None
        if fault not in self._with_one_fault:
            try:
                self._with_one_fault[fault] = study.score([fault], "each fault alone")
            except CannotMeasure:
                return None
        scores = self._with_one_fault[fault]
        return scores if scores.defined else None

    @property
    def claimed(self) -> float | None:
        """With scikit-learn's minus sign for an error, which people seldom write."""
        claimed = self.study.claimed
        if claimed is not None and metrics.is_error(self.metric):
            return -abs(claimed)
        return claimed

    @cached_property
    def reproduces_claim(self) -> bool | None:
        """Whether the claimed score is within the declared one's own 95% interval. None if that cannot be told."""
        if self.claimed is None:
            return None
        if metrics.is_negligible(self.metric, self.claimed, self.declared.mean):
            return True
        margin = intervals.uncertainty_of(self.declared, self.study.scorer, self.study.seed).margin
        if not np.isfinite(margin):
            return None
        return bool(abs(self.claimed - self.declared.mean) <= margin)

    @property
    def gap_is_within_noise(self) -> bool:
        """On the same splits, the gaps are paired. Otherwise the declared score is held against the interval."""
        declared, corrected = self.declared, self.corrected
        assert corrected
        is_paired = _have_same_splits(declared, corrected)
        margin = intervals.margin_of_gap(declared, corrected) if is_paired else self.uncertainty.margin
        return declared.mean - corrected.mean <= margin

    def _declared_scores(self) -> SplitScores:
        study = self.study
        if study.observed_scores is not None:
            return SplitScores(tuple(study.observed_scores))
        return self._checked(study.score(study.faults, "declared score") if study.faults else study.corrected)

    def _checked(self, scores: SplitScores) -> SplitScores:
        if not scores.defined:
            raise CannotMeasure(f"no fold has rows that {metrics.label(self.metric)} can be computed on")
        return scores


def _have_same_splits(one: SplitScores, other: SplitScores) -> bool:
    if len(one.splits) != len(other.splits) or len(one.splits) < 2:
        return False
    pairs = zip(one.splits, other.splits, strict=True)
    return all(np.array_equal(first.held_out, second.held_out) for first, second in pairs)
