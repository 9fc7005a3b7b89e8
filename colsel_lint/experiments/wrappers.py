"""Selectors that compare least-squares or logistic fits: stepwise, exhaustive and recursive elimination."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import combinations
from math import comb

import numpy as np

from colsel_lint.experiments import linear
from colsel_lint.experiments.design import Design, Target, encoded, standardized
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.stats.arrays import Floats, Indices

MOST_SUBSETS = 70_000
MOST_STEPS = 150  # columns that a forward search may take in
SHORTLIST = 3  # logistic candidates are ranked by a quadratic approximation; this many are then refitted
ONE_AT_A_TIME = 100  # recursive elimination drops a fifth of the columns in each round until so few are left


@dataclass(frozen=True)
class Submodel:
    columns: tuple[int, ...]  # of the design, sorted
    encoded: Indices
    deviance: float  # for least squares, rows × log of the residual sum of squares
    weights: Floats
    residuals: Floats
    probabilities: Floats | None


class Submodels:
    """Fits of the target on subsets of the columns, and what adding or removing each column would change."""

    def __init__(self, design: Design, target: Target) -> None:
        x, self.owners = encoded(design, baseline=True)
        self.x, self.y = np.asfortranarray(standardized(x)), standardized(target.indicators())
        self.rows, self.target, self.width = len(x), target, design.width
        self.outcomes = max(target.classes - 1, 1)
        self.fewest_rows = np.unique(target.codes, return_counts=True)[1].min() if target.classes else self.rows
        self.sizes = np.bincount(self.owners, minlength=design.width)
        if not target.classes and self.rows > 2 * (x.shape[1] + 1):
            # Least squares needs only the cross-products, so a square root of them stands in for the rows.
            joined = np.hstack([self.x, self.y])
            spectrum, axes = np.linalg.eigh(joined.T @ joined)
            root = (axes * np.sqrt(spectrum.clip(0))).T
            self.x, self.y = root[:, :-1], root[:, -1:]
        self._squares = self.x**2

    def fit(self, columns: tuple[int, ...], near: Submodel | None = None) -> Submodel:
        chosen = np.zeros(self.width, dtype=bool)
        chosen[list(columns)] = True
        inside = np.flatnonzero(chosen[self.owners])
        x = self.x[:, inside]
        if not self.target.classes:
            weights = linear.solve(x.T @ x, x.T @ self.y)
            residuals = self.y - x @ weights
            deviance = self.rows * np.log(max((residuals**2).sum(), 1e-12 * self.rows))
            return Submodel(columns, inside, float(deviance), weights, residuals, None)
        start = None
        if near is not None and np.abs(near.weights).max() < 10:  # else the classes are separated: a bad start
            known = np.zeros((len(self.owners) + 1, self.outcomes))
            known[np.append(0, near.encoded + 1)] = near.weights
            start = known[np.append(0, inside + 1)]
        fit = linear.newton(linear.with_constant(x), self.target.codes, self.target.classes, start=start)
        residuals = (self.target.values[:, None] == np.arange(1, self.target.classes)) - fit.probabilities
        return Submodel(columns, inside, fit.deviance, fit.weights, residuals, fit.probabilities)

    def gains(self, model: Submodel) -> Floats:
        """By how much each column would lower the deviance: exact for least squares, else its score statistic."""
        x = self.x[:, model.encoded]
        if model.probabilities is None:
            explained = self._explained(x, np.ones(len(x)), model.residuals[:, 0])
            return np.asarray(-self.rows * np.log((1 - explained / np.exp(model.deviance / self.rows)).clip(1e-12)))
        x, variances = linear.with_constant(x), model.probabilities * (1 - model.probabilities)
        by_class = [self._explained(x, *each) for each in zip(variances.T, model.residuals.T, strict=True)]
        return np.asarray(np.sum(by_class, axis=0))

    def _explained(self, x: Floats, weights: Floats, residuals: Floats) -> Floats:
        weighted = x * weights[:, None]
        cross = weighted.T @ self.x
        through = linear.solve(weighted.T @ x, cross)
        lengths, scores = weights @ self._squares, residuals @ self.x
        left = lengths - np.einsum("ij,ij->j", cross, through)
        explained = np.bincount(self.owners, scores**2 / np.where(left > 1e-8 * lengths, left, np.inf), self.width)
        for column in np.flatnonzero(self.sizes > 1):
            own = np.flatnonzero(self.owners == column)
            block = self.x[:, own]
            gram = (block * weights[:, None]).T @ block - cross[:, own].T @ through[:, own]
            explained[column] = scores[own] @ linear.solve(gram + np.diag(1e-9 * lengths[own]), scores[own])
        return explained.astype(np.float64)

    def losses(self, model: Submodel) -> Floats:
        """By how much removing each column would raise the deviance: exact for least squares, else Wald's statistic."""
        x, owners = self.x[:, model.encoded], self.owners[model.encoded]
        if model.probabilities is None:
            matrix = x.T @ x
        else:
            matrix = linear.information(linear.with_constant(x), model.probabilities)
            owners = np.tile(np.append(-1, owners), self.outcomes)
        covariance, weights = linear.solve(matrix, np.eye(len(matrix))), model.weights.T.ravel()
        losses = np.bincount(owners + 1, weights**2 / covariance.diagonal(), self.width + 1)[1:].astype(np.float64)
        for column in model.columns:
            if self.sizes[column] * self.outcomes > 1:
                own = np.flatnonzero(owners == column)
                losses[column] = weights[own] @ linear.solve(covariance[np.ix_(own, own)], weights[own])
        if model.probabilities is None:
            return np.asarray(self.rows * np.log1p(losses / np.exp(model.deviance / self.rows)))
        return losses

    def price(self, criterion: str, level: float, others: int) -> Floats:
        """The fall in deviance that each column must bring to earn a place beside `others` encoded columns."""
        df = self.sizes * float(self.outcomes)
        if criterion != "p_value":
            return df * (2.0 if criterion == "aic" else float(np.log(self.rows)))
        from scipy.special import chdtri, fdtri

        kinds, kind = np.unique(df.clip(1), return_inverse=True)
        left = (self.rows - 1 - others - kinds).clip(1)
        by_f = self.rows * np.log1p(fdtri(kinds, left, 1 - level) * kinds / left)
        return np.asarray(chdtri(kinds, level) if self.target.classes else by_f)[kind]


