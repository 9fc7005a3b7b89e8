import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from table_support import opened, saved

from colsel_lint.table import limits
from colsel_lint.table.arrow import from_strings
from colsel_lint.table.hashing import hash_strings
from colsel_lint.table.parsing.dates import parse_dates
from colsel_lint.table.parsing.numbers import NUMBER
from colsel_lint.table.parsing.shapes import shapes_of
from colsel_lint.table.parsing.spellings import spellings_of
from colsel_lint.table.parsing.survey import CellType, survey_cells
from colsel_lint.table.parsing.unit_suffixes import WITH_UNIT


def column(cells, **options):
    return opened(pd.DataFrame({"x": cells}), **options).columns["x"]


@pytest.mark.parametrize(
    ("cells", "kind", "missing", "stray"),
    [
        ([0, 1, 1], "numeric", 0, 0),
        ([1.5, np.inf, np.nan], "numeric", 2, 0),
        ([True, None, False], "boolean", 1, 0),
        (["TRUE", "false", "NA"], "boolean", 1, 0),
        (["yes", "no"], "categorical", 0, 0),
        (["None", "NA", "-", "brick", " "], "categorical", 1, 0),
        (["None", "NA", "-", "4"], "numeric", 3, 0),
        ([None, None], "numeric", 2, 0),
        ([1, 2, 3, 4, "five"], "numeric", 1, 1),
        ([*map(str, range(40)), *["<0.5"] * 60], "numeric", 60, 60),
        (["1", "2", "many", "few"], "categorical", 0, 0),
        (["02134", "10001"], "categorical", 0, 0),
        (["01", "12"], "numeric", 0, 0),
        ([str(10**30), str(10**30 + 1)], "categorical", 0, 0),
        ([f"id{number}" for number in range(30)], "text", 0, 0),
        ([f"id{number % 30}" for number in range(60)], "categorical", 0, 0),
        (["1.2.10", "1.3.11"], "categorical", 0, 0),
        (["10-19", "20-29"], "categorical", 0, 0),
        (["12:30", "13:45"], "categorical", 0, 0),
        (["2024-02-29"] * 4 + ["2023-02-29"], "date", 1, 1),
        ([datetime.date(2024, 1, 1), None], "date", 1, 0),
        ([Decimal("1.10"), None], "numeric", 1, 0),
        (pd.to_timedelta([1, 2], unit="h"), "numeric", 0, 0),
        (pd.Categorical([3, 1]), "categorical", 0, 0),
        (pd.array([1, None], "Int8"), "numeric", 1, 0),
        (pd.cut([1, 5], 2), "categorical", 0, 0),
        (pd.period_range("2020", periods=2, freq="M"), "categorical", 0, 0),
        ([[1, 2], [3]], "categorical", 0, 0),
        ([b"\xff", b"a"], "categorical", 0, 0),
        (pd.Series(["\ud800", "a"], dtype=object), "categorical", 0, 0),
    ],
)
def test_kinds(cells, kind, missing, stray):
    found = column(cells)
    assert (found.kind, found.missing, found.stray) == (kind, missing, stray)


def test_numbers_never_become_labels_in_silence():
    for cells in (["007", "012"], ["1", "2", "many", "few"]):
        (assumption,) = opened(pd.DataFrame({"x": cells})).assumptions
        assert assumption.startswith("x: ")
        assert "labels" in assumption


def test_levels_are_sorted_stripped_and_counted():
    found = column(["b ", "a", " b", None, "B"])
    assert (found.levels, found.counts) == (("B", "a", "b"), (1, 1, 2))
    assert column(pd.Categorical(["b"], ["c", "b"])).levels == ("b",)


@pytest.mark.parametrize("cells", [[10, 9, 9, None], ["10", "9.0", "9", "NA"]])
def test_declared_numbers_are_levels_in_numeric_order(cells):
    found = column(cells, categorical=["x"])
    assert (found.levels, found.level_numbers, found.counts, found.missing) == (("9", "10"), (9, 10), (2, 1), 1)


