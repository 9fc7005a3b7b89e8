"""Writes outputs whole or not at all, and never over an input."""

import os
import shutil
from pathlib import Path

from colsel_lint.engine.paths import absolute, takes_in
from colsel_lint.errors import InputError
from colsel_lint.result import Record
from colsel_lint.table.addresses import format_of


def write_whole(path: str | os.PathLike[str], content: str | bytes) -> None:
    """Write beside the file and rename, so that a failure leaves what was there."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    path = absolute(path)
    try:
        if path.exists() and not path.is_file():  # /dev/stdout or a pipe: renaming would replace the device
            path.write_bytes(data)
        else:
            _replace(path.resolve(), data)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", path.name) from error


def _replace(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".colsel-lint-{os.urandom(6).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if path.exists():
                shutil.copymode(path, draft)
            file.write(data)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def refuse_inputs(path: str | os.PathLike[str], record: Record) -> None:
    """Raise if writing to `path` would destroy something that was checked."""
    path = absolute(path)
    if not path.is_file():
        return
    for shown, place in record.files.items():
        if place.is_dir():  # its plans and scripts are listed themselves, so only a table's parts are left
            is_input = format_of(path.name) == "parquet" and takes_in(place, path)
        else:
            is_input = place.samefile(path) if place.exists() else takes_in(place, path)
        if is_input:
            raise InputError("is an input, and inputs are never overwritten; name another output", shown)
