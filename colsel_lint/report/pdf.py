"""The report as a PDF, from the same templates, with the result attached."""

import io
import sys
from contextlib import redirect_stdout
from types import ModuleType

from colsel_lint.errors import InputError
from colsel_lint.output.json import render_json, to_dict
from colsel_lint.output.variable_list import render_variables
from colsel_lint.report import stamp
from colsel_lint.report.html import render_html
from colsel_lint.report.report_style import HOUSE_STYLE, Style
from colsel_lint.result import Record

_INSTALL_PANGO = {
    "darwin": "brew install pango",
    "win32": "pacman -S mingw-w64-x86_64-pango (in MSYS2)",
    "linux": "sudo apt-get install libpango-1.0-0 libpangoft2-1.0-0 libharfbuzz-subset0",
}


class PangoMissing(InputError):
    """The one thing that a PDF needs and pip cannot install."""


def render_pdf(record: Record, style: Style = HOUSE_STYLE) -> bytes:
    weasyprint, date = load_weasyprint(), stamp.now()
    fetcher = weasyprint.URLFetcher(allowed_protocols={"data"}, fail_on_errors=True)
    attached = [("result.json", "The result that this report was made from", render_json(record))]
    if record.tables:
        attached.append(("variables.csv", "The table of variables", render_variables(record)))
    attachments = [
        weasyprint.Attachment(
            file_obj=io.BytesIO(content.encode(errors="backslashreplace")),
            name=name,
            description=description,
            created=date,
            modified=date,
            relationship="Data",
        )
        for name, description, content in attached
    ]
    page = render_html(record, style, on_paper=True)
    try:
        pdf: bytes = weasyprint.HTML(string=page, url_fetcher=fetcher).write_pdf(
            attachments=attachments,
            pdf_tags=True,  # gives screen readers the headings, tables and alt text
            # The identifier is never compressed, so `sign` finds it without parsing the PDF.
            pdf_identifier=stamp.result_digest(to_dict(record)).encode(),
        )
    except weasyprint.urls.FatalURLFetchingError as error:
        raise InputError(f"a report fetches nothing, so templates must use data: addresses ({error})") from error
    return pdf


def load_weasyprint() -> ModuleType:
    try:
        with redirect_stdout(io.StringIO()):  # it prints its own advice before it raises
            import weasyprint
    except OSError as error:
        install = _INSTALL_PANGO.get(sys.platform, _INSTALL_PANGO["linux"])
        raise PangoMissing(f"a PDF needs the Pango library. Install it with: {install}") from error
    module: ModuleType = weasyprint
    return module
