"""One score for every kind of relation: the bits that it saves in writing the table down (minimum description length).

    saved = the column alone − what the relation leaves open − the exceptions − the relation itself

The saving answers two questions. Summed over the distinct rows, less the cost of the search, it says whether chance
could have produced the relation. Taken over a fixed, small number of rows, it is the `merit` that picks the best model
of a column. On all rows a long formula would pay for itself by any tiny gain, as a regression does.
"""

import math
import re
from typing import NamedTuple

import numpy as np

from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import FIT_BITS, ROWS_WEIGHED, Closeness, Relation, columns_of, formula_bits
from colsel_lint.relations.rivals import beats_list_of_values, beats_regression
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.chance import FEWEST_ROWS, FLOOR_BITS
from colsel_lint.stats.coding import flag_bits
from colsel_lint.table.columns import Batch

SCORED_ROWS = 2_048  # enough for a mean saving
LEAST_EXPLAINED = 0.7  # the share of the column's own bits that must be saved once the exceptions are paid for
EXCEPTION_BITS = 3  # for each doubling of the exceptions: to have none is worth a term, however many rows there are
EXACT_CONSTANT_WEIGHT = 0.02  # an exact equation's constants only show its units, so they only break ties
NAME_BITS = 6  # likewise a name, which is worth about one term
RATE_WORDS = frozenset({"ratio", "rate", "share", "pct", "percent", "%", "per"})
RESULT_WORDS = RATE_WORDS.union(
    ("total", "tot", "sum", "avg", "average", "mean", "net", "profit", "margin"),
    ("diff", "difference", "delta", "change", "duration", "norm", "log", "ln", "sq", "squared"),
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%")


class RelationScore(NamedTuple):
    merit: float  # the higher, the better the relation explains its left side
    is_strong: bool  # beyond what chance gives


def score(relation: Relation, pool: Pool, searched: int) -> RelationScore | None:
    """None if the relation explains too little, or no more than a rival does. `searched` counts columns."""
    rows = _scored_rows(relation, pool)
    batch = Batch(pool.rows.rows[rows], pool.take(columns_of(relation), rows))
    judged, failing = relation.judge(batch)
    holds = judged & ~failing
    is_at_mode = batch[relation.left] == pool.mode(relation.left)
    informative = holds & ~is_at_mode
    if not informative.any() or _has_idle_source(relation, pool, batch, judged, failing):
        return None

    code, widths = pool.code(relation.left), relation.uncertainty(batch)
    if widths is None:
        bits = code.pointer_bits(rows)
    else:
        widths = np.fmax(widths, 2 * pool.precision(relation.left).half_step(batch[relation.left]))
        bits = code.bits(rows, widths)
    predicted = float(bits[holds].sum())
    if predicted - flag_bits(int(failing.sum()), int(judged.sum())) < LEAST_EXPLAINED * bits[judged].sum():
        return None
    if widths is not None and not _beats_fitted_models(relation, pool, rows[informative], widths[informative]):
        return None

    # A row on which the formula has no value must be written out, like any other exception, unless it is a zero.
    exceptions = int(np.count_nonzero(failing | (~judged & ~is_at_mode)))
    saved = predicted - flag_bits(exceptions, len(rows)) - relation.length.table
    own_bits = _own_bits(relation, max(exceptions, relation.support.failing)) - _name_bits(relation)
    merit = ROWS_WEIGHED * saved / len(rows) - own_bits

    # An exact linear equation makes a design singular, whether or not its rows repeat.
    is_singular = relation.is_linear and relation.fit == Closeness.EXACT and not exceptions
    distinct_share = 1.0 if is_singular else pool.distinct_share
    evidence = saved * distinct_share - formula_bits(relation) - _search_bits(relation, searched)
    is_strong = evidence >= FLOOR_BITS and informative.sum() * distinct_share >= FEWEST_ROWS
    return RelationScore(round(merit, 2), bool(is_strong))


def tolerance_bits(pool: Pool, relation: Relation, widths: Floats, holds: Mask) -> float:
    """The length of one form of an equation with its errors, for choosing among its forms. Less is better."""
    column_width = 4 * pool.spread(relation.left)  # two spreads to each side
    failing = len(holds) - int(np.count_nonzero(holds))
    saved = float(np.log2(np.maximum(column_width / widths[holds], 2)).sum()) - flag_bits(failing, len(holds))
    return _own_bits(relation, failing) - ROWS_WEIGHED * saved / len(holds)


def words_in(name: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(name)}


def _has_idle_source(relation: Relation, pool: Pool, batch: Batch, judged: Mask, failing: Mask) -> bool:
    """Whether it fails on most rows where one of its sources leaves its usual value, and so does not use it."""
    if relation.shape not in ("formula", "sum") or not failing.any():
        return False
    for name in filter(pool.is_sparse, relation.sources):
        unusual = judged & (batch[name] != pool.mode(name))
        if 2 * np.count_nonzero(failing & unusual) > np.count_nonzero(unusual):
            return True
    return False


def _beats_fitted_models(relation: Relation, pool: Pool, rows: Indices, widths: Floats) -> bool:
    if not beats_list_of_values(relation, pool, rows, widths):
        return False
    return relation.fit == Closeness.EXACT or beats_regression(relation, pool, rows, widths)


def _own_bits(relation: Relation, failing: int) -> float:
    length = relation.length
    constants = length.constants * (EXACT_CONSTANT_WEIGHT if relation.fit == Closeness.EXACT else 1)
    return length.shape + constants + FIT_BITS[relation.fit] + EXCEPTION_BITS * math.log2(1 + failing)


def _search_bits(relation: Relation, searched: int) -> float:
    """To pick the left side and its sources from the columns that were searched."""
    return math.log2(searched * max(math.comb(searched, len(relation.sources)), 1))


def _name_bits(relation: Relation) -> float:
    """`total` and `wage_per_hour` sound computed. But the parts of a sum are often named after their total."""
    words = words_in(relation.left)
    signs = 1 if words & RESULT_WORDS else 0
    if not relation.is_linear:
        signs += sum(words_in(name) < words for name in relation.sources)
    return NAME_BITS * signs


def _scored_rows(relation: Relation, pool: Pool) -> Indices:
    """The same rows for every way of solving one equation. A look-up needs all the rows that set its entries."""
    rows = np.flatnonzero(pool.are_complete(columns_of(relation)))
    if len(rows) < relation.support.rows:  # a formula that fills in missing values
        rows = np.flatnonzero(pool.are_complete([relation.left]))
    is_sparse = any(pool.is_sparse(name) for name in columns_of(relation))
    return rows if relation.length.table or is_sparse else rows[:SCORED_ROWS]
