"""Whether a relation with the target is a suspect, a proof, or neither."""

import numpy as np
from relations.thresholds.probes import ROWS, first_rows, threshold
from search_samples import amounts, pool_of, random

from colsel_lint.relations.equation import Equation
from colsel_lint.relations.expression import apply
from colsel_lint.relations.mapping import look_up
from colsel_lint.relations.propose.bins import fit_bins
from colsel_lint.relations.with_target import is_proof, is_suspect, needs_target


def is_suspect_key(key, y):
    pool = pool_of(key=key, y=y)
    return is_suspect(look_up(pool.rows, "y", [pool.term("key")]), pool)


@threshold("with_target.MOST_EXCEPTIONS", yes=6, no=12)
def test_a_look_up_with_many_exceptions_is_only_a_strong_predictor(value, expected):
    key = np.arange(ROWS) % 6
    assert is_suspect_key(key, y=(key + first_rows(value)) % 2) == expected


@threshold("with_target.LEAST_ROWS", yes=0.28, no=0.14)
def test_a_look_up_must_cover_enough_of_the_table(value, expected):
    key = np.arange(ROWS) % 6
    assert is_suspect_key(np.where(first_rows(value * ROWS), key, np.nan), y=key % 2) == expected


def is_proven_cut(below, above):
    """Whether the target, which tells these two sets of values apart, was surely computed from them."""
    pool = pool_of(a=np.append(below, above), y=np.repeat([0, 1], [len(below), len(above)]))
    return is_proof(fit_bins(pool, "y", pool.term("a")), pool, "y")


@threshold("with_target.FEWEST_PROOF_ROWS", yes=40, no=22)
def test_a_cut_is_a_proof_only_with_enough_rows_beyond_it(value, expected):
    assert is_proven_cut(np.arange(200), 200 + np.arange(value)) == expected


@threshold("with_target.WIDEST_GAP", yes=0.025, no=0.05)
def test_a_cut_is_a_proof_only_if_the_values_come_close_to_it(value, expected):
    below, above = random().uniform(0, 1, (2, 2_000))
    assert is_proven_cut(-below, value + above) == expected


@threshold("with_target.MOST_GAP_STEPS", yes=1, no=2)
def test_on_a_coarse_scale_the_gap_may_be_one_step(value, expected):
    steps = np.arange(300) % 5
    assert is_proven_cut(-steps, value + steps) == expected


@threshold("with_target.NEIGHBOURS", yes=3, no=1)
def test_the_step_at_a_cut_is_taken_from_several_values(value, expected):
    """On each side of the cut, so many steps are as wide as the gap. Further out the values are dense."""
    distances = 0.5 + np.append(np.arange(value + 1), value + random().uniform(0, 1, 200))
    assert is_proven_cut(-distances, distances) == expected


@threshold("with_target.LEAST_EFFECT", yes=13, no=6)
def test_the_target_must_decide_some_rows_of_a_formula(value, expected):
    """The target is the smaller on so many rows. With the targets of other rows, about twice as many fail."""
    a, y = amounts(2, ROWS)
    y = np.where(first_rows(value), y - 20, y + 20)
    pool = pool_of(a=a, y=y, z=np.minimum(a, y))
    minimum = Equation(left="z", terms=(apply("min", pool.term("a"), pool.term("y")),), coefficients=(1.0,))
    assert needs_target(minimum, pool, "y") == expected
