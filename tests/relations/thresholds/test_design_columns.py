"""Which columns enter the design for VIFs."""

from unittest.mock import Mock

import numpy as np
import pandas as pd
from relations.thresholds.probes import ROWS, as_sampled, first_rows, table_of, threshold, uncorrelated
from search_samples import amounts, labels, numbered

from colsel_lint.collinearity.cross_products import DesignLayout
from colsel_lint.collinearity.design_columns import too_many_levels
from colsel_lint.collinearity.table_design import Design


def is_in_design(name, columns):
    return name in Design(table_of(columns), list(columns)).terms


def factors(count, levels, rows):
    factor = pd.Categorical(labels(np.arange(rows) % levels))
    return numbered([factor] * count)


def all_stay(columns, number_count=0):
    return not too_many_levels(table_of(columns), list(columns), number_count)


@threshold("design_columns.LEAST_COMPLETE_SHARE", yes=0.15, no=0.25)
def test_a_number_must_leave_most_rows_complete(value, expected):
    a, z = amounts(2, ROWS)
    assert is_in_design("z", {"a": a, "z": np.where(first_rows(value * ROWS), np.nan, z)}) == expected


@threshold("design_columns.MOST_DUMMIES_OF_FACTOR", yes=201, no=202)
def test_a_factor_may_have_only_so_many_levels(value, expected):
    assert all_stay(factors(1, levels=value, rows=3_000)) == expected


@threshold("design_columns.MOST_DUMMIES", yes=20, no=21)
def test_all_factors_together_may_have_only_so_many_levels(value, expected):
    assert all_stay(factors(value, levels=101, rows=1_100)) == expected


@threshold("design_columns.ROWS_PER_DUMMY", yes=310, no=290)
def test_in_a_crowded_design_a_factor_needs_enough_rows_for_each_level(value, expected):
    assert all_stay(factors(1, levels=31, rows=value), number_count=200) == expected


@threshold("design_columns.FEW_DUMMIES", yes=11, no=12)
def test_a_factor_with_few_levels_stays_even_in_a_crowded_design(value, expected):
    assert all_stay(factors(1, levels=value, rows=60), number_count=40) == expected


@threshold("table_design.MOST_WIDTH", yes=599, no=600)
def test_a_very_wide_design_is_not_computed(monkeypatch, value, expected):
    """The cross-products would take many seconds, so they are replaced by those of a table without complete rows."""
    cross_products = Mock(return_value=np.zeros((1, 1)))
    monkeypatch.setattr(DesignLayout, "cross_products", cross_products)
    columns = factors(value, levels=11, rows=6_001)
    Design(table_of(columns), list(columns))
    assert cross_products.called == expected


@threshold("table_design.LEAST_VARIATION", yes=1.2e-6, no=0.8e-6)
def test_a_number_must_vary_by_more_than_rounding_error_on_the_complete_rows(value, expected):
    """The first sampled rows give the centre. They are incomplete, and lie far from the others."""
    a, variation = uncorrelated(2)
    is_incomplete = first_rows(100)
    columns = {"a": np.where(is_incomplete, np.nan, a), "z": np.where(is_incomplete, 0, 1 + value * variation)}
    assert is_in_design("z", as_sampled(columns)) == expected
