"""A term predicts one class perfectly, so its coefficient does not exist.

In a logistic model with no penalty, the likelihood then rises for ever as that coefficient grows. Software prints the
value at which it stopped, with a huge standard error and a p-value near 1. The rule looks at each level of a category
or of an interaction, at a threshold on each number, and then at all the terms together. In a model of counts or of
survival times, it looks for a level without any event, which has the same effect.

The model must be declared or fitted. If the plan's steps may still remove the term, the finding is a note.

## Fails

```python frame
frame = pd.DataFrame({"age": rng.normal(50, 10, 300), "rash": rng.random(300) < 0.1})
frame["y"] = (rng.random(300) < 0.4) | frame.rash
```

```toml
data = "data.csv"
formula = "y ~ age + rash"

[model]
method = "logistic"
```

## Passes

```python frame
frame = pd.DataFrame({"age": rng.normal(50, 10, 300), "rash": rng.random(300) < 0.1})
frame["y"] = rng.random(300) < np.where(frame.rash, 0.7, 0.4)
```

```toml
data = "data.csv"
formula = "y ~ age + rash"

[model]
method = "logistic"
```

## Fix

First make sure that the column is known before the outcome. Then merge sparse levels, or use Firth's method or another
penalty. Do not drop the term only for this: it may be the strongest predictor.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.fitted import method_of, reshaping_step
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Reading, Rule, Settings
from colsel_lint.words import count, listing

from ._shared.model_terms import columns_of, on_sample

if TYPE_CHECKING:
    from colsel_lint.models.separation import Separation

MOST_APART = 3  # terms that get a finding each
PENALTY = "Firth's method or another penalty"


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    method = audit.fit.method if audit.fit else method_of(audit)
    if method in ("ols", "gamma"):
        raise Inapplicable("no unpenalised model of classes, counts or survival is declared")
    if step := reshaping_step(audit):
        raise Inapplicable(f"the model sees the output of {step.name}, and not the columns")
    model = audit.model
    if model.outcome is None:
        raise Inapplicable("the model has a penalty, or its target does not have two classes")
    yield Reading("complete rows in a sample" if model.is_sample else "complete rows", model.design.rows)
    selects = audit.procedure is not None and any(step.selects and step.replayable for step in audit.procedure.steps)
    certain: list[Separation] = []
    if_selected: list[Separation] = []
    for one in model.separations:
        if not selects or set(columns_of(one.terms)) <= set(audit.roles.force):
            certain.append(one)
        elif one.kind != "combination":  # with more candidates than the model will have, some combination always does
            if_selected.append(one)
    for seen in _observations(audit, certain):
        yield on_sample(model, seen)
    for seen in _observations(audit, if_selected):
        yield replace(on_sample(model, seen), fix=f"This matters only if it is selected. {seen.fix}", at_most="note")


def _observations(audit: Audit, found: Sequence[Separation]) -> Iterator[Observation]:
    if len(found) <= MOST_APART:
        yield from (_observation(audit, one) for one in found)
        return
    largest = _observation(audit, max(found, key=lambda one: one.rows))
    terms = [term for one in found for term in one.terms]
    yield Observation(
        message=f"{count(len(terms), 'term')} predict some rows perfectly: {listing([term.name for term in terms])}. "
        f"For example, {largest.message}",
        fix=largest.fix,
        columns=columns_of(terms),
        evidence={"terms": [term.name for term in terms]},
    )


def _observation(audit: Audit, found: Separation) -> Observation:
    model, target = audit.model, audit.roles.target
    names = listing([term.name for term in found.terms])
    rows = f"all {found.rows:,} rows" if found.rows == model.design.rows else count(found.rows, "row")
    fix = f"Make sure that {listing(columns_of(found.terms))} cannot leak the target. Then use {PENALTY}."
    if found.kind == "level":
        lacking = "its coefficient does" if found.levels == 2 else "some of its coefficients do"
        message = f"{_levels(audit, found)}, so {lacking} not exist"
        fix = f"Merge sparse levels, or use {PENALTY}. Do not report the printed estimate or its p-value."
    elif found.kind == "threshold":
        message = f"a threshold on {names} gives {target} without error on {rows}, so its coefficient does not exist"
    else:
        message = f"a combination of {names} gives {target} without error on {rows}, so the coefficients do not exist"
    shown_rows = found.rows if audit.labels.may_summarise(found.rows) else None
    is_fixed_effect = not found.terms[0].places
    return Observation(
        message=message,
        fix="Those rows tell nothing about the other terms, so leave them out of the fit." if is_fixed_effect else fix,
        columns=columns_of(found.terms),
        key="" if found.terms[0].column else found.terms[0].name,
        size=shown_rows,
        evidence={"terms": [term.name for term in found.terms], "kind": found.kind, "rows": shown_rows},
        at_most="warning" if is_fixed_effect else "error",
    )


def _levels(audit: Audit, found: Separation) -> str:
    """Names the levels if they may be shown, and else counts them."""
    model, (term,) = audit.model, found.terms
    assert model.outcome is not None
    where = f"at {len(found.examples):,} of its {found.levels:,} levels"
    table = audit.data.table
    if term.column in table.columns and term.column not in model.encodings and audit.labels.may_show(term.column):
        values = table.take(model.row_numbers[list(found.examples)], [term.column])[term.column]
        codes = [len(table.columns[term.column].levels) if isnan(value) else value for value in values.tolist()]
        where = f"where {audit.labels.among(term.column, codes)}"
    rows = count(found.rows, "row") if audit.labels.may_summarise(found.rows) else "few rows"
    if model.outcome.family != "binomial":
        return f"{term.name} has no event on the {rows} {where}"
    each = "" if len(found.examples) == 1 else " at each level"
    return f"{term.name} predicts {audit.roles.target} perfectly: only one class occurs{each} on the {rows} {where}"


RULE = Rule(
    name="separation",
    check=check,
    after=("near-duplicate",),  # it builds on the drops advised so far
    severity=ByPurpose("warning", interpret="error"),
    why=ByPurpose(
        "The model gives such rows a probability of exactly 0 or 1, which new rows will seldom bear out.",
        interpret="The estimate, its interval and its p-value show only where the software stopped.",
    ),
)
