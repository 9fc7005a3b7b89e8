"""Whether a relation with the target shows that one was computed from the other, or only a strong predictor."""

import numpy as np

from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Closeness, Relation, columns_of
from colsel_lint.relations.smooth import Smooth
from colsel_lint.table.columns import Batch

MOST_EXCEPTIONS = 0.03  # of a mapping's informative rows. With more, its key is only a strong predictor
LEAST_ROWS = 0.2  # of the table's rows. A mapping that is judged on fewer says little about the target
FEWEST_PROOF_ROWS = 30  # a strong predictor separates fewer rows by luck
LEAST_EFFECT = 0.03  # of the informative rows must fail with other targets, for the target to have a part
# A cut was applied to the values, and does not just separate two clusters, if the empty stretch around it is narrow:
WIDEST_GAP = 0.05  # in spreads of the column,
MOST_GAP_STEPS = 1.5  # or in steps between the column's values there.
NEIGHBOURS = 5  # values on each side of a cut show that step


def is_suspect(relation: Relation, pool: Pool) -> bool:
    """A smooth fit, or a mapping with many exceptions, is how a strong predictor looks."""
    if not isinstance(relation, Lookup | Bins):
        return not isinstance(relation, Smooth)
    support = relation.support
    if support.failing and len(relation.sources) > 1 and relation.shape == "formula":
        return False
    return support.rows >= LEAST_ROWS * pool.table.rows and support.failing <= MOST_EXCEPTIONS * support.informative


def is_proof(relation: Relation, pool: Pool, target: str | None) -> bool:
    if isinstance(relation, Lookup):
        return relation.is_one_to_one
    if not isinstance(relation, Bins):
        return relation.fit != Closeness.APPROXIMATE
    is_exact = not relation.support.failing and relation.support.informative >= FEWEST_PROOF_ROWS
    is_of_target = relation.left == target or relation.sources == (target,)
    return is_of_target and is_exact and relation.gap <= _widest_gap(relation, pool)


def needs_target(relation: Relation, pool: Pool, target: str) -> bool:
    """False if it holds as well with the targets of other rows, as a cut on min(age, price) may."""
    if target not in relation.sources or len(relation.sources) == 1:
        return True
    rows = pool.rows
    judged, failing = relation.judge(rows)
    informative = np.count_nonzero(judged & (rows[relation.left] != pool.mode(relation.left)))
    values = {name: rows[name] for name in columns_of(relation)} | {target: np.roll(rows[target], 1)}
    failing_then = relation.judge(Batch(rows.rows, values))[1]
    return bool(np.count_nonzero(failing_then & ~failing) > LEAST_EFFECT * informative)


def _widest_gap(bins: Bins, pool: Pool) -> float:
    source = bins.sources[0]
    values = bins.number.compute(pool.rows.values)
    distinct = np.unique(values[np.isfinite(values)])
    steps = [pool.rounding(source).step]
    for place in distinct.searchsorted(bins.cuts):
        if NEIGHBOURS <= place <= len(distinct) - NEIGHBOURS:
            steps.append(float(np.median(np.diff(distinct[place - NEIGHBOURS : place + NEIGHBOURS]))))
    return max(WIDEST_GAP * pool.spread(source), MOST_GAP_STEPS * max(steps))
