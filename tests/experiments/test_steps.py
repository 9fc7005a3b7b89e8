"""Each step, against scikit-learn, scipy, statsmodels or brute force."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from experiments.labs import arrays, signal
from scipy import stats
from sklearn import feature_selection as selection
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestRegressor
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Lasso, LogisticRegression, Ridge, lars_path
from sklearn.metrics import mutual_info_score
from sklearn.preprocessing import StandardScaler, TargetEncoder

from colsel_lint.experiments import filters
from colsel_lint.experiments.prepare import oversample
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.steps import fit_step
from colsel_lint.plan.methods import STEPS


def apply(method, frame, classes=0, **given):
    design, target = arrays(frame, classes)
    return fit_step(method, STEPS[method].defaults(given) | given, design, target, seed=0)(design)


def kept(method, frame, classes=0, **given):
    return list(apply(method, frame, classes, **given).names)


def with_gaps():
    frame = signal().round(1)
    return frame.mask(np.random.default_rng(1).random(frame.shape) < 0.1).assign(y=frame.y)


def with_category(classes=0, seed=0):
    frame = signal(classes, columns=5, seed=seed)
    return frame.assign(c=(frame.pop("x1").rank() * 3.99 // len(frame)))


@pytest.mark.parametrize(
    ("method", "given", "reference", "frame"),
    [
        ("impute", {}, SimpleImputer(strategy="median"), with_gaps()),
        ("impute", {"strategy": "mean"}, SimpleImputer(), with_gaps()),
        ("impute", {"strategy": "most_frequent"}, SimpleImputer(strategy="most_frequent"), with_gaps()),
        ("standardize", {}, StandardScaler(), with_gaps().assign(x3=0.1)),
        ("pca", {"k": 3}, PCA(3), signal()),
        ("pca", {"variance": 0.8}, PCA(0.8), signal(rows=20, columns=50)),
        ("variance", {"threshold": 4.0}, selection.VarianceThreshold(4.0), with_gaps()),
        ("variance", {}, selection.VarianceThreshold(), signal().assign(x3=0.1)),
    ],
)
def test_blind_steps_equal_scikit_learns(method, given, reference, frame):
    expected = reference.fit_transform(frame.drop(columns="y"))
    np.testing.assert_allclose(apply(method, frame, **given).values, expected, atol=1e-9)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_target_encoding_equals_scikit_learns(classes):
    frame = with_category(classes)
    expected = TargetEncoder(smooth=10.0).fit(frame[["c"]], frame.y).transform(frame[["c"]])
    np.testing.assert_allclose(apply("target_encode", frame, classes).values[:, 4:], expected)


def test_weight_of_evidence_is_the_log_ratio_of_the_classes_shares():
    frame = signal(2, rows=400, columns=3).assign(c=np.arange(400) % 3)
    got = apply("woe", frame, 2, smoothing=0.0, bins=4).values
    for position, bins in ((2, pd.qcut(frame.x2, 4)), (3, frame.c)):
        shares = pd.crosstab(bins, frame.y, normalize="columns")
        np.testing.assert_allclose(got[:, position], np.log(shares[1] / shares[0])[bins])


@pytest.mark.parametrize("strategy", ["random", "smote"])
def test_oversampling_evens_the_classes_with_rows_of_their_own(strategy):
    design, target = arrays(signal(3), 3)
    added, sources = oversample(design, target, strategy, seed=0)
    assert len(set(np.bincount(np.append(target.codes, target.codes[sources])))) == 1
    assert (added == design.values[sources]).all() == (strategy == "random")
    for row, label in zip(added, target.codes[sources], strict=True):
        members = design.values[target.codes == label]
        assert (members.min(axis=0) <= row).all() and (row <= members.max(axis=0)).all()


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_the_f_test_equals_scikit_learns(classes):
    frame = signal(classes, columns=20)
    x, test = frame.drop(columns="y"), selection.f_classif if classes else selection.f_regression
    np.testing.assert_allclose(filters.rank("anova", *arrays(frame, classes)).p_values(), test(x, frame.y)[1], 1e-6)
    assert kept("anova", frame, classes, k=4) == list(
        selection.SelectKBest(test, k=4).fit(x, frame.y).get_feature_names_out()
    )
    assert kept("anova", frame, classes, p_value=0.1) == list(x.columns[test(x, frame.y)[1] < 0.1])


@pytest.mark.parametrize(("method", "measure"), [("correlation", "pearson"), ("spearman", "spearman")])
def test_correlations_equal_those_of_pandas_with_ties(method, measure):
    frame = signal().round()
    expected = frame.corr(measure).y.drop("y")
    np.testing.assert_allclose(filters.rank(method, *arrays(frame)).strength, expected**2, atol=1e-12)
    assert kept(method, frame, threshold=0.2) == list(expected.index[expected.abs() >= 0.2])


def test_a_category_is_tested_whole():
    frame = with_category()
    expected = stats.f_oneway(*(rows.y for _, rows in frame.groupby("c"))).pvalue
    assert filters.rank("anova", *arrays(frame)).p_values()[-1] == pytest.approx(expected)


def test_many_levels_alone_do_not_win_a_place():
    frame = signal(rows=300).assign(c=np.arange(300) % 150)
    assert "c" not in kept("correlation", frame, k=2)


def test_contingency_measures_equal_scipys_on_the_same_bins():
    frame = with_category(3)
    design, target = arrays(frame, 3)
    for position, bins in ((0, pd.qcut(frame.x0, 5, labels=False)), (4, frame.c)):
        test = stats.chi2_contingency(pd.crosstab(bins, frame.y), correction=False)
        assert filters.rank("chi2", design, target).p_values()[position] == pytest.approx(test.pvalue)
        nats = mutual_info_score(bins, frame.y) - test.dof / (2 * len(frame))
        assert filters.mutual_information(design, target)[position] == pytest.approx(nats)


def fitted(frame, columns, classes):
    x = (
        pd.get_dummies(frame[list(columns)], columns=[c for c in columns if c == "c"], drop_first=True)
        if columns
        else frame[[]]
    )
    x = x.astype(float).assign(const=1.0)
    return sm.MNLogit(frame.y, x).fit(disp=False) if classes else sm.OLS(frame.y, x).fit()


def searched_by_refitting(frame, classes, method, criterion):
    every = set(frame.columns) - {"y"}

    def best_move(current, options):
        scored = [(getattr(fitted(frame, sorted(current ^ {c}), classes), criterion), c) for c in options]
        better = scored and min(scored)[0] < getattr(fitted(frame, sorted(current), classes), criterion)
        return current ^ {min(scored)[1]} if better else None

    current = every if method == "backward" else set()
    while (moved := best_move(current, current if method == "backward" else every - current)) is not None:
        current = moved
        while method == "stepwise" and (moved := best_move(current, current)) is not None:
            current = moved
    return current


@pytest.mark.parametrize("classes", [0, 2, 3])
@pytest.mark.parametrize(("method", "criterion"), [("forward", "aic"), ("backward", "aic"), ("stepwise", "bic")])
def test_stepwise_searches_equal_a_loop_over_statsmodels(method, criterion, classes):
    frame = with_category(classes, seed=classes)
    assert set(kept(method, frame, classes, criterion=criterion)) == searched_by_refitting(
        frame, classes, method, criterion
    )


def test_stepwise_removes_a_column_that_later_ones_replace():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 2))).add_prefix("x")
    frame = frame.assign(
        x2=frame.sum(axis=1) + 0.5 * rng.normal(size=200), y=frame.sum(axis=1) + 0.3 * rng.normal(size=200)
    )
    assert kept("forward", frame, criterion="bic") == ["x0", "x1", "x2"]
    assert kept("stepwise", frame, criterion="bic") == ["x0", "x1"]


@pytest.mark.parametrize("seed", range(3))
def test_backward_elimination_by_p_value_equals_the_usual_loop(seed):
    frame = signal(rows=40, columns=12, seed=seed)
    left = list(frame.columns[:-1])
    while (p_values := fitted(frame, left, 0).pvalues.drop("const")).max() > 0.2:
        left.remove(p_values.idxmax())
    assert kept("backward", frame, criterion="p_value", p_value=0.2) == left


@pytest.mark.parametrize("method", ["forward", "backward", "exhaustive", "rfe", "lasso", "tree_importance"])
@pytest.mark.parametrize("classes", [0, 2])
def test_k_is_how_many_are_kept(method, classes):
    assert len(kept(method, signal(classes), classes, k=6, **({"trees": 5} if "tree" in method else {}))) == 6


@pytest.mark.parametrize("classes", [0, 2])
def test_exhaustive_search_equals_brute_force(classes):
    frame = with_category(classes)
    subsets = [subset for size in range(1, 6) for subset in combinations(frame.columns.drop("y"), size)]
    assert tuple(kept("exhaustive", frame, classes)) == min(subsets, key=lambda s: fitted(frame, s, classes).aic)


def test_searches_that_cannot_be_made_say_so():
    with pytest.raises(CannotMeasure, match="40 columns"):
        kept("exhaustive", signal(columns=40))
    with pytest.raises(CannotMeasure, match="more rows than columns"):
        kept("backward", signal(rows=20, columns=40))


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_recursive_elimination_equals_scikit_learns(classes):
    frame = signal(classes, columns=12)
    x = StandardScaler().fit_transform(frame.drop(columns="y"))
    reference = selection.RFE(LogisticRegression(tol=1e-8) if classes else Ridge()).fit(x, frame.y)
    assert kept("rfe", frame, classes) == list(frame.columns[:-1][reference.support_])


@pytest.mark.parametrize(("classes", "alpha"), [(0, 0.1), (2, 2.0)])
def test_a_lasso_on_a_wide_table_keeps_what_one_on_all_columns_does(classes, alpha):
    frame = signal(classes, rows=120, columns=1500)
    x = (frame - frame.mean()).drop(columns="y").to_numpy()
    reference = Lasso(alpha, tol=1e-8)
    if classes:
        reference = LogisticRegression(C=1 / alpha, l1_ratio=1, solver="liblinear", intercept_scaling=10, tol=1e-8)
    weights, ours = np.abs(reference.fit(x, frame.y).coef_.ravel()), kept("lasso", frame, classes, alpha=alpha)
    # Columns on the verge of entering depend on the solver's tolerance.
    assert set(frame.columns[:-1][weights > 0.01]) <= set(ours) and 20 < len(ours) <= np.count_nonzero(weights) + 2


def test_embedded_selectors_equal_scikit_learns():
    frame = signal(columns=12)
    frame.iloc[:, :-1] *= np.geomspace(0.01, 10, 12)
    names, x = frame.columns[:-1], (frame - frame.mean()).drop(columns="y").to_numpy()
    assert kept("lasso", frame, alpha=0.05) == list(names[Lasso(0.05).fit(x, frame.y).coef_ != 0])
    path = lars_path(x, frame.y.to_numpy(), method="lasso")[2].T != 0
    assert kept("lasso", frame, k=4) == list(names[next(active for active in path if active.sum() == 4)])
    forest = selection.SelectFromModel(RandomForestRegressor(10, random_state=0)).fit(frame[names], frame.y)
    assert kept("tree_importance", frame, trees=10) == list(forest.get_feature_names_out())
