"""What the rules on procedures share: one finding for a fault, whether the plan, the code or both show it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation, Skipped
from colsel_lint.plan.procedure_facts import workflow_of
from colsel_lint.plan.workflow import IN_FILE, Evaluation, Fit, Workflow
from colsel_lint.result import Basis, Location

if TYPE_CHECKING:
    from colsel_lint.experiments.results import Measured
    from colsel_lint.experiments.runner import Experiments


@dataclass(frozen=True)
class Fault:
    """A reported number, and the fits that spoil it. Without fits, the fault is in the evaluation itself."""

    workflow: Workflow
    evaluation: Evaluation
    fits: tuple[Fit, ...] = ()
    repeats: tuple[Evaluation, ...] = ()  # further numbers with the same fault

    @property
    def basis(self) -> Basis:
        if self.fits and all(fit.basis == "inferred" for fit in self.fits):
            return "inferred"
        return self.evaluation.basis


Finder = Callable[[Workflow], Iterable[Fault]]


def workflows(audit: Audit) -> tuple[Workflow, ...]:
    return (workflow_of(audit.procedure), *audit.code) if audit.procedure else audit.code


def require_evaluation(audit: Audit, kinds: Sequence[str], what: str) -> None:
    """Skip the rule unless something reports the kind of number that it judges."""
    if audit.procedure is None and not audit.code:
        raise Inapplicable("no plan, estimator or code was given")
    evaluations = (evaluation for workflow in workflows(audit) for evaluation in workflow.evaluations)
    if not any(evaluation.reported and evaluation.kind in kinds for evaluation in evaluations):
        raise absent(audit, f"no {what} declared or traced")


def absent(audit: Audit, reason: str) -> Skipped:
    """What a rule judges is surely not there only if all of the code could be followed."""
    unread = any(code.not_checked or not (code.fits or code.evaluations) for code in audit.code)
    return Skipped(where_lost(audit) or reason) if unread else Inapplicable(reason)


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
    find: Finder,
    word: Callable[[Fault], Observation],
    measure: Callable[[Experiments, Fault], Measured] | None = None,
    same: Callable[[Fault, Fault], bool] = lambda declared, traced: True,
    needs_whole_trace: bool = True,
) -> Iterator[Observation]:
    """A finding for each declared fault, which absorbs the same fault in each script; then one for each other."""
    traced = _once_each([list(find(workflow)) for workflow in audit.code])
    in_plan = list(find(workflow_of(audit.procedure))) if audit.procedure else []
    if needs_whole_trace and not in_plan and not any(traced) and (lost := where_lost(audit)):
        raise Skipped(lost)
    for declared in in_plan:
        observation = word(declared)
        for faults in traced:
            if twin := next((fault for fault in faults if same(declared, fault)), None):
                faults.remove(twin)
                observation = _confirmed(observation, word(twin))
        yield with_measurement(observation, measure(audit.lab, declared)) if audit.lab and measure else observation
    for fault in (fault for faults in traced for fault in faults):
        observation = in_code(audit, fault.workflow, word(fault))
        yield measured_in_run(audit, fault, observation) if measure else observation


def where_lost(audit: Audit) -> str | None:
    """The first place where the trace lost the data on their way to a score. A fault may hide there."""
    return next((place for workflow in audit.code for place in workflow.lost), None)


def _once_each(by_script: list[list[Fault]]) -> list[list[Fault]]:
    """A fault in a module that several scripts use stays with one of them: the first that is sure of it."""

    def place(fault: Fault) -> tuple[str, str]:
        fact = fault.fits[0] if fault.fits else fault.evaluation
        return str(fact.location), fact.name

    scripts: dict[tuple[str, str], str] = {}
    for fault in sorted((fault for faults in by_script for fault in faults), key=lambda one: one.basis == "inferred"):
        scripts.setdefault(place(fault), fault.workflow.path)
    return [[fault for fault in faults if scripts[place(fault)] == fault.workflow.path] for faults in by_script]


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
    """A call in code is found by its place. A plan has only one evaluation of each kind, and its key says which."""
    if evaluation.key == evaluation.kind:
        return evaluation.name
    plain_word = evaluation.name.isalpha() and evaluation.name.islower()  # "score", "summary"
    return f"{'the call to ' if plain_word else ''}{evaluation.name} ({evaluation.location})"


def searches(workflow: Workflow, kind: str) -> Iterator[Fault]:
    """Scores of this kind that are the best of several, once for each place where candidates were compared.

    Test rows are spent only once, so all the comparisons on the same ones are one fault.
    """
    first: dict[Location, Evaluation] = {}
    for evaluation in workflow.evaluations:
        if evaluation.kind == kind and evaluation.candidates != 1:
            first.setdefault(evaluation.chosen_at or evaluation.location, evaluation)
    alike: dict[Hashable, list[Evaluation]] = {}
    for place, evaluation in first.items():
        alike.setdefault((kind == "test" and evaluation.rows) or place, []).append(evaluation)
    for evaluations in alike.values():
        surest, *others = sorted(evaluations, key=lambda evaluation: evaluation.basis == "inferred")
        yield Fault(workflow, surest, repeats=tuple(others))
