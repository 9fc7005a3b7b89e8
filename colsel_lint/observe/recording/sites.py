"""Tells the program's own code from its libraries, and finds the line of it that made a call."""

import linecache
import os
import sys
import sysconfig
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_OURS = Path(__file__).parents[2]
_LAUNCHER = str(_OURS / "observe" / "launching.py")  # the frames below it are not the program's
_TYPED_IN = ("<stdin>", "<python-input-", "<ipython-input-", "<doctest")


class CodeLine(NamedTuple):
    file: str  # as Python names it
    number: int
    scope: str  # the function's qualified name
    columns: tuple[int | None, int | None] = (None, None)  # tell apart the calls of one line

    @property
    def text(self) -> str:
        return linecache.getline(self.file, self.number).strip()


# The program's lines on the stack, innermost first. A helper that is called from two places has two sites.
Site = tuple[CodeLine, ...]


class OwnCode:
    """The program's own files: all that are not Python's, ours or installed."""

    def __init__(self) -> None:
        self.package: Path | None = None  # of a module that is run with -m, which may be installed
        self._libraries = [_OURS, Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("scripts"))]
        self._known: dict[str, bool] = {}
        self._lines: dict[tuple[int, int], tuple[CodeLine, CodeType]] = {}

    def __contains__(self, file: str) -> bool:
        if file not in self._known:
            self._known[file] = self._is_own(file)
        return self._known[file]

    def add(self, file: str) -> None:
        self._known[file] = True

    def _is_own(self, file: str) -> bool:
        if file.startswith("<"):
            return file.startswith(_TYPED_IN)
        path = Path(os.path.abspath(file))  # noqa: PTH100 (resolving links would ask the disk)
        if self.package and path.is_relative_to(self.package):
            return True
        return _PACKAGE_FOLDERS.isdisjoint(path.parts) and not any(map(path.is_relative_to, self._libraries))

    def defines(self, thing: object) -> bool:
        """Whether a class or function is the program's own."""
        name = getattr(thing, "__module__", None)
        file = getattr(sys.modules.get(name or ""), "__file__", None)
        return name == "__main__" or (isinstance(file, str) and file in self)

    def site(self) -> Site:
        """Empty where no code of the program is on this thread's stack."""
        lines = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and (file := frame.f_code.co_filename) != _LAUNCHER:
            # Libraries generate code under the name "<string>" too, but not in the main module.
            if file in self or (file == "<string>" and frame.f_globals.get("__name__") == "__main__"):
                lines.append(self._line(frame))
            frame = frame.f_back
        return tuple(lines)

    def _line(self, frame: FrameType) -> CodeLine:
        code, key = frame.f_code, (id(frame.f_code), frame.f_lasti)
        if key not in self._lines:
            *_, start, end = next(islice(code.co_positions(), frame.f_lasti // 2, None))
            # The code is kept, so that its id is not used again.
            self._lines[key] = CodeLine(code.co_filename, frame.f_lineno, code.co_qualname, (start, end)), code
        return self._lines[key][0]
