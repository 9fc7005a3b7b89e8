"""The guards on correlations: shared outliers, shared zeros, and what the sample may have missed."""

import numpy as np
import pytest
from search_samples import noise, numbered, pool_of, random, sides

from colsel_lint.collinearity.table_design import Design
from colsel_lint.relations.pair_outliers import OutlierTest
from colsel_lint.relations.pair_search import PairSearch, _spearman_may_reach
from colsel_lint.relations.pairs import Pair


def correlated(r, rows=1_000):
    one, other = np.linalg.qr(random().uniform(-1, 1, (rows, 2)))[0].T * rows**0.5
    return one, r * one + (1 - r * r) ** 0.5 * other


def outliers(far, r=0.0, pearson=0.9, spearman=0.1, rows=1_000, **others):
    """Of two columns that correlate at `r`, but for the rows that hold the `far` values."""
    a, b = correlated(r, rows)
    a[: len(far)], b[: len(far)] = far, 2 * np.array(far)
    pair = Pair(("a", "b"), rows, 1.0, pearson, spearman, rows)
    return OutlierTest(pool_of(a=a, b=b, **others)).outliers_of(pair)


def search_of(**columns):
    pool = pool_of(**columns)
    return PairSearch(pool, Design(pool.table, pool.features), (), (), ())


@sides(7, 5)
def test_an_outlier_is_five_spreads_away(value, expected):
    assert bool(outliers([value])) == expected


@sides(40, 60)
def test_many_different_far_rows_are_a_tail(value, expected):
    assert bool(outliers(100.0 + np.arange(value))) == expected


@sides(250, 310)
def test_many_equal_far_rows_are_a_placeholder(value, expected):
    assert bool(outliers([999.0] * value)) == expected


@sides(0.75, 0.85)
def test_a_high_rank_correlation_is_real(value, expected):
    assert bool(outliers([50], spearman=value)) == expected


@pytest.mark.parametrize(
    ("pearson", "without", "rests_on_them"),
    [(0.93, 0.4, True), (0.93, 0.6, False), (0.96, 0.75, True), (0.96, 0.85, False)],
)
def test_how_far_a_correlation_must_fall_without_its_outliers(pearson, without, rests_on_them):
    assert bool(outliers([50], r=without, pearson=pearson)) == rests_on_them


@pytest.mark.parametrize(
    ("skewed", "far_rows", "is_strong"), [(2, 1, True), (4, 1, False), (30, 3, False), (30, 4, True)]
)
def test_extremes_may_meet_by_chance_among_many_skewed_columns(skewed, far_rows, is_strong):
    others = numbered(random(3).lognormal(0, 2, (skewed, 100)))
    assert outliers(50.0 + np.arange(far_rows), rows=100, **others).is_strong == is_strong


def with_shared_zeros(r, share, mean=5):
    a, b = correlated(r)
    is_used = np.arange(1_000) >= 1_000 * share
    return {"a": (mean + a) * is_used, "b": (mean + b) * is_used}


@sides(0.87, 0.78)
def test_a_near_duplicate_must_remain_close_without_shared_zeros(value, expected):
    assert bool(search_of(**with_shared_zeros(value, 0.8)).near_duplicates(0.98)) == expected


@pytest.mark.parametrize(
    ("r", "zeros", "is_measured"), [(0.85, 0.03, True), (0.85, 0.019, False), (0.93, 0.35, True), (0.9, 0.2, False)]
)
def test_from_which_share_shared_zeros_are_looked_at(r, zeros, is_measured):
    (pair,) = search_of(**with_shared_zeros(r, zeros)).correlated(0.8)
    assert (pair.off_mode < 1) == is_measured


@sides(0.16, 0.21)
def test_a_pair_is_measured_if_the_screen_puts_it_near_the_threshold(value, expected):
    a = noise(1, 4_000)
    search = search_of(a=a, b=a + noise(2 * value, 4_000, seed=2))
    search.near_duplicates(0.99)
    assert bool(search._measured) == expected


@pytest.mark.parametrize(
    ("spearman", "rows", "threshold", "is_ranked"),
    [
        (0.9, 400, 0.98, True),
        (0.8, 900, 0.98, False),
        (0.9999, 10_000, 1.0008, True),
        (0.9999, 10_000, 1.0016, False),
        (0.0, 29, 9, True),
        (0.0, 30, 9, False),
    ],
)
def test_when_all_rows_are_ranked(spearman, rows, threshold, is_ranked):
    assert _spearman_may_reach(Pair(("a", "b"), rows, 1.0, 0.0, spearman, rows), threshold) == is_ranked


@sides(25, 5)
def test_measurements_that_repeat_count_once_for_each_value(value, expected):
    a, b = (np.resize(column, 1_000) for column in correlated(0.97, rows=value))
    assert bool(search_of(a=a, b=b).correlated(0.5)) == expected