def stepwise(method: str, design: Design, target: Target, k: int | None, criterion: str, level: float) -> Indices:
    fits = Submodels(design, target)
    usable = fits.sizes > 0

    def move(model: Submodel, adding: bool) -> tuple[Submodel, float] | None:
        """The best neighbouring model, and by how much it betters this one."""
        inside = np.isin(np.arange(design.width), model.columns)
        if adding:
            change, allowed = fits.gains(model), usable & ~inside & (fits.sizes < fits.rows - 1 - len(model.encoded))
            price = fits.price(criterion, level, len(model.encoded))
        else:
            change, allowed = -fits.losses(model), inside
            price = -fits.price(criterion, level, len(model.encoded) - 1)
        if not allowed.any():
            return None
        worth = np.where(allowed, change - price, -np.inf).round(9)
        order = np.argsort(-worth, kind="stable")[: SHORTLIST if target.classes else 1]
        size = abs(change[order[0]])
        doubt = size * min(np.sqrt(size / fits.fewest_rows), 0.3)  # how far the approximation may be off
        if not adding and not (k and method == "backward") and worth[order[0]] + doubt < 0:
            return None
        close = order[worth[order] >= worth[order[0]] - doubt].tolist()
        trials = {column: fits.fit(tuple(sorted({*model.columns} ^ {column})), model) for column in close}
        exact = {column: model.deviance - trial.deviance - price[column] for column, trial in trials.items()}
        best = max(exact, key=exact.__getitem__)
        return trials[best], float(exact[best])

    if method == "backward":
        if len(fits.owners) >= fits.rows - 1:
            raise CannotMeasure("backward elimination needs more rows than columns")
        model = fits.fit(tuple(np.flatnonzero(usable).tolist()))
        while (k is None or len(model.columns) > k) and (step := move(model, False)) and (k or step[1] > 0):
            model = step[0]
        return np.array(model.columns, dtype=np.intp)

    model, visited = fits.fit(()), set()
    while len(model.columns) < (k or MOST_STEPS) and model.columns not in visited:
        visited.add(model.columns)
        step = move(model, True)
        if step is None or (step[1] <= 0 and not (k and method == "forward")):
            break
        model = step[0]
        while method == "stepwise" and len(model.columns) > 1 and (step := move(model, False)) and step[1] > 0:
            model = step[0]
    return np.array(model.columns, dtype=np.intp)


