"""What all columns predict together on held-out rows, by least squares and by a small decision tree."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import correlations
from colsel_lint.leaks.target import Target
from colsel_lint.stats.arrays import Floats, Indices, Mask

ROWS = 3_000
HELD_OUT_EVERY = 3  # every third row
FEWEST_ROWS = 100
MOST_COLUMNS = 100  # of a wider table, the best correlated are used
ROWS_PER_TERM = 5
MOST_LEVELS = 12  # of a category get a term
MOST_CLASSES = 12
RIDGE = 1e-8  # per row; only keeps collinear terms solvable
OUTLIER = 6  # standard deviations at which a term is cut off for the comparison of columns

# Small tables of distinct species or cultivars are separable by nature, so perfection needs this much evidence.
FEWEST_HELD_OUT = 150
FEWEST_OUTSIDE_COMMONEST = 30
PERFECT_R2 = 0.9999
# Errors, relative to those of the commonest class. Held-out rows have a few, since no boundary is placed exactly.
FITTED_ERRORS = 0.002
HELD_OUT_ERRORS = 0.025
SEPARABLE_ERRORS = 0.3  # by least squares; beyond this a logistic fit will not be perfect
LOGISTIC_STEPS = 25
TREE_LEAVES = 12
TREE_COLUMNS = 16
TREE_ROWS = 1_024

FEWEST_RIVALS = 4  # other columns; among fewer, one naturally supplies most
LEAST_SCORE = 0.25
MOST_OF_THE_SCORE = 0.5


class Perfect(NamedTuple):
    model: Literal["a linear model", "a small decision tree"]
    columns: tuple[str, ...]  # that it relies on most
    measure: Literal["R²", "accuracy"]
    value: float
    rows: int


class Dominant(NamedTuple):
    """Held-out R² of least squares. For classes that is the Brier skill score."""

    column: str
    score: float
    score_without: float
    rows: int


class JointFit:
    def __init__(self, target: Target, skip: set[str]) -> None:
        self._has_classes = target.has_classes
        rows = np.flatnonzero(~np.isnan(target.y))[:ROWS]
        self._is_held_out = np.arange(len(rows)) % HELD_OUT_EVERY == 0
        self._is_fitted = ~self._is_held_out
        y = target.y[rows]
        self._outcomes = (y == np.unique(y)[:, None]) * 1.0 if target.has_classes else _standardised(y[None])
        names = [name for name in target.usable if name not in skip]
        self.is_possible = bool(names) and len(rows) >= FEWEST_ROWS and len(self._outcomes) <= MOST_CLASSES
        if self.is_possible:
            self._owners, self._terms = self._best_terms(*_terms(target, names, rows))

    def perfect(self) -> Perfect | None:
        held_out = int(self._is_held_out.sum())
        if not self.is_possible or held_out < FEWEST_HELD_OUT:
            return None
        if self._has_classes and self._outside_commonest(self._is_held_out) < FEWEST_OUTSIDE_COMMONEST:
            return None
        coefficients = _least_squares(self._terms[:, self._is_fitted], self._outcomes[:, self._is_fitted])
        if not self._has_classes:
            score = self._score(coefficients @ self._terms)
            columns = self._relied_on(coefficients)
            return Perfect("a linear model", columns, "R²", score, held_out) if score >= PERFECT_R2 else None
        predicted, used = _tree(self._terms, self._outcomes, self._is_fitted)
        if accuracy := self._accuracy_if_perfect(predicted):
            columns = tuple(sorted({self._owners[term] for term in used}))
            return Perfect("a small decision tree", columns, "accuracy", accuracy, held_out)
        scores = coefficients[-1] @ self._terms
        is_high = scores > np.quantile(scores, 1 - self._outcomes[-1].mean())
        if len(self._outcomes) > 2 or self._errors(is_high.astype(np.intp))[1] > SEPARABLE_ERRORS:
            return None
        weights = _logistic(self._terms[:, self._is_fitted], self._outcomes[1, self._is_fitted])
        accuracy = self._accuracy_if_perfect((weights @ self._terms > 0).astype(np.intp))
        return (
            Perfect("a linear model", self._relied_on(weights[None]), "accuracy", accuracy, held_out)
            if accuracy
            else None
        )

    def _accuracy_if_perfect(self, predicted: Indices) -> float | None:
        fitted, held_out = self._errors(predicted)
        if fitted > FITTED_ERRORS or held_out > HELD_OUT_ERRORS:
            return None
        return float(np.mean((predicted == self._outcomes.argmax(axis=0))[self._is_held_out]))

    def _errors(self, predicted: Indices) -> tuple[float, float]:
        """On the fitted and the held-out rows, relative to those of always predicting the commonest class."""
        is_wrong = predicted != self._outcomes.argmax(axis=0)
        fitted, held_out = (
            is_wrong[rows].sum() / self._outside_commonest(rows) for rows in (self._is_fitted, self._is_held_out)
        )
        return float(fitted), float(held_out)

    def _outside_commonest(self, rows: Mask) -> int:
        return int(rows.sum() - self._outcomes[:, rows].sum(axis=1).max())

    def dominant(self) -> Dominant | None:
        if not self.is_possible or len(set(self._owners[1:])) <= FEWEST_RIVALS:
            return None
        terms = np.clip(self._terms, -OUTLIER, OUTLIER)
        fitted, outcomes = terms[:, self._is_fitted], self._outcomes[:, self._is_fitted]
        inverse = np.linalg.inv(_gram(fitted))
        coefficients = outcomes @ fitted.T @ inverse
        score = self._score(coefficients @ terms)
        if score < LEAST_SCORE:
            return None
        # Leaving a term out raises the residual sum of squares by its squared coefficient over its variance factor.
        gains = (coefficients**2).sum(axis=0) / np.diag(inverse)
        owners = np.array(self._owners)
        name = str(owners[1 + gains[1:].argmax()])
        others = owners != name
        without = self._score(_least_squares(fitted[others], outcomes) @ terms[others])
        is_dominant = without < (1 - MOST_OF_THE_SCORE) * score
        return Dominant(name, score, without, int(self._is_held_out.sum())) if is_dominant else None

    def _best_terms(self, owners: list[str], terms: Floats) -> tuple[list[str], Floats]:
        """Chosen on the fitted rows alone. The intercept comes first, and the rest by falling correlation."""
        fitted = np.flatnonzero(self._is_fitted)[:TREE_ROWS]
        correlation = correlations(terms[:, fitted], self._outcomes[:, fitted]).max(axis=1)
        best = np.argsort(-correlation, kind="stable")[: min(MOST_COLUMNS, self._is_fitted.sum() // ROWS_PER_TERM)]
        intercept = np.ones((1, terms.shape[1]))
        return ["", *(owners[term] for term in best)], np.vstack([intercept, _standardised(terms[best])])

    def _score(self, predictions: Floats) -> float:
        outcomes, predictions = self._outcomes[:, self._is_held_out], predictions[:, self._is_held_out]
        if self._has_classes:
            predictions = np.clip(predictions, 0, 1)
        total = ((outcomes - outcomes.mean(axis=1, keepdims=True)) ** 2).sum()
        return 1 - float(((outcomes - predictions) ** 2).sum() / total) if total else 0.0

    def _relied_on(self, coefficients: Floats) -> tuple[str, ...]:
        sizes = np.abs(coefficients[:, 1:]).max(axis=0)
        return tuple(sorted({self._owners[1 + term] for term in np.flatnonzero(sizes >= 0.05 * sizes.max())}))


def _terms(target: Target, names: Sequence[str], rows: Indices) -> tuple[list[str], Floats]:
    """Numbers as they are, and an indicator for each of a category's commonest levels."""
    owners, terms = [], []
    for name in names:
        column, values = target.table.columns[name], target.sample[name][rows]
        if len(column.levels) > 2:
            levels = np.argsort(-np.array(column.counts), kind="stable")[:MOST_LEVELS]
            terms += list(values == levels[:, None])
            owners += [name] * len(levels)
        else:
            terms.append(target.read(name, values))
            owners.append(name)
    return owners, np.array(terms, np.float64)


