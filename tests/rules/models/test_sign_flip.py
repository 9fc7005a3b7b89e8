"""sign-flip in the declared model, against statsmodels."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from models.model_samples import check_plan, found, panel

import colsel_lint

pytestmark = pytest.mark.usefixtures("folder")


def routes(rows=1_500):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"straight": rng.normal(size=rows), "stops": rng.normal(size=rows)})
    frame["route"] = frame.straight + rng.normal(0, 0.8, rows)
    risk = frame.route - 0.5 * frame.straight
    return frame.assign(
        minutes=risk + rng.normal(size=rows),
        late=(risk + rng.logistic(size=rows) > 0).astype(int),
        faults=rng.poisson(np.exp(risk / 2)),
        days=rng.exponential(np.exp(-risk)),
        w=rng.uniform(1, 5, rows),
    )


@pytest.mark.parametrize(
    ("model", "target", "keys", "fit"),
    [
        ("ols", "minutes", {"weights": "w"}, lambda formula, d: smf.wls(formula, d, weights=d.w).fit()),
        ("logistic", "late", {}, lambda formula, d: smf.logit(formula, d).fit(disp=0)),
        ("poisson", "faults", {}, lambda formula, d: smf.glm(formula, d, family=sm.families.Poisson()).fit()),
        ("cox", "days", {}, lambda formula, d: smf.phreg(formula, d, ties="efron").fit()),
    ],
)
def test_both_coefficients_are_those_of_the_declared_model(model, target, keys, fit):
    frame = routes()
    result = check_plan(frame, model, target=target, features=["route", "stops", "straight"], **keys)
    (finding,) = found(result, "sign-flip")
    assert finding.columns == ("straight", "route")
    for name, terms in (("alone", "straight"), ("together", "route + stops + straight")):
        expected = fit(f"{target} ~ {terms}", frame)
        assert finding.evidence[f"slope_{name}"] == pytest.approx(np.asarray(expected.params)[-1], rel=1e-4)
        assert finding.evidence[f"t_{name}"] == pytest.approx(np.asarray(expected.tvalues)[-1], rel=1e-4)
    signs = {column.name: column.model_sign for column in result.tables[0].columns}
    assert (signs["route"], signs["straight"]) == (1, -1)


def test_the_lower_term_of_a_square_or_an_interaction_has_no_sign_to_flip():
    frame = routes().eval("age = 50 + 5 * stops\nminutes = minutes + (age - 40) ** 2 / 20")
    assert smf.ols("minutes ~ age + I(age**2)", frame).fit().tvalues["age"] < -3
    assert found(check_plan(frame, "ols", formula="minutes ~ age + I(age**2)")) == []


@pytest.mark.parametrize("units", [100, 300])
def test_fixed_effects_can_reverse_a_sign(units):
    frame = panel(units).eval("wage = wage + 0.4 * schooling - 0.2 * hours\nhours = hours + 2 * schooling")
    frame["wage"] += 0.5 * frame.schooling
    (finding,) = found(check_plan(frame, "ols", formula="wage ~ hours + union + C(person)"), "sign-flip")
    assert finding.columns == ("hours", "person")
    expected = smf.ols("wage ~ hours + union + C(person)", frame).fit()
    assert finding.evidence["t_together"] == pytest.approx(expected.tvalues["hours"])


def test_a_woe_code_with_the_wrong_sign():
    frame = routes(4_000)
    labels = list("qadxm")  # in no order, so that only the codes can show the reversal
    table = pd.DataFrame({name: pd.qcut(frame[name], 5, labels=labels) for name in ("route", "straight")})
    table["late"] = frame.late
    assert found(check_plan(table, "logistic", target="late"), "sign-flip") == []
    result = check_plan(table, "logistic", '[[steps]]\nmethod = "woe"\nfit_on = "train"', target="late")
    (finding,) = found(result, "sign-flip")
    assert finding.message.startswith("the WoE code of straight has the wrong sign")
    assert finding.evidence["slope_alone"] == pytest.approx(1, abs=0.05)
    assert [(term.term, term.df) for term in result.tables[0].terms] == [("route", 1), ("straight", 1)]


@pytest.mark.parametrize("errors", [{"cov_type": "HC3"}, {"cov_type": "cluster"}])
def test_both_coefficients_of_a_fit_have_its_kind_of_standard_error(errors):
    frame = routes()
    if errors["cov_type"] == "cluster":
        errors = errors | {"cov_kwds": {"groups": pd.qcut(frame.route, 40, labels=False)}}
    alone, together = (
        smf.wls(f"minutes ~ {terms}", frame, weights=frame.w).fit(**errors)
        for terms in ("straight", "straight + route")
    )
    (finding,) = found(colsel_lint.check(together), "sign-flip")
    assert finding.evidence["t_alone"] == pytest.approx(alone.tvalues["straight"])
    assert finding.evidence["t_together"] == pytest.approx(together.tvalues["straight"])


@pytest.mark.parametrize("levels", [["long", "short"], ["short", "long"]])
def test_the_sign_of_a_category_does_not_depend_on_its_reference(levels):
    frame = routes()
    frame["length"] = pd.Categorical(np.where(frame.route > 0, "long", "short"), levels)
    formula = "minutes ~ length + stops"
    for result in (
        colsel_lint.check(frame, formula=formula, purpose="interpret"),
        colsel_lint.check(smf.ols(formula, frame).fit()),
    ):
        assert result.variables.set_index("column").loc["length", ["sign", "model_sign"]].tolist() == [-1, -1]


@pytest.mark.parametrize(
    ("target", "fit"),
    [
        ("late", lambda formula, d: smf.probit(formula, d).fit(disp=0)),
        ("faults", lambda formula, d: smf.glm(formula, d, family=sm.families.Poisson()).fit(scale="X2")),
        ("days", lambda formula, d: smf.phreg(formula, d, strata=d.stops > 0).fit()),
    ],
)
def test_the_coefficient_alone_is_that_of_the_fitted_kind_of_model(target, fit):
    frame = routes()
    (finding,) = found(colsel_lint.check(fit(f"{target} ~ route + straight", frame)), "sign-flip")
    alone = fit(f"{target} ~ straight", frame)
    assert finding.evidence["t_alone"] == pytest.approx(np.asarray(alone.tvalues)[-1], rel=1e-2)
