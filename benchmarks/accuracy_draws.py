"""Random columns with opaque names and random units, for the tables that accuracy.py checks."""

import math
import string
import zlib
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Array = NDArray[Any]


def step_for(values: Floats, digits: int) -> float:
    """The power of ten that gives a typical value so many significant digits."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    return 10.0 ** (math.floor(math.log10(np.median(sizes))) - digits + 1)


def rounded(values: Floats, step: float) -> Floats:
    return np.round(values, -round(math.log10(step))) if step else values


class Draws:
    def __init__(self, kind: str, seed: int) -> None:
        self.rng = np.random.default_rng([seed, zlib.crc32(kind.encode())])
        self.rows = 0

    def pick(self, *options: Any) -> Any:
        return options[self.rng.integers(len(options))]

    def chance(self, share: float) -> bool:
        return bool(self.rng.random() < share)

    def between(self, low: int, high: int) -> int:
        """A whole number, evenly spread on a logarithmic scale."""
        return round(math.exp(self.rng.uniform(math.log(low), math.log(max(low, high)))))

    def some_rows(self, share: float) -> NDArray[np.bool_]:
        """A mask of that share of the rows, and of one row at least."""
        return self.rng.permutation(self.rows) < max(1, round(share * self.rows))

    def names(self, count: int) -> list[str]:
        found: dict[str, None] = {}
        while len(found) < count:
            letters = "".join(self.rng.choice(list(string.ascii_lowercase), 4))
            found[f"{letters}{self.rng.integers(10)}"] = None
        return list(found)

    def unit(self) -> float:
        return float(10 ** self.rng.uniform(-2, 4))

    def normal(self) -> Floats:
        return self.rng.normal(size=self.rows)

    def positive(self, score: Floats) -> Floats:
        """Values around 1 of a random shape, rising with a standard normal score."""
        even = 1 / (1 + np.exp(-1.7 * score))
        shape: Floats = self.pick(
            0.2 + 1.6 * even, np.exp(0.25 * score), np.exp(0.8 * score), 0.1 - np.log(1 - even), np.exp(0.5 * score)
        )
        return shape

    def codes(self, levels: int) -> Array:
        """Levels of uneven size in random order, each on two rows at least."""
        weights = self.rng.dirichlet(np.full(levels, 4.0))
        rest = self.rng.choice(levels, self.rows - 2 * levels, p=weights)
        return self.rng.permutation(np.r_[np.arange(levels), np.arange(levels), rest])

    def labels(self, codes: Array) -> Array:
        return np.array(self.names(int(codes.max()) + 1), dtype=object)[codes]

    def dates(self, *, clock: bool = False) -> Array:
        start = np.datetime64("2005-01-01") + np.timedelta64(self.rng.integers(5000), "D")
        days = self.rng.integers(self.rng.integers(800, 4000), size=self.rows)
        seconds = self.rng.integers(86_400, size=self.rows) * clock
        return np.asarray(start + days.astype("timedelta64[D]") + seconds.astype("timedelta64[s]"))

    def unrelated(self) -> Array:
        """A column of any everyday type that has nothing to do with the others."""
        match self.pick("normal", "normal", "amount", "amount", "count", "rating", "flag", "label", "label", "date"):
            case "normal":
                values = (self.normal() + self.pick(0, 3, 10)) * self.unit()
            case "amount":
                values = self.positive(self.normal()) * self.unit()
            case "count":
                return self.rng.poisson(self.pick(1, 4, 30), self.rows)
            case "rating":
                return self.codes(min(5, self.rows // 3)) + 1
            case "flag":
                return self.some_rows(self.rng.uniform(0.15, 0.5)).astype(self.pick(bool, int))
            case "label":
                return self.labels(self.codes(self.between(2, min(12, self.rows // 10))))
            case _:
                return self.dates()
        return rounded(values, self.pick(0, step_for(values, 3), step_for(values, 4)))

    def with_missing(self, values: Array, share: float) -> "pd.Series[Any]":
        column = pd.Series(values.astype(float) if values.dtype == bool else values)
        return column.mask(self.some_rows(share))

    def shuffled_frame(self, columns: dict[str, Any]) -> pd.DataFrame:
        return pd.DataFrame({name: columns[name] for name in self.rng.permutation(list(columns)).tolist()})
