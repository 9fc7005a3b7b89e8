"""The attributes and methods of estimators."""

from dataclasses import replace

from colsel_lint.code import estimators, scoring, splits
from colsel_lint.code.combine import blend, flat
from colsel_lint.code.journal import Call, Journal
from colsel_lint.code.values import Entries, Estimator, Items, Site, Value, selections, untagged

FITTERS = frozenset({"fit", "partial_fit", "fit_regularized", "fit_generator"})
RESAMPLERS = frozenset({"fit_resample", "fit_sample"})
PREDICTORS = frozenset({"predict", "predict_proba", "predict_classes", "predict_log_proba", "decision_function"})
BEST_SCORES = frozenset({"best_score_", "k_score_"})
SEARCH_TABLES = frozenset({"cv_results_", "grid_scores_"})
SUMMARIES = frozenset({"summary", "summary2", "conf_int"})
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
    "pvalues": "p-values",
    "tvalues": "p-values",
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
WORTH_TYPING_IN = ("importances", "SHAP values", "p-values", "selection")


def attribute(estimator: Estimator, name: str, site: Site, journal: Journal) -> Value:
    kind, training = estimator.entry.kind, estimator.training
    if kind == "study":
        return estimator if name == "best_trial" else scoring.best_trial(estimator, name, site, journal)
    if name in ("named_steps", "named_transformers_"):
        return Entries(entries={**estimator.parts, ...: estimator})
    if name == "steps":
        return Items(items=[Items(items=[Value(), part]) for part in estimator.parts.values()])
    if training is None:
        return Value()
    if name in BEST_SCORES or (kind == "search" and name in SEARCH_TABLES):
        return scoring.best_score(estimator, name, site, journal)
    if kind == "search":
        return _of_search(estimator, name)
    if name in ("estimator_", "booster_", "get_booster", "model"):
        return estimator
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
    if what in WORTH_TYPING_IN or estimator.entry.method == "lasso":
        journal.show(step, training.columns)
    choices = selections(training.fits) | {step}
    if name == "pvalues":
        numbers = replace(step, role="p-values")
        journal.pvalues[numbers] = replace(estimator)
        choices |= {numbers}
    return Value(choices=choices)


def _of_search(search: Estimator, name: str) -> Value:
    choices = frozenset({search.winner} if search.winner else ())
    if name != "best_estimator_":
        return Value(choices=choices)
    inner = next(iter(search.parts.values()), replace(search, entry=search.entry._replace(kind="model")))
    return replace(inner, choices=inner.choices | choices)


def method(estimator: Estimator, call: Call) -> Value:
    name, kind = call.name, estimator.entry.kind
    if name == "split":
        return splits.folds(estimator, call)
    if kind == "study" and name == "optimize":
        scoring.optimize(estimator, call)
        return Value()
    if name in FITTERS or name in RESAMPLERS or name in ("fit_transform", "fit_predict"):
        estimator = estimators.fit(estimator, call)
        scoring.hand_over(call.args, call)
        scoring.watch(estimator, call)
        scoring.validate(estimator, call)
    if name in FITTERS or name in ("compile", "set_output", "get_robustcov_results", "get_margeff"):
        return estimator
    if name in RESAMPLERS:
        return estimators.resample(estimator, call)
    if name in ("transform", "fit_transform"):
        return estimators.transform(estimator, call)
    if name in PREDICTORS:
        return estimators.predict(estimator, call)
    if name in ("score", "evaluate"):
        return scoring.score_method(estimator, call)
    if name == "set_params":
        estimator.choices = blend(call.operands()).choices
        return estimator
    if name in SUMMARIES:
        return summary(estimator, call) if kind in ("inference", "formula") else Value()
    if name in ("inverse_transform", "fit_predict") or (name not in RANKINGS and flat(blend(call.operands())).rows):
        return blend(call.operands())
    result = attribute(estimator, name, call.site, call.journal)
    return result if isinstance(result, Estimator) else Value(choices=result.choices | blend(call.operands()).choices)


def summary(results: Estimator, call: Call) -> Value:
    scoring.report_pvalues(results, call.name, call.site, call.journal)
    if results.training is None:
        return Value()
    step = estimators.ranking(results, results.training, "p-values")
    call.journal.show(step, results.training.columns)
    return Value(choices=frozenset({step}))
