"""Which column to drop, if any. Following the advice must cost the declared model nothing, and never keep a leak."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, Literal

from colsel_lint.engine.audit import Audit
from colsel_lint.relations.keep import carriers, is_wanted, preference
from colsel_lint.result import Drop
from colsel_lint.words import listing

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation

LEAST_COVER = 0.5  # of a column's values, that others must give before it is advised away
LINEAR_RULES = ("duplicate-column", "exact-collinearity")  # after their drops, the column is still in the design's span
_TERM_SIGN = re.compile(r"[:*^]")  # as in a:b and x^2, which is how design matrices name their columns


def model_kind(audit: Audit, relation: Relation | None = None) -> Literal["linear", "tree", "other"] | None:
    """The declared model's. A formula, an intercept column or a column named as an interaction shows a linear one."""
    if audit.model_family:
        return audit.model_family
    has_intercept = any(unfit.kind == "intercept" for unfit in audit.data.unfit.values())
    is_term = relation and _TERM_SIGN.search(relation.left) and all(name in relation.left for name in relation.sources)
    return "linear" if audit.roles.formula or has_intercept or is_term else None


def reads_effects(audit: Audit) -> bool:
    """Then every column is an adjuster, and without one the effect may be confounded."""
    return audit.procedure is not None and audit.procedure.reporting.coefficients == "effects"


def may_drop_correlated(audit: Audit) -> bool:
    """A column that others explain only in part takes some signal with it, which a declared model would lose."""
    return audit.purpose == "interpret" and model_kind(audit) is None and not reads_effects(audit)


def model_rebuilds(audit: Audit, relation: Relation) -> bool:
    """Whether the declared model can do with the sources alone all that it could do with the derived column."""
    kind, columns = model_kind(audit, relation), audit.data.table.columns
    if kind is None or relation.shape == "copy":
        return True
    has_dummies = len(relation.sources) == 1 and bool(columns[relation.sources[0]].levels)
    if any(relation is one for one in audit.data.relations("copy", "near copy")):
        return has_dummies
    if kind == "linear":
        return relation.is_linear or (has_dummies and relation.shape == "nested")
    return kind == "tree" and any(relation is one for one in audit.data.relations("monotone"))


def advise(audit: Audit, relation: Relation, reversible: bool = False) -> list[Drop]:
    """The drop that ends a relation, if there is a safe one. A `reversible` one gives any column from the others."""
    if not model_rebuilds(audit, relation):
        return []
    columns = (relation.left, *relation.sources)
    earlier = audit.drops.get(relation.left)
    if earlier and earlier.rule not in LINEAR_RULES:
        return []
    reason = audit.data.wording(audit.words).statement(relation).removesuffix(",")
    candidates = columns if reversible else columns[:1]
    return choose_drop(audit, columns, candidates, reason, relation.support.rows, derived=relation.left)


def choose_drop(
    audit: Audit, columns: Sequence[str], candidates: Sequence[str], reason: str, rows: int, derived: str | None = None
) -> list[Drop]:
    """The most dispensable of the candidates that the other columns can stand in for, on the `rows` that have all."""
    if not all(may_stand_in(audit, name) for name in columns):
        return []
    table = audit.data.decoded
    for name in sorted(candidates, key=lambda one: (dispensable(audit, one, one == derived), one), reverse=True):
        kept = tuple(other for other in columns if other != name)
        is_covered = rows >= LEAST_COVER * (table.rows - table.columns[name].missing)
        is_free = not is_wanted(audit.roles, name) and name not in audit.drops
        if is_covered and is_free and name not in carriers(kept, audit.drops):
            return [Drop(name, kept, reason)]
    return []


def may_stand_in(audit: Audit, name: str) -> bool:
    """Not a column that leaks the target, or may do so, nor one that is dropped with nothing in its place."""
    return name not in audit.undecided and not goes_anyway(audit, name)


def goes_anyway(audit: Audit, name: str) -> bool:
    """Whether an earlier finding, such as a leak, drops the column with nothing in its place."""
    return name in audit.drops and not audit.drops[name].kept


def dispensable(audit: Audit, name: str, derived: bool = False) -> tuple[Any, ...]:
    return preference(audit.roles, audit.data.decoded.columns[name], derived)


def relied_on(audit: Audit) -> set[str]:
    """The columns that the plan keeps, or that stand in for one already dropped."""
    return {*audit.roles.keep, *audit.roles.force, *carriers(audit.drops, audit.drops)}


def drop_words(drops: Sequence[Drop], otherwise: str) -> str:
    return f"Drop {listing([drop.column for drop in drops])}." if drops else otherwise


def computed_words(audit: Audit, drops: Sequence[Drop]) -> str:
    """Says from what the dropped columns can be computed, but names no column that a later finding may drop."""
    data, dropped = audit.data, [drop.column for drop in drops]
    kept = [
        name for name in carriers((name for drop in drops for name in drop.kept), audit.drops) if name not in dropped
    ]
    derived = {relation.left for relation in data.found.relations}
    may_go = bool(audit.roles.costs) or any(name in derived or set(data.pool.closest(name)) - derived for name in kept)
    sources = "the columns that stay" if may_go else listing(kept)
    return f"Drop {listing(dropped)}: {'it' if len(drops) == 1 else 'they'} can be computed from {sources}."


def kept_words(audit: Audit, relation: Relation, otherwise: str) -> str:
    """The fix for a relation that gets no drop."""
    columns = (relation.left, *relation.sources)
    if gone := [name for name in columns if goes_anyway(audit, name)]:
        return f"Dropping {listing(gone)}, as another finding advises, ends this too."
    if doubtful := [name for name in columns if name in audit.undecided]:
        return f"Decide first whether {listing(doubtful)} may be used."
    if model_rebuilds(audit, relation):
        return otherwise
    left, sources = relation.left, listing(relation.sources)
    if may_go_as_duplicate(audit, relation):
        return f"This is no reason to drop {left}: the declared model cannot form it from {sources} by itself."
    return f"Keep {left}: the declared model cannot form it from {sources} by itself."


def may_go_as_duplicate(audit: Audit, relation: Relation) -> bool:
    """Whether another finding drops the left side, or a later one may. Then no fix may say to keep it."""
    return relation.left in audit.drops or not set(audit.data.pool.closest(relation.left)) <= set(relation.sources)


def keep_words(audit: Audit, columns: Sequence[str], which: str, rest: str) -> str:
    """Says to keep `which` of the columns and then the `rest`, but never to keep one that is already dropped."""
    gone = [name for name in columns if name in audit.drops]
    if not gone:
        return f"Keep {which}{rest}"
    advised = f"Another finding advises dropping {listing(gone)}"
    kept = [name for name in columns if name not in audit.drops]
    return f"{advised}. Keep {listing(kept)}{rest}" if len(kept) > 1 else f"{advised}, which ends this too."
