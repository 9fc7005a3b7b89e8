"""Finds the files of a table, on this machine or in an object store."""

import glob
import os
import posixpath
import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from colsel_lint.errors import InputError, MissingFile
from colsel_lint.table.addresses import format_of, is_address
from colsel_lint.table.stored_file import StoredFile, describe_error

_WILDCARD = r"[*?[]"
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"  # the folder name of a missing value


def find_files(source: str | os.PathLike[str], shown: str) -> list[StoredFile]:
    """The file at a path or address, or the files of a folder or glob in the order of their names."""
    text = os.fspath(source)
    try:
        return _in_store(text, shown) if is_address(text) else _on_disk(Path(text), shown)
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror or describe_error(error, text, shown)})", shown) from None


def _on_disk(path: Path, shown: str) -> list[StoredFile]:
    if path.is_file():
        return [StoredFile(str(path.absolute()), shown, path.stat().st_size)]
    if path.exists() and not path.is_dir():
        raise InputError("is a pipe or a device, and a table must be read more than once; save it as a file", shown)
    if not path.is_dir() and not re.search(_WILDCARD, str(path)):
        raise MissingFile("no such file", shown)
    # The pattern starts below the deepest folder that exists, since brackets in that one's name are not wildcards.
    root = next(folder for folder in (path.absolute(), *path.absolute().parents) if folder.is_dir())
    pattern = "" if path.is_dir() else path.absolute().relative_to(root).as_posix()
    _refuse_lakehouse_table(root.as_posix(), os.listdir, shown)
    names = glob.glob(pattern or "**", root_dir=root, recursive=True)  # noqa: PTH207
    sizes = {Path(name).as_posix(): (root / name).stat().st_size for name in names if (root / name).is_file()}
    return _data_files(root.as_posix(), sizes, pattern, shown, store=None)


def _in_store(address: str, shown: str) -> list[StoredFile]:
    from pyarrow import fs

    if not address.lower().startswith(("s3://", "gs://", "gcs://")):
        raise InputError("only s3:// and gs:// addresses can be read; download the file first", shown)
    try:
        store, path = fs.FileSystem.from_uri(address.replace(" ", "%20").replace("[", "%5B").replace("]", "%5D"))
    except pa.ArrowException:  # its message would repeat the address, with any secret in it
        raise InputError("the address is not valid; percent-encode any key in it", shown) from None
    segments = path.rstrip("/").split("/")
    first_wildcard = next((at for at, segment in enumerate(segments) if re.search(_WILDCARD, segment)), len(segments))
    root, pattern = "/".join(segments[:first_wildcard]), segments[first_wildcard:]
    found = store.get_file_info(root)
    if found.type == fs.FileType.NotFound:
        raise MissingFile("no such file", shown)
    if found.is_file:
        return [StoredFile(root, shown, found.size, store)]
    _refuse_lakehouse_table(root, partial(_list_store, store), shown)
    listed = store.get_file_info(fs.FileSelector(root, recursive=True))
    sizes = {item.path.removeprefix(f"{root}/"): item.size for item in listed if item.is_file}
    if pattern:
        sizes = {name: size for name, size in sizes.items() if _matches_glob(name.split("/"), pattern)}
    return _data_files(root, sizes, "/".join(pattern), shown, store)


def _list_store(store: Any, folder: str) -> list[str]:
    from pyarrow import fs

    return [item.base_name for item in store.get_file_info(fs.FileSelector(folder))]


def _matches_glob(segments: Sequence[str], pattern: Sequence[str]) -> bool:
    """Matches a path segment by segment. `PurePath.full_match` does the same from Python 3.13 on."""
    if not segments or not pattern:
        return not segments and not pattern
    if pattern[0] == "**":
        return len(pattern) == 1 or _matches_glob(segments, pattern[1:]) or _matches_glob(segments[1:], pattern)
    return fnmatchcase(segments[0], pattern[0]) and _matches_glob(segments[1:], pattern[1:])


def _refuse_lakehouse_table(folder: str, list_folder: Callable[[str], list[str]], shown: str) -> None:
    """Delta, Hudi and Iceberg keep replaced rows in their Parquet files, and list the current ones elsewhere."""
    try:
        names = list_folder(folder)
        metadata = list_folder(f"{folder}/metadata") if "metadata" in names else []
    except OSError:  # a folder above the one that was named need not be readable
        return
    signs = {
        "a Delta": "_delta_log" in names,
        "a Hudi": ".hoodie" in names,
        "an Iceberg": any(".metadata.json" in name for name in metadata),
    }
    for kind, is_present in signs.items():
        if is_present:
            problem = f"is {kind} table, whose files also hold deleted and replaced rows; export it as plain Parquet"
            raise InputError(problem, shown)
    parent, name = posixpath.split(folder)
    if parent and ("=" in name or name == "data"):  # a partition, or Iceberg's folder of data files
        _refuse_lakehouse_table(parent, list_folder, shown)


def _data_files(root: str, sizes: dict[str, int], pattern: str, shown: str, store: Any) -> list[StoredFile]:
    """The files that hold data. `sizes` has the size of each file below `root`, by its relative path."""
    # Spark and Hadoop leave their own records beside the data, under names that begin with these characters.
    names = [name for name in sizes if not any(segment.startswith(("_", ".")) for segment in name.split("/"))]
    if not pattern:
        names = [name for name in names if format_of(name) == "parquet"]
    if not names:
        no_parquet = "the folder holds no Parquet file; name files of another format with a glob, such as *.csv"
        raise InputError("no file matches" if pattern else no_parquet, shown)
    shown_root = shown.removesuffix(pattern) if shown.endswith(pattern) else ""
    return [
        StoredFile(f"{root}/{name}", posixpath.join(shown_root, name), sizes[name], store, _hive_partition(name))
        for name in sorted(names, key=_natural_order)
    ]


def _natural_order(name: str) -> list[str | int]:
    """A sort key under which part.2 comes before part.10."""
    return [int(piece) if piece.isdecimal() else piece for piece in re.split(r"(\d+)", name)]


def _hive_partition(name: str) -> tuple[tuple[str, str], ...]:
    pairs = (folder.split("=", 1) for folder in name.split("/")[:-1] if "=" in folder)
    return tuple((unquote(key), "" if value == _HIVE_NULL else unquote(value)) for key, value in pairs)
