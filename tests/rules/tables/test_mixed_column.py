import numpy as np
import pandas as pd
import pytest

import colsel_lint


def wages(**other_text):
    """Three columns of numbers, with this text on rows 3 and 8 of the columns named."""
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (60, 3)).round(2), columns=["low", "mean", "top"])
    frame = frame.astype(str)
    for name, text in other_text.items():
        frame.loc[[2, 7], name] = text
    return frame


def test_columns_with_the_same_other_text_share_a_finding():
    result = colsel_lint.check(wages(low="**", mean="**", top="#"), only=["mixed-column"])
    assert sorted(finding.message for finding in result.findings) == [
        'low and mean are numeric but have 4 cells of other text, such as "**" (rows 3, 8)',
        'top is numeric but has 2 cells of other text, such as "#" (rows 3, 8)',
    ]


def test_a_baseline_with_a_finding_for_each_column_covers_the_shared_one(tmp_path):
    baseline = tmp_path / "baseline.json"
    baseline.write_text(colsel_lint.check(wages(low="**", mean="#"), only=["mixed-column"]).to_json())
    known = colsel_lint.check(wages(low="**", mean="**"), only=["mixed-column"], baseline=baseline)
    assert ([finding.status for finding in known.findings], known.resolved) == (["known"], ())
    grown = colsel_lint.check(wages(low="**", mean="**", top="**"), only=["mixed-column"], baseline=baseline)
    assert [finding.status for finding in grown.findings] == ["new"]


def read(cells):
    """The kind of a column with these cells, and the messages on it."""
    result = colsel_lint.check(pd.DataFrame({"cells": cells}), only=["mixed-column"])
    return result.tables[0].columns[0].kind, [finding.message for finding in result.findings]


@pytest.mark.parametrize(
    ("letters", "rows_each", "kind"), [("ABCDE", 3, "categorical"), ("ABCD", 4, "numeric"), ("ABCDE", 1, "numeric")]
)
def test_whole_numbers_among_varied_codes_are_labels(letters, rows_each, kind):
    flats = [str(number % 90 + 1) for number in range(1_000)] + [f"10{letter}" for letter in letters] * rows_each
    read_as, messages = read(flats)
    assert (read_as, bool(messages)) == (kind, kind == "numeric")


@pytest.mark.parametrize(("numbers", "kind"), [(["0", "-1"], "date"), (["0", "-1", "7"], "numeric")])
def test_dates_stay_dates_however_often_a_placeholder_occurs(numbers, kind):
    dates = pd.date_range("2020-01-01", periods=60).strftime("%Y-%m-%d").tolist()
    assert read(dates + numbers * 150)[0] == kind
