"""What all features predict together on held-out rows: whether that is perfect, and whether one supplies most."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.feature_matrix import TINY, abs_correlations, blocks, centred
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.least_squares import least_squares

ROWS = 3_000
HELD_OUT_EVERY = 3  # every third row
FEWEST_ROWS = 100
SCREENED_ROWS = 1_024
MOST_TERMS = 100  # of a wider table, the best correlated are used
ROWS_PER_TERM = 5
MOST_LEVELS = 12  # of a category get a term
MOST_CLASSES = 12
RIDGE = 1e-8  # for each row; it only keeps collinear terms solvable
TREE_TERMS = 16
NOTABLE_COEFFICIENT = 0.05  # of the largest, for its column to be named

# Small tables of distinct species or cultivars are separable by nature, so a perfect fit needs this much evidence.
FEWEST_HELD_OUT = 150
FEWEST_OUTSIDE_COMMONEST = 30
PERFECT_R2 = 0.9999
# Errors, relative to those of the commonest class. Held-out rows have a few, since no boundary is placed exactly.
FITTED_ERRORS = 0.002
HELD_OUT_ERRORS = 0.025
SEPARABLE_ERRORS = 0.3  # if least squares makes more, a logistic fit will not be perfect either

FEWEST_COLUMNS = 5  # among fewer, one naturally supplies most of the score
LEAST_SCORE = 0.25
MOST_OF_THE_SCORE = 0.5
OUTLIER = 6  # standard deviations at which terms are clipped, so that one row does not decide the score

Term = tuple[str, int | None]  # a column, and for a category the level that is indicated


class PerfectFit(NamedTuple):
    model: Literal["a linear model", "a small decision tree"]
    columns: tuple[str, ...]  # that it relies on most
    measure: Literal["R²", "accuracy"]
    value: float
    rows: int


class DominantColumn(NamedTuple):
    """The scores are the held-out R² of least squares. For classes, that is the Brier skill score."""

    column: str
    score: float
    score_without: float
    rows: int


def joint_fit(target: TargetTable, skip: set[str]) -> "JointFit | None":
    """None if there are too few rows, too many classes or no features."""
    names = [name for name in target.usable if name not in skip]
    rows = np.flatnonzero(~np.isnan(target.y))[:ROWS]
    if not names or len(rows) < FEWEST_ROWS or (target.has_classes and len(np.unique(target.y[rows])) > MOST_CLASSES):
        return None
    return JointFit(target, names, rows)


class JointFit:
    """Matrices have a column for each row of the table. The first term is the intercept."""

    def __init__(self, target: TargetTable, names: Sequence[str], rows: Indices) -> None:
        self._has_classes = target.has_classes
        self._is_held_out = np.arange(len(rows)) % HELD_OUT_EVERY == 0
        self._is_fitted = ~self._is_held_out
        self._held_out_rows = int(self._is_held_out.sum())
        y = target.y[rows]
        if target.has_classes:
            self._outcomes = (y == np.unique(y)[:, None]).astype(np.float64)
        else:
            self._outcomes = _standardised(y[None])
        terms = _best_terms(target, names, rows[self._is_fitted], self._outcomes[:, self._is_fitted])
        self._owners = np.array(["", *(name for name, _ in terms)], object)
        self._terms = np.vstack([np.ones(len(rows)), _standardised(_term_values(target, terms, rows))])

    def perfect(self) -> PerfectFit | None:
        if self._held_out_rows < FEWEST_HELD_OUT:
            return None
        if self._has_classes:
            if self._outside_commonest(self._is_held_out) < FEWEST_OUTSIDE_COMMONEST:
                return None
            return self._perfect_tree() or self._perfect_logistic_fit()
        coefficients = self._fit(self._terms)
        score = self._score(coefficients @ self._terms)
        if score < PERFECT_R2:
            return None
        return PerfectFit("a linear model", self._relied_on(coefficients[0]), "R²", score, self._held_out_rows)

    def dominant(self) -> DominantColumn | None:
        if len(set(self._owners[1:])) < FEWEST_COLUMNS:
            return None
        terms = np.clip(self._terms, -OUTLIER, OUTLIER)
        coefficients = self._fit(terms)
        score = self._score(coefficients @ terms)
        if score < LEAST_SCORE:
            return None
        # Leaving a term out raises the residual sum of squares by its squared coefficient over its variance factor.
        fitted = terms[:, self._is_fitted]
        variances = np.linalg.inv(fitted @ fitted.T + RIDGE * fitted.shape[1] * np.eye(len(fitted))).diagonal()
        gains = (coefficients**2).sum(axis=0) / variances
        name = self._owners[1 + gains[1:].argmax()]
        others = terms[self._owners != name]
        score_without = self._score(self._fit(others) @ others)
        if score_without >= (1 - MOST_OF_THE_SCORE) * score:
            return None
        return DominantColumn(name, score, score_without, self._held_out_rows)

    def _perfect_tree(self) -> PerfectFit | None:
        from colsel_lint.leaks.within_row.small_tree import predict_by_tree

        predicted, used = predict_by_tree(self._terms[1 : 1 + TREE_TERMS], self._outcomes, self._is_fitted)
        accuracy = self._accuracy_if_perfect(predicted)
        if accuracy is None:
            return None
        columns = tuple(sorted(set(self._owners[1:][used])))
        return PerfectFit("a small decision tree", columns, "accuracy", accuracy, self._held_out_rows)

    def _perfect_logistic_fit(self) -> PerfectFit | None:
        if len(self._outcomes) > 2:
            return None
        positive = self._outcomes[1]
        scores = self._fit(self._terms)[1] @ self._terms
        is_high = scores > np.quantile(scores, 1 - positive.mean())
        if self._relative_errors(is_high.astype(np.intp), self._is_held_out) > SEPARABLE_ERRORS:
            return None
        from colsel_lint.stats.regression import Outcome, fit

        # On separable classes the coefficients grow without end, but their direction settles.
        coefficients = fit(
            self._terms[:, self._is_fitted].T, Outcome(positive[self._is_fitted], "binomial")
        ).coefficients
        accuracy = self._accuracy_if_perfect((coefficients @ self._terms > 0).astype(np.intp))
        if accuracy is None:
            return None
        return PerfectFit("a linear model", self._relied_on(coefficients), "accuracy", accuracy, self._held_out_rows)

    def _fit(self, terms: Floats) -> Floats:
        """The least-squares coefficients, as outcomes × terms."""
        x, y = terms[:, self._is_fitted].T, self._outcomes[:, self._is_fitted].T
        return least_squares(x, y, ridge=RIDGE * len(x)).T

    def _score(self, predictions: Floats) -> float:
        outcomes, predictions = self._outcomes[:, self._is_held_out], predictions[:, self._is_held_out]
        if self._has_classes:
            predictions = np.clip(predictions, 0, 1)
        total = ((outcomes - outcomes.mean(axis=1, keepdims=True)) ** 2).sum()
        return 1 - float(((outcomes - predictions) ** 2).sum() / total) if total else 0.0

    def _accuracy_if_perfect(self, predicted: Indices) -> float | None:
        for rows, most in ((self._is_fitted, FITTED_ERRORS), (self._is_held_out, HELD_OUT_ERRORS)):
            if self._relative_errors(predicted, rows) > most:
                return None
        return float(np.mean((predicted == self._outcomes.argmax(axis=0))[self._is_held_out]))

    def _relative_errors(self, predicted: Indices, rows: Mask) -> float:
        """Relative to the errors of always predicting the commonest class."""
        errors = np.count_nonzero((predicted != self._outcomes.argmax(axis=0))[rows])
        return float(errors / max(self._outside_commonest(rows), 1))

    def _outside_commonest(self, rows: Mask) -> int:
        return int(rows.sum() - self._outcomes[:, rows].sum(axis=1).max())

    def _relied_on(self, coefficients: Floats) -> tuple[str, ...]:
        sizes = np.abs(coefficients[1:])
        return tuple(sorted(set(self._owners[1:][sizes >= NOTABLE_COEFFICIENT * sizes.max()])))


def _best_terms(target: TargetTable, names: Sequence[str], rows: Indices, outcomes: Floats) -> list[Term]:
    """Of the numbers and of each category's commonest levels, those best correlated on these rows, best first."""
    terms: list[Term] = []
    for name in names:
        counts = target.table.columns[name].counts
        if len(counts) > 2:
            terms += [(name, level) for level in np.argsort(np.negative(counts), kind="stable")[:MOST_LEVELS].tolist()]
        else:
            terms.append((name, None))
    correlations = np.empty(len(terms))
    for block in blocks(len(terms)):
        values = _term_values(target, terms[block], rows[:SCREENED_ROWS])
        correlations[block] = abs_correlations(values, outcomes[:, :SCREENED_ROWS]).max(axis=1)
    best = np.argsort(-correlations, kind="stable")[: min(MOST_TERMS, len(rows) // ROWS_PER_TERM)]
    return [terms[place] for place in best]


def _term_values(target: TargetTable, terms: Sequence[Term], rows: Indices) -> Floats:
    columns = [target.sampled(name) if level is None else target.sample[name] == level for name, level in terms]
    return np.array(columns, np.float64).take(rows, axis=1)


def _standardised(matrix: Floats) -> Floats:
    """Each row with mean 0 and variance 1. Missing values get the mean."""
    scores = centred(matrix)[0]
    scores /= np.maximum(scores.std(axis=1, keepdims=True), TINY)
    return scores
