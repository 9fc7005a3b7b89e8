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
            if file.suffix.lower() in CODE_SUFFIXES:
                name = file.parent.name if file.stem == "__init__" else file.stem
                users = self._importers.get(name.encode(), [])
            else:
                users = self._mentioning({"kedro"} if "conf" in file.parts else {file.name, f'"{file.stem}"'})
            found += [user for user in users if user not in seen]
            seen.update(users)
        return sorted(file for file in found if file.suffix.lower() in CODE_SUFFIXES)

    def writers(self, names: Iterable[FileName]) -> list[Path]:
        """The code that may write one of these files."""
        return [file for file in self.readers(names) if file in self._writing]

    @cached_property
    def _writing(self) -> set[Path]:
        writes = re.compile(WRITES.encode())
        return set(self.users(file for file, text in self._texts.items() if writes.search(text)))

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
