"""`colsel-lint run`: watch a program, and audit what it did."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.options import Options, audit_options, command_line, make_request
from colsel_lint.cli.process import tune_process
from colsel_lint.cli.showing import FILE, output_options, show_result, wants_provenance
from colsel_lint.errors import InputError

if TYPE_CHECKING:
    from colsel_lint.engine.observed import ObservedRun
    from colsel_lint.engine.session import Session
    from colsel_lint.observe.launching import Ending, Program
    from colsel_lint.observe.recording.run_log import RunLog
    from colsel_lint.result import Record

# The shared options that apply. The others say how to read a table, which the program does itself.
_SHARED = {"purpose", "exclude", "categorical", "keep", "group", "time", "only", "skip", "fail_on", "baseline"}
_SHARED |= {"redact", "seed", "quiet"}
_REPORT_SUFFIXES = (".html", ".htm", ".pdf")


class _Run(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        shared = audit_options(click.Command("shared")).params
        self.params += [parameter for parameter in shared if parameter.name in _SHARED]
        self.unset = {parameter.name: () if parameter.multiple else None for parameter in shared}


def _known_format(_context: click.Context, _parameter: click.Parameter, path: str | None) -> str | None:
    if path and Path(path).suffix.lower() not in _REPORT_SUFFIXES:
        raise click.BadParameter(f"the name gives the format, so {Path(path).name} must end in .html or .pdf.")
    return path


@click.command(cls=_Run, context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="SCRIPT [ARGS]...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is the name of a module, as for python -m.")
@click.option("--measure/--no-measure", default=True, help="Refit clones of its estimators for the corrected score.")
@click.option("--report", type=FILE, callback=_known_format, help="Also write the audit to this .html or .pdf file.")
@click.option("--write-plan", type=FILE, help="Save what was seen as a plan, for `check` to hold from then on.")
@output_options
def run(words: tuple[str, ...], is_module: bool, **options: Any) -> None:
    """Run a script, a module or a notebook once, and audit its fits and scores.

    The program runs as Python would run it. Give these options before it, and its own arguments after it. Exits as
    `check` does, and with 2 if the program fails.
    """
    from colsel_lint.api import open_session
    from colsel_lint.observe.launching import Program, run_program
    from colsel_lint.observe.recording.watcher import Watcher
    from colsel_lint.output.json import load_record

    name, *arguments = words
    is_notebook = not is_module and name.lower().endswith(".ipynb")
    if is_notebook and arguments:
        raise click.UsageError("a notebook takes no arguments; give the options before its name.")
    program = Program("module" if is_module else "notebook" if is_notebook else "script", name, arguments)

    # Whatever can be refused is refused before the program has run for an hour.
    context = click.get_current_context()
    assert isinstance(context.command, _Run)
    provenance = wants_provenance(options) or bool(options["report"])
    request = make_request({**context.command.unset, **options}, measure=options["measure"], provenance=provenance)
    session = open_session(request)
    old = load_record(Path(request.baseline)) if request.baseline else None
    if options["write_plan"] and Path(options["write_plan"]).exists():
        raise InputError("exists already; remove it, or name another plan", Path(options["write_plan"]).name)

    watcher = Watcher()

    def audit(ending: Ending) -> int:
        with context.scope(cleanup=False):  # the program may have been a click command itself
            return _audit(program, ending, watcher.log, session, old, options)

    raise SystemExit(run_program(program, watcher, audit))


def _audit(
    program: Program, ending: Ending, log: RunLog, session: Session, old: Record | None, options: Options
) -> int:
    from colsel_lint.api import Result
    from colsel_lint.engine.observed import ObservedRun

    tune_process()
    terminal.tolerate_any_encoding()
    paths = session.paths
    if ending.file:
        paths.add_base(ending.file.parent)
    shown = paths.show(ending.file) if ending.file else program.name
    observed = ObservedRun(session, log, shown, ending.file, ending.skipped)
    if ending.failure:
        record = observed.failed(ending.failure)
    else:
        with terminal.progress_line(options["quiet"]) as progress:
            session.request = replace(session.request, progress=progress)
            record = observed.judge(old)
    result = Result._of(replace(record, command=_command(program, shown, record)))

    show_result(result, options)
    if options["report"] and result.subjects:
        _write_report(result, Path(options["report"]))
    if options["write_plan"] and result.subjects:
        _write_plan(observed, Path(options["write_plan"]))
    return result.exit_code


def _command(program: Program, shown: str, record: Record) -> str:
    """Without the program's arguments, which may hold secrets."""
    left_out = ("words", "is_module", "report", "write_plan")
    ours = command_line(click.get_current_context(), record, left_out)
    theirs: Sequence[str] = ["-m", program.name] if program.kind == "module" else [shown]
    return f"{ours} {shlex.join(theirs)}{' …' if program.arguments else ''}"


def _write_report(record: Record, path: Path) -> None:
    from colsel_lint.output.files import refuse_inputs
    from colsel_lint.report.writing import write_report

    refuse_inputs(path, record)
    write_report(record, path)
    terminal.remark(f"Wrote {path}")


def _write_plan(observed: ObservedRun, path: Path) -> None:
    from colsel_lint.output.files import write_whole

    write_whole(path, observed.plan_text(path))
    terminal.remark(f"Wrote {path}")
