"""Least squares and logistic regression in numpy: a replay fits thousands, and scikit-learn takes long to import."""

from dataclasses import dataclass

import numpy as np

from colsel_lint.experiments.design import centre_and_scale
from colsel_lint.stats.arrays import Floats, Indices

JITTER = 1e-10  # relative to the diagonal: lets exact relations and separated classes through a solve
NEWTON_STEPS = 30


def solve(gram: Floats, right: Floats) -> Floats:
    """Solves symmetric, possibly singular, systems; stacks of them too."""
    steadied = gram.copy()
    each = np.arange(gram.shape[-1])
    diagonal = gram[..., each, each]
    steadied[..., each, each] = np.where(diagonal > 0, diagonal * (1 + JITTER), 1.0)
    return np.linalg.solve(steadied, right).astype(np.float64, copy=False)


def independent_columns(standard: Floats) -> Indices:
    """Those that are not constant, nor a combination of the columns before them."""
    gram = standard.T @ standard / len(standard) + 1e-11 * np.eye(standard.shape[1])
    return np.flatnonzero(np.linalg.cholesky(gram).diagonal() ** 2 > 1e-8)


def least_squares(x: Floats, y: Floats, alpha: float = 0.0) -> Floats:
    """Ridge weights for the columns of `y`. The first row is the intercept, which is not penalised."""
    centre, y_centre = x.mean(axis=0), y.mean(axis=0)
    x = x - x[:1]  # makes a constant column exactly zero
    x -= x.mean(axis=0)
    y = y - y_centre
    wide = x.shape[1] >= len(x)
    gram = x @ x.T if wide else x.T @ x
    gram.flat[:: len(gram) + 1] += alpha
    slopes = x.T @ solve(gram, y) if wide else solve(gram, x.T @ y)
    return np.vstack([y_centre - centre @ slopes, slopes])


def best_ridge_alpha(x: Floats, y: Floats) -> float:
    """The penalty with the least leave-one-out error, for centred columns."""
    rows, y = len(x), y - y.mean()
    if x.shape[1] < rows:
        spectrum, axes = np.linalg.eigh(x.T @ x)
        basis = x @ axes
    else:
        spectrum, axes = np.linalg.eigh(x @ x.T)
        basis = axes * np.sqrt(spectrum.clip(0))
    alphas = np.logspace(-2, 6, 17)
    shrunk = 1 / (spectrum.clip(0)[:, None] + alphas)
    residuals = y[:, None] - basis @ (shrunk * (basis.T @ y)[:, None])
    leverage = basis**2 @ shrunk + 1 / rows
    return float(alphas[np.argmin(((residuals / (1 - leverage)) ** 2).sum(axis=0))])


@dataclass(frozen=True)
class Logistic:
    weights: Floats  # columns × (classes − 1): the first class is the baseline
    probabilities: Floats  # rows × (classes − 1)
    deviance: float
    converged: bool


def class_probabilities(logits: Floats) -> Floats:
    """From the logits of all classes but the first."""
    odds = np.vstack([np.zeros(len(logits)), logits.T])
    odds = np.exp(odds - odds.max(axis=0))
    probabilities: Floats = (odds / odds.sum(axis=0)).T
    return probabilities


def information(x: Floats, probabilities: Floats) -> Floats:
    """The Fisher information of logistic weights, laid out class by class."""
    others = probabilities.shape[1]
    if others == 1:
        weighted = x * np.sqrt(probabilities * (1 - probabilities))
        return weighted.T @ weighted
    spread = (probabilities[:, :, None] * x[:, None, :]).reshape(len(x), -1)
    matrix: Floats = -spread.T @ spread
    for index in range(others):
        block = slice(index * x.shape[1], (index + 1) * x.shape[1])
        matrix[block, block] += spread[:, block].T @ x
    return matrix


def newton(
    x: Floats, codes: Indices, classes: int, penalty: Floats | None = None, start: Floats | None = None
) -> Logistic:
    """Maximum likelihood. The first column of `x` is the constant; `penalty` is an L2 strength for each column."""
    others = classes - 1
    wanted = (codes[:, None] == np.arange(1, classes)).astype(float)
    # With several classes scikit-learn penalises weights that sum to zero. This is the same, for a baseline class.
    coupling = np.eye(others) - (1 / classes if others > 1 else 0)
    ridge = np.kron(coupling, np.diag(np.zeros(x.shape[1]) if penalty is None else penalty))

    def at(weights: Floats) -> tuple[Floats, float, float]:
        logits = (x @ weights).clip(-300, 300)
        odds = np.exp(logits)
        total = 1 + (odds if others == 1 else odds.sum(axis=1, keepdims=True))
        deviance = 2 * float(np.log(total).sum() - np.vdot(wanted, logits))
        return odds / total, deviance, deviance + float(weights.T.ravel() @ ridge @ weights.T.ravel())

    if start is None:
        counts = np.bincount(codes, minlength=classes) + 1e-3
        start = np.zeros((x.shape[1], others))
        start[0] = np.log(counts[1:] / counts[0])
    weights = start
    probabilities, deviance, loss = at(weights)
    for _ in range(NEWTON_STEPS):
        gradient = (x.T @ (wanted - probabilities)).T.ravel() - ridge @ weights.T.ravel()
        direction = solve(information(x, probabilities) + ridge, gradient)
        step = direction.reshape(others, -1).T
        for length in 0.5 ** np.arange(20):
            trial = at(weights + length * step)
            if trial[2] <= loss + 1e-9:
                break
        else:
            break
        weights, (probabilities, deviance, loss) = weights + length * step, trial
        if gradient @ direction < 1e-3:  # what the last step gained; the next would gain about its square
            return Logistic(weights, probabilities, deviance, converged=True)
    return Logistic(weights, probabilities, deviance, converged=False)


def with_constant(x: Floats) -> Floats:
    joined = np.empty((len(x), x.shape[1] + 1), order="F")
    joined[:, 0], joined[:, 1:] = 1.0, x
    return joined


def logistic(x: Floats, codes: Indices, classes: int, alpha: float = 0.0) -> Floats:
    """Weights in the columns' own units, the intercept first. `alpha` is scikit-learn's 1 / C."""
    centre, scale = centre_and_scale(x)
    if x.shape[1] > len(x):  # the solution lies in the span of the rows, which is smaller
        centred = x - centre
        spectrum, axes = np.linalg.eigh(centred @ centred.T)
        real = spectrum > 1e-12 * spectrum[-1]
        axes, lengths = axes[:, real], np.sqrt(spectrum[real])
        reduced = logistic(axes * lengths, codes, classes, alpha)
        intercept, slopes = reduced[0], centred.T @ (axes / lengths @ reduced[1:])
    else:
        penalty = np.append(0.0, alpha / scale**2 + 1e-8)
        weights = newton(with_constant((x - centre) / scale), codes, classes, penalty).weights
        intercept, slopes = weights[0], weights[1:] / scale[:, None]
    return np.vstack([intercept - centre @ slopes, slopes])
