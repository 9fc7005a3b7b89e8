"""Shared by the tests of reading tables."""

import numpy as np
import pandas as pd

import colsel_lint
from colsel_lint.table.open import open_table
from colsel_lint.table.options import ReadOptions


def opened(source, *, categorical=(), max_rows=None, scheduler=None, like=None, **options):
    return open_table(
        source,
        shown=getattr(source, "name", "table"),
        options=ReadOptions(**options),
        categorical=categorical,
        max_rows=max_rows,
        scheduler=scheduler,
        like=like,
    )


def saved(folder, content, name="table.csv"):
    path = folder / name
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def orders(rows=60):
    """A column of each kind, with missing values."""
    rng = np.random.default_rng(5)
    frame = pd.DataFrame(
        {
            "order": [f"A-{number:05}" for number in range(rows)],
            "city": rng.choice(["Málaga", "Zürich", "Oslo"], rows),
            "price": rng.uniform(900, 30_000, rows).round(2),
            "weight": rng.normal(2, 9, rows).round(3),
            "units": rng.integers(1, 5_000, rows),
            "day": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 365, rows), unit="D"),
            "paid": rng.random(rows) < 0.5,
        }
    )
    frame.loc[3::17, "price"] = np.nan
    frame.loc[5::19, "city"] = None
    return frame


def planted(rows=2_000):
    """Orders with a copy, a sum, a product that fails on one row and a nested category."""
    frame = orders(rows).assign(tax=np.random.default_rng(1).normal(50, 9, rows).round(2))
    frame = frame.assign(grams=1_000 * frame.weight, gross=frame.price + frame.tax + 90 * frame.weight)
    frame = frame.assign(
        load=frame.units * frame.tax, nordic=frame.city.map({"Oslo": "y", "Zürich": "n", "Málaga": "n"})
    )
    frame.loc[1_234, "load"] = 7.0
    return frame


def findings(source, **options):
    result = colsel_lint.check(source, **options)
    assert not result.problems
    return [(finding.rule, finding.severity, finding.columns, finding.message) for finding in result.findings]


def assert_same(table, expected):
    """The same columns, profiles and values, to the last bit."""
    assert list(table.columns) == list(expected.columns)
    assert table.rows == expected.rows
    for name, column in expected.columns.items():
        assert repr(table.columns[name]) == repr(column)
        np.testing.assert_array_equal(table.column(name), expected.column(name), err_msg=name)
