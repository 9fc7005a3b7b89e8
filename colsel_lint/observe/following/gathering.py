"""Puts values together again by the numbers of their rows and columns."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from colsel_lint.observe.following.identities import Ids
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.events import FitCall
from colsel_lint.observe.recording.snapshot import MOST_COMPARED_CELLS, Snapshot

Columns = NDArray[np.int64]


def gather(lineage: Lineage, rows: Ids, columns: Columns, *, samples_only: bool = False) -> Any:
    """These cells, in the program's own kind of matrix if one holds them all, or else as a frame. None if lost.

    With `samples_only`, a large matrix gives only the rows of its sample.
    """
    whole = _from_one(lineage, rows, columns, samples_only)
    if whole is not None:
        return whole
    import pandas as pd

    by_origin = lineage.ids.origins(columns)
    parts = [_from_several(lineage, rows, some, samples_only) for some in by_origin.values()]
    if any(part is None for part in parts):
        return None
    order = _positions(columns, np.concatenate(list(by_origin.values())))
    return pd.concat(parts, axis=1).iloc[:, order].set_axis(names_of(lineage, columns), axis=1)


def _holders(lineage: Lineage, columns: Columns, samples_only: bool) -> Any:
    """Each matrix with all these columns, oldest first: its values, the numbers of their rows, and the positions."""
    for snapshot in lineage.log.snapshots:
        identity = lineage.ids[snapshot]
        if snapshot.width >= len(set(columns.tolist())) and np.isin(columns, identity.columns).all():
            values = snapshot.copy if samples_only else snapshot.values()
            if values is not None:
                yield values, identity.rows, _positions(columns, identity.columns)
            elif snapshot.sample is not None:
                yield snapshot.sample, identity.rows[snapshot.sample_rows], _positions(columns, identity.columns)


def _positions(columns: Columns, among: Columns) -> NDArray[np.intp]:
    order = np.argsort(among, kind="stable")
    return order[np.searchsorted(among, columns, sorter=order)]


def _from_one(lineage: Lineage, rows: Ids, columns: Columns, samples_only: bool) -> Any:
    for values, held, positions in _holders(lineage, columns, samples_only):
        found = lineage.ids.positions(rows, held)
        if found.min() >= 0:
            return _cut(values, found, positions)
    return None


def _cut(values: Any, rows: NDArray[Any], columns: NDArray[Any]) -> Any:
    if not np.array_equal(rows, np.arange(values.shape[0])):
        values = matrices.take_rows(values, rows)
    return values if np.array_equal(columns, np.arange(values.shape[1])) else matrices.take_columns(values, columns)


def _from_several(lineage: Lineage, rows: Ids, columns: Columns, samples_only: bool) -> Any:
    import pandas as pd

    pieces, is_missing = [], np.ones(len(rows), dtype=bool)
    for values, held, positions in _holders(lineage, columns, samples_only):
        found = lineage.ids.positions(rows, held)
        taken = np.flatnonzero(is_missing & (found >= 0))
        if len(taken) and (piece := as_frame(_cut(values, found[taken], positions))) is not None:
            pieces.append(piece.set_axis(taken).set_axis(columns, axis=1))
            is_missing[taken] = False
        if not is_missing.any():
            return pd.concat(pieces).sort_index()
    return None


def as_frame(matrix: Any) -> Any:
    """A pandas frame. None for a sparse matrix that is too large for one."""
    import pandas as pd

    if matrices.is_pandas(matrix):
        return matrix
    if matrices.is_polars(matrix):
        return matrix.to_pandas()
    if matrices.is_sparse(matrix):
        return pd.DataFrame(matrix.toarray()) if matrix.shape[0] * matrix.shape[1] <= MOST_COMPARED_CELLS else None
    return pd.DataFrame(matrix, copy=False).infer_objects()


def names_of(lineage: Lineage, columns: Columns) -> list[str]:
    """Each column's name where it first had one. The others are numbered as in the first matrix that held them."""
    ids = lineage.ids
    named: dict[int, str] = {}
    for snapshot in reversed(lineage.log.snapshots):
        if snapshot.names:
            named.update(zip(ids[snapshot].columns.tolist(), snapshot.names, strict=True))
    names: dict[str, None] = {}
    for column in columns.tolist():
        origin, position = ids.origin(column)
        variable = int(ids[origin].variables[position])
        name = named.get(column) or named.get(variable) or _unnamed(lineage, *ids.origin(variable))
        unique, count = name, 1
        while unique in names:
            count += 1
            unique = f"{name} ({count})"
        names[unique] = None
    return list(names)


def _unnamed(lineage: Lineage, origin: Snapshot, position: int) -> str:
    made_by = lineage.ids[origin].made_by
    return f"{made_by.name.lower()}{position}" if made_by else f"x{position}"


def gather_target(lineage: Lineage, rows: Ids, model: FitCall, truths: Sequence[tuple[Ids, Any]] = ()) -> Any:
    """The model's target on these rows, or None. Other targets count where they agree with it on shared rows."""
    if model.y is None:
        return None
    ids, own_rows = lineage.ids, lineage.ids[model.X].rows
    others = ((ids[one].rows, one.target) for one in lineage.log.snapshots)
    target, is_missing = np.empty(len(rows), dtype=model.y.dtype), np.ones(len(rows), dtype=bool)
    for held, values in ((own_rows, model.y), *truths, *others):
        if values is None or values.ndim != 1 or (values.dtype.kind in "fiub") != (model.y.dtype.kind in "fiub"):
            continue
        found = ids.positions(rows, held)
        taken = is_missing & (found >= 0)
        shared = ids.positions(own_rows, held)
        is_truth = any(values is truth for _, truth in truths)
        agrees = (shared >= 0).any() and (values[shared[shared >= 0]] == model.y[shared >= 0]).all()
        if taken.any() and (is_truth or agrees or values is model.y):
            target[taken] = values[found[taken]]
            is_missing &= ~taken
        if not is_missing.any():
            return target
    return None


def target_name(lineage: Lineage, model: FitCall) -> str | None:
    """A part of an array has no name, but the whole may have had one when it was split."""
    if model.target_name or model.y is None:
        return model.target_name
    for snapshot in lineage.log.snapshots:
        if snapshot.target_name and snapshot.target is not None and snapshot.target.dtype == model.y.dtype:
            found = lineage.ids.positions(lineage.ids[model.X].rows, lineage.ids[snapshot].rows)
            if (found >= 0).any() and (snapshot.target[found[found >= 0]] == model.y[found >= 0]).all():
                return snapshot.target_name
    return None
