"""Scattered exceptions pass for typos, and crowded ones do not."""

import numpy as np
import pytest
from scipy import stats

from colsel_lint.relations import typos
from colsel_lint.stats.contingency import commonest, count_cells


def crowd(keys, values):
    cells = count_cells([keys.astype(float), values.astype(float)], np.arange(len(keys)))
    entries = cells.values[0].astype(np.intp)
    return typos.crowd_into_entries(cells, commonest(entries, cells.counts), entries)


@pytest.mark.parametrize(("rows", "levels"), [(300, 6), (2_000, 100), (8_000, 10)])
def test_typos_drawn_from_the_column_seldom_seem_to_crowd(rows, levels):
    rng = np.random.default_rng(0)
    crowded = 0
    for _ in range(100):
        keys = rng.integers(levels, size=rows)
        values = np.minimum(keys % 6, 2)  # one value is much commoner than the others
        crowded += crowd(keys, np.where(rng.random(rows) < 0.05, rng.permutation(values), values))
    assert crowded <= 2


def test_a_few_exceptions_in_a_large_entry_crowd_if_the_others_have_none():
    rng = np.random.default_rng(0)
    keys = rng.choice(9, 8_000, p=[0.44, *[0.07] * 8])
    assert crowd(keys, (keys % 2 == 1) | ((keys == 0) & (rng.random(8_000) < 0.035)))


def test_the_beta_binomial_length_agrees_with_scipy():
    failing, trials = np.array([0.0, 9, 1, 0, 9]), np.array([40.0, 30, 55, 12, 30])
    rate = failing.sum() / trials.sum()
    orderings = stats.binom.logpmf(failing, trials, 0.5) + trials * np.log(2)
    likelihoods = [
        (stats.betabinom.logpmf(failing, trials, size * rate, size * (1 - rate)) - orderings).sum()
        for size in typos._CONCENTRATIONS
    ]
    assert typos._beta_binomial_bits(failing, trials) == pytest.approx(-max(likelihoods) / np.log(2))


def test_exceptions_crowd_around_a_cut_only_if_they_are_near_it():
    rng = np.random.default_rng(0)
    distances = np.arange(800.0)
    assert sum(typos.crowd_around_cuts(distances, rng.random(800) < 0.03) for _ in range(100)) <= 2
    assert typos.crowd_around_cuts(distances, np.isin(distances, [1, 4, 9, 11, 20, 26, 40]))
