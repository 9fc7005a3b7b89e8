"""Which column to drop, if any. Following the advice must cost the declared model nothing, and never keep a leak."""

from __future__ import annotations

import re
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, Literal

from colsel_lint.engine.audit import Audit
from colsel_lint.relations.keep import Preference, carriers, is_wanted, preference
from colsel_lint.result import Drop

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation

# A column that is missing on most of another's rows cannot replace it.
LEAST_COVER = 0.5
MOST_LOST = 0.05  # of a column's values may have no stand-in, about as many as the typos that a relation may have
# A column that one of these rules drops is still a linear combination of the columns that stay.
LINEAR_RULES = ("duplicate-column", "exact-collinearity")
_TERM_SIGN = re.compile(r"[:*^]")  # design matrices name their columns a:b and x^2


def model_kind(audit: Audit, relation: Relation | None = None) -> Literal["linear", "tree", "other"] | None:
    """The family of the declared model. A formula, an intercept or a column named as a term implies a linear one."""
    if audit.model_family:
        return audit.model_family
    has_intercept = any(unfit.kind == "intercept" for unfit in audit.data.unfit.values())
    if audit.roles.formula or has_intercept or (relation and _is_named_as_term(relation)):
        return "linear"
    return None


def _is_named_as_term(relation: Relation) -> bool:
    return bool(_TERM_SIGN.search(relation.left)) and all(name in relation.left for name in relation.sources)


def reads_effects(audit: Audit) -> bool:
    """Whether coefficients are read as effects. Then any column may be a confounder, which must not be dropped."""
    return audit.procedure is not None and audit.procedure.reporting.coefficients == "effects"


def may_drop_correlated(audit: Audit) -> bool:
    """A column that others explain only in part has some signal of its own, which a declared model would lose."""
    return audit.purpose == "interpret" and model_kind(audit) is None and not reads_effects(audit)


def model_rebuilds(audit: Audit, relation: Relation) -> bool:
    """Whether the declared model can fit with the sources alone all that it could fit with the derived column."""
    kind = model_kind(audit, relation)
    if kind is None or relation.shape == "copy":
        return True
    source = audit.data.table.columns[relation.sources[0]]
    is_from_category = len(relation.sources) == 1 and bool(source.levels)
    if any(relation is copy for copy in audit.data.relations("copy", "near copy")):
        return is_from_category  # a relabelling
    if kind == "linear":
        return relation.is_linear or (is_from_category and relation.shape == "nested")
    return kind == "tree" and any(relation is curve for curve in audit.data.relations("monotone"))


def advise(audit: Audit, relation: Relation, reversible: bool = False) -> list[Drop]:
    """The drop that ends a relation, if there is a safe one. A `reversible` one gives any column from the others."""
    if not model_rebuilds(audit, relation) or audit.data.may_be_coincidence(relation):
        return []
    earlier = audit.drops.get(relation.left)
    if earlier and earlier.rule not in LINEAR_RULES:
        return []
    columns = (relation.left, *relation.sources)
    derivable = columns if reversible else (relation.left,)
    candidates = [name for name in derivable if not loses_values(audit, name, set(columns) - {name})]
    reason = audit.data.wording(audit.words).statement(relation)
    return choose_drop(audit, columns, candidates, reason, relation.support.rows, derived=relation.left)


def choose_drop(
    audit: Audit, columns: Sequence[str], candidates: Sequence[str], reason: str, rows: int, derived: str | None = None
) -> list[Drop]:
    """The most dispensable of the candidates that the other columns can stand in for. `rows` have all the columns."""
    if not all(may_stand_in(audit, name) for name in columns):
        return []
    best_to_keep = sorted(candidates, key=lambda name: (dispensable(audit, name, name == derived), name))
    for name in reversed(best_to_keep):
        if is_wanted(audit.roles, name) or name in audit.drops or not covers(audit, rows, name):
            continue
        kept = tuple(other for other in columns if other != name)
        if name not in carriers(kept, audit.drops):
            return [Drop(name, kept, reason)]
    return []


def covers(audit: Audit, rows: float, *names: str) -> bool:
    """Whether so many rows are enough of those on which each of these columns has a value."""
    table = audit.data.decoded
    return all(rows >= LEAST_COVER * (table.rows - table.columns[name].missing) for name in names)


def loses_values(audit: Audit, name: str, stand_ins: Collection[str]) -> bool:
    """Whether the stand-ins are missing on many of the column's rows, or on all the rows of some of its levels."""
    from colsel_lint.stats.chance import FEWEST_ROWS  # late, since listing the rules must not load numpy

    pool = audit.data.pool
    staying = [other for other in carriers(stand_ins, audit.drops) if other in pool.index]
    if name not in pool.index or not any(map(pool.has_missing, staying)):
        return False
    is_covered = pool.are_complete(staying)
    lost = pool[name][pool.are_complete([name]) & ~is_covered]
    if len(lost) > MOST_LOST * pool.present(name):
        return True
    if not pool.is_discrete(name):
        return False
    covered_levels = set(pool[name][is_covered].tolist())
    return sum(level not in covered_levels for level in lost.tolist()) >= FEWEST_ROWS


def may_stand_in(audit: Audit, name: str) -> bool:
    """A column that leaks the target, or may do so, cannot replace another."""
    return name not in audit.undecided and not is_dropped_outright(audit, name)


def is_dropped_outright(audit: Audit, name: str) -> bool:
    """Whether an earlier finding, such as a leak, drops the column with nothing in its place."""
    return name in audit.drops and not audit.drops[name].kept


def dispensable(audit: Audit, name: str, derived: bool = False) -> Preference:
    """A sort key that puts the column most worth keeping first."""
    return preference(audit.roles, audit.data.decoded.columns[name], derived)


def relied_on(audit: Audit) -> set[str]:
    """The columns that the plan keeps, or that stand in for one already dropped."""
    stand_ins = {name for drop in audit.drops.values() for name in drop.kept} - audit.drops.keys()
    return stand_ins.union(audit.roles.keep, audit.roles.force)
