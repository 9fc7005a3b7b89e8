"""How severe a finding is, and what it advises."""

import numpy as np
import pandas as pd
from relations.thresholds.probes import ROWS, alike_columns, first_rows, says, threshold
from search_samples import amounts, noise, numbered, random


@threshold("centring.INFLATED", yes=1.7, no=1.1)
def test_centring_is_advised_for_a_product_that_is_inflated(value, expected):
    """The column of ones shows a linear model."""
    p, q = random(9).normal(value, 1, (2, ROWS))
    assert says("Centre", {"const": 1, "p": p, "q": q, "z": p * q}) == expected


@threshold("correlated_pairs.LEAST_BEND", yes=0.21, no=0.15)
def test_a_linear_model_keeps_a_near_duplicate_that_bends(value, expected):
    (a,) = amounts(1, ROWS)
    z = np.exp(value * (a + noise(0.4, ROWS)))
    assert says("a term of its own", {"const": 1, "a": a, "z": z}) == expected


@threshold("correlated_pairs.FEWEST_DOUBTFUL_ROWS", yes=6, no=3)
def test_a_correlation_on_very_few_rows_is_not_even_a_note(value, expected):
    (a,) = amounts(1, rows=value)
    assert says("nearly the same", {"a": a, "z": a + noise(0.12, rows=value)}) == expected


@threshold("correlated_pairs.MOST_DROPS_FOR_ONE", yes=9, no=15)
def test_one_column_stands_in_for_only_so_many(value, expected):
    assert says("Drop", alike_columns(value)) == expected


@threshold("drop_advice.LEAST_COVER", yes=0.68, no=0.36)
def test_a_copy_that_is_mostly_empty_is_no_error(value, expected):
    (a,) = amounts(1, ROWS)
    assert says("^error", {"a": a, "z": np.where(first_rows(value * ROWS), a, np.nan)}) == expected


@threshold("duplicate_rows.FEWEST_REPEATS", yes=5, no=3)
def test_very_few_repeated_rows_are_left_alone(value, expected):
    frame = pd.DataFrame(amounts(3, 100).T, columns=list("abc"))
    assert says("repeat an earlier", pd.concat([frame, frame.head(value)])) == expected


def amounts_of_one_whole(columns, sigma):
    whole = random(3).lognormal(10, sigma, ROWS)
    return numbered(whole * random(4).lognormal(0, sigma / 15, (columns, ROWS)))


@threshold("correlated_pairs.FEWEST_SIZES", yes=4, no=3)
def test_several_amounts_that_grow_together_are_divided_and_not_dropped(value, expected):
    assert says("divide the others", amounts_of_one_whole(value, 1.5)) == expected
    assert says("Drop ", amounts_of_one_whole(value, 1.5)) != expected


@threshold("pool.SIZE_RANGE", yes=1.05, no=0.75)
def test_only_amounts_of_very_different_sizes_are_divided(value, expected):
    assert says("divide the others", amounts_of_one_whole(4, value)) == expected
