"""The table of variables, stored plots, and exported figures."""

import csv
import io
from dataclasses import replace
from pathlib import Path

import matplotlib.figure
import pandas as pd
import pytest
from faulty_samples import with_copy, write
from report_samples import PLAIN, every_figure, finding, record
from support import run_cli

import colsel_lint
from colsel_lint.output.json import load_record, render_json
from colsel_lint.output.text import render_text
from colsel_lint.output.variable_list import render_variables
from colsel_lint.plots.drawing import draw

pytestmark = pytest.mark.usefixtures("folder")


def test_each_column_has_a_row_with_its_advice():
    frame = with_copy()
    frame.loc[:19, "stops"] = None
    table = colsel_lint.check(frame, target="y", keep="km").variables.set_index("column")
    assert table.advice.dropna().to_dict() == {"km": "keep", "stops": "keep", "weight": "keep", "metres": "drop"}
    assert (table.role["y"], table.missing_share["stops"]) == ("target", 0.1)
    assert table.findings["km"] == "duplicate-column" and table.reason["km"] == "stands in for metres"


def test_a_column_that_is_called_a_leak_is_never_kept():
    frame = with_copy().assign(y=lambda frame: frame.stops + frame.weight)
    table = colsel_lint.check(frame, target="y").variables.set_index("column")
    assert table.advice[["stops", "weight"]].tolist() == ["decide", "decide"]


def test_the_csv_holds_the_same_table():
    write("data.csv", with_copy())
    assert run_cli("report", "data.csv", "--target", "y", "--no-measure", "-o", "variables.csv").exit_code == 0
    stored, table = pd.read_csv("variables.csv"), colsel_lint.check("data.csv", target="y").variables
    assert list(stored) == list(table) and stored.column.tolist() == table.column.tolist()
    assert stored.vif.tolist() == pytest.approx(table.vif.astype(float).tolist(), nan_ok=True)


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1+x", "@SUM(A1)", " =1", "\t=1", "\r=1"])
def test_a_name_cannot_become_a_spreadsheet_formula(name):
    text = render_variables(colsel_lint.check(with_copy().rename(columns={"metres": name}), keep="km"))
    rows = list(csv.reader(io.StringIO(text)))
    assert name.strip() in rows[-1][0]
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in (row[0], row[13]))


def test_stored_plots_are_drawn_again_but_single_rows_are_not_stored():
    figures = every_figure(PLAIN)
    series = replace(figures[3].series[0], values=[float("nan"), *figures[3].series[0].values[1:]])
    figures[3] = replace(figures[3], series=[series])
    text = render_json(record(finding(figures=tuple(figures))))
    loaded = load_record(write("result.json", text))
    storable = [figure for figure in figures if not figure.per_row]
    assert len(storable) == len(figures) - 2
    assert [draw(one).alt for one in loaded.findings[0].figures] == [draw(one).alt for one in storable]
    assert render_json(loaded) == text


def test_a_finding_gives_its_plot():
    copy = colsel_lint.check(with_copy()).findings[0]
    assert isinstance(copy.plot(), matplotlib.figure.Figure) and copy.plot()._repr_png_().startswith(b"\x89PNG")
    with pytest.raises(IndexError, match="has 0 plots"):
        finding().plot()


def test_every_plot_is_written_with_a_safe_name():
    write("data.csv", with_copy().rename(columns={"metres": "../m", "km": "../k"}))
    assert run_cli("report", "data.csv", "--figures", "plots").exit_code == 0
    names = sorted(path.name for path in Path("plots").iterdir())
    assert names[0].startswith("01-duplicate-column-") and {name[-3:] for name in names} == {"png", "svg"}


def test_in_a_terminal_a_leak_comes_first_and_sixty_copies_are_one_entry():
    copies = [finding(index, size=index) for index in range(60)]
    lines = render_text(record(*copies, finding(60, rule="target-leak", severity="warning"))).splitlines()
    assert lines[0].startswith("warning[target-leak]")
    assert lines[4:6] == [
        "error[duplicate-column] colsel.toml: 60 findings",
        "  - copy59 = 1000 × source59 on all 4,812 rows. Drop copy59.",
    ]
    assert len(lines) < 30


def test_strength_and_shift_are_measured():
    frame = with_copy().assign(y=lambda frame: frame.y - frame.stops)
    serving = frame.assign(weight=frame.weight + 3)
    table = colsel_lint.check(frame, target="y", serving_data=serving).variables.set_index("column")
    assert table.strength["stops"] == pytest.approx(-frame.stops.corr(frame.y, method="spearman"), abs=0.01)
    assert table.sign["stops"] == -1 and table["shift"]["weight"] > 1 > table["shift"]["stops"]
