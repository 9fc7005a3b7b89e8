"""The project as others get it: a wheel, a git address, a pre-commit hook and a GitHub Action.

Installs take only this project. Its dependencies and build backend come from the environment that runs the tests.
"""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import yaml
from faulty_samples import LEAKY_PLAN, LEAKY_SCRIPT, healthy, with_copy, write
from support import ROOT, fenced, need_pango, need_program

SHIPPED = ["colsel_lint", "rules", "templates", "pyproject.toml", "README.md", "LICENSE", ".pre-commit-hooks.yaml"]
# pip reads PIP_NO_BUILD_ISOLATION as the value of "build isolation", so 0 turns that off.
OFFLINE = {"PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0", "PIP_IGNORE_INSTALLED": "1"}
LIBRARIES = str(Path(pytest.__file__).parent.parent)


def call(*command, check=True, cwd=None, **environment):
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    done = subprocess.run(command, cwd=cwd, env=inherited | environment, capture_output=True, encoding="utf-8")
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


def commit_all(folder):
    git = need_program("git")
    call(git, "init", cwd=folder)
    call(git, "add", ".", cwd=folder)
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"]
    call(git, *settings, "commit", "--no-verify", "--message", "Start", cwd=folder)
    return call(git, "rev-parse", "HEAD", cwd=folder).stdout.strip()


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """The working tree as a repository of its own, and its commit."""
    folder = tmp_path_factory.mktemp("clone")
    for name in SHIPPED:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder, commit_all(folder)


@pytest.fixture(scope="module")
def wheel(clone, tmp_path_factory):
    """Built from the source distribution, so that both are tested."""
    folder = tmp_path_factory.mktemp("dist")
    call(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, clone[0])
    return next(folder.glob("*.whl"))


def test_a_checkout_needs_no_symbolic_links():
    """Git for Windows writes a link as a small text file."""
    assert [path for path in (ROOT / "colsel_lint").rglob("*") if path.is_symlink()] == []


def test_the_wheel_holds_every_rule_and_template_once(clone, wheel):
    names = zipfile.ZipFile(wheel).namelist()
    source = clone[0]
    wanted = {
        f"colsel_lint/{path.relative_to(source).as_posix()}"
        for folder in ("rules", "templates")
        for path in (source / folder).rglob("*")
        if path.is_file()
    }
    assert wanted | {"colsel_lint/py.typed"} <= set(names) and len(set(names)) == len(names)
    assert {name.partition("/")[0].partition("-")[0] for name in names} == {"colsel_lint"}


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_installed_elsewhere_it_writes_both_reports(origin, clone, wheel, folder):
    need_pango()
    source = wheel if origin == "wheel" else f"git+{clone[0].as_uri()}"
    call(sys.executable, "-m", "pip", "install", "--target", "site", source, **OFFLINE)
    write("data.csv", with_copy())
    # -S leaves out the editable install, so that nothing can come from the checkout.
    command = [sys.executable, "-S", "-m", "colsel_lint", "report", "data.csv", "-o", "a.html", "-o", "a.pdf"]
    call(*command, PYTHONPATH=os.pathsep.join([str(folder / "site"), LIBRARIES]))
    assert "duplicate-column" in Path("a.html").read_text(encoding="utf-8")
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")


