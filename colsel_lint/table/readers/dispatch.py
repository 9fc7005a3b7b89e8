"""Chooses the reader for a source. A reader is imported only when it is needed, as libraries are slow to load."""

import os
from dataclasses import replace
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.file_search import find_files
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.raw_table import RawTable, check_width
from colsel_lint.table.readers.identify import identify
from colsel_lint.table.spill import Spill
from colsel_lint.table.stored_file import StoredFile


def read_table(source: Any, shown: str, options: ReadOptions, scheduler: Any) -> RawTable:
    if isinstance(source, str | os.PathLike):
        raw = _read_files(find_files(source, shown), options, on_cluster=scheduler is not None)
    elif hasattr(source, "to_delayed"):
        from colsel_lint.table.readers.dask_frames import read_dask_frame

        raw = read_dask_frame(source, scheduler)
    else:
        from colsel_lint.table.readers.dataframes import read_frame

        raw = read_frame(source)
    if not raw.names or not raw.rows:
        raise InputError("the table has no rows" if raw.names else "the table has no columns", shown)
    if options.transpose:
        from colsel_lint.table.reshape.transpose import transposed

        raw = transposed(raw, shown, options)
    check_width(len(raw.names), shown)
    return raw


def _read_files(files: list[StoredFile], options: ReadOptions, on_cluster: bool) -> RawTable:
    # A cluster's workers read the files themselves, so nothing is kept for them here.
    budget = 0 if on_cluster else limits.KEPT_BYTES // len(files)
    spill = None if on_cluster else Spill()
    tables = [replace(_read_file(file, options, budget, spill), files=[file]) for file in files]
    if len(files) == 1 and not files[0].partition:
        return tables[0]
    from colsel_lint.table.reshape.stack import stacked

    return stacked(tables)


def _read_file(file: StoredFile, options: ReadOptions, budget: int, spill: Spill | None) -> RawTable:
    """A format that can be streamed is held in memory only if it fits in `budget` bytes."""
    with file.reporting_errors():
        file, format_ = identify(file)
        match format_:
            case "text":
                from colsel_lint.table.readers.delimited.reader import read_delimited

                return read_delimited(file, options, budget, spill)
            case "parquet":
                from colsel_lint.table.readers.parquet import read_parquet

                return read_parquet(file, budget)
            case "arrow":
                from colsel_lint.table.readers.feather import read_feather

                return read_feather(file, budget)
            case "orc":
                from colsel_lint.table.readers.orc import read_orc

                return read_orc(file, budget)
            case "workbook":
                from colsel_lint.table.readers.workbook import read_workbook

                return read_workbook(file, options)
            case "json":
                from colsel_lint.table.readers.json_tables import read_json

                return read_json(file, options)
            case _:
                from colsel_lint.table.readers.statistical import read_statistical

                return read_statistical(file, format_, options)
