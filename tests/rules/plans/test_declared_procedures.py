"""What a plan alone shows, over the combinations of its keys."""

import pytest
from plan.plans import judge, model, of, outcome, reporting, severities, step, validation

from colsel_lint.plan.methods.short_names import STEPS

pytestmark = pytest.mark.usefixtures("folder")

FOLDS, BOTH = validation(method="kfold"), validation(method="kfold", test_size=0.2)
# For each way to score: the values of fit_on that leak.
SCORINGS = {
    "folds": (FOLDS, {"all", "non-test"}),
    "nested folds": (validation(nested=True), {"all", "non-test"}),
    "folds beside test rows": (BOTH, {"all", "non-test"}),
    "test rows beside folds": (BOTH + reporting(score="test"), {"all"}),
    "a test file": (validation(method="none", test_data="later.csv"), {"all"}),
    "holdout": (validation(method="holdout"), {"all"}),
    "holdout called a test": (validation(method="holdout") + reporting(score="test"), {"all"}),
    "holdout with a size": (validation(method="holdout", test_size=0.3), {"all"}),
    "three parts": (validation(method="holdout", test_size=0.3) + reporting(score="cv"), {"all", "non-test"}),
    "a score with no validation": (reporting(score="cv"), {"all", "non-test"}),
    "training score": (BOTH + reporting(score="train"), set()),
    "no score": (BOTH + reporting(score="none"), set()),
    "no folds": (validation(method="none"), set()),
    "nothing declared": ("", set()),
}
UNSUPERVISED = {"impute", "standardize", "pca", "variance", "drop_redundant"}


@pytest.mark.parametrize("scoring", SCORINGS)
@pytest.mark.parametrize("fit_on", ["all", "non-test", "train", "external"])
def test_a_step_leaks_when_it_saw_the_rows_behind_the_reported_score(scoring, fit_on):
    text, leaky = SCORINGS[scoring]
    result = judge(step("impute", fit_on), step("oversample", fit_on), step("rfe", fit_on), text)
    leaks = {"selection-leak": "error", "resampling-leak": "error", "preprocessing-leak": "warning"}
    assert severities(result) == (leaks if fit_on in leaky else {})
    assert len(result.findings) == len(severities(result))
    assert outcome(result, "selection-leak") == ("failed" if fit_on in leaky else "passed" if leaky else "skipped")


@pytest.mark.parametrize("method", STEPS)
def test_each_method_belongs_to_one_leak_rule(method):
    rule = (
        "preprocessing-leak"
        if method in UNSUPERVISED
        else "resampling-leak"
        if method == "oversample"
        else "selection-leak"
    )
    assert [finding.rule for finding in judge(step(method, "all"), FOLDS).findings] == [rule]


def test_a_leak_shows_both_places_and_the_rows_seen():
    (finding,) = judge(step("standardize", "train"), step("anova", "all"), FOLDS).findings
    assert [(place.line, place.label) for place in finding.locations] == [(8, "fitted here"), (10, "scored here")]
    (figure,) = finding.figures
    assert (figure.steps, figure.declared) == (["standardize step", "anova step"], [["train"], ["train", "validation"]])


def test_a_fingerprint_survives_edits_and_tells_steps_apart():
    (alone,) = judge(step("anova", "all"), FOLDS).findings
    first, second = judge(step("pca", "train"), step("anova", "all", k=3), step("anova", "all"), FOLDS).findings
    assert alone.fingerprint == first.fingerprint != second.fingerprint


def test_an_applied_step_is_judged_and_its_fix_goes_back_to_the_raw_table():
    (finding,) = judge(step("anova", "all", applied=True), FOLDS).findings
    assert "as it was before this step" in finding.fix
    assert not judge(step("anova", "external", applied=True), FOLDS).findings


