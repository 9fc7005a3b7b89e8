"""Finds the cuts at which a number is divided into the levels of a flag or a grade."""

import numpy as np

from colsel_lint.relations.equation_fit import term_values
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.mapping import Bins
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.rivals import beats_noisy_threshold
from colsel_lint.stats.arrays import Floats

WINDOW = 8  # sampled rows on each side of a cut, within which all rows then place it. A run so long is never typos
MOST_RUNS = 6  # nor is a shorter run that holds a sixth of its level's rows
ROWS_PER_BIN = 10  # with fewer, some cuts always fit
RECURRING_LEVELS = 2  # bins beyond one for each level, as when both tails are "abnormal"


def fit_bins(pool: Pool, left: str, number: Expr) -> Bins | None:
    (x,), y, _ = term_values(pool, left, [number], len(pool.rows), balanced=False)
    order = np.argsort(x, kind="stable")
    x, y = x[order], y[order]
    values, boundaries = _runs(y)
    if not 2 <= len(values) <= min(pool.levels(left) + RECURRING_LEVELS, len(y) / ROWS_PER_BIN):
        return None
    windows = [(x.item(max(end - WINDOW, 0)), x.item(min(start + WINDOW, len(x) - 1))) for end, start in boundaries]
    guess = Bins(left=left, number=number, values=tuple(values), windows=tuple(windows))
    bins = guess.conclude(guess.summarise(pool.rows))
    return bins if bins and beats_noisy_threshold(bins, pool) else None


def _runs(ordered: Floats) -> tuple[list[float], list[tuple[int, int]]]:
    """The values of the runs, without those short enough to be typos; and where each ends and the next starts."""
    starts = np.flatnonzero(np.diff(ordered, prepend=np.nan) != 0)
    lengths = np.diff(starts, append=len(ordered))
    levels = np.unique(ordered[starts], return_inverse=True)[1]
    is_long = lengths >= np.clip(np.bincount(levels, lengths)[levels] / MOST_RUNS, 1, WINDOW)
    starts, lengths = starts[is_long], lengths[is_long]
    changes = np.flatnonzero(np.diff(ordered[starts]))
    boundaries = [(int(starts[run] + lengths[run] - 1), int(starts[run + 1])) for run in changes]
    return ordered[np.append(starts[:1], starts[changes + 1])].tolist(), boundaries
