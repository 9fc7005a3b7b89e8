"""How long the parts of selective inference take, in milliseconds, as estimated from counts.

Budgets are spent by these estimates and not by a clock, so that every machine does the same work and gives the same
p-values. The constants were fitted to timings. An error by a factor of three does no harm.
"""

from collections.abc import Sequence
from typing import NamedTuple

from colsel_lint.experiments.stepwise import Selection
from colsel_lint.experiments.stepwise_models import Submodels
from colsel_lint.experiments.stepwise_subsets import subset_count
from colsel_lint.stats.regression import Outcome

PIPELINE_OVERHEAD = 3.0  # of running a scikit-learn pipeline once


class _Cost(NamedTuple):
    """Of some work on a matrix."""

    fixed: float = 0.0
    per_row: float = 0.0
    per_cell: float = 0.0
    per_product: float = 0.0  # rows × columns × columns

    def of(self, rows: float, columns: float, other_columns: float = 0.0) -> float:
        return self.fixed + rows * (self.per_row + columns * (self.per_cell + other_columns * self.per_product))


_STANDARDIZING = _Cost(fixed=0.2, per_cell=4e-6, per_product=5e-8)
_SCREENING = _Cost(fixed=0.4, per_cell=4e-6)
_LEAST_SQUARES_MOVE = _Cost(fixed=0.15, per_cell=4e-6, per_product=1e-7)
_LOGISTIC_SCORES = _Cost(per_cell=2e-6)
_LOGISTIC_REFIT = _Cost(fixed=0.25, per_row=5e-5, per_cell=5e-6, per_product=1e-7)
_RELATIVE_TO_LOGISTIC = {"negative_binomial": 3.0, "cox": 3.0}
_NEWTON_STEP = _Cost(per_row=4e-5, per_cell=8e-6, per_product=1e-7)
_USUAL_NEWTON_STEPS = 3
_TESTING, _TESTING_EACH_COEFFICIENT = 0.4, 0.05
_EACH_SUBSET = 5e-3
_MOST_COUNTED_TERMS = 1_000  # two to a larger power is no float
_TYPICAL_MODEL_SHARE = 0.7  # of all columns, averaged over a search


def preparation(rows: float, columns: int) -> float:
    return _STANDARDIZING.of(rows, columns, min(columns, rows))


def search(steps: Sequence[Selection], models: Submodels, rows: float, kept: int) -> float:
    """Of steps that end with so many terms."""
    columns, candidates = len(models.scale), models.terms.count
    total = 0.0
    for step in steps:
        if step.method == "univariable":
            total += _SCREENING.of(rows, columns)
        else:
            changes = max(candidates - kept, 0) if step.method == "backward" else kept
            moves = changes + 2  # the first fit, and the last move that is not made
            model_width = min(_TYPICAL_MODEL_SHARE * columns, 2 * (moves + kept))
            total += moves * _move(models.outcome, rows, columns, model_width)
        if step.method == "exhaustive":
            total += _EACH_SUBSET * subset_count(min(candidates, _MOST_COUNTED_TERMS), step.k)
        candidates = min(candidates, step.k or candidates)
    return total


def _move(outcome: Outcome, rows: float, columns: int, model_width: float) -> float:
    if outcome.family == "gaussian":
        compressed_rows = min(rows, 2 * columns)
        return _LEAST_SQUARES_MOVE.of(compressed_rows, columns, model_width)
    logistic = _LOGISTIC_SCORES.of(rows, columns) + _LOGISTIC_REFIT.of(rows, model_width, model_width)
    return logistic * _RELATIVE_TO_LOGISTIC.get(outcome.family, 1.0)


def wald_tests(outcome: Outcome, columns: int) -> float:
    """Of fitting one model and testing its coefficients."""
    steps = 1 if outcome.family == "gaussian" else _USUAL_NEWTON_STEPS * outcome.equations**2
    return _TESTING + _TESTING_EACH_COEFFICIENT * columns + steps * _NEWTON_STEP.of(len(outcome.y), columns, columns)
