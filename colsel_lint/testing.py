"""For the tests of a team's own rules."""

from dataclasses import replace
from typing import Any
from unittest import mock

from colsel_lint.api import check
from colsel_lint.engine.catalogue import RulePage, catalogue
from colsel_lint.engine.rule import ByPurpose, Rule, Setting
from colsel_lint.result import Finding


def findings_of(
    rule: Rule, source: Any, *, settings: dict[str, Setting] | None = None, **options: Any
) -> tuple[Finding, ...]:
    """What one rule finds in a frame, table, plan or script. The rule need not be installed.

    `settings` replace the rule's own, and `options` are those of `colsel_lint.check`. A rule that crashes or is
    skipped raises AssertionError, so that a test for "no findings" cannot pass by accident.
    """
    chosen = {name: ByPurpose(value) for name, value in (settings or {}).items()}
    if unknown := chosen.keys() - rule.settings.keys():
        raise ValueError(f"{rule.name} has no setting {', '.join(sorted(unknown))}")
    entry = RulePage(replace(rule, settings={**rule.settings, **chosen}), page=rule.name)
    with mock.patch.dict(catalogue(), {rule.name: entry}):
        result = check(source, only=[rule.name], **options)
    outcomes = [outcome for outcome in result.rules if outcome.rule == rule.name]
    if not outcomes:
        raise AssertionError(f"{rule.name} was not run on this input; a rule for scripts needs judges_code=True")
    for outcome in outcomes:
        if not outcome.conclusive:
            raise AssertionError(f"{rule.name} {outcome.outcome}: {outcome.reason}")
    return result.findings
