"""Find the files below a folder that belong to the project."""

import os
from collections.abc import Iterable, Iterator
from fnmatch import fnmatch
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from colsel_lint.code.reading.cells import is_prose
from colsel_lint.errors import InputError

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

SKIPPED_FOLDERS = frozenset(
    {".git", ".hg", ".svn", ".ipynb_checkpoints", ".virtual_documents", "__pycache__", "__pypackages__", ".eggs"}
    | {".tox", ".nox", ".venv", ".pixi", "node_modules", "site-packages", "dist-packages"}
)
# An environment can have any name, so it is known by what it holds.
ENVIRONMENT_MARKS = frozenset({"pyvenv.cfg", "conda-meta"})

Ignores = tuple[tuple[Path, "GitIgnoreSpec"], ...]  # outermost folder first


def find_files(folder: Path, patterns: Iterable[str]) -> list[Path]:
    """Files whose names match a pattern, sorted. Markdown counts only as a notebook. Linked folders are left out."""
    wanted = tuple(patterns)
    files = _walk(folder, _inherited(folder.resolve()))
    matching = (path for path in files if any(fnmatch(path.name.lower(), pattern) for pattern in wanted))
    return sorted(path for path in matching if not is_prose(path))


def first_files(folder: Path, limit: int) -> list[Path]:
    """The first so many files below a folder, which may hold far more. They are sorted."""
    return sorted(islice(_walk(folder, _inherited(folder.resolve())), limit))


def _walk(top: Path, inherited: Ignores) -> Iterator[Path]:
    pending = [(top, top.resolve(), inherited)]
    while pending:
        folder, real, ignores = pending.pop()
        try:
            entries = list(os.scandir(folder))
        except OSError as error:
            raise InputError(f"cannot list this folder: {error.strerror}", folder.name) from None
        if folder != top and any(entry.name in ENVIRONMENT_MARKS for entry in entries):
            continue
        ignores += _own_rules(real)
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            if entry.name in SKIPPED_FOLDERS or (ignores and _ignored(real / entry.name, is_folder, ignores)):
                continue
            if is_folder:
                pending.append((folder / entry.name, real / entry.name, ignores))
            elif entry.is_file():
                yield folder / entry.name


def _inherited(folder: Path) -> Ignores:
    """The rules between the repository's root and `folder`. Naming an ignored folder overrides them."""
    root = next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)
    above = [parent for parent in reversed(folder.parents) if parent.is_relative_to(root)]
    ignores = tuple(rules for parent in above for rules in _own_rules(parent))
    return () if _ignored(folder, True, ignores) else ignores


def _own_rules(folder: Path) -> Ignores:
    file = folder / ".gitignore"
    if not file.is_file():
        return ()
    from pathspec import GitIgnoreSpec

    lines = file.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    # Git never matches a pattern that ends in a lone backslash or is a lone "!"; pathspec refuses them.
    valid = [line for line in lines if not line.rstrip().endswith("\\") and line.strip() != "!"]
    return ((folder, GitIgnoreSpec.from_lines(valid)),)


def _ignored(path: Path, is_folder: bool, ignores: Ignores) -> bool:
    for base, spec in reversed(ignores):
        name = path.relative_to(base).as_posix()
        is_ignored = spec.check_file(f"{name}/" if is_folder else name).include
        if is_ignored is not None:  # the innermost file that speaks of it decides
            return is_ignored
    return False
