"""The rules on facts from code, alone and held against a plan."""

from dataclasses import replace

import pytest
from plan.plans import load, model, reporting, step, validation

import colsel_lint
from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule_runner import run_rules
from colsel_lint.plan.workflow import Evaluation, Fit, Workflow
from colsel_lint.result import Location

pytestmark = pytest.mark.usefixtures("folder")


def fit(line, role="select", saw_target=True, method="anova", basis="code"):
    place = Location("train.py", line)
    return Fit(
        name="Step",
        role=role,
        saw_target=saw_target,
        rows="all rows",
        location=place,
        key=f"f{line}",
        basis=basis,
        method=method,
    )


def score(line, kind="cv", **facts):
    return Evaluation(
        name="score", kind=kind, location=Location("train.py", line), key=f"e{line}", basis="code", **facts
    )


def findings(plan, *evaluations):
    fits = tuple(dict.fromkeys(fit for each in evaluations for fit in (*each.exposed, *each.shielded)))
    loaded = None if plan is None else load(plan)
    audit = Audit(
        path="colsel.toml",
        procedure=loaded and loaded.procedure,
        code=(Workflow(path="train.py", fits=fits, evaluations=evaluations),),
    )
    return run_rules(replace(audit, roles=loaded.roles) if loaded else audit).findings


def rules(plan, *evaluations):
    return {finding.rule: finding.severity for finding in findings(plan, *evaluations)}


SELECTOR, SCALER = fit(3), fit(2, "prepare", saw_target=False, method="standardize")
LEAK = score(9, exposed=(SELECTOR,))


def test_one_leaky_fit_is_one_finding_however_often_it_is_scored():
    (finding,) = findings(None, LEAK, score(10, exposed=(SELECTOR,)), score(11, "test", exposed=(SELECTOR,)))
    assert [str(place) for place in finding.locations] == ["train.py:3", "train.py:11"]


def test_a_guess_is_never_an_error():
    assert rules(None, score(9, exposed=(fit(3, basis="inferred"),))) == {"selection-leak": "warning"}


def test_backward_elimination_is_one_finding():
    first, second = fit(3), fit(5)
    tests = [score(4, "p-values", exposed=(first,)), score(6, "p-values", exposed=(first, second))]
    assert len(findings(None, *tests)) == 1


def test_a_leak_that_plan_and_code_agree_on_is_one_finding_with_the_plans_fingerprint():
    plan = step("correlation", "all") + validation()
    (finding,) = findings(plan, LEAK)
    assert (finding.basis, [place.path for place in finding.locations]) == (
        "code",
        ["colsel.toml"] * 2 + ["train.py"] * 2,
    )
    assert finding.fingerprint == findings(plan)[0].fingerprint


def test_a_scaler_is_not_taken_for_the_plans_imputer():
    found = findings(step("impute", "all") + validation(), score(9, exposed=(SCALER,)))
    assert [finding.rule for finding in found] == ["preprocessing-leak", "preprocessing-leak", "plan-code-mismatch"]


@pytest.mark.parametrize(
    ("plan", "evaluation", "severity"),
    [
        (step("anova", "train"), LEAK, "error"),
        (step("rfe", "external"), LEAK, "error"),
        (step("anova", "non-test") + validation(test_size=0.2), replace(LEAK, kind="test"), "error"),
        (step("anova", "non-test") + validation(test_size=0.2), LEAK, None),
        (step("anova", "all"), score(9, shielded=(SELECTOR,)), None),
        (model("ols"), LEAK, "error"),
        (model("ols"), score(9, exposed=(SCALER,)), "warning"),
        (validation(), LEAK, None),
        ("", LEAK, None),
        (reporting(p_values="none"), replace(LEAK, kind="p-values"), "error"),
        (reporting(p_values="held-out"), replace(LEAK, kind="p-values"), "error"),
        (reporting(p_values="same-rows"), replace(LEAK, kind="p-values"), None),
        (reporting(p_values="none"), score(9, "p-values"), None),
        (validation(nested=True), score(9, candidates=4), "error"),
        (validation(), score(9, candidates=4), None),
        (validation(test_size=0.2), score(9, "test", candidates=None), "error"),
        (validation(test_size=0.2, test_uses=3), score(9, "test", candidates=None), None),
        (validation(method="time"), score(9, split="random"), "error"),
        (validation(method="time"), score(9), None),
    ],
)
def test_only_what_the_plan_denies_is_a_mismatch(plan, evaluation, severity):
    assert rules(plan, evaluation).get("plan-code-mismatch") == severity


def test_a_plan_can_say_that_the_codes_numbers_are_not_its_result():
    exploring = step("anova", "all") + reporting(p_values="exploratory")
    assert rules(exploring, replace(LEAK, kind="p-values")) == {"post-selection-pvalues": "note"}
    tuning = step("anova", "non-test") + validation(test_size=0.2) + reporting(score="test")
    assert rules(tuning, LEAK, score(12, "test", shielded=(SELECTOR,))) == {"selection-leak": "note"}
    assert rules(tuning, LEAK) == {"selection-leak": "error"}


def test_the_codes_split_is_held_against_the_plans_group():
    assert rules('group = "site"\n', score(9, split="random")) == {"split-ignores-groups": "error"}
    assert len(findings('group = "site"\n' + validation(), score(9, split="random"))) == 1


SWEEP = """
a, b, c, d = train_test_split(X, y)
accuracy, f1 = [], []
for depth in range(9):
    predicted = Forest(max_depth=depth).fit(a, c).predict(b)
    accuracy.append(accuracy_score(d, predicted))
    f1.append(f1_score(d, predicted))
print(Forest(max_depth=np.argmax(accuracy)).fit(a, c).score(b, d))
print(Forest(max_depth=np.argmax(f1)).fit(a, c).score(b, d))
"""


@pytest.mark.parametrize("tables", [1, 2])
def test_comparisons_on_the_same_test_rows_are_one_finding(folder, tables):
    reading = "X = pd.read_csv('{}.csv'); y = X.pop('y')"
    parts = [reading.format(number) + SWEEP for number in range(tables)]
    (folder / "train.py").write_text("import numpy as np, pandas as pd\n" + "".join(parts))
    found = colsel_lint.check("train.py").findings
    assert [finding.rule for finding in found] == ["test-set-reuse"] * tables
    assert [place.line for place in found[0].locations] == [7, 9, 8]
