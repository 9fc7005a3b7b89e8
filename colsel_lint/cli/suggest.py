"""`colsel-lint suggest`: the columns to keep, and code for a plan without its leaks."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.options import audit_options, make_request
from colsel_lint.errors import InputError

if TYPE_CHECKING:
    from colsel_lint.engine.session import Session
    from colsel_lint.result import Record

# The shared options that only bear on a verdict or need no table, and what they are when left out.
_LEFT_OUT = {"fail_on": "never", "baseline": None, "no_data": False, "serving_data": None}


@click.command()
@audit_options
def suggest(**options: Any) -> None:
    """Print a Python script with the columns to keep and drop, and the plan without its leaks."""
    from colsel_lint.api import open_session

    if len(options["paths"]) > 1:
        raise click.UsageError("Name one plan or table.")
    with terminal.progress_line(options["quiet"]) as progress:
        session = open_session(make_request(_LEFT_OUT | options, progress=progress, provenance=False))
        record = session.run(options["paths"])
    if record.problems:
        raise record.problems[0].cause
    if crashed := next((outcome for outcome in record.rules if outcome.outcome == "crashed"), None):
        raise InputError(f"{crashed.rule} crashed, so the advice would be incomplete: {crashed.reason}")
    if sum(subject.kind != "project" for subject in record.subjects) > 1:
        raise InputError("found several plans or scripts; name one plan or table")
    if not record.tables:
        raise InputError("suggest needs a table, or a plan with data", record.subjects[0].path)
    terminal.show(_script(session, record), utf8=True)


suggest.params = [parameter for parameter in suggest.params if parameter.name not in _LEFT_OUT]


def _script(session: Session, record: Record) -> str:
    from copy import deepcopy

    from colsel_lint.cli.suggestion.column_lists import write_columns
    from colsel_lint.cli.suggestion.reading_code import write_reading
    from colsel_lint.cli.suggestion.script import Script, comment
    from colsel_lint.engine.tables import read_options
    from colsel_lint.experiments.results import CannotMeasure
    from colsel_lint.table.options import ReadOptions

    assert session.last
    audit, plan, summary = session.last.audit, session.last.plan, record.tables[0]
    options = read_options(plan.read if plan else ReadOptions(), session.request.read, session.paths)
    test_source = plan.test_data.target if plan and plan.test_data else None
    script = Script()
    write_reading(script, audit, record.files.get(summary.path, summary.path), options, test_source)
    has_drops = write_columns(script, audit, summary, record.findings)

    procedure = audit.procedure
    reason = "a plan with a target and a [model] gets a pipeline and its corrected score here"
    if procedure and (procedure.steps or procedure.model) and audit.roles.target:
        from colsel_lint.cli.suggestion.scoring_code import ScoringWriter
        from colsel_lint.engine.measuring import inputs_of
        from colsel_lint.experiments.studies.from_plan import study_of_plan

        try:
            study = study_of_plan(inputs_of(audit, session.request), to_fit=False)
            ScoringWriter(scored := deepcopy(script), study.with_leaking(audit.leaking)).write(has_drops)
            return scored.text()
        except CannotMeasure as problem:
            reason = str(problem)
    script.add("X = table[KEEP]", "", comment(f"No pipeline: {reason}."))
    return script.text()
