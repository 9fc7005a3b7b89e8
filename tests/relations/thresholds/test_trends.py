"""When two correlated columns merely share a trend."""

import numpy as np
import pandas as pd
import pytest
from relations.thresholds.probes import ROWS, alternating, first_rows, says, table_of, threshold
from search_samples import amounts, random

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.trends import Trends


def drifts(columns, **roles):
    return Trends(table_of(columns), Roles(**roles)).drifts("a")


@threshold("trends.MOST_CHANGE", yes=0.064, no=0.083)
def test_a_drifting_series_changes_little_from_one_time_to_the_next(value, expected):
    columns = {"a": np.linspace(0, 1, ROWS) + alternating(value), "t": np.arange(ROWS) + 0.5}
    assert drifts(columns, time="t") == expected


@threshold("trends.MOST_FALLS", yes=0.019, no=0.041)
def test_a_rising_series_may_fall_now_and_then(value, expected):
    steps = np.where(first_rows(value * ROWS), -0.1, 1)
    assert drifts({"a": random(6).permutation(steps).cumsum()}) == expected


@threshold("trends.FEWEST_STEPS", yes=15, no=8)
def test_a_trend_needs_enough_steps(value, expected):
    assert drifts({"a": amounts(1, rows=value)[0].cumsum()}) == expected


@threshold("trends.LEAST_PERSISTENCE", yes=0.53, no=1.2)
def test_a_walk_with_much_noise_is_no_series(value, expected):
    walks = random(7).normal(size=(2, 4_000)).cumsum(axis=1)
    a, b = walks + random(8).normal(0, value, walks.shape)
    changes = Trends(table_of({"a": a, "b": b}), Roles()).correlation_of_changes_by_row("a", "b")
    assert (changes is not None) == expected


@threshold("correlated_pairs.ALIKE_CHANGES", yes=0.4, no=0.29)
def test_series_only_share_a_trend_if_their_changes_differ(value, expected):
    shared, of_a, of_b = amounts(3, ROWS)
    columns = {"a": (shared + value * of_a).cumsum(), "b": (shared + value * of_b).cumsum()}
    assert says("share a trend", columns) == expected


@pytest.mark.parametrize(("rows", "tolerance"), [(2_000, 1e-12), (60_000, 0.02)], ids=["all", "trends.RANKED_CHANGES"])
def test_changes_by_row_have_spearmans_correlation(rows, tolerance):
    steps = random(5).multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], rows)
    series = pd.DataFrame(steps.cumsum(axis=0), columns=["a", "b"])
    measured = Trends(table_of(series), Roles()).correlation_of_changes_by_row("a", "b")
    assert measured == pytest.approx(series.diff().corr("spearman").a.b, abs=tolerance)
