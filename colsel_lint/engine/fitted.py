"""The model of an audit: the one that a plan declares, or a statsmodels result. Numerical code loads on first use."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from colsel_lint.errors import InputError
from colsel_lint.plan.formula import formula_for, main_effects
from colsel_lint.plan.procedure import Step
from colsel_lint.result import TableSummary

if TYPE_CHECKING:
    import pandas as pd

    from colsel_lint.engine.audit import Audit
    from colsel_lint.engine.request import Request
    from colsel_lint.models.model import Model

FITTED = "fitted model"  # stands where a statsmodels result has no path
_WITHOUT_TABLE_VIF = ("poisson", "negative_binomial", "gamma", "cox")
_ENCODERS = ("woe", "target_encode")
_KEEP_THE_COLUMNS = ("impute", "standardize", *_ENCODERS)


def is_fit(thing: object) -> bool:
    """Whether this is the result of a statsmodels model, supported or not."""
    return type(thing).__module__.startswith("statsmodels.") and hasattr(thing, "params") and hasattr(thing, "model")


def read_result(result: object, audit: Audit, request: Request) -> Audit:
    """The audit of a statsmodels result. Its coefficients are there to be read, unless the caller says otherwise."""
    from colsel_lint.models.from_statsmodels import read_fit

    for name in ("target", "formula", "weights", "offset", "event", "estimator", "serving_data"):
        if getattr(request, name) is not None:
            raise InputError(f"a fitted model is checked as it is, so {name} cannot be given with it")
    fit = read_fit(result)
    roles = replace(audit.roles, target=fit.target, event=fit.event)
    return replace(audit, fit=fit, roles=roles, purpose=request.purpose or "interpret", model_family="linear")


def describe_model(audit: Audit) -> Iterator[str]:
    """Lines for the subject's description."""
    roles = audit.roles
    formula = audit.fit.formula if audit.fit else roles.formula
    if formula:
        yield f"formula: {' '.join(formula.split())}"
    if audit.fit:
        yield f"model: {audit.fit.model.name}, as fitted by statsmodels"
        return
    for role in ("weights", "offset", "event"):
        if column := getattr(roles, role):
            yield f"{role}: {column}"


def has_own_terms(audit: Audit) -> bool:
    """Whether a formula or a fit says how each column enters the model."""
    return audit.fit is not None or audit.roles.formula is not None


def is_judged_by_terms(audit: Audit) -> bool:
    """Whether collinearity is judged on the model's design, because the table's columns would not show it."""
    if audit.measurements is None:
        return False
    if has_own_terms(audit):
        return True
    differs = audit.roles.weights or method_of(audit) in _WITHOUT_TABLE_VIF or _encoders(audit)
    return bool(differs) and reshaping_step(audit) is None


def method_of(audit: Audit) -> str:
    """The short name of the model to fit. Least squares stands in for one with a penalty or no coefficients."""
    model = audit.procedure.model if audit.procedure else None
    if model is None:
        return "cox" if audit.roles.event else "ols"
    return model.method if model.method in ("logistic", *_WITHOUT_TABLE_VIF) and not model.penalty else "ols"


def reshaping_step(audit: Audit) -> Step | None:
    """A step, such as principal components, after which the model no longer sees the table's columns."""
    steps = (step for step in _steps(audit) if step.spec.kind == "prepare")
    return next((step for step in steps if step.method not in _KEEP_THE_COLUMNS), None)


def model_of(audit: Audit) -> Model | str:
    """The model with its rows, or else why there is none."""
    from colsel_lint.models.declared import Declaration, OutOfRange, declared_model
    from colsel_lint.models.design import TooWide
    from colsel_lint.models.events import BadRole

    if audit.fit is not None:
        return audit.fit.model
    data, roles = audit.data, audit.roles
    encoders = _encoders(audit)
    if roles.formula:
        formula = formula_for(roles, data.table.columns)
    else:
        formula = main_effects(data.target or "", sorted(_features(audit)))
    if not formula.terms:
        return "no column can be a term of the model"
    encodings = {name: step.method for step in encoders[::-1] for name in _encoded(audit, step, formula.columns)}
    # Only `separation` asks for a plain predictor's model, and that is not worth another pass over a large file.
    keeps_to_sample = data.table.streamed and audit.purpose == "predict" and not is_judged_by_terms(audit)
    declaration = Declaration(
        formula=formula,
        roles=roles,
        method=method_of(audit),
        most_rows=len(data.table.sample) if keeps_to_sample else None,
        fills_missing=any(step.method == "impute" for step in _steps(audit)),
        encodings=encodings,
        encode=partial(_encode, audit, encoders) if encodings else None,
    )
    try:
        return declared_model(data.table, declaration) or "no row has a value for every term of the model"
    except (TooWide, OutOfRange) as error:
        return error.problem
    except InputError as error:
        if audit.procedure is None:
            raise
        place = audit.procedure.place(error.key if isinstance(error, BadRole) else "formula")
        raise InputError(error.problem, place.path, place.line) from None


