"""The files of one project: where it begins, which file an import means, and what its settings files hold."""

import ast
import json
import os
import sys
import tempfile
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

from colsel_lint.code.analysis_limits import MAX_SETTINGS_BYTES
from colsel_lint.code.commands import Command, is_command_file, read_commands
from colsel_lint.code.discover import first_files
from colsel_lint.code.reading.cells import Cell, Unreadable, is_prose, read_cells
from colsel_lint.code.state.traced_values import PLACEHOLDER
from colsel_lint.libraries.packages import KNOWN_PACKAGES

ROOT_MARKS = ("pyproject.toml", "setup.py", "setup.cfg", "dvc.yaml", "MLproject")
CODE_SUFFIXES = (".py", ".ipynb", ".qmd", ".md")
SETTINGS_SUFFIXES = (".yaml", ".yml", ".toml", ".json")
MAX_LISTED = 20_000  # files that are looked at to list a project, so that a vast repository stays quick


def is_code(file: Path) -> bool:
    return file.suffix.lower() in CODE_SUFFIXES


def find_root(start: Path, named_folders: Sequence[Path]) -> Path:
    """The repository, else the packaged project, else the folder that the user named or is in."""
    folders = [folder for folder in (start, *start.parents) if not _holds_many_projects(folder)]
    for marks in ((".git",), ROOT_MARKS):
        for folder in folders:
            # Unlike Path.exists, this is False for a folder that may not be entered.
            if any(os.path.lexists(folder / mark) for mark in marks):
                return folder
    named = [folder for folder in folders if folder in named_folders or folder == Path.cwd()]
    root = named[-1] if named else start
    while root != Path.cwd() and root.parent in folders and _is_inside_source_tree(root):
        root = root.parent
    return root


def _is_inside_source_tree(folder: Path) -> bool:
    """Whether it is `src`, or a package inside `src` or inside another package."""
    return "src" in (folder.name, folder.parent.name) or (folder.parent / "__init__.py").is_file()


def _holds_many_projects(folder: Path) -> bool:
    """Whether it is the home folder, one above that, or the folder for temporary files."""
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises without one)
    return home.is_relative_to(folder) or folder in (folder.parent, Path(tempfile.gettempdir()))


class ParsedFile(NamedTuple):
    """One file of code. A file that cannot be read at all has no cells, and a `failure`."""

    cells: Sequence[Cell] = ()
    left_out: Sequence[str] = ()
    failure: Unreadable | OSError | None = None


