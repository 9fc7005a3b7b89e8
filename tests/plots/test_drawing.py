import math
from itertools import combinations, pairwise
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.colors import to_hex
from report_samples import ODD, PLAIN, every_figure
from scipy.cluster.hierarchy import linkage, to_tree
from scipy.spatial.distance import squareform

from colsel_lint import figures
from colsel_lint.figures import Series
from colsel_lint.plots import labels
from colsel_lint.plots.drawing import draw, left_out
from colsel_lint.plots.heatmap import clustered_order
from colsel_lint.plots.scales import Scale
from colsel_lint.plots.style import RED, house_style

WIDE_NAMES = [f"WWW MMM {'W' * index}_{index}" for index in range(30)]


def misplaced_labels(figure):
    """Labels that leave the figure or touch another, as matplotlib's own renderer measures them."""
    plot = draw(figure).plot
    with house_style():
        renderer = FigureCanvasAgg(plot).get_renderer()
        boxes = [(text.get_text(), text.get_window_extent(renderer).padded(-0.5)) for text in plot.texts]
    outside = [text for text, box in boxes if plot.bbox.count_contains(box.corners()) < 4]
    touching = [(one, other) for (one, a), (other, b) in combinations(boxes, 2) if a.overlaps(b)]
    return outside + touching


def texts(figure):
    return [text.get_text() for text in draw(figure).plot.texts]


def test_every_kind_of_figure_is_drawn_as_outlines_with_alt_text():
    drawn = every_figure(ODD)
    assert {type(figure) for figure in drawn} == set(figures.Figure.__subclasses__())
    for drawing in map(draw, drawn):
        tags = {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(drawing.svg()).iter()}
        assert tags.isdisjoint({"text", "script"}) and len(drawing.alt) > 30


@pytest.mark.parametrize("names", [PLAIN, ODD, WIDE_NAMES], ids=["plain", "odd", "wide"])
def test_no_label_leaves_its_figure_or_touches_another(names):
    assert [problem for figure in every_figure(names) for problem in misplaced_labels(figure)] == []


def test_nor_with_only_dejavu_installed(monkeypatch):
    monkeypatch.setattr(labels, "_family_with", lambda letter: "DejaVu Sans")
    labels.width_of.cache_clear()
    try:
        assert [problem for figure in every_figure(ODD) for problem in misplaced_labels(figure)] == []
    finally:
        labels.width_of.cache_clear()


@settings(max_examples=25)
@given(st.lists(st.floats(), min_size=1, max_size=5), st.booleans())
def test_any_numbers_can_be_drawn_within_the_figure(values, log):
    names, series = PLAIN[: len(values)], [Series(label="s", values=values, low=values, high=values[::-1])]
    for figure in (
        figures.Scatter(caption="", x_label="", y_label="", x=values, y=values[::-1], diagonal=True),
        figures.Intervals(caption="", names=names, series=series, axis_label="", log=log, reference=1),
        figures.Bars(caption="", names=names, series=series, axis_label="", log=log),
        figures.Scores(caption="", metric="", declared=values, corrected=values, shuffled=values, chance=values[0]),
    ):
        assert misplaced_labels(figure) == []
        assert b"nan" not in draw(figure).svg().partition(b"<image")[0]


def test_the_same_bytes_whatever_the_users_settings():
    figure = every_figure(PLAIN)[0]
    plain = draw(figure).svg()
    with matplotlib.rc_context({"font.size": 30, "axes.grid": True, "savefig.bbox": "tight"}):
        assert draw(figure).svg() == plain
        assert matplotlib.rcParams["font.size"] == 30


def test_dots_on_a_log_axis_lie_above_their_numbers():
    series = Series(label="VIF", values=[10, 100, 1000], low=[1, 90, 900], high=[100, 110, 1100])
    plot = draw(figures.Intervals(caption="", names=PLAIN[:3], series=[series], axis_label="VIF", log=True)).plot
    (axes,) = plot.axes
    dots = axes.transData.transform(axes.lines[-1].get_xydata())[:, 0]
    ticks = {text.get_text(): text.get_transform().transform(text.get_position())[0] for text in plot.texts}
    assert dots[:2] == pytest.approx([ticks["10"], ticks["100"]])
    assert dots[1] - dots[0] == pytest.approx(dots[2] - dots[1])


def test_an_endless_interval_ends_in_an_arrow_and_leaves_the_dots_apart():
    ordinary = Series(label="", values=[1, 2], low=[0.5, 1.5], high=[1.5, 2.5])
    selective = Series(label="", values=[1, 2], low=[-math.inf, 1.5], high=[1.2, 1e9])
    (axes,) = draw(
        figures.Intervals(caption="", names=PLAIN[:2], series=[ordinary, selective], axis_label="")
    ).plot.axes
    assert axes.get_xlim()[1] < 10
    assert sum(line.get_marker() in (4, 5) for line in axes.lines) == 2


def test_bars_start_at_zero_and_a_missing_value_has_none():
    series = Series(label="", values=[20_000, 7, math.nan])
    figure = figures.Bars(caption="", names=PLAIN[:3], series=[series], axis_label="rows")
    assert [(bar.get_x(), bar.get_width()) for bar in draw(figure).plot.axes[0].patches] == [(0, 20_000), (0, 7)]
    assert texts(figure)[-2:] == ["20,000", "7"]


