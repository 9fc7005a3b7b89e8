"""Which functions of a project can lead to a fit, a score or a written file. The others need not be followed.

The graph is built from the words in each definition, so it errs on the side of following a function.
"""

import ast
import re
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from colsel_lint.code.project import Project, import_statements
from colsel_lint.code.reading.cells import Cell

# Pieces of code that mark an event. Searching for plain text is many times faster than a regular expression.
_FORMATS = ("csv", "pickle", "parquet", "excel", "feather", "hdf", "json", "ipc", "stata", "sql", "gbq", "database")
WRITES = (
    *(f".to_{name}(" for name in _FORMATS),
    *(".write_csv(", ".write_parquet(", ".write_ipc(", ".write_database("),
    *(".sink_", "write_delta", "dump(", "save(", "savetxt(", "savez", "save_npz(", "save_model("),
    *("saveAsTable(", "kedro"),
)
_FITS = (".fit(", ".fit_", ".partial_fit(", ".train(", ".cv(", ".backward(", "setup(", "__run__")
_SCORES = (".predict", "_score(", ".score(", ".evaluate(", "cross_val", "_curve(", "node(")
_EVENTS = (*_FITS, *_SCORES, *WRITES)
_WORD = re.compile(r"[^\W\d]\w*")
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MODULE_CODE = ""  # the name under which a file's top-level statements are listed

_Definition = tuple[Path, str]  # a file, and a top-level name in it


class CallGraph:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._known: dict[_Definition, bool] = {}
        self._file_has_event = cache(self._search_for_event)
        self._definitions = cache(self._read_definitions)
        self._used_by = cache(self._find_used)
        self._visible_files = cache(self._find_visible_files)

    def file_matters(self, file: Path) -> bool:
        if self._file_has_event(file):
            return True
        if not any(map(self._file_has_event, self._project.closure(file))):
            return False
        return any(self.matters(file, name) for name in self._definitions(file))

    def matters(self, file: Path, name: str) -> bool:
        """Whether a top-level function or class can lead to an event. A name that is not listed is taken to."""
        start = (file, name)
        if name not in self._definitions(file):
            return True
        reached, seen = [start], {start}
        for definition in reached:
            known = self._known.get(definition)
            if known is False:
                continue
            used = None if known else self._used_by(*definition)
            if used is None:
                self._known[start] = True
                return True
            new = [other for other in used if other not in seen]
            reached += new
            seen.update(new)
        self._known |= dict.fromkeys(reached, False)
        return False

    def _search_for_event(self, file: Path) -> bool:
        return any(_has_event(cell.code) for cell in self._project.source(file).cells)

    def _find_used(self, file: Path, name: str) -> list[_Definition] | None:
        """The definitions that this one names. None if it has an event of its own."""
        text = self._definitions(file)[name]
        if _has_event(text):
            return None
        words = set(_WORD.findall(text))
        return [
            (other, word) for other in self._visible_files(file) for word in words & self._definitions(other).keys()
        ]

    def _find_visible_files(self, file: Path) -> list[Path]:
        """The files whose names a file may use: itself, its imports, and what those pass on."""
        files = [file, *self._project.imports(file)]
        for each in files:
            if each.stem == "__init__" or any("import *" in cell.code for cell in self._project.source(each).cells):
                files += [module for module in self._project.imports(each) if module not in files]
        return files

    def _read_definitions(self, file: Path) -> dict[str, str]:
        """For each top-level name, the code that runs when it is used."""
        texts: dict[str, list[str]] = {}
        for cell in self._project.source(file).cells:
            for name, text in _top_level(cell):
                texts.setdefault(name, []).append(text)
        return {name: "\n".join(parts) for name, parts in texts.items()}


def _has_event(code: str) -> bool:
    return any(event in code for event in _EVENTS)


def _top_level(cell: Cell) -> Iterator[tuple[str, str]]:
    lines = cell.code.split("\n")

    def code_of(nodes: Iterable[ast.stmt | ast.expr]) -> str:
        return "\n".join(line for node in nodes for line in lines[node.lineno - 1 : node.end_lineno])

    for statement in cell.tree.body:
        if isinstance(statement, (*_FUNCTIONS, ast.ClassDef)):
            yield statement.name, code_of(_runnable_parts(statement))
        elif not isinstance(statement, ast.Import | ast.ImportFrom):
            text = code_of([statement])
            yield from ((name, text) for name in (_MODULE_CODE, *_bound_names(statement)))
    for statement in import_statements(cell.tree.body):
        # Any other imported name is found under the same name in the file that it comes from.
        yield from ((alias.asname, alias.name) for alias in statement.names if alias.asname)
        if isinstance(statement, ast.ImportFrom):
            yield from ((alias.name, alias.name) for alias in statement.names if not alias.asname)


def _runnable_parts(node: ast.stmt) -> Iterator[ast.stmt | ast.expr]:
    """A definition without its annotations, which name many classes and call none."""
    if isinstance(node, _FUNCTIONS):
        yield from node.args.defaults
        yield from node.body
    elif isinstance(node, ast.ClassDef):
        yield from node.bases
        for member in node.body:
            yield from _runnable_parts(member)
    elif not isinstance(node, ast.AnnAssign) or node.value:
        yield node


def _bound_names(statement: ast.stmt) -> Iterator[str]:
    for node in ast.walk(statement):
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store):
            yield node.id
        elif isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            yield node.name
