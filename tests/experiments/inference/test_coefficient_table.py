"""The table of coefficients: after a selection, for a declared model, and for a fitted result."""

import json
import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from experiments.replays import plan_text, replay
from models.model_samples import panel

import colsel_lint
from colsel_lint.report.html import render_html

ROWS = 240
TERMS = "age + dose + C(ward) + diet"
BACKWARD = {"method": "backward", "criterion": "p_value", "p_value": 0.001}


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "age": rng.normal(50, 10, ROWS),
            "dose": rng.normal(size=ROWS),
            "junk": rng.normal(size=ROWS),
            "ward": rng.integers(1, 4, ROWS),
            "diet": rng.choice(["meat", "<b>vegan</b>"], ROWS),
            "w": rng.uniform(0.5, 2, ROWS),
            "log_years": rng.normal(0, 0.3, ROWS),
            "died": (rng.random(ROWS) < 0.7).astype(int),
        }
    )
    eta = 0.8 * frame.dose + 1.0 * (frame.ward == 2)
    return frame.assign(
        number=eta + rng.normal(size=ROWS),
        ill=(rng.logistic(size=ROWS) < 1.5 * eta - 1).astype(int),
        visits=rng.poisson(np.exp(eta + frame.log_years) * rng.gamma(3, 1 / 3, ROWS)),
        cost=rng.gamma(2, np.exp(eta)),
        days=np.ceil(30 * rng.exponential(np.exp(-eta))),
    )


def by_statsmodels(method, formula, frame):
    """The plan's keys for a model, and the user's own fit of it."""
    if method == "ols":
        return {"weights": "w"}, smf.wls(formula, frame, weights=frame.w).fit()
    if method == "logistic":
        return {}, smf.logit(formula, frame).fit(disp=False)
    if method == "poisson":
        return {"offset": "log_years"}, smf.poisson(formula, frame, offset=frame.log_years).fit(disp=False)
    if method == "negative_binomial":
        alpha = smf.negativebinomial(formula, frame).fit(disp=False, method="newton").params["alpha"]
        return {}, smf.glm(formula, frame, family=sm.families.NegativeBinomial(alpha=alpha)).fit()
    if method == "gamma":
        return {}, smf.glm(formula, frame, family=sm.families.Gamma(sm.families.links.Log())).fit()
    return {"event": "died"}, smf.phreg(formula, frame, status=frame.died, ties="efron").fit()


MODELS = {
    "ols": ("number", "coefficient"),
    "logistic": ("ill", "odds ratio"),
    "poisson": ("visits", "rate ratio"),
    "negative_binomial": ("visits", "rate ratio"),
    "gamma": ("cost", "ratio of means"),
    "cox": ("days", "hazard ratio"),
}


def assert_equals(evidence, fit):
    """Every coefficient of the fit is in the table, with its p-value and interval."""
    ours = {}
    for row in filter(None, [evidence["intercept"], *evidence["coefficients"]]):
        levels = [level for level in row.get("levels", ()) if not level.get("reference")]
        ours |= {f"{row['term']}[T.{level['level']}]": level for level in levels} or {row["term"]: row}
    names = fit.model.exog_names[: fit.model.exog.shape[1]]
    assert set(ours) == set(names)
    theirs = np.column_stack([fit.params, fit.pvalues, fit.conf_int()])
    for name, expected in zip(names, theirs, strict=False):
        found = [ours[name][key] for key in ("estimate", "naive_p", "naive_low", "naive_high")]
        assert found == pytest.approx(expected, rel=1e-3)


def check(folder, frame, *steps, options=None, **keys):
    frame.to_csv(folder / "data.csv", index=False)
    (folder / "colsel.toml").write_text(plan_text(*steps, **keys))
    return colsel_lint.check(folder / "colsel.toml", measure=True, only=["post-selection-pvalues"], **options or {})


def table_of(result):
    (experiment,) = (one for subject in result.subjects for one in subject.experiments if one.name == "coefficients")
    return experiment.evidence


