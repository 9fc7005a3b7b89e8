"""What only a real process shows: imports, encodings, signals, pipes and terminals."""

import json
import os
import signal
import subprocess
import sys

import pytest
from faulty_samples import LEAKY_PLAN, LEAKY_SCRIPT, healthy, with_copy, write
from support import run_cli

import colsel_lint

pytestmark = pytest.mark.usefixtures("folder")
posix = pytest.mark.skipif(os.name != "posix", reason="uses pipes, signals or terminals as POSIX has them")

COMMAND = [sys.executable, "-m", "colsel_lint"]
HEAVY = {"numpy", "pyarrow", "pandas", "scipy", "sklearn", "statsmodels", "pydantic", "jinja2", "weasyprint", "dask"}


def run(*arguments, **environment):
    return subprocess.run([*COMMAND, *arguments], capture_output=True, env=os.environ | environment)


@pytest.mark.parametrize(
    ("arguments", "allowed"),
    [
        (["--help"], set()),
        (["rules"], set()),
        (["check", "train.py"], set()),
        (["check", "colsel.toml", "--no-data"], set()),
        (["check", "colsel.toml", "--format", "json"], {"numpy", "pyarrow"}),
        (["check", "data.parquet"], {"numpy", "pyarrow"}),
    ],
)
def test_heavy_libraries_are_loaded_only_when_needed(arguments, allowed):
    frame = with_copy().assign(zone=["north", "south"] * 100, day=["2024-01-31", "2024-02-01", "2024-03-09", ""] * 50)
    write("data.csv", frame)
    frame.to_parquet("data.parquet")
    write("colsel.toml", LEAKY_PLAN)
    write("train.py", LEAKY_SCRIPT)
    done = run(*arguments, PYTHONPROFILEIMPORTTIME="1")
    assert done.returncode in (0, 1) and done.stdout
    assert {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()} & HEAVY == allowed


@pytest.mark.parametrize("encoding", ["ascii", "cp437"])
def test_a_narrow_code_page_gets_plain_signs_and_programs_get_utf8(encoding):
    write("data.csv", with_copy().rename(columns={"metres": "距離"}))
    text = run("check", "data.csv", "--keep", "km", PYTHONIOENCODING=encoding)
    assert text.returncode == 1 and rb"\u8ddd\u96e2 = 1000 * km" in text.stdout.replace(b",", b"")
    data = run("check", "data.csv", "--format", "json", PYTHONIOENCODING=encoding)
    assert "距離" in json.loads(data.stdout.decode())["findings"][0]["columns"]


@posix
def test_a_closed_pipe_is_silent_and_keeps_the_verdict():
    write("train.py", LEAKY_SCRIPT)
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run([*COMMAND, "check", "train.py"], stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (1, b"")


@posix
def test_ctrl_c_ends_with_one_line_and_writes_nothing(folder):
    os.mkfifo("slow.toml")
    process = subprocess.Popen(
        [*COMMAND, "check", "slow.toml", "-o", "out.txt"],
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # background jobs start with it ignored
    )
    with (folder / "slow.toml").open("w"):  # returns once the check is reading
        process.send_signal(signal.SIGINT)
        _, errors = process.communicate(timeout=30)
    assert (process.returncode, errors) == (130, b"error: interrupted\n")
    assert not (folder / "out.txt").exists()


@posix
@pytest.mark.parametrize(("no_color", "coloured"), [("", True), ("1", False)])
def test_colour_on_a_terminal_unless_no_color(no_color, coloured):
    write("train.py", LEAKY_SCRIPT)
    screen, terminal = os.openpty()
    subprocess.run(
        [*COMMAND, "check", "train.py"], stdout=terminal, env=os.environ | {"NO_COLOR": no_color, "TERM": "xterm"}
    )
    shown = os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    assert b"selection-leak" in shown and (b"\x1b[" in shown) == coloured
    assert "\x1b" not in run_cli("check", "train.py").stdout


@posix
def test_long_work_shows_progress_on_a_terminal_and_clears_it(folder):
    write("data.csv", healthy())
    os.mkfifo("slow.toml")
    screen, terminal = os.openpty()
    environment = os.environ | {"TERM": "xterm"}
    with subprocess.Popen(
        [*COMMAND, "check", "slow.toml"], stderr=terminal, stdout=subprocess.PIPE, env=environment
    ) as process:
        assert b" s: " in os.read(screen, 4096)
        (folder / "slow.toml").write_text('data = "data.csv"\n')
        assert b"Passed" in process.communicate(timeout=60)[0]
    assert os.read(screen, 65536).endswith(b"\r\x1b[K")
    os.close(screen)
    os.close(terminal)


def test_completion_offers_rule_names():
    assert "_COLSEL_LINT_COMPLETE" in run_cli("completion", "zsh").stdout
    done = run(_COLSEL_LINT_COMPLETE="bash_complete", COMP_WORDS="colsel-lint check --skip high-", COMP_CWORD="3")
    assert done.stdout.decode().split() == ["plain,high-vif"]


def test_version():
    assert run_cli("--version").stdout == f"colsel-lint {colsel_lint.__version__}\n"
