"""A permutation test: what the declared procedure scores on targets that have nothing to do with the features.

Shuffling stops once the answer is clear, as in Besag and Clifford's (1991) sequential test.
"""

from dataclasses import dataclass

import numpy as np

from colsel_lint.experiments.evaluation.cross_validation import SplitScores
from colsel_lint.experiments.evaluation.holdout_scheme import STABLE_ROWS
from colsel_lint.experiments.rows.permutation import permuted_rows
from colsel_lint.experiments.studies import budget
from colsel_lint.experiments.studies.study import Study

SHUFFLES_AT_A_TIME = 10
FEWEST_TO_REJECT = 19  # with fewer shuffles, not even a perfect score gets p ≤ 0.05
MOST_SHUFFLES = 100
MOST_SHUFFLES_WITHOUT_FAULTS = 20
ENOUGH_REACHED = 5  # once so many shuffles have reached the declared score, p is above 0.05


@dataclass(frozen=True)
class ShuffledScores:
    values: tuple[float, ...] = ()  # the mean score of each shuffle
    on_one_fold: bool = False  # each was scored on one fold, which leaves their mean right but not their spread
    p_value: float | None = None

    @property
    def mean(self) -> float | None:
        return float(np.mean(self.values)) if self.values else None


def shuffled_scores(study: Study, declared: SplitScores) -> ShuffledScores:
    affordable = max(int(budget.SHUFFLES_BUDGET / study.costs.shuffled), budget.FEWEST_SHUFFLES)
    most = min(affordable, MOST_SHUFFLES if study.faults else MOST_SHUFFLES_WITHOUT_FAULTS)
    on_one_fold = _one_fold_will_do(study, declared, most)

    def score(index: int) -> float:
        donors = permuted_rows(study.data, np.random.default_rng([study.seed, index]))
        return study.score_shuffled(donors, only_fold=index if on_one_fold else None)

    scores: list[float] = []
    reached = 0
    for start in range(0, most, SHUFFLES_AT_A_TIME):
        scores += study.worker.map("shuffled targets", score, range(start, min(start + SHUFFLES_AT_A_TIME, most)))
        reached = sum(value >= declared.mean for value in scores)
        if reached >= ENOUGH_REACHED or (reached == 0 and len(scores) >= FEWEST_TO_REJECT):
            break
    values = tuple(value for value in scores if np.isfinite(value))
    is_conclusive = len(values) >= FEWEST_TO_REJECT or reached >= ENOUGH_REACHED
    if on_one_fold or not is_conclusive:
        return ShuffledScores(values, on_one_fold)
    return ShuffledScores(values, p_value=(1 + reached) / (1 + len(values)))


def _one_fold_will_do(study: Study, declared: SplitScores, shuffles: int) -> bool:
    """Whether all folds would cost too much, or would add nothing."""
    folds = len(declared.values) // declared.repeats
    if folds < 2 or study.unnested:  # a search picks its winner on all folds
        return False
    if study.costs.shuffled > budget.SHUFFLES_BUDGET:
        return True
    # So few shuffles can give no p-value. Only their mean is reported, and one large fold gives that precisely.
    return shuffles < ENOUGH_REACHED and len(study.data) >= folds * STABLE_ROWS
