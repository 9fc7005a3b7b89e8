"""Exact dependencies in the design that no equation between numbers shows, and designs that have no VIF."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only

import colsel_lint


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def rank_deficit(frame):
    design = pd.get_dummies(frame, drop_first=True).to_numpy(float)
    return design.shape[1] - np.linalg.matrix_rank(design - design.mean(axis=0))


def prices_of_options(rng, count):
    """Each price is an amount for the body plus an amount for an option of its own."""
    body = rng.integers(7, size=500)
    columns = {"body": [f"b{code}" for code in body], "x": rng.normal(size=500)}
    for place, option in enumerate(rng.integers(40, size=(count, 500))):
        columns[f"option{place}"] = [f"o{code}" for code in option]
        columns[f"price{place}"] = rng.normal(size=7)[body] + rng.normal(size=40)[option]
    return pd.DataFrame(columns)


@pytest.mark.parametrize(("count", "words"), [(1, "a linear equation ties"), (5, "5 linear equations tie")])
def test_numbers_that_add_up_from_factors_are_dropped_until_the_design_has_full_rank(rng, count, words):
    frame = prices_of_options(rng, count)
    result = colsel_lint.check(frame, only=["exact-collinearity"])
    (finding,) = result.findings
    assert finding.message.startswith(words)
    assert (rank_deficit(frame), rank_deficit(frame.drop(columns=list(result.drop)))) == (count, 0)


def test_without_the_rule_on_copies_their_vif_is_infinite():
    frame = base().assign(z=lambda rows: 2 * rows.a)
    assert only(frame, skip=["duplicate-column"]).message.endswith("their VIF is infinite")


def test_mixtures_of_a_few_sources_are_named_where_no_vif_exists(rng):
    mixtures = rng.normal(size=(80, 5)) @ rng.normal(size=(5, 120))
    (finding,) = found(pd.DataFrame(mixtures).add_prefix("x"), only=["high-vif"])
    assert finding.evidence["rank"] == 5 and len(finding.columns) == 120
