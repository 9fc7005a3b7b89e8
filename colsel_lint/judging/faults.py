"""What the rules on procedures share: one finding for a fault, whether the plan, the code or both show it."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation, Skipped
from colsel_lint.plan.workflow import Evaluation, Fit, Workflow
from colsel_lint.result import Basis, Location

if TYPE_CHECKING:
    from colsel_lint.experiments.lab import Lab
    from colsel_lint.experiments.results import Measured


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
    return (audit.procedure.workflow(), *audit.code) if audit.procedure else audit.code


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
    return Skipped(reason) if unread else Inapplicable(reason)


def observe(
    audit: Audit,
    find: Finder,
    word: Callable[[Fault], Observation],
    measure: Callable[[Lab, Fault], Measured] | None = None,
    same: Callable[[Fault, Fault], bool] = lambda declared, traced: True,
) -> Iterator[Observation]:
    """A finding for each declared fault, which absorbs the same fault in each script; then one for each other."""
    traced = [list(find(workflow)) for workflow in audit.code]
    for declared in find(audit.procedure.workflow()) if audit.procedure else ():
        observation = word(declared)
        for faults in traced:
            if twin := next((fault for fault in faults if same(declared, fault)), None):
                faults.remove(twin)
                observation = _confirmed(observation, word(twin))
        yield with_measurement(observation, measure(audit.lab, declared)) if audit.lab and measure else observation
    for fault in (fault for faults in traced for fault in faults):
        yield in_code(audit, fault.workflow, word(fault))


def in_code(audit: Audit, workflow: Workflow, observation: Observation) -> Observation:
    """The observation, with a key that tells the scripts of a plan apart. Their fingerprints hold the plan's path."""
    script = workflow.path.rpartition("/")[2]
    return replace(observation, key=f"{script} {observation.key}") if audit.procedure else observation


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
