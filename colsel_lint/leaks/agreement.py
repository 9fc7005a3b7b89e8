"""Whether a feature equals a formula of the target.

Three things must hold. The two agree within the precision at which they are stored. They agree far more often than
the same formula on other rows does. And the formula beats its rivals, such as the same window one row earlier.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.stats import chance
from colsel_lint.stats.arrays import Floats, Mask, order_statistic

FLOAT_ERROR = 1e-6  # relative; covers single precision, and the running sums that libraries use for windows
COARSE_ROUNDING = 0.1  # of the feature's spread; a tolerance that is widened beyond this would fit anything
FEWEST_ROWS = 4
FEWEST_NARROWED_ROWS = 20  # for a claim that holds only on part of the rows, since there are many such parts
FAILURE_WEIGHT = 20  # a row on which a formula fails says far more than a row that it cannot judge

# A run of equal values is one piece of evidence, however long: a sorted factor is a step function, as a maximum is.
FEWEST_RUNS = 5
FEWEST_RESCALED_RUNS = 10
STEP_OVER_TOLERANCE = 3  # a rescaled feature's steps must be this many times its rounding

# Agreement beyond chance is measured by Cohen's kappa. Where matches are common by chance, a good predictor reaches
# a high kappa too. Where they are very rare, even a formula that matches only some rows was used to compute them.
SHUFFLED_VALUES = 2_000  # are compared to learn how often values match by chance
LEAST_KAPPA = 0.95
RARE_MATCH, LEAST_KAPPA_IF_RARE = 0.1, 0.75
VERY_RARE_MATCH, LEAST_KAPPA_IN_PART = 0.02, 0.25
NEAR_MISS = 2  # tolerances; matches must also be this many times as common as such misses

FEWEST_WINS = 5  # rows that the formula explains and a rival does not
FEWEST_ROUNDED_WINS = 15  # within rounding, a good predictor wins now and then too
LOSSES_PER_WIN = 0.1

RESCALED_CORRELATION = 0.99  # below this, no change of scale makes the two equal
ROUNDOFF = 1e-14  # relative; values that vary less are constant
OUTLIER = 10  # times the median error
FITTED_SHARE = 0.8  # of the rows, the closest are used to fit again

RoundingError = Callable[[Floats], Floats | float]  # how far rounding may have moved these values of a feature


class Claim(NamedTuple):
    """The claim that `observed` was computed as `expected`."""

    observed: Floats
    expected: Floats
    own_error: Floats | float  # how far the feature's rounding can move `observed`
    target_error: Floats | float  # how far the target's rounding can move `expected`
    scopes: Sequence[Mask]  # the rows on which it should hold, widest first
    rivals: Sequence[Floats] = ()  # what a harmless feature would hold
    # The formula on other targets, as draws × rows. By default, its own values are shuffled.
    by_chance: Callable[[], Floats] | None = None
    decisive: Mask | bool = True  # the rows on which beating a rival counts
    may_rescale: bool = True
    may_hold_in_part: bool = False  # as when rows were removed or revised afterwards
    fewest_wins: int = FEWEST_WINS
    tries: float = 1e7  # formulas × features × orders, of which this claim is the best


class Agreement(NamedTuple):
    holds: Mask
    fails: Mask
    is_rounded: bool
    scale: float = 1.0  # observed = scale × expected + offset
    offset: float = 0.0

    @property
    def is_rescaled(self) -> bool:
        return (self.scale, self.offset) != (1.0, 0.0)

    @property
    def holds_throughout(self) -> bool:
        return not self.fails.any()

    @property
    def is_partial(self) -> bool:
        return bool(np.count_nonzero(self.holds) < LEAST_KAPPA_IF_RARE * np.count_nonzero(self.holds | self.fails))

    @property
    def score(self) -> int:
        """For choosing among formulas."""
        return int(np.count_nonzero(self.holds)) - FAILURE_WEIGHT * int(np.count_nonzero(self.fails))


def judge(claim: Claim) -> Agreement | None:
    """The closest sense in which the claim holds: as it is, after rounding, or after a change of scale."""
    present = np.isfinite(claim.observed) & np.isfinite(claim.expected)
    best = None
    for place, scope in enumerate(claim.scopes):
        if np.count_nonzero(scope & present) < (FEWEST_NARROWED_ROWS if place else FEWEST_ROWS):
            continue
        for agreement in _agreements(claim, scope & present):
            if agreement.holds_throughout:
                return agreement
            if best is None or agreement.score > best.score:
                best = agreement
    return best


def _agreements(claim: Claim, scope: Mask) -> Iterator[Agreement]:
    size = np.abs(claim.observed)
    float_error = FLOAT_ERROR * (size + order_statistic(size[scope], 0.5))
    spread = claim.observed[scope].std()
    for scale, offset in _scales(claim, scope):
        errors = np.abs(claim.observed - (scale * claim.expected + offset))
        # The target may have been rounded afterwards, and the feature truncated in place of rounded.
        slack = np.minimum(claim.own_error + abs(scale) * claim.target_error, COARSE_ROUNDING * spread)
        for rounding in (claim.own_error, claim.own_error + slack):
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
    """The scale and offset that turn x into y, fitted again without outliers. None unless the fit is close."""
    scope = scope & np.isfinite(x)
    x, y = x[scope], y[scope]
    if len(x) < FEWEST_ROWS:
        return None
    scale, offset, correlation = _line(x, y)
    errors = np.abs(y - scale * x - offset)
    if correlation < RESCALED_CORRELATION or errors.max() > OUTLIER * order_statistic(errors, 0.5):
        closest = errors <= order_statistic(errors, FITTED_SHARE)
        refitted = _line(x[closest], y[closest])
        if refitted[2] > correlation:
            scale, offset, correlation = refitted
    return (scale, offset) if correlation >= RESCALED_CORRELATION else None


def _line(x: Floats, y: Floats) -> tuple[float, float, float]:
    """The regression line's scale and offset, and the size of the correlation."""
    x_mean, y_mean = x.sum() / len(x), y.sum() / len(y)
    x_centred, y_centred = x - x_mean, y - y_mean
    x_squares, y_squares = x_centred @ x_centred, y_centred @ y_centred
    if not (x_squares > len(x) * (ROUNDOFF * x_mean) ** 2 and y_squares > len(y) * (ROUNDOFF * y_mean) ** 2):
        return 0.0, float(y_mean), 0.0
    scale = float(x_centred @ y_centred / x_squares)
    return scale, float(y_mean - scale * x_mean), abs(scale) * math.sqrt(x_squares / y_squares)


