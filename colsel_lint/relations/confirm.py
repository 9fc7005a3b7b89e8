"""Relations are found in a sample. Here they are checked on every row of the table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from colsel_lint.relations.mapping import Bins, Lookup
from colsel_lint.relations.relation import Relation, Support, columns_of, count_support
from colsel_lint.table.columns import Batch
from colsel_lint.table.table import Table


def confirm(relations: Sequence[Relation], table: Table) -> list[Relation | None]:
    """Each relation with its support on the whole table, or None if it does not hold there. One pass serves all."""
    summaries = _fold(table, relations, partial(_summarise, relations))
    return [relation.conclude(summary) for relation, summary in zip(relations, summaries, strict=True)]


def with_first_failures(relations: Sequence[Relation], table: Table) -> list[Relation]:
    """A contingency table knows only the first row of each cell, so mappings with exceptions take one more pass."""
    broken = [one for one in relations if isinstance(one, Lookup | Bins) and one.support.failing]
    completed: dict[int, Relation] = {
        id(one): replace(one, support=replace(one.support, first_failing=support.first_failing))
        for one, support in zip(broken, support_on(broken, table), strict=True)
    }
    return [completed.get(id(one), one) for one in relations]


def support_on(relations: Sequence[Relation], table: Table) -> list[Support]:
    """The support of each relation in a table, without fitting it again."""
    return _fold(table, relations, partial(_supports, relations))


def merge_each(earlier: list[Any], later: list[Any]) -> list[Any]:
    return [one.merge(other) for one, other in zip(earlier, later, strict=True)]


def _fold(table: Table, relations: Sequence[Relation], function: Callable[[Batch], list[Any]]) -> list[Any]:
    names = [name for relation in relations for name in columns_of(relation)]
    return table.fold(function, merge_each, names) if relations else []


def _summarise(relations: Sequence[Relation], batch: Batch) -> list[Any]:
    return [relation.summarise(batch) for relation in relations]


def _supports(relations: Sequence[Relation], batch: Batch) -> list[Support]:
    return [count_support(relation, batch) for relation in relations]
