"""The table of variables: each column with its measurements, and whether to keep it."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from colsel_lint.output.plain_text import escape_controls
from colsel_lint.result import ColumnSummary, Drop, Finding, Record, TableSummary
from colsel_lint.words import listing

VARIABLE_HEADS = (
    *("column", "role", "kind", "missing_share", "strength", "strength_measure", "sign", "model_sign", "vif"),
    *("vif_df", "shift", "selected", "advice", "reason", "findings", "subject"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")  # a spreadsheet runs a cell that begins with one of these

Advice = Literal["keep", "drop", "decide"]


@dataclass(frozen=True)
class VariableRow:
    table: TableSummary
    column: ColumnSummary
    advice: Advice | None  # None for a column that is no feature
    reason: str
    findings: tuple[Finding, ...]  # that name it

    @property
    def missing_share(self) -> float:
        return self.column.missing / self.table.rows if self.table.rows else 0.0

    def cells(self) -> list[str | float | None]:
        """In the order of `VARIABLE_HEADS`."""
        derived: dict[str, str | float | None] = {
            "column": self.column.name,
            "missing_share": self.missing_share,
            "advice": self.advice,
            "reason": self.reason,
            "findings": ", ".join(dict.fromkeys(finding.rule for finding in self.findings)),
            "subject": self.table.subject,
        }
        return [derived[head] if head in derived else getattr(self.column, head) for head in VARIABLE_HEADS]


def variables(record: Record) -> Iterator[VariableRow]:
    for table in record.tables:
        yield from variables_of(table, record)


def variables_of(table: TableSummary, record: Record) -> Iterator[VariableRow]:
    naming: dict[str, list[Finding]] = defaultdict(list)
    for finding in record.findings:
        if finding.subject == table.subject:
            for name in finding.columns:
                naming[name].append(finding)
    drops = {drop.column: drop for drop in table.drops}
    undecided = {one.column: one.reason for one in table.undecided}
    stands_in_for: dict[str, list[str]] = defaultdict(list)
    for drop in table.drops:
        for name in drop.kept:
            stands_in_for[name].append(drop.column)

    for column in table.columns:
        name, findings = column.name, tuple(naming.get(column.name, ()))
        advice: Advice | None = None
        reason = ""
        if name in drops:
            advice, reason = "drop", _why_dropped(drops[name])
        elif name in undecided:
            advice, reason = "decide", undecided[name]
        elif column.role == "feature":
            advice, reason = "keep", _why_kept(stands_in_for.get(name, []))
            # Whichever rule or release wrote the result, a column that it calls a leak is not safe to keep.
            leak = next((one for one in findings if one.rule == "target-leak" and one.severity != "note"), None)
            if leak:
                advice, reason = "decide", leak.message
        yield VariableRow(table, column, advice, reason, findings)


def render_variables(record: Record) -> str:
    """As CSV. It begins with a byte order mark, without which Excel misreads signs such as ×."""
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerow(VARIABLE_HEADS)
    for variable in variables(record):
        writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in variable.cells()])
    return "\ufeff" + text.getvalue()


def _why_dropped(drop: Drop) -> str:
    """The reason may cite a column that was dropped later. Then the kept ones that stand in for it are named too."""
    if all(name in drop.reason for name in drop.kept):
        return drop.reason
    return f"{drop.reason}; the information stays in {listing(drop.kept)}"


def _why_kept(stands_in_for: list[str]) -> str:
    return f"stands in for {listing(stands_in_for)}" if stands_in_for else ""


def _inert(text: str) -> str:
    text = escape_controls(text)
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text
