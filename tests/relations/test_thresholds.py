"""A table on each side of each threshold that decides a finding."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import found

import colsel_lint
from colsel_lint.plan.roles import Roles
from colsel_lint.relations.trends import Trends
from colsel_lint.table.open import open_table

ROWS = 600


def draws(count, rows=ROWS, seed=0):
    return np.random.default_rng(seed).uniform(1, 10, (count, rows)).round(3)


def noise(size, rows=ROWS):
    return np.random.default_rng(1).normal(0, size, rows)


def spoilt(values, share):
    """With a share of the rows taken from elsewhere."""
    return np.where(np.arange(len(values)) < share * len(values), values[::-1], values)


def labels(codes):
    return [f"v{code}" for code in codes]


def sum_with_typos(share, rows=ROWS):
    a, b = draws(2, rows)
    return {"a": a, "b": b, "z": spoilt(a + b, share)}


def sparse_copy_with_typos(share):
    a = np.where(np.arange(ROWS) < 100, draws(1)[0], 0)
    return {"a": a, "z": np.where(np.arange(ROWS) < 100 * share, a + 3, a)}


def noisy_product(size, rows=ROWS):
    a, b = draws(2, rows)
    return {"a": a, "b": b, "z": a * b + noise(size, rows)}


def nearly_linear_product(width):
    a, b = 10 + width * (draws(2) - 5)
    return {"a": a, "b": b, "z": a * b + noise(0.35 * width)}


def coarse_sum(step):
    a, b = draws(2)
    return {"a": a, "b": b, "z": ((a + b) / step).round() * step + 0.05}


def weighted_sum(decimals):
    parts = np.random.default_rng(2).normal(10, 1, (4, ROWS))
    columns = dict(zip("abcd", parts, strict=True)) | {"z": [0.73, 1.37, 2.19, 0.41] @ parts}
    return {name: values.round(decimals) for name, values in columns.items()}


def rounded_sum_with_noise(size):
    parts = np.random.default_rng(2).uniform(0, 50, (8, ROWS))
    columns = {f"p{place}": part for place, part in enumerate(parts)} | {"z": parts.sum(axis=0) + noise(size)}
    return {name: values.round(1) for name, values in columns.items()}


def counts_off_by_one(share):
    a, b = (draws(2) * 50).round()
    return {"a": a, "b": b, "z": a + b + (np.arange(ROWS) < share * ROWS) * np.resize([1, -1], ROWS)}


def undefined_ratio(share):
    a, b, c = draws(3)
    b[: int(share * ROWS)] = 0
    return {"a": a, "b": b, "z": np.where(b > 0, a / np.maximum(b, 1), c)}


def curve_through(points):
    x = np.resize(draws(1)[0, :points], ROWS)
    return {"x": x, "z": (3.71 * (x - 5) ** 2 + 1.3).round(2)}


def surface(size, sources=2):
    a, b, c = draws(3)
    z = np.sin(a / 2.3) + np.cos(b / 2.1) + (sources - 2) * np.sin(c / 2.5) + (a + b + (sources - 2) * c) / 6
    return {"a": a, "b": b, "c": c, "z": z + noise(size)}


def slow_series(turns):
    time = np.linspace(0, turns * np.pi, ROWS)
    a, b = 5 + 4 * np.sin(time), 5 + 4 * np.sin(1.618 * time + 1)
    return {"a": a, "b": b, "z": a * b + noise(0.2)}


def wavy_curve(rows):
    x = draws(1, rows)[0]
    return {"x": x, "z": np.sin(x / 1.7) + x / 9 + noise(0.01, rows)}


def slow_surface(turns):
    a, b, _ = slow_series(turns).values()
    return {"a": a, "b": b, "z": np.sin(a / 2.3) + np.cos(b / 2.1) + (a + b) / 6 + noise(0.02)}


def crowded_exceptions(rows):
    fine = np.arange(2_000) % 4
    return {"fine": labels(fine), "z": labels(np.where((fine == 0) & (np.arange(2_000) < 4 * rows), 1, fine // 2))}


def hierarchy(share, rows=ROWS, levels=8):
    fine = np.random.default_rng(3).integers(levels, size=rows)
    return {"fine": labels(fine), "z": labels(spoilt(fine % 4, share))}


def coded_key(spacing):
    key = np.random.default_rng(3).integers(12, size=ROWS)
    return {"x": key * spacing, "z": labels(np.array([0, 1, 2, 0, 2, 1, 1, 0, 2, 0, 1, 2])[key])}


def ambiguous_levels(count):
    fine = np.random.default_rng(3).integers(20, size=2_000)
    return {
        "fine": labels(fine),
        "z": labels(np.where((fine < count) & (np.arange(2_000) % 20 < 15 / count), 4, fine % 4)),
    }


def classes_apart(gap):
    a, b = draws(2, 2 * ROWS)
    kept = np.abs(a - b - 2) > gap / 2
    return {"a": a[kept], "b": b[kept], "z": (a - b > 2)[kept]}


def copy_on(share):
    a = draws(1)[0]
    return {"a": a, "z": np.where(np.arange(ROWS) < share * ROWS, a, np.nan)}


def flags_on(rows):
    return {"a": np.arange(ROWS) < rows, "z": np.arange(ROWS) < rows}


EQUATION, ROUNDED, LOOKUP = r"z [=≈]|= z", "to rounding", "z follows from"
SIDES = {
    "typos in a long table": (EQUATION, sum_with_typos(0.065), sum_with_typos(0.11)),
    "typos in a short table": (EQUATION, sum_with_typos(0.1, 50), sum_with_typos(0.16, 50)),
    "typos among the informative rows": (EQUATION, sparse_copy_with_typos(0.15), sparse_copy_with_typos(0.3)),
    "the error of an approximate formula": (EQUATION, noisy_product(0.7), noisy_product(1.6)),
    "rows for an approximate formula": (EQUATION, noisy_product(0.2, 80), noisy_product(0.2, 45)),
    "the gain over a plane": (EQUATION, nearly_linear_product(0.6), nearly_linear_product(0.07)),
    "coarse rounding": (EQUATION, coarse_sum(0.8), coarse_sum(2.5)),
    "fitted weights": (EQUATION, weighted_sum(3), weighted_sum(1)),
    "noise beside rounding": (ROUNDED, rounded_sum_with_noise(0.04), rounded_sum_with_noise(0.1)),
    "counts that are off by one": (ROUNDED, counts_off_by_one(0.25), counts_off_by_one(0.1)),
    "rows on which a formula has no value": (EQUATION, undefined_ratio(0.15), undefined_ratio(0.45)),
    "distinct points for fitted constants": (EQUATION, curve_through(30), curve_through(5)),
    "a surface over two columns": ("predicted", surface(0.05), surface(0.16)),
    "a surface over three columns": ("predicted from a, b and c", surface(0.015, 3), surface(0.07, 3)),
    "series that drift": (EQUATION, slow_series(24), slow_series(6)),
    "rows for a smooth curve": ("predicted", wavy_curve(60), wavy_curve(32)),
    "a surface over series that drift": ("predicted", slow_surface(36), slow_surface(16)),
    "exceptions that crowd into one level": (
        "^warning z (?:is|follows)",
        crowded_exceptions(8),
        crowded_exceptions(16),
    ),
    "typos in a look-up": (LOOKUP, hierarchy(0.07), hierarchy(0.16)),
    "rows for a look-up with typos": (LOOKUP, hierarchy(0.03, 120), hierarchy(0.04, 60, 5)),
    "rows for each entry, with typos": (LOOKUP, hierarchy(0.04, levels=40), hierarchy(0.04, levels=100)),
    "whole numbers as codes": (LOOKUP, coded_key(15), coded_key(30)),
    "ambiguous levels": ("at all but", ambiguous_levels(3), ambiguous_levels(6)),
    "the gap at a threshold": ("exactly when", classes_apart(0.6), classes_apart(1.5)),
    "a copy on some rows": ("^error", copy_on(0.6), copy_on(0.4)),
    "rows of a copied flag": ("^error", flags_on(10), flags_on(6)),
}


@pytest.mark.parametrize("threshold", SIDES)
def test_one_side_is_reported_and_the_other_is_not(threshold):
    pattern, *sides = SIDES[threshold]
    said = [
        pd.Series([f"{one.severity} {one.message}" for one in found(pd.DataFrame(side), "note")], dtype=str)
        for side in sides
    ]
    assert [messages.str.contains(pattern).any() for messages in said] == [True, False], [list(one) for one in said]


@pytest.mark.parametrize(("falls", "severity"), [(0.02, "warning"), (0.05, "error")])
def test_a_series_may_fall_now_and_then_and_still_only_rise(falls, severity):
    steps = draws(2)
    steps[:, :: round(1 / falls)] *= -0.1
    assert [one.severity for one in found(pd.DataFrame(steps.cumsum(axis=1).T, columns=["a", "b"]))] == [severity]


@pytest.mark.parametrize(
    ("columns", "rank", "size", "is_block"), [(40, 8, 0.002, 1), (24, 4, 0, 0), (40, 18, 0, 0), (40, 8, 0.05, 0)]
)
def test_what_makes_a_block_of_low_rank(columns, rank, size, is_block):
    rng = np.random.default_rng(4)
    values = rng.normal(size=(150, rank)) @ rng.normal(size=(rank, columns)) + rng.normal(0, size, (150, columns))
    limits = colsel_lint.check(pd.DataFrame(values).add_prefix("c"), only=["duplicate-column"]).tables[0].limits
    assert any("low rank" in limit for limit in limits) == is_block


def serial(first, rows=200, spacing=1.0):
    return first + np.random.default_rng(5).permutation(int(rows * spacing))[:rows]


def coded(*codes, others=ROWS):
    return np.append(np.repeat(codes, 20), 20 + np.arange(others) % 41)


COLUMN_SIDES = {
    "rows for a row number": ("identifier-column", serial(1, 12), serial(1, 8)),
    "where serial numbers start": ("identifier-column", serial(1_200), serial(700)),
    "how tight their range is": ("identifier-column", serial(5_000, spacing=6), serial(5_000, spacing=12)),
    "float noise": ("constant-column", 1 + np.arange(50) % 2 * 7e-14, 1 + np.arange(50) % 2 * 1.5e-13),
    "a negative code": ("missing-value-code", np.append(coded(-1), 85), np.append(coded(-1), 130)),
    "other values beside a code": ("missing-value-code", coded(999, others=12), coded(999, others=6)),
    "codes at one end": ("missing-value-code", coded(996, 997, 998, 999), coded(995, 996, 997, 998, 999)),
}


@pytest.mark.parametrize("threshold", COLUMN_SIDES)
def test_one_column_is_reported_and_the_other_is_not(threshold):
    rule, *sides = COLUMN_SIDES[threshold]
    assert [bool(found(pd.DataFrame({"v": side}), "note", only=[rule])) for side in sides] == [True, False]


def short_series(rows):
    return pd.DataFrame(draws(2, rows).cumsum(axis=1).T, columns=["a", "b"]), {}


def jittering_series(size):
    level = np.linspace(0, 1, ROWS) + np.resize([size, -size], ROWS) * (np.arange(ROWS) < ROWS / 2)
    other = np.linspace(0, 1, ROWS) + noise(0.004)
    return pd.DataFrame({"a": level, "b": other, "t": np.arange(ROWS) + 0.5}), {"time": "t"}


@pytest.mark.parametrize(
    "sides", [(short_series(14), short_series(9)), (jittering_series(0.085), jittering_series(0.13))]
)
def test_what_makes_a_series_with_a_trend(sides):
    drifts = [Trends(open_table(frame, shown="t"), Roles(**roles)).drifts("a") for frame, roles in sides]
    assert drifts == [True, False]