def target_direction(audit: Audit) -> int:
    """1 if the model predicts the target's higher stored values, and -1 if it predicts the lower ones."""
    import numpy as np

    from colsel_lint.models.events import BadRole, positive_class
    from colsel_lint.models.variables import column_values

    table, name = audit.data.decoded, audit.roles.target
    if method_of(audit) == "cox":
        return -1  # a higher hazard means a shorter time
    if name is None or audit.fit is not None:
        return 1
    column, stored = table.columns[name], table.sample[name]
    stored = stored[~np.isnan(stored)]
    if len(np.unique(stored)) != 2 or not (column.levels or method_of(audit) == "logistic"):
        return 1
    try:
        is_event = positive_class(column_values(column, stored), name, audit.roles.positive)
    except BadRole:
        return 1  # the model and the experiments say so
    return 1 if is_event[np.argmax(stored)] else -1


def with_terms(audit: Audit, summary: TableSummary) -> TableSummary:
    """Adds the model's terms to a table's entry, where collinearity was judged on them."""
    if not is_judged_by_terms(audit):
        return summary
    from colsel_lint.models.summary import summarise_terms

    model = audit.model_or_reason
    if isinstance(model, str):
        return replace(summary, limits=(*summary.limits, f"The model's terms were not judged: {model}"))
    return replace(summary, terms=summarise_terms(model), limits=(*summary.limits, *model.limits))


def why_unjudged(audit: Audit) -> str | None:
    """A formula or a fit whose terms could not be judged must not pass."""
    if not has_own_terms(audit) or audit.measurements is None:
        return None
    model = audit.model_or_reason
    if isinstance(model, str):
        return f"{model}; simplify the model"
    if not model.design.terms:
        return "the model has no term besides its intercept"
    declared = audit.procedure.model if audit.procedure else None
    takes_all = not any(step.selects for step in _steps(audit)) and audit.model_family in (None, "linear")
    if model.spare_rows < 0 and takes_all and not (declared and declared.penalty):
        return "the model has more coefficients than complete rows; simplify it"
    return None


def _steps(audit: Audit) -> list[Step]:
    return [step for step in audit.procedure.steps if step.replayable] if audit.procedure else []


def _encoders(audit: Audit) -> list[Step]:
    """The steps whose codes are judged. Fitting them loads scikit-learn, which a plain check of a predictor spares."""
    data = audit.data
    if data.target is None or audit.model_family not in (None, "linear"):
        return []
    target = data.table.columns[data.target]
    methods = ["woe"] if _has_two_values(audit, data.target) else []
    if audit.purpose == "interpret" and len(target.levels) <= 2:
        methods.append("target_encode")
    return [step for step in _steps(audit) if step.method in methods]


def _has_two_values(audit: Audit, name: str) -> bool:
    column, values = audit.data.table.columns[name], audit.data.table.sample[name]
    return not ((values > column.low) & (values < column.high)).any()


def _encoded(audit: Audit, step: Step, names: tuple[str, ...]) -> list[str]:
    """Our own `woe` also cuts numbers into bins. Other encoders leave numbers alone."""
    takes_numbers = step.method == "woe" and _is_short_name(audit, step)
    return [name for name in names if takes_numbers or audit.data.table.columns[name].kind == "categorical"]


def _is_short_name(audit: Audit, step: Step) -> bool:
    return not step.is_class and not (audit.procedure and audit.procedure.live)


def _features(audit: Audit) -> list[str]:
    """Without those whose missing values or levels would leave too few rows, and those whose codes are not computed."""
    data, names = audit.data, tuple(audit.data.usable)
    computed = {name for step in _encoders(audit) for name in _encoded(audit, step, names)}
    encoded = {name for step in _steps(audit) if step.method in _ENCODERS for name in _encoded(audit, step, names)}
    return [name for name in names if name in computed or (name not in encoded and name not in data.design.set_aside)]


def _encode(audit: Audit, encoders: list[Step], frame: pd.DataFrame) -> pd.DataFrame:
    """The features after these steps, and after any imputing before them, all fitted on the frame's rows."""
    import pandas as pd

    from colsel_lint.experiments.sklearn_steps import PlanStep

    target, steps = audit.data.target or "", _steps(audit)
    features, y = frame.drop(columns=target), frame[target]
    classes = _has_two_values(audit, target)
    if classes:
        y = pd.Series(pd.Categorical(y).codes, index=y.index)
    for step in steps[: steps.index(encoders[-1]) + 1]:
        names = list(features.columns) if step.method == "impute" else []
        if step in encoders:
            names = _encoded(audit, step, tuple(features.columns))
        if names:
            parameters = dict(step.parameters) if _is_short_name(audit, step) else {}
            transformer = PlanStep(step.method, **parameters, classes=classes).fit(features[names], y)
            features = features.drop(columns=names).join(transformer.transform(features[names]))
    return features
