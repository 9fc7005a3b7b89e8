"""The manual's example of a team's own rule, registered as an installer would."""

import json
import sys
import tomllib
from dataclasses import replace

import pytest
from faulty_samples import check_json, healthy, write
from support import fenced, run_cli

from colsel_lint.engine.catalogue import catalogue
from colsel_lint.engine.rule import ByPurpose, Observation, Rule
from colsel_lint.figures import CustomPlot
from colsel_lint.testing import findings_of

SOURCE = next(block for block in fenced("own-rules.md", "python") if "RULE = " in block)
DECLARED = tomllib.loads(next(block for block in fenced("own-rules.md", "toml") if "entry-points" in block))


@pytest.fixture
def install(folder, monkeypatch):
    def install(source):
        ((group, points),) = DECLARED["project"]["entry-points"].items()
        ((name, module),) = points.items()
        write(f"site/{module.replace('.', '/')}.py", source)
        write("site/team_rules-1.dist-info/METADATA", "Metadata-Version: 2.1\nName: team-rules\nVersion: 1\n")
        write("site/team_rules-1.dist-info/entry_points.txt", f"[{group}]\n{name} = {module}\n")
        monkeypatch.syspath_prepend(folder / "site")
        catalogue.cache_clear()

    write("data.csv", healthy().assign(weight=lambda frame: frame.weight.where(frame.index >= 120)))
    yield install
    catalogue.cache_clear()
    for name in [name for name in sys.modules if name.startswith("team_rules")]:
        del sys.modules[name]


def test_it_runs_takes_settings_and_is_documented(install):
    install(SOURCE)
    (finding,) = check_json("data.csv", "--only", "mostly-missing")["findings"]
    assert (finding["message"], finding["severity"]) == ("weight is empty on 60% of the rows", "warning")
    assert "mostly-missing" in [item["rule"] for item in json.loads(run_cli("rules", "--format", "json").stdout)]
    assert "`threshold` = 0.5" in run_cli("explain", "mostly-missing").stdout
    assert "Our serving system" in run_cli("check", "data.csv", "--format", "sarif").stdout
    write("colsel.toml", 'data = "data.csv"\n[rules]\nmostly-missing = { threshold = 0.7 }\n')
    assert check_json("--only", "mostly-missing")["findings"] == []


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("import absent", "cannot be imported"),
        ('"""A page."""', "needs a docstring and a RULE"),
        (SOURCE.replace("mostly-missing", "unused-waiver"), "which is in use"),
        (SOURCE.replace("check=check,", "check=check, after=('high-fiv',),"), "did you mean 'high-vif'"),
        (SOURCE.replace("check=check,", "check=check, after=('mostly-missing',),"), "each run after the next"),
    ],
)
def test_a_broken_rule_stops_the_gate(install, source, message):
    install(source)
    run = run_cli("check", "data.csv")
    assert run.exit_code == 2 and message in run.stderr


def test_a_setting_must_be_of_the_kind_of_its_default(install):
    install(SOURCE)
    write("colsel.toml", 'data = "data.csv"\n[rules]\nmostly-missing = { optional = ["weight"] }\n')
    assert check_json("--only", "mostly-missing")["findings"] == []
    write("colsel.toml", 'data = "data.csv"\n[rules]\nmostly-missing = { optional = 3 }\n')
    assert "colsel.toml:3: optional must be a list of names" in run_cli("check").stderr


def with_a_plot(audit, settings):
    plot = CustomPlot(caption="Ours", draw=lambda axes: axes.set_title(settings["title"]))
    yield Observation(message=f"{audit.data.table.rows} rows", fix="None.", figures=(plot,))


PLOTTING = Rule(
    name="plotting",
    check=with_a_plot,
    severity=ByPurpose("note"),
    why=ByPurpose("To be seen."),
    settings={"title": ByPurpose("A title")},
)


def test_a_rule_brings_its_own_plot_and_is_tested_without_being_installed():
    (finding,) = findings_of(PLOTTING, healthy(), settings={"title": "Another"})
    assert finding.plot().axes[0].get_title() == "Another"
    assert "plotting" not in catalogue()


def test_a_rule_that_did_not_run_fails_its_test(folder):
    write("train.py", "import sklearn\n")
    write("colsel.toml", 'code = ["train.py"]\n')
    with pytest.raises(AssertionError, match="no table was given"):
        findings_of(PLOTTING, "colsel.toml")
    with pytest.raises(AssertionError, match="judges_code"):
        findings_of(replace(PLOTTING, name="other"), "train.py")


def test_each_rule_runs_after_those_it_names_and_waivers_are_reviewed_last(install):
    install(SOURCE)
    names = list(catalogue())
    assert names[-2:] == ["mostly-missing", "unused-waiver"]
    for place, name in enumerate(names[:-1]):
        assert set(catalogue()[name].rule.after) <= set(names[:place])