def _standardised(matrix: Floats) -> Floats:
    """Each row with mean 0 and variance 1. Missing values get the mean."""
    present = ~np.isnan(matrix)
    scaled = np.where(present, matrix, 0)
    scaled /= np.maximum(np.abs(scaled).max(axis=1, keepdims=True), 1e-300)  # so that no square overflows
    scaled -= scaled.sum(axis=1, keepdims=True) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    scaled *= present
    scaled /= np.maximum(scaled.std(axis=1, keepdims=True), 1e-300)
    return scaled


def _gram(terms: Floats) -> Floats:
    return np.asarray(terms @ terms.T + RIDGE * terms.shape[1] * np.eye(len(terms)))


def _least_squares(terms: Floats, outcomes: Floats) -> Floats:
    """Outcomes × terms."""
    return np.asarray(np.linalg.solve(_gram(terms), terms @ outcomes.T).T)


def _logistic(terms: Floats, y: Floats) -> Floats:
    """Newton's method. On separable classes the coefficients grow without end, but their direction settles."""
    weights = np.zeros(len(terms))
    for _ in range(LOGISTIC_STEPS):
        fitted = 1 / (1 + np.exp(-weights @ terms))
        gradient = terms @ (y - fitted) - RIDGE * len(y) * weights
        weights += np.linalg.solve(_gram(terms * np.sqrt(fitted * (1 - fitted))), gradient)
    return weights


def _tree(terms: Floats, outcomes: Floats, is_fitted: Mask) -> tuple[Indices, list[int]]:
    """CART, with the leaf that has the most errors split first. Gives each row's class, and the terms that it used."""
    candidates = terms[1 : 1 + TREE_COLUMNS]
    fitted = np.flatnonzero(is_fitted)
    order = fitted[np.argsort(candidates[:, fitted], axis=1)]
    leaf_of = np.zeros(terms.shape[1], np.intp)
    classes, used = outcomes.argmax(axis=0), []
    for leaves in range(1, TREE_LEAVES + 1):
        counts = np.bincount((leaf_of * len(outcomes) + classes)[fitted], minlength=leaves * len(outcomes)).reshape(
            leaves, -1
        )
        wrong = counts.sum(axis=1) - counts.max(axis=1)
        if not wrong.any() or leaves == TREE_LEAVES:
            break
        rows = order[leaf_of[order] == wrong.argmax()].reshape(len(candidates), -1)
        values = np.take_along_axis(candidates, rows, axis=1)
        below = np.cumsum(outcomes[:, rows], axis=2)
        sizes = np.arange(1, rows.shape[1])
        # The Gini impurity falls most where the sum of squared class counts, over each side's size, is greatest.
        purity = (below[..., :-1] ** 2).sum(axis=0) / sizes + ((below[..., -1:] - below[..., :-1]) ** 2).sum(
            axis=0
        ) / sizes[::-1]
        purity[values[:, 1:] == values[:, :-1]] = 0
        if not purity.any():
            break
        term, place = np.unravel_index(purity.argmax(), purity.shape)
        leaf_of[(leaf_of == wrong.argmax()) & (candidates[term] > values[term, place : place + 2].mean())] = leaves
        used.append(1 + int(term))
    return counts.argmax(axis=1)[leaf_of], used
