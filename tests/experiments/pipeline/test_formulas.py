"""Formulas, weights, offsets and censored times score as statsmodels does on the same folds."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from experiments.replays import ONCE, inside, replay
from sklearn.metrics import mean_poisson_deviance, r2_score, roc_auc_score
from sklearn.model_selection import KFold

FOLDS = {"folds": 3} | ONCE


@pytest.fixture(scope="module")
def clinic():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"age": rng.normal(50, 9, 240), "dose": rng.gamma(4, size=240), "luck": rng.normal(size=240)})
    frame["ward"] = pd.Series(rng.choice(["a", "b", "c"], 240), dtype=object)
    frame["months"] = np.log(rng.uniform(1, 9, 240))
    risk = (frame.age - 50) / 20 + np.log(frame.dose) * (frame.ward == "b") / 2
    return frame.assign(
        risk=risk, draw=rng.normal(size=240), count=rng.poisson(np.exp(risk + frame.months) * rng.gamma(3, 1 / 3, 240))
    )


def by_hand(frame, score):
    folds = KFold(3, shuffle=True, random_state=0).split(frame)
    return pytest.approx(np.mean([score(frame.iloc[train], frame.iloc[held]) for train, held in folds]), abs=2e-5)


def measured(frame, *steps, metric=None, **keys):
    keys = keys if "formula" in keys else {"features": ["age", "dose", "ward"]} | keys
    return replay(frame, *steps, validation=FOLDS | ({"metric": metric} if metric else {}), **keys).study.corrected.mean


def test_a_formula_with_a_logged_response_weights_and_missing_values(clinic):
    frame = clinic.assign(y=np.exp(clinic.risk + clinic.draw / 3), age=clinic.age.mask(clinic.index % 20 == 0))
    formula = "np.log(y) ~ age + I(age**2) + np.log(dose) * C(ward)"

    def score(train, held):
        return r2_score(np.log(held.y), smf.wls(formula, train, weights=train.months).fit().predict(held))

    assert measured(frame, formula=formula, weights="months", model="ols") == by_hand(frame.dropna(), score)


@pytest.mark.parametrize("offset", [{}, {"offset": "months"}])
@pytest.mark.parametrize("model", ["poisson", "negative_binomial", "gamma"])
def test_counts_and_amounts(clinic, model, offset):
    frame = clinic.assign(y=clinic["count"] + (0.5 if model == "gamma" else 0))

    def score(train, held):
        fitting, scoring = ({"offset": part.months} if offset else {} for part in (train, held))
        if model == "negative_binomial":
            fit = smf.negativebinomial("y ~ age + dose + ward", train, **fitting).fit(disp=0, method="newton")
        else:
            family = sm.families.Poisson() if model == "poisson" else sm.families.Gamma(sm.families.links.Log())
            fit = smf.glm("y ~ age + dose + ward", train, family=family, **fitting).fit(tol=1e-12)
        return -mean_poisson_deviance(held.y, fit.predict(held, **scoring))

    got = measured(frame, model=model, metric="neg_mean_poisson_deviance", **offset)
    assert got == pytest.approx(by_hand(frame, score).expected, rel=1e-4)


def test_logistic_regression_with_an_offset(clinic):
    frame = clinic.assign(y=(clinic.risk + clinic.months + clinic.draw > 1.6).astype(int))

    def score(train, held):
        fit = smf.glm("y ~ age + dose + ward", train, family=sm.families.Binomial(), offset=train.months).fit()
        return roc_auc_score(held.y, fit.predict(held, offset=held.months))

    assert measured(frame, model="logistic", offset="months", metric="roc_auc") == by_hand(frame, score)


def test_the_offset_still_predicts_when_no_column_is_kept(clinic):
    def score(train, held):
        rate = train.y.sum() / np.exp(train.months).sum()
        return r2_score(held.y, rate * np.exp(held.months))

    frame, nothing = clinic.assign(y=clinic["count"]), inside("anova", p_value=1e-300)
    assert measured(frame, nothing, features=["luck"], model="poisson", offset="months") == by_hand(frame, score)


def test_a_cox_model_is_scored_by_concordance(clinic):
    frame = clinic.assign(y=np.ceil(5 * np.exp(clinic.draw - clinic.risk)), ended=1 + (clinic.luck > -0.5))

    def score(train, held):
        x, new = (
            pd.get_dummies(part[["age", "dose", "ward"]], drop_first=True).astype(float) for part in (train, held)
        )
        risk = new @ sm.PHReg(train.y, x, status=train.ended - 1, ties="efron").fit().params
        rows = list(zip(held.y, held.ended, risk, strict=True))
        return np.mean([a[2] > b[2] for a, b in permutations(rows, 2) if a[1] == 2 and (a[0], -a[1]) < (b[0], -b[1])])

    assert measured(frame, model="cox", event="ended") == by_hand(frame, score)


def test_selection_keeps_whole_terms_and_forced_ones(clinic):
    frame, formula = clinic.assign(y=clinic.risk + clinic.draw / 5), "y ~ age + luck + months + np.log(dose) * ward"
    keys = {"formula": formula, "force": ["luck"], "model": "ols", "validation": FOLDS}
    measuring = replay(frame, inside("backward", criterion="bic"), **keys)
    assert {row["column"] for row in measuring.stability().evidence["kept"]} == {"age", "luck", "dose", "ward"}

    def score(train, held):
        return r2_score(held.y, smf.ols(formula.replace("+ months", ""), train).fit().predict(held))

    assert measuring.study.corrected.mean == by_hand(frame, score)
    by_lasso = replay(frame, inside("standardize"), inside("lasso", alpha=0.1), **keys).stability().shares
    assert (by_lasso["luck"], by_lasso["months"]) == (1, 0)


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"model": "random_forest", "offset": "months"}, "cannot be fitted with an offset"),
        ({"model": "knn", "weights": "months"}, "cannot be fitted with weights"),
        ({"model": "cox", "event": "ward"}, "ward"),
    ],
)
def test_what_a_model_cannot_do_is_not_measured(clinic, keys, reason):
    assert reason in replay(clinic.assign(y=clinic.dose), features=["age"], validation=FOLDS, **keys).scores().reason
