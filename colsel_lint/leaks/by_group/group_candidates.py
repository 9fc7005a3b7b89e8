"""Nominates the keys by which a feature may hold a statistic of the target. This needs only the sample."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import combinations, compress
from typing import NamedTuple, get_args

import numpy as np

from colsel_lint.leaks.feature_matrix import FeatureMatrix, abs_correlations, blocks
from colsel_lint.leaks.group_keys import (
    DateUnit,
    Key,
    KeyColumn,
    KeyPart,
    grouping_columns,
    key_columns,
    pairs_within_groups,
    sampled_pairs,
)
from colsel_lint.leaks.target_table import MOST_CLASSES, TargetTable
from colsel_lint.stats.arrays import Floats, Indices, Integers, Mask, Singles

FEWEST_GROUP_ROWS = 1.5  # on average, as a random row finds it
MOST_KEYS = 40
MOST_FLAGS = 8  # keys with two values; a table may hold thousands of dummies
MOST_DATES = 2
MOST_ENCODED_CLASSES = 12

# Features are compared on pairs of rows from one group.
PAIRS = 160
FEWEST_PAIRS = 10
SAME_IN_GROUP = 0.9  # the share of pairs that must agree; a few groups may have been filled in otherwise
SAME_BY_CHANCE = 0.9  # a feature that agrees this often between any two rows, relative to that, shows nothing
NOISE = 0.1  # of the mean difference between any two rows; encodings are often given a little noise
SAME_COLUMN = 0.9999  # the correlation of a feature that is only the key in another unit
DISCORDANT = 0.03  # pairs that the feature orders against the rest, as a share of those
ORDERED_PAIRS = 0.5  # of the pairs with different targets; rounding ties the others
# In a wide table, a few pairs first rule out the features that are clearly neither constant nor ordered.
WIDE = 200
FIRST_PAIRS = 24
FIRST_UNEQUAL = 8
FIRST_DISCORDANT = 3
FIRST_ORDERED = 0.2

# Keys of several parts are only sought for the features that look most like an encoding.
PROFILED_ROWS = 1_024
FEW_VALUES = 0.7  # distinct values for each profiled row, below which a feature may be a statistic by group
LEAST_WHOLE_RANGE = 20  # whole numbers within a smaller range are codes or counts
LEAST_DEVIATIONS = 3  # of its correlation with the target
CALIBRATED_BIAS = 0.25  # standard deviations of the target
CALIBRATED_COEFFICIENT = 0.7
MOST_SUSPECTS = 8
MOST_PARTS = 4  # are combined in pairs and triples,
MOST_PARTS_OF_DATE = 2  # and no more than these of one date
LEAST_ENRICHMENT = 0.25  # of a key's part among rows with one value of the feature; other groups share values too


class GroupNominee(NamedTuple):
    """Features that may have been computed by this key."""

    key: Key
    constant: list[str]  # within each group, or nearly so
    ordered: list[str]  # like the target or against it, within each group
    probes: Indices  # positions in the sample
    is_keyless: bool = False  # the key is the one feature itself


def encoded_levels(target: TargetTable) -> list[float | None]:
    """The classes whose share may have been encoded. None stands for the target as a number."""
    classes: list[float | None] = list(target.distinct.tolist())
    if not target.is_number:
        return classes if len(classes) <= MOST_ENCODED_CLASSES else []
    return [None, classes[1]] if len(classes) == 2 and classes != [0, 1] else [None]


def class_indicator(y: Floats, level: float | None) -> Floats:
    return y if level is None else np.where(np.isnan(y), np.nan, y == level)


def nominate_keys(
    target: TargetTable, profiles: Sequence[KeyColumn], panel_keys: Sequence[Key], skip: set[str]
) -> list[GroupNominee]:
    """First no key, for overall ranks. Then single columns, their combinations, and each suspect's own values."""
    numbers, outcomes = target.numbers, [class_indicator(target.y, level) for level in encoded_levels(target)]
    if not outcomes:
        return []
    is_open = np.array([name not in skip for name in numbers.names])
    amounts = numbers.only(set(_repeating_amounts(target)) - skip)
    suspects = {name: is_calibrated for y in outcomes for name, is_calibrated in _suspects(target, amounts, y)}
    nominees = []
    if overall := _screen(target, (), is_open):
        nominees.append(overall)
        # What follows the target among all rows does so within any group.
        is_open[[numbers.places[name] for name in overall.ordered]] = False
    for key in dict.fromkeys([*_keys(target, profiles, list(suspects)), *filter(None, panel_keys)]):
        is_candidate = is_open.copy()
        is_candidate[[numbers.places[name] for name in key_columns(key) if name in numbers.places]] = False
        if nominee := _screen(target, key, is_candidate):
            nominees.append(nominee)
    # A mean by group is also the mean over the rows that share its value, so the key need not be in the table.
    for name, is_calibrated in suspects.items():
        if not target.table.columns[name].whole and (is_calibrated or target.is_sample_whole):
            is_suspect = np.arange(len(is_open)) == numbers.places[name]
            if nominee := _screen(target, (KeyPart(name),), is_suspect, is_keyless=True):
                nominees.append(nominee._replace(constant=[name], ordered=[]))
    return nominees


