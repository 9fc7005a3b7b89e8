"""Splits that ignore how rows belong together or follow each other."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation, Skipped
from colsel_lint.plan.workflow import Evaluation, Workflow
from colsel_lint.result import Severity
from colsel_lint.words import count

from .procedure_findings import Fault, absent, in_code, observe, places, where_lost, workflows

if TYPE_CHECKING:
    from colsel_lint.stats.arrays import Floats


def across_files(audit: Audit, name: str | None) -> tuple[Floats, Floats] | None:
    """A column's values in the table and in the plan's `test_data`, if both hold some."""
    if audit.test is None or name is None or name not in audit.test.columns:
        return None
    tables = (audit.data.table, audit.test)
    if any(table.columns[name].missing >= table.rows for table in tables):
        return None
    return tables[0].column(name), tables[1].column(name)


def in_test_file(audit: Audit, name: str, rows: int, have: str, fix: str, at_most: Severity = "error") -> Observation:
    """The finding that so many rows of the plan's `test_data` `have` what they should not."""
    plan, test = audit.procedure, audit.test
    assert plan and test
    return Observation(
        message=f"{rows:,} of the {count(test.rows, 'test row')} in {test.path} {have}",
        fix=fix,
        columns=(name,),
        key="test_data",
        locations=(plan.place("validation.test_data"),),
        evidence={"rows": rows, "share": rows / test.rows},
        at_most=at_most if plan.reporting.score == "test" or at_most == "note" else "warning",
    )


def judge_code_splits(
    audit: Audit,
    applies: Callable[[Evaluation], bool],
    word: Callable[[Evaluation], Observation | None],
    undeclared: str,
) -> Iterator[Observation]:
    """Where no group or time is declared, the code may show that there is one. `applies` picks the scores that do."""
    scores = [
        (code, each)
        for code in audit.code
        for each in code.evaluations
        if each.kind in ("cv", "test") and applies(each)
    ]
    if not scores:
        raise absent(audit, undeclared) if where_lost(audit) else Inapplicable(undeclared)
    found: dict[str, Observation] = {}
    for workflow, evaluation in scores:
        if observation := word(evaluation):
            found.setdefault(str(observation.locations[0]), in_code(audit, workflow, observation))
    yield from found.values()


def judge_splits(
    audit: Audit,
    role: str,
    wrong: Callable[[Evaluation], bool],
    word: Callable[[Evaluation], Observation],
    files_compared: bool,
) -> Iterator[Observation]:
    """One finding for the splits that are `wrong` for the plan's `role`, group or time."""
    evaluations = [evaluation for workflow in workflows(audit) for evaluation in workflow.evaluations]
    if not evaluations:
        raise absent(audit, "no split is declared or traced")
    if not files_compared and not any(evaluation.split for evaluation in evaluations):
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

    yield from observe(audit, find, locate, lambda lab, _: lab.scores("split"), needs_whole_trace=False)
