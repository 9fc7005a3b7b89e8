"""A temporary file for parsed columns that do not fit in memory, so that their text is parsed only once."""

import mmap
import os
import weakref
from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

import pyarrow as pa

# The disk is never filled: other programs need it too, and so does the report.
RESERVED_DISK_BYTES = 1 << 30


@dataclass(frozen=True)
class Spilled:
    """Columns of equal length, as one Arrow IPC stream within the file."""

    spill: "Spill"
    start: int
    length: int

    def read(self) -> list[pa.Array]:
        """Nothing is copied: only the pages that are used are loaded, and they are released with the arrays."""
        mapped = mmap.mmap(self.spill.file().fileno(), self.length, access=mmap.ACCESS_READ, offset=self.start)
        columns: list[pa.Array] = pa.ipc.open_stream(pa.py_buffer(mapped)).read_next_batch().columns
        return columns


class Spill:
    """The file is made on first use. It has no name, and the system removes it even if the process is killed."""

    def __init__(self) -> None:
        self._file: IO[bytes] | None = None

    def file(self) -> IO[bytes]:
        if self._file is None:
            import tempfile

            self._file = tempfile.TemporaryFile(prefix="colsel-lint-")  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        return self._file

    def write(self, columns: Sequence[pa.Array]) -> Spilled | None:
        """None if there is no room."""
        import shutil
        import tempfile

        batch = pa.RecordBatch.from_arrays(columns, [""] * len(columns))
        try:
            if shutil.disk_usage(tempfile.gettempdir()).free < RESERVED_DISK_BYTES + batch.get_total_buffer_size():
                return None
            file = self.file()
            end = file.seek(0, os.SEEK_END)
            start = file.seek(end + -end % mmap.ALLOCATIONGRANULARITY)  # where a mapping may begin
            with pa.ipc.new_stream(file, batch.schema) as writer:
                writer.write_batch(batch)
            file.flush()
        except OSError:
            return None
        return Spilled(self, start, file.tell() - start)
