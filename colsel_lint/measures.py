"""Measures of association, chosen by the columns' kinds: for one pair, for all pairs, and against a target."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from operator import iadd
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict, Unpack

import numpy as np

from colsel_lint.engine.paths import Paths
from colsel_lint.engine.sources import table_source
from colsel_lint.engine.table_cache import read_options
from colsel_lint.errors import InputError, unknown
from colsel_lint.stats.association import varies
from colsel_lint.stats.association_pair import Variable, measure, on_shared_rows, strength
from colsel_lint.table.columns import Column
from colsel_lint.table.open import open_table
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.table import Table
from colsel_lint.words import count, number

if TYPE_CHECKING:
    import pandas as pd

__all__ = ["Association", "Associations", "against_target", "between", "pairs"]

EXPLORATORY = (
    "Exploratory: this ranking saw the target on every row. If you choose columns by it, scores and p-values "
    "from the same rows will be too good; select inside each fold."
)
RANKINGS = (
    "strength",
    "pearson",
    "spearman",
    "anova_f",
    "eta_squared",
    "eta_squared_corrected",
    "chi2",
    "chi2_yates",
    "phi",
    "contingency_coefficient",
    "cramers_v",
    "cramers_v_corrected",
    "mutual_information",
    "mutual_information_neighbours",
    "symmetric_uncertainty",
    "theils_u",
    "theils_u_reverse",
)
FEWEST_ROWS = 3  # two points always lie on a line
MOST_PAIRS = 200_000
MOST_PRINTED = 20


class Options(TypedDict, total=False):
    categorical: str | Iterable[str]  # columns whose numbers are codes
    bins: int  # for the information in a number; by default 10, and fewer below 500 rows
    neighbours: bool  # also estimate mutual information by nearest neighbours, which is slow
    read: Mapping[str, Any]  # the keys of a plan's [read]
    max_rows: int  # use a seeded sample


@dataclass(frozen=True)
class Association:
    """Every measure that suits two columns, on the rows that both have. `association["pearson"]` gives one."""

    first: str
    second: str
    rows: int
    strength: float | None = None  # from 0 to 1, on the scale of a correlation
    basis: str | None = None  # the measure that `strength` comes from
    values: Mapping[str, float] = field(default_factory=dict)  # a measure that is undefined here is left out
    reason: str | None = None  # why there is no strength

    def __getitem__(self, name: str) -> float:
        if name not in self.values:
            why = self.reason or f"there are {', '.join(self.values)}"
            raise KeyError(f"no {name} for {self.first} and {self.second}: {why}")
        return self.values[name]

    def size(self, name: str) -> float | None:
        value = self.strength if name == "strength" else self.values.get(name)
        return None if value is None else abs(value)


@dataclass(frozen=True, repr=False)
class Associations:
    """Strongest first. Pairs for which the measure is undefined come last."""

    items: tuple[Association, ...]
    by: str
    exploratory: bool

    def __iter__(self) -> Iterator[Association]:
        return iter(self.items)

    def __len__(self) -> int:
        return len(self.items)

    def __getitem__(self, place: int) -> Association:
        return self.items[place]

    def to_frame(self) -> pd.DataFrame:
        """A row for each pair and a column for each measure."""
        import pandas as pd

        fixed = ["first", "second", "rows", "strength", "basis", "reason"]
        frame = pd.DataFrame([[getattr(item, name) for name in fixed] for item in self], columns=fixed)
        frame = frame.astype({"strength": float}).join(pd.DataFrame([item.values for item in self]))
        return frame.assign(exploratory=True) if self.exploratory else frame

    def __repr__(self) -> str:
        lines = [EXPLORATORY] if self.exploratory else []
        for item in self.items[:MOST_PRINTED]:
            size = item.size(self.by)
            if size is None:
                value, remark = "", item.reason or f"no {self.by}"
            else:
                basis = item.basis if self.by == "strength" else self.by
                value, remark = number(size), f"{basis}, {count(item.rows, 'row')}"
            lines.append(f"{value:>8}  {item.first} and {item.second} ({remark})")
        if len(self) > MOST_PRINTED:
            lines.append(f"and {len(self) - MOST_PRINTED:,} more; to_frame() has them all")
        return "\n".join(lines)


def between(source: Any, first: str, second: str, **options: Unpack[Options]) -> Association:
    """Two columns of a table, which is a frame, a path or an address."""
    table = _open(source, options)
    a, b = _variables(table, [first, second], options)
    return _associate(a, b, options)


def pairs(
    source: Any, columns: Iterable[str] | None = None, *, by: str = "strength", **options: Unpack[Options]
) -> Associations:
    """Every pair of the columns, ranked by the size of the measure `by`. Leave the target out if you select by it."""
    options = _for_ranking(by, options)
    table = _open(source, options)
    names = sorted(set(_names(table.columns if columns is None else columns)))
    if math.comb(len(names), 2) > MOST_PAIRS:
        raise InputError(f"{len(names):,} columns make more than {MOST_PAIRS:,} pairs; name fewer", table.path)
    found = (_associate(a, b, options) for a, b in combinations(_variables(table, names, options), 2))
    return _ranked(found, by, exploratory=False)


def against_target(
    source: Any, target: str, columns: Iterable[str] | None = None, *, by: str = "strength", **options: Unpack[Options]
) -> Associations:
    """Each column against the target, ranked. For exploring only: to select by it on all rows is a leak."""
    options = _for_ranking(by, options)
    table = _open(source, options)
    names = sorted(set(_names(table.columns if columns is None else columns)) - {str(target)})
    variables = _variables(table, [target, *names], options)
    outcome = next(variables)
    return _ranked((_associate(variable, outcome, options) for variable in variables), by, exploratory=True)


def _names(names: str | Iterable[object]) -> list[str]:
    return [names] if isinstance(names, str) else [str(name) for name in names]


def _for_ranking(by: str, options: Options) -> Options:
    if by not in RANKINGS:
        raise InputError(unknown("measure", by, RANKINGS))
    return {**options, "neighbours": True} if by == "mutual_information_neighbours" else options


def _ranked(found: Iterable[Association], by: str, *, exploratory: bool) -> Associations:
    items = sorted(found, key=lambda item: (item.size(by) is None, -(item.size(by) or 0)))
    return Associations(tuple(items), by, exploratory)


def _open(source: Any, options: Options) -> Table:
    for name in options:
        if name not in Options.__annotations__:
            raise InputError(unknown("option", name, Options.__annotations__))
    if options.get("bins", 2) < 2 or options.get("max_rows", 1) < 1:
        raise InputError("bins must be at least 2, and max_rows at least 1")
    paths = Paths()
    found = table_source(source, paths)
    categorical = _names(options.get("categorical", ()))
    read = read_options(ReadOptions(), options.get("read", {}), paths)
    table = open_table(
        found.target, shown=found.shown, options=read, categorical=categorical, max_rows=options.get("max_rows")
    )
    _require(table, categorical)
    return table


def _require(table: Table, names: Iterable[str]) -> None:
    for name in names:
        if name not in table.columns:
            raise InputError(unknown("column", name, table.columns), table.path)


class _MeasuredColumn(NamedTuple):
    column: Column
    variable: Variable


def _variables(table: Table, names: Sequence[str], options: Options) -> Iterator[_MeasuredColumn]:
    names = _names(names)
    _require(table, names)
    # One pass for all columns, since a streamed file is read anew for each pass.
    batches = table.fold(lambda batch: [batch], iadd, list(dict.fromkeys(names)))
    for name in names:
        column, values = table.columns[name], np.concatenate([batch[name] for batch in batches])
        yield _MeasuredColumn(
            column, Variable.of(values, categorical=column.kind == "categorical", bins=options.get("bins"))
        )


def _associate(first: _MeasuredColumn, second: _MeasuredColumn, options: Options) -> Association:
    a, b = on_shared_rows(first.variable, second.variable)
    association = partial(Association, first.column.name, second.column.name, len(a.values))
    if len(a.values) < FEWEST_ROWS:
        return association(reason=f"only {count(len(a.values), 'shared row')}")
    for column, variable in ((first.column, a), (second.column, b)):
        if column.kind == "text":
            return association(reason=f"{column.name} is free text or a row label")
        if not varies(variable.values):
            return association(reason=f"{column.name} is constant on the shared rows")
    values = measure(a, b, neighbours=options.get("neighbours", False))
    if summary := strength(a, b, values):
        return association(*summary, values=values)
    return association(values=values, reason="every row has a level of its own")
