"""The report as one HTML file that needs no script and fetches nothing."""

import base64
import traceback
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, FileSystemLoader, PackageLoader, PrefixLoader, StrictUndefined
from jinja2.sandbox import SandboxedEnvironment
from markupsafe import escape

from colsel_lint import words
from colsel_lint.errors import InputError
from colsel_lint.output.json import to_dict
from colsel_lint.output.not_checked import narrowing
from colsel_lint.report import (
    appendix,
    conclusion,
    finding_sections,
    front_page,
    scoreboard,
    stamp,
    typography,
    variable_tables,
)
from colsel_lint.report.evidence_tables import MOST_ROWS
from colsel_lint.report.figure_list import FigureList
from colsel_lint.report.report_style import HOUSE_STYLE, Style
from colsel_lint.result import Record

_LOGO_TYPES = {".png": "image/png", ".jpg": "image/jpeg", ".jpeg": "image/jpeg", ".svg": "image/svg+xml"}


def render_html(record: Record, style: Style = HOUSE_STYLE, on_paper: bool = False) -> str:
    context = _context(record, style) | {"on_paper": on_paper}
    try:
        page = _environment(style).get_template("report.html").render(context)
    except Exception as error:  # an expression in a team's template can raise anything
        if style.templates is None:
            raise
        # Jinja puts the template's own file and line into the traceback.
        frames = [one for one in traceback.extract_tb(error.__traceback__) if one.filename.endswith((".html", ".css"))]
        place = (Path(frames[-1].filename).name, frames[-1].lineno) if frames else (Path(style.templates).name, None)
        raise InputError(f"the template cannot be used: {error}", *place) from error
    return words.printable(page)


def render_notebook(record: Record) -> str:
    """The report in a frame of its own, so that its styles and the notebook's leave each other alone."""
    # Without a base, a link to a section would load the notebook's own address into the frame.
    page = render_html(record).replace("<head>", '<head><base href="about:srcdoc">', 1)
    return (
        f'<iframe title="colsel-lint audit" sandbox srcdoc="{escape(page)}" '
        'style="width:100%;height:44rem;border:1px solid #8886;resize:vertical"></iframe>'
    )


def _context(record: Record, style: Style) -> dict[str, Any]:
    """The names that templates may use. Figures are numbered in the order in which they are added here."""
    figure_list = FigureList()
    subjects = front_page.audited(record)
    sections = finding_sections.sections(record.findings, figure_list)
    boards = scoreboard.scoreboards(record)
    return {
        "record": record,
        "subjects": subjects,
        "several_subjects": len(subjects) > 1,
        "most_rows": MOST_ROWS,
        "title": style.title or "Column audit",
        "about": words.listing([subject.path for subject in subjects], 3),
        "logo": _logo(Path(style.logo)) if style.logo else None,
        "paper": style.paper,
        "date": stamp.now(),
        "digest": stamp.result_digest(to_dict(record)),
        "verdict": front_page.verdict(record),
        "narrowing": narrowing(record),
        "facts": front_page.facts(record),
        "scoreboards": boards,
        "conclusion": conclusion.conclusion(record, boards),
        "limits": front_page.limits(record),
        "sections": sections,
        "experiments": appendix.experiments(record, figure_list),
        "advice": variable_tables.column_tables(record, sections, figure_list),
        "variables_csv": variable_tables.download(record),
        "rule_lines": appendix.rule_lines(record),
    }


def _environment(style: Style) -> SandboxedEnvironment:
    if style.paper not in ("a4", "letter"):
        raise InputError(f"the paper must be a4 or letter, not {style.paper!r}")
    if style.templates is not None and not Path(style.templates).is_dir():
        raise InputError("is not a folder of templates", Path(style.templates).name)
    built_in = PackageLoader("colsel_lint.templates", ".")
    own = [] if style.templates is None else [FileSystemLoader(style.templates, encoding="utf-8-sig")]
    environment = SandboxedEnvironment(
        loader=ChoiceLoader([*own, built_in, PrefixLoader({"default": built_in})]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        counted=words.count,
        number=words.number,
        listing=words.listing,
        precise=words.precise,
        percent=typography.percent,
        fixed=words.fixed,
        in_order=typography.in_order,
        opening=typography.opening,
        sentence=typography.sentence,
        score=words.score,
        unnamed_columns=finding_sections.unnamed_columns,
        purpose=front_page.purpose,
        thousands="{:,}".format,
    )
    return environment


def _logo(path: Path) -> str:
    if path.suffix.lower() not in _LOGO_TYPES:
        raise InputError("the logo must be a PNG, JPEG or SVG file", path.name)
    try:
        return f"data:{_LOGO_TYPES[path.suffix.lower()]};base64,{base64.b64encode(path.read_bytes()).decode()}"
    except OSError as error:
        raise InputError(f"the logo cannot be read: {error.strerror}", path.name) from error
