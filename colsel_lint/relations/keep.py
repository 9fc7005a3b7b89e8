"""Which of several redundant columns to keep, and the sentences that say so.

Nothing here looks at the target, or the advice would be a selection leak.

Rules only list the columns that they would drop or keep. The engine passes the drops through `record`, and calls
`advice_text` once all rules have run. So no finding says to keep a column that another drops, and no drop cites a
dropped column.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from colsel_lint.plan.roles import Roles
from colsel_lint.result import Drop
from colsel_lint.words import listing

if TYPE_CHECKING:
    from colsel_lint.table.columns import Column

Drops = Mapping[str, Drop]

# The columns that these rules drop cannot be computed exactly from the ones that stay.
CORRELATION_RULES = ("near-duplicate", "high-vif", "correlated-group")
NOT_AN_EQUATION = "not an equation"  # nor can one whose reason says this
MOST_CITED = 6  # columns in a sentence; the list of drops has them all


class Preference(NamedTuple):
    """Sorts the column most worth keeping first."""

    is_optional: bool  # the plan does not list it under `keep` or `force`
    cost: float  # a column without a listed cost is free
    is_derived: bool
    missing: int


def is_wanted(roles: Roles, name: str) -> bool:
    return name in roles.keep or name in roles.force


def preference(roles: Roles, column: "Column", derived: bool = False) -> Preference:
    return Preference(not is_wanted(roles, column.name), roles.costs.get(column.name, 0.0), derived, column.missing)


def carriers(names: Iterable[str], drops: Drops) -> tuple[str, ...]:
    """These columns, with each dropped one replaced by the kept ones that carry its information."""
    return tuple(name for name in _with_stand_ins(names, drops) if name not in drops)


def record(drops: dict[str, Drop], advised: Sequence[Drop]) -> None:
    """Adds each drop, unless its column is already dropped or its information would be left in no column."""
    # Columns for which one of these stood in must stay after all.
    if outright := {drop.column for drop in advised if not drop.kept and drop.column not in drops}:
        for earlier in [drop for drop in drops.values() if not outright.isdisjoint(drop.kept)]:
            del drops[earlier.column]
    for drop in sorted(advised, key=lambda drop: bool(drop.kept)):
        stand_ins = _with_stand_ins(drop.kept, drops)
        is_lost = drop.column in stand_ins or any(name in drops and not drops[name].kept for name in stand_ins)
        if not is_lost:
            drops.setdefault(drop.column, drop)


def settle(drops: Drops) -> tuple[Drop, ...]:
    """The drops in the order advised, each citing only columns that stay."""
    settled = []
    for drop in drops.values():
        kept = carriers(drop.kept, drops)
        reason = drop.reason if set(kept) == set(drop.kept) else f"its information is in {listing(kept)}"
        settled.append(replace(drop, kept=kept, reason=reason))
    return tuple(settled)


def advice_text(advised: Sequence[Drop], keeps: Sequence[str], drops: Drops) -> str:
    """What one finding says to drop and to keep, given the `drops` of all findings.

    A drop with nothing in its place, such as that of a leak, cites no column, and its rule words it.
    """
    redundant = [drop.column for drop in advised if drop.kept and drop.column in drops]
    staying = [name for name in keeps if name not in drops]
    dropped_elsewhere = [name for name in keeps if name in drops]
    sentences = []
    if redundant:
        sentences.append(_drop_sentence(redundant, drops))
    if staying:
        sentences.append(f"Keep {listing(staying)}.")
    if dropped_elsewhere:
        sentences.append(f"Another finding drops {listing(dropped_elsewhere)}.")
    return " ".join(sentences)


def _drop_sentence(names: Sequence[str], drops: Drops) -> str:
    chain = _with_stand_ins(names, drops)
    staying = [name for name in chain if name not in drops]
    if not staying:
        return f"Drop {listing(names)}."
    kept = listing(staying) if len(staying) <= MOST_CITED else "the columns that stay"
    pronoun, possessive = ("it", "its") if len(names) == 1 else ("they", "their")
    if any(_is_approximate(drops[name]) for name in chain if name in drops):
        return f"Drop {listing(names)}: most of {possessive} information is in {kept}."
    return f"Drop {listing(names)}: {pronoun} can be computed from {kept}."


def _is_approximate(drop: Drop) -> bool:
    return drop.rule in CORRELATION_RULES or NOT_AN_EQUATION in drop.reason


def _with_stand_ins(names: Iterable[str], drops: Drops) -> dict[str, None]:
    """These columns and all that stand in for them, directly or not, as an ordered set."""
    reached: dict[str, None] = {}
    pending = list(names)[::-1]
    while pending:
        name = pending.pop()
        if name not in reached:
            reached[name] = None
            if name in drops:
                pending += drops[name].kept[::-1]
    return reached
