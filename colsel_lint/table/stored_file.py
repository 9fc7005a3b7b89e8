"""One file, on this machine or in an object store."""

import hashlib
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import limits

_HASHED_BLOCK_BYTES = 4 << 20
_LONGEST_COMPLAINT = 300  # characters of a library's message


@dataclass
class StoredFile:
    path: str
    shown: str  # the path as users see it
    size: int
    store: Any = field(default=None, repr=False)  # an Arrow file system, or None for this machine's
    partition: tuple[tuple[str, str], ...] = ()  # the keys and values of folders named like year=2024
    compression: str | None = None  # "gzip", "bz2", "zstd", "xz" or "zip"
    member: str | None = None  # the table's name within a zip archive

    @property
    def name(self) -> str:
        return self.member or self.path

    def open(self) -> pa.NativeFile:
        """The bytes as they are stored."""
        opened = pa.OSFile(self.path) if self.store is None else self.store.open_input_file(self.path)
        if opened.closed:  # this is how Arrow reports that Google's store refused the download
            raise InputError("the store did not hand over the file; check the permission to read it", self.shown)
        if opened.size() != self.size:
            opened.close()
            raise InputError("the file changed while it was being checked", self.shown)
        return opened

    @contextmanager
    def open_zip(self) -> Iterator[Any]:
        import zipfile

        # zipfile raises NotImplementedError for a compression method that it lacks, such as Deflate64.
        errors = self.reporting_errors(zipfile.BadZipFile, NotImplementedError)
        with errors, self.open() as opened, zipfile.ZipFile(opened) as archive:
            yield archive

    @contextmanager
    def open_stream(self) -> Iterator[pa.NativeFile]:
        """The content, which is unpacked as it is read."""
        if self.member is not None:
            with self.open_zip() as archive, archive.open(self.member) as member:
                yield pa.PythonFile(member, "r")
        elif self.compression == "xz":
            import lzma  # Arrow has no codec for it

            with self.reporting_errors(lzma.LZMAError), self.open() as opened, lzma.open(opened) as unpacked:
                yield pa.PythonFile(unpacked, "r")
        else:
            with self.open() as opened:
                yield pa.input_stream(opened, compression=self.compression)

    def open_seekable(self) -> pa.NativeFile:
        """The content, for formats that are not read from start to end."""
        return pa.BufferReader(self.read_all()) if self.compression else self.open()

    def read_all(self) -> bytes:
        """The whole content, for formats that cannot be streamed."""
        if self.compression:
            most_bytes = limits.MAX_UNPACKED_BYTES + 1
        else:
            self.check_unpacked_size(self.size)
            most_bytes = self.size
        with self.open_stream() as stream:
            content: bytes = stream.read(most_bytes)
        self.check_unpacked_size(len(content))
        return content

    def check_unpacked_size(self, size: int) -> None:
        if size > limits.MAX_UNPACKED_BYTES:
            raise InputError(
                f"the file unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES:,} bytes for this format; "
                "save it as Parquet or CSV, which are streamed",
                self.shown,
            )

    def sha256(self) -> str:
        # Large reads matter: each is a request to an object store, and each waits for the interpreter's lock.
        hashed = hashlib.sha256()
        with self.reporting_errors(), self.open() as opened:
            while block := opened.read(_HASHED_BLOCK_BYTES):
                hashed.update(block)
        return hashed.hexdigest()

    @contextmanager
    def reporting_errors(self, *library_errors: type[Exception]) -> Iterator[None]:
        """Turns a library's exception about this file into an InputError."""
        try:
            yield
        except PermissionError:
            raise InputError("no permission to read the file", self.shown) from None
        except (OSError, EOFError, zlib.error, pa.ArrowException, *library_errors) as error:
            if isinstance(error, MemoryError):
                raise InputError("there is not enough memory to read the file", self.shown) from None
            complaint = describe_error(error, self.path, self.shown)
            problem = f"the file is cut off, damaged or cannot be read ({complaint})"
            raise InputError(problem, self.shown, quoted=complaint) from None


def describe_error(error: Exception, path: str, shown: str) -> str:
    """The first line of a library's message, without the absolute path."""
    return str(error).replace(path, shown).strip().partition("\n")[0][:_LONGEST_COMPLAINT]
