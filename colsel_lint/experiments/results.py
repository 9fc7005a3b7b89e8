"""What experiments hand to rules: a sentence, evidence and figures, ready for an `Observation`."""

import io
import os
import re
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from math import isfinite
from typing import Any

from threadpoolctl import threadpool_limits

from colsel_lint.errors import InputError
from colsel_lint.figures import Figure

LONGEST_REASON = 200  # characters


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
    shares: Mapping[str, float] = field(default_factory=dict)  # of the folds that keep each column
    swaps_only: bool = False  # every change is a swap within a correlated group


def guarded(
    experiment: Callable[[], Any], nulls: Mapping[str, Any] = {}, kind: Any = Measured, foreign: bool = True
) -> Any:
    """The experiment's result, or else one of this `kind` that says why there is none, with `nulls` as evidence.

    `foreign` says that the estimators are the user's choice, so that their errors are never raised as our bugs.
    """
    try:
        # One thread: these matrices are small, and sums then come out the same on every machine.
        with warnings.catch_warnings(), threadpool_limits(1), redirect_stdout(io.StringIO()):
            # Thousands of fits on shuffled targets would each warn that they did not converge.
            warnings.simplefilter("ignore", UserWarning)
            warnings.simplefilter("ignore", RuntimeWarning)
            return experiment()
    except (CannotMeasure, InputError) as error:
        reason = str(error)
    except Exception as error:
        if os.environ.get("COLSEL_LINT_TRACEBACK") and not foreign:
            raise
        reason = f"{'the estimator' if foreign else 'the replay'} raised {_without_values(error)}"
    return kind(measured=f"not measured: {reason}", evidence={**nulls, "not_measured": reason}, reason=reason)


def _without_values(error: Exception) -> str:
    """A library's message may quote the user's values or paths, which no output may hold."""
    name, words = type(error).__name__, " ".join(str(error).strip().partition("\n")[0].split())
    if name not in ("InvalidParameterError", "AttributeError"):  # these quote only parameters and names
        words = re.sub(r"""(?<!\w)'.*'|".*"|[\[({].*[\])}]|\S*[/\\]\S*|-?\d+\.\d\S*|\d{4,}""", "…", words)
        words = re.split(r""":|(?<!\w)['"\[({]""", words)[0]
    words = words[:LONGEST_REASON].rstrip(" .…")
    return f"{name}: {words}" if words else name


def plain(value: float | None) -> float | None:
    """For evidence: null for what is not a number, and few enough digits to be the same on every machine."""
    return None if value is None or not isfinite(value) else float(f"{value:.9g}")


def with_notes(sentence: str, notes: Sequence[str]) -> str:
    """Notes such as "on 2,000 of 7,043 rows" make one further sentence, and each other note makes its own."""
    phrases = [note for note in notes if note.startswith(("on ", "with ", "without ", "as "))]
    measured = [f"Measured {'; '.join(phrases)}"] if phrases else []
    return ". ".join([sentence, *measured, *(f"Note that {note}" for note in notes if note not in phrases)])
