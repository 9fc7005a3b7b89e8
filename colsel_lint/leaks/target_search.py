"""Runs the searches for features that give the target away, most specific first, so that each is named once."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

import numpy as np

from colsel_lint.leaks.along_time.window_search import AlongTime, WindowLeak, search_windows
from colsel_lint.leaks.by_group.group_search import CloseFit, GroupLeak, search_groups
from colsel_lint.leaks.class_fills import ClassFill, find_class_fills
from colsel_lint.leaks.giveaways import Code, Giveaway, find_codes, find_giveaways
from colsel_lint.leaks.joint import Dominant, JointFit, Perfect
from colsel_lint.leaks.keys import profile_keys
from colsel_lint.leaks.strength import Strength, find_strengths
from colsel_lint.leaks.target import Target
from colsel_lint.leaks.within_row import (
    AnyFlag,
    Comparison,
    PartialCopy,
    find_any_flags,
    find_comparisons,
    find_partial_copies,
)
from colsel_lint.relations.measurements import Measurements
from colsel_lint.relations.relation import Relation

MOST_ROUNDS = 6  # of the search for equations, each without the columns that earlier ones named
# Where the previous target is a near-perfect forecast, so is anything that follows the series. A feature is only
# suspect if its error is below this share of that forecast's.
BEATS_PERSISTENCE = 0.25
SMOOTH = 0.99  # the R² of that forecast, from which formulas of earlier targets fit loosely by nature

RuleFinder = Callable[[Target, set[str]], Iterator[AnyFlag | Comparison | ClassFill]]


@dataclass
class Leaks:
    windows: list[WindowLeak] = field(default_factory=list)
    groups: list[GroupLeak | CloseFit] = field(default_factory=list)
    rules: list[AnyFlag | Comparison | ClassFill | PartialCopy] = field(default_factory=list)
    proofs: list[Relation] = field(default_factory=list)  # one column was computed from the others
    loose: list[Relation] = field(default_factory=list)  # may be mere strength
    giveaways: list[Giveaway] = field(default_factory=list)
    codes: list[Code] = field(default_factory=list)
    strengths: list[Strength] = field(default_factory=list)  # of the strongest columns that nothing above names
    perfect: Perfect | None = None
    dominant: Dominant | None = None
    named: set[str] = field(default_factory=set)


def target_of(data: Measurements) -> Target:
    assert data.target is not None
    return Target(data.decoded, data.roles, data.target, data.usable)


def features_of(relation: Relation, target: str) -> list[str]:
    return [name for name in (relation.left, *relation.sources) if name != target]


def find_leaks(data: Measurements, target: Target, strong: float) -> Leaks:
    """`strong` is the R² or AUC from which one column alone is suspect."""
    with np.errstate(all="ignore"):  # formulas are tried on every feature, whether they make sense there or not
        return _find(data, target, strong)


def _find(data: Measurements, target: Target, strong: float) -> Leaks:
    found = Leaks()
    named, profiles = found.named, profile_keys(target)

    along_time = search_windows(target, profiles)
    past = set(along_time.past)
    found.windows += along_time.leaks
    named.update(leak.feature for leak in found.windows)
    found.groups += search_groups(target, profiles, along_time.keys, named | past)
    named.update(leak.feature for leak in found.groups)

    finders: list[RuleFinder] = [find_any_flags, find_comparisons, find_class_fills]
    for find in finders:
        for rule in list(find(target, named | past)):
            found.rules.append(rule)
            named.update(rule.columns)
    relations = list(_relations(data, target.name, set(named), along_time))
    found.proofs += filter(data.is_proof, relations)
    named.update(_features(found.proofs, target.name))
    for copy in list(find_partial_copies(target, named | past)):
        found.rules.append(copy)
        named.add(copy.feature)
    found.loose += [one for one in relations if not named.issuperset(features_of(one, target.name))]
    named.update(_features(found.loose, target.name))

    found.giveaways += find_giveaways(target, named | past)
    named.update(giveaway.state.column for giveaway in found.giveaways)
    found.codes += find_codes(target, profiles, named | past)
    named.update(code.column for code in found.codes)

    def is_news(score: float) -> bool:
        return 1 - score <= BEATS_PERSISTENCE * (1 - along_time.persistence)

    found.strengths += [one for one in find_strengths(target, named | past) if one.value < strong or is_news(one.value)]
    named.update(one.name for one in found.strengths if one.value >= strong)

    joint = JointFit(target, named)
    perfect = joint.perfect()
    found.perfect = perfect if perfect and is_news(perfect.value) else None
    dominant = None if named or found.perfect else joint.dominant()
    found.dominant = dominant if dominant and dominant.column not in past else None
    return found


def _relations(data: Measurements, target: str, without: set[str], along_time: AlongTime) -> Iterator[Relation]:
    """Independent leaks hide each other, so the search is repeated without the columns that it has named."""
    for _ in range(MOST_ROUNDS):
        relations = data.target_relations(without) if set(data.features) - without else []
        yield from (one for one in relations if not _is_about_the_past(one, target, along_time))
        if not relations:
            return
        without = without | _features(relations, target)


def _is_about_the_past(relation: Relation, target: str, along_time: AlongTime) -> bool:
    """A target that changes seldom or slowly is close to its previous value on most rows, which is no leak."""
    features = set(features_of(relation, target))
    is_near_the_past = features & along_time.lagging or (features & along_time.past and along_time.persistence > SMOOTH)
    return features <= along_time.past or bool(is_near_the_past and relation.support.failing)


def _features(relations: Iterable[Relation], target: str) -> set[str]:
    return {name for relation in relations for name in features_of(relation, target)}
