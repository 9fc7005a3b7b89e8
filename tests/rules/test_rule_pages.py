"""Every rule has a manual page, and the examples in it do what the page says."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, run_cli

import colsel_lint
from colsel_lint.engine.catalogue import built_in_modules, catalogue

RULES = sorted(module.RULE.name for module in built_in_modules())


def blocks(page, heading):
    """The fenced blocks of one section, by what follows the opening fence."""
    section = page.partition(f"\n## {heading}\n")[2].partition("\n## ")[0]
    return dict(re.findall(r"(?ms)^```([^\n]*)\n(.*?)^```", section))


def check_example(example, rule):
    options = {}
    if "python frame" in example:
        names = {"np": np, "pd": pd, "rng": np.random.default_rng(0)}
        exec(example["python frame"], names)
        names["frame"].to_csv("data.csv", index=False)
        if "serving" in names:
            names["serving"].to_csv("serving.csv", index=False)
        path, options = "data.csv", {"target": "y" if "y" in names["frame"] else None}
    if "python script" in example:
        Path("train.py").write_text(example["python script"], encoding="utf-8")
        path, options = "train.py", {}
    if "toml" in example:
        Path("colsel.toml").write_text(example["toml"], encoding="utf-8")
        path = "colsel.toml"
        options = {"no_data": "python frame" not in example, "measure": example["toml"].startswith("# measure")}
    results = [colsel_lint.check(path, **options)]
    # A script that the plan does not name is an example of its own.
    if "python script" in example and "toml" in example and "train.py" not in example["toml"]:
        results.append(colsel_lint.check("train.py"))
    for result in results:
        assert result.verdict != "incomplete", result
        yield result, next(outcome for outcome in result.rules if outcome.rule == rule)


@pytest.mark.parametrize("rule", RULES)
def test_the_failing_example_is_found(rule, folder):
    for result, outcome in check_example(blocks(catalogue()[rule].page, "Fails"), rule):
        assert outcome.findings, result


@pytest.mark.parametrize("rule", RULES)
def test_the_passing_example_is_judged_and_left_alone(rule, folder):
    page = catalogue()[rule].page
    frame = {kind: text for kind, text in blocks(page, "Fails").items() if kind == "python frame"}
    for result, outcome in check_example(frame | blocks(page, "Passes"), rule):
        assert (outcome.outcome, outcome.findings) == ("passed", 0), result


@pytest.mark.parametrize("module", list(built_in_modules()), ids=lambda module: module.RULE.name)
def test_a_rule_is_named_after_its_file_and_has_a_whole_page(module):
    entry = catalogue()[module.RULE.name]
    assert module.__name__.rpartition(".")[2] == module.RULE.name.replace("-", "_")
    assert entry.page.splitlines()[0] == entry.summary
    assert len(entry.description) > len(entry.summary)
    assert re.findall(r"(?m)^## (Fails|Passes|Fix)$", entry.page) == ["Fails", "Passes", "Fix"]
    assert blocks(entry.page, "Fails") and blocks(entry.page, "Passes")
    assert entry.description in run_cli("explain", module.RULE.name).stdout


def test_the_rules_page_is_current():
    written = (ROOT / "docs" / "rules.md").read_text(encoding="utf-8")
    assert written == run_cli("rules", "--format", "markdown").stdout, "run `make docs`"
