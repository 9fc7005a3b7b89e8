"""Gives the experiments their inputs from an audit."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from colsel_lint.errors import InputError
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.runner import Experiments
from colsel_lint.plan.procedure import Procedure
from colsel_lint.result import Location

if TYPE_CHECKING:
    from colsel_lint.engine.audit import Audit
    from colsel_lint.engine.request import Request


def experiments_on(audit: Audit, request: Request, source: Any) -> Experiments:
    """`source` is what the table was opened from: a path, or the user's own frame."""
    return Experiments(inputs_of(audit, request, source), audit.data.correlated_groups, lambda: audit.leaking)


def inputs_of(audit: Audit, request: Request, source: Any = None) -> Inputs:
    procedure = audit.procedure or Procedure(location=Location(audit.data.table.path))
    _refuse_unknown_parameters(procedure)
    return Inputs(
        labels=audit.labels,
        roles=audit.roles,
        procedure=procedure,
        features=audit.data.usable,
        test_table=audit.test,
        frame=source,
        drop_redundant=request.drop_redundant,
        seed=request.seed,
        progress=request.progress,
    )


def _refuse_unknown_parameters(procedure: Procedure) -> None:
    """A class's parameters are known only once its library is loaded, which a plain check never does."""
    for step in procedure.steps_and_model:
        if step.path is None:
            continue
        from colsel_lint.experiments.pipeline.named_classes import check_class

        try:
            check_class(step.path, {**step.parameters, **step.search})
        except CannotMeasure:
            continue  # the library is not installed, as the experiments will say
        except ValueError as problem:
            raise InputError(str(problem), step.location.path, step.location.line) from None
