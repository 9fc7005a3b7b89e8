"""The bounds on chance, against SciPy's exact tails."""

import math

import pytest
from scipy import stats
from search_samples import sides

from colsel_lint.stats import chance


@pytest.mark.parametrize(("share", "expected", "trials"), [(0.5, 0.1, 40), (1.0, 0.3, 12), (0.95, 0.5, 200)])
def test_the_evidence_of_a_share_is_never_overstated(share, expected, trials):
    exact = -stats.binom.logsf(round(share * trials) - 1, trials, expected)
    assert exact - 4 <= chance.of_share(share, expected, trials) <= exact + 1e-9


@pytest.mark.parametrize(("vif", "rows", "others"), [(10, 30, 5), (50, 110, 99), (3, 200, 20)])
def test_the_evidence_of_a_vif_is_never_overstated(vif, rows, others):
    exact = -math.log(stats.beta.sf(1 - 1 / vif, others / 2, (rows - 1 - others) / 2))
    assert exact - 4 <= chance.of_vif(vif, rows, others) <= exact


@sides(0.0008, 0.0012)
def test_chance_may_pass_in_one_table_of_a_thousand(value, expected):
    assert chance.clears_floor(-math.log(value / 50), rows=100, candidates=50) == expected


@sides(8, 7)
def test_a_few_rows_are_never_enough(value, expected):
    assert chance.clears_floor(math.inf, rows=value, candidates=1) == expected
