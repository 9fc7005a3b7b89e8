"""Figures as JSON and back, so that a stored result can be drawn again. Single rows are never stored."""

import json
import math
from collections.abc import Sequence
from typing import Any

from colsel_lint.engine.json_values import json_value
from colsel_lint.figures import Figure

_DIGITS = 8  # more than a plot can show, and few enough to be the same on every machine
# JSON has no NaN. In these lists null stands for it; elsewhere null is a value that was not given.
_NUMBERS = {"values", "low", "high", "x", "y", "matrix", "quantiles", "interval", "declared", "corrected", "shuffled"}


def dump(figures: Sequence[Figure]) -> list[dict[str, Any]]:
    return [{"kind": type(figure).__name__, **_rounded(json_value(figure))} for figure in figures if not figure.per_row]


def load(plots: Any) -> tuple[Figure, ...]:
    """A kind of plot that this release does not know is passed over."""
    from pydantic import TypeAdapter

    kinds = {kind.__name__: kind for kind in Figure.__subclasses__() if not kind.per_row}
    stored = TypeAdapter(list[dict[str, Any]]).validate_python(plots)
    known = [plot for plot in stored if str(plot.get("kind")) in kinds]
    return tuple(TypeAdapter(kinds[plot["kind"]]).validate_python(_with_nan(plot)) for plot in known)


def _rounded(node: Any) -> Any:
    if isinstance(node, dict):
        return {key: _rounded(value) for key, value in node.items()}
    if isinstance(node, list):
        return [_rounded(item) for item in node]
    # Through text, so that 1 and 1.0 are stored alike.
    return json.loads(f"{node:.{_DIGITS}g}") if isinstance(node, float) else node


def _with_nan(node: Any, is_number: bool = False) -> Any:
    if isinstance(node, dict):
        return {key: _with_nan(value, key in _NUMBERS) for key, value in node.items()}
    if isinstance(node, list):
        return [_with_nan(item, is_number) for item in node]
    return math.nan if node is None and is_number else node
