"""One place in a plan's pipeline, with the way to make its estimator."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from colsel_lint.experiments.estimators import preprocessing
from colsel_lint.experiments.pipeline.column_state import ColumnState

Values = Mapping[str, Any]  # one for each parameter of a step
Factory = Callable[[Values], Any]  # makes the estimator for one candidate of a search


@dataclass(frozen=True)
class Slot:
    make: Factory
    after: ColumnState
    needs_frame: bool = False
    added_as: str | None = None  # its name, if the plan does not list it
    notes: tuple[str, ...] = ()  # what it simplifies or adds


def on_numbers(make: Factory, before: ColumnState, after: ColumnState) -> Slot:
    """The estimator gets the numbers, and any categories pass it by."""
    if not before.has_categories:
        return Slot(make, after)
    return Slot(lambda values: preprocessing.on_numbers(make(values)), after, needs_frame=True)


def on_categories(make: Factory, after: ColumnState) -> Slot:
    """The estimator gets the categories, and the numbers pass it by."""
    return Slot(lambda values: preprocessing.on_categories(make(values)), after, needs_frame=True)
