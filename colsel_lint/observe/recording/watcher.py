"""Hooks the functions to watch: in the modules that are loaded, and in all that the program imports or defines."""

from __future__ import annotations

import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType, ModuleType
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.observe.recording import handler_table
from colsel_lint.observe.recording.hooks import TRAMPOLINE_FILE, AfterCall, Hooks, Listener, OpenCall
from colsel_lint.observe.recording.identity_map import IdentityMap
from colsel_lint.observe.recording.recorded_calls import ValidationCall
from colsel_lint.observe.recording.recorder import Handler, InnerCalls, Recorder
from colsel_lint.observe.recording.run_log import RunLog

_WATCHED_METHOD_NAMES = {*handler_table.ESTIMATOR_METHODS, "split"}


class Watcher:
    """A context manager. While it is entered, the program's fits and scores are recorded in `log`."""

    def __init__(self, log: RunLog) -> None:
        self.log = log
        self._recorder = Recorder(log)
        self._hooks = Hooks()
        self._classes_seen: IdentityMap[bool] = IdentityMap()

    def __enter__(self) -> Watcher:
        run_module = SourceFileLoader.exec_module
        if run_module.__code__.co_filename == TRAMPOLINE_FILE:
            raise InputError("this program is being watched already: use `run` or one `watch()`, not both")
        self._hooks.add(run_module, self._after_import)
        self._hooks.on_class_definition(self._may_define_estimator, self._watch_new_class)
        for module in list(sys.modules.values()):
            self._watch_module(module)
        return self

    def __exit__(self, *_: object) -> None:
        self._hooks.remove_all()

    @contextmanager
    def on_behalf_of(self, validation: ValidationCall) -> Iterator[None]:
        """Records our own calls as if this call of the program had made them."""
        self._recorder.fixed_site = validation.site
        self._recorder.state.enclosing = InnerCalls(lambda: True, validation)
        try:
            yield
        finally:
            self._recorder.fixed_site = ()
            self._recorder.state.enclosing = None

    def _after_import(self, args: tuple[Any, ...], _kwargs: dict[str, Any]) -> OpenCall:
        module = args[-1]
        return AfterCall(lambda _result: self._watch_module(module))

    def _may_define_estimator(self, class_body: CodeType) -> bool:
        has_watched_method = not _WATCHED_METHOD_NAMES.isdisjoint(class_body.co_names)
        return has_watched_method and class_body.co_filename in self.log.user_code

    def _watch_new_class(self, cls: type) -> None:
        with self._recorder.guard(()):
            if isinstance(cls, type):  # a metaclass may return anything
                self._watch_class(cls)

    def _watch_module(self, module: object) -> None:
        # `isinstance` and `vars` are avoided here, since they would make a lazy module or proxy load itself.
        if not issubclass(type(module), ModuleType):
            return
        with self._recorder.guard(()):
            members: Mapping[str, Any] = object.__getattribute__(module, "__dict__")
            module_name = str(members.get("__name__"))
            package = module_name.partition(".")[0]
            file = members.get("__file__")
            if isinstance(file, str) and file in self.log.user_code:
                self.log.user_files[file] = None
            elif package in sys.stdlib_module_names and package not in handler_table.WATCHED_STANDARD_MODULES:
                return
            class_name, handlers = handler_table.FRAME_CLASSES.get(module_name, ("", {}))
            if class_name in members:
                self._watch_methods(members[class_name], handlers)
            self._watch_members(members, package)

    def _watch_members(self, members: Mapping[str, Any], package: str) -> None:
        if package not in handler_table.PACKAGES_WITHOUT_ESTIMATORS:
            for value in list(members.values()):
                if issubclass(type(value), type):
                    self._watch_class(value)
        if package in handler_table.PACKAGES_WITH_FUNCTIONS:
            for name, value in list(members.items()):
                if type(value) is FunctionType and not name.startswith("_"):
                    self._watch_function(value, handler_table.handler_of_function(value.__module__, value.__name__))

    def _watch_class(self, cls: type) -> None:
        if not self._classes_seen.get(cls):
            self._classes_seen.set(cls, True)
            self._watch_methods(cls, handler_table.handlers_of_class(cls))

    def _watch_methods(self, cls: type, handlers: handler_table.Handlers) -> None:
        for name, handler in handlers.items():
            for function in _implementations(cls, name):
                self._watch_function(function, handler)

    def _watch_function(self, function: FunctionType, handler: Handler | None) -> None:
        if handler is None or function in self._hooks:
            return
        even_hidden = handler in handler_table.HANDLERS_OF_HIDDEN_CALLS
        listener = self._recorder.listener(function, handler, even_hidden=even_hidden)
        if handler in handler_table.HANDLERS_OF_DIRECT_CALLS:
            listener = self._only_direct_calls(listener)
        self._hooks.add(function, listener)

    def _only_direct_calls(self, listener: Listener) -> Listener:
        def listen(args: tuple[Any, ...], kwargs: dict[str, Any]) -> OpenCall | None:
            caller = sys._getframe(2)  # the frame above the trampoline
            return listener(args, kwargs) if caller.f_code.co_filename in self.log.user_code else None

        return listen


def _implementations(cls: type, name: str) -> Iterator[FunctionType]:
    """The function behind this attribute, in the class and in each of its bases that has one."""
    for base in cls.__mro__:
        member: Any = vars(base).get(name)
        if isinstance(member, property):
            member = member.fget
        elif type(member).__name__ == "_AvailableIfDescriptor":  # from scikit-learn's `available_if`
            member = member.fn
        if type(member) is FunctionType:
            yield member
