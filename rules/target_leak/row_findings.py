"""Words and evidence for features that give the target away within its own row."""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.figures import Bars, Series
from colsel_lint.leaks.class_fills import ClassFill
from colsel_lint.leaks.giveaways import Code, Giveaway, Outcome, State
from colsel_lint.leaks.joint import Dominant, Perfect
from colsel_lint.leaks.strength import Strength
from colsel_lint.leaks.target import Target
from colsel_lint.leaks.within_row import AnyFlag, Comparison, Flag, PartialCopy
from colsel_lint.table.privacy import MOST_NAMED_LEVELS
from colsel_lint.words import count, listing, precise, score

from .leak_advice import exclude, extent

SAME_ROWS = 0.9  # two states that each cover this much of one class have one cause
_SIGNS = {(0,): "<", (0, 1): "≤", (1,): "=", (0, 2): "≠", (1, 2): "≥", (2,): ">"}


def word_rule(audit: Audit, target: Target, rule: AnyFlag | Comparison | ClassFill | PartialCopy) -> Observation:
    if isinstance(rule, ClassFill):
        return Observation(
            message=f"{rule.feature} holds its {rule.statistic} for the row's own class of {target.name} "
            f"on {count(rule.rows, 'row')}: missing values were filled in by class",
            fix=f"Restore the missing values of {rule.feature}, and fill them in without the target.",
            columns=(rule.feature, target.name),
            evidence={"formula": "filled by class", "statistic": rule.statistic, "rows": rule.rows},
        )
    if isinstance(rule, PartialCopy):
        return Observation(
            message=f"{rule.feature} equals {target.name} on {rule.equal:,} of {count(rule.rows, 'row')}",
            fix=exclude([rule.feature]),
            columns=(rule.feature, target.name),
            evidence={"rows": rule.rows, "share": rule.equal / rule.rows},
            figures=audit.data.drawing(audit.words).pair(
                rule.feature, target.name, f"On the diagonal, {rule.feature} equals {target.name}."
            ),
            at_most="error" if rule.is_unrelated_elsewhere else "warning",
        )
    when = "when" if rule.failing else "exactly when"
    if isinstance(rule, AnyFlag):
        statement = f"{_class(audit, target, rule.level)} {when} {_any_flag(audit, target, rule.flags)}"
    else:
        statement = _comparison(audit, target, rule, when)
    return Observation(
        message=f"{target.name} is {statement}, {extent(audit, rule.rows, rule.failing)}",
        fix=exclude(rule.columns),
        columns=(target.name, *rule.columns),
        evidence={"rows": rule.rows, "failing": rule.failing, "share": 1 - rule.failing / rule.rows},
    )


def _class(audit: Audit, target: Target, level: float) -> str:
    return audit.labels.value(target.name, target.stored(target.name, level))


def _any_flag(audit: Audit, target: Target, flags: Sequence[Flag]) -> str:
    by_test = defaultdict(list)
    for flag in flags:
        value = audit.labels.value(flag.column, target.stored(flag.column, flag.value))
        by_test[value if flag.is_equal else "not 0"].append(flag.column)
    tests = [
        f"{'any of ' if len(names) > 1 else ''}{listing(names, most=12, last='or')} is {test}"
        for test, names in by_test.items()
    ]
    return ", or ".join(tests)


def _comparison(audit: Audit, target: Target, rule: Comparison, when: str) -> str:
    signs = {
        level: _SIGNS[tuple(place for place, other in enumerate(rule.levels) if other == level)]
        for level in sorted({level for level in rule.levels if level is not None}, reverse=True)
    }
    cases = [f"{_class(audit, target, level)} {when} {rule.left} {sign} {rule.right}" for level, sign in signs.items()]
    return cases[0] if len(cases) == 2 else listing(cases)


def word_giveaways(audit: Audit, target: Target, giveaways: Sequence[Giveaway]) -> Iterator[Observation]:
    """Columns that pick out the same rows are one finding."""
    causes = defaultdict(list)
    for found in giveaways:
        causes[found.outcome, None if found.hits >= SAME_ROWS * found.class_rows else found.hits].append(found)
    for first, *others in (sorted(same, key=lambda one: -one.hits) for same in causes.values()):
        outcome, state = _outcome(audit, target, first.outcome), _state(audit, first.state)
        names = [found.state.column for found in (first, *others)]
        recall = first.hits / first.class_rows
        share = "all" if first.hits == first.rows else f"{first.hits:,} of the"
        rest = "and on no other" if recall == 1 else f"which finds {math.floor(100 * recall)}% of those cases"
        message = f"{outcome} on {share} {count(first.rows, 'row')} where {state}, {rest}"
        elsewhere = (first.class_rows - first.hits) / max(first.all_rows - first.rows, 1)
        figure = Bars(
            caption=f"Whether {state} all but determines whether {outcome}.",
            names=[state, "other rows"],
            series=[Series(label="", values=[100 * first.hits / first.rows, 100 * elsewhere])],
            axis_label=f"% of rows on which {outcome}",
        )
        yield Observation(
            message=message + (f"; {listing(names[1:])} can tell the same rows apart" if others else ""),
            fix=exclude(names),
            columns=(*names, target.name),
            evidence={"rows": first.rows, "share": first.hits / first.rows, "recall": recall},
            figures=(figure,),
            at_most="warning",
        )


def _outcome(audit: Audit, target: Target, outcome: Outcome) -> str:
    return _state(audit, State(target.name, *outcome))


def _state(audit: Audit, state: State) -> str:
    if math.isnan(state.value):
        return f"{state.column} is {'empty' if state.is_equal else 'filled in'}"
    is_zero = state.value == 0 and audit.data.table.columns[state.column].kind == "numeric"
    value = "0" if is_zero else audit.labels.value(state.column, state.value)
    return f"{state.column} is {value if state.is_equal else f'not {value}'}"


def word_code(audit: Audit, target: Target, code: Code) -> Observation:
    what = target.name if code.level is None else f"whether {target.name} is {_class(audit, target, code.level)}"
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
            code.column, target.name, f"{code.column} all but determines {what}."
        ),
        at_most="warning",
    )


def word_strengths(audit: Audit, target: Target, strengths: Sequence[Strength], threshold: float) -> Observation:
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
            first.name, target.name, f"{first.name} all but determines the target."
        ),
        at_most="warning",
    )


def word_perfect(target: Target, perfect: Perfect) -> Observation:
    value = "1" if perfect.value > 1 - 1e-8 else precise(perfect.value)
    return Observation(
        message=f"The features together predict {target.name} all but perfectly: {perfect.model} reaches "
        f"{perfect.measure} {value} on {count(perfect.rows, 'held-out row')}, from {listing(perfect.columns)}",
        fix=f"Find out whether {target.name} was computed from these columns. {exclude(perfect.columns)}",
        columns=(target.name, *perfect.columns),
        key="together",
        evidence={"held_out_r2" if perfect.measure == "R²" else "accuracy": perfect.value, "rows": perfect.rows},
        at_most="warning",
    )


def word_dominant(target: Target, dominant: Dominant) -> Observation:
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
