"""Findings on the linear equations among numbers that the search for relations has found."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation, Settings

from .._shared.drop_advice import advise
from .._shared.relation_findings import are_apart, families, observe_redundancy

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation

MOST_DUMMY_SETS = 3  # that get a finding each; more come from one call of a one-hot encoder


def observe_sums(audit: Audit, settings: Settings) -> Iterator[Observation]:
    full_sets = {frozenset(block.columns) for block in audit.data.found.dummies if block.is_full}

    def is_full_set(equation: Relation) -> bool:
        return frozenset((equation.left, *equation.sources)) in full_sets

    sums = audit.data.relations("sum")
    dummy_sums = [equation for equation in sums if is_full_set(equation)]
    if len(dummy_sums) > MOST_DUMMY_SETS:
        yield _observe_dummy_sets(audit, dummy_sums)
        sums = [equation for equation in sums if not is_full_set(equation)]
    for equations in families(sums):
        yield observe_equations(audit, equations)


def observe_equations(audit: Audit, equations: Sequence[Relation]) -> Observation:
    # Drops that are chosen together cannot see each other, so in a family each equation gives up its own left side.
    reversible = are_apart(equations)
    drops = {drop.column: drop for equation in equations for drop in advise(audit, equation, reversible)}
    seen = observe_redundancy(audit, equations, list(drops.values()), "Leave one of them out of a linear model.")
    if all(_repeats_nesting(audit, equation) for equation in equations):
        return replace(seen, at_most="note")
    return seen


def _repeats_nesting(audit: Audit, equation: Relation) -> bool:
    """Dummies that `nested-category` has dropped, since they stand beside their category, add up to 1 as well."""
    return all(name in audit.drops and audit.drops[name].rule == "nested-category" for name in equation.sources)


def _observe_dummy_sets(audit: Audit, equations: Sequence[Relation]) -> Observation:
    drops = [drop for equation in equations for drop in advise(audit, equation, reversible=True)]
    seen = observe_redundancy(audit, equations, drops, "")
    example = audit.data.wording(audit.words).sentence(equations[0])
    return replace(
        seen,
        message=f"{len(equations):,} sets of dummies each add up to 1, such as {example}",
        fix=f'{seen.fix} An encoder leaves out one dummy of each set with drop="first" or drop_first=True.'.strip(),
    )