class Project:
    """Every file is read through this class, once, and none that lies outside the root."""

    def __init__(self, root: Path, texts: Mapping[Path, str]) -> None:
        self.root = root
        self.unparsed: set[Path] = set()  # settings files
        self._real_root = root.resolve()
        self._texts = texts
        self.holds = cache(self._holds)
        self.source = cache(self._source)
        self.settings = cache(self._settings)
        self.imports = cache(self._imports)
        self.locate = cache(self._locate)
        self.submodule = cache(self._submodule)
        self.code_file = cache(_code_file)
        self._search_folders = cache(self._folders_above)

    def _holds(self, path: Path) -> bool:
        try:
            return path.exists() and path.resolve().is_relative_to(self._real_root)
        except (OSError, ValueError, RuntimeError):  # code may spell a path that no file can have
            return False

    @cached_property
    def files(self) -> list[Path]:
        """Its code, settings and command files."""
        if _holds_many_projects(self.root):
            return []
        return [
            file
            for file in first_files(self.root, MAX_LISTED)
            if (is_code(file) and not is_prose(file)) or _is_settings(file) or is_command_file(file)
        ]

    def _source(self, file: Path) -> ParsedFile:
        try:
            return ParsedFile(*read_cells(file, self._texts.get(file)))
        except (Unreadable, OSError) as failure:
            return ParsedFile(failure=failure)

    # Imports

    def _locate(self, module: str, level: int, importer: Path, search_path: tuple[Path, ...] = ()) -> Path | None:
        """The file or folder of a module of the project. `level` counts the dots of a relative import."""
        if level:
            return self.submodule(importer.parents[level - 1], module) if level <= len(importer.parents) else None
        package = module.partition(".")[0]
        if package in KNOWN_PACKAGES:
            return None
        bare_folder = None  # as in Python, it counts only if there is no file or package of that name
        for folder in self._python_path(package, importer, search_path):
            place = self.submodule(folder, module)
            if place is None or (place == importer and module == package):
                continue
            if self.code_file(place):
                return place
            bare_folder = bare_folder or place
        return bare_folder

    def _python_path(self, package: str, importer: Path, search_path: tuple[Path, ...]) -> Iterator[Path]:
        """The folders that Python's path would probably hold."""
        folder = importer.parent
        yield from (*search_path, folder)
        if package in sys.stdlib_module_names:
            return
        yield from self._search_folders(folder)
        if package == self.root.name:  # the project is itself a package
            yield self.root.parent

    def _folders_above(self, start: Path) -> list[Path]:
        inside = [folder for folder in (start, *start.parents) if folder.is_relative_to(self.root)]
        return [each for folder in inside for each in (folder, folder / "src")]

    def _submodule(self, folder: Path, dotted_name: str) -> Path | None:
        """The package, module or bare folder of that name."""
        place = folder.joinpath(*dotted_name.split("."))
        file = place.parent / f"{place.name}.py"
        if self.holds(place / "__init__.py"):
            return place
        if self.holds(file):
            return file
        return place if self.holds(place) and place.is_dir() else None

    def _imports(self, file: Path) -> list[Path]:
        """The files of the project that a file imports, anywhere in its code."""
        places: list[Path | None] = []
        for cell in self.source(file).cells:
            for node in import_statements(cell.tree.body):
                if isinstance(node, ast.Import):
                    places += [self.locate(alias.name, 0, file) for alias in node.names]
                elif place := self.locate(node.module or "", node.level, file):
                    places.append(place)
                    if place.suffix != ".py":
                        places += [self.submodule(place, alias.name) for alias in node.names]
        files = [self.code_file(place) for place in places if place]
        return [module for module in dict.fromkeys(files) if module and module != file]

    def closure(self, file: Path) -> Iterator[Path]:
        """The file, and all that it imports directly or not."""
        found, seen = [file], {file}
        for each in found:
            yield each
            new = [module for module in self.imports(each) if module not in seen]
            found += new
            seen.update(new)

    # Settings

    def settings_files(self, path: str, script: Path) -> list[Path]:
        """The settings files that a path in code means. It may end in `*`."""
        if not path.endswith("*"):
            file = self.find(path, script)
            return [file] if file and _is_settings(file) and file.is_file() else []
        parent, _, beginning = path.removesuffix("*").rpartition("/")
        folder = self.find(parent, script)
        if folder is None:
            return []
        below = [file for file in self.files if file.is_relative_to(folder) and self.holds(file)]
        return [file for file in below if file.relative_to(folder).parts[0].startswith(beginning)]

    def find(self, path: str, script: Path) -> Path | None:
        """The file or folder that a path in code means. A relative path starts at the script's folder or above it."""
        *beginnings, known = PLACEHOLDER.split(path.replace("\\", "/"))
        if beginnings:  # an unknown folder may be any of those, but an unknown part of a name matches nothing
            if not known.startswith("/"):
                return None
            known = known.lstrip("/")
        starts = [folder for folder in script.parents if folder.is_relative_to(self.root)]
        candidates = (Path(os.path.normpath(folder / known)) for folder in starts)
        return next(filter(self.holds, candidates), None)

    def _settings(self, file: Path) -> object:
        """What a YAML, TOML or JSON file holds. None if it is none of these, or does not parse."""
        if not _is_settings(file) or not self.holds(file):
            return None
        try:
            text = _small_text(file)
            parse = {".json": json.loads, ".toml": tomllib.loads}.get(file.suffix.lower(), _parse_yaml)
            return parse(text) if text else None
        except (OSError, ValueError, RecursionError):
            self.unparsed.add(file)
            return None

    # Commands

    def commands_for(self, script: Path) -> list[Command]:
        return [command for command, found in self._commands if found == script and command.arguments]

    def scripts_run_by(self, file: Path) -> list[Path]:
        return [script for command, script in self._commands if file in command.sources]

    @cached_property
    def _commands(self) -> list[tuple[Command, Path]]:
        """Each command that runs a script of the project, with that script."""
        found = []
        for file in filter(self.holds, filter(is_command_file, self.files)):
            try:
                commands = read_commands(file, _small_text(file), self.settings)
            except (OSError, ValueError):
                continue  # the paths that it passes stay unknown, which is reported where it matters
            for command in commands:
                if script := self.find(command.script, file) or self.find(f"src/{command.script}", file):
                    found.append((command, script))
        return found


def _is_settings(file: Path) -> bool:
    return file.suffix.lower() in SETTINGS_SUFFIXES


def _small_text(file: Path) -> str:
    """The file's text, or none if it is so large that it holds data."""
    return file.read_text(encoding="utf-8-sig") if file.stat().st_size <= MAX_SETTINGS_BYTES else ""


def _code_file(module: Path) -> Path | None:
    """The file that holds a module's code. A folder without `__init__.py` has none."""
    file = module / "__init__.py" if module.is_dir() else module
    return file if file.is_file() else None


def _parse_yaml(text: str) -> object:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error


def import_statements(block: list[ast.stmt]) -> Iterator[ast.Import | ast.ImportFrom]:
    """Faster than ast.walk, which would visit every expression."""
    for statement in block:
        if isinstance(statement, (ast.Import, ast.ImportFrom)):
            yield statement
        elif hasattr(statement, "body"):
            for name in ("body", "orelse", "handlers", "finalbody"):
                yield from import_statements(getattr(statement, name, []))
