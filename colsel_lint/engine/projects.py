"""Project-wide rule settings and waivers: `[tool.colsel-lint]` in the nearest pyproject.toml that has it."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from colsel_lint.engine.paths import Paths, absolute
from colsel_lint.engine.settings import validated
from colsel_lint.engine.waivers import TrackedWaiver
from colsel_lint.plan.policy import Policy


@dataclass(frozen=True)
class ProjectSettings:
    file: Path
    shown: str
    policy: Policy
    waivers: tuple[TrackedWaiver, ...]

    def note_judged(self, rule: str, shown_paths: Collection[str], columns: Collection[str], whole: bool) -> None:
        """Mark the waivers that this rule could have matched, and which can therefore be called unused.

        A waiver may be meant for an input that this run left out. So it must name a file or columns that were
        checked, unless the `whole` project was.
        """
        for tracked in self.waivers:
            waiver = tracked.waiver
            if waiver.rule != rule or not tracked.names_any(shown_paths):
                continue
            names_one_file = waiver.path is not None and absolute(self.file.parent / waiver.path).is_file()
            names_these_columns = bool(waiver.columns) and set(waiver.columns) <= set(columns)
            tracked.tried |= whole or names_one_file or names_these_columns

    def note_missing_paths(self) -> None:
        """A waiver for code or plans that are gone can match nothing, whatever is checked. Data may be outside git."""
        for tracked in self.waivers:
            path = tracked.waiver.path
            if path and path.endswith((".py", ".ipynb", ".toml")):
                before_wildcards = takewhile(lambda part: not set(part) & set("*?["), Path(path).parts)
                tracked.tried |= not self.file.parent.joinpath(*before_wildcards).exists()


class Projects:
    def __init__(self, paths: Paths) -> None:
        self._paths = paths
        self._by_folder: dict[Path, ProjectSettings | None] = {}

    def over(self, file: Path | None) -> ProjectSettings | None:
        """The settings for a file. One that lies outside any project, as tables often do, gets the current folder's."""
        return (self._nearest(file.parent) if file else None) or self._nearest(Path.cwd())

    def used(self) -> Sequence[ProjectSettings]:
        return list({project.file: project for project in self._by_folder.values() if project}.values())

    def _nearest(self, folder: Path) -> ProjectSettings | None:
        if folder not in self._by_folder:
            at_top = folder == folder.parent or (folder / ".git").exists()
            project = self._load(folder / "pyproject.toml")
            self._by_folder[folder] = project or (None if at_top else self._nearest(folder.parent))
        return self._by_folder[folder]

    def _load(self, file: Path) -> ProjectSettings | None:
        # A file that does not mention the tool is not parsed, so a fault elsewhere in it stops no check.
        if not file.is_file() or b"colsel" not in file.read_bytes():
            return None
        from colsel_lint.plan.file.load import load_policy

        shown = self._paths.show(file)
        policy = validated(load_policy(file, shown))
        waivers = tuple(TrackedWaiver(waiver, self._paths.files) for waiver in policy.waivers)
        return ProjectSettings(file, shown, policy, waivers) if policy.rules or waivers else None
