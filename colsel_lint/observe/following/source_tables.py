"""Finds the rows of a run in the tables that they came from, to read the columns that never reached a model.

A patient's number or a date is seldom a feature, yet it decides whether a split is right.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.observe.following import row_matching
from colsel_lint.observe.following.gathering import as_frame
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.row_matching import NOT_FOUND, PROBE_ROWS
from colsel_lint.observe.following.row_sets import RowIds, positions_in
from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.matrices import Cells, Positions, distinct_counts, evenly_spaced
from colsel_lint.observe.recording.snapshot import Snapshot

MAX_TABLES = 12  # that are searched: the largest ones
MAX_MATRICES = 12  # that are sought in a table: the largest of those that hold the wanted rows
MAX_KEY_COLUMNS = 8  # that have the same name in a matrix and a table
MAX_SEARCHED_CELLS = 4_000_000  # of a table, for columns that have no name in the matrix
# Of a matrix's rows, or of the wanted ones. The others are repeats or changed rows. A lower share means another table.
MIN_SHARE_FOUND = 0.8


class SourceTable:
    def __init__(self, lineage: Lineage, frame: Any) -> None:
        self._lineage = lineage
        self._given = frame
        self._positions: dict[Snapshot, Positions | None] = {}

    @cached_property
    def names(self) -> list[str]:
        """Also those of a pandas index."""
        index_names = self._given.index.names if matrices.is_pandas(self._given) else ()
        return [name for name in (*self._given.columns, *index_names) if isinstance(name, str)]

    @cached_property
    def frame(self) -> pd.DataFrame:
        """With a named index among its columns."""
        return _with_index_as_columns(as_frame(self._given))

    def head(self) -> pd.DataFrame:
        """Its first rows, without converting the whole table."""
        return _with_index_as_columns(as_frame(self._given.head(PROBE_ROWS)))

    def find(self, rows: RowIds) -> Positions:
        """The position in the table of each of these rows, or NOT_FOUND."""
        ids = self._lineage.ids
        found = np.full(len(rows), NOT_FOUND)
        inputs = [snapshot for snapshot in self._lineage.log.snapshots if ids[snapshot].made_by is None]
        attempts = 0
        for snapshot in sorted(inputs, key=lambda snapshot: -snapshot.rows):
            in_snapshot = positions_in(rows, ids[snapshot].rows)
            is_wanted = (found == NOT_FOUND) & (in_snapshot != NOT_FOUND)
            if not is_wanted.any():
                continue
            if snapshot not in self._positions:
                self._positions[snapshot] = self._locate(snapshot)
            if (in_table := self._positions[snapshot]) is not None:
                found[is_wanted] = in_table[in_snapshot[is_wanted]]
            attempts += 1
            if attempts == MAX_MATRICES or (found != NOT_FOUND).all():
                break
        return found

    def _locate(self, snapshot: Snapshot) -> Positions | None:
        """Only a match that cannot be wrong counts, since one wrong date or group would be reported as a leak."""
        ours, theirs = self._shared_columns(snapshot)
        if not ours.shape[1]:
            return None
        for guess in row_matching.guess_positions(snapshot, self.frame.index, len(self.frame)):
            if _is_confirmed(ours, theirs[guess]):
                return guess
        # The program may have filled in missing values, so the complete columns get a try of their own.
        is_complete = ~np.isnan(theirs).any(axis=0)
        for key in (slice(None), is_complete):
            positions = _look_up_unique_rows(ours[:, key], theirs[:, key])
            if (positions != NOT_FOUND).mean() >= MIN_SHARE_FOUND:
                return positions
        return None

    def _shared_columns(self, snapshot: Snapshot) -> tuple[Cells, Cells]:
        """Columns of the snapshot, its target among them, and the same columns of the table."""
        probe = evenly_spaced(snapshot.rows, PROBE_ROWS)
        columns: dict[str, Cells] = {}
        if snapshot.names:
            for position in np.argsort(-distinct_counts(snapshot.cells[probe]), kind="stable"):
                name = snapshot.names[snapshot.key_columns[position]]
                if name in self.frame.columns and len(columns) < MAX_KEY_COLUMNS:
                    columns[name] = snapshot.cells[:, position]
        if snapshot.target_name and snapshot.target_name in self.frame.columns and snapshot.target_cells is not None:
            columns[snapshot.target_name] = snapshot.target_cells

        pairs = []
        for name, ours in columns.items():
            theirs = matrices.cells_of_vector(self.frame[name].to_numpy())
            if np.isin(ours[probe], theirs).mean() >= MIN_SHARE_FOUND:  # or else the program has transformed it
                pairs.append((ours, theirs))
        if not snapshot.names:
            numbers = self._numeric_cells
            in_snapshot, in_table = row_matching.pair_columns_by_value(snapshot.cells, numbers)
            pairs += zip(snapshot.cells.T[in_snapshot], numbers.T[in_table], strict=True)
        if not pairs:
            return np.empty((snapshot.rows, 0), np.float32), np.empty((len(self.frame), 0), np.float32)
        ours_columns, their_columns = zip(*pairs, strict=True)
        return np.column_stack(ours_columns), np.column_stack(their_columns)

    @cached_property
    def _numeric_cells(self) -> Cells:
        numbers = self.frame.select_dtypes("number").iloc[:, : max(1, MAX_SEARCHED_CELLS // len(self.frame))]
        return matrices.cells_of(numbers) if numbers.shape[1] else np.empty((len(self.frame), 0), np.float32)


class SourceTables:
    """The frames that the program holds when it ends, the tables that it read, and the frames that it passed on."""

    def __init__(self, lineage: Lineage) -> None:
        log = lineage.log
        # Variables come before the files as read, since their dates may have been parsed by the program.
        candidates = [*log.variables.values(), *(get_table() for get_table in log.tables_read)]
        frames = {id(frame): frame for frame in candidates if _is_table(frame)}
        largest = sorted(frames.values(), key=lambda frame: -frame.shape[0])[:MAX_TABLES]
        kept = {id(frame) for frame in largest}
        passed_on = [snapshot.copy for snapshot in log.snapshots if snapshot in log.first_snapshots and snapshot.names]
        tables = [frame for key, frame in frames.items() if key in kept] + list(filter(_is_table, passed_on))
        self._tables = [SourceTable(lineage, frame) for frame in tables]

    @property
    def names(self) -> list[str]:
        return list(dict.fromkeys(name for table in self._tables for name in table.names))

    def __iter__(self) -> Iterator[SourceTable]:
        return iter(self._tables)

    def column(self, name: str, rows: RowIds) -> pd.Series | None:
        """Its values on these rows, missing where a row was not found. None if too many were not."""
        pieces: list[pd.Series] = []
        is_missing = np.ones(len(rows), dtype=bool)
        for table in self._tables:
            if name not in table.names or (pieces and table.frame[name].dtype.kind != pieces[0].dtype.kind):
                continue
            positions = table.find(rows)
            found = np.flatnonzero(is_missing & (positions != NOT_FOUND))
            if len(found):
                pieces.append(table.frame[name].iloc[positions[found]].set_axis(found))
                is_missing[found] = False
            if not is_missing.any():
                break
        if (~is_missing).mean() < MIN_SHARE_FOUND:
            return None
        column: pd.Series = pd.concat(pieces).reindex(range(len(rows)))
        return column

    def frames_holding(self, rows: RowIds) -> Iterator[pd.DataFrame]:
        """These rows of each table that has them all."""
        for table in self._tables:
            positions = table.find(rows)
            if (positions != NOT_FOUND).all():
                yield table.frame.iloc[positions].reset_index(drop=True)


def _with_index_as_columns(frame: pd.DataFrame) -> pd.DataFrame:
    if not frame.columns.is_unique:
        frame = frame.loc[:, ~frame.columns.duplicated()]
    levels = [name for name in frame.index.names if isinstance(name, str) and name not in frame.columns]
    return pd.concat([frame, frame.index.to_frame()[levels]], axis=1) if levels else frame


def _is_table(value: Any) -> bool:
    # `isinstance` would make a lazy proxy among the program's variables load itself.
    package = str(type(value).__module__).partition(".")[0]
    return package in ("pandas", "polars", "geopandas") and matrices.is_frame(value) and 0 not in value.shape


def _is_confirmed(ours: Cells, theirs: Cells) -> bool:
    """Whether most columns are equal wherever the table has a value, and vary enough for that to be no accident."""
    is_equal = ((ours == theirs) | np.isnan(theirs)).all(axis=0)
    turns = row_matching.count_turns(row_matching.directions(theirs[: row_matching.LARGE_PROBE_ROWS, is_equal]))
    return bool(is_equal.mean() > 1 / 2 and turns.sum() >= row_matching.MIN_TURNS)


def _look_up_unique_rows(wanted: Cells, among: Cells) -> Positions:
    """NOT_FOUND also for a row that is there several times."""
    keys = pd.Index(row_matching.row_hashes(among))
    unique = np.flatnonzero(~keys.duplicated(keep=False))
    found = keys[unique].get_indexer(pd.Index(row_matching.row_hashes(wanted)))
    return np.append(unique, NOT_FOUND)[found]
