"""Handlers that note where the program starts other processes, whose fits cannot be seen."""

import os
import sys

from colsel_lint.observe.recording.recorder import HIDE_INNER_CALLS, SHOW_INNER_CALLS, Handling, WatchedCall


def start_process(call: WatchedCall) -> Handling:
    _note_other_process(call)
    yield SHOW_INNER_CALLS


def run_in_parallel(call: WatchedCall) -> Handling:
    """joblib keeps its workers for later calls, so the start of a process does not show each use."""
    state = vars(call.argument(0))
    uses_threads = getattr(state.get("_backend"), "uses_threads", False)
    if state.get("n_jobs") not in (None, 1) and not uses_threads:
        _note_other_process(call)
    yield SHOW_INNER_CALLS


def start_command(call: WatchedCall) -> Handling:
    """Of other programs, only those in Python are likely to fit a model."""
    command = call.argument(1)
    words = command.split() if isinstance(command, str) else command
    if isinstance(words, list | tuple) and any(map(_names_python, words)) and not call.enclosing:
        _note_other_process(call)
    yield HIDE_INNER_CALLS


def _names_python(word: object) -> bool:
    name = os.path.basename(str(word))  # noqa: PTH119 (the word need not be a path)
    return word == sys.executable or name.startswith("python") or name.endswith(".py")


def _note_other_process(call: WatchedCall) -> None:
    lines = call.log.library_workers if call.enclosing else call.log.other_processes
    lines[call.site[0]] = None