@pytest.mark.parametrize("method", MODELS)
def test_after_a_selection_the_ordinary_numbers_are_those_of_statsmodels(method, frame):
    target, effect = MODELS[method]
    keys, fit = by_statsmodels(method, f"{target} ~ {TERMS}", frame)
    keys |= {"target": target, "formula": f"{target} ~ junk + {TERMS}", "force": ["age", "diet"]}
    columns = [target, "age", "dose", "junk", "ward", "diet", *(name for name in frame if name in keys.values())]
    columns = list(dict.fromkeys(columns))
    evidence = replay(frame[columns], BACKWARD, model=method, **keys).p_values().evidence
    assert_equals(evidence, fit)
    rows = {row["column"]: row for row in evidence["coefficients"]}
    assert evidence["effect"] == effect and len(evidence["methods"]) == 3
    assert [name for name, row in rows.items() if row["forced"]] == ["age", "diet"]
    assert rows["dose"]["selected"] > 0.9 and rows["dose"]["selective_p"] < 0.001
    assert rows["dose"]["selective_low"] <= rows["dose"]["naive_low"] and rows["ward"]["levels"][0]["reference"]
    assert [row["term"] for row in evidence["not_selected"]] == ["junk"]


@pytest.mark.parametrize("method", MODELS)
def test_a_declared_model_and_its_fitted_result_give_the_same_table(method, frame, tmp_path):
    target, effect = MODELS[method]
    keys, fit = by_statsmodels(method, f"{target} ~ {TERMS}", frame)
    declared = check(tmp_path, frame, target=target, formula=f"{target} ~ {TERMS}", model=method, **keys)
    for evidence in (table_of(declared), table_of(colsel_lint.check(fit))):
        assert_equals(evidence, fit)
        (ward,) = (row for row in evidence["coefficients"] if row["column"] == "ward")
        assert ward["levels"][0] == {"level": "1", "reference": True} and evidence["effect"] == effect
        at = [place for place, name in enumerate(fit.model.exog_names) if "ward" in name]
        assert ward["naive_p"] == pytest.approx(
            fit.wald_test(np.eye(len(fit.params))[at], scalar=True).pvalue, rel=1e-3
        )


