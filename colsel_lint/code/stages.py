"""Follows the scripts of one project, each after those whose files it reads."""

import ast
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatch
from functools import cached_property, partial
from pathlib import Path

from colsel_lint.code.analysis_limits import MAX_EXPRESSIONS, LimitPassed
from colsel_lint.code.call_graph import CallGraph
from colsel_lint.code.interpreter.effort import Effort, ProjectEffort
from colsel_lint.code.interpreter.statements import Interpreter
from colsel_lint.code.operations.estimators import LEARNERS
from colsel_lint.code.project import Project
from colsel_lint.code.state.combine import holds_data
from colsel_lint.code.state.decisions import Decisions
from colsel_lint.code.state.disk import Disk, Outputs, WrittenFile, steps_in
from colsel_lint.code.state.file_names import FileName
from colsel_lint.code.state.journal import Journal
from colsel_lint.code.state.rows import is_traced
from colsel_lint.code.state.traced_values import PLACEHOLDER, Function, Site

_TEST_FILES = ("test_*.py", "*_test.py", "conftest.py")  # as pytest names them


@dataclass(eq=False)
class Trace:
    """The result of following one script."""

    journals: list[Journal] = field(default_factory=list)  # one for each way through it
    not_followed: dict[str, None] = field(default_factory=dict)  # sentences, in order
    files: set[Path] = field(default_factory=set)  # the modules, settings and command files that it used
    called: set[ast.AST] = field(default_factory=set)
    crash: Exception | None = None

    @cached_property
    def source_scripts(self) -> set[Path]:
        """The scripts whose files it read."""
        return {script for journal in self.journals for script in journal.disk.source_scripts}

    @cached_property
    def input_names(self) -> set[FileName]:
        return {name for journal in self.journals for name in journal.disk.inputs}

    @cached_property
    def output_names(self) -> set[FileName]:
        return {file.name for journal in self.journals for file in journal.disk.written}

    @cached_property
    def outputs(self) -> Outputs:
        distinct = {tuple(map(_signature, journal.disk.written)): journal.disk.written for journal in self.journals}
        return [files for files in distinct.values() if files]


def _signature(file: WrittenFile) -> Hashable:
    """Equal for two files that would give a later stage the same findings."""
    steps = frozenset(
        (step.name, step.site.line, len(step.rows[0].cuts) if step.rows else 0) for step in steps_in(file.value)
    )
    cuts = tuple(len(part.cuts) for part in file.value.rows)
    return PLACEHOLDER.sub("", file.name.text), file.site.line, steps, cuts


