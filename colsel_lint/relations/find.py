"""Runs the detectors, most specific first, and confirms what they found on every row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from colsel_lint.relations.detectors import categories, choices, copies, curves, formulas, powers, predictions, sums
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.relation import Relation, columns_of, confirm, support_elsewhere
from colsel_lint.relations.screens import MOST_COLUMNS, MOST_NOMINEES
from colsel_lint.relations.search import Search
from colsel_lint.stats.fitting import trimmed_fit
from colsel_lint.table.table import Table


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
    confirmed = _with_first_failures(confirmed, search.pool.table)
    if len(search.screens.names) > MOST_COLUMNS:
        search.limits.append(
            f"Every pair of columns was tried for copies and correlation, but only the {MOST_COLUMNS:,} most "
            "connected columns for other relations."
        )
    if search.screens.was_cut:
        search.limits.append(
            f"Of the columns that others explain only loosely, the likeliest {MOST_NOMINEES} were searched."
        )
    return Found(
        relations=[relation for relation in confirmed if search.is_strong(relation)],
        doubtful=[relation for relation in confirmed if not search.is_strong(relation)],
        predictions=predictions.find_predictions(search) if search.among_features else [],
        limits=search.limits,
        original=search.original,
    )


def _with_first_failures(relations: Sequence[Relation], table: Table) -> list[Relation]:
    """A contingency table knows only the first row of each cell, so mappings with exceptions take one more pass."""
    broken = [one for one in relations if isinstance(one, Lookup | Bins) and one.support.failing]
    supports = dict(zip(map(id, broken), support_elsewhere(broken, table), strict=True))
    return [
        replace(one, support=replace(one.support, first_failing=supports[id(one)].first_failing))
        if isinstance(one, Lookup | Bins) and id(one) in supports
        else one
        for one in relations
    ]


def _detect(search: Search) -> None:
    if search.among_features:
        curves.find_date_parts(search)
        copies.find_rescaled(search)
    categories.find_relabellings(search)
    curves.find_curves(search)
    if len(search.sources) > 1:
        sums.find_sums(search)
        powers.find_power_laws(search)
        names = [name for name in search.screens.numbers if name not in search.originals]
        nominees = search.screens.loose_partners(names, formulas.MOST_PARTNERS) if names else []
        choices.find_choices(search, nominees)
        formulas.find_formulas(search, nominees)
    categories.find_nested(search)
    if len(search.sources) > 1:
        categories.find_fixed_by_two(search)
        categories.find_comparisons(search, nominees)
    waiting, search.waiting = search.waiting or [], None
    for relation in sorted(waiting, key=_looseness):
        if _says_something_new(search, relation):
            search.adopt(relation)


def _looseness(relation: Relation) -> tuple[int, float]:
    """Simple before close: the order in which loose relations get their turn."""
    if isinstance(relation, Equation):
        return 1, len(relation.sources) + sum(term.cost for term in relation.terms) / 10
    return 0, len(relation.sources) - round(relation.support.share, 2)


def _says_something_new(search: Search, relation: Relation) -> bool:
    """A loose relation must not restate those already found, and a formula must beat a straight fit clearly."""
    pool, columns = search.pool, set(columns_of(relation))
    if search.among_features and any(len(columns & set(columns_of(found))) > 1 for found in search.found):
        return False
    if not isinstance(relation, Equation):
        return True
    if len(relation.sources) == 1 and pool.follows_row_order(relation.left):
        return False  # any two smooth trends are some curve of each other
    close = list(search.screens.correlated[relation.left])[:1]
    partners = search.usable(relation.left, [*relation.sources, *close])
    rows = pool.complete([relation.left, *partners], 512)
    if search.is_mere_likeness(relation) or not partners:
        return False
    plane = trimmed_fit(np.vstack([pool[name][rows] for name in partners]), pool[relation.left][rows])
    return relation.typical_error < 0.3 * plane.typical
