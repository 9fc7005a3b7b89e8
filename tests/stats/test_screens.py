"""Forward selection, and the screens of neighbouring rows, against direct computations."""

import numpy as np
import pytest
from search_samples import random, sides

from colsel_lint.stats import partner_screen
from colsel_lint.stats.arrays import rank_rows, unit_rows
from colsel_lint.stats.neighbour_screen import Disagreement, fixed_by_two, neighbours_of
from colsel_lint.stats.partner_screen import ForwardSelection


def whole_ranks(*columns):
    return np.nan_to_num(rank_rows(np.array(columns, float))).astype(np.int16)


@pytest.mark.parametrize(("target_cells", "whole_product"), [(50, 1), (100_000, 0)])
def test_forward_selection_gives_the_residuals_of_least_squares(monkeypatch, target_cells, whole_product):
    monkeypatch.setattr(partner_screen, "TARGET_CELLS", target_cells)
    monkeypatch.setattr(partner_screen, "WHOLE_PRODUCT", whole_product)
    rng = random()
    candidates = unit_rows(rng.normal(size=(30, 300)) + rng.normal(size=300))
    truth = [[4], [1, 7, 20], [], [2, 3]]
    targets = unit_rows(np.array([candidates[own].sum(axis=0) + rng.normal(0, 0.01, 300) for own in truth]))
    selection = ForwardSelection(candidates)
    partners, unexplained = selection.select(targets, [[]] * 4, 5)
    assert list(map(sorted, partners)) == truth
    for target, own, share, residuals in zip(
        targets, truth, unexplained, selection.residuals(targets, partners), strict=True
    ):
        expected = target - np.linalg.lstsq(candidates[own].T, target, rcond=None)[0] @ candidates[own]
        np.testing.assert_allclose(residuals, expected, atol=1e-4)
        assert share == pytest.approx(expected @ expected, abs=1e-4)


@sides(3.7, 3.4)
def test_a_partner_must_beat_the_best_of_a_hundred_by_chance(value, expected):
    *candidates, errors = np.linalg.qr(random().normal(size=(402, 101)))[0].T.astype(np.float32)
    target = value * candidates[0] + 20 * errors
    partners, _ = ForwardSelection(np.array(candidates)).select(target[None] / np.linalg.norm(target), [[]], 3)
    assert (partners == [[0]]) == expected


@pytest.mark.parametrize(("rows", "full_step"), [(64, 16), (256, 32), (1_024, 64)])
def test_disagreement_is_the_mean_capped_step_against_that_of_any_rows(rows, full_step):
    x, errors = random().normal(size=(2, rows))
    key, column = whole_ranks(x, x**2 + 0.1 * errors)
    first, second = neighbours_of(key, only_ties=False)
    by_chance = np.minimum(np.abs(column - np.roll(column, rows // 3 + 1)), full_step).mean()
    expected = np.minimum(np.abs(column[first] - column[second]), full_step).mean() / by_chance
    assert Disagreement(column[None], np.array([False])).among(first, second) == pytest.approx(expected)


@sides(7, 4)
def test_a_few_neighbours_that_agree_say_nothing(value, expected):
    flag = whole_ranks(np.arange(900) % 4 < 2)  # half of any two rows differ
    rows = np.arange(value)
    assert (Disagreement(flag, np.array([True])).among(rows, rows + 4) == 0) == expected


def is_nominated(first, second, column):
    return bool(fixed_by_two(whole_ranks(first, second), whole_ranks(column)))


@sides(0.05, 0.11)
def test_two_keys_must_nearly_fix_the_column(value, expected):
    first, second = random().integers(2, size=(2, 2_000))
    assert is_nominated(first, second, first ^ second ^ (random(1).random(2_000) < value)) == expected


@sides(0.1, 0.03)
def test_two_keys_must_do_much_better_than_one(value, expected):
    first, second = random().random((2, 6_000)) < [[0.5], [value]]
    assert is_nominated(first, second, first ^ second ^ (random(1).random(6_000) < 0.04)) == expected


@sides(24, 14)
def test_two_keys_need_enough_rows(value, expected):
    first, second = random().integers(2, size=(2, value))
    assert is_nominated(first, second, first ^ second) == expected
