"""Sorts what users named into plans, code and tables."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from colsel_lint.engine.paths import Paths, absolute, is_url, takes_in
from colsel_lint.errors import InputError
from colsel_lint.result import Search
from colsel_lint.table.addresses import format_of

if TYPE_CHECKING:
    from colsel_lint.plan.plan import Plan

PLAN_NAMES = ("colsel.toml", "*.colsel.toml")
CODE_NAMES = ("*.py", "*.ipynb", "*.qmd", "*.md")  # Markdown only if Jupytext wrote it
FRAME = "data frame"  # stands where a table in memory has no path

# Languages in which models are written too. Their files are listed as not checked.
LANGUAGES = {
    ".r": "R",
    ".rmd": "R",
    ".jl": "Julia",
    ".m": "MATLAB",
    ".sas": "SAS",
    ".do": "Stata",
    ".sps": "SPSS",
    ".scala": "Scala",
    ".sql": "SQL",
}
FOREIGN_NAMES = tuple(f"*{suffix}" for suffix in LANGUAGES)

SourceKind = Literal["plan", "code", "foreign", "table"]
_KINDS: dict[str, SourceKind] = {
    ".toml": "plan",
    **{pattern.removeprefix("*"): "code" for pattern in CODE_NAMES},
    **dict.fromkeys(LANGUAGES, "foreign"),
}


@dataclass(frozen=True)
class Source:
    kind: SourceKind
    target: Any  # an absolute path; for a table also an address or a frame
    shown: str
    named: bool = False  # by the user, not found in a folder: so it is an error if it cannot be read


def is_path(target: object) -> bool:
    return isinstance(target, str | os.PathLike) and not is_url(target)


def table_source(target: Any, paths: Paths) -> Source:
    if is_path(target):
        return Source("table", absolute(target), paths.show(target))
    return Source("table", target, paths.show(target) if is_url(target) else FRAME)


def expand(target: Any, paths: Paths) -> Iterator[Source]:
    """What one argument stands for."""
    if not is_path(target):
        yield table_source(target, paths)
        return
    path = absolute(target)
    paths.add_base(path if path.is_dir() and not _holds_parquet(path) else path.parent)
    shown = paths.show(path, None if Path(target).anchor else Path(target).as_posix())
    if _is_glob_of_code(path):
        yield from _matches(path, shown, paths)
    elif not path.is_dir():
        yield replace(file_source(path, paths), named=True)
    elif found := _find(path, (*PLAN_NAMES, *CODE_NAMES, *FOREIGN_NAMES), paths):
        yield from (file_source(file, paths) for file in found)
    elif _holds_parquet(path):
        yield table_source(path, paths)
    else:
        problem = "holds no plan (colsel.toml, *.colsel.toml), script or notebook; name a table to check it alone"
        raise InputError(problem, path.name if shown == "." else shown)


def plans_below(folder: Path, paths: Paths) -> list[Source]:
    return [file_source(file, paths) for file in _find(folder, PLAN_NAMES, paths)]


def code_of(plan: Plan, paths: Paths) -> list[Path]:
    """The scripts and notebooks that a plan names, with its folders opened."""
    files: list[Path] = []
    for named in plan.code:
        path = absolute(named.target)
        found = []
        if path.is_dir():
            found = _find(path, (*CODE_NAMES, *FOREIGN_NAMES), paths)
        elif path.exists():
            found = [path]
        if not found:
            raise InputError(f"no script or notebook at {named.shown}", named.location.path, named.location.line)
        files += found
    return list(dict.fromkeys(files))


def named_by(plan: Plan) -> list[Path]:
    """The local files, folders and globs that a plan names."""
    named = [source.target for source in (plan.data, plan.serving_data, plan.test_data, *plan.code) if source]
    if plan.read.join:
        named.append(str(plan.read.join.path))
    return [absolute(target) for target in named if is_path(target)]


def touches(plan: Plan, changed: Sequence[Path]) -> bool:
    """Whether one of the changed files is the plan, something that it names, or settings that it is under."""
    places = [plan.path, *named_by(plan)]
    for file in changed:
        holds_settings = file.name == "pyproject.toml" and plan.path.is_relative_to(file.parent)
        if holds_settings or any(takes_in(place, file) for place in places):
            return True
    return False


def is_foreign(path: Path) -> bool:
    return path.suffix.lower() in LANGUAGES


def file_source(path: Path, paths: Paths) -> Source:
    return Source(_KINDS.get(path.suffix.lower(), "table"), path, paths.show(path))


def _find(folder: Path, patterns: tuple[str, ...], paths: Paths) -> list[Path]:
    from colsel_lint.code.discover import find_files

    files = find_files(folder, patterns)
    found = tuple(file.relative_to(folder).as_posix() for file in files)
    if found:
        paths.searches.append(Search(paths.show(folder), patterns, found))
    return [absolute(file) for file in files]


def _is_glob_of_code(path: Path) -> bool:
    """A pattern that no shell has expanded: in quotes, on Windows, or in a CI file. A glob of tables is one table."""
    return path.suffix.lower() in _KINDS and bool(set("*?[") & set(str(path))) and not path.exists()


def _matches(pattern: Path, shown: str, paths: Paths) -> Iterator[Source]:
    folder = next(parent for parent in pattern.parents if parent.is_dir())
    matching = set(folder.glob(pattern.relative_to(folder).as_posix()))
    files = [file for file in _find(folder, (pattern.name.lower(),), paths) if file in matching]
    if not files:
        raise InputError("matches no file", shown)
    return (file_source(file, paths) for file in files)


def _holds_parquet(folder: Path) -> bool:
    """A folder that is one table: Parquet files at its top, or in partitions such as `year=2024`."""
    return any(format_of(child.name) == "parquet" or "=" in child.name for child in folder.iterdir())
