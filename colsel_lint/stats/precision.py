"""The precision at which a column's values were stored. An equation holds to rounding when this explains its errors."""

from dataclasses import dataclass

import numpy as np

from colsel_lint.stats.arrays import Floats, Mask, order_statistic

MOST_DIGITS = 13  # beyond these, rounding cannot be told from float error
DOUBLE_ERROR = 4e-16  # relative error of a decimal number held as a 64-bit float
SINGLE_ERROR, SINGLE_DIGITS = 1.3e-7, 5  # the same for 32 bits, and the digits that can be trusted there
SINGLE_STEP = 2e-6  # relative: what a few steps of 32-bit arithmetic leave
INSPECTED_VALUES = 200
NEARLY_ALL = 0.97  # a few odd values, such as imputed means, do not hide how the rest were stored
# A second, coarser precision needs this share of the values, and must lie so far from the first that chance is out.
LEAST_COARSE_SHARE, LEAST_COARSE_RATIO = 0.04, 1_000
FEWEST_GRID_GAPS, MOST_GRID_STEPS, GRID_SLACK = 20, 1_000, 1e-3  # to recognise a step that is no power of ten


@dataclass(frozen=True)
class Precision:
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
    distinct = np.unique(values[np.isfinite(values) & (values != 0)])
    if not len(distinct):
        return Precision()
    some = distinct[:: len(distinct) // INSPECTED_VALUES + 1]
    is_single = _were_singles(some)
    error, most_digits = (SINGLE_ERROR, SINGLE_DIGITS) if is_single else (DOUBLE_ERROR, MOST_DIGITS)
    powers = np.floor(np.log10(np.abs(some)))

    steps = 10 ** (order_statistic(powers, 0.5) - np.arange(-1, most_digits))
    shares = _multiples(some, steps, error).mean(axis=1)
    step = _first(steps, shares >= NEARLY_ALL)

    digits = np.logspace(0, -most_digits, most_digits + 1)
    relative = _first(digits, np.asarray(_multiples(some / 10**powers, digits, 2 * error).all(axis=1)))
    relative = relative or (SINGLE_STEP if is_single else 0.0)
    if 10 ** powers.max() * relative <= step * 1.5:  # the decimals already explain it
        relative = 0.0
    coarse_step = 0.0 if relative else _coarse_step(some, steps, step)
    grid = _grid(distinct)
    return Precision(grid if grid > 1.5 * step else step, relative, coarse_step)


def _were_singles(values: Floats) -> bool:
    """Values that once passed through 32-bit floats keep that precision, however many digits were printed since."""
    mantissas = np.frexp(values)[0]
    fit = np.abs(mantissas.astype(np.float32) - mantissas) < 10.0**-MOST_DIGITS
    are_round = not (values * 1024 % 1).any()  # whole numbers and halves fit in 32 bits by nature
    return bool(fit.mean() > NEARLY_ALL) and not are_round


def _coarse_step(values: Floats, steps: Floats, step: float) -> float:
    """With one precision, each decimal less fits a tenth as many values. With two, the share stays level a while."""
    can_tell = np.abs(values) < steps[:, None] * 10.0 ** (MOST_DIGITS - 1)
    shares = (_multiples(values, steps, DOUBLE_ERROR) & can_tell).mean(axis=1)
    is_level = shares > np.append(shares[1:], shares[-1]) / 2
    return _first(
        steps, is_level & (shares >= LEAST_COARSE_SHARE) & (steps >= LEAST_COARSE_RATIO * max(step, steps[-1] / 10))
    )


def _first(values: Floats, chosen: Mask) -> float:
    return float(values[chosen.argmax()]) if chosen.any() else 0.0


def _multiples(values: Floats, steps: Floats, error: float) -> Mask:
    """For each step, which of the values are multiples of it."""
    ratios = values / steps[:, None]
    multiples: Mask = np.abs(ratios - np.rint(ratios)) <= 2 * error * np.abs(ratios)
    return multiples


def _grid(distinct: Floats) -> float:
    """A step that is no power of ten: quarters, fives, or rounded values converted to another unit."""
    gaps = np.diff(distinct)
    if len(gaps) < FEWEST_GRID_GAPS:
        return 0.0
    steps = gaps / gaps.min()
    near = steps[steps < MOST_GRID_STEPS]
    if len(near) < FEWEST_GRID_GAPS or np.abs(near - np.rint(near)).max() > GRID_SLACK:
        return 0.0
    return float(gaps.min())
