"""Validating a credit scorecard: weights of evidence, stepwise selection, later test rows, and a sign-off."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score
from support import need_pango, need_program, run_cli

import colsel_lint

PLAN = """
data = "dev.csv"
target = "bad"
purpose = "interpret"
exclude = ["application"]
time = "applied_on"
code = ["scorecard.py"]

[[steps]]
method = "woe"
smoothing = 10
fit_on = "all"

[[steps]]
method = "stepwise"
criterion = "p_value"
fit_on = "non-test"

[model]
method = "logistic"

[validation]
method = "none"
test_data = "later.csv"
metric = "roc_auc"

[reporting]
p_values = "same-rows"
"""
SCRIPT = """
import pandas as pd
import statsmodels.api as sm
from optbinning import BinningProcess
from sklearn.metrics import roc_auc_score

dev, later = pd.read_csv("dev.csv"), pd.read_csv("later.csv")
both = pd.concat([dev, later])
bins = BinningProcess(names).fit(both[names], both["bad"])
fit = sm.Logit(dev["bad"], bins.transform(dev[names])).fit()
print(roc_auc_score(later["bad"], fit.predict(bins.transform(later[names]))))
"""
FEATURES = ["grade", "home", "branch"]


def applications(rng, rows, start):
    frame = pd.DataFrame(
        {
            "application": [f"APP-{start}-{row}" for row in range(rows)],
            "applied_on": pd.Timestamp(start) + pd.to_timedelta(rng.integers(0, 365, rows), "D"),
            "grade": rng.choice(list("ABCDE"), rows),
            "home": rng.choice(["Renting", "Mortgaged", "Owning"], rows),
            "branch": rng.choice([f"Branch{number}" for number in range(80)], rows),
        }
    )
    odds = np.exp(-2.5 + 0.5 * frame.grade.map("ABCDE".index) + 0.9 * (frame.home == "Renting"))
    return frame.assign(bad=(rng.random(rows) < odds / (1 + odds)).astype(int))


@pytest.fixture
def tables(folder, monkeypatch):
    (folder / "audit").mkdir()
    monkeypatch.chdir(folder / "audit")
    rng = np.random.default_rng(0)
    dev, later = applications(rng, 1500, "2021-01-01"), applications(rng, 600, "2022-01-01")
    dev.to_csv("dev.csv", index=False)
    later.to_csv("later.csv", index=False)
    Path("colsel.toml").write_text(PLAN)
    Path("scorecard.py").write_text(SCRIPT)
    return dev, later


def auc(dev, later, seen):
    def encode(frame):
        columns = {}
        for name in FEATURES:
            levels = seen.groupby(name).bad
            rate = (levels.sum() + 10 * seen.bad.mean()) / (levels.size() + 10)
            columns[name] = frame[name].map(np.log(rate / (1 - rate)))
        return sm.add_constant(pd.DataFrame(columns))

    return roc_auc_score(later.bad, sm.Logit(dev.bad, encode(dev)).fit(disp=0).predict(encode(later)))


def test_the_audit_measures_the_leak_and_shares_no_label(tables, monkeypatch):
    need_pango()
    dev, later = tables
    assert run_cli("report", "colsel.toml", "--redact", "-oaudit.json", "-oaudit.html", "-oaudit.pdf").exit_code == 0
    result = json.loads(Path("audit.json").read_text(encoding="utf-8"))
    leak, tests = (finding for finding in result["findings"] if finding["severity"] == "error")
    assert (leak["rule"], tests["rule"]) == ("selection-leak", "post-selection-pvalues")
    assert "scorecard.py:9 does the same" in leak["message"]
    assert leak["evidence"]["declared_score"] == pytest.approx(auc(dev, later, pd.concat(tables)), abs=1e-6)
    assert leak["evidence"]["honest_score"] == pytest.approx(auc(dev, later, dev), abs=1e-6)
    assert "noise" not in leak["measured"]  # both scores are on the same rows, so their gap is far surer than either
    branch = next(row for row in tests["evidence"]["coefficients"] if row["column"] == "branch")
    assert branch["naive_p"] < 0.001 and branch["selective_p"] > 0.05
    assert "<dt>Also read</dt><dd>later.csv</dd>" in Path("audit.html").read_text(encoding="utf-8")
    assert Path("audit.pdf").read_bytes().startswith(b"%PDF")
    for name in ("audit.json", "audit.html"):
        text = Path(name).read_text(encoding="utf-8")
        assert not any(secret in text for secret in ("Renting", "Branch7", "APP-", "read_csv", "both[names]"))


def test_a_signoff_moves_with_its_folder_and_covers_the_test_rows(tables, folder, monkeypatch):
    subprocess.run([need_program("ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", folder / "key"], check=True)
    (folder / "signers").write_text(f"risk@example.org {(folder / 'key.pub').read_text()}")
    run_cli("report", "colsel.toml", "--no-measure", "-o", "audit.json")
    sign = ("sign", "audit.json", "--reviewer", "risk@example.org", "--decision", "approve", "--key", folder / "key")
    assert run_cli(*sign).exit_code == 2
    assert run_cli(*sign, "--reason", "To be refitted in June").exit_code == 0

    monkeypatch.chdir(folder)
    Path("audit").rename("archive")
    verify = ("verify", "archive/audit.signoff.json", "--allowed-signers", "signers")
    assert run_cli(*verify).exit_code == 0
    tables[1].head(100).to_csv("archive/later.csv", index=False)
    refused = run_cli(*verify)
    assert refused.exit_code == 1 and "later.csv (data) has changed" in refused.stdout


def test_the_test_rows_must_be_later(tables):
    dev, later = tables

    def judged():
        result = colsel_lint.check("colsel.toml", only="split-ignores-time")
        return next(one.outcome for one in result.rules if one.rule == "split-ignores-time"), result.findings

    assert judged() == ("passed", ())
    later.loc[:39, "applied_on"] = pd.Timestamp("2021-06-01")
    later.loc[40:49, "applied_on"] = dev.applied_on.max()  # a file may be cut within a day
    later.to_csv("later.csv", index=False)
    _, (finding,) = judged()
    assert (finding.severity, finding.basis) == ("error", "measured")
    assert finding.message.startswith("40 of the 600 test rows in later.csv have an earlier applied_on")


@pytest.mark.parametrize(("time", "severity"), [("", "error"), ('time = "applied_on"', "note")])
def test_groups_that_both_files_hold_are_counted(tables, time, severity):
    dev, later = tables
    plan = PLAN.replace('exclude = ["application"]', 'group = "application"').replace('time = "applied_on"', time)
    Path("colsel.toml").write_text(plan)
    assert not colsel_lint.check("colsel.toml", only="split-ignores-groups").findings
    later.loc[:24, "application"] = dev.application[:25]
    later.to_csv("later.csv", index=False)
    (finding,) = colsel_lint.check("colsel.toml", only="split-ignores-groups").findings
    assert finding.severity == severity and finding.message.startswith("25 of the 600 test rows")


def test_gini_points_to_the_metric_that_it_rescales(tables):
    Path("colsel.toml").write_text(PLAN.replace("roc_auc", "Gini"))
    assert run_cli("check").stderr.rstrip().endswith("did you mean 'roc_auc'?")


def test_a_missing_test_file_does_not_pass(tables):
    Path("later.csv").unlink()
    run = run_cli("check")
    assert run.exit_code == 2 and "later.csv: no such file" in run.stderr
