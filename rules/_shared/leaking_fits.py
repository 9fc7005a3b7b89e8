"""Fits that saw rows which a score treats as held out. Three rules differ only in the kind of fit."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.figures import Part, RowsSeen
from colsel_lint.plan.workflow import TEST_ROWS, Fit, Workflow

from .procedure_findings import Fault, absent, declared_workflow, observe, require_evaluation, route, workflows

if TYPE_CHECKING:
    from colsel_lint.experiments.results import Measured
    from colsel_lint.experiments.runner import Experiments

LeakKind = Literal["selection", "preprocessing", "resampling"]

# What the held-out rows of each kind of score are called. A test score comes first, since it is usually the result.
_HELD_OUT_ROWS: dict[str, Part] = {"test": "test", "cv": "validation"}
_STEP_NAMES: dict[LeakKind, str] = {
    "selection": "step that sees the target",
    "preprocessing": "unsupervised step",
    "resampling": "resampling step",
}
_MAX_STEPS_DRAWN = 8  # more rows make the figure hard to read


def leak_kind(fit: Fit) -> LeakKind | None:
    """The rule that judges this fit. None for a model, which train-test-overlap judges."""
    if fit.role == "model":
        return None
    if fit.role == "resample":
        return "resampling"
    return "selection" if fit.saw_target else "preprocessing"


def leaks(workflow: Workflow) -> list[Fault]:
    """One fault for each leaking fit, with the first score that it affects. A sure score outranks an inferred one."""
    found: dict[str, Fault] = {}
    scores = [score for kind in _HELD_OUT_ROWS for score in workflow.evaluations if score.kind == kind]
    for score in scores:
        for fit in filter(leak_kind, score.exposed):
            fault = Fault(workflow, score, (fit,))
            earlier = found.get(fit.key)
            if earlier is None or (earlier.basis == "inferred" and fault.basis != "inferred"):
                found[fit.key] = fault
    return list(found.values())


def counterparts(traced: Fit, declared: Sequence[Fit]) -> list[Fit]:
    """The steps of a plan that may describe a fit in the code."""
    same_kind = [fit for fit in declared if fit.role == traced.role and leak_kind(fit) == leak_kind(traced)]
    same_method = [fit for fit in same_kind if fit.method == traced.method]
    # A plan names the nearest selector on its list, so any selector may be meant. But a scaler is never an imputer.
    if same_method or (traced.role == "prepare" and traced.method):
        return same_method
    return same_kind


def judge_leaks(
    audit: Audit,
    kind: LeakKind,
    message: Callable[[Fault], str],
    fix_in_code: Callable[[Fault], str] | None = None,
) -> Iterator[Observation]:
    """The findings of one of the three rules. `fix_in_code` replaces the usual advice for a step in code."""
    require_evaluation(audit, tuple(_HELD_OUT_ROWS), "score on held-out rows is")
    if not any(leak_kind(fit) == kind for workflow in workflows(audit) for fit in workflow.fits):
        raise absent(audit, f"no {_STEP_NAMES[kind]} is declared or traced")
    plan = declared_workflow(audit)
    declared = plan.fits if plan else ()
    is_live = bool(audit.procedure and audit.procedure.live)

    def find(workflow: Workflow) -> list[Fault]:
        return [fault for fault in leaks(workflow) if leak_kind(fault.fits[0]) == kind]

    def describe(fault: Fault) -> Observation:
        fit, score = fault.fits[0], fault.evaluation
        in_plan_file = fit in declared and not is_live
        observation = Observation(
            message=message(fault),
            fix=_fix(fault, in_plan_file, fix_in_code or _usual_fix_in_code),
            basis=fault.basis,
            key=fit.key,
            locations=route(fit, score),
            evidence={"step": fit.name, "method": fit.method, "fitted_on": fit.rows, "score": score.kind},
            figures=(_rows_seen(fault),),
        )
        if fit.undersamples or _only_tunes(audit, fault):
            return replace(observation, at_most="note")
        return observation

    def measure(experiments: Experiments, fault: Fault) -> Measured:
        return experiments.scores([step.key for step in declared].index(fault.fits[0].key))

    def is_same(in_plan: Fault, in_code: Fault) -> bool:
        return in_plan.fits[0] in counterparts(in_code.fits[0], declared)

    yield from observe(audit, find, describe, measure, is_same)


def _only_tunes(audit: Audit, fault: Fault) -> bool:
    """Whether the affected folds only tune the model, because the plan says that the test score is the result."""
    reports_test = audit.procedure is not None and audit.procedure.reporting.score == "test"
    has_test = any(other.kind == "test" for other in fault.workflow.evaluations)
    return reports_test and has_test and fault.evaluation.kind == "cv"


def _fix(fault: Fault, in_plan_file: bool, fix_in_code: Callable[[Fault], str]) -> str:
    fit = fault.fits[0]
    if fit.applied:
        return "Go back to the table as it was before this step and fit it on training rows only, or score on new rows."
    if in_plan_file and fit.method == "manual":
        return "Choose on the non-test rows and report the test score, or use a selector that can run inside each fold."
    if fit.basis == "inferred" and fit.role != "resample":
        return "Make the choice in code, on training rows only, so that it is repeated for each split."
    if not in_plan_file:
        return fix_in_code(fault)
    if fault.evaluation.kind == "cv":
        return 'Fit it inside each fold, then say so with fit_on = "train".'
    return 'Fit it before the test rows are touched, then say so with fit_on = "non-test".'


def _usual_fix_in_code(fault: Fault) -> str:
    if fault.evaluation.kind == "cv":
        return "Move it into the pipeline that is cross-validated."
    return "Split first, fit it on the training rows, and only transform the test rows."


def _rows_seen(fault: Fault) -> RowsSeen:
    """A figure of the rows that each step saw, beside those that it should have seen."""
    leaking, score = fault.fits[0], fault.evaluation
    others = {fit.key: fit for fit in (*score.exposed, *score.shielded) if fit.key != leaking.key}
    fits = [leaking, *others.values()][:_MAX_STEPS_DRAWN]
    positions = {fit.key: position for position, fit in enumerate(fault.workflow.fits)}
    fits.sort(key=lambda fit: positions.get(fit.key, len(positions)))
    held_out = _HELD_OUT_ROWS[score.kind]

    def parts_seen(fit: Fit) -> list[Part]:
        if fit not in score.exposed:
            return ["train"]
        return [held_out] if fit.rows == TEST_ROWS else ["train", held_out]

    return RowsSeen(
        caption=f"The {held_out} rows should be new to every step, but {leaking.name} saw them.",
        parts=["train", held_out],
        steps=[fit.name.removeprefix("the ") for fit in fits],
        declared=[parts_seen(fit) for fit in fits],
        corrected=[["train"] for _ in fits],
    )
