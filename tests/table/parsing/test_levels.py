import pandas as pd
import pytest
from table_support import assert_same, opened


def table_of(cells, **options):
    return opened(pd.DataFrame({"x": cells}), **options)


@pytest.mark.parametrize(
    "spellings",
    [
        ["yes", "Yes", "YES"],
        ["No", "no"],
        ["New York", "new york"],
        ["McDonald", "MCDONALD"],
        ["Да", "да"],
        ["Type 1", "type 1"],
    ],
)
def test_an_ordinary_word_is_one_label_in_its_commonest_case(spellings):
    table = table_of([*spellings[::-1], spellings[0], "other"])
    assert_same(table, table_of([spellings[0]] * (len(spellings) + 1) + ["other"]))
    assert table.assumptions == ("x: words that differ only in letter case were read as one label",)


@pytest.mark.parametrize(
    "codes",
    [
        ["AA", "Aa", "aa"],
        ["AABB", "Aabb", "aabb"],
        ["AAA", "Aaa", "BAA", "Baa"],
        ["M", "m"],
        ["ABC", "aBc", "abc"],
        ["ACGT", "acgt"],
        ["ab12", "AB12"],
    ],
)
def test_codes_keep_their_case(codes):
    table = table_of(codes)
    assert table.columns["x"].levels == tuple(sorted(codes))
    assert "kept apart" in table.assumptions[0]


def test_the_commonest_case_is_counted_over_all_batches(stream):
    stream()
    assert table_of(["YES"] * 300 + ["yes"] * 400).columns["x"].levels == ("yes",)


def test_a_later_table_takes_the_case_of_the_first():
    later = table_of(["YES", "YES", "no"], like=table_of(["No", "Yes"]))
    assert (later.columns["x"].levels, later.column("x").tolist()) == (("No", "Yes"), [1, 1, 0])


@pytest.mark.parametrize("suffix", ["", ".parquet", ".feather"])
def test_the_declared_order_of_levels_is_kept(tmp_path, stream, suffix):
    grades = pd.Categorical(["high"] * 500 + ["low", "mid"] * 100, categories=["low", "mid", "unused", "high"])
    source = frame = pd.DataFrame({"grade": grades, "plain": grades.astype(str)})
    if suffix:
        source = tmp_path / f"table{suffix}"
        getattr(frame, f"to_{suffix[1:]}")(source)
    stream()
    columns = opened(source, categorical=["plain"]).columns
    assert columns["grade"].declared_levels == ("low", "mid", "high")
    assert columns["grade"].levels == columns["plain"].levels == ("high", "low", "mid")
    assert columns["plain"].declared_levels == ()
