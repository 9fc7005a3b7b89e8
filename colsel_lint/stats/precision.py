"""The precision at which a column's values were stored. An equation holds to rounding when this explains its errors."""

from typing import NamedTuple

import numpy as np

from colsel_lint.stats.arrays import Floats, Mask, order_statistic

MOST_DIGITS = 13  # beyond these, rounding cannot be told from float error
DOUBLE_ERROR = 4e-16  # the relative error of a decimal number that is held as a 64-bit float
SINGLE_ERROR, SINGLE_DIGITS = 1.3e-7, 5  # the same for 32 bits, and the digits that can be trusted there
SINGLE_STEP = 2e-6  # relative: what a few steps of 32-bit arithmetic leave
INSPECTED_VALUES = 200  # enough to measure the shares below
NEARLY_ALL = 0.97  # a few odd values, such as imputed means, do not hide how the rest were stored
# A second, coarser precision needs this share of the values, and must lie so far from the first that chance is out.
LEAST_COARSE_SHARE, LEAST_COARSE_RATIO = 0.04, 1_000
# A step that is no power of ten must divide so many distances between neighbouring values, each to within this share
# of itself. Distances of very many steps are ignored, as the step's own float error adds up over them.
FEWEST_GRID_DISTANCES, GRID_SLACK, MOST_GRID_STEPS = 20, 1e-3, 1_000
COARSER = 1.5  # times another step. Steps differ by a factor of 2 at least, so this is only room for float error

_RELATIVE_STEPS = np.logspace(0, -MOST_DIGITS, MOST_DIGITS + 1)


class Precision(NamedTuple):
    step: float = 0.0  # values are multiples of this
    relative: float = 0.0  # or keep so many significant digits: 0.001 for four
    coarse_step: float = 0.0  # of some rows, in a file that mixes precisions

    def half_step(self, values: Floats) -> Floats | float:
        """The most that rounding can have moved each value."""
        steps: Floats | float = self.step
        if self.relative:
            with np.errstate(divide="ignore"):
                steps = np.maximum(steps, 10 ** np.floor(np.log10(np.abs(values))) * self.relative)
        if self.coarse_step:
            is_coarse = _multiples(values, np.array([self.coarse_step]), DOUBLE_ERROR)[0]
            steps = np.maximum(steps, is_coarse * self.coarse_step)
        return steps / 2


def precision_of(values: Floats) -> Precision:
    """Judged on the distinct values other than zero."""
    distinct = np.unique(values)
    distinct = distinct[np.isfinite(distinct) & (distinct != 0)]
    if not len(distinct):
        return Precision()
    inspected = np.ascontiguousarray(distinct[:: len(distinct) // INSPECTED_VALUES + 1])
    is_single = _were_singles(inspected)
    error, most_digits = (SINGLE_ERROR, SINGLE_DIGITS) if is_single else (DOUBLE_ERROR, MOST_DIGITS)
    exponents = np.floor(np.log10(np.abs(inspected)))

    steps = 10 ** (order_statistic(exponents, 0.5) - np.arange(-1, most_digits))
    step = _first(steps, _multiples(inspected, steps, error).sum(axis=1) >= NEARLY_ALL * len(inspected))

    relative_steps = _RELATIVE_STEPS[: most_digits + 1]
    fits_all = _multiples(inspected / 10**exponents, relative_steps, 2 * error).all(axis=1)
    relative = _first(relative_steps, np.asarray(fits_all))
    if is_single and not relative:
        relative = SINGLE_STEP
    if 10 ** exponents.max() * relative <= COARSER * step:  # the decimals already explain it
        relative = 0.0

    coarse_step = 0.0 if relative else _coarse_step(inspected, steps, step)
    grid = 0.0 if _is_clock(values, distinct) else _grid(distinct)
    return Precision(grid if grid > COARSER * step else step, relative, coarse_step)


def _were_singles(values: Floats) -> bool:
    """Values that once passed through 32-bit floats keep that precision, however many digits were printed since."""
    mantissas = np.frexp(values)[0]
    fit = np.abs(mantissas.astype(np.float32) - mantissas) < 10.0**-MOST_DIGITS
    # Whole numbers, halves and other binary fractions fit in 32 bits by nature.
    return bool(np.count_nonzero(fit) > NEARLY_ALL * len(values) and (values * 1024 % 1).any())


def _coarse_step(values: Floats, steps: Floats, step: float) -> float:
    """With one precision, each decimal less fits a tenth as many values. With two, the share stays level a while."""
    candidates = np.count_nonzero(steps >= LEAST_COARSE_RATIO * max(step, steps[-1] / 10))
    if not candidates:
        return 0.0
    steps = steps[: candidates + 1]
    can_tell = np.abs(values) < steps[:, None] * 10.0 ** (MOST_DIGITS - 1)
    shares = (_multiples(values, steps, DOUBLE_ERROR) & can_tell).sum(axis=1) / len(values)
    return _first(steps, (shares[:-1] > shares[1:] / 2) & (shares[:-1] >= LEAST_COARSE_SHARE))


def _first(values: Floats, chosen: Mask) -> float:
    place = chosen.argmax()
    return float(values[place]) if chosen[place] else 0.0


def _multiples(values: Floats, steps: Floats, error: float) -> Mask:
    """For each step, which of the values are multiples of it."""
    ratios = np.abs(values) / steps[:, None]
    multiples: Mask = np.abs(ratios - np.rint(ratios)) <= 2 * error * ratios
    return multiples


def _is_clock(values: Floats, distinct: Floats) -> bool:
    """Whether the values advance by one step and never repeat. Rounding to that step would have left ties."""
    distances = np.diff(distinct)
    has_ties = np.count_nonzero(np.isfinite(values) & (values != 0)) > len(distinct)
    return not has_ties and len(distances) > 0 and order_statistic(distances, 0.5) < COARSER * distances.min()


def _grid(distinct: Floats) -> float:
    """A step that is no power of ten: quarters, fives, or rounded values converted to another unit."""
    distances = distinct[1:] - distinct[:-1]
    if len(distances) < FEWEST_GRID_DISTANCES:
        return 0.0
    step = float(distances.min())
    multiples = distances[distances < MOST_GRID_STEPS * step] / step
    if len(multiples) < FEWEST_GRID_DISTANCES or np.abs(multiples - np.rint(multiples)).max() > GRID_SLACK:
        return 0.0
    return step
