"""What experiments hand to rules: a sentence, evidence and figures, ready for an `Observation`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from colsel_lint.figures import Figure


class CannotMeasure(Exception):
    """An experiment has no valid answer for this input. The argument is the reason."""


@dataclass(frozen=True, kw_only=True)
class Measured:
    measured: str  # one line: what was found, or "not measured: " and the reason
    evidence: dict[str, Any] = field(default_factory=dict)  # strict JSON; null where nothing valid exists
    figures: tuple[Figure, ...] = ()
    reason: str | None = None  # why it did not run; None if it did


@dataclass(frozen=True, kw_only=True)
class Stability(Measured):
    """How far the selection agrees from fold to fold. 1: always the same columns; 0: never one in common."""

    index: float | None = None
    group_index: float | None = None  # the same, counting each correlated group as one column
    unstable: tuple[str, ...] = ()  # kept in some folds only, most often kept first
    swaps_only: bool = False  # every change is a swap within a correlated group


def plain(value: float | None) -> float | None:
    """For evidence: null for what is not a number, and few enough digits to be the same on every machine."""
    return None if value is None or not isfinite(value) else float(f"{value:.9g}")


def with_notes(sentence: str, notes: Sequence[str]) -> str:
    return f"{sentence} ({'; '.join(notes)})" if notes else sentence
