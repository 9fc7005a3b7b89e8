"""Follows the scripts of one project, each after those whose files it reads."""

import ast
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path

from colsel_lint.code.interpreter.effort import Effort
from colsel_lint.code.interpreter.statements import Interpreter
from colsel_lint.code.limits import MAX_EXPRESSIONS, OutOfExpressions, TooMuch
from colsel_lint.code.operations.estimators import LEARNERS
from colsel_lint.code.project import Project
from colsel_lint.code.state.decisions import Decisions
from colsel_lint.code.state.disk import Disk, FileName, Written, steps_in
from colsel_lint.code.state.journal import Journal
from colsel_lint.code.state.rows import is_traced
from colsel_lint.code.state.values import Site

WRITES = (
    r"\.(?:to|write|sink)_(?:csv|pickle|parquet|excel|feather|hdf|json|ipc|stata)\("
    r"|dump\(|\bsave(?:txt|z\w*|_npz|_model)?\(|write_delta|kedro"
)
FITS = r"fit(?:_\w+)?\(|\.(?:train|cv)\(|cross_val|learning_curve|permutation_test|\.backward\(|pycaret|__run__"
# Most files in a project neither fit, predict nor write, and need not be followed unless they use one that does.
MIGHT_MATTER = re.compile(rf"{FITS}|{WRITES}|\.predict\w*\(|score\(|\.evaluate\(")


@dataclass(eq=False)
class Trace:
    """What following one script gave."""

    journals: list[Journal] = field(default_factory=list)  # one for each way through it
    not_followed: dict[str, None] = field(default_factory=dict)
    files: set[Path] = field(default_factory=set)  # the modules and settings that it used
    called: set[ast.AST] = field(default_factory=set)
    crash: Exception | None = None

    @cached_property
    def sources(self) -> set[Path]:
        """The scripts whose files it read."""
        return {script for journal in self.journals for script in journal.disk.sources}

    @cached_property
    def outputs(self) -> set[FileName]:
        return {file.name for journal in self.journals for file in journal.disk.written}

    def ways(self) -> list[list[Written]]:
        """What it writes, once for each way through it that makes a difference to that."""
        distinct = {tuple(map(_signature, journal.disk.written)): journal.disk.written for journal in self.journals}
        return [written for written in distinct.values() if written]


def _signature(file: Written) -> object:
    steps = frozenset(
        (step.name, step.site.line, len(step.rows and step.rows[0].cuts)) for step in steps_in(file.value)
    )
    return file.site.line, steps, tuple(len(part.cuts) for part in file.value.rows)


