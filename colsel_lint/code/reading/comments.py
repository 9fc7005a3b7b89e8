"""Read `# colsel-lint: ignore[rule] reason` comments."""

import ast
import io
import re
import tokenize
from collections.abc import Iterator

from colsel_lint.code.reading.cells import Cell
from colsel_lint.errors import InputError
from colsel_lint.plan.workflow import InlineWaiver
from colsel_lint.result import Location

MARK = re.compile(r"#\s*colsel-lint\s*:\s*ignore")
WAIVER = re.compile(MARK.pattern + r"\s*\[\s*([\w-]+(?:\s*,\s*[\w-]+)*)\s*\][\s:–—-]*([^\s:–—-].*)")


def read_waivers(cell: Cell, shown: str) -> Iterator[InlineWaiver]:
    if not MARK.search(cell.code):
        return
    spans = sorted(_span(node) for node in ast.walk(cell.tree) if isinstance(node, ast.stmt))
    for token in tokenize.generate_tokens(io.StringIO(cell.code).readline):
        if token.type != tokenize.COMMENT or not MARK.search(token.string):
            continue
        line = token.start[0]
        match = WAIVER.search(token.string)
        if not match:
            problem = "a waiver names its rule and gives a reason: # colsel-lint: ignore[rule] reason"
            raise InputError(problem if cell.number is None else f"in cell {cell.number}, {problem}", shown, line)
        # On a line of its own, it covers the next statement.
        lines = next((span for span in spans if span[1] >= line), (line, line))
        location = Location(shown, line, cell.number, excerpt=cell.lines[line - 1].strip())
        for rule in match[1].split(","):
            yield InlineWaiver(rule=rule.strip(), reason=match[2].strip(), location=location, lines=lines)


def _span(statement: ast.stmt) -> tuple[int, int]:
    """Its lines. Of a block, only the header: a waiver never covers a whole function or loop."""
    first, last = statement.lineno, statement.end_lineno or statement.lineno
    if isinstance(statement, ast.Match):
        return first, statement.subject.end_lineno or first
    for child in ast.iter_child_nodes(statement):
        if isinstance(child, ast.stmt):
            return first, max(first, child.lineno - 1)
    return first, last
