"""The array routines under the searches, against SciPy and NumPy."""

import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from colsel_lint.stats import chance
from colsel_lint.stats.arrays import rank_rows
from colsel_lint.stats.cells import count_cells
from colsel_lint.stats.estimate import estimate_coefficients
from colsel_lint.stats.precision import precision_of
from colsel_lint.stats.robust_fit import trimmed_fit
from colsel_lint.stats.snapping import simplest, snap
from colsel_lint.stats.subsets import fewest_predictors


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_ranks_with_ties_and_gaps(rng):
    matrix = np.where(rng.random((5, 60)) < 0.2, np.nan, rng.integers(0, 12, (5, 60)))
    np.testing.assert_array_equal(rank_rows(matrix), stats.rankdata(matrix, axis=1, nan_policy="omit"))


def test_cells_merge_to_the_counts_of_the_whole(rng):
    frame = pd.DataFrame({"a": rng.integers(0, 4, 200) * 1.0, "b": rng.choice([0.5, 1e9, np.nan], 200)})
    one, other = (count_cells([part.a, part.b], part.index.to_numpy()) for part in (frame[:70], frame[70:]))
    merged = one.merge(other)
    assert dict(zip(map(tuple, merged.values.T), merged.counts, strict=True)) == frame.value_counts().to_dict()
    assert sorted(merged.first_rows) == frame.dropna().drop_duplicates().index.tolist()


@pytest.mark.parametrize("step", [0.001, 0.25, 1, 50, 0.3048])
def test_the_step_of_rounded_values(rng, step):
    assert precision_of(rng.integers(1, 900, 500) * step).step == pytest.approx(step)


def test_significant_digits_and_unrounded_values(rng):
    values = rng.lognormal(0, 3, 300)
    assert precision_of(np.array([float(f"{value:.4g}") for value in values])).relative == pytest.approx(1e-3)
    assert precision_of(values).half_step(values) == 0


def test_a_trimmed_fit_finds_the_rows_that_were_spoilt(rng):
    x = rng.normal(size=(3, 300))
    y = [1, -2, 0.5] @ x + 4
    x[0, :8] *= 1_000
    y[8:16] += 3
    assert np.flatnonzero(~trimmed_fit(x, y).inliers).tolist() == list(range(16))


def test_constants_snap_only_as_far_as_the_noise_allows(rng):
    x = rng.normal(10, 3, (2, 500))
    slopes, intercept = snap(estimate_coefficients(x, [1 / 3, 2.7183] @ x + rng.normal(0, 1e-4, 500)), 4)
    assert (slopes, intercept) == ((1 / 3, 2.7183), 0)
    assert (simplest(999.7, 0.5), simplest(0.62137, 1e-6)) == (1000, 0.62137)


def test_the_fewest_predictors_among_collinear_ones(rng):
    a, b, c, d = rng.normal(size=(4, 100))
    assert fewest_predictors(np.array([a, b, a + b, c, d]), a + b + c) == [2, 3]


@pytest.mark.parametrize(("share", "expected", "trials"), [(0.5, 0.1, 40), (1.0, 0.3, 12), (0.95, 0.5, 200)])
def test_the_surprise_of_a_share_never_overstates(share, expected, trials):
    exact = -stats.binom.logsf(round(share * trials) - 1, trials, expected)
    assert exact - 4 <= chance.of_share(share, expected, trials) <= exact + 1e-9


@pytest.mark.parametrize(("vif", "rows", "others"), [(10, 30, 5), (50, 110, 99), (3, 200, 20)])
def test_the_surprise_of_a_vif_never_overstates(vif, rows, others):
    exact = -math.log(stats.beta.sf(1 - 1 / vif, others / 2, (rows - 1 - others) / 2))
    assert exact - 4 <= chance.of_vif(vif, rows, others) <= exact
