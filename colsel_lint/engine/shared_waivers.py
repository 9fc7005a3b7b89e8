"""Comments that waive findings in a module or stage which several scripts use."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from colsel_lint.engine.waivers import TrackedWaiver
from colsel_lint.plan.workflow import InlineWaiver, Workflow
from colsel_lint.result import RuleOutcome


class SharedWaivers:
    """Such a waiver is unused only if no script of the whole project needs it, so it is judged after the last one."""

    def __init__(self, files: Mapping[str, Path]) -> None:
        self._files = files
        self._tracked: dict[InlineWaiver, TrackedWaiver] = {}
        self._in_doubt: set[InlineWaiver] = set()  # a script that uses its file could not be judged

    def in_force(self, workflows: Sequence[Workflow]) -> list[TrackedWaiver]:
        for comment in _judged_last(workflows):
            if comment not in self._tracked:
                self._tracked[comment] = TrackedWaiver.from_comment(comment, self._files)
        return [self._tracked[comment] for comment in _judged_last(workflows)]

    def note_outcomes(self, workflows: Sequence[Workflow], outcomes: Sequence[RuleOutcome]) -> None:
        conclusive = {outcome.rule for outcome in outcomes if outcome.conclusive}
        is_incomplete = any(workflow.not_checked for workflow in workflows)
        for comment in _judged_last(workflows):
            if is_incomplete:
                self._in_doubt.add(comment)
            tracked = self._tracked[comment]
            tracked.tried = (tracked.tried or comment.rule in conclusive) and comment not in self._in_doubt

    def by_file(self) -> dict[str, list[TrackedWaiver]]:
        files: dict[str, list[TrackedWaiver]] = {}
        for comment, tracked in self._tracked.items():
            files.setdefault(comment.location.path, []).append(tracked)
        return files


def _judged_last(workflows: Sequence[Workflow]) -> list[InlineWaiver]:
    return [comment for workflow in workflows for comment in workflow.waivers if comment.all_users_checked]
