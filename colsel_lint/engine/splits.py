"""Splits that ignore how rows belong together or follow each other."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.faults import Fault, absent, observe, places, workflows
from colsel_lint.engine.rule import Observation, Skipped
from colsel_lint.plan.workflow import Evaluation, Workflow


def judge_splits(
    audit: Audit, role: str, wrong: Callable[[Evaluation], bool], word: Callable[[Evaluation], Observation]
) -> Iterator[Observation]:
    """One finding for the splits that are `wrong` for the plan's `role`, group or time."""
    evaluations = [evaluation for workflow in workflows(audit) for evaluation in workflow.evaluations]
    if not evaluations:
        raise absent(audit, "no split is declared or traced")
    if not any(evaluation.split for evaluation in evaluations):
        raise Skipped("nothing shows how the rows are split")
    declared_at = audit.procedure.places.get(role) if audit.procedure else None

    def find(workflow: Workflow) -> list[Fault]:
        faulty = [evaluation for evaluation in workflow.evaluations if evaluation.split and wrong(evaluation)]
        # The worst first: a random split, and one whose score is reported.
        faulty.sort(key=lambda evaluation: (evaluation.split != "random", not evaluation.reported))
        return [Fault(workflow, evaluation) for evaluation in faulty[:1]]

    def locate(fault: Fault) -> Observation:
        evaluation = fault.evaluation
        observation = word(evaluation)
        in_plan = evaluation.basis == "declared"
        return replace(
            observation,
            basis=evaluation.basis,
            key=role,
            locations=places((evaluation.location, "split here"), (declared_at if in_plan else None, "declared here")),
            at_most=observation.at_most if evaluation.reported or observation.at_most == "note" else "warning",
        )

    yield from observe(audit, find, locate, lambda lab, _: lab.scores("split"))
