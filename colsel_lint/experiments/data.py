"""The rows that experiments run on: a bounded, seeded sample of the table."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from colsel_lint.experiments.design import MOST_DUMMIES, Design, Target
from colsel_lint.experiments.metrics import is_for_numbers
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.plan.roles import Roles
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.columns import Batch, Column
from colsel_lint.words import count, listing

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Procedure
    from colsel_lint.table.table import Table

FEWEST_ROWS = 10
MOST_CLASSES = 100


@dataclass(frozen=True, kw_only=True)
class Data:
    design: Design
    target: Target
    groups: Indices | None = None
    time: Floats | None = None
    numbers: Indices  # of the table's rows among these. Any rows after them are the separate test data
    notes: tuple[str, ...] = ()  # what was left out

    @property
    def every_row(self) -> Indices:
        return np.arange(len(self.target.values))

    def in_time_order(self, rows: Indices) -> Indices:
        return rows if self.time is None else rows[np.argsort(self.time[rows], kind="stable")]

    def only(self, names: Sequence[str]) -> Data:
        wanted = set(names)
        return replace(self, design=self.design.columns(np.flatnonzero([name in wanted for name in self.design.names])))


def encoded_width(table: Table, features: Sequence[str]) -> int:
    columns = (table.columns[name] for name in features)
    return sum(min(len(column.levels), MOST_DUMMIES) if column.kind == "categorical" else 1 for column in columns)


def class_values(column: Column, values: Floats, procedure: Procedure | None) -> Floats | None:
    """The target's classes in order, or None for a number. The plan decides where the values could be either."""
    if column.kind == "text":
        raise CannotMeasure(f"the target {column.name} is free text")
    distinct = np.unique(values[~np.isnan(values)])
    if len(distinct) < 2:
        raise CannotMeasure(f"the target {column.name} does not vary")
    model = procedure.model.method if procedure and procedure.model else None
    validation = procedure.validation if procedure else None
    metric = validation.metric if validation else None
    if column.kind == "categorical" and len(distinct) > 2:
        classes = True
    elif procedure and procedure.live and column.kind != "categorical":
        from sklearn.base import is_classifier

        classes = is_classifier(procedure.live.estimator)
    elif metric:
        classes = not is_for_numbers(metric)
    elif len(distinct) == 2:
        classes = model != "ols"
    else:
        wants_classes = model == "logistic" or (validation is not None and validation.method == "stratified")
        classes = wants_classes and model != "ols" and column.whole and len(distinct) <= MOST_CLASSES
    if classes and len(distinct) > MOST_CLASSES:
        raise CannotMeasure(f"the target {column.name} has more than {MOST_CLASSES} classes")
    return distinct if classes else None


def load(
    table: Table,
    roles: Roles,
    features: Sequence[str],
    *,
    classes: Floats | None,
    groups: Floats | None,
    most_rows: int,
    test_table: Table | None,
    seed: int,
) -> Data:
    """`groups` has a label for each row of the table, if rows belong together."""
    assert roles.target
    timed = roles.time if roles.time and table.columns[roles.time].kind != "text" else None
    needed = [roles.target, *([timed] if timed else [])]
    usable = _complete(table, needed) & (True if groups is None else ~np.isnan(groups))
    notes = []
    if lacking := int((~usable).sum()):
        gappy = [name for name in needed if table.columns[name].missing]
        gappy += ["group"] if groups is not None and np.isnan(groups).any() else []
        notes.append(f"without the {count(lacking, 'row')} with no {listing(gappy, last='or')}")
    if roles.time and not timed:
        notes.append(f"{roles.time} is text, so the file's order stands for time")
    positions = _draw(table, np.flatnonzero(usable), groups, most_rows, seed)
    if len(positions) < usable.sum():
        notes.append(f"on {len(positions):,} of {int(usable.sum()):,} rows")
    if len(positions) < FEWEST_ROWS:
        raise CannotMeasure(f"there are only {count(len(positions), 'row')} with a target")
    batches = [table.take(table.row_numbers()[positions], [*features, *needed])]
    if test_table is not None:
        batches.append(_test_rows(test_table, features, roles.target, classes, most_rows, notes))

    y = np.concatenate([batch[roles.target] for batch in batches])
    later = np.arange(len(y) - len(positions))  # test rows come after the others in time, each in a group of its own
    codes = time = None
    if groups is not None:
        codes = np.unique(groups[positions], return_inverse=True)[1]
        codes = np.append(codes, codes.max() + 1 + later)
    if roles.time:
        time = batches[0][timed] if timed else positions.astype(float)
        time = np.append(time, time.max() + 1 + later)
    categorical = np.array([table.columns[name].kind == "categorical" for name in features], dtype=bool)
    values = np.ascontiguousarray(np.vstack([batch.matrix(features) for batch in batches]))
    return Data(
        design=Design(values, np.array(features, dtype=object), categorical, not np.isnan(values).any()),
        target=Target(y) if classes is None else Target(np.searchsorted(classes, y).astype(float), len(classes)),
        groups=codes,
        time=time,
        numbers=table.row_numbers()[positions],
        notes=tuple(notes),
    )


def _complete(table: Table, names: Sequence[str]) -> np.typing.NDArray[np.bool_]:
    complete = np.ones(table.rows, dtype=bool)
    for name in names:
        if table.columns[name].missing:
            complete &= ~np.isnan(table.column(name))
    return complete


def _draw(table: Table, positions: Indices, groups: Floats | None, most: int, seed: int) -> Indices:
    """Whole groups where they are small, since what a group gives away depends on its size."""
    if len(positions) <= most:
        return positions
    rng = np.random.default_rng(seed)
    if groups is not None:
        _, codes, sizes = np.unique(groups[positions], return_inverse=True, return_counts=True)
        order = rng.permutation(len(sizes))
        fitting = order[np.cumsum(sizes[order]) <= most]
        if len(fitting) >= 50:
            return positions[np.isin(codes, fitting)]
    if table.streamed:  # the table's own sample saves reading the file again
        sampled = np.searchsorted(table.row_numbers(), table.sample.rows)
        sampled = sampled[np.isin(sampled, positions)]
        if len(sampled) >= most:
            return np.sort(sampled[:most])
    return np.sort(rng.choice(positions, most, replace=False))


def _test_rows(
    table: Table, features: Sequence[str], target: str, classes: Floats | None, most: int, notes: list[str]
) -> Batch:
    if absent := [name for name in (target, *features) if name not in table.columns]:
        raise CannotMeasure(f"{table.path} has no column {absent[0]}")
    y = table.column(target)
    known = np.flatnonzero(~np.isnan(y) if classes is None else np.isin(y, classes))
    positions = _draw(table, known, None, most, seed=0)
    if len(positions) < 2:
        raise CannotMeasure(f"{table.path} has no rows with a known target")
    if len(positions) < table.rows:
        notes.append(f"on {len(positions):,} of {table.rows:,} test rows")
    return table.take(table.row_numbers()[positions], [*features, target])
