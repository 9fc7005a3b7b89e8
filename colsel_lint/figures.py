"""What a plot shows, as plain numbers. Rules fill these in, and `colsel_lint.plots` draws them.

Labels inside them have already been through `Labels`. Figures that show no single rows are stored with the result.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal, Self

FEWEST_SUMMARISED_ROWS = 5  # the usual minimum cell size in disclosure control


@dataclass(frozen=True, kw_only=True)
class Figure:
    caption: str  # what to see in it
    per_row: ClassVar[bool] = False  # may show single rows, so it is never stored

    @property
    def identity(self) -> str:
        """Equal for figures that would be drawn alike, whatever their captions."""
        return repr(replace(self, caption=""))

    def redacted(self) -> Self | None:
        """What `--redact` leaves of it: no single row, and no statistic of only a few."""
        return None if self.per_row else self


def shareable(figures: Sequence[Figure], redact: bool) -> tuple[Figure, ...]:
    return tuple(filter(None, (figure.redacted() for figure in figures))) if redact else tuple(figures)


@dataclass(frozen=True, kw_only=True)
class CustomPlot(Figure):
    """A plot that a team's rule draws itself, on the matplotlib Axes that `draw` is given."""

    per_row: ClassVar[bool] = True  # we cannot know what it shows
    draw: Callable[[Any], object]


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

    def redacted(self) -> Self | None:
        counts = [[rows if rows >= FEWEST_SUMMARISED_ROWS else 0 for rows in level] for level in self.counts]
        if counts == [list(level) for level in self.counts]:
            return self
        caption = f"{self.caption} Combinations of fewer than {FEWEST_SUMMARISED_ROWS} rows are withheld."
        return replace(self, counts=counts, caption=caption) if any(map(any, counts)) else None


@dataclass(frozen=True, kw_only=True)
class Boxes(Figure):
    """A number by category: for each level its 1st, 25th, 50th, 75th and 99th percentile."""

    number_label: str
    category_label: str
    levels: Sequence[str]
    quantiles: Sequence[Sequence[float]]
    sizes: Sequence[int] = ()  # the rows behind each box. Without them, `--redact` shows none

    def redacted(self) -> Self | None:
        shown = [level for level, rows in enumerate(self.sizes) if rows >= FEWEST_SUMMARISED_ROWS]
        if not shown:
            return None
        # The 1st and 99th percentile of a few hundred rows are single rows' values, so the whiskers go too.
        quartiles = [self.quantiles[level][1:4] for level in shown]
        return replace(
            self,
            levels=[self.levels[level] for level in shown],
            quantiles=[[lower, lower, median, upper, upper] for lower, median, upper in quartiles],
            sizes=[self.sizes[level] for level in shown],
        )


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
    """Dots with intervals, a line for each name: VIFs, or coefficients with their confidence intervals."""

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
    """Fold scores as declared and as corrected, against the declared procedure's means on shuffled targets."""

    metric: str
    declared: Sequence[float]
    corrected: Sequence[float]  # empty where nothing was corrected
    shuffled: Sequence[float]
    interval: Sequence[float] = ()  # 95%, of the corrected score, or else of the declared one
    chance: float | None = None  # what a model that ignores the features scores
    claimed: float | None = None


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
    corrected: Sequence[Sequence[Part]]


@dataclass(frozen=True, kw_only=True)
class EqualFits(Figure):
    """The pairs of coefficients that fit equally well when one column is an exact linear copy of another."""

    original: str
    copy: str
    opposite: bool = False  # the copy falls as the original rises


@dataclass(frozen=True, kw_only=True)
class Window(Figure):
    """The rows whose targets a feature is computed from, counted from the row itself: -1 is the row before.

    `None` stands for the first, or the last, row of the series. The safe window ends at -1.
    """

    column: str
    target: str
    first: int | None
    last: int | None


@dataclass(frozen=True, kw_only=True)
class Derivations(Figure):
    """Which columns follow from which: `names[i]` can be computed from `sources[i]`."""

    names: Sequence[str]
    sources: Sequence[Sequence[str]]
