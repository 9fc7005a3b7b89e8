"""Finds the files of a project that may bear on given ones, by their text alone, so that few need be parsed."""

import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from colsel_lint.code.call_graph import WRITES
from colsel_lint.code.commands import DVC_PARAMETERS, is_command_file
from colsel_lint.code.project import Project, is_code
from colsel_lint.code.state.file_names import FileName
from colsel_lint.code.state.traced_values import PLACEHOLDER

MAX_SEARCHED_BYTES = 5_000_000  # of one file; only notebooks full of pictures and files of data are larger
_IMPORT_LINE = re.compile(rb"\b(?:from|import|%run)\s[^\n]{1,300}(?:\n\s+\w+,)*")
_WRITES = [text.encode() for text in WRITES]
_WORD = re.compile(rb"\w+")


class Neighbours:
    def __init__(self, project: Project) -> None:
        self._project = project

    @cached_property
    def _texts(self) -> dict[Path, bytes]:
        texts = {}
        for file in self._project.files:
            try:
                if file.stat().st_size <= MAX_SEARCHED_BYTES and self._project.holds(file):
                    texts[file] = file.read_bytes()
            except OSError:
                continue  # it is reported if it is one of the files to check
        return texts

    @cached_property
    def _importers(self) -> dict[bytes, list[Path]]:
        """For each word, the files that have it in an import."""
        importers: dict[bytes, list[Path]] = {}
        for file, text in self._texts.items():
            for word in set(_WORD.findall(b" ".join(_IMPORT_LINE.findall(text)))):
                importers.setdefault(word, []).append(file)
        return importers

    def users(self, files: Iterable[Path]) -> list[Path]:
        """The code among these files, and all code that may import or read one of them, directly or not."""
        found = list(files)
        seen = set(found)
        for file in found:
            users = self._direct_users(file)
            found += [user for user in users if user not in seen]
            seen.update(users)
        return sorted(filter(is_code, found))

    def writers(self, names: Iterable[FileName]) -> list[Path]:
        """The code that may write one of these files."""
        # The name and the call that writes may be in one file, or in a module or settings file and its user.
        candidates = self._with_direct_users(self._naming(names))
        writers = [file for file in candidates if is_code(file) and self._may_write(file)]
        return self._with_direct_users(writers)

    def readers(self, names: Iterable[FileName]) -> list[Path]:
        """The code that names one of these files, itself or through a module or settings file."""
        return self.users(self._naming(names))

    def _may_write(self, file: Path) -> bool:
        text = self._texts.get(file, b"")
        return any(call in text for call in _WRITES)

    def _with_direct_users(self, files: list[Path]) -> list[Path]:
        users = [user for file in files for user in self._direct_users(file)]
        return list(dict.fromkeys(files + users))

    def _direct_users(self, file: Path) -> list[Path]:
        if is_code(file):
            module = file.parent.name if file.stem == "__init__" else file.stem
            users = self._importers.get(module.encode(), [])
        elif is_command_file(file):
            users = self._project.scripts_run_by(file)
        elif "conf" in file.parts:  # Kedro loads that folder by itself
            users = self._mentioning({"kedro", file.name, f'"{file.stem}"'})
        else:
            users = self._mentioning({file.name, f'"{file.stem}"'})
        if file.name == DVC_PARAMETERS:
            users = users + self._project.scripts_run_by(file)
        return list(filter(is_code, users))

    def _naming(self, names: Iterable[FileName]) -> list[Path]:
        words = {word for name in names for word in _spellings(name)}
        return self._mentioning(words) if words else []

    def _mentioning(self, words: Collection[str]) -> list[Path]:
        pattern = re.compile(b"|".join(re.escape(word.encode(errors="replace")) for word in sorted(words)))
        return [file for file, text in self._texts.items() if pattern.search(text)]


def _spellings(name: FileName) -> list[str]:
    """The words by which other code may name this file."""
    if name.in_database:  # any table may lead to another, so every script that uses a database counts
        return ["_sql", "_gbq", "_database", "saveAsTable", name.base]
    base = PLACEHOLDER.split(name.base)[-1]
    if not posixpath.splitext(base)[0].strip(".") or base.startswith("."):
        return []
    if "_" in base and "." in base:  # code may add the ending to a variable, as in `part + "_scaled.csv"`
        return [base, base[base.rindex("_") :]]
    return [base]
