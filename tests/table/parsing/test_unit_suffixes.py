import numpy as np
import pandas as pd
import pytest
from table_support import opened, saved

VALUES = [row * 37.5 for row in range(60)]


def table_of(cells, **options):
    return opened(pd.DataFrame({"x": cells}), **options)


@pytest.mark.parametrize(
    "cell", ["{} km", "{}kg", "{} °C", "{:,} sq ft", "{} m2", "{} mg/dL", "{}\u00a0km/h", "{} rooms"]
)
def test_numbers_with_one_unit_are_numbers(cell):
    table = table_of([cell.format(value) for value in VALUES])
    assert table.column("x").tolist() == VALUES
    assert table.assumptions == ("x: read as numbers, without the unit that follows them",)


@pytest.mark.parametrize("cell", ["route {}", "{} Mill Lane", "{}A", "{}th", "{} B", "00{} km2x"])
def test_codes_and_addresses_are_not(cell):
    assert table_of([cell.format(row) for row in range(60)]).columns["x"].kind == "text"


def test_plurals_missing_values_and_decimal_commas(tmp_path):
    path = saved(tmp_path, "term;n\n" + "1 year;1\n2,5 Years;2\nNA;3\n-9 years;4\n" * 3 + "0;5\n")
    np.testing.assert_array_equal(opened(path, missing=(-9,)).column("term"), [1, 2.5, np.nan, np.nan] * 3 + [0])


def test_different_units_are_never_added_up():
    halves = table_of([f"{row} {'kg' if row % 2 else 'g'}" for row in range(60)])
    assert halves.columns["x"].kind == "text"
    assert "different units" in halves.assumptions[0]
    assert table_of([f"{row} MW" for row in range(60)] + ["5 mW"]).columns["x"].stray == 1
    assert table_of([f"{row}k" for row in range(60)] + ["800"]).columns["x"].kind == "text"


def test_set_answers_and_declared_categories_stay_labels():
    assert table_of(["1 year", "2 years"] * 9 + ["longer"]).columns["x"].kind == "categorical"
    assert table_of(["36 months", "60 months"], categorical=["x"]).columns["x"].levels == ("36 months", "60 months")


def test_another_unit_in_a_later_table_is_stray():
    later = table_of(["3 km", "4 mi", "5 mi"], like=table_of(["1 km", "2 km"]))
    assert (later.column("x")[0], later.columns["x"].stray) == (3, 2)
