"""Statistics of the target by group: target encodings, comparisons with the group, and ranks."""

from collections.abc import Iterator
from functools import cached_property
from itertools import product
from typing import Literal, NamedTuple

import numpy as np

from colsel_lint.leaks.target_table import Scale
from colsel_lint.stats.arrays import Floats, Indices

GroupStatistic = Literal[
    "mean", "sum", "median", "min", "max", "std", "woe", "smoothed", "sigmoid", "empirical-bayes",
    "leave-one-out", "others-sum", "deviation", "ratio", "share", "z-score", "ratio-to-max", "multiple",
    "rank", "dense-rank", "percentile-rank",
]  # fmt: skip
RANKS: tuple[GroupStatistic, ...] = ("rank", "dense-rank", "percentile-rank")
_BY_ROW = ("leave-one-out", "others-sum", "deviation", "ratio", "share", "z-score", "ratio-to-max", "multiple", *RANKS)
BALANCED = 0.25  # the coefficient of variation of the groups' sizes
RESAMPLES = 8


class GroupedTarget:
    """The target on the rows that have both it and a group. Each statistic has one value for each group."""

    def __init__(self, y: Floats, codes: Indices, scale: Scale = "") -> None:
        """`y` is on that scale already."""
        self.y, self.codes, self.scale = y, codes, scale
        self.sizes = np.bincount(codes)
        self.sums: Floats = np.bincount(codes, y).astype(np.float64)
        self.means: Floats = self.sums / self.sizes
        self.prior = float(y.mean())

    @cached_property
    def squares(self) -> Floats:
        """The sum of squares around the group's mean."""
        return np.bincount(self.codes, (self.y - self.means[self.codes]) ** 2).astype(np.float64)

    def order_statistic(self, places: Indices | int) -> Floats:
        return np.asarray(self.y[self._order[self._starts + places]])

    @property
    def is_balanced(self) -> bool:
        """In a balanced panel the seasons cancel in every group's mean, so a bootstrap overstates its error."""
        return bool(self.sizes.std() < BALANCED * self.sizes.mean())

    @cached_property
    def ranks(self) -> tuple[Floats, Indices, Indices]:
        """For each row: its mean rank in its group, the rows tied with it, and its rank among the distinct values."""
        codes, y = self.codes[self._order], self.y[self._order]
        firsts = np.flatnonzero((np.diff(y, prepend=np.nan) != 0) | (np.diff(codes, prepend=-1) != 0))
        ties = np.diff(firsts, append=len(y))
        run = np.empty(len(y), np.intp)  # for each row, the number of its run of equal values
        run[self._order] = np.repeat(np.arange(len(firsts)), ties)
        group_start = self._starts[self.codes]
        mean_ranks = firsts[run] - group_start + (ties[run] + 1) / 2
        dense_ranks = run - firsts.searchsorted(group_start) + 1
        return mean_ranks, ties[run], dense_ranks

    @cached_property
    def reversed(self) -> "GroupedTarget":
        return GroupedTarget(-self.y, self.codes)

    def resamples(self) -> Iterator["GroupedTarget"]:
        """Bootstrap samples within each group, which stand for other data about the same groups."""
        for seed in range(RESAMPLES):
            draws = np.random.default_rng(seed).random(len(self.y)) * self.sizes[self.codes]
            yield GroupedTarget(self.y[self._order[self._starts[self.codes] + draws.astype(np.intp)]], self.codes)

    @cached_property
    def _order(self) -> Indices:
        return np.lexsort((self.y, self.codes))

    @cached_property
    def _starts(self) -> Indices:
        return np.cumsum(self.sizes) - self.sizes


