"""Marker values are planted in the inputs, and every output is searched for them."""

import io
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader
from support import need_pango

import colsel_lint
from colsel_lint.output.rendering import FORMATS
from colsel_lint.output.variable_list import render_variables

ROWS, FAILING_ROW = 3000, 2717
NEVER = ["MARKID", "MARKNOTE", "987650", "MARKHOME"]
UNLESS_REDACTED = ["MARKLEVEL", "MARKSTRAY", "MARKSOURCE", f"row {FAILING_ROW}", "Scatter plot of cost"]

SCRIPT = """
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
frame = pd.read_csv("data.csv")
X, y = frame.drop(columns="y"), frame["y"]
best = SelectKBest(k=2).fit_transform(X, y)  # MARKSOURCE
cross_val_score(Ridge(), best, y)
"""


def planted_table():
    rng = np.random.default_rng(0)
    zone = rng.integers(0, 6, ROWS)
    frame = pd.DataFrame(rng.lognormal(size=(ROWS, 4)).round(3), columns=["fuel", "price", "weight", "y"])
    frame = frame.assign(
        customer=[f"MARKID{index:05}" for index in range(ROWS)],
        account_id=9876500000 + np.arange(ROWS),
        remark=[f"MARKNOTE {index // 2} rang twice about the parcel that was left outside" for index in range(ROWS)],
        zone=[f"MARKLEVEL{code}" for code in zone],
        city=[f"MARKLEVEL city {code // 3}" for code in zone],
        country="MARKLEVEL land",
        cost=frame.fuel * frame.price,
        weight=frame.weight.astype(str),
    )
    frame.loc[FAILING_ROW - 1, "cost"] += 50
    frame.loc[[5, 50, 500], "weight"] = "MARKSTRAY"
    return frame.assign(customer_again=frame.customer, account_id_again=frame.account_id)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    root = tmp_path_factory.mktemp("MARKHOME")
    planted_table().to_csv(root / "data.csv", index=False)
    planted_table().assign(city="MARKLEVEL elsewhere").to_csv(root / "serving.csv", index=False)
    (root / "train.py").write_text(SCRIPT)
    plan = 'data = "data.csv"\nserving_data = "serving.csv"\ntarget = "y"\ncode = ["train.py"]\n'
    (root / "colsel.toml").write_text(plan)
    return root


def every_output(project, **options):
    need_pango()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(project)
        result = colsel_lint.check(Path("colsel.toml").absolute(), measure=True, **options)
    assert result.verdict == "fail"
    pdf = PdfReader(io.BytesIO(result.to_pdf()))
    outputs = {name: result.render(name) for name in FORMATS}
    outputs["html"], outputs["notebook"] = result.to_html(), result._repr_html_()
    outputs["pdf"] = f"{[page.extract_text() for page in pdf.pages]} {pdf.attachments['result.json']} {pdf.metadata}"
    return outputs


def found(markers, outputs):
    return [(marker, name) for marker in markers for name, text in outputs.items() if marker in text]


def test_by_default_no_identifier_free_text_or_absolute_path_is_shown(project):
    outputs = every_output(project)
    assert found([*NEVER, str(project.parent)], outputs) == []
    # Without this, the test of --redact could pass on markers that never get near an output.
    assert {marker for marker, _ in found(UNLESS_REDACTED, outputs)} == set(UNLESS_REDACTED)


def test_redact_also_removes_labels_row_numbers_plots_of_rows_and_source(project):
    outputs = every_output(project, redact=True)
    assert found([*NEVER, *UNLESS_REDACTED], outputs) == []
    assert not re.search(rf"\b{FAILING_ROW}\b", outputs["json"])
    assert "cost" in outputs["html"] and "redacted" in outputs["pdf"]


@pytest.mark.parametrize(("cell", "other"), [("03/04/1961", "05/02/1961"), ("7,654", "1,234")])
def test_redact_withholds_the_cell_that_made_a_table_unreadable(cell, other, folder):
    (folder / "ambiguous.csv").write_text("a;b\n" + "".join(f"{row};{cell}\n" for row in range(30)) + f"30;{other}\n")
    (folder / "sound.csv").write_text("a,b\n" + "".join(f"{row % 7},{row % 5}\n" for row in range(30)))
    shown, redacted = (colsel_lint.check(["ambiguous.csv", "sound.csv"], redact=redact) for redact in (False, True))
    assert cell in shown.to_json()
    assert "column 'b' holds ‹withheld›" in redacted.problems[0].message
    assert cell not in redacted.to_json() + redacted.to_html() + redacted.render()


IDENTIFIERS = {
    "patient_id": lambda unit: f"MRN77{unit:04}",
    "c7": lambda unit: f"MRN77{unit:04}",
    "employee": lambda unit: f"mrn77{'abcdefghijklmnopqrstuvwxyz'[unit % 26] * (1 + unit // 26)}",
    "c8": lambda unit: f"mrn77.{unit}@example.org",
    "client_no": lambda unit: 7_654_000 + 13 * unit,
}
LONE_SALARY = 987_654


def drawn_text(result):
    """All that any output holds, with the numbers and labels behind each plot."""
    holders = [*result.findings, *result.tables, *(one for subject in result.subjects for one in subject.experiments)]
    plots = [repr(figure) for holder in holders for figure in holder.figures]
    return " ".join([*map(result.render, FORMATS), render_variables(result), *plots])


@settings(max_examples=30)
@given(
    name=st.sampled_from(list(IDENTIFIERS)),
    units=st.sampled_from([3, 6, 12, 40]),
    visits=st.sampled_from([1, 4, 25]),
    target=st.sampled_from([None, "y", "status", "salary"]),
    grouped=st.booleans(),
    redact=st.booleans(),
    seed=st.integers(0, 9),
)
def test_no_output_holds_an_identifier_however_few_there_are(name, units, visits, target, grouped, redact, seed):
    rng = np.random.default_rng(seed)
    unit = rng.permutation(np.repeat(np.arange(units), visits))
    grade = np.where(np.arange(len(unit)) == 0, 3, unit % 3)
    frame = pd.DataFrame(
        {
            name: [IDENTIFIERS[name](one) for one in unit.tolist()],
            "status": np.where(unit % 3 == 0, "pos", "neg"),
            "bed": unit + 1,
            "grade": np.array(["low", "mid", "high", "chief"])[grade],
            "salary": np.array([30_000, 45_000, 60_000, LONE_SALARY])[grade],
            "y": unit % 3 + rng.normal(0, 0.01, len(unit)),
        }
    )
    frame["dose"] = np.where(unit == 0, 2.0, 3.0) * frame.y
    serving = frame[unit > 0].assign(status="neg")
    result = colsel_lint.check(
        frame, target=target, group=name if grouped else None, serving_data=serving, redact=redact
    )
    text = drawn_text(result)
    assert not re.search(r"(?i)mrn77|(?<![\d.])7,?654,?\d\d\d|7\.654\d*e\+?0?6", text)
    assert not redact or not re.search(r"(?<![\d.])987,?654|9\.88e\+0?5|chief", text)
