"""The keys of a plan's steps, model, validation and reporting. The parameters of methods are in methods/."""

from typing import get_args

from colsel_lint.plan.methods.short_names import METRICS, MODELS, STEPS
from colsel_lint.plan.procedure import Coefficients, FitOn, Importance, PValues, Score, Splitting
from colsel_lint.plan.values import Parameter

_PARAMS = Parameter("Parameters of the class that `method` names. With a short name they are only recorded", "table")

STEP = {
    "method": Parameter(
        "What the step does: a short name, or the full name of a class", "choice", choices=tuple(STEPS), required=True
    ),
    "fit_on": Parameter("The rows that it learns from", "choice", choices=get_args(FitOn), required=True),
    "applied": Parameter("The table already holds this step's output", "flag", False),
    "params": _PARAMS,
}

MODEL = {
    "method": Parameter(
        "The kind of model: a short name, or the full name of a class", "choice", choices=tuple(MODELS), required=True
    ),
    "params": _PARAMS,
}

VALIDATION = {
    "method": Parameter("How the folds are made", "choice", "kfold", get_args(Splitting)),
    "folds": Parameter("How many folds. A `holdout` holds out one of them", "several", 5),
    "repeats": Parameter("How often shuffled folds are drawn. Without it, enough for a stable score", "count"),
    "gap": Parameter("For `time`: how many distinct times are left out before the scored rows", "whole", 0),
    "metric": Parameter(
        "A scikit-learn scorer's name. Without it, `r2`, `accuracy`, or for `cox` `concordance`",
        "choice",
        choices=METRICS,
    ),
    "nested": Parameter("The search is itself inside an outer loop", "flag", False),
    "test_size": Parameter("The share of rows set aside before any fold", "part"),
    "test_data": Parameter("A table of test rows, in place of `test_size`", "name"),
    "test_uses": Parameter("How many choices were compared on the test rows", "count", 1),
}

REPORTING = {
    "score": Parameter("The rows behind the reported score", "choice", "cv", get_args(Score)),
    "claimed": Parameter("The score that the model's author reports, to show beside the measured one", "real"),
    "p_values": Parameter("How p-values and intervals are computed", "choice", "none", get_args(PValues)),
    "importance": Parameter("Which importance is reported", "choice", "none", get_args(Importance)),
    "coefficients": Parameter("What the coefficients are read as", "choice", "none", get_args(Coefficients)),
    "causal_basis": Parameter("Why coefficients can be read as effects", "text"),
}
