"""The statement's form, and the check of its subjects against the files as they are now."""

import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from colsel_lint.engine.paths import absolute, is_url
from colsel_lint.errors import InputError

STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
PREDICATE_TYPE = "urn:colsel-lint:signoff:v1"
_LARGEST_TEXT_FILE = 2**26  # bytes. Only up to this size is a changed file tried with other line endings

Resource = Mapping[str, Any]  # in-toto's resource descriptor


def subject(name: str, sha256: str, role: str) -> Resource:
    return {"name": name, "digest": {"sha256": sha256}, "annotations": {"role": role}}


def signature_path(statement: Path) -> Path:
    return statement.with_name(statement.name + ".sig")


def name_from(folder: Path, path: Path) -> str:
    """Names start from the statement's folder, so that they survive a move or a clone."""
    return Path(os.path.relpath(absolute(path), absolute(folder))).as_posix()


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def changes(folder: Path, subjects: Sequence[Resource], tables: Sequence[str]) -> Iterator[str]:
    """A line for each file that is not as the statement has it. `tables` are folders and globs, which can grow."""
    for one in subjects:
        name, expected = one["name"], one["digest"]["sha256"]
        problem = _change_in_store(name, expected) if is_url(name) else _change(folder, name, expected)
        if problem:
            yield f"{name} ({one['annotations']['role']}) {problem}"
    covered = {one["name"] for one in subjects}
    for table in tables:
        yield from (
            f"{name} (data) has been added to the table" for name in _parts(folder, table) if name not in covered
        )


def additions(folder: Path, searches: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    """A line for each plan or script that has appeared in a folder since the audit searched it."""
    from colsel_lint.code.discover import find_files

    added: dict[str, None] = {}
    for search in searches:
        searched, known = absolute(folder / search["folder"]), set(search["found"])
        if not searched.is_dir():  # its files have been reported as missing
            continue
        for file in find_files(searched, search["patterns"]):
            if file.relative_to(searched).as_posix() not in known:
                added[name_from(folder, file)] = None
    return (f"{name} has been added to a folder that the audit covers" for name in added)


def _parts(folder: Path, table: str) -> list[str]:
    from colsel_lint.table.file_search import find_files

    try:
        files = find_files(table if is_url(table) else absolute(folder / table), table)
    except InputError:  # its files have been reported as missing
        return []
    return [file.shown if is_url(table) else name_from(folder, Path(file.path)) for file in files]


def _change_in_store(address: str, expected: str) -> str | None:
    from colsel_lint.table.file_search import find_files

    try:
        return None if [file.sha256() for file in find_files(address, address)] == [expected] else "has changed"
    except InputError as error:
        return f"cannot be hashed: {error.problem}"


def _change(folder: Path, name: str, expected: str) -> str | None:
    path = absolute(folder / name)
    if not path.is_file():
        return "is missing"
    try:
        if sha256(path) == expected:
            return None
        converted = path.stat().st_size < _LARGEST_TEXT_FILE and _had_other_line_endings(path.read_bytes(), expected)
    except OSError as error:
        return f"cannot be read: {error.strerror}"
    return "has other line endings; mark it -text in .gitattributes" if converted else "has changed"


def _had_other_line_endings(content: bytes, expected: str) -> bool:
    unix = content.replace(b"\r\n", b"\n")
    return expected in (hashlib.sha256(form).hexdigest() for form in (unix, unix.replace(b"\n", b"\r\n")))