def test_past_the_level_limit_labels_are_text(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LEVELS", 3)
    assert column(list("abc") * 9).kind == "categorical"
    assert column(list("abcd") * 9).kind == "text"
    assert "more than 3 levels" in opened(pd.DataFrame({"x": range(9)}), categorical=["x"]).assumptions[0]


def test_digests_follow_values_and_not_types():
    same = [[0, 1, None], [-0.0, 1.0, -np.nan], ["0", "1.0", "NA"], np.array([0, 1, np.inf], np.float32)]
    assert len({column(cells).digest for cells in same}) == 1
    different = [[0, 1, 1], [1, 0, 1], [0, 1, None], [0, -1, -1], list("abb"), list("acc"), [False, True, True]]
    assert len({column(cells).digest for cells in different}) == len(different)


@pytest.mark.parametrize("base", [2**53 - 1, 2**62, -(2**62), 2**63 + 9])
def test_large_integers_stay_exact(tmp_path, base):
    frame = pd.DataFrame({"a": [base, base + 1, base + 3], "b": [base + 1, base + 2, base + 4]})
    typed, text = opened(frame), opened(saved(tmp_path, frame.to_csv(index=False)))
    for table in (typed, text):
        assert (table.columns["a"].offset, table.column("a").tolist()) == (base, [0, 1, 3])
        assert table.columns["a"].digest == typed.columns["a"].digest != table.columns["b"].digest
    assert opened(frame + 1, like=typed).column("a").tolist() == [1, 2, 4]


def test_integers_too_far_apart_for_an_offset_keep_distinct_digests():
    assert column([0, 2**62]).digest != column([0, 2**62 + 1]).digest
    assert column([0, 2**62]).digest == column([0.0, 2.0**62]).digest


@settings(max_examples=25)
@given(st.lists(st.datetimes(datetime.datetime(1970, 1, 1), datetime.datetime(2044, 1, 1)), min_size=1, max_size=5))
def test_dates_agree_with_the_standard_library(moments):
    moments = [moment.replace(microsecond=0) for moment in moments]
    days = [moment.replace(tzinfo=datetime.UTC).timestamp() / 86_400 for moment in moments]
    forms = ("%Y-%m-%d %H:%M:%S", "%d.%m.%y %H:%M:%S", "%b %d, %Y %I:%M:%S %p", "%m/%d/%Y %H:%M:%S")
    columns = {form: [moment.strftime(form) for moment in moments] for form in forms}
    columns |= {unit: pa.array(moments, pa.timestamp(unit, "UTC")) for unit in ("s", "ns")}
    table = opened(pa.table(columns), date_order="month-first")
    assert all(table.column(name).tolist() == days for name in columns)


@settings(max_examples=50)
@given(st.lists(st.text("a\0é", min_size=1, max_size=20), min_size=2, max_size=30))
def test_text_hashes_are_equal_just_for_equal_texts(texts):
    hashes = hash_strings(from_strings(texts)).tolist()
    assert len(set(zip(texts, hashes, strict=True))) == len(set(texts)) == len(set(hashes))
    assert hash_strings(from_strings(texts).slice(1)).tolist() == hashes[1:]


CELLS = st.one_of(
    st.none(),
    st.floats(),
    st.integers(-(2**65), 2**65),
    st.text("0123456789.,-+%$e() '", max_size=7),
    st.sampled_from(["NA", "true", "∞", "1e999", "5e-3%", "2024-01-31", "31 Feb 24", "0000-01-01", "１２", "ſ", "K"]),
)


@settings(max_examples=250)
@given(st.lists(CELLS, min_size=1, max_size=6), st.sampled_from([1, 60]), st.sampled_from(".,"), st.booleans())
def test_any_cells_give_a_consistent_profile(cells, repeats, decimal, declared):
    frame = pd.DataFrame({"x": pd.Series(cells * repeats, dtype=object)})
    table = opened(frame, decimal=decimal, date_order="day-first", categorical=["x"] * declared)
    found, values = table.columns["x"], table.column("x")
    present = values[~np.isnan(values)]
    assert found.missing == len(values) - len(present) >= found.stray + found.infinite
    assert np.isfinite(present).all()
    assert (found.low, found.high) == (present.min(), present.max()) if len(present) else np.isnan(found.low)
    assert sum(found.counts) == len(present) or not found.levels


def test_like_keeps_kinds_and_codes(tmp_path):
    first = pd.DataFrame({"city": ["b", "c"], "zone": [5, 7], "x": [1.5, 2], "ok": [True, False], "gone": [1, 2]})
    table = opened(first, categorical=["zone"])
    later = opened(saved(tmp_path, "zone,city,x,ok,new\n7.0,c,high,1,u\n6,a,low,0,v\n"), like=table)
    assert (later.columns["city"].levels, later.column("city").tolist()) == (("b", "c", "a"), [1, 2])
    assert (later.columns["zone"].level_numbers, later.column("zone").tolist()) == ((5, 7, 6), [1, 2])
    assert (later.columns["x"].kind, later.columns["x"].stray) == ("numeric", 2)
    assert (later.columns["ok"].kind, later.column("ok").tolist()) == ("boolean", [1, 0])
    assert later.columns["new"].levels == ("u", "v")


def test_like_finds_labels_that_look_like_numbers(tmp_path):
    table = opened(saved(tmp_path, "zip,n\n02134,1\n10001,2\nNA,3\n"))
    later = opened(pd.DataFrame({"zip": [10001.0, np.nan]}), like=table)
    assert later.column("zip")[0] == table.column("zip")[1]


def test_long_columns_are_called_text_only_if_their_rows_are():
    words = [f"ticket {number:x} x" for number in range(5_000)]
    assert column(words).kind == "text"
    assert (column(words + ["0"] * 21_000).kind, column(words + ["0"] * 21_000).stray) == ("numeric", 5_000)
    assert column([f"{number / 8} km" for number in range(5_000)]).kind == "numeric"


@settings(max_examples=300)
@given(
    st.lists(st.sampled_from([*"0123456789.,-+%$€()e '−/t", "12", "USD", "kr", "km", "m2", "jan", "2024"]), max_size=7)
)
def test_the_rough_patterns_miss_nothing_that_the_exact_ones_find(pieces):
    texts = from_strings(["".join(pieces).strip() or "0"])
    shapes, found = shapes_of(texts), survey_cells(spellings_of(texts), count_labels=False)
    is_number = any(shapes.fullmatch(pattern)[0] for pattern in NUMBER.values())
    is_date = any(not np.isnan(parse_dates(texts, shapes, order)[0]) for order in ("day-first", "month-first"))
    assert (found.numbers, found.dates) == (is_number, is_date)
    assert found.rows[CellType.NUMBER_WITH_UNIT] == (shapes.fullmatch(WITH_UNIT)[0] and not is_number)
