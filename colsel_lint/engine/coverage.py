"""Decides whether the rules that matter could judge an input. The verdict is "Passed" only where they could."""

from collections.abc import Sequence

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import has_own_terms, why_unjudged
from colsel_lint.engine.subjects import LoadedSubject
from colsel_lint.result import RuleOutcome, Unchecked

NOTHING_TRACED = "no score or p-value was traced"
_WATCH_IT = "watch it with `colsel-lint run`"


def why_unchecked(loaded: LoadedSubject, outcomes: Sequence[RuleOutcome]) -> Unchecked | None:
    """What kept the rules from judging this subject, or None if nothing did."""
    if loaded.unchecked:
        return loaded.unchecked
    some_rule_judged = any(outcome.is_check for outcome in outcomes)
    if loaded.kind == "run" and some_rule_judged:
        return None
    if unchecked := _in_model(loaded.audit) or _in_code(loaded):
        return unchecked
    if some_rule_judged:
        return None
    if any(outcome.left_out for outcome in outcomes):
        return Unchecked("every rule that could judge it was left out", "run it without that choice")
    if loaded.kind == "code":
        remedy = f"name the script that validates the model, or {_WATCH_IT}"
        return Unchecked("no score on held-out rows was traced", remedy)
    return Unchecked("there is nothing to judge", "name a table, or declare the steps and the validation")


def is_plain_module(loaded: LoadedSubject) -> bool:
    """Whether this is code that was followed to its end and reports no number, as most files of a project do."""
    if loaded.kind != "code":
        return False
    return not any(workflow.evaluations or workflow.not_checked for workflow in loaded.audit.code)


def _in_model(audit: Audit) -> Unchecked | None:
    if unchecked := why_unjudged(audit):
        return unchecked
    if audit.measurements is not None and not audit.measurements.usable and not has_own_terms(audit):
        return Unchecked("none of its columns can be a feature", "check how the table was read, and what is excluded")
    return None


def _in_code(loaded: LoadedSubject) -> Unchecked | None:
    workflows = loaded.audit.code
    if untraced := loaded.untraced():
        return Unchecked(untraced[0], f"change that part, or {_WATCH_IT}")
    if workflows and not any(workflow.evaluations for workflow in workflows):
        reason = NOTHING_TRACED if loaded.kind == "code" else f"{NOTHING_TRACED} in its code"
        return Unchecked(reason, f"name the script that scores the model, or {_WATCH_IT}")
    return None
