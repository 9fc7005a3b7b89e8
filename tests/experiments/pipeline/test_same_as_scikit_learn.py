"""A plan's score equals that of a pipeline that is written here by hand, on the same folds."""

import numpy as np
import pandas as pd
import pytest
from experiments.replays import inside, messy, replay, signal
from sklearn import model_selection as splitters
from sklearn.compose import make_column_transformer
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
    RandomForestClassifier,
    RandomForestRegressor,
    VotingClassifier,
)
from sklearn.feature_selection import (
    RFE,
    SelectFpr,
    SelectFromModel,
    SelectKBest,
    SelectPercentile,
    VarianceThreshold,
    f_classif,
    f_regression,
    mutual_info_classif,
)
from sklearn.impute import KNNImputer, SimpleImputer
from sklearn.linear_model import ElasticNet, Lasso, LassoCV, LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.pipeline import make_pipeline as pipe
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, PolynomialFeatures, StandardScaler, TargetEncoder
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeClassifier
from support import need_library

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

NUMBERS, CATEGORIES = [f"x{index}" for index in range(5)], ["zone", "van"]
FOLDS = splitters.KFold(3, shuffle=True, random_state=0)
STRATIFIED = splitters.StratifiedKFold(3, shuffle=True, random_state=0)
SCALE, IMPUTE = inside("standardize"), inside("impute")


def columns(*numbers, categories=None):
    categories = categories or OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    return make_column_transformer((categories, CATEGORIES), (pipe(*numbers) if numbers else "passthrough", NUMBERS))


def median():
    return SimpleImputer(strategy="median")


def target_encoder(folds, **options):
    if TargetEncoder().get_params().get("random_state", "gone") is None:
        return TargetEncoder(smooth=10.0, random_state=0, **options)
    return TargetEncoder(smooth=10.0, cv=folds(5, shuffle=True, random_state=0), **options)


def exact_logistic():
    """With the default penalty, which every version spells alike by leaving it out."""
    return LogisticRegression(tol=1e-10, max_iter=10_000)


def named(path, **params):
    return {"method": path, "params": params}


def step(path, **params):
    return named(path, **params) | {"fit_on": "train"}


