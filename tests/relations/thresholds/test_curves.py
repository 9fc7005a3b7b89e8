"""When a curve or a formula is sought, and how its terms and inner constants are chosen."""

import numpy as np
import pytest
from relations.thresholds.probes import ROWS, alternating, case, mixed, normals, threshold, uncorrelated
from search_samples import amounts, attempts, count_calls, noise, numbered, pool_of, random, scope_of

from colsel_lint.relations.expression import apply
from colsel_lint.relations.propose import curves, term_search
from colsel_lint.relations.propose.curve_families import CurveFamily, _ConstantSearch
from colsel_lint.relations.propose.formulas import _is_curved, _small_factor
from colsel_lint.relations.propose.term_library import A, TermForm, TermLibrary
from colsel_lint.stats.robust_fit import trimmed_fit


@threshold("curves.LEAST_CORRELATION", yes=0.85, no=0.75)
def test_a_curve_is_tried_on_a_highly_correlated_column(value, expected):
    a, error = uncorrelated(2)
    assert bool(attempts(curves.curves, a=a, z=mixed(value, a, error))) == expected


def is_bent(bend, error):
    (x,) = uncorrelated(1)
    y = x + bend * x**2 + noise(error, ROWS)
    return curves._is_bent(x, y, trimmed_fit(x[None], y), spread=y.std())


@threshold("curves.MOST_OF_SPREAD", yes=0.6, no=1.2)
def test_a_smooth_curve_must_leave_little_of_the_spread(value, expected):
    assert is_bent(bend=3, error=value) == expected


@threshold("curves.MOST_OF_LINE", yes=0.04, no=0.08)
def test_a_smooth_curve_must_leave_much_less_than_a_line(value, expected):
    assert is_bent(bend=0.1, error=value) == expected


@threshold("curves.MOST_SETTLING_CONSTANTS", yes=0, no=2)
def test_a_curve_ends_the_search_unless_it_has_a_third_constant(monkeypatch, value, expected):
    searches = count_calls(monkeypatch, curves, "shaped_terms")
    (a,) = amounts(1)
    curves._fit_curves(pool_of(a=a, z=3 * a**2 + value * a + 7), "z", "a")
    assert (not searches) == expected


def exponent_search(exponent, errors):
    """A search that has settled on the simplest exponent, and that exponent."""
    x = np.linspace(1, 3, ROWS)
    powers = CurveFamily(lambda power: [apply("^", A, power)], np.linspace(0.2, 4.1, 14))
    search = _ConstantSearch(powers, A.name, x, x**exponent + errors)
    search.narrow(rounds=5, least_gain=0)
    return search, search.simplest_constant()


@threshold("curve_families.FAR_ERROR", yes=2.4, no=4)
def test_a_row_helps_to_fit_a_constant_unless_it_is_several_usual_errors_away(value, expected):
    errors = alternating(0.01)
    errors[300] *= value
    search, _ = exponent_search(2, errors)
    assert (len(search.error_sizes()) == ROWS) == expected


@threshold("curve_families.AGREEING", yes=0.3, no=0.15)
def test_large_errors_are_usual_if_many_rows_have_them(value, expected):
    is_large = random().permutation(ROWS) < value * ROWS
    search, _ = exponent_search(2, alternating(0.01) * np.where(is_large, 10, 1))
    assert (len(search.error_sizes()) == ROWS) == expected


@threshold("curve_families.FLOAT_VARIANCE", yes=7e-12, no=1e-11)
def test_an_exact_exponent_is_simplified_within_float_error(value, expected):
    _, exponent = exponent_search(2 + value, errors=0)
    assert (exponent == 2) == expected


@threshold("formulas.HOPELESS", yes=1.5, no=2.05)
def test_other_scales_are_tried_unless_a_surface_fits_very_badly(value, expected):
    """The more skewed its sources, the worse a quadratic surface fits a share."""
    a, b = np.exp(value * normals(2, ROWS))
    assert _is_curved(pool_of(a=a, b=b, z=a / (a + b)), "z", ["a", "b"]) == expected


@threshold("formulas.FACTOR_CORRELATION", yes=0.7, no=0.5)
def test_a_missed_factor_must_explain_much_of_what_a_product_leaves(value, expected):
    a, b, rate, error = uncorrelated(4)
    z = np.exp(a + b + 0.05 * mixed(value, rate, error))
    scope = scope_of(a=np.exp(a), b=np.exp(b), rate=rate, z=z)
    assert (_small_factor(scope, "z", ["a", "b"]) == "rate") == expected


def fitted_terms(monkeypatch, z, **sources):
    """The sets of terms that a search among the plain columns goes on to fit, the best first."""
    fits = count_calls(monkeypatch, term_search, "fit_terms")
    pool = pool_of(**sources, z=z)
    term_search.search_terms(pool, "z", TermLibrary([TermForm(A)], list(map(pool.term, sources))))
    return [terms for _, _, terms in fits]


@threshold("term_search.CONSTANT_BITS", yes=0.014, no=0.009)
def test_a_second_term_must_pay_for_its_coefficient(monkeypatch, value, expected):
    a, b, error = uncorrelated(3)
    best, *_ = fitted_terms(monkeypatch, a + value * b + 0.01 * error, a=a, b=b)
    assert (len(best) == 2) == expected


@threshold("term_search.CLOSE_FIT", yes=1.6e-3, no=0.8e-3)
def test_a_third_term_is_tried_unless_two_fit_closely(monkeypatch, value, expected):
    a, b, c = uncorrelated(3)
    best, *_ = fitted_terms(monkeypatch, a + b + value * c, a=a, b=b, c=c)
    assert (len(best) == 3) == expected


@pytest.mark.parametrize("fitted", [case("term_search.MOST_FITTED", 3)])
def test_only_a_few_of_many_close_rivals_are_fitted(monkeypatch, fitted):
    z, *errors = uncorrelated(9)
    rivals = numbered(z + 0.01 * error for error in errors)
    assert len(fitted_terms(monkeypatch, z, **rivals)) == fitted
