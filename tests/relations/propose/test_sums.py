"""Sums and products."""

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
    searched,
    sides,
    with_typos,
)

from colsel_lint.relations.propose import power_laws as power_law_module
from colsel_lint.relations.propose.power_laws import _without_powers, power_laws
from colsel_lint.relations.propose.sums import _SumSearch, _with_enough_rows, sums
from colsel_lint.stats.arrays import unit_rows


def most_parts(**columns):
    return max((len(one.sources) for one in proposed(sums, **columns)), default=0)


@pytest.mark.parametrize(("parts", "others", "rows"), [(90, 0, 1_500), (12, 450, 600), (4, 0, 12)])
def test_long_sums_in_wide_and_in_short_tables(parts, others, rows):
    values = amounts(parts + others, rows)
    with np.errstate(all="ignore"):
        first = next(filter(any, sums(scope_of(**numbered(values), z=values[:parts].sum(axis=0)))))
    assert len(first[0].sources) == parts


def test_wild_typos_do_not_hide_a_sum_from_the_screen():
    values = amounts(30)
    assert most_parts(**numbered(values), z=values[:3].sum(axis=0) * np.where(np.arange(400) % 16, 1, 1_000)) == 3


@pytest.mark.parametrize(("present", "is_found"), [(0.4, True), (0.2, False)])
def test_a_part_must_leave_a_third_of_the_rows(present, is_found):
    a, b, c = amounts(3)
    some = np.where(np.arange(400) < 400 * present, c, np.nan)
    assert ("c" in _with_enough_rows(pool_of(a=a, c=some, z=a + b + c), "z", ["a", "c"])) == is_found


@sides(0.6, 0.8)
def test_a_column_with_many_missing_values_is_tried_without_a_nomination(value, expected):
    a, b, c = amounts(3)
    assert bool(attempts(sums, a=a, b=b, c=np.where(np.arange(400) < 400 * value, c, np.nan))) == expected


@sides(0.26, 0.14)
def test_a_column_is_nominated_if_others_explain_a_fifth_of_it(value, expected):
    a, b, errors = random().normal(size=(3, 2_000))
    assert bool(attempts(sums, a=a, b=b, z=(a + b) * (value / 2) ** 0.5 + errors * (1 - value) ** 0.5)) == expected


def test_a_rare_part_is_added_beside_typos():
    a, b, c = amounts(3, 3_000)
    fee = c * (np.arange(3_000) % 300 == 299)
    assert "a + b + fee" in formulas_of(sums, a=a, b=b, fee=fee, z=with_typos(a + b + fee, 0.04))


def test_a_total_may_count_answers():
    answers = random().integers(2, size=(4, 200))
    (equation,) = searched(**numbered(map(labels, answers)), z=answers.sum(axis=0)).relations
    assert (equation.left, equation.coefficients, equation.is_linear) == ("z", (1, 1, 1, 1), True)


def test_a_price_list_of_answers_is_no_sum():
    answers = random().integers(2, size=(3, 200))
    assert not proposed(sums, **numbered(map(labels, answers)), z=[5, 20, 3] @ answers)


@sides(5, 6)
def test_a_product_has_at_most_five_factors(value, expected):
    factors = amounts(value)
    assert bool(proposed(power_laws, **numbered(factors), z=factors.prod(axis=0))) == expected


@sides(0.006, 0.012)
def test_exponents_are_fitted_only_where_the_logarithms_fit_closely(monkeypatch, value, expected):
    snaps = count_calls(monkeypatch, power_law_module, "_fit_powers")
    a, b = amounts(2)
    z = a**0.425 * b**0.725
    attempts(power_laws, a=a, b=b, z=z * np.exp(noise(value * np.log(z).std())))
    assert next(is_close for _, left, _, _, is_close in snaps if left == "z") == expected


@sides(0.15, 0.08)
def test_the_root_of_a_signed_column_is_that_of_its_absolute_value(value, expected):
    a, b = amounts(2)
    signs = np.where(np.arange(400) < 400 * value, -1, 1)
    assert any("|a|" in one.right.text() for one in proposed(power_laws, a=signs * a, b=b, z=a**0.5 * b)) == expected


def test_a_square_does_not_stand_in_for_its_column():
    a, b = amounts(2)
    assert all("_squared" not in one.sources for one in proposed(power_laws, a=a, _squared=a**2, b=b, z=a * b))


def test_two_ratios_with_one_denominator_are_each_stated_plainly():
    bats = random().integers(50, 600, 400)
    hits = random(1).binomial(bats, 0.25)
    bases = hits + random(2).binomial(hits, 0.5)
    found = searched(bats=bats, hits=hits, bases=bases, mean=(hits / bats).round(3), slugging=(bases / bats).round(3))
    assert sorted(one.right.text() for one in found.relations) == ["bases / bats", "hits / bats"]


@sides(0.25, 0.55)
def test_missing_parts_are_sought_only_for_a_promising_fit(value, expected):
    a, b = random().normal(size=(2, 400))
    scope = scope_of(a=a, b=b, z=(1 - value**2) ** 0.5 * a + value * b)
    assert (_SumSearch(scope, scope.names).fewest_parts("z", ["a"])[0] == ["a", "b"]) == expected


@sides(0.009, 0.02)
def test_a_sum_is_all_but_exact_within_a_seventieth_of_the_spread(value, expected):
    a, b = random().normal(size=(2, 400))
    scope = scope_of(a=a, b=b, z=a + b + noise(value * 2**0.5))
    assert _SumSearch(scope, scope.names).fewest_parts("z", ["a", "b"]) == (["a", "b"], expected)


@sides(4, 6)
def test_ever_smaller_parts_are_added_in_five_rounds(value, expected):
    parts = random().normal(size=(value + 1, 400)) * 0.05 ** np.arange(value + 1)[:, None]
    scope = scope_of(**numbered(parts), z=parts.sum(axis=0))
    assert bool(_SumSearch(scope, scope.names).fewest_parts("z", ["c000"])[0]) == expected


@sides(34, 30)
def test_a_rare_part_is_unusual_hardly_anywhere_but_on_the_failing_rows(value, expected):
    rows = 1_000
    scope = scope_of(fee=amounts(1, rows)[0] * (np.arange(rows) < 40))
    unusual = np.flatnonzero(scope.pool["fee"])
    failing = np.isin(np.arange(rows), unusual[:value])
    assert bool(_SumSearch(scope, scope.names)._unusual_where(np.arange(rows), failing)) == expected


def test_twelve_rare_parts_are_added_at_once():
    scope = scope_of(**numbered(np.eye(30, 200)))
    assert len(_SumSearch(scope, scope.names)._unusual_where(np.arange(200), np.ones(200, bool))) == 12


@sides(0.001, 0.0017)
def test_a_power_is_told_by_its_logarithm(value, expected):
    logs = np.array([noise(1), 2 * noise(1) + noise(2 * value, seed=2)])
    pool = pool_of(a=np.exp(logs[0]), b=np.exp(logs[1]))
    assert (len(_without_powers(pool, ["a", "b"], unit_rows(logs))[0]) == 1) == expected
