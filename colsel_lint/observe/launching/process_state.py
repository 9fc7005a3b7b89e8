"""The state of the process that a program may change, and that the audit needs as it was."""

import logging
import sys
from collections.abc import Container, Iterator
from contextlib import chdir, contextmanager, suppress
from pathlib import Path
from typing import TextIO


class ProcessState:
    """Is created before the program starts."""

    def __init__(self) -> None:
        self._folder = Path.cwd()
        self._path = list(sys.path)
        self._stdout, self._stderr = sys.stdout, sys.stderr

    @contextmanager
    def restored(self, user_files: Container[str]) -> Iterator[None]:
        """Afterwards the program gets its own state back, for the functions that it has registered with `atexit`."""
        program_state = sys.path, sys.stdout, sys.stderr
        for stream in (sys.stdout, sys.stderr):
            with suppress(AttributeError, OSError, ValueError):
                stream.flush()
        _unload_modules_that_shadow_stdlib(user_files)
        sys.path = self._path
        sys.stdout = _reopen_if_closed(self._stdout, descriptor=1)
        sys.stderr = _reopen_if_closed(self._stderr, descriptor=2)
        logging.disable()  # the program's handlers would print what our libraries log
        try:
            with chdir(self._folder):
                yield
        finally:
            logging.disable(logging.NOTSET)
            sys.stdout.flush()
            sys.path, sys.stdout, sys.stderr = program_state


def _unload_modules_that_shadow_stdlib(user_files: Container[str]) -> None:
    """Such as the program's own statistics.py."""
    for name in sys.stdlib_module_names & set(sys.modules) - {"__main__"}:
        file = getattr(sys.modules[name], "__file__", None)
        if isinstance(file, str) and file in user_files:
            del sys.modules[name]


def _reopen_if_closed(stream: TextIO, descriptor: int) -> TextIO:
    """A program may close a standard stream, or detach it to wrap it again."""
    with suppress(ValueError):
        if not stream.closed:
            return stream
    return open(descriptor, "w", closefd=False)
