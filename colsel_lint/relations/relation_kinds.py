"""The kinds of relation, by which the rules divide them among themselves."""

from typing import Literal

from colsel_lint.relations.mapping import Lookup
from colsel_lint.relations.pool import NEAR_DUPLICATE, Pool
from colsel_lint.relations.relation import Relation, columns_of

RelationKind = Literal["copy", "near copy", "monotone", "sum", "formula", "nested", "partly nested"]


def kind_of(relation: Relation, pool: Pool) -> RelationKind:
    if isinstance(relation, Lookup) and relation.mixed_entries:
        return "partly nested"
    if relation.shape == "copy" or _is_relabelling(relation, pool):
        return "near copy" if relation.support.failing else "copy"
    if relation.shape == "curve":
        is_monotone = abs(pool.spearman(relation.left, relation.sources[0])) > NEAR_DUPLICATE
        return "monotone" if is_monotone else "formula"
    return relation.shape


def _is_relabelling(relation: Relation, pool: Pool) -> bool:
    """A measurement taken once for each level is only nested in it, even if no two levels share a value."""
    is_one_to_one = isinstance(relation, Lookup) and relation.is_one_to_one and relation.shape == "nested"
    return is_one_to_one and all(map(pool.is_key, columns_of(relation)))
