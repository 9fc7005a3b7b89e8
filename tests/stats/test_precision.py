"""The precision at which values were stored."""

import numpy as np
import pytest
from search_samples import random, sides

from colsel_lint.stats.precision import precision_of


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


@pytest.mark.parametrize("step", [0.001, 0.25, 1, 50, 0.3048])
def test_the_step_of_rounded_values(rng, step):
    assert precision_of(rng.integers(1, 900, 500) * step).step == pytest.approx(step)


def test_significant_digits_and_unrounded_values(rng):
    values = rng.lognormal(0, 3, 300)
    assert precision_of(np.array([float(f"{value:.4g}") for value in values])).relative == pytest.approx(1e-3)
    assert precision_of(values).half_step(values) == 0


@sides(12, 14)
def test_beyond_thirteen_digits_nothing_is_taken_for_rounding(value, expected):
    assert bool(precision_of(random().uniform(1, 9, 300).round(value)).step) == expected


def test_32_bit_floats_keep_their_decimals_or_else_their_own_precision(rng):
    values = rng.uniform(1, 9, 300)
    assert precision_of(values.round(3).astype(np.float32).astype(float)).step == pytest.approx(0.001)
    assert precision_of(values.astype(np.float32).astype(float)) == (0, 2e-6, 0)


@sides(4, 8)
def test_a_few_imputed_values_do_not_hide_the_step(value, expected):
    values = np.append(np.arange(1, 191) / 10, random().uniform(1, 9, value))
    assert (precision_of(values).step == pytest.approx(0.1)) == expected


@sides(10, 6)
def test_a_second_precision_needs_a_share_of_the_values(value, expected):
    values = np.append(random().uniform(1, 9, 180), 1.01 + 0.37 * np.arange(value).round(2)).round(9)
    assert (precision_of(values).coarse_step == pytest.approx(0.01)) == expected


@sides(5, 4)
def test_a_second_precision_must_be_far_from_the_first(value, expected):
    values = random().uniform(1, 9, 190)
    assert bool(precision_of(np.append(values[:60].round(2), values[60:].round(value))).coarse_step) == expected


@sides(22, 19)
def test_a_step_that_is_no_power_of_ten_needs_enough_values(value, expected):
    assert (precision_of(np.arange(1, value + 1).repeat(2) * 0.25).step == 0.25) == expected


@sides(0.0007, 0.0014)
def test_values_must_lie_close_to_such_a_step(value, expected):
    steps = np.arange(1, 60) + value * (np.arange(1, 60) > 30)
    assert (precision_of(steps.repeat(2) * np.pi).step == pytest.approx(np.pi)) == expected


@sides(1_400.5, 700.5)
def test_only_a_very_long_distance_may_miss_the_step(value, expected):
    steps = np.append(np.arange(1, 60), 59 + value)
    assert (precision_of(steps.repeat(2) * np.pi).step == pytest.approx(np.pi)) == expected


def test_the_ticks_of_a_clock_are_not_rounding():
    assert precision_of(1_822 + 1_000.0 * np.arange(80)).step == 1
