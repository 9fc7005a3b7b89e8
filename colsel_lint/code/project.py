"""The files of one project: where it begins, which file an import means, and what its settings files hold."""

import ast
import json
import os
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from colsel_lint.code.discover import some_files
from colsel_lint.code.limits import MAX_SETTINGS_BYTES
from colsel_lint.code.reading.cells import Cell, Unreadable, read_cells
from colsel_lint.code.state.values import PLACEHOLDER
from colsel_lint.libraries.packages import KNOWN_PACKAGES

ROOT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "dvc.yaml", "MLproject")
CODE_SUFFIXES = (".py", ".ipynb", ".qmd", ".md")
SETTINGS_SUFFIXES = (".yaml", ".yml", ".toml", ".json")
MAX_LISTED = 20_000  # files that are looked at to list a project, so that a vast repository stays quick


def find_root(start: Path, named_folders: Sequence[Path]) -> Path:
    """The repository, else the packaged project, else the folder that the user named or is in."""
    folders = [folder for folder in (start, *start.parents) if not _is_too_wide(folder)]
    for marks in ((".git",), ROOT_MARKS):
        for folder in folders:
            if any(_exists(folder / mark) for mark in marks):
                return folder
    chosen = [folder for folder in folders if folder in named_folders or folder == Path.cwd()]
    root = chosen[-1] if chosen else start
    while root != Path.cwd() and root.parent in folders and _is_inner(root):
        root = root.parent
    return root


def _is_inner(folder: Path) -> bool:
    """Is it `src`, or a package inside `src` or inside another package?"""
    return "src" in (folder.name, folder.parent.name) or (folder.parent / "__init__.py").is_file()


