"""Choices between columns, rates by category, and flags that conditions define."""

import numpy as np
from relations.thresholds.probes import ROWS, as_sampled, first_rows, normals, threshold
from search_samples import amounts, attempts, count_calls, formulas_of, labels, numbered, pool_of, proposed, random

from colsel_lint.relations.propose import rates, thresholds
from colsel_lint.relations.propose.choices import _equal_rows


@threshold("choices.FLOAT_SLACK", yes=1.007, no=1.014)
def test_a_rounded_choice_may_be_barely_more_than_half_a_step_from_its_option(value, expected):
    z = random().uniform(1, 9, ROWS).round(1)
    a = z + 0.05 * value * random(1).uniform(0.999, 1, ROWS)
    pool = pool_of(a=a, z=z)
    assert _equal_rows(pool, "z", [pool.term("a")], np.arange(ROWS)).all() == expected


@threshold("rates.BETWEEN_SHARE", yes=0.08, no=0.035)
def test_a_second_rate_must_apply_to_enough_rows(value, expected):
    (a,) = amounts(1)
    is_reduced = first_rows(value * 400, rows=400)
    z = (a * np.where(is_reduced, 1.07, 1.19)).round(3)
    assert bool(formulas_of(rates.rates, a=a, kind=labels(is_reduced), z=z)) == expected


@threshold("rates.ROUNDING_ERRORS", yes=1.07, no=1.14)
def test_a_round_fee_is_tried_if_the_rows_miss_it_by_about_half_a_step(monkeypatch, value, expected):
    fits = count_calls(monkeypatch, rates, "fit_equation")
    z, kind = amounts(1, ROWS)[0].round(2), np.arange(ROWS) % 2
    pool = pool_of(a=z - (2 + kind + 0.005 * value), kind=labels(kind), z=z)
    rates._fit(pool, rates.Guess("z", pool.term("a"), is_rate=False), "kind")
    ((_, _, (_, fees)),) = fits
    assert ([fee.value for _, fee in fees.entries] == [2, 3]) == expected


@threshold("thresholds.MOST_PARTNERS", yes=4, no=5)
def test_a_flag_is_tried_on_all_its_partners_if_they_are_few(monkeypatch, value, expected):
    fits = count_calls(monkeypatch, thresholds, "_fit_thresholds")
    parts = normals(value, ROWS)
    attempts(thresholds.thresholds, **numbered(parts), z=parts.sum(axis=0) > 0)
    ((_, _, partners),) = fits
    assert (len(partners) == value) == expected


@threshold("bins.ON_THE_CUT", yes=0.07, no=0.14)
def test_two_conditions_may_have_a_few_exceptions(value, expected):
    """The exceptions are that share of the rows outside the conditions. They come after the rows that are tried."""
    a, b = amounts(2, rows=8_000)
    z = (a > 1.3) & (b > 1.8)
    exceptions = round(value * np.count_nonzero(~z))
    z[np.flatnonzero(z)[-exceptions:]] = False
    assert bool(proposed(thresholds.thresholds, **as_sampled({"a": a, "b": b, "z": z}))) == expected
