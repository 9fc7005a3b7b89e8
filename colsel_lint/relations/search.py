"""The search for relations: detectors propose, one score decides, one chooser picks, and every row confirms.

It goes in three rounds, and each leaves out what the one before has settled: copies, then the relations that a screen
points at, then formulas that have to be tried one by one.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import filterfalse

import numpy as np

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.algebra import factored, solved_for
from colsel_lint.relations.blocks import FEWEST_IN_BLOCK, Dummies, LowRank, find_dummies, find_low_rank
from colsel_lint.relations.choose import Scored, choose, choose_for_target
from colsel_lint.relations.confirm import confirm, with_first_failures
from colsel_lint.relations.equation import Equation
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import Expr
from colsel_lint.relations.keep import preference
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.propose import categories, choices, copies, curves, formulas, power_laws, rates, sums
from colsel_lint.relations.propose import thresholds as cuts
from colsel_lint.relations.relation import Fit, Relation, columns_of
from colsel_lint.relations.scope import Detector, Scope
from colsel_lint.relations.score import SMOOTH_BITS, holds_sharply, score
from colsel_lint.stats import screens
from colsel_lint.stats.arrays import Singles, unit_rows
from colsel_lint.table.limits import MAX_COLUMNS
from colsel_lint.words import listing

MOST_COLUMNS = 1_000  # past this, all but copies and correlations are sought among the most connected columns
MOST_DIRECTIONS = 6  # columns for which one equation is solved
SETTLED_SHARE = 0.995  # with more exceptions a better account may exist: |a − b| can look like a − b
TARGET_NEIGHBOURS = 8
STILL_FINDING = 0.75  # a find this late in a budget suggests that more were to come

Tried = set[tuple[str, frozenset[Expr]]]  # left sides with their terms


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
    Budget(cuts.thresholds, "thresholds on formulas", 20),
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
    names, limits, unfinished = pool.features, list[str](), list[str]()
    with np.errstate(all="ignore"):
        candidates = _propose(COPIES, Scope(pool, roles, names, names), unfinished)
        firsts = choose(one for one in candidates if one.score.is_strong or not one.relation.support.failing)
        chosen = set(map(id, firsts.relations))
        doubtful = [one.relation for one in candidates if id(one.relation) in chosen and not one.score.is_strong]
        candidates = [one for one in candidates if id(one.relation) in chosen and one.score.is_strong]
        names = _without(names, _settled([one.relation for one in candidates]))

        dummies = find_dummies(pool, names)
        low_rank = list(find_low_rank(pool, names))
        blocks = [block.columns for block in dummies if len(block.columns) >= FEWEST_IN_BLOCK]
        blocks += [block.columns for block in low_rank]
        if blocks:
            limits.append("Relations were not sought inside large sets of dummies or blocks of low rank.")
        names = _most_connected(pool, _without(names, {name for block in blocks for name in block}), limits)

        later = _propose(SCREENED, Scope(pool, roles, names, names), unfinished)
        so_far = choose(one for one in later if one.score.is_strong)
        lefts = _without(names, _settled(so_far.relations))
        # A flag that is cut from a number may still be a source of it, so only equations bar their left sides.
        equations = choose((), first=[one for one in so_far.relations if isinstance(one, Equation)])
        later += _propose(TRIED, Scope(pool, roles, lefts, names, equations.derived_from), unfinished)

        factors = {name: place for place, block in enumerate(dummies) for name in block.columns}
        candidates = [one for one in (*candidates, *later) if one.score.is_strong]
        candidates = [one for one in candidates if not _restates_dummies(one.relation, factors, pool)]
        full_sets = filter(None, (copies.sum_of_dummies(pool, block) for block in dummies if block.is_full))
        relations = choose(candidates, first=[one for one in full_sets if len(one.sources) > 1]).relations
    if unfinished:
        limits.append(f"Only the likeliest candidates were tried for {listing(unfinished)}; there may be more.")
    return Found(_confirmed(relations, pool), _confirmed(doubtful, pool), dummies, low_rank, limits)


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
            found = [one for relation in filter(None, attempt) for one in _scored_forms(relation, scope, tried)]
            candidates += found
            if any(one.score.is_strong for one in found):
                finds, fruitless_at_last_find = finds + 1, fruitless
            else:
                fruitless += max(len(attempt), 1)
    return candidates


def _scored_forms(relation: Relation, scope: Scope, tried: Tried) -> list[Scored]:
    """The relation, and an equation's other forms, less those that are plainly not how the columns were computed."""
    pool = scope.pool
    first = score(relation, pool, len(scope.names))
    scored = [Scored(relation, first)] if first else []
    if not isinstance(relation, Equation) or (first is None and relation.fit == Fit.APPROXIMATE):
        return scored
    tried.add((relation.left, frozenset(relation.terms)))
    for form in _other_forms(relation, scope, tried):
        if own := score(form, pool, len(scope.names)):
            scored.append(Scored(form, own))
    strong = [one for one in scored if one.score.is_strong] or scored
    best = min((_implausibility(one.relation, scope) for one in strong), default=None)
    return [one for one in strong if _implausibility(one.relation, scope) == best]


def _other_forms(equation: Equation, scope: Scope, tried: Tried) -> Iterator[Equation]:
    pool = scope.pool

    def fit(left: str, terms: Sequence[Expr] | None) -> Equation | None:
        if not terms or (left, frozenset(terms)) in tried:
            return None
        tried.add((left, frozenset(terms)))
        form = fit_equation(pool, left, terms)
        return form if form and set(columns_of(form)) == set(columns_of(equation)) else None

    if shorter := fit(equation.left, factored(equation)):
        equation = shorter
        yield shorter
    sources = [name for name in equation.sources if not pool.is_label(name)]
    if equation.is_linear:  # a total varies more than its parts
        weights = dict(zip(equation.sources, map(abs, equation.coefficients), strict=True))
        sources.sort(key=lambda name: -weights[name] * pool.spread(name))
    for name in sources[:MOST_DIRECTIONS]:
        if form := fit(name, solved_for(equation, name, pool.term(equation.left))):
            yield form
            yield from filter(None, [fit(name, factored(form))])


def _implausibility(relation: Relation, scope: Scope) -> tuple[object, ...]:
    """What the bits do not know. Sorts the likeliest left side of one equation first."""
    pool, left = scope.pool, relation.left
    has_counts = any(map(pool.is_count, relation.sources))
    is_rounded_count = pool.is_count(left) and relation.fit > (Fit.EXACT if has_counts else Fit.ROUNDED)
    # The rest of the search sees only the source of a copy, so that must be the column which stays.
    is_copy = relation.shape == "copy" and scope.roles.target not in columns_of(relation)
    keeps = [-part for part in preference(scope.roles, pool.table.columns[left])] if is_copy else []
    return (
        relation.fit == Fit.APPROXIMATE,
        keeps,
        pool.is_date(left),  # a duration is computed from two dates
        is_rounded_count and not relation.is_linear,  # and a rate from two counts
    )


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
