"""Which partners and which earlier drops a high VIF is put down to, and the evidence for it."""

from statistics import NormalDist

import numpy as np
import pytest
from relations.thresholds.probes import ROWS, inflated_by_many, mixed, says, table_of, threshold, uncorrelated

from colsel_lint.collinearity.belsley import vif_interval
from colsel_lint.collinearity.rank import basis_from_gram
from colsel_lint.collinearity.vif import Inflation, Vif
from colsel_lint.plan.roles import Roles
from colsel_lint.relations.measurements import Measurements


def correlations_with(shares):
    """Of a first column with uncorrelated others, which explain these shares of its variance."""
    correlations = np.eye(len(shares) + 1)
    correlations[0, 1:] = correlations[1:, 0] = np.sqrt(shares)
    return correlations


def inflation_of(correlations, terms=None, reported=None):
    """By default, the first column is `z` and the others are `p1`, `p2` and so on."""
    terms = terms or {"z": [0]} | {f"p{place}": [place] for place in range(1, len(correlations))}
    return Inflation(correlations, basis_from_gram(correlations).inverse, terms, ROWS, reported)


def partners_of_z(shares, terms=None):
    inflation = inflation_of(correlations_with(shares), terms)
    return inflation.partners(inflation.vifs()["z"])


@threshold("vif.MOST_PARTNERS", yes=12, no=13)
def test_all_partners_are_named_if_they_are_few(value, expected):
    partners, _ = partners_of_z([0.999 / value] * value)
    assert (len(partners) == value) == expected


@threshold("vif.MOST_PARTNER_COLUMNS", yes=80, no=81)
def test_all_dummies_of_a_partner_count_unless_they_are_very_many(value, expected):
    _, explained = partners_of_z([0.999 / value] * value, terms={"z": [0], "factor": range(1, value + 1)})
    assert (explained == pytest.approx(0.999)) == expected


@threshold("vif.PARTNERS_POWER", yes=0.014, no=0.007)
def test_a_second_partner_is_named_if_the_first_gives_too_little_of_a_vif_of_100(value, expected):
    partners, _ = partners_of_z([0.99 - value, value])
    assert ("p2" in partners) == expected


@threshold("vif.DECIMALS", yes=1e-9, no=1e-14)
def test_the_stronger_partner_comes_first_unless_it_leads_by_float_error(value, expected):
    partners, _ = partners_of_z([0.48, 0.48 + value])
    assert (partners[0] == "p2") == expected


@threshold("vif_findings.WELL_EXPLAINED", yes=15, no=22)
def test_partners_that_explain_little_are_only_the_main_ones_of_many(value, expected):
    assert says("it moves with p", inflated_by_many(value, error=0.25)) == expected


@threshold("vif.NOTABLE_FALL", yes=10.4, no=10.7)
def test_a_vif_of_10_is_given_as_in_the_table_of_columns_if_that_is_barely_higher(value, expected):
    inflation = inflation_of(correlations_with([0.9]), reported={"z": value})
    assert (inflation.vifs()["z"].value == value) == expected


@threshold("vif.BELSLEY_WIDTH", yes=400, no=401)
def test_unrelated_columns_raise_the_condition_index_unless_the_design_is_wide(value, expected):
    """The pair alone has the index √(1.99 / 0.01), or about 14."""
    correlations = np.zeros((value, value))
    correlations[:2, :2], correlations[2:, 2:] = 0.99, 0.5
    np.fill_diagonal(correlations, 1)
    cause = next(inflation_of(correlations).causes(10, dispensable=lambda name: 0))
    assert (cause.condition_index > 15) == expected


@threshold("belsley.FARTHEST_BOUND", yes=2.645, no=2.65)
def test_a_very_distant_bound_is_given_as_infinite(value, expected):
    """On three rows, the bound grows without limit as the level nears 2.67 standard deviations."""
    _, high = vif_interval(10, rows=3, others=1, level=2 * NormalDist().cdf(value) - 1)
    assert (high < np.inf) == expected


def bearing_on_z(columns, fall):
    """The columns that are named if the VIF of `z` falls by that share without all the others."""
    stored = Measurements(table_of(columns), Roles()).stored
    lower = stored.vifs["z"] * (1 - fall)
    vif = Vif("z", value=lower, df=1, worst=lower, rows=ROWS, others=0)
    return stored.bearing_on(vif, without=columns.keys() - {"z"}, partners=())


@threshold("stored_design.SAME_VALUE", yes=1.4e-9, no=0.7e-9)
def test_a_drop_is_named_only_if_the_vif_has_changed(value, expected):
    z, error = uncorrelated(2)
    assert bool(bearing_on_z({"z": z, "a": mixed(0.8, z, error)}, fall=value)) == expected


@threshold("stored_design.NOTABLE_CORRELATION", yes=0.5, no=0.3)
def test_a_second_drop_is_named_if_its_correlation_is_comparable(value, expected):
    z, of_a, of_b = uncorrelated(3)
    columns = {"z": z, "a": mixed(0.8, z, of_a), "b": mixed(value, z, of_b)}
    assert ("b" in bearing_on_z(columns, fall=0.5)) == expected
