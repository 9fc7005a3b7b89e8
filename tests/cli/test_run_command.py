"""`colsel-lint run` as a process."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from observe.observed_programs import source_of, tables
from support import need_program, run_cli

LEAK = source_of(
    "X, y = noise()\nprint(cross_val_score(GaussianNB(), SelectKBest(k=5).fit_transform(X, y), y).mean())\n"
)


def python(*words):
    return subprocess.run([sys.executable, *words], capture_output=True, encoding="utf-8", timeout=120)


def run(*words):
    command = [need_program("colsel-lint"), "run", *words]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)


def files():
    return {path.as_posix() for path in Path().rglob("*") if path.is_file() and "__pycache__" not in path.parts}


INSPECTS = '''"""The docstring."""
from __future__ import annotations
import atexit, gc, sys, threading, time, warnings, platform
class Step:
    def fit(self, X: Unknown): ...
"not the docstring"
def later(x: Unknown): time.sleep(0.05); print("thread")
print(sys.argv, sys.path[0], __name__, __file__, __package__, __doc__, sorted(globals()), platform.OWN)
print(gc.get_threshold(), sys.stdout.errors, warnings.filters, "numpy" in sys.modules)
warnings.warn("shown")
threading.Thread(target=later, args=[1]).start()
atexit.register(print, "at exit")
'''


@pytest.mark.parametrize("start", [["app/main.py"], ["-m", "app.main"]])
def test_a_program_sees_what_python_would_show_it(start, folder):
    Path("app").mkdir()
    Path("app/main.py").write_text(INSPECTS)
    Path("app/platform.py" if len(start) == 1 else "platform.py").write_text("OWN = 1")
    arguments = [*start, "--help", "-o", "--", "-m"]
    alone, watched = python(*arguments), run("-o", "result.txt", *arguments)
    assert alone.returncode == 0 and watched.stdout == alone.stdout
    assert watched.stderr.startswith(alone.stderr) and "no fit of a model was seen" in watched.stderr


@pytest.mark.parametrize(
    "source",
    [
        "def f():\n    {}['key']\nf()",
        "import sys; sys.exit(3)",
        "raise SystemExit('no data')",
        "def (",
        "import os; os._exit(1)",
    ],
)
def test_a_program_that_fails_is_exit_2_with_its_own_error(source, folder):
    Path("train.py").write_text(source)
    alone, watched = python("train.py"), run("train.py")
    assert (watched.returncode, watched.stdout) == (2, "")
    assert watched.stderr.startswith(alone.stderr) and "so it was not audited" in watched.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["gone.py"], "gone.py: cannot be read"),
        (["-m", "no.such"], "there is no module named no"),
        (["--only", "no-rule", "made.py"], "no-rule"),
        (["--write-plan", "made.py", "made.py"], "exists already"),
        (["broken.ipynb"], "not valid JSON"),
    ],
)
def test_what_cannot_start_gets_one_message(words, message, folder):
    Path("made.py").write_text("open('ran', 'w')")
    Path("broken.ipynb").write_text("{")
    done = run(*words)
    assert done.returncode == 2 and message in done.stderr and "Traceback" not in done.stderr
    assert not Path("ran").exists()


def test_one_run_gives_a_result_to_sign_a_report_and_a_plan(folder):
    tables()["noise"].to_csv("noise.csv", index=False)
    ending = "import os\nos.mkdir('elsewhere')\nos.chdir('elsewhere')\nsys.stdout.close()\nos._exit(0)\n"
    Path("train.py").write_text(LEAK + ending)
    outputs = ["--format", "json", "-o", "audit.json", "--report", "audit.html", "--write-plan", "colsel.toml"]
    done = run(*outputs, "train.py", "--token", "hunter2")
    assert done.returncode == 1, done.stderr
    assert files() == {"noise.csv", "train.py", "audit.json", "audit.html", "colsel.toml"}
    for name in ("audit.json", "audit.html", "colsel.toml"):
        text = Path(name).read_text(encoding="utf-8")
        assert "hunter2" not in text and str(folder) not in text
    result = json.loads(Path("audit.json").read_text(encoding="utf-8"))
    assert sorted(one["role"] for one in result["inputs"] if len(one["sha256"]) == 64) == ["code", "data", "matrix"]
    (observed,) = [one for one in result["findings"] if one["severity"] == "error"]
    assert observed["evidence"]["declared_score"] == pytest.approx(float(done.stdout))

    traced = json.loads(run_cli("check", "train.py", "--format", "json").stdout)
    assert [one["fingerprint"] for one in traced["findings"]] == [observed["fingerprint"]]

    subprocess.run([need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", "key"], check=True)
    Path("allowed").write_text(f"ana {Path('key.pub').read_text()}")
    assert (
        run_cli(
            "sign", "audit.json", "--reviewer", "ana", "--decision", "approve", "--reason", "r", "--key", "key"
        ).exit_code
        == 0
    )
    verify = ("verify", "audit.signoff.json", "--allowed-signers", "allowed")
    assert run_cli(*verify).exit_code == 0
    Path("noise.csv").write_text("changed")
    assert run_cli(*verify).exit_code != 0


def test_a_notebook_runs_in_its_folder_without_jupyter(folder):
    Path("study").mkdir()
    tables()["noise"].to_csv("study/noise.csv", index=False)
    imports, _, score = LEAK.rstrip().rpartition("\n")
    sources = [f"%matplotlib inline\n!pip install x\n!touch made\n{imports}", "%%bash\ntouch made", f"%%time\n{score}"]
    cells = [{"cell_type": "markdown", "source": "# Title"}, *({"cell_type": "code", "source": one} for one in sources)]
    Path("study/genes.ipynb").write_text(json.dumps({"cells": cells, "nbformat": 4}))
    done = run("--no-measure", "study/genes.ipynb")
    assert done.stdout.count("error[") == 1 and "error[selection-leak] study/genes.ipynb:cell 4:2" in done.stdout
    assert "cell 2, line 3 was not run" in done.stdout and "cell 3 was not run" in done.stdout
    assert files() == {"study/noise.csv", "study/genes.ipynb"}
