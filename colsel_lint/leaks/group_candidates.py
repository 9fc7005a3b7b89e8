"""Nominates the keys by which a feature may hold a statistic of the target. It needs only the sample."""

from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from colsel_lint.leaks.agreement import correlations
from colsel_lint.leaks.keys import (
    DATE_UNITS,
    Key,
    KeyColumn,
    KeyPart,
    grouping_columns,
    key_values,
    pairs_within_groups,
)
from colsel_lint.leaks.target import Target
from colsel_lint.stats.arrays import Floats, Indices

FEWEST_GROUP_ROWS = 1.5  # on average, as a random row finds it
MOST_KEYS = 40
MOST_DATES = 2
PAIRS = 160  # of rows from one group
FEWEST_PAIRS = 10
SAME_IN_GROUP = 0.9  # the share of pairs that must agree; a few groups may have been filled in otherwise
SAME_BY_CHANCE = 0.9  # a feature that is this often equal between any two rows shows nothing
DISCORDANT = 0.03  # pairs that the feature orders against the rest, as a share of those
ORDERED_PAIRS = 0.5  # of the pairs with different targets; rounding ties the others
PROFILED_ROWS = 1_024
FEW_VALUES = 0.7  # distinct values per profiled row, below which a feature may be a statistic by group
LEAST_DEVIATIONS = 3  # of its correlation with the target
MOST_SUSPECTS = 8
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


def find_suspects(target: Target, y: Floats) -> list[Suspect]:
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
    is_calibrated = (np.abs(np.nanmean(features, axis=1) - np.nanmean(y)) < 0.25 * np.nanstd(y)) & (slopes > 0.7)
    likeliest = np.lexsort((-correlation, ~is_calibrated))
    likeliest = likeliest[correlation[likeliest] * np.sqrt(len(y)) >= LEAST_DEVIATIONS][:MOST_SUSPECTS]
    return [Suspect(int(rows[place]), bool(is_calibrated[place])) for place in likeliest]


def nominate(target: Target, profiles: Sequence[KeyColumn], suspects: Sequence[Suspect]) -> Iterator[Nominee]:
    """No key first, for ranks among all rows. Then single columns, and the combinations that the suspects point to."""
    grouping = [profile.name for profile in grouping_columns(target, profiles, FEWEST_GROUP_ROWS)]
    parts = [KeyPart(name) for name in grouping[:MOST_KEYS]]
    dates = [profile.name for profile in profiles if target.table.columns[profile.name].kind == "date"]
    parts += [KeyPart(name, unit) for name in dates[:MOST_DATES] for unit in DATE_UNITS]
    values = {part: part.values(target.sample.values) for part in parts}
    parts = [part for part in parts if _says_something_new(part, values)]
    combined = [key for suspect in suspects for key in _combinations(target.matrix[suspect.row], parts, values)]

    overall = screen(target, ())
    if overall:
        yield overall
    for key in dict.fromkeys([*((part,) for part in parts), *combined]):
        if nominee := screen(target, key):
            # What follows the target among all rows does so within any group.
            ordered = [row for row in nominee.ordered if not overall or row not in overall.ordered]
            columns = {part.column for part in key}
            constant = [row for row in nominee.constant if target.numbers[row] not in columns]
            if constant or ordered:
                yield nominee._replace(constant=constant, ordered=ordered)


def screen(target: Target, key: Key) -> Nominee | None:
    """Compares pairs of rows from one group, for all features at once."""
    groups = key_values(key, target.sample.values, len(target.sample))
    one, other = pairs_within_groups(np.where(np.isnan(target.y), np.nan, groups), PAIRS)
    if len(one) < FEWEST_PAIRS:
        return None
    ours, theirs = target.matrix[:, one], target.matrix[:, other]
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
    if not (is_constant.any() or is_ordered.any()):
        return None
    constant, ordered = np.flatnonzero(is_constant).tolist(), np.flatnonzero(is_ordered).tolist()
    return Nominee(key, constant, ordered, np.union1d(one, other))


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
    likeliest = sorted(parts, key=lambda part: -enrichment[part])[:4]
    enriched = [part for part in parts if part in likeliest and enrichment[part] >= LEAST_ENRICHMENT]
    yield from combinations(enriched, 2)
    yield from combinations(enriched, 3)
