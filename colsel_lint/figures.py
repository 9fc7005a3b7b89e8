"""What a plot shows, as plain numbers. Rules fill these in; only the report draws them.

Figures stay out of the JSON. Labels inside them have already been through `Words`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar, Literal


@dataclass(frozen=True, kw_only=True)
class Figure:
    caption: str  # what to see in it
    per_row: ClassVar[bool] = False  # shows single rows, so `--redact` leaves it out


@dataclass(frozen=True, kw_only=True)
class Scatter(Figure):
    """A relation on sampled rows. `marked` rows break it, or are the outliers that make it."""

    per_row: ClassVar[bool] = True
    x_label: str
    y_label: str
    x: Sequence[float]
    y: Sequence[float]
    marked: Sequence[bool] = ()
    marked_label: str = "does not hold"
    diagonal: bool = False  # x is the formula's value, so the relation is the line y = x


@dataclass(frozen=True, kw_only=True)
class Mosaic(Figure):
    """Rows counted by two categories: `counts[i][j]` for `x_levels[i]` and `y_levels[j]`. At most 12 levels each."""

    x_label: str
    y_label: str
    x_levels: Sequence[str]
    y_levels: Sequence[str]
    counts: Sequence[Sequence[int]]


@dataclass(frozen=True, kw_only=True)
class Boxes(Figure):
    """A number by category: for each level its 1st, 25th, 50th, 75th and 99th percentile."""

    number_label: str
    category_label: str
    levels: Sequence[str]
    quantiles: Sequence[Sequence[float]]


@dataclass(frozen=True, kw_only=True)
class Heatmap(Figure):
    """Correlations among flagged columns, to be clustered. At most 30 columns."""

    names: Sequence[str]
    matrix: Sequence[Sequence[float]]
    measure: str


@dataclass(frozen=True, kw_only=True)
class Series:
    """One value for each name of a figure, with optional intervals. NaN where there is none."""

    label: str
    values: Sequence[float]
    low: Sequence[float] = ()
    high: Sequence[float] = ()


@dataclass(frozen=True, kw_only=True)
class Intervals(Figure):
    """Dots with intervals, a line for each name: VIFs, slopes alone and together, naive and selective intervals."""

    names: Sequence[str]
    series: Sequence[Series]
    axis_label: str
    log: bool = False
    reference: float | None = None  # a threshold, or zero
    reference_label: str = ""


@dataclass(frozen=True, kw_only=True)
class Bars(Figure):
    """Horizontal bars: counts, scales, selection frequencies, importance by column and by group."""

    names: Sequence[str]
    series: Sequence[Series]
    axis_label: str
    log: bool = False


@dataclass(frozen=True, kw_only=True)
class TradeOff(Figure):
    """Two coefficients across resamples."""

    x_label: str
    y_label: str
    x: Sequence[float]
    y: Sequence[float]


@dataclass(frozen=True, kw_only=True)
class Scores(Figure):
    """Fold scores as declared and done honestly, against the declared procedure's means on shuffled targets."""

    metric: str
    declared: Sequence[float]
    honest: Sequence[float]
    shuffled: Sequence[float]


@dataclass(frozen=True, kw_only=True)
class KeptByFold(Figure):
    """`kept[i][j]`: whether column `names[i]` was selected in fold j. Equal `groups` are correlated columns."""

    names: Sequence[str]
    kept: Sequence[Sequence[bool]]
    groups: Sequence[int | None] = ()


Part = Literal["train", "validation", "test"]


@dataclass(frozen=True, kw_only=True)
class RowsSeen(Figure):
    """Which parts of the rows each step saw, as declared and as it should be."""

    parts: Sequence[Part]
    steps: Sequence[str]
    declared: Sequence[Sequence[Part]]
    honest: Sequence[Sequence[Part]]
