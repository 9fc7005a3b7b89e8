"""What a source's name says. Imports nothing heavy."""

import re
from pathlib import PurePosixPath

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data"), "text"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    ".dta": "stata",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}


def is_address(text: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+://", text) is not None


def public_address(text: str) -> str:
    """Without credentials and query. A secret key may hold a slash that nobody escaped."""
    return re.sub(r"(?s)(?<=://)(?:[^/]*:.*|[^/]*)@|\?.*=.*", "", text) if "://" in text else text


def compression_of(name: str) -> str | None:
    return COMPRESSIONS.get(PurePosixPath(name).suffix.lower())


def format_of(name: str) -> str | None:
    path = PurePosixPath(name.lower())
    return FORMATS.get((path.with_suffix("") if compression_of(name) else path).suffix)
