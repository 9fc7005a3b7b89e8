"""Finds and opens files, on this machine or in an object store."""

import glob
import hashlib
import os
import posixpath
import re
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from colsel_lint.errors import InputError, MissingFile
from colsel_lint.table import limits
from colsel_lint.table.addresses import format_of, is_address

_WILDCARD = re.compile(r"[*?[]")
# zipfile raises NotImplementedError for a method that it lacks, such as Deflate64.
_UNPACKING_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError)


@dataclass(frozen=True)
class File:
    path: str
    shown: str
    size: int
    store: Any = field(default=None, repr=False)  # an Arrow file system; None for this machine's
    partition: tuple[tuple[str, str], ...] = ()  # from folders named like year=2024
    compression: str | None = None  # "gzip", "bz2", "zstd", "xz" or "zip"
    member: str | None = None  # the table's name within a zip archive

    @property
    def name(self) -> str:
        return self.member or self.path

    def open(self) -> pa.NativeFile:
        """The bytes as they are stored."""
        opened = pa.OSFile(self.path) if self.store is None else self.store.open_input_file(self.path)
        if opened.closed:  # how Arrow reports that Google's store refused the download
            raise InputError("the store did not hand over the file; check the permission to read it", self.shown)
        if opened.size() != self.size:
            opened.close()
            raise self._changed()
        return opened

    def _changed(self) -> InputError:
        return InputError("the file changed while it was being checked", self.shown)

    @contextmanager
    def stream(self) -> Iterator[pa.NativeFile]:
        """The content, unpacked as it is read."""
        with self.open() as opened:
            if self.member is not None:
                with zipfile.ZipFile(opened) as archive, archive.open(self.member) as member:
                    yield pa.PythonFile(member, "r")
            elif self.compression == "xz":
                import lzma  # some builds of Python lack it

                with self.failures(lzma.LZMAError), lzma.open(opened) as unpacked:
                    yield pa.PythonFile(unpacked, "r")
            else:
                yield pa.input_stream(opened, compression=self.compression)

    def seekable(self) -> pa.NativeFile:
        """The content, for formats that are not read from start to end."""
        return pa.BufferReader(self.unpacked()) if self.compression else self.open()

    def unpacked(self) -> bytes:
        """The whole content, for formats that cannot be streamed."""
        if not self.compression:
            self.check_unpacked(self.size)
        blocks, size = [], 0
        with self.stream() as stream:
            while block := stream.read(16 << 20):
                blocks.append(block)
                self.check_unpacked(size := size + len(block))
        return b"".join(blocks)

    def check_unpacked(self, size: int) -> None:
        if size > limits.MAX_UNPACKED_BYTES:
            raise InputError(
                f"the file unpacks to more than the limit of {limits.MAX_UNPACKED_BYTES:,} bytes for this format; "
                "save it as Parquet or CSV, which are streamed",
                self.shown,
            )

    def sha256(self) -> str:
        """Python reads a local file here: on a daemon thread, Arrow can crash if the process ends during a read."""
        hashed, size = hashlib.sha256(), 0
        with self.failures(), Path(self.path).open("rb") if self.store is None else self.open() as stream:
            while block := stream.read(4 << 20):
                hashed.update(block)
                size += len(block)
        if size != self.size:
            raise self._changed()
        return hashed.hexdigest()

    @contextmanager
    def failures(self, *also: type[Exception]) -> Iterator[None]:
        """Turns a library's complaint about this file into a message."""
        try:
            yield
        except PermissionError:
            raise InputError("no permission to read the file", self.shown) from None
        except (OSError, pa.ArrowException, *_UNPACKING_ERRORS, *also) as error:
            if isinstance(error, MemoryError):
                raise InputError("there is not enough memory to read the file", self.shown) from None
            complaint = _first_line(error, self.path, self.shown)
            problem = f"the file is cut off, damaged or cannot be read ({complaint})"
            raise InputError(problem, self.shown, quoted=complaint) from None


def _first_line(error: Exception, path: str, shown: str) -> str:
    return str(error).replace(path, shown).strip().partition("\n")[0][:300]


def find_files(source: str | os.PathLike[str], shown: str) -> list[File]:
    """The file at a path or address, or the files of a folder or glob in the order of their names."""
    text = os.fspath(source)
    try:
        return _in_store(text, shown) if is_address(text) else _on_disk(Path(text), shown)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or _first_line(error, text, shown)})", shown) from None


