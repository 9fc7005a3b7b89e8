"""Which value is the event: the class that a logistic model predicts, or what ends a Cox model's time."""

from __future__ import annotations

import re
from collections.abc import Sequence

import numpy as np

from colsel_lint.errors import InputError
from colsel_lint.models.variables import MISSING, Categories, Values, as_categories
from colsel_lint.stats.arrays import Floats

Label = str | float | bool

_YES, _NO = {"yes", "y", "true"}, {"no", "n", "false"}
_EVENT = {"event", "dead", "death", "died", "deceased", "case", "failure", "failed", "relapse", "recurrence"}
_NO_EVENT = {"censored", "censor", "alive", "living", "survived", "control"}


class BadRole(InputError):
    """A column does not suit its role. `key` is the plan's key that gives it the role."""

    def __init__(self, problem: str, key: str) -> None:
        super().__init__(problem)
        self.key = key


def plain_event(labels: Sequence[str]) -> int | None:
    """Which of two labels is the event, if their words leave no doubt: yes/no, dead/alive, stroke/no stroke."""
    if len(labels) != 2:
        return None
    words = [_words(label) for label in labels]
    for position in (0, 1):
        event, other = words[position], words[1 - position]
        if event in _YES and other in _NO:
            return position
        if event in _EVENT and other in _NO_EVENT:
            return position
        is_negated = other in (f"no {event}", f"not {event}", f"non {event}")
        if is_negated:  # of "censored" and "not censored", the negated one is the event
            return 1 - position if event in _NO_EVENT else position
    return None


def positive_class(target: Values, name: str, positive: Label | None) -> Floats:
    """1 for the class that the plan names; else for 1, true or a plain event; else for the rarer of the two."""
    classes = _occurring(target)
    if positive is not None:
        level = _named_level(classes, name, positive)
    elif 1 in classes.numbers:
        level = classes.numbers.index(1)
    elif (plain := plain_event(classes.levels)) is not None:
        level = plain
    else:
        level = _rarer_level(classes)
    return _indicator(classes, level)


def _rarer_level(classes: Categories) -> int:
    """Of two equally common labels, the one that sorts last."""
    first, second = np.bincount(classes.codes)
    if first == second:
        return int(np.argmax(classes.numbers or classes.levels))
    return 0 if first < second else 1


def event_indicator(values: Values, name: str, positive: Label | None = None) -> Floats:
    """1 for an event and 0 for a censored time. Numbers may be 0/1 or 1/2, the two codings that R's Surv() takes."""
    status = _occurring(values)
    level: int | None = None
    if positive is not None:
        level = _named_level(status, name, positive)
    elif sorted(status.numbers) in ([1], [0, 1], [1, 2]):
        level = int(np.argmax(status.numbers))
    elif not status.numbers and not _yes_means_no_event(name, status.levels):
        level = plain_event(status.levels)
    if level is None:
        raise BadRole(
            f'cannot tell which value of {name!r} is the event. Name it with `positive`, as in positive = "relapse", '
            "and all others count as censored; or code the column as 1 for an event and 0 for a censored time",
            "event",
        )
    return _indicator(status, level)


def is_coded_one_and_two(values: Values) -> bool:
    """R reads such a column as 2 for an event, but many questionnaires code 1 for yes and 2 for no."""
    return sorted(_occurring(values).numbers) == [1, 2]


def _yes_means_no_event(name: str, labels: Sequence[str]) -> bool:
    """Under a name such as `censored` or `is_alive`, "yes" is not the event."""
    return bool(_NO_EVENT.intersection(_words(name).split())) and any(_words(label) in _YES for label in labels)


def _words(label: str) -> str:
    """Without case, punctuation, or a code ahead of the words, as in "1:DECEASED"."""
    without_code = re.sub(r"^\d+\W+(?=[^\W\d])", "", label)
    return " ".join(re.findall(r"[^\W_]+", without_code.casefold()))


def _occurring(values: Values) -> Categories:
    return as_categories(values).without_unused_levels()


def _named_level(values: Categories, name: str, positive: Label) -> int:
    level = values.find(positive)
    if level is not None:
        return values.levels.index(level)
    alike = [code for code, level in enumerate(values.levels) if _normalised(level) == _normalised(positive)]
    if len(alike) != 1:
        raise BadRole(f"positive names no value of {name!r} on the rows that the model uses", "positive")
    return alike[0]


def _normalised(label: Label) -> str:
    folded = str(label).strip().casefold()
    return {"true": "1", "false": "0"}.get(folded, folded)


def _indicator(values: Categories, level: int) -> Floats:
    return np.where(values.codes == MISSING, np.nan, values.codes == level)
