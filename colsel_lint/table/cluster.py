"""Passes on Dask. Each part is one task, and only its merged result comes back."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any, TypeVar

import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table.addresses import public_address
from colsel_lint.table.passes import Raw, Span
from colsel_lint.table.readers.dataframes import column_name, pandas_columns
from colsel_lint.table.source import MemoryPart, Part, Source, common_type, dictionaries

T = TypeVar("T")
CONNECT_SECONDS = 10


def run_on_dask(
    spans: Iterable[tuple[Any, Span]],
    function: Callable[[Raw], T],
    merge: Callable[[T, T], T],
    positions: Sequence[int],
    scheduler: Any,
) -> T:
    """A part is a Part, or a Dask task that gives one."""
    dask = _import_dask()
    # Wrapped once, the function and what it holds are sent once, and not with every task.
    work = dask.delayed(_Work(function, merge, positions), traverse=False)
    tasks = [
        dask.delayed(_run_part)(work, *(dask.delayed(item, traverse=False) for item in (part, span)))
        for part, span in spans
    ]
    results: Sequence[T] = _compute(tasks, scheduler)
    return reduce(merge, results)


def read_dask_frame(frame: Any, scheduler: Any) -> Source:
    dask = _import_dask()
    if not hasattr(frame, "columns"):
        raise InputError(f"a Dask {type(frame).__name__} is no table; give a DataFrame")
    parts = [dask.delayed(_as_part)(partition) for partition in frame.to_delayed()]
    described = _compute([dask.delayed(_describe)(part) for part in parts], scheduler)
    types = [common_type(column) for column in zip(*(types for rows, types in described if rows), strict=True)]
    return Source(
        names=[column_name(label) for label in frame.columns],
        types=types,
        parts=parts,
        sizes=[rows for rows, _ in described],
        labelled=dictionaries(types),
        delayed=True,
    )


class _Work:
    def __init__(self, function: Callable[[Raw], Any], merge: Callable[[Any, Any], Any], positions: Sequence[int]):
        self.function, self.merge, self.positions = function, merge, positions


def _run_part(work: _Work, part: Part, span: Span) -> Any:
    return reduce(work.merge, map(work.function, span.load(part, work.positions)))


def _as_part(partition: Any) -> MemoryPart:
    return MemoryPart(pandas_columns(partition))


def _describe(part: MemoryPart) -> tuple[int, list[pa.DataType]]:
    return len(part.columns[0]) if part.columns else 0, [column.type for column in part.columns]


def _import_dask() -> Any:
    try:
        import dask
        import distributed  # noqa: F401
    except ImportError:
        raise InputError("running on a cluster needs Dask: install colsel-lint[dask]") from None
    return dask


def _compute(tasks: Sequence[Any], scheduler: Any) -> Any:
    """With no scheduler, Dask uses the current client, or else its own threads."""
    compute = partial(_import_dask().compute, *tasks)
    from distributed import Client, KilledWorker

    try:
        if not isinstance(scheduler, str):
            return compute(scheduler=scheduler)
        try:
            client = Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
        except (OSError, ValueError):
            raise InputError(f"no Dask scheduler answers at {public_address(scheduler)}") from None
        with client:
            return compute(scheduler=client)
    except KilledWorker:
        raise InputError("Dask's workers kept dying on one part of the table; they may need more memory") from None
