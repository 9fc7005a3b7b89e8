"""A term predicts one class perfectly, so its coefficient does not exist.

In a logistic model without a penalty, the likelihood then keeps rising as that coefficient grows. Software prints the
value at which it stopped, with a huge standard error and a p-value near 1.

The rule finds a level of a category or an interaction, a threshold on a number, or a combination of terms. In a model
of counts or survival times, it finds a level without any event. The model must be declared or fitted. If a selection
step may still remove the term, the finding is a note.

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

First check that the column is known before the outcome. Then merge sparse levels, or use Firth's method or another
penalty. Do not drop the term only for this, since it may be the strongest predictor.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from math import isnan
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import has_selection, method_of
from colsel_lint.engine.planned_model import reshaping_step
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Reading, Rule, Settings
from colsel_lint.words import count, listing

from ._shared.model_terms import columns_of, on_sample

if TYPE_CHECKING:
    from colsel_lint.models.diagnostics.separation import Separation

MOST_SEPARATE_FINDINGS = 3  # with more separating terms, they share one finding
PENALTY = "Firth's method or another penalty"


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    if method_of(audit) in ("ols", "gamma"):
        raise Inapplicable("no unpenalised model of classes, counts or survival is declared")
    if step := reshaping_step(audit.procedure):
        raise Inapplicable(f"the model sees the output of {step.name}, and not the columns")
    model = audit.model
    if model.outcome is None:
        raise Inapplicable("the model has a penalty, or its target does not have two classes")
    yield Reading("complete rows in a sample" if model.is_sample else "complete rows", model.design.rows)
    certain: list[Separation] = []
    if_selected: list[Separation] = []
    for one in model.separations:
        if not has_selection(audit) or set(columns_of(one.terms)) <= set(audit.roles.force):
            certain.append(one)
        elif one.kind != "combination":  # among many candidates, some combination nearly always separates
            if_selected.append(one)
    for observation in _observations(audit, certain):
        yield on_sample(model, observation)
    for observation in _observations(audit, if_selected):
        fix = f"This matters only if it is selected. {observation.fix}"
        yield replace(on_sample(model, observation), fix=fix, at_most="note")


def _observations(audit: Audit, found: Sequence[Separation]) -> Iterator[Observation]:
    if len(found) <= MOST_SEPARATE_FINDINGS:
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
    first = found.terms[0]
    shown_rows = found.rows if audit.labels.may_summarise(found.rows) else None
    is_absorbed = not first.positions
    return Observation(
        message=_message(audit, found),
        fix=_fix(found),
        columns=columns_of(found.terms),
        key="" if first.column else first.name,
        size=shown_rows,
        evidence={"terms": [term.name for term in found.terms], "kind": found.kind, "rows": shown_rows},
        at_most="warning" if is_absorbed else "error",
    )


def _message(audit: Audit, found: Separation) -> str:
    if found.kind == "level":
        coefficients = "its coefficient does" if found.levels == 2 else "some of its coefficients do"
        return f"{_describe_levels(audit, found)}, so {coefficients} not exist"
    names = listing([term.name for term in found.terms])
    rows = f"all {found.rows:,} rows" if found.rows == audit.model.design.rows else _rows(audit, found)
    predicts = f"gives {audit.roles.target} without error on {rows}"
    if found.kind == "threshold":
        return f"a threshold on {names} {predicts}, so its coefficient does not exist"
    return f"a combination of {names} {predicts}, so the coefficients do not exist"


def _fix(found: Separation) -> str:
    if not found.terms[0].positions:
        return "Those rows tell nothing about the other terms, so leave them out of the fit."
    if found.kind == "level":
        return f"Merge sparse levels, or use {PENALTY}. Do not report the printed estimate or its p-value."
    return f"Make sure that {listing(columns_of(found.terms))} cannot leak the target. Then use {PENALTY}."


def _rows(audit: Audit, found: Separation) -> str:
    return count(found.rows, "row") if audit.labels.may_summarise(found.rows) else "few rows"


def _describe_levels(audit: Audit, found: Separation) -> str:
    """Names the levels if they may be shown, and else counts them."""
    model, (term,) = audit.model, found.terms
    assert model.outcome is not None
    where = f"at {len(found.examples):,} of its {found.levels:,} levels"
    table = audit.data.table
    if term.column in table.columns and term.column not in model.encodings and audit.labels.may_show(term.column):
        values = table.take(model.row_numbers[list(found.examples)], [term.column])[term.column]
        missing_code = len(table.columns[term.column].levels)
        codes = [missing_code if isnan(value) else value for value in values.tolist()]
        where = f"where {audit.labels.among(term.column, codes)}"
    rows = _rows(audit, found)
    if model.outcome.family != "binomial":
        return f"{term.name} has no event on the {rows} {where}"
    each = "" if len(found.examples) == 1 else " at each level"
    return f"{term.name} predicts {audit.roles.target} perfectly: only one class occurs{each} on the {rows} {where}"


RULE = Rule(
    name="separation",
    check=check,
    severity=ByPurpose("warning", interpret="error"),
    why=ByPurpose(
        "The model gives such rows a probability of exactly 0 or 1, which new rows will seldom bear out.",
        interpret="The estimate, its interval and its p-value show only where the software stopped.",
    ),
)
