"""Helpers for the tests of the search for relations, which work below the rules."""

import numpy as np
import pandas as pd
import pytest

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import columns_of
from colsel_lint.relations.scope import Scope
from colsel_lint.relations.search import find_relations
from colsel_lint.table.open import open_table


def sides(yes, no):
    """Runs a test on each side of a threshold, with `value` and whether the outcome is `expected` for it."""
    return pytest.mark.parametrize(("value", "expected"), [(yes, True), (no, False)])


def random(seed=0):
    return np.random.default_rng(seed)


def amounts(count, rows=400, seed=0):
    """Independent positive columns, as the rows of a matrix."""
    return random(seed).uniform(1, 10, (count, rows)).round(3)


def noise(size, rows=400, seed=1):
    return random(seed).normal(0, size, rows)


def with_typos(values, share):
    """That share of the rows, scattered over the column, gets another row's value."""
    order = random(2).permutation(len(values))
    return np.where(order < share * len(values), values[order], values)


def labels(codes):
    return [f"v{code}" for code in codes]


def numbered(matrix, prefix="c"):
    return {f"{prefix}{place:03}": column for place, column in enumerate(matrix)}


def pool_of(**columns):
    return Pool(open_table(pd.DataFrame(columns), shown="table"), list(columns))


def scope_of(**columns):
    pool = pool_of(**columns)
    return Scope(pool, Roles(), pool.features, pool.features)


def attempts(detector, **columns):
    with np.errstate(all="ignore"):
        return list(detector(scope_of(**columns)))


def proposed(detector, **columns):
    """The detector's candidates that hold `z`, before any score."""
    return [one for attempt in attempts(detector, **columns) for one in attempt if one and "z" in columns_of(one)]


def formulas_of(detector, **columns):
    """The right sides of its equations for `z`."""
    return [one.right.text() for one in proposed(detector, **columns) if one.left == "z" and hasattr(one, "right")]


def searched(**columns):
    return find_relations(pool_of(**columns), Roles())


def count_calls(monkeypatch, module, name):
    """A list that grows with each call of the module's function."""
    calls, function = [], getattr(module, name)

    def counted(*args):
        calls.append(args)
        return function(*args)

    monkeypatch.setattr(module, name, counted)
    return calls
