import io
import json
import logging
import re

import pytest
from pypdf import PdfReader
from report_samples import ODD, full_record, record
from support import need_pango

from colsel_lint.errors import InputError
from colsel_lint.output.json import to_dict
from colsel_lint.report.pdf import render_pdf
from colsel_lint.report.report_style import Style


def read(document):
    return PdfReader(io.BytesIO(document))


def text(page):
    return " ".join(page.extract_text().split())


@pytest.fixture(scope="module")
def pdf():
    need_pango()
    return read(render_pdf(full_record()))


def test_the_summary_is_page_one_and_the_sign_off_is_on_the_last(pdf):
    first, second, *_, last = map(text, pdf.pages)
    assert all(words in first for words in ("Failed", "To predict route_km", "0.04", "What was not checked"))
    assert "Figure 1." in second and "Figure 1." not in first
    assert all(words in last for words in ("Sign-off", "Approve", "Conditions", "Signature"))


def test_every_page_is_numbered_headed_and_used(pdf):
    for number, page in enumerate(map(text, pdf.pages), 1):
        assert f"Page {number} of {len(pdf.pages)}" in page
        assert number == 1 or "Column audit: distance_km.toml" in page
        assert len(page) > 300


def test_bookmarks_and_contents_point_at_their_pages(pdf):
    marks = {item.title: pdf.get_destination_page_number(item) for item in pdf.outline if not isinstance(item, list)}
    for title in ("Findings", "Variables", "Every rule", "Sign-off"):
        assert title in text(pdf.pages[marks[title]])
        assert re.search(f"{title} ?{marks[title] + 1}", text(pdf.pages[0]))


def test_the_result_is_attached(pdf):
    assert json.loads(pdf.attachments["result.json"][0]) == to_dict(full_record())
    assert b'"distance_m","feature"' in pdf.attachments["variables.csv"][0]


def test_odd_names_stay_text_and_everything_is_drawn(caplog):
    need_pango()
    with caplog.at_level(logging.WARNING, "weasyprint"):
        pages = " ".join(map(text, read(render_pdf(full_record(ODD))).pages))
    assert "<script>alert(2)</script>" in pages and "配送距離" in pages
    assert [entry.getMessage() for entry in caplog.records if "notdef" not in entry.getMessage()] == []


def test_paper_size_and_same_bytes(pdf, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    letter, again = (render_pdf(record(), Style(paper="letter")) for _ in range(2))
    assert letter == again
    assert [round(side) for side in read(letter).pages[0].mediabox[2:]] == [612, 792]
    assert [round(side) for side in pdf.pages[0].mediabox[2:]] == [595, 842]


def test_a_template_cannot_pull_in_a_file(tmp_path):
    need_pango()
    (tmp_path / "note.txt").write_text("private")
    (tmp_path / "masthead.html").write_text(f'<img src="{(tmp_path / "note.txt").as_uri()}">')
    with pytest.raises(InputError, match="fetches nothing"):
        render_pdf(record(), Style(templates=tmp_path))
