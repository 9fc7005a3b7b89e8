"""One score for every kind of relation: the bits that it saves in writing the table down.

    saved = the column alone − what the relation leaves open − the exceptions − the relation itself

The same account is read in two ways. `evidence` adds it up over the distinct rows and takes off the cost of the search:
could chance have done this? `merit` takes it over a fixed, small number of rows: is this the best account of the
column? With all rows, a long formula would pay for itself by any tiny gain, as a regression does.
"""

import math
import re
from dataclasses import dataclass

import numpy as np

from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import FIT_BITS, ROWS_WEIGHED, Fit, Relation, columns_of, formula_bits
from colsel_lint.relations.rivals import beats_list_of_values, beats_regression
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.chance import FEWEST_ROWS, FLOOR_BITS
from colsel_lint.stats.coding import flag_bits
from colsel_lint.table.columns import Batch

EXCEPTION_BITS = 3  # for each doubling of the exceptions: to have none is worth a term, however many rows there are
EXACT_CONSTANT_WEIGHT = 0.02  # an exact equation's constants only show its units, so they only break ties
NAME_BITS = 5  # likewise a name
LEAST_EXPLAINED = 0.7  # of the bits that the column takes alone, once the exceptions are paid for
SCORED_ROWS = 2_048
RESULT_WORDS = frozenset(
    """total tot sum avg average mean diff difference delta change duration profit margin net ratio rate share pct
    percent % per norm log ln sq squared""".split()  # noqa: SIM905
)


@dataclass(frozen=True)
class Score:
    merit: float  # the higher, the better the account
    is_strong: bool  # beyond what chance gives


def score(relation: Relation, pool: Pool, searched: int) -> Score | None:
    """None if the relation is no better an account than a regression or a list of values. `searched` counts columns."""
    rows = _scored_rows(relation, pool)
    batch = Batch(pool.rows.rows[rows], pool.take(columns_of(relation), rows))
    judged, failing = relation.judge(batch)
    holds, is_at_mode = judged & ~failing, batch[relation.left] == pool.mode(relation.left)
    # A row on which the formula has no value must be written out, like any other exception, unless it is a zero.
    exceptions = int(np.count_nonzero(failing | (~judged & ~is_at_mode)))
    informative = holds & ~is_at_mode
    if not informative.any():
        return None

    code, length = pool.code(relation.left), relation.length
    widths = relation.uncertainty(batch)
    if widths is None:
        bits = code.pointer_bits(rows)
    else:
        widths = np.fmax(widths, 2 * pool.precision(relation.left).half_step(batch[relation.left]))
        bits = code.bits(rows, widths)
    explained = float(bits[holds].sum()) - flag_bits(int(failing.sum()), int(judged.sum()))
    if explained < LEAST_EXPLAINED * bits[judged].sum():
        return None
    if widths is not None:
        if not beats_list_of_values(relation, pool, rows[informative], widths[informative]):
            return None
        if relation.fit != Fit.EXACT and not beats_regression(relation, pool, rows[informative], widths[informative]):
            return None

    saved = float(bits[holds].sum()) - flag_bits(exceptions, len(rows)) - length.table
    search = math.log2(max(math.comb(searched, len(relation.sources)), 1) * searched)
    # An exact linear equation makes a design singular, whether or not its rows repeat.
    is_singular = relation.is_linear and relation.fit == Fit.EXACT and not exceptions
    distinct = 1.0 if is_singular else pool.distinct_share
    evidence = saved * distinct - formula_bits(relation) - search
    is_strong = evidence >= FLOOR_BITS and informative.sum() * distinct >= FEWEST_ROWS
    own_bits = _own_bits(relation, max(exceptions, relation.support.failing)) - _name_bits(relation)
    merit = ROWS_WEIGHED * saved / len(rows) - own_bits
    return Score(round(merit, 2), bool(is_strong))


def tolerance_bits(pool: Pool, relation: Relation, widths: Floats, holds: Mask) -> float:
    """The length of one form of an equation with its errors, for choosing among its forms. Less is better."""
    saved = np.log2(np.maximum(4 * pool.spread(relation.left) / widths[holds], 2)).sum()
    failing = len(holds) - int(holds.sum())
    return _own_bits(relation, failing) - ROWS_WEIGHED * (float(saved) - flag_bits(failing, len(holds))) / len(holds)


def _own_bits(relation: Relation, failing: int) -> float:
    length = relation.length
    constants = length.constants * (EXACT_CONSTANT_WEIGHT if relation.fit == Fit.EXACT else 1)
    return length.shape + constants + FIT_BITS[relation.fit] + EXCEPTION_BITS * math.log2(1 + failing)


def _scored_rows(relation: Relation, pool: Pool) -> Indices:
    """The same for every way of solving one equation. A look-up needs all the rows that set its entries."""
    rows = np.flatnonzero(pool.are_complete(columns_of(relation)))
    if len(rows) < relation.support.rows:  # a formula that fills in missing values
        rows = np.flatnonzero(pool.are_complete([relation.left]))
    is_sparse = any(pool.is_sparse(name) for name in columns_of(relation))
    return rows if relation.length.table or is_sparse else rows[:SCORED_ROWS]


def _name_bits(relation: Relation) -> float:
    """`total` and `wage_per_hour` sound computed. But a sum's parts are often named after their total."""
    words = _words(relation.left)
    bits = NAME_BITS if words & RESULT_WORDS else 0
    if not relation.is_linear:
        bits += NAME_BITS * sum(_words(name) < words for name in relation.sources)
    return bits


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+|%", name)}
