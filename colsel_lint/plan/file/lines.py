"""The line of every key and list item in a TOML document, which `tomllib` does not keep."""

import re
import tomllib
from collections import Counter, deque

Address = tuple[str | int, ...]  # ("steps", 1, "k")

_TOKEN = re.compile(
    r'"""(?:\\.|[^\\])*?"{3,5}'
    r"|'''.*?'{3,5}"
    r'|"(?:\\.|[^"\\])*"'
    r"|'[^']*'"
    r"|#[^\n]*"
    r"|[][{}=,\n]"
    r"""|[^][{}=,\s"'#]+""",
    re.DOTALL,
)


def key_lines(text: str) -> dict[Address, int]:
    """`text` must be valid TOML."""
    return _Walk(text).document()


class _Walk:
    def __init__(self, text: str) -> None:
        self.lines: dict[Address, int] = {}
        self.tokens: deque[tuple[str, int]] = deque()
        line = 1
        for token in _TOKEN.findall(text + "\n"):
            if not token.startswith("#"):
                self.tokens.append((token, line))
            line += token.count("\n")

    def document(self) -> dict[Address, int]:
        table: Address = ()
        opened: Counter[Address] = Counter()  # tables so far in each [[list]]
        while self.tokens:
            if self.take("["):
                table = self.header(opened)
            elif not self.take("\n", "]"):
                self.pair(table)
        return self.lines

    def take(self, *wanted: str) -> bool:
        found = self.tokens[0][0] in wanted
        if found:
            self.tokens.popleft()
        return found

    def header(self, opened: Counter[Address]) -> Address:
        in_list = self.take("[")
        line = self.tokens[0][1]
        parts = self.key("]")
        address: Address = ()
        for depth, part in enumerate(parts, 1):
            address = self.note(address, part, line)
            if in_list and depth == len(parts):
                opened[address] += 1
            if opened[address]:
                address = self.note(address, opened[address] - 1, line)
        return address

    def key(self, end: str) -> list[str]:
        written = ""
        while not self.take(end):
            written += self.tokens.popleft()[0]
        parts, nested = [], tomllib.loads(f"{written} = 0")  # it knows dots, quotes and escapes
        while isinstance(nested, dict):
            part, nested = nested.popitem()
            parts.append(part)
        return parts

    def pair(self, address: Address) -> None:
        line = self.tokens[0][1]
        for part in self.key("="):
            address = self.note(address, part, line)
        self.value(address)

    def value(self, address: Address) -> None:
        if self.take("["):
            index = 0
            while not self.take("]"):
                if not self.take(",", "\n"):
                    self.value(self.note(address, index, self.tokens[0][1]))
                    index += 1
        elif self.take("{"):
            while not self.take("}"):
                if not self.take(",", "\n"):
                    self.pair(address)
        else:
            while self.tokens[0][0] not in ("\n", ",", "]", "}"):
                self.tokens.popleft()

    def note(self, parent: Address, part: str | int, line: int) -> Address:
        address = (*parent, part)
        self.lines.setdefault(address, line)
        return address
