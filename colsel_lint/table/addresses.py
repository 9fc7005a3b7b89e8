"""The format and the public form of a table's path or address. This module imports no numerical library."""

import re
from pathlib import PurePosixPath

COMPRESSIONS = (".gz", ".bz2", ".zst", ".xz", ".zip")
FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".txt", ".dat", ".data"), "text"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "json"),
    ".orc": "orc",
    ".dta": "stata",
    **dict.fromkeys((".sav", ".zsav"), "spss"),
    ".por": "spss portable",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}


def is_address(text: str) -> bool:
    return re.match(r"[A-Za-z][\w+.-]+://", text) is not None


def public_address(text: str) -> str:
    """The address without its credentials and its query."""
    if "://" not in text:
        return text
    credentials = r"(?<=://)(?:[^/]*:.*|[^/]*)@"  # a secret key may hold a slash that nobody escaped
    query = r"\?.*=.*"
    return re.sub(f"(?s){credentials}|{query}", "", text)


def suffix_of(name: str) -> str:
    """The suffix in lower case, ignoring that of a compression: ".csv" for "Orders.CSV.gz"."""
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix


def format_of(name: str) -> str | None:
    return FORMATS.get(suffix_of(name))
