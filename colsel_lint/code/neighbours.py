"""Finds the files of a project that may bear on given ones, by their text alone, so that few need be parsed."""

import posixpath
import re
from collections.abc import Collection, Iterable
from functools import cached_property
from pathlib import Path

from colsel_lint.code.project import CODE_SUFFIXES, Project
from colsel_lint.code.stages import WRITES
from colsel_lint.code.state.disk import FileName
from colsel_lint.code.state.values import PLACEHOLDER

MAX_SEARCHED_BYTES = 5_000_000  # of one file; only notebooks full of pictures and files of data are larger
_IMPORT_LINE = re.compile(rb"\b(?:from|import|%run)\s[^\n]{1,300}(?:\n\s+\w+,)*")
_WRITES = re.compile(WRITES.encode())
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
        return sorted(file for file in found if file.suffix.lower() in CODE_SUFFIXES)

    def _direct_users(self, file: Path) -> list[Path]:
        if file.suffix.lower() in CODE_SUFFIXES:
            name = file.parent.name if file.stem == "__init__" else file.stem
            users = self._importers.get(name.encode(), [])
        else:
            users = self._mentioning({"kedro"} if "conf" in file.parts else {file.name, f'"{file.stem}"'})
        return [user for user in users if user.suffix.lower() in CODE_SUFFIXES]

    def writers(self, names: Iterable[FileName]) -> list[Path]:
        """The code that may write one of these files."""
        words = {word for name in names for word in _spellings(name)}
        naming = self._mentioning(words) if words else []
        # The name and the call that writes may be in one file, or in a module or settings file and its user.
        candidates = dict.fromkeys([*naming, *(user for file in naming for user in self._direct_users(file))])
        writers = [
            file for file in candidates if file.suffix.lower() in CODE_SUFFIXES and _WRITES.search(self._texts[file])
        ]
        return list(dict.fromkeys([*writers, *(user for file in writers for user in self._direct_users(file))]))

    def readers(self, names: Iterable[FileName]) -> list[Path]:
        """The code that names one of these files, itself or through a module or settings file."""
        words = {word for name in names for word in _spellings(name)}
        return self.users(self._mentioning(words)) if words else []

    def _mentioning(self, words: Collection[str]) -> list[Path]:
        pattern = re.compile(b"|".join(re.escape(word.encode(errors="replace")) for word in sorted(words)))
        return [file for file, text in self._texts.items() if pattern.search(text)]


def _spellings(name: FileName) -> list[str]:
    """Its name, and the ending that code may add to a variable, as in `part + "_scaled.csv"`."""
    base = PLACEHOLDER.split(name.base)[-1]
    if not posixpath.splitext(base)[0].strip(".") or base.startswith("."):
        return []
    return [base, base[base.rindex("_") :]] if "_" in base and "." in base else [base]
