"""The short names that a plan may give to steps and models, with their parameters and defaults.

The plan's checks, the JSON Schema, the manual and the replay all read these tables.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from colsel_lint.plan.values import Parameter, Value

SelectorKind = Literal["unsupervised", "filter", "wrapper", "embedded", "manual"]
ModelKind = Literal["linear", "tree", "other"]
MethodKind = Literal["prepare", "resample"] | SelectorKind | ModelKind


@dataclass(frozen=True)
class Method:
    name: str
    kind: MethodKind
    summary: str
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    sees_target: bool = True
    learns: bool = True  # False for a step that takes nothing from the rows it is fitted on, and so cannot leak

    def defaults(self, given: Mapping[str, object]) -> dict[str, Value]:
        """A value for each parameter that is not given."""
        defaults: dict[str, Value] = {}
        for name, parameter in self.parameters.items():
            if name not in given:
                is_overridden = any(other in given for other in parameter.unless)
                defaults[name] = None if is_overridden else parameter.default
        return defaults


_K = Parameter("how many columns to keep", "count")
_TEN = replace(_K, default=10)
_BEST_TEN = replace(_TEN, unless=("threshold", "p_value"))
_P_VALUE = Parameter("keep columns whose p-value is below this", "share")
_CORRELATION = {"k": _BEST_TEN, "threshold": Parameter("keep columns with |r| of this or more", "share")}
_TEST = {"k": _BEST_TEN, "p_value": _P_VALUE}
_CRITERION = Parameter("what a least-squares or logistic fit is judged by", "choice", "aic", ("aic", "bic", "p_value"))
_STEPWISE = {
    "k": replace(_K, meaning="stop at this many columns; without it, `criterion` decides"),
    "criterion": _CRITERION,
    "p_value": Parameter('the level to enter and to stay, for `criterion = "p_value"`', "share", 0.05),
}
_ALPHA = Parameter("strength of the penalty, as in scikit-learn; for classes, 1 / C", "number", 1.0)
_TREES = Parameter("number of trees", "count", 100)
_DEPTH = Parameter("greatest depth of a tree", "count")
_BINS = Parameter("how many equally full bins a number is cut into", "count", 10)
_SMOOTHING = Parameter("rows' worth of weight that pulls each level toward the whole table", "number", 10.0)


def _by_name(*methods: Method) -> dict[str, Method]:
    return {method.name: method for method in methods}


STEPS = _by_name(
    Method(
        "impute",
        "prepare",
        "Fills missing values in numeric columns",
        {"strategy": Parameter("what fills a missing value", "choice", "median", ("median", "mean", "most_frequent"))},
        sees_target=False,
    ),
    Method("standardize", "prepare", "Centres each column and scales it to unit variance", sees_target=False),
    Method(
        "pca",
        "prepare",
        "Replaces the columns by principal components",
        {
            "k": Parameter("how many components to keep", "count"),
            "variance": Parameter("keep enough components to explain this share", "share", 0.95, unless=("k",)),
        },
        sees_target=False,
    ),
    Method("target_encode", "prepare", "Replaces each category by its mean target", {"smoothing": _SMOOTHING}),
    Method(
        "woe",
        "prepare",
        "Replaces each category, and each bin of a number, by its weight of evidence",
        {"smoothing": _SMOOTHING, "bins": _BINS},
    ),
    Method(
        "oversample",
        "resample",
        "Adds rows until the classes are equally common",
        {"strategy": Parameter("copy rows, or interpolate between them", "choice", "random", ("random", "smote"))},
    ),
    Method(
        "variance",
        "unsupervised",
        "Drops columns that hardly vary",
        {"k": _K, "threshold": Parameter("keep columns with a variance above this", "number", 0.0)},
        sees_target=False,
    ),
    Method(
        "drop_redundant",
        "unsupervised",
        "Drops columns that others repeat, with `DropRedundant`",
        {"threshold": Parameter("correlation from which two columns count as one", "share")},
        sees_target=False,
    ),
    Method("correlation", "filter", "Ranks by Pearson correlation with the target", _CORRELATION | _TEST),
    Method("spearman", "filter", "Ranks by Spearman correlation with the target", _CORRELATION | _TEST),
    Method("anova", "filter", "Ranks by the F test of each column alone", _TEST),
    Method("chi2", "filter", "Ranks by the χ² test of a contingency table", _TEST),
    Method(
        "mutual_info",
        "filter",
        "Ranks by mutual information with the target",
        {"k": _BEST_TEN, "threshold": Parameter("keep columns with this many nats or more", "number")},
    ),
    Method(
        "information_value",
        "filter",
        "Ranks by information value, for a target with two classes",
        {
            "k": _K,
            "threshold": Parameter("keep columns with this information value or more", "number", 0.02, unless=("k",)),
            "bins": _BINS,
        },
    ),
    Method(
        "mrmr",
        "filter",
        "Adds the column with the best ratio of F statistic to mean |r| with those already kept (mRMR)",
        {"k": _TEN},
    ),
    Method("forward", "wrapper", "Adds the best column, one at a time", _STEPWISE),
    Method("backward", "wrapper", "Removes the worst column, one at a time", _STEPWISE),
    Method("stepwise", "wrapper", "Adds and removes columns in turn", _STEPWISE),
    Method(
        "rfe",
        "wrapper",
        "Refits, and removes the column with the least weight",
        {"k": replace(_K, meaning="how many columns to keep; without it, half")},
    ),
    Method(
        "exhaustive",
        "wrapper",
        "Tries every subset",
        {
            "k": replace(_K, meaning="the size of the subsets; without it, every size"),
            "criterion": replace(_CRITERION, choices=("aic", "bic")),
        },
    ),
    Method(
        "lasso",
        "embedded",
        "Keeps the columns that a lasso leaves in. Their units count, unless `standardize` comes first",
        {
            "k": replace(_K, meaning="keep at most this many columns"),
            "alpha": replace(_ALPHA, default=0.1, unless=("k",)),
        },
    ),
    Method(
        "lasso_cv",
        "embedded",
        "The same, with the penalty chosen by 5-fold cross-validation",
        {"k": replace(_K, meaning="keep at most this many columns")},
    ),
    Method(
        "tree_importance",
        "embedded",
        "Ranks by a random forest's impurity importance",
        {"k": replace(_K, meaning="how many columns to keep; without it, those above the mean"), "trees": _TREES},
    ),
    Method("manual", "manual", "Someone chose columns after looking at the target. Judged, not replayed", {"k": _K}),
)

MODELS = _by_name(
    Method("ols", "linear", "Least squares"),
    Method(
        "logistic",
        "linear",
        "Logistic regression",
        {"alpha": Parameter("strength of a ridge penalty: 1 / C in scikit-learn", "number", 0.0)},
    ),
    Method("poisson", "linear", "Poisson regression, with a log link"),
    Method("negative_binomial", "linear", "Negative binomial regression, with a log link"),
    Method("gamma", "linear", "Gamma regression, with a log link"),
    Method("cox", "linear", "Cox proportional hazards. The target is the time, and `event` says whether it ended"),
    Method("ridge", "linear", "Least squares, or logistic regression, with an L2 penalty", {"alpha": _ALPHA}),
    Method("lasso", "linear", "The same with an L1 penalty", {"alpha": _ALPHA}),
    Method(
        "elastic_net",
        "linear",
        "The same with both penalties",
        {"alpha": _ALPHA, "l1_ratio": Parameter("the L1 share of the penalty", "share", 0.5)},
    ),
    Method("knn", "other", "Nearest neighbours", {"k": Parameter("number of neighbours", "count", 5)}),
    Method(
        "svm",
        "other",
        "Support vector machine",
        {
            "C": Parameter("inverse strength of the penalty", "positive", 1.0),
            "kernel": Parameter("the kernel", "choice", "rbf", ("rbf", "linear")),
        },
    ),
    Method("random_forest", "tree", "Random forest", {"trees": _TREES, "max_depth": _DEPTH}),
    Method(
        "gradient_boosting",
        "tree",
        "Gradient-boosted trees",
        {"trees": _TREES, "max_depth": _DEPTH, "learning_rate": Parameter("shrinkage of each tree", "positive", 0.1)},
    ),
    Method("other", "other", "Any other model. Judged, not replayed"),
)

# For classes and objects that are like no short name.
OTHER_SELECTOR = Method("other", "embedded", "Another selector")
OTHER_TRANSFORMER = Method("other", "prepare", "Another transformer", sees_target=False)

# scikit-learn's scorers for a model with a target, listed here because importing it takes over a second.
_ERRORS = "mean_absolute mean_absolute_percentage median_absolute max mean_squared root_mean_squared"
_AVERAGES = ("", "_macro", "_micro", "_weighted")
METRICS = (
    *("r2", "explained_variance", "d2_absolute_error_score", "neg_mean_poisson_deviance", "neg_mean_gamma_deviance"),
    *(f"neg_{error}_error" for error in (*_ERRORS.split(), "mean_squared_log", "root_mean_squared_log")),
    *("accuracy", "balanced_accuracy", "top_k_accuracy", "average_precision", "matthews_corrcoef"),
    *(score + average for score in ("f1", "precision", "recall", "jaccard") for average in _AVERAGES),
    *("roc_auc", "roc_auc_ovr", "roc_auc_ovo", "roc_auc_ovr_weighted", "roc_auc_ovo_weighted"),
    *("neg_log_loss", "neg_brier_score", "d2_log_loss_score", "d2_brier_score"),
    *("positive_likelihood_ratio", "neg_negative_likelihood_ratio"),
    "concordance",  # ours, for a Cox model
)
