"""Runs tasks on Dask, and turns its failures into messages."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from colsel_lint.errors import InputError
from colsel_lint.table.addresses import public_address

T = TypeVar("T")
CONNECT_SECONDS = 10


def import_dask() -> Any:
    try:
        import dask
        import distributed  # noqa: F401
    except ImportError:
        raise InputError("running on a cluster needs Dask: install colsel-lint[dask]") from None
    return dask


def map_on_dask(function: Callable[..., T], arguments: Iterable[Sequence[Any]], scheduler: Any) -> Sequence[T]:
    """Calls the function with each sequence of arguments, as one task. An argument may itself be a Dask task."""
    dask = import_dask()
    # As a value of its own, the function and all that it holds are sent once, and not with every task.
    shared = dask.delayed(_SharedFunction(function), traverse=False)
    tasks = []
    for task_arguments in arguments:
        values = [dask.delayed(argument, traverse=False) for argument in task_arguments]
        tasks.append(dask.delayed(_SharedFunction.call)(shared, *values))
    results: Sequence[T] = _compute(tasks, scheduler)
    return results


class _SharedFunction:
    """Wraps a function so that Dask treats it as data."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def call(self, *arguments: Any) -> Any:
        return self._function(*arguments)


def _compute(tasks: Sequence[Any], scheduler: Any) -> Any:
    """With no scheduler, Dask uses the current client, or else its own threads."""
    compute = import_dask().compute
    from distributed import Client, KilledWorker

    try:
        if not isinstance(scheduler, str):
            return compute(*tasks, scheduler=scheduler)
        try:
            client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError):
            raise InputError(f"no Dask scheduler answers at {public_address(scheduler)}") from None
        with client:
            return compute(*tasks, scheduler=client)
    except KilledWorker:
        raise InputError("Dask's workers kept dying on one part of the table; they may need more memory") from None
