"""Files that earlier releases wrote. Each folder here is named for its release, and is never regenerated."""

import shutil
from pathlib import Path

import pytest
from support import need_program, run_cli

import colsel_lint
from colsel_lint.output.rendering import FORMATS

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/audit.json"))


@pytest.fixture(autouse=True, params=RELEASES, ids=lambda release: release.name)
def release(request, folder):
    shutil.copytree(request.param, folder, dirs_exist_ok=True)


def test_the_result_opens_in_every_format():
    stored = colsel_lint.Result.load("audit.json")
    assert (stored.verdict, stored.drop, len(stored.waived)) == ("fail", ["metres"], 1)
    assert all("selection-leak" in page for page in [stored.to_html(), *map(stored.render, FORMATS)])


def test_the_plan_gives_the_stored_findings_under_the_same_fingerprints():
    stored, fresh = colsel_lint.Result.load("audit.json"), colsel_lint.check("colsel.toml", baseline="audit.json")
    known = {finding.fingerprint for finding in fresh.findings if finding.status == "known"}
    # The stored high-vif finding only repeats the copy that the plan waives, and is no longer made.
    assert known >= {finding.fingerprint for finding in stored.findings if finding.rule != "high-vif"}
    assert [item.finding.fingerprint for item in fresh.waived] == [item.finding.fingerprint for item in stored.waived]
    assert not fresh.problems


def test_the_sign_off_verifies_until_a_file_changes():
    need_program("ssh-keygen")
    command = ["verify", "audit.signoff.json", "--allowed-signers", "allowed_signers"]
    assert run_cli(*command).exit_code == 0
    Path("labels.csv").write_text("id;minutes\n")
    assert run_cli(*command).exit_code == 1
