"""Read a script or a notebook as cells of Python."""

import ast
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from colsel_lint.code.limits import MAX_CODE_BYTES, MAX_NOTEBOOK_BYTES
from colsel_lint.code.repair import parse
from colsel_lint.errors import InputError

# Cell magics whose body runs as Python in the notebook's own namespace.
PYTHON_MAGICS = frozenset({"time", "timeit", "capture", "prun", "memit", "snakeviz", "px"})
CELL_MAGIC = re.compile(r"\s*%%(\w+)")


class Unreadable(Exception):
    """Nothing in the file can be checked, for this reason."""


class OtherLanguage(Unreadable):
    """The notebook is sound, but it is not Python."""


@dataclass(frozen=True, eq=False)
class Cell:
    number: int | None  # from 1, counting every kind of cell; None in a script
    lines: list[str]  # as written
    code: str  # as parsed, line for line
    tree: ast.Module


def read_cells(path: Path, shown: str) -> tuple[list[Cell], list[str]]:
    """The cells, and a sentence for each part that was left out."""
    is_notebook = path.suffix.lower() == ".ipynb"
    limit = MAX_NOTEBOOK_BYTES if is_notebook else MAX_CODE_BYTES
    try:
        if path.stat().st_size > limit:
            raise Unreadable(f"the file is larger than the limit of {limit // 10**6} MB")
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise InputError(f"cannot read this file: {error.strerror}", shown) from None
    sources: dict[int | None, str] = _notebook_sources(text) if is_notebook else {None: text}
    if sum(map(len, sources.values())) > MAX_CODE_BYTES:
        raise Unreadable(f"its code is larger than the limit of {MAX_CODE_BYTES // 10**6} MB")

    cells, left_out = [], []
    for number, source in sources.items():
        where = "" if number is None else f"cell {number}, "
        magic = CELL_MAGIC.match(source) if is_notebook else None
        if magic and magic[1] not in PYTHON_MAGICS:
            left_out.append(f"cell {number} is handed to %%{magic[1]}")
            continue
        lines = re.split(r"\r\n|\r|\n", source)
        parsed = parse(lines)
        if parsed.problems and not is_notebook and not any(map(_does_something, parsed.tree.body)):
            raise Unreadable(str(parsed.problems[0]))
        left_out += [f"{where}{problem}" for problem in parsed.problems]
        cells.append(Cell(number, lines, parsed.code, parsed.tree))
    return cells, left_out


def _does_something(statement: ast.stmt) -> bool:
    """Is it more than an import or a stand-in for a line that was lost?"""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Assign(value=ast.Call(func=ast.Name(id="input"))):
            return False
    return True


def _notebook_sources(text: str) -> dict[int | None, str]:
    try:
        notebook = json.loads(text)
        language = _language(notebook.get("metadata") or {})
        if "python" not in language.lower():
            raise OtherLanguage(f"the notebook's language is {language}, not Python")
        # Format 3 keeps its cells in worksheets, and their code under "input".
        cells = [cell for sheet in notebook.get("worksheets") or [notebook] for cell in sheet["cells"]]
        return {
            number: "".join(cell.get("source") or cell.get("input") or "")
            for number, cell in enumerate(cells, 1)
            if cell["cell_type"] == "code"
        }
    except json.JSONDecodeError as error:
        raise Unreadable(f"the notebook is not valid JSON (line {error.lineno}: {error.msg})") from None
    except (AttributeError, KeyError, TypeError, ValueError, RecursionError):
        raise Unreadable("the file does not have the structure of a Jupyter notebook") from None


def _language(metadata: dict[str, Any]) -> str:
    kernel, details = metadata.get("kernelspec") or {}, metadata.get("language_info") or {}
    return str(details.get("name") or kernel.get("language") or "python")
