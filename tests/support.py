"""Helpers for every test folder."""

import inspect
import os
import re
import shutil
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from colsel_lint.cli.main import cli

ROOT = Path(__file__).resolve().parent.parent


def lacking(what):
    """Skip on a laptop that lacks something. CI installs everything, so there it is a failure."""
    if os.environ.get("CI"):
        pytest.fail(f"{what} is missing; .ci/run should have installed it")
    pytest.skip(f"needs {what}")


def need_program(*names):
    """The path of the first of these programs that is installed."""
    folders = os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", "")])
    for name in names:
        if path := shutil.which(name, path=folders):
            return path
    return lacking(names[0])


def need_library(name):
    """An optional package. LightGBM installs without the system's OpenMP library, and then fails on import."""
    try:
        return pytest.importorskip(name)
    except OSError:
        return lacking(f"a system library for {name}")


def need_pango():
    try:
        import weasyprint  # noqa: F401
    except OSError:
        lacking("Pango")


def run_cli(*arguments):
    """Run the command line in this process. The result has `exit_code`, `stdout` and `stderr`."""
    # Before click 8.2, the two streams are mixed unless asked otherwise.
    apart = {"mix_stderr": False} if "mix_stderr" in inspect.signature(CliRunner).parameters else {}
    return CliRunner(**apart).invoke(cli, [str(argument) for argument in arguments], catch_exceptions=False)


def fenced(page, language):
    """The code blocks of one language in a page of docs/."""
    text = (ROOT / "docs" / page).read_text(encoding="utf-8")
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", text)
