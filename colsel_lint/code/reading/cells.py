"""Read a script, a notebook or a Quarto or Jupytext document as cells of Python."""

import ast
import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from colsel_lint.code.analysis_limits import MAX_CODE_BYTES, MAX_NOTEBOOK_BYTES
from colsel_lint.code.reading.repair import parse

# Cell magics whose body runs as Python in the notebook's own namespace.
PYTHON_MAGICS = frozenset({"time", "timeit", "capture", "prun", "memit", "snakeviz", "px"})
# Those whose body cannot change the notebook's variables. Shell cells are skipped just as `!` lines are.
INERT_MAGICS = frozenset({"html", "HTML", "javascript", "js", "latex", "markdown", "svg", "bash", "sh"})
CELL_MAGIC = re.compile(r"\s*%%(\w+)")

DOCUMENTS = (".qmd", ".md")
FENCE = re.compile(r"(?P<fence>`{3,})\s*(?P<brace>\{?)(?P<name>[\w-]*)")
JUPYTEXT_HEADER = re.compile(rb"(?:\xef\xbb\xbf)?---\r?\n(?:(?!---).*\n)*?\s*(?:jupytext|kernelspec):")
SWITCHED_OFF = re.compile(r"#\|\s*eval:\s*false")
MYST_OPTION = re.compile(r":[\w-]+:")
FRONT_MATTER_BYTES = 2_000  # a notebook's header names its kernel well within these
OTHER_ENGINES = {"r": "R", "julia": "Julia"}


class Unreadable(Exception):
    """Nothing in the file can be checked, for this reason."""


class OtherLanguage(Unreadable):
    """The notebook is valid, but it is not Python."""


@dataclass(frozen=True, eq=False)
class Cell:
    path: Path
    number: int | None  # from 1, counting every kind of cell; None where lines are counted through the whole file
    lines: list[str]  # as written
    code: str  # as parsed, line for line
    tree: ast.Module

    @cached_property
    def name(self) -> str:
        """Its path as text, which is far quicker to sort and to hash."""
        return str(self.path)


def read_cells(path: Path, text: str | None = None) -> tuple[list[Cell], list[str]]:
    """The cells, and a sentence for each part that was left out. `text` stands in for the file's content."""
    suffix = path.suffix.lower()
    is_notebook = suffix == ".ipynb"
    if text is None:
        text = _read_text(path, MAX_NOTEBOOK_BYTES if is_notebook else MAX_CODE_BYTES)
    left_out: list[str] = []
    if suffix in DOCUMENTS:
        text, left_out = _python_blocks(text)
    sources: dict[int | None, str] = notebook_sources(text) if is_notebook else {None: text}
    if sum(map(len, sources.values())) > MAX_CODE_BYTES:
        raise Unreadable(f"its code is larger than the limit of {MAX_CODE_BYTES // 10**6} MB")

    cells = []
    for number, source in sources.items():
        magic = CELL_MAGIC.match(source) if is_notebook else None
        if magic and magic[1] not in PYTHON_MAGICS:
            if magic[1] not in INERT_MAGICS:
                left_out.append(f"cell {number} is handed to %%{magic[1]}")
            continue
        lines = source.replace("\r\n", "\n").replace("\r", "\n").split("\n")
        parsed = parse(lines)
        if parsed.problems and not is_notebook and not any(map(_does_something, parsed.tree.body)):
            raise Unreadable(str(parsed.problems[0]))
        left_out += [f"cell {number}, {problem}" if is_notebook else str(problem) for problem in parsed.problems]
        cells.append(Cell(path, number, lines, parsed.code, parsed.tree))
    return cells, left_out


def _read_text(path: Path, max_bytes: int) -> str:
    if path.stat().st_size > max_bytes:
        raise Unreadable(f"the file is larger than the limit of {max_bytes // 10**6} MB")
    return path.read_text(encoding="utf-8-sig", errors="replace")


def is_prose(path: Path) -> bool:
    """Whether it is Markdown and no notebook. A notebook's front matter names a kernel or Jupytext."""
    if path.suffix.lower() != ".md":
        return False
    with path.open("rb") as file:
        return JUPYTEXT_HEADER.match(file.read(FRONT_MATTER_BYTES)) is None


def _python_blocks(document: str) -> tuple[str, list[str]]:
    """The Python of a Quarto or Jupytext document, with every other line blank so that line numbers hold."""
    lines, left_out = [], []
    fence, language = "", ""
    for number, line in enumerate(document.split("\n"), 1):
        opening = None if fence else FENCE.match(line)
        closing = bool(fence) and line.strip().startswith(fence) and not line.strip().strip("`")
        if opening:
            fence, language = opening["fence"], _language_run(opening, document)
            if language in OTHER_ENGINES:
                left_out.append(f"the block at line {number} is {OTHER_ENGINES[language]}, not Python")
        elif closing:
            fence = language = ""
        elif language == "python" and SWITCHED_OFF.match(line):
            language = ""
        is_code = language == "python" and not opening and not MYST_OPTION.match(line)
        lines.append(line if is_code else "")
    return "\n".join(lines), left_out


def _language_run(opening: re.Match[str], document: str) -> str:
    """Quarto runs only the blocks whose language is in braces. Jupytext's Markdown format runs those without."""
    name = opening["name"].lower()
    if opening["brace"]:
        return "python" if name == "code-cell" else name
    return name if JUPYTEXT_HEADER.match(document[:FRONT_MATTER_BYTES].encode()) else ""


def _does_something(statement: ast.stmt) -> bool:
    """Whether it is more than an import, or a stand-in for a line that did not parse."""
    match statement:
        case ast.Import() | ast.ImportFrom() | ast.Pass() | ast.Assign(value=ast.Call(func=ast.Name(id="input"))):
            return False
    return True


def notebook_sources(text: str) -> dict[int | None, str]:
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
