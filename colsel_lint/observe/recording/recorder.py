"""Decides which calls the program itself made, and runs their handlers so that no error of ours reaches it."""

from __future__ import annotations

import inspect
import os
import sys
import threading
from collections.abc import Callable, Generator, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from types import FrameType
from typing import TYPE_CHECKING, Any

from colsel_lint.observe.recording.call_sites import Site
from colsel_lint.observe.recording.hooks import Listener
from colsel_lint.observe.recording.recorded_calls import FitCall, ValidationCall
from colsel_lint.observe.recording.recording_limits import CallSkipped
from colsel_lint.observe.recording.run_log import CallT, RunLog

if TYPE_CHECKING:
    from colsel_lint.observe.recording.snapshot import Snapshot


@dataclass(frozen=True)
class InnerCalls:
    """What to do with the calls that a watched call makes."""

    are_recorded: Callable[[], bool]  # asked for each of them, since the answer may change while the call runs
    validation: ValidationCall | None = None  # that their splits and fits belong to


HIDE_INNER_CALLS = InnerCalls(lambda: False)  # such as the fits of a forest's trees
SHOW_INNER_CALLS = None  # they are treated like the call itself

# A handler is a generator. It runs up to its `yield` before the call, yields what to do with the inner calls, and is
# then sent the call's result. If it returns a value, that replaces the result.
Handling = Generator[InnerCalls | None, Any, Any]
Handler = Callable[["WatchedCall"], Handling]


class _ThreadState(threading.local):
    enclosing: InnerCalls | None = None


class WatchedCall:
    """One call of a watched function, as its handler sees it."""

    def __init__(
        self, recorder: Recorder, function: Callable[..., Any], site: Site, args: Any, kwargs: dict[str, Any]
    ) -> None:
        self.recorder = recorder
        self.log = recorder.log
        self.function = function
        self.site = site
        self.args = args
        self.kwargs = kwargs
        self.enclosing = recorder.state.enclosing
        self._handling: Handling | None = None

    @property
    def name(self) -> str:
        return self.function.__name__

    @property
    def enclosing_validation(self) -> ValidationCall | None:
        return self.enclosing.validation if self.enclosing else None

    def argument(self, position: int) -> Any:
        """The argument for the parameter at this position, even if it was passed by name."""
        if position < len(self.args):
            return self.args[position]
        names = _parameter_names(self.function) if self.kwargs else ()
        return self.kwargs.get(names[position]) if position < len(names) else None

    def keyword(self, *names: str) -> Any:
        """The argument for the first of these parameters that has one, even if it was passed by position."""
        arguments = self.arguments_from(0)
        return next((arguments[name] for name in names if arguments.get(name) is not None), None)

    def arguments_from(self, position: int) -> dict[str, Any]:
        """The arguments by name, without those for the parameters before this position."""
        names = _parameter_names(self.function)
        arguments = dict(zip(names, self.args, strict=False)) | self.kwargs
        return {name: value for name, value in arguments.items() if name not in names[:position]}

    def snapshot_input(self, data: Any, kind: Hashable, **options: Any) -> Snapshot:
        """Counts the call, and keeps its matrix. `options` are those of `RunLog.snapshot`."""
        self.log.limits.count_call(self.site, kind)
        return self.log.snapshot(data, self.site, kind, **options)

    def record(self, call: CallT) -> CallT:
        """Adds the record to the log, and links it to any cross-validation that made the call."""
        if validation := self.enclosing_validation:
            call.is_internal = not validation.is_search
            if isinstance(call, FitCall) and call.name == validation.model.name:
                validation.first_fit = call
        return self.log.add(call)

    def begin(self, handler: Handler) -> bool:
        """Returns whether `leave` or `fail` has to follow."""
        inner_calls: InnerCalls | None = HIDE_INNER_CALLS  # for a call that is skipped
        try:
            with self.recorder.guard(self.site):
                handling = handler(self)
                try:
                    inner_calls = next(handling)
                except StopIteration:
                    return False
                self._handling = handling
        except CallSkipped:
            pass
        self.recorder.state.enclosing = inner_calls or self.enclosing
        return True

    def leave(self, result: Any) -> Any:
        self.recorder.state.enclosing = self.enclosing
        if self._handling:
            with self.recorder.guard(self.site):
                try:
                    self._handling.send(result)
                except StopIteration as end:
                    return result if end.value is None else end.value
                except CallSkipped:
                    pass
        return result

    def fail(self) -> None:
        self.recorder.state.enclosing = self.enclosing


class Recorder:
    def __init__(self, log: RunLog) -> None:
        self.log = log
        self.fixed_site: Site = ()  # for calls that we make ourselves on behalf of the program
        self.state = _ThreadState()
        self._process = os.getpid()
        self._main_thread = threading.current_thread()
        self._lock = threading.RLock()

    def listener(self, function: Callable[..., Any], handler: Handler, *, even_hidden: bool = False) -> Listener:
        """With `even_hidden`, the handler also gets the inner calls that other handlers hide."""

        def listen(args: tuple[Any, ...], kwargs: dict[str, Any]) -> WatchedCall | None:
            if os.getpid() != self._process:
                return None
            enclosing = self.state.enclosing
            if enclosing and not even_hidden and not enclosing.are_recorded():
                return None
            site = self.fixed_site or self.log.user_code.current_site()
            if not site or self._is_library_thread():
                return None
            self.log.sites[site] = None
            call = WatchedCall(self, function, site, args, kwargs)
            return call if call.begin(handler) else None

        return listen

    @contextmanager
    def guard(self, site: Site) -> Iterator[None]:
        """For the observer's own work: its calls are not recorded, and its errors are logged instead of raised."""
        enclosing = self.state.enclosing
        self.state.enclosing = HIDE_INNER_CALLS
        try:
            with self._lock:
                yield
        except CallSkipped:
            raise
        except Exception as error:
            self.log.observer_error = self.log.observer_error or (site, error)
        finally:
            self.state.enclosing = enclosing

    def _is_library_thread(self) -> bool:
        """Whether scikit-learn started this thread. It may call the user's classes from there."""
        if threading.current_thread() is self._main_thread:
            return False
        frame: FrameType | None = sys._getframe(1)
        started_by_library = False
        while frame is not None:  # the outermost of the two kinds of frame decides
            if frame.f_code.co_filename in self.log.user_code:
                started_by_library = False
            elif frame.f_globals.get("__name__") == "sklearn.utils.parallel":
                started_by_library = True
            frame = frame.f_back
        return started_by_library


@cache
def _parameter_names(function: Callable[..., Any]) -> tuple[str, ...]:
    """Of the parameters that can be passed by position."""
    parameters = inspect.signature(function).parameters.values()
    positional = (inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.POSITIONAL_OR_KEYWORD)
    return tuple(parameter.name for parameter in parameters if parameter.kind in positional)
