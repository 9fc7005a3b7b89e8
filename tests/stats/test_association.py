import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from scipy.stats import contingency
from sklearn import metrics
from sklearn.feature_selection import mutual_info_classif, mutual_info_regression

from colsel_lint.stats.association import anova, codes_of, crosstab, pearson, ranks_of, spearman
from colsel_lint.stats.association_information import (
    bins_of,
    information,
    neighbour_information,
    neighbour_information_by_group,
)


@pytest.fixture(params=range(4))
def rng(request):
    return np.random.default_rng(request.param)


def related_codes(rng, rows, shape):
    first = rng.integers(shape[0], size=rows)
    return first, np.where(rng.random(rows) < 0.3, first % shape[1], rng.integers(shape[1], size=rows))


@pytest.mark.parametrize(("ours", "theirs"), [(pearson, stats.pearsonr), (spearman, stats.spearmanr)])
def test_correlations_match_scipy_with_ties(rng, ours, theirs):
    x = rng.normal(size=80).round(1)
    y = (rng.normal(size=80) - 0.4 * x).round()
    assert (ours(x, y).r, ours(x, y).p_value) == pytest.approx(tuple(theirs(x, y)), rel=1e-9)


@pytest.mark.parametrize(("scale", "offset"), [(1e300, 0), (1e-300, 0), (1, 1e15)])
def test_magnitude_changes_nothing(rng, scale, offset):
    groups, x = related_codes(rng, 100, (3, 9))
    x, y = x.astype(float), rng.normal(size=100)
    assert pearson(x * scale + offset, y).r == pytest.approx(pearson(x, y).r)
    assert anova(x * scale + offset, groups).f == pytest.approx(anova(x, groups).f)


def test_a_subset_of_codes_is_ranked_afresh(rng):
    values = rng.integers(20, size=60)
    assert ranks_of(codes_of(values)[::3]).tolist() == stats.rankdata(values[::3]).tolist()


def test_anova_matches_scipy_and_the_regression_on_dummies(rng):
    groups = rng.choice([0, 2, 3, 7], 90)
    values = rng.normal(size=90) + 0.3 * groups
    result = anova(values, groups)
    reference = stats.f_oneway(*(values[groups == level] for level in np.unique(groups)))
    fit = sm.OLS(values, (groups[:, None] == np.unique(groups)).astype(float)).fit()
    assert (result.f, result.p_value) == pytest.approx(tuple(reference), rel=1e-9)
    assert (result.eta_squared, result.eta_squared_corrected) == pytest.approx((fit.rsquared, fit.rsquared_adj))


def test_groups_of_equal_values_explain_everything():
    result = anova(np.repeat([0.1, 0.7, 0.3], 7), np.repeat([0, 1, 2], 7))
    assert (result.f, result.p_value, result.eta_squared) == (math.inf, 0, 1)


@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (4, 6), (40, 30)])
def test_contingency_measures_match_scipy(rng, shape):
    first, second = related_codes(rng, 200, shape)
    table, dense = crosstab(first * 2, second), contingency.crosstab(first, second).count
    plain, yates = stats.chi2_contingency(dense, correction=False), stats.chi2_contingency(dense)
    assert (table.chi2, table.p_value(), table.df) == pytest.approx(plain[:3], rel=1e-9)
    assert (table.chi2_yates, table.p_value(yates=True)) == pytest.approx(yates[:2], rel=1e-9)
    assert table.least_expected == pytest.approx(plain.expected_freq.min())
    assert table.cramers_v == pytest.approx(contingency.association(dense, "cramer"))
    assert table.contingency_coefficient == pytest.approx(contingency.association(dense, "pearson"))


def test_phi_is_the_correlation_of_two_flags(rng):
    first, second = related_codes(rng, 100, (2, 2))
    assert crosstab(first, second).phi == pytest.approx(abs(metrics.matthews_corrcoef(first, second)))


