"""The same findings from memory, streamed and on Dask, when only whole groups are sampled."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from colsel_lint.leaks.along_time import window_search
from colsel_lint.table import limits


@pytest.fixture
def large(rng, monkeypatch):
    monkeypatch.setattr(limits, "SAMPLE_ROWS", 1_500)
    frame = pd.DataFrame({"store": np.repeat(np.arange(30), 400), "y": rng.gamma(9, 9, 12_000).round(2)})
    frame["date"] = np.tile(pd.date_range("2020-01-01", periods=400), 30)
    frame["zip"] = rng.integers(0, 200, 12_000)
    by_store = frame.groupby("store").y
    frame["window"] = by_store.transform(lambda s: s.rolling(14).mean()).round(2)
    frame["total"] = by_store.cumsum().round(2)
    frame["lag"] = by_store.shift()
    frame["encoded"] = frame.groupby("zip").y.transform("mean").round(3)
    return frame.sample(frac=1, random_state=0).reset_index(drop=True)


def test_streamed_and_on_dask(large, leaks, tmp_path, monkeypatch):
    expected = [finding.message for finding in leaks(large)]
    assert [message.split()[0] for message in sorted(expected)] == ["encoded", "total", "window"]
    assert sum("on all 12,000 rows" in message for message in expected) == 2
    monkeypatch.setattr(limits, "KEPT_BYTES", 0)
    monkeypatch.setattr(limits, "BATCH_ROWS", 1_111)
    large.to_parquet(tmp_path / "large.parquet", row_group_size=2_500)
    for source in (tmp_path / "large.parquet", dd.from_pandas(large, npartitions=3)):
        assert [finding.message for finding in leaks(source)] == expected


def test_past_its_limit_a_window_is_confirmed_on_whole_groups(large, leaks, monkeypatch):
    monkeypatch.setattr(window_search, "CONFIRMED_CELLS", 20_000)
    (total,) = (finding for finding in leaks(large) if finding.columns[0] == "total")
    assert total.evidence["failing"] == 0
    assert 0 < total.evidence["rows"] < len(large)


def test_the_order_of_the_columns_does_not_matter(large, leaks):
    assert [one.message for one in leaks(large.iloc[:, ::-1])] == [one.message for one in leaks(large)]


def test_max_rows_hides_no_window_or_group_mean(large, leaks):
    assert [one.message for one in leaks(large, max_rows=1_000)] == [one.message for one in leaks(large)]
    assert leaks(large.drop(columns=["window", "total", "encoded"]), max_rows=1_000) == []
