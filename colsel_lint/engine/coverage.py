"""Whether the rules that matter could judge an input. "Passed" is said only where they could."""

from collections.abc import Sequence

from colsel_lint.engine.fitted import has_own_terms, why_unjudged
from colsel_lint.engine.subjects import Gathered
from colsel_lint.plan.workflow import Workflow
from colsel_lint.result import RuleOutcome

NOTHING_TRACED = "no score or p-value was traced"
_WATCH_IT = "watch it with `colsel-lint run`"


def why_unchecked(gathered: Gathered, outcomes: Sequence[RuleOutcome]) -> str | None:
    """What kept the rules from judging this subject, and what the user can do about it. None if nothing did."""
    audit = gathered.audit
    if gathered.kind == "run" and (gathered.unchecked or any(outcome.is_check for outcome in outcomes)):
        return gathered.unchecked
    if reason := why_unjudged(audit):
        return reason
    if audit.measurements is not None and not audit.measurements.usable and not has_own_terms(audit):
        return "none of its columns can be a feature; check how the table was read, and what is excluded"
    for workflow in audit.code:
        if workflow.not_checked:
            return f"{_about(workflow, gathered)}{workflow.not_checked[0]}; change that part, or {_WATCH_IT}"
    if audit.code and not any(workflow.evaluations for workflow in audit.code):
        where = "" if gathered.kind == "code" else " in its code"
        return f"{NOTHING_TRACED}{where}; name the script that scores the model, or {_WATCH_IT}"
    if any(outcome.is_check for outcome in outcomes):
        return None
    if any(outcome.left_out for outcome in outcomes):
        return "every rule that could judge it was left out; run it without that choice"
    if gathered.kind == "code":
        return f"no score on held-out rows was traced; name the script that validates the model, or {_WATCH_IT}"
    return "there is nothing to judge; name a table, or declare the steps and the validation"


def is_plain_module(gathered: Gathered) -> bool:
    """Code that was followed to its end and reports no number. Most files of a project are such."""
    return gathered.kind == "code" and not any(code.evaluations or code.not_checked for code in gathered.audit.code)


def _about(workflow: Workflow, gathered: Gathered) -> str:
    return "" if workflow.path == gathered.audit.path else f"in {workflow.path}, "
