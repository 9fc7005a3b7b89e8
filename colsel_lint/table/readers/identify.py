"""Finds a file's compression and format: by its first bytes where those tell, and otherwise by its name."""

import re
import zipfile
from dataclasses import replace
from pathlib import PurePosixPath

from colsel_lint.errors import InputError
from colsel_lint.table.addresses import format_of, suffix_of
from colsel_lint.table.files import File
from colsel_lint.words import listing

_START_BYTES = 512
_ZIP = b"PK\x03\x04"
_BINARY = rb"(?=.*[\x00-\x08\x15])"  # tells a signature from a column called PAR1 or ORCID
_COMPRESSIONS = {
    "gzip": rb"\x1f\x8b",
    "bz2": rb"BZh[1-9]1AY&SY",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "xz": rb"\xfd7zXZ\x00",
}
_SIGNATURES = {
    "parquet": rb"PAR1" + _BINARY,
    "arrow": rb"ARROW1\x00",
    "orc": rb"ORC" + _BINARY,
    "workbook": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "stata": rb"<stata_dta>",
    "spss": rb"\$FL[23]@",
    "xport": rb"HEADER RECORD\*{7}LIB",
}

_EXPORT = "export the table as CSV or Parquet"
_UNPACK = "unpack it first"
# What the file is, its signature, its suffixes, and what to do.
_NOT_READ = (
    ("a Git LFS pointer", rb"version https://git-lfs", "", "fetch the table with `git lfs pull`"),
    ("an R data file", rb"RD[ABX][23]\n|X\n\x00\x00", ".rds .rda .rdata .fst .qs", "save it with write.csv in R"),
    ("an SQLite database", rb"SQLite format 3\x00", ".sqlite .sqlite3", _EXPORT),
    ("a DuckDB database", rb".{8}DUCK.\x00", ".duckdb", _EXPORT),
    ("an Access database", rb"\x00\x01\x00\x00Standard ", ".mdb .accdb", _EXPORT),
    ("a dBase file", None, ".dbf", _EXPORT),
    ("a MATLAB file", rb"MATLAB \d\.\d MAT-file", "", _EXPORT),
    ("an HDF5 or NetCDF file", rb"\x89HDF|CDF[\x01\x02]", ".h5 .hdf5 .h5ad .nc", _EXPORT),
    ("an Avro file", rb"Obj\x01", ".avro", _EXPORT),
    ("an ARFF file", None, ".arff", _EXPORT),
    ("a Feather 1 file", rb"FEA1" + _BINARY, "", "save it as Feather 2 or Parquet"),
    ("an encrypted Parquet file", rb"PARE" + _BINARY, "", "save a copy without encryption"),
    ("a NumPy file", rb"\x93NUMPY", ".npy .npz", "load it and pass the array to colsel_lint.check"),
    ("a Python pickle", rb"\x80[\x02-\x05]", ".pkl .pickle .joblib", f"loading one can run code, so {_EXPORT}"),
    ("an HTML or XML document", rb"(?i)(?:\xef\xbb\xbf)?\s*<(?:\?xml|!doctype|html|table)\b", ".html .xml", _EXPORT),
    ("a PDF document", rb"%PDF-\d", ".pdf", _EXPORT),
    ("a Word document", None, ".doc .docx", _EXPORT),
    ("an Apple Numbers document", None, ".numbers", _EXPORT),
    ("an image", rb"\x89PNG|\xff\xd8\xff", "", _EXPORT),
    ("a tar archive", rb".{257}ustar[ \x00]", ".tar .tgz", _UNPACK),
    ("a 7-Zip archive", rb"7z\xbc\xaf", ".7z", _UNPACK),
    ("a RAR archive", rb"Rar!\x1a", ".rar", _UNPACK),
)
_BESIDE_A_TABLE = re.compile(r"(?i)(^|/)(\.|__MACOSX/|(readme|licen[cs]e)[^/]*$)")


def identify(file: File) -> tuple[File, str]:
    """The file with its compression filled in, and its format. A format that is not read is refused by name."""
    start = _start(file)
    if start.startswith(_ZIP):
        _refuse_unread(file, start)
        file = _inside_zip(file)
    elif compression := _first_match(_COMPRESSIONS, start):
        file = replace(file, compression=compression)
    if file.compression:
        start = _start(file)
    if not start:
        raise InputError("the file is empty", file.shown)
    if signed := _first_match(_SIGNATURES, start):
        if signed == "workbook":  # other documents use the same containers
            _refuse_unread(file, start)
        return file, signed
    _refuse_unread(file, start)
    named = format_of(file.name)
    # Many programs export delimited text under the suffix .xls.
    return file, "text" if named is None or named == "workbook" else named


def _start(file: File) -> bytes:
    with file.stream() as stream:
        start: bytes = stream.read(_START_BYTES)
    return start


def _first_match(signatures: dict[str, bytes], start: bytes) -> str | None:
    return next((name for name, signature in signatures.items() if re.match(signature, start, re.DOTALL)), None)


def _refuse_unread(file: File, start: bytes) -> None:
    for what, signature, suffixes, advice in _NOT_READ:
        if suffix_of(file.name) in suffixes.split() or (signature and re.match(signature, start, re.DOTALL)):
            raise InputError(f"is {what}, which colsel-lint does not read; {advice}", file.shown)


def _inside_zip(file: File) -> File:
    """The one table in a zip archive. A workbook is a zip archive too, and is left as it is."""
    with file.open() as opened, zipfile.ZipFile(opened) as archive:
        members = [member for member in archive.infolist() if not member.is_dir()]
    names = [member.filename for member in members]
    if "[Content_Types].xml" in names or "content.xml" in names:
        return file
    if any(member.flag_bits & 1 for member in members):
        raise InputError(f"the archive is protected by a password; {_UNPACK}", file.shown)
    names = [name for name in names if not _BESIDE_A_TABLE.search(name)]
    tables = [name for name in names if format_of(name)] or names
    # A .txt file beside a table of another kind describes that table.
    tables = [name for name in tables if suffix_of(name) != ".txt"] or tables
    if len(tables) != 1:
        held = listing([PurePosixPath(name).name for name in tables]) or "no table"
        raise InputError(f"the archive holds {held}; unpack it and name one table", file.shown)
    return replace(file, compression="zip", member=tables[0])
