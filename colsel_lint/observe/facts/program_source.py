"""The program's source: the names under which findings show its files, and their lines and statements."""

import ast
import linecache
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from colsel_lint.code.reading.cells import Cell
from colsel_lint.code.reading.comments import read_waivers
from colsel_lint.code.reading.repair import Parsed, parse
from colsel_lint.observe.facts.ipython_history import IPythonHistory
from colsel_lint.observe.launching.notebook_cells import split_cell_name
from colsel_lint.observe.recording.call_sites import CodeLine
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.plan.workflow import InlineWaiver
from colsel_lint.result import Location

MAX_EXCERPT_LENGTH = 160
SESSION = "interactive session"  # the name of code that is in no file
_KERNEL_FOLDER = "ipykernel_"  # Jupyter names each cell as if it were a file in such a folder


class Statement(NamedTuple):
    """Equal for all the lines of one statement. The run and the trace may place one call on different ones."""

    path: str
    cell: int | None
    first_line: int


@dataclass
class SourceUnit:
    """A file or a cell."""

    shown: str
    cell: int | None
    text: str  # empty if it is not known
    file: Path | None = None
    line_offset: int = 0  # from Python's line numbers to those of the text

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    @cached_property
    def parsed(self) -> Parsed:
        return parse(self.lines)

    @cached_property
    def first_lines(self) -> dict[int, int]:
        """For each line, the first one of its innermost statement."""
        first_lines = {}
        for node in ast.walk(self.parsed.tree):  # outer statements come first, and inner ones overwrite their lines
            if isinstance(node, ast.stmt):
                for line in range(node.lineno, (node.end_lineno or node.lineno) + 1):
                    first_lines[line] = node.lineno
        return first_lines


class ProgramSource:
    """`show` gives the name of a path in findings."""

    def __init__(self, log: RunLog, show: Callable[[Path], str]) -> None:
        self.history = IPythonHistory.current()
        self.unit_of = cache(self._unit_of)
        self.location = cache(self._location)
        self._show = show
        self._lines_run = list(dict.fromkeys(line for site in log.sites for line in site))
        files = dict.fromkeys([*(line.file for line in self._lines_run), *log.user_files])
        self._units = {(unit.shown, unit.cell): unit for unit in map(self.unit_of, files)}

    @cached_property
    def statements_run(self) -> set[Statement]:
        """Those that led to a watched call."""
        return set(map(self.statement_at, self._lines_run))

    def mentions(self, name: str) -> bool:
        """Reading an attribute leaves no record in a run, so its name in the source has to stand for that."""
        return any(name in unit.text or not unit.text for unit in self._units.values())

    def statement(self, location: Location) -> Statement:
        unit = self._units.get((location.path, location.cell))
        first_line = unit.first_lines.get(location.line, location.line) if unit else location.line
        return Statement(location.path, location.cell, first_line)

    def statement_at(self, line: CodeLine) -> Statement:
        return self.statement(self.location(line))

    def was_loaded(self, location: Location) -> bool:
        return (location.path, location.cell) in self._units

    def files_on_disk(self) -> list[Path]:
        return list(dict.fromkeys(unit.file for unit in self._units.values() if unit.file))

    def waivers(self) -> tuple[InlineWaiver, ...]:
        """They are marked as shared: a run may pass through only a part of a file, so it cannot call one unused."""
        waivers: list[InlineWaiver] = []
        for unit in self._units.values():
            if "colsel-lint" in unit.text:
                cell = Cell(unit.file or Path(SESSION), unit.cell, unit.lines, unit.parsed.code, unit.parsed.tree)
                waivers += read_waivers(cell, unit.shown)
        return tuple(replace(waiver, shared=True) for waiver in waivers)

    def _unit_of(self, file: str) -> SourceUnit:
        if self.history and (found := self.history.cell_of(file)):
            number, line_offset = found
            return SourceUnit(SESSION, number, self.history.cells[number], line_offset=line_offset)
        text = "".join(linecache.getlines(file))
        name, cell = split_cell_name(file)
        if name.startswith("<") or Path(name).parent.name.startswith(_KERNEL_FOLDER):
            return SourceUnit(SESSION, None, text)
        return SourceUnit(self._show(Path(name)), cell, text, Path(name).absolute())

    def _location(self, line: CodeLine) -> Location:
        unit = self.unit_of(line.file)
        number = line.number + unit.line_offset
        excerpt = unit.lines[number - 1].strip() if number <= len(unit.lines) else ""
        if len(excerpt) > MAX_EXCERPT_LENGTH:
            excerpt = excerpt[: MAX_EXCERPT_LENGTH - 1] + "…"
        return Location(unit.shown, number, unit.cell, excerpt=excerpt or None)
