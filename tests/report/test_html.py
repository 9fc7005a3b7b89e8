import html
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from report_samples import PLAIN, every_figure, finding, full_record, record

from colsel_lint.errors import InputError
from colsel_lint.figures import Intervals, Series
from colsel_lint.report.evidence_tables import arrange
from colsel_lint.report.html import render_html
from colsel_lint.report.report_style import Style
from colsel_lint.report.typography import in_order
from colsel_lint.result import ColumnSummary, Drop, Location, Problem, RuleOutcome, Subject, TableSummary
from colsel_lint.words import score


def words(page, section=None):
    if section:
        page = re.search(f'<section id="{section}".*?</section>', page, re.S)[0]
    return " ".join(html.unescape(re.sub("<style.*?</style>|<[^>]+>", " ", page, flags=re.S)).split())


def test_page_one_answers_the_reviewer():
    summary = words(render_html(full_record()), "summary")
    for expected in (
        "Failed: 4 errors, 4 warnings and 7 notes",
        "To predict route_km",
        "distance_m follows from distance_km and route_km",
        "reproduced 0.21 corrected 0.04",
        "sample of route_km.csv was checked: 1,000 of 4,812 rows",
        "broken-relation was skipped: no serving data",
    ):
        assert expected in summary


def test_later_sections_hold_thresholds_waivers_changes_and_hashes():
    page = render_html(full_record())
    assert "highest VIF 300 10" in words(page, "rules")
    assert "colsel.toml:9 · expires 2030-06-30" in words(page, "waivers")
    assert "14 new, 0 worse, 1 resolved, and 1 known" in words(page, "changes")
    assert "Of 6 features, keep 5 and drop 1" in words(page, "columns")
    assert "ab" * 32 in words(page, "reproduce")


def test_every_link_has_its_one_anchor():
    page = render_html(full_record())
    ids = re.findall(r' id="([^"]+)"', page)
    assert len(ids) == len(set(ids))
    assert {"findings", "finding-1"} <= set(re.findall(r'href="#([^"]+)"', page)) <= set(ids)


def test_errors_come_first_and_each_basis_is_named():
    bases = ("inferred", "code", "declared", "measured")
    severities = ("note", "warning", "warning", "error")
    findings = [finding(rule=basis, basis=basis, severity=s) for basis, s in zip(bases, severities, strict=True)]
    said = re.findall("(?:Measured|Declared|Traced|Inferred)", words(render_html(record(*findings)), "findings"))
    assert said == ["Measured", "Traced", "Declared", "Inferred"]


def test_page_one_says_what_a_silent_plan_left_unjudged():
    idle = {"subject": "colsel.toml", "outcome": "skipped", "inapplicable": True}
    rules = (RuleOutcome(rule="split-ignores-time", reason="no time column is declared", **idle),)
    summary = words(render_html(record(verdict="pass", rules=rules)), "summary")
    assert summary.startswith("Nothing was checked")
    assert "1 rule had nothing to judge: no time column is declared" in summary


def test_an_incomplete_audit_does_not_read_as_a_pass():
    crashed = RuleOutcome(rule="high-vif", subject="colsel.toml", outcome="crashed", reason="ran out of memory")
    broken = record(verdict="incomplete", rules=(crashed,), problems=(Problem("b.csv: is empty", None),))
    summary = words(render_html(broken), "summary")
    assert "Incomplete" in summary and "b.csv: is empty" in summary and "high-vif crashed" in summary


def test_many_findings_of_one_rule_are_one_entry_with_a_sorted_table():
    scatter = every_figure(PLAIN)[0]
    findings = [finding(index, size=index, figures=(replace(scatter, x_label=f"x{index}"),)) for index in range(60)]
    page = render_html(record(*findings))
    assert page.count("<figure") == 1
    assert re.findall(r"copy(\d+) =", words(page, "findings")) == [str(index) for index in reversed(range(60))]


def test_columns_and_rows_that_a_message_leaves_out_are_listed():
    names = [f"band{index}" for index in range(40)]
    tests = {"coefficients": [{"column": f"term{index}", "naive_p": 0.5} for index in range(12)]}
    said = words(render_html(record(finding(message="band0 and 39 more", columns=tuple(names), evidence=tests))))
    assert all(name in said for name in names) and "term11" in said


def test_the_conclusion_gives_the_fault_its_cost_and_the_place_to_change():
    scores = {"metric_name": "AUC", "declared_score": 0.9, "honest_score": 0.61, "honest_interval": [0.5, 0.7]}
    leak = finding(
        rule="selection-leak",
        basis="code",
        message="SelectKBest saw all rows",
        fix="Move it into the pipeline.",
        locations=(Location("a.ipynb", 2, 4, "fitted here"), Location("a.ipynb", 1, 9, "scored here")),
        evidence=scores | {"claimed_score": 0.91, "corrections": ["SelectKBest inside each fold"]},
    )
    summary = words(render_html(record(finding(), leak)), "summary")
    assert "1 leak and 1 other finding, and the most serious is this: SelectKBest saw all rows." in summary
    assert "Corrected, the AUC is 0.61 (95% interval 0.50 to 0.70), against 0.91 as claimed and 0.90 as" in summary
    assert "Change a.ipynb:cell 4:2. Move it into the pipeline." in summary
    assert "claimed 0.91 reproduced 0.90 corrected 0.61" in summary

    uncorrected = replace(leak, evidence=scores | {"honest_score": 0.9, "corrections": []})
    assert "orrected" not in words(render_html(record(uncorrected)), "summary")


