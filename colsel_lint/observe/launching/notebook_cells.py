"""A notebook's cells as plain Python. What only Jupyter can run is skipped, and listed."""

import ast
import linecache
import re
from pathlib import Path

from colsel_lint.code.reading.cells import CELL_MAGIC, PYTHON_MAGICS, Unreadable, notebook_sources
from colsel_lint.errors import InputError

_CELL_NAME = re.compile(r"(?P<file>.*):cell (?P<number>\d+)")
_TIMED = re.compile(r"(?P<indent>\s*)%time(?:it)?\s+(?P<statement>.*)")
_MAGIC_OR_SHELL = re.compile(r"\s*(?:[\w, ]+=\s*)?(?:%[A-Za-z]|!(?!=))")  # perhaps assigned: files = !ls
_HELP = re.compile(r"\s*[\w.]+\?{1,2}\s*$")
# These only change how Jupyter shows things, or install what has to be installed already.
_HARMLESS = re.compile(r"\s*[%!](matplotlib|load_ext|reload_ext|autoreload|config|pip|conda|ls|pwd|whos?)\b")


def read_notebook(file: Path, shown: str) -> tuple[dict[str, str], list[str]]:
    """The code of each cell by the name that tracebacks give it, and a sentence for each part that is not run."""
    cells, skipped = {}, []
    for number, source in _read_sources(file, shown).items():
        magic = CELL_MAGIC.match(source)
        if magic and magic[1] not in PYTHON_MAGICS:
            skipped.append(f"cell {number} was not run: it is handed to %%{magic[1]}")
            continue
        name = f"{file}:cell {number}"
        lines = re.split(r"\r\n|\r|\n", source)
        linecache.cache[name] = (len(source), None, [f"{line}\n" for line in lines], name)
        if magic:
            lines[magic[0].count("\n")] = ""
        for line_number in _remove_jupyter_syntax(lines):
            skipped.append(f"cell {number}, line {line_number} was not run: it needs Jupyter")
        cells[name] = "\n".join(lines)
    return cells, skipped


def split_cell_name(name: str) -> tuple[str, int | None]:
    """The notebook and the number of the cell. Any other name is returned as it is."""
    match = _CELL_NAME.fullmatch(name)
    return (match["file"], int(match["number"])) if match else (name, None)


def _read_sources(file: Path, shown: str) -> dict[int | None, str]:
    try:
        return notebook_sources(file.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"cannot be read: {error.strerror}", shown) from None
    except UnicodeError:
        raise InputError("the notebook is not UTF-8 text", shown) from None
    except Unreadable as reason:
        raise InputError(str(reason), shown) from None


def _remove_jupyter_syntax(lines: list[str]) -> list[int]:
    """Returns the numbers of the removed lines that may have mattered.

    The lines are found by their syntax errors, so that text inside a string stays as it is.
    """
    removed = []
    while number := _first_syntax_error(lines):
        line = lines[number - 1]
        if timed := _TIMED.fullmatch(line):
            lines[number - 1] = timed["indent"] + timed["statement"]
        elif _MAGIC_OR_SHELL.match(line) or _HELP.match(line):
            lines[number - 1] = line.removesuffix(line.lstrip()) + "pass"
            if not (_HARMLESS.match(line) or line.rstrip().endswith("?")):
                removed.append(number)
        else:
            break  # the cell's own error, which running it will report
    return removed


def _first_syntax_error(lines: list[str]) -> int | None:
    try:
        compile("\n".join(lines), "cell", "exec", ast.PyCF_ONLY_AST, dont_inherit=True)
    except SyntaxError as error:
        return min(error.lineno or 1, len(lines))
    return None