RIDGE = {"method": "ridge"}
PLANS = {  # the table, the steps, the model, the metric, and the same by hand
    "least squares": (signal(), [], "ols", "r2", LinearRegression),
    "ridge": (signal(), [SCALE], RIDGE | {"alpha": 30}, "r2", lambda: pipe(StandardScaler(), Ridge(30))),
    "lasso": (signal(), [], {"method": "lasso", "alpha": 0.2}, "neg_mean_absolute_error", lambda: Lasso(0.2)),
    "elastic net": (signal(), [], {"method": "elastic_net", "alpha": 0.3}, "r2", lambda: ElasticNet(0.3)),
    "neighbours": (signal(), [SCALE], "knn", "r2", lambda: pipe(StandardScaler(), KNeighborsRegressor())),
    "support vectors": (signal(), [], {"method": "svm", "C": 2}, "r2", lambda: SVR(C=2)),
    "correlation": (
        *(signal(), [inside("correlation", k=3)], "ols", "r2"),
        lambda: pipe(SelectKBest(f_regression, k=3), LinearRegression()),
    ),
    "a level for p": (
        *(signal(), [inside("anova", p_value=0.01)], "ols", "r2"),
        lambda: pipe(SelectFpr(f_regression, alpha=0.01), LinearRegression()),
    ),
    "variance": (
        *(signal(), [inside("variance", threshold=2)], "ols", "r2"),
        lambda: pipe(VarianceThreshold(2), LinearRegression()),
    ),
    "components": (
        *(signal(), [SCALE, inside("pca", k=4)], "ols", "neg_root_mean_squared_error"),
        lambda: pipe(StandardScaler(), PCA(4), LinearRegression()),
    ),
    "lasso selection": (
        *(signal(), [SCALE, inside("lasso", alpha=0.15)], "ols", "r2"),
        lambda: pipe(StandardScaler(), SelectFromModel(Lasso(0.15)), LinearRegression()),
    ),
    "tuned lasso selection": (
        *(signal(), [SCALE, inside("lasso_cv")], "ols", "r2"),
        lambda: pipe(StandardScaler(), SelectFromModel(LassoCV()), LinearRegression()),
    ),
    "elimination": (
        *(signal(), [SCALE, inside("rfe", k=3)], "ols", "r2"),
        lambda: pipe(StandardScaler(), RFE(Ridge(), n_features_to_select=3), LinearRegression()),
    ),
    "forest importance": (
        *(signal(), [inside("tree_importance", trees=5)], "ols", "r2"),
        lambda: pipe(SelectFromModel(RandomForestRegressor(5, random_state=0)), LinearRegression()),
    ),
    "logistic": (signal(2), [], {"method": "logistic", "alpha": 1}, "roc_auc", exact_logistic),
    "three classes": (signal(3), [], RIDGE, "f1_macro", exact_logistic),
    "anova of classes": (
        *(signal(3), [inside("anova", k=2)], "knn", "balanced_accuracy"),
        lambda: pipe(SelectKBest(f_classif, k=2), KNeighborsClassifier()),
    ),
    "mutual information": (
        *(signal(2), [inside("mutual_info", k=2)], "svm", "accuracy"),
        lambda: pipe(SelectKBest(lambda x, y: mutual_info_classif(x, y, random_state=0), k=2), SVC()),
    ),
    "forest": (
        *(signal(2), [], {"method": "random_forest", "trees": 6, "max_depth": 3}, "neg_log_loss"),
        lambda: RandomForestClassifier(6, max_depth=3, random_state=0),
    ),
    "categories and missing values": (messy(), [], RIDGE, "r2", lambda: pipe(columns(median()), Ridge())),
    "mean imputing and scaling": (
        *(messy(), [IMPUTE | {"strategy": "mean"}, SCALE], RIDGE, "r2"),
        lambda: pipe(columns(SimpleImputer(), StandardScaler()), Ridge()),
    ),
    "classes from categories": (
        *(messy(2), [IMPUTE, SCALE], RIDGE, "roc_auc"),
        lambda: pipe(columns(median(), StandardScaler()), exact_logistic()),
    ),
    "boosting with missing values": (
        *(messy(), [], {"method": "gradient_boosting", "trees": 8}, "r2"),
        lambda: pipe(columns(), HistGradientBoostingRegressor(max_iter=8)),
    ),
    "target encoding": (
        *(messy(), [IMPUTE, inside("target_encode")], "ols", "r2"),
        lambda: pipe(columns(median(), categories=target_encoder(splitters.KFold)), LinearRegression()),
    ),
    "target encoding of three classes": (
        *(messy(3), [inside("target_encode")], "knn", "accuracy"),
        lambda: pipe(columns(median(), categories=target_encoder(splitters.StratifiedKFold)), KNeighborsClassifier()),
    ),
    "components of dummies": (
        *(messy(), [inside("pca", k=6)], "ols", "r2"),
        lambda: pipe(columns(median()), PCA(6), LinearRegression()),
    ),
    "a class with parameters": (
        *(signal(2), [SCALE], named("sklearn.svm.SVC", C=3, gamma=0.05, class_weight={"0": 1, "1": 4}), "recall"),
        lambda: pipe(StandardScaler(), SVC(C=3, gamma=0.05, class_weight={0: 1, 1: 4})),
    ),
    "classes for steps": (
        messy(2),
        [
            step("sklearn.impute.KNNImputer", n_neighbors=3),
            step("sklearn.preprocessing.MinMaxScaler", feature_range=[-1, 1]),
            step("sklearn.feature_selection.SelectPercentile", percentile=40),
        ],
        *("sklearn.naive_bayes.GaussianNB", "average_precision"),
        lambda: pipe(
            columns(KNNImputer(n_neighbors=3), MinMaxScaler((-1, 1))), SelectPercentile(percentile=40), GaussianNB()
        ),
    ),
    "an estimator inside a selector": (
        signal(),
        [step("sklearn.feature_selection.RFE", estimator=named("sklearn.linear_model.Ridge", alpha=9), step=2)],
        *("sklearn.cross_decomposition.PLSRegression", "r2"),
        lambda: pipe(RFE(Ridge(9), step=2), PLSRegression()),
    ),
    "polynomials": (
        *(signal(), [step("sklearn.preprocessing.PolynomialFeatures", degree=2)], RIDGE, "r2"),
        lambda: pipe(PolynomialFeatures(2), Ridge()),
    ),
    "a vote": (
        *(signal(3), []),
        named(
            "sklearn.ensemble.VotingClassifier",
            voting="soft",
            estimators=[
                "sklearn.discriminant_analysis.LinearDiscriminantAnalysis",
                named("sklearn.tree.DecisionTreeClassifier", max_depth=2),
            ],
        ),
        "roc_auc_ovr",
        lambda: VotingClassifier(
            [("a", LinearDiscriminantAnalysis()), ("b", DecisionTreeClassifier(max_depth=2, random_state=0))],
            voting="soft",
        ),
    ),
}


