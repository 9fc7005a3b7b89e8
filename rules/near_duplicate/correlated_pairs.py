"""Findings on pairs of numbers whose correlation is beyond the threshold. The advice depends on its cause."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from enum import Enum, auto
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation, Reading
from colsel_lint.stats.graphs import connected
from colsel_lint.words import count, fixed, listing

from .._shared.correlated_groups import PairGroup, drop_partners, group_pairs
from .._shared.drop_advice import covers, is_dropped_outright, model_kind, reads_effects
from .._shared.relation_findings import MOST_LISTED, as_doubtful, as_ended, date_parts, name_pattern

if TYPE_CHECKING:
    from colsel_lint.relations.pairs import Pair

ALIKE_CHANGES = 0.9  # two series whose changes correlate this well measure one thing, trend or not
LEAST_BEND = 0.02  # Spearman's correlation exceeds Pearson's by this much if one column is a curve of the other
RANK_SLACK = 0.08  # by which Spearman's may fall short of the threshold: noise reorders the close values of a skew
FEWEST_GRADES = 5  # with fewer distinct values, ties alone can keep Spearman's correlation below that
FEWEST_DOUBTFUL_ROWS = 5  # on fewer shared rows a high correlation is so common that it is not even a note
MOST_DROPS_FOR_ONE = 10  # more columns around one are the points of a curve, whose shape one of them cannot hold
FEWEST_SIZES = 4  # so many amounts that move together are parts of one whole, and seldom copies
USE_DIFFERENCE = "If their difference matters, put it in place of one of them."
_WINDOW_NAME = re.compile(r"(?i)(^|[\W_])(lag|shift|roll|rolling|window|[es]?ma|ewma?)([\W_].*)?\d")  # sales_roll_7
_ENDS = (("start", "end"), ("start", "stop"), ("begin", "end"), ("from", "to"), ("before", "after"), ("pre", "post"))
_NUMBER = re.compile(r"\d+")


class Cause(Enum):
    """Why two columns are correlated. Findings are made in this order."""

    ALIKE = auto()  # they measure one thing
    CURVE = auto()  # one is a curve of the other, which a linear model needs
    TAIL = auto()  # a long tail or a second cluster makes the correlation, and other rows agree less
    DATES = auto()
    ENDS = auto()  # they are named as the start and the end of something, whose length is their difference
    FEW_ROWS = auto()  # one is missing on most of the other's rows
    LEAK = auto()  # one is dropped with nothing in its place
    TREND = auto()
    WINDOWS = auto()  # they are named as lags or rolling means, whose differences a declared model uses
    DATE_PART = auto()  # one is a part of a date, such as the month beside the week


OVER_TIME = (Cause.DATES, Cause.ENDS, Cause.TREND, Cause.WINDOWS)
WHY_HARMLESS = {
    Cause.CURVE: "To a linear model, a curve of a column is a term of its own.",
    Cause.FEW_ROWS: "One of them is missing on most of the other's rows.",
    Cause.DATE_PART: "A part of a date is correlated with other measures of time by nature.",
}


def observe_pairs(audit: Audit, threshold: float) -> Iterator[Observation | Reading]:
    data = audit.data
    all_pairs = data.pairs.near_duplicates(threshold)
    parts = date_parts(audit).keys()
    pairs = [pair for pair in all_pairs if not _is_explained(audit, pair)]
    # If other findings explain every pair, a value beyond the threshold would stand beside a rule that passed.
    highest = None if all_pairs and not pairs else data.pairs.highest(pairs, threshold)
    yield Reading("highest correlation", highest, threshold)

    by_cause: dict[Cause, list[Pair]] = defaultdict(list)
    for pair in pairs:
        if pair.is_strong:
            cause = Cause.DATE_PART if parts & pair.columns else _cause(audit, pair, threshold)
            by_cause[cause].append(pair)
    series = {name for cause in OVER_TIME for pair in by_cause[cause] for name in pair.columns}
    by_cause[Cause.ALIKE] = _outside(by_cause[Cause.ALIKE], by_cause[Cause.TREND])
    by_cause[Cause.TAIL] = _outside(by_cause[Cause.TAIL], by_cause[Cause.ALIKE])
    blocks = [block.columns for block in data.found.low_rank] + _numbered_series(audit) if pairs else []
    for cause in Cause:
        for group in group_pairs(by_cause[cause], blocks + _like_named(by_cause[cause])):
            if all(audit.drops.keys() & pair.columns for pair in group.pairs):
                yield as_ended(_describe(audit, group), [name for name in group.columns if name in audit.drops])
            elif cause == Cause.ALIKE:
                yield _observe_alike(audit, group, series)
            else:
                yield _observe_excused(audit, group, cause)

    doubtful = [pair for pair in pairs if not pair.is_strong and pair.rows >= FEWEST_DOUBTFUL_ROWS]
    yield from as_doubtful([_describe(audit, PairGroup(pair.columns, [pair])) for pair in doubtful[:MOST_LISTED]])


def _outside(pairs: Sequence[Pair], reported: Sequence[Pair]) -> list[Pair]:
    """The pairs whose columns no chain of the `reported` ones joins already."""
    chain_of = {name: chain for chain in connected(pair.columns for pair in reported) for name in chain}
    return [pair for pair in pairs if pair.columns[1] not in chain_of.get(pair.columns[0], ())]


def _is_explained(audit: Audit, pair: Pair) -> bool:
    """Whether a relation joins the two columns, both are curves of one source, or both are dropped."""
    data, (one, other) = audit.data, pair.columns
    if data.explains(one, other) or data.term_of.get(one, one) == data.term_of.get(other, other):
        return True
    return one in audit.drops and other in audit.drops


def _cause(audit: Audit, pair: Pair, threshold: float) -> Cause:
    data, (one, other) = audit.data, pair.columns
    if is_dropped_outright(audit, one) or is_dropped_outright(audit, other):
        return Cause.LEAK
    if data.pool.is_date(one) and data.pool.is_date(other):
        return Cause.DATES
    if data.pool.is_date(one) or data.pool.is_date(other):
        return Cause.TREND  # the date is the time
    if _are_start_and_end(one, other) or _are_start_and_end(other, one):
        return Cause.ENDS
    if audit.model_family and _WINDOW_NAME.search(one) and _WINDOW_NAME.search(other):
        return Cause.WINDOWS
    changes = _correlation_of_changes(audit, pair)
    if changes is not None and abs(changes) < ALIKE_CHANGES:
        return Cause.TREND
    if not covers(audit, pair.rows, one, other):
        return Cause.FEW_ROWS
    are_graded = min(map(data.pool.levels, pair.columns)) >= FEWEST_GRADES
    if are_graded and abs(pair.spearman) < threshold - RANK_SLACK:
        return Cause.TAIL
    if abs(pair.spearman) - abs(pair.pearson) > LEAST_BEND and model_kind(audit) == "linear":
        return Cause.CURVE
    return Cause.ALIKE


def _are_start_and_end(start: str, end: str) -> bool:
    start, end = start.lower(), end.lower()
    return any(first in start and start.replace(first, last) == end for first, last in _ENDS)


def _correlation_of_changes(audit: Audit, pair: Pair) -> float | None:
    """None unless the columns share a trend.

    With no time declared, the order of the rows counts as their time if it shows a series. It must rise or fall over
    the whole file, unless a model is declared: dropping a lag or a rolling mean would cost that its signal.
    """
    trends = audit.data.trends
    changes = trends.correlation_of_changes(*pair.columns)
    if changes is not None or audit.roles.time is not None:
        return changes
    if audit.model_family or all(map(trends.follows_file, pair.columns)):
        return trends.correlation_of_changes_by_row(*pair.columns)
    return None


def _numbered_series(audit: Audit) -> list[tuple[str, ...]]:
    """Correlated columns whose names differ only in their numbers: one measure by year, lag or wavelength.

    Names alone are no evidence, since x1 to x50 may be anything.
    """
    correlated = audit.data.pool.correlated
    stems = {name: _NUMBER.sub("0", name) for name in correlated}
    pairs = ((name, other) for name, others in correlated.items() for other in others)
    return connected((name, other) for name, other in pairs if stems[name] == stems[other])


def _like_named(pairs: Sequence[Pair]) -> list[tuple[str, ...]]:
    """The columns of chains that repeat one another, such as the opening and closing price of each share."""
    by_pattern: dict[frozenset[str], tuple[str, ...]] = defaultdict(tuple)
    for chain in connected(pair.columns for pair in pairs):
        by_pattern[name_pattern(chain)] += chain
    return list(by_pattern.values())


def _observe_alike(audit: Audit, group: PairGroup, series: Collection[str]) -> Observation:
    """`series` are the columns with a trend, and dates. They stay, since their differences may be the signal."""
    seen = _describe(audit, group)
    if reads_effects(audit):
        fix = f"Their effects cannot be told apart, but dropping one may confound the other. {USE_DIFFERENCE}"
        return replace(seen, fix=fix)
    if len(group.columns) >= FEWEST_SIZES and all(map(audit.data.pool.may_be_size, group.columns)):
        fix = "They may all grow with the size of a unit. Keep one and divide the others by it, which keeps the rates."
        return replace(seen, fix=fix)
    drops = drop_partners(audit, group.pairs, staying={*audit.roles.keep, *audit.roles.force, *series})
    drops_for_each = Counter(drop.kept for drop in drops)
    if max(drops_for_each.values(), default=0) > MOST_DROPS_FOR_ONE:
        fix = "Combine them, as with PCA, or subtract each row's mean first: the signal may lie in their differences."
        return replace(seen, fix=fix)
    if drops:
        return replace(seen, drops=tuple(drops))
    return replace(seen, fix=f"Merge them. {USE_DIFFERENCE}")


def _observe_excused(audit: Audit, group: PairGroup, cause: Cause) -> Observation:
    """Columns that are correlated for another reason than that they measure one thing."""
    seen = _describe(audit, group)
    closest = group.pairs[0]
    one, other = closest.columns
    if cause == Cause.TREND:
        message = f"{listing(group.columns)} share a trend{_within(group)}: {one} and {other} have {closest.words()}"
        changes = _correlation_of_changes(audit, closest)
        if changes is not None:
            message += f", but their changes correlate at {fixed(changes)}"
        return replace(
            seen,
            message=message,
            fix="Give the model their changes over time, or their differences, in place of their levels.",
            keeps=group.columns,
            evidence={**seen.evidence, "correlation_of_changes": changes},
            at_most="warning",
        )
    if cause == Cause.TAIL:
        message = (
            f"{listing(group.columns)} agree mainly in their extreme values{_within(group)}: {one} and {other} have "
            f"Pearson {closest.pearson_words()}, but Spearman {fixed(closest.spearman)}"
        )
        fix = "They differ on ordinary rows. For a linear model, use their logarithms or their ranks."
        return replace(seen, message=message, fix=fix, keeps=group.columns, at_most="warning")
    if cause == Cause.WINDOWS:
        fix = "Lags and rolling means share the level of their series. Add their differences, which hold its changes."
        return replace(seen, fix=fix, keeps=group.columns, at_most="warning")
    if cause == Cause.ENDS:
        return replace(seen, fix=f"Replace one of them by the difference between {one} and {other}.", at_most="warning")
    if cause == Cause.DATES:
        fix = f"Replace one date by the difference in days, such as {other} − {one}."
        return replace(seen, fix=fix, at_most="warning")
    return replace(seen, fix=WHY_HARMLESS[cause], keeps=group.columns, at_most="note")


def _describe(audit: Audit, group: PairGroup) -> Observation:
    closest = group.pairs[0]
    evidence: dict[str, object] = {
        **closest.evidence(),
        "pairs": [{"columns": pair.columns, **pair.evidence()} for pair in group.pairs[:MOST_LISTED]],
    }
    chains = connected(pair.columns for pair in group.pairs)
    if len(chains) > 1:
        evidence["groups"] = chains
    caption = "The points lie close to one curve: either column nearly determines the other."
    return Observation(
        message=_message(group),
        fix="",
        columns=group.columns,
        size=closest.size,
        evidence=evidence,
        figures=audit.data.drawing(audit.words).pair(*closest.columns, caption),
    )


def _message(group: PairGroup) -> str:
    first, *others = group.pairs
    if not others:
        return f"{listing(first.columns)} are nearly the same: {first.words()} on {count(first.rows, 'row')}"
    second, *further = others
    examples = f"{_in_brief(first)}, {_in_brief(second)}"
    message = f"{len(group.columns)} columns are nearly the same{_within(group)}: {examples}"
    return f"{message}, and {count(len(further), 'further pair')}" if further else message


def _within(group: PairGroup) -> str:
    chains = len(connected(pair.columns for pair in group.pairs))
    return f" within {chains} groups" if chains > 1 else ""


def _in_brief(pair: Pair) -> str:
    return f"{listing(pair.columns)} ({pair.words()})"
