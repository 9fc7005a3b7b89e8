"""The report's section on variables: the table, and plots of the columns as a whole."""

import base64
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from colsel_lint.figures import Derivations, Figure, Intervals, Series
from colsel_lint.output.variable_list import VariableRow, render_variables, variables_of
from colsel_lint.report.evidence_tables import MOST_ROWS
from colsel_lint.report.figure_list import FigureList, NumberedFigure
from colsel_lint.report.finding_sections import Section
from colsel_lint.result import Record, TableSummary

MOST_TABLES = 20
ALL_IN_VIEW = 120  # of a wider table, the columns with no finding are folded away
_MOST_VIFS = 8
_ORDER = {"decide": 0, "drop": 1, "keep": 2, None: 3}
_MEASUREMENTS = ("strength", "vif", "sign", "model_sign", "shift", "selected")


@dataclass(frozen=True)
class Row:
    variable: VariableRow
    anchor: str
    sections: list[Section]  # that name the column

    @property
    def is_notable(self) -> bool:
        return bool(self.sections or self.variable.column.selected) or self.variable.advice in ("drop", "decide")


@dataclass(frozen=True)
class ColumnTable:
    table: TableSummary
    advised: Counter[str | None]
    measurements: list[str]  # those that some column has
    rows: list[Row]
    folded: list[Row]
    beyond: int  # in the CSV file only
    figures: tuple[NumberedFigure, ...]


def column_tables(record: Record, sections: Sequence[Section], figure_list: FigureList) -> list[ColumnTable]:
    section_of = {id(finding): section for section in sections for finding in section.findings}
    made = []
    for number, table in enumerate(record.tables[:MOST_TABLES], 1):
        rows = []
        for place, variable in enumerate(variables_of(table, record), 1):
            naming = {section_of[id(one)].number: section_of[id(one)] for one in variable.findings}
            rows.append(Row(variable, f"column-{number}-{place}", [naming[key] for key in sorted(naming)]))
        rows.sort(key=lambda row: (_ORDER[row.variable.advice], not row.is_notable))
        in_view = len(rows)
        if in_view > ALL_IN_VIEW:
            in_view = min(sum(row.is_notable for row in rows), ALL_IN_VIEW)
        listed = rows[: in_view + MOST_ROWS]
        made.append(
            ColumnTable(
                table=table,
                advised=Counter(row.variable.advice for row in rows),
                measurements=[name for name in _MEASUREMENTS if _is_measured(table, name)],
                rows=listed[:in_view],
                folded=listed[in_view:],
                beyond=len(rows) - len(listed),
                figures=figure_list.add(overview(table, record)),
            )
        )
    return made


def download(record: Record) -> str:
    """The whole table of variables as a data: address."""
    content = render_variables(record).encode(errors="backslashreplace")
    return f"data:text/csv;charset=utf-8;base64,{base64.b64encode(content).decode()}"


def overview(table: TableSummary, record: Record) -> list[Figure]:
    return [*_derivations(table), *table.figures, *_clean_vifs(table, record)]


def _is_measured(table: TableSummary, name: str) -> bool:
    return any(getattr(column, name) is not None for column in table.columns)


def _derivations(table: TableSummary) -> list[Derivations]:
    """One column that follows from another needs no overview."""
    derived = sorted((drop for drop in table.drops if drop.kept), key=lambda drop: sorted(drop.kept))
    if len(derived) < 2:
        return []
    caption = "Each column on the right can be dropped, because the kept columns that point to it hold its information"
    return [Derivations(caption=caption, names=[one.column for one in derived], sources=[one.kept for one in derived])]


def _clean_vifs(table: TableSummary, record: Record) -> list[Intervals]:
    """The evidence for a pass. After a drop these VIFs would be out of date, and a finding brings its own plot."""
    outcome = next((one for one in record.rules if (one.rule, one.subject) == ("high-vif", table.subject)), None)
    vifs = {column.name: column.vif for column in table.columns if column.vif and column.vif_df == 1}
    if not outcome or outcome.outcome != "passed" or outcome.findings or outcome.waived or table.terms:
        return []
    if len(vifs) < 2 or any(drop.kept for drop in table.drops):
        return []
    names = sorted(vifs, key=lambda name: -vifs[name])[:_MOST_VIFS]
    which = "The VIF of each" if len(names) == len(vifs) else f"The {len(names)} highest VIFs of a"
    figure = Intervals(
        caption=f"{which} numeric or two-level column. At 1, a column shares nothing with the others",
        names=names,
        series=[Series(label="VIF", values=[vifs[name] for name in names])],
        axis_label="VIF",
        log=True,
        reference=outcome.threshold,
        reference_label="threshold",
    )
    return [figure]
