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

_ERRORS_THAT_QUOTE_NO_VALUES = ("InvalidParameterError", "AttributeError")
# Text in quotes or brackets, a path, a decimal number or a long whole one.
_POSSIBLE_VALUE = re.compile(r"""(?<!\w)'.*'|".*"|[\[({].*[\])}]|\S*[/\\]\S*|-?\d+\.\d\S*|\d{4,}""")
# A colon, or a quote or bracket that is not closed on the line.
_START_OF_A_VALUE = re.compile(r""":|(?<!\w)['"\[({]""")
_PREPOSITIONS = ("on ", "with ", "without ", "as ")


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
    unstable: tuple[str, ...] = ()  # kept in some folds only, most often kept first
    shares: Mapping[str, float] = field(default_factory=dict)  # of the folds that keep each column
    swaps_only: bool = False  # every change is a swap within a correlated group


def guarded(
    experiment: Callable[[], Any],
    nulls: Mapping[str, Any] = {},
    kind: Any = Measured,
    foreign: bool = True,
) -> Any:
    """The experiment's result, or else one of this `kind` that says why there is none, with `nulls` as evidence.

    `foreign` says that the user chose the estimators, so that their errors are never raised as bugs of ours.
    """
    try:
        # With one thread, sums come out the same on every machine. These matrices are too small to gain from more.
        # Warnings are recorded and not printed, since scikit-learn resets the filters below while threads run.
        with warnings.catch_warnings(record=True), threadpool_limits(1), redirect_stdout(io.StringIO()):
            # Thousands of fits on shuffled targets would each warn that they did not converge.
            warnings.simplefilter("ignore", UserWarning)
            warnings.simplefilter("ignore", RuntimeWarning)
            return experiment()
    except (CannotMeasure, InputError) as error:
        reason = str(error)
    except Exception as error:
        if os.environ.get("COLSEL_LINT_TRACEBACK") and not foreign:
            raise
        culprit = "the estimator" if foreign else "the replay"
        reason = f"{culprit} raised {_without_values(error)}"
    return kind(measured=f"not measured: {reason}", evidence={**nulls, "not_measured": reason}, reason=reason)


def _without_values(error: Exception) -> str:
    """The first line of a library's message, less what may be the user's values or paths."""
    name = type(error).__name__
    first_line = str(error).strip().partition("\n")[0]
    words = " ".join(first_line.split())
    if name not in _ERRORS_THAT_QUOTE_NO_VALUES:
        words = _POSSIBLE_VALUE.sub("…", words)
        words = _START_OF_A_VALUE.split(words)[0]
    words = words[:LONGEST_REASON].rstrip(" .…")
    return f"{name}: {words}" if words else name


def plain(value: float | None) -> float | None:
    """A number for the evidence: None unless it is finite, and rounded so that it is the same on every machine."""
    if value is None or not isfinite(value):
        return None
    return float(f"{value:.9g}")


def with_notes(sentence: str, notes: Sequence[str]) -> str:
    """Adds the notes to a sentence.

    Phrases such as "on 2,000 of 7,043 rows" together complete "Measured …". Any other note gets its own sentence.
    """
    phrases = [note for note in notes if note.startswith(_PREPOSITIONS)]
    sentences = [sentence]
    if phrases:
        sentences.append(f"Measured {'; '.join(phrases)}")
    sentences += [f"Note that {note}" for note in notes if note not in phrases]
    return ". ".join(sentences)
