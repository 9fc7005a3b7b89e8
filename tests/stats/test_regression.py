"""The regression kernel, against statsmodels, scikit-learn and R."""

import numpy as np
import pytest
import statsmodels.api as sm

from colsel_lint.stats import regression
from colsel_lint.stats.regression import Outcome

ROWS = 300
FAMILIES = {
    "gaussian": (sm.families.Gaussian(), lambda rng, eta: eta + rng.normal(size=ROWS)),
    "binomial": (sm.families.Binomial(), lambda rng, eta: rng.logistic(size=ROWS) < eta),
    "poisson": (sm.families.Poisson(), lambda rng, eta: rng.poisson(50 * np.exp(eta))),
    "gamma": (sm.families.Gamma(sm.families.links.Log()), lambda rng, eta: 1e4 * rng.gamma(2, np.exp(eta))),
}


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x(rng):
    return sm.add_constant(rng.normal(size=(ROWS, 3)) + rng.normal(size=(ROWS, 1)))


def predictor(x):
    return x @ [0.2, 0.5, -0.4, 0.0]


def errors(fit):
    return np.sqrt(np.linalg.inv(fit.information).diagonal())


@pytest.mark.parametrize("family", FAMILIES)
def test_a_glm_with_weights_and_an_offset_equals_statsmodels(family, rng, x):
    theirs, draw = FAMILIES[family]
    weights, offset = rng.uniform(0.5, 3, ROWS), rng.normal(0, 0.3, ROWS)
    y = draw(rng, predictor(x) + offset).astype(float)
    outcome = Outcome(y, family, weights, offset)
    full, small = (sm.GLM(y, part, theirs, offset=offset, var_weights=weights).fit() for part in (x, x[:, :2]))
    fit = regression.fit(x, outcome)
    assert fit.converged
    assert fit.coefficients == pytest.approx(full.params, abs=1e-4)
    assert errors(fit) * np.sqrt(full.scale) == pytest.approx(full.bse, rel=1e-4)
    assert regression.fit(x[:, :2], outcome).deviance - fit.deviance == pytest.approx(small.deviance - full.deviance)


def test_the_negative_binomial_estimates_its_dispersion(rng, x):
    y = rng.poisson(3 * np.exp(predictor(x)) * rng.gamma(2, 0.5, ROWS)).astype(float)
    full, small = (sm.NegativeBinomial(y, part).fit(disp=False, gtol=1e-8) for part in (x, x[:, :2]))
    fits = [regression.fit(part, Outcome(y, "negative_binomial")) for part in (x, x[:, :2])]
    assert fits[0].coefficients == pytest.approx(full.params[:-1], abs=1e-4)
    assert fits[1].deviance - fits[0].deviance == pytest.approx(2 * (full.llf - small.llf), abs=1e-4)


def test_counts_without_overdispersion_get_the_poisson_fit(rng, x):
    y = rng.binomial(4, 0.5, ROWS).astype(float)
    fit = regression.fit(x, Outcome(y, "negative_binomial"))
    assert fit.coefficients == pytest.approx(sm.Poisson(y, x).fit(disp=False).params, abs=1e-4)


def test_several_classes_equal_mnlogit(rng, x):
    y = np.digitize(predictor(x) + rng.logistic(size=ROWS), [-0.5, 1]).astype(float)
    outcome, reference = Outcome(y, "multinomial"), sm.MNLogit(y, x).fit(disp=False)
    fit = regression.fit(outcome.stack(x), outcome)
    assert fit.coefficients == pytest.approx(reference.params.T.ravel(), abs=1e-5)
    assert errors(fit) == pytest.approx(reference.bse.T.ravel(), rel=1e-4)
    assert fit.deviance == pytest.approx(-2 * reference.llf)


@pytest.mark.parametrize("decimals", [0, 1, 12])
def test_cox_with_ties_equals_phreg(decimals, rng, x):
    time = rng.exponential(np.exp(-predictor(x))).round(decimals)
    event, offset, x = (rng.random(ROWS) < 0.7).astype(float), rng.normal(0, 0.3, ROWS), x[:, 1:]
    reference = sm.PHReg(time, x, event, offset=offset, ties="efron").fit()
    fit = regression.fit(x, Outcome(time, "cox", offset=offset, event=event))
    assert fit.coefficients == pytest.approx(reference.params, abs=1e-5)
    assert errors(fit) == pytest.approx(reference.bse, rel=1e-4)
    assert fit.deviance == pytest.approx(-2 * reference.llf)


@pytest.mark.parametrize("strata_count", [3, 40, 150])
def test_a_stratified_cox_model_equals_phreg(strata_count, rng, x):
    strata = np.arange(ROWS) % strata_count
    time = rng.exponential(np.exp(-predictor(x) - strata % 3)).round(1)
    event, x = (rng.random(ROWS) < 0.7).astype(float), x[:, 1:]
    reference = sm.PHReg(time, x, event, strata=strata, ties="efron").fit()
    fit = regression.fit(x, Outcome(time, "cox", event=event, strata=strata))
    assert fit.coefficients == pytest.approx(reference.params, abs=1e-5)
    assert errors(fit) == pytest.approx(reference.bse, rel=1e-4)
    assert fit.deviance == pytest.approx(-2 * reference.llf)
    assert x.T @ fit.likelihood.weigh(x) == pytest.approx(fit.information)


def test_a_weighted_cox_model_and_its_robust_errors_equal_r():
    """coxph(Surv(time, event) ~ a + b, weights = w, robust = TRUE), with survival 3.5.3."""
    row = np.arange(40.0)
    x = np.column_stack([np.sin(row), row % 3])
    fit = regression.fit(x, Outcome(row * 7 % 11, "cox", weights=1 + row % 4 / 2, event=(row % 5 > 0) * 1.0))
    moves = fit.likelihood.row_scores(x) @ np.linalg.inv(fit.information)
    assert fit.coefficients == pytest.approx([0.0448343, 0.1676132], abs=1e-5)
    assert np.sqrt((moves**2).sum(axis=0)) == pytest.approx([0.2383207, 0.2010249], rel=1e-4)


def test_separated_classes_give_a_deviance_near_zero(x):
    fit = regression.fit(x, Outcome((x[:, 1] > 0) * 1.0, "binomial"))
    assert fit.deviance < 0.01 and np.isfinite(fit.coefficients).all()
