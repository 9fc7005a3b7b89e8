"""In a very wide table, the columns among which relations are sought: those most closely linked to some other."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.relations.pool import Pool
from colsel_lint.relations.pool_correlations import DECIMALS
from colsel_lint.stats.arrays import Floats, Singles, unit_rows
from colsel_lint.stats.correlation_screen import closest_partners

MOST_COLUMNS = 1_000  # the detectors' screens grow with the square of the columns, and take a second for so many
LIKE_ITS_RANKS = 0.9  # a distance from the middle that is so correlated with the ranks, as a flag's is, adds nothing
PROBE_ROWS = 96  # show a square, which is correlated with the distance far beyond the 0.4 that chance gives there


def most_connected(pool: Pool, names: Sequence[str]) -> Sequence[str]:
    """By each column's largest correlation with another, or with another's distance from its middle."""
    if len(names) <= MOST_COLUMNS:
        return names
    strong, strongest_other = pool.correlations
    links = np.array([strongest_other.get(name, 0.0) for name in names])
    searched = set(names)
    for row, name in enumerate(names):
        partner = next(filter(searched.__contains__, strong.get(name, ())), None)
        if partner:
            links[row] = strong[name][partner]

    # The screen of all pairs saw neither the categories nor the distances, which show a square.
    ranks = pool.rank_units[pool.positions(names)]
    distances = _distances_from_middle(ranks)
    is_label = np.array([pool.is_label(name) for name in names])
    adds_something = np.abs(np.einsum("ij,ij->i", ranks, distances)) < LIKE_ITS_RANKS
    labels, numbers = np.flatnonzero(is_label), np.flatnonzero(adds_something & ~is_label)
    for owners, probes, rows in ((labels, ranks, None), (numbers, distances, PROBE_ROWS)):
        partners, sizes = closest_partners(probes[owners], ranks, owners, rows)
        np.maximum.at(links, owners, sizes)
        np.maximum.at(links, partners, sizes)
    return _shortlist(pool, names, links)


def most_related(pool: Pool, target: str, names: Sequence[str]) -> Sequence[str]:
    """By the correlation with the target, of their ranks or of their distances from the middle."""
    if len(names) <= MOST_COLUMNS:
        return names
    ranks, target_ranks = pool.rank_units[pool.positions(names)], pool.rank_units[pool.positions([target])]
    outcomes = np.vstack([target_ranks, _distances_from_middle(target_ranks)]).T
    sizes = np.maximum(np.abs(ranks @ outcomes), np.abs(_distances_from_middle(ranks) @ outcomes))
    return _shortlist(pool, names, sizes.max(axis=1))


def _distances_from_middle(rank_units: Singles) -> Singles:
    return unit_rows(np.abs(rank_units))


def _shortlist(pool: Pool, names: Sequence[str], links: Floats | Singles) -> list[str]:
    """Codes and measurements take turns, so that thousands of linked genotypes leave room for a few amounts."""
    order = np.argsort(-links.round(DECIMALS), kind="stable")
    is_discrete = np.array([pool.is_discrete(name) for name in names])[order]
    turns = np.where(is_discrete, np.cumsum(is_discrete), np.cumsum(~is_discrete))
    chosen = order[np.argsort(turns, kind="stable")[:MOST_COLUMNS]]
    return sorted(names[row] for row in chosen.tolist())
