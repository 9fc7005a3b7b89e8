"""What the engine and the rules ask about an audit's model, which a plan declares or statsmodels has fitted."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.planned_model import model_method, replayed_steps
from colsel_lint.errors import InputError
from colsel_lint.result import TableSummary, Unchecked

if TYPE_CHECKING:
    from colsel_lint.engine.audit import Audit
    from colsel_lint.engine.request import Request

FITTED = "fitted model"  # stands where a statsmodels result has no path


def is_fit(thing: object) -> bool:
    """Whether this is the result of a statsmodels model, supported or not."""
    return type(thing).__module__.startswith("statsmodels.") and hasattr(thing, "params") and hasattr(thing, "model")


def read_result(result: object, audit: Audit, request: Request) -> Audit:
    """The audit of a statsmodels result. Its purpose is to interpret, unless the caller says otherwise."""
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
    return audit.fit is not None or audit.planned_model.is_judged_by_terms


def method_of(audit: Audit) -> str:
    """The short name of the model, or of the nearest one that a plan can declare."""
    return audit.fit.method if audit.fit else model_method(audit.procedure, audit.roles)


def has_selection(audit: Audit) -> bool:
    """Whether steps may still remove terms, so that the model of all of them is not the final one."""
    return any(step.selects for step in replayed_steps(audit.procedure))


def target_direction(audit: Audit) -> int:
    """1 if the model predicts the target's higher stored values, and -1 if it predicts the lower ones."""
    import numpy as np

    table, name, method = audit.data.decoded, audit.roles.target, method_of(audit)
    if method == "cox":
        return -1  # a higher hazard means a shorter time
    if name is None or audit.fit is not None:
        return 1
    column, stored = table.columns[name], table.sample[name]
    stored = stored[~np.isnan(stored)]
    may_be_classes = bool(column.levels) or method == "logistic"
    if not may_be_classes or len(np.unique(stored)) != 2:
        return 1

    from colsel_lint.models.events import BadRole, positive_class
    from colsel_lint.models.variables import column_values

    try:
        is_event = positive_class(column_values(column, stored), name, audit.roles.positive)
    except BadRole:
        return 1  # the model and the experiments report this
    return 1 if is_event[np.argmax(stored)] else -1


def with_terms(audit: Audit, summary: TableSummary) -> TableSummary:
    """Adds the model's terms to a table's entry, where collinearity was judged on them."""
    if not is_judged_by_terms(audit):
        return summary
    from colsel_lint.models.diagnostics.vif_table import summarise_terms

    model = audit.model_or_reason
    if isinstance(model, str):
        return replace(summary, limits=(*summary.limits, f"The model's terms were not judged: {model}"))
    return replace(summary, terms=summarise_terms(model), limits=(*summary.limits, *model.limits))


def why_unjudged(audit: Audit) -> Unchecked | None:
    """A formula or a fit whose terms could not be judged must not pass."""
    if not has_own_terms(audit) or audit.measurements is None:
        return None
    model = audit.model_or_reason
    if isinstance(model, str):
        return Unchecked(model, "simplify the model")
    if not model.design.terms:
        return Unchecked("the model has no term besides its intercept")
    if model.design.residual_df < 0 and _estimates_every_coefficient(audit):
        return Unchecked("the model has more coefficients than complete rows", "simplify it")
    return None


def _estimates_every_coefficient(audit: Audit) -> bool:
    """A penalty, a selection or a model such as a forest can cope with more columns than rows."""
    declared = audit.procedure.model if audit.procedure else None
    is_penalised = declared is not None and bool(declared.penalty)
    return audit.model_family in (None, "linear") and not is_penalised and not has_selection(audit)
