"""Lays out a finding's evidence for a reader: an equation to check, a line of values, and short tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from colsel_lint.report.coefficient_layout import Coefficients, coefficient_table, p_value
from colsel_lint.words import listing, precise, score

MOST_VALUES = 10
MOST_HEADINGS = 6
MOST_ROWS = 500  # of any table or list in a report. Beyond this nobody reads, and a PDF takes minutes

_LABELS = {
    "vif": "VIF",
    "gvif": "GVIF",
    "df": "degrees of freedom",
    "r2": "R²",
    "auc": "AUC",
    "sd": "SD",
    "se": "standard error",
    "pearson": "Pearson",
    "spearman": "Spearman",
    "cramers": "Cramér's",
    "theils": "Theil's",
    "v": "V",
    "u": "U",
}
_PHRASES = {
    "repeat_rows": "repeated rows",
    "permutation_p": "p-value against shuffled targets",
}
# Keys of the evidence that are not listed, since the report shows them elsewhere.
_IN_MESSAGE = {"share", "rows", "failing", "fit", "recall", "lowest", "highest", "threshold", "df", "waived_rule"}
_IN_COLUMN_LIST = {"columns", "partners", "set_aside", "unstable", "terms", "variance_proportions"}
_IN_PROCEDURE = {"step", "steps", "method", "fitted_on", "score", "split", "splits", "folds", "repeats", "declared"}
_IN_MEASURED_LINE = {
    *("metric", "metric_name", "claimed_score", "declared_score", "declared_sd", "score_with_this_fault_alone"),
    *("honest_score", "honest_sd", "honest_interval", "corrections", "simplifications", "rows_replayed"),
    *("shuffle", "shuffles", "shuffled_score", "shuffled_sd", "columns_kept_on_shuffles", "false_positive_rate"),
}
_SHOWN_ELSEWHERE = {"expression", *_IN_MESSAGE, *_IN_COLUMN_LIST, *_IN_PROCEDURE, *_IN_MEASURED_LINE}
_IN_COEFFICIENTS = {"coefficients", "intercept", "effect", "methods", "not_selected", "half_samples", "tests"}
_SHARES = {"share", "rate"}


@dataclass(frozen=True)
class Grid:
    heads: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    beyond: int


@dataclass(frozen=True)
class Evidence:
    expression: str | None
    values: list[tuple[str, str]]
    grids: list[Grid]
    coefficients: Coefficients | None = None


def arrange(evidence: Mapping[str, Any], message: str = "", has_plot: bool = False) -> Evidence:
    """Numbers that the `message` holds already, and values too deeply nested to read, are left to the JSON."""
    coefficients = coefficient_table(evidence, MOST_ROWS)
    hidden = _SHOWN_ELSEWHERE | _IN_COEFFICIENTS if coefficients else _SHOWN_ELSEWHERE
    values = []
    grids = []
    for key, value in evidence.items():
        if key in hidden:
            continue
        if _is_list_of_records(value):
            grid = _grid(value)
            if grid.heads and not has_plot:  # a table beside a plot of the same numbers adds nothing
                grids.append(grid)
            continue
        text = _text(key, value)
        if text and not _is_quoted_in(message, text):
            values.append((_label(key), text))
    return Evidence(evidence.get("expression"), values[:MOST_VALUES], grids, coefficients)


def _is_list_of_records(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(row, dict) for row in value)


def _is_quoted_in(message: str, text: str) -> bool:
    """Whether the message holds this text whole, and not as a part of a longer number or word."""
    return re.search(rf"(?<![\w.,−]){re.escape(text)}(?![.,]?\w)", message) is not None


def _grid(records: list[dict[str, Any]]) -> Grid:
    shown = records[:MOST_ROWS]
    filled = [key for key in shown[0] if any(_text(key, row.get(key)) for row in shown)]
    keys = [key for key in filled if not key.endswith(("_low", "_high"))][:MOST_HEADINGS]
    return Grid(
        heads=[_label(key) for key in keys],
        numeric=[any(isinstance(row.get(key), int | float) for row in shown) for key in keys],
        rows=[[_text(key, row.get(key)) or "–" for key in keys] for row in shown],
        beyond=len(records) - len(shown),
    )


def _label(key: str) -> str:
    return _PHRASES.get(key) or " ".join(_LABELS.get(word, word) for word in key.split("_"))


def _text(key: str, value: Any) -> str:
    if isinstance(value, list):
        # In a list, a comma must separate items and not thousands.
        items = [str(item) if isinstance(item, int) else _scalar(key, item) for item in value]
        if key.endswith("interval") and all(items):
            return " to ".join(items)
        return listing([item for item in items if item], MOST_ROWS)
    if isinstance(value, dict):
        texts = {name: _scalar(key, item) for name, item in value.items()}
        return listing([f"{name} {text}" for name, text in texts.items() if text], MOST_ROWS)
    return _scalar(key, value)


def _scalar(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}".replace("-", "−")
    if not isinstance(value, float):
        return value if isinstance(value, str) else ""
    if key == "p" or key.endswith("_p"):
        return p_value(value)
    if not _SHARES.isdisjoint(key.split("_")):
        return f"{precise(100 * value, 100)}%"
    return score(value) if key.endswith("_score") else precise(value)
