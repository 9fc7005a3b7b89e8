"""strata() and offset() in a formula reach the replayed score."""

import numpy as np
import pytest
from models.model_samples import check_plan, cohort

from colsel_lint.experiments.estimators.likelihood_models import Regression
from colsel_lint.experiments.sklearn_steps import concordance

pytestmark = pytest.mark.usefixtures("folder")
FOLDS = '[validation]\nmethod = "kfold"\nrepeats = 1\n[reporting]\nscore = "cv"'


def score(frame, model, **keys):
    result = check_plan(frame, model, FOLDS, {"measure": True, "only": "high-vif"}, purpose="predict", **keys)
    return next(
        one.evidence["honest_score"] for one in result.subjects[0].experiments if "honest_score" in one.evidence
    )


def test_concordance_counts_only_pairs_within_a_stratum():
    """concordance(coxph(Surv(months, died) ~ age + smoker + strata(clinic), d)), with survival 3.5.3."""
    frame = cohort()
    x, survival = frame[["age", "smoker"]], {"event": frame.died, "strata": frame.clinic}
    model = Regression("cox").fit(x, frame.months, **survival)
    assert concordance(model, x, frame.months, **survival) == pytest.approx(0.7040498, abs=1e-6)


def test_what_only_tells_the_strata_apart_earns_no_concordance():
    frame = cohort().eval("months = months * (1 + 20 * (clinic > 5))")
    frame["beds"] = (frame.clinic > 5) + np.random.default_rng(0).normal(0, 0.1, len(frame))
    assert score(frame, "cox", formula="Surv(months, died) ~ beds") > 0.65
    assert score(frame, "cox", formula="Surv(months, died) ~ beds + strata(clinic)") == pytest.approx(0.5, abs=0.07)


def test_an_offset_in_the_formula_scores_as_its_column_does():
    frame = cohort().assign(years=lambda rows: np.exp(rows.log_years).where(rows.index > 4, 0))
    by_column = score(frame[5:], "poisson", formula="visits ~ age + smoker", offset="log_years")
    assert score(frame, "poisson", formula="visits ~ age + smoker + offset(log(years))") == pytest.approx(by_column)
