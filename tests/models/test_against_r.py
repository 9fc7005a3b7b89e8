"""Generalised VIFs and coefficients against R 4.2.2, with car 3.1.1 and survival 3.5.3."""

import json

import numpy as np
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from models.model_samples import check_plan, cohort, panel
from models.r_reference import CASES, MAIN, VALUES

import colsel_lint

R = json.loads(VALUES.read_text(encoding="utf-8"))
PLANS = [name for name, (_, _, plan) in CASES.items() if plan]
WITH_COEFFICIENTS = [
    *("weights", "logistic", "poisson", "negative binomial", "gamma", "cox"),
    *("offset in the formula", "stratified cox", "matched sets"),
]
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
    "stratified cox": lambda d: smf.phreg(f"months ~ {MAIN}", d, status="died", strata="clinic", ties="efron").fit(),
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


@pytest.mark.parametrize("name", WITH_COEFFICIENTS)
def test_a_plan_has_the_coefficients_of_r(name, folder):
    make, _, plan = CASES[name]
    table = check_plan(make(), options=ONLY_TERMS | {"measure": True}, **plan).coefficients
    age = table.set_index("term").loc["age"]
    standard_error = (age.naive_high - age.estimate) / (1.966 if plan["model"] == "ols" else 1.95996)
    assert (age.estimate, standard_error) == pytest.approx((R[name]["coefficient"], R[name]["error"]), rel=2e-4)
