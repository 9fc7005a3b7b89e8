"""Writes a report's files."""

import re
from collections.abc import Iterator
from pathlib import Path

from colsel_lint.figures import Figure
from colsel_lint.output.atomic_write import refuse_inputs, write_whole
from colsel_lint.output.json import render_json
from colsel_lint.output.order import by_kind
from colsel_lint.output.variable_list import render_variables
from colsel_lint.report.html import render_html
from colsel_lint.report.pdf import render_pdf
from colsel_lint.report.report_style import HOUSE_STYLE, Style
from colsel_lint.report.variable_tables import overview
from colsel_lint.result import Record

_LONGEST_NAME = 60  # letters of a plot's file name, well within every file system's limit


def write_report(record: Record, path: Path, style: Style = HOUSE_STYLE) -> None:
    """In the format that the suffix names."""
    suffix = path.suffix.lower()
    if suffix == ".json":
        write_whole(path, render_json(record))
    elif suffix == ".csv":
        write_whole(path, render_variables(record))
    elif suffix == ".pdf":
        write_whole(path, render_pdf(record, style))
    else:
        write_whole(path, render_html(record, style))


def write_figures(record: Record, folder: Path) -> int:
    """Every plot as PNG and SVG, also those for which the report has no room. Returns how many there are."""
    from colsel_lint.plots.drawing import draw

    distinct: dict[str, tuple[str, Figure]] = {}
    for name, figure in _named_figures(record):
        distinct.setdefault(figure.identity, (name, figure))
    for number, (name, figure) in enumerate(distinct.values(), 1):
        safe_name = re.sub(r"[^A-Za-z0-9_]+", "-", name)[:_LONGEST_NAME].strip("-")
        drawing = draw(figure)
        for suffix, image in (("png", drawing.png()), ("svg", drawing.svg())):
            path = folder / f"{number:02}-{safe_name}.{suffix}"
            refuse_inputs(path, record)
            write_whole(path, image)
    return len(distinct)


def _named_figures(record: Record) -> Iterator[tuple[str, Figure]]:
    for finding in (finding for kind in by_kind(record.findings) for finding in kind):
        yield from ((" ".join([finding.rule, *finding.columns[:1]]), figure) for figure in finding.figures)
    for subject in record.subjects:
        for experiment in subject.experiments:
            yield from ((experiment.name, figure) for figure in experiment.figures)
    for table in record.tables:
        yield from (("variables", figure) for figure in overview(table, record))