def subset_count(width: int, k: int | None) -> int:
    return int(2**width - 1) if k is None else comb(width, min(k, width))


def exhaustive(design: Design, target: Target, k: int | None, criterion: str) -> Indices:
    """Least squares tries every subset. For classes it ranks them, and the best of each size are refitted."""
    if subset_count(design.width, k) > MOST_SUBSETS:
        raise CannotMeasure(f"an exhaustive search of {design.width:,} columns tries over {MOST_SUBSETS:,} subsets")
    fits = Submodels(design, target)
    gram, scores, price = fits.x.T @ fits.x, fits.x.T @ fits.y, fits.price(criterion, 0.0, 0)
    shortlist: list[tuple[int, ...]] = []
    for size in range(1, design.width + 1) if k is None else [min(k, design.width)]:
        subsets = np.array(list(combinations(range(design.width), size)))
        widths = fits.sizes[subsets].sum(axis=1)
        for width in np.unique(widths[widths < fits.rows - 1]):
            alike, explained = subsets[widths == width], []
            for chunk in np.array_split(alike, 1 + len(alike) * (width**2 + design.width) // 2_000_000):
                member = np.zeros((len(chunk), design.width), dtype=bool)
                np.put_along_axis(member, chunk, True, axis=1)
                inside = np.nonzero(member[:, fits.owners])[1].reshape(len(chunk), width)
                weights = linear.solve(gram[inside[:, :, None], inside[:, None, :]], scores[inside])
                explained.append((weights * scores[inside]).sum(axis=(1, 2)))
            best = np.argsort(-np.concatenate(explained).round(9), kind="stable")[: SHORTLIST if target.classes else 1]
            shortlist += map(tuple, alike[best].tolist())
    best_subset = min(
        shortlist, key=lambda columns: fits.fit(columns).deviance + price[list(columns)].sum(), default=()
    )
    return np.array(best_subset, dtype=np.intp)


def rfe(design: Design, target: Target, k: int | None) -> Indices:
    """Weights come from ridge, or logistic regression, with a penalty of 1 on standardized columns."""
    x, owners = encoded(design)
    x, alive, wanted = standardized(x), np.ones(design.width, dtype=bool), k or max(design.width // 2, 1)
    while (left := int(alive.sum())) > wanted:
        inside = alive[owners]
        if target.classes:
            weights = linear.logistic(x[:, inside], target.codes, target.classes, 1.0)[1:]
            weights = np.column_stack([np.zeros(len(weights)), weights])
            weights -= weights.mean(axis=1, keepdims=True)
        else:
            weights = linear.least_squares(x[:, inside], target.indicators(), 1.0)[1:]
        weight = np.where(alive, np.bincount(owners[inside], (weights**2).sum(axis=1), design.width), np.inf)
        dropped = max(min(left // 5, left - max(wanted, ONE_AT_A_TIME)), 1)
        alive[np.argsort(weight, kind="stable")[:dropped]] = False
    return np.flatnonzero(alive)
