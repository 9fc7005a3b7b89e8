"""Runs the detectors, most specific first, and confirms what they found on every row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from colsel_lint.relations.detectors import categories, choices, copies, curves, formulas, powers, predictions, sums
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.relation import Relation, columns_of, confirm
from colsel_lint.relations.screens import MOST_COLUMNS
from colsel_lint.relations.search import Search
from colsel_lint.stats.fitting import trimmed_fit


@dataclass(frozen=True)
class Found:
    relations: Sequence[Relation]  # above the evidence floor
    doubtful: Sequence[Relation]  # copies that chance could produce
    predictions: Sequence[predictions.Prediction]
    limits: Sequence[str]
    original: Callable[[str], str]  # of a copy; any other column is its own


def find_relations(search: Search, set_aside: Sequence[str] = ()) -> Found:
    if search.among_features:
        copies.find_identical(search, set_aside)
    if len(search.screens.names) > 1:
        with np.errstate(all="ignore"):
            _detect(search)
    confirmed = search.found if search.pool.is_whole_table else confirm(search.found, search.pool.table)
    if len(search.screens.names) > MOST_COLUMNS:
        search.limits.append(
            f"Every pair of columns was tried for copies and correlation, but only the {MOST_COLUMNS:,} most "
            "connected columns for other relations."
        )
    return Found(
        relations=[relation for relation in confirmed if search.is_strong(relation)],
        doubtful=[relation for relation in confirmed if not search.is_strong(relation)],
        predictions=predictions.find_predictions(search) if search.among_features else [],
        limits=search.limits,
        original=search.original,
    )


def _detect(search: Search) -> None:
    if search.among_features:
        copies.find_rescaled(search)
    categories.find_relabellings(search)
    curves.find_curves(search)
    if len(search.sources) > 1:
        sums.find_sums(search)
        powers.find_power_laws(search)
        choices.find_choices(search)
        names = [name for name in search.screens.numbers if name not in search.originals]
        nominees = search.screens.loose_partners(names, formulas.MOST_PARTNERS) if names else []
        formulas.find_formulas(search, nominees)
    categories.find_nested(search)
    if len(search.sources) > 1:
        categories.find_fixed_by_two(search)
        categories.find_comparisons(search, nominees)
    for equation in sorted(search.approximate, key=lambda one: one.typical_error / search.pool.spread(one.left)):
        if _says_something_new(search, equation):
            search.adopt(equation)


def _says_something_new(search: Search, equation: Equation) -> bool:
    """An approximate formula must beat a straight fit clearly, and not restate relations already found."""
    pool, columns = search.pool, set(columns_of(equation))
    if search.among_features and any(len(columns & set(columns_of(found))) > 1 for found in search.found):
        return False
    close = list(search.screens.correlated[equation.left])[:1]
    partners = search.usable(equation.left, [*equation.sources, *close])
    rows = pool.complete([equation.left, *partners], 512)
    if len(rows) < 30 or not partners:
        return False
    plane = trimmed_fit(np.vstack([pool[name][rows] for name in partners]), pool[equation.left][rows])
    return equation.typical_error < 0.3 * plane.typical
