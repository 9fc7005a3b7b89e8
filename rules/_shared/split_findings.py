"""What split-ignores-groups and split-ignores-time share: judging the splits of a plan, of code and of two tables."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Literal, NamedTuple

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation, Skipped
from colsel_lint.plan.workflow import Evaluation, Workflow
from colsel_lint.result import Severity
from colsel_lint.words import count

from .procedure_findings import Fault, absent, in_code, observe, places, where_lost, workflows

if TYPE_CHECKING:
    from colsel_lint.stats.arrays import Floats


class BothTables(NamedTuple):
    """One column's values in a plan's table and in its `test_data`."""

    train: Floats
    test: Floats


def in_both_tables(audit: Audit, column: str | None) -> BothTables | None:
    """None unless a plan names two tables, and both hold values of the column."""
    is_run = audit.train is not None  # a run's table holds both sides of its split
    if is_run or audit.test is None or column is None or column not in audit.test.columns:
        return None
    train, test = audit.data.table, audit.test
    if any(table.columns[column].missing >= table.rows for table in (train, test)):
        return None
    return BothTables(train.column(column), test.column(column))


def test_table_finding(
    audit: Audit, column: str, rows: int, problem: str, fix: str, at_most: Severity = "error"
) -> Observation:
    """The finding that some rows of the plan's `test_data` have a `problem`, such as "have an earlier date"."""
    plan, test = audit.procedure, audit.test
    assert plan and test
    return Observation(
        message=f"{rows:,} of the {count(test.rows, 'test row')} in {test.path} {problem}",
        fix=fix,
        columns=(column,),
        key="test_data",
        locations=(plan.place("validation.test_data"),),
        evidence={"rows": rows, "share": rows / test.rows},
        at_most=_severity(at_most, is_reported=plan.reporting.score == "test"),
    )


def judge_undeclared(
    audit: Audit,
    applies: Callable[[Evaluation], bool],
    describe: Callable[[Evaluation], Observation | None],
    reason: str,
) -> Iterator[Observation]:
    """Judge the scores for which the code itself shows a group or a time. Without any, skip the rule for `reason`."""
    scores = [(workflow, score) for workflow in audit.code for score in workflow.held_out_scores if applies(score)]
    if not scores:
        raise absent(audit, reason) if where_lost(audit) else Inapplicable(reason)
    by_place: dict[str, Observation] = {}
    for workflow, score in scores:
        if observation := describe(score):
            by_place.setdefault(str(observation.locations[0]), in_code(audit, workflow, observation))
    yield from by_place.values()


def judge_declared(
    audit: Audit,
    role: Literal["group", "time"],
    is_wrong: Callable[[Evaluation], bool],
    describe: Callable[[Evaluation], Observation],
    tables_compared: bool,
) -> Iterator[Observation]:
    """One finding for the splits that are wrong for the declared group or time."""
    evaluations = [evaluation for workflow in workflows(audit) for evaluation in workflow.evaluations]
    if not evaluations:
        raise absent(audit, "no split is declared or traced")
    if not tables_compared and not any(evaluation.split for evaluation in evaluations):
        raise Skipped("nothing shows how the rows are split")
    declared_at = audit.procedure.places.get(role) if audit.procedure else None

    def find_worst(workflow: Workflow) -> list[Fault]:
        wrong = [evaluation for evaluation in workflow.evaluations if evaluation.split and is_wrong(evaluation)]
        # A random split is the worst, and then one whose score is reported.
        wrong.sort(key=lambda evaluation: (evaluation.split != "random", not evaluation.reported))
        return [Fault(workflow, evaluation) for evaluation in wrong[:1]]

    def describe_with_places(fault: Fault) -> Observation:
        evaluation = fault.evaluation
        observation = describe(evaluation)
        in_plan = evaluation.basis == "declared"
        return replace(
            observation,
            basis="inferred" if observation.basis == "inferred" else evaluation.basis,
            key=role,
            locations=places((evaluation.location, "split here"), (declared_at if in_plan else None, "declared here")),
            at_most=_severity(observation.at_most, evaluation.reported),
        )

    yield from observe(
        audit,
        find_worst,
        describe_with_places,
        measure=lambda experiments, _: experiments.scores("split"),
        needs_whole_trace=False,
    )


def _severity(at_most: Severity, is_reported: bool) -> Severity:
    """A score that is not the reported one misleads nobody yet, so its fault is no error."""
    return "warning" if at_most == "error" and not is_reported else at_most
