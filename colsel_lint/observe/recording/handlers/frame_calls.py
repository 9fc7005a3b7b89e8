"""Handlers for pandas and Polars. They keep the tables that were read, and the names that arrays lose."""

import os
from pathlib import Path

from colsel_lint.observe.recording.handlers.call_arguments import vector_name
from colsel_lint.observe.recording.recorder import HIDE_INNER_CALLS, SHOW_INNER_CALLS, Handling, WatchedCall


def read_table(call: WatchedCall) -> Handling:
    """Such as `read_csv`. A file is an input of the audit, and perhaps the table of a plan."""
    from colsel_lint.observe.recording import matrices

    source = call.argument(0)
    table = yield HIDE_INNER_CALLS
    if matrices.is_frame(table):
        call.log.add_table(table)
    if isinstance(source, str | os.PathLike) and os.path.isfile(source):  # noqa: PTH113 (pathlib raises on long SQL)
        call.log.files_read[Path(source).absolute()] = matrices.names_of(table)


def frame_to_array(call: WatchedCall) -> Handling:
    from colsel_lint.observe.recording.matrices import names_of

    array = yield SHOW_INNER_CALLS
    if names := names_of(call.argument(0)):
        call.log.name_array(array, names)


def series_to_array(call: WatchedCall) -> Handling:
    array = yield SHOW_INNER_CALLS
    if name := vector_name(call, call.argument(0)):
        call.log.vector_names.set(array, name)


def make_dummies(call: WatchedCall) -> Handling:
    """`get_dummies` and `to_dummies`. The names of the new columns later show which of them were one category."""
    from colsel_lint.observe.recording.matrices import names_of

    result = yield HIDE_INNER_CALLS
    new_names = set(names_of(result) or ()).difference(names_of(call.argument(0)) or ())
    call.log.dummy_names.update(new_names)
