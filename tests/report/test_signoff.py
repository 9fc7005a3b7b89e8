import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest
from faulty_samples import SOUND_SCRIPT, write
from support import need_program, run_cli

import colsel_lint
from colsel_lint.table import file_search

REVIEWER = "model-risk@example.org"
HEALTHY = "a,b,y\n" + "".join(f"{i * 7 % 31}.5,{i * i % 17}.25,{i * 11 % 13}.5\n" for i in range(60))
COPIED = "a,b,y\n" + "".join(f"{i * 7 % 31}.5,{i * 7 % 31}.5,{i * 11 % 13}.5\n" for i in range(60))


def make_key(path):
    subprocess.run([need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", path], check=True)
    return path


@pytest.fixture
def key(tmp_path):
    return make_key(tmp_path / "key")


@pytest.fixture
def project(tmp_path, monkeypatch, key):
    """A repository with an audit in a folder of its own."""
    root = tmp_path / "project"
    root.mkdir()
    monkeypatch.chdir(root)
    Path("data.csv").write_text(HEALTHY)
    Path("train.py").write_text(SOUND_SCRIPT)
    Path("colsel.toml").write_text('data = "data.csv"\ntarget = "y"\ncode = ["train.py"]\n')
    Path("allowed").write_text(f"{REVIEWER} {key.with_suffix('.pub').read_text()}")
    audit()
    return root


def audit(*more):
    done = run_cli("report", "colsel.toml", "--no-measure", "-o", "out/audit.html", "-o", "out/audit.json", *more)
    assert done.exit_code == 0, done.stderr


def sign(key, *more, decision="approve", reviewer=REVIEWER):
    return run_cli("sign", "out/audit.json", "--reviewer", reviewer, "--decision", decision, "--key", key, *more)


def verify():
    return run_cli("verify", "out/audit.signoff.json", "--allowed-signers", "allowed")


def test_the_statement_covers_everything_and_plain_ssh_keygen_accepts_it(project, key, monkeypatch):
    monkeypatch.setenv("SOURCE_DATE_EPOCH", "1700000000")
    assert sign(key, "--condition", "Recheck in spring").exit_code == 0
    text = Path("out/audit.signoff.json").read_bytes()
    statement = json.loads(text)
    assert statement["_type"] == "https://in-toto.io/Statement/v1"
    assert {one["name"]: one["annotations"]["role"] for one in statement["subject"]} == {
        "../colsel.toml": "plan",
        "../data.csv": "data",
        "../train.py": "code",
        "audit.json": "result",
        "audit.html": "report",
    }
    for one in statement["subject"]:
        assert one["digest"]["sha256"] == hashlib.sha256(Path("out", one["name"]).read_bytes()).hexdigest()
    assert statement["predicate"]["date"] == "2023-11-14T22:13:20Z"
    by_hand = f"ssh-keygen -Y verify -f allowed -I {REVIEWER} -n colsel-lint -s out/audit.signoff.json.sig"
    subprocess.run(by_hand.split(), input=text, check=True)

    checked = verify()
    assert checked.exit_code == 0
    assert f"Approved by {REVIEWER} on 2023-11-14" in checked.stdout
    assert "condition: Recheck in spring" in checked.stdout


@pytest.mark.parametrize("name", ["data.csv", "colsel.toml", "train.py", "out/audit.json", "out/audit.html"])
def test_a_changed_or_missing_file_is_named(project, key, name):
    sign(key)
    Path(name).write_bytes(Path(name).read_bytes() + b" ")
    changed = verify()
    Path(name).unlink()
    missing = verify()
    for done, words in ((changed, "has changed"), (missing, "is missing")):
        heading, line = done.stdout.splitlines()
        assert (done.exit_code, heading) == (1, "Not approved:")
        assert Path(name).name in line and line.endswith(words)


def test_a_rejection_fails_and_cannot_be_edited_into_an_approval(project, key):
    assert sign(key, "--reason", "Too few rows", decision="reject").exit_code == 0
    rejected = verify()
    assert rejected.exit_code == 1 and "rejected" in rejected.stdout and "Too few rows" in rejected.stdout
    path = Path("out/audit.signoff.json")
    path.write_text(path.read_text().replace('"reject"', '"approve"'))
    edited = verify()
    assert edited.exit_code == 1 and "edited after signing" in edited.stdout


def test_signing_again_replaces_the_signature(project, key):
    sign(key, decision="reject")
    sign(key)
    assert verify().exit_code == 0


def test_a_key_must_be_listed_for_this_reviewer(project, key, tmp_path):
    sign(make_key(tmp_path / "other"))
    assert (verify().exit_code, "does not list" in verify().stdout) == (1, True)
    Path("out/audit.signoff.json").unlink()
    sign(key, reviewer="audit@example.org")
    assert (verify().exit_code, "does not list" in verify().stdout) == (1, True)


def test_a_missing_signature_fails_and_a_missing_list_of_signers_cannot_be_checked(project, key):
    sign(key)
    Path("out/audit.signoff.json.sig").unlink()
    assert (verify().exit_code, "signature" in verify().stdout) == (1, True)
    Path("allowed").unlink()
    assert (verify().exit_code, "allowed: cannot be read" in verify().stderr) == (2, True)


def test_it_verifies_in_a_clone_from_another_folder(project, key, tmp_path, monkeypatch):
    sign(key)
    git = [need_program("git"), "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Sign"], ["clone", "-q", ".", "../clone"]):
        subprocess.run([*git, *arguments], check=True)
    monkeypatch.chdir(tmp_path)
    shutil.rmtree(project)
    assert run_cli("verify", "clone/out/audit.signoff.json", "--allowed-signers", "clone/allowed").exit_code == 0


def test_converted_line_endings_spare_the_statement_and_are_named_for_the_data(project, key):
    def convert(name):
        Path(name).write_bytes(Path(name).read_bytes().replace(b"\n", b"\r\n"))

    sign(key)
    convert("out/audit.signoff.json")
    convert("out/audit.signoff.json.sig")
    assert verify().exit_code == 0
    convert("data.csv")
    assert (verify().exit_code, "data.csv (data) has other line endings" in verify().stdout) == (1, True)


def test_signing_works_from_the_folder_of_the_result(project, key, monkeypatch):
    monkeypatch.chdir("out")
    assert run_cli("sign", "audit.json", "--reviewer", REVIEWER, "--decision", "approve", "--key", key).exit_code == 0
    monkeypatch.chdir(project)
    assert verify().exit_code == 0


def test_approving_over_errors_needs_a_reason_even_if_the_gate_passed(project, key):
    Path("data.csv").write_text(COPIED)
    audit("--fail-on", "never")
    for blank in ([], ["--reason", " "]):
        refused = sign(key, *blank)
        assert refused.exit_code == 2 and "1 open error" in refused.stderr
    assert not Path("out/audit.signoff.json").exists()
    assert sign(key, "--reason", "The form demands both").exit_code == 0
    assert "over 1 open error" in verify().stdout and "The form demands both" in verify().stdout


def test_a_result_that_is_out_of_date_cannot_be_signed(project, key):
    Path("data.csv").write_text(COPIED)
    refused = sign(key)
    assert refused.exit_code == 2 and "data.csv (data) has changed" in refused.stderr


def test_a_report_of_another_result_cannot_be_signed(project, key):
    run_cli("report", "colsel.toml", "--no-measure", "--skip", "high-vif", "-o", "out/audit.html")
    refused = sign(key)
    assert refused.exit_code == 2 and "audit.html: was not made from audit.json" in refused.stderr


def test_a_frame_in_memory_cannot_be_signed(project, key):
    colsel_lint.check(pd.read_csv("data.csv"), target="y").to_json("out/audit.json")
    assert "save it to a file" in sign(key).stderr


@pytest.mark.parametrize("data", ["parts", "parts/*.parquet"])
def test_a_file_added_to_a_table_of_many_is_a_change(project, key, data):
    Path("parts").mkdir()
    frame = pd.read_csv("data.csv")
    frame[:30].to_parquet("parts/a.parquet")
    frame[30:].to_parquet("parts/b.parquet")
    Path("colsel.toml").write_text(f'data = "{data}"\n')
    audit()
    assert sign(key).exit_code == 0
    assert verify().exit_code == 0
    frame.to_parquet("parts/c.parquet")
    assert (verify().exit_code, "parts/c.parquet (data) has been added" in verify().stdout) == (1, True)


def test_data_in_an_object_store_is_hashed_again(project, key, monkeypatch):
    def on_disk(address, shown):
        return file_search._on_disk(Path(address.removeprefix("s3://bucket/")), shown)

    monkeypatch.setattr(file_search, "_in_store", on_disk)
    Path("colsel.toml").write_text('data = "s3://bucket/data.csv"\n')
    audit()
    assert (sign(key).exit_code, verify().exit_code) == (0, 0)
    Path("data.csv").write_text(COPIED)
    assert "s3://bucket/data.csv (data) has changed" in verify().stdout


def test_nothing_but_the_reviewers_own_decision_is_overwritten(project, key):
    sign(key)
    assert "name another file" in sign(key, reviewer="audit@example.org").stderr
    assert "name another file" in sign(key, "-o", "data.csv").stderr
    assert verify().exit_code == 0


def test_a_file_that_is_no_key_gives_one_message(project, key):
    refused = sign("data.csv")
    assert refused.exit_code == 2 and "data.csv: ssh-keygen cannot sign" in refused.stderr
    assert not Path("out/audit.signoff.json").exists()


def test_a_script_added_to_a_covered_folder_ends_the_approval(project, key):
    write("src/fit.py", SOUND_SCRIPT)
    write("colsel.toml", 'data = "data.csv"\ntarget = "y"\ncode = ["src"]\n')
    audit()
    sign(key)
    write("elsewhere.py", SOUND_SCRIPT)
    write("src/notes.txt", "")
    assert verify().exit_code == 0
    write("src/deep/new.py", SOUND_SCRIPT)
    assert (verify().exit_code, "../src/deep/new.py has been added" in verify().stdout) == (1, True)
    assert "new.py has been added" in sign(key).stderr


def test_a_plan_added_to_an_audited_folder_ends_the_approval(project, key):
    assert run_cli("report", ".", "--no-measure", "-o", "out/audit.json", "-o", "out/audit.html").exit_code == 0
    sign(key)
    assert verify().exit_code == 0
    write("second.colsel.toml", 'data = "data.csv"\n')
    assert verify().exit_code == 1


def test_a_changed_baseline_ends_the_approval(project, key):
    shutil.copy("out/audit.json", "baseline.json")
    audit("--baseline", "baseline.json")
    sign(key)
    assert verify().exit_code == 0
    Path("baseline.json").write_text("{}")
    assert (verify().exit_code, "../baseline.json (baseline) has changed" in verify().stdout) == (1, True)


@pytest.mark.parametrize(
    ("options", "setting", "words"),
    [
        (["--only", "high-vif"], "", "left out by --only"),
        (["--skip", "target-leak"], "", "target-leak: left out by --skip"),
        (["--no-data"], "", "left out by --no-data"),
        (["--max-rows", "40"], "", "data.csv: 40 of 60 rows, by --max-rows"),
        ([], '[rules]\nhigh-vif = "off"\n', "high-vif: turned off in colsel.toml"),
    ],
)
def test_a_narrowed_audit_needs_a_reason_and_is_shown_as_such(project, key, options, setting, words):
    write("colsel.toml", Path("colsel.toml").read_text() + setting)
    audit(*options)
    refused = sign(key)
    assert refused.exit_code == 2 and words in refused.stderr
    assert sign(key, "--reason", "Agreed scope").exit_code == 0
    checked = verify()
    assert checked.exit_code == 0 and "narrowed: " in checked.stdout and words in checked.stdout


def test_an_expired_key_is_called_expired(project, key):
    sign(key)
    Path("allowed").write_text(f'{REVIEWER} valid-before="20200101" {key.with_suffix(".pub").read_text()}')
    assert (verify().exit_code, "has expired" in verify().stdout) == (1, True)
