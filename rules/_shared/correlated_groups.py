"""What the rules on correlated pairs share: pairs as groups, and the columns that a group can do without."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple

from colsel_lint.engine.audit import Audit
from colsel_lint.relations.keep import carriers
from colsel_lint.result import Drop
from colsel_lint.stats.graphs import connected

from .drop_advice import dispensable, loses_values, may_stand_in, relied_on

if TYPE_CHECKING:
    from colsel_lint.relations.pairs import Pair

COMPARED_DECIMALS = 9  # correlations that differ only by float error are sorted by name


class PairGroup(NamedTuple):
    columns: tuple[str, ...]
    pairs: list[Pair]  # the closest first


def group_pairs(pairs: Sequence[Pair], blocks: Sequence[Sequence[str]] = ()) -> list[PairGroup]:
    """Pairs that share a column are one group, and so are those with columns in one of the `blocks`."""
    paired = {name for pair in pairs for name in pair.columns}
    links: list[Sequence[str]] = [pair.columns for pair in pairs]
    links += [[name for name in block if name in paired] for block in blocks]
    groups = [PairGroup(columns, []) for columns in connected(links)]
    group_of = {name: group for group in groups for name in group.columns}
    for pair in sorted(pairs, key=lambda pair: (-round(pair.size, COMPARED_DECIMALS), pair.columns)):
        group_of[pair.columns[0]].pairs.append(pair)
    return groups


def drop_partners(audit: Audit, pairs: Sequence[Pair], staying: Collection[str]) -> list[Drop]:
    """Goes from the column most worth keeping to the least, and drops each that is paired with one already kept."""
    partners = _possible_stand_ins(audit, pairs)
    needed = relied_on(audit)

    def order(name: str) -> tuple[object, ...]:
        return name not in staying, dispensable(audit, name, derived=name not in needed), -len(partners[name]), name

    kept: set[str] = set()
    drops = []
    for name in sorted(partners, key=order):
        partner = next((other for other in partners[name] if other in kept), None)
        if partner is None or name in staying:
            kept.add(name)
        else:
            drops.append(Drop(name, (partner,), f"{partners[name][partner].words()} with {partner}"))
    return sorted(drops, key=lambda drop: drop.column)


def _possible_stand_ins(audit: Audit, pairs: Sequence[Pair]) -> dict[str, dict[str, Pair]]:
    """For each column, the partners that could replace it, closest first."""
    # Two columns that together give a dropped one, such as their small difference, must both stay.
    needed_together = [set(carriers(drop.kept, audit.drops)) for drop in audit.drops.values() if len(drop.kept) > 1]
    partners: dict[str, dict[str, Pair]] = defaultdict(dict)
    for pair in pairs:
        if any(name in audit.drops or not may_stand_in(audit, name) for name in pair.columns):
            continue
        if any(together.issuperset(pair.columns) for together in needed_together):
            continue
        for name, other in (pair.columns, pair.columns[::-1]):
            own = partners[name]
            if not loses_values(audit, name, [other]):
                own[other] = pair
    return partners
