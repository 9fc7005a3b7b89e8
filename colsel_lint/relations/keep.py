"""Which of several redundant columns to keep. Nothing here looks at the target, or the advice would be a leak."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from colsel_lint.plan.roles import Roles
from colsel_lint.result import Drop
from colsel_lint.words import listing

if TYPE_CHECKING:
    from colsel_lint.table.columns import Column

Drops = Mapping[str, Drop]


def is_wanted(roles: Roles, name: str) -> bool:
    return name in roles.keep or name in roles.force


def preference(roles: Roles, column: "Column", derived: bool = False) -> tuple[bool, float, bool, int]:
    """Sorts the column most worth keeping first. A column without a listed cost is free."""
    return not is_wanted(roles, column.name), roles.costs.get(column.name, 0.0), derived, column.missing


def carriers(names: Iterable[str], drops: Drops) -> tuple[str, ...]:
    """These columns, with each dropped one replaced by the kept ones that carry its information."""
    kept: dict[str, None] = {}
    seen, pending = set[str](), list(names)[::-1]
    while pending:
        if (name := pending.pop()) not in seen:
            seen.add(name)
            if name in drops:
                pending += drops[name].kept[::-1]
            else:
                kept[name] = None
    return tuple(kept)


def settle(drops: Drops) -> tuple[Drop, ...]:
    """The drops in the order advised, each citing only columns that stay."""
    settled = []
    for drop in drops.values():
        kept = carriers(drop.kept, drops)
        reason = drop.reason if set(kept) == set(drop.kept) else f"its information is in {listing(kept)}"
        settled.append(replace(drop, kept=kept, reason=reason))
    return tuple(settled)


def thin_out(
    links: Mapping[str, Sequence[str]], order: Callable[[str], Any], stays: Callable[[str], bool]
) -> dict[str, str]:
    """Among linked columns, those to drop, each with a partner that is kept. A chain keeps its hub or both ends."""
    kept: set[str] = set()
    dropped: dict[str, str] = {}
    for name in sorted(links, key=lambda one: (not stays(one), order(one), -len(links[one]), one)):
        partner = next((other for other in links[name] if other in kept), None)
        if partner is None or stays(name):
            kept.add(name)
        else:
            dropped[name] = partner
    return dropped
