"""Scores that are the best of several candidates, compared on the same rows."""

from collections.abc import Hashable, Iterator
from typing import Literal

from colsel_lint.plan.workflow import Evaluation, Workflow
from colsel_lint.result import Location

from .procedure_findings import Fault


def searches(workflow: Workflow, kind: Literal["cv", "test"]) -> Iterator[Fault]:
    """One fault for each place where candidates were compared.

    Test rows are spent only once, so all the comparisons on the same test rows are one fault.
    """
    by_place: dict[Location, Evaluation] = {}
    for evaluation in workflow.evaluations:
        if evaluation.kind == kind and evaluation.candidates != 1:
            by_place.setdefault(evaluation.chosen_at or evaluation.location, evaluation)

    by_fault: dict[Hashable, list[Evaluation]] = {}
    for place, evaluation in by_place.items():
        same_test_rows = evaluation.rows if kind == "test" else None
        by_fault.setdefault(same_test_rows or place, []).append(evaluation)

    for evaluations in by_fault.values():
        surest, *others = sorted(evaluations, key=lambda evaluation: evaluation.basis == "inferred")
        yield Fault(workflow, surest, repeats=tuple(others))


def candidate_count(evaluation: Evaluation) -> str:
    return "several" if evaluation.candidates is None else f"{evaluation.candidates:,}"
