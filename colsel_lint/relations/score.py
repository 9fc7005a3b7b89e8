"""One score for every kind of relation: the bits that it saves in writing the table down.

    saved = the column alone − what the relation leaves open − the exceptions − the relation itself

The same account is read in two ways. `evidence` adds it up over the distinct rows and takes off the cost of the search:
could chance have done this? `merit` takes it over a fixed, small number of rows: is this the best account of the
column? With all rows, a long formula would pay for itself by any tiny gain, as a regression does.
"""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from colsel_lint.relations.equation import LAPLACE_WIDTH, Equation
from colsel_lint.relations.expression import COLUMN_BITS
from colsel_lint.relations.relation import Fit, Relation, columns_of
from colsel_lint.stats.arrays import Floats, Indices, Mask
from colsel_lint.stats.cells import joint_codes
from colsel_lint.stats.chance import FEWEST_ROWS, FLOOR_BITS
from colsel_lint.stats.coding import flag_bits
from colsel_lint.stats.robust_fit import trimmed_fit
from colsel_lint.stats.smoothing import fit_smoother
from colsel_lint.table.columns import Batch

if TYPE_CHECKING:
    from colsel_lint.relations.pool import Pool

ROWS_WEIGHED = 20  # so a term of 10 bits must halve the errors' variance
SHARP_ROWS_WEIGHED = 150  # no regression has errors that stop dead at half a step
FIT_BITS = {Fit.EXACT: 0, Fit.ROUNDED: 2, Fit.ALL_ROUNDED: 10, Fit.APPROXIMATE: 20}  # each assumes more than the last
EXCEPTION_BITS = 3  # for each doubling of the exceptions: to have none is worth a term, however many rows there are
EXACT_CONSTANT_WEIGHT = 0.02  # an exact equation's constants only show its units, so they only break ties
NAME_BITS = 5  # likewise a name
SMOOTH_BITS = 25  # a curve or surface without a formula. A longer formula must fit better than that does
MOST_SMOOTH_SAVING = 8  # bits for each row (R² 0.99998); a closer fit than that is no accident of free constants
LEAST_ROUNDED_SAVING = 3  # bits for each row. Columns rounded more coarsely agree whenever they are well correlated
CONSTANT_BITS_PER_BIT = 7  # each further bit saved on each row buys about two digits of fitted constants
LEAST_TRAVEL = 25  # see Pool.travel; 60 independent rows give about 45
LEAST_EXPLAINED = 0.7  # of the bits that the column takes alone, once the exceptions are paid for
SCORED_ROWS = 2_048
BASELINE_ROWS = 400
RESULT_WORDS = frozenset(
    """total tot sum avg average mean diff difference delta change duration profit margin net ratio rate share pct
    percent per norm log ln sq squared""".split()  # noqa: SIM905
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
        if not _beats_list_of_values(relation, pool, rows[informative], widths[informative]):
            return None
        if relation.fit != Fit.EXACT and not _beats_regression(relation, pool, rows[informative], widths[informative]):
            return None

    saved = float(bits[holds].sum()) - flag_bits(exceptions, len(rows)) - length.table
    search = math.log2(max(math.comb(searched, len(relation.sources)), 1) * searched)
    formula = length.shape - COLUMN_BITS * len(relation.sources) + length.constants
    # An exact linear equation makes a design singular, whether or not its rows repeat.
    is_singular = relation.is_linear and relation.fit == Fit.EXACT and not exceptions
    distinct = 1.0 if is_singular else pool.distinct_share
    evidence = saved * distinct - formula - search
    is_strong = evidence >= FLOOR_BITS and informative.sum() * distinct >= FEWEST_ROWS
    merit = (
        ROWS_WEIGHED * saved / len(rows)
        - _own_bits(relation, max(exceptions, relation.support.failing))
        + _name_bits(relation)
    )
    return Score(round(merit, 2), bool(is_strong))


def holds_sharply(relation: Relation) -> bool:
    """One term that is within half a step on every row, with no help from the rounding of its sources."""
    is_one_term = isinstance(relation, Equation) and len(relation.terms) == 1 and not relation.right.parts("+", "-")
    return is_one_term and relation.fit == Fit.ROUNDED and not relation.support.failing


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


def _beats_list_of_values(relation: Relation, pool: Pool, rows: Indices, widths: Floats) -> bool:
    """Free constants can thread a few distinct points, however often each repeats."""
    length = relation.length
    if relation.is_linear and relation.fit == Fit.EXACT and length.free <= 2:
        return True  # it makes a design singular, whatever else is true
    _, firsts = np.unique(joint_codes(np.vstack([pool[name][rows] for name in relation.sources]))[0], return_index=True)
    bits = pool.code(relation.left).full_bits(rows[firsts], widths[firsts])
    spare_points = len(firsts) - length.free
    return bool(spare_points * bits.mean() > length.shape - COLUMN_BITS * len(relation.sources) + 2 * length.constants)


def _beats_regression(relation: Relation, pool: Pool, rows: Indices, widths: Floats) -> bool:
    """A formula that is not exact must do better than a plane, and a long one better than a smooth surface."""
    rows, widths = rows[:BASELINE_ROWS], widths[:BASELINE_ROWS]
    code, length, y = pool.code(relation.left), relation.length, pool[relation.left][rows]
    saving = float(code.full_bits(rows, widths).mean())
    formula = length.shape - COLUMN_BITS * len(relation.sources) + length.constants
    is_sharp = holds_sharply(relation) and not pool.is_count(relation.left)
    weighed = min(SHARP_ROWS_WEIGHED if is_sharp else ROWS_WEIGHED, len(rows) / 2)
    if saving < LEAST_ROUNDED_SAVING or weighed * saving < formula - len(relation.sources):
        return False
    # The errors of several rounded columns add up to noise, so a weighted sum is a regression unless it is close.
    if (
        not is_sharp
        and len(relation.sources) > 1
        and length.constants > CONSTANT_BITS_PER_BIT * (saving - LEAST_ROUNDED_SAVING + 1)
    ):
        return False
    # Series that drift are close to all sorts of formulas of each other.
    is_loose = relation.fit == Fit.APPROXIMATE or (
        length.free > 1 and len(relation.sources) > 1 and saving < MOST_SMOOTH_SAVING
    )
    if is_loose and isinstance(relation, Equation) and pool.travel(relation.left, relation.sources) < LEAST_TRAVEL:
        return False
    if relation.is_linear:
        return True

    def saving_of(errors: Floats) -> float:
        width = max(LAPLACE_WIDTH * float(errors.mean()), pool.precision(relation.left).step)
        return float(code.full_bits(rows, np.full(len(rows), width)).mean())

    # Next to a near-duplicate all kinds of formulas fit, so the plane may use that column too.
    names = [name for name in {*relation.sources, *pool.closest(relation.left)[:1]} if not pool.is_label(name)]
    columns = np.vstack([np.nan_to_num(pool[name][rows], nan=pool.median(name)) for name in sorted(names)])
    plane = trimmed_fit(columns, y)
    # The rows that it fits and the rest each get their own scale: one face of a crease is no account of the other.
    parts = [np.abs(plane.residuals[part]) for part in (plane.inliers, ~plane.inliers) if part.any()]
    gain = saving - (sum(len(part) * saving_of(part) for part in parts) - flag_bits(len(parts[0]), len(y))) / len(y)
    if weighed * gain < formula + (FIT_BITS[relation.fit] if relation.fit == Fit.APPROXIMATE else 0):
        return False
    if relation.fit == Fit.APPROXIMATE and length.free and len(relation.sources) > 2:
        formula += FIT_BITS[relation.fit]
    if is_sharp or formula - SMOOTH_BITS <= weighed * max(saving - MOST_SMOOTH_SAVING, 0):
        return True
    smoother = fit_smoother(columns, y)
    gain = saving - min(saving_of(smoother.errors[smoother.inliers]), MOST_SMOOTH_SAVING) if smoother else gain
    return weighed * gain > formula - SMOOTH_BITS


def _name_bits(relation: Relation) -> float:
    """`total` and `wage_per_hour` sound computed. But a sum's parts are often named after their total."""
    words = _words(relation.left)
    bits = NAME_BITS if words & RESULT_WORDS else 0
    if not relation.is_linear:
        bits += NAME_BITS * sum(_words(name) < words for name in relation.sources)
    return bits


def _words(name: str) -> set[str]:
    return {word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)}
