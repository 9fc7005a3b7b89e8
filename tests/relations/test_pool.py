"""What the pool takes each column for, and which rows it gives."""

import numpy as np
import pytest
from search_samples import amounts, labels, noise, numbered, pool_of, random, sides


@sides(0.55, 0.45)
def test_a_column_is_sparse_if_most_rows_have_one_value(value, expected):
    assert pool_of(x=amounts(1)[0] * (np.arange(400) >= 400 * value)).is_sparse("x") == expected


@sides(32, 33)
def test_the_days_of_a_month_are_still_discrete(value, expected):
    assert pool_of(x=np.arange(400) % value).is_discrete("x") == expected


@sides(100, 101)
def test_values_repeat_from_three_rows_each(value, expected):
    assert pool_of(x=np.arange(300) % value).repeats("x") == expected


@sides(7, 6)
def test_a_few_values_are_not_rounded_measurements(value, expected):
    assert bool(pool_of(x=np.arange(400) % value / 10).rounding("x").step) == expected


@sides(15, 30)
def test_whole_numbers_are_codes_if_they_lie_close_together(value, expected):
    assert pool_of(x=np.arange(400) % 10 * value).is_key("x") == expected


@pytest.mark.parametrize(("size", "enters"), [(0.7e-100, False), (1.4e-100, True), (0.7e100, True), (1.4e100, False)])
def test_numbers_whose_powers_overflow_enter_no_formula(size, enters):
    assert pool_of(x=np.linspace(0.1, 1, 9) * size).enters_formulas("x") == enters


@pytest.mark.parametrize(("columns", "screened"), [(10, 2_048), (400, 1_500), (1_300, 512)])
def test_the_screens_see_fewer_rows_of_a_wider_table(columns, screened):
    rows = screened + 50
    assert pool_of(**numbered(random().integers(9, size=(columns, rows)))).screened == screened


def test_the_screens_see_enough_unusual_rows_of_a_sparse_column():
    pool = pool_of(x=amounts(1, 8_000)[0] * (np.arange(8_000) >= 7_960))
    assert np.count_nonzero(pool["x"][: pool.screened]) == 24


def test_the_unusual_rows_of_a_sparse_column_take_turns_with_the_others():
    pool = pool_of(x=amounts(1)[0] * (np.arange(400) % 10 == 3))
    assert np.count_nonzero(pool["x"][pool.complete(["x"], 30)]) == 15
    assert len(pool.complete(["x"], 300)) == 80


@sides(9, 5)
def test_rows_of_a_few_codes_repeat_by_nature(value, expected):
    """Forty rows occur twice each. Each column holds about 2.6 bits, and numbering the rows takes 6.3."""
    codes = np.tile(random().integers(8, size=(value, 40)), 2)
    assert (pool_of(**numbered(codes)).distinct_share == 0.5) == expected


@sides(120, 80)
def test_repeated_rows_count_once_among_very_many_rare_flags(value, expected):
    flags = np.tile(np.eye(value, 120), 2)
    assert (pool_of(**numbered(flags)).distinct_share < 1) == expected


@pytest.mark.parametrize(
    ("r", "is_reported", "is_close"),
    [(0.6, False, False), (0.78, True, False), (0.97, True, False), (0.987, True, True)],
)
def test_which_correlations_the_screen_reports(r, is_reported, is_close):
    x = noise(1, 2_000)
    pool = pool_of(x=x, y=r * x + noise((1 - r * r) ** 0.5, 2_000, seed=2), kind=labels(x > 0))
    assert ("y" in pool.correlated["x"], pool.closest("x") == ["y"]) == (is_reported, is_close)


@pytest.mark.parametrize(("columns", "partners"), [(100, 40), (800, 20), (2_400, 8)])
def test_a_column_keeps_fewer_partners_in_a_wider_table(columns, partners):
    values = random().normal(size=(columns, 60))
    values[:90] += 9 * noise(1, 60)
    # The values and the ranks each give so many, and they partly agree.
    assert partners <= len(pool_of(**numbered(values)).correlated["c000"]) < 1.5 * partners
