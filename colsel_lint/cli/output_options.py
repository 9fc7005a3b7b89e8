"""Where a result goes and in which format: the options that `check` and `run` share."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.audit_options import Command, Options
from colsel_lint.output.rendering import FORMATS, render

if TYPE_CHECKING:
    from colsel_lint.result import Record

_FORMAT = click.Choice(FORMATS)
FILE = click.Path(dir_okay=False, readable=False)


def output_options(command: Command) -> Command:
    option = click.option
    decorators = [
        option("--format", "format_name", type=_FORMAT, default="text", show_default=True, help="Of the result."),
        option("-o", "--output", type=FILE, help="Write the result to this file."),
        option("--also", type=(_FORMAT, FILE), multiple=True, metavar="FORMAT FILE", help="Write another format too."),
        option("-v", "--verbose", is_flag=True, help="Fold nothing; show fingerprints and every rule's outcome."),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def wants_provenance(options: Options) -> bool:
    return "json" in {options["format_name"], *(name for name, _ in options["also"])}


def show_result(result: Record, options: Options, printed: frozenset[str] = frozenset()) -> None:
    """Write the files, and print the rest. `printed` are the fingerprints that an earlier call has shown."""
    from colsel_lint.output import not_checked, verdict
    from colsel_lint.output.atomic_write import refuse_inputs, write_whole
    from colsel_lint.output.text import TextOptions, render_text

    format_name, verbose = options["format_name"], options["verbose"]
    output = None if options["output"] == "-" else options["output"]
    files = [*options["also"], *([(format_name, output)] if output else [])]

    for _, message in not_checked.failures(result):
        terminal.complain(message)
    for _, path in files:
        refuse_inputs(path, result)
    for name, path in files:
        write_whole(path, render_text(result, TextOptions(verbose=verbose)) if name == "text" else render(result, name))

    if output:
        terminal.remark(verdict.last_line(result), despite_quiet=result.verdict == "unchecked")
    elif format_name != "text":
        terminal.show(render(result, format_name), utf8=True)
    elif result.subjects:
        colour = terminal.wants_colour(sys.stdout)
        look = TextOptions(colour=colour, quiet=options["quiet"], verbose=verbose, problems=False, printed=printed)
        terminal.show(render_text(result, look))
