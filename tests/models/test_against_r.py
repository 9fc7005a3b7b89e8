"""Generalised VIFs and coefficients against R 4.2.2, with car 3.1.1 and survival 3.5.3."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from models.model_samples import check_plan, cohort, panel
from models.r_reference import CASES, MAIN, VALUES

import colsel_lint
from colsel_lint.models.design import learn_coding, response
from colsel_lint.models.estimation import fit_statsmodels
from colsel_lint.plan.formula import parse_formula

R = json.loads(VALUES.read_text(encoding="utf-8"))
PLANS = [name for name, (_, _, plan) in CASES.items() if plan]
ONLY_TERMS = {"only": "high-vif"}


@pytest.mark.parametrize("name", PLANS)
def test_a_plan_has_the_vifs_of_r(name, folder):
    make, _, plan = CASES[name]
    result = check_plan(make(), options=ONLY_TERMS, **plan)
    assert [term.vif for term in result.tables[0].terms] == pytest.approx(R[name]["vifs"], rel=1e-5)


FITS = {
    "least squares": lambda d: smf.ols(f"pressure ~ {MAIN}", d).fit(cov_type="HC3"),
    "weights": lambda d: smf.wls(f"pressure ~ {MAIN}", d, weights=d.weight).fit(),
    "logistic": lambda d: smf.logit(f"ill ~ {MAIN}", d).fit(disp=0),
    "weighted logistic": lambda d: smf.glm(
        f"ill ~ {MAIN}", d, family=sm.families.Binomial(), var_weights=d.weight
    ).fit(),
    "probit": lambda d: smf.probit(f"ill ~ {MAIN}", d).fit(disp=0),
    "poisson": lambda d: smf.poisson(f"visits ~ {MAIN}", d, exposure=np.exp(d.log_years)).fit(disp=0),
    "negative binomial": lambda d: smf.negativebinomial(f"visits ~ {MAIN}", d, offset=d.log_years).fit(
        disp=0, maxiter=500, gtol=1e-7
    ),
    "gamma": lambda d: smf.glm(f"cost ~ {MAIN}", d, family=sm.families.Gamma(sm.families.links.Log())).fit(),
    "inverse gamma": lambda d: smf.glm(f"cost ~ {MAIN}", d, family=sm.families.Gamma()).fit(),
    "cox": lambda d: smf.phreg(f"months ~ {MAIN}", d, status="died", ties="efron").fit(),
    "breslow": lambda d: smf.phreg(f"months ~ {MAIN}", d, status="died").fit(groups=d.clinic),
}


@pytest.mark.filterwarnings("ignore:The InversePower link", "ignore:Maximum Likelihood optimization")
@pytest.mark.parametrize("name", FITS)
def test_a_fit_has_the_vifs_of_r(name):
    vifs = {term.term: term.vif for term in colsel_lint.check(FITS[name](cohort()), **ONLY_TERMS).tables[0].terms}
    assert [vifs[term] for term in MAIN.split(" + ")] == pytest.approx(R[name]["vifs"], rel=1e-5)


def test_a_fit_with_expanded_fixed_effects_has_the_vifs_of_r():
    fit = smf.ols(CASES["fixed effects"][2]["formula"], panel()).fit()
    vifs = {term.term: term.vif for term in colsel_lint.check(fit, **ONLY_TERMS).tables[0].terms}
    ordered = [vifs[term] for term in ("hours", "union", "C(year)", "C(person)")]
    assert ordered == pytest.approx(R["fixed effects"]["vifs"], rel=1e-6)


@pytest.mark.parametrize("name", ["weights", "logistic", "poisson", "negative binomial", "gamma", "cox"])
def test_statsmodels_is_asked_for_the_model_that_r_fits(name):
    frame, plan = cohort(), CASES[name][2]
    formula = parse_formula(plan["formula"])
    coding = learn_coding(formula, frame)
    first = int(plan["model"] == "cox")
    extras = {key: frame[plan[key]].to_numpy() for key in ("weights", "offset", "event") if key in plan}
    fit = fit_statsmodels(plan["model"], response(formula, frame), coding.matrix(frame)[:, first:], **extras)
    age = coding.names.index("age") - first
    assert (fit.params[age], fit.bse[age]) == pytest.approx((R[name]["coefficient"], R[name]["error"]), rel=1e-4)
