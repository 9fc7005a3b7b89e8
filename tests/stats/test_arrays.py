"""Ranks, unit rows, tallies and contingency tables, against SciPy and pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from colsel_lint.stats import arrays
from colsel_lint.stats.arrays import rank_rows, row_quantiles, spread_of, unit_rows
from colsel_lint.stats.coding import ColumnCode
from colsel_lint.stats.contingency import count_cells
from colsel_lint.stats.tally import tally


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def with_missing(rng, shape):
    return np.where(rng.random(shape) < 0.2, np.nan, rng.integers(0, 12, shape))


@pytest.mark.parametrize("block_cells", [100, 10_000])
def test_ranks_with_ties_and_missing_values(monkeypatch, rng, block_cells):
    monkeypatch.setattr(arrays, "CACHED_CELLS", block_cells)
    matrix = np.vstack([with_missing(rng, (5, 60)), rng.normal(size=60)])
    np.testing.assert_array_equal(rank_rows(matrix), stats.rankdata(matrix, axis=1, nan_policy="omit"))


def test_products_of_unit_rows_are_correlations_at_any_magnitude(rng):
    matrix = rng.normal(5, 1, (3, 50))
    units = unit_rows(matrix * np.array([[1e-200], [1], [1e200]]))
    np.testing.assert_allclose(units @ units.T, np.corrcoef(matrix), atol=1e-6)


def test_quantiles_of_rows_skip_missing_values(rng):
    matrix = with_missing(rng, (5, 60))
    expected = [np.sort(row[~np.isnan(row)])[np.isfinite(row).sum() * 3 // 4] for row in matrix]
    np.testing.assert_array_equal(row_quantiles(matrix, 0.75), expected)


def test_the_spread_is_the_standard_deviation_without_outliers(rng):
    assert spread_of(np.append(rng.normal(0, 3, 5_000), 1e9)) == pytest.approx(3, rel=0.05)


def test_a_tally(rng):
    column = pd.Series(with_missing(rng, 200))
    counts, found = column.value_counts(), tally(column.to_numpy())
    assert found[:3] == (column.count(), len(counts), column.quantile(0.5, interpolation="lower"))
    assert found[3:] == (column.mode()[0], counts.max() / column.count())


@pytest.mark.parametrize(("repeats", "mode"), [(30, 0), (15, 492)])
def test_the_median_stands_in_for_the_mode_where_values_hardly_repeat(repeats, mode):
    assert tally(np.append(np.arange(1_000.0), np.zeros(repeats))).mode == mode


def test_the_code_of_a_column_is_about_as_long_as_its_entropy(rng):
    values, rows = np.append(rng.normal(size=2_000), np.nan), np.arange(2_000)
    bits = ColumnCode(values, step=0).full_bits(rows, np.full(2_000, 0.001))
    assert bits.mean() == pytest.approx(stats.norm.entropy() / np.log(2) - np.log2(0.001), abs=0.15)


def test_cells_merge_to_the_counts_of_the_whole(rng):
    frame = pd.DataFrame({"a": rng.integers(0, 4, 200) * 1.0, "b": rng.choice([0.5, 1e9, np.nan], 200)})
    one, other = (count_cells([part.a, part.b], part.index.to_numpy()) for part in (frame[:70], frame[70:]))
    merged = one.merge(other)
    assert dict(zip(map(tuple, merged.values.T), merged.counts, strict=True)) == frame.value_counts().to_dict()
    assert sorted(merged.first_rows) == frame.dropna().drop_duplicates().index.tolist()
