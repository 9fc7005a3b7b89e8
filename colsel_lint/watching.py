"""`watch`, which audits the fits and scores of a block of code in a notebook or a test."""

from __future__ import annotations

import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

from colsel_lint.api import FilePath, Names, Result, open_session, request_from
from colsel_lint.engine.request import Progress
from colsel_lint.engine.session import Session
from colsel_lint.errors import InputError
from colsel_lint.observe.recording.call_sites import CodeLine
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.watcher import Watcher
from colsel_lint.output.json import load_record
from colsel_lint.result import FailOn, Purpose


def watch(
    *,
    purpose: Purpose | None = None,
    exclude: Names = (),
    categorical: Names = (),
    keep: Names = (),
    group: str | None = None,
    time: str | None = None,
    measure: bool = True,
    only: Names = (),
    skip: Names = (),
    fail_on: FailOn = "error",
    baseline: FilePath | None = None,
    redact: bool = False,
    seed: int = 0,
    progress: Progress | None = None,
) -> Watched:
    """Watch the fits and scores of a `with` block, and audit them when it ends.

    The arguments are those of `check`. `group` and `time` may name a column of any frame that the model's rows come
    from. With `measure`, clones of the block's library estimators are fitted again to give the corrected score.
    """
    return Watched(open_session(request_from(locals())))


class Watched:
    """The context manager that `watch` returns. It has a `result` once the block has ended without an error."""

    def __init__(self, session: Session) -> None:
        request = session.request
        self._session = session
        self._baseline = load_record(Path(request.baseline)) if request.baseline else None
        self._watcher: Watcher | None = Watcher(RunLog(keeps_large_tables=bool(request.group or request.time)))
        self._result: Result | None = None

    def __enter__(self) -> Watched:
        if self._watcher is None:
            raise InputError("a watch() serves for one block; call it again for another")
        caller = sys._getframe(1)
        self._start = CodeLine(caller.f_code.co_filename, caller.f_lineno, caller.f_code.co_qualname)
        self._watcher.log.user_code.add(self._start.file)
        self._watcher.__enter__()
        return self

    def __exit__(self, error_type: type[BaseException] | None, _error: object, _traceback: object) -> None:
        watcher, self._watcher = self._watcher, None  # this lets the copies of the matrices be freed
        assert watcher
        watcher.__exit__()
        if error_type is None:
            self._result = self._audit(watcher.log, sys._getframe(1))

    @property
    def result(self) -> Result:
        if self._result is None:
            raise InputError("there is no result until the `with` block has ended without an error")
        return self._result

    def _audit(self, log: RunLog, caller: FrameType) -> Result:
        from colsel_lint.observe.auditing.observed_run import ObservedRun

        log.user_files = {self._start.file: None}  # other modules count only if the block has called them
        log.variables = {**caller.f_globals, **caller.f_locals}
        with _random_state_restored():
            return Result._of(ObservedRun(self._session, log, self._start).judge(self._baseline))


@contextmanager
def _random_state_restored() -> Iterator[None]:
    """The code after the block then draws the numbers that it would have drawn without the audit."""
    import numpy as np

    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
