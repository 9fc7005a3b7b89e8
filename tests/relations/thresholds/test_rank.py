"""What counts as an exact linear dependency, and what as rounding error."""

import numpy as np
import pandas as pd
import pytest
from relations.thresholds.probes import ROWS, case, first_rows, normals, table_of, threshold, uncorrelated
from search_samples import count_calls

import colsel_lint
from colsel_lint.collinearity import table_design
from colsel_lint.collinearity.cross_products import DesignLayout
from colsel_lint.collinearity.rank import basis_from_factor, basis_from_gram


def basis_of_sum(unexplained):
    """Of two columns and their sum, which has that share of its variance of its own."""
    a, b, error = uncorrelated(3)
    columns = {"a": a, "b": b, "z": a + b + (2 * unexplained) ** 0.5 * error}
    return table_design.Design(table_of(columns), list(columns)).factorise(columns).basis


@threshold("rank.GRAM_FLOOR", yes=0.7e-9, no=1.4e-9)
def test_correlations_show_a_column_as_aliased_if_little_of_it_is_unexplained(value, expected):
    r = (1 - value) ** 0.5
    assert (basis_from_gram(np.array([[1, r], [r, 1]])).aliased.tolist() == [1]) == expected


@threshold("rank.QR_FLOOR", yes=0.7e-25, no=1.4e-25)
def test_the_columns_themselves_resolve_far_less(value, expected):
    factor = np.array([[1, 1], [0, value**0.5]])
    assert (basis_from_factor(factor).aliased.tolist() == [1]) == expected


@threshold("table_design.EXACT_RESIDUAL", yes=0.7e-20, no=1.4e-20)
def test_a_dependency_among_numbers_must_also_hold_on_the_rows(value, expected):
    assert (basis_of_sum(unexplained=value).aliased.tolist() == [2]) == expected


@threshold("rank.UNSTABLE_VIF", yes=1.4e5, no=0.7e5)
def test_a_huge_vif_is_computed_from_the_columns_themselves(monkeypatch, value, expected):
    decompositions = count_calls(monkeypatch, table_design, "basis_from_factor")
    assert basis_of_sum(unexplained=1 / value).highest_vif == pytest.approx(value + 1, rel=1e-9)
    assert bool(decompositions) == expected


@threshold("rank.LEAST_COEFFICIENT", yes=1.4e-6, no=0.7e-6)
def test_a_column_with_a_tiny_coefficient_is_no_part_of_a_dependency(value, expected):
    a, b = np.eye(2)
    (dependency,) = basis_from_factor(np.column_stack([a, b, b + value * a])).dependencies
    assert (0 in dependency) == expected


@threshold("rank.COEFFICIENT_ERROR", yes=1.4e-5, no=0.7e-5)
def test_a_column_with_a_huge_vif_needs_a_larger_coefficient(value, expected):
    a, difference, b = np.eye(3)
    twin = a + 1e-6 * difference
    (dependency,) = basis_from_factor(np.column_stack([a, twin, b, b + value * a])).dependencies
    assert (0 in dependency) == expected


@threshold("stored_design.SINGULAR_STEP", yes=1.4e-7, no=3.1e-7)
def test_a_sum_that_is_rounded_very_finely_has_no_finite_vif(value, expected):
    """The columns have six decimals, and that step is the share `value` of the sum's spread."""
    a, b = normals(2, ROWS) * 1e-6 / value / 2**0.5
    frame = pd.DataFrame({"a": a, "b": b, "total": a + b}).round(6)
    *_, total = colsel_lint.check(frame).tables[0].columns
    assert (total.vif is None) == expected


@pytest.mark.parametrize("largest", [case("cross_products.CHUNK_ROWS", 63), case("cross_products.SMALL_RANGE", 127)])
def test_the_cross_products_of_whole_numbers_are_exact(largest):
    """The column is centred at 0. Its squares add up to an odd number, which 32 bits would round if it were larger."""
    counts = largest * first_rows(8_191, rows=30_000)
    table = table_of({"count": counts})
    assert DesignLayout(table, ["count"], []).cross_products(table)[1, 1] == counts @ counts
