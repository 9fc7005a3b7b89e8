"""Minima, maxima, choices by a condition, and rates by category."""

import numpy as np
import pytest
from search_samples import (
    amounts,
    attempts,
    count_calls,
    formulas_of,
    labels,
    noise,
    numbered,
    pool_of,
    proposed,
    random,
    scope_of,
    sides,
    with_typos,
)

from colsel_lint.relations.propose import choices as choice_module
from colsel_lint.relations.propose.choices import _often_equal, choices
from colsel_lint.relations.propose.rates import _guesses, _simplest, rates


@sides(7, 10)
def test_a_maximum_of_up_to_eight_columns(value, expected):
    options = amounts(value, 2_000)
    assert bool(formulas_of(choices, **numbered(options), z=options.max(axis=0))) == expected


@sides(4, 5)
def test_a_chain_of_up_to_four_conditions(value, expected):
    options, picked = amounts(value, 1_000), random(1).integers(value, size=1_000)
    columns = numbered(options) | {"kind": labels(picked), "z": np.choose(picked, options)}
    assert bool(formulas_of(choices, **columns)) == expected


@sides(30, 45)
def test_forty_categories_are_tried_as_conditions(value, expected):
    """The deciding level is the middle one, so the ranks do not point at its column."""
    (a, b), kinds = amounts(2), random(1).integers(3, size=(value, 400))
    kinds[-1] = np.arange(400) % 3
    columns = numbered(map(labels, kinds)) | {"a": a, "b": b, "z": np.where(kinds[-1] == 1, a, b)}
    assert bool(formulas_of(choices, **columns)) == expected


@sides(30, 14)
def test_an_option_must_be_taken_on_a_fiftieth_of_the_rows(value, expected):
    a, b = amounts(2, 1_000)
    largest = np.maximum(a, b)
    (formula,) = formulas_of(choices, a=a, b=b, z=np.maximum(largest, np.sort(largest)[value]))
    assert (formula != "max(a, b)") == expected


def test_typos_and_rounding_do_not_hide_a_choice():
    a, b, c = amounts(3, 1_000)
    z = with_typos(np.where(c > 4, a, b).round(1), 0.05)
    assert formulas_of(choices, a=a, b=b, c=c, z=z) == ["a if c > 4, else b"]


def test_related_columns_that_are_seldom_equal_are_not_tried():
    assert not attempts(choices, **numbered(amounts(12) + noise(3)))


def priced(levels, rows=1_200, error=0.0):
    kind, a = np.arange(rows) % levels, amounts(1, rows)[0]
    rate = 1 + random(3).permutation(levels)[kind] / levels
    return {"a": a, "kind": labels(kind), "z": a * (rate + noise(error, rows))}


@sides(50, 70)
def test_rates_for_up_to_sixty_levels(value, expected):
    assert bool(formulas_of(rates, **priced(value))) == expected


@sides(0.013, 0.026)
def test_a_rate_is_fitted_if_it_hardly_differs_within_a_level(value, expected):
    assert bool(attempts(rates, **priced(5, error=value))) == expected


@sides(50, 70)
def test_sixty_categories_are_tried_for_rates(value, expected):
    others = numbered(map(labels, random().integers(3, size=(value, 400))))
    assert bool(formulas_of(rates, **others, **priced(3, rows=400))) == expected


@pytest.mark.parametrize("share", [0.15, 0.5])
def test_most_rows_may_share_one_rate(share):
    a, is_reduced = amounts(1)[0], random(1).random(400) < share
    z = (a * np.where(is_reduced, 1.07, 1.19)).round(3)
    (equation,) = (one for one in proposed(rates, a=a, kind=labels(is_reduced), z=z) if one.left == "z")
    assert {entry.value for _, entry in equation.right.parts("table")[0].entries} == {1.07, 1.19}


def often_equal(share, distance=0.0, rows=256):
    """`a` is so many spreads away from `z` on a share of the rows, and far away on the others."""
    z = amounts(1, rows)[0] + noise(1e-6, rows)
    pool = pool_of(z=z, a=z + np.where(np.arange(rows) < share * rows, distance * 3, 50))
    return bool(_often_equal(pool, "z", ["a"]))


@sides(0.014, 0.028)
def test_values_within_a_fiftieth_of_the_spread_count_as_equal(value, expected):
    assert often_equal(0.5, value) == expected


@sides(4, 3)
def test_a_column_must_be_equal_on_more_than_three_rows(value, expected):
    assert often_equal(value / 256) == expected


@sides(0.15, 0.06)
def test_on_a_coarse_scale_matches_must_exceed_chance(value, expected):
    z, other = random().integers(10, size=(2, 256))
    assert (
        bool(_often_equal(pool_of(z=z, a=np.where(np.arange(256) < 256 * value / 2, z, other)), "z", ["a"])) == expected
    )


@pytest.mark.parametrize(("columns", "nominees", "compared"), [(120, 120, 119), (180, 150, 179), (220, 150, 5)])
def test_how_many_columns_are_compared(monkeypatch, columns, nominees, compared):
    calls = count_calls(monkeypatch, choice_module, "_often_equal")
    attempts(choices, **numbered(amounts(columns) + noise(4)))
    assert (len(calls), max(len(names) for _, _, names in calls)) == (nominees, compared)


def test_rates_are_sought_for_a_hundred_nominees():
    scope = scope_of(**numbered(amounts(130) + noise(4)))
    assert len({guess.left for guess in _guesses(scope)}) == 100


@sides(0.04, 0.07)
def test_a_simpler_rate_must_fit_nearly_as_many_rows(value, expected):
    allowed = np.where(np.arange(100) < 100 * value, 1e-4, 0.01)
    assert (_simplest(np.full(100, 1.203), allowed) == 1.2) == expected
