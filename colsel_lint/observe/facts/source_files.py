"""The program's source files: their names as findings show them, their lines and their statements."""

import ast
import linecache
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache
from pathlib import Path

from colsel_lint.code.reading.cells import Cell
from colsel_lint.code.reading.comments import read_waivers
from colsel_lint.observe.notebook import split_cell_name
from colsel_lint.observe.recording.sites import CodeLine
from colsel_lint.plan.workflow import InlineWaiver
from colsel_lint.result import Location

LONGEST_EXCERPT = 160
SESSION = "interactive session"  # stands for code that is in no file
_KERNEL_FOLDER = "ipykernel_"  # Jupyter names each cell as a file in there

Statement = tuple[str, int | None, int]  # the shown path, the cell, and the first line


class Sources:
    def __init__(self, files: Iterable[str], show: Callable[[Path], str]) -> None:
        self._show = show
        self._texts = {file: "".join(linecache.getlines(file)) for file in files}
        self._names = {shown_name(file, show): file for file in self._texts}
        self._first_lines = cache(self._first_lines_of)
        self.location = cache(self._location)

    def mentions(self, name: str) -> bool:
        """Reading an attribute leaves no trace in a run, so its name in the source has to do."""
        return any(name in text or not text for text in self._texts.values())

    def _location(self, line: CodeLine) -> Location:
        path, cell = shown_name(line.file, self._show)
        text = line.text
        excerpt = text if len(text) <= LONGEST_EXCERPT else text[: LONGEST_EXCERPT - 1] + "…"
        return Location(path, line.number, cell, excerpt=excerpt or None)

    def statement(self, location: Location) -> Statement:
        """Equal for all the lines of a statement, on any of which a call may be said to be."""
        file = self._names.get((location.path, location.cell))
        first_lines = self._first_lines(file) if file else {}
        return location.path, location.cell, first_lines.get(location.line, location.line)

    def was_run(self, location: Location) -> bool:
        return (location.path, location.cell) in self._names

    def files(self) -> list[Path]:
        """Those that are on disk."""
        paths = (Path(split_cell_name(file)[0]) for (shown, _), file in self._names.items() if shown != SESSION)
        return list(dict.fromkeys(path.absolute() for path in paths))

    def waivers(self) -> tuple[InlineWaiver, ...]:
        """One run may pass through only a part of a file, so it cannot call these unused."""
        found: list[InlineWaiver] = []
        for (shown, number), file in self._names.items():
            text = self._texts[file]
            if "colsel-lint" in text and (tree := _parsed(text)):
                found += read_waivers(Cell(Path(file), number, text.split("\n"), text, tree), shown)
        return tuple(replace(waiver, shared=True) for waiver in found)

    def _first_lines_of(self, file: str) -> dict[int, int]:
        tree = _parsed(self._texts[file]) or ast.Module([], [])
        first_lines = {}
        for node in ast.walk(tree):  # outer statements come first, and inner ones overwrite their lines
            if isinstance(node, ast.stmt):
                first_lines.update(dict.fromkeys(range(node.lineno, (node.end_lineno or node.lineno) + 1), node.lineno))
        return first_lines


def shown_name(file: str, show: Callable[[Path], str]) -> tuple[str, int | None]:
    """The path by which findings know a file that Python names so, and the cell if it is a notebook's."""
    name, cell = split_cell_name(file)
    if name.startswith("<") or Path(name).parent.name.startswith(_KERNEL_FOLDER):
        return SESSION, None
    return show(Path(name)), cell


def _parsed(text: str) -> ast.Module | None:
    try:
        return ast.parse(text)
    except (SyntaxError, ValueError):  # a cell with Jupyter's syntax
        return None
