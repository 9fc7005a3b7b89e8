"""Runs the program under watch, and then the audit, however the program ends."""

import importlib.util
import os
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from colsel_lint.observe.launching import main_module
from colsel_lint.observe.launching.main_module import CannotStart, MainModule, Program
from colsel_lint.observe.launching.process_state import ProcessState
from colsel_lint.observe.recording.call_sites import UserCode
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.watcher import Watcher

_EXIT_INCOMPLETE = 2
_LAUNCHING_FILES = (__file__, main_module.__file__, getattr(importlib.util, "__file__", ""), "<frozen importlib.util>")


@dataclass(frozen=True)
class ProgramEnd:
    file: Path | None  # where the program starts
    skipped: Sequence[str]  # a sentence for each part of a notebook that only Jupyter can run
    failure: str | None  # such as "raised KeyError"


def run_program(program: Program, log: RunLog, audit: Callable[[ProgramEnd], int]) -> int:
    """Runs the program and then `audit`, whose exit code it returns."""
    state_before = ProcessState()
    watcher, main = Watcher(log), MainModule(program, log.user_code)
    process, real_exit = os.getpid(), os._exit

    def run_audit(failure: str | None) -> int:
        log.variables = dict(vars(main.module))
        with state_before.restored(log.user_files):
            return audit(ProgramEnd(main.file, main.skipped, failure))

    def audit_and_exit(status: int) -> None:
        """The real `os._exit` would end our process too, with an exit code that looks like a verdict."""
        if os.getpid() == process:
            os._exit = real_exit
            watcher.__exit__()
            try:
                status = run_audit(_failure_of_exit(status))
            except BaseException as error:
                print(f"error: {error}", file=sys.stderr)
                status = _EXIT_INCOMPLETE
        real_exit(status)

    os._exit = audit_and_exit  # type: ignore[assignment]
    try:
        failure = _execute(main, watcher, is_notebook=program.kind == "notebook")
    finally:
        os._exit = real_exit
    if os.getpid() != process:  # a forked child has reached the end of the program too
        return 1 if failure else 0
    return run_audit(failure)


def _execute(main: MainModule, watcher: Watcher, is_notebook: bool) -> str | None:
    """Returns how the program failed, if it did. Its own error is printed as it would be without us."""
    try:
        with watcher:
            watcher.log.user_files.clear()  # so far it holds only our own script, which may be a link from anywhere
            try:
                for code in main.compile():
                    sys.modules["__main__"] = main.module
                    exec(code, vars(main.module))
            finally:
                _join_user_threads(watcher.log.user_code)
    except SystemExit as stop:
        if stop.code is None or isinstance(stop.code, int):
            return _failure_of_exit(stop.code)
        print(stop.code, file=sys.stderr)
        return "exited with a message"
    except (CannotStart, KeyboardInterrupt):
        raise
    except BaseException as error:
        _print_error(error, is_notebook)
        return f"raised {type(error).__name__}"
    return None


def _failure_of_exit(status: int | None) -> str | None:
    return f"exited with status {status}" if status else None


def _join_user_threads(user_code: UserCode) -> None:
    """Python waits for the program's threads before it exits. A library's idle workers would never end."""
    for thread in threading.enumerate():
        work = vars(thread).get("_target") or type(thread)
        if not thread.daemon and thread is not threading.current_thread() and user_code.defines(work):
            thread.join()


def _print_error(error: BaseException, is_notebook: bool) -> None:
    """Without the frames that started the program."""
    while error.__traceback__ and error.__traceback__.tb_frame.f_code.co_filename in _LAUNCHING_FILES:
        error.__traceback__ = error.__traceback__.tb_next
    if is_notebook:
        traceback.print_exception(error)  # Python's own hook cannot find the lines of a cell
    else:
        sys.excepthook(type(error), error, error.__traceback__)
