"""The attributes and methods of estimators."""

from dataclasses import replace

from colsel_lint.code.operations import estimators, networks, pycaret, reporting, scoring, searching, splitting, storage
from colsel_lint.code.state.combine import blend
from colsel_lint.code.state.fit_sets import selections, untagged
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.traced_values import Entries, Estimator, Items, Site, Training, Value

FITTERS = frozenset({"fit", "partial_fit", "fit_regularized", "fit_generator"})
RESAMPLERS = frozenset({"fit_resample", "fit_sample"})
TRAINERS = FITTERS | RESAMPLERS | {"fit_transform"}
PREDICTORS = frozenset(
    {"predict", "predict_proba", "predict_classes", "predict_log_proba", "decision_function"}
    | {"predict_partial_hazard", "predict_log_partial_hazard", "predict_median", "predict_expectation"}
    | {"predict_survival_function", "predict_cumulative_hazard", "predict_percentile"}
)
BEST_SCORES = frozenset({"best_score_", "k_score_", "avgMetrics", "validationMetrics"})
SEARCH_TABLES = frozenset({"cv_results_", "grid_scores_"})
SUMMARIES = frozenset({"summary", "summary2", "conf_int", "print_summary"})
OUT_OF_BAG = frozenset({"oob_score_", "oob_prediction_", "oob_decision_function_"})
# lifelines and linearmodels give their tables as attributes, which count as reported only if they are shown.
PVALUES = frozenset({"pvalues", "summary", "confidence_intervals_"})
# What each member of a fitted model tells about its columns.
RANKINGS = {
    "feature_importances_": "importances",
    "feature_importance": "importances",
    "get_feature_importance": "importances",
    "get_score": "importances",
    "get_fscore": "importances",
    "shap_values": "SHAP values",
    "coef_": "coefficients",
    "params": "coefficients",
    "x_weights_": "weights",
    "x_loadings_": "weights",
    "pvalues": "p-values",
    "tvalues": "p-values",
    "llr_pvalue": "p-values",
    "f_pvalue": "p-values",
    "fvalue": "p-values",
    "llr": "likelihood",
    "prsquared": "pseudo R²",
    "tstats": "p-values",
    "summary": "p-values",
    "confidence_intervals_": "p-values",
    "params_": "coefficients",
    "hazard_ratios_": "coefficients",
    "featureImportances": "importances",
    "llf": "likelihood",
    "log_likelihood_": "likelihood",
    "log_likelihood_ratio_test": "likelihood",
    "concordance_index_": "concordance",
    "AIC_": "AIC",
    "AIC_partial_": "AIC",
    "aic": "AIC",
    "bic": "BIC",
    "rsquared": "R²",
    "rsquared_adj": "adjusted R²",
    "ssr": "residuals",
    # A selector that the library table does not list gives itself away by these.
    "support_": "selection",
    "ranking_": "selection",
    "get_support": "selection",
    "selected_features_": "selection",
    "top_features_": "selection",
}
# Rankings that people read, and then type a list of columns from.
WORTH_TYPING_IN = ("importances", "SHAP values", "p-values", "selection")


def attribute(estimator: Estimator, name: str, site: Site, journal: Journal) -> Value:
    kind, training = estimator.entry.kind, estimator.training
    if kind == "study":
        return estimator if name == "best_trial" else searching.best_trial(estimator, name, site, journal)
    if name in ("named_steps", "named_transformers_"):
        return Entries(entries={**estimator.parts, ...: estimator})
    if name == "stages":
        return Items(items=list(estimator.parts.values()))
    if name == "steps":
        return Items(items=[Items(items=[Value(), part]) for part in estimator.parts.values()])
    if training is None:
        return Value()
    if name in OUT_OF_BAG:
        return scoring.out_of_bag(training, name, site, journal)
    if name in BEST_SCORES or (kind == "search" and name in SEARCH_TABLES):
        return searching.best_score(estimator, name, site, journal)
    if kind == "search":
        return _of_search(estimator, name)
    if name in ("estimator_", "booster_", "get_booster", "model"):
        return estimator
    if name == "labels_" and kind == "prepare":  # of clusters
        return Value(training.rows, untagged(estimator.steps))
    if name == "components_":  # loadings, which may go on to pick columns
        loadings = (replace(step, role="select") for step in estimator.steps)
        return Value(choices=frozenset(loadings))
    return _ranking(estimator, training, name, journal)


