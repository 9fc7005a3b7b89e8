"""The one exception that users are meant to see."""

from collections.abc import Iterable


class InputError(Exception):
    """Input that cannot be checked. The command line prints it on its own and exits with 2."""

    def __init__(self, problem: str, path: str | None = None, line: int | None = None, *, quoted: str = "") -> None:
        super().__init__(problem, path, line)
        self.problem, self.path, self.line = problem, path, line
        self.quoted = quoted  # the part of the problem that may show a cell, which `--redact` withholds

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.path, self.line) if part is not None)
        return f"{place}: {self.problem}" if place else self.problem


class MissingFile(InputError):
    """A table that is not there, as is usual where data are kept outside git."""


def unknown(what: str, name: str, valid: Iterable[str]) -> str:
    """Words for a name that does not exist, with the nearest one that does."""
    from difflib import get_close_matches

    by_folded = {choice.casefold(): choice for choice in valid}
    nearest = get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f"unknown {what} {name!r}" + (f"; did you mean {by_folded[nearest[0]]!r}?" if nearest else "")
