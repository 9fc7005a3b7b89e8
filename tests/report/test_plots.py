import math
import re
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from report_samples import ODD, PLAIN, every_figure
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform

from colsel_lint import figures
from colsel_lint.figures import Series
from colsel_lint.report.plots import draw, left_out
from colsel_lint.report.plots.axes import Scale
from colsel_lint.report.plots.canvas import BLUE, RED, shorten, text_width
from colsel_lint.report.plots.heatmap import cluster


def shapes(figure, tag, **attributes):
    found = ElementTree.fromstring(draw(figure)).iter(f"{{http://www.w3.org/2000/svg}}{tag}")
    return [one for one in found if all(one.get(key) == value for key, value in attributes.items())]


def tick_at(figure, label):
    (tick,) = (one for one in shapes(figure, "text") if one.text == label)
    return float(tick.get("x"))


def test_every_kind_of_figure_is_drawn_as_xml_with_alt_text():
    drawn = every_figure(ODD)
    for figure in drawn:
        assert len(ElementTree.fromstring(draw(figure)).get("aria-label")) > 30


def test_dots_on_a_log_axis_lie_at_their_ticks():
    series = Series(label="VIF", values=[10, 100, 1000], low=[1, 90, 900], high=[100, 110, 1100])
    figure = figures.Intervals(caption="", names=PLAIN[:3], series=[series], axis_label="VIF", log=True)
    dots = [float(dot.get("cx")) for dot in shapes(figure, "circle")]
    assert dots == [tick_at(figure, label) for label in ("10", "100", "1000")]
    assert dots[1] - dots[0] == pytest.approx(dots[2] - dots[1], abs=0.2)
    whisker = shapes(figure, "path", stroke=BLUE)[0].get("d")
    assert [float(x) for x in re.findall(r"[ML]([\d.]+)", whisker)] == [tick_at(figure, "1"), dots[1]]


def test_an_endless_interval_ends_in_an_arrow_and_leaves_the_dots_apart():
    naive = Series(label="", values=[1, 2], low=[0.5, 1.5], high=[1.5, 2.5])
    selective = Series(label="", values=[1, 2], low=[-math.inf, 1.5], high=[1.2, 1e9])
    figure = figures.Intervals(caption="", names=PLAIN[:2], series=[naive, selective], axis_label="slope", reference=0)
    _legend, first, second = (float(dot.get("cx")) for dot in shapes(figure, "circle"))
    assert second - first > 20
    assert len(shapes(figure, "path", stroke=BLUE)) == 4


def test_bars_start_at_zero_and_a_gap_has_no_bar():
    series = Series(label="", values=[30, 60, math.nan])
    figure = figures.Bars(caption="", names=PLAIN[:3], series=[series], axis_label="rows")
    short, long = shapes(figure, "rect")
    assert float(short.get("x")) == tick_at(figure, "0")
    assert float(long.get("width")) == pytest.approx(2 * float(short.get("width")), abs=0.2)


def test_a_short_bar_beside_a_long_one_keeps_its_value():
    series = Series(label="", values=[20_000, 137, 7])
    figure = figures.Bars(caption="", names=PLAIN[:3], series=[series], axis_label="rows")
    assert [label.text for label in shapes(figure, "text")][-3:] == ["20,000", "137", "7"]


def test_a_failing_row_is_marked_however_late_it_comes():
    x = np.arange(5000.0)
    figure = figures.Scatter(caption="", x_label="a", y_label="b", x=x, y=x, marked=x == 4999)
    assert len(shapes(figure, "path", stroke=RED)) == 2  # the row, and the legend
    assert len(draw(figure)) < 20_000


def test_only_rows_that_a_step_should_not_see_are_crossed():
    every = ["train", "validation", "test"]
    figure = figures.RowsSeen(
        caption="", parts=every, steps=["select", "fit"], declared=[every, ["train"]], honest=[["train"], ["train"]]
    )
    assert len(shapes(figure, "rect", fill=RED)) == 2


def test_mosaic_tiles_are_as_wide_as_their_share():
    figure = figures.Mosaic(
        caption="", x_label="x", y_label="y", x_levels=["a"], y_levels=["p", "q"], counts=[[75, 25]]
    )
    wide, narrow = (float(tile.get("width")) + 1 for tile in shapes(figure, "rect"))
    assert wide / narrow == pytest.approx(3, abs=0.01)


@pytest.mark.parametrize("seed", range(5))
def test_the_dendrogram_is_scipys_average_linkage(seed):
    rng = np.random.default_rng(seed)
    matrix = np.corrcoef(rng.normal(size=(14, 4)) @ rng.normal(size=(4, 50)) + rng.normal(size=(14, 50)))

    def heights(tree):
        return [tree.distance, *(h for half in tree.halves for h in heights(half))] if tree.halves else []

    expected = linkage(squareform(1 - np.abs(matrix), checks=False), "average")[:, 2]
    assert sorted(heights(cluster(matrix.tolist()))) == pytest.approx(expected)


def test_thousands_of_names_are_cut_and_the_caption_says_so():
    names = [f"gene{index}" for index in range(20_000)]
    figure = figures.Bars(caption="", names=names, series=[Series(label="", values=[1] * 20_000)], axis_label="")
    assert len(shapes(figure, "rect")) == 20
    assert left_out(figure) == "The first 20 of 20,000 are shown."


def test_long_names_keep_the_ends_that_tell_them_apart():
    first, second = (shorten(f"balance_of_all_revolving_accounts_in_{year}", 100) for year in (2023, 2024))
    assert first != second and first.startswith("balance") and text_width(first) <= 100


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([0, 1], ["0", "0.2", "0.4", "0.6", "0.8", "1.0"]),
        ([1995, 2010], ["1995", "2000", "2005", "2010"]),
        ([-40_000, 40_000], ["−40k", "−20k", "0", "20k", "40k"]),
    ],
)
def test_ticks_are_round(values, labels):
    assert [label for _, label in Scale.over(values).ticks] == labels


@given(st.lists(st.floats(), max_size=4), st.booleans())
def test_ticks_differ_and_rise_for_any_values(values, log):
    scale = Scale.over(values, log=log)
    assert scale.ticks and len({label for _, label in scale.ticks}) == len(scale.ticks)
    assert all(scale.share(a) < scale.share(b) for (a, _), (b, _) in pairwise(scale.ticks))


@settings(max_examples=60)
@given(st.lists(st.floats(), max_size=5), st.booleans())
def test_any_numbers_give_finite_coordinates(values, log):
    names, series = PLAIN[: len(values)], [Series(label="s", values=values, low=values, high=values[::-1])]
    for figure in (
        figures.Scatter(caption="", x_label="", y_label="", x=values, y=values[::-1], diagonal=True),
        figures.TradeOff(caption="", x_label="", y_label="", x=values, y=values[::-1]),
        figures.Intervals(caption="", names=names, series=series, axis_label="", log=log, reference=1),
        figures.Bars(caption="", names=names, series=series, axis_label="", log=log),
        figures.Boxes(
            caption="", number_label="", category_label="", levels=names, quantiles=[[v] * 5 for v in values]
        ),
        figures.Scores(caption="", metric="", declared=values, honest=values, shuffled=values),
    ):
        assert not re.search("nan|inf", draw(figure).partition("</title>")[2])
