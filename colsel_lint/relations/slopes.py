"""Each column's slope on the target alone, and beside all the others."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from colsel_lint.collinearity.design import Design


@dataclass(frozen=True)
class Slope:
    value: float
    error: float

    @property
    def t(self) -> float:
        return self.value / self.error if self.error else math.copysign(math.inf, self.value)


@dataclass(frozen=True)
class Slopes:
    name: str
    alone: Slope
    together: Slope
    partners: tuple[str, ...]  # that account for most of the difference
    rows: int


def compare_slopes(design: Design, features: Sequence[str], target: str) -> Iterator[Slopes]:
    """Least squares on the complete rows, for each feature with one coefficient."""
    solved, (outcome,) = design.solve(features), design.terms[target]
    columns, inverse = solved.columns[solved.basis.kept], solved.basis.inverse
    alone = design.correlations[columns, outcome]
    together = inverse @ alone
    variance = max(1 - float(alone @ together), 0) / max(design.rows - len(columns) - 1, 1)
    aliased = {solved.owners[member] for members in solved.basis.dependencies for member in members}
    for name, places in solved.terms.items():
        if len(places) > 1 or name in aliased:
            continue
        (place,) = places
        units = float(design.deviations[outcome]) / float(design.deviations[columns[place]])
        r, slope = float(alone[place]), float(together[place])
        # The slope alone is this one plus each other slope times the two columns' correlation.
        lent = solved.correlations[place] * together * np.sign(r - slope)
        parts = (
            {other: float(lent[own].sum()) for other, own in solved.terms.items() if other != name}
            if r * slope < 0
            else {}
        )
        partners = [
            other for other in sorted(parts, key=lambda one: -parts[one])[:3] if parts[other] >= max(parts.values()) / 4
        ]
        yield Slopes(
            name,
            Slope(r * units, math.sqrt(max(1 - r * r, 0) / (design.rows - 2)) * units),
            Slope(slope * units, math.sqrt(variance * inverse[place, place]) * units),
            tuple(partners),
            design.rows,
        )
