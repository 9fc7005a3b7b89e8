"""Which parts a sum gets, and which factors and exponents a product gets."""

import numpy as np
from relations.thresholds.probes import ROWS, as_sampled, first_rows, mixed, threshold, uncorrelated
from search_samples import amounts, count_calls, noise, numbered, pool_of, scope_of

from colsel_lint.relations.propose import power_laws
from colsel_lint.relations.propose.sums import _SumSearch
from colsel_lint.stats.estimate import estimate_coefficients
from colsel_lint.stats.robust_fit import trimmed_fit


def sum_search(**columns):
    scope = scope_of(**columns)
    return _SumSearch(scope, scope.names)


def parts_of_z(nominated, **columns):
    parts, _ = sum_search(**columns).fewest_parts("z", nominated)
    return parts


@threshold("sums.MOST_TERMS", yes=99, no=100)
def test_a_missed_part_is_added_unless_the_sum_is_very_long(value, expected):
    missed, *others = amounts(value + 1, rows=1_500)
    parts = numbered(others)
    assert ("missed" in parts_of_z(list(parts), **parts, missed=missed, z=missed + sum(others))) == expected


@threshold("sums.EXTRA_ROWS", yes=5, no=4)
def test_a_sum_needs_a_few_more_rows_than_parts(value, expected):
    a, b = amounts(2, rows=value)
    assert bool(parts_of_z(["a", "b"], a=a, b=b, z=a + b)) == expected


@threshold("sums.EXACT_FIT", yes=1.1e-8, no=0.55e-8)
def test_no_part_is_sought_for_negligible_errors(value, expected):
    a, b = uncorrelated(2)
    assert ("b" in parts_of_z(["a"], a=a, b=b, z=a + value * b)) == expected


@threshold("sums.RESIDUAL_Z", yes=5, no=3)
def test_a_missed_part_is_correlated_with_the_residuals_beyond_chance(value, expected):
    a, b, error = uncorrelated(3)
    z = a + 0.1 * mixed(value / ROWS**0.5, b, error)
    search = sum_search(**as_sampled({"a": a, "b": b, "z": z}))
    assert ("b" in search._correlated_with_residuals(np.arange(ROWS), trimmed_fit(a[None], z))) == expected


@threshold("sums.LEAST_HIT_SHARE", yes=7, no=4)
def test_a_rare_part_must_show_on_enough_of_the_rows_that_were_tried(value, expected):
    """The fee is on 40 rows, so half of the table should hold 20 of them. It holds `value`, all of which fail."""
    has_fee = first_rows(40)
    search = sum_search(**as_sampled({"fee": amounts(1, ROWS)[0] * has_fee}))
    rows = 40 - value + np.arange(ROWS // 2)
    assert bool(search._unusual_where(rows, failing=has_fee[rows])) == expected


@threshold("sums.CLIPPED_SHARE", yes=0.08, no=0.14)
def test_the_screen_sees_through_wild_values_unless_they_are_many(value, expected):
    (a,) = amounts(1, ROWS)
    of_a, of_z = sum_search(a=a, z=np.where(first_rows(value * ROWS), 1e6, a)).units
    assert (of_a @ of_z > 0.4) == expected


@threshold("power_laws.NOISE_SHARE", yes=1.8, no=1.45)
def test_a_factor_must_move_the_logarithm_by_more_than_most_errors(value, expected):
    a, b, c = uncorrelated(3, rows=500)
    c = 0.01 * value * c
    z = np.exp(a + b + c + noise(0.01, 500))
    fitted = {}
    power_laws._fit_products(pool_of(a=np.exp(a), b=np.exp(b), c=np.exp(c), z=z), "z", ["a", "b", "c"], fitted)
    ((_, factors),) = fitted
    assert ("c" in factors) == expected


@threshold("power_laws.SIGNED_SHARE", yes=0.14, no=0.07)
def test_a_root_is_taken_of_the_absolute_value_if_negative_values_are_no_typos(value, expected):
    a = amounts(1, ROWS)[0] * np.where(first_rows(value * ROWS), -1, 1)
    assert ("|a|" in power_laws._product(pool_of(a=a), {"a": 0.5}).text()) == expected


def exponents_tried(monkeypatch, standard_errors):
    """For a factor whose estimated exponent lies so many standard errors above 0.7, the boldest rounding first."""
    products = count_calls(monkeypatch, power_laws, "_product")
    a, b, error = uncorrelated(3, rows=400)
    standard_error = 1e-5
    logarithm = (0.7 + standard_errors * standard_error) * a + b + 400**0.5 * standard_error * error
    pool = pool_of(a=np.exp(a), b=np.exp(b), z=np.exp(logarithm))
    estimate = estimate_coefficients(np.array([a, b]), logarithm)
    power_laws._fit_powers(pool, "z", ["a", "b"], estimate, is_close=True)
    return [powers["a"] for _, powers in products]


@threshold("power_laws.SNAP_ERRORS[0]", yes=15, no=28)
def test_an_exponent_is_first_rounded_boldly(monkeypatch, value, expected):
    assert (0.7 in exponents_tried(monkeypatch, standard_errors=value)) == expected


@threshold("power_laws.SNAP_ERRORS[1]", yes=2.2, no=4.5)
def test_an_exponent_is_then_rounded_only_within_chance(monkeypatch, value, expected):
    assert (exponents_tried(monkeypatch, standard_errors=value)[-1] == 0.7) == expected
