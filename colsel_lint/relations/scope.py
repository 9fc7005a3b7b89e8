"""The columns of one round of the search, and for each of them the others that are worth a closer look."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.expression import DATE_PARTS, Expr, apply
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Relation
from colsel_lint.stats import screens
from colsel_lint.stats.arrays import Indices, Singles, rank_rows, unit_rows

NEIGHBOUR_WORK = 200_000_000  # cells compared by the screen of neighbouring rows,
FEWEST_NEIGHBOUR_ROWS = 128  # unless that leaves fewer rows
MOST_DISAGREEMENT = 0.5  # of neighbouring rows, against that of any two rows
MOST_PARTIAL_COLUMNS = 400  # beyond this, forward selection takes the place of partial correlations
PARTIAL_Z = 2.8  # standard errors, for a partial correlation
FORWARD_STEPS = 12
LEAST_EXPLAINED = 0.2  # of a column's variance: typos and rounding hide much of what a sum explains
NEARLY_ALL_EXPLAINED = 0.97
MOST_LOOSE_PARTNERS = 5

Nominees = list[tuple[str, list[str]]]
# The fits that were tried on one nominee, with None for each that did not hold. The budget counts them.
Attempt = Sequence[Relation | None]
Detector = Callable[["Scope"], Iterator[Attempt]]


@dataclass(frozen=True, eq=False)
class Scope:
    pool: Pool
    roles: Roles
    lefts: Sequence[str]  # the columns to explain, sorted
    sources: Sequence[str]  # those that may explain them
    derived_from: Callable[[str], Collection[str]] = field(default=lambda name: ())  # and so cannot explain it
    needed: str | None = None  # a source that each relation must have

    @cached_property
    def names(self) -> list[str]:
        return sorted({*self.lefts, *self.sources})

    @cached_property
    def numbers(self) -> list[str]:
        return list(filter(self.pool.enters_formulas, self.names))

    @cached_property
    def sparse_numbers(self) -> list[str]:
        return list(filter(self.pool.is_sparse, self.numbers))

    def is_left(self, name: str) -> bool:
        return name in self._lefts

    def usable(self, left: str, names: Iterable[str]) -> list[str]:
        """Of these columns, those that may explain `left`."""
        barred = self.derived_from(left)
        return [name for name in dict.fromkeys(names) if name in self._sources and name != left and name not in barred]

    def correlated(self, left: str) -> dict[str, float]:
        """The sources that have a high correlation with a number, strongest first."""
        sizes = self._with_target.get(left) if self._with_target is not None else self.pool.correlated.get(left)
        return {name: sizes[name] for name in self.usable(left, sizes)} if sizes else {}

    @cached_property
    def determined(self) -> dict[str, list[Expr]]:
        """For each left side, the columns and parts of dates whose order nearly fixes its values, best first."""
        pool = self.pool
        work = max(len(self.sources) * len(self.lefts), 1)
        rows = min(pool.screened, max(FEWEST_NEIGHBOUR_ROWS, NEIGHBOUR_WORK // work))
        is_discrete = np.array([pool.is_discrete(name) for name in self.lefts])
        disagreement = screens.Disagreement(self.whole_ranks(self.lefts)[:, :rows], is_discrete)
        keys = [pool.term(name) for name in self.sources]
        orders = list(zip(keys, self.whole_ranks(self.sources)[:, :rows], strict=True))
        for key in [apply(part, key.args[0]) for key in keys if key.op == "days" for part in DATE_PARTS]:
            values = key.compute(pool.take(key.columns, np.arange(rows)))
            orders.append((key, np.nan_to_num(rank_rows(values[None])[0]).astype(np.int16)))

        hits: dict[str, list[tuple[float, Expr]]] = {name: [] for name in self.lefts}
        for key, order in orders:
            only_ties = key.op in DATE_PARTS or pool.is_label(key.columns[0])
            scores = disagreement.among(*screens.neighbours_of(order, only_ties))
            for row in np.flatnonzero(scores < MOST_DISAGREEMENT).tolist():
                if self.lefts[row] != key.columns[0]:
                    hits[self.lefts[row]].append((float(scores[row]), key))
        return {name: [key for _, key in sorted(found, key=lambda hit: hit[0])] for name, found in hits.items()}

    def whole_ranks(self, names: Sequence[str]) -> screens.Ranks:
        return np.nan_to_num(self.pool.ranks[self.pool.positions(names)]).astype(np.int16)

    def linear_partners(self, names: Sequence[str], units: Singles, most: int) -> Nominees:
        """Columns that a sum of others explains in good part, with those others. `units` has a row for each name."""
        lefts = np.array([row for row, name in enumerate(names) if self.is_left(name)], np.intp)
        rows = units.shape[1]
        if len(names) <= min(rows / 2, MOST_PARTIAL_COLUMNS):
            partners, explained = _by_partial_correlation(units, lefts, most)
        else:
            steps = min(most, FORWARD_STEPS)
            partners, residuals = screens.forward_partners(units[lefts], units, lefts[:, None].tolist(), steps)
            explained = 1 - (residuals**2).sum(axis=1)
        nominees = []
        for row, found, share in zip(lefts, partners, explained.tolist(), strict=True):
            left = names[row]
            # Missing values count as the mean here, which hides part of what the partners explain.
            share /= max(np.count_nonzero(units[row]) / rows, 1 / rows)
            if found and share >= LEAST_EXPLAINED:
                # A column that stands apart comes before one in a crowd, whose many relations could use up the budget.
                order = -round(min(share, NEARLY_ALL_EXPLAINED), 2), len(self.correlated(left)), len(found)
                nominees.append((order, left, self.usable(left, (names[partner] for partner in found))))
        return [(left, found) for _, left, found in sorted(nominees)]

    @cached_property
    def loose_partners(self) -> Nominees:
        """Numbers on which each left side depends in any way: in level, in size, or in the size of what is left."""
        pool, names = self.pool, self.numbers
        places = {name: place for place, name in enumerate(names)}
        lefts = [name for name in self.lefts if name in places or pool.is_discrete(name)]
        if not lefts or not names:
            return []
        level = pool.rank_units[pool.positions(names)]
        both = np.vstack([level, self._sizes(names, level)])
        barred = [[places[one] for one in (left, *self.derived_from(left)) if one in places] for left in lefts]
        barred = [rows + [row + len(names) for row in rows] for rows in barred]
        targets = pool.rank_units[pool.positions(lefts)]
        in_level, residuals = screens.forward_partners(targets, both, barred, MOST_LOOSE_PARTNERS)
        in_size, size_residuals = screens.forward_partners(self._sizes(lefts, residuals), both, barred, 3)
        # Even an exact formula explains only about a third of the size of what a plane leaves.
        unexplained = np.minimum((residuals**2).sum(axis=1), 3 * (size_residuals**2).sum(axis=1) - 2)

        nominees = []
        for left, by_level, by_size, share in zip(lefts, in_level, in_size, unexplained.tolist(), strict=True):
            found = [names[partner % len(names)] for partner in by_level[:3] + by_size + by_level[3:]]
            if len(names) <= MOST_LOOSE_PARTNERS + 1:  # so few can all be tried
                found += names
            found = self.usable(left, found)[:MOST_LOOSE_PARTNERS]
            if found and (self.needed is None or self.needed in found):
                nominees.append((round(share, 3), left, found))
        return [(left, found) for _, left, found in sorted(nominees)]

    def _sizes(self, names: Sequence[str], units: Singles) -> Singles:
        present = ~np.isnan(self.pool.ranks[self.pool.positions(names)])
        return unit_rows(np.where(present, np.abs(units), np.nan))

    @cached_property
    def _lefts(self) -> frozenset[str]:
        return frozenset(self.lefts)

    @cached_property
    def _sources(self) -> frozenset[str]:
        return frozenset(self.sources)

    @cached_property
    def _with_target(self) -> dict[str, dict[str, float]] | None:
        """The pool screens only the features, so the target's correlations are taken here."""
        target = self.roles.target
        if target is None or target not in self.names:
            return None
        sizes = self.pool.correlated_with(target, [name for name in self.names if name != target])
        return {target: sizes} | {name: {target: size} for name, size in sizes.items()}


def _by_partial_correlation(units: Singles, lefts: Indices, most: int) -> tuple[list[list[int]], Singles]:
    partial, explained = screens.partial_correlations(units)
    least = PARTIAL_Z / math.sqrt(max(units.shape[1] - len(units) + 1, 22))
    order = np.argsort(-partial[lefts], axis=1, kind="stable")[:, :most]
    partners = [best[partial[row, best] > least].tolist() for row, best in zip(lefts, order, strict=True)]
    # Overlapping sums dilute each other's partial correlations.
    tied = np.flatnonzero(explained[lefts] > NEARLY_ALL_EXPLAINED)
    firsts, _ = screens.forward_partners(units[lefts[tied]], units, lefts[tied, None].tolist(), 4)
    for place, first in zip(tied, firsts, strict=True):
        partners[place] = list(dict.fromkeys(first + partners[place]))
    return partners, explained[lefts]
