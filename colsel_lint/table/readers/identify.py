"""Finds a file's compression and format: by its signature where it has one, and otherwise by its name."""

import codecs
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import PurePosixPath
from typing import NamedTuple

from colsel_lint.errors import InputError
from colsel_lint.table.addresses import format_of, suffix_of
from colsel_lint.table.stored_file import StoredFile
from colsel_lint.words import listing

_HEAD_BYTES = 512
_ZIP = b"PK\x03\x04"
_COMPRESSIONS = {
    "gzip": [b"\x1f\x8b"],
    "bz2": [b"BZh%d1AY&SY" % level for level in range(1, 10)],
    "zstd": [b"\x28\xb5\x2f\xfd"],
    "xz": [b"\xfd7zXZ\x00"],
}
_FORMATS = {
    "parquet": [b"PAR1"],
    "arrow": [b"ARROW1\x00"],
    "orc": [b"ORC"],
    "workbook": [_ZIP, b"\xd0\xcf\x11\xe0"],
    "stata": [b"<stata_dta>"],
    "spss": [b"$FL2@", b"$FL3@"],
    "xport": [b"HEADER RECORD*******LIB"],
}
_BINARY_BYTES = frozenset([*range(9), 0x15])  # control characters that text never has
_NO_TABLE_IN_ARCHIVE = r"(?i)(^|/)(\.|__MACOSX/|(readme|licen[cs]e)[^/]*$)"
_EXPORT = "export the table as CSV or Parquet"
_UNPACK = "unpack it first"


class _UnreadFormat(NamedTuple):
    description: str
    suffixes: str
    signatures: Iterable[bytes] = ()
    advice: str = _EXPORT
    signature_offset: int = 0


_UNREAD_FORMATS = (
    _UnreadFormat("a Git LFS pointer", "", [b"version https://git-lfs"], "fetch the table with `git lfs pull`"),
    _UnreadFormat(
        "an R data file",
        ".rds .rda .rdata .fst .qs",
        [b"RDX2\n", b"RDX3\n", b"RDA2\n", b"RDA3\n", b"X\n\0\0"],
        "save it with write.csv in R",
    ),
    _UnreadFormat("an SQLite database", ".sqlite .sqlite3", [b"SQLite format 3\0"]),
    _UnreadFormat("a DuckDB database", ".duckdb", [b"DUCK"], signature_offset=8),
    _UnreadFormat("an Access database", ".mdb .accdb", [b"\0\1\0\0Standard "]),
    _UnreadFormat("a dBase file", ".dbf"),
    _UnreadFormat("a MATLAB file", "", [b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"]),
    _UnreadFormat("an HDF5 or NetCDF file", ".h5 .hdf5 .h5ad .nc", [b"\x89HDF", b"CDF\1", b"CDF\2"]),
    _UnreadFormat("an Avro file", ".avro", [b"Obj\1"]),
    _UnreadFormat("an ARFF file", ".arff"),
    _UnreadFormat("a Feather 1 file", "", [b"FEA1"], "save it as Feather 2 or Parquet"),
    _UnreadFormat("an encrypted Parquet file", "", [b"PARE"], "save a copy without encryption"),
    _UnreadFormat("a NumPy file", ".npy .npz", [b"\x93NUMPY"], "load it and pass the array to colsel_lint.check"),
    _UnreadFormat(
        "a Python pickle",
        ".pkl .pickle .joblib",
        [b"\x80\2", b"\x80\3", b"\x80\4", b"\x80\5"],
        f"loading one can run code, so {_EXPORT}",
    ),
    _UnreadFormat("an HTML or XML document", ".html .xml", [b"<?xml", b"<!doctype", b"<html", b"<table"]),
    _UnreadFormat("a PDF document", ".pdf", [b"%PDF-"]),
    _UnreadFormat("a Word document", ".doc .docx"),
    _UnreadFormat("an Apple Numbers document", ".numbers"),
    _UnreadFormat("an image", "", [b"\x89PNG", b"\xff\xd8\xff"]),
    _UnreadFormat("a tar archive", ".tar .tgz", [b"ustar\0", b"ustar  \0"], _UNPACK, signature_offset=257),
    _UnreadFormat("a 7-Zip archive", ".7z", [b"7z\xbc\xaf"], _UNPACK),
    _UnreadFormat("a RAR archive", ".rar", [b"Rar!\x1a"], _UNPACK),
)


def identify(file: StoredFile) -> tuple[StoredFile, str]:
    """The file with its compression filled in, and its format. A format that is not read is refused by name."""
    head = _head(file)
    if head.startswith(_ZIP):
        _refuse_unread_format(file, head)
        file = _table_in_zip(file)
    else:
        file = replace(file, compression=_by_signature(_COMPRESSIONS, head))
    if file.compression:
        head = _head(file)
    if not head:
        raise InputError("the file is empty", file.shown)
    by_signature = _by_signature(_FORMATS, head)
    if by_signature in (None, "workbook"):  # other documents use the same containers as workbooks
        _refuse_unread_format(file, head)
    if by_signature:
        return file, by_signature
    by_name = format_of(file.name)
    # Many programs export delimited text under the suffix .xls.
    return file, "text" if by_name is None or by_name == "workbook" else by_name


def _head(file: StoredFile) -> bytes:
    with file.open_stream() as stream:
        head: bytes = stream.read(_HEAD_BYTES)
    return head


def _has_signature(head: bytes, signatures: Iterable[bytes], offset: int = 0) -> bool:
    """A signature of letters and digits counts only in a binary file, since a column may be called PAR1 or ORCID."""
    return any(
        head.startswith(signature, offset) and not (signature.isalnum() and _BINARY_BYTES.isdisjoint(head))
        for signature in signatures
    )


def _by_signature(signatures: Mapping[str, Iterable[bytes]], head: bytes) -> str | None:
    return next((name for name in signatures if _has_signature(head, signatures[name])), None)


def _refuse_unread_format(file: StoredFile, head: bytes) -> None:
    as_markup = head.removeprefix(codecs.BOM_UTF8).lstrip().lower()
    for unread in _UNREAD_FORMATS:
        if (
            suffix_of(file.name) in unread.suffixes.split()
            or _has_signature(head, unread.signatures, unread.signature_offset)
            or (as_markup.startswith(b"<") and _has_signature(as_markup, unread.signatures))
        ):
            raise InputError(f"is {unread.description}, which colsel-lint does not read; {unread.advice}", file.shown)


def _table_in_zip(file: StoredFile) -> StoredFile:
    """The one table in a zip archive. A workbook is a zip archive too, and is returned as it is."""
    with file.open_zip() as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    names = [member.filename for member in members]
    if "[Content_Types].xml" in names or "content.xml" in names:
        return file
    if any(member.flag_bits & 1 for member in members):  # the lowest flag marks encryption
        raise InputError(f"the archive is protected by a password; {_UNPACK}", file.shown)
    names = [name for name in names if not re.search(_NO_TABLE_IN_ARCHIVE, name)]
    tables = [name for name in names if format_of(name)] or names
    # A .txt file beside a table of another format describes that table.
    tables = [name for name in tables if suffix_of(name) != ".txt"] or tables
    if len(tables) != 1:
        content = listing([PurePosixPath(name).name for name in tables]) or "no table"
        raise InputError(f"the archive holds {content}; unpack it and name one table", file.shown)
    return replace(file, compression="zip", member=tables[0])
