"""Writes a first plan for a table. What the table cannot show stays in comments, so the plan claims nothing untrue."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from colsel_lint.plan.roles import Roles
from colsel_lint.table.addresses import is_address, public_address

if TYPE_CHECKING:
    from colsel_lint.table.columns import Column

MOST_NAMES = 24  # of each kind
WIDTH = 100

_PROCEDURE = """
# Describe how the model is built and scored, and the leak rules can judge it.
#
# [[steps]]                # one block for each step, in order
# method = "standardize"
# fit_on = "train"         # the rows that it learns from: all, non-test, train or external
#
# [model]
# method = "{model}"
#
# [validation]
# method = "{splitting}"
#
# [reporting]
# score = "cv"             # cv, test, train or none
# p_values = "none"        # none, same-rows, held-out, selective or exploratory
"""


def starter_plan(
    data: str, columns: Mapping[str, Column], roles: Roles, purpose: str | None, read: Mapping[str, object]
) -> str:
    features = [column for column in columns.values() if roles.role_of(column.name) == "feature"]
    dates = [column.name for column in features if column.kind == "date"]
    unusable = [column.name for column in features if column.kind == "text" or column.unnamed]
    lines = [
        "# A colsel-lint plan. Paths are relative to this file.",
        f"data = {_toml(data)}",
        _key("target", roles.target, "COLUMN", "the column to predict"),
        _key("purpose", purpose, "interpret", "if coefficients will be read"),
        _key("exclude", roles.exclude, unusable[:MOST_NAMES], "columns that the model does not use"),
        _key("categorical", roles.categorical, [], "numbers that are codes, not amounts"),
        _key("keep", roles.keep, [], "columns never to advise away"),
        _key("group", roles.group, "COLUMN", "if rows belong together, as a patient's do"),
        _key("time", roles.time, dates[0] if dates else "COLUMN", "if the model will be used on later rows"),
        _key("code", (), ["train.py"], "scripts and notebooks to hold against this plan"),
        "",
        "# The columns, as they were read:",
        *_kinds(list(columns.values())),
    ]
    if read:
        lines += ["", "[read]", *(f"{key} = {_toml(value)}" for key, value in read.items())]
    target = columns.get(roles.target or "")
    classes = target is not None and (target.kind != "numeric" or (target.whole and target.high - target.low == 1))
    splitting = "time" if roles.time else "group" if roles.group else "stratified" if classes else "kfold"
    return "\n".join(lines) + "\n" + _PROCEDURE.format(model="logistic" if classes else "ridge", splitting=splitting)


def way_to(folder: Path, source: str | Path) -> str:
    """How a file in `folder` names a table. An address loses its credentials, which have no place in such a file."""
    if isinstance(source, str) and is_address(source):
        return public_address(source)
    path = Path(source).absolute()
    return (Path(os.path.relpath(path, folder)) if path.anchor == folder.anchor else path).as_posix()


def _key(name: str, given: object, example: object, meaning: str) -> str:
    line = f"{name} = {_toml(given)}" if given else f"# {name} = {_toml(example)}"
    return f"{line:<25}  # {meaning}"


def _kinds(columns: Sequence[Column]) -> Iterator[str]:
    for kind in ("numeric", "categorical", "boolean", "date", "text"):
        names = [name if name.isidentifier() else _toml(name) for name in (c.name for c in columns if c.kind == kind)]
        if len(names) > MOST_NAMES + 1:  # outcomes, and whatever a join adds, come last
            names[MOST_NAMES // 2 : -MOST_NAMES // 2] = [f"… {len(names) - MOST_NAMES:,} others …"]
        line = f"#   {kind}:"
        for position, name in enumerate(names):
            if position and len(line) + len(name) > WIDTH:
                yield line
                line = "#    "
            line += f" {name},"
        if names:
            yield line.removesuffix(",")


def _toml(value: object) -> str:
    """JSON's strings, numbers and lists are valid TOML, but for a raw DEL."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{key} = {_toml(item)}" for key, item in value.items()) + " }"
    return re.sub("[\x7f-\x9f\u2028\u2029]", lambda m: f"\\u{ord(m[0]):04x}", json.dumps(value, ensure_ascii=False))
