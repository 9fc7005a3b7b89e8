"""Trimmed fits, subsets of terms, smoothers and simple constants."""

from itertools import combinations

import numpy as np
import pytest
from search_samples import amounts, noise, random, sides, with_typos

from colsel_lint.stats import subsets
from colsel_lint.stats.estimate import estimate_coefficients
from colsel_lint.stats.robust_fit import trimmed_fit
from colsel_lint.stats.smoothing import fit_smoother
from colsel_lint.stats.snapping import choices, constant_bits, digits_of, is_simple, simplest, snap
from colsel_lint.stats.subsets import Draws, fewest_predictors


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_a_trimmed_fit_finds_the_rows_that_were_spoilt(rng):
    x = rng.normal(size=(3, 300))
    y = [1, -2, 0.5] @ x + 4
    x[0, :8] *= 1_000
    y[8:16] += 3
    assert np.flatnonzero(~trimmed_fit(x, y).inliers).tolist() == list(range(16))


@sides(0.2, 0.3)
def test_a_trimmed_fit_is_exact_if_three_quarters_of_the_rows_are(value, expected):
    x = amounts(2)
    assert (trimmed_fit(x, with_typos(x[0] - x[1], value)).typical < 1e-9) == expected


@sides(3, 5.5)
def test_a_row_agrees_within_four_typical_errors(value, expected):
    x, errors = amounts(1), np.resize([-1.0, 1.0], 400)
    errors[0] = value
    assert trimmed_fit(x, x[0] + errors).inliers[0] == expected


@pytest.mark.parametrize(("rows", "far"), [(400, 40), (12, 22)])
def test_a_far_row_does_not_pull_the_fit_onto_itself(rows, far):
    x = amounts(1, rows)
    y = x[0].copy()
    x[0, 0] = far
    assert np.flatnonzero(~trimmed_fit(x, y).inliers).tolist() == [0]


@sides(0.7e-4, 1.5e-4)
def test_negligible_errors_are_not_trimmed(value, expected):
    x = np.resize([0.0, 1.0], (1, 400))
    assert trimmed_fit(x, x[0] + value * (np.arange(400) == 7)).inliers.all() == expected


def test_coefficients_and_their_errors_agree_with_statsmodels(rng):
    from statsmodels.regression.linear_model import OLS

    x = rng.normal(10, 3, (2, 50))
    y = [1, 2] @ x + rng.normal(size=50)
    ours, theirs = estimate_coefficients(x, y), OLS(y, np.column_stack([x.T, np.ones(50)])).fit()
    np.testing.assert_allclose([*ours.values[:-1], ours.intercept], theirs.params)
    np.testing.assert_allclose((ours.errors * np.sqrt(ours.covariance.diagonal()))[:-1], theirs.bse[:-1])


@sides(3e-9, 1.3e-9)
def test_collinear_predictors_get_no_coefficients(value, expected):
    a, b = np.resize([1.0, -1.0], 40), np.resize([1.0, 1.0, -1.0, -1.0], 40)
    assert (estimate_coefficients(np.array([a, a + value * b]), a) is not None) == expected


def test_constants_snap_only_as_far_as_the_noise_allows(rng):
    x = rng.normal(10, 3, (2, 500))
    coefficients, intercept = snap(estimate_coefficients(x, [1 / 3, 2.7183] @ x + rng.normal(0, 1e-4, 500)), 4)
    assert (coefficients, intercept) == ((1 / 3, 2.7183), 0)
    assert (simplest(999.7, 0.5), simplest(0.62137, 1e-6)) == (1000, 0.62137)


def test_what_makes_a_constant_simple():
    assert is_simple(0.15) and is_simple(1 / 12) and not is_simple(0.157)
    assert (digits_of(1.609344), digits_of(1.00000000000004)) == (7, 15)
    assert constant_bits(-1) == 0 and constant_bits(1 / 60) == pytest.approx(2 + np.log2(10))


@sides(1.609344, 1.60934412)
def test_a_reciprocal_is_offered_up_to_seven_digits(value, expected):
    assert (1 / value in choices(1 / value * (1 + 1e-12))) == expected


def test_the_fewest_predictors_among_collinear_ones(rng):
    a, b, c, d = rng.normal(size=(4, 100))
    assert fewest_predictors(np.array([a, b, a + b, c, d]), a + b + c) == [2, 3]


@pytest.mark.parametrize(
    ("rows", "added_share", "is_kept"), [(40, 0.55, True), (40, 0.3, False), (400, 0.13, True), (400, 0.08, False)]
)
def test_a_predictor_stays_if_it_is_both_significant_and_large(rows, added_share, is_kept):
    a, b, errors = np.linalg.qr(np.column_stack([np.ones(rows), *amounts(3, rows)]))[0].T[1:]
    assert (1 in fewest_predictors(np.array([a, b]), 9 * a + added_share**0.5 * b + errors)) == is_kept


@pytest.mark.parametrize("block_terms", [2, 50])
def test_the_best_pair_of_terms_is_that_of_an_exhaustive_search(monkeypatch, rng, block_terms):
    monkeypatch.setattr(subsets, "BLOCK_TERMS", block_terms)
    terms, y = rng.normal(size=(9, 20)), rng.normal(size=20)

    def error(pair):
        return np.linalg.lstsq(np.column_stack([np.ones(20), terms[list(pair)].T]), y, rcond=None)[1][0]

    assert min(combinations(range(9), 2), key=error) in Draws(terms, y).best_subsets(np.zeros(9))


@sides(7, 8)
def test_one_clean_draw_of_twenty_rows_in_eight_finds_the_terms(value, expected):
    terms = random().normal(size=(30, 400))
    y = terms[3] - terms[17]
    y[5 : 20 * value : 20] = 1e4
    draws = Draws(terms, y)
    found = draws.best_subsets(np.zeros(30))
    assert ((3, 17) in found) == expected
    if expected:
        assert draws.typical_errors([(3, 17)], [found[3, 17]])[0] < 1e-6


def test_a_smoother_gives_the_errors_of_rows_that_were_left_out():
    x = amounts(2, 100)
    y = x[0] * x[1] + random().uniform(-1, 1, 100)
    smoother = fit_smoother(x, y)
    design = smoother.basis.expand(x).T
    others = smoother.inliers & (np.arange(100) != 5)
    left_out = design[5] @ np.linalg.lstsq(design[others], y[others], rcond=None)[0]
    assert smoother.errors[5] == pytest.approx(abs(left_out - y[5]), rel=1e-4)


@pytest.mark.parametrize(
    ("columns", "rows", "terms"), [(1, 400, 18), (1, 50, 11), (2, 400, 45), (2, 110, 21), (3, 600, 56)]
)
def test_the_terms_of_a_smoother_are_limited_by_the_rows(columns, rows, terms):
    assert len(fit_smoother(amounts(columns, rows), noise(1, rows)).weights) == terms


@sides(4.5, 8)
def test_a_smoother_sets_rows_aside_beyond_six_typical_errors(value, expected):
    x, errors = np.linspace(1, 2, 400), np.resize([-1.0, 1.0], 400)
    errors[200] = value
    assert fit_smoother(x[None], errors).inliers[200] == expected
