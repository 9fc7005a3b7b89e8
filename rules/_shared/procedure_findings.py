"""What the rules on procedures share: one finding for a fault, whether the plan, the code or both show it."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation, Skipped
from colsel_lint.plan.workflow import IN_FILE, Evaluation, Fit, Workflow
from colsel_lint.result import Basis, Location

if TYPE_CHECKING:
    from colsel_lint.experiments.results import Measured
    from colsel_lint.experiments.runner import Experiments


@dataclass(frozen=True)
class Fault:
    """A reported number, and the fits that bias it. Without fits, the fault is in the evaluation itself."""

    workflow: Workflow
    evaluation: Evaluation
    fits: tuple[Fit, ...] = ()
    repeats: tuple[Evaluation, ...] = ()  # further numbers with the same fault

    @property
    def basis(self) -> Basis:
        if self.fits and all(fit.basis == "inferred" for fit in self.fits):
            return "inferred"
        return self.evaluation.basis


def declared_workflow(audit: Audit) -> Workflow | None:
    """The facts of the plan or the live estimator, if there is one."""
    if audit.procedure is None:
        return None
    from colsel_lint.plan.procedure_facts import workflow_of

    return workflow_of(audit.procedure)


def workflows(audit: Audit) -> tuple[Workflow, ...]:
    declared = declared_workflow(audit)
    return (declared, *audit.code) if declared else audit.code


def require_evaluation(audit: Audit, kinds: Sequence[str], what: str) -> None:
    """Skip the rule unless something reports the kind of number that it judges."""
    if audit.procedure is None and not audit.code:
        raise Inapplicable("no plan, estimator or code was given")
    evaluations = (evaluation for workflow in workflows(audit) for evaluation in workflow.evaluations)
    if not any(evaluation.reported and evaluation.kind in kinds for evaluation in evaluations):
        raise absent(audit, f"no {what} declared or traced")


def absent(audit: Audit, reason: str) -> Skipped:
    """Why a rule has nothing to judge. It is inapplicable only if all of the code could be followed."""
    for workflow in audit.code:
        if workflow.not_checked or not (workflow.fits or workflow.evaluations):
            return Skipped(where_lost(audit) or reason)
    return Inapplicable(reason)


def why_code_unjudged(audit: Audit) -> Skipped | None:
    """Why it proves nothing that the code has no finding. None if its scores were traced all the way."""
    if not audit.code:
        return Inapplicable("no code was given")
    if place := where_lost(audit):
        return Skipped(place)
    if not any(workflow.held_out_scores for workflow in audit.code):
        return absent(audit, "no score on held-out rows is traced")
    return None


def observe(
    audit: Audit,
    find: Callable[[Workflow], Iterable[Fault]],
    describe: Callable[[Fault], Observation],
    measure: Callable[[Experiments, Fault], Measured] | None = None,
    same: Callable[[Fault, Fault], bool] = lambda declared, traced: True,
    needs_whole_trace: bool = True,
) -> Iterator[Observation]:
    """One finding for each fault in the plan, and then one for each further fault in the code.

    A fault in a script that is the `same` as a declared one joins its finding.
    """
    plan = declared_workflow(audit)
    declared_faults = list(find(plan)) if plan else []
    faults_by_script = _without_repeats([list(find(workflow)) for workflow in audit.code])
    found_nothing = not declared_faults and not any(faults_by_script)
    if found_nothing and needs_whole_trace and (place := where_lost(audit)):
        raise Skipped(place)

    for declared in declared_faults:
        observation = describe(declared)
        for faults in faults_by_script:
            if traced := next((fault for fault in faults if same(declared, fault)), None):
                faults.remove(traced)
                observation = _confirmed(observation, describe(traced))
        if audit.lab and measure:
            observation = with_measurement(observation, measure(audit.lab, declared))
        yield observation

    for fault in chain(*faults_by_script):
        observation = in_code(audit, fault.workflow, describe(fault))
        yield measured_in_run(audit, fault, observation) if measure else observation


def where_lost(audit: Audit) -> str | None:
    """The first place where the trace lost the data on their way to a score. A fault may hide there."""
    return next((place for workflow in audit.code for place in workflow.lost), None)


def _without_repeats(faults_by_script: list[list[Fault]]) -> list[list[Fault]]:
    """A fault in a module that several scripts use is kept for only one of them: the first that is sure of it."""

    def place(fault: Fault) -> tuple[str, str]:
        fact = fault.fits[0] if fault.fits else fault.evaluation
        return str(fact.location), fact.name

    script_of: dict[tuple[str, str], str] = {}
    for fault in sorted(chain(*faults_by_script), key=lambda fault: fault.basis == "inferred"):
        script_of.setdefault(place(fault), fault.workflow.path)
    return [
        [fault for fault in faults if script_of[place(fault)] == fault.workflow.path] for faults in faults_by_script
    ]


def measured_in_run(audit: Audit, fault: Fault, observation: Observation) -> Observation:
    """With the corrected score, if a watched run showed the fault."""
    result = audit.measure_run(fault.evaluation, fault.fits) if audit.measure_run else None
    return with_measurement(observation, result) if result else observation


def in_code(audit: Audit, workflow: Workflow, observation: Observation) -> Observation:
    """The observation, tied to the file that holds the fault, whichever script reaches it."""
    file, _, key = observation.key.rpartition(IN_FILE)
    file = file or workflow.path
    if audit.procedure:  # the fingerprint then holds the plan's path, which does not tell its scripts apart
        return replace(observation, key=f"{file.rpartition('/')[2]} {key}")
    return replace(observation, key=key, origin=file)


def _confirmed(declared: Observation, traced: Observation) -> Observation:
    return replace(
        declared,
        message=f"{declared.message}; {traced.locations[0]} does the same",
        basis="code" if traced.basis == "code" else declared.basis,
        locations=(*declared.locations, *traced.locations),
    )


def with_measurement(observation: Observation, result: Measured) -> Observation:
    return replace(
        observation,
        measured=result.measured,
        evidence=observation.evidence | result.evidence,
        figures=(*result.figures, *observation.figures),
    )


def places(*labelled: tuple[Location | None, str]) -> tuple[Location, ...]:
    """Each location once, with its first label."""
    first: dict[Location, str] = {}
    for location, label in labelled:
        if location:
            first.setdefault(replace(location, label=None), label)
    return tuple(replace(location, label=label) for location, label in first.items())


def route(fit: Fit, evaluation: Evaluation) -> tuple[Location, ...]:
    """The line to change, the calls and files that carry its result, and the score."""
    between = ((place, place.label or "") for place in fit.via if str(place) != str(evaluation.location))
    return places((fit.location, "fitted here"), *between, (evaluation.location, "scored here"))


def named(evaluation: Evaluation) -> str:
    """The evaluation as the subject of a sentence, with its place if it is a call in code."""
    if evaluation.key == evaluation.kind:  # a plan has only one evaluation of each kind
        return evaluation.name
    if evaluation.name.isalpha() and evaluation.name.islower():  # "score" alone would read as an ordinary word
        return f"the call to {evaluation.name} ({evaluation.location})"
    return f"{evaluation.name} ({evaluation.location})"
