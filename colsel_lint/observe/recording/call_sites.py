"""Tells the user's code from libraries, and finds the lines of it that led to a call."""

import os
import sys
import sysconfig
from itertools import islice
from pathlib import Path
from types import CodeType, FrameType
from typing import NamedTuple

_PACKAGE_FOLDERS = {"site-packages", "dist-packages"}
_OUR_FOLDER = Path(__file__).parents[2]
_LAUNCHER = str(_OUR_FOLDER / "observe" / "launching" / "program.py")  # its callers are not part of the program
_INTERACTIVE_FILES = ("<stdin>", "<python-input-", "<ipython-input-", "<doctest")
_BYTES_PER_INSTRUCTION = 2


class CodeLine(NamedTuple):
    file: str  # as Python names it
    number: int
    scope: str  # the qualified name of the function
    columns: tuple[int | None, int | None] = (None, None)  # these tell apart several calls on one line


# The user's lines on the stack, innermost first. A helper that is called from two places therefore has two sites.
Site = tuple[CodeLine, ...]


class UserCode:
    """The user's files: all that are neither installed nor part of Python or of colsel-lint."""

    def __init__(self) -> None:
        self.package: Path | None = None  # of a module that is run with -m, which counts even if it is installed
        self._library_folders = [_OUR_FOLDER, Path(sysconfig.get_path("stdlib")), Path(sysconfig.get_path("scripts"))]
        self._is_user_file: dict[str, bool] = {}
        self._lines: dict[tuple[int, int], tuple[CodeLine, CodeType]] = {}

    def __contains__(self, file: str) -> bool:
        if file not in self._is_user_file:
            self._is_user_file[file] = self._classify(file)
        return self._is_user_file[file]

    def add(self, file: str) -> None:
        self._is_user_file[file] = True

    def defines(self, class_or_function: object) -> bool:
        module = getattr(class_or_function, "__module__", None)
        file = getattr(sys.modules.get(module or ""), "__file__", None)
        return module == "__main__" or (isinstance(file, str) and file in self)

    def current_site(self) -> Site:
        """Empty if no user code is on this thread's stack."""
        lines = []
        frame: FrameType | None = sys._getframe(1)
        while frame is not None and frame.f_code.co_filename != _LAUNCHER:
            file = frame.f_code.co_filename
            # `python -c` names its code "<string>". So do libraries that generate code, but not in the main module.
            if file in self or (file == "<string>" and frame.f_globals.get("__name__") == "__main__"):
                lines.append(self._line_of(frame))
            frame = frame.f_back
        return tuple(lines)

    def _classify(self, file: str) -> bool:
        if file.startswith("<"):
            return file.startswith(_INTERACTIVE_FILES)
        path = Path(os.path.abspath(file))  # noqa: PTH100 (resolving links would read the disk)
        if self.package and path.is_relative_to(self.package):
            return True
        is_installed = not _PACKAGE_FOLDERS.isdisjoint(path.parts)
        return not is_installed and not any(map(path.is_relative_to, self._library_folders))

    def _line_of(self, frame: FrameType) -> CodeLine:
        code = frame.f_code
        key = (id(code), frame.f_lasti)
        if key not in self._lines:
            instruction = frame.f_lasti // _BYTES_PER_INSTRUCTION
            *_, start, end = next(islice(code.co_positions(), instruction, None))
            line = CodeLine(code.co_filename, frame.f_lineno, code.co_qualname, (start, end))
            self._lines[key] = line, code  # keeping the code stops Python from reusing its id
        return self._lines[key][0]
