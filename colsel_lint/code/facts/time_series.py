"""Features that are made from the target, and splits by position of rows that are not in the order of time."""

import re

from colsel_lint.code.facts.places import Places, order
from colsel_lint.code.operations.derived import FORMULA, WITHIN_ROW
from colsel_lint.code.state.journal import Score
from colsel_lint.code.state.rows import Cut, last_split
from colsel_lint.code.state.traced_values import RowOrder, TracedStep, is_spelt_out
from colsel_lint.plan.workflow import TargetFeature, UnitOrder
from colsel_lint.result import Basis

_CALENDAR_NAME = re.compile(r"date|time|day|week|month|quarter|year|hour|period|season|^(ds|dt|ts|yr)$", re.IGNORECASE)


def target_features(score: Score, places: Places) -> tuple[TargetFeature, ...]:
    target = score.training.target
    about_target = [(step, column) for step, column in score.fits if target in step.about and column != target]
    about_target.sort(key=lambda fit: (order(fit[0]), fit[1] or "", fit[0].inferred))
    encoded = {column for step, column in about_target if step.role == "aggregate"}
    features: dict[tuple[str, str], TargetFeature] = {}
    for step, column in about_target:
        # A formula in a column that is an encoding of the target is part of that fit, and is judged with it.
        is_part_of_encoding = step.name == FORMULA and (column is None or column in encoded)
        if step.role != "derive" or is_part_of_encoding:
            continue
        feature = TargetFeature(
            column=column if is_spelt_out(column) else None,
            operation=step.name,
            reads=step.reads,
            location=places.location(step.site),
            key=places.key(step),
            basis="inferred" if step.inferred else "code",
            across_rows=step.reads == "later" or step.name not in WITHIN_ROW,
        )
        features.setdefault((column or feature.key, feature.reads), feature)
    return tuple(features.values())


def is_shuffled(score: Score) -> bool:
    """Whether the rows are shuffled by their split, or before a split by position."""
    split, row_order = last_split(score.rows), score.training.order
    if split and split.shuffled:
        return True
    return row_order is not None and not row_order.keys and _cut_by_position(score, row_order) is not None


def unit_order(score: Score, places: Places) -> UnitOrder | None:
    """The sort by unit and then by time, if a split by position follows it. Every date is then on both sides."""
    row_order = score.training.order
    if row_order is None or len(row_order.keys) < 2:
        return None
    split = _cut_by_position(score, row_order)
    if split is None:
        return None
    unit, *later_keys = row_order.keys
    lags = _lags(score)
    # Without lags, holding out the last units may be what is meant. TimeSeriesSplit shows that it is not.
    is_time_series = bool(lags) or split.kind == "fold"
    basis: Basis
    if any(unit in lag.within for lag in lags) and not _CALENDAR_NAME.search(unit):
        basis = "code"
    elif is_time_series and _looks_like_unit(unit) and any(map(_CALENDAR_NAME.search, later_keys)):
        basis = "inferred"
    else:
        return None
    return UnitOrder(unit if is_spelt_out(unit) else None, places.location(row_order.site), basis)


def _looks_like_unit(name: str) -> bool:
    return is_spelt_out(name) and not _CALENDAR_NAME.search(name)


def _lags(score: Score) -> list[TracedStep]:
    target = score.training.target
    return [step for step, _ in score.fits if step.reads == "earlier" and target in step.about]


def _cut_by_position(score: Score, row_order: RowOrder) -> Cut | None:
    """The split by position that came after the sort or shuffle, and set the scored rows apart."""
    if not score.is_held_out or not score.rows or not score.training.rows:
        return None
    scored_only = [each for each in score.rows[0].cuts if each not in score.training.rows[0].cuts]
    if scored_only and scored_only[0].style == "time" and _came_after(scored_only[0], score, row_order):
        return scored_only[0]
    return None


def _came_after(split: Cut, score: Score, row_order: RowOrder) -> bool:
    """Whether the rows were still together when they were sorted. A sort within the training rows does no harm."""
    before_split = score.rows[0].cuts[: score.rows[0].cuts.index(split)]
    return all(each in before_split for each in row_order.rows[0].cuts)
