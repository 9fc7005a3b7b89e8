"""Seeded panels for leaks.py and the tests: opaque names, missing days, shuffled rows and rounding.

Every feature is computed with pandas, as its users would, so pandas is the reference for each formula.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

STATISTICS = ("mean", "sum", "min", "max", "std")
WIDTHS = (2, 3, 4, 5, 7, 10, 14, 21, 28, 30)
FEWEST_LEAKING_ROWS = 30
TARGETS = ("counts", "amounts", "random walk", "intermittent", "binary", "sticky")


@dataclass
class Panel:
    frame: pd.DataFrame
    options: dict[str, str]  # for `check`
    planted: dict[str, tuple[str, dict[str, Any]]] = field(default_factory=dict)  # column: its kind, and the evidence
    target_kind: str = ""


@dataclass
class Feature:
    leaking: pd.Series
    harmless: pd.Series
    evidence: dict[str, Any]


class Builder:
    """Each method gives a leaking feature, and the same feature built correctly."""

    def __init__(self, frame: pd.DataFrame, keys: list[str], rng: np.random.Generator) -> None:
        self.frame, self.keys, self.rng = frame, keys, rng
        self.y = frame.groupby(keys).y
        self.statistic, self.width = str(rng.choice(STATISTICS)), int(rng.choice(WIDTHS))
        self.segment = frame.groupby("segment").y

    def along(self, compute: Callable[[pd.Series], pd.Series], shift: int = 1, **evidence: Any) -> Feature:
        harmless = self.y.transform(lambda s: compute(s).shift(shift))
        return Feature(self.y.transform(compute), harmless, {**evidence, "by": self.keys})

    def lead(self) -> Feature:
        rows = int(self.rng.choice([1, 1, 2, 3, 7, 14]))
        return self.along(lambda s: s.shift(-rows), 2 * rows, formula="window", first=rows, last=rows)

    def difference(self) -> Feature:
        rows = int(self.rng.choice([1, 1, 7]))
        return self.along(lambda s: s.diff(rows), formula="difference", first=-rows)

    def percentage_change(self) -> Feature:
        scale = self.rng.choice([1, 100])
        return self.along(lambda s: scale * (s / s.shift() - 1), formula="relative", first=-1)

    def rolling(self) -> Feature:
        least = None if self.rng.random() < 0.5 else 1
        evidence = {"statistic": self.statistic, "first": 1 - self.width, "last": 0, "unit": "row"}
        return self.along(lambda s: s.rolling(self.width, min_periods=least).agg(self.statistic), **evidence)

    def centred(self) -> Feature:
        evidence = {"statistic": self.statistic, "first": -(self.width // 2), "last": (self.width - 1) // 2}
        return self.along(lambda s: s.rolling(self.width, center=True).agg(self.statistic), self.width, **evidence)

    def calendar(self) -> Feature:
        def window(closed: str) -> pd.Series:
            rolling = self.frame.groupby(self.keys).rolling(f"{self.width}D", on="date", closed=closed)
            return pd.Series(rolling.y.agg(self.statistic).to_numpy(), self.frame.index)

        evidence = {"statistic": self.statistic, "first": 1 - self.width, "last": 0, "by": self.keys}
        return Feature(window("right"), window("left"), evidence)

    def running_total(self) -> Feature:
        return self.along(pd.Series.cumsum, formula="expanding", statistic="sum")

    def expanding(self) -> Feature:
        return self.along(lambda s: s.expanding().agg(self.statistic), formula="expanding", statistic=self.statistic)

    def exponential(self) -> Feature:
        statistic = str(self.rng.choice(["mean", "mean", "mean", "sum", "std"]))
        alpha = float(self.rng.choice([2 / (self.width + 1), 0.1, 0.3]))
        adjust = statistic != "mean" or self.rng.random() < 0.5
        evidence = {"formula": "exponential", "statistic": statistic, "alpha": round(alpha, 6)}
        return self.along(lambda s: getattr(s.ewm(alpha=alpha, adjust=adjust), statistic)(), **evidence)

    def rank(self) -> Feature:
        by = [[], ["date"], self.keys][self.rng.integers(3)]
        options = {"ascending": self.rng.random() < 0.5, "pct": self.rng.random() < 0.3}
        options["method"] = str(self.rng.choice(["average", "min", "first"]))
        both = self.frame.assign(earlier=self.y.shift(), everyone=0).groupby(by or "everyone")
        return Feature(both.y.rank(**options), both.earlier.rank(**options), {"by": by})

    def encoded(self, encode: Callable[[pd.Series, pd.Series, pd.Series], pd.Series], formula: str) -> Feature:
        """The harmless form is the same statistic of other data about the same segments."""
        y, other, segment = self.frame.y, self.frame.elsewhere, self.frame.segment
        leaking, harmless = (
            encode(one, one.groupby(segment).transform("sum"), self.segment.transform("size")) for one in (y, other)
        )
        return Feature(leaking, harmless, {"formula": formula, "by": ["segment"]})

    def group_mean(self) -> Feature:
        return self.encoded(lambda y, sums, sizes: sums / sizes, "mean")

    def smoothed(self) -> Feature:
        rows = int(self.rng.choice([1, 5, 10, 20, 50]))
        return self.encoded(lambda y, sums, sizes: (sums + rows * y.mean()) / (sizes + rows), "smoothed")

    def leave_one_out(self) -> Feature:
        return self.encoded(lambda y, sums, sizes: (sums - y) / (sizes - 1), "leave-one-out")

    def weight_of_evidence(self) -> Feature:
        def woe(y: pd.Series, sums: pd.Series, sizes: pd.Series) -> pd.Series:
            return np.log((sums + 0.5) / y.sum() / ((sizes - sums + 0.5) / (1 - y).sum()))

        return self.encoded(woe, "woe")


ALONG_TIME = [
    "lead",
    "difference",
    "rolling",
    "rolling",
    "centred",
    "calendar",
    "running_total",
    "expanding",
    "exponential",
]
BY_GROUP = ["group_mean", "smoothed", "leave_one_out"]


def panel(seed: int, leaks: int) -> Panel:
    """A panel with so many planted leaks, and four correctly built features."""
    rng = np.random.default_rng([seed, leaks])
    target_kind = TARGETS[seed % len(TARGETS)]
    frame, keys = _rows(rng, target_kind)
    kinds = ALONG_TIME + (["weight_of_evidence"] if target_kind == "binary" else [])
    kinds += ["rank", "percentage_change"] if target_kind in ("counts", "amounts", "random walk") else []
    removes_start = rng.random() < 0.25
    kinds += [] if removes_start else BY_GROUP
    kinds = [kind for kind in kinds if not (removes_start and kind in ("rank", "weight_of_evidence"))]

    planted, features = {}, {}
    for place, kind in enumerate(rng.choice(kinds, leaks + 4, replace=False).tolist()):
        feature = getattr(Builder(frame, keys, rng), kind)()
        if place < leaks and ((feature.leaking - feature.harmless).abs() > 0.01).sum() < FEWEST_LEAKING_ROWS:
            continue  # such as the minimum of a target that is mostly 0
        values = (feature.leaking if place < leaks else feature.harmless).replace([np.inf, -np.inf], np.nan)
        features[f"made{place}"] = values.round(int(rng.choice([2, 3, 4, 12])))
        if place < leaks:
            planted[f"made{place}"] = kind, feature.evidence
    frame = frame.assign(**features).drop(columns="elsewhere")
    if removes_start:  # as dropna() does after the windows are taken
        frame = frame[frame.groupby(keys).cumcount() >= 7]
    frame = [frame, frame.sort_values(["date", *keys]), frame.sample(frac=1, random_state=rng)][rng.integers(3)]

    names = dict(zip(frame.columns, (f"c{number}" for number in rng.permutation(frame.shape[1])), strict=True))
    options = {"target": names["y"]}
    if rng.random() < 0.5:
        options |= {"group": names[keys[0]], "time": names["date"]}
    planted = {
        names[column]: (kind, evidence | {"by": sorted(names[key] for key in evidence["by"])})
        for column, (kind, evidence) in planted.items()
    }
    frame = frame.rename(columns=names).sort_index(axis=1).reset_index(drop=True)
    return Panel(frame, options, planted, target_kind)


def _rows(rng: np.random.Generator, target_kind: str) -> tuple[pd.DataFrame, list[str]]:
    stores, days = int(rng.integers(4, 25)), int(rng.integers(60, 250))
    items = int(rng.choice([1, 1, 1, 3]))
    index = pd.MultiIndex.from_product([range(stores), range(items), pd.date_range("2023-01-01", periods=days)])
    frame = index.to_frame(index=False, name=["store", "item", "date"])
    rows, series = len(frame), frame.store * items + frame.item
    frame["segment"] = rng.zipf(1.2, rows) % int(rng.integers(15, 300))
    frame["price"] = rng.normal(10, 1, rows).round(2)
    frame["promo"] = rng.integers(0, 2, rows)
    level = rng.lognormal(0, 0.5, stores * items)[series] * rng.lognormal(0, 0.2, 300)[frame.segment]
    level *= (1 + 0.3 * np.sin(frame.date.dt.day_of_week)) * (1 + 0.2 * frame.promo)
    frame["y"], frame["elsewhere"] = (_target(rng, target_kind, level, series) for _ in range(2))
    frame["segment"] = frame.segment.map("g{}".format)
    if rng.random() < 0.6:
        frame["store"] = frame.store.map("s{:02}".format)
    frame = frame[rng.random(rows) >= rng.choice([0, 0.03, 0.15])]  # missing days
    return (frame, ["store", "item"]) if items > 1 else (frame.drop(columns="item"), ["store"])


def _target(rng: np.random.Generator, kind: str, level: pd.Series, series: pd.Series) -> Any:
    rows = len(level)
    if kind == "counts":
        return rng.poisson(80 * level)
    if kind == "amounts":
        return (500 * level * rng.lognormal(0, 0.4, rows)).round(2)
    if kind == "random walk":
        return (100 * np.exp(pd.Series(rng.normal(0, 0.01, rows)).groupby(series).cumsum())).round(2)
    if kind == "intermittent":
        return rng.poisson(4 * level) * (rng.random(rows) < 0.15)
    if kind == "binary":
        return (rng.random(rows) < 0.2 * level).astype(int)
    prices = pd.Series(rng.uniform(5, 50, rows).round(2))  # that change on one day in twenty
    return prices.where(rng.random(rows) < 0.05).ffill().bfill()
