"""`colsel-lint init` and `colsel-lint schema`: help with writing a plan."""

import json
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.audit_options import audit_options, make_request
from colsel_lint.engine.paths import Paths, absolute
from colsel_lint.errors import InputError
from colsel_lint.plan.file.starter import starter_plan, way_to

# The shared options that say nothing about the table, and what they are when left out.
_LEFT_OUT: dict[str, Any] = {"paths": (), "only": (), "skip": (), "fail_on": "error", "seed": 0}
_LEFT_OUT |= dict.fromkeys(["baseline", "redact", "data", "serving_data", "no_data", "max_rows", "scheduler"])
_LEFT_OUT |= dict.fromkeys(["formula", "weights", "offset", "event"])


@click.command()
@click.argument("table", type=click.Path(readable=False))
@click.option("-o", "--output", default="colsel.toml", show_default=True, help="Where to write; '-' prints the plan.")
@click.option("--force", is_flag=True, help="Replace a plan that is already there.")
@audit_options
def init(table: str, output: str, force: bool, **options: Any) -> None:
    """Write a first plan for a table."""
    from colsel_lint.engine.sources import file_source, table_source
    from colsel_lint.engine.table_cache import Tables, read_options, require_columns
    from colsel_lint.output.atomic_write import write_whole
    from colsel_lint.plan.roles import Roles
    from colsel_lint.table.options import ReadOptions

    paths = Paths()
    if output != "-" and not output.lower().endswith(".toml"):  # so that no table is ever replaced
        raise InputError("a plan's name must end in .toml", paths.show(output))
    if output != "-" and Path(output).exists() and not force:
        raise InputError("is already there; replace it with --force, or name another with -o", paths.show(output))
    if file_source(absolute(table), paths).kind != "table":
        problem = f'is not a table. A plan for code is one line, code = ["{Path(table).name}"], and `check` needs none'
        raise InputError(problem, paths.show(table))
    request = replace(make_request(_LEFT_OUT | options), provenance=False)
    reading = read_options(ReadOptions(), request.read, paths)
    opened = Tables(request).open(table_source(table, paths), reading, request.categorical)
    require_columns(request, opened.table)

    folder, read = absolute(output).parent, dict(request.read)
    if "join" in read:
        read["join"] = read["join"] | {"path": way_to(folder, read["join"]["path"])}
    roles = Roles(**{key: options[key] for key in ("target", "exclude", "categorical", "keep", "group", "time")})
    text = starter_plan(way_to(folder, table), opened.table.columns, roles, request.purpose, read)
    if output == "-":
        terminal.show(text, utf8=True)
    else:
        write_whole(output, text.encode())
        shown = paths.show(output)
        terminal.remark(f"Wrote {shown}. Fill in what you know, then run: colsel-lint check {shlex.quote(shown)}")


init.params = [parameter for parameter in init.params if parameter.name not in _LEFT_OUT]


@click.command()
@click.option("--markdown", is_flag=True, help="Print the keys and methods as a page to read instead.")
def schema(markdown: bool) -> None:
    """Print the plan's JSON Schema, for editors."""
    from colsel_lint.engine.catalogue import catalogue
    from colsel_lint.plan.file.reference import reference_page
    from colsel_lint.plan.file.schema import plan_schema

    rules = {name: entry.rule.settings for name, entry in catalogue().items()}
    text = reference_page() if markdown else json.dumps(plan_schema(rules), indent=1, ensure_ascii=False)
    terminal.show(text, utf8=True)
