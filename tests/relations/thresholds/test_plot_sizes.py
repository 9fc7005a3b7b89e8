"""How much the plot of a finding shows."""

import numpy as np
import pytest
from relations.thresholds.probes import ROWS, case, findings, normals, table_of, threshold
from search_samples import labels, numbered, random

from colsel_lint.figures import Heatmap
from colsel_lint.plan.roles import Roles
from colsel_lint.relations.measurements import Measurements


def figure_of(columns, rule):
    (finding,) = findings(columns, only=[rule])
    return finding.figures[0]


def loosely_alike(count):
    level, *errors = normals(count + 1)
    return numbered(level + 0.3 * error for error in errors)


@threshold("plot_data.POINTS", yes=400, no=401)
def test_a_scatter_plot_shows_all_rows_of_only_a_short_table(value, expected):
    a, error = normals(2, rows=value)
    scatter = figure_of({"a": a, "z": a + 0.1 * error}, "near-duplicate")
    assert (len(scatter.x) == value) == expected


@threshold("plot_data.MOST_LEVELS", yes=12, no=13)
def test_a_mosaic_shows_all_levels_if_they_are_few(value, expected):
    fine = np.arange(ROWS) % value
    mosaic = figure_of({"fine": labels(fine), "z": labels(fine % 3)}, "nested-category")
    assert (len(mosaic.x_levels) == value) == expected


@pytest.mark.parametrize("percentiles", [case("plot_data.BOX_QUANTILES", [1, 25, 50, 75, 99])])
def test_a_box_shows_the_quartiles_and_leaves_out_the_extremes(percentiles):
    a = np.arange(301) + 0.5
    boxes = figure_of({"a": a, "z": labels(a > 101)}, "nested-category")
    assert boxes.quantiles[0] == pytest.approx(a[percentiles])


@threshold("plot_data.FEWEST_COLUMNS", yes=3, no=2)
def test_a_pair_gets_no_heatmap(value, expected):
    assert isinstance(figure_of(loosely_alike(value), "correlated-group"), Heatmap) == expected


@threshold("plot_data.MOST_COLUMNS", yes=30, no=31)
def test_a_heatmap_shows_all_of_a_group_unless_it_is_large(value, expected):
    heatmap = figure_of(loosely_alike(value), "correlated-group")
    assert (len(heatmap.names) == value) == expected


@threshold("measurements.OVERVIEW_COLUMNS", yes=24, no=25)
def test_the_overview_shows_all_correlated_columns_unless_they_are_many(value, expected):
    heatmap = Measurements(table_of(loosely_alike(value)), Roles()).correlation_overview()
    assert (len(heatmap.names) == value) == expected


@threshold("missing_value_code.MOST_DRAWN", yes=20, no=21)
def test_each_column_with_a_code_gets_a_bar_unless_they_are_many(value, expected):
    values = np.where(random().random((value, 200)) < 0.1, -999, normals(value))
    bars = figure_of(numbered(values), "missing-value-code")
    assert (len(bars.names) == value) == expected
