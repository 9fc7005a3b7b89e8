"""Copies of rows, against rows that are equal by chance."""

import numpy as np
import pandas as pd
import pytest

from colsel_lint.leaks.repeated_rows import copy_groups, find_overlap, find_repeated
from colsel_lint.table.open import open_table


def test_copies_get_the_groups_that_pandas_gives_them():
    rng = np.random.default_rng(0)
    matrix = np.column_stack([rng.normal(size=(300, 4)).round(2), rng.integers(0, 2, 300)])
    matrix[::7, 1] = np.nan
    matrix = matrix[rng.integers(0, 300, 900)]
    expected = pd.DataFrame(matrix).groupby(list(range(5)), dropna=False).ngroup()
    assert (pd.factorize(copy_groups(matrix))[0] == pd.factorize(expected)[0]).all()


@pytest.mark.parametrize("levels", [2, 3, 5, 12])
def test_a_table_of_few_values_repeats_by_chance(levels):
    assert copy_groups(np.random.default_rng(0).integers(0, levels, (2_000, 5)).astype(float)) is None


def test_derived_columns_do_not_make_equal_rows_into_copies():
    rng = np.random.default_rng(0)
    a, b = rng.integers(1, 40, (2, 2_000)).astype(float)
    y = a + rng.normal(0, 15, 2_000) > 20
    assert copy_groups(np.column_stack([a, b, a * b, a**2, np.log(b), a / b, y])) is None


def test_one_default_row_is_no_copy():
    matrix = np.random.default_rng(0).normal(size=(500, 6))
    matrix[:150] = 0
    assert copy_groups(matrix) is None


def repeated(frame, **options):
    return find_repeated(open_table(frame, shown="t"), list(frame), None, **options).tolist()


@pytest.mark.parametrize("width", [3, 12])
def test_the_repeated_rows_are_those_that_pandas_marks(width):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, width)).round(3)).add_prefix("x")
    frame = pd.concat([frame, frame[100:130]], ignore_index=True)
    assert repeated(frame) == (frame.index[frame.duplicated()] + 1).tolist()
    assert repeated(frame, least=31) == []


def test_rows_that_differ_in_a_derived_column_are_no_repeats():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 3)).round(3), columns=["a", "b", "c"])
    frame = pd.concat([frame, frame[:30]], ignore_index=True).assign(near=lambda rows: rows.a + (rows.index > 419))
    assert repeated(frame, derived=["near"]) == list(range(401, 421))


def test_two_dates_a_few_days_apart_repeat_by_chance():
    rng = np.random.default_rng(0)
    ordered = rng.integers(0, 900, 500)
    assert repeated(pd.DataFrame({"ordered": ordered, "sent": ordered + rng.integers(1, 9, 500)})) == []


def test_readings_a_second_apart_are_no_copies():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(400, 4)).round(2).repeat(5, axis=0), columns=["a", "b", "c", "y"])
    frame["time"] = pd.date_range("2024-03-01 09:00", periods=2_000, freq="s")
    training, test = (open_table(frame[start::2], shown="t") for start in (0, 1))
    assert repeated(frame) == []
    assert len(find_overlap(training, test, list(frame), "y")) == 0
