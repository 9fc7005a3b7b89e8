"""From files to the facts that the leak rules judge. Files that are checked together are traced together."""

import gc
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from colsel_lint.code.facts.evaluations import Facts, all_scores
from colsel_lint.code.neighbours import Neighbours
from colsel_lint.code.project import CODE_SUFFIXES, SETTINGS_SUFFIXES, Project, find_root
from colsel_lint.code.reading.cells import OtherLanguage, is_jupytext
from colsel_lint.code.reading.comments import read_waivers
from colsel_lint.code.stages import Stages
from colsel_lint.errors import InputError
from colsel_lint.plan.workflow import InlineWaiver, Workflow

# Other stages are found by the names of their files, which in a large repository many unrelated scripts may mention.
MAX_NEIGHBOURS = 20  # the nearest ones
NEIGHBOUR_EXPRESSIONS = 20_000  # for each; a stage that prepares a table takes a few thousand


@contextmanager
def _without_collector() -> Iterator[None]:
    """Syntax trees and values are millions of small objects that stay alive. Scanning them took a third of the time."""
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
        self._root_of = cache(lambda folder: find_root(folder, named_folders))
        self._stages = cache(lambda root: Stages(Project(root, texts or {})))
        self._neighbours = cache(lambda stages: Neighbours(stages.project))
        self._pending: list[Path] = []

    def expect(self, scripts: Iterable[Path]) -> None:
        """Say which files will be asked for, so that each is followed with what the others do."""
        self._pending += scripts

    def affected_by(self, changed: Sequence[Path]) -> list[Path]:
        """The changed code, and the scripts that use a changed module, settings file or earlier stage."""
        affected = {file for file in changed if file.suffix.lower() in CODE_SUFFIXES and file.is_file()}
        affected = {file for file in affected if file.suffix.lower() != ".md" or is_jupytext(file)}
        relevant = [file for file in changed if file in affected or file.suffix.lower() in (".py", *SETTINGS_SUFFIXES)]
        for stages in dict.fromkeys(map(self._stages_of, relevant)):
            own = [file for file in relevant if self._stages_of(file) is stages]
            self._follow(stages, [file for file in self._neighbours(stages).users(own) if file.is_file()], later=True)
            affected |= {script for script in stages.traces if not self._files(stages, script).isdisjoint(own)}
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
            self._follow(stages, [file for file in (*self._pending, script) if self._stages_of(file) is stages])
        return self._workflow(stages, script)

    def syntax_error(self, script: Path) -> InputError | None:
        """For a script with a statement that does not parse. Notebooks often hold such cells, and are excused."""
        left_out = self._stages_of(script).project.source(script).left_out
        return InputError(left_out[0], self._show(script)) if left_out and script.suffix.lower() == ".py" else None

    def _stages_of(self, file: Path) -> Stages:
        return self._stages(self._root_of(file.parent))

    @_without_collector()
    def _follow(self, stages: Stages, scripts: list[Path], later: bool = False) -> None:
        """Follow the scripts with the stages that come before them, and if asked with those that come `later`."""
        stages.add(dict.fromkeys(scripts))
        neighbours, room = self._neighbours(stages), MAX_NEIGHBOURS
        while scripts and room:
            journals = [journal for script in scripts for journal in stages.traces[script].journals]
            wanted = {name for each in journals if all_scores(each) or each.disk.written for name in each.disk.wanted}
            found = neighbours.writers(wanted)
            if later:
                found += neighbours.readers({file.name for each in journals for file in each.disk.written})
            new = [file for file in dict.fromkeys(found) if file not in stages.traces]
            scripts = sorted(new, key=partial(_distance, scripts[0]))[:room]
            room -= len(scripts)
            stages.add(scripts, NEIGHBOUR_EXPRESSIONS)

    def _files(self, stages: Stages, script: Path) -> set[Path]:
        """Every file that the trace of a script rests on."""
        return {file for stage in stages.upstream(script) for file in (stage, *stages.traces[stage].files)}

    def _workflow(self, stages: Stages, script: Path) -> Workflow:
        trace, project = stages.traces[script], stages.project
        if trace.crash:
            raise trace.crash
        later = [journal for other in stages.downstream(script) for journal in stages.traces[other].journals]
        facts = Facts(script, trace.journals, [score for journal in later for score in all_scores(journal)], self._show)
        others = sorted(self._files(stages, script) - {script})
        modules = [file for file in others if file.suffix.lower() in CODE_SUFFIXES] if facts.evaluations else []
        lost = [
            *trace.not_followed,
            *facts.lost,
            *(gap for module in modules for gap in self._unread_parts(project, module)),
        ]
        if facts.evaluations and (ends := stages.loose_end(script)):
            read, written = map(facts.places.location, ends)
            lost.append(f"the file read at {read} may be the table written at {written}, by a path that is not known")
        unparsed = [file for file in others if file in project.unparsed and facts.evaluations]
        unknown_settings = [f"{self._show(file)} does not parse, so its settings are not known" for file in unparsed]
        is_shared = bool(later) or any(script in other.files for other in stages.traces.values())
        waivers = self._waivers(project, script, shared=is_shared)
        waivers += [waiver for module in modules for waiver in self._waivers(project, module, shared=True)]
        return Workflow(
            path=self._show(script),
            fits=facts.fits,
            evaluations=facts.evaluations,
            not_checked=(*project.source(script).left_out, *lost, *unknown_settings),
            lost=tuple(lost),
            waivers=tuple(waivers),
            files=tuple(self._show(file) for file in others),
        )

    def _unread_parts(self, project: Project, module: Path) -> list[str]:
        source = project.source(module)
        problems = [getattr(source.failure, "strerror", source.failure)] if source.failure else source.left_out
        return [f"in {self._show(module)}, {problem}" for problem in problems]

    def _waivers(self, project: Project, file: Path, shared: bool) -> list[InlineWaiver]:
        cells = project.source(file).cells
        return [replace(waiver, shared=shared) for cell in cells for waiver in read_waivers(cell, self._show(file))]


def _distance(a: Path, b: Path) -> int:
    """How many folders lie between two files."""
    return len(set(a.parents) ^ set(b.parents))
