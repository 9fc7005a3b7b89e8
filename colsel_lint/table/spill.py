"""Keeps parsed columns in memory or, past a budget, in a temporary file, so that their text is parsed only once."""

import mmap
import os
import weakref
from collections.abc import Iterable, Sequence
from typing import IO, NamedTuple

import pyarrow as pa

RESERVED_DISK_BYTES = 1 << 30  # stays free for other programs, and for the report


class ColumnsInMemory(NamedTuple):
    columns: Sequence[pa.Array]

    def read(self) -> list[pa.Array]:
        return list(self.columns)


class ColumnsOnDisk(NamedTuple):
    """Columns of equal length, as one Arrow IPC stream within the temporary file."""

    spill: "Spill"
    start: int
    length: int

    def read(self) -> list[pa.Array]:
        """Maps the columns into memory. Only the pages that are used are loaded, and released with the arrays."""
        mapped = mmap.mmap(self.spill.file().fileno(), self.length, access=mmap.ACCESS_READ, offset=self.start)
        columns: list[pa.Array] = pa.ipc.open_stream(pa.py_buffer(mapped)).read_next_batch().columns
        return columns


KeptColumns = ColumnsInMemory | ColumnsOnDisk


class Spill:
    """A temporary file, made on first use. It has no name, so the system removes it even if the process is killed."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def file(self) -> IO[bytes]:
        if self._file is None:
            import tempfile

            self._file = tempfile.TemporaryFile(prefix="colsel-lint-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        return self._file

    def write(self, columns: Sequence[pa.Array]) -> ColumnsOnDisk | None:
        """Returns None if the disk has no room."""
        import shutil
        import tempfile

        batch = pa.RecordBatch.from_arrays(columns, [""] * len(columns))
        try:
            if shutil.disk_usage(tempfile.gettempdir()).free < RESERVED_DISK_BYTES + batch.get_total_buffer_size():
                return None
            file = self.file()
            end = file.seek(0, os.SEEK_END)
            start = file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)  # a mapping can only begin at such a place
            with pa.ipc.new_stream(file, batch.schema) as writer:
                writer.write_batch(batch)
            file.flush()
        except OSError:
            return None
        return ColumnsOnDisk(self, start, file.tell() - start)


def keep_blocks(blocks: Iterable[list[pa.Array]], budget: int, spill: Spill | None) -> list[KeptColumns] | None:
    """Keeps all blocks in memory if they fit in `budget` bytes, and otherwise all in the temporary file.

    Returns None, without reading further, as soon as there is room in neither.
    """
    in_memory: list[list[pa.Array]] = []
    on_disk: list[KeptColumns] = []
    size = 0
    for columns in blocks:
        in_memory.append(columns)
        size += sum(column.get_total_buffer_size() for column in columns)
        while size > budget and in_memory:
            written = spill.write(in_memory.pop(0)) if spill else None
            if written is None:
                return None
            on_disk.append(written)
    return on_disk or [ColumnsInMemory(columns) for columns in in_memory]
