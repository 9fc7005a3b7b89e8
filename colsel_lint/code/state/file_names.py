"""Whether two paths in code may name the same file, although parts of them are known only at run time."""

import posixpath
import re
from typing import NamedTuple

from colsel_lint.code.state.traced_values import PLACEHOLDER

DATABASE = "<database>"  # the folder that stands for all databases, with a file for each table
MIN_KNOWN_LETTERS = 3  # of a file's name, for it to match another name when parts of it are unknown
MAX_KNOWN_PARTS = 4  # matching a name with more unknown parts could take very long
_ABSOLUTE = re.compile(r"/|~|[A-Za-z]:|\w+://")
_ANY_FOLDERS = "?"  # the beginning of a path that is not known, or lies outside the project


class Closeness(NamedTuple):
    """How well two names match. The greater is the better."""

    is_equal: bool
    same_base: bool
    shared_folders: int


class FileName(NamedTuple):
    """A path as code spells it. A relative one may start at the script's folder, or at the project's."""

    text: str  # with placeholders; from the project's root if `folder` is None
    folder: str | None  # of the script, from the project's root

    @property
    def base(self) -> str:
        return posixpath.basename(self.text)

    @property
    def is_unknown(self) -> bool:
        return PLACEHOLDER.fullmatch(posixpath.splitext(self.base)[0]) is not None

    @property
    def in_database(self) -> bool:
        return self.text.startswith(DATABASE)

    def may_be(self, other: "FileName") -> bool:
        if self.in_database != other.in_database or not _same_base(self.base, other.base):
            return False
        if self._possible_folders() & other._possible_folders():
            # A bare name is too weak a link between the scripts of two unrelated folders.
            return "/" in self.text or _are_related(self.folder, other.folder)
        return _same_ending(self._folders_backwards(), other._folders_backwards())

    def closeness(self, other: "FileName") -> Closeness:
        ending = posixpath.commonprefix([self.text[::-1], other.text[::-1]])[::-1]
        shared_folders = ending.count("/")
        if ending in (self.text, other.text):  # the first folder has no slash before it
            shared_folders += 1
        return Closeness(self == other, self.base == other.base, shared_folders)

    def _possible_folders(self) -> set[str]:
        folder = PLACEHOLDER.sub(_ANY_FOLDERS, posixpath.dirname(self.text))
        return {posixpath.normpath(posixpath.join(start, folder)) for start in (self.folder or "", "")}

    def _folders_backwards(self) -> list[str]:
        folders = [name for name in posixpath.dirname(self.text).split("/") if name not in ("", ".", "..")]
        known: list[str] = []
        for name in reversed(folders):
            if PLACEHOLDER.search(name):
                return [*known, _ANY_FOLDERS]
            known.append(name)
        return [*known[:1], _ANY_FOLDERS] if _ABSOLUTE.match(self.text) else known


def _same_base(a: str, b: str) -> bool:
    if a == b:
        return True
    for pattern, name in ((a, b), (b, a)):
        if _is_specific(pattern):
            return re.fullmatch(".+".join(map(re.escape, PLACEHOLDER.split(pattern))), name) is not None
    return False


def _is_specific(pattern: str) -> bool:
    """Whether a name has unknown parts, and enough known ones to tell files apart. A suffix alone is not enough."""
    known = PLACEHOLDER.split(pattern)
    if not 1 < len(known) <= MAX_KNOWN_PARTS:
        return False
    stem = posixpath.splitext("".join(known))[0].lstrip(".")
    return len(stem) >= MIN_KNOWN_LETTERS and known[-1] != f".{stem}"


def _are_related(a: str | None, b: str | None) -> bool:
    """Whether one of two folders is the project's root, or both lie in the same top-level folder."""
    return not a or not b or a.partition("/")[0] == b.partition("/")[0]


def _same_ending(a: list[str], b: list[str]) -> bool:
    for folder, other in zip(a, b, strict=False):
        if _ANY_FOLDERS in (folder, other):
            return True
        if folder != other:
            return False
    return bool(a and b) or [_ANY_FOLDERS] in (a, b)
