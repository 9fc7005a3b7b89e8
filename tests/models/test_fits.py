"""check(fit), for statsmodels results from formulas and from arrays."""

import numpy as np
import pandas as pd
import patsy
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from models.model_samples import cohort, found, panel, terms
from statsmodels.stats.outliers_influence import variance_inflation_factor

import colsel_lint
from colsel_lint.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore:The design matrix is rank", "ignore:Maximum Likelihood optimization")


def test_the_formula_is_not_evaluated_again_and_the_fit_is_unchanged():
    frame, calls = cohort(), []

    def counted(values):
        calls.append(1)
        return np.sqrt(values)

    fit = smf.logit("ill ~ counted(age) + age + stage * smoker", frame).fit(disp=0)
    before = (len(calls), fit.params.copy(), fit.model.exog.copy(), str(fit.summary().tables[1]))
    frame["age"] = 0.0  # the fit is judged, and not what its table has since become
    result = colsel_lint.check(fit)
    assert len(calls) == before[0]
    assert fit.params.equals(before[1])
    assert np.array_equal(fit.model.exog, before[2])
    assert str(fit.summary().tables[1]) == before[3]
    assert terms(result)["counted(age)"].vif > 50
    assert found(result) == []


def test_it_shows_as_a_report_and_can_be_stored(folder):
    result = colsel_lint.check(smf.ols("pressure ~ bmi + waist + I(bmi + waist)", cohort()).fit())
    assert (result.subjects[0].purpose, result.subjects[0].model) == ("interpret", "least squares")
    assert "I(bmi + waist) is a linear combination of bmi and waist" in result._repr_html_()
    result.to_json("result.json")
    assert colsel_lint.Result.load("result.json").tables[0].terms == result.tables[0].terms


def test_arrays_have_the_vifs_of_statsmodels():
    frame = cohort()
    x = sm.add_constant(frame[["age", "bmi", "waist", "dose"]].to_numpy(), prepend=False)
    result = colsel_lint.check(sm.OLS(frame.pressure.to_numpy(), x).fit())
    assert list(terms(result)) == ["x1", "x2", "x3", "x4"]
    assert [term.vif for term in terms(result).values()] == pytest.approx(
        [variance_inflation_factor(x, n) for n in range(4)]
    )


def designs():
    frame = cohort()
    by_hand = frame[["age", "bmi", "smoker"]].eval("sq = age ** 2 / 100\nboth = age * bmi\nin_smokers = smoker * bmi")
    dummies = pd.get_dummies(frame.stage, dtype=float)
    return {
        "patsy": patsy.dmatrix("stage * bmi + age + I(age**2) + bs(dose, df=4)", frame, return_type="dataframe"),
        "by hand": sm.add_constant(by_hand),
        "unnamed": sm.add_constant(by_hand.to_numpy()),
        "every dummy and no constant": dummies.join(frame[["bmi", "age"]]),
    }


@pytest.mark.parametrize("name", designs())
def test_the_intercept_and_interactions_of_a_design_matrix_are_never_advised_away(name):
    result = colsel_lint.check(sm.OLS(cohort().pressure, designs()[name]).fit())
    assert (found(result), result.drop) == ([], [])
    assert colsel_lint.check(pd.DataFrame(designs()["patsy"]), purpose="interpret").drop == []


def test_the_dummy_trap_is_one_finding():
    frame = cohort()
    x = sm.add_constant(pd.get_dummies(frame.stage, dtype=float).join(frame.bmi))
    result = colsel_lint.check(sm.OLS(frame.pressure, x).fit())
    assert [one.rule for one in found(result)] == ["exact-collinearity"]
    assert len(result.drop) == 1
    assert result.drop[0] in frame.stage.unique()


@pytest.mark.parametrize(("units", "start"), [(60, ""), (220, ""), (220, "0 +")])
def test_fixed_effects_in_a_fit(units, start):
    result = colsel_lint.check(smf.ols(f"wage ~ {start} union + schooling + C(person)", panel(units)).fit())
    assert [one.message.split(",")[0] for one in found(result)] == ["schooling does not vary within person"]
    assert "1001" not in result.to_json()


@pytest.mark.parametrize("engine", ["patsy", "formulaic"])
def test_a_separated_reference_level_is_named(engine, monkeypatch):
    options = getattr(pytest.importorskip("statsmodels.formula"), "options", None)
    if options:
        monkeypatch.setattr(options, "formula_engine", engine)
    frame = cohort().assign(stage=lambda rows: rows.stage + ": [a]")
    frame.loc[frame.stage == "I: [a]", "ill"] = 0
    (finding,) = found(colsel_lint.check(smf.glm("ill ~ stage + bmi", frame, family=sm.families.Binomial()).fit()))
    assert 'where stage is "I: [a]"' in finding.message


