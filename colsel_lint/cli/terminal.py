"""Standard output is for results; remarks, errors and progress go to standard error."""

import codecs
import io
import os
import shutil
import sys
import threading
import time
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import TextIO

import click

from colsel_lint.engine.request import Progress
from colsel_lint.output.plain_text import escape_controls

QUIET = "colsel_lint.quiet"  # key in the click context's meta

_PLAIN_SIGNS = {
    "×": "*", "÷": "/", "−": "-", "–": "-", "—": "-", "…": "...", "≈": "~", "≥": ">=", "≤": "<=", "≠": "!=",
    "±": "+/-", "²": "^2", "³": "^3", "√": "sqrt", "←": "<-", "→": "->", "·": "*", "‹": "<", "›": ">", "‘": "'",
    "’": "'", "“": '"', "”": '"', "ρ": "rho", "χ": "chi", "η": "eta", "ξ": "xi", "λ": "lambda", "π": "pi",
}  # fmt: skip


def _spell_out(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    sign = error.object[error.start]
    if unicodedata.decomposition(sign).startswith("<super>") and sign not in _PLAIN_SIGNS:
        sign = "^" + unicodedata.normalize("NFKC", sign)
    return _PLAIN_SIGNS.get(sign) or sign.encode("ascii", "backslashreplace").decode(), error.start + 1


def tolerate_any_encoding() -> None:
    """On an ASCII or Windows code page, write `*` for `×` rather than crash."""
    codecs.register_error("colsel-lint", _spell_out)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="colsel-lint")


def wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    return bool(os.environ.get("FORCE_COLOR")) or _is_terminal(stream)


def _is_terminal(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def show(text: str, *, utf8: bool = False) -> None:
    """Write a result. Formats that programs read are UTF-8 whatever the terminal's encoding."""
    text += "" if text.endswith("\n") or not text else "\n"
    try:
        if utf8:
            sys.stdout.buffer.write(text.encode(errors="backslashreplace"))
        else:
            sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        # The reader has seen enough (`| head`). The exit code still tells the verdict.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def remark(text: str, *, despite_quiet: bool = False) -> None:
    context = click.get_current_context(silent=True)
    if despite_quiet or not (context and context.meta.get(QUIET)):
        _to_stderr("\n".join(map(escape_controls, text.split("\n"))) + "\n")


def complain(text: str) -> None:
    label = "\x1b[1;31merror\x1b[0m" if wants_colour(sys.stderr) else "error"
    _to_stderr(f"{label}: " + "\n".join(map(escape_controls, text.split("\n"))) + "\n")


def _to_stderr(text: str) -> None:
    with suppress(BrokenPipeError):
        sys.stderr.write(text)
        sys.stderr.flush()


@contextmanager
def progress_line(quiet: bool) -> Iterator[Progress | None]:
    """One line that says what is going on, once work has taken a second. A log gets a new line now and then."""
    if quiet:
        yield None
        return
    live = _is_terminal(sys.stderr)
    started, finished = time.monotonic(), threading.Event()
    doing = "starting"

    def update(what: str, done: int, total: int) -> None:
        nonlocal doing
        doing = f"{what} ({done:,} of {total:,})" if total else what

    def draw() -> None:
        pause = 1.0 if live else 30.0
        while not finished.wait(pause):
            line = f"{time.monotonic() - started:.0f} s: {escape_controls(doing)}"
            _to_stderr(f"\r\x1b[K{line[: shutil.get_terminal_size().columns - 1]}" if live else line + "\n")
            pause = 0.2 if live else pause
        if pause < 1:
            _to_stderr("\r\x1b[K")

    thread = threading.Thread(target=draw, daemon=True)
    thread.start()
    try:
        yield update
    finally:
        finished.set()
        thread.join()
