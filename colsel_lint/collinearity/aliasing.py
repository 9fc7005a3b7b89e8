"""Exact linear dependencies that are left in the design, most often among the dummies of factors."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from colsel_lint.collinearity.design import Design, Solved
from colsel_lint.stats.chance import FEWEST_ROWS
from colsel_lint.stats.graphs import connected

MOST_APART, MOST_APART_OF_LEVEL = 0.04, 0.15  # rows that may set two shared levels apart: of all, and of the level's
FEWEST_IF_APART = 3 * FEWEST_ROWS  # rows at a level; levels that only nearly match need more evidence than equal ones
RANK_TOLERANCE = 1e-6  # smaller weights in a dependency are the errors of floats


@dataclass(frozen=True)
class Dependency:
    columns: tuple[str, ...]
    rows: int  # complete rows, on all of which it holds
    informative: int  # rows at the levels that are tied
    determined: tuple[str, ...]  # the columns that follow wholly from the others
    # Where the same rows are picked out in each factor: its levels, with the last code for a missing value.
    shared: tuple[tuple[int, ...], ...] = ()
    failing: int = 0  # rows at only one of two shared levels

    @property
    def is_strong(self) -> bool:
        return self.informative >= FEWEST_ROWS


def find_dependencies(design: Design, names: Collection[str]) -> list[Dependency]:
    solved = design.solve(names)
    sides: dict[str, tuple[str, tuple[int, ...], int]] = {}
    links: list[list[str]] = []
    tangles: dict[tuple[str, ...], int] = {}
    for members in solved.basis.dependencies:
        terms = tuple(sorted({solved.owners[member] for member in members}))
        informative = min(design.count(solved.columns[members[0]]), design.rows - len(solved.basis.kept) - 1)
        tangles[terms] = max(informative, tangles.get(terms, 0))
    found = []
    for terms, informative in tangles.items():
        determined = _determined(solved, terms)
        if determined or len(terms) != 2 or not all(map(design.is_factor, terms)):
            found.append(Dependency(terms, design.rows, informative, determined))
            continue
        for block in _blocks(design, *terms):
            sides |= {repr(side): side for side in block}
            links.append([repr(side) for side in block])
    for group in connected(links):
        columns, levels, counts_ = zip(*sorted(sides[side] for side in group), strict=True)
        found.append(Dependency(columns, design.rows, counts_[0], (), levels))
    largest = {one.columns: one for one in sorted(found, key=lambda one: one.informative)}
    return sorted(largest.values(), key=lambda one: (-one.informative, one.columns))


def find_nearly_shared(design: Design, names: Collection[str]) -> list[Dependency]:
    """A level of each of two factors that pick out the same rows but for a few, which hide it from QR."""
    factors = [name for name in design.terms if name in names and design.is_factor(name)]
    levels = [(name, code, place) for name in factors for code, place in enumerate(design.levels(name)[:-1])]
    places = [place for _, _, place in levels]
    both = design.products[np.ix_(places, places)]
    sizes = np.diag(both)
    unequal = sizes + sizes[:, None] - 2 * both
    # A missing value in the other factor neither bears the match out nor breaks it.
    gaps = [design.levels(name)[-1] for name, _, _ in levels]
    beside_gap, both_empty = design.products[np.ix_(places, gaps)], design.products[np.ix_(gaps, gaps)]
    rows = design.rows - np.diag(both_empty) - np.diag(both_empty)[:, None] + both_empty
    apart = unequal - beside_gap - beside_gap.T
    smaller = np.minimum(both, rows - both - apart)
    close = (
        (unequal > 0)
        & (apart <= MOST_APART * rows)
        & (apart <= MOST_APART_OF_LEVEL * smaller)
        & (smaller >= FEWEST_IF_APART)
    )
    found: dict[tuple[str, ...], list[Dependency]] = {}
    for one, other in zip(*np.nonzero(np.triu(close)), strict=True):
        columns, codes = (levels[one][0], levels[other][0]), ((levels[one][1],), (levels[other][1],))
        dependency = Dependency(columns, design.rows, round(both[one, other]), (), codes, round(apart[one, other]))
        found.setdefault(columns, []).append(dependency)
    # Where several levels nearly match, the factors are strongly associated as wholes, which VIF measures.
    return [one for (one, *more) in found.values() if not more]


def _blocks(design: Design, one: str, other: str) -> list[list[tuple[str, tuple[int, ...], int]]]:
    """Sets of levels that occur only with each other, but for the largest, which is just the rest."""
    counts = design.products[np.ix_(design.levels(one), design.levels(other))]
    blocks = []
    for group in connected((f"a{row}", f"b{column}") for row, column in zip(*np.nonzero(counts), strict=True)):
        rows, columns = (tuple(sorted(int(level[1:]) for level in group if level[0] == side)) for side in "ab")
        size = round(counts[list(rows)].sum())
        blocks.append([(one, rows, size), (other, columns, size)])
    return sorted(blocks, key=lambda block: (len(block[0][1]) + len(block[1][1]), block[0][2]))[:-1]


def _determined(solved: Solved, terms: tuple[str, ...]) -> tuple[str, ...]:
    """A term follows from the others if the dependencies among these terms span all of its columns."""
    basis = solved.basis
    within = [
        index
        for index, members in enumerate(basis.dependencies)
        if {solved.owners[one] for one in members} <= set(terms)
    ]
    null = np.zeros((len(solved.owners), len(within)))
    null[basis.kept] = -basis.slopes[:, within]
    null[basis.aliased[within], np.arange(len(within))] = 1
    owners = np.array(solved.owners)
    return tuple(
        name
        for name in terms
        if np.linalg.matrix_rank(null[owners == name], tol=RANK_TOLERANCE) == np.count_nonzero(owners == name)
    )
