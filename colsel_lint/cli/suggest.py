"""`colsel-lint suggest`: the columns to keep, and code for a plan without its leaks."""

from __future__ import annotations

import shlex
from typing import TYPE_CHECKING, Any

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.audit_options import audit_options, make_request
from colsel_lint.errors import InputError

if TYPE_CHECKING:
    from colsel_lint.result import Record

# The shared options that only bear on a verdict or need no table, and their values here.
_LEFT_OUT = {"fail_on": "never", "baseline": None, "no_data": False, "serving_data": None}


@click.command()
@audit_options
def suggest(**options: Any) -> None:
    """Print a Python script with the columns to keep and drop, and the plan without its leaks.

    For a script or a notebook, first make a plan with `colsel-lint run --write-plan`.
    """
    from colsel_lint.api import open_session

    if len(options["paths"]) > 1:
        raise click.UsageError("Name one plan or table.")
    with terminal.progress_line(options["quiet"]) as progress:
        session = open_session(make_request(_LEFT_OUT | options, progress=progress, provenance=False))
        record = session.run(options["paths"])
    _refuse_unsuitable(record)

    from colsel_lint.cli.suggestion.suggested_script import suggested_script

    terminal.show(suggested_script(session, record), utf8=True)


suggest.params = [parameter for parameter in suggest.params if parameter.name not in _LEFT_OUT]


def _refuse_unsuitable(record: Record) -> None:
    if record.problems:
        raise record.problems[0].cause
    for outcome in record.rules:
        if outcome.outcome == "crashed":
            raise InputError(f"{outcome.rule} crashed, so the advice would be incomplete: {outcome.reason}")
    subjects = [subject for subject in record.subjects if subject.kind != "project"] or record.subjects
    if len(subjects) > 1:
        raise InputError("found several plans or scripts; name one plan or table")
    if record.tables:
        return
    path = subjects[0].path
    if subjects[0].kind == "plan":
        raise InputError('suggest needs a table; add data = "TABLE" to the plan', path)
    raise InputError(
        "suggest needs a table or a plan, and runs no code. To get a plan, run the code with "
        f"`colsel-lint run --write-plan seen.colsel.toml {shlex.quote(path)}`, and then use "
        "`colsel-lint suggest seen.colsel.toml`. If it cannot be run, start from `colsel-lint init TABLE`",
        path,
    )
