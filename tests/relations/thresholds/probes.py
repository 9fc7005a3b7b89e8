"""What the tests of thresholds share.

Each test names its constant, and has an input on either side of it. The two are so close that the test fails if the
constant is halved or doubled. For a share or a factor near 1, that applies to its distance from 1.
"""

import re

import numpy as np
import pandas as pd
import pytest
from relation_samples import found
from search_samples import pool_of, random

from colsel_lint.table.open import open_table

ROWS = 600


def threshold(constant, *, yes, no):
    """Runs a test with each `value`, and whether the outcome is `expected` for it. Either side may be a list."""
    cases = []
    for values, expected in ((yes, True), (no, False)):
        for value in values if isinstance(values, list) else [values]:
            cases.append(pytest.param(value, expected, id=f"{constant}-{value}"))
    return pytest.mark.parametrize(("value", "expected"), cases)


def case(constant, *values):
    """One case of a parametrised test, named after the constant that it holds."""
    return pytest.param(*values, id=constant)


def findings(columns, **options):
    """Of every severity."""
    return found(pd.DataFrame(columns), "note", **options)


def says(pattern, columns, **options):
    """Whether the pattern occurs in the severity, message and fix of any finding."""
    texts = [f"{one.severity} {one.message} {one.fix}" for one in findings(columns, **options)]
    return any(re.search(pattern, text) for text in texts)


def has_equation(columns):
    """Or a formula that only comes close."""
    return any(one.evidence.get("fit") for one in findings(columns) if "z" in one.columns)


def table_of(columns):
    return open_table(pd.DataFrame(columns), shown="table")


def as_sampled(columns):
    """The rows rearranged, so that the table's sample has them in the order given here."""
    frame = pd.DataFrame(columns)
    place = table_of({"place": np.arange(len(frame))}).sample["place"]
    return frame.iloc[np.argsort(place)].reset_index(drop=True)


def pool_in_order(**columns):
    return pool_of(**as_sampled(columns))


def first_rows(count, rows=ROWS):
    return np.arange(rows) < count


def alternating(size, rows=ROWS):
    return np.resize([size, -size], rows)


def spoilt(values, share):
    """With a share of the rows taken from elsewhere."""
    return np.where(first_rows(share * len(values), len(values)), values[::-1], values)


def normals(count, rows=200):
    return random(11).normal(size=(count, rows))


def uncorrelated(count, rows=ROWS):
    """Columns with mean 0, variance 1 and no correlation at all, as the rows of a matrix."""
    with_intercept = np.column_stack([np.ones(rows), random(13).uniform(-1, 1, (rows, count))])
    return np.linalg.qr(with_intercept)[0].T[1:] * rows**0.5


def mixed(r, signal, error):
    """A column whose correlation with the signal is `r`, if both have variance 1 and are uncorrelated."""
    return r * signal + (1 - r * r) ** 0.5 * error


def alike_columns(count):
    level, *errors = normals(count + 1)
    return {f"x{place}": level + 0.07 * error for place, error in enumerate(errors)}


def inflated_by_many(partners, error):
    """The noise in `z` is so many times the spread of the sum of its partners."""
    parts = random(10).normal(size=(ROWS, partners))
    noise = random(1).normal(0, error * partners**0.5, ROWS)
    return pd.DataFrame(parts).add_prefix("p").assign(z=parts.sum(axis=1) + noise)
