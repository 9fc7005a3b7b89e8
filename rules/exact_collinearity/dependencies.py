"""Findings on the linear dependencies that are left in the design matrix, most often among the dummies of factors."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.stats.graphs import connected
from colsel_lint.words import count, listing

from .._shared.drop_advice import choose_drop, model_kind, model_rebuilds
from .._shared.relation_findings import MOST_STATED, already_said, as_doubtful, at_most, comparable
from .sum_findings import observe_equations

if TYPE_CHECKING:
    from colsel_lint.collinearity.linear_dependencies import Dependency

# Among many rare levels, such as typed remarks, some mark the same rows. A level is rare below both of these:
RARE_LEVEL = 0.02  # of the rows,
FEWEST_NOTABLE_ROWS = 24  # and the rows that levels which only nearly match must have


def observe_dependencies(audit: Audit) -> Iterator[Observation]:
    data = comparable(audit)
    explained = _explained_columns(audit)
    dependencies = data.stored.dependencies(without=explained)
    strong = [one for one in dependencies if one.is_strong]
    unreported = [one for one in strong if not already_said(audit, one.columns, ["exact-collinearity"])]
    for columns in connected(one.columns for one in unreported):
        family = [one for one in unreported if one.columns[0] in columns]
        if len(family) > MOST_STATED:
            yield _observe_family(audit, columns, family)
            continue
        for dependency in family:
            equation = data.equation_of(dependency)
            yield observe_equations(audit, [equation]) if equation else _observe_dependency(audit, dependency)
    yield from _observe_nearly_shared(audit, explained)
    yield from as_doubtful([_observe_dependency(audit, one) for one in dependencies if not one.is_strong])


def _observe_nearly_shared(audit: Audit, explained: Collection[str]) -> Iterator[Observation]:
    """Three factors that nearly share one level make three pairs. The pairs after the first are notes."""
    reported: set[str] = set()
    for dependency in audit.data.stored.nearly_shared(without=explained):
        if not already_said(audit, dependency.columns):
            is_new = reported.isdisjoint(dependency.columns)
            yield at_most(_observe_dependency(audit, dependency), "warning" if is_new else "note")
            reported.update(dependency.columns)


def _explained_columns(audit: Audit) -> set[str]:
    """The columns that are dropped, or that a relation explains."""
    relations = audit.data.found.relations
    if model_kind(audit) == "linear":
        # Terms that stay for a linear model, such as a spline basis, may still be collinear with each other.
        relations = [relation for relation in relations if model_rebuilds(audit, relation)]
    only_partly = {relation.left for relation in audit.data.relations("partly nested")}
    return {*audit.drops, *(relation.left for relation in relations)} - only_partly


def _droppable(audit: Audit, dependency: Dependency) -> tuple[str, ...]:
    return dependency.determined if model_kind(audit) in (None, "linear") else ()


def _observe_family(audit: Audit, columns: tuple[str, ...], dependencies: Sequence[Dependency]) -> Observation:
    message = f"{count(len(dependencies), 'linear equation')} tie {listing(columns)}, or their dummies"
    # Only a column that is in no other equation can go without regard to the rest.
    uses = Counter(name for dependency in dependencies for name in dependency.columns)
    drops = []
    for dependency in dependencies:
        candidates = [name for name in _droppable(audit, dependency) if uses[name] == 1]
        drops += choose_drop(audit, dependency.columns, candidates, message, dependency.rows)
    return Observation(
        message=message,
        fix="" if drops else "With so many, use a penalised model or principal components.",
        columns=columns,
        evidence={"equations": [list(dependency.columns) for dependency in dependencies]},
        drops=tuple(drops),
    )


def _observe_dependency(audit: Audit, dependency: Dependency) -> Observation:
    columns = dependency.columns
    rows = count(dependency.rows, "row" if dependency.rows == audit.data.table.rows else "complete row")
    seen = Observation(
        message=f"a linear equation ties {listing(columns)}, or their dummies, on all {rows}",
        fix="Merge the levels involved, or leave one of their dummies out of a linear model.",
        columns=columns,
        evidence={
            "rows": dependency.rows,
            "share": 1 - dependency.failing / dependency.rows,
            "rows_at_level": dependency.informative,
        },
    )
    if dependency.shared:
        return _as_shared_level(audit, seen, dependency, rows)
    drops = choose_drop(audit, columns, _droppable(audit, dependency), seen.message, dependency.rows)
    return replace(seen, fix="", drops=tuple(drops)) if drops else seen


def _as_shared_level(audit: Audit, seen: Observation, dependency: Dependency, rows: str) -> Observation:
    """Levels of several factors that mark the same rows, such as "no internet service"."""
    levels_of = dict(zip(dependency.columns, dependency.shared, strict=True))
    conditions = [audit.labels.among(name, levels) for name, levels in levels_of.items()]
    message = f"{listing(conditions, 4)} on the same {dependency.informative:,} of {rows}"
    if dependency.failing:
        message += f", and only {count(dependency.failing, 'row sets', 'rows set')} them apart"
    one, other = dependency.columns[:2]
    caption = f"A level of {one} and one of {other} that occur only together have the same dummy."
    # Between factors with very many levels, some sets of levels nearly always occur only together. That matters
    # only to a linear model, and cannot be fixed by recoding one level.
    is_sparse_table = any(len(levels) > 1 and audit.labels.identifies(name) for name, levels in levels_of.items())
    fewer_rows = min(dependency.informative, dependency.rows - dependency.informative)
    is_rare = fewer_rows < RARE_LEVEL * dependency.rows and fewer_rows < FEWEST_NOTABLE_ROWS
    is_harmless = (is_sparse_table or is_rare) and audit.purpose == "predict" and model_kind(audit) != "linear"
    return replace(
        seen,
        message=message,
        fix="Give a linear model that level only once.",
        keeps=dependency.columns,
        figures=audit.data.drawing(audit.words).mosaic(one, other, caption),
        at_most="note" if is_harmless else "error",
    )
