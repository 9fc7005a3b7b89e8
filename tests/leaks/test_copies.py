"""Copies of rows, against rows that are equal by chance."""

import numpy as np
import pandas as pd
import pytest

from colsel_lint.leaks.copies import copy_groups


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
