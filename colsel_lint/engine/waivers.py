"""Matches findings to waivers, and keeps track of the waivers that do nothing."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from pathlib import Path

from colsel_lint.engine.paths import absolute, takes_in
from colsel_lint.plan.policy import Waiver
from colsel_lint.plan.workflow import InlineWaiver
from colsel_lint.result import Finding, Waived


@dataclass(eq=False)
class TrackedWaiver:
    """One waiver during one run."""

    waiver: Waiver
    files: Mapping[str, Path]  # where shown paths are
    lines: tuple[int, int] | None = None  # the statement that a comment in code covers
    used: bool = False
    tried: bool = False  # its rule has judged what it is about, so not being used means something
    near_miss: tuple[str, ...] = ()  # the further columns of a finding that it covers only in part

    @classmethod
    def from_comment(cls, comment: InlineWaiver, files: Mapping[str, Path]) -> "TrackedWaiver":
        waiver = Waiver(rule=comment.rule, reason=comment.reason, location=comment.location)
        may_be_used_elsewhere = comment.shared and not comment.all_users_checked
        return cls(waiver, files, comment.lines, used=may_be_used_elsewhere)

    @property
    def expired(self) -> bool:
        return self.waiver.expires is not None and self.waiver.expires < date.today()

    def covers(self, finding: Finding, data_path: str | None) -> bool:
        waiver = self.waiver
        if waiver.rule != finding.rule or self.expired:
            return False
        if waiver.fingerprint is not None and waiver.fingerprint != finding.fingerprint:
            return False
        places = (finding.subject, data_path, *(location.path for location in finding.locations))
        if not self.names_any([place for place in places if place]) or not self._on_statement(finding):
            return False
        if not waiver.columns:
            return True
        # A column that joins a waived group is news, so the waiver must name them all.
        others = tuple(column for column in finding.columns if column not in waiver.columns)
        if 0 < len(others) < len(finding.columns):
            self.near_miss = others
        return bool(finding.columns) and not others

    def names_any(self, shown_paths: Collection[str]) -> bool:
        """Whether the waiver's `path` (a file, folder or pattern), if it has one, takes in one of these."""
        if self.waiver.path is None:
            return True
        pattern = self.waiver.path
        place = absolute(self.files[self.waiver.location.path].parent / pattern)
        # An address, or a frame in memory, is not among the files.
        return any(
            takes_in(place, self.files[shown]) if shown in self.files else fnmatchcase(shown, pattern)
            for shown in shown_paths
        )

    def _on_statement(self, finding: Finding) -> bool:
        if self.lines is None:
            return True
        comment, (first, last) = self.waiver.location, self.lines
        return any(
            (place.path, place.cell) == (comment.path, comment.cell) and first <= place.line <= last
            for place in finding.locations
        )


@dataclass
class Waivers:
    """The waivers in force for one subject."""

    own: Sequence[TrackedWaiver] = ()  # its plan's and its code's
    project: Sequence[TrackedWaiver] = ()  # shared with other subjects, so they are reviewed after the last one
    data_path: str | None = None
    known_rules: Collection[str] = field(default_factory=tuple)

    def apply(self, finding: Finding) -> Waived | None:
        covering = [tracked for tracked in (*self.own, *self.project) if tracked.covers(finding, self.data_path)]
        for tracked in covering:
            tracked.used = True
        if not covering:
            return None
        waiver = covering[0].waiver
        return Waived(finding, waiver.reason, waiver.expires.isoformat() if waiver.expires else None, waiver.location)

    def note_judged(self, rule: str) -> None:
        for tracked in self.own:
            tracked.tried |= tracked.waiver.rule == rule

    def idle(self) -> Iterator[TrackedWaiver]:
        """Own waivers that are void, or that matched nothing although their rule ran."""
        for tracked in self.own:
            void = tracked.expired or tracked.waiver.rule not in self.known_rules
            if void or (tracked.tried and not tracked.used):
                yield tracked
