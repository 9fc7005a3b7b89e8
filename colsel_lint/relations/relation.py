"""What every kind of relation offers, so that scoring, choosing, confirming and advice are each written once."""

from dataclasses import dataclass
from enum import IntEnum
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from colsel_lint.relations.expression import COLUMN_BITS
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.table.columns import Batch

FIRST_ROWS = 10  # failing rows whose numbers are kept for the evidence
# The share of the rows on which a relation must hold allows 5% of typos, and some room.
USUAL_SHARE = 0.93
SHARE_SLACK = 0.5  # divided by √rows, this is about two standard errors of that share, which are allowed too
LEAST_SHARE = 0.88  # however small the table is
LEAST_INFORMATIVE_SHARE = 0.8  # of the rows away from the commonest value, or "0" would fit any sparse column

Shape = Literal["copy", "sum", "curve", "formula", "nested"]


class Closeness(IntEnum):
    """How closely a relation holds, closest first."""

    EXACT = 0
    ROUNDED = 1  # the left side was rounded
    ALL_ROUNDED = 2  # and so were its sources, afterwards
    APPROXIMATE = 3


FIT_BITS = {
    Closeness.EXACT: 0,
    Closeness.ROUNDED: 2,
    Closeness.ALL_ROUNDED: 10,
    Closeness.APPROXIMATE: 20,
}  # each assumes more than the last
# A relation's own length is set against its savings on so many rows. Thus a term of 10 bits must halve the variance.
ROWS_WEIGHED = 20


@dataclass(frozen=True, kw_only=True)
class Support:
    rows: int = 0  # on which the relation can be judged
    failing: int = 0
    first_failing: tuple[int, ...] = ()
    informative: int = 0  # the rows away from the left side's commonest value
    informative_failing: int = 0

    @property
    def share(self) -> float:
        return 1 - self.failing / self.rows if self.rows else 0.0

    @property
    def is_enough(self) -> bool:
        """Whether the failing rows are few enough to be exceptions."""
        if not self.informative or self.share < max(LEAST_SHARE, USUAL_SHARE - SHARE_SLACK / self.rows**0.5):
            return False
        return self.informative_failing <= (1 - LEAST_INFORMATIVE_SHARE) * self.informative

    def merge(self, other: "Support") -> "Support":
        return Support(
            rows=self.rows + other.rows,
            failing=self.failing + other.failing,
            first_failing=tuple(sorted(self.first_failing + other.first_failing)[:FIRST_ROWS]),
            informative=self.informative + other.informative,
            informative_failing=self.informative_failing + other.informative_failing,
        )


class Length(NamedTuple):
    """The description length of a relation, in bits."""

    shape: float  # its operations, and the mentions of its columns
    constants: float = 0.0
    free: int = 0  # how many constants were fitted
    table: float = 0.0  # the entries of a look-up


class Relation(Protocol):
    """The column `left` follows from `sources`."""

    @property
    def left(self) -> str: ...

    @property
    def sources(self) -> tuple[str, ...]: ...

    @property
    def support(self) -> Support: ...

    @property
    def shape(self) -> Shape: ...

    @property
    def fit(self) -> Closeness: ...

    @property
    def is_linear(self) -> bool:
        """Whether it is a linear equation, which gives any of its columns from the others."""

    @property
    def length(self) -> Length: ...

    def judge(self, batch: Batch) -> tuple[Mask, Mask]:
        """The rows on which it can be judged, and those on which it fails."""

    def uncertainty(self, batch: Batch) -> Floats | None:
        """The width of the interval to which it narrows each row's value. None if it only picks among levels."""

    def summarise(self, batch: Batch) -> Any:
        """What `conclude` needs of these rows. It has a `merge` method."""

    def conclude(self, summary: Any) -> "Relation | None":
        """The relation with its support on the rows summarised, or None if it does not hold well enough."""


def columns_of(relation: Relation) -> tuple[str, ...]:
    return (relation.left, *relation.sources)


def formula_bits(relation: Relation) -> float:
    """Its length beyond naming each source once, which any model of the same columns must do too."""
    return relation.length.shape - COLUMN_BITS * len(relation.sources) + relation.length.constants


def count_support(relation: Relation, batch: Batch, mode: float = np.nan) -> Support:
    """`mode` is the left side's commonest value."""
    judged, failing = relation.judge(batch)
    informative = judged & (batch[relation.left] != mode)
    return Support(
        rows=int(np.count_nonzero(judged)),
        failing=int(np.count_nonzero(failing)),
        first_failing=tuple(np.sort(batch.rows[failing])[:FIRST_ROWS].tolist()),
        informative=int(np.count_nonzero(informative)),
        informative_failing=int(np.count_nonzero(informative & failing)),
    )
