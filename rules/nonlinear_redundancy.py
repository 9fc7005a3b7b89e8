"""A column is a formula of other columns.

It names products, ratios, power laws, shares, minima and maxima, choices between columns, rates and fees by category,
parts of dates, thresholds on a formula, and curves that are not monotone. Where a formula only comes close, or a few
columns predict another with a held-out R² of 0.99, it calls that a fit and claims no equation.

A declared model cannot form such a term by itself. Then no drop is advised, and the finding is a note unless the term
disturbs coefficients that will be read. The parts of a date always stay, and only the first is more than a note.

## Fails

```python frame
frame = pd.DataFrame({"kg": rng.normal(75, 12, 300).round(1), "m": rng.normal(1.7, 0.1, 300).round(2)})
frame["bmi"] = (frame.kg / frame.m**2).round(1)
```

## Passes

```python frame
frame = pd.DataFrame({"kg": rng.normal(75, 12, 300).round(1), "m": rng.normal(1.7, 0.1, 300).round(2)})
```

## Fix

Drop the derived column, never its sources. If a linear model needs the term, declare the model or list the column
under `keep`. Centring the sources of a product or a power usually removes its inflation.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings

from ._shared.model_terms import where_modelled
from ._shared.relation_findings import comparable, date_parts, families, linked, observe, observe_derived_term

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    formulas = comparable(audit).relations("formula")
    parts = date_parts(audit)
    for of_one_date in linked(list(parts.values())):
        yield from _observe_date_parts(audit, of_one_date)
    for relations in families([formula for formula in formulas if formula.left not in parts]):
        yield observe_derived_term(audit, relations)


def _observe_date_parts(audit: Audit, parts: Sequence[Relation]) -> Iterator[Observation]:
    """A month or a weekday recurs in new rows, and a date does not. One warning covers all the parts of a date."""
    first, *others = parts
    fix = (
        f"Parts of a date recur in new rows, and dates do not. Exclude {first.sources[0]}, or make it the plan's time."
    )
    yield replace(observe(audit, [first], fix=fix), keeps=tuple(part.left for part in parts))
    for part in others:
        yield replace(observe(audit, [part], fix=fix), keeps=(part.left,), at_most="note")


RULE = Rule(
    name="nonlinear-redundancy",
    check=where_modelled(check),
    after=("nested-category",),  # the more specific rule speaks first
    severity=ByPurpose("warning", tree="note"),
    why=ByPurpose(
        "The column holds nothing new, and it goes stale if its sources change without it.",
        interpret="The column cannot change while its sources stay fixed, so none of their coefficients can be read "
        "on its own.",
        tree="A tree may find the term handy, but it shares its importance with its sources.",
    ),
)
