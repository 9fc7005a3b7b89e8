"""Lays out a table of coefficients as a journal would: each term and level, with intervals and p-values."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from math import exp, floor, log10
from typing import Any

from colsel_lint.words import fixed, listing, number

Row = Mapping[str, Any]

MOST_DECIMALS = 5  # beyond this, numbers are written with an exponent
LARGEST_LOG_RATIO = 20  # a larger ratio is shown as infinity
MOST_NOT_SELECTED = 20


@dataclass(frozen=True)
class Line:
    name: str
    cells: list[str]
    is_level: bool = False
    note: str | None = None  # in place of the cells


@dataclass(frozen=True)
class Coefficients:
    heads: list[str]
    lines: list[Line]
    beyond: int
    footnotes: list[str]
    methods: list[str]


def p_value(value: float | None) -> str:
    if value is None:
        return ""
    if value < 0.001:
        return "< 0.001"
    return f"{value:.3f}" if value < 0.1 else f"{value:.2f}"


def coefficient_table(evidence: Mapping[str, Any], most_lines: int) -> Coefficients | None:
    terms = evidence.get("coefficients")
    if not isinstance(terms, list) or not terms or not all(isinstance(row, dict) and "naive_p" in row for row in terms):
        return None
    effect = evidence.get("effect", "coefficient")
    layout = _Layout(
        as_ratio=effect != "coefficient",
        adjusted=any(row.get("selective_p") is not None for row in terms),
        selected=any(row.get("selected") is not None for row in terms),
    )
    # The intercept of a model of ratios is no ratio, and papers leave it out.
    intercept = [] if layout.as_ratio or not evidence.get("intercept") else [evidence["intercept"]]
    lines = [line for row in (*intercept, *terms) for line in layout.lines(row)]
    heads = [effect.capitalize(), "95% CI", "p"]
    if layout.adjusted:
        heads += ["Selection-adjusted 95% CI", "Selection-adjusted p"]
    if layout.selected:
        heads.append("Selection frequency")
    footnotes = list(_footnotes(evidence, layout))
    return Coefficients(heads, lines[:most_lines], len(lines[most_lines:]), footnotes, evidence.get("methods", []))


@dataclass(frozen=True)
class _Layout:
    as_ratio: bool
    adjusted: bool
    selected: bool

    def lines(self, term: Row) -> Iterator[Line]:
        title, levels = term.get("term") or term["column"], term.get("levels", ())
        if _is_one_contrast(levels):
            reference, other = sorted(levels, key=lambda level: not level.get("reference"))
            name = f"{title}: {other['level']} against {reference['level']}"
            yield Line(name, self._cells({**term, **other}), note=other.get("note") or term.get("note"))
            return
        yield Line(title, self._cells(term), note=term.get("note"))
        for level in levels:
            name = ", ".join(filter(None, (level["level"], level.get("class"))))
            if level.get("reference"):
                cells = self._cells({})
                yield Line(name, ["reference", *cells[1:]], is_level=True)
            else:
                yield Line(name, self._cells(level), is_level=True, note=level.get("note"))

    def _cells(self, row: Row) -> list[str]:
        estimate, interval, adjusted = self._estimates(row)
        cells = [estimate, interval, p_value(row.get("naive_p"))]
        if self.adjusted:
            cells += [adjusted, p_value(row.get("selective_p"))]
        if self.selected:
            cells.append(_selection_frequency(row))
        return cells

    def _estimates(self, row: Row) -> tuple[str, str, str]:
        """The estimate and both intervals, all with enough decimals for two digits of the ordinary interval's width."""
        if row.get("estimate") is None or row.get("naive_low") is None:
            return "", "", ""
        width = self._shown(row["naive_high"]) - self._shown(row["naive_low"])
        decimals = 1 - floor(log10(width)) if 0 < width < float("inf") else 2
        decimals = max(decimals, 2 if self.as_ratio else 0)

        def text(key: str) -> str:
            value = self._shown(row[key])
            if value == float("inf"):
                return "∞"
            if decimals > MOST_DECIMALS and not self.as_ratio:
                return number(value, 4)
            return number(value, 2) if self.as_ratio and value < 10**-decimals else fixed(value, decimals)

        adjusted = "" if row.get("selective_p") is None else "unbounded"
        if row.get("selective_low") is not None:
            adjusted = f"{text('selective_low')} to {text('selective_high')}"
        return text("estimate"), f"{text('naive_low')} to {text('naive_high')}", adjusted

    def _shown(self, value: float) -> float:
        if not self.as_ratio:
            return value
        return exp(value) if value < LARGEST_LOG_RATIO else float("inf")


def _is_one_contrast(levels: Sequence[Row]) -> bool:
    """Whether a term has just a reference level and one other, which papers give on one line."""
    return sorted(bool(level.get("reference")) for level in levels) == [False, True]


def _selection_frequency(row: Row) -> str:
    if row.get("forced"):
        return "forced"
    return "" if row.get("selected") is None else f"{row['selected']:.0%}"


def _footnotes(evidence: Mapping[str, Any], layout: _Layout) -> Iterator[str]:
    if any(row.get("levels") and not _is_one_contrast(row["levels"]) for row in evidence["coefficients"]):
        yield "The p-value beside a term with several lines tests all of them at once."
    if layout.adjusted and evidence.get("tests"):
        yield f"An adjusted p-value tests {evidence['tests']}."
    if layout.selected:
        yield f"The selection frequency is the share of {evidence['half_samples']} half-samples that kept the term."
    if left_out := evidence.get("not_selected"):
        names = [row["term"] + ("" if row["selected"] is None else f" ({row['selected']:.0%})") for row in left_out]
        yield f"Not in the final model: {listing(names, MOST_NOT_SELECTED)}."
