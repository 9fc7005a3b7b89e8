"""Least squares for formulas that fail on a few rows. Predictors are rows of a matrix, with no missing values."""

from dataclasses import dataclass

import numpy as np

from colsel_lint.stats.arrays import Floats, Mask, order_statistic

TYPICAL = 0.75  # the share of rows that a trimmed fit answers for
FLOAT_NOISE = 1e-11
NEGLIGIBLE = 1e-4  # of the spread: where no error is larger, trimming would only cost a sparse column its rows
OUTLYING, AGREEING = 3.3, 4  # typical errors: beyond the first trimming is tried, and within the second a row is kept
FAR, HIGH_LEVERAGE = 8, 0.3  # mean deviations from the centre, and the hat value, of a row that may pull the fit
TIED_SHARE = 0.05  # of the rows at one value, from which the column may be a dummy
MOST_STEPS, CONVERGED = 8, 0.9  # a step that leaves more of the typical error than this is the last
COLLINEAR = 1e-9  # the least singular value, against the greatest
DRAWS, DRAW_ROWS = 8, 20
NOTHING_LEFT = 1e-9  # of the variance: all terms that fit this well fit equally well


@dataclass(frozen=True)
class Trimmed:
    residuals: Floats
    typical: float  # three quarters of the residuals are smaller
    inliers: Mask


def trimmed_fit(predictors: Floats, y: Floats) -> Trimmed:
    """Fits the best three quarters of the rows, and then takes back every row that agrees with them.

    This is least trimmed squares by concentration steps (Rousseeuw and Van Driessen, 2006), from one start.
    """
    # This runs thousands of times on short arrays, where `vstack` and `mean` cost more than the arithmetic.
    stacked = np.concatenate([predictors, y[None]])
    stacked -= stacked.sum(axis=1, keepdims=True) / len(y)
    sizes = np.abs(stacked).sum(axis=1, keepdims=True) / len(y)
    stacked /= np.where(sizes > 0, sizes, 1)
    design, target, size = stacked.copy(), stacked[-1], float(sizes[-1, 0])
    design[-1] = 1

    def refit(rows: Mask) -> tuple[Floats, float]:
        kept = design.compress(rows, axis=1)
        return judged(target - np.linalg.solve(_gram(kept), kept @ target[rows]) @ design)

    def judged(residuals: Floats) -> tuple[Floats, float]:
        return residuals, max(order_statistic(np.abs(residuals), TYPICAL), FLOAT_NOISE)

    residuals, typical = refit(np.ones(len(y), bool))
    largest = np.abs(residuals).max()
    if largest < NEGLIGIBLE * order_statistic(np.abs(np.diff(target)), 0.5):
        return Trimmed(residuals * size, typical * size, np.ones(len(y), bool))
    # A far row can pull the fit onto itself, so small residuals alone do not show that there is no outlier.
    distances = np.abs(stacked).max(axis=0)
    leverages = np.einsum("ij,ij->j", np.linalg.inv(_gram(design)) @ design, design)
    is_pulled = distances.max() > FAR or leverages.max() > max(HIGH_LEVERAGE, 4 * len(design) / len(y))
    if typical > FLOAT_NOISE and (largest > OUTLYING * typical or is_pulled):
        # Gentle trimming first, as it keeps the rare levels of a set of dummies, which would pass for outliers.
        if np.count_nonzero(target == target[0]) > TIED_SHARE * len(y):
            for _ in range(2):
                residuals, typical = refit(np.abs(residuals) <= max(3 * typical, np.abs(residuals).max() / 2))
        is_central = (distances <= order_statistic(distances, 0.9)) & (leverages <= order_statistic(leverages, 0.9))
        tried, tried_typical = refit(is_central)
        for _ in range(MOST_STEPS):
            before = tried_typical
            tried, tried_typical = refit(np.abs(tried) <= tried_typical)
            if tried_typical > CONVERGED * before:
                break
        if tried_typical < typical:
            residuals, typical = refit(np.abs(tried) <= AGREEING * tried_typical)
    return Trimmed(residuals * size, typical * size, np.abs(residuals) <= AGREEING * typical)


def _gram(design: Floats) -> Floats:
    """Cross-products, with just enough on the diagonal that collinear predictors can be solved."""
    gram: Floats = design @ design.T
    diagonal = gram.reshape(-1)[:: len(gram) + 1]
    diagonal *= 1 + 1e-13
    diagonal += 1e-20
    return gram


@dataclass(frozen=True)
class Estimate:
    """Slopes, and last the fitted value at `centres`. `covariance` is in units of `errors`, to keep it in range."""

    values: Floats
    centres: Floats
    errors: Floats
    covariance: Floats

    @property
    def intercept(self) -> float:
        return float(self.values[-1] - self.values[:-1] @ self.centres)


