"""The engine's contract with a rule, shown on rules made for the purpose."""

import json
from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.json_values import json_value
from colsel_lint.engine.request import Request
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Skipped
from colsel_lint.engine.rule_runner import RuleContext, run_rules
from colsel_lint.engine.waivers import TrackedWaiver, Waivers
from colsel_lint.figures import Bars, Scatter
from colsel_lint.plan.policy import Policy, RuleSetting, Waiver
from colsel_lint.result import Drop, Location

PLACE = Location("colsel.toml", 3)
SEEN = Observation(message="b = a", fix="Drop b.", columns=("b", "a"), drops=(Drop("b", ("a",), "a copy"),))


def rule(*items, severity=ByPurpose("error"), **more):  # noqa: B008
    def check(audit, settings):
        for item in items:
            if isinstance(item, Exception):
                raise item
            yield item(audit, settings) if callable(item) else item

    return Rule(name="trial", check=check, severity=severity, why=ByPurpose("Because."), **more)


def run(rule, audit=None, policies=(), **request):
    return run_rules(
        audit or Audit(path="data.csv"), RuleContext(request=Request(**request), policies=policies), [rule]
    )


def policy(**setting):
    return Policy({"trial": RuleSetting(location=PLACE, **setting)})


def drops_so_far(audit, settings):
    return Observation(message=" ".join(f"{drop.column} by {drop.rule}" for drop in audit.drops.values()), fix="")


def test_drops_are_recorded_before_the_rule_resumes():
    assert run(rule(SEEN, drops_so_far)).findings[1].message == "b by trial"


def test_a_waived_finding_drops_nothing():
    waiver = Waiver(rule="trial", reason="wanted", location=PLACE, columns=("a", "b"))
    audit = Audit(path="data.csv", waivers=Waivers(own=[TrackedWaiver(waiver, {})]))
    judgement = run(rule(SEEN), audit)
    assert (judgement.findings, audit.drops) == ([], {})
    assert (judgement.waived[0].reason, judgement.outcomes[0].reason) == ("wanted", "with 1 waived finding")


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"skip": ("trial",)}, "left out by --skip"),
        ({"only": ("other",)}, "left out by --only"),
        ({"policies": [policy(severity="off")]}, "turned off in colsel.toml"),
    ],
)
def test_a_rule_that_is_left_out_runs_nothing(options, reason):
    (ended,) = run(rule(AssertionError("it ran")), **options).outcomes
    assert (ended.outcome, ended.reason) == ("skipped", reason)


@pytest.mark.parametrize(
    ("audit", "policies", "seen", "severity"),
    [
        ({}, [], {}, "warning"),
        ({"purpose": "interpret"}, [], {}, "error"),
        ({"model_family": "tree"}, [], {}, "note"),
        ({"model_family": "tree", "purpose": "interpret"}, [], {}, "error"),
        ({}, [policy(severity="error")], {}, "error"),
        ({}, [policy(severity="off"), policy(severity="note")], {}, "note"),
        ({}, [policy(severity="error")], {"at_most": "note"}, "note"),
        ({}, [policy(severity="error")], {"basis": "inferred"}, "warning"),
    ],
)
def test_severity(audit, policies, seen, severity):
    trial = rule(replace(SEEN, **seen), severity=ByPurpose("warning", "error", "note"))
    assert run(trial, Audit(path="data.csv", **audit), policies).findings[0].severity == severity


def test_the_plan_overrides_the_project_one_setting_at_a_time():
    trial = rule(
        lambda audit, settings: Reading("size", settings["low"], settings["high"]),
        settings={"low": ByPurpose(1), "high": ByPurpose(2)},
    )
    (ended,) = run(trial, policies=[policy(values={"low": 5, "high": 6}), policy(values={"high": 7})]).outcomes
    assert (ended.quantity, ended.value, ended.threshold) == ("size", 5, 7)


@pytest.mark.parametrize(
    ("items", "outcome", "reason", "findings"),
    [
        ([], "passed", None, 0),
        ([SEEN], "failed", None, 1),
        ([replace(SEEN, at_most="note")], "passed", "with 1 note", 1),
        ([Skipped("no rows")], "skipped", "no rows", 0),
        ([SEEN, ValueError("no /home/someone/data.csv")], "crashed", "ValueError: no data.csv", 1),
    ],
)
def test_outcomes(items, outcome, reason, findings, monkeypatch):
    monkeypatch.delenv("COLSEL_LINT_TRACEBACK")
    (ended,) = run(rule(*items)).outcomes
    assert (ended.outcome, ended.reason, ended.findings) == (outcome, reason, findings)


def test_a_fingerprint_ignores_lines_numbers_and_column_order_and_is_unique():
    moved = replace(SEEN, message="b = 2a", columns=("a", "b"), locations=(Location("data.csv", 9),))
    first, second = (finding.fingerprint for finding in run(rule(SEEN, SEEN)).findings)
    assert first != second
    assert run(rule(moved)).findings[0].fingerprint == first
    assert run(rule(replace(SEEN, key="step 2"))).findings[0].fingerprint != first
    assert run(rule(SEEN), Audit(path="other.csv")).findings[0].fingerprint != first


def test_fingerprints_never_change_since_baselines_and_waivers_store_them():
    assert run(rule(SEEN)).findings[0].fingerprint == "2c53398f2301db05"


def test_redaction_withholds_private_evidence_rows_and_excerpts():
    bars = Bars(caption="", names=[], series=[], axis_label="")
    seen = replace(
        SEEN,
        evidence={"share": 1},
        private={"rows": [7]},
        figures=(Scatter(caption="", x_label="", y_label="", x=[], y=[]), bars),
        locations=(replace(PLACE, excerpt="secret"),),
    )
    assert run(rule(seen)).findings[0].evidence == {"share": 1, "rows": [7]}
    (finding,) = run(rule(seen), redact=True).findings
    assert (finding.evidence, finding.figures, finding.locations) == ({"share": 1}, (bars,), (PLACE,))


def test_evidence_becomes_strict_json():
    measured = {
        np.int64(1): (np.float32(0.5), np.bool_(True), np.array([[np.inf, 2]])),
        "gaps": [float("nan"), -np.inf, None],
        "other": [{"b", "a"}, date(2030, 6, 30), Drop("b", ("a",), "")],
    }
    assert json.loads(json.dumps(json_value(measured), allow_nan=False)) == {
        "1": [0.5, True, [[None, 2]]],
        "gaps": [None, None, None],
        "other": [["a", "b"], "2030-06-30", {"column": "b", "kept": ["a"], "reason": "", "rule": ""}],
    }
