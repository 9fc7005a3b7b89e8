"""The cells that a Jupyter kernel or IPython has run so far. A kernel does not know the file of its notebook."""

import json
import re
import sys
from dataclasses import dataclass
from typing import Any

_TIMED_CELL = "<timed exec>"  # the name under which `%%time` compiles the rest of its cell
_PROMPT = re.compile(r"In ?\[(\d+)\]")
_LEADING_BLANK_LINES = re.compile(r"\A(?:[ \t]*\n)+")  # IPython drops them before it numbers the lines


@dataclass(frozen=True)
class IPythonHistory:
    shell: Any
    cells: dict[int, str]  # by the number that the notebook shows beside each

    @classmethod
    def current(cls) -> "IPythonHistory | None":
        shell = sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None
        if shell is None or shell.history_manager is None or not hasattr(shell.compile, "format_code_name"):
            return None
        _, *sources = shell.history_manager.input_hist_raw  # it counts from 1
        return cls(shell, {number: _LEADING_BLANK_LINES.sub("", source) for number, source in enumerate(sources, 1)})

    def cell_of(self, file: str) -> tuple[int, int] | None:
        """For a name that Python gives to code: its cell, and how many lines of the cell come before that code."""
        if file == _TIMED_CELL and self.cells:
            return max(self.cells), 1
        _, label = self.shell.compile.format_code_name(file) or (None, "")
        prompt = _PROMPT.fullmatch(label)
        return (int(prompt[1]), 0) if prompt and int(prompt[1]) in self.cells else None


def as_notebook(cells: dict[int, str]) -> str:
    """The text of an .ipynb file with these cells, which are numbered from 1 without gaps."""
    return json.dumps({"cells": [{"cell_type": "code", "source": source} for source in cells.values()]})
