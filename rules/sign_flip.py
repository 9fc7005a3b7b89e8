"""A coefficient changes sign once the other terms are in the model.

The rule compares a term's coefficient in the declared or fitted model with its coefficient alone, in the same kind of
model. The first must be `t_together` standard errors from zero, and the second `t_alone`. If no model is declared, or
it has a penalty, least squares is used, with two classes as 0 and 1. The rule runs only for `interpret`.

A weight-of-evidence or target code is built so that the target rises with it, so a reversed coefficient has the wrong
sign. Powers, interactions and their lower terms are left alone, since their signs depend on where zero lies. So is a
change that comes from a column which another finding drops.

## Fails

```python frame
frame = pd.DataFrame({"straight": rng.normal(10, 3, 300)})
frame["route"] = 1.3 * frame.straight + rng.normal(0, 2, 300)
frame["y"] = 3 * frame.route - 2 * frame.straight + rng.normal(0, 2, 300)
```

```toml
data = "data.csv"
target = "y"
purpose = "interpret"
```

## Passes

```python frame
frame = pd.DataFrame({"straight": rng.normal(10, 3, 300), "stops": rng.integers(0, 9, 300)})
frame["y"] = 2 * frame.straight + frame.stops + rng.normal(0, 2, 300)
```

```toml
data = "data.csv"
target = "y"
purpose = "interpret"
```

## Fix

Neither coefficient is wrong: they answer different questions. Report the model's as "with these others held fixed", or
recode the columns so that each can move on its own, such as a length and a detour. In a scorecard, a reversed code
gives more points to the riskier bins, so leave out the column or its partner.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByColumn, ByPurpose, Inapplicable, Observation, Rule, Settings, Skipped
from colsel_lint.figures import Intervals, Series
from colsel_lint.words import listing, number

from ._shared.model_terms import code_of, columns_of

if TYPE_CHECKING:
    from colsel_lint.models.diagnostics.signs import SignFlip

Z_95 = 1.96  # standard errors in half of a 95% interval


def check(audit: Audit, settings: Settings) -> Iterator[Observation | ByColumn]:
    if audit.data.target is None:
        raise Skipped("it needs a numeric or two-class target")
    from colsel_lint.models.diagnostics.signs import find_sign_flips

    model = audit.model
    if len(model.design.terms) < 2 or not model.design.intercept:
        raise Inapplicable("the model has one term, or no intercept")
    if model.outcome is None or model.design.residual_df < 1:
        raise Skipped("it needs a numeric or two-class target, no penalty, and more complete rows than coefficients")
    if model.is_wholly_separated:
        raise Skipped("the classes are separated, so the coefficients do not exist")
    yield ByColumn("model_sign", dict(_column_signs(audit)))
    for flip in find_sign_flips(model, settings["t_alone"], settings["t_together"]):
        is_dropped = any(name in audit.drops for name in columns_of([flip.term, *flip.partners]))
        if not is_dropped and flip.term not in model.separated_terms:
            yield _observation(audit, flip)


def _column_signs(audit: Audit) -> Iterator[tuple[str, int]]:
    """Of the columns that have one coefficient. As for its association, a category points to its later sorted level."""
    from colsel_lint.models.diagnostics.signs import signed_terms

    model = audit.model
    for term, coefficient in signed_terms(model).items():
        if not term.column or term.column in model.encodings or term in model.separated_terms:
            continue
        sign = 1 if coefficient.value > 0 else -1
        levels = audit.data.table.columns[term.column].levels
        if len(levels) == 2 and term.reference == levels[1]:
            sign = -sign
        yield term.column, sign


def _observation(audit: Audit, flip: SignFlip) -> Observation:
    model, name = audit.model, flip.term.name
    partners = listing([term.name for term in flip.partners])
    values = f"is {number(flip.univariable.value)} alone, but {number(flip.multivariable.value)} beside the other terms"
    message = f"in {model.name}, the coefficient of {name} {values}, mainly {partners}"
    fix = f"Interpret it only with {partners} held fixed, or recode them so that each can move alone."
    if effects := [term.column or term.name for term in flip.partners if term in model.design.fixed_effects]:
        fix = f"Report it as the association within {listing(effects)}, and not across them."
    if encoding := _encoding(audit, flip):
        name = code_of(name, encoding)
        message = f"{name} has the wrong sign in {model.name}: its coefficient {values}, mainly {partners}"
        fix = f"The model ranks the levels of {flip.term.name} backwards. Leave it out, or combine it with {partners}."
    return Observation(
        message=message,
        fix=fix,
        columns=columns_of([flip.term, *flip.partners]),
        size=abs(flip.multivariable.t),
        evidence={
            "slope_alone": flip.univariable.value,
            "slope_together": flip.multivariable.value,
            "t_alone": flip.univariable.t,
            "t_together": flip.multivariable.t,
            "rows": model.design.rows,
            "model": model.name,
        },
        figures=(_figure(flip, name, model.name),),
    )


def _figure(flip: SignFlip, name: str, model_name: str) -> Intervals:
    both = (flip.univariable, flip.multivariable)
    series = Series(
        label="coefficient, with its 95% interval",
        values=[one.value for one in both],
        low=[one.value - Z_95 * one.standard_error for one in both],
        high=[one.value + Z_95 * one.standard_error for one in both],
    )
    return Intervals(
        caption=f"The coefficient of {name} crosses zero when the other terms are held fixed.",
        names=["alone", "beside the others"],
        series=[series],
        axis_label=f"coefficient of {name} in {model_name}",
        reference=0.0,
    )


def _encoding(audit: Audit, flip: SignFlip) -> str | None:
    """The step that made this term a code: in the model's design, or already in the table."""
    steps = audit.procedure.steps if audit.procedure else ()
    applied = next((step.method for step in steps if step.applied and step.method == "woe"), None)
    return audit.model.encodings.get(flip.term.column or "", applied)


RULE = Rule(
    name="sign-flip",
    check=check,
    after=("near-duplicate",),  # it builds on the drops advised so far
    severity=ByPurpose("off", interpret="warning"),
    settings={"t_alone": ByPurpose(3.0), "t_together": ByPurpose(2.0)},
    why=ByPurpose("A reader who takes the coefficient for the column's overall direction will get it backwards."),
)