@pytest.mark.parametrize("fit_on", ["all", "non-test", "train", "external"])
@pytest.mark.parametrize(
    ("p_values", "invalid"),
    [
        ("same-rows", {"all", "non-test", "train"}),
        ("held-out", {"all"}),
        ("selective", set()),
        ("exploratory", set()),
        ("none", set()),
    ],
)
def test_p_values_are_invalid_on_rows_that_chose_the_columns(fit_on, p_values, invalid):
    result = judge(step("anova", fit_on), step("forward", fit_on), BOTH, reporting(score="none", p_values=p_values))
    assert [finding.rule for finding in result.findings] == ["post-selection-pvalues"] * (fit_on in invalid)


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        (step("manual", "all", applied=True), "error"),
        (model("lasso"), "error"),
        (step("variance", "train", threshold=[0, 1]), "error"),
        (step("woe", "all"), "note"),
        (step("variance", "all"), None),
        (step("pca", "all"), None),
        (step("oversample", "all"), None),
        (model("elastic_net", l1_ratio=0), None),
        (model("ridge"), None),
    ],
)
def test_what_counts_as_choosing_by_the_target(text, severity):
    assert severities(judge(text, reporting(p_values="same-rows"))).get("post-selection-pvalues") == severity


@pytest.mark.parametrize(
    ("text", "fires"),
    [
        (FOLDS, True),
        (BOTH, True),
        (validation(method="holdout"), True),
        (validation(nested=True), False),
        (BOTH + reporting(score="test"), False),
        (FOLDS + reporting(score="none"), False),
        ("", False),
    ],
)
def test_a_search_needs_an_outer_loop_or_a_test_score(text, fires):
    result = judge(step("rfe", "train", k=[2, 3]), model("other") + "params = { depth = [1, 2, 3] }\n", text)
    assert [(f.rule, f.evidence["candidates"]) for f in result.findings] == [("unnested-search", 6)] * fires


def test_one_value_in_a_list_and_a_wrapper_inside_the_folds_are_no_search():
    assert outcome(judge(step("exhaustive", "train", k=[3]), FOLDS), "unnested-search") == "passed"


@pytest.mark.parametrize("keys", [{"test_size": 0.2}, {"test_data": "later.csv"}, {"method": "holdout"}])
def test_test_rows_may_be_used_once(keys):
    assert severities(judge(validation(test_uses=2, **keys))) == {"test-set-reuse": "error"}
    assert not judge(validation(test_uses=1, **keys)).findings


@pytest.mark.parametrize(
    ("text", "groups", "time"),
    [
        (FOLDS, "error", "error"),
        (validation(method="stratified"), "error", "error"),
        (validation(method="holdout"), "error", "error"),
        (validation(method="holdout", test_size=0.2), "error", "error"),
        (BOTH + reporting(score="test"), "error", "error"),
        (validation(method="group", test_size=0.2), None, "error"),
        (validation(method="time", test_size=0.2), "note", None),
        (validation(test_data="later.csv") + reporting(score="test"), "warning", "warning"),
        (validation(method="holdout", test_data="later.csv"), None, None),
        (validation(method="none"), None, None),
        ("", None, None),
    ],
)
def test_splits_against_groups_and_time(text, groups, time):
    result = judge('group = "site"\ntime = "day"\n', text)
    found = [[finding.severity for finding in of(result, f"split-ignores-{role}")] for role in ("groups", "time")]
    assert found == [[severity] if severity else [] for severity in (groups, time)]


def test_effects_need_a_basis():
    assert severities(judge(reporting(coefficients="effects", causal_basis=" "))) == {"causal-claim": "warning"}
    assert not judge(reporting(coefficients="effects", causal_basis="A randomised trial")).findings
    assert outcome(judge(reporting(coefficients="associations")), "causal-claim") == "passed"


def test_a_plan_that_declares_nothing_passes_no_rule_on_procedures():
    assert {entry.outcome for entry in judge().rules if entry.rule != "unused-waiver"} == {"skipped"}
