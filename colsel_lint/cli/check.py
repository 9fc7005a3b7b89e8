"""`colsel-lint check`: the gate."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.options import audit_options, run_check
from colsel_lint.output.formats import FORMATS, render

if TYPE_CHECKING:
    from colsel_lint.result import Record

_FORMAT = click.Choice(FORMATS)
_FILE = click.Path(dir_okay=False, readable=False)


class _Check(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """pre-commit puts the changed files last, with no `--` before them, and a file's name may begin with a dash."""
        if "--changed" in args:
            args = [f"./{word}" if word.startswith("-") and Path(word).is_file() else word for word in args]
        return super().parse_args(ctx, args)


@click.command(cls=_Check)
@audit_options
@click.option("--measure", is_flag=True, help="Also run the experiments, which measure what each leak does.")
@click.option(
    "--changed", is_flag=True, help="PATHS are changed files: check those that are code, and plans they touch."
)
@click.option("--format", "format_name", type=_FORMAT, default="text", show_default=True, help="Of the result.")
@click.option("-o", "--output", type=_FILE, help="Write the result to this file.")
@click.option("--also", type=(_FORMAT, _FILE), multiple=True, metavar="FORMAT FILE", help="Write another format too.")
@click.option("-v", "--verbose", is_flag=True, help="Fold nothing; show fingerprints and every rule's outcome.")
def check(
    measure: bool,
    changed: bool,
    format_name: str,
    output: str | None,
    also: tuple[tuple[str, str], ...],
    verbose: bool,
    **options: Any,
) -> None:
    """Check tables, plans, scripts, notebooks or folders.

    A folder gives its plans and code. With no PATHS, checks every colsel.toml and *.colsel.toml below the current
    folder. Exits with 0 if it passed, 1 for findings at or above --fail-on, and 2 if something could not be checked.
    """
    from colsel_lint.cli import hook
    from colsel_lint.output import verdict, wording
    from colsel_lint.output.files import refuse_inputs, write_whole
    from colsel_lint.output.text import Look, render_text

    files = [*also, *([(format_name, output)] if output and output != "-" else [])]
    provenance = "json" in {format_name, *(name for name, _ in also)}
    if changed:
        options["paths"] += tuple(hook.deleted_files())
    result = run_check(options, measure=measure, changed=changed, provenance=provenance)

    def rendered(record: Record, name: str) -> str:
        return render_text(record, Look(verbose=verbose)) if name == "text" else render(record, name)

    for _, message in wording.troubles(result):
        terminal.complain(message)
    for _, path in files:
        refuse_inputs(path, result)
    for name, path in files:
        write_whole(path, rendered(result, name))

    if output and output != "-":
        terminal.remark(verdict.last_line(result), despite_quiet=result.verdict == "unchecked")
    elif format_name != "text":
        terminal.show(render(result, format_name), utf8=True)
    elif result.subjects:
        look = Look(
            colour=terminal.wants_colour(sys.stdout),
            quiet=options["quiet"],
            verbose=verbose,
            problems=False,
            printed=hook.printed_already(result, options["paths"]) if changed else frozenset(),
        )
        terminal.show(render_text(result, look))
    elif not result.problems:
        terminal.remark("No plan or script is touched by these files.")
    raise SystemExit(result.exit_code)
