"""Adopting the gate in an old repository: waivers, project-wide settings and baselines."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from faulty_samples import LEAKY_PLAN, LEAKY_SCRIPT, check_json, fired, healthy, outcome, with_copy, write
from support import run_cli

import colsel_lint

pytestmark = pytest.mark.usefixtures("folder")


def waiver(scope, table="waivers", rule="duplicate-column"):
    return f'[[{table}]]\nrule = "{rule}"\nreason = "wanted"\n{scope}\n'


def plan_with(text, frame=None):
    write("data.csv", with_copy() if frame is None else frame)
    write("colsel.toml", f'data = "data.csv"\ntarget = "y"\n{text}')


def project_waiver(scope, rule="duplicate-column"):
    write("pyproject.toml", waiver(scope, "tool.colsel-lint.waivers", rule))


@pytest.mark.parametrize(
    "scope",
    ['columns = ["metres", "km"]', 'path = "data.csv"', 'path = "*.csv"', 'path = "."', f"expires = {date.today()}"],
)
def test_a_waiver_covers_its_finding_and_is_shown(scope):
    plan_with(waiver(scope))
    result = check_json()
    assert "duplicate-column" not in fired(result) and "unused-waiver" not in fired(result)
    assert [(item["finding"]["rule"], item["reason"]) for item in result["waived"]] == [("duplicate-column", "wanted")]
    assert "waived: duplicate-column" in run_cli("check").stdout


def test_a_waived_copy_is_not_reported_again_by_a_weaker_rule():
    plan_with(waiver('columns = ["metres", "km"]'))
    result = check_json()
    assert (result["verdict"], result["tables"][0]["drop"]) == ("pass", [])


@pytest.mark.parametrize(
    ("scope", "words"),
    [
        ('columns = ["stops", "weight"]', "matches nothing"),
        ('columns = ["km"]', "also names metres"),
        ('path = "other.csv"', "matches nothing"),
        ('fingerprint = "0123"', "matches nothing"),
        (f"expires = {date.today() - timedelta(1)}", "expired on"),
    ],
)
def test_a_waiver_that_does_not_apply_hides_nothing_and_is_reported(scope, words):
    plan_with(waiver(scope))
    result = check_json()
    assert fired(result) == ["duplicate-column", "unused-waiver"]
    assert words in result["findings"][1]["message"]
    assert result["findings"][1]["locations"][0]["line"] == 4


@pytest.mark.parametrize("option", [["--no-data"], ["--skip", "duplicate-column"]])
def test_a_waiver_is_not_unused_when_its_rule_did_not_run(option):
    plan_with(waiver('columns = ["stops", "weight"]'), healthy())
    result = check_json(*option)
    assert (fired(result), outcome(result, "unused-waiver")["outcome"]) == ([], "skipped")


def test_a_fingerprint_holds_from_any_folder_of_the_repository(folder, monkeypatch):
    (folder / ".git").mkdir()
    write("model/data.csv", with_copy())
    plan = write("model/colsel.toml", 'data = "data.csv"\n')
    write(plan, plan.read_text() + waiver(f'fingerprint = "{check_json()["findings"][0]["fingerprint"]}"'))
    monkeypatch.chdir("model")
    assert len(check_json()["waived"]) == 1


@pytest.mark.parametrize(
    ("comment", "rules"),
    [
        ("ignore[selection-leak] a teaching example", []),
        ("ignore[selection-leek] a slip", ["selection-leak", "unused-waiver"]),
        ("ignore[resampling-leak] another rule", ["selection-leak", "unused-waiver"]),
    ],
)
def test_a_comment_in_code(comment, rules):
    write("train.py", LEAKY_SCRIPT.replace("(X, y)\n", f"(X, y)  # colsel-lint: {comment}\n"))
    assert fired(check_json("train.py")) == rules


def test_a_comment_on_another_line_waives_nothing():
    write("train.py", LEAKY_SCRIPT.replace("as pd\n", "as pd  # colsel-lint: ignore[selection-leak] wanted\n"))
    assert fired(check_json("train.py")) == ["selection-leak", "unused-waiver"]


def test_the_project_sets_rules_for_everything_below_it_and_a_plan_goes_first():
    write("pyproject.toml", '[tool.colsel-lint.rules]\nduplicate-column = "note"\nselection-leak = "warning"\n')
    write("a/b/data.csv", with_copy())
    write("a/pyproject.toml", "[project]\nname = 'says-nothing'\n")
    write("a/train.py", LEAKY_SCRIPT)
    write("a/b/colsel.toml", 'data = "data.csv"\n[rules]\nduplicate-column = "error"\n')
    result = check_json("a/b/data.csv", "a/train.py", "a/b/colsel.toml")
    severities = {finding["subject"]: finding["severity"] for finding in result["findings"]}
    assert severities == {"a/b/data.csv": "note", "a/train.py": "warning", "a/b/colsel.toml": "error"}
    assert "pyproject.toml" in [item["path"] for item in result["inputs"]]


@pytest.mark.parametrize(
    ("setting", "words"),
    [('high-vfi = "off"', "did you mean 'high-vif'"), ("high-vif = { treshold = 3 }", "did you mean 'threshold'")],
)
def test_a_misspelt_rule_or_setting_is_refused_with_its_line(setting, words):
    plan_with(f"[rules]\n{setting}\n")
    write("other/pyproject.toml", f"[tool.colsel-lint.rules]\n{setting}\n")
    write("other/train.py", LEAKY_SCRIPT)
    for path, place in (("colsel.toml", "colsel.toml:4"), ("other/train.py", "other/pyproject.toml:2")):
        run = run_cli("check", path)
        assert run.exit_code == 2
        assert run.stderr.startswith(f"error: {place}: ") and words in run.stderr


def test_a_project_waiver_is_unused_only_when_the_run_could_have_used_it():
    project_waiver('path = "old/*.py"', "selection-leak")
    write("old/train.py", LEAKY_SCRIPT)
    write("new/train.py", LEAKY_SCRIPT.replace(", kept,", ", X,"))
    assert (fired(check_json("new")), fired(check_json("."))) == ([], [])
    write("old/train.py", LEAKY_SCRIPT.replace(", kept,", ", X,"))
    assert (fired(check_json("new")), fired(check_json("."))) == ([], ["unused-waiver"])


@pytest.mark.parametrize("path", ["gone.py", "gone/*.py"])
def test_a_project_waiver_for_code_that_is_gone_is_unused(path):
    project_waiver(f'path = "{path}"', "selection-leak")
    write("train.py", LEAKY_SCRIPT)
    assert fired(check_json(".")) == ["selection-leak", "unused-waiver"]


def test_a_project_waiver_for_columns_is_judged_on_a_table_that_has_them():
    project_waiver('columns = ["km", "stops"]')
    write("data.csv", healthy())
    write("other.csv", healthy().add_prefix("other_"))
    assert (fired(check_json("data.csv")), fired(check_json("other.csv"))) == (["unused-waiver"], [])


def store_baseline():
    run_cli("check", "--format", "json", "--output", "old.json")


def test_a_baseline_lets_old_findings_pass_and_new_ones_fail():
    plan_with("")
    store_baseline()
    plan_with("# an edit that moves every line\n", with_copy().iloc[:150, ::-1])
    known = run_cli("check", "--baseline", "old.json")
    assert known.exit_code == 0 and "(1 known)" in known.stdout

    plan_with("", with_copy().assign(grams=lambda frame: frame.weight * 1000))
    result = check_json("--baseline", "old.json")
    assert result["verdict"] == "fail"
    assert {min(finding["columns"]): finding["status"] for finding in result["findings"]} == {
        "grams": "new",
        "km": "known",
    }


def test_a_finding_that_grew_more_severe_fails():
    plan_with('[rules]\nduplicate-column = "warning"\n')
    store_baseline()
    plan_with("")
    result = check_json("--baseline", "old.json")
    assert (result["verdict"], result["findings"][0]["status"]) == ("fail", "worse")


def test_a_finding_is_resolved_only_if_it_was_looked_for():
    plan_with("")
    store_baseline()
    plan_with("", healthy())
    assert [finding["rule"] for finding in check_json("--baseline", "old.json")["resolved"]] == ["duplicate-column"]
    assert check_json("--baseline", "old.json", "--no-data")["resolved"] == []


def test_removing_a_step_resolves_its_finding_and_leaves_its_waiver_unused():
    write("colsel.toml", LEAKY_PLAN)
    run_cli("check", "--no-data", "--format", "json", "--output", "old.json")
    without_step = LEAKY_PLAN[: LEAKY_PLAN.index("[[steps]]")] + LEAKY_PLAN[LEAKY_PLAN.index("[model]") :]
    write("colsel.toml", without_step + waiver("", rule="selection-leak"))
    result = check_json("--no-data", "--baseline", "old.json")
    assert (result["resolved"][0]["rule"], fired(result)) == ("selection-leak", ["unused-waiver"])


def test_a_redacted_result_repeats_nothing_from_an_open_baseline():
    write("colsel.toml", LEAKY_PLAN.replace('"all"', '"all"  # secret'))
    run_cli("check", "--no-data", "--format", "json", "--output", "old.json")
    assert "secret" in json.dumps(check_json("--no-data"))
    write("colsel.toml", LEAKY_PLAN.replace('"all"', '"train"'))
    result = check_json("--no-data", "--baseline", "old.json", "--redact")
    assert len(result["resolved"]) == 1 and "secret" not in json.dumps(result)


def test_a_baseline_is_an_input_and_is_never_overwritten():
    plan_with("")
    store_baseline()
    before = Path("old.json").read_bytes()
    run = run_cli("check", "--baseline", "old.json", "-o", "old.json")
    assert (run.exit_code, Path("old.json").read_bytes()) == (2, before)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "cannot be read"),
        ('{"format": 1, "tool"', "is not JSON"),
        ("[]", "is not a result"),
        ('{"format": 2, "tool": {"name": "colsel-lint"}}', "has format 2"),
        ('{"format": 1, "tool": {"name": "colsel-lint", "version": "1"}, "verdict": 3}', "damaged result: verdict"),
    ],
)
def test_a_bad_baseline_is_refused(content, words):
    plan_with("")
    if content:
        write("old.json", content)
    run = run_cli("check", "--baseline", "old.json")
    assert (run.exit_code, run.stderr.count("\n")) == (2, 1)
    assert run.stderr.startswith("error: old.json") and words in run.stderr


@pytest.mark.parametrize(("years", "status"), [((2021, 2022), "known"), ((2021,), "new")])
def test_a_relation_that_repeats_is_known_if_the_baseline_has_each_part(years, status):
    net = np.random.default_rng(0).uniform(1, 9, (2, 200))
    frame = pd.DataFrame({"net_2021": net[0], "gross_2021": 1.2 * net[0]})
    frame = frame.assign(net_2022=net[1], gross_2022=1.2 * net[1])
    parts = [colsel_lint.check(frame.filter(like=str(year)), only=["duplicate-column"]) for year in years]
    stored = json.loads(parts[0].to_json())
    stored["findings"] = [finding for part in parts for finding in json.loads(part.to_json())["findings"]]
    Path("parts.json").write_text(json.dumps(stored))
    result = colsel_lint.check(frame, only=["duplicate-column"], baseline="parts.json")
    assert [finding.status for finding in result.findings] == [status]
