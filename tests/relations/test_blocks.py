"""Sets of dummies, and blocks of low rank."""

import numpy as np
from search_samples import numbered, pool_of, random, sides

from colsel_lint.relations.blocks import find_dummies, find_low_rank


def mixtures(columns, rank, rows=300):
    return random().normal(size=(columns, rank)) @ random(1).normal(size=(rank, rows))


def with_noise(values, share):
    """Each row gets noise with that share of its variance."""
    return values + random(2).normal(size=values.shape) * values.std(axis=1, keepdims=True) * share**0.5


def blocks_in(values):
    pool = pool_of(**numbered(values))
    return list(find_low_rank(pool, pool.features))


@sides(32, 28)
def test_a_block_has_thirty_columns(value, expected):
    assert bool(blocks_in(mixtures(value, 2))) == expected


@sides(18, 24)
def test_a_block_has_three_columns_for_each_source(value, expected):
    assert [block.rank for block in blocks_in(mixtures(60, value))] == [value] * expected


@sides(60, 70)
def test_a_block_has_at_most_64_sources(value, expected):
    assert bool(blocks_in(mixtures(240, value))) == expected


@sides(0.7e-4, 1.6e-4)
def test_a_block_may_have_a_little_noise_which_adds_no_source(value, expected):
    assert [block.rank for block in blocks_in(with_noise(mixtures(200, 2), value))] == [2] * expected


@sides(0.7e-3, 1.4e-3)
def test_a_noisier_column_may_belong_to_its_edge(value, expected):
    values = mixtures(41, 2)
    values[-1:] = with_noise(values[-1:], value)
    assert ("c040" in blocks_in(values)[0].columns) == expected


@sides(1.4e-5, 0.7e-5)
def test_a_weak_source_counts(value, expected):
    strong, weak = random().normal(size=(2, 300))
    signs = random(1).choice([-1, 1], (80, 1))
    assert (blocks_in(strong + value**0.5 * signs * weak)[0].rank == 2) == expected


@sides(25, 35)
def test_rare_dummies_are_sought_behind_some_commoner_flags(value, expected):
    flags = numbered(random().random((value, 600)) < 0.5)
    dummies = numbered(np.eye(5)[:, np.arange(600) % 5], prefix="d")
    pool = pool_of(**flags, **dummies)
    assert [one.columns for one in find_dummies(pool, pool.features)] == [tuple(dummies)] * expected