class GroupFormula(NamedTuple):
    statistic: GroupStatistic
    # Rows at the overall mean that are added to each group; for WoE, to each class; for the sigmoid, its midpoint.
    smoothing: float = 0.0
    width: float = 0.0  # of the sigmoid
    prior: float | None = None  # what is smoothed towards, if not the overall mean
    descending: bool = False

    @property
    def is_by_row(self) -> bool:
        """Whether it differs between the rows of one group."""
        return self.statistic in _BY_ROW

    def values(self, groups: GroupedTarget, at: Indices) -> Floats:
        if self.statistic in RANKS:
            return self._ranks(groups.reversed if self.descending else groups, at)
        return self._by_row(groups, at) if self.is_by_row else self._by_group(groups, groups.codes[at])

    def tie_error(self, groups: GroupedTarget, at: Indices) -> Floats | float:
        """Tied rows may have been given any of their ranks."""
        if self.statistic not in ("rank", "percentile-rank"):
            return 0.0
        reach: Floats = (groups.ranks[1][at] - 1) / 2
        return reach if self.statistic == "rank" else reach / groups.sizes[groups.codes[at]]

    def sensitivity(self, groups: GroupedTarget, at: Indices, values: Floats) -> Floats | float:
        """A bound on how much the values move when each target moves by 1."""
        if self.statistic in ("sum", "others-sum"):
            return groups.sizes[groups.codes[at]].astype(np.float64)
        if self.statistic in ("ratio", "share", "ratio-to-max"):
            return 2 * np.abs(values / groups.y[at])
        return 0.0 if self.statistic in (*RANKS, "z-score") else 2.0

    def _by_group(self, groups: GroupedTarget, codes: Indices) -> Floats:
        sizes, sums, means = groups.sizes[codes], groups.sums[codes], groups.means[codes]
        prior = groups.prior if self.prior is None else self.prior
        match self.statistic:
            case "sum":
                return sums
            case "min":
                return groups.order_statistic(0)[codes]
            case "max":
                return groups.order_statistic(groups.sizes - 1)[codes]
            case "median":
                below, above = (groups.order_statistic(place // 2) for place in (groups.sizes - 1, groups.sizes))
                return (below[codes] + above[codes]) / 2
            case "std":
                return np.sqrt(groups.squares[codes] / (sizes - 1))
            case "woe":
                odds = (sums + self.smoothing) / (sizes - sums + self.smoothing)
                return np.log(odds * (1 - prior) / prior)
            case "sigmoid":  # Micci-Barreca (2001), as in category_encoders
                weight = 1 / (1 + np.exp((self.smoothing - sizes) / self.width))
            case "empirical-bayes":  # as in scikit-learn's TargetEncoder
                spread = groups.y.var() * sizes
                weight = spread / (spread + groups.squares[codes] / sizes)
            case _:
                weight = sizes / (sizes + self.smoothing)
        return np.asarray(weight * means + (1 - weight) * prior)

    def _by_row(self, groups: GroupedTarget, at: Indices) -> Floats:
        y, codes = groups.y[at], groups.codes[at]
        match self.statistic:
            case "leave-one-out":
                others = groups.sums[codes] - y
                return (others + self.smoothing * groups.prior) / (groups.sizes[codes] - 1 + self.smoothing)
            case "others-sum":
                return groups.sums[codes] - y
            case "deviation":
                return y - groups.means[codes]
            case "ratio":
                return y / groups.means[codes]
            case "share":
                return y / groups.sums[codes]
            case "z-score":
                return (y - groups.means[codes]) / GroupFormula("std").values(groups, at)
            case _:
                return y / GroupFormula("max").values(groups, at)

    def _ranks(self, groups: GroupedTarget, at: Indices) -> Floats:
        mean_ranks, _, dense_ranks = groups.ranks
        if self.statistic == "dense-rank":
            return dense_ranks[at].astype(np.float64)
        return mean_ranks[at] / (groups.sizes[groups.codes[at]] if self.statistic == "percentile-rank" else 1)


_SMOOTHINGS = (0.5, *range(1, 31), *range(35, 101, 5), 150, 200, 250, 300, 500, 1_000)
_SIGMOIDS = product((1, 2, 5, 10, 20, 50, 100, 200), (1, 2, 5, 10, 20))

# These are cheap, and any other statistic of the group is correlated with one of them.
PLAIN = [GroupFormula("mean"), GroupFormula("sum"), GroupFormula("std"), GroupFormula("smoothed", 20)]
# In each list the simple formulas come first. Of two that explain a feature equally well, the earlier is named.
MEANS = [
    GroupFormula("mean"),
    GroupFormula("sum"),
    *(GroupFormula("smoothed", rows) for rows in _SMOOTHINGS),
    GroupFormula("empirical-bayes"),
    *(GroupFormula("sigmoid", midpoint, width) for midpoint, width in _SIGMOIDS),
]
WEIGHTS_OF_EVIDENCE = [GroupFormula("woe", rows) for rows in (0, 0.5, 1, 0.1, 0.01, 1e-3, 1e-4, 1e-5, 1e-6)]
EXTREMES = [GroupFormula("min"), GroupFormula("max")]
SPREADS = [GroupFormula("median"), *EXTREMES, GroupFormula("std")]
OF_THE_OTHERS = [*(GroupFormula("leave-one-out", rows) for rows in (0, *_SMOOTHINGS)), GroupFormula("others-sum")]
CONTRASTS = [
    GroupFormula("deviation"),
    GroupFormula("ratio"),
    GroupFormula("share"),
    GroupFormula("z-score"),
    GroupFormula("ratio-to-max"),
]
MULTIPLE = GroupFormula("multiple")  # its values depend on the feature, so `multiple_claim` computes them
RANKINGS = [GroupFormula(statistic, descending=descending) for statistic in RANKS for descending in (False, True)]