def _ranking(estimator: Estimator, training: Training, name: str, journal: Journal) -> Value:
    """An attribute of a fitted model or selector, as far as it says something about the columns."""
    selected = selections(untagged(estimator.steps))
    if selected and name not in ("coef_", "feature_importances_"):
        for step in sorted(selected, key=lambda step: step.name):
            if step.saw_target:
                journal.show(step, training.columns)
        return Value(choices=selected | selections(training.fits))
    if name not in RANKINGS:
        return Value()
    what = RANKINGS[name]
    step = estimators.ranking(estimator, training, what)
    if what in WORTH_TYPING_IN or estimators.is_sparse(estimator):
        journal.show(step, training.columns)
    choices = selections(training.fits) | {step}
    if name in PVALUES:
        numbers = replace(step, role="p-values")
        journal.pvalues[numbers] = replace(estimator)
        choices |= {numbers}
    return Value(choices=choices)


def _of_search(search: Estimator, name: str) -> Value:
    """Whatever is read from a finished search depends on the choice that it made."""
    choices = frozenset({search.winner} if search.winner else ())
    if name not in ("best_estimator_", "bestModel"):
        return Value(choices=choices)
    inner = next(iter(search.parts.values()), replace(search, entry=search.entry._replace(kind="model")))
    return replace(inner, choices=inner.choices | choices)


def method(estimator: Estimator, call: Call) -> Value:
    if result := _of_one_library(estimator, call):
        return result
    name = call.name
    if name in TRAINERS or name == "fit_predict":
        estimator = estimators.fit(estimator, call)
        scoring.hand_over(call.args, call)
        searching.early_stopping(estimator, call)
        scoring.keras_validation(estimator, call)
    if name in FITTERS or name in ("compile", "set_output", "get_robustcov_results", "get_margeff"):
        return estimator
    if name in RESAMPLERS:
        return estimators.resample(estimator, call)
    if name in ("transform", "fit_transform") or (name == "fit_predict" and estimator.entry.kind == "prepare"):
        return estimators.transform(estimator, call)
    if name in PREDICTORS:
        return estimators.predict(estimator, call)
    if name in ("score", "evaluate"):
        return scoring.metric(call, [estimators.predict(estimator, call)])
    if name in SUMMARIES:
        return summary(estimator, call) if estimator.has_pvalues else Value()
    operands = blend(call.operands())
    if name == "set_params":
        call.journal.heap.change(estimator).choices = operands.choices
        return estimator
    if name in ("inverse_transform", "fit_predict") or (name not in RANKINGS and operands.rows):
        return operands
    result = attribute(estimator, name, call.site, call.journal)
    return result if isinstance(result, Estimator) else Value(choices=result.choices | operands.choices)


def _of_one_library(estimator: Estimator, call: Call) -> Value | None:
    """The methods that are not part of scikit-learn's interface for estimators."""
    match estimator.entry.kind, call.name:
        case _, "split":
            return splitting.folds(estimator, call)
        case "evaluator", name:  # Spark
            return scoring.metric(call, call.args[:1]) if name == "evaluate" else estimator
        case _, name if estimator.package == "pyspark" and name.startswith("set"):
            return estimator
        case _, "load_model" if call.args:  # XGBoost
            loaded = storage.read(call)
            if isinstance(loaded, Estimator):
                call.journal.heap.change(estimator).training = loaded.training
                return estimator
        case "resample", "sample":  # smote-variants
            return method(estimator, replace(call, name="fit_resample"))
        case "experiment", "setup":
            return pycaret.setup(estimator.entry.method, call)
        case "network", "forward":
            return networks.forward(estimator, call)
        case "network", name if name in networks.SAME_NETWORK:
            return estimator
        case "study", "optimize" | "maximize":
            searching.optimize(estimator, call)
            return Value()
    return None


def called(estimator: Estimator, call: Call) -> Value:
    """`estimator(data)`"""
    if estimator.entry.kind == "network":
        return networks.forward(estimator, call)
    if estimator.entry.kind == "explain":
        return attribute(estimator, "shap_values", call.site, call.journal)
    if estimator.package == "torch" and estimator.name.endswith("Loss"):
        return networks.loss(replace(call, name=estimator.name))
    return estimators.predict(estimator, call)


def summary(results: Estimator, call: Call) -> Value:
    reporting.report_pvalues(results, call.name, call.site, call.journal)
    if results.training is None:
        return Value()
    step = estimators.ranking(results, results.training, "p-values")
    call.journal.show(step, results.training.columns)
    return Value(choices=frozenset({step}))
