"""What an equation must save against the column alone, a plane and a smooth surface."""

import numpy as np
from relations.thresholds.probes import ROWS, has_equation, says, threshold
from search_samples import amounts, noise, numbered, pool_of, random

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.relation import Closeness, Support
from colsel_lint.relations.rivals import beats_regression
from colsel_lint.relations.search import _is_final
from colsel_lint.relations.smooth import fit_smooth

A, B = (Expr("column", name=name) for name in "ab")


@threshold("relation.ROWS_WEIGHED", yes=0.16, no=0.077)
def test_a_product_must_fit_clearly_better_than_a_plane(value, expected):
    """The narrower its factors, the closer a product is to a plane."""
    a, b = 10 + value * (amounts(2, ROWS) - 5)
    assert has_equation({"a": a, "b": b, "z": a * b + noise(0.35 * value, ROWS)}) == expected


@threshold("rivals.LEAST_SAVING", yes=3.6, no=2.4)
def test_an_equation_must_save_a_few_bits_on_each_row(value, expected):
    a = np.linspace(0, 1, ROWS)
    copy = Equation(left="z", terms=(A,), coefficients=(1.0,), fit=Closeness.ROUNDED)
    widths = np.full(ROWS, 2**-value)
    assert beats_regression(copy, pool_of(a=a, z=a), np.arange(ROWS), widths) == expected


@threshold("rivals.LEAST_SAVING", yes=0.52, no=0.89)
def test_a_coarsely_rounded_sum_is_only_a_correlation(value, expected):
    a, b = amounts(2, ROWS)
    assert has_equation({"a": a, "b": b, "z": ((a + b) / value).round() * value + 0.05}) == expected


@threshold("rivals.CONSTANT_BITS_PER_BIT", yes=57.0, no=6.2)
def test_fitted_weights_must_be_paid_for_by_a_close_fit(value, expected):
    """The wider the columns, the less their rounding matters."""
    parts = random(2).normal(10 * value, value, (4, ROWS))
    total = [0.73, 1.37, 2.19, 0.41] @ parts
    assert has_equation(numbered(parts.round(1)) | {"z": total.round(1)}) == expected


def slow_series(half_turns):
    time = np.linspace(0, half_turns * np.pi, ROWS)
    return 5 + 4 * np.sin(time), 5 + 4 * np.sin(1.618 * time + 1)


@threshold("rivals.LEAST_TRAVEL", yes=8.9, no=5.2)
def test_series_must_move_enough_for_an_approximate_equation(value, expected):
    a, b = slow_series(value)
    assert has_equation({"a": a, "b": b, "z": a * b + noise(0.2, ROWS)}) == expected


@threshold("rivals.MOST_SMOOTH_SAVING", yes=0.021, no=1.1)
def test_a_weighted_sum_of_slow_series_must_be_very_close(value, expected):
    a, b = slow_series(4)
    assert has_equation({"a": a, "b": b, "z": ((3 * a + 7 * b) / value).round() * value}) == expected


@threshold("smooth.TRAVEL_PER_TERM", yes=24.0, no=12.0)
def test_series_must_move_enough_for_a_smooth_fit(value, expected):
    a, _ = slow_series(value)
    assert bool(fit_smooth(pool_of(a=a, z=np.log(a) + noise(0.01, ROWS)), "z", ["a"])) == expected


@threshold("rivals.SMOOTH_BITS", yes=0.73, no=3.3)
def test_a_long_formula_must_fit_better_than_a_smooth_surface(value, expected):
    a, b = amounts(2, ROWS)
    assert says("typically within", {"a": a, "b": b, "z": 0.73 * a * b + 1.9 * a**2 + noise(value, ROWS)}) == expected


@threshold("rivals.SMOOTH_BITS", yes=1.2345, no=1.23456789)
def test_a_rounded_formula_with_a_long_constant_does_not_end_the_search(value, expected):
    support = Support(rows=ROWS, informative=ROWS)
    equation = Equation(left="z", terms=(A * B,), coefficients=(value,), fit=Closeness.ALL_ROUNDED, support=support)
    assert _is_final(equation) == expected
