"""`colsel-lint check`: the gate."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.audit_options import audit_options, run_check
from colsel_lint.cli.output_options import output_options, show_result, wants_provenance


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
@output_options
def check(measure: bool, changed: bool, **options: Any) -> None:
    """Check tables, plans, scripts, notebooks or folders.

    A folder gives its plans and code. With no PATHS, checks every colsel.toml and *.colsel.toml below the current
    folder. Exits with 0 if it passed, 1 for findings at or above --fail-on, and 2 if something could not be checked.
    """
    from colsel_lint.cli import hook

    if changed:
        options["paths"] += tuple(hook.deleted_files())
    result = run_check(options, measure=measure, changed=changed, provenance=wants_provenance(options))
    show_result(result, options, hook.printed_already(result, options["paths"]) if changed else frozenset())
    if not result.subjects and not result.problems and options["format_name"] == "text" and not options["output"]:
        terminal.remark("No plan or script is touched by these files.")
    raise SystemExit(result.exit_code)
