"""Which correlated pairs are measured, and in which order they come."""

import numpy as np
from colsel_lint.rules._shared.correlated_groups import group_pairs
from relations.thresholds.probes import ROWS, first_rows, mixed, table_of, threshold, uncorrelated
from search_samples import numbered, random

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.measurements import Measurements
from colsel_lint.relations.pairs import Pair
from colsel_lint.relations.pool_correlations import screen_correlations


def pair_search(columns):
    return Measurements(table_of(columns), Roles()).pairs


@threshold("pair_search.SHARED_MODE", yes=0.03, no=0.015)
def test_a_correlation_is_also_measured_without_shared_zeros_unless_they_are_rare(value, expected):
    """The columns are rounded, since one in which hardly any value repeats has no commonest value."""
    signal, error = uncorrelated(2)
    a, b = np.round([5 + signal, 5 + mixed(0.85, signal, error)], 3) * ~first_rows(value * ROWS)
    (pair,) = pair_search({"a": a, "b": b}).correlated(0.8)
    assert (pair.off_mode < 1) == expected


@threshold("pair_search.HIGHEST_TRIED", yes=9, no=10)
def test_the_highest_real_correlation_is_sought_behind_a_few_that_shared_zeros_make(value, expected):
    a, error, *others = uncorrelated(2 + 2 * value)
    is_used = np.repeat(random().random((value, ROWS)) < 0.5, 2, axis=0)
    columns = numbered((5 + np.array(others)) * is_used) | {"a": a, "b": mixed(0.75, a, error)}
    assert (pair_search(columns).highest([], threshold=0.98) is not None) == expected


@threshold("pool_correlations.DECIMALS", yes=1e-3, no=1e-6)
def test_the_screen_puts_the_stronger_partner_first_unless_it_leads_by_float_error(value, expected):
    z, of_a, of_b = np.eye(3, 20)
    units = np.array([mixed(0.9, z, of_a), mixed(0.9 + value, z, of_b), z], np.float32)
    screened = screen_correlations("abz", units, units, np.ones(units.shape, bool), least=0.7, only_first=False)
    assert (list(screened.strong["z"]) == ["b", "a"]) == expected


@threshold("correlated_groups.COMPARED_DECIMALS", yes=1e-6, no=1e-12)
def test_a_finding_puts_the_closer_pair_first_unless_it_leads_by_float_error(value, expected):
    first = Pair(("a", "b"), ROWS, share=1.0, pearson=0.99, spearman=0.9, spearman_rows=ROWS)
    closer = first._replace(columns=("a", "c"), pearson=0.99 + value)
    (group,) = group_pairs([first, closer])
    assert (group.pairs[0] == closer) == expected
