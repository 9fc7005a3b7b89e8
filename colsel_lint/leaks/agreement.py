"""Whether a feature equals a formula of the target: within rounding, beyond chance, and better than its rivals."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Mask, order_statistic

FLOAT_ERROR = 1e-6  # relative; covers single precision and the running sums that libraries use for windows
FEWEST_ROWS = 4
# A run of equal values is one piece of evidence, however long: a sorted factor is a step function, as a maximum is.
FEWEST_RUNS = 5
FEWEST_RESCALED_RUNS = 10
STEP_OVER_TOLERANCE = 3
TABLES_PER_ACCIDENT = 1_000
FEWEST_NARROWED_ROWS = 20  # for a claim that holds only on part of the rows, since there are many such parts
SHUFFLED_VALUES = 2_000  # are compared to learn how often values match by chance
COARSE_ROUNDING = 0.1  # of the feature's spread; a tolerance that is widened beyond this would fit anything
# Cohen's kappa. Where equal values are rare by chance, most rows are proof; else a good predictor reaches that too.
RARE_MATCH = 0.1
LEAST_KAPPA_IF_RARE = 0.75
LEAST_KAPPA = 0.95
# A sum of several targets that is matched exactly on some rows was computed so, before rows were removed or revised.
VERY_RARE_MATCH = 0.02
LEAST_KAPPA_IN_PART = 0.25
NEAR_MISS = 2  # tolerances
FAILURE_WEIGHT = 20  # a row on which a formula fails says far more than a row that it cannot judge
FEWEST_WINS = 5  # rows that the formula explains and a rival does not
FEWEST_ROUNDED_WINS = 15  # within rounding, a good predictor wins now and then too
LOSSES_PER_WIN = 0.1
RESCALED_CORRELATION = 0.99  # below this, no change of scale makes the two equal
OUTLIER = 10  # times the median error
FITTED_SHARE = 0.8  # of the rows, the closest are used to fit the scale again


@dataclass(frozen=True, kw_only=True)
class Claim:
    """That `observed` was computed as `expected`."""

    observed: Floats
    expected: Floats
    own_error: Floats | float  # how far the feature's rounding can move `observed`
    target_error: Floats | float  # how far the target's rounding can move `expected`
    scopes: Sequence[Mask]  # the rows on which it should hold, widest first
    rivals: Sequence[Floats] = ()  # what a harmless feature would hold, such as the same window one row earlier
    # The formula on other targets, one row for each draw. By default its values are shuffled.
    decoys: Callable[[], Floats] | None = None
    decisive: Mask | bool = True  # the rows on which beating a rival counts
    may_rescale: bool = True
    may_hold_in_part: bool = False
    fewest_wins: int = FEWEST_WINS
    tries: float = 1e7  # formulas × features × orders, of which this claim is the best


@dataclass(frozen=True)
class Agreement:
    holds: Mask
    fails: Mask
    is_rounded: bool
    scale: float = 1.0  # observed = scale × expected + offset
    offset: float = 0.0

    @property
    def is_rescaled(self) -> bool:
        return (self.scale, self.offset) != (1.0, 0.0)

    @property
    def is_partial(self) -> bool:
        return bool(np.count_nonzero(self.holds) < LEAST_KAPPA_IF_RARE * np.count_nonzero(self.holds | self.fails))

    @property
    def score(self) -> int:
        """For choosing among formulas."""
        return int(np.count_nonzero(self.holds)) - FAILURE_WEIGHT * int(np.count_nonzero(self.fails))

    @property
    def merit(self) -> tuple[bool, bool, int, bool]:
        """Likewise, with a formula that holds throughout and as it is before any other."""
        return not self.fails.any(), not self.is_rescaled, self.score, not self.is_rounded


def judge(claim: Claim) -> Agreement | None:
    """The closest sense in which the claim holds: as it is, after rounding, or after a change of scale."""
    present = np.isfinite(claim.observed) & np.isfinite(claim.expected)
    best = None
    for scope in claim.scopes:
        if scope is not claim.scopes[0] and np.count_nonzero(scope & present) < FEWEST_NARROWED_ROWS:
            continue
        for agreement in _agreements(claim, scope & present):
            if not agreement.fails.any():
                return agreement
            if best is None or agreement.score > best.score:
                best = agreement
    return best


def _agreements(claim: Claim, scope: Mask) -> Iterator[Agreement]:
    if np.count_nonzero(scope) < FEWEST_ROWS:
        return
    size = np.abs(claim.observed)
    float_error = FLOAT_ERROR * (size + order_statistic(size[scope], 0.5))
    spread = claim.observed[scope].std()
    for scale, offset in _scales(claim, scope):
        # The target may have been rounded afterwards, and the feature cut off in place of rounded.
        slack = np.minimum(claim.own_error + abs(scale) * claim.target_error, COARSE_ROUNDING * spread)
        for rounding in (claim.own_error, claim.own_error + slack):
            errors = np.abs(claim.observed - (scale * claim.expected + offset))
            tolerance = rounding + float_error
            holds = errors <= tolerance
            is_rounded = bool((errors > float_error)[holds].any())
            agreement = Agreement(holds, scope & ~holds, is_rounded, scale, offset)
            if _beats_chance(claim, agreement, scope, tolerance) and _beats_rivals(claim, agreement, scope, tolerance):
                yield agreement


def _scales(claim: Claim, scope: Mask) -> Iterator[tuple[float, float]]:
    yield 1.0, 0.0
    if claim.may_rescale and (line := _fit_line(claim.expected, claim.observed, scope)):
        yield line


def _fit_line(x: Floats, y: Floats, scope: Mask) -> tuple[float, float] | None:
    """Least squares, and again without the rows that fit worst. None unless those that remain lie close to it."""
    scope = scope & np.isfinite(x)
    x, y = x[scope], y[scope]
    if len(x) < FEWEST_ROWS:
        return None
    slope, intercept, correlation = _least_squares(x, y)
    errors = np.abs(y - slope * x - intercept)
    if correlation < RESCALED_CORRELATION or errors.max() > OUTLIER * order_statistic(errors, 0.5):
        closest = errors <= order_statistic(errors, FITTED_SHARE)
        again = _least_squares(x[closest], y[closest])
        if again[2] > correlation:
            slope, intercept, correlation = again
    return (slope, intercept) if correlation >= RESCALED_CORRELATION else None


def _least_squares(x: Floats, y: Floats) -> tuple[float, float, float]:
    """The slope, the intercept and the size of the correlation."""
    if x.min() == x.max() or y.min() == y.max():
        return 0.0, float(y[0]), 0.0
    x_centred, y_centred = x - x.mean(), y - y.mean()
    slope = float(x_centred @ y_centred / (x_centred @ x_centred))
    return (
        slope,
        float(y.mean() - slope * x.mean()),
        abs(slope) * math.sqrt((x_centred @ x_centred) / (y_centred @ y_centred)),
    )


def _beats_chance(claim: Claim, agreement: Agreement, scope: Mask, tolerance: Floats) -> bool:
    rows = int(np.count_nonzero(scope))
    share = np.count_nonzero(agreement.holds & scope) / rows
    in_part = claim.may_hold_in_part and not agreement.is_rescaled
    if share < (LEAST_KAPPA_IN_PART if in_part else LEAST_KAPPA_IF_RARE):
        return False
    if not _varies_enough(claim, agreement, scope, tolerance):
        return False
    decoys = claim.decoys()[:, scope] if claim.decoys else _shuffles(claim.expected[scope])
    errors = np.abs(claim.observed[scope] - (agreement.scale * decoys + agreement.offset))
    by_chance = (np.count_nonzero(errors <= tolerance[scope]) + 1) / (errors.size + 2)
    kappa = (share - by_chance) / (1 - by_chance)
    free_rows = rows - 2 * agreement.is_rescaled  # a line passes through any two
    least_kappa = LEAST_KAPPA_IF_RARE if by_chance < RARE_MATCH else LEAST_KAPPA
    if in_part and by_chance < VERY_RARE_MATCH and _stands_out(claim, agreement, scope, tolerance):
        least_kappa = LEAST_KAPPA_IN_PART
    is_surprising = chance.of_share(share, by_chance, free_rows) >= math.log(claim.tries * TABLES_PER_ACCIDENT)
    return bool(kappa >= least_kappa and is_surprising)


def _varies_enough(claim: Claim, agreement: Agreement, scope: Mask, tolerance: Floats) -> bool:
    """Any two trends or step functions agree after a change of scale, if the tolerance hides their steps."""
    rows = scope & agreement.holds
    steps = np.abs(np.diff(claim.observed[rows]))
    steps = steps[steps > 0]
    if not agreement.is_rescaled:
        return len(steps) + 1 >= FEWEST_RUNS
    if len(steps) + 1 < FEWEST_RESCALED_RUNS:
        return False
    return not agreement.is_rounded or bool(np.median(steps) >= STEP_OVER_TOLERANCE * np.median(tolerance[rows]))


def _shuffles(values: Floats) -> Floats:
    times = min(len(values), 1 + SHUFFLED_VALUES // len(values))
    return np.random.default_rng(0).permuted(np.tile(values, (times, 1)), axis=1)


def _stands_out(claim: Claim, agreement: Agreement, scope: Mask, tolerance: Floats) -> bool:
    """Whether the matches stand out from the near misses. A good estimate is just as often off by one more step."""
    errors = np.abs(claim.observed - claim.expected)
    near_misses = np.count_nonzero(agreement.fails & (errors <= NEAR_MISS * tolerance))
    return bool(np.count_nonzero(agreement.holds & scope) >= NEAR_MISS * near_misses)


def _beats_rivals(claim: Claim, agreement: Agreement, scope: Mask, tolerance: Floats) -> bool:
    """A running maximum equals its shifted twin on nearly every row, so only the rows where they differ can decide."""
    fewest_wins = max(claim.fewest_wins, FEWEST_ROUNDED_WINS if agreement.is_rounded else 0)
    for rival in claim.rivals:
        lines = [(agreement.scale, agreement.offset)]
        if (agreement.is_rounded or agreement.is_rescaled) and (own_line := _fit_line(rival, claim.observed, scope)):
            lines.append(own_line)
        known = scope & np.isfinite(rival)
        for scale, offset in lines if known.any() else ():
            explained = np.abs(claim.observed - (scale * rival + offset)) <= tolerance
            wins = np.count_nonzero(known & claim.decisive & agreement.holds & ~explained)
            losses = np.count_nonzero(known & agreement.fails & explained)
            if wins < fewest_wins or losses > LOSSES_PER_WIN * wins:
                return False
    return True


def correlations(rows: Floats, others: Floats, least_surprise: float = 0.0) -> Floats:
    """The size of the correlation of each row of one matrix with each of another, where both have values.

    It is 0 where minus the log of its p-value is below `least_surprise`.
    """
    (x, has_x), (y, has_y) = _centred(rows), _centred(others)
    counts = has_x @ has_y.T
    pairs = np.maximum(counts, 1)
    x_sums, y_sums = x @ has_y.T, has_x @ y.T
    x_squares, y_squares = (x * x) @ has_y.T, has_x @ (y * y).T
    x_spread, y_spread = x_squares - x_sums**2 / pairs, y_squares - y_sums**2 / pairs
    varies = (x_spread > 1e-9 * x_squares) & (y_spread > 1e-9 * y_squares) & (counts >= 2 * FEWEST_ROWS)
    covariances = np.abs(x @ y.T - x_sums * y_sums / pairs)
    sizes = np.where(varies, covariances / np.sqrt(np.where(varies, x_spread * y_spread, 1)), 0.0)
    if least_surprise:
        least = np.sqrt(1 - np.exp(-2 * least_surprise / np.maximum(np.arange(rows.shape[1] + 1) - 2, 1)))
        sizes[sizes < least[counts.astype(np.intp)]] = 0
    return sizes


def _centred(matrix: Floats) -> tuple[Floats, Floats]:
    """Each row less its mean, with 0 for missing values; and 1 where it has a value."""
    present = np.isfinite(matrix)
    filled = np.where(present, matrix, 0.0)
    filled /= np.abs(filled).max(axis=1, keepdims=True, initial=1e-300)  # so that no square overflows
    filled -= filled.sum(axis=1, keepdims=True) / np.maximum(present.sum(axis=1, keepdims=True), 1)
    filled *= present
    return filled, present.astype(np.float64)
