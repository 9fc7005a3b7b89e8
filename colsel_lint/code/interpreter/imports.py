"""Names, and the imports that bind them. A module of the project is followed when one of its names is first used."""

import ast
import builtins
from pathlib import Path

from colsel_lint.code.interpreter.context import Frame, InterpreterState
from colsel_lint.code.interpreter.effort import Effort
from colsel_lint.code.operations.unlisted import MISSING
from colsel_lint.code.project import Project
from colsel_lint.code.state.journal import Journal
from colsel_lint.code.state.traced_values import Constant, Imported, Module, Namespace, Value, unknown
from colsel_lint.libraries import look_up
from colsel_lint.libraries.packages import is_trusted

# What these names mean in a notebook whose cell of imports is gone, or whose platform provides them.
CONVENTIONAL = {
    "np": "numpy",
    "pd": "pandas",
    "sm": "statsmodels.api",
    "smf": "statsmodels.formula.api",
    "plt": "matplotlib.pyplot",
    "sns": "seaborn",
    "stats": "scipy.stats",
    "metrics": "sklearn.metrics",
    "preprocessing": "sklearn.preprocessing",
    "spark": "pyspark.session",
    "sqlContext": "pyspark.session",
}


class Imports(InterpreterState):
    def __init__(self, project: Project, script: Path, journal: Journal, effort: Effort) -> None:
        super().__init__(project, script, journal, effort)
        self.modules: dict[Path, Namespace] = {}  # by file
        self.search_path: tuple[Path, ...] = (script.parent,)
        self.importing = 0  # modules whose top level is being followed
        self._resolving: set[tuple[Path, str]] = set()
        self.frame.scope.names |= _special_names(script, "__main__")

    def look_up_name(self, name: str) -> Value:
        scope = self.frame.scope
        while name not in scope.names and scope.parent:
            scope = scope.parent
        value = scope.names.get(name)
        if value is None:
            value = scope.names[name] = _undefined(name, scope.starred)
        return self.member(value, value.member) if type(value) is Module and value.member else value

    def import_(self, node: ast.Import) -> None:
        for alias in node.names:
            top = alias.name.partition(".")[0]
            path, place = alias.name if alias.asname else top, self._locate(alias.name, 0)
            if place and not alias.asname:
                place = (place, *place.parents)[alias.name.count(".")]
            self.bind(alias.asname or top, Module(location=place) if place else self._outside(path, 0))

    def import_from(self, node: ast.ImportFrom) -> None:
        module = node.module or ""
        place = self._locate(module, node.level)
        for alias in node.names:
            name = alias.asname or alias.name
            if alias.name != "*" and place:
                self.bind(name, Module(location=place, member=alias.name))
            elif alias.name != "*":
                self.bind(name, self._outside(f"{module}.{alias.name}", node.level))
            elif place is None:
                self.frame.scope.starred += (module.partition(".")[0] or MISSING,)
            elif file := self.project.code_file(place):
                self.take_names(file)

    def take_names(self, file: Path) -> None:
        """`from module import *`, or `%run file`."""
        source, scope = self._load(file), self.heap.change(self.frame.scope)
        scope.names |= {name: value for name, value in source.names.items() if not name.startswith("__")}
        scope.starred += source.starred

    def _locate(self, module: str, level: int) -> Path | None:
        return self.project.locate(module, level, self.frame.cell.path, self.search_path)

    def _outside(self, path: str, level: int) -> Imported:
        """A name from a library, or else from a module that the project should have and does not."""
        top = self._locate(path.partition(".")[0], 0) if not level else None
        is_missing = level or (top and self.project.code_file(top))
        return Imported(path=f"{MISSING}.{path.strip('.')}" if is_missing else path)

    def member(self, module: Module, name: str) -> Value:
        """`module.name`, which may be defined there, imported there, or a submodule."""
        place = module.location
        file = self.project.code_file(place)
        value = self._load(file).names.get(name) if file else None
        # `from . import tools` in a package's own `__init__` names the submodule, and not itself.
        if isinstance(value, Module) and value.member and (place, name) not in self._resolving:
            self._resolving.add((place, name))
            value = self.member(value, value.member)
            self._resolving.remove((place, name))
        if value is not None and not (isinstance(value, Module) and value.member):
            return value
        if submodule := self.project.submodule(place, name):
            return Module(location=submodule)
        if file and self.modules[file].starred:
            return _undefined(name, self.modules[file].starred)
        return Imported(path=f"{MISSING}.{name}")

    def set_member(self, module: Module, name: str, value: Value) -> None:
        if file := self.project.code_file(module.location):
            self.heap.change(self._load(file)).names[name] = value

    def _load(self, file: Path) -> Namespace:
        if file not in self.modules:
            scope = self.modules[file] = Namespace(names=_special_names(file, file.stem))
            self.importing += 1
            for cell in self.project.source(file).cells:
                with self.inside(Frame(cell, scope)):
                    self.journal.control = frozenset()
                    for statement in cell.tree.body:
                        self.block([statement])
            self.importing -= 1
        return self.modules[file]


def _special_names(file: Path, name: str) -> dict[str, Value]:
    return {"__name__": Constant(literal=name), "__file__": Constant(literal=file.as_posix())}


def _undefined(name: str, starred: tuple[str, ...]) -> Imported:
    """A built-in, a name from a star import, or something that was defined in a cell that is gone."""
    if hasattr(builtins, name):
        return Imported(path=f"builtins.{name}")
    if name in CONVENTIONAL:
        return Imported(path=CONVENTIONAL[name])
    listed = (f"{package}.{name}" for package in reversed(starred) if look_up(f"{package}.{name}"))
    trusted = starred and all(map(is_trusted, starred))
    path = next(listed, f"builtins.{name}" if trusted and not look_up(name) else name)
    data = unknown()
    return Imported(rows=data.rows, label=data.label, path=path)