def test_yates_counts_an_empty_cell():
    first, second = np.repeat([0, 1, 1], [5, 3, 9]), np.repeat([1, 0, 1], [5, 3, 9])
    assert crosstab(first, second).chi2_yates == pytest.approx(stats.chi2_contingency([[0, 5], [3, 9]]).statistic)


def test_corrected_v_by_hand():
    # 30 10 / 10 30: φ² = 1/4, less 1/79, over 1 − 1/79.
    first, second = np.repeat([0, 0, 1, 1], [30, 10, 10, 30]), np.repeat([0, 1, 0, 1], [30, 10, 10, 30])
    assert crosstab(first, second).cramers_v_corrected == pytest.approx(math.sqrt(75 / 312))


def test_corrected_v_sees_through_many_levels(rng):
    first, second = rng.integers(50_000, size=(2, 200_000))
    unrelated = crosstab(first, second)
    assert unrelated.cramers_v > 0.4 > 0.05 > unrelated.cramers_v_corrected
    assert crosstab(first, first).cramers_v_corrected == pytest.approx(1)


def test_information_matches_scikit_learn(rng):
    first, second = related_codes(rng, 300, (6, 3))
    result = information(crosstab(first, second))
    assert result.mutual == pytest.approx(metrics.mutual_info_score(first, second))
    assert result.symmetric_uncertainty == pytest.approx(metrics.normalized_mutual_info_score(first, second))
    assert result.theils_u == pytest.approx(metrics.homogeneity_score(second, first))
    assert result.theils_u_reverse == pytest.approx(metrics.completeness_score(second, first))


def test_theils_u_runs_from_the_finer_column_to_the_coarser():
    city = np.arange(400) % 4
    result = information(crosstab(city, city // 2))
    assert (result.theils_u, result.theils_u_reverse, result.symmetric_uncertainty) == pytest.approx((1, 0.5, 2 / 3))


def test_bins_are_even_and_keep_ties_and_rare_values(rng):
    assert np.bincount(bins_of(codes_of(rng.lognormal(size=1000)))).tolist() == [100] * 10
    assert len(set(bins_of(codes_of(np.r_[np.zeros(600), rng.random(400)]))[:600])) == 1
    assert len(set(bins_of(np.repeat([0, 1, 2], [990, 5, 5])))) == 3


def test_neighbour_information_matches_scikit_learn(rng):
    x = rng.normal(size=500)
    y = x**2 + rng.normal(size=500)
    assert neighbour_information(x, y) == pytest.approx(mutual_info_regression(x[:, None], y)[0], abs=1e-6)


def test_neighbour_information_by_group_matches_scikit_learn(rng):
    groups = np.r_[rng.integers(4, size=400), 9]
    x = rng.normal(size=401) + groups
    expected = mutual_info_classif(x[:, None], groups)[0]
    assert neighbour_information_by_group(x, groups) == pytest.approx(expected, abs=1e-6)


def test_neighbour_information_finds_the_known_value_also_after_rounding(rng):
    x, y = rng.multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 5000).T
    known = -math.log(1 - 0.8**2) / 2
    assert neighbour_information(x, y) == pytest.approx(known, abs=0.04)
    assert neighbour_information(x.round(1), y.round(1)) == pytest.approx(known, abs=0.04)


def test_undefined_measures_are_nan():
    flat, rising, each = np.full(5, 0.1), np.arange(5.0), np.arange(5)
    undefined = [
        pearson(flat, rising).r,
        pearson(rising[:2], rising[:2]).p_value,
        spearman(flat[:0], flat[:0]).r,
        anova(flat, each // 2).f,
        anova(rising, each).eta_squared_corrected,
        crosstab(each, each * 0).cramers_v,
        crosstab(each, each // 2).cramers_v_corrected,
        information(crosstab(each, each * 0)).theils_u,
        neighbour_information(flat, rising),
        neighbour_information_by_group(rising, each),
    ]
    assert np.isnan(undefined).all()
