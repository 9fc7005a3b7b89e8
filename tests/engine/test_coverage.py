"""'Passed' is said only where the rules that matter could run."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest
from faulty_samples import LEAKY_SCRIPT, SOUND_SCRIPT, check_json, fired, healthy, write
from support import run_cli

import colsel_lint

pytestmark = pytest.mark.usefixtures("folder")

NEVER_SCORED = LEAKY_SCRIPT.rpartition("print(")[0]


def last_line(*arguments):
    run = run_cli("check", *arguments)
    assert run.exit_code == 0, run.output
    return run.stdout.splitlines()[-1]


@pytest.mark.parametrize("quiet", [[], ["-q"]])
def test_a_script_that_scores_nothing_is_not_called_passed(quiet):
    write("train.py", NEVER_SCORED)
    line = last_line("train.py", *quiet)
    assert line.startswith("Nothing was checked: train.py: no score or p-value was traced; name the script")


def test_every_format_says_so():
    write("train.py", NEVER_SCORED)
    result = colsel_lint.check("train.py")
    assert (result.exit_code, json.loads(result.to_json())["verdict"]) == (0, "unchecked")
    for name in ("text", "sarif", "github", "markdown"):
        assert "Nothing was checked" in result.render(name) and "Passed" not in result.render(name)
    assert "::warning file=train.py" in result.render("github")
    assert [issue["check_name"] for issue in json.loads(result.render("gitlab"))] == ["not-checked"]
    counts = ElementTree.fromstring(result.render("junit")).attrib
    assert counts["tests"] == counts["skipped"]
    assert "Nothing was checked" in result.to_html() and "name the script that scores" in result.to_html()


def test_it_is_said_when_the_result_goes_to_a_file():
    write("train.py", NEVER_SCORED)
    assert "Nothing was checked" in run_cli("check", "train.py", "-q", "-o", "out.txt").stderr
    assert "Nothing was checked" in run_cli("report", "train.py", "-q").stdout


def test_reviewing_waivers_is_no_check():
    write("train.py", SOUND_SCRIPT + "print(1)  # colsel-lint: ignore[no-such-rule] why\n")
    assert last_line("train.py", "--only", "unused-waiver").startswith("Nothing was checked")


def test_a_helper_module_counts_only_when_it_is_named():
    write("train.py", SOUND_SCRIPT)
    write("helpers.py", "def double(x):\n    return 2 * x\n")
    assert last_line(".").startswith("Passed")
    assert run_cli("check", ".", "-q").stdout == ""
    assert last_line("train.py", "helpers.py").startswith("Partly checked: helpers.py")


def test_a_plan_whose_code_shows_no_score_is_only_partly_checked():
    write("data.csv", healthy())
    write("train.py", "print(1)\n")
    write("colsel.toml", 'data = "data.csv"\ntarget = "y"\ncode = ["train.py"]\n')
    assert last_line().startswith("Partly checked: colsel.toml: no score or p-value was traced in its code")


@pytest.mark.parametrize("arguments", [["."], ["train.py", "analysis.R"], ["--changed", "train.py", "analysis.R"]])
def test_code_in_another_language_is_named(arguments):
    write("train.py", SOUND_SCRIPT)
    write("analysis.R", "fit <- step(lm(y ~ ., data))\n")
    assert last_line(*arguments).startswith("Partly checked: analysis.R: R code is not read")


def test_sql_in_a_folder_is_listed_and_does_not_hold_back_a_pass():
    write("train.py", SOUND_SCRIPT)
    write("schema.sql", "create table t (a int);\n")
    assert "not checked: schema.sql: SQL code is not read" in run_cli("check", ".").stdout
    assert last_line(".").startswith("Passed")


def test_a_table_without_a_usable_feature_is_not_called_passed():
    write("data.csv", healthy()[["y"]].assign(note=[f"row {number}" for number in range(200)]))
    assert "none of its columns can be a feature" in last_line("data.csv", "--target", "y")


def test_a_pass_says_what_was_left_out():
    write("data.csv", healthy())
    line = last_line("data.csv", "--skip", "high-vif", "--max-rows", "100")
    assert line.startswith("Passed") and all(words in line for words in ("1 rule was left out", "sample", "--target"))


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.nan, "is empty on every row"),
        (1, "has the same value on every row"),
        (["yes", None] * 100, "where it is filled in"),
        ([f"case {number}" for number in range(200)], "free text or identifiers"),
    ],
)
def test_an_unusable_target_is_refused(values, words):
    write("data.csv", healthy().assign(y=values))
    run = run_cli("check", "data.csv", "--target", "y")
    assert run.exit_code == 2 and run.stderr.startswith("error: data.csv: the target 'y'") and words in run.stderr


def test_a_glob_of_scripts_that_no_shell_expanded():
    write("src/train.py", LEAKY_SCRIPT)
    write("src/deep/other.py", LEAKY_SCRIPT)
    assert fired(check_json("src/*.py")) == ["selection-leak"]
    assert fired(check_json("**/*.py")) == ["selection-leak"] * 2
    assert "matches no file" in run_cli("check", "*.ipynb").stderr


def test_init_does_not_read_a_script_as_a_table():
    write("train.py", LEAKY_SCRIPT)
    run = run_cli("init", "train.py")
    assert run.exit_code == 2 and "is not a table" in run.stderr
