"""Parse Python as people save it: with magics, shell lines, Python 2 syntax and the odd broken statement.

Every repair keeps the line numbers, and only a line that the parser rejects starts one.
"""

import ast
import re
import warnings
from typing import NamedTuple

# Each repair parses the text again, so their number is bounded by the characters parsed in all.
MAX_REPAIRS = 200
MAX_PARSED = 4_000_000
MAX_LINE = 1_000  # some patterns take quadratic time

# `print a, b` becomes the tuple `print, a, b`, which is valid over any number of lines.
PRINT = re.compile(r"(^\s*|[:;]\s*)print(?:\s+(?=[^\s(=,.#>])|(?=[\"']))")
REWRITES = (
    # IPython's magics, shell lines and requests for help
    (re.compile(r"^(\s*)%time(?:it)?\s+(?:-\w+\s*\d*\s+)*"), r"\1"),
    (re.compile(r"^(\s*)%run\s+(?:-\w+\s+)*[\"']?([\w./ -]+?\.(?:py|ipynb))\b.*"), r"\1__run__('\2')"),
    (re.compile(r"^(\s*)(?:[%!?]|(?:pip3?|conda|cd|ls|pwd|cat|mkdir)\s+[^\s=(]).*"), r"\1pass"),
    (re.compile(r"^(\s*)[\w.]+\?\??\s*$"), r"\1pass"),
    (re.compile(r"^(\s*[\w, ]+=\s*)%time\s+"), r"\1"),
    (re.compile(r"^(\s*[\w, ]+=\s*)[!%].*"), r"\1input()"),
    # Python 2
    (re.compile(r"^(\s*except\s+[^:]+),\s*(\w+\s*:)"), r"\1 as \2"),
    (re.compile(r"\b(raise\s+[\w.]+)\s*,"), r"\1;"),
    (re.compile(r"^(\s*)exec\s+(?!\()"), r"\1exec, "),
    (re.compile(r"lambda\s*\(([\w, ]+)\)\s*:"), r"lambda \1:"),
    (re.compile(r"<>"), "!="),
    (re.compile(r"\b(\d+)L\b"), r"\1"),
    (re.compile(r"\b0+(\d+)\b"), r"\1"),
    (re.compile(r"\bur(?=[\"'])"), "r"),
    (re.compile(r"`([^`]+)`"), r"repr(\1)"),
    # No-break spaces, from code that was copied off a web page
    (re.compile("\u00a0"), " "),
    # Python 3.12 and later: type parameters, aliases, and backslashes or reused quotes inside an f-string.
    (re.compile(r"(\{[^{}]*?)\\.(?=[^{}]*\})"), r"\1"),
    (re.compile(r"^(\s*(?:async\s+)?(?:def|class)\s+\w+)\[(?:[^\[\]]|\[[^\]]*\])*\]"), r"\1"),
    (re.compile(r"^(\s*)type\s+(\w+)(?:\[[^=]*\])?\s*="), r"\1\2 ="),
    (re.compile(r"""\b([rR]?[fF][rR]?)(["'])(?!\2)((?:(?!\2)[^{]|\{[^{}]*\})*)\2"""), r"\1\2\2\2\3 \2\2\2"),
    # Windows paths: "C:\Users" starts a Unicode escape in Python 3 only.
    (re.compile(r"\\(?=[UuNx])"), "/"),
)
STARTS_STATEMENT = re.compile(r"(?!(?:else|elif|except|finally)\b)[A-Za-z_@]")
ASSIGNED = re.compile(r"\s*([A-Za-z_]\w*(?:\s*,\s*[A-Za-z_]\w*)*)\s*=(?!=)", re.ASCII)


class Unparsed(NamedTuple):
    first: int  # line
    last: int
    reason: str

    def __str__(self) -> str:
        lines = f"line {self.first} does" if self.first == self.last else f"lines {self.first} to {self.last} do"
        return f"{lines} not parse ({self.reason})"


class Parsed(NamedTuple):
    tree: ast.Module
    code: str
    problems: list[Unparsed]


def parse(written: list[str]) -> Parsed:
    lines = list(written)
    problems: list[Unparsed] = []
    reason = "too many errors"
    characters = sum(map(len, lines)) + 1
    attempts = min(MAX_REPAIRS, 2 + MAX_PARSED // characters)
    for _ in range(attempts):
        code = "\n".join(lines)
        try:
            with warnings.catch_warnings(action="ignore"):
                return Parsed(ast.parse(code), code, problems)
        except (RecursionError, MemoryError):
            reason = "nested too deeply"
            break
        except (SyntaxError, ValueError) as error:
            if not isinstance(error, SyntaxError) or not error.lineno:
                reason = "not UTF-8 text"
                break
            at = min(error.lineno, len(lines)) - 1
            repaired = _repaired(lines, at, error)
            if repaired == lines:
                first, last = _statement_around(lines, at)
                repaired[first:last] = _stand_ins(lines[first:last])
                if repaired == lines:
                    reason = error.msg
                    break
                problems.append(Unparsed(first + 1, last, error.msg.partition(" (")[0]))
            lines = repaired
    return Parsed(ast.Module([], []), "", [Unparsed(1, len(lines), reason)])


def _repaired(lines: list[str], at: int, error: SyntaxError) -> list[str]:
    if isinstance(error, IndentationError):
        # Python 2 took a tab for eight columns, and IPython removes the indent of a cell's first line.
        first = next(line for line in lines if line.strip())
        indent = first[: len(first) - len(first.lstrip())]
        for candidate in ([line.expandtabs() for line in lines], [line.removeprefix(indent) for line in lines]):
            if candidate != lines:
                return candidate
    if PRINT.search(lines[at]):
        return [PRINT.sub(r"\1print, ", line) for line in lines]
    if len(lines[at]) > MAX_LINE:
        return list(lines)
    for pattern, replacement in REWRITES:
        line = pattern.sub(replacement, lines[at])
        if line != lines[at]:
            return [*lines[:at], line, *lines[at + 1 :]]
    return list(lines)


def _statement_around(lines: list[str], at: int) -> tuple[int, int]:
    """The top-level statement that holds line `at`, judged by indentation."""
    first = next((i for i in range(at, -1, -1) if STARTS_STATEMENT.match(lines[i])), 0)
    last = next((i for i in range(at + 1, len(lines)) if STARTS_STATEMENT.match(lines[i])), len(lines))
    while last > at + 1 and lines[last - 1].lstrip()[:1] in ("", "#"):
        last -= 1
    return first, last


def _stand_ins(lost: list[str]) -> list[str]:
    """Stand-ins that unbind what the lost lines assign, so that an older value is not mistaken for it."""
    assignments = map(ASSIGNED.match, lost)
    stand_ins = [f"{assignment[1]} = input()" if assignment else "" for assignment in assignments]
    if lost[0].startswith(("def ", "class ")) or stand_ins == lost:
        return [""] * len(lost)
    return stand_ins
