"""Nominates the keys by which a feature may hold a statistic of the target. It needs only the sample."""

from collections.abc import Iterator, Sequence
from itertools import combinations, compress
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import correlations
from colsel_lint.leaks.keys import (
    DATE_UNITS,
    Key,
    KeyColumn,
    KeyPart,
    grouping_columns,
    key_columns,
    key_values,
    pairs_within_groups,
)
from colsel_lint.leaks.target import MOST_CLASSES, Target
from colsel_lint.stats.arrays import Floats, Indices, Mask

FEWEST_GROUP_ROWS = 1.5  # on average, as a random row finds it
MOST_KEYS = 40
MOST_FLAGS = 8  # keys with two values; a table may hold thousands of dummies
MOST_DATES = 2
PAIRS = 160  # of rows from one group
FEWEST_PAIRS = 10
SAME_IN_GROUP = 0.9  # the share of pairs that must agree; a few groups may have been filled in otherwise
SAME_BY_CHANCE = 0.9  # a feature that is this often equal between any two rows shows nothing
SAME_COLUMN = 0.9999  # the correlation of a feature that is only the key in another unit
DISCORDANT = 0.03  # pairs that the feature orders against the rest, as a share of those
ORDERED_PAIRS = 0.5  # of the pairs with different targets; rounding ties the others
PROFILED_ROWS = 1_024
FEW_VALUES = 0.7  # distinct values per profiled row, below which a feature may be a statistic by group
LEAST_DEVIATIONS = 3  # of its correlation with the target
CALIBRATED_BIAS = 0.25  # standard deviations of the target
CALIBRATED_SLOPE = 0.7
MOST_SUSPECTS = 8
MOST_PARTS = 4  # are combined in pairs and triples
LEAST_ENRICHMENT = 0.25  # of a key's part among rows with one value of the feature; other groups share values too


class Nominee(NamedTuple):
    """Features, as rows of the target's matrix, that may have been computed by this key."""

    key: Key
    constant: list[int]  # within each group
    ordered: list[int]  # like the target or against it, within each group
    probes: Indices  # positions in the sample
    is_keyless: bool = False  # the key is the one feature itself


class Suspect(NamedTuple):
    """A feature that looks like a target encoding, whatever its key."""

    row: int
    is_calibrated: bool  # it has the target's mean, and the target rises with it about one for one


def _suspects(target: Target, y: Floats) -> list[Suspect]:
    fractional = [row for row, name in enumerate(target.numbers) if _is_fractional(target, name)]
    if not fractional:
        return []
    ordered = np.sort(target.matrix[fractional, :PROFILED_ROWS], axis=1)
    distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
    rows = np.array(fractional)[(distinct > 2) & (distinct <= FEW_VALUES * ordered.shape[1])]
    if not len(rows):
        return []
    features = target.matrix[rows]
    correlation = correlations(features, y[None])[:, 0]
    slopes = correlation * np.nanstd(y) / np.nanstd(features, axis=1)
    is_calibrated = (np.abs(np.nanmean(features, axis=1) - np.nanmean(y)) < CALIBRATED_BIAS * np.nanstd(y)) & (
        slopes > CALIBRATED_SLOPE
    )
    likeliest = np.lexsort((-correlation, ~is_calibrated))
    likeliest = likeliest[correlation[likeliest] * np.sqrt(len(y)) >= LEAST_DEVIATIONS][:MOST_SUSPECTS]
    return [Suspect(int(rows[place]), bool(is_calibrated[place])) for place in likeliest]


def nominate(
    target: Target, profiles: Sequence[KeyColumn], panel_keys: Sequence[Key], outcomes: Sequence[Floats], skip: set[str]
) -> list[Nominee]:
    """No key first, for ranks among all rows. Then single columns, their combinations, and each suspect's own values.

    `outcomes` are the sampled target, or an indicator for each of its classes.
    """
    if not target.numbers or not outcomes:
        return []
    is_open = np.array([name not in skip for name in target.numbers])
    suspects = {one.row: one for y in outcomes for one in _suspects(target, y) if is_open[one.row]}
    overall = _screen(target, (), is_open)
    nominees = [overall] if overall else []
    if overall:
        is_open[overall.ordered] = False  # what follows the target among all rows does so within any group
    row_of = {name: row for row, name in enumerate(target.numbers)}
    for key in dict.fromkeys([*_keys(target, profiles, list(suspects)), *filter(None, panel_keys)]):
        is_outside = np.ones(len(is_open), bool)
        is_outside[[row_of[name] for name in key_columns(key) if name in row_of]] = False
        nominees += filter(None, [_screen(target, key, is_open & is_outside)])
    # A mean by group is also the mean over the rows that share its value, so the key need not be in the table.
    for row, suspect in suspects.items():
        if suspect.is_calibrated or target.is_sample_whole:
            own_values = _screen(
                target, (KeyPart(target.numbers[row]),), np.arange(len(is_open)) == row, is_keyless=True
            )
            nominees += [own_values._replace(constant=[row], ordered=[])] if own_values else []
    return nominees