def test_a_failing_row_is_marked_however_late_it_comes():
    x = np.arange(5000.0)
    drawing = draw(figures.Scatter(caption="", x_label="a", y_label="b", x=x, y=x, marked=x == 4999))
    assert drawing.plot.axes[0].lines[-1].get_xydata().tolist() == [[4999, 4999]]
    assert len(drawing.svg()) < 50_000


def crosses(figure):
    lines = draw(figure).plot.axes[0].lines
    return [tuple(point) for line in lines if line.get_marker() == "X" for point in line.get_xydata()]


def test_only_rows_that_a_step_should_not_see_are_crossed():
    every = ["train", "validation", "test"]
    figure = figures.RowsSeen(
        caption="", parts=every, steps=["select", "fit"], declared=[every, ["train"]], corrected=[["train"], ["train"]]
    )
    assert crosses(figure) == [(1.5, 0), (2.5, 0)]


@pytest.mark.parametrize(("first", "last", "leaking"), [(-6, 0, [0]), (-2, 2, [0, 1, 2]), (1, 1, [1]), (None, 0, [0])])
def test_a_window_marks_the_rows_that_are_not_known_yet(first, last, leaking):
    figure = figures.Window(caption="", column="c", target="t", first=first, last=last)
    assert crosses(figure) == [(offset, 0) for offset in leaking]


@pytest.mark.parametrize("opposite", [False, True])
def test_the_pairs_of_coefficients_for_a_copy_all_predict_the_same(opposite):
    lines = draw(figures.EqualFits(caption="", original="a", copy="b", opposite=opposite)).plot.axes[0].lines[2:]
    pairs = np.vstack([line.get_xydata() for line in lines])
    assert pairs @ [1, -1 if opposite else 1] == pytest.approx(1)
    assert to_hex(lines[-1].get_color()) == RED


def test_mosaic_tiles_are_as_wide_as_their_share():
    figure = figures.Mosaic(
        caption="", x_label="x", y_label="y", x_levels=["a"], y_levels=["p", "q"], counts=[[75, 25]]
    )
    assert [tile.get_width() for tile in draw(figure).plot.axes[0].patches] == [0.75, 0.25]


@pytest.mark.parametrize("seed", range(5))
def test_each_cluster_of_scipys_average_linkage_stands_together(seed):
    rng = np.random.default_rng(seed)
    sizes = np.abs(np.corrcoef(rng.normal(size=(14, 4)) @ rng.normal(size=(4, 50)) + rng.normal(size=(14, 50))))
    order = clustered_order(sizes)
    assert sorted(order) == list(range(14))
    for cluster in to_tree(linkage(squareform(1 - sizes, checks=False), "average"), rd=True)[1]:
        places = [order.index(leaf) for leaf in cluster.pre_order()]
        assert max(places) - min(places) == len(places) - 1


def test_near_duplicates_are_not_one_flat_colour():
    matrix = [[1, 0.981, 0.99], [0.981, 1, 0.9995], [0.99, 0.9995, 1]]
    figure = figures.Heatmap(caption="", names=PLAIN[:3], matrix=matrix, measure="Pearson")
    opacity = draw(figure).plot.axes[0].images[0].get_array()[..., 3]
    assert np.ptp(opacity[np.triu_indices(3, 1)]) > 0.4 and "0.999" in texts(figure)


def test_thousands_of_names_are_cut_and_the_caption_says_so():
    names = [f"gene{index}" for index in range(20_000)]
    figure = figures.Bars(caption="", names=names, series=[Series(label="", values=[1] * 20_000)], axis_label="")
    assert len(draw(figure).plot.axes[0].patches) == 20
    assert left_out(figure) == "The first 20 of 20,000 are shown."


def test_long_names_keep_the_ends_that_tell_them_apart():
    first, second = (labels.shorten(f"balance_of_all_revolving_accounts_in_{year}", 100) for year in (2023, 2024))
    assert first != second and first.startswith("balance") and labels.width_of(first) <= 100


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([0, 1], ["0", "0.2", "0.4", "0.6", "0.8", "1"]),
        ([1995, 2010], ["1995", "2000", "2005", "2010"]),
        ([-40_000, 40_000], ["−40k", "−20k", "0", "20k", "40k"]),
    ],
)
def test_ticks_are_round(values, expected):
    assert [label for _, label in Scale.over(values).ticks] == expected


@given(st.lists(st.floats(), max_size=4), st.booleans())
def test_ticks_differ_and_rise_for_any_values(values, log):
    scale = Scale.over(values, log)
    assert scale.ticks and len({label for _, label in scale.ticks}) == len(scale.ticks)
    assert all(scale.share(a) < scale.share(b) for (a, _), (b, _) in pairwise(scale.ticks))


def test_redaction_withholds_boxes_and_cells_of_few_rows():
    boxes = figures.Boxes(
        caption="", number_label="", category_label="", levels=["a", "b"], quantiles=[[9] * 5, range(5)], sizes=[1, 5]
    )
    assert (boxes.redacted().levels, boxes.redacted().quantiles) == (["b"], [[1, 1, 2, 3, 3]])
    mosaic = figures.Mosaic(caption="", x_label="", y_label="", x_levels=["a"], y_levels=["p", "q"], counts=[[4, 5]])
    assert mosaic.redacted().counts == [[0, 5]]
