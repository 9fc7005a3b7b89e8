"""Exact linear dependencies among the columns of a design, most often among the dummies of factors."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from colsel_lint.collinearity.rank import LEAST_COEFFICIENT
from colsel_lint.collinearity.table_design import Design
from colsel_lint.stats.arrays import Floats, among
from colsel_lint.stats.chance import FEWEST_ROWS
from colsel_lint.stats.graphs import connected

# Two levels are nearly the same if the rows at only one of them are at most this share:
MISMATCH_OF_ALL = 0.04  # of all rows,
MISMATCH_OF_LEVEL = 0.15  # and of the rows at both, or at neither if those are fewer.
LEAST_JUDGED = 0.7  # of each level's rows must have the other factor, or the rest may mean that it does not apply
FEWEST_NEARLY_SHARED = 3 * FEWEST_ROWS  # levels that only nearly match need more evidence than equal ones


class Dependency(NamedTuple):
    columns: tuple[str, ...]
    rows: int  # the complete rows, on all of which it holds
    informative: int  # the rows at the levels that take part
    determined: tuple[str, ...]  # the columns that follow wholly from the others
    # If levels of each factor mark the same rows: their codes, where the last code stands for a missing value.
    shared: tuple[tuple[int, ...], ...] = ()
    failing: int = 0  # the rows at only one of two shared levels

    @property
    def is_strong(self) -> bool:
        return self.informative >= FEWEST_ROWS


class _LevelSet(NamedTuple):
    factor: str
    codes: tuple[int, ...]
    rows: int


def find_dependencies(design: Design, names: Collection[str]) -> list[Dependency]:
    """One for each set of these terms that is exactly collinear. Those that rest on the most rows come first."""
    factorised = design.factorise(names)
    basis = factorised.basis
    terms_of = [frozenset(factorised.owners[member] for member in members) for members in basis.dependencies]
    residual_df = design.rows - len(basis.kept) - 1
    informative: dict[frozenset[str], int] = {}
    for terms, aliased in zip(terms_of, basis.aliased, strict=True):
        rows = min(design.informative_rows(factorised.columns[aliased]), residual_df)
        informative[terms] = max(rows, informative.get(terms, 0))

    places: dict[str, list[int]] = {}
    for place, name in enumerate(factorised.owners):
        places.setdefault(name, []).append(place)
    found = []
    matching_levels = []
    for terms, rows in informative.items():
        columns = tuple(sorted(terms))
        null_space = basis.null_space[:, [index for index, own in enumerate(terms_of) if own <= terms]]
        determined = tuple(name for name in columns if _spans(null_space[places[name]]))
        if not determined and len(columns) == 2 and all(map(design.is_factor, columns)):
            matching_levels += _matching_levels(design, *columns)
        else:
            found.append(Dependency(columns, design.rows, rows, determined))
    found += _shared_levels(design, matching_levels)
    largest = {one.columns: one for one in sorted(found, key=lambda one: one.informative)}
    return sorted(largest.values(), key=lambda one: (-one.informative, one.columns))


def _spans(weights: Floats) -> bool:
    """Whether a term follows from the others. `weights` are those of its columns (rows) in each dependency."""
    columns, dependencies = weights.shape
    return columns <= dependencies and bool(np.linalg.matrix_rank(weights, tol=LEAST_COEFFICIENT) == columns)


def _matching_levels(design: Design, one: str, other: str) -> list[tuple[_LevelSet, _LevelSet]]:
    """Levels of two factors that occur only with each other. The largest such set is merely the rest."""
    counts = design.level_counts[np.ix_(design.levels(one), design.levels(other))]
    matches = []
    for group in connected((f"a{row}", f"b{column}") for row, column in zip(*np.nonzero(counts), strict=True)):
        own_codes = sorted(int(level[1:]) for level in group if level[0] == "a")
        other_codes = sorted(int(level[1:]) for level in group if level[0] == "b")
        rows = round(counts[own_codes].sum())
        matches.append((_LevelSet(one, tuple(own_codes), rows), _LevelSet(other, tuple(other_codes), rows)))
    matches.sort(key=lambda match: (len(match[0].codes) + len(match[1].codes), match[0].rows))
    return matches[:-1]


def _shared_levels(design: Design, matches: list[tuple[_LevelSet, _LevelSet]]) -> list[Dependency]:
    """One dependency for each set of rows, however many factors have a level for it."""
    by_name = {repr(levels): levels for match in matches for levels in match}
    found = []
    for group in connected((repr(one), repr(other)) for one, other in matches):
        factors, codes, rows = zip(*sorted(by_name[name] for name in group), strict=True)
        found.append(Dependency(factors, design.rows, rows[0], (), codes))
    return found


def find_nearly_shared(design: Design, names: Collection[str]) -> list[Dependency]:
    """Levels of two factors that mark the same rows but for a few, which give the design its full rank."""
    factors = [name for name in design.terms if name in names and design.is_factor(name)]
    if len(factors) < 2:
        return []
    levels = [(name, code) for name in factors for code in range(len(design.levels(name)) - 1)]
    places = np.concatenate([design.levels(name)[:-1] for name in factors])
    missing = np.array([design.levels(name)[-1] for name, _ in levels])
    counts, totals = design.level_counts, design.level_counts.diagonal()
    sizes = totals[places]
    least_overlap = np.maximum((sizes - totals[missing].max()) / (1 + MISMATCH_OF_LEVEL) - 1, FEWEST_NEARLY_SHARED)
    ones, others = np.nonzero(among(counts, places) >= least_overlap)
    ones, others = ones[ones < others], others[ones < others]

    # A missing value in the other factor neither supports the match nor breaks it.
    one_missing, other_missing = missing[ones], missing[others]
    both = counts[places[ones], places[others]]
    unequal = sizes[ones] + sizes[others] - 2 * both
    mismatches = unequal - counts[places[ones], other_missing] - counts[places[others], one_missing]
    rows = design.rows - totals[one_missing] - totals[other_missing] + counts[one_missing, other_missing]
    smaller = np.minimum(both, rows - both - mismatches)
    most_mismatches = np.minimum(MISMATCH_OF_ALL * rows, MISMATCH_OF_LEVEL * smaller)
    is_close = (unequal > 0) & (mismatches <= most_mismatches) & (smaller >= FEWEST_NEARLY_SHARED)
    is_close &= both + mismatches >= LEAST_JUDGED * np.maximum(sizes[ones], sizes[others])

    found: dict[tuple[str, str], list[Dependency]] = {}
    for pair in np.flatnonzero(is_close):
        (one, one_code), (other, other_code) = levels[ones[pair]], levels[others[pair]]
        shared = (one_code,), (other_code,)
        dependency = Dependency((one, other), round(rows[pair]), round(both[pair]), (), shared, round(mismatches[pair]))
        found.setdefault((one, other), []).append(dependency)
    # Where several levels nearly match, the factors are strongly associated as wholes, which their VIFs show.
    return [of_pair[0] for of_pair in found.values() if len(of_pair) == 1]
