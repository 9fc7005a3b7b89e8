"""The search for relations: detectors propose, one score decides, one chooser picks, and every row confirms.

It goes in three rounds, and each leaves out what the one before has settled: copies, then the relations that a screen
points at, then formulas that have to be tried one by one.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.blocks import FEWEST_IN_BLOCK, Dummies, LowRank, find_dummies, find_low_rank
from colsel_lint.relations.choose import Scored, choose, choose_for_target
from colsel_lint.relations.confirm import confirm, with_first_failures
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.forms import Tried, scored_forms
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose import (
    categories,
    choices,
    copies,
    curves,
    formulas,
    power_laws,
    rates,
    sums,
    thresholds,
)
from colsel_lint.relations.relation import Fit, Relation, columns_of
from colsel_lint.relations.rivals import SMOOTH_BITS, holds_sharply
from colsel_lint.relations.scope import Detector, Scope
from colsel_lint.stats import screens
from colsel_lint.stats.arrays import Singles, unit_rows
from colsel_lint.table.limits import MAX_COLUMNS
from colsel_lint.words import listing

MOST_COLUMNS = 1_000  # past this, all but copies and correlations are sought among the most connected columns
SETTLED_SHARE = 0.995  # with more exceptions a better account may exist: |a − b| can look like a − b
TARGET_NEIGHBOURS = 8
STILL_FINDING = 0.75  # a find this late in a budget suggests that more were to come


@dataclass(frozen=True)
class Budget:
    """A detector, and how many of its fits may come to nothing. It tries the likeliest first."""

    detector: Detector
    sought: str
    fruitless: int
    finds: int = 100  # more are one family, and nobody reads them one by one


COPIES = (
    Budget(copies.identical, "identical columns", MAX_COLUMNS, finds=MAX_COLUMNS),
    Budget(copies.relabelled, "relabelled categories", 1_000, finds=MAX_COLUMNS),
    Budget(copies.rescaled, "copies in other units", 200, finds=MAX_COLUMNS),
    Budget(copies.date_parts, "parts of dates", 50),
)
OF_ONE = (Budget(curves.curves, "curves", 80), Budget(categories.nested, "nested categories", 300))
SCREENED = (
    *OF_ONE,
    Budget(sums.sums, "sums", 60),
    Budget(power_laws.power_laws, "products and ratios", 40),
    Budget(categories.fixed_by_two, "categories fixed by two others", 60),
)
TRIED = (
    Budget(choices.choices, "choices between columns", 60),
    Budget(rates.rates, "rates and fees by category", 20),
    Budget(formulas.formulas, "mixed formulas", 45),
    Budget(thresholds.thresholds, "thresholds on formulas", 20),
)


@dataclass(frozen=True)
class Found:
    relations: Sequence[Relation]  # beyond chance
    doubtful: Sequence[Relation]  # copies that chance could produce
    dummies: Sequence[Dummies]
    low_rank: Sequence[LowRank]
    limits: Sequence[str]


def find_relations(pool: Pool, roles: Roles) -> Found:
    """Among the pool's features. Nothing here depends on the target."""
    limits: list[str] = []
    unfinished: list[str] = []
    with np.errstate(all="ignore"):
        sure_copies, doubtful = _find_copies(Scope(pool, roles, pool.features, pool.features), unfinished)
        names = _without(pool.features, _settled([one.relation for one in sure_copies]))

        dummies, low_rank = find_dummies(pool, names), list(find_low_rank(pool, names))
        in_blocks = {name for block in dummies if len(block.columns) >= FEWEST_IN_BLOCK for name in block.columns}
        in_blocks |= {name for block in low_rank for name in block.columns}
        if in_blocks:
            limits.append("Relations were not sought inside large sets of dummies or blocks of low rank.")
        names = _most_connected(pool, _without(names, in_blocks), limits)

        candidates = sure_copies + _find_others(Scope(pool, roles, names, names), unfinished)
        factors = {name: place for place, block in enumerate(dummies) for name in block.columns}
        candidates = [one for one in candidates if not _restates_dummies(one.relation, factors, pool)]
        full_sets = filter(None, (copies.sum_of_dummies(pool, block) for block in dummies if block.is_full))
        relations = choose(candidates, first=[one for one in full_sets if len(one.sources) > 1]).relations
    if unfinished:
        limits.append(f"Only the likeliest candidates were tried for {listing(unfinished)}; there may be more.")
    return Found(_confirmed(relations, pool), _confirmed(doubtful, pool), dummies, low_rank, limits)


def _find_copies(scope: Scope, unfinished: list[str]) -> tuple[list[Scored], list[Relation]]:
    """Those beyond chance, and those without exceptions that chance could produce."""
    candidates = _propose(COPIES, scope, unfinished)
    choice = choose(one for one in candidates if one.score.is_strong or not one.relation.support.failing)
    taken = set(map(id, choice.relations))
    chosen = [one for one in candidates if id(one.relation) in taken]
    return [one for one in chosen if one.score.is_strong], [one.relation for one in chosen if not one.score.is_strong]


