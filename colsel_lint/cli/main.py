"""The `colsel-lint` command. A subcommand's module is imported only when it is needed."""

import gc
import os
import sys
from importlib import import_module
from typing import Any

import click

from colsel_lint import __version__
from colsel_lint.cli.process import tune_process
from colsel_lint.errors import InputError

# Each command, in the order of the help, and its module.
COMMANDS = {
    "check": "check",
    "run": "run",
    "report": "report",
    "init": "init",
    "suggest": "suggest",
    "rules": "rules",
    "explain": "rules",
    "sign": "signoff",
    "verify": "signoff",
    "schema": "init",
    "completion": "completion",
}
INTERRUPTED = 130  # as shells report SIGINT


class Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = getattr(import_module(f"colsel_lint.cli.{COMMANDS[cmd_name]}"), cmd_name)
        return command

    def invoke(self, ctx: click.Context) -> Any:
        """Exit 1 is kept for findings, so whatever else goes wrong must not end in Python's own exit 1."""
        from colsel_lint.cli import terminal

        if not _runs_a_program():
            terminal.tolerate_any_encoding()
        try:
            return super().invoke(ctx)
        except (click.ClickException, click.exceptions.Exit, click.Abort):
            raise
        except KeyboardInterrupt:
            terminal.complain("interrupted")
            ctx.exit(INTERRUPTED)
        except InputError as error:
            terminal.complain(str(error))
        except Exception as error:
            from colsel_lint.engine.rule_runner import describe_crash

            terminal.complain(f"{describe_crash(error, redact=False)} (set COLSEL_LINT_TRACEBACK=1 to see where)")
        raise click.exceptions.Exit(2)


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__, "-V", "--version", prog_name="colsel-lint", message="%(prog)s %(version)s")
def cli() -> None:
    """Find redundant columns and leaks in a table, a modelling plan, a script or a notebook.

    Start with: colsel-lint check TABLE --target COLUMN
    """


def _runs_a_program() -> bool:
    """Until the user's program has ended, the process is left as Python starts it."""
    return sys.argv[1:2] == ["run"]


def main() -> None:
    if not _runs_a_program():
        tune_process()
    try:
        cli(prog_name="colsel-lint", windows_expand_args=False)  # a glob of tables is one table
    except SystemExit as stop:
        if stop.code == INTERRUPTED:  # do not wait for threads that are still reading
            sys.stderr.flush()
            os._exit(INTERRUPTED)
        gc.freeze()  # spares the interpreter its last sweeps through every library's objects
        raise