class Stages:
    def __init__(self, project: Project) -> None:
        self.project = project
        self.traces: dict[Path, Trace] = {}
        self._graph = CallGraph(project)
        self._effort = ProjectEffort()
        self._expression_limits: dict[Path, int] = {}
        self._joined_with: dict[Path, list[Trace]] = {}  # the traces whose files each script was last given

    def add(self, scripts: Iterable[Path], max_expressions: int | None = None) -> None:
        """Follow these scripts alone, and then again any script that reads what another one wrote."""
        for script in self._importers_first([script for script in scripts if script not in self.traces]):
            self._expression_limits[script] = max_expressions or MAX_EXPRESSIONS
            self.traces[script] = self._follow(script, {})

        writers = {script: self._writers_for(script) for script in self.traces}
        finished: dict[Path, Trace] = {}
        for script in _dependencies_first(writers):
            earlier = {writer: finished[writer] for writer in writers[script] if writer in finished}
            if earlier and self._joined_with.get(script) != list(earlier.values()):
                self._joined_with[script] = list(earlier.values())
                self.traces[script] = self._follow(script, {writer: each.outputs for writer, each in earlier.items()})
            if self.traces[script].outputs:
                finished[script] = self.traces[script]

    def upstream(self, script: Path) -> set[Path]:
        """The script, and all whose files reach it."""
        found = [script]
        for each in found:
            found += self.traces[each].source_scripts.difference(found)
        return set(found)

    def downstream(self, script: Path) -> list[Path]:
        """The other scripts that its files reach."""
        if not self.traces[script].output_names:
            return []
        return [other for other in self.traces if other != script and script in self.upstream(other)]

    def possible_link(self, script: Path) -> tuple[Site, Site] | None:
        """Where the script reads a table, and where another writes a prepared one that may be the same.

        That is so if one of the two names is known only at run time, or if both are in a database, where a view or a
        query that is not in the code may lead from one table to another.
        """
        reads = [read for journal in self.traces[script].journals for read in journal.disk.raw_inputs]
        if not reads:
            return None
        for writer, file in self._unread_prepared_files(script):
            for name, site in reads:
                if name.in_database != file.name.in_database:
                    continue
                writer_reads_it_too = any(name.may_be(other) for other in writer.input_names)
                if name.is_unknown or file.name.is_unknown or (name.in_database and not writer_reads_it_too):
                    return site, file.site
        return None

    def _unread_prepared_files(self, reader: Path) -> list[tuple[Trace, WrittenFile]]:
        """The tables with a fitted step that other scripts write, and that no script is seen to read."""
        journals = [(trace, journal) for trace in self.traces.values() for journal in trace.journals]
        read = {site for _, journal in journals for site in journal.disk.writes_read}
        return [
            (trace, file)
            for trace, journal in journals
            for file in journal.disk.written
            if trace is not self.traces[reader] and _is_prepared(file) and file.site._replace(caller=None) not in read
        ]

    def _importers_first(self, scripts: Sequence[Path]) -> list[Path]:
        """A module comes after its users, so that their calls of its functions are known by then."""
        users: dict[Path, list[Path]] = {script: [] for script in scripts}
        for script in scripts:
            for module in self.project.imports(script):
                if module in users:
                    users[module].append(script)
        return _dependencies_first(users)

    def _writers_for(self, script: Path) -> list[Path]:
        inputs = self.traces[script].input_names
        if not inputs:
            return []
        return [
            other
            for other, trace in self.traces.items()
            if other != script and any(name.may_be(output) for output in trace.output_names for name in inputs)
        ]

    def _follow(self, script: Path, earlier_stages: Mapping[Path, Outputs]) -> Trace:
        trace = Trace()
        cells = self.project.source(script).cells
        if not cells or not self._graph.file_matters(script):
            return trace
        length = sum(len(cell.code) for cell in cells)
        effort = Effort(length, self._expression_limits[script], self._effort)
        decisions = Decisions()
        for _ in decisions.runs():
            journal = self._new_journal(script, trace, decisions, earlier_stages)
            trace.journals.append(journal)
            interpreter = Interpreter(self.project, script, journal, effort)
            has_finished = self._run(interpreter, trace)
            trace.files |= interpreter.modules.keys()
            trace.called |= interpreter.called
            # Every run enters every arm, so where one has no result the others have none either.
            has_results = (
                journal.scores or journal.predictions or any(holds_data(file.value) for file in journal.disk.written)
            )
            if not (has_finished and has_results):
                break
        return trace

    def _new_journal(
        self, script: Path, trace: Trace, decisions: Decisions, earlier_stages: Mapping[Path, Outputs]
    ) -> Journal:
        def settings(path: str) -> object:
            files = self.project.settings_files(path, script)
            trace.files.update(files)
            return _merged([self.project.settings(file) for file in files])

        def command_line() -> Sequence[str] | None:
            commands = self.project.commands_for(script)
            if not commands:
                return None
            trace.files.update(file for command in commands for file in command.sources if self.project.holds(file))
            distinct = list(dict.fromkeys(command.arguments for command in commands))
            return distinct[decisions.choose("command line", len(distinct))]

        folder = script.parent.relative_to(self.project.root).as_posix().removeprefix(".")
        return Journal(Disk(self.project.root, folder, decisions, earlier_stages), decisions, settings, command_line)

    def _run(self, interpreter: Interpreter, trace: Trace) -> bool:
        """Returns whether it reached the end."""
        try:
            interpreter.run_script()
            if not _is_unit_test_file(interpreter):
                interpreter.run_uncalled(partial(self._is_entry_point, interpreter.script))
        except LimitPassed as limit:
            trace.not_followed[str(limit)] = None
        except RecursionError:
            trace.not_followed["the rest was not followed: it is nested too deeply"] = None
        except Exception as error:  # a fault of ours in one script must not hide the others
            trace.crash = error
        else:
            trace.not_followed |= interpreter.not_followed
            return True
        return False

    def _is_entry_point(self, script: Path, function: Function) -> bool:
        """Whether a function that its own script does not call is worth following with unknown arguments."""
        if not self._graph.matters(function.cell.path, function.name.partition(".")[0]):
            return False
        return not any(function.node in trace.called for other, trace in self.traces.items() if other != script)


def _is_unit_test_file(interpreter: Interpreter) -> bool:
    """The scores in unit tests are not results. A script named test_model.py that runs by itself is still followed."""
    script = interpreter.script
    has_tests = any(function.name.rpartition(".")[2].startswith("test") for function in interpreter.defined.values())
    return any(fnmatch(script.name, pattern) for pattern in _TEST_FILES) and (has_tests or script.stem == "conftest")


def _is_prepared(file: WrittenFile) -> bool:
    return is_traced(file.value.rows) and any(step.role in LEARNERS for step, _ in file.value.fits)


def _merged(contents: list[object]) -> object:
    """The content of one settings file, or the top-level keys of several."""
    if len(contents) == 1:
        return contents[0]
    merged = {key: value for content in contents if isinstance(content, dict) for key, value in content.items()}
    return merged or None


def _dependencies_first(dependencies: Mapping[Path, Sequence[Path]]) -> list[Path]:
    """A depth-first order. Unlike graphlib's, it exists for cycles too, which both imports and files can form."""
    ordered: dict[Path, None] = {}
    entered: set[Path] = set()
    pending = [(script, False) for script in reversed(list(dependencies))]
    while pending:
        script, is_ready = pending.pop()
        if is_ready:
            ordered[script] = None
        elif script not in entered:
            entered.add(script)
            pending.append((script, True))
            pending += [(other, False) for other in reversed(dependencies[script])]
    return list(ordered)