def _find_others(scope: Scope, unfinished: list[str]) -> list[Scored]:
    screened = [one for one in _propose(SCREENED, scope, unfinished) if one.score.is_strong]
    so_far = choose(screened).relations
    # A flag that is cut from a number may still be a source of it, so only equations bar their left sides.
    equations = choose((), first=[one for one in so_far if isinstance(one, Equation)])
    rest = replace(scope, lefts=_without(scope.lefts, _settled(so_far)), derived_from=equations.derived_from)
    return screened + [one for one in _propose(TRIED, rest, unfinished) if one.score.is_strong]


def find_target_relations(pool: Pool, roles: Roles, target: str, features: Sequence[str]) -> list[Relation]:
    """The target as it follows from features, and features as they follow from it."""
    with np.errstate(all="ignore"):
        features = _most_related(pool, target, features)
        backward = Scope(pool, roles, features, [target], needed=target)
        forward = Scope(pool, roles, [target], features)
        candidates = _propose((*COPIES[1:], *SCREENED, *TRIED), forward, [])
        candidates += _propose(OF_ONE, backward, [])
        # A formula that holds the target twice cannot be solved for it, so its neighbours are explained in turn.
        near = [name for _, partners in forward.loose_partners for name in partners] + list(forward.correlated(target))
        near = sorted(list(dict.fromkeys(near))[:TARGET_NEIGHBOURS])
        candidates += _propose(TRIED, Scope(pool, roles, near, sorted([*near, target]), needed=target), [])
    holding = (one for one in candidates if one.score.is_strong and target in columns_of(one.relation))
    return _confirmed(choose_for_target(holding, target), pool)


def _propose(budgets: Sequence[Budget], scope: Scope, unfinished: list[str]) -> list[Scored]:
    """Adds to `unfinished` what was still being found when its detector was stopped."""
    candidates: list[Scored] = []
    tried: Tried = set()
    if not scope.lefts or len(scope.names) < 2:
        return candidates
    for budget in budgets:
        finds = fruitless = fruitless_at_last_find = 0
        for attempt in budget.detector(scope):
            if fruitless >= budget.fruitless or finds >= budget.finds:
                if finds >= budget.finds or fruitless_at_last_find > STILL_FINDING * budget.fruitless:
                    unfinished.append(budget.sought)
                break
            found = [one for relation in filter(None, attempt) for one in scored_forms(relation, scope, tried)]
            candidates += found
            if any(one.score.is_strong for one in found):
                finds, fruitless_at_last_find = finds + 1, fruitless
            else:
                fruitless += max(len(attempt), 1)
    return candidates


def _settled(relations: Sequence[Relation]) -> set[str]:
    """The columns whose account no further search could better."""
    return {
        one.left
        for one in relations
        if one.support.share >= SETTLED_SHARE
        and one.fit != Fit.APPROXIMATE
        and (one.fit == Fit.EXACT or one.is_linear or holds_sharply(one) or one.length.constants <= SMOOTH_BITS)
    }


def _restates_dummies(relation: Relation, factors: Mapping[str, int], pool: Pool) -> bool:
    """Dummies are tied by their sum and by the category that they mark. A rare level is no typo."""
    dummies = [factors[name] for name in columns_of(relation) if name in factors]
    if len(dummies) < 2 or len(set(dummies)) > 1:
        return False
    others = [name for name in columns_of(relation) if name not in factors]
    if not others:
        return len(dummies) > 2 or relation.support.failing > 0
    is_category = len(others) == 1 and pool.is_discrete(others[0]) and pool.levels(others[0]) > 2
    return is_category and (relation.is_linear or relation.left in others)


def _without(names: Sequence[str], gone: Collection[str]) -> list[str]:
    return [name for name in names if name not in gone]


def _most_connected(pool: Pool, names: list[str], limits: list[str]) -> list[str]:
    if len(names) <= MOST_COLUMNS:
        return names
    limits.append(
        f"Every pair of columns was tried for copies and correlation, but only the {MOST_COLUMNS:,} most connected "
        "columns for other relations."
    )
    units = pool.rank_units[pool.positions(names)]
    return _taking_turns(pool, names, screens.closest_links(units, unit_rows(np.abs(units))))


def _most_related(pool: Pool, target: str, features: Sequence[str]) -> Sequence[str]:
    """In level or in size, as a square is."""
    if len(features) <= MOST_COLUMNS:
        return features
    units, own = pool.rank_units[pool.positions(features)], pool.rank_units[pool.positions([target])]
    outcomes = np.vstack([own, unit_rows(np.abs(own))])
    links = np.maximum(np.abs(units @ outcomes.T), np.abs(unit_rows(np.abs(units)) @ outcomes.T)).max(axis=1)
    return _taking_turns(pool, features, links)


def _taking_turns(pool: Pool, names: Sequence[str], links: Singles) -> list[str]:
    """Codes and measurements in turn, so that thousands of linked genotypes leave room for a few amounts."""
    ordered = [names[row] for row in np.argsort(-links.round(4), kind="stable").tolist()]
    kinds = list(filter(pool.is_discrete, ordered)), list(filterfalse(pool.is_discrete, ordered))
    turns = {name: turn for kind in kinds for turn, name in enumerate(kind)}
    return sorted(sorted(ordered, key=turns.__getitem__)[:MOST_COLUMNS])


def _confirmed(relations: Sequence[Relation], pool: Pool) -> list[Relation]:
    if not pool.is_whole_table:
        relations = list(filter(None, confirm(relations, pool.table)))
    return sorted(with_first_failures(relations, pool.table), key=columns_of)
