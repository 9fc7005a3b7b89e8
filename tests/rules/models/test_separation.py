"""Separation, against a linear program on all rows."""

import numpy as np
import pandas as pd
import pytest
from models.model_samples import check_plan, cohort, found, terms
from scipy.optimize import linprog

import colsel_lint
from colsel_lint.models import declared
from colsel_lint.models.diagnostics import separation

pytestmark = pytest.mark.usefixtures("folder")
ONLY = {"only": "separation"}


def is_separated(x, y):
    signed = np.column_stack([np.ones(len(x)), x]) * (2 * y - 1)[:, None]
    return -linprog(-signed.sum(axis=0), A_ub=-signed, b_ub=np.zeros(len(x)), bounds=(-1, 1)).fun > 1e-7


def test_it_fires_exactly_when_the_estimate_does_not_exist(monkeypatch):
    monkeypatch.setattr(separation, "FIRST_CONSTRAINTS", 8)
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(60):
        x = np.column_stack([rng.normal(size=(40, 3)).round(1), rng.random((40, 2)) < 0.25])
        y = (x @ rng.normal(0, 2, 5) + rng.logistic(size=40) > 0).astype(int)
        frame = pd.DataFrame(x).add_prefix("x").assign(y=y)
        verdicts.append(is_separated(x, y))
        assert bool(found(check_plan(frame, "logistic", options=ONLY, formula="y ~ ."))) == verdicts[-1]
    assert 10 < sum(verdicts) < 50


@pytest.mark.parametrize("level", ["I", "III"])
def test_a_level_with_one_class_is_named_and_inflates_nothing(level):
    frame = cohort()
    frame.loc[frame.stage == level, "ill"] = 0
    result = check_plan(frame, "logistic", formula="ill ~ age + stage + smoker")
    (finding,) = found(result)
    assert (finding.rule, finding.severity, finding.columns) == ("separation", "error", ("stage",))
    assert f'the {sum(frame.stage == level)} rows where stage is "{level}"' in finding.message
    assert (terms(result)["stage"].vif, result.drop) == (None, [])


def test_a_cell_of_an_interaction():
    frame = cohort()
    frame.loc[(frame.stage == "II") & (frame.smoker == 1), "ill"] = 1
    assert found(check_plan(frame, "logistic", formula="ill ~ stage + smoker")) == []
    (finding,) = found(check_plan(frame, "logistic", formula="ill ~ stage * smoker"))
    assert finding.evidence["terms"] == ["stage:smoker"]


def test_a_combination_names_only_its_terms():
    frame = cohort().eval("ill = age + 3 * bmi > 130")
    (finding,) = found(check_plan(frame, "logistic", options=ONLY, formula="ill ~ age + bmi + smoker + dose"))
    assert finding.evidence["kind"] == "combination"
    assert {"age", "bmi"} <= set(finding.columns)


def rash():
    frame = cohort()[["age", "smoker", "ill"]].assign(rash=np.arange(400) % 20 == 0)
    return frame.assign(ill=frame.ill | frame.rash)


@pytest.mark.parametrize(
    ("model", "more", "purpose", "expected"),
    [
        ("logistic", "", "interpret", ["error"]),
        ("logistic", "", "predict", ["warning"]),
        ("logistic", "alpha = 1", "interpret", []),
        ("sklearn.linear_model.LogisticRegression", "", "predict", []),
        ("sklearn.linear_model.LogisticRegression", "params = { C = inf }", "predict", ["warning"]),
        ("logistic", '[[steps]]\nmethod = "anova"\nk = 1\nfit_on = "train"', "predict", ["note"]),
        ("logistic", '[[steps]]\nmethod = "pca"\nfit_on = "train"', "predict", []),
        ("random_forest", "", "predict", []),
        (None, "", "interpret", []),
    ],
)
def test_only_an_unpenalised_model_that_sees_the_column_is_judged(model, more, purpose, expected):
    result = check_plan(rash(), model, more, ONLY, target="ill", purpose=purpose)
    assert [one.severity for one in result.findings] == expected


@pytest.mark.parametrize(("model", "target", "emptied"), [("poisson", "visits", "visits"), ("cox", "months", "died")])
def test_a_level_without_events(model, target, emptied):
    frame = cohort()
    frame.loc[frame.stage == "I", emptied] = 0
    event = {"event": "died"} if model == "cox" else {}
    (finding,) = found(check_plan(frame, model, formula=f"{target} ~ age + stage", **event))
    assert "stage has no event" in finding.message


def test_levels_that_identify_units_are_withheld():
    frame = cohort().assign(hospital=lambda rows: "St Elsewhere " + rows.clinic.astype(str))
    frame.loc[frame.clinic == 3, "ill"] = 1
    result = check_plan(frame, "logistic", formula="ill ~ age + hospital")
    assert "at 1 of its 12 levels" in found(result, "separation")[0].message
    assert "Elsewhere" not in result.to_json()
    frame.loc[frame.stage == "III", "ill"] = 1
    assert "III" not in colsel_lint.check("colsel.toml", data=frame, formula="ill ~ stage", redact=True).to_json()


@pytest.mark.parametrize("flagged", [0, 3, 600])
def test_a_rare_flag_is_found_among_many_rows(flagged):
    frame = cohort(8_000)[["age", "bmi", "ill"]].assign(flag=np.arange(8_000) < (flagged or 600))
    frame.loc[: flagged - 1, "ill"] = 1
    result = check_plan(frame, "logistic", options=ONLY, target="ill")
    assert [one.evidence["rows"] for one in result.findings] == ([flagged] if flagged else [])


def test_a_small_level_of_a_sample_proves_nothing(monkeypatch):
    monkeypatch.setattr(declared, "MOST_CELLS", 1_600)
    frame = cohort(8_000)[["age", "ill"]].assign(rare=np.arange(8_000) % 200 == 0, common=np.arange(8_000) % 7 == 0)
    frame["ill"] = (np.arange(8_000) % 200 > 0) & (frame.ill == 1) | frame.common
    (finding,) = check_plan(frame, "logistic", options=ONLY, target="ill").findings
    assert (finding.columns, finding.severity) == (("common",), "warning")


def test_the_rows_outside_a_separated_level_may_be_separated_too():
    """No coefficient exists then, so a VIF would only show where the fit stopped."""
    frame = cohort().eval("ill = (stage != 'I') & (age + 3 * bmi > 130)")
    result = check_plan(frame, "logistic", options=ONLY, formula="ill ~ age + bmi + stage")
    assert sorted(finding.evidence["kind"] for finding in found(result)) == ["combination", "level"]
    assert [term.vif for term in terms(result).values()] == [None, None, None]


def test_a_threshold_on_one_number():
    (finding,) = found(check_plan(cohort().eval("ill = age > 60"), "logistic", options=ONLY, formula="ill ~ age + bmi"))
    assert finding.message.startswith("a threshold on age gives ill without error on all 400 rows")


def test_many_separating_terms_are_one_finding():
    frame = cohort().assign(**{f"sign{number}": np.arange(400) % 50 == number for number in range(5)})
    frame.loc[np.arange(400) % 50 < 5, "ill"] = 1
    (finding,) = found(check_plan(frame.filter(regex="age$|ill|sign"), "logistic", options=ONLY, formula="ill ~ ."))
    assert finding.message.startswith("5 terms predict some rows perfectly")
