"""All the rules' pages as one Markdown document. docs/rules.md is this."""

import re
from collections.abc import Sequence

from colsel_lint.engine.catalogue import RulePage

_INTRODUCTION = """\
<!-- Written by `make docs` from the files in rules/. Edit those. -->

# Rules

`colsel-lint explain RULE` prints the same pages. A severity may differ when `purpose = "interpret"`, and when a
tree model is used to predict. Severities and settings can be changed under `[rules]` in a plan, or under
`[tool.colsel-lint.rules]` in `pyproject.toml`.

The examples are run as tests. A block marked `frame` builds the table `data.csv` (and `serving.csv`) from numpy,
pandas and a seeded `rng`; a TOML block is the plan; a block marked `script` is `train.py`.

| Rule | Finds | Severity |
|---|---|---|
"""


def render_manual(entries: Sequence[RulePage]) -> str:
    contents = "".join(map(_table_row, entries))
    pages = "".join(f"\n{_one_level_down(entry.manual())}" for entry in entries)
    return _INTRODUCTION + contents + pages


def _table_row(entry: RulePage) -> str:
    name = entry.rule.name
    summary = entry.summary.replace("|", r"\|")
    return f"| [{name}](#{name}) | {summary} | {entry.severities} |\n"


def _one_level_down(page: str) -> str:
    """Fenced code is matched whole and kept, since its comments look like headings."""
    return re.sub(r"(?ms)^```.*?^```|^#", lambda match: "##" if match[0] == "#" else match[0], page)
