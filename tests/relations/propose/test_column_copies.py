"""Copies in other units, and parts of dates."""

import numpy as np
import pandas as pd
from search_samples import amounts, attempts, formulas_of, noise, numbered, random, searched, sides

from colsel_lint.relations.propose.column_copies import date_parts, rescaled

DATES = pd.Series(pd.date_range("2015-01-01", periods=400, freq="5D"))


@sides(0.38, 0.54)
def test_a_coarsely_rounded_copy_is_tried_down_to_a_correlation_of_099(value, expected):
    a = noise(1, 2_000)
    assert bool(attempts(rescaled, a=a, z=(a / value).round())) == expected


@sides(0.0037, 0.0055)
def test_unrounded_columns_must_correlate_as_closely_as_the_screen_can_tell(value, expected):
    a = noise(1)
    assert bool(attempts(rescaled, a=a, z=a + noise(value, seed=2))) == expected


def test_three_originals_are_tried_for_a_column():
    close = noise(1) + random(2).normal(0, 0.001, (7, 400))
    assert len(attempts(rescaled, **numbered(close))) == 1 + 2 + 3 * 4


def test_a_chain_of_copies_is_stated_with_its_round_constants():
    net = random().lognormal(4, 0.6, 900).round(2)
    total = (net + (0.0825 * net).round(2)).round(2)
    found = searched(net=net, tax=(total - net).round(2), total=total, fee=(0.029 * total + 0.3).round(2))
    assert "0.029 × total + 0.3" in [one.right.text() for one in found.relations]


@sides(0.2, 0.4)
def test_a_part_of_a_date_is_tried_despite_wrong_rows(value, expected):
    weekdays = DATES.dt.day_of_week.to_numpy()
    wrong = np.where(np.arange(400) < 400 * value, random().permutation(weekdays), weekdays)
    assert bool(attempts(date_parts, date=DATES, z=wrong)) == expected


def test_many_trends_do_not_hide_the_year():
    trends = numbered(np.arange(400) / 20 + amounts(70))
    found = searched(**trends, date=DATES, year=DATES.dt.year)
    assert [one.right.text() for one in found.relations if one.left == "year"] == ["year(date)"]


def test_a_month_counted_from_zero():
    assert "month(date) − 1" in formulas_of(date_parts, date=DATES, z=DATES.dt.month - 1)
