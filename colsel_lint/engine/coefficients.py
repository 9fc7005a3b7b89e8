"""Decides whether an audit gets a table of coefficients, and which model it is of."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from colsel_lint.result import Experiment

if TYPE_CHECKING:
    from colsel_lint.engine.audit import Audit
    from colsel_lint.experiments.results import Measured
    from colsel_lint.plan.procedure import Procedure


def coefficient_tables(audit: Audit) -> Iterator[Experiment]:
    """For a fitted result; and, when measuring, for a declared model whose coefficients will be read."""
    if audit.fit is None and not _is_wanted(audit):
        return
    result = _measure(audit)
    yield Experiment(
        name="coefficients",
        title="Coefficients",
        summary=f"{result.measured[:1].upper()}{result.measured[1:]}.",
        evidence={} if result.reason else result.evidence,
        figures=result.figures,
    )


def _is_wanted(audit: Audit) -> bool:
    procedure = audit.procedure
    if audit.lab is None or (procedure and procedure.live):
        return False
    if procedure is None:
        return audit.roles.formula is not None
    reporting, model = procedure.reporting, procedure.model
    if model and (model.spec.kind != "linear" or model.penalty == "l2"):
        return False
    if _reports_p_values_after_selection(procedure):
        return False  # the finding of post-selection-pvalues holds the table
    if reporting.p_values == "held-out":
        return False  # they are of other rows than those of the selection
    is_declared = bool(audit.roles.formula) or (model is not None and audit.purpose == "interpret")
    return is_declared or reporting.p_values != "none" or reporting.coefficients != "none"


def _reports_p_values_after_selection(procedure: Procedure) -> bool:
    from colsel_lint.plan.procedure_facts import workflow_of

    tests = (evaluation for evaluation in workflow_of(procedure).evaluations if evaluation.kind == "p-values")
    return any(fit.saw_target and fit.role != "model" for evaluation in tests for fit in evaluation.exposed)


def _measure(audit: Audit) -> Measured:
    from colsel_lint.experiments.results import guarded

    procedure = audit.procedure
    has_steps = procedure is not None and bool(procedure.steps or (procedure.model and procedure.model.penalty))
    if audit.lab and not audit.fit and (has_steps or not audit.roles.formula):
        return audit.lab.p_values()
    result: Measured = guarded(lambda: _without_selection(audit), foreign=False)
    return result


def _without_selection(audit: Audit) -> Measured:
    from colsel_lint.experiments.inference.fixed_model import declared_coefficients
    from colsel_lint.experiments.results import CannotMeasure

    if audit.fit:
        from colsel_lint.experiments.inference.fitted_result import fitted_coefficients

        return fitted_coefficients(audit.fit.model, audit.fit.target, audit.labels)
    model = audit.model_or_reason
    if isinstance(model, str):
        raise CannotMeasure(model)
    return declared_coefficients(model, audit.roles, audit.labels)
