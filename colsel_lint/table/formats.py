"""Chooses the reader for a source."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table.files import File
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.source import Source, in_memory


def read_source(source: Any, shown: str, options: ReadOptions, scheduler: Any) -> Source:
    if not isinstance(source, str | Path):
        from colsel_lint.table.frames import read_frame

        return read_frame(source, shown)
    try:
        if str(source).endswith(".parquet"):
            import pyarrow.parquet as pq

            table = pq.ParquetFile(source).read()
        else:
            import pyarrow.csv as pv

            table = pv.read_csv(source)
    except (OSError, pa.ArrowInvalid) as error:
        raise InputError(f"cannot be read: {error}", shown) from None
    return replace(in_memory(table.column_names, table.columns), files=[File(str(source), shown)])
