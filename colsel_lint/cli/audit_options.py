"""The arguments and options that `check`, `report` and `suggest` share."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

import click

from colsel_lint.cli import terminal
from colsel_lint.engine.paths import absolute, is_url
from colsel_lint.engine.request import Request
from colsel_lint.table.addresses import public_address

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

    from colsel_lint.api import Result
    from colsel_lint.result import Record

Command = TypeVar("Command", bound=Callable[..., Any])
Options = Mapping[str, Any]

_PATH = click.Path(readable=False)  # for completion only: a missing file is reported with the other inputs
_READ_KEYS = ("sheet", "header", "separator", "decimal", "encoding", "date_order", "transpose")
# These choose where a result goes and how it looks, not what is in it.
_NOT_REPEATED = {"output", "outputs", "figures", "format_name", "also", "quiet", "verbose", "scheduler"}


def complete_rule(_context: click.Context, _parameter: click.Parameter, begun: str) -> list[CompletionItem]:
    from click.shell_completion import CompletionItem

    from colsel_lint.engine.catalogue import catalogue

    return [CompletionItem(name, help=entry.summary) for name, entry in catalogue().items() if name.startswith(begun)]


def _note_quiet(context: click.Context, _parameter: click.Parameter, quiet: bool) -> bool:
    context.meta[terminal.QUIET] = quiet
    return quiet


def _columns(name: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="COLUMN", multiple=True, help=f"{help} May be repeated.")


def _rules(name: str, help: str) -> Callable[[Command], Command]:
    return click.option(name, metavar="RULE", multiple=True, shell_complete=complete_rule, help=help)


def audit_options(command: Command) -> Command:
    """Add the shared options. The command takes them as `**options` and hands them to `run_check`."""
    option = click.option
    decorators = [
        click.argument("paths", nargs=-1, type=_PATH),
        option("--target", metavar="COLUMN", help="The column to predict."),
        option("--formula", metavar="TEXT", help="The model's terms, such as 'y ~ age + C(race) * smoke'."),
        option("--weights", metavar="COLUMN", help="Each row's weight in the fit."),
        option("--offset", metavar="COLUMN", help="Enters the model with a coefficient of 1."),
        option("--event", metavar="COLUMN", help="For a Cox model: whether the event was seen at the target's time."),
        option("--purpose", type=click.Choice(["predict", "interpret"]), help="interpret: coefficients will be read."),
        _columns("--exclude", "Not a feature."),
        _columns("--categorical", "Its numbers are codes."),
        _columns("--keep", "Never advise dropping it."),
        option("--group", metavar="COLUMN", help="Says which rows belong together."),
        option("--time", metavar="COLUMN", help="Orders the rows; the model will be used on later ones."),
        _rules("--only", "Run these rules alone. May be repeated, or separated by commas."),
        _rules("--skip", "Leave these rules out."),
        option(
            "--fail-on",
            type=click.Choice(["error", "warning", "never"]),
            default="error",
            show_default=True,
            help="The lowest severity that fails.",
        ),
        option("--baseline", type=_PATH, help="A stored JSON result. Only new or more severe findings fail."),
        option("--redact", is_flag=True, help="Withhold labels, row numbers, per-row plots and source excerpts."),
        option("--data", type=_PATH, help="A table to use in place of the plan's."),
        option("--serving-data", type=_PATH, help="Rows that the model will meet in use."),
        option("--no-data", is_flag=True, help="Judge plans and code without reading any table."),
        option("--max-rows", type=click.IntRange(min=1), metavar="N", help="Check a seeded sample of N rows."),
        option("--seed", type=click.IntRange(0, 2**32 - 1), default=0, metavar="N", help="For the experiments."),
        option("--scheduler", metavar="ADDRESS", help="The Dask scheduler that makes the passes over the rows."),
        option("--sheet", metavar="NAME", help="The workbook's sheet, by name or number."),
        option("--header", metavar="N", help="The row that holds the names, counted from 1, or 'none'."),
        option("--separator", metavar="CHAR", help="Between cells; 'tab' for a tab."),
        option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
        option("--encoding", metavar="NAME", help="Of a text file."),
        option("--date-order", type=click.Choice(["day-first", "month-first"]), help="For dates such as 01/02/2024."),
        option("--missing", metavar="VALUE", multiple=True, help="Stands for a missing value. May be repeated."),
        option("--transpose", is_flag=True, default=None, help="The table has its features in rows."),
        option("--join", type=_PATH, help="A second table, with the labels."),
        option("--join-on", metavar="COLUMN", help="The column that both tables have."),
        option("-q", "--quiet", is_flag=True, callback=_note_quiet, help="Print only what fails; no progress."),
    ]
    for decorator in reversed(decorators):
        command = decorator(command)
    return command


def make_request(options: Options, **more: Any) -> Request:
    """`more` sets the fields of the Request that are not shared options, such as `measure`."""
    if (options["join"] is None) != (options["join_on"] is None):
        raise click.UsageError("--join and --join-on go together.")
    read = {key: options[key] for key in _READ_KEYS if options[key] is not None}
    if options["missing"]:
        read["missing"] = list(options["missing"])
    if "header" in read:
        read["header"] = _header_row(read["header"])
    if options["join"] is not None:
        read["join"] = {"path": options["join"], "on": options["join_on"]}
    rules = {
        key: tuple(name.strip() for names in options[key] for name in names.split(",")) for key in ("only", "skip")
    }
    as_given = (
        *("target", "purpose", "exclude", "categorical", "keep", "group", "time", "fail_on", "baseline", "redact"),
        *("data", "serving_data", "no_data", "max_rows", "seed", "scheduler"),
        *("formula", "weights", "offset", "event"),
    )
    fields: dict[str, Any] = {key: options[key] for key in as_given}
    fields.update(rules, **more)
    return Request(**fields, read=read)


def _header_row(text: str) -> int:
    if text.lower() != "none" and not text.isdecimal():
        raise click.BadParameter("give a row's number, or 'none'.", param_hint="--header")
    return int(text) if text.isdecimal() else 0


def run_check(options: Options, **more: Any) -> Result:
    """Check the paths, with progress on standard error. Inputs that could not be checked are in `problems`."""
    from colsel_lint.api import run

    with terminal.progress_line(options["quiet"]) as progress:
        result = run(options["paths"], make_request(options, progress=progress, **more))
    return replace(result, command=command_line(click.get_current_context(), result))


def command_line(context: click.Context, result: Record, left_out: Collection[str] = ()) -> str:
    """The command that repeats this audit, with its paths as the result shows them."""
    names = {path: shown for shown, path in result.files.items()}
    if result.baseline:
        names[absolute(context.params["baseline"])] = result.baseline
    words = ["colsel-lint", context.info_name or "check"]
    for parameter in context.command.params:
        name = parameter.name or ""
        source = context.get_parameter_source(name)
        if name in _NOT_REPEATED or name in left_out or source is not click.core.ParameterSource.COMMANDLINE:
            continue
        given = context.params[name]
        for value in given if isinstance(given, tuple) else [given]:
            if isinstance(parameter, click.Option):
                words.append(((value is False and parameter.secondary_opts) or parameter.opts)[-1])
            if isinstance(parameter.type, click.Path):
                path = absolute(value)
                words.append(public_address(str(value)) if is_url(value) else names.get(path, path.name))
            elif not isinstance(value, bool):
                words.append(str(value))
    return shlex.join(words)