def _suspects(target: TargetTable, amounts: FeatureMatrix, y: Floats) -> Iterator[tuple[str, bool]]:
    """The features that look like a target encoding, whatever its key, and whether each is calibrated.

    A calibrated one has the target's mean, and the target rises with it about one for one.
    """
    if not amounts.names:
        return
    correlations = abs_correlations(amounts.values, y[None])[:, 0]
    coefficients = correlations * np.nanstd(y) / np.nanstd(amounts.values, axis=1)
    biases = np.abs(np.nanmean(amounts.values, axis=1) - np.nanmean(y)) / np.nanstd(y)
    is_calibrated = (biases < CALIBRATED_BIAS) & (coefficients > CALIBRATED_COEFFICIENT)
    is_whole = np.array([target.table.columns[name].whole for name in amounts.names])
    likeliest = np.lexsort((-correlations, is_whole, ~is_calibrated))
    for place in likeliest[correlations[likeliest] * np.sqrt(len(y)) >= LEAST_DEVIATIONS][:MOST_SUSPECTS]:
        yield amounts.names[place], bool(is_calibrated[place])


def _repeating_amounts(target: TargetTable) -> Iterator[str]:
    numbers = target.numbers
    for block in blocks(len(numbers.names)):
        ordered = np.sort(numbers.values[block, :PROFILED_ROWS], axis=1)
        distinct = 1 + np.count_nonzero(ordered[:, 1:] > ordered[:, :-1], axis=1)
        for name in compress(numbers.names[block], (distinct > 2) & (distinct <= FEW_VALUES * ordered.shape[1])):
            column = target.table.columns[name]
            if column.kind == "numeric" and (not column.whole or column.high - column.low > LEAST_WHOLE_RANGE):
                yield name


def _keys(target: TargetTable, profiles: Sequence[KeyColumn], suspects: Sequence[str]) -> list[Key]:
    grouping = grouping_columns(target, profiles, FEWEST_GROUP_ROWS, MOST_FLAGS)
    parts = {KeyPart(profile.name): target.sample[profile.name] for profile in grouping[:MOST_KEYS]}
    dates = [profile.name for profile in profiles if target.table.columns[profile.name].kind == "date"]
    for part in (KeyPart(name, unit) for name in dates[:MOST_DATES] for unit in get_args(DateUnit)):
        values = part.values(target.sample.values)
        # The hour of dates without a time is constant, and their day is the date itself.
        is_the_date = np.array_equal(values, parts.get(KeyPart(part.column), []), equal_nan=True)
        if np.nanmin(values, initial=np.inf) < np.nanmax(values, initial=-np.inf) and not is_the_date:
            parts[part] = values
    combined = [key for name in suspects for key in _combinations(target.numbers[name], name, parts)]
    return [*((part,) for part in parts), *combined]


def _combinations(feature: Floats, name: str, parts: dict[KeyPart, Floats]) -> Iterator[Key]:
    """Of the parts on which rows with one value of the feature tend to agree."""
    one, other = pairs_within_groups(feature, PAIRS)
    if len(one) < FEWEST_PAIRS:
        return
    enrichment, by_chance = {}, {}
    for part, values in parts.items():
        same = np.mean(values[one] == values[other])
        by_chance[part] = np.mean(values[one] == np.roll(values[other], 1))
        enrichment[part] = (same - by_chance[part]) / max(1 - by_chance[part], 1 / PAIRS)
    enriched = [part for part in parts if part.column != name and enrichment[part] >= LEAST_ENRICHMENT]
    # Rows of one day agree on the week, the month and the year too, so of a date only the finest parts count.
    best_of_column = {part.column: enrichment[part] for part in sorted(enriched, key=lambda part: enrichment[part])}
    taken = Counter[str]()
    likeliest = []
    for part in sorted(enriched, key=lambda part: (-best_of_column[part.column], by_chance[part])):
        if enrichment[part] >= SAME_IN_GROUP * best_of_column[part.column] and taken[part.column] < MOST_PARTS_OF_DATE:
            taken[part.column] += 1
            likeliest.append(part)
    chosen = [part for part in parts if part in likeliest[:MOST_PARTS]]
    yield from combinations(chosen, 2)
    yield from combinations(chosen, 3)