def _on_disk(path: Path, shown: str) -> list[File]:
    if path.is_file():
        return [File(str(path.absolute()), shown, path.stat().st_size)]
    if path.exists() and not path.is_dir():
        raise InputError("is a pipe or a device, and a table must be read more than once; save it as a file", shown)
    if not path.is_dir() and not _WILDCARD.search(str(path)):
        raise MissingFile("no such file", shown)
    # Brackets in the name of a folder that exists are not wildcards.
    root = next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.is_dir())
    pattern = "" if path.is_dir() else path.absolute().relative_to(root).as_posix()
    _refuse_table_format(root.as_posix(), os.listdir, shown)
    names = glob.glob(pattern or "**", root_dir=root, recursive=True)  # noqa: PTH207
    sizes = {Path(name).as_posix(): (root / name).stat().st_size for name in names if (root / name).is_file()}
    return _below(root.as_posix(), sizes, pattern, shown, None)


def _in_store(address: str, shown: str) -> list[File]:
    from pyarrow import fs

    if not address.lower().startswith(("s3://", "gs://", "gcs://")):
        raise InputError("only s3:// and gs:// addresses can be read; download the file first", shown)
    try:
        store, path = fs.FileSystem.from_uri(address.replace(" ", "%20").replace("[", "%5B").replace("]", "%5D"))
    except pa.ArrowException:  # its message would repeat the address, secret and all
        raise InputError("the address is not valid; percent-encode any key in it", shown) from None
    parts = path.rstrip("/").split("/")
    fixed = next((index for index, part in enumerate(parts) if _WILDCARD.search(part)), len(parts))
    root, pattern = "/".join(parts[:fixed]), "/".join(parts[fixed:])
    found = store.get_file_info(root)
    if found.type == fs.FileType.NotFound:
        raise MissingFile("no such file", shown)
    if found.is_file:
        return [File(root, shown, found.size, store)]
    _refuse_table_format(root, partial(_names_in_store, store), shown)
    listed = store.get_file_info(fs.FileSelector(root, recursive=True))
    sizes = {item.path[len(root) + 1 :]: item.size for item in listed if item.is_file}
    matching = {name: size for name, size in sizes.items() if not pattern or _fits(name.split("/"), parts[fixed:])}
    return _below(root, matching, pattern, shown, store)


def _names_in_store(store: Any, folder: str) -> list[str]:
    from pyarrow import fs

    return [item.base_name for item in store.get_file_info(fs.FileSelector(folder))]


def _refuse_table_format(folder: str, names_in: Callable[[str], list[str]], shown: str) -> None:
    """Delta, Hudi and Iceberg keep replaced rows in their Parquet files, and list the current ones elsewhere."""
    try:
        names = names_in(folder)
        metadata = names_in(f"{folder}/metadata") if "metadata" in names else []
    except OSError:  # a folder above the one that was named need not be readable
        return
    found = {
        "a Delta": "_delta_log" in names,
        "a Hudi": ".hoodie" in names,
        "an Iceberg": any(".metadata.json" in name for name in metadata),
    }
    for kind in filter(found.get, found):
        problem = f"is {kind} table, whose files also hold deleted and replaced rows; export it as plain Parquet"
        raise InputError(problem, shown)
    parent, name = posixpath.split(folder)
    if parent and ("=" in name or name == "data"):  # a partition, or Iceberg's folder of data files
        _refuse_table_format(parent, names_in, shown)


def _fits(parts: Sequence[str], pattern: Sequence[str]) -> bool:
    if not parts or not pattern:
        return not parts and not pattern
    if pattern[0] == "**":
        return _fits(parts, pattern[1:]) or _fits(parts[1:], pattern) or len(pattern) == 1
    return fnmatchcase(parts[0], pattern[0]) and _fits(parts[1:], pattern[1:])


def _below(root: str, sizes: dict[str, int], pattern: str, shown: str, store: Any) -> list[File]:
    # Spark and Hadoop leave their own records beside the data, under names that begin like these.
    names = [name for name in sizes if not any(part.startswith(("_", ".")) for part in name.split("/"))]
    if not pattern:
        names = [name for name in names if format_of(name) == "parquet"]
    if not names:
        other_formats = "the folder holds no Parquet file; name files of another format with a glob, such as *.csv"
        raise InputError("no file matches" if pattern else other_formats, shown)
    shown_root = shown.removesuffix(pattern) if shown.endswith(pattern) else ""
    return [
        File(f"{root}/{name}", posixpath.join(shown_root, name), sizes[name], store, _partition(name))
        for name in sorted(names, key=_natural)
    ]


def _natural(name: str) -> list[str]:
    """part.2 comes before part.10."""
    return [piece.zfill(20) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", name)]


def _partition(name: str) -> tuple[tuple[str, str], ...]:
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return tuple((unquote(key), "" if text == "__HIVE_DEFAULT_PARTITION__" else unquote(text)) for key, text in pairs)