def least_squares(predictors: Floats, y: Floats) -> Estimate | None:
    """None if the predictors are collinear or the rows too few."""
    count, rows = predictors.shape
    centres = predictors.mean(axis=1)
    centred = predictors - centres[:, None]
    sizes = np.abs(centred).max(axis=1)
    if rows < count + 2 or not sizes.all():
        return None
    left, singular, right = np.linalg.svd((centred / sizes[:, None]).T, full_matrices=False)
    if singular[-1] < COLLINEAR * singular[0]:
        return None
    slopes = right.T @ (left.T @ (y - y.mean()) / singular) / sizes
    residuals = y - y.mean() - slopes @ centred
    # Float error does not average out over rows, as noise does.
    float_error = 1e-15 * (np.abs(y).max() + np.abs(slopes) @ np.abs(predictors).max(axis=1)) * np.sqrt(rows)
    sigma = max(float(np.sqrt(residuals @ residuals / (rows - count - 1))), float_error, 1e-300)
    covariance = np.zeros((count + 1, count + 1))
    covariance[:-1, :-1] = (right.T / singular**2) @ right
    covariance[-1, -1] = 1 / rows
    return Estimate(np.append(slopes, y.mean()), centres, sigma / np.append(sizes, 1), covariance)


def fewest_predictors(predictors: Floats, y: Floats) -> list[int]:
    """A small set of the predictors that fits as well as all of them: added while they help, then pruned."""
    stacked = np.vstack([predictors, y])
    stacked -= stacked.mean(axis=1, keepdims=True)
    sizes = np.abs(stacked).max(axis=1, keepdims=True)
    factor = np.asarray(np.linalg.qr((stacked / np.where(sizes > 0, sizes, 1)).T, mode="r"))
    columns, target = factor[:, :-1], factor[:, -1]
    floor = 1e-22 * float(target @ target)

    rest, residual, lengths = columns.copy(), target.copy(), (columns**2).sum(axis=0)
    chosen: list[int] = []
    while residual @ residual > floor:
        free = (rest**2).sum(axis=0)
        gains = np.where(free > 1e-18 * lengths, (residual @ rest) ** 2 / np.where(free > 0, free, 1), 0)
        best = int(np.argmax(gains >= gains.max() * (1 - 1e-9)))  # the first of equals
        if gains[best] <= 0:
            break
        chosen.append(best)
        direction = rest[:, best] / np.sqrt(free[best])
        residual -= direction * (direction @ residual)
        rest -= np.outer(direction, direction @ rest)

    noticeable = max(16 / max(len(y) - len(chosen) - 1, 1), 0.1)
    while chosen:
        inverse = np.linalg.pinv(columns[:, chosen], rcond=1e-13)
        slopes = inverse @ target
        residual = target - columns[:, chosen] @ slopes
        losses = slopes**2 / (inverse**2).sum(axis=1)
        if losses.min() > noticeable * (residual @ residual) + floor:
            break
        del chosen[int(losses.argmin())]
    return sorted(chosen)


def best_terms(
    terms: Floats, y: Floats, bits: Floats, given: tuple[int, ...] = (), least_r2: float = -1
) -> list[tuple[int, ...]]:
    """The best single term and pair of terms, beside any `given`, on each of a few small sets of rows.

    One of the sets is likely free of typos, and there the true terms fit perfectly. Each term must pay for its `bits`.
    """
    picks = np.resize(np.arange(len(y)), (DRAWS if len(y) > DRAW_ROWS else 1, min(DRAW_ROWS, len(y))))
    stacked = np.vstack([terms, y])[:, picks].transpose(1, 0, 2)
    stacked = np.where(np.isnan(stacked).any(axis=2, keepdims=True), 0, stacked)
    stacked -= stacked.mean(axis=2, keepdims=True)
    stacked /= np.maximum(np.abs(stacked).max(axis=2, keepdims=True), 1e-300)
    for index in (*given, None):
        lengths = np.sqrt((stacked**2).sum(axis=2, keepdims=True))
        stacked /= np.where(lengths > 100 * COLLINEAR, lengths, np.inf)
        if index is not None:
            stacked -= stacked @ stacked[:, index, :, None] * stacked[:, None, index]
    # Description length, as a factor on the share of the variance that is left.
    factors = 2.0 ** (2 * bits / DRAW_ROWS)
    found: dict[tuple[int, ...], None] = {}
    for draw in stacked:
        alone, between = draw[:-1] @ draw[-1], draw[:-1] @ draw[:-1].T
        left_by_one = 1 - alone**2
        left_by_two = left_by_one[:, None] - (alone - between * alone[:, None]) ** 2 / (1 + 1e-10 - between**2)
        if 1 - left_by_two.min() >= least_r2:
            single = (np.maximum(left_by_one, NOTHING_LEFT) * factors).argmin()
            pair = (np.maximum(left_by_two, NOTHING_LEFT) * factors * factors[:, None]).argmin()
            for chosen in ([int(single)], divmod(int(pair), len(terms))):
                found[tuple(sorted({*given, *chosen}))] = None
    return list(found)