def corrected(frame, *steps, **keys):
    return replay(frame, *steps, **keys).study.corrected.mean


def by_hand(pipeline, frame, cv, scoring="r2", **options):
    X = frame.drop(columns=["y", "site", "day"], errors="ignore")
    return splitters.cross_val_score(
        pipeline, X, frame.y, cv=cv, scoring=scoring, error_score="raise", **options
    ).mean()


def on_three_folds(frame, steps, model, metric, pipeline):
    classes = frame.y.nunique() < 5
    validation = {"method": "stratified" if classes else "kfold", "folds": 3, "repeats": 1, "metric": metric}
    expected = by_hand(pipeline, frame, STRATIFIED if classes else FOLDS, metric)
    assert corrected(frame, *steps, model=model, validation=validation) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", PLANS)
def test_a_plan_scores_as_its_pipeline(name):
    *plan, pipeline = PLANS[name]
    on_three_folds(*plan, pipeline())


def test_a_class_that_takes_categories_gets_them_whole():
    frame = messy(2).astype(dict.fromkeys(CATEGORIES, "category"))
    model = named("sklearn.ensemble.HistGradientBoostingClassifier", max_iter=6)
    on_three_folds(frame, [], model, "roc_auc", HistGradientBoostingClassifier(max_iter=6))


@pytest.mark.parametrize("strategy", ["random", "smote"])
def test_oversampling_inside_the_folds(strategy):
    samplers, pipelines = (pytest.importorskip(f"imblearn.{name}") for name in ("over_sampling", "pipeline"))
    sampler = (samplers.SMOTE if strategy == "smote" else samplers.RandomOverSampler)(random_state=0)
    pipeline = pipelines.make_pipeline(StandardScaler(), sampler, KNeighborsClassifier())
    on_three_folds(signal(2), [SCALE, inside("oversample", strategy=strategy)], "knn", "f1", pipeline)


def test_a_sampler_of_categories_gets_them_whole():
    samplers, pipelines = (pytest.importorskip(f"imblearn.{name}") for name in ("over_sampling", "pipeline"))
    frame = messy(2).dropna().astype(dict.fromkeys(CATEGORIES, "category"))
    pipeline = pipelines.make_pipeline(samplers.SMOTENC("auto", random_state=0), columns(), KNeighborsClassifier())
    on_three_folds(frame, [step("imblearn.over_sampling.SMOTENC")], "knn", "roc_auc", pipeline)


def test_lightgbm():
    model = need_library("lightgbm").LGBMRegressor(n_estimators=9, num_leaves=4, verbose=-1)
    frame = messy().astype(dict.fromkeys(CATEGORIES, "category"))
    on_three_folds(frame, [], named("lightgbm.LGBMRegressor", n_estimators=9, num_leaves=4), "r2", model)


def test_xgboost():
    model = pipe(columns(), need_library("xgboost").XGBClassifier(n_estimators=5, max_depth=2))
    on_three_folds(messy(3), [], named("xgboost.XGBClassifier", n_estimators=5, max_depth=2), "neg_log_loss", model)


def test_catboost_writes_no_log(folder):
    catboost, params = need_library("catboost"), {"iterations": 5, "cat_features": ["van"]}
    frame = messy(2).drop(columns="zone")
    model = catboost.CatBoostClassifier(5, cat_features=("van",), random_state=0, verbose=0, allow_writing_files=False)
    on_three_folds(frame, [], named("catboost.CatBoostClassifier", **params), "roc_auc", model)
    assert not list(folder.iterdir())


def test_feature_engine_and_category_encoders():
    imputer = pytest.importorskip("feature_engine.imputation").EndTailImputer(variables=["x1"])
    encoder = pytest.importorskip("category_encoders").MEstimateEncoder(cols=CATEGORIES, m=5)
    steps = [
        step("feature_engine.imputation.EndTailImputer", variables=["x1"]),
        step("category_encoders.MEstimateEncoder", cols=CATEGORIES, m=5),
    ]
    on_three_folds(messy(), steps, RIDGE, "r2", pipe(imputer, encoder, Ridge()))


