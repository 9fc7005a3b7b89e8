"""Fits that saw rows which a score treats as held out. Three rules differ only in the kind of fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, Literal

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.figures import Part, RowsSeen
from colsel_lint.plan.procedure_facts import workflow_of
from colsel_lint.plan.workflow import Fit, Workflow

from .procedure_findings import Fault, absent, named, observe, require_evaluation, route, workflows

if TYPE_CHECKING:
    from colsel_lint.experiments.results import Measured
    from colsel_lint.experiments.runner import Experiments

Kind = Literal["selection", "preprocessing", "resampling"]

_HELD_OUT: dict[str, Part] = {"test": "test", "cv": "validation"}
_STEPS: dict[Kind, str] = {
    "selection": "step that sees the target",
    "preprocessing": "unsupervised step",
    "resampling": "resampling step",
}
_MOST_STEPS_DRAWN = 8


def kind_of(fit: Fit) -> Kind | None:
    if fit.role == "model":
        return None
    return "resampling" if fit.role == "resample" else "selection" if fit.saw_target else "preprocessing"


def leaks(workflow: Workflow) -> list[Fault]:
    """One for each leaky fit, with the first test score that it spoils, or else the first cross-validated one.

    A score that it surely spoils comes before one that rests on a guess.
    """
    found: dict[str, Fault] = {}
    scores = [evaluation for kind in _HELD_OUT for evaluation in workflow.evaluations if evaluation.kind == kind]
    for evaluation in scores:
        for fit in filter(kind_of, evaluation.exposed):
            fault = Fault(workflow, evaluation, (fit,))
            if found.setdefault(fit.key, fault).basis == "inferred" != fault.basis:
                found[fit.key] = fault
    return list(found.values())


def counterparts(traced: Fit, declared: Sequence[Fit]) -> list[Fit]:
    """The steps of a plan that a fit in the code may be."""
    alike = [fit for fit in declared if (fit.role, kind_of(fit)) == (traced.role, kind_of(traced))]
    same_method = [fit for fit in alike if fit.method == traced.method]
    # A plan names the nearest selector on its list, but a scaler is never an imputer.
    return same_method or (alike if traced.role != "prepare" or traced.method is None else [])


def judge_leaks(audit: Audit, kind: Kind, did: Callable[[Fit], str]) -> Iterator[Observation]:
    """`did` says what a fit did, to the rows that it names."""
    require_evaluation(audit, tuple(_HELD_OUT), "score on held-out rows is")
    if not any(kind_of(fit) == kind for workflow in workflows(audit) for fit in workflow.fits):
        raise absent(audit, f"no {_STEPS[kind]} is declared or traced")
    steps = workflow_of(audit.procedure).fits if audit.procedure else ()
    reported = audit.procedure.reporting.score if audit.procedure else None

    def word(fault: Fault) -> Observation:
        fit, evaluation = fault.fits[0], fault.evaluation
        # The plan says that the test score is the result, so the script's folds only tune.
        has_test = any(other.kind == "test" for other in fault.workflow.evaluations)
        tuning_only = reported == "test" and evaluation.kind == "cv" and has_test
        return Observation(
            message=f"{did(fit)}; {named(evaluation)} then scores those rows",
            fix=_fix(fault, kind, in_plan=fit in steps and not (audit.procedure and audit.procedure.live)),
            basis=fault.basis,
            key=fit.key,
            locations=route(fit, evaluation),
            evidence={"step": fit.name, "method": fit.method, "fitted_on": fit.rows, "score": evaluation.kind},
            figures=(_rows_seen(fault),),
            at_most="note" if tuning_only else "error",
        )

    def measure(lab: Experiments, fault: Fault) -> Measured:
        return lab.scores([step.key for step in steps].index(fault.fits[0].key))

    yield from observe(
        audit,
        lambda workflow: [fault for fault in leaks(workflow) if kind_of(fault.fits[0]) == kind],
        word,
        measure,
        same=lambda declared, traced: declared.fits[0] in counterparts(traced.fits[0], steps),
    )


def _fix(fault: Fault, kind: Kind, in_plan: bool) -> str:
    fit, in_folds = fault.fits[0], fault.evaluation.kind == "cv"
    if fit.applied:
        return "Go back to the table as it was before this step and fit it on training rows only, or score on new rows."
    if in_plan and fit.method == "manual":
        return "Choose on the non-test rows and report the test score, or use a selector that can run inside each fold."
    if fit.basis == "inferred":
        return "Make the choice in code, on training rows only, so that it is repeated for each split."
    if in_plan:
        where = "inside each fold" if in_folds else "before the test rows are touched"
        return f'Fit it {where}, then say so with fit_on = "{"train" if in_folds else "non-test"}".'
    if kind == "resampling":
        pipeline = "Put it in an imblearn.pipeline.Pipeline and cross-validate that."
        return pipeline if in_folds else "Split first, and resample the training rows only."
    if in_folds:
        return "Move it into the pipeline that is cross-validated."
    return "Split first, fit it on the training rows, and only transform the test rows."


def _rows_seen(fault: Fault) -> RowsSeen:
    culprit, evaluation = fault.fits[0], fault.evaluation
    order = {fit.key: position for position, fit in enumerate(fault.workflow.fits)}
    others = {fit.key: fit for fit in (*evaluation.exposed, *evaluation.shielded) if fit.key != culprit.key}
    fits = sorted([culprit, *others.values()][:_MOST_STEPS_DRAWN], key=lambda fit: order.get(fit.key, len(order)))
    held_out = _HELD_OUT[evaluation.kind]

    def seen(fit: Fit) -> list[Part]:
        if fit not in evaluation.exposed:
            return ["train"]
        return [held_out] if fit.rows == "the test rows" else ["train", held_out]

    return RowsSeen(
        caption=f"The {held_out} rows should be new to every step, but {culprit.name} saw them.",
        parts=["train", held_out],
        steps=[fit.name.removeprefix("the ") for fit in fits],
        declared=[seen(fit) for fit in fits],
        honest=[["train"] for _ in fits],
    )
