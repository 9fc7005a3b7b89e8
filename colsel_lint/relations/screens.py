"""Which columns are worth a closer look, for each column that may follow from others."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from colsel_lint.relations.expression import DATE_PARTS, Expr, apply
from colsel_lint.relations.pool import Pool
from colsel_lint.stats import screens
from colsel_lint.stats.arrays import Floats, Singles, rank_rows, unit_rows

MOST_COLUMNS = 2_000  # past this, all but the plain correlations are tried among the most connected columns
LEAST_CORRELATION = 0.7
PARTNERS_KEPT = 40  # for each column: enough to link it to its group
MOST_PAIRS = 16_000
MOST_NOMINEES = 300  # of each screen, likeliest first
NEIGHBOUR_WORK = 400_000_000
Nominees = list[tuple[str, list[str]]]


class Screens:
    def __init__(self, pool: Pool, lefts: Sequence[str], sources: Sequence[str]) -> None:
        self.pool = pool
        self.names = sorted({*lefts, *sources})
        self._lefts, self._sources = set(lefts), set(sources)
        self._values: Floats = pool.matrix[pool.positions(self.names), : pool.screened]
        self._ranks: Singles = pool.ranks[pool.positions(self.names)]
        self.was_cut = False
        self._index = {name: position for position, name in enumerate(self.names)}

    @cached_property
    def correlated(self) -> dict[str, dict[str, float]]:
        return self.correlated_beyond(LEAST_CORRELATION)

    def correlated_beyond(self, least: float) -> dict[str, dict[str, float]]:
        """For each number, the others whose Pearson or Spearman correlation with it is high, strongest first."""
        names = [name for name in self.names if not self.pool.is_label(name)]
        rows = self._rows(names)
        scores: dict[str, dict[str, float]] = {name: {} for name in names}
        if len(self._lefts) == 1 or len(self._sources) == 1:
            (single,) = min(self._lefts, self._sources, key=len)
            first = [self._index[single]] if single in scores else []
            rows, firsts = first + [row for row in rows if row not in first], len(first)
        else:
            firsts = len(rows)
        present = ~np.isnan(self._ranks[rows])
        kept = min(PARTNERS_KEPT, max(8, MOST_PAIRS // max(firsts, 1)))
        for units in (unit_rows(self._values[rows]), self._rank_units[rows]) if firsts else ():
            pairs = screens.strong_pairs(units, None if present.all() else present, firsts, least, kept)
            for (first_row, second_row), score in pairs.items():
                one, other = self.names[rows[first_row]], self.names[rows[second_row]]
                scores[one][other] = scores[other][one] = max(score, scores[one].get(other, 0))
        return {name: dict(sorted(hits.items(), key=lambda hit: -round(hit[1], 4))) for name, hits in scores.items()}

    @cached_property
    def searched(self) -> list[str]:
        if len(self.names) <= MOST_COLUMNS:
            return self.names
        units = self._rank_units
        if len(single := min(self._lefts, self._sources, key=len)) == 1:
            links = np.abs(units @ units[self._rows(list(single))[0]])
        else:
            links = screens.closest_links(units, unit_rows(np.abs(units)))
        return sorted(self.names[row] for row in np.argsort(-links.round(4), kind="stable")[:MOST_COLUMNS])

    @cached_property
    def numbers(self) -> list[str]:
        return list(filter(self.pool.enters_formulas, self.searched))

    @cached_property
    def determined(self) -> dict[str, list[Expr]]:
        """For each column, the columns and parts of dates whose order nearly fixes its values, best first."""
        pool, lefts = self.pool, [name for name in self.searched if name in self._lefts]
        keys = [pool.term(name) for name in self.searched if name in self._sources]
        rows = min(pool.screened, max(128, NEIGHBOUR_WORK // max(len(keys) * len(lefts), 1)))
        ranks = self._whole_ranks[self._rows(lefts), :rows]
        # A step between categories counts in full; one between numbers by its length, up to a cap.
        present = np.count_nonzero(ranks, axis=1)
        reach = np.maximum(1 / 16, np.minimum(1 / 4, 32 / np.maximum(present, 1)))
        discrete = np.array([pool.is_discrete(name) for name in lefts])
        caps = np.where(discrete, 1, np.maximum(1, reach * ranks.max(axis=1))).astype(np.int16)
        disagreement = screens.Disagreement(ranks, caps)

        orders = [(key, self._whole_ranks[self._index[key.columns[0]], :rows]) for key in keys]
        for key in [apply(part, key.args[0]) for key in keys if key.op == "days" for part in DATE_PARTS]:
            values = key.compute(pool.take(key.columns, np.arange(rows)))
            orders.append((key, np.nan_to_num(rank_rows(values[None])[0]).astype(np.int16)))
        hits: dict[str, list[tuple[float, Expr]]] = {name: [] for name in lefts}
        for key, order in orders:
            only_ties = key.op in DATE_PARTS or pool.is_label(key.columns[0])
            scores = disagreement.among(*screens.neighbours_of(order, only_ties))
            for row in np.flatnonzero(scores < 0.5):
                if lefts[row] != key.columns[0]:
                    hits[lefts[row]].append((float(scores[row]), key))
        return {name: [key for _, key in sorted(found, key=lambda hit: hit[0])] for name, found in hits.items()}

    def fixed_by_two(self, keys: Sequence[str], lefts: Sequence[str]) -> list[tuple[str, str, str]]:
        hits = sorted(screens.fixed_by_two(self._whole_ranks, self._rows(keys), self._rows(lefts)))
        return [(self.names[left], self.names[one], self.names[other]) for _, left, one, other in hits]

    def clipped_units(self, names: Sequence[str]) -> Singles:
        """Values with their tails cut off, so that typos do not hide a sum. Sparse columns keep theirs."""
        values = self._values[self._rows(names)]
        ordered, present = np.sort(values, axis=1), np.count_nonzero(~np.isnan(values), axis=1)
        cut = np.array([0.1 * (self.pool.mode_share(name) < 0.5) for name in names]) * present
        each = np.arange(len(names))
        low, high = ordered[each, cut.astype(int)], ordered[each, present - 1 - cut.astype(int)]
        margin = (high - low) / 2
        return unit_rows(np.clip(values, (low - margin)[:, None], (high + margin)[:, None]))

    def log_units(self, names: Sequence[str]) -> Singles:
        with np.errstate(divide="ignore"):
            return unit_rows(np.log(np.abs(self._values[self._rows(names)])))

    def linear_partners(self, names: Sequence[str], units: Singles, most: int) -> Nominees:
        """Columns that a sum of others explains in good part, with those others. Fewest partners first."""
        lefts = [row for row, name in enumerate(names) if name in self._lefts]
        rows = units.shape[1]
        if len(names) <= min(rows / 2, 400):
            partial, explained = screens.partial_correlations(units)
            least = min(2.8 / math.sqrt(rows - len(names) + 1), 0.6)
            order = np.argsort(-partial[lefts], axis=1, kind="stable")[:, :most]
            partners = [best[partial[row, best] > least].tolist() for row, best in zip(lefts, order, strict=True)]
            explained = explained[lefts]
            # Overlapping sums dilute each other's partial correlations.
            tied = [place for place, share in enumerate(explained) if share > 0.97]
            banned = [[lefts[place]] for place in tied]
            firsts, _ = screens.forward_partners(units[lefts][tied], units, banned, 4, _z(len(names)))
            for place, first in zip(tied, firsts, strict=True):
                partners[place] = list(dict.fromkeys(first + partners[place]))
        else:
            banned = [[row] for row in lefts]
            partners, residuals = screens.forward_partners(units[lefts], units, banned, min(most, 12), _z(len(names)))
            explained = 1 - (residuals**2).sum(axis=1)
        # Gaps count as the mean here, which hides part of what the partners explain.
        filled = np.count_nonzero(units[lefts], axis=1) / rows
        nominees = [
            (-round(float(share / present), 3), len(found), names[row], [names[partner] for partner in found])
            for row, found, share, present in zip(lefts, partners, explained, filled, strict=True)
            if found and share >= 0.2 * present
        ]
        return [(left, found) for _, _, left, found in sorted(self._likeliest(nominees), key=lambda one: one[1:])]

    def loose_partners(self, names: Sequence[str], most: int) -> Nominees:
        """Columns on which each column depends in any way: in level, in size, or in the size of what is left."""
        lefts = [row for row, name in enumerate(names) if name in self._lefts]
        level = self._rank_units[self._rows(names)]
        present = ~np.isnan(self._ranks[self._rows(names)])
        both = np.vstack([level, unit_rows(np.where(present, np.abs(level), np.nan))])
        banned, z = [[row, row + len(names)] for row in lefts], _z(len(both))
        in_level, residuals = screens.forward_partners(level[lefts], both, banned, most, z)
        sizes = unit_rows(np.where(present[lefts], np.abs(residuals), np.nan))
        in_size, size_residuals = screens.forward_partners(sizes, both, banned, 3, z)
        left_over = np.minimum((residuals**2).sum(axis=1), 3 * (size_residuals**2).sum(axis=1) - 2) - 1
        nominees = []
        for row, by_level, by_size, score in zip(lefts, in_level, in_size, left_over.tolist(), strict=True):
            found = dict.fromkeys(names[partner % len(names)] for partner in by_level[:3] + by_size + by_level[3:])
            if len(names) <= most + 1:  # so few can all be tried
                found |= dict.fromkeys(name for name in names if name != names[row])
            if found:
                nominees.append((round(score, 3), len(found), names[row], list(found)[:most]))
        return [(left, found) for _, _, left, found in self._likeliest(nominees)]

    def _likeliest(self, nominees: list[tuple[float, int, str, list[str]]]) -> list[tuple[float, int, str, list[str]]]:
        """Each starts with minus its explained share. Those almost fully explained stay, and some of the rest."""
        ordered = sorted(nominees)
        self.was_cut |= len(ordered) > MOST_NOMINEES
        return ordered[:MOST_NOMINEES] + [one for one in ordered[MOST_NOMINEES:] if one[0] < -0.97]

    @cached_property
    def _rank_units(self) -> Singles:
        return unit_rows(self._ranks)

    @cached_property
    def _whole_ranks(self) -> screens.Ranks:
        return np.nan_to_num(self._ranks).astype(np.int16)

    def _rows(self, names: Sequence[str]) -> list[int]:
        return [self._index[name] for name in names]


def _z(candidates: int) -> float:
    """A little above the best that so many unrelated candidates usually reach."""
    return math.sqrt(2 * math.log(candidates)) + 0.5
