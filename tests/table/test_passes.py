from operator import add

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from table_support import assert_same, findings, opened, orders, planted

from colsel_lint.errors import InputError
from colsel_lint.table import limits

FRAME = orders(2_000).assign(big=lambda frame: frame.units + 2**60)
WRITERS = {
    "table.parquet": lambda path: FRAME.to_parquet(path, row_group_size=250),
    "table.feather": lambda path: FRAME.to_feather(path, chunksize=250),
    "table.orc": lambda path: FRAME.to_orc(path, engine_kwargs={"stripe_size": 1_024, "batch_size": 250}),
    "table.csv.zip": lambda path: FRAME.to_csv(path, index=False),
    "table.csv": lambda path: FRAME.to_csv(path, index=False),
    "table.csv.gz": lambda path: FRAME.to_csv(path, index=False),
    "utf-16.csv": lambda path: FRAME.to_csv(path, index=False, encoding="utf-16"),
}


@pytest.fixture
def threads():
    before = pa.cpu_count()
    yield pa.set_cpu_count
    pa.set_cpu_count(before)


def assert_same_rows(batch, expected):
    np.testing.assert_array_equal(batch.rows, expected.rows)
    np.testing.assert_array_equal(batch.matrix(list(FRAME)), expected.matrix(list(FRAME)))


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("max_rows", [None, 700])
def test_streaming_changes_nothing(tmp_path, stream, threads, name, max_rows):
    expected = opened(FRAME, max_rows=max_rows)
    WRITERS[name](tmp_path / name)
    stream()
    threads(3)
    table = opened(tmp_path / name, max_rows=max_rows)
    assert table.streamed
    assert not expected.streamed
    assert_same(table, expected)
    assert_same_rows(table.sample, expected.sample)
    assert_same_rows(table.rare, expected.rare)
    rows = expected.row_numbers()[[-1, 0, 400, 0]]
    assert_same_rows(table.take(rows, FRAME), expected.take(rows, FRAME))
    assert table.fold(lambda batch: batch.rows.tolist(), add, []) == expected.row_numbers().tolist()


@pytest.mark.parametrize("suffix", [".parquet", ".csv"])
def test_streaming_gives_the_same_findings(tmp_path, stream, threads, suffix):
    frame, path = planted(), tmp_path / f"table{suffix}"
    expected = findings(frame)
    assert {"duplicate-column", "exact-collinearity", "nested-category"} <= {rule for rule, *_ in expected}
    assert any("not on row 1235" in message for *_, message in expected)
    frame.to_csv(path, index=False) if suffix == ".csv" else frame.to_parquet(path, row_group_size=250)
    stream()
    threads(2)
    assert findings(path) == expected


def test_sums_do_not_depend_on_the_thread_count(tmp_path, stream, threads):
    stream()
    WRITERS["table.parquet"](path := tmp_path / "table.parquet")
    sums = set()
    for count in (1, 2, 4):
        threads(count)
        sums.add(opened(path).fold(lambda batch: float(batch["weight"].sum()), add, ["weight"]))
    assert len(sums) == 1
    assert sums.pop() == pytest.approx(FRAME.weight.sum())


def test_the_profile_agrees_with_pandas(stream):
    stream()
    columns = opened(FRAME).columns
    price = columns["price"]
    assert (price.low, price.high, price.missing) == (FRAME.price.min(), FRAME.price.max(), FRAME.price.isna().sum())
    assert dict(zip(columns["city"].levels, columns["city"].counts, strict=True)) == FRAME.city.value_counts().to_dict()
    assert (columns["units"].whole, price.whole) == (True, False)


def test_the_sample_is_shuffled_and_ignores_column_order(stream):
    sample = opened(FRAME).sample
    assert len(set(sample.rows)) == 300
    assert 700 < sample.rows[:50].mean() < 1_300
    np.testing.assert_array_equal(sample["weight"], FRAME.weight.to_numpy()[sample.rows - 1])
    assert_same_rows(opened(FRAME.iloc[:, ::-1]).sample, sample)


def test_a_small_table_is_its_own_sample():
    table = opened(FRAME)
    assert sorted(table.sample.rows) == list(range(1, 2_001)) != table.sample.rows.tolist()
    assert len(table.rare) == 0


def test_rare_rows_hold_what_the_sample_misses(stream, monkeypatch):
    frame = pd.DataFrame({"x": np.arange(20_000.0), "level": ["a", "b"] * 10_000, "flag": 0, "seldom": np.nan})
    frame.loc[[17, 9_000], "level"] = ["c", "d"]
    frame.loc[[5, 600, 19_999], "flag"] = 1
    frame.loc[100:110, "seldom"] = 3.0
    table = opened(frame)
    assert set(table.rare.rows) == {18, 9_001, 6, 601, 20_000, *range(101, 112)} - set(table.sample.rows)
    monkeypatch.setattr(limits, "RARE_ROWS", 3)
    rare = opened(frame).rare
    assert (len(rare), rare["flag"].sum(), np.nansum(rare["seldom"]), (rare["level"] > 1).sum()) == (3, 1, 3, 1)


def test_max_rows_keeps_the_numbers_of_the_file():
    table = opened(FRAME, max_rows=100)
    assert (table.rows, table.total_rows) == (100, 2_000)
    assert table.assumptions == ("only 100 seeded random rows of 2,000 were checked",)
    np.testing.assert_array_equal(table.column("units"), FRAME.units.to_numpy()[table.row_numbers() - 1])
    with pytest.raises(IndexError):
        table.take(range(1, 200), ["units"])


def test_a_sampled_table_still_reaches_every_row():
    table = opened(FRAME, max_rows=100)
    whole = table.unsampled
    np.testing.assert_array_equal(whole.column("units"), FRAME.units)
    np.testing.assert_array_equal(whole.take([7, 3], ["units"])["units"], FRAME.units[[6, 2]])
    assert whole.sample is table.sample
    assert whole.unsampled is whole


def test_frames_have_labels_and_dates_again():
    frame = opened(FRAME).frame(["city", "day", "price"], max_rows=500)
    expected = FRAME.iloc[frame.index - 1]
    assert len(frame) == 500
    assert frame.index.is_monotonic_increasing
    assert frame.city.astype(object).fillna("").tolist() == expected.city.fillna("").tolist()
    assert frame.day.tolist() == expected.day.tolist()


def test_values_are_read_only_and_the_frame_is_left_alone():
    frame = pd.DataFrame({"x": [1.0, np.inf, -0.0]})
    table = opened(frame)
    assert not table.column("x").flags.writeable
    assert not table.sample["x"].flags.writeable
    assert frame.x.tolist() == [1, np.inf, 0]


def test_a_file_that_changes_between_passes_is_noticed(tmp_path, stream):
    stream()
    WRITERS["table.parquet"](path := tmp_path / "table.parquet")
    table = opened(path)
    FRAME[:100].to_parquet(path)
    with pytest.raises(InputError, match="changed while it was being checked"):
        table.column("price")


@pytest.mark.parametrize("max_rows", [None, 700])
def test_an_array_is_filled_in_row_order(stream, threads, max_rows):
    stream()
    threads(3)
    table = opened(FRAME, max_rows=max_rows)
    filled = table.fill(np.zeros((2, table.rows)), lambda batch: np.array([batch.rows, batch["units"]]), ["units"])
    np.testing.assert_array_equal(filled, [table.row_numbers(), FRAME.units[table.row_numbers() - 1]])