def _keys(target: Target, profiles: Sequence[KeyColumn], suspects: Sequence[int]) -> list[Key]:
    grouping = grouping_columns(target, profiles, FEWEST_GROUP_ROWS, MOST_FLAGS)
    parts = [KeyPart(profile.name) for profile in grouping[:MOST_KEYS]]
    dates = [profile.name for profile in profiles if target.table.columns[profile.name].kind == "date"]
    parts += [KeyPart(name, unit) for name in dates[:MOST_DATES] for unit in DATE_UNITS]
    values = {part: part.values(target.sample.values) for part in parts}
    parts = [part for part in parts if _says_something_new(part, values)]
    combined = [key for row in suspects for key in _combinations(target.matrix[row], parts, values)]
    return [*((part,) for part in parts), *combined]


def _screen(target: Target, key: Key, is_open: Mask, is_keyless: bool = False) -> Nominee | None:
    """Compares pairs of rows from one group, for all features at once."""
    groups = key_values(key, target.sample.values, len(target.sample))
    one, other = pairs_within_groups(np.where(np.isnan(target.y), np.nan, groups), PAIRS)
    if len(one) < FEWEST_PAIRS:
        return None
    ours, theirs = target.matrix.take(one, axis=1), target.matrix.take(other, axis=1)
    differences = ours - theirs
    compared = np.count_nonzero(~np.isnan(differences), axis=1)
    same = np.count_nonzero(differences == 0, axis=1)
    same_by_chance = np.count_nonzero(ours == np.roll(theirs, 1, axis=1), axis=1)
    is_constant = (same >= SAME_IN_GROUP * compared) & (same_by_chance < SAME_BY_CHANCE * same)

    signs = differences * np.sign(target.y[one] - target.y[other])
    rising, falling = np.count_nonzero(signs > 0, axis=1), np.count_nonzero(signs < 0, axis=1)
    most, fewest = np.maximum(rising, falling), np.minimum(rising, falling)
    unequal = np.count_nonzero(target.y[one] != target.y[other]) * compared / len(one)
    is_ordered = (most >= np.maximum(FEWEST_PAIRS / 2, ORDERED_PAIRS * unequal)) & (fewest <= DISCORDANT * most)
    constant, ordered = np.flatnonzero(is_constant & is_open).tolist(), np.flatnonzero(is_ordered & is_open).tolist()
    if constant and len(key) == 1 and not is_keyless:
        is_the_key = correlations(ours[constant], groups[None, one])[:, 0] > SAME_COLUMN
        constant = list(compress(constant, ~is_the_key))
    if constant and not target.is_sample_whole:
        constant = list(compress(constant, _bear_on_target(target, constant)))
    if not (constant or ordered):
        return None
    return Nominee(key, constant, ordered, np.union1d(one, other), is_keyless)


def _bear_on_target(target: Target, rows: list[int]) -> Mask:
    """Whether each goes with the target or its spread. A large table is not read again for a store's floor area."""
    outcomes = np.vstack([target.y, np.abs(target.y - np.nanmean(target.y))])
    if not target.is_number:
        outcomes = 1.0 * (target.y == target.distinct[:MOST_CLASSES, None])
    correlation = correlations(target.matrix[rows], outcomes).max(axis=1)
    return np.asarray(correlation * np.sqrt(len(target.y)) >= LEAST_DEVIATIONS)


def _is_fractional(target: Target, name: str) -> bool:
    column = target.table.columns[name]
    return column.kind == "numeric" and not column.whole


def _says_something_new(part: KeyPart, values: dict[KeyPart, Floats]) -> bool:
    """The hour of dates without a time is constant, and their day is the date itself."""
    if part.unit is None:
        return True
    is_the_date = np.array_equal(values[part], values.get(KeyPart(part.column), []), equal_nan=True)
    return bool(np.nanmin(values[part], initial=np.inf) < np.nanmax(values[part], initial=-np.inf)) and not is_the_date


def _combinations(feature: Floats, parts: Sequence[KeyPart], values: dict[KeyPart, Floats]) -> Iterator[Key]:
    """Of the parts on which rows with one value of the feature tend to agree."""
    one, other = pairs_within_groups(feature, PAIRS)
    if len(one) < FEWEST_PAIRS:
        return
    enrichment = {}
    for part in parts:
        same = np.mean(values[part][one] == values[part][other])
        by_chance = np.mean(values[part][one] == np.roll(values[part][other], 1))
        enrichment[part] = (same - by_chance) / max(1 - by_chance, 1 / PAIRS)
    likeliest = sorted(parts, key=lambda part: -enrichment[part])[:MOST_PARTS]
    enriched = [part for part in parts if part in likeliest and enrichment[part] >= LEAST_ENRICHMENT]
    yield from combinations(enriched, 2)
    yield from combinations(enriched, 3)
