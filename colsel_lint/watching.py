"""`watch`: audit the fits and scores of a block of code, in a notebook or a test."""

from __future__ import annotations

import os
import random
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, get_args

from colsel_lint.api import FilePath, Names, Result, as_names, open_session, require_choice
from colsel_lint.engine.observed import ObservedRun
from colsel_lint.engine.request import Progress, Request
from colsel_lint.engine.session import Session
from colsel_lint.errors import InputError
from colsel_lint.observe.recording.watcher import Watcher
from colsel_lint.output.json import load_record
from colsel_lint.result import FailOn, Purpose

if TYPE_CHECKING:
    from types import TracebackType


class Watched:
    """What `watch` returns. `result` is there once the block has ended without an error."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._old = load_record(Path(session.request.baseline)) if session.request.baseline else None
        self._watcher: Watcher | None = Watcher()
        self._result: Result | None = None
        self._start = ""

    def __enter__(self) -> Watched:
        if self._watcher is None:
            raise InputError("a watch() serves for one block; call it again for another")
        caller = sys._getframe(1)
        self._start = caller.f_code.co_filename
        self._watcher.log.own_code.add(self._start)
        self._watcher.__enter__()
        return self

    def __exit__(self, kind: type[BaseException] | None, _error: object, _traceback: TracebackType | None) -> None:
        watcher, self._watcher = self._watcher, None  # the copies of the matrices go with it
        assert watcher
        watcher.__exit__()
        if kind is None:
            from colsel_lint.observe.facts.source_files import shown_name

            # Modules that were loaded before the block are not its code, unless it called them.
            watcher.log.own_files = {self._start: None}
            shown, _ = shown_name(self._start, self._session.paths.show)
            with _random_state_kept():
                self._result = Result._of(ObservedRun(self._session, watcher.log, shown).judge(self._old))

    @property
    def result(self) -> Result:
        if self._result is None:
            raise InputError("there is no result until the `with` block has ended without an error")
        return self._result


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

    The arguments are those of `check`, and name columns of the matrix that reaches the final model. With `measure`,
    clones of the block's library estimators are fitted again to give the corrected score.
    """
    require_choice("purpose", purpose or "predict", get_args(Purpose))
    require_choice("fail_on", fail_on, get_args(FailOn))
    request = Request(
        purpose=purpose,
        exclude=as_names(exclude),
        categorical=as_names(categorical),
        keep=as_names(keep),
        group=group,
        time=time,
        measure=measure,
        only=as_names(only),
        skip=as_names(skip),
        fail_on=fail_on,
        baseline=None if baseline is None else os.fspath(baseline),
        redact=redact,
        seed=seed,
        progress=progress,
    )
    return Watched(open_session(request))


@contextmanager
def _random_state_kept() -> Iterator[None]:
    """The code after the block draws the numbers that it would have drawn without the audit."""
    import numpy as np

    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        yield
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
