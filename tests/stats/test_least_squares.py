"""Small least squares, against scikit-learn, statsmodels and pandas."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.linear_model import Ridge

from colsel_lint.stats.least_squares import centre_within, independent_columns, least_squares

ROWS = 300


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x(rng):
    return sm.add_constant(rng.normal(size=(ROWS, 3)) + rng.normal(size=(ROWS, 1)))


def test_least_squares_with_weights_and_a_penalty(rng, x):
    y, weights = rng.normal(size=(ROWS, 2)), rng.uniform(0.5, 3, ROWS)
    reference = Ridge(30).fit(x[:, 1:], y, sample_weight=weights)
    coefficients = least_squares(x, y, weights, ridge=np.array([0, 30, 30, 30.0]))
    assert coefficients[1:] == pytest.approx(reference.coef_.T)
    assert coefficients[0] == pytest.approx(reference.intercept_)


def test_redundant_columns_are_found_in_any_units_and_do_not_change_the_predictions(rng, x):
    y = rng.normal(size=ROWS)
    wide = np.column_stack([x[:, :3], 1e9 * (x[:, 1] - x[:, 2]), np.zeros(ROWS), 1e-9 * x[:, 3]])
    assert independent_columns(wide).tolist() == [0, 1, 2, 5]
    assert wide @ least_squares(wide, y) == pytest.approx(sm.OLS(y, x).fit().fittedvalues, abs=1e-8)


def test_centring_within_groups_leaves_exactly_nothing_of_a_groups_own_value(rng, x):
    groups = 2 * rng.integers(20, size=ROWS)  # some codes have no row
    centred = centre_within(np.column_stack([x[:, 1], 0.1 * groups]), groups)
    assert centred[:, 0] == pytest.approx(x[:, 1] - pd.Series(x[:, 1]).groupby(groups).transform("mean"))
    assert not centred[:, 1].any()
