"""Whether a relation with the target shows that one was computed from the other, or only a strong predictor."""

from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Fit, Relation
from colsel_lint.relations.smooth import Smooth

MOST_EXCEPTIONS = 0.03  # of a mapping's informative rows
LEAST_ROWS = 0.2  # of the table's, on which it can be judged
WIDEST_GAP = 0.05  # between the classes on both sides of a cut, in spreads
FEWEST_PROOF_ROWS = 30
MOST_GAP_STEPS = 1.5  # of a rounded source: its neighbouring values are one step apart, and that is no gap


def is_suspect(relation: Relation, pool: Pool) -> bool:
    """A smooth fit, or a looser mapping, is how a strong predictor looks."""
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
        return relation.fit != Fit.APPROXIMATE
    source = relation.sources[0]
    is_tight = relation.gap <= max(WIDEST_GAP * pool.spread(source), MOST_GAP_STEPS * pool.rounding(source).step)
    is_exact = not relation.support.failing and relation.support.informative >= FEWEST_PROOF_ROWS
    return relation.left == target and is_tight and is_exact
