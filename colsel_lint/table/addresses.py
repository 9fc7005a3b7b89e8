"""What a source's name says. Imports nothing heavy."""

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
    """Without credentials and query. A secret key may hold a slash that nobody escaped."""
    return re.sub(r"(?s)(?<=://)(?:[^/]*:.*|[^/]*)@|\?.*=.*", "", text) if "://" in text else text


def suffix_of(name: str) -> str:
    """In lower case, and looking past that of a compression: ".csv" for "Orders.CSV.gz"."""
    path = PurePosixPath(name.lower())
    return (path.with_suffix("") if path.suffix in COMPRESSIONS else path).suffix


def format_of(name: str) -> str | None:
    return FORMATS.get(suffix_of(name))
