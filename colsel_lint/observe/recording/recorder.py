"""Decides which calls are the program's own doing, and runs their handlers so that no fault of ours reaches it."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import FrameType
from typing import Any

from colsel_lint.observe.recording.events import CrossValidated
from colsel_lint.observe.recording.hooks import Listener
from colsel_lint.observe.recording.run_log import NotFollowed, RunLog
from colsel_lint.observe.recording.sites import Site


@dataclass(frozen=True)
class Inside:
    """What is recorded while a call runs."""

    shown: Callable[[], bool]  # whether the calls that it makes just now are recorded
    folds_of: CrossValidated | None = None  # the event that the splits made inside belong to


HIDDEN = Inside(lambda: False)  # a library's own business, such as the trees of a forest
SHOWN = None  # as for the calls around it

# A handler runs up to its `yield` before the call, and is then sent the result. What it returns replaces the result.
Handling = Generator[Inside | None, Any, Any]
Handler = Callable[["WatchedCall"], Handling]


class _ThreadState(threading.local):
    inside: Inside | None = None


class WatchedCall:
    """One call of a watched function, as its handler sees it."""

    def __init__(
        self, recorder: Recorder, function: Callable[..., Any], site: Site, args: Any, kwargs: dict[str, Any]
    ) -> None:
        self.recorder, self.log, self.function, self.site = recorder, recorder.log, function, site
        self.args, self.kwargs = args, kwargs
        self.around = recorder.state.inside
        self._handling: Handling | None = None

    def at(self, position: int) -> Any:
        """The argument for this parameter, whether it was passed by position or by name."""
        if position < len(self.args):
            return self.args[position]
        names = _parameter_names(self.function) if self.kwargs else ()
        return self.kwargs.get(names[position]) if position < len(names) else None

    def named(self, *names: str) -> Any:
        given = self.arguments()
        return next((given[name] for name in names if given.get(name) is not None), None)

    def arguments(self) -> dict[str, Any]:
        return dict(zip(_parameter_names(self.function), self.args, strict=False)) | self.kwargs

    def begin(self, handler: Handler) -> bool:
        """Returns whether `leave` or `fail` has to follow."""
        inside: Inside | None = HIDDEN  # what a call that is passed over does inside is passed over too
        try:
            with self.recorder.guard(self.site):
                handling = handler(self)
                try:
                    inside = next(handling)
                    self._handling = handling
                except StopIteration:
                    return False
        except NotFollowed:
            pass
        self.recorder.state.inside = inside or self.around
        return True

    def leave(self, result: Any) -> Any:
        self.recorder.state.inside = self.around
        if self._handling:
            with self.recorder.guard(self.site):
                try:
                    self._handling.send(result)
                except StopIteration as end:
                    return result if end.value is None else end.value
                except NotFollowed:
                    pass
        return result

    def fail(self) -> None:
        self.recorder.state.inside = self.around


class Recorder:
    def __init__(self, log: RunLog) -> None:
        self.log = log
        self.fixed_site: Site = ()  # for calls that we make ourselves, in the program's name
        self.state = _ThreadState()
        self._process = os.getpid()
        self._thread = threading.current_thread()
        self._lock = threading.RLock()

    def listener(self, function: Callable[..., Any], handler: Handler, *, always: bool = False) -> Listener:
        """`always` hears the calls that libraries make too."""

        def enter(args: tuple[Any, ...], kwargs: dict[str, Any]) -> WatchedCall | None:
            inside = self.state.inside
            if os.getpid() != self._process or (inside and not always and not inside.shown()):
                return None
            site = self.fixed_site or self.log.own_code.site()
            if not site or (threading.current_thread() is not self._thread and self._works_for_a_library()):
                return None
            self.log.sites[site] = None
            call = WatchedCall(self, function, site, args, kwargs)
            return call if call.begin(handler) else None

        return enter

    @contextmanager
    def guard(self, site: Site) -> Iterator[None]:
        """For the observer's own work: its calls are not recorded, and its faults are noted and not raised."""
        around, self.state.inside = self.state.inside, HIDDEN
        try:
            with self._lock:
                yield
        except NotFollowed:
            raise
        except Exception as error:
            self.log.fault = self.log.fault or (site, error)
        finally:
            self.state.inside = around

    def _works_for_a_library(self) -> bool:
        """Whether joblib runs this thread for a library, which may call the program's classes from there."""
        frame: FrameType | None = sys._getframe(1)
        started_by_library = False
        while frame is not None:
            if frame.f_code.co_filename in self.log.own_code:
                started_by_library = False
            elif frame.f_globals.get("__name__") == "sklearn.utils.parallel":
                started_by_library = True
            frame = frame.f_back
        return started_by_library


@cache
def _parameter_names(function: Callable[..., Any]) -> tuple[str, ...]:
    parameters = inspect.signature(function).parameters.values()
    return tuple(one.name for one in parameters if one.kind in (one.POSITIONAL_ONLY, one.POSITIONAL_OR_KEYWORD))
