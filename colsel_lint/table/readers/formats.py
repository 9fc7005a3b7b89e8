"""Chooses the reader for a source, and applies `transpose` and `join`."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.table import limits
from colsel_lint.table.addresses import format_of, is_address, public_address
from colsel_lint.table.files import File, find_files
from colsel_lint.table.names import check_width
from colsel_lint.table.options import Join, ReadOptions
from colsel_lint.table.source import Source

_SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "arrow", b"PK\x03\x04": "workbook", b"\xd0\xcf\x11\xe0": "workbook"}


def read_source(source: Any, shown: str, options: ReadOptions, scheduler: Any) -> Source:
    if isinstance(source, str | os.PathLike):
        read = _read_files(find_files(source, shown), options, keep=scheduler is None)
    elif hasattr(source, "to_delayed"):
        from colsel_lint.table.cluster import read_dask_frame

        read = read_dask_frame(source, scheduler)
    else:
        from colsel_lint.table.frames import read_frame

        read = read_frame(source)
    if not read.names or not sum(read.sizes):
        raise InputError("the table has no rows" if read.names else "the table has no columns", shown)
    if options.transpose:
        from colsel_lint.table.reshape import transposed

        read = transposed(read, shown, options)
    check_width(len(read.names), shown)
    return read


def join_source(read: Source, shown: str, join: Join, options: ReadOptions, scheduler: Any, required: bool) -> Source:
    from colsel_lint.table.reshape import joined

    path = str(join.path)
    other_shown = public_address(join.shown or (path if is_address(path) else Path(path).name))
    other = read_source(join.path, other_shown, ReadOptions(decimal=options.decimal), None)
    return joined(read, shown, other, other_shown, join.on, scheduler, required)


def _read_files(files: list[File], options: ReadOptions, keep: bool) -> Source:
    budget = limits.KEPT_BYTES // len(files) if keep else 0
    sources = [replace(_read_file(file, options, budget), files=[file]) for file in files]
    if len(files) == 1 and not files[0].partition:
        return sources[0]
    from colsel_lint.table.reshape import stacked

    return stacked(sources)


def _read_file(file: File, options: ReadOptions, budget: int) -> Source:
    """A format that can be streamed is held in memory only if it fits in `budget` bytes."""
    if not file.size:
        raise InputError("the file is empty", file.shown)
    with file.failures():
        match _format(file):
            case "parquet":
                from colsel_lint.table.readers.parquet import read_parquet

                return read_parquet(file, budget)
            case "arrow":
                from colsel_lint.table.readers.parquet import read_arrow

                return read_arrow(file, budget)
            case "workbook":
                from colsel_lint.table.readers.workbook import read_workbook

                return read_workbook(file, options)
            case "json":
                from colsel_lint.table.readers.json import read_json

                return read_json(file, options)
            case "stata" | "sas7bdat" | "xport" as package:
                from colsel_lint.table.frames import read_statistical

                return read_statistical(file, package, options)
            case _:
                from colsel_lint.table.readers.delimited import read_delimited

                return read_delimited(file, options, budget)


def _format(file: File) -> str:
    if (named := format_of(file.path)) not in (None, "text"):
        return named or ""
    with file.open() as opened:
        start: bytes = opened.read(8)
    return next((name for signature, name in _SIGNATURES.items() if start.startswith(signature)), "text")
