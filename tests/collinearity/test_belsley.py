import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats
from statsmodels.stats.outliers_influence import variance_inflation_factor

from colsel_lint.collinearity.belsley import condition_indices, vif_interval


def collinear_design(seed):
    rng = np.random.default_rng(seed)
    x = rng.normal(5, 1, (60, 4))
    x[:, 3] = x[:, 0] + x[:, 1] + rng.normal(0, 0.01, 60)
    return sm.add_constant(x * 10.0 ** rng.integers(-4, 5, 4))


@pytest.mark.parametrize("seed", range(5))
def test_indices_and_proportions_match_a_singular_value_decomposition(seed):
    design = collinear_design(seed)
    unit = design / np.linalg.norm(design, axis=0)
    _, singular, right = np.linalg.svd(unit, full_matrices=False)
    shares = (right / singular[:, None]) ** 2
    indices, proportions = condition_indices(design.T @ design)
    assert indices == pytest.approx(singular[0] / singular, rel=1e-6)
    assert proportions == pytest.approx(shares / shares.sum(axis=0), abs=1e-6)
    assert indices[-1] == pytest.approx(sm.OLS(np.arange(60.0), unit).fit().condition_number, rel=1e-6)


def test_an_exact_relation_gets_a_finite_index_that_points_at_its_columns():
    x = np.random.default_rng(0).normal(size=(50, 4))
    x[:, 2] = x[:, 0] - x[:, 1]
    indices, proportions = condition_indices(x.T @ x)
    assert 1e7 < indices[-1] < 1e9
    assert (proportions[-1] > 0.5).tolist() == [True, True, True, False]


def test_a_column_of_zeros_is_a_dependency_of_its_own():
    indices, proportions = condition_indices(np.diag([4.0, 0.0]))
    assert indices[-1] > 1e7
    assert proportions.tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(("rows", "others", "population"), [(30, 3, 1.05), (40, 20, 10), (200, 5, 2), (15, 1, 50)])
def test_the_interval_covers_the_population_vif(rows, others, population):
    rng = np.random.default_rng(rows)
    covered = 0
    for _ in range(400):
        x = rng.normal(size=(rows, others + 1))
        x[:, 0] += math.sqrt(population - 1) * x[:, 1]
        low, high = vif_interval(np.linalg.inv(np.corrcoef(x.T))[0, 0], rows, others)
        covered += low <= population <= high
    assert 0.92 <= covered / 400 <= 0.995


def test_the_lower_end_leaves_one_when_the_f_test_rejects():
    rows, others = 80, 6
    critical = 1 + stats.f.ppf(0.975, others, rows - others - 1) * others / (rows - others - 1)
    assert vif_interval(critical * 0.995, rows, others)[0] == 1
    assert vif_interval(critical * 1.005, rows, others)[0] > 1


def test_with_many_rows_the_interval_is_fishers():
    x = np.random.default_rng(1).multivariate_normal([0, 0], [[1, 0.9], [0.9, 1]], 5000)
    ends = stats.pearsonr(*x.T).confidence_interval()
    vif = variance_inflation_factor(sm.add_constant(x), 1)
    assert vif_interval(vif, 5000, 1) == pytest.approx([1 / (1 - r**2) for r in ends], rel=2e-3)


@pytest.mark.parametrize("vif", [1 - 1e-16, 1.0, 1.001, 1.5, 10, 1e12])
@pytest.mark.parametrize(("rows", "others"), [(4, 2), (10, 1), (100, 90), (10**7, 99)])
def test_the_interval_starts_at_one_or_above_and_holds_the_measured_value(vif, rows, others):
    low, high = vif_interval(vif, rows, others)
    assert 1 <= low <= max(vif, 1) <= high


def test_nothing_is_known_without_residual_degrees_of_freedom():
    assert vif_interval(30, rows=5, others=4) == (1, math.inf)
    assert vif_interval(1, rows=5, others=0) == (1, 1)


def test_a_vif_of_one_keeps_an_interval_that_narrows_with_the_rows():
    assert vif_interval(1, 100, 3)[1] > 1.05 > vif_interval(1, 10_000, 3)[1] > 1
