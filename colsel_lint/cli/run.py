"""`colsel-lint run`, which watches a program and audits what it did."""

from __future__ import annotations

import shlex
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.audit_options import Options, audit_options, command_line, make_request
from colsel_lint.cli.output_options import FILE, output_options, show_result, wants_provenance
from colsel_lint.cli.process import tune_process
from colsel_lint.errors import InputError

if TYPE_CHECKING:
    from colsel_lint.api import Result
    from colsel_lint.engine.session import Session
    from colsel_lint.observe.launching.main_module import Program
    from colsel_lint.observe.launching.program import ProgramEnd
    from colsel_lint.observe.recording.run_log import RunLog
    from colsel_lint.result import Record

# The options of `check` that apply. The others say how to read a table, which the program does itself.
_SHARED_OPTIONS = (
    *("purpose", "exclude", "categorical", "keep", "group", "time"),
    *("only", "skip", "fail_on", "baseline", "redact", "seed", "quiet"),
)
_REPORT_SUFFIXES = (".html", ".htm", ".pdf")


class _RunCommand(click.Command):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        of_check = audit_options(click.Command("check")).params
        self.params += [option for option in of_check if option.name in _SHARED_OPTIONS]
        self.empty_options = {option.name: () if option.multiple else None for option in of_check}


def _require_report_suffix(_context: click.Context, _parameter: click.Parameter, path: str | None) -> str | None:
    if path and Path(path).suffix.lower() not in _REPORT_SUFFIXES:
        raise click.BadParameter(f"the name gives the format, so {Path(path).name} must end in .html or .pdf.")
    return path


@click.command(cls=_RunCommand, context_settings={"allow_interspersed_args": False})
@click.argument("words", metavar="SCRIPT [ARGS]...", nargs=-1, required=True, type=click.UNPROCESSED)
@click.option("-m", "is_module", is_flag=True, help="SCRIPT is the name of a module, as for python -m.")
@click.option("--measure/--no-measure", default=True, help="Refit clones of its estimators for the corrected score.")
@click.option(
    "--report", type=FILE, callback=_require_report_suffix, help="Also write the audit to this .html or .pdf file."
)
@click.option("--write-plan", type=FILE, help="Save what was seen as a plan, which `check` can then enforce.")
@output_options
def run(words: tuple[str, ...], is_module: bool, **options: Any) -> None:
    """Run a script, a module or a notebook once, and audit its fits and scores.

    The program runs as Python would run it. Give these options before it, and its own arguments after it. Exits as
    `check` does, and with 2 if the program fails.
    """
    from colsel_lint.api import open_session
    from colsel_lint.observe.launching.program import run_program
    from colsel_lint.observe.recording.run_log import RunLog
    from colsel_lint.output.json import load_record

    # Whatever can be refused is refused now, before the program has run for an hour.
    program = _program_of(words, is_module)
    context = click.get_current_context()
    assert isinstance(context.command, _RunCommand)
    provenance = wants_provenance(options) or bool(options["report"])
    request = make_request(context.command.empty_options | options, measure=options["measure"], provenance=provenance)
    session = open_session(request)
    baseline = load_record(Path(request.baseline)) if request.baseline else None
    if options["write_plan"] and Path(options["write_plan"]).exists():
        raise InputError("exists already; remove it, or name another plan", Path(options["write_plan"]).name)

    log = RunLog(keeps_large_tables=bool(request.group or request.time))

    def audit(end: ProgramEnd) -> int:
        with context.scope(cleanup=False):  # the program may have been a click command itself
            tune_process()
            terminal.tolerate_any_encoding()
            if end.file:
                session.paths.add_base(end.file.parent)
            if end.failure:
                return _show(_record_of_failure(program, end, session), program, end, session, options).exit_code
            return _audit(program, end, log, session, baseline, options).exit_code

    raise SystemExit(run_program(program, log, audit))


def _program_of(words: tuple[str, ...], is_module: bool) -> Program:
    from colsel_lint.observe.launching.main_module import Program

    name, *arguments = words
    if is_module:
        return Program("module", name, arguments)
    if not name.lower().endswith(".ipynb"):
        return Program("script", name, arguments)
    if arguments:
        raise click.UsageError("a notebook takes no arguments; give the options before its name.")
    return Program("notebook", name)


def _record_of_failure(program: Program, end: ProgramEnd, session: Session) -> Record:
    """What a program did before it failed is not judged, since its scores may have been yet to come."""
    shown = _shown_name(program, end, session)

    def refuse() -> NoReturn:
        hint = f" ({end.skipped[0]})" if end.skipped else ""
        raise InputError(f"the program {end.failure}, so it was not audited{hint}", shown)

    return session.judge([refuse], shown)


def _audit(
    program: Program, end: ProgramEnd, log: RunLog, session: Session, baseline: Record | None, options: Options
) -> Result:
    from colsel_lint.observe.auditing.observed_run import ObservedRun
    from colsel_lint.output.atomic_write import refuse_inputs, write_whole

    assert end.file
    observed = ObservedRun(session, log, end.file, end.skipped)
    with terminal.progress_line(options["quiet"]) as progress:
        session.request = replace(session.request, progress=progress)
        record = observed.judge(baseline)
    result = _show(record, program, end, session, options)
    if options["report"] and result.subjects:
        from colsel_lint.report.writing import write_report

        report = Path(options["report"])
        refuse_inputs(report, result)
        write_report(result, report)
        terminal.remark(f"Wrote {report}")
    if options["write_plan"] and result.subjects:
        plan = Path(options["write_plan"])
        write_whole(plan, observed.plan_text(plan))
        terminal.remark(f"Wrote {plan}")
    return result


def _show(record: Record, program: Program, end: ProgramEnd, session: Session, options: Options) -> Result:
    """The result records the command without the program's arguments, which may hold secrets."""
    from colsel_lint.api import Result

    our_part = command_line(click.get_current_context(), record, ("words", "is_module", "report", "write_plan"))
    start = ["-m", program.name] if program.kind == "module" else [_shown_name(program, end, session)]
    command = f"{our_part} {shlex.join(start)}" + (" …" if program.arguments else "")
    result = Result._of(replace(record, command=command))
    show_result(result, options)
    return result


def _shown_name(program: Program, end: ProgramEnd, session: Session) -> str:
    return session.paths.show(end.file) if end.file else program.name
