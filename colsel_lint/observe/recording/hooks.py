"""Reports the calls of Python functions, and the definitions of classes, without changing what the program sees.

A hooked function keeps its identity, and only its code is swapped for a trampoline. A wrapper would miss references
that were taken earlier, such as `SelectKBest`'s default `f_classif`, and would make them impossible to pickle.
"""

import builtins
import inspect
import sys
from collections.abc import Callable
from functools import cache
from types import CodeType, FrameType, FunctionType, SimpleNamespace
from typing import Any, Protocol

# When `warnings` decides which line to blame, it skips the frames of the import system, which it knows by this name.
TRAMPOLINE_FILE = "<frozen importlib._bootstrap, colsel-lint>"

_ASYNC_FLAGS = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
_PLACEHOLDER = "the hook goes here"
_TEMPLATE = """
def enclose({cells}):
    def trampoline(*args, **kwargs):
        if False:
            [{cells}]  # a function accepts only code with as many free variables as it has cells
        hook = {placeholder!r}
        call = hook.listener and hook.listener(args, kwargs)
        try:
            result = hook.original(*args, **kwargs)
        except BaseException as error:
            error.__traceback__ = error.__traceback__.tb_next  # tracebacks do not show this frame
            if call:
                call.fail()
            raise
        return ({delegate} (call.leave(result) if call else result))
    return trampoline
"""


class OpenCall(Protocol):
    """A call that has begun. Neither method may raise."""

    def leave(self, result: Any) -> Any:
        """Returns what the caller gets."""

    def fail(self) -> None: ...


# Is given the arguments of a call. It returns None if it does not need to hear of the end of the call.
Listener = Callable[[tuple[Any, ...], dict[str, Any]], OpenCall | None]


class AfterCall:
    """Gives the result of a call to `action`."""

    def __init__(self, action: Callable[[Any], None]) -> None:
        self._action = action

    def leave(self, result: Any) -> Any:
        self._action(result)
        return result

    def fail(self) -> None:
        pass


class Hooks:
    """Keeps track of what is hooked, so that all of it can be restored."""

    def __init__(self) -> None:
        self._originals: dict[FunctionType, FunctionType] = {}
        self._build_class = builtins.__build_class__

    def __contains__(self, function: object) -> bool:
        return function in self._originals

    def add(self, function: Any, listener: Listener) -> None:
        if function in self._originals or function.__code__.co_flags & _ASYNC_FLAGS:
            return
        original = self._originals[function] = _copy_function(function)
        # `inspect.signature` follows this attribute, and scikit-learn reads signatures to see what `fit` accepts.
        vars(function).setdefault("__wrapped__", original)
        code = function.__code__
        is_generator = bool(code.co_flags & inspect.CO_GENERATOR)
        trampoline = _trampoline_code(_Hook(original, listener), len(code.co_freevars), is_generator)
        function.__code__ = trampoline.replace(co_name=code.co_name, co_qualname=code.co_qualname)

    def on_class_definition(self, is_wanted: Callable[[CodeType], bool], action: Callable[[type], None]) -> None:
        """Gives `action` each class whose body is wanted, as soon as its `class` statement has made it."""
        original = self._build_class
        hook = _Hook(original, lambda _args, _kwargs: AfterCall(action))
        reporting = FunctionType(_trampoline_code(hook, 0, False), {})

        class BuildClass:
            # As a property, this has returned before the class is built. Other classes are thus built with no added
            # frame, which matters to metaclasses that read their caller's variables, such as pydantic's.
            @property
            def __call__(self) -> Callable[..., Any]:
                body = _class_body_being_built(sys._getframe(1))
                return reporting if body and is_wanted(body) else original

        builtins.__build_class__ = BuildClass()

    def remove_all(self) -> None:
        builtins.__build_class__ = self._build_class
        for function, original in self._originals.items():
            function.__code__ = original.__code__
            if vars(function).get("__wrapped__") is original:
                del vars(function)["__wrapped__"]
        self._originals.clear()


class _Hook:
    def __init__(self, original: Callable[..., Any], listener: Listener) -> None:
        self.original = original
        self.listener = listener

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a script's classes to workers together with their code. There the hook does nothing."""
        return SimpleNamespace, (), {"original": self.original, "listener": None}


def _class_body_being_built(frame: FrameType) -> CodeType | None:
    """The last nested code that starts at or before the frame's line. A decorated class starts at its decorator."""
    for constant in reversed(frame.f_code.co_consts):
        is_class_body = isinstance(constant, CodeType) and not constant.co_flags & inspect.CO_NEWLOCALS
        if is_class_body and constant.co_firstlineno <= (frame.f_lineno or 0):
            body: CodeType = constant
            return body
    return None


def _copy_function(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    for attribute in ("__kwdefaults__", "__qualname__", "__module__", "__doc__", "__annotations__"):
        setattr(copy, attribute, getattr(function, attribute))
    return copy


def _trampoline_code(hook: _Hook, free_variables: int, is_generator: bool) -> CodeType:
    template = _compiled_template(free_variables, is_generator)
    constants = tuple(hook if constant == _PLACEHOLDER else constant for constant in template.co_consts)
    return template.replace(co_consts=constants)


@cache
def _compiled_template(free_variables: int, is_generator: bool) -> CodeType:
    source = _TEMPLATE.format(
        cells=", ".join(f"cell{index}" for index in range(free_variables)),
        placeholder=_PLACEHOLDER,
        delegate="yield from" if is_generator else "",
    )
    namespace: dict[str, Any] = {}
    exec(compile(source, TRAMPOLINE_FILE, "exec", dont_inherit=True), namespace)
    code: CodeType = namespace["enclose"](*[None] * free_variables).__code__
    return code
