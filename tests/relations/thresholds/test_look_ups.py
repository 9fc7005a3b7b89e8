"""Whether the exceptions of a look-up are typos, or show that its columns are only associated."""

import numpy as np
from relations.thresholds.probes import ROWS, first_rows, says, spoilt, threshold
from search_samples import labels, pool_of, random

from colsel_lint.relations.mapping import look_up
from colsel_lint.relations.propose import categories
from colsel_lint.relations.score import score


def has_look_up(fine, coarse):
    return says("^warning z (is|follows)", {"fine": labels(fine), "z": labels(coarse)})


@threshold("score.LEAST_EXPLAINED", yes=0.08, no=0.14)
def test_a_look_up_must_save_most_of_the_column_after_paying_for_its_exceptions(value, expected):
    fine = random(3).integers(8, size=ROWS)
    clean = pool_of(fine=fine, z=fine % 4)
    lookup = look_up(clean.rows, "z", [clean.term("fine")])
    assert bool(score(lookup, pool_of(fine=fine, z=spoilt(fine % 4, value)), searched=2)) == expected


@threshold("mapping.ROWS_TO_SHOW_TYPOS", yes=46, no=84)
def test_typos_can_be_shown_only_with_enough_rows_for_each_level(value, expected):
    fine = random(3).integers(value, size=ROWS)
    assert has_look_up(fine, spoilt(fine % 4, 0.04)) == expected


def with_crowded_exceptions(exceptions, rows, levels):
    """A key and its look-up, all of whose exceptions lie in one level."""
    fine = np.arange(rows) % levels
    is_wrong = (fine == 0) & first_rows(levels * exceptions, rows)
    return fine, np.where(is_wrong, 1, fine % 2)


@threshold("mapping.FEWEST_WITH_EXCEPTIONS", yes=115, no=56)
def test_a_short_table_may_have_no_exception(value, expected):
    assert has_look_up(*with_crowded_exceptions(1, rows=value, levels=4)) == expected


@threshold("mapping.MOST_UNCHECKED_TYPOS", yes=8, no=13)
def test_very_few_exceptions_are_typos_wherever_they_lie(value, expected):
    assert has_look_up(*with_crowded_exceptions(value, rows=2_000, levels=4)) == expected


@threshold("typos.LEAST_SAVING", yes=4, no=5)
def test_a_few_typos_may_meet_in_one_level_by_chance(value, expected):
    assert has_look_up(*with_crowded_exceptions(value, rows=160, levels=8)) == expected


@threshold("typos.LEAST_SAVED_SHARE", yes=3.9, no=7.3)
def test_the_typos_of_a_long_table_may_be_somewhat_uneven(value, expected):
    """Half of the levels fail `value` times as often as the rest."""
    place_in_level, fine = np.divmod(np.arange(8_000), 8)
    rates = 0.1 / (1 + value) * np.where(fine < 4, value, 1)
    is_wrong = place_in_level < 1_000 * rates
    assert has_look_up(fine, (fine + is_wrong) % 4) == expected


@threshold("mapping.MOST_MIXED_ENTRIES", yes=8, no=14)
def test_an_association_is_a_note_if_few_of_its_levels_are_ambiguous(value, expected):
    fine = np.arange(4_000) % 40
    is_wrong = (fine < value) & first_rows(6_000 / value, rows=4_000)
    coarse = np.where(is_wrong, 4, fine % 4)
    assert says("at all but", {"fine": labels(fine), "z": labels(coarse)}) == expected


def panel(units, changed_share):
    """A flag that most units keep throughout, and a second one that marks its changes in the others."""
    unit = np.arange(units).repeat(100)
    marker = np.resize(first_rows(45, 100), len(unit))
    changes = unit < units * changed_share / 0.45
    left = np.where(changes, marker, unit % 2)
    pool = pool_of(unit=unit.astype(str), marker=1 * marker, z=left)
    return pool, look_up(pool.rows, "z", [pool.term("unit"), pool.term("marker")])


@threshold("categories.FEWEST_UNITS", yes=12, no=8)
def test_only_a_key_with_many_levels_marks_units(value, expected):
    assert categories._patches_attribute(*panel(value, 0.1)) == expected


@threshold("categories.MOST_CHANGED", yes=0.15, no=0.3)
def test_a_second_key_only_patches_an_attribute_that_seldom_changes(value, expected):
    assert categories._patches_attribute(*panel(30, value)) == expected
