"""`colsel-lint report`: the audit."""

from pathlib import Path
from typing import Any

import click

from colsel_lint.cli import terminal
from colsel_lint.cli.audit_options import audit_options, run_check
from colsel_lint.report.report_style import Paper, Style
from colsel_lint.words import count

_SUFFIXES = (".html", ".htm", ".pdf", ".json", ".csv")


def _known_formats(_context: click.Context, _parameter: click.Parameter, paths: tuple[Path, ...]) -> tuple[Path, ...]:
    for path in paths:
        if path.suffix.lower() not in _SUFFIXES:
            raise click.BadParameter(
                f"the name gives the format, so {path.name} must end in .html, .pdf, .json or .csv."
            )
    return paths


@click.command()
@click.option(
    "-o",
    "--output",
    "outputs",
    type=click.Path(dir_okay=False, readable=False, path_type=Path),
    multiple=True,
    default=["audit.html"],
    show_default=True,
    callback=_known_formats,
    help="An .html, .pdf or .json file, or a .csv file for the table of variables. May be repeated.",
)
@click.option(
    "--figures", type=click.Path(file_okay=False, path_type=Path), help="A folder for every plot, as PNG and SVG."
)
@click.option("--measure/--no-measure", default=True, help="Run the experiments, which measure what each leak does.")
@click.option("--title", metavar="TEXT", envvar="COLSEL_LINT_TITLE", help="Of the report.")
@click.option(
    "--logo", type=click.Path(exists=True, dir_okay=False), envvar="COLSEL_LINT_LOGO", help="A PNG, JPEG or SVG file."
)
@click.option(
    "--templates",
    type=click.Path(exists=True, file_okay=False),
    envvar="COLSEL_LINT_TEMPLATES",
    help="A folder of templates that replace the built-in ones of the same name.",
)
@click.option(
    "--paper",
    type=click.Choice(["a4", "letter"], case_sensitive=False),
    default="a4",
    show_default=True,
    envvar="COLSEL_LINT_PAPER",
    help="Of the PDF.",
)
@audit_options
def report(
    outputs: tuple[Path, ...],
    figures: Path | None,
    measure: bool,
    title: str | None,
    logo: str | None,
    templates: str | None,
    paper: Paper,
    **options: Any,
) -> None:
    """Write an audit with plots, as HTML, PDF or JSON.

    Does what `check` does, and runs the experiments. Exits with 0 once the audit is written, whatever it found, and
    with 2 if something could not be checked or written.
    """
    from colsel_lint.output import not_checked, verdict
    from colsel_lint.output.atomic_write import refuse_inputs
    from colsel_lint.output.plain_text import escape_controls
    from colsel_lint.report.writing import write_figures, write_report

    result, style = run_check(options, measure=measure), Style(title, logo, templates, paper)
    troubles = not_checked.failures(result)
    for _, message in troubles:
        terminal.complain(message)
    if not result.subjects:
        raise SystemExit(2)
    for path in outputs:
        refuse_inputs(path, result)
    if figures:
        terminal.remark(f"Wrote {count(write_figures(result, figures), 'plot')} to {figures}")
    # The PDF comes last, so that a machine without Pango still gets the others.
    for path in sorted(outputs, key=lambda path: path.suffix.lower() == ".pdf"):
        write_report(result, path, style)
        terminal.remark(f"Wrote {path}")
    if not options["quiet"] or result.verdict == "unchecked":
        terminal.show(escape_controls(verdict.last_line(result)))
    raise SystemExit(2 if troubles else 0)
