"""What must hold of the keep-and-drop advice, on seeded tables in which the redundancies overlap."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

import colsel_lint
from colsel_lint import DropRedundant

ROWS = 300


@cache
def tangle(seed):
    """Five numbers and a category, and columns derived from them and from one another."""
    rng = np.random.default_rng(seed)
    numbers = list(rng.lognormal(1, 0.4, (5, ROWS)))
    levels = rng.integers(8, size=ROWS)
    for _ in range(rng.integers(3, 7)):
        a, b = (numbers[index] for index in rng.choice(len(numbers), 2, replace=False))
        near = a + 0.03 * a.std() * rng.normal(size=ROWS)
        numbers.append([a, 2.54 * a, a + b, (a + 3 * b) / 4, a * b, near][rng.integers(6)])
    labels = np.array(list("pqrstuvw"))
    others = [labels[levels], labels[(levels * 3 + 1) % 8], labels[levels // 3], rng.integers(2, size=ROWS)]
    columns = [*numbers, *others[: rng.integers(1, 5)]]
    return pd.DataFrame({f"c{name}": values for name, values in zip(rng.permutation(99), columns, strict=False)})


def advice(frame, **options):
    return {drop.column: set(drop.kept) for drop in colsel_lint.check(frame, **options).tables[0].drops}


@pytest.fixture(params=range(8))
def seed(request):
    return request.param


@pytest.fixture
def frame(seed):
    return tangle(seed)


@pytest.fixture
def options(seed):
    return {"purpose": ("predict", "interpret")[seed % 2]}


def test_advice_is_independent_of_column_order(frame, options, seed):
    shuffled = frame[np.random.default_rng(seed).permutation(frame.columns)]
    assert advice(shuffled, **options) == advice(frame, **options) != {}


def test_the_same_columns_go_in_other_units(frame, options, seed):
    floats = frame.select_dtypes(float)
    factors = np.random.default_rng(seed).choice([0.001, 0.3048, 1, 60, 1000], floats.shape[1])
    assert advice(frame.assign(**floats * factors), **options).keys() == advice(frame, **options).keys()


def test_advice_is_blind_to_the_target(frame, options, seed):
    """Only a leak may change it, since no leak can stand in for another column."""
    expected = advice(frame, **options)
    dropped = next(iter(expected))
    noise = np.where(np.arange(ROWS) % 2, np.nan, np.random.default_rng(seed).normal(size=ROWS))
    for target in (frame[dropped], noise):
        assert advice(frame.assign(y=target), target="y", skip=["target-leak"], **options) == expected


def test_each_drop_has_a_reason_and_cites_kept_columns_only(frame, options):
    drops = colsel_lint.check(frame, **options).tables[0].drops
    kept = set(frame.columns) - {drop.column for drop in drops}
    assert all(drop.reason and drop.kept and set(drop.kept) <= kept for drop in drops)


def test_columns_to_keep_are_kept(frame, options):
    wanted = sorted(advice(frame, **options))[::2]
    assert not advice(frame, keep=wanted, **options).keys() & set(wanted)


def test_of_copies_the_cheapest_stays(frame, options):
    source = frame.iloc[:, 0]
    copies = frame.assign(dear=source * 7, cheap=source / 3)
    costs = dict.fromkeys(copies.columns, 5) | {"dear": 9, "cheap": 1}
    kept = set(DropRedundant(costs=costs, **options).fit(copies).get_feature_names_out())
    assert kept & {source.name, "dear", "cheap"} == {"cheap"}


def test_following_the_advice_leaves_no_copy_or_exact_relation(frame, options):
    rest = frame.drop(columns=list(advice(frame, **options)))
    left = {finding.rule for finding in colsel_lint.check(rest, **options).findings}
    assert not left & {"duplicate-column", "near-duplicate", "exact-collinearity"}
    design = pd.get_dummies(rest, drop_first=True).to_numpy(float)
    assert np.linalg.matrix_rank(design - design.mean(axis=0)) == design.shape[1]


def test_following_the_advice_loses_no_source(frame):
    """Five independent numbers went in, so fewer than five cannot carry them."""
    assert frame.drop(columns=list(advice(frame))).select_dtypes(float).shape[1] >= 5
