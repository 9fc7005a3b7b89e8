"""Sets a finding's evidence for a reader: an equation to check, a line of values, and short tables."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from colsel_lint.report.coefficients import Coefficients, p_value, set_coefficients
from colsel_lint.words import listing, precise, score

MOST_VALUES, MOST_HEADS = 10, 6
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
# Keys for programs: messages and plots already tell a reader what they hold. The expression has a line of its own.
_TOLD_ELSEWHERE = re.compile(
    "expression|share|rows|failing|fit|recall|lowest|highest|threshold|df|columns|partners|set_aside|unstable|folds"
    "|steps?|method|fitted_on|score|split|metric|waived_rule|shuffles?|rows_replayed|false_positive_rate"
    "|variance_proportions|columns_kept_on_shuffles|score_with_this_fault_alone|(declared|honest|shuffled)_sd"
    "|honest_interval|(declared|honest|shuffled|claimed)_score|metric_name|repeats|simplifications|corrections|terms|splits|declared"
)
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


def arrange(evidence: Mapping[str, Any], said: str = "", plotted: bool = False) -> Evidence:
    """Leaves to the JSON what has been `said` in words already, and what is too deep or too long to read."""
    values, grids, coefficients = [], [], set_coefficients(evidence, MOST_ROWS)
    for key, value in evidence.items():
        if _TOLD_ELSEWHERE.fullmatch(key) or (coefficients and key in _IN_COEFFICIENTS):
            continue
        if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
            # A table beside a plot of the same numbers adds nothing.
            grids += [] if plotted else [_grid(value)]
        elif (text := _text(key, value)) and not re.search(rf"(?<![\w.,−]){re.escape(text)}(?![.,]?\w)", said):
            values.append((_label(key), text))
    return Evidence(
        evidence.get("expression"), values[:MOST_VALUES], [grid for grid in grids if grid.heads], coefficients
    )


def _grid(records: list[dict[str, Any]]) -> Grid:
    shown = records[:MOST_ROWS]
    filled = [key for key in shown[0] if any(_text(key, row.get(key)) for row in shown)]
    keys = [key for key in filled if not key.endswith(("_low", "_high"))][:MOST_HEADS]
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
        return (
            " to ".join(items)
            if key.endswith("interval") and all(items)
            else listing(list(filter(None, items)), MOST_ROWS)
        )
    if isinstance(value, dict):
        return listing([f"{name} {text}" for name, item in value.items() if (text := _scalar(key, item))], MOST_ROWS)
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
