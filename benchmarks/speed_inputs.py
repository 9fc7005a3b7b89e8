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


def chunks(kind: str, rows: int, columns: int) -> Iterator[pa.Table]:
    length = max(1000, CELLS_PER_CHUNK // columns)
    for number, start in enumerate(range(0, rows, length)):
        yield pa.Table.from_pandas(chunk(kind, min(length, rows - start), columns, number), preserve_index=False)


def write_table(kind: str, rows: int, columns: int, path: Path) -> None:
    if path.suffix == ".csv":
        chunk(kind, rows, columns, 0).to_csv(path, index=False)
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