def _beats_chance(claim: Claim, agreement: Agreement, scope: Mask, tolerance: Floats) -> bool:
    rows = int(np.count_nonzero(scope))
    share = np.count_nonzero(agreement.holds & scope) / rows
    in_part = claim.may_hold_in_part and not agreement.is_rescaled
    if share < (LEAST_KAPPA_IN_PART if in_part else LEAST_KAPPA_IF_RARE):
        return False
    if not _varies_enough(claim, agreement, scope, tolerance):
        return False
    draws = claim.by_chance()[:, scope] if claim.by_chance else shuffles(claim.expected[scope])
    errors = np.abs(claim.observed[scope] - (agreement.scale * draws + agreement.offset))
    by_chance = (np.count_nonzero(errors <= tolerance[scope]) + 1) / (errors.size + 2)
    kappa = (share - by_chance) / (1 - by_chance)
    least_kappa = LEAST_KAPPA_IF_RARE if by_chance < RARE_MATCH else LEAST_KAPPA
    if in_part and by_chance < VERY_RARE_MATCH and _stands_out(claim, agreement, scope, tolerance):
        least_kappa = LEAST_KAPPA_IN_PART
    free_rows = rows - 2 if agreement.is_rescaled else rows  # a line passes through any two
    is_surprising = chance.of_share(share, by_chance, free_rows) >= math.log(claim.tries) + chance.MARGIN
    return bool(kappa >= least_kappa and is_surprising)


def _varies_enough(claim: Claim, agreement: Agreement, scope: Mask, tolerance: Floats) -> bool:
    """Any two trends or step functions agree after a change of scale, if the tolerance hides their steps."""
    rows = scope & agreement.holds
    steps = np.abs(np.diff(claim.observed[rows]))
    steps = steps[steps > 0]
    runs = len(steps) + 1
    if not agreement.is_rescaled:
        return runs >= FEWEST_RUNS
    if runs < FEWEST_RESCALED_RUNS:
        return False
    return not agreement.is_rounded or bool(np.median(steps) >= STEP_OVER_TOLERANCE * np.median(tolerance[rows]))


def shuffles(values: Floats) -> Floats:
    """Draws × values."""
    draws = min(len(values), 1 + SHUFFLED_VALUES // len(values))
    return np.random.default_rng(0).permuted(np.tile(values, (draws, 1)), axis=1)


def _stands_out(claim: Claim, agreement: Agreement, scope: Mask, tolerance: Floats) -> bool:
    """Whether the matches stand out from the near misses. A good estimate is just as often off by one more step."""
    errors = np.abs(claim.observed - claim.expected)
    near_misses = np.count_nonzero(agreement.fails & (errors <= NEAR_MISS * tolerance))
    return bool(np.count_nonzero(agreement.holds & scope) >= NEAR_MISS * near_misses)


def _beats_rivals(claim: Claim, agreement: Agreement, scope: Mask, tolerance: Floats) -> bool:
    """Only the rows where the two differ can decide: a running maximum equals its lag on nearly every row."""
    fewest_wins = max(claim.fewest_wins, FEWEST_ROUNDED_WINS if agreement.is_rounded else 0)
    for rival in claim.rivals:
        known = scope & np.isfinite(rival)
        if not known.any():
            continue
        lines = [(agreement.scale, agreement.offset)]
        if (agreement.is_rounded or agreement.is_rescaled) and (own_line := _fit_line(rival, claim.observed, scope)):
            lines.append(own_line)
        for scale, offset in lines:
            explained = np.abs(claim.observed - (scale * rival + offset)) <= tolerance
            wins = np.count_nonzero(known & claim.decisive & agreement.holds & ~explained)
            losses = np.count_nonzero(known & agreement.fails & explained)
            if wins < fewest_wins or losses > LOSSES_PER_WIN * wins:
                return False
    return True