def test_the_vifs_of_all_findings_share_one_plot():
    def inflated(name, vif):
        series = [Series(label="VIF", values=[vif], low=[vif - 1], high=[vif + 1])]
        plot = Intervals(caption="Each VIF", names=[name], series=series, axis_label="VIF", log=True)
        evidence = {"vif": vif, "df": 1, "partners": ["p", "q"]}
        return finding(rule="high-vif", columns=(name,), evidence=evidence, figures=(plot,))

    page = render_html(record(inflated("a", 12), inflated("b", 40), inflated("c", 25)))
    assert page.count("<figure") == 1 and "Dot plot of VIF: b 40, c 25 and a 12." in page


def test_a_leak_comes_before_a_copy_and_a_column_keeps_its_small_letter():
    copy = finding(message="a is b in other units", columns=("a", "b"))
    leak = finding(rule="selection-leak", basis="declared", message="the filter saw all rows")
    assert re.search("The filter saw all rows.* a is b", words(render_html(record(copy, leak)), "summary"))


def test_a_figure_that_two_findings_share_is_drawn_once():
    shared = (every_figure(PLAIN)[-1],)
    page = render_html(record(finding(rule="one", figures=shared), finding(rule="other", figures=shared)))
    assert page.count("<figure") == 1 and 'href="#figure-1"' in page


def test_twenty_thousand_columns_and_a_hundred_files_stay_small():
    columns = tuple(ColumnSummary(name=f"g{i}", kind="numeric", role="feature", missing=0) for i in range(20_000))
    drops = tuple(Drop(f"g{i}", ("g0",), "a copy") for i in range(1, 3000))
    table = TableSummary(path="t.csv", subject="0.py", rows=9, total_rows=9, vif_rows=9, columns=columns, drops=drops)
    subjects = tuple(Subject(path=f"{i}.py", kind="code", traced=("a fit",)) for i in range(100))
    rules = tuple(RuleOutcome(rule="selection-leak", subject=one.path, outcome="passed") for one in subjects)
    page = render_html(record(subjects=subjects, rules=rules, tables=(table,)))
    assert page.count('<tr id="column-') < 700
    assert "The other 19,880 columns" in page
    assert "Of 20,000 features, keep 17,001" in page and "passed on 100 inputs" in page


def test_evidence_is_rounded_without_overstating():
    shown = arrange(
        {"agreement_rate": 0.99996, "pearson": -0.99971, "r2": 1.0, "naive_p": 3e-9, "gap": None, "deep": [[1]]}
    )
    assert [value for _, value in shown.values] == ["99.996%", "−0.9997", "1", "< 0.001"]
    assert [score(value) for value in (-0.001, -0.164, 0.997, 0.9999, 2345.6)] == [
        *("0.00", "−0.16", "0.997", "0.9999", "2,346")
    ]


def test_a_ratio_of_hebrew_names_keeps_its_order():
    assert in_order("x = אב גד / הו") == "x = אב גד\u200e / הו\u200e"


def test_the_date_is_all_that_differs_between_runs(monkeypatch):
    pages = []
    for epoch in ("1700000000", "1700000000", "1800000000"):
        monkeypatch.setenv("SOURCE_DATE_EPOCH", epoch)
        pages.append(render_html(full_record()))
    assert pages[0] == pages[1] != pages[2]
    assert pages[0].replace("2023-11-14", "2027-01-15").replace("14 November 2023", "15 January 2027") == pages[2]
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "today")
    with pytest.raises(InputError, match="SOURCE_DATE_EPOCH"):
        render_html(record())


def test_a_team_overrides_title_logo_and_templates(tmp_path):
    (tmp_path / "logo.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    (tmp_path / "custom.css").write_text("h1 { color: teal }")
    (tmp_path / "masthead.html").write_text('<p>Internal {{ record.version }}</p>{% include "default/masthead.html" %}')
    page = render_html(record(), Style(title="R&D <audit>", logo=tmp_path / "logo.svg", templates=tmp_path))
    for expected in ("<h1>R&amp;D &lt;audit&gt;</h1>", "data:image/svg+xml;base64,", "color: teal", "Internal 0.1.0"):
        assert expected in page


@pytest.mark.parametrize("fault", ["{% if %}", "{{ no_such_name }}", "{{ 1 / 0 }}", "{{ record.__class__.__name__ }}"])
def test_a_broken_template_is_reported_with_its_line(tmp_path, fault):
    (tmp_path / "masthead.html").write_text(f"<header>\n{fault}\n</header>")
    with pytest.raises(InputError, match=r"^masthead\.html:2: the template cannot be used"):
        render_html(record(), Style(templates=tmp_path))


def test_a_report_with_no_plot_imports_no_heavy_library():
    probe = "import sys, colsel_lint.report.html; print({'numpy', 'pandas', 'scipy', 'weasyprint'} & set(sys.modules))"
    assert subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True).stdout == "set()\n"
