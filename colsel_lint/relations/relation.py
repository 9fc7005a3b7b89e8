"""What every relation offers, so that confirming, serving checks and advice are written once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Protocol

import numpy as np

from colsel_lint.stats.arrays import Mask
from colsel_lint.table.columns import Batch
from colsel_lint.table.table import Table

FIRST_ROWS = 10


@dataclass(frozen=True, kw_only=True)
class Support:
    rows: int  # on which the relation can be judged
    failing: int
    first_failing: tuple[int, ...] = ()
    informative: int = 0  # of the rows, those away from the left side's commonest value
    surprise: float = 0.0  # see stats.chance

    @property
    def share(self) -> float:
        return 1 - self.failing / self.rows if self.rows else 0.0

    def merge(self, other: "Support") -> "Support":
        first = tuple(sorted(self.first_failing + other.first_failing)[:FIRST_ROWS])
        informative = self.informative + other.informative
        return Support(
            rows=self.rows + other.rows,
            failing=self.failing + other.failing,
            first_failing=first,
            informative=informative,
        )


class Relation(Protocol):
    """The column `left` follows from `sources`."""

    @property
    def left(self) -> str: ...

    @property
    def sources(self) -> tuple[str, ...]: ...

    @property
    def support(self) -> Support: ...

    def judge(self, batch: Batch) -> tuple[Mask, Mask]:
        """The rows on which it can be judged, and those on which it fails."""

    def summarise(self, batch: Batch) -> Any:
        """What `conclude` needs of these rows. It has a `merge` method."""

    def conclude(self, summary: Any) -> "Relation | None":
        """The relation with its support on the rows summarised, or None if it does not hold well enough."""


def columns_of(relation: Relation) -> tuple[str, ...]:
    return (relation.left, *relation.sources)


def support_in(batch: Batch, judged: Mask, failing: Mask) -> Support:
    first = tuple(np.sort(batch.rows[failing])[:FIRST_ROWS].tolist())
    return Support(rows=int(np.count_nonzero(judged)), failing=int(np.count_nonzero(failing)), first_failing=first)


def confirm(relations: Sequence[Relation], table: Table) -> list[Relation]:
    """Those that hold on the whole table, each with its support there. One pass serves them all."""
    summaries = _fold(table, relations, partial(_summarise, relations))
    concluded = (relation.conclude(summary) for relation, summary in zip(relations, summaries, strict=True))
    return [relation for relation in concluded if relation]


def support_elsewhere(relations: Sequence[Relation], table: Table) -> list[Support]:
    """How relations fare, as they stand, on the rows of another table."""
    return _fold(table, relations, partial(_supports, relations))


def _fold(table: Table, relations: Sequence[Relation], function: Any) -> list[Any]:
    names = [name for relation in relations for name in columns_of(relation)]
    return table.fold(function, merge_each, names) if relations else []


def _summarise(relations: Sequence[Relation], batch: Batch) -> list[Any]:
    return [relation.summarise(batch) for relation in relations]


def _supports(relations: Sequence[Relation], batch: Batch) -> list[Support]:
    return [support_in(batch, *relation.judge(batch)) for relation in relations]


def merge_each(earlier: list[Any], later: list[Any]) -> list[Any]:
    return [one.merge(other) for one, other in zip(earlier, later, strict=True)]
