import pickle

import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from faulty_samples import LEAKY_PLAN, healthy, with_copy, write
from sklearn.linear_model import LinearRegression
from support import fenced

import colsel_lint

pytestmark = pytest.mark.usefixtures("folder")


def test_the_examples_in_the_manual_run(folder):
    names = {}
    for example in fenced("api.md", "python"):
        exec(example, names)
    assert "bmi_percent" in (folder / "audit.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("convert", [lambda frame: frame, pl.from_pandas, pa.Table.from_pandas])
def test_a_frame_gives_the_findings_of_its_file_and_is_left_alone(convert):
    frame = with_copy()
    from_file = colsel_lint.check(write("data.csv", frame), target="y")
    result = colsel_lint.check(convert(frame), target="y")
    assert [finding.message for finding in result.findings] == [finding.message for finding in from_file.findings]
    assert (len(result.findings), result.inputs[0].sha256) == (1, None)
    pd.testing.assert_frame_equal(frame, with_copy())


def test_columns_may_be_numbered():
    frame = pd.DataFrame(with_copy().to_numpy())
    assert colsel_lint.check(frame, target=3, keep=[0]).drop == ["4"]
    assert colsel_lint.check(frame, target=3, exclude=4).drop == []


def test_a_plan_takes_a_frame_for_its_table():
    result = colsel_lint.check(write("colsel.toml", LEAKY_PLAN), data=with_copy())
    assert {finding.rule for finding in result.findings} == {"duplicate-column", "selection-leak"}


def test_groups_may_name_a_column():
    frame = healthy().assign(driver=list("abcde") * 40)
    result = colsel_lint.check(frame, target="y", estimator=LinearRegression(), cv=5, groups="driver")
    assert [finding.rule for finding in result.findings] == ["split-ignores-groups"]


def test_raise_for_findings():
    colsel_lint.check(healthy()).raise_for_findings("warning")
    warned = colsel_lint.check(healthy().assign(region=7))
    warned.raise_for_findings()
    with pytest.raises(colsel_lint.CheckFailed, match=r"(?s)warning\[constant-column\].*Failed") as raised:
        warned.raise_for_findings("warning")
    assert pickle.loads(pickle.dumps(raised.value)).result.findings == warned.findings
    with pytest.raises(colsel_lint.CheckFailed, match=r"lost\.csv"):
        colsel_lint.check([healthy(), "lost.csv"]).raise_for_findings("never")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "wieght"}, "did you mean 'weight'"),
        ({"target": healthy().y}, "expected a column's name, not a Series"),
        ({"purpose": "interpet"}, "did you mean 'interpret'"),
        ({"fail_on": "errors"}, "did you mean 'error'"),
        ({"read": {"seperator": ";"}}, "did you mean 'separator'"),
        ({"read": {"join": "labels.csv"}}, "join takes"),
        ({"cv": 5}, "describe an estimator"),
        ({"max_rows": 0}, "at least 1"),
        ({"source": []}, "empty"),
        ({"source": 7}, "int"),
        ({"source": "lost.csv"}, "lost.csv"),
    ],
)
def test_bad_arguments_raise_an_input_error(options, message):
    with pytest.raises(colsel_lint.InputError, match=message):
        colsel_lint.check(**{"source": healthy()} | options)


def test_the_public_names_exist():
    assert all(getattr(colsel_lint, name).__name__ == name for name in colsel_lint.__all__)
    assert not hasattr(colsel_lint, "absent")
