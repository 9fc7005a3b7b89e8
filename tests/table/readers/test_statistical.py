import numpy as np
import pandas as pd
import pyreadstat
import pytest
from table_support import assert_same, opened, orders, saved

from colsel_lint.errors import InputError

FRAME = orders()


def test_stata(tmp_path):
    frame = FRAME.drop(columns="paid").astype({"city": "category"})
    frame.to_stata(path := tmp_path / "table.dta", write_index=False, version=118, convert_dates={"day": "td"})
    assert_same(opened(path), opened(frame))
    with pytest.raises(InputError, match="cut off"):
        opened(saved(tmp_path, path.read_bytes()[:5_000], "cut.dta"))


def test_sas_transport_files_keep_their_zeros(tmp_path):
    frame = pd.DataFrame({"X": [0, 1.5, np.nan, 4], "LABEL": ["alpha", "beta", "alpha", "gamma"]})
    pyreadstat.write_xport(frame, path := tmp_path / "table.xpt", file_format_version=5)
    assert_same(opened(path), opened(frame))
    for name in ("cut.xpt", "other.sas7bdat"):
        with pytest.raises(InputError, match="cut off"):
            opened(saved(tmp_path, path.read_bytes()[:-9], name))


def labelled(tmp_path, suffix, values, labels, **options):
    write = pyreadstat.write_dta if suffix == ".dta" else pyreadstat.write_sav
    write(pd.DataFrame({"x": values}), path := tmp_path / f"table{suffix}", variable_value_labels={"x": labels})
    return opened(path, **options)


@pytest.mark.parametrize("suffix", [".dta", ".sav"])
class TestValueLabels:
    def test_an_unused_label_leaves_numbers_alone(self, tmp_path, suffix):
        table = labelled(tmp_path, suffix, [10, 25, 40], {-9: "refused"})
        assert (table.column("x").tolist(), table.assumptions) == ([10, 25, 40], ())

    def test_a_scale_with_labelled_ends_is_numeric(self, tmp_path, suffix):
        table = labelled(tmp_path, suffix, [1, 2, 3, 4, 5], {1: "bad", 3: "fair", 5: "good"})
        assert table.column("x").tolist() == [1, 2, 3, 4, 5]
        assert "only some of the values have labels" in table.assumptions[0]

    def test_a_code_without_a_label_is_its_own_level(self, tmp_path, suffix):
        table = labelled(tmp_path, suffix, [1, 2, 3, 7], {1: "north", 2: "east", 3: "south"})
        assert table.columns["x"].levels == ("7", "east", "north", "south")

    def test_codes_that_share_a_label_stay_apart(self, tmp_path, suffix):
        table = labelled(tmp_path, suffix, [1, 2, 3, 3], {1: "agree", 2: "agree", 3: "disagree"})
        column = table.columns["x"]
        assert (column.levels, column.counts) == (("agree (1)", "agree (2)", "disagree"), (1, 1, 2))

    @pytest.mark.parametrize("code", [-9, "refused"])
    def test_a_missing_code_is_found_by_number_or_label(self, tmp_path, suffix, code):
        table = labelled(tmp_path, suffix, [1, 2, -9], {1: "no", 2: "yes", -9: "refused"}, missing=(code,))
        assert (table.columns["x"].levels, table.columns["x"].missing) == (("no", "yes"), 1)


def test_the_missing_values_that_spss_declares(tmp_path):
    pyreadstat.write_sav(
        pd.DataFrame({"age": [31, 999, 50]}), path := tmp_path / "t.sav", missing_ranges={"age": [999]}
    )
    np.testing.assert_array_equal(opened(path).column("age"), [31, np.nan, 50])


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.sav", pyreadstat.write_sav),
        ("t.zsav", lambda frame, path: pyreadstat.write_sav(frame, path, compress=True)),
        ("t.xpt", pyreadstat.write_xport),
    ],
)
def test_a_file_reads_as_its_frame(tmp_path, name, write):
    frame = FRAME.drop(columns="paid").assign(city=FRAME.city.replace({"Málaga": "Malaga", "Zürich": "Zurich"}))
    write(frame, tmp_path / name)
    assert_same(opened(tmp_path / name), opened(frame))


@pytest.mark.parametrize("period", ["tw", "tm", "tq", "th", "ty"])
def test_the_periods_of_stata_are_the_dates_that_pandas_gives(tmp_path, period):
    frame = pd.DataFrame({"when": pd.to_datetime(["1947-08-20", "1960-01-01", None, "2024-12-31"]), "n": range(4)})
    frame.to_stata(path := tmp_path / "t.dta", write_index=False, convert_dates={"when": period})
    assert_same(opened(path), opened(pd.read_stata(path)))


def test_spss_portable_files(tmp_path):
    frame = pd.DataFrame({"DOSE": [0.5, 1.25, np.nan]})
    pyreadstat.write_por(frame, path := tmp_path / "table.por")
    assert_same(opened(path), opened(frame))


def test_a_missing_code_matches_in_single_precision(tmp_path):
    pd.DataFrame({"x": np.float32([1.5, -99.9])}).to_stata(path := tmp_path / "table.dta", write_index=False)
    assert opened(path, missing=(-99.9,)).columns["x"].missing == 1
