"""Opens tables for a run, so that plans which share one read, hash and measure it once."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any

from colsel_lint.engine.paths import Paths
from colsel_lint.engine.request import Request
from colsel_lint.engine.sources import FRAME, Source, table_source
from colsel_lint.errors import InputError, unknown
from colsel_lint.plan.roles import Roles
from colsel_lint.result import Input
from colsel_lint.table.options import Join, ReadOptions

if TYPE_CHECKING:
    from colsel_lint.relations.measurements import Measurements
    from colsel_lint.table.columns import Column
    from colsel_lint.table.table import Table

_FEWEST_LABELLED_ROWS = 10  # among fewer, each class may well occur only once


@dataclass
class Opened:
    """A table that has been read, with what the plans that use it share."""

    table: Table
    inputs: Callable[[], tuple[Input, ...]]  # waits until the files are hashed
    companions: dict[str, Opened] = field(default_factory=dict)  # serving and test rows, read like this table
    _measurements: Measurements | None = None

    def measurements(self, roles: Roles) -> Measurements:
        from colsel_lint.relations.measurements import Measurements

        if self._measurements is None or self._measurements.roles != roles:
            self._measurements = Measurements(self.table, roles)
        return self._measurements


class Tables:
    """Holds one table at a time, to bound memory. The session brings the plans that share one together."""

    def __init__(self, request: Request) -> None:
        self._request = request
        self._key: object = None
        self._opened: Opened | None = None

    def open(self, source: Source, options: ReadOptions, categorical: Collection[str]) -> Opened:
        key = (id(source.target) if source.shown == FRAME else source.target, options, sorted(categorical))
        if self._opened is None or key != self._key:
            self._opened = None  # frees the last table before the next is read
            self._key, self._opened = key, self._read(source, options, tuple(categorical), like=None)
        return self._opened

    def open_like(self, opened: Opened, source: Source, options: ReadOptions) -> Opened:
        if source.shown == FRAME or source.shown not in opened.companions:
            opened.companions[source.shown] = self._read(source, options, (), like=opened.table)
        return opened.companions[source.shown]

    def _read(self, source: Source, options: ReadOptions, categorical: tuple[str, ...], like: Table | None) -> Opened:
        request = self._request
        if request.progress:
            request.progress(f"reading {source.shown}", 0, 0)
        from colsel_lint.table.open import open_table

        table = open_table(
            source.target,
            shown=source.shown,
            options=options,
            categorical=categorical,
            max_rows=request.max_rows,
            scheduler=request.scheduler,
            like=like,
        )
        return Opened(table, _in_background(table.inputs) if request.provenance else tuple)


def _in_background(work: Callable[[], tuple[Input, ...]]) -> Callable[[], tuple[Input, ...]]:
    """Hashing releases the interpreter's lock, so it runs beside the rules.

    Python waits for this thread before it exits. One that was still inside Arrow would crash the process.
    """
    pool = ThreadPoolExecutor(1)
    future = pool.submit(work)
    pool.shutdown(wait=False)
    return future.result


def read_options(planned: ReadOptions, given: Mapping[str, Any], paths: Paths) -> ReadOptions:
    """The plan's options, with those of the command line or the API put over them."""
    valid = [option.name for option in fields(ReadOptions)]
    for key in given:
        if key not in valid:
            raise InputError(unknown("read option", key, valid))
    options = replace(planned, **given)
    missing: Any = options.missing
    options = replace(options, missing=(missing,) if isinstance(missing, str | int | float) else tuple(missing))
    return replace(options, join=_resolved_join(options.join, paths)) if options.join is not None else options


def _resolved_join(join: Any, paths: Paths) -> Join:
    if not isinstance(join, Join):
        if not isinstance(join, Mapping) or set(join) != {"path", "on"}:
            raise InputError('join takes {"path": TABLE, "on": COLUMN}')
        join = Join(**join)
    source = table_source(join.path, paths)
    return Join(source.target, join.on, source.shown)


def require_columns(request: Request, table: Table) -> None:
    """Refuse an option that names a column which the table does not have."""
    named: dict[str, list[str | None]] = {
        "target": [request.target],
        "group column": [request.group],
        "time column": [request.time],
        "column": [
            *(request.weights, request.offset, request.event),
            *(*request.exclude, *request.categorical, *request.keep, *request.force),
        ],
    }
    for role, names in named.items():
        for name in names:
            if name is not None and name not in table.columns:
                raise InputError(unknown(role, name, table.columns), table.path)


def require_usable_target(table: Table, name: str | None) -> None:
    """Refuse a target against which nothing can be judged, since every leak rule would find nothing."""
    if name is None:
        return
    target = table.columns[name]
    present = table.rows - target.missing
    if not present:
        problem = "is empty on every row"
    elif target.low == target.high:
        problem = "has the same value on every row" + (" where it is filled in" if target.missing else "")
    elif target.kind == "text" or (present >= _FEWEST_LABELLED_ROWS and _never_repeats_a_label(target)):
        problem = "holds free text or identifiers, not numbers or classes"
    else:
        return
    sample = " of the sample" if table.rows < table.total_rows else ""
    raise InputError(f"the target {name!r}{sample} {problem}, so nothing can be judged against it", table.path)


def _never_repeats_a_label(column: Column) -> bool:
    return column.kind == "categorical" and max(column.counts) == 1
