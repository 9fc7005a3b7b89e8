"""What the rules on correlated pairs share: pairs as groups, and the columns that a group can do without."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.relations.keep import carriers, thin_out
from colsel_lint.result import Drop
from colsel_lint.stats.graphs import connected

from .drop_advice import LEAST_COVER, dispensable, may_stand_in, relied_on

if TYPE_CHECKING:
    from colsel_lint.relations.pairs import Pair

NUMBER = re.compile(r"\d+")


def grouped(pairs: Sequence[Pair], blocks: Sequence[Sequence[str]] = ()) -> list[tuple[tuple[str, ...], list[Pair]]]:
    """Each group of linked columns with its pairs, closest first. Groups within one of the `blocks` are one."""
    linked = {name for pair in pairs for name in pair.columns}
    joined = [[name for name in block if name in linked] for block in blocks]
    groups: dict[tuple[str, ...], list[Pair]] = {
        columns: [] for columns in connected([*(pair.columns for pair in pairs), *joined])
    }
    members = {name: links for columns, links in groups.items() for name in columns}
    for pair in sorted(pairs, key=lambda pair: (-round(pair.size, 9), pair.columns)):
        members[pair.columns[0]].append(pair)
    return list(groups.items())


def numbered_series(audit: Audit) -> list[tuple[str, ...]]:
    """Correlated columns whose names differ only in their numbers: one measure by year, lag or wavelength.

    Names alone are no evidence, since x1 to x50 may be anything.
    """
    correlated = audit.data.pool.correlated
    stems = {name: NUMBER.sub("0", name) for name in correlated}
    return connected(
        (name, other) for name, others in correlated.items() for other in others if stems[name] == stems[other]
    )


def thinned(audit: Audit, pairs: Sequence[Pair], staying: Collection[str]) -> list[Drop]:
    """Drops that each cite a kept partner. A column that stands in for a dropped one is kept first."""
    table, needed = audit.data.decoded, relied_on(audit)
    # Columns that together give a dropped one, such as their small difference, must both stay.
    jointly = [set(carriers(drop.kept, audit.drops)) for drop in audit.drops.values() if len(drop.kept) > 1]
    links: dict[str, list[str]] = defaultdict(list)
    closest: dict[tuple[str, str], Pair] = {}
    for pair in pairs:
        if any(name in audit.drops or not may_stand_in(audit, name) for name in pair.columns):
            continue
        if needed.issuperset(pair.columns) and any(together.issuperset(pair.columns) for together in jointly):
            continue
        for name, other in (pair.columns, pair.columns[::-1]):
            partners = links[name]
            if pair.share * table.rows >= LEAST_COVER * (table.rows - table.columns[name].missing):
                partners.append(other)
                closest[name, other] = pair
    dropped = thin_out(links, lambda name: dispensable(audit, name, name not in needed), staying.__contains__)
    return [
        Drop(name, (other,), f"{closest[name, other].words()} with {other}") for name, other in sorted(dropped.items())
    ]
