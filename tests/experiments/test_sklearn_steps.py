"""The steps that no library offers, against references worked out here."""

import pickle

import numpy as np
import pandas as pd
import pytest
from experiments.replays import ONCE, inside, messy, noise, replay, signal
from scipy import stats
from sklearn.ensemble import RandomForestRegressor
from sklearn.feature_selection import RFE, SelectFromModel, f_classif
from sklearn.linear_model import Lasso, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from colsel_lint.experiments.sklearn_steps import Encode, Oversample, PlanStep
from colsel_lint.plan.methods.short_names import STEPS


def kept(frame, method, **parameters):
    step = PlanStep(method, classes=frame.y.nunique() < 5, **parameters)
    return set(step.fit(frame.drop(columns="y"), frame.y).get_feature_names_out())


def top(scores, k):
    return set(pd.Series(scores).nlargest(k).index)


def test_spearman():
    frame = np.exp(noise(60, 30))
    assert kept(frame, "spearman", k=6) == top(frame.corr("spearman").y.drop("y").abs(), 6)


def test_chi2_ranks_categories_of_any_size_by_their_p_values():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({f"c{n}": rng.integers(n, size=300).astype(str) for n in range(2, 14)}).assign(
        y=np.arange(300) % 3
    )
    p_values = {c: stats.chi2_contingency(pd.crosstab(frame[c], frame.y)).pvalue for c in frame.columns.drop("y")}
    assert kept(frame, "chi2", p_value=0.4) == {name for name, p in p_values.items() if p < 0.4}
    assert kept(frame, "chi2", k=4) == top({name: -p for name, p in p_values.items()}, 4)


def test_information_value():
    frame = signal(2, rows=1_000, columns=12)

    def value(column):
        shares = pd.crosstab(pd.qcut(column, 5), frame.y, normalize="columns")
        return ((shares[1] - shares[0]) * np.log(shares[1] / shares[0])).sum()

    values = frame.drop(columns="y").apply(value)
    assert kept(frame, "information_value", bins=5) == set(values.index[values >= 0.02])
    assert kept(frame, "information_value", bins=5, k=5) == top(values, 5)


def test_mutual_information_of_very_many_columns_comes_from_bins():
    frame = noise(200, 2_001, classes=True)
    frame = frame.assign(x7=frame.x7 + 2 * frame.y, x9=frame.x9 * (1 + 5 * frame.y))  # a shift, and a wider spread
    assert kept(frame, "mutual_info", k=2) == {"x7", "x9"}


def test_mrmr():
    frame = signal(2, columns=20).assign(echo=lambda frame: frame.x0 + 0.01 * frame.x9)
    X = frame.drop(columns="y")
    relevance, correlations = pd.Series(f_classif(X, frame.y)[0], X.columns), X.corr().abs()
    chosen = [relevance.idxmax()]
    while len(chosen) < 6:
        chosen.append((relevance / correlations[chosen].mean(axis=1)).drop(chosen).idxmax())
    assert kept(frame, "mrmr", k=6) == set(chosen)


@pytest.mark.parametrize(
    ("method", "parameters", "selector"),
    [
        ("lasso", {"alpha": 0.1}, SelectFromModel(Lasso(0.1))),
        ("rfe", {"k": 4}, RFE(Ridge(), n_features_to_select=4)),
        ("tree_importance", {"trees": 5}, SelectFromModel(RandomForestRegressor(5, random_state=0))),
    ],
)
def test_on_plain_numbers_a_step_keeps_what_scikit_learn_keeps(method, parameters, selector):
    frame = pd.DataFrame(StandardScaler().set_output(transform="pandas").fit_transform(signal(columns=15)))
    assert kept(frame, method, **parameters) == set(
        selector.fit(frame.drop(columns="y"), frame.y).get_feature_names_out()
    )


@pytest.mark.parametrize("classes", [0, 2])
def test_a_lasso_finds_the_penalty_that_leaves_k_columns(classes):
    assert len(kept(signal(classes), "lasso", k=3)) == 3


SELECTORS = [name for name, spec in STEPS.items() if spec.kind in ("filter", "wrapper", "embedded")]


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("method", SELECTORS)
def test_a_selector_keeps_categories_whole_and_forced_columns_always(method):
    frame = (
        messy(2, rows=200).drop(columns="x4").assign(y=lambda frame: (frame.zone == "west") ^ (frame.index % 10 == 0))
    )
    options = {"k": 1} | ({"trees": 9} if method == "tree_importance" else {})
    assert kept(frame, method, force=["x3", "van"], **options) == {"zone", "x3", "van"}


def test_a_class_cannot_drop_a_forced_column_or_its_dummies():
    frame = messy().assign(van_age=noise(150, 1, seed=7).x0)
    step = inside("sklearn.feature_selection.SelectKBest", params={"k": 1})
    shares = replay(frame, step, force=["van", "x4"], model="ridge", validation=ONCE).stability().shares
    assert (shares["van"], shares["x4"], shares["van_age"]) == (1, 1, 0) and sum(shares.values()) == pytest.approx(3)


def test_weight_of_evidence():
    frame = messy(2, rows=600)
    step = PlanStep("woe", classes=True, smoothing=0).fit(frame[["van", "x1"]], frame.y)
    shares = pd.crosstab(frame.van, frame.y, normalize="columns")
    new = step.transform(pd.DataFrame({"van": [*shares.index, "a new van"], "x1": np.nan}))
    assert new.van.tolist() == pytest.approx([*np.log(shares[1] / shares[0]), 0])
    odds = (
        frame.y[frame.x1.isna()].mean()
        / (1 - frame.y[frame.x1.isna()].mean())
        / (frame.y.mean() / (1 - frame.y.mean()))
    )
    assert new.x1[0] == pytest.approx(np.log(odds))


@pytest.mark.parametrize("strategy", ["random", "smote"])
def test_oversampling_balances_the_classes_and_invents_no_level(strategy):
    pytest.importorskip("imblearn")
    frame = messy().assign(y=np.arange(150) < 4)
    X, y = Oversample(strategy=strategy).fit_resample(frame.drop(columns="y"), frame.y)
    assert y.mean() == 0.5 and set(X.van[y]) <= set(frame.van[:4]) and X.van[:150].tolist() == frame.van.tolist()


def test_the_documented_steps_take_dates_and_flags_and_can_be_stored():
    frame = messy(2).assign(rain=lambda frame: frame.x3 > 2, day=pd.date_range("2024-01-01", periods=150))
    X, before = frame.drop(columns="y"), frame.drop(columns="y")
    methods = ("impute", "standardize", "target_encode", "woe", "stepwise", "pca")
    pipeline = make_pipeline(*(PlanStep(method, classes=True) for method in methods), Encode(), Ridge()).fit(X, frame.y)
    np.testing.assert_equal(pickle.loads(pickle.dumps(pipeline)).predict(frame), pipeline.predict(frame))
    pd.testing.assert_frame_equal(X, before)
