"""Each format, as its consumer reads it."""

import json
import re
from urllib.parse import unquote
from xml.etree import ElementTree

import pytest
from faulty_samples import LEAKY_SCRIPT, write
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from support import ROOT, run_cli

from colsel_lint import Result
from colsel_lint.output.plain_text import escape_controls
from colsel_lint.output.rendering import FORMATS
from colsel_lint.output.text import TextOptions, render_text
from colsel_lint.result import Finding, Location, Problem, RuleOutcome, Subject, Waived

ODD = (
    "<img src=x> *a* _b_ `c` [d](e) ![f](g) {0} 5%0A a|b @all #1 $x$ :tada: www.x.org &amp; ]]> \x1b[2J\n::error::\x00"
)
PATH = "my plans/a,b:ü.toml"


def finding(**changes):
    fields = {"rule": "unused-waiver", "severity": "error", "basis": "measured", "message": ODD, "fix": "Fix it."}
    fields |= {"why": "", "subject": PATH, "locations": (Location(PATH, 3),), "fingerprint": "f1"}
    return Finding(**fields | changes)


def result(*findings, **changes):
    fields = {"version": "1.0.0", "verdict": "fail", "subjects": (Subject(path=PATH, kind="plan"),)}
    fields["rules"] = (
        RuleOutcome(rule="unused-waiver", subject=PATH, outcome="failed"),
        RuleOutcome(rule="team-rule", subject=PATH, outcome="skipped", reason="no table was given"),
    )
    return Result(findings=findings or (finding(),), **fields | changes)


BROKEN = {"verdict": "incomplete", "problems": (Problem("lost.csv: no such file", Location("lost.csv")),)}


def test_text_reads_as_documented():
    places = (Location("train.py", 31, label="fitted here", excerpt=" fit(X, y)"), Location("train.py", 38))
    leak = finding(rule="selection-leak", message="It leaks", measured="R² 0.21", locations=places)
    copy = finding(severity="warning", message="m = 1000 × km", locations=(Location("data.csv"),))
    assert result(leak, copy).render() == (
        "error[selection-leak] train.py:31\n"
        "  It leaks\n"
        "    train.py:31 | fit(X, y)  ← fitted here\n"
        "  measured: R² 0.21\n"
        "  fix: Fix it.\n\n"
        "warning[unused-waiver] data.csv\n"
        "  m = 1000 × km\n"
        "  fix: Fix it.\n\n"
        "skipped: team-rule: no table was given\n\n"
        "Failed: 1 error and 1 warning from 2 of 2 rules.\n"
    )


def test_text_folds_long_lists_but_counts_them():
    many = result(*(finding(severity="warning", fingerprint=f"f{index}") for index in range(50)))
    assert many.render().count("\n  - ") == 10
    assert "… and 40 more" in many.render() and "50 warnings" in many.render()
    assert render_text(many, TextOptions(verbose=True)).count("warning[") == 50


def test_sarif_has_what_github_demands():
    second = Location("train.ipynb", 7, cell=4, label="scored here")
    old = finding(locations=(Location(PATH, 3), second), status="known")
    waived = Waived(finding(fingerprint="f2"), "wanted", None, Location(PATH))
    (run,) = json.loads(result(old, waived=(waived,)).render("sarif"))["runs"]
    for rule in run["tool"]["driver"]["rules"]:
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription"))
        assert rule["help"]["text"]
    (item,) = run["results"]
    assert run["tool"]["driver"]["rules"][item["ruleIndex"]]["id"] == item["ruleId"]
    assert (item["partialFingerprints"], item["baselineState"]) == ({"primaryLocationLineHash": "f1"}, "unchanged")
    place = item["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == ("my%20plans/a%2Cb%3A%C3%BC.toml", 3)
    assert item["relatedLocations"][0]["physicalLocation"]["region"]["startLine"] == 1
    assert r"\[d\](e)" in item["message"]["text"] and "{{0}}" in item["message"]["text"]
    assert "train.ipynb:cell 4:7" in item["message"]["text"]


def test_github_commands_are_one_line_each_and_decode_to_the_message():
    command, _ = result(finding(severity="note"), finding(status="known")).render("github").splitlines()
    properties, message = re.fullmatch(r"::notice (.*?)::(.*)", command).groups()
    assert [unquote(pair) for pair in properties.split(",")] == [f"file={PATH}", "line=3", "title=unused-waiver"]
    assert unquote(message) == f"{escape_controls(ODD)}\nfix: Fix it."


def test_gitlab_has_the_required_keys():
    assert json.loads(result(finding(message="m")).render("gitlab")) == [
        {
            "description": "m; fix: Fix it.",
            "check_name": "unused-waiver",
            "fingerprint": "f1",
            "severity": "major",
            "location": {"path": PATH, "lines": {"begin": 3}},
        }
    ]


@pytest.mark.parametrize(("severity", "failures"), [("error", "1"), ("warning", "0")])
def test_a_junit_case_fails_when_it_closes_the_gate(severity, failures):
    root = ElementTree.fromstring(result(finding(severity=severity), **BROKEN).render("junit"))
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["3", failures, "1", "1"]
    assert len({(case.get("classname"), case.get("name")) for case in root.iter("testcase")}) == 3
    assert escape_controls(ODD) in "".join(root.itertext())


@given(st.just(ODD) | st.text(st.sampled_from("ab_*`<>[]()!\\&#;~|@$:. -1\n")) | st.text())
def test_any_text_stays_text(text):
    record = result(finding(message=f"A {text} Z"))
    for name in set(FORMATS) - {"json"}:
        assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f]", record.render(name))
    ElementTree.fromstring(record.render("junit"))
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(record.render("markdown"))
    (parts,) = [token.children for token in tokens if token.content.startswith("found: ")]
    assert {part.type for part in parts} <= {"text", "code_inline"}
    assert "".join(part.content for part in parts).split() == escape_controls(f"found: A {text} Z").split()
    assert not any(set(part.content) & set("@#$") for part in parts if part.type == "text")


def test_markdown_fits_a_comment():
    text = result(*[finding()] * 2000).render("markdown")
    assert len(text) < 65_536 and re.search(r"and 1,\d+ more", text)


@pytest.mark.parametrize("name", FORMATS)
def test_every_format_shows_what_could_not_be_checked(name):
    crashed = RuleOutcome(rule="team-rule", subject=PATH, outcome="crashed", reason="KeyError")
    text = result(**BROKEN, rules=(crashed,)).render(name)
    assert "no such file" in text and "KeyError" in text


def test_forges_get_paths_from_the_top_of_the_repository(folder, monkeypatch):
    (folder / ".git").mkdir()
    write("model/train.py", LEAKY_SCRIPT)
    monkeypatch.chdir("model")
    assert run_cli("check", "train.py", "--format", "github").stdout.startswith("::error file=model/train.py,line=8,")


def test_json_comes_back_as_it_went(folder):
    record = result(
        finding(evidence={"a": [1, None]}), waived=(Waived(finding(), "r", None, Location(PATH)),), **BROKEN
    )
    record.to_json("result.json")
    assert Result.load("result.json") == record
    write("later.json", json.dumps(record.to_dict() | {"added_later": 1}))
    assert Result.load("later.json") == record


def test_a_result_of_format_1_still_opens():
    stored = Result.load(ROOT / "tests" / "stored" / "format-1.json")
    assert (stored.verdict, stored.drop) == ("fail", ["metres"])
    assert [item.rule for item in stored.findings] == ["duplicate-column", "selection-leak"]
    assert all("selection-leak" in stored.render(name) for name in FORMATS)
