"""Collects the values, names and targets of given rows and columns from the snapshots that hold them."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.numbering import ColumnIds
from colsel_lint.observe.following.row_matching import NOT_FOUND
from colsel_lint.observe.following.row_sets import RowIds, positions_in
from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.matrices import Positions
from colsel_lint.observe.recording.recorded_calls import FitCall
from colsel_lint.observe.recording.snapshot import MAX_DENSE_CELLS

RowValues = tuple[RowIds, NDArray[Any] | None]  # one value for each of these rows, if they are known


class _Holder(NamedTuple):
    """A matrix that has all the wanted columns, at these positions."""

    matrix: Any
    rows: RowIds
    positions: Positions

    def take(self, row_positions: Positions) -> Any:
        matrix = self.matrix
        if not np.array_equal(row_positions, np.arange(matrix.shape[0])):
            matrix = matrices.take_rows(matrix, row_positions)
        if not np.array_equal(self.positions, np.arange(matrix.shape[1])):
            matrix = matrices.take_columns(matrix, self.positions)
        return matrix


def gather(lineage: Lineage, rows: RowIds, columns: ColumnIds, *, samples_only: bool = False) -> Any:
    """These cells, in the program's own kind of matrix if one holds them all, or else as a frame. None if any is lost.

    With `samples_only`, a matrix that was too large to copy gives only the rows of its sample.
    """
    for holder in _holders(lineage, columns, samples_only):
        positions = positions_in(rows, holder.rows)
        if (positions != NOT_FOUND).all():
            return holder.take(positions)

    blocks = list(lineage.ids.by_origin(columns).values())
    frames = [_gather_from_several(lineage, rows, block, samples_only) for block in blocks]
    if any(frame is None for frame in frames):
        return None
    order = _column_positions(columns, np.concatenate(blocks))
    return pd.concat(frames, axis=1).iloc[:, order].set_axis(column_names(lineage, columns), axis=1)


def _holders(lineage: Lineage, columns: ColumnIds, samples_only: bool) -> Iterator[_Holder]:
    """The oldest first."""
    distinct_columns = len(np.unique(columns))
    for snapshot in lineage.log.snapshots:
        ids = lineage.ids[snapshot]
        if snapshot.width < distinct_columns or not np.isin(columns, ids.columns).all():
            continue
        positions = _column_positions(columns, ids.columns)
        matrix = snapshot.copy if samples_only else snapshot.whole_matrix()
        if matrix is not None:
            yield _Holder(matrix, ids.rows, positions)
        elif snapshot.sample is not None:
            yield _Holder(snapshot.sample, ids.rows[snapshot.sample_rows], positions)


def _column_positions(columns: ColumnIds, among: ColumnIds) -> Positions:
    order = np.argsort(among, kind="stable")
    return order[np.searchsorted(among, columns, sorter=order)]


def _gather_from_several(lineage: Lineage, rows: RowIds, columns: ColumnIds, samples_only: bool) -> Any:
    pieces = []
    is_missing = np.ones(len(rows), dtype=bool)
    for holder in _holders(lineage, columns, samples_only):
        positions = positions_in(rows, holder.rows)
        found = np.flatnonzero(is_missing & (positions != NOT_FOUND))
        piece = as_frame(holder.take(positions[found])) if len(found) else None
        if piece is not None:
            pieces.append(piece.set_axis(found).set_axis(columns, axis=1))
            is_missing[found] = False
        if not is_missing.any():
            return pd.concat(pieces).sort_index()
    return None


def as_frame(matrix: Any) -> Any:
    """A pandas frame. None for a sparse matrix that is too large for one."""
    if matrices.is_pandas(matrix):
        return matrix
    if matrices.is_polars(matrix):
        return matrix.to_pandas()
    if matrices.is_sparse(matrix):
        return pd.DataFrame(matrix.toarray()) if matrix.shape[0] * matrix.shape[1] <= MAX_DENSE_CELLS else None
    return pd.DataFrame(matrix, copy=False).infer_objects()


def column_names(lineage: Lineage, columns: ColumnIds) -> list[str]:
    """Each column's first name. One that never had any is named after its position, as `x0` or `pca0`."""
    ids = lineage.ids
    first_names: dict[int, str] = {}
    for snapshot in reversed(lineage.log.snapshots):
        if snapshot.names:
            first_names.update(zip(ids[snapshot].columns.tolist(), snapshot.names, strict=True))
    names: dict[str, None] = {}
    for column in columns.tolist():
        origin, position = ids.origin(column)
        variable = int(ids[origin].variables[position])
        name = first_names.get(column) or first_names.get(variable) or _positional_name(lineage, variable)
        unique_name, count = name, 1
        while unique_name in names:
            count += 1
            unique_name = f"{name} ({count})"
        names[unique_name] = None
    return list(names)


def _positional_name(lineage: Lineage, column: int) -> str:
    origin, position = lineage.ids.origin(column)
    made_by = lineage.ids[origin].made_by
    return f"{made_by.name.lower()}{position}" if made_by else f"x{position}"


def gather_vector(rows: RowIds, sources: Iterator[RowValues] | Sequence[RowValues]) -> NDArray[Any] | None:
    """Each row's value from the first source that has it. None if some row has none."""
    values = None
    is_missing = np.ones(len(rows), dtype=bool)
    for source_rows, source_values in sources:
        if source_values is None:
            continue
        if values is None:
            values = np.empty(len(rows), dtype=source_values.dtype)
        positions = positions_in(rows, source_rows)
        is_found = is_missing & (positions != NOT_FOUND)
        values[is_found] = source_values[positions[is_found]]
        is_missing &= ~is_found
        if not is_missing.any():
            return values
    return None


def gather_target(lineage: Lineage, rows: RowIds, model: FitCall, truths: Sequence[RowValues] = ()) -> Any:
    """The model's target on these rows, or None. `truths` are the targets that its predictions were scored against."""
    y = model.y
    if y is None:
        return None

    def is_like_target(values: NDArray[Any] | None) -> bool:
        return values is not None and values.ndim == 1 and matrices.is_numeric(values) == matrices.is_numeric(y)

    def sources() -> Iterator[RowValues]:
        yield lineage.ids[model.X].rows, y
        yield from (truth for truth in truths if is_like_target(truth[1]))
        for snapshot in lineage.log.snapshots:
            other = (lineage.ids[snapshot].rows, snapshot.target)
            if is_like_target(snapshot.target) and _agrees_with_target(lineage, model, other):
                yield other

    return gather_vector(rows, sources())


def target_name(lineage: Lineage, model: FitCall) -> str | None:
    """A part of an array has no name, but the whole may have had one when it was split."""
    if model.target_name or model.y is None:
        return model.target_name
    for snapshot in lineage.log.snapshots:
        is_named = snapshot.target_name and snapshot.target is not None and snapshot.target.dtype == model.y.dtype
        if is_named and _agrees_with_target(lineage, model, (lineage.ids[snapshot].rows, snapshot.target)):
            return snapshot.target_name
    return None


def _agrees_with_target(lineage: Lineage, model: FitCall, other: RowValues) -> bool:
    """Whether these values are the model's target on all the rows that both have, and there are such rows."""
    rows, values = other
    assert model.y is not None and values is not None
    positions = positions_in(lineage.ids[model.X].rows, rows)
    is_shared = positions != NOT_FOUND
    return bool(is_shared.any() and (values[positions[is_shared]] == model.y[is_shared]).all())
