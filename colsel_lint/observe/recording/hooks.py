"""Reports the calls of a Python function without the program being able to tell.

The function keeps its identity, and only its code is swapped for a trampoline. A wrapper would miss the references
that were taken earlier, such as `SelectKBest`'s default `f_classif`, and would make them impossible to pickle.
"""

import inspect
from collections.abc import Callable
from functools import cache
from types import CodeType, FunctionType, SimpleNamespace
from typing import Any, Protocol

# `warnings` skips frames of the import system when it decides which line to blame, and knows them by this name.
TRAMPOLINE_FILE = "<frozen importlib._bootstrap, colsel-lint>"

_PLACEHOLDER = "the hook goes here"
_TEMPLATE = """
def enclose({cells}):
    def trampoline(*args, **kwargs):
        if False:
            [{cells}]  # a function accepts only code with as many free variables as it has cells
        hook = {placeholder!r}
        call = hook.enter and hook.enter(args, kwargs)
        try:
            result = hook.original(*args, **kwargs)
        except BaseException as error:
            error.__traceback__ = error.__traceback__.tb_next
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


Listener = Callable[[tuple[Any, ...], dict[str, Any]], OpenCall | None]


class _Hook:
    def __init__(self, original: FunctionType, enter: Listener) -> None:
        self.original, self.enter = original, enter

    def __reduce__(self) -> tuple[Any, ...]:
        """cloudpickle sends a script's classes to workers with their code. There the hook does nothing."""
        return SimpleNamespace, (), {"original": self.original, "enter": None}


class Hooks:
    """The functions that are hooked, so that all can be restored."""

    def __init__(self) -> None:
        self._originals: dict[FunctionType, FunctionType] = {}

    def __contains__(self, function: object) -> bool:
        return function in self._originals

    def add(self, function: FunctionType, enter: Listener) -> None:
        if function in self._originals or function.__code__.co_flags & (
            inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR
        ):
            return
        original = self._originals[function] = _copy(function)
        code = function.__code__
        template = _template(len(code.co_freevars), bool(code.co_flags & inspect.CO_GENERATOR))
        hook = _Hook(original, enter)
        constants = tuple(hook if constant == _PLACEHOLDER else constant for constant in template.co_consts)
        # `inspect.signature` follows this, and scikit-learn reads signatures to see what `fit` accepts.
        vars(function).setdefault("__wrapped__", original)
        function.__code__ = template.replace(co_consts=constants, co_name=code.co_name, co_qualname=code.co_qualname)

    def remove_all(self) -> None:
        for function, original in self._originals.items():
            function.__code__ = original.__code__
            if vars(function).get("__wrapped__") is original:
                del vars(function)["__wrapped__"]
        self._originals.clear()


def _copy(function: FunctionType) -> FunctionType:
    copy = FunctionType(
        function.__code__, function.__globals__, function.__name__, function.__defaults__, function.__closure__
    )
    for attribute in ("__kwdefaults__", "__qualname__", "__module__", "__doc__", "__annotations__"):
        setattr(copy, attribute, getattr(function, attribute))
    return copy


@cache
def _template(free_variables: int, is_generator: bool) -> CodeType:
    source = _TEMPLATE.format(
        cells=", ".join(f"cell{index}" for index in range(free_variables)),
        placeholder=_PLACEHOLDER,
        delegate="yield from" if is_generator else "",
    )
    namespace: dict[str, Any] = {}
    exec(compile(source, TRAMPOLINE_FILE, "exec", dont_inherit=True), namespace)
    code: CodeType = namespace["enclose"](*[None] * free_variables).__code__
    return code