def _screen(target: TargetTable, key: Key, is_candidate: Mask, is_keyless: bool = False) -> GroupNominee | None:
    """Compares pairs of rows from one group, for all the candidates at once."""
    one, other = sampled_pairs(target, key, PAIRS)
    if len(one) < FEWEST_PAIRS:
        return None
    if is_candidate.sum() > WIDE:
        is_candidate = is_candidate & _passes_first_pairs(target, one[:FIRST_PAIRS], other[:FIRST_PAIRS])
    places = np.flatnonzero(is_candidate)
    firsts, seconds = (target.numbers.singles[rows].take(places, axis=1) for rows in (one, other))  # pairs × features
    is_constant = _is_constant(firsts, seconds)
    if is_constant.any() and len(key) == 1 and not is_keyless:
        key_at_pairs = key[0].values(target.sample.values)[None, one]
        features = target.numbers.values[np.ix_(places[is_constant], one)]
        is_constant[is_constant] = abs_correlations(features, key_at_pairs)[:, 0] <= SAME_COLUMN
    if is_constant.any() and not target.is_sample_whole:
        is_constant[is_constant] = _is_related_to_target(target, places[is_constant])
    is_ordered = _is_ordered(firsts - seconds, np.sign(target.y[one] - target.y[other]))
    constant, ordered = ([target.numbers.names[place] for place in places[mask]] for mask in (is_constant, is_ordered))
    return GroupNominee(key, constant, ordered, np.union1d(one, other), is_keyless) if constant or ordered else None


def _passes_first_pairs(target: TargetTable, one: Indices, other: Indices) -> Mask:
    singles = target.numbers.singles
    differences = singles[one] - singles[other]
    target_signs = np.sign(target.y[one] - target.y[other])
    concordant, discordant = _concordance(differences, target_signs)
    may_be_ordered = (discordant <= FIRST_DISCORDANT) & (
        concordant >= FIRST_ORDERED * _unequal(differences, target_signs)
    )
    between = np.abs(singles[one] - singles[np.roll(other, 1)])
    noise = NOISE * np.fmax.reduce(between, axis=0)
    may_be_constant = _count(np.abs(differences) > noise) <= np.minimum(FIRST_UNEQUAL, _count(between > 0))
    passes: Mask = may_be_ordered | may_be_constant
    return passes


def _is_constant(firsts: Singles, seconds: Singles) -> Mask:
    """For each feature, whether the rows of a pair agree, exactly or nearly, far more often than any two rows."""
    within, between = np.abs(firsts - seconds), np.abs(firsts - np.roll(seconds, 1, axis=0))
    compared = _count(within >= 0)
    noise = NOISE * np.fmax(between, 0).sum(axis=0) / compared.astype(np.float32)
    is_constant = np.zeros(len(compared), bool)
    for tolerance in (0, noise):
        same, by_chance = _count(within <= tolerance), _count(between <= tolerance)
        is_constant |= (same >= SAME_IN_GROUP * compared) & (by_chance < SAME_BY_CHANCE * same)
    return is_constant


def _is_ordered(differences: Singles, target_signs: Floats) -> Mask:
    """For each feature, whether it orders nearly every pair as the target does, or nearly every pair the other way."""
    concordant, discordant = _concordance(differences, target_signs)
    has_enough = concordant >= np.maximum(FEWEST_PAIRS / 2, ORDERED_PAIRS * _unequal(differences, target_signs))
    is_ordered: Mask = has_enough & (discordant <= DISCORDANT * concordant)
    return is_ordered


def _concordance(differences: Singles, target_signs: Floats) -> tuple[Integers, Integers]:
    """The pairs that each feature orders in its usual way, with the target or against it, and the other way."""
    signs = differences * target_signs.astype(np.float32)[:, None]
    rising, falling = _count(signs > 0), _count(signs < 0)
    return np.maximum(rising, falling), np.minimum(rising, falling)


def _unequal(differences: Singles, target_signs: Floats) -> Integers:
    """For each feature, the pairs that have its values and different targets."""
    return _count(~np.isnan(differences[target_signs != 0]))


def _count(pairs_by_features: Mask) -> Integers:
    counts = pairs_by_features.sum(axis=0, dtype=np.uint8)  # there are fewer than 256 pairs
    return np.asarray(counts, np.int64)


def _is_related_to_target(target: TargetTable, places: Indices) -> Mask:
    """Whether each goes with the target or its spread. A large table is not read again for a store's floor area."""
    if target.is_number:
        outcomes = np.vstack([target.y, np.abs(target.y - np.nanmean(target.y))])
    else:
        outcomes = (target.y == target.distinct[:MOST_CLASSES, None]).astype(np.float64)
    correlations = abs_correlations(target.numbers.values[places], outcomes).max(axis=1)
    return np.asarray(correlations * np.sqrt(len(target.y)) >= LEAST_DEVIATIONS)
