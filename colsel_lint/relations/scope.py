"""The columns of one round of the search, and for each of them the others that are worth a closer look."""

import math
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.expression import DATE_PARTS, Expr, apply
from colsel_lint.relations.pool import LEAST_CORRELATION, Pool
from colsel_lint.relations.pool_correlations import Correlated
from colsel_lint.relations.relation import Relation
from colsel_lint.stats.arrays import Indices, Singles, rank_rows, unit_rows
from colsel_lint.stats.neighbour_screen import Disagreement, Ranks, neighbours_of
from colsel_lint.stats.partner_screen import ForwardSelection, partial_correlations

NEIGHBOUR_WORK = 200_000_000  # cells that the screen of neighbouring rows compares, about a tenth of a second,
FEWEST_NEIGHBOUR_ROWS = 128  # unless that leaves fewer rows
MOST_DISAGREEMENT = 0.5  # of neighbouring rows, against that of any two rows. A curve with 5% of typos gives 0.1 to 0.3

MOST_PARTIAL_COLUMNS = 400  # among more, the screened rows leave partial correlations too few degrees of freedom
PARTIAL_Z = 2.8  # standard errors from which a partial correlation nominates a partner: 1 in 200 by chance
FORWARD_STEPS = 12  # the months of a year; the detector adds any further parts itself
OVERLAP_STEPS = 4  # of forward selection, for a column that may be in several sums
LEAST_EXPLAINED = 0.2  # of a column's variance: typos and rounding hide much of what a sum explains
NEARLY_ALL_EXPLAINED = 0.97  # beyond it, a closer fit says no more about which column to try first

MOST_LOOSE_PARTNERS = 5  # a formula has four columns at most, and the screen may add a wrong one
LEADING_PARTNERS = 3  # so many of each regression are seldom chance
SIZE_EXPLAINED = 1 / 3  # even an exact formula explains only about this much of the size of a plane's residuals

Nominees = list[tuple[str, list[str]]]
# The fits that were tried on one nominee, with None for each that did not hold. The budget counts them.
Attempt = Sequence[Relation | None]
Detector = Callable[["Scope"], Iterator[Attempt]]


