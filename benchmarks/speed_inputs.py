"""Writes one seeded input for speed.py: python speed_inputs.py KIND ROWS COLUMNS PATH.

It runs as a process of its own, because a child's peak memory, as Linux reports it, starts at its parent's.
"""

import json
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

CELLS_PER_CHUNK = 10_000_000
RELATED = ("spectra", "low-rank", "one-hot", "windows", "counts")
PLAN = """\
data = "{data}"
target = "y"

[[steps]]
method = "standardize"
fit_on = "train"

[[steps]]
method = "correlation"
k = 5
fit_on = "all"

[model]
method = "ridge"

[validation]
method = "kfold"
folds = 5
"""
IMPORTS = """\
import pandas as pd
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.preprocessing import StandardScaler
"""
ANALYSIS = """\
frame{n} = pd.read_csv("part{n}.csv")
frame{n}["ratio"] = frame{n}["a"] / frame{n}["b"]
X{n}, y{n} = frame{n}.drop(columns="y"), frame{n}["y"]
X{n} = StandardScaler().fit_transform(X{n})
X{n} = SelectKBest(f_regression, k=5).fit_transform(X{n}, y{n})
for alpha in (0.1, 1, 10):
    scores = cross_val_score(Ridge(alpha=alpha), X{n}, y{n}, cv=5)
    print(alpha, scores.mean())
"""


def chunk(kind: str, rows: int, columns: int, number: int) -> pd.DataFrame:
    """Some rows of a table in which a tenth of the columns are categories, with a handful of findings and a target."""
    layout, rng = np.random.default_rng(columns), np.random.default_rng([columns, number])
    labelled = columns // 10
    common = rng.normal(size=rows)
    x = []
    for _ in range(columns - labelled):
        score = 0.4 * common + rng.normal(size=rows)
        values = np.exp(0.5 * score) if layout.random() < 0.3 else 10 + score
        x.append((values * 10 ** layout.integers(3)).round(3))
    x[1] = (x[0] * 1000).round(3)
    x[4] = (x[2] + x[3]).round(3)
    x[7] = (x[5] * x[6]).round(3)
    x[9] = (x[8] * (1 + 0.005 * rng.normal(size=rows))).round(3)
    if kind == "redundant":
        sources = len(x) // 3
        for index in range(sources, len(x)):
            a, b = (x[source] for source in layout.choice(sources, 2, replace=False))
            x[index] = [a * (index + 1), a + b, a * b, a / b][index % 4]
    table: dict[str, object] = {f"x{index}": values for index, values in enumerate(x[:-1])}
    for index in range(labelled):
        levels = int(layout.integers(500, 5000) if kind == "levels" else layout.integers(3, 13))
        names = [f"level {level}" for level in range(levels)]
        table[f"c{index}"] = pa.array(names).take(rng.integers(levels, size=rows)).to_pandas()
    if kind == "text":
        words = np.array([f"word{word}" for word in range(5000)])
        for index in range(labelled):
            table[f"c{index}"] = [" ".join(line) for line in rng.choice(words, (rows, 12)).tolist()]
    frame = pd.DataFrame(table)
    if kind == "gaps":
        frame = frame.mask(rng.random(frame.shape) < layout.uniform(0, 0.6, frame.shape[1]))
    return frame.assign(y=(common + rng.normal(size=rows)).round(3))


def related(kind: str, rows: int, columns: int) -> pd.DataFrame:
    """A table whose columns are related throughout, with one planted sum and a target of noise."""
    rng = np.random.default_rng(columns)
    if kind == "spectra":
        wavelengths = np.linspace(0, 1, columns)
        bands = 1 / (1 + ((wavelengths - rng.random((9, 1))) / 0.05) ** 2)
        values = (rng.lognormal(size=(rows, 9)) @ bands + 0.003 * rng.normal(size=(rows, columns))).round(4)
    elif kind == "low-rank":
        values = (rng.lognormal(2, 0.4, (rows, 8)) @ rng.random((8, columns))).round(2)
    elif kind == "one-hot":
        levels = 50
        drawn = np.minimum(rng.geometric(0.08, (rows, max(1, columns // levels))), levels) - 1
        values = (drawn[:, :, None] == np.arange(levels)).reshape(rows, -1).astype(np.int8)
    elif kind == "windows":
        series = pd.DataFrame(100 + rng.normal(size=(rows + 30, max(1, columns // 30))).cumsum(axis=0)).round(2)
        parts = [series.shift(lag) for lag in range(10)]
        parts += [series.rolling(width).agg(how) for width in range(3, 23, 2) for how in ("mean", "min")]
        values = np.hstack(parts)[30:]
    else:
        values = rng.poisson(rng.lognormal(0, 0.5, (rows, 1)) * 3 / np.arange(1, columns + 1) ** 0.7)
    food, rent = rng.lognormal(5, 0.3, (2, rows)).round(2)
    frame = pd.DataFrame(values).add_prefix("x")
    return frame.assign(food=food, rent=rent, costs=(food + rent).round(2), y=rng.normal(size=rows))


def chunks(kind: str, rows: int, columns: int) -> Iterator[pa.Table]:
    length = max(1000, CELLS_PER_CHUNK // columns)
    for number, start in enumerate(range(0, rows, length)):
        yield pa.Table.from_pandas(chunk(kind, min(length, rows - start), columns, number), preserve_index=False)


def write_table(kind: str, rows: int, columns: int, path: Path) -> None:
    if kind in RELATED:
        related(kind, rows, columns).to_parquet(path)
    elif path.suffix == ".csv":
        with path.open("wb") as file:
            for number, part in enumerate(chunks(kind, rows, columns)):
                part.to_pandas().to_csv(file, index=False, header=number == 0)
    elif path.suffix == ".xlsx":
        chunk(kind, rows, columns, 0).to_excel(path, index=False)
    else:
        parts = chunks(kind, rows, columns)
        first = next(parts)
        with pq.ParquetWriter(path, first.schema) as writer:
            writer.write_table(first)
            for part in parts:
                writer.write_table(part)


def write_code(lines: int, path: Path) -> None:
    cells = [IMPORTS, *(ANALYSIS.format(n=n) for n in range(max(1, lines // ANALYSIS.count("\n"))))]
    if path.suffix == ".py":
        path.write_text("\n".join(cells))
        return
    blank = {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None}
    notebook = {"nbformat": 4, "nbformat_minor": 4, "metadata": {}, "cells": [blank | {"source": c} for c in cells]}
    path.write_text(json.dumps(notebook))


def main(kind: str, rows: int, columns: int, path: Path) -> None:
    unfinished = path.with_name(f"unfinished-{path.name}")  # an interrupted run must not leave half an input
    if kind == "code":
        write_code(rows, unfinished)
    elif kind == "plan":
        data = path.with_suffix(".csv")
        write_table("plain", rows, columns, data)
        unfinished.write_text(PLAN.format(data=data.name))
    else:
        write_table(kind, rows, columns, unfinished)
    unfinished.replace(path)


if __name__ == "__main__":
    main(sys.argv[1], int(sys.argv[2]), int(sys.argv[3]), Path(sys.argv[4]))
