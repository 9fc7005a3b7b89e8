"""Dask frames. Their partitions stay on the workers."""

from typing import Any

import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table.cluster import import_dask, map_on_dask
from colsel_lint.table.names import column_name
from colsel_lint.table.raw_table import MemoryPart, RawTable, common_type, dictionary_positions
from colsel_lint.table.readers.dataframes import pandas_columns


def read_dask_frame(frame: Any, scheduler: Any) -> RawTable:
    if not hasattr(frame, "columns"):
        raise InputError(f"a Dask {type(frame).__name__} is no table; give a DataFrame")
    parts = [import_dask().delayed(_as_part)(partition) for partition in frame.to_delayed()]
    described = map_on_dask(_rows_and_types, [[part] for part in parts], scheduler)
    types_by_part = [types for rows, types in described if rows]
    types = [common_type(column_types) for column_types in zip(*types_by_part, strict=True)]
    return RawTable(
        names=[column_name(label) for label in frame.columns],
        types=types,
        parts=parts,
        part_rows=[rows for rows, _ in described],
        categorical=dictionary_positions(types),
        is_delayed=True,
    )


def _as_part(partition: Any) -> MemoryPart:
    return MemoryPart(pandas_columns(partition))


def _rows_and_types(part: MemoryPart) -> tuple[int, list[pa.DataType]]:
    rows = len(part.columns[0]) if part.columns else 0
    return rows, [column.type for column in part.columns]
