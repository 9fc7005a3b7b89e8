"""The search for relations: detectors propose, one score decides, one chooser picks, and every row confirms.

It goes in three rounds, and each leaves out what the one before has settled: copies, then the relations that a screen
points at, then formulas that have to be tried one by one.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.blocks import FEWEST_IN_BLOCK, Dummies, LowRank, find_dummies, find_low_rank
from colsel_lint.relations.choose import Scored, choose, choose_for_target
from colsel_lint.relations.confirm import confirm, with_first_failures
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose import (
    categories,
    choices,
    column_copies,
    curves,
    formulas,
    power_laws,
    rates,
    sums,
    thresholds,
)
from colsel_lint.relations.relation import Closeness, Relation, columns_of
from colsel_lint.relations.rivals import SMOOTH_BITS, holds_sharply
from colsel_lint.relations.scope import Scope
from colsel_lint.relations.search_budget import Budget, Proposals
from colsel_lint.relations.search_shortlist import MOST_COLUMNS, most_connected, most_related
from colsel_lint.table.limits import MAX_COLUMNS
from colsel_lint.words import listing

SETTLED_SHARE = 0.995  # with more exceptions a better equation may exist: |a − b| can look like a − b
TARGET_NEIGHBOURS = 8  # features that are tried as formulas of the target; a formula has four columns at most

# Each budget is what takes its detector a few hundredths of a second. Copies are cheap, and are all reported.
IDENTICAL = Budget(column_copies.identical, "identical columns", MAX_COLUMNS, finds=MAX_COLUMNS)
CONVERTED = (
    Budget(column_copies.relabelled, "relabelled categories", 1_000, finds=MAX_COLUMNS),
    Budget(column_copies.rescaled, "copies in other units", 200, finds=MAX_COLUMNS),
    Budget(column_copies.date_parts, "parts of dates", 50),
)
OF_ONE_COLUMN = (Budget(curves.curves, "curves", 80), Budget(categories.nested, "nested categories", 300))
SCREENED = (
    *OF_ONE_COLUMN,
    Budget(sums.sums, "sums", 60),
    Budget(sums.sums_with_blanks, "sums with missing parts", 5),
    Budget(power_laws.power_laws, "products and ratios", 40),
    Budget(categories.fixed_by_two, "categories fixed by two others", 60),
)
TRIED_IN_TURN = (
    Budget(choices.choices, "choices between columns", 60),
    Budget(rates.rates, "rates and fees by category", 20),
    Budget(formulas.formulas, "mixed formulas", 45),
    Budget(formulas.behind_fits, "formulas behind close fits", 20),
    Budget(thresholds.thresholds, "thresholds on formulas", 20),
)


class Found(NamedTuple):
    relations: Sequence[Relation]  # beyond chance
    doubtful: Sequence[Relation]  # copies that chance could produce
    dummies: Sequence[Dummies]
    low_rank: Sequence[LowRank]
    limits: Sequence[str]  # sentences on what was not searched


@np.errstate(all="ignore")
def find_relations(pool: Pool, roles: Roles) -> Found:
    """The relations among the pool's features. Nothing here depends on the target."""
    limits = []
    proposed_copies = Proposals()
    proposed_copies.add((IDENTICAL, *CONVERTED), Scope(pool, roles, pool.features, pool.features))
    sure_copies, doubtful = _choose_copies(proposed_copies.candidates)
    names = _without(pool.features, _settled([one.relation for one in sure_copies]))

    dummies, low_rank = find_dummies(pool, names), list(find_low_rank(pool, names))
    in_blocks = {name for block in dummies if len(block.columns) >= FEWEST_IN_BLOCK for name in block.columns}
    in_blocks |= {name for block in low_rank for name in block.columns}
    if in_blocks:
        limits.append("Relations were not sought inside large sets of dummies or blocks of low rank.")
    names = _without(names, in_blocks)
    if len(names) > MOST_COLUMNS:
        limits.append(
            f"Every pair of columns was tried for copies and correlation, but only the {MOST_COLUMNS:,} most connected "
            "columns for other relations."
        )

    others = _propose_others(pool, roles, most_connected(pool, names))
    if unfinished := proposed_copies.unfinished + others.unfinished:
        limits.append(f"Only the likeliest candidates were tried for {listing(unfinished)}; there may be more.")
    relations = _choose_beside_dummies(sure_copies + others.strong, dummies, pool)
    return Found(_confirmed(relations, pool), _confirmed(doubtful, pool), dummies, low_rank, limits)


