"""Whether the target is a number or a class, and which class is the positive one."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from colsel_lint.experiments.metrics import depends_on_positive_class, is_for_numbers
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.models.events import plain_event
from colsel_lint.stats.arrays import Floats, Mask

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Procedure
    from colsel_lint.table.columns import Column
    from colsel_lint.table.privacy import Labels

MOST_CLASSES = 100  # a target with more distinct values is more likely a number or an identifier
_MODELS_OF_NUMBERS = ("ols", "poisson", "negative_binomial", "gamma", "cox")


@dataclass(frozen=True)
class TargetCoding:
    """Each tuple has an entry for each class, in the order of their codes. Of two classes, the second is positive."""

    name: str
    values: tuple[float, ...] = ()  # as the table holds them; none for a numeric target
    spellings: tuple[str, ...] = ()  # as a plan would write them
    labels: tuple[str, ...] = ()  # for a sentence, as far as they may be shown
    rows_of_rarest_class: int = 0

    @property
    def classes(self) -> int:
        return len(self.values)

    def is_known(self, values: Floats) -> Mask:
        return np.isin(values, self.values) if self.classes else ~np.isnan(values)

    def encode(self, values: Floats) -> Any:
        """Class codes from 0, or the numbers as they are."""
        if not self.classes:
            return values
        order = np.argsort(self.values)
        return order[np.searchsorted(self.values, values, sorter=order)]

    def code_of(self, written: object) -> int | None:
        """The class that a user means by a label, a number or a truth value."""
        text = _spelling(written)
        if text in self.spellings:
            return self.spellings.index(text)
        alike = [code for code, spelling in enumerate(self.spellings) if _normalised(spelling) == _normalised(text)]
        return alike[0] if len(alike) == 1 else None


def read_target(
    labels: Labels, name: str, procedure: Procedure, *, is_classifier: bool | None, positive: object = None
) -> TargetCoding:
    """`is_classifier` is what the model says of itself, if it is given as a class or an object."""
    column, values = labels.table.columns[name], labels.table.column(name)
    if column.kind == "text":
        raise CannotMeasure(f"the target {name} is free text")
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 2:
        raise CannotMeasure(f"the target {name} does not vary")
    if not _has_classes(column, len(distinct), procedure, is_classifier):
        return TargetCoding(name)
    if column.kind == "numeric" and not column.whole and len(distinct) > 2:
        raise CannotMeasure(f"the model or the metric is for classes, but {name} holds fractions")
    if len(distinct) > MOST_CLASSES:
        raise CannotMeasure(f"the target {name} has more than {MOST_CLASSES} classes")

    def coding_of(classes: list[float]) -> TargetCoding:
        spellings = [column.levels[int(value)] if column.levels else _spelling(value) for value in classes]
        shown = [labels.value(name, value) for value in classes]
        return TargetCoding(name, tuple(classes), tuple(spellings), tuple(shown), int(counts.min()))

    target = coding_of(distinct.tolist())
    metric = procedure.validation.metric if procedure.validation else None
    if target.classes == 2 and _positive_code(target, column, counts, positive, metric) == 0:
        return coding_of(distinct[::-1].tolist())
    return target


def _has_classes(column: Column, distinct: int, procedure: Procedure, is_classifier: bool | None) -> bool:
    """Where the values could be numbers or classes, the model and the metric decide."""
    model = procedure.model.method if procedure.model else None
    validation = procedure.validation
    if column.kind == "categorical" and distinct > 2:
        return True
    if is_classifier is not None:
        return is_classifier
    if validation and validation.metric:
        return not is_for_numbers(validation.metric)
    if model in _MODELS_OF_NUMBERS:
        return False
    if distinct == 2:
        return True
    wants_classes = model == "logistic" or (validation is not None and validation.method == "stratified")
    return wants_classes and column.whole and distinct <= MOST_CLASSES


def _positive_code(target: TargetCoding, column: Column, counts: Any, written: object, metric: str | None) -> int:
    """The class that the user named; else 1, true or yes; else the rarer one.

    Where no score depends on it, a plain event such as "dead" goes before the rarer class, as for odds ratios.
    """
    if written is not None:
        code = target.code_of(written)
        if code is None:
            raise CannotMeasure(f"positive names no class of {target.name}")
        return code
    code = 1 if column.kind == "boolean" else target.code_of(1)
    if code is None and not depends_on_positive_class(metric or ""):
        code = plain_event(target.spellings)
    if code is not None:
        return code
    return int(counts[1] <= counts[0])


def _spelling(value: object) -> str:
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def _normalised(spelling: str) -> str:
    """Equal for "Yes", "true" and "1", and for spellings that differ only in case."""
    folded = spelling.strip().casefold()
    return {"true": "1", "false": "0", "yes": "1", "no": "0"}.get(folded, folded)
