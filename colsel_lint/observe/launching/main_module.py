"""Sets up `__main__`, `sys.argv` and `sys.path` as Python does for a script or a module, or Jupyter for a notebook."""

import builtins
import importlib.util
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Literal

from colsel_lint.errors import InputError
from colsel_lint.observe.launching.notebook_cells import read_notebook
from colsel_lint.observe.recording.call_sites import UserCode


@dataclass(frozen=True)
class Program:
    kind: Literal["script", "module", "notebook"]
    name: str  # as the user typed it
    arguments: Sequence[str] = ()


class CannotStart(InputError):
    """Tells our own refusal apart from an InputError that the program raises, if it uses colsel-lint itself."""


class MainModule:
    def __init__(self, program: Program, user_code: UserCode) -> None:
        self.module = ModuleType("__main__")
        self.file: Path | None = None  # where the program starts, once that is known
        self.skipped: Sequence[str] = ()  # a sentence for each part of a notebook that only Jupyter can run
        self._program = program
        self._user_code = user_code

    def compile(self) -> Iterator[CodeType]:
        """The program's code. That of a notebook comes cell by cell, since a later cell may not compile."""
        vars(self.module)["__builtins__"] = builtins
        if sys.version_info < (3, 14):
            self.module.__annotations__ = {}
        sys.argv = [self._program.name, *self._program.arguments]
        sys.path = list(sys.path) if sys.flags.safe_path else sys.path[1:]  # the first entry is our own script's folder
        prepare = {"script": self._script, "module": self._module, "notebook": self._notebook}[self._program.kind]
        for filename, source in prepare():
            self._user_code.add(filename)
            yield compile(source, filename, "exec", dont_inherit=True)

    def _script(self) -> Sequence[tuple[str, str | bytes]]:
        self.file = Path(self._program.name).absolute()
        if self.file.is_dir():
            self.file /= "__main__.py"
        filename, source = str(self.file), _read(self.file, self._program.name)
        _put_first_on_path(self.file.resolve().parent)
        vars(self.module).update(__file__=filename, __cached__=None, __loader__=SourceFileLoader("__main__", filename))
        return [(filename, source)]

    def _module(self) -> Sequence[tuple[str, str | bytes]]:
        name = self._program.name
        _put_first_on_path(Path.cwd())
        sys.argv[0] = "-m"  # as Python sets it while it looks for the module
        if folders := _find_module(name.partition(".")[0]).submodule_search_locations:
            self._user_code.package = Path(next(iter(folders)))
        spec = _find_module(name)
        if spec.submodule_search_locations is not None:
            spec = _find_module(f"{name}.__main__")
        if not isinstance(spec.loader, SourceFileLoader) or spec.origin is None:
            raise CannotStart(f"the module {name} has no Python source")
        self.file = Path(spec.origin)
        sys.argv[0] = spec.origin
        vars(self.module).update(
            __file__=spec.origin, __cached__=spec.cached, __loader__=spec.loader, __package__=spec.parent, __spec__=spec
        )
        return [(spec.origin, _read(self.file, self.file.name))]

    def _notebook(self) -> Sequence[tuple[str, str | bytes]]:
        self.file = Path(self._program.name).absolute()
        try:
            cells, self.skipped = read_notebook(self.file, self._program.name)
        except InputError as error:
            raise CannotStart(error.problem, error.path) from None
        os.chdir(self.file.parent)
        _put_first_on_path(self.file.parent)
        os.environ.setdefault("MPLBACKEND", "agg")  # a window would wait to be closed
        vars(self.module)["display"] = _display
        return list(cells.items())


def _find_module(name: str) -> ModuleSpec:
    """Imports the packages above the module, as Python does. An error in those is the program's."""
    try:
        spec = importlib.util.find_spec(name) if all(name.split(".")) else None
    except ModuleNotFoundError as error:
        is_parent_missing = f"{name}.".startswith(f"{error.name}.")
        if not is_parent_missing:
            raise
        spec = None
    if spec is None:
        raise CannotStart(f"there is no module named {name}")
    return spec


def _read(file: Path, shown: str) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise CannotStart(f"cannot be read: {error.strerror}", shown) from None


def _put_first_on_path(folder: Path) -> None:
    if sys.flags.safe_path:
        return
    sys.path.insert(0, str(folder))
    for file in folder.glob("*.py"):  # a module that only we have loaded must not hide the program's own
        spec = getattr(sys.modules.get(file.stem), "__spec__", None)
        if spec and spec.has_location and file.stem != "__main__":
            del sys.modules[file.stem]


def _display(*values: object, **_options: object) -> None:
    """Stands in for Jupyter's `display`."""
    for value in values:
        print(value)
