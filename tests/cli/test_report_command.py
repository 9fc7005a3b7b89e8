import builtins
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from support import ROOT, need_pango, need_program, run_cli

import colsel_lint


@pytest.fixture
def table(folder):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(200, 3)).round(3), columns=["km", "stops", "y"])
    frame.assign(metres=1000 * frame.km).to_csv("data.csv", index=False)
    return "data.csv"


def test_it_exits_0_once_written_whatever_was_found(table):
    done = run_cli("report", table, "--target", "y")
    assert done.exit_code == 0 and done.stdout.startswith("Failed: 1 error")
    page = Path("audit.html").read_text(encoding="utf-8")
    assert "1000" in page and "<figure" in page and "colsel-lint report data.csv --target y" in page


def test_the_pdf_is_covered_by_a_sign_off(table):
    need_pango()
    subprocess.run([need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", "key"], check=True)
    run_cli("report", table, "-o", "audit.pdf", "-o", "audit.json")
    signing = ("sign", "audit.json", "--reviewer", "model-risk@example.org", "--decision", "reject", "--key", "key")
    assert "audit.pdf" in run_cli(*signing).stdout
    run_cli("report", table, "--target", "y", "-o", "audit.json")
    assert "audit.pdf: was not made from audit.json" in run_cli(*signing).stderr


def test_without_pango_the_other_formats_are_written_and_the_install_line_is_printed(table, monkeypatch):
    real_import = builtins.__import__

    def without_pango(name, *arguments, **keywords):
        if name == "weasyprint":
            raise OSError("cannot load library 'libpango-1.0-0'")
        return real_import(name, *arguments, **keywords)

    monkeypatch.setattr(builtins, "__import__", without_pango)
    done = run_cli("report", table, "-o", "audit.pdf", "-o", "audit.html")
    assert done.exit_code == 2 and "Pango library. Install it with: " in done.stderr
    assert Path("audit.html").exists() and not Path("audit.pdf").exists()


def test_an_unknown_format_or_a_missing_input_writes_nothing(table):
    assert "must end in .html, .pdf, .json or .csv" in run_cli("report", table, "-o", "audit.docx").stderr
    missing = run_cli("report", "other.csv")
    assert missing.exit_code == 2 and "other.csv" in missing.stderr
    assert [path.name for path in Path().iterdir()] == ["data.csv"]


def test_one_broken_input_is_in_the_report_and_in_the_exit_code(table):
    Path("empty.csv").touch()
    assert run_cli("report", table, "empty.csv").exit_code == 2
    assert "Incomplete" in Path("audit.html").read_text(encoding="utf-8")


def test_an_input_is_never_overwritten(table):
    pd.read_csv(table).to_json("rows.json", orient="records", lines=True)
    before = Path("rows.json").read_bytes()
    assert "is an input" in run_cli("report", "rows.json", "-o", "rows.json").stderr
    assert Path("rows.json").read_bytes() == before


def test_a_result_shows_in_a_notebook(table):
    shown = colsel_lint.check(pd.read_csv(table), target="y")._repr_html_()
    assert shown.startswith("<iframe") and "metres" in shown


def test_two_processes_write_the_same_bytes(table):
    need_pango()
    for name, seed in (("one", "1"), ("two", "2")):
        outputs = [f"--output={name}/audit.{suffix}" for suffix in ("html", "pdf", "json")]
        command = [sys.executable, "-c", "from colsel_lint.cli.main import main; main()", "report", table, *outputs]
        subprocess.run(command, env=os.environ | {"SOURCE_DATE_EPOCH": "0", "PYTHONHASHSEED": seed}, check=True)
    assert [
        path.name for path in Path("one").iterdir() if path.read_bytes() != Path("two", path.name).read_bytes()
    ] == []


def test_the_signed_example_verifies():
    need_program("ssh-keygen")
    example = ROOT / "example_reports" / "healthy"
    done = run_cli("verify", example / "audit.signoff.json", "--allowed-signers", example / "allowed_signers")
    assert done.exit_code == 0, done.stdout
    assert json.loads((example / "audit.json").read_bytes())["verdict"] == "pass"