def _choose_copies(candidates: Sequence[Scored]) -> tuple[list[Scored], list[Relation]]:
    """Those beyond chance, and those without exceptions that chance could produce."""
    choice = choose(one for one in candidates if one.score.is_strong or not one.relation.support.failing)
    taken = set(map(id, choice.relations))
    chosen = [one for one in candidates if id(one.relation) in taken]
    return [one for one in chosen if one.score.is_strong], [one.relation for one in chosen if not one.score.is_strong]


def _propose_others(pool: Pool, roles: Roles, names: Sequence[str]) -> Proposals:
    proposals = Proposals()
    proposals.add(SCREENED, Scope(pool, roles, names, names))
    so_far = choose(proposals.strong).relations
    # A flag that is cut from a number may still be a source of it, so only equations bar their left sides.
    equations = [one for one in so_far if isinstance(one, Equation)]
    derived_from = choose((), first=equations).derived_from
    fits = [one for one in equations if one.fit == Closeness.APPROXIMATE]
    proposals.add(TRIED_IN_TURN, Scope(pool, roles, _without(names, _settled(so_far)), names, derived_from, fits=fits))
    return proposals


def _choose_beside_dummies(candidates: Sequence[Scored], dummies: Sequence[Dummies], pool: Pool) -> list[Relation]:
    """A full set of dummies gets one equation, in place of the many ways to say the same."""
    factors = {name: place for place, block in enumerate(dummies) for name in block.columns}
    others = [one for one in candidates if not _restates_dummies(one.relation, factors, pool)]
    full_sets = [column_copies.sum_of_dummies(pool, block) for block in dummies if block.is_full]
    return choose(others, first=[one for one in full_sets if one and len(one.sources) > 1]).relations


@np.errstate(all="ignore")
def find_target_relations(pool: Pool, roles: Roles, target: str, features: Sequence[str]) -> list[Relation]:
    """The target as it follows from features, and features as they follow from it."""
    features = most_related(pool, target, features)
    proposals = Proposals()
    forward = Scope(pool, roles, [target], features)
    proposals.add((*CONVERTED, *SCREENED, *TRIED_IN_TURN), forward)
    proposals.add(OF_ONE_COLUMN, Scope(pool, roles, features, [target], needed=target))

    # A formula that holds the target twice cannot be solved for it, so the closest features are explained in turn.
    related = [name for _, partners in forward.loose_partners for name in partners] + list(forward.correlated(target))
    closest = sorted(list(dict.fromkeys(related))[:TARGET_NEIGHBOURS])
    proposals.add(TRIED_IN_TURN, Scope(pool, roles, closest, sorted([*closest, target]), needed=target))
    with_target = [one for one in proposals.strong if target in columns_of(one.relation)]
    return _confirmed(choose_for_target(with_target, target), pool)


def _settled(relations: Sequence[Relation]) -> set[str]:
    """The columns that no further search could explain better."""
    return {one.left for one in relations if _is_final(one)}


def _is_final(relation: Relation) -> bool:
    if relation.support.share < SETTLED_SHARE or relation.fit == Closeness.APPROXIMATE:
        return False
    if relation.fit == Closeness.EXACT or relation.is_linear:
        return True
    # With long constants, a formula that holds only to rounding may be imitating another.
    return holds_sharply(relation) or relation.length.constants <= SMOOTH_BITS


def _restates_dummies(relation: Relation, factors: Mapping[str, int], pool: Pool) -> bool:
    """Whether it only says that a factor's dummies add up to 1, or that they mark the levels of some category."""
    dummies = [factors[name] for name in columns_of(relation) if name in factors]
    if len(dummies) < 2 or len(set(dummies)) > 1:
        return False
    others = [name for name in columns_of(relation) if name not in factors]
    if not others:
        return len(dummies) > 2 or relation.support.failing > 0  # the exceptions are a rare level, and no typos
    is_category = len(others) == 1 and pool.is_discrete(others[0]) and pool.levels(others[0]) > 2
    return is_category and (relation.is_linear or relation.left in others)


def _without(names: Sequence[str], gone: Collection[str]) -> list[str]:
    return [name for name in names if name not in gone]


def _confirmed(relations: Sequence[Relation], pool: Pool) -> list[Relation]:
    if not pool.is_whole_table:
        relations = list(filter(None, confirm(relations, pool.table)))
    return sorted(with_first_failures(relations, pool.table), key=columns_of)
