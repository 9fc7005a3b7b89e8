"""The findings on the terms of a declared or fitted model that cannot be estimated."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation, Skipped
from colsel_lint.result import Drop
from colsel_lint.words import count, listing

from .._shared.drop_advice import may_stand_in, relied_on
from .._shared.model_terms import can_be_dropped, columns_of, on_sample
from .._shared.relation_findings import MOST_APART, REDUNDANCY_RULES, already_said

if TYPE_CHECKING:
    from colsel_lint.models.diagnostics.aliasing import Aliased


def inestimable_terms(audit: Audit) -> Iterator[Observation]:
    """One finding for the terms that have the same reason."""
    model = audit.model
    if model.design.residual_df < 0:
        raise Skipped("the model has more coefficients than complete rows")
    by_reason: dict[str, list[Aliased]] = {}
    for aliased in model.aliased:
        columns = columns_of([aliased.term, *aliased.partners])
        is_dropped = any(name in audit.drops for name in columns)
        if not is_dropped and not already_said(audit, columns, (*REDUNDANCY_RULES, "constant-column")):
            by_reason.setdefault(aliased.reason(), []).append(aliased)
    groups = list(by_reason.values())
    for group in groups[:MOST_APART]:
        yield on_sample(model, _observation(audit, group))
    if rest := [aliased.term for group in groups[MOST_APART:] for aliased in group]:
        further = Observation(
            message=f"{count(len(rest), 'further term')} cannot be estimated: {listing([term.name for term in rest])}",
            fix="The table of terms gives the reason for each.",
            columns=columns_of(rest),
            key="further terms",
        )
        yield on_sample(model, further)


def _observation(audit: Audit, group: Sequence[Aliased]) -> Observation:
    first, terms = group[0], [aliased.term for aliased in group]
    names = listing([term.name for term in terms])
    drops = _drops(audit, group)
    is_harmless = first.cause in ("sparse", "intercept") or first.is_self_contained  # to the other terms
    return Observation(
        message=f"{names} {first.reason(plural=len(group) > 1)}, so {_which_coefficients(group)} cannot be estimated",
        fix=_fix(group, drops),
        columns=columns_of([*terms, *first.partners]),
        key=" + ".join(sorted(term.name for term in terms if not term.column)),
        evidence={
            "terms": [term.name for term in terms],
            "partners": [term.name for term in first.partners],
            "cause": first.cause,
            "coefficients_lost": sum(aliased.aliased_df for aliased in group),
            "rows": audit.model.design.rows,
        },
        at_most="warning" if is_harmless else "error",
        drops=drops,
    )


def _which_coefficients(group: Sequence[Aliased]) -> str:
    aliased_df, df = sum(aliased.aliased_df for aliased in group), sum(aliased.term.df for aliased in group)
    their = "its" if len(group) == 1 else "their"
    if aliased_df < df:
        return f"{aliased_df:,} of {their} {df:,} coefficients"
    return f"{their} coefficient" if df == 1 else f"{their} coefficients"


def _drops(audit: Audit, group: Sequence[Aliased]) -> tuple[Drop, ...]:
    """Only a plain column that nothing else is made from, and whose partners may stay."""
    first = group[0]
    kept = audit.roles.strata if first.cause == "strata" else columns_of(first.partners)
    if not all(aliased.is_whole for aliased in group) or not all(may_stand_in(audit, name) for name in kept):
        return ()
    columns = [aliased.term.column for aliased in group if aliased.term.column]
    droppable = [name for name in columns if can_be_dropped(audit.model, name) and name not in relied_on(audit)]
    return tuple(Drop(name, kept, f"it {first.reason()}") for name in droppable)


def _fix(group: Sequence[Aliased], drops: Sequence[Drop]) -> str:
    first, names = group[0], listing([aliased.term.name for aliased in group])
    if first.cause == "intercept" and first.term.labelled_by:
        return f"Give {names} a reference level, which has no dummy."
    if first.cause == "intercept":
        return 'Give cr() and cc() constraints="center", and leave include_intercept out of bs().'
    if first.cause == "combination" and first.is_self_contained:
        return "The other terms are not affected. Do not interpret the coefficients of these."
    if not all(aliased.is_whole for aliased in group):
        return f"Merge levels, or simplify {names}. The software's choice of which coefficients to print is arbitrary."
    # The engine opens the fix with the drops that name a column in their place.
    worded = {drop.column for drop in drops if drop.kept}
    others = [aliased.term.name for aliased in group if aliased.term.column not in worded]
    fix = "The fitted values stay the same."
    if others:
        fix = f"Leave {listing(others)} out of the model: the fitted values stay the same."
    if first.cause == "within":
        fix += f" An effect of {names} can only be estimated without {first.partners[0].name}."
    return fix