def test_a_fit_keeps_its_own_robust_errors_and_link(frame):
    clustered = smf.ols("number ~ dose * age", frame).fit(cov_type="cluster", cov_kwds={"groups": frame.index // 8})
    probit = sm.Probit(frame.ill, sm.add_constant(frame[["dose", "age"]], prepend=False)).fit(disp=False)
    evidence = table_of(colsel_lint.check(clustered))
    assert_equals(evidence, clustered)
    assert "cluster-robust" in evidence["methods"][2]
    evidence = table_of(colsel_lint.check(probit))
    assert evidence["effect"] == "coefficient"
    assert evidence["intercept"]["naive_p"] == pytest.approx(probit.pvalues["const"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_coefficient_that_does_not_exist_gets_a_note_and_no_number(frame):
    frame = frame.assign(twice=2 * frame.age, sign=1 * (frame.ill * frame.junk > 1))
    aliased = smf.ols("number ~ age + twice + dose", frame).fit()
    separated = smf.glm("ill ~ dose + sign", frame, family=sm.families.Binomial()).fit()
    for fit, without in ((aliased, ["age", "twice"]), (separated, ["sign"])):
        rows = table_of(colsel_lint.check(fit))["coefficients"]
        assert [row["term"] for row in rows if row["estimate"] is None and row["note"]] == without


def test_absorbed_fixed_effects_give_the_errors_of_the_expanded_model(tmp_path):
    rng, person = np.random.default_rng(0), np.arange(900) // 3
    frame = pd.DataFrame({"person": person, "x": rng.normal(size=900), "born": person % 7 * 1.5})
    frame["y"] = 0.1 * frame.x + person % 5 + rng.normal(size=900)
    x, born = table_of(check(tmp_path, frame, formula="y ~ x + born + C(person)", model="ols"))["coefficients"]
    fit = smf.ols("y ~ x + C(person)", frame).fit()
    assert [x["naive_low"], x["naive_high"], x["naive_p"]] == pytest.approx([*fit.conf_int().loc["x"], fit.pvalues.x])
    assert born["estimate"] is None


def test_several_classes_have_a_line_for_each(frame):
    frame = frame[["dose", "junk"]].assign(y=pd.qcut(frame.number, 3, labels=[*"abc"]))
    (row,) = replay(frame, BACKWARD, model="logistic").p_values().evidence["coefficients"]
    fit = sm.MNLogit(frame.y.cat.codes, sm.add_constant(frame.dose)).fit(disp=False)
    assert [level["class"] for level in row["levels"]] == ['"b"', '"c"']
    assert [level["naive_p"] for level in row["levels"]] == pytest.approx(fit.pvalues.loc["dose"].tolist(), rel=1e-3)


def test_rows_with_missing_values_are_left_out_unless_the_plan_fills_them(frame):
    frame = frame[["dose", "junk", "number"]].assign(dose=frame.dose.mask(frame.index % 10 == 0))
    result = replay(frame, BACKWARD, target="number", model="ols").p_values()
    assert_equals(result.evidence, smf.ols("number ~ dose", frame).fit())
    assert "without the 24 rows with missing values" in result.measured
    result = replay(frame, {"method": "impute"}, BACKWARD, target="number", model="ols").p_values()
    assert_equals(result.evidence, smf.ols("number ~ dose", frame.fillna(frame.median())).fit())


def test_labels_of_people_are_never_shown_and_redaction_hides_the_rest(frame):
    frame = frame[["dose", "diet", "number"]].assign(
        surgeon=np.array(["Okafor", "Lindqvist"])[frame.index % 2], rare=1 * (frame.index < 3)
    )
    keys = {"target": "number", "model": "ols", "force": ["diet", "surgeon", "rare"]}
    shown, redacted = (replay(frame, BACKWARD, redact=redact, **keys).p_values() for redact in (False, True))
    assert "vegan" in repr(shown) and not re.search("Okafor|Lindqvist", repr(shown))
    assert not re.search("vegan|meat|Okafor|Lindqvist", repr(redacted))
    assert [row["term"] for row in redacted.evidence["coefficients"] if row["naive_p"] is None] == ["rare"]


@pytest.mark.parametrize("p_values", ["same-rows", "selective"])
def test_the_report_shows_the_table_once_and_whole(p_values, frame, tmp_path):
    keys = {"target": "ill", "formula": f"ill ~ junk + {TERMS}", "force": ["diet"], "model": "logistic"}
    result = check(tmp_path, frame, BACKWARD, reporting={"p_values": p_values}, **keys)
    json.dumps(result.to_dict(), allow_nan=False)
    assert result.coefficients.query("term == 'C(ward)'").level.dropna().tolist() == ["1", "2", "3"]
    (table,) = re.findall('<table class="coefficients">.*?</table>', html := render_html(result), re.DOTALL)
    lines = [re.findall("<t[hd][^>]*>(.*?)</t[hd]>", line) for line in table.split("<tr")[1:]]
    fit = smf.logit("ill ~ dose + C(ward) + diet", frame).fit(disp=False)
    ratio, low, high = np.exp([fit.params.dose, *fit.conf_int().loc["dose"]])
    assert lines[0][1:4] == ["Odds ratio", "95% CI", "p"]
    assert lines[1][:4] == ["dose", f"{ratio:.2f}", f"{low:.2f} to {high:.2f}", "&lt; 0.001"]
    assert [line[0] for line in lines[2:]] == ["C(ward)", "1", "2", "3", "diet: meat against &lt;b&gt;vegan&lt;/b&gt;"]
    assert "backward elimination (p &lt; 0.001); diet was kept in every model." in html


@pytest.mark.parametrize(
    ("steps", "model"),
    [
        ([{"method": "standardize"}, BACKWARD], "ols"),
        ([{"method": "impute"}, {"method": "spearman", "k": 2}], "ols"),
        ([{"method": "standardize"}], {"method": "lasso", "alpha": 0.25}),
    ],
)
def test_a_formula_goes_through_any_steps(steps, model, frame):
    keys = {"target": "number", "formula": "number ~ dose + I(junk**2) + C(ward)", "model": model}
    evidence = replay(frame[["number", "dose", "junk", "ward"]], *steps, **keys).p_values().evidence
    dose = next(row for row in evidence["coefficients"] if row["term"] == "dose")
    assert dose["selective_p"] < 0.001 and "I(junk**2)" in [row["term"] for row in evidence["not_selected"]]


def test_a_fit_shows_no_names_of_people_in_its_interactions(frame):
    frame = frame.assign(surgeon=np.array(["Okafor", "Lindqvist", "Baptiste"])[frame.index % 3])
    for formula in ("number ~ dose * surgeon", "number ~ dose + dose:surgeon"):
        assert not re.search("Okafor|Lindqvist", str(table_of(colsel_lint.check(smf.ols(formula, frame).fit()))))


def test_the_levels_of_a_fit_have_their_labels_and_the_right_reference(frame):
    frame = frame.assign(band=pd.cut(frame.age, [0, 45, 55, 100]))
    fit = smf.ols("number ~ C(band, Treatment(1))", frame).fit()
    (row,) = table_of(colsel_lint.check(fit))["coefficients"]
    assert [level["level"] for level in row["levels"]] == ["(45, 55]", "(0, 45]", "(55, 100]"]
    assert [level.get("estimate") for level in row["levels"]] == pytest.approx([None, *fit.params[1:]])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_effects_of_the_clusters_have_no_joint_test_and_come_last():
    frame = panel(30)
    fit = smf.ols("wage ~ hours + C(person)", frame).fit(cov_type="cluster", cov_kwds={"groups": frame.person})
    evidence = table_of(colsel_lint.check(fit))
    hours, person = evidence["coefficients"]
    assert hours["naive_p"] == pytest.approx(fit.pvalues["hours"])
    assert person["naive_p"] is None and "too many coefficients" in person["note"]
    assert "(30 clusters)" in evidence["methods"][2]


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_year_effects_beside_a_trend_for_each_unit_are_arbitrary():
    fit = smf.ols("wage ~ hours + C(person) + C(year) + C(person):year", panel(25)).fit()
    evidence = table_of(colsel_lint.check(fit))
    rows = {row["term"]: row for row in evidence["coefficients"]}
    assert rows["hours"]["estimate"] == pytest.approx(fit.params["hours"])
    assert not any(level.get("estimate") for level in rows["C(year)"]["levels"])
    assert evidence["intercept"] is None


@pytest.mark.parametrize(
    ("options", "errors", "is_noted"),
    [
        ({}, "model-based", True),
        ({"scale": "X2"}, "scaled for a dispersion", False),
        ({"cov_type": "HC0"}, "HC0", False),
    ],
)
def test_overdispersion_is_noted_unless_the_errors_allow_for_it(options, errors, is_noted, frame):
    fit = smf.glm("visits ~ dose", frame, family=sm.families.Poisson(), offset=frame.log_years).fit(**options)
    (experiment,) = colsel_lint.check(fit).subjects[0].experiments
    assert (f"Pearson dispersion {fit.pearson_chi2 / fit.df_resid:.2g}" in experiment.summary) == is_noted
    assert experiment.evidence["methods"][0].endswith("with an offset.")
    assert errors in experiment.evidence["methods"][2]


def test_a_computed_category_shows_its_labels_unless_they_come_from_people(frame):
    frame = frame.assign(surgeon=np.array(["Okafor", "Lindqvist", "Baptiste"])[frame.index % 3])
    fit = smf.ols("number ~ pd.cut(age, [0, 50, 100]) + surgeon.str.upper()", frame).fit()
    table = str(table_of(colsel_lint.check(fit)))
    assert "'level': '(50, 100]'" in table and "OKAFOR" not in table


@pytest.mark.parametrize("steps", [[BACKWARD], [{"method": "impute"}, BACKWARD], [{"method": "spearman", "k": 2}]])
@pytest.mark.parametrize("keys", [{}, {"formula": "number ~ dose + junk + diet"}])
def test_a_selection_keeps_the_reference_level_that_the_frame_declares(steps, keys, frame, tmp_path):
    frame = frame[["number", "dose", "junk"]].assign(diet=pd.Categorical(frame.diet, ["meat", "<b>vegan</b>"]))
    keys = keys | {"target": "number", "force": ["diet"], "model": "ols", "reporting": {"p_values": "selective"}}
    evidence = table_of(check(tmp_path, frame, *steps, options={"data": frame}, **keys))
    diet = next(row for row in evidence["coefficients"] if row["term"] == "diet")
    assert diet["levels"][0] == {"level": "meat", "reference": True}


def test_a_stratified_cox_model_selects_and_tests_within_its_strata(frame, tmp_path):
    """`beds` goes with the hazard only through the ward."""
    frame = frame.assign(beds=3.0 * (frame.ward == 2) + frame.junk)
    keys = {"target": "days", "model": "cox", "reporting": {"p_values": "selective"}}
    pooled = table_of(check(tmp_path, frame, BACKWARD, formula="Surv(days, died) ~ dose + beds", **keys))
    assert [row["term"] for row in pooled["coefficients"]] == ["dose", "beds"]
    formula = "Surv(days, died) ~ dose + beds + strata(ward)"
    stratified = table_of(check(tmp_path, frame, BACKWARD, formula=formula, **keys))
    assert_equals(stratified, smf.phreg("days ~ dose", frame, status=frame.died, strata=frame.ward, ties="efron").fit())
    assert stratified["methods"][0].endswith("with died as the event indicator and strata of ward.")