class Scope:
    def __init__(
        self,
        pool: Pool,
        roles: Roles,
        lefts: Sequence[str],
        sources: Sequence[str],
        derived_from: Callable[[str], Collection[str]] = lambda name: (),
        needed: str | None = None,
        fits: Sequence[Relation] = (),
    ) -> None:
        """`lefts` are the columns to explain, sorted, and `sources` those that may explain them.

        The columns `derived_from` a left side cannot explain it. Each relation must have the `needed` source.
        `fits` are the approximate equations of an earlier round.
        """
        self.pool, self.roles, self.lefts, self.sources = pool, roles, lefts, sources
        self.derived_from, self.needed, self.fits = derived_from, needed, fits
        self._lefts, self._sources = frozenset(lefts), frozenset(sources)
        self.names = sorted(self._lefts | self._sources)

    @cached_property
    def numbers(self) -> list[str]:
        return list(filter(self.pool.enters_formulas, self.names))

    def is_left(self, name: str) -> bool:
        return name in self._lefts

    def usable(self, left: str, names: Iterable[str]) -> list[str]:
        """Of these columns, those that may explain `left`."""
        barred = self.derived_from(left)
        return [name for name in dict.fromkeys(names) if name in self._sources and name != left and name not in barred]

    def correlated(self, left: str) -> dict[str, float]:
        """The sources that have a high correlation with a number, strongest first."""
        sizes = self._correlated.get(left)
        return {name: sizes[name] for name in self.usable(left, sizes)} if sizes else {}

    @cached_property
    def _correlated(self) -> Correlated:
        """The pool screens only the features, so the target's correlations are taken here."""
        target = self.roles.target
        if target is None or target not in self.names:
            return self.pool.correlated
        if self.pool.is_label(target):
            return {}
        others = [name for name in self.names if name != target]
        return self.pool.screen([target, *others], LEAST_CORRELATION, only_first=True).strong

    @cached_property
    def determined(self) -> dict[str, list[Expr]]:
        """For each left side, the columns and parts of dates whose order nearly fixes its values, best first."""
        pool = self.pool
        pairs = max(len(self.sources) * len(self.lefts), 1)
        rows = min(pool.screened, max(FEWEST_NEIGHBOUR_ROWS, NEIGHBOUR_WORK // pairs))
        is_discrete = np.array([pool.is_discrete(name) for name in self.lefts])
        disagreement = Disagreement(self.whole_ranks(self.lefts)[:, :rows], is_discrete)

        hits: dict[str, list[tuple[float, Expr]]] = {name: [] for name in self.lefts}
        for key, ranks in self._keys_with_ranks(rows):
            only_ties = key.op in DATE_PARTS or pool.is_label(key.columns[0])
            scores = disagreement.among(*neighbours_of(ranks, only_ties))
            for row in (scores < MOST_DISAGREEMENT).nonzero()[0].tolist():
                if self.lefts[row] != key.columns[0]:
                    hits[self.lefts[row]].append((float(scores[row]), key))
        return {name: [key for _, key in sorted(found, key=lambda hit: hit[0])] for name, found in hits.items()}

    def _keys_with_ranks(self, rows: int) -> Iterator[tuple[Expr, Ranks]]:
        """The sources, and then each part of those that are dates."""
        pool = self.pool
        yield from zip(map(pool.term, self.sources), self.whole_ranks(self.sources)[:, :rows], strict=True)
        for date in filter(pool.is_date, self.sources):
            parts = date_parts_of(pool, date)
            values = np.vstack([part.compute({date: pool[date][:rows]}) for part in parts])
            yield from zip(parts, _whole(rank_rows(values)), strict=True)

    def whole_ranks(self, names: Sequence[str]) -> Ranks:
        return _whole(self.pool.ranks[self.pool.positions(names)])

    def linear_partners(self, names: Sequence[str], units: Singles, most: int) -> Nominees:
        """Columns that a sum of others explains in good part, with those others. `units` has a row for each name."""
        lefts = np.array([row for row, name in enumerate(names) if self.is_left(name)], np.intp)
        rows = units.shape[1]
        if len(names) <= min(rows / 2, MOST_PARTIAL_COLUMNS):
            partners, explained = _by_partial_correlation(units, lefts, most)
        else:
            partners, unexplained = ForwardSelection(units).among_candidates(lefts, min(most, FORWARD_STEPS))
            explained = 1 - unexplained
        # Missing values count as the mean here, which hides part of what the partners explain.
        shares = explained / (np.maximum(np.count_nonzero(units[lefts], axis=1), 1) / rows)

        nominees = []
        for row, found, share in zip(lefts, partners, shares.tolist(), strict=True):
            if found and share >= LEAST_EXPLAINED:
                left = names[row]
                # Of equals, a column with few correlated ones comes first: a crowd could use up the budget.
                priority = -round(min(share, NEARLY_ALL_EXPLAINED), 2), len(self.correlated(left)), len(found)
                nominees.append((priority, left, self.usable(left, [names[partner] for partner in found])))
        return [(left, found) for _, left, found in sorted(nominees)]

    @cached_property
    def loose_partners(self) -> Nominees:
        """Numbers on which each left side depends in any way, the best explained left side first.

        Its ranks are regressed on the numbers' ranks and on their distances from the middle. Then so is the size of
        its residuals, which shows a product or a ratio.
        """
        pool, names = self.pool, self.numbers
        places = {name: place for place, name in enumerate(names)}
        lefts = [name for name in self.lefts if name in places or pool.is_discrete(name)]
        if not lefts or not names:
            return []
        ranks = pool.rank_units[pool.positions(names)]
        selection = ForwardSelection(np.vstack([ranks, self._sizes(names, ranks)]))
        banned = []
        for left in lefts:
            own = [places[name] for name in (left, *self.derived_from(left)) if name in places]
            banned.append(own + [place + len(names) for place in own])

        targets = pool.rank_units[pool.positions(lefts)]
        by_level, unexplained = selection.select(targets, banned, MOST_LOOSE_PARTNERS)
        residual_sizes = self._sizes(lefts, selection.residuals(targets, by_level))
        by_size, size_unexplained = selection.select(residual_sizes, banned, LEADING_PARTNERS)
        unexplained = np.minimum(unexplained, 1 - (1 - size_unexplained) / SIZE_EXPLAINED)

        nominees = []
        for left, level, size, share in zip(lefts, by_level, by_size, unexplained.tolist(), strict=True):
            found = [
                names[partner % len(names)] for partner in level[:LEADING_PARTNERS] + size + level[LEADING_PARTNERS:]
            ]
            if len(names) <= MOST_LOOSE_PARTNERS + 1:  # so few can all be tried
                found += names
            found = self.usable(left, found)[:MOST_LOOSE_PARTNERS]
            if found and (self.needed is None or self.needed in found):
                nominees.append((round(share, 3), left, found))
        return [(left, found) for _, left, found in sorted(nominees)]

    def _sizes(self, names: Sequence[str], units: Singles) -> Singles:
        """The absolute values as unit rows, in which the columns' missing values stay missing."""
        sizes = np.abs(units)
        if any(map(self.pool.has_missing, names)):
            sizes[np.isnan(self.pool.ranks[self.pool.positions(names)])] = np.nan
        return unit_rows(sizes)


def date_parts_of(pool: Pool, date: str) -> list[Expr]:
    return [apply(part, pool.term(date).args[0]) for part in DATE_PARTS]


def _whole(ranks: Singles) -> Ranks:
    return np.fmax(ranks, 0).astype(np.int16)


def _by_partial_correlation(units: Singles, lefts: Indices, most: int) -> tuple[list[list[int]], Singles]:
    """Each left side's partners, and the share of its variance that all other columns explain."""
    partial, explained = partial_correlations(units)
    least = PARTIAL_Z / math.sqrt(units.shape[1] - len(units) + 1)
    order = np.argsort(-partial[lefts], axis=1, kind="stable")[:, :most]
    partners = [best[partial[row, best] > least].tolist() for row, best in zip(lefts, order, strict=True)]
    # Overlapping sums dilute each other's partial correlations.
    tied = np.flatnonzero(explained[lefts] > NEARLY_ALL_EXPLAINED)
    firsts, _ = ForwardSelection(units).among_candidates(lefts[tied], OVERLAP_STEPS)
    for place, first in zip(tied, firsts, strict=True):
        partners[place] = list(dict.fromkeys(first + partners[place]))
    return partners, explained[lefts]
