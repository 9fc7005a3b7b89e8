"""Look-ups, bins and thresholds."""

from dataclasses import replace

import numpy as np
import pytest
from search_samples import amounts, attempts, count_calls, labels, noise, numbered, pool_of, proposed, random, sides

from colsel_lint.relations.propose import thresholds as threshold_module
from colsel_lint.relations.propose.bins import fit_bins
from colsel_lint.relations.propose.categories import fixed_by_two, nested
from colsel_lint.relations.propose.thresholds import thresholds


def two_keys(rows=400):
    return random().integers(3, size=(2, rows))


def test_the_top_of_a_deep_hierarchy_is_tried_with_six_keys():
    z, *finer = random().integers(20, size=(10, 600))
    levels = numbered(labels(20 * z + own % 2) for own in finer)
    assert len([one for one in proposed(nested, **levels, z=labels(z)) if one.left == "z"]) == 6


@sides(140, 160)
def test_pairs_of_keys_are_tried_among_at_most_150(value, expected):
    keys = random().integers(3, size=(value, 150))
    assert bool(proposed(fixed_by_two, **numbered(keys), z=(keys[0] + keys[1]) % 3)) == expected


@sides(0.7, 0.5)
def test_two_keys_must_give_most_of_the_column(value, expected):
    a, b = two_keys()
    some = np.where(np.arange(400) < 400 * value, a, np.nan)
    assert any(one.left == "z" for one in proposed(fixed_by_two, a=some, b=b, z=(a + b) % 3)) == expected


@sides(0.2, 0.09)
def test_the_second_key_must_remove_most_exceptions(value, expected):
    a, b, typo = random().random((3, 4_000)) < [[0.5], [value], [0.04]]
    assert any(one.left == "z" for one in proposed(fixed_by_two, a=a, b=b, z=a ^ b ^ typo)) == expected


@sides(7, 3.5)
def test_a_column_with_one_very_common_value_is_no_unit(value, expected):
    """Ten measurements that repeat are only ten points, unless their rows are too uneven to be one for each unit."""
    codes = np.append(np.arange(180) % 9 + 1, np.zeros(round(180 * value / (10 - value)), int))
    random().shuffle(codes)
    assert bool(proposed(nested, x=codes * 0.37, z=labels(codes > 4))) == expected


def bins_of(x, z):
    pool = pool_of(x=x, z=z)
    return fit_bins(pool, "z", pool.term("x"))


@sides(4, 5)
def test_a_level_may_recur_twice(value, expected):
    x = amounts(1)[0]
    assert bool(bins_of(x, ((x - 1) * value // 9) % 2)) == expected


@sides(44, 36)
def test_bins_need_ten_rows_each(value, expected):
    assert bool(bins_of(np.arange(value) * 0.37, np.arange(value) * 4 // value)) == expected


@pytest.mark.parametrize(("rows", "run", "is_bin"), [(400, 9, True), (400, 6, False), (50, 6, True), (50, 3, False)])
def test_a_short_run_is_typos_and_no_bin(rows, run, is_bin):
    place = np.arange(rows)
    bins = bins_of(place * 0.37, (place < rows / 2) | (place >= rows - run))
    assert (bins is not None and len(bins.cuts) == 2) == is_bin


def cut_through_sum(rows=600, levels=2, typos=0, gap=0.0):
    a, b = amounts(2, rows)
    kept = np.abs(a + b - 11) > gap / 2
    z = np.digitize(a + b, np.linspace(6, 16, levels + 1)[1:-1])
    z[:typos] = 1 - z[:typos]
    return {"a": a[kept], "b": b[kept], "z": z[kept]}


@sides(70, 50)
def test_a_cut_through_a_formula_needs_sixty_rows(value, expected):
    assert bool(attempts(thresholds, **cut_through_sum(rows=value))) == expected


@sides(450, 350)
def test_it_needs_more_rows_to_have_exceptions(value, expected):
    assert bool(proposed(thresholds, **cut_through_sum(rows=value, typos=1))) == expected


@sides(6, 7)
def test_it_gives_at_most_six_grades(value, expected):
    assert bool(proposed(thresholds, **cut_through_sum(levels=value))) == expected


@sides(0.7, 1.4)
def test_a_wide_gap_shows_distinct_classes(value, expected):
    assert bool(proposed(thresholds, **cut_through_sum(gap=value))) == expected


@sides(27, 50)
def test_bins_are_fitted_up_to_the_disorder_that_typos_give(monkeypatch, value, expected):
    fits = count_calls(monkeypatch, threshold_module, "fit_bins")
    attempts(thresholds, **cut_through_sum(typos=value))
    assert len(fits) == 3 * expected


@sides(3, 8)
def test_two_conditions_are_not_sought_for_a_noisy_class(monkeypatch, value, expected):
    searches = count_calls(monkeypatch, threshold_module, "_two_conditions")
    a, b = amounts(2, 600)
    attempts(thresholds, a=a, b=b, z=a + b + noise(value, 600) > 11)
    assert bool(searches) == expected


def test_two_conditions_on_two_columns_each():
    a, b, c, d = amounts(4, 3_000)
    found = proposed(thresholds, a=a, b=b, c=c, d=d, z=(a + b > 9) & (c - d < 2))
    assert {"a + b > 9", "c − d < 2"} in [{key.text() for key in one.keys} for one in found]


@sides(8, 12)
def test_a_cut_between_values_that_differ_only_by_float_error_is_no_definition(value, expected):
    x = amounts(1)[0]
    bins = replace(bins_of(x, x > 5), cuts=(round(np.pi, value),))
    assert threshold_module._is_definition(bins) == expected


@sides(60, 12)
def test_attributes_of_a_few_patients_may_match_by_chance(value, expected):
    patient = np.arange(600) % value
    ward, sex = labels(patient % 4), labels(patient % 2)
    found = proposed(nested, patient_id=labels(patient), ward=ward, z=sex)
    assert any(one.sources == ("ward",) for one in found) == expected


@sides(15, 30)
def test_many_whole_numbers_are_a_key_only_if_they_fit_almost_all_rows(value, expected):
    code = np.arange(4_000) % 100
    z = random().integers(3, size=100)[code]
    z[:value] = (z[:value] + 1) % 3
    assert bool(proposed(nested, code=code, z=labels(z))) == expected