def test_the_hook_with_real_pre_commit(clone, folder, tmp_path_factory):
    config = yaml.safe_load(next(block for block in fenced("ci.md", "yaml") if "repos:" in block))
    (repo,) = config["repos"]
    repo.update(repo=str(clone[0]), rev=clone[1])
    repo["hooks"].append({**repo["hooks"][0], "alias": "without-data", "args": ["--no-data"], "stages": ["manual"]})
    write(".pre-commit-config.yaml", yaml.dump(config))
    write("copies/colsel.toml", 'data = "data.parquet"\ncode = ["train.py"]\n')
    with_copy().to_parquet("copies/data.parquet")
    write("copies/train.py", "print(1)\n")
    write("sound/colsel.toml", 'data = "data.csv"\n')
    write("sound/data.csv", healthy())
    write("private/colsel.toml", LEAKY_PLAN)
    write("unrelated.csv", with_copy())
    write("alone.py", LEAKY_SCRIPT)
    commit_all(folder)
    environment = OFFLINE | {"PYTHONPATH": LIBRARIES, "PRE_COMMIT_HOME": str(tmp_path_factory.mktemp("hooks"))}

    def hook(*arguments):
        done = call(sys.executable, "-m", "pre_commit", "run", *arguments, check=False, **environment)
        return done.returncode, done.stdout

    code, text = hook("--files", "unrelated.csv", "sound/data.csv")
    assert code == 0, text
    for changed in ("copies/data.parquet", "copies/train.py"):
        code, text = hook("--files", changed)
        assert (code, text.count("error["), text.count("error[duplicate-column] copies/colsel.toml")) == (1, 1, 1)
    assert "error[selection-leak] alone.py:8" in hook("--files", "alone.py")[1]
    code, text = hook("without-data", "--hook-stage", "manual", "--files", "private/colsel.toml")
    assert "exit code: 1" in text and "error[selection-leak] private/colsel.toml" in text

    write("-notes.txt", "")
    call("git", "add", ".")
    assert hook()[0] == 0

    # More names than one command line holds, so that pre-commit calls the hook several times.
    write("big/colsel.toml", LEAKY_PLAN.replace('data = "data.csv"', 'code = ["."]'))
    for number in range(700):
        write(f"big/{'x' * 200}{number}.txt", "")
    write("big/train.py", "")
    call("git", "add", ".")
    code, text = hook()
    assert (code, text.count("Failed: "), text.count("error[selection-leak]")) == (1, 2, 1)

    call("git", "reset", "--hard")
    call("git", "rm", "sound/data.csv")
    code, text = hook()
    assert code == 1 and "sound/data.csv" in text


def test_the_workflow_in_the_manual_passes_actionlint(folder):
    workflow = next(block for block in fenced("ci.md", "yaml") if "jobs:" in block)
    # As a local action, its inputs are held against action.yml.
    write(".github/workflows/columns.yml", workflow.replace("OWNER/colsel-lint@COMMIT", "./"))
    shutil.copy(ROOT / "action.yml", folder)
    # actionlint reads only workflows, so the action's own steps are given to it as one.
    action = yaml.safe_load((ROOT / "action.yml").read_text())
    inputs = {name: {"type": "string"} for name in action["inputs"]}
    job = {"runs-on": "ubuntu-latest", "steps": action["runs"]["steps"]}
    write(".github/workflows/steps.yml", yaml.dump({"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"a": job}}))
    commit_all(folder)
    assert call(need_program("actionlint")).stdout == ""


def test_the_action_annotates_summarises_and_writes_sarif(folder):
    steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
    scripts = {step.get("id"): step.get("run") for step in steps}
    bash = [need_program("bash"), "--noprofile", "--norc", "-eo", "pipefail", "-c"]
    write("my data.csv", with_copy().rename(columns={"y": "$(y) z"}))
    write("train.py", LEAKY_SCRIPT)
    runner = {"RUNNER_TEMP": str(folder), "GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary.md"}
    inputs = {"PATHS": "my data.csv\n*.py\n", "ARGS": "--target '$(y) z'", "FAIL_ON": "error", "CATEGORY": "columns"}
    done = call(*bash, scripts["check"], BIN=str(Path(sys.executable).parent), **runner, **inputs)

    assert done.stdout.count("::error file=") == 2, done.stderr
    assert "duplicate-column" in Path("summary.md").read_text(encoding="utf-8")
    outputs = dict(line.split("=", 1) for line in Path("outputs").read_text().splitlines())
    assert len(json.loads(Path(outputs["sarif"]).read_bytes())["runs"][0]["results"]) == 2
    assert call(*bash, scripts["verdict"], check=False, STATUS=outputs["exit-code"]).returncode == 1

    call(*bash, scripts["check"], BIN=str(Path(sys.executable).parent), **runner, **inputs)
    categories = [line for line in Path("outputs").read_text().splitlines() if line.startswith("category=")]
    assert categories == ["category=columns", "category=columns-2"]
