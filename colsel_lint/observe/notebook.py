"""A notebook's cells as plain Python. What only Jupyter can run is left out, and listed."""

import ast
import linecache
import re
from pathlib import Path

from colsel_lint.code.reading.cells import CELL_MAGIC, PYTHON_MAGICS, Unreadable, notebook_sources
from colsel_lint.errors import InputError

_CELL_NAME = re.compile(r"(?P<file>.*):cell (?P<number>\d+)")
_TIMED = re.compile(r"(\s*)%time(?:it)?\s+(.*)")
_JUPYTER_LINE = re.compile(r"(\s*)(?:[\w, ]+=\s*)?(%[A-Za-z]\w*|!(?!=))|(\s*)[\w.]+\?{1,2}\s*$")
# These change only how Jupyter shows things, or install what must be there already.
_HARMLESS = re.compile(r"\s*[%!](matplotlib|load_ext|reload_ext|autoreload|config|pip|conda|ls|pwd|whos?)\b|.*\?\s*$")


def read_notebook(file: Path, shown: str) -> tuple[dict[str, str], list[str]]:
    """The code of each cell under the name that tracebacks give it, and a sentence for each part that is not run."""
    try:
        sources = notebook_sources(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", shown) from None
    except UnicodeError:
        raise InputError("the notebook is not UTF-8 text", shown) from None
    except Unreadable as reason:
        raise InputError(str(reason), shown) from None

    cells, skipped = {}, []
    for number, source in sources.items():
        magic = CELL_MAGIC.match(source)
        if magic and magic[1] not in PYTHON_MAGICS:
            skipped.append(f"cell {number} was not run: it is handed to %%{magic[1]}")
            continue
        name, lines = f"{file}:cell {number}", re.split(r"\r\n|\r|\n", source)
        linecache.cache[name] = (len(source), None, [f"{line}\n" for line in lines], name)
        if magic:
            lines[magic[0].count("\n")] = ""
        for line in _remove_jupyter_lines(lines):
            skipped.append(f"cell {number}, line {line} was not run: it needs Jupyter")
        cells[name] = "\n".join(lines)
    return cells, skipped


def split_cell_name(name: str) -> tuple[str, int | None]:
    """The notebook and the cell's number, or else the name as it is."""
    match = _CELL_NAME.fullmatch(name)
    return (match["file"], int(match["number"])) if match else (name, None)


def _remove_jupyter_lines(lines: list[str]) -> list[int]:
    """Returns the numbers of those that may have mattered. The parser finds them, so that strings stay as they are."""
    removed: list[int] = []
    while True:
        try:
            compile("\n".join(lines), "cell", "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
            return removed
        except SyntaxError as error:
            number = min(error.lineno or 1, len(lines))
        line = lines[number - 1]
        if timed := _TIMED.fullmatch(line):
            lines[number - 1] = timed[1] + timed[2]
        elif jupyter := _JUPYTER_LINE.match(line):
            lines[number - 1] = f"{jupyter[1] or jupyter[3] or ''}pass"
            if not _HARMLESS.match(line):
                removed.append(number)
        else:
            return removed  # the cell's own error, which running it reports
