"""From files to the facts that the leak rules judge. Files that are checked together are traced together."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from colsel_lint.code.commands import is_command_file
from colsel_lint.code.facts.evaluations import Facts, all_scores
from colsel_lint.code.neighbours import Neighbours
from colsel_lint.code.project import SETTINGS_SUFFIXES, Project, find_root, is_code
from colsel_lint.code.reading.cells import OtherLanguage, is_prose
from colsel_lint.code.reading.comments import read_waivers
from colsel_lint.code.stages import Stages, Trace
from colsel_lint.code.state.decisions import MAX_COMBINATIONS
from colsel_lint.code.state.journal import Journal, Score
from colsel_lint.errors import InputError
from colsel_lint.plan.workflow import InlineWaiver, Workflow

# Other stages are found by the names of their files, which in a large repository many unrelated scripts may mention.
MAX_NEIGHBOURS = 20  # the nearest ones
NEIGHBOUR_EXPRESSIONS = 20_000  # for each; a stage that prepares a table takes a few thousand


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Syntax trees and values are millions of small objects that stay alive. Scanning them costs a third more."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if not gc.get_freeze_count():  # moves them to the oldest generation, or the next collection would scan them all
            gc.freeze()
            gc.unfreeze()
        if was_enabled:
            gc.enable()


class Tracer:
    def __init__(
        self, show: Callable[[Path], str], named_folders: Sequence[Path] = (), texts: Mapping[Path, str] | None = None
    ) -> None:
        """`show` gives the name of a file in the output. `texts` stand in for files. Every path is absolute."""
        self._show = cache(show)
        self._named_folders = named_folders
        self._root_of = cache(lambda folder: find_root(folder, named_folders))
        self._stages = cache(lambda root: Stages(Project(root, texts or {})))
        self._neighbours = cache(lambda stages: Neighbours(stages.project))
        self._expected: list[Path] = []

    def expect(self, scripts: Iterable[Path]) -> None:
        """Say which files will be asked for, so that each is followed with what the others do."""
        self._expected += scripts

    def affected_by(self, changed: Sequence[Path]) -> list[Path]:
        """The changed code, and the scripts that use a changed module, settings file or earlier stage."""
        affected = {file for file in changed if is_code(file) and file.is_file() and not is_prose(file)}
        relevant = [file for file in changed if file in affected or _may_be_used(file)]
        for stages in dict.fromkeys(map(self._stages_of, relevant)):
            in_project = [file for file in relevant if self._stages_of(file) is stages]
            users = [file for file in self._neighbours(stages).users(in_project) if file.is_file()]
            self._follow(stages, users, with_later_stages=True)
            affected |= {script for script in stages.traces if not _files_behind(stages, script).isdisjoint(in_project)}
        return sorted(affected)

    def workflow(self, script: Path, *, named: bool = False) -> Workflow:
        """A file that cannot be read at all is an error if the user `named` it, and else only not checked."""
        stages, shown = self._stages_of(script), self._show(script)
        failure = stages.project.source(script).failure
        if isinstance(failure, OSError):
            raise InputError(f"cannot read this file: {failure.strerror}", shown)
        if failure and named and not isinstance(failure, OtherLanguage):
            raise InputError(str(failure), shown)
        if failure:
            return Workflow(path=shown, not_checked=(str(failure),))
        if script not in stages.traces:
            self._follow(stages, [file for file in (*self._expected, script) if self._stages_of(file) is stages])
        return self._workflow(stages, script)

    def syntax_error(self, script: Path) -> InputError | None:
        """For a script with a statement that does not parse. Notebooks often hold such cells, and are excused."""
        left_out = self._stages_of(script).project.source(script).left_out
        return InputError(left_out[0], self._show(script)) if left_out and script.suffix.lower() == ".py" else None

    def _stages_of(self, file: Path) -> Stages:
        return self._stages(self._root_of(file.parent))

    @_without_garbage_collection()
    def _follow(self, stages: Stages, scripts: list[Path], with_later_stages: bool = False) -> None:
        """Follow the scripts, and the stages that write what they read."""
        stages.add(dict.fromkeys(scripts))
        neighbours, room = self._neighbours(stages), MAX_NEIGHBOURS
        while scripts and room:
            journals = [journal for script in scripts for journal in stages.traces[script].journals]
            with_results = [journal for journal in journals if all_scores(journal) or journal.disk.written]
            found = neighbours.writers({name for journal in with_results for name in journal.disk.inputs})
            # The winner of a search may be typed into another script that reads the same table.
            searches = [journal for journal in journals if _has_untested_search(journal)]
            found += neighbours.readers({name for journal in searches for name in journal.disk.inputs})
            if with_later_stages:
                found += neighbours.readers({file.name for journal in journals for file in journal.disk.written})
            new = [file for file in dict.fromkeys(found) if file not in stages.traces]
            scripts = sorted(new, key=partial(_distance, scripts[0]))[:room]
            room -= len(scripts)
            if scripts:
                stages.add(scripts, NEIGHBOUR_EXPRESSIONS)

    def _workflow(self, stages: Stages, script: Path) -> Workflow:
        trace, project = stages.traces[script], stages.project
        if trace.crash:
            raise trace.crash
        later_journals = [journal for other in stages.downstream(script) for journal in stages.traces[other].journals]
        later_scores = [score for journal in later_journals for score in all_scores(journal)]
        facts = Facts(script, trace.journals, later_scores, partial(_scores_of_others, stages, script), self._show)
        other_files = sorted(_files_behind(stages, script) - {script})

        lost = [*trace.not_followed, *facts.lost]
        unknown_settings = []
        waivers = self._waivers(project, script)
        if waivers and (later_journals or any(script in other.files for other in stages.traces.values())):
            waivers = self._as_shared(project, waivers)
        if facts.evaluations:
            for file in other_files:
                if is_code(file):
                    lost += self._unread_parts(project, file)
                    waivers += self._as_shared(project, self._waivers(project, file))
                elif file in project.unparsed:
                    unknown_settings.append(f"{self._show(file)} does not parse, so its settings are not known")
            for stage in sorted(stages.upstream(script)):
                lost += self._untried_branches(stage, stages.traces[stage], facts)
                if stage != script:
                    lost += [f"in {self._show(stage)}, {reason}" for reason in stages.traces[stage].not_followed]
            if link := stages.possible_link(script):
                read, written = map(facts.places.location, link)
                lost.append(
                    f"the table read at {read} may be the one written at {written}, but the two cannot be matched"
                )
        return Workflow(
            path=self._show(script),
            fits=facts.fits,
            evaluations=facts.evaluations,
            not_checked=(*project.source(script).left_out, *lost, *unknown_settings),
            lost=tuple(lost),
            waivers=tuple(waivers),
            files=tuple(map(self._show, other_files)),
        )

    def _untried_branches(self, script: Path, trace: Trace, facts: Facts) -> list[str]:
        if not trace.journals or trace.journals[0].decisions.is_complete:
            return []
        site = trace.journals[0].decisions.first_site
        place = facts.places.location(site) if site else self._show(script)
        reason = f"the branches from {place} on have more than {MAX_COMBINATIONS} combinations"
        return [f"{reason}, and some could not be followed"]

    def _unread_parts(self, project: Project, module: Path) -> list[str]:
        source = project.source(module)
        problems = [getattr(source.failure, "strerror", source.failure)] if source.failure else source.left_out
        return [f"in {self._show(module)}, {problem}" for problem in problems]

    def _waivers(self, project: Project, file: Path) -> list[InlineWaiver]:
        return [waiver for cell in project.source(file).cells for waiver in read_waivers(cell, self._show(file))]

    def _as_shared(self, project: Project, waivers: list[InlineWaiver]) -> list[InlineWaiver]:
        if not waivers:
            return []
        is_whole_project = any(project.root.is_relative_to(folder) for folder in self._named_folders)
        return [replace(waiver, shared=True, all_users_checked=is_whole_project) for waiver in waivers]


def _has_untested_search(journal: Journal) -> bool:
    scores = journal.scores
    return any(score.best_of for score in scores) and not any(score.kind == "test" for score in scores)


def _scores_of_others(stages: Stages, script: Path) -> Iterator[Score]:
    for other, trace in stages.traces.items():
        if other != script:
            yield from (score for journal in trace.journals for score in journal.scores)


def _may_be_used(file: Path) -> bool:
    """Whether scripts may depend on this file, even if it has been deleted."""
    return file.suffix.lower() in (".py", *SETTINGS_SUFFIXES) or is_command_file(file)


def _files_behind(stages: Stages, script: Path) -> set[Path]:
    """Every file that the trace of a script rests on."""
    return {file for stage in stages.upstream(script) for file in (stage, *stages.traces[stage].files)}


def _distance(a: Path, b: Path) -> int:
    """How many folders lie between two files."""
    return len(set(a.parents) ^ set(b.parents))
