"""Sets a finding's evidence for a reader: an equation to check, a line of values, and short tables."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from colsel_lint.report.text import precise, score
from colsel_lint.words import listing

MOST_VALUES, MOST_ROWS, MOST_HEADS = 10, 10, 6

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
_SHARES = ("share", "rate")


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


def arrange(evidence: Mapping[str, Any]) -> Evidence:
    """Whatever is too deep or too long to read here is in the JSON."""
    values, grids = [], []
    for key, value in evidence.items():
        if key == "expression":
            continue
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            grids.append(_grid(value))
        elif text := _text(key, value):
            values.append((_label(key), text))
    return Evidence(evidence.get("expression"), values[:MOST_VALUES], [grid for grid in grids if grid.heads])


def _grid(records: list[dict[str, Any]]) -> Grid:
    shown = records[:MOST_ROWS]
    keys = [key for key in shown[0] if any(_text(key, row.get(key)) for row in shown)][:MOST_HEADS]
    return Grid(
        heads=[_label(key) for key in keys],
        numeric=[any(isinstance(row.get(key), int | float) for row in shown) for key in keys],
        rows=[[_text(key, row.get(key)) or "–" for key in keys] for row in shown],
        beyond=len(records) - len(shown),
    )


def _label(key: str) -> str:
    return " ".join(_LABELS.get(word, word) for word in key.split("_"))


def _text(key: str, value: Any) -> str:
    if isinstance(value, list):
        return listing([text for item in value if (text := _scalar(key, item))], 5)
    if isinstance(value, dict):
        return listing([f"{name} {text}" for name, item in value.items() if (text := _scalar(key, item))], 5)
    return _scalar(key, value)


def _scalar(key: str, value: Any) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int):
        return f"{value:,}".replace("-", "−")
    if not isinstance(value, float):
        return value if isinstance(value, str) else ""
    if key == "p" or key.endswith("_p"):
        return "< 0.001" if value < 0.001 else f"{value:.3f}" if value < 0.1 else f"{value:.2f}"
    if key.endswith(_SHARES):
        return f"{precise(100 * value, 100)}%"
    return score(value) if key.endswith("_score") else precise(value)
