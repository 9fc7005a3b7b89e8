"""Which columns the screens nominate, with which partners and in which order."""

import numpy as np
from relations.thresholds.probes import ROWS, first_rows, mixed, threshold, uncorrelated
from search_samples import amounts, count_calls, labels, numbered, pool_of, random, scope_of

from colsel_lint.relations import search_shortlist
from colsel_lint.relations.blocks import _count_sources
from colsel_lint.relations.propose.rates import _guesses


@threshold("scope.MOST_DISAGREEMENT", yes=0.22, no=0.4)
def test_a_key_is_nominated_if_its_neighbours_mostly_agree(value, expected):
    key = np.arange(2_000) % 20
    z = np.where(random().random(2_000) < value, random(1).integers(2, size=2_000), key % 2)
    assert bool(scope_of(key=labels(key), z=z).determined["z"]) == expected


def has_all_parts(count, unexplained):
    """Whether a sum is nominated with all its parts, when partial correlations may name only one."""
    error, *parts = uncorrelated(count + 1)
    z = mixed((1 - unexplained) ** 0.5, sum(parts) / count**0.5, error)
    scope = scope_of(**numbered(parts), z=z)
    partners = dict(scope.linear_partners(scope.names, scope.pool.value_units, most=1))
    return len(partners["z"]) == count


@threshold("scope.NEARLY_ALL_EXPLAINED", yes=0.02, no=0.045)
def test_a_column_that_is_nearly_all_explained_gets_partners_by_forward_selection_too(value, expected):
    assert has_all_parts(3, unexplained=value) == expected


@threshold("scope.OVERLAP_STEPS", yes=4, no=6)
def test_that_selection_takes_only_a_few_steps(value, expected):
    assert has_all_parts(value, unexplained=0.001) == expected


@threshold("scope.LEADING_PARTNERS", yes=3, no=4)
def test_a_rate_is_sought_on_the_leading_partners_only(value, expected):
    parts = numbered(amounts(value))
    guesses = _guesses(scope_of(**parts, z=sum(parts.values())))
    bases = {guess.base.name for guess in guesses if guess.left == "z"}
    assert bases.issuperset(parts) == expected


@threshold("scope.SIZE_EXPLAINED", yes=0.32, no=0.52)
def test_a_column_whose_size_is_explained_comes_before_a_loosely_linear_one(value, expected):
    """`y` has the R² `value`. The size of `z` depends on `b`, and its level on nothing."""
    a, b, of_y, of_z = uncorrelated(4, rows=2_000)
    scope = scope_of(a=a, b=b, y=mixed(value**0.5, a, of_y), z=(4 + b) * of_z)
    order = [left for left, _ in scope.loose_partners]
    assert (order.index("z") < order.index("y")) == expected


@threshold("search_shortlist.LIKE_ITS_RANKS", yes=0.62, no=0.665)
def test_the_distances_of_a_sparse_column_are_screened_unless_they_repeat_its_ranks(monkeypatch, value, expected):
    monkeypatch.setattr(search_shortlist, "MOST_COLUMNS", 2)
    screens = count_calls(monkeypatch, search_shortlist, "closest_partners")
    a, b, z = amounts(3, ROWS)
    pool = pool_of(a=a, b=b, z=np.where(first_rows(value * ROWS), 0, z))
    search_shortlist.most_connected(pool, pool.features)
    _, _, owners, _ = screens[-1]
    assert (pool.index["z"] in owners) == expected


@threshold("blocks.NOISE_EDGE", yes=3.6, no=2.2)
def test_a_weak_source_of_a_block_must_stand_out_from_the_noise(value, expected):
    noise_level = 0.001
    singular_values = np.array([1, value * noise_level, *[noise_level] * 20])
    assert (_count_sources(singular_values) == 2) == expected