def test_a_category_that_an_encoder_leaves_gets_dummies():
    encoder = pytest.importorskip("category_encoders").CountEncoder(cols=["van"])
    dummies = make_column_transformer((OneHotEncoder(), ["zone"]), remainder=median())
    on_three_folds(
        messy(), [step("category_encoders.CountEncoder", cols=["van"])], RIDGE, "r2", pipe(encoder, dummies, Ridge())
    )


def test_repeated_folds():
    folds = splitters.RepeatedStratifiedKFold(n_splits=5, n_repeats=4, random_state=0)
    got = corrected(signal(2), model="knn", validation={"method": "stratified", "repeats": 4})
    assert got == pytest.approx(by_hand(KNeighborsClassifier(), signal(2), folds, "accuracy"))


def test_a_repeated_holdout():
    folds = splitters.ShuffleSplit(6, test_size=0.25, random_state=0)
    got = corrected(signal(), model=RIDGE, validation={"method": "holdout", "folds": 4, "repeats": 6})
    assert got == pytest.approx(by_hand(Ridge(), signal(), folds))


def test_groups():
    frame = messy().assign(site=np.arange(150) % 11)
    got = corrected(frame, group="site", model=RIDGE, validation={"method": "group", "repeats": 1})
    assert got == pytest.approx(
        by_hand(pipe(columns(median()), Ridge()), frame, splitters.GroupKFold(5), groups=frame.site)
    )


def test_classes_in_groups():
    frame, validation = signal(2).assign(site=np.arange(150) % 17), {"method": "stratified", "repeats": 1}
    expected = by_hand(KNeighborsClassifier(), frame, splitters.StratifiedGroupKFold(5), "accuracy", groups=frame.site)
    assert corrected(frame, group="site", model="knn", validation=validation) == pytest.approx(expected)


@pytest.mark.parametrize("gap", [0, 7])
def test_time(gap):
    frame = messy().assign(
        day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.random.default_rng(0).permutation(150), "D")
    )
    expected = by_hand(
        pipe(columns(median()), Ridge()), frame.sort_values("day"), splitters.TimeSeriesSplit(4, gap=gap)
    )
    got = corrected(frame, time="day", model=RIDGE, validation={"method": "time", "folds": 4, "gap": gap})
    assert got == pytest.approx(expected)


def test_a_gap_counts_distinct_times():
    frame = signal().assign(day=np.arange(150) // 10)
    by_day = splitters.TimeSeriesSplit(4, gap=1).split(np.arange(15))
    folds = [[np.flatnonzero(frame.day.isin(days)) for days in split] for split in by_day]
    got = corrected(frame, time="day", model=RIDGE, validation={"method": "time", "folds": 4, "gap": 1})
    assert got == pytest.approx(by_hand(Ridge(), frame, folds))


@pytest.mark.parametrize(("positive", "scored"), [({}, "left"), ({"positive": "stayed"}, "stayed")])
def test_f1_scores_the_rarer_class_unless_told(positive, scored):
    frame = signal(2).assign(y=lambda frame: np.where(frame.y, "left", "stayed"))
    validation = {"method": "stratified", "folds": 3, "repeats": 1, "metric": "f1"}
    result = replay(frame, model="knn", validation=validation, **positive).scores()
    expected = by_hand(KNeighborsClassifier(), frame, STRATIFIED, make_scorer(f1_score, pos_label=scored))
    assert result.evidence["declared_score"] == pytest.approx(expected)
    assert result.evidence["positive_class"] == scored and f'F1 (class "{scored}")' in result.measured


def test_a_search_of_a_class_is_nested():
    search = splitters.GridSearchCV(
        pipe(SelectKBest(), SVC()), {"selectkbest__k": [1, 3], "svc__C": [0.1, 9]}, cv=STRATIFIED
    )
    steps = [step("sklearn.feature_selection.SelectKBest", k=[1, 3])]
    on_three_folds(signal(2), steps, named("sklearn.svm.SVC", C=[0.1, 9]), "accuracy", search)


def test_hundreds_of_levels_all_count():
    rng = np.random.default_rng(0)
    shop = rng.integers(400, size=2_400)
    frame = pd.DataFrame({"shop": pd.Categorical([f"s{code}" for code in shop]), "y": rng.normal(size=400)[shop]})
    frame["y"] += rng.normal(0, 0.3, 2_400)
    on_three_folds(frame, [], RIDGE, "r2", pipe(OneHotEncoder(handle_unknown="ignore"), Ridge()))