def test_rows_that_the_fit_dropped_or_gave_no_weight_do_not_count():
    frame = cohort().assign(weight=lambda rows: rows.weight.where(rows.clinic > 2, 0))
    used = frame.dropna().query("weight > 0")
    whole, part = (smf.wls("pressure ~ crp + bmi", rows, weights=rows.weight).fit() for rows in (frame, used))
    assert terms(colsel_lint.check(whole))["crp"].vif == pytest.approx(terms(colsel_lint.check(part))["crp"].vif)


def test_counts_of_successes_weigh_as_their_single_rows_do():
    frame = cohort()
    grouped = frame.groupby(["stage", "smoker"], as_index=False).ill.agg(["sum", "size"])
    grouped = grouped.assign(ill=grouped["sum"], well=grouped["size"] - grouped["sum"])
    binomial = sm.families.Binomial()
    fits = smf.glm("ill + well ~ stage + smoker", grouped, family=binomial), smf.logit("ill ~ stage + smoker", frame)
    by_group, by_row = (terms(colsel_lint.check(model.fit(disp=0)))["stage"].vif for model in fits)
    assert by_group == pytest.approx(by_row)


def test_what_cannot_be_checked_is_refused():
    frame = cohort()
    with pytest.raises(InputError, match="a fitted RLM cannot be checked, only OLS"):
        colsel_lint.check(smf.rlm("pressure ~ age", frame).fit())
    fit = smf.ols("pressure ~ age", frame).fit()
    with pytest.raises(InputError, match="target cannot be given"):
        colsel_lint.check(fit, target="age")
    fit.remove_data()
    with pytest.raises(InputError, match="remove_data"):
        colsel_lint.check(fit)


def test_a_fit_that_did_not_converge_says_so():
    fit = smf.poisson("visits ~ age + bmi", cohort()).fit(disp=0, maxiter=1)
    assert any("did not converge" in limit for limit in colsel_lint.check(fit).tables[0].limits)


def test_a_forgotten_constant_is_one_warning_that_says_so():
    frame = cohort()
    x = pd.DataFrame(np.random.default_rng(0).normal(50, 5, (400, 4))).add_prefix("x")
    (finding,) = found(colsel_lint.check(sm.OLS(frame.pressure, x).fit()))
    assert (finding.rule, finding.severity) == ("high-vif", "warning")
    assert "has no intercept" in finding.message
    x = (x - 50).eval("x1 = x0 + 0.3 * x1")
    assert [one.severity for one in found(colsel_lint.check(sm.OLS(frame.pressure, x).fit()), "high-vif")] == ["error"]


def test_the_reference_level_is_the_first_that_the_frame_declares():
    """Beside an interaction, the VIFs depend on it."""
    frame = cohort()
    frame["stage"] = pd.Categorical(frame.stage, ["III", "I", "IV", "II"])
    formula = "pressure ~ stage * bmi"
    declared, fitted = colsel_lint.check(frame, formula=formula), colsel_lint.check(smf.ols(formula, frame).fit())
    in_sorted_order = colsel_lint.check(cohort(), formula=formula)
    assert terms(declared)["bmi"].vif == pytest.approx(terms(fitted)["bmi"].vif)
    assert terms(declared)["bmi"].vif != pytest.approx(terms(in_sorted_order)["bmi"].vif, rel=0.1)


@pytest.mark.parametrize("contrast", ["Poly", "Sum", "Helmert", "Diff"])
def test_a_category_is_one_term_under_any_contrasts(contrast):
    usual, other = (
        smf.ols(f"pressure ~ age + {term}", cohort()).fit() for term in ("C(clinic)", f"C(clinic, {contrast})")
    )
    found_terms = terms(colsel_lint.check(other))
    assert list(found_terms) == [f"C(clinic, {contrast})", "age"]
    assert found_terms["age"].vif == pytest.approx(terms(colsel_lint.check(usual))["age"].vif)


def test_factors_may_index_a_frame():
    frame = cohort()
    plain = terms(colsel_lint.check(smf.ols("pressure ~ stage + age + bmi", frame).fit()))
    indexed = terms(colsel_lint.check(smf.ols("pressure ~ frame['stage'] + frame['age'] + bmi", frame).fit()))
    assert list(indexed) == ["frame['stage']", "frame['age']", "bmi"]
    assert [term.vif for term in indexed.values()] == pytest.approx([term.vif for term in plain.values()])


def test_a_penalised_fit_has_vifs_and_no_table_of_coefficients():
    result = colsel_lint.check(smf.ols("pressure ~ bmi + waist", cohort()).fit_regularized(alpha=0.1))
    assert terms(result)["bmi"].vif > 2
    assert "penalised" in result.subjects[0].experiments[0].summary
