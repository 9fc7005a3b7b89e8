"""How paths are shown. An output never spells out where the project is on this machine."""

import os
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from itertools import takewhile
from pathlib import Path

from colsel_lint.result import Search
from colsel_lint.table.addresses import is_address, public_address

# The folders of an absolute path: anywhere in a message, and in a quoted file name in code.
_FOLDERS = re.compile(r"""(?<![^\s'"(\[=])(?:[A-Za-z]:)?[/\\]+(?:[^\s'"/\\]+[/\\]+)+""")
_QUOTED_FOLDERS = re.compile(r"""(?<=['"])(?:[A-Za-z]:)?[/\\]+(?:[^'"/\\]+[/\\]+)+(?=[^'"/\\]*\.\w+['"])""")


def is_url(source: object) -> bool:
    return isinstance(source, str) and is_address(source)


def absolute(path: str | os.PathLike[str]) -> Path:
    """Without `..`. Links stay as users named them, unless `..` leads out of one."""
    root, *parts = Path(os.path.expanduser(path)).absolute().parts  # noqa: PTH111 (pathlib's raises on ~$book.xlsx)
    while ".." in parts:
        index = parts.index("..")
        left = Path(root, *parts[:index])
        root, *parts = (*(left.resolve() if left.is_symlink() else left).parent.parts, *parts[index + 1 :])
    return Path(root, *parts)


def takes_in(place: Path, file: Path) -> bool:
    """Whether `place`, an absolute file, folder or glob, is or holds `file`."""
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(place.parts, file.parts, strict=False)))
    # Only what is left is a pattern: a `[` in the project's own folder is no wildcard.
    pattern = "/".join(place.parts[shared:]).replace("**/", "*")
    return not pattern or any(fnmatchcase("/".join(file.parts[shared:]), pattern + below) for below in ("", "/*"))


def without_folders(text: str) -> str:
    """Cut the absolute paths that other libraries put into their messages down to the file's name."""
    return _FOLDERS.sub("", text)


def without_quoted_folders(source_line: str) -> str:
    """The same for a line of code, where only a string that names a file is taken for a path."""
    return _QUOTED_FOLDERS.sub("…/", source_line)


def folder_with(name: str, file: Path) -> Path | None:
    """The nearest folder above `file` that holds something of that name."""
    return next((folder for folder in file.parents if (folder / name).exists()), None)


class Paths:
    """Gives each file one relative name for a whole run, and remembers where it really is."""

    def __init__(self) -> None:
        self.files: dict[str, Path] = {}
        self.searches: list[Search] = []  # the folders in which files were looked for
        self._names: dict[Path, str] = {}
        self._bases = [Path.cwd()]

    def add_base(self, folder: Path) -> None:
        """A folder that users named. What is far from the current folder is shown from there."""
        if folder not in self._bases:
            self._bases.append(folder)

    def show(self, source: str | os.PathLike[str], written: str | None = None) -> str:
        """`written` is the relative way there as users gave it. That gives nothing away, wherever it leads."""
        if is_url(source):
            return public_address(str(source))
        path = absolute(source)
        if path not in self._names:
            free = (name for name in self._candidates(path, written) if name and name not in self.files)
            name = next(free, path.name)
            self._names[path] = name
            self.files[name] = path
        return self._names[path]

    def _candidates(self, path: Path, written: str | None) -> Iterator[str | None]:
        """Names for a file, the best first. The last ones are the ends of its path, ever longer."""
        current_folder, *named_folders = self._bases
        yield _relative(path, current_folder)
        yield written
        for folder in named_folders:
            yield _relative(path, folder)
        for depth in range(1, len(path.parts)):
            yield "/".join(path.parts[-depth:])

    def anchored(self, shown: str) -> str:
        """The path from the project's top, so that fingerprints do not depend on the current folder."""
        path = self.files.get(shown)
        top = path and (folder_with(".git", path) or folder_with("pyproject.toml", path))
        return path.relative_to(top).as_posix() if path and top else shown


def _relative(path: Path, base: Path) -> str | None:
    """None where the way there leads over the root or above the home folder, and so would give the whole path away."""
    shared = next((folder for folder in (base, *base.parents) if path.is_relative_to(folder)), None)
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises without one)
    if shared is None or shared == shared.parent or shared in home.parents:
        return None
    return Path(os.path.relpath(path, base)).as_posix()