def _is_too_wide(folder: Path) -> bool:
    """The home folder, those above it and the folder for temporary files hold many projects, and are none."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises without one)
    return home.is_relative_to(folder) or folder in (folder.parent, Path(tempfile.gettempdir()))


def _exists(path: Path) -> bool:
    return os.path.lexists(path)  # unlike Path.exists, False for a folder that may not be entered


@dataclass(frozen=True)
class Source:
    """One file of code. A file that cannot be read at all has no cells, and a `failure`."""

    cells: Sequence[Cell] = ()
    left_out: Sequence[str] = ()
    failure: Unreadable | OSError | None = None


class Project:
    """Every file is read through here, once, and none that lies outside the root."""

    def __init__(self, root: Path, texts: Mapping[Path, str]) -> None:
        self.root = root
        self._texts = texts
        self._real_root = root.resolve()
        self.unparsed: set[Path] = set()  # settings files
        self.source = cache(self._source)
        self.settings = cache(self._settings)
        self.imports = cache(self._imports)
        self.locate = cache(self._locate)
        self.module_at = cache(self._module_at)

    def holds(self, path: Path) -> bool:
        try:
            return path.exists() and path.resolve().is_relative_to(self._real_root)
        except (OSError, ValueError, RuntimeError):  # code may spell a path that no file can have
            return False

    @cached_property
    def files(self) -> list[Path]:
        """Its code and settings files."""
        suffixes = (*CODE_SUFFIXES, *SETTINGS_SUFFIXES)
        if _is_too_wide(self.root):
            return []
        return some_files(self.root, suffixes, MAX_LISTED)

    def _source(self, file: Path) -> Source:
        try:
            return Source(*read_cells(file, self._texts.get(file)))
        except (Unreadable, OSError) as failure:
            return Source(failure=failure)

    # Imports

    def _locate(self, module: str, level: int, importer: Path, search_path: tuple[Path, ...] = ()) -> Path | None:
        """The file or folder of a module of the project. `level` counts the dots of a relative import."""
        parts = module.split(".") if module else []
        if level:
            folders = importer.parents
            return self.module_at(folders[level - 1].joinpath(*parts)) if level <= len(folders) else None
        if parts[0] in KNOWN_PACKAGES:
            return None
        found = (self.module_at(folder.joinpath(*parts)) for folder in self._search(parts[0], importer, search_path))
        candidates = [place for place in found if place and (place != importer or parts[1:])]
        # As in Python, a bare folder counts only if there is no file or package of that name.
        return next((place for place in candidates if code_file(place)), candidates[0] if candidates else None)

    def _search(self, package: str, importer: Path, search_path: tuple[Path, ...]) -> Iterator[Path]:
        """The folders that Python's path would probably hold."""
        yield from search_path
        yield importer.parent
        if package in sys.stdlib_module_names:
            return
        for folder in importer.parents:
            if folder.is_relative_to(self.root):
                yield from (folder, folder / "src")
        if package == self.root.name:  # the project is itself a package
            yield self.root.parent

    def _module_at(self, stem: Path) -> Path | None:
        candidates = [stem.parent / f"{stem.name}.py", stem]
        if self.holds(stem / "__init__.py"):
            candidates.reverse()
        return next((path for path in candidates if self.holds(path) and (path != stem or path.is_dir())), None)

    def _imports(self, file: Path) -> list[Path]:
        """The files of the project that a file imports, anywhere in its code."""
        found: list[Path | None] = []
        for node in (node for cell in self.source(file).cells for node in _import_statements(cell.tree.body)):
            if isinstance(node, ast.Import):
                found += [self.locate(alias.name, 0, file) for alias in node.names]
            elif place := self.locate(node.module or "", node.level, file):
                found += [place, *(self.module_at(place / alias.name) for alias in node.names if place.is_dir())]
        return list(dict.fromkeys(code for place in found if place and (code := code_file(place)) and code != file))

    def closure(self, file: Path) -> Iterator[Path]:
        """The file, and all that it imports directly or not."""
        found, seen = [file], {file}
        for each in found:
            yield each
            new = [module for module in self.imports(each) if module not in seen]
            found += new
            seen.update(new)

    # Settings

    def matching(self, spelt: str, script: Path) -> list[Path]:
        """The settings files that a path in code means. It may end in `*`."""
        if not spelt.endswith("*"):
            file = self.find(spelt, script)
            return [file] if file and file.suffix.lower() in SETTINGS_SUFFIXES and file.is_file() else []
        folder, _, beginning = spelt[:-1].rpartition("/")
        place = self.find(folder, script)
        below = [file for file in self.files if place and file.is_relative_to(place) and self.holds(file)]
        return [file for file in below if place and file.relative_to(place).parts[0].startswith(beginning)]

    def find(self, spelt: str, script: Path) -> Path | None:
        """The file or folder that a path in code means. A relative path starts at the script's folder or above it."""
        *unknown, known = PLACEHOLDER.split(spelt.replace("\\", "/"))
        if unknown and not known.startswith("/"):
            return None
        known = known.lstrip("/") if unknown else known
        starts = [folder for folder in script.parents if folder.is_relative_to(self.root)]
        candidates = (Path(os.path.normpath(folder / known)) for folder in starts)
        return next((path for path in candidates if self.holds(path)), None)

    def _settings(self, file: Path) -> object:
        """What a YAML, TOML or JSON file holds. None if it is none of these, or does not parse."""
        suffix = file.suffix.lower()
        try:
            if suffix not in SETTINGS_SUFFIXES or file.stat().st_size > MAX_SETTINGS_BYTES:
                return None
            text = file.read_text(encoding="utf-8-sig")
            return json.loads(text) if suffix == ".json" else tomllib.loads(text) if suffix == ".toml" else _yaml(text)
        except (OSError, ValueError, RecursionError):
            self.unparsed.add(file)
            return None


def code_file(module: Path) -> Path | None:
    """The file that holds a module's code. A folder without `__init__.py` has none."""
    file = module / "__init__.py" if module.is_dir() else module
    return file if file.is_file() else None


def _yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error


def _import_statements(block: list[ast.stmt]) -> Iterator[ast.Import | ast.ImportFrom]:
    """Faster than ast.walk, which would visit every expression."""
    for statement in block:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield statement
        for name in ("body", "orelse", "handlers", "finalbody"):
            yield from _import_statements(getattr(statement, name, []))
