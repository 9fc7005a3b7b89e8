import json

import pytest
from click.testing import CliRunner

import colsel_lint
from colsel_lint.cli.main import cli

SHORT_NAMES = {
    "selection-leak": "selection",
    "preprocessing-leak": "preprocessing",
    "resampling-leak": "resampling",
    "post-selection-pvalues": "pvalues",
    "unnested-search": "unnested",
    "test-set-reuse": "reuse",
    "target-leak": "target",
    "train-test-overlap": "overlap",
    "split-ignores-groups": "groups",
    "split-ignores-time": "time",
}


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes the files of a project into the current folder."""
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)

    def write(files):
        for name, text in files.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_text(text)

    return write


@pytest.fixture
def verdict(write):
    """The rules that fire on some files, in the notation of cases.txt."""

    def verdict(files, target="."):
        write(files)
        result = colsel_lint.check(target)
        fired = {SHORT_NAMES[f.rule] + "?" * (f.basis == "inferred") for f in result.findings if f.severity != "note"}
        fired = {rule for rule in fired if not (rule.endswith("?") and rule[:-1] in fired)}
        if not fired and any("could not be followed" in gap for each in result.subjects for gap in each.not_checked):
            return "lost"
        return " ".join(sorted(fired)) or "clean"

    return verdict


@pytest.fixture
def command():
    """Runs `colsel-lint check`, and gives its exit code and its result as JSON."""

    def command(*arguments):
        done = CliRunner().invoke(cli, ["check", *arguments, "--format", "json"])
        return done.exit_code, json.loads(done.stdout)

    return command
