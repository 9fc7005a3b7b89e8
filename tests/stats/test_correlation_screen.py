"""The screen for correlated pairs, against pandas."""

import numpy as np
import pandas as pd
import pytest

from colsel_lint.stats import correlation_screen
from colsel_lint.stats.arrays import unit_rows


@pytest.mark.parametrize("missing_share", [0.002, 0.03, 0.1, 0.6])
@pytest.mark.parametrize("least", [0.5, 0.7, 0.95])
def test_missing_values_hide_no_correlated_pair(monkeypatch, missing_share, least):
    monkeypatch.setattr(correlation_screen, "BLOCK_CELLS", 4_000)
    rng = np.random.default_rng(1)
    values = rng.normal(size=(400, 120))
    values[rng.random(values.shape) < missing_share] = np.nan
    values[::50] = np.exp(2 * values[::50])
    values[7::90, 15:] = np.nan
    for one in range(40):
        # Each has its extremes where the other is missing, which a plain product takes for a weak correlation.
        other = 399 - one
        values[other] = (-1) ** one * values[one] + one / 40 * rng.normal(size=120)
        values[one, :2], values[other, :2] = one / 5, np.nan
        values[one, 2:4], values[other, 2:4] = np.nan, one / 5

    found, _ = correlation_screen.strong_pairs(unit_rows(values), ~np.isnan(values), len(values), least, len(values))

    expected = np.triu(pd.DataFrame(values.T).corr(min_periods=10).abs().fillna(0), 1)
    clear = list(zip(*np.nonzero(expected > least + 0.001), strict=True))
    assert clear and set(clear) <= set(found)
    assert all(size == pytest.approx(expected[pair], abs=0.001) for pair, size in found.items() if expected[pair])


def test_each_column_gets_its_largest_correlation_below_the_strong_ones(monkeypatch):
    monkeypatch.setattr(correlation_screen, "BLOCK_CELLS", 200)
    values = np.random.default_rng(0).normal(size=(40, 30))
    values[31] = values[2]
    sizes = np.abs(np.corrcoef(values))
    found = correlation_screen.strong_pairs(unit_rows(values), np.ones(values.shape, bool), 40, 0.9, 5)
    assert list(found.pairs) == [(2, 31)]
    np.testing.assert_allclose(found.strongest_other, (sizes * (sizes < 0.9)).max(axis=1), atol=1e-5)


def test_the_closest_partner_is_another_column(monkeypatch):
    monkeypatch.setattr(correlation_screen, "BLOCK_CELLS", 9_000)
    values = np.random.default_rng(0).normal(size=(400, 200))
    values[:100] += 0.8 * values[100:200]
    units = unit_rows(values)
    partners, sizes = correlation_screen.closest_partners(units[:100], units, np.arange(100), rows=None)
    assert partners.tolist() == list(range(100, 200))
    assert sizes[0] == pytest.approx(np.corrcoef(values[0], values[100])[0, 1], abs=1e-5)