class Stages:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.traces: dict[Path, Trace] = {}
        self._effort = Effort()
        self._most: dict[Path, int] = {}  # expressions that each script may take
        self._joined: dict[Path, list[Trace]] = {}  # the traces whose files each script was last given
        self._matters = cache(self._might_matter)

    def add(self, scripts: Iterable[Path], most: int = MAX_EXPRESSIONS) -> None:
        """Follow these scripts alone, and then again any script that reads what another one wrote."""
        for script in self._importers_first([script for script in scripts if script not in self.traces]):
            self._most[script] = most
            self.traces[script] = self._follow(script, {})
        writers = {script: self._writers_for(script) for script in self.traces}
        done: dict[Path, list[list[Written]]] = {}
        for script in _dependencies_first(writers):
            earlier = {writer: done[writer] for writer in writers[script] if done.get(writer)}
            if earlier and self._joined.get(script) != (versions := [self.traces[writer] for writer in earlier]):
                self._joined[script] = versions
                self.traces[script] = self._follow(script, earlier)
            done[script] = self.traces[script].ways()

    def upstream(self, script: Path) -> set[Path]:
        """The script, and all whose files reach it."""
        found = [script]
        for each in found:
            found += self.traces[each].sources.difference(found)
        return set(found)

    def downstream(self, script: Path) -> list[Path]:
        """The other scripts that its files reach."""
        if not self.traces[script].outputs:
            return []
        return [other for other in self.traces if other != script and script in self.upstream(other)]

    def loose_end(self, script: Path) -> tuple[Site, Site] | None:
        """Where the script reads a table, and where another writes a prepared one that nothing is seen to read.

        They may be the same file if one of the two names is known only at run time.
        """
        reads = [read for journal in self.traces[script].journals for read in journal.disk.unjoined]
        disks = [(other, journal.disk) for other, trace in self.traces.items() for journal in trace.journals if reads]
        taken = {site for _, disk in disks for site in disk.taken}
        for file in (file for other, disk in disks if other != script for file in disk.written):
            is_prepared = is_traced(file.value.rows) and any(step.role in LEARNERS for step, _ in file.value.fits)
            if is_prepared and file.site._replace(caller=None) not in taken:
                for name, site in reads:
                    if name.is_unknown or file.name.is_unknown:
                        return site, file.site
        return None

    def _importers_first(self, scripts: Sequence[Path]) -> list[Path]:
        """A module comes after its users, so that their calls of its functions are known by then."""
        users: dict[Path, list[Path]] = {script: [] for script in scripts}
        for script in scripts:
            for module in self.project.imports(script):
                users.get(module, []).append(script)
        return _dependencies_first(users)

    def _writers_for(self, script: Path) -> list[Path]:
        wanted = {name for journal in self.traces[script].journals for name in journal.disk.wanted}
        others = (other for other in self.traces if wanted and other != script)
        return [other for other in others if any(a.may_be(b) for a in wanted for b in self.traces[other].outputs)]

    def _might_matter(self, file: Path) -> bool:
        return any(MIGHT_MATTER.search(cell.code) for cell in self.project.source(file).cells)

    def _follow(self, script: Path, earlier: Mapping[Path, Sequence[Sequence[Written]]]) -> Trace:
        trace = Trace()
        if not self.project.source(script).cells or not any(map(self._matters, self.project.closure(script))):
            return trace
        others = [each.called for other, each in self.traces.items() if other != script]
        # What nothing calls is worth following only close to code that fits. Further off, it is a library's own code.
        imported = self.project.imports(script)
        exported = [file for each in imported if each.stem == "__init__" for file in self.project.imports(each)]
        near_a_fit = any(map(self._matters, (script, *imported, *exported)))
        decisions = Decisions()
        folder = script.parent.relative_to(self.project.root).as_posix().removeprefix(".")
        length = sum(len(cell.code) for cell in self.project.source(script).cells)
        allowance = budget = min(
            self._effort.allowance(length), self._most[script]
        )  # all the ways through a script share it
        for _ in decisions.runs():
            disk = Disk(self.project.root, folder, decisions, earlier)
            journal = Journal(disk, lambda spelt: self._settings(spelt, script, trace))
            interpreter = Interpreter(self.project, script, journal, self._effort, budget)
            trace.journals.append(journal)
            stopped = _run(interpreter, others if near_a_fit else None, trace, allowance)
            trace.files |= interpreter.modules.keys()
            trace.called |= interpreter.called
            budget = interpreter.budget
            if stopped or not (journal.scores or journal.predictions or journal.traced_fits or disk.written):
                break
        self._effort.left -= allowance - budget
        return trace

    def _settings(self, spelt: str, script: Path, trace: Trace) -> object:
        files = self.project.matching(spelt, script)
        trace.files.update(files)
        contents = [self.project.settings(file) for file in files]
        if len(contents) == 1:
            return contents[0]
        return {
            key: value for content in contents if isinstance(content, dict) for key, value in content.items()
        } or None


def _run(interpreter: Interpreter, called_elsewhere: list[set[ast.AST]] | None, trace: Trace, allowance: int) -> bool:
    """Returns whether it had to stop before the end."""
    try:
        interpreter.run_script()
        if called_elsewhere is not None:
            interpreter.run_uncalled(called_elsewhere)
    except TooMuch as reason:
        trace.not_followed[str(reason)] = None
    except OutOfExpressions:
        trace.not_followed[str(TooMuch(allowance, "expressions"))] = None
    except RecursionError:
        trace.not_followed["the rest was not followed: it is nested too deeply"] = None
    except Exception as error:  # a fault of ours in one script must not hide the others
        trace.crash = error
    else:
        trace.not_followed |= interpreter.not_followed
        return False
    return True


def _dependencies_first(needs: Mapping[Path, Sequence[Path]]) -> list[Path]:
    """Unlike graphlib's order, this one exists for cycles too, which both imports and files can form."""
    ordered: dict[Path, None] = {}
    entered: set[Path] = set()
    pending = [(script, False) for script in reversed(list(needs))]
    while pending:
        script, is_ready = pending.pop()
        if is_ready:
            ordered[script] = None
        elif script not in entered:
            entered.add(script)
            pending += [(script, True), *((other, False) for other in reversed(needs[script]))]
    return list(ordered)
