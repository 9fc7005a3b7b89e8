"""The precision at which a column's values were stored. An equation is exact when this explains its residuals."""

from dataclasses import dataclass

import numpy as np

from colsel_lint.stats.arrays import Floats, Mask, order_statistic

MOST_DIGITS = 13  # beyond these, rounding cannot be told from float error
FEWEST_VALUES = 7  # fewer distinct values are counts or flags, not rounded measurements


@dataclass(frozen=True)
class Precision:
    step: float = 0.0  # values are multiples of this
    relative: float = 0.0  # or keep so many significant digits: 0.001 for four

    def half_step(self, values: Floats) -> Floats | float:
        if not self.relative:
            return self.step / 2
        with np.errstate(divide="ignore"):
            steps: Floats = np.maximum(self.step, 10 ** np.floor(np.log10(np.abs(values))) * self.relative)
        return steps / 2


def precision_of(values: Floats) -> Precision:
    distinct = np.unique(values[np.isfinite(values) & (values != 0)])
    if len(distinct) < FEWEST_VALUES:
        return Precision()
    some = distinct[:: len(distinct) // 200 + 1]
    # Values that once passed through 32-bit floats keep that precision, however many digits were printed since.
    mantissas = np.frexp(some)[0]
    single = bool((np.abs(mantissas.astype(np.float32) - mantissas) < 1e-13).mean() > 0.97 and (some * 1024 % 1).any())
    noise, most = (1.3e-7, 5) if single else (4e-16, MOST_DIGITS)
    powers = np.floor(np.log10(np.abs(some)))
    units = 10 ** (order_statistic(powers, 0.5) - np.arange(-1, most))
    # A few odd values, such as means put in for gaps, do not hide how the rest were stored.
    fitting = _multiples(some, units, noise).mean(axis=1) >= 0.97
    step = float(units[fitting.argmax()]) if fitting.any() else 0.0

    digits = np.logspace(0, -most, most + 1)
    fitting = _multiples(some / 10**powers, digits, 2 * noise).all(axis=1)
    relative = float(digits[fitting.argmax()]) if fitting.any() else 2e-6 if single else 0.0
    if 10 ** powers.max() * relative <= step * 1.5:
        relative = 0.0
    return Precision(max(step, _grid(distinct)), relative)


def _multiples(values: Floats, units: Floats, noise: float) -> Mask:
    ratios = values / units[:, None]
    multiples: Mask = np.abs(ratios - np.rint(ratios)) <= 2 * noise * np.abs(ratios)
    return multiples


def _grid(distinct: Floats) -> float:
    """A step that is no power of ten: quarters, fives, or rounded values converted to another unit."""
    gaps = np.diff(distinct)
    steps = gaps / gaps.min()
    near = steps[steps < 1e3]
    if len(near) < 20 or np.abs(near - np.rint(near)).max() > 1e-3:
        return 0.0
    return float(gaps.min())
