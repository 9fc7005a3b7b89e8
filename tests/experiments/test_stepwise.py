"""Selection by terms, against searches that refit every candidate with statsmodels."""

from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.base import clone
from sklearn.feature_selection import SelectFpr, SelectKBest, f_classif, f_regression

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.stepwise import Selection, univariable_tests
from colsel_lint.experiments.stepwise_models import Submodels, Terms
from colsel_lint.experiments.stepwise_selector import TermSelector, terms_of
from colsel_lint.stats.regression import Outcome

ROWS = 120
GLMS = {
    "gaussian": sm.families.Gaussian(),
    "binomial": sm.families.Binomial(),
    "poisson": sm.families.Poisson(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
}


class Study:
    """Five correlated numbers and a category, with effects near the threshold of selection."""

    def __init__(self, family, seed=0):
        rng = np.random.default_rng(seed)
        x = rng.normal(size=(ROWS, 5)) + 0.8 * rng.normal(size=(ROWS, 1))
        self.frame = pd.DataFrame(x * [1, 100, 1, 0.01, 1] + 5).add_prefix("x").assign(c=rng.choice([*"pqr"], ROWS))
        self.family, self.given = family, {}
        eta = x @ [0.4, -0.25, 0.15, 0, 0] + 0.4 * (self.frame.c == "q").to_numpy()
        if family in GLMS:
            self.given = {"sample_weight": rng.uniform(0.5, 1.5, ROWS), "offset": rng.normal(0, 0.3, ROWS)}
            eta += self.given["offset"]
        if family == "cox":
            self.given = {"event": rng.random(ROWS) < 0.7}
        self.y = {
            "gaussian": eta + rng.normal(size=ROWS),
            "binomial": 1 * (rng.logistic(size=ROWS) < 2 * eta),
            "poisson": rng.poisson(np.exp(eta)),
            "negative_binomial": rng.poisson(3 * np.exp(eta) * rng.gamma(2, 0.5, ROWS)),
            "gamma": rng.gamma(1, np.exp(eta)),
            "cox": rng.exponential(np.exp(-eta)).round(1),
        }[family]
        self.refit = cache(self._refit)

    def _refit(self, names):
        """-2 log-likelihood, and the number of coefficients."""
        x = pd.get_dummies(self.frame[sorted(names)], drop_first=True).to_numpy(float)
        x = (x - x.mean(axis=0)) / x.std(axis=0)
        if self.family == "cox":
            return -2 * sm.PHReg(self.y, x, self.given["event"], ties="efron").fit().llf, x.shape[1]
        x = sm.add_constant(x)
        if self.family == "negative_binomial":
            return -2 * sm.NegativeBinomial(self.y, x).fit(disp=False).llf, x.shape[1]
        model = sm.GLM(self.y, x, GLMS[self.family], self.given["offset"], var_weights=self.given["sample_weight"])
        deviance = model.fit().deviance
        return ROWS * np.log(deviance) if self.family in ("gaussian", "gamma") else deviance, x.shape[1]

    def penalty(self, criterion):
        return 2 if criterion == "aic" else np.log(np.sum(self.given.get("event", ROWS)))

    def worth(self, name, others, criterion):
        (small, few), (large, many) = self.refit(others), self.refit(others | {name})
        if criterion != "p_value":
            return small - large - self.penalty(criterion) * (many - few)
        if self.family in ("gaussian", "gamma"):
            f = np.expm1((small - large) / ROWS) * (ROWS - many) / (many - few)
            return np.log(0.1) - stats.f.logsf(f, many - few, ROWS - many)
        return np.log(0.1) - stats.chi2.logsf(small - large, many - few)

    def search(self, method, criterion, forced):
        every = frozenset(self.frame)
        kept = every if method == "backward" else forced
        while True:
            staying = {name: self.worth(name, kept - {name}, criterion) for name in kept - forced}
            entering = {name: self.worth(name, kept, criterion) for name in every - kept}
            if method != "forward" and min(staying.values(), default=1) < 0:
                kept -= {min(staying, key=staying.get)}
            elif method != "backward" and max(entering.values(), default=0) > 0:
                kept |= {max(entering, key=entering.get)}
            else:
                return kept

    def select(self, method, **options):
        selector = TermSelector(method, family=self.family, **options).fit(self.frame, self.y, **self.given)
        return set(selector.get_feature_names_out())


@pytest.mark.parametrize("family", [*GLMS, "negative_binomial", "cox"])
def test_searches_equal_those_that_refit_every_candidate(family):
    study, forced = Study(family), frozenset({"x4"})
    for criterion in ("aic", "bic", "p_value"):
        for method in ("forward", "backward", "stepwise"):
            kept = study.select(method, criterion=criterion, p_value=0.1, force=["x4"])
            assert kept == study.search(method, criterion, forced)
    subsets = [forced.union(some) for size in range(6) for some in combinations(study.frame.drop(columns="x4"), size)]
    for criterion in ("aic", "bic"):
        best = min(subsets, key=lambda names: np.dot(study.refit(names), [1, study.penalty(criterion)]))
        assert study.select("exhaustive", criterion=criterion, force=["x4"]) == best


@pytest.mark.parametrize("method", ["univariable", "forward", "backward", "exhaustive"])
def test_k_counts_the_terms_beside_the_forced_ones(method):
    kept = Study("gaussian").select(method, k=2, force=["x3"])
    assert len(kept) == 3 and {"x0", "x3"} <= kept


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_screening_equals_scikit_learns_f_tests(classes):
    study = Study("gaussian")
    x, y = study.frame.drop(columns="c"), pd.qcut(study.y, classes, labels=[*"abc"][:classes]) if classes else study.y
    score, family = (f_classif, "binomial") if classes else (f_regression, "gaussian")
    for ours, theirs in (({"k": 2}, SelectKBest(score, k=2)), ({"p_value": 0.2}, SelectFpr(score, alpha=0.2))):
        selector = clone(TermSelector("univariable", family=family, **ours)).fit(x, y)
        assert selector.get_support().tolist() == theirs.fit(x, y).get_support().tolist()
    codes = pd.factorize(y)[0] * 1.0 if classes else y
    outcome = Outcome(codes, ["gaussian", None, "binomial", "multinomial"][classes])
    assert univariable_tests(Submodels.of(terms_of(x), outcome))[1] == pytest.approx(score(x, y)[1])


def test_screening_counts_is_the_score_test_with_the_offset():
    study = Study("poisson")
    offset, terms = study.given["offset"], terms_of(study.frame)
    empty = sm.GLM(study.y, np.ones(ROWS), GLMS["poisson"], offset).fit()
    expected = [empty.score_test(exog_extra=terms.x[:, terms.term_of_column == term])[1] for term in range(6)]
    found = univariable_tests(Submodels.of(terms, Outcome(study.y * 1.0, "poisson", offset=offset)))[1]
    assert found == pytest.approx(np.ravel(expected), rel=1e-4)


@pytest.mark.parametrize("method", ["univariable", "forward", "backward", "stepwise", "exhaustive"])
def test_an_interaction_is_never_kept_without_its_main_effects(method):
    rng = np.random.default_rng(1)
    a, b, other = rng.normal(size=(3, ROWS))
    terms = Terms(np.column_stack([a, b, other, a * b]), np.arange(4), 4, frozenset({0}), {3: frozenset({0, 1})})
    models = Submodels.of(terms, Outcome(a * b + 0.1 * b + rng.normal(size=ROWS)))
    kept = Selection(method, "bic", p_value=0.001).select(models)
    assert kept == ({0} if method in ("forward", "stepwise") else {0, 1, 3})


@pytest.mark.parametrize("method", ["forward", "backward", "stepwise", "exhaustive"])
@pytest.mark.parametrize("family", ["gaussian", "binomial"])
def test_copies_constants_and_missing_values_do_no_harm(method, family):
    study = Study(family)
    study.frame = study.frame.assign(copy=study.frame.x0 * 3, constant=0.1, empty=np.nan, level="one")
    study.frame.loc[:5, ["x3", "c"]] = np.nan
    kept = study.select(method, criterion="bic")
    assert len(kept & {"x0", "copy"}) == 1 and not kept & {"constant", "empty", "level"}


@pytest.mark.parametrize("method", ["backward", "stepwise", "exhaustive"])
def test_a_column_that_gives_the_target_is_kept_alone(method):
    frame = Study("gaussian").frame
    for family, y in (("gaussian", 1e6 + 2 * frame.x2), ("binomial", frame.x2 > 5)):
        assert TermSelector(method, family=family).fit_transform(frame, y).equals(frame[["x2"]])


def test_wide_tables_are_searched_forward_only():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 200))
    y = 3 * x[:, 7] + rng.normal(size=30)
    assert 7 in TermSelector("forward").fit(x, y).get_support(indices=True)
    for method, reason in (("backward", "more rows than columns"), ("exhaustive", "70,000 subsets")):
        with pytest.raises(CannotMeasure, match=reason):
            TermSelector(method).fit(x, y)
