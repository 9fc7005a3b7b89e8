"""Words and evidence for features that predict the target suspiciously well, though no formula shows why."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.figures import Bars, Series
from colsel_lint.table.privacy import MOST_NAMED_LEVELS
from colsel_lint.words import count, listing, precise, score

from .leak_advice import class_label, exclude

if TYPE_CHECKING:
    from colsel_lint.leaks.target_table import TargetTable
    from colsel_lint.leaks.within_row.giveaways import Giveaway, ValueTest
    from colsel_lint.leaks.within_row.joint_fit import DominantColumn, PerfectFit
    from colsel_lint.leaks.within_row.predictive_codes import PredictiveCode
    from colsel_lint.leaks.within_row.strength import Strength

SAME_ROWS = 0.9  # two conditions that each cover this much of one class have one cause
FLOAT_ONE = 1 - 1e-8  # a higher score is 1 but for rounding errors


def word_giveaways(audit: Audit, giveaways: Sequence[Giveaway]) -> Iterator[Observation]:
    """Columns that pick out the same rows are one finding."""
    causes = defaultdict(list)
    for found in giveaways:
        is_whole_class = found.hits >= SAME_ROWS * found.class_rows
        causes[found.outcome, None if is_whole_class else found.hits].append(found)
    for same in causes.values():
        yield _word_giveaway(audit, sorted(same, key=lambda one: -one.hits))


def _word_giveaway(audit: Audit, same: Sequence[Giveaway]) -> Observation:
    first, names = same[0], [found.condition.column for found in same]
    outcome, condition = _test_words(audit, first.outcome), _test_words(audit, first.condition)
    recall = first.hits / first.class_rows
    share = "all" if first.hits == first.rows else f"{first.hits:,} of the"
    rest = "and on no other" if recall == 1 else f"which finds {math.floor(100 * recall)}% of those cases"
    message = f"{outcome} on {share} {count(first.rows, 'row')} where {condition}, {rest}"
    if len(names) > 1:
        message += f"; {listing(names[1:])} can tell the same rows apart"
    elsewhere = (first.class_rows - first.hits) / max(first.all_rows - first.rows, 1)
    figure = Bars(
        caption=f"Whether {condition} almost determines whether {outcome}.",
        names=[condition, "other rows"],
        series=[Series(label="", values=[100 * first.hits / first.rows, 100 * elsewhere])],
        axis_label=f"% of rows on which {outcome}",
    )
    return Observation(
        message=message,
        fix=exclude(names),
        columns=(*names, first.outcome.column),
        evidence={"rows": first.rows, "share": first.hits / first.rows, "recall": recall},
        figures=(figure,),
        at_most="warning",
    )


def _test_words(audit: Audit, test: ValueTest) -> str:
    if math.isnan(test.value):
        return f"{test.column} is {'empty' if test.is_equal else 'filled in'}"
    is_zero = test.value == 0 and audit.data.table.columns[test.column].kind == "numeric"
    value = "0" if is_zero else audit.labels.value(test.column, test.value)
    return f"{test.column} is {value}" if test.is_equal else f"{test.column} is not {value}"


def word_code(audit: Audit, target: TargetTable, code: PredictiveCode) -> Observation:
    what = target.name if code.level is None else f"whether {target.name} is {class_label(audit, target, code.level)}"
    fix = exclude([code.column])
    if len(target.table.columns[code.column].levels) > MOST_NAMED_LEVELS:
        fix = f"If {code.column} identifies units, make it the plan's group. If not: {fix}"
    return Observation(
        message=f"{code.column} alone gives {what} on {code.right:,} of {count(code.rows, 'held-out row')}, "
        f"where the commonest answer is right on {code.baseline:,}",
        fix=fix,
        columns=(code.column, target.name),
        evidence={"rows": code.rows, "share": code.right / code.rows, "baseline": code.baseline / code.rows},
        figures=audit.data.drawing(audit.words).pair(
            code.column, target.name, f"{code.column} almost determines {what}."
        ),
        at_most="warning",
    )


def word_strengths(audit: Audit, target: TargetTable, strengths: Sequence[Strength], threshold: float) -> Observation:
    first, *others = sorted(strengths, key=lambda one: -one.value)
    names, rows = [one.name for one in (first, *others)], count(first.rows, "row")
    message = f"{first.name} alone predicts {target.name} with {first.measure} {first.value:.4f} on {rows}"
    measure = "auc" if target.has_classes else "held_out_r2"
    return Observation(
        message=message + (f"; so does each of {listing(names[1:])}, to at least {threshold:g}" if others else ""),
        fix=exclude(names),
        columns=(*names, target.name),
        evidence={measure: first.value, "threshold": threshold, "rows": first.rows},
        figures=audit.data.drawing(audit.words).pair(
            first.name, target.name, f"{first.name} almost determines the target."
        ),
        at_most="warning",
    )


def word_perfect(target: TargetTable, perfect: PerfectFit) -> Observation:
    value = "1" if perfect.value > FLOAT_ONE else precise(perfect.value)
    return Observation(
        message=f"The features together predict {target.name} almost perfectly: {perfect.model} reaches "
        f"{perfect.measure} {value} on {count(perfect.rows, 'held-out row')}, from {listing(perfect.columns)}",
        fix=f"Find out whether {target.name} was computed from these columns. {exclude(perfect.columns)}",
        columns=(target.name, *perfect.columns),
        key="together",
        evidence={"held_out_r2" if perfect.measure == "R²" else "accuracy": perfect.value, "rows": perfect.rows},
        at_most="warning",
    )


def word_dominant(target: TargetTable, dominant: DominantColumn) -> Observation:
    name = dominant.column
    figure = Bars(
        caption=f"A least-squares fit loses most of its score without {name}.",
        names=["all features", f"without {name}"],
        series=[Series(label="", values=[dominant.score, dominant.score_without])],
        axis_label="R² on held-out rows",
    )
    return Observation(
        message=f"{name} supplies most of the score: a least-squares fit has R² {score(dominant.score)} on "
        f"{count(dominant.rows, 'held-out row')}, and {score(dominant.score_without)} without it",
        fix=f"Nothing, if {name} is known when the model is used.",
        columns=(name, target.name),
        key="most of the score",
        evidence={"held_out_r2": dominant.score, "held_out_r2_without": dominant.score_without, "rows": dominant.rows},
        figures=(figure,),
        at_most="note",
    )
