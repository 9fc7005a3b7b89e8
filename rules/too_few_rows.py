"""There are too few complete rows to judge VIF for all the features.

The rule fires when the complete rows exceed the coefficients by less than `spare`. It also fires when missing values
or many levels keep a quarter of the features or more out of the VIFs. With a formula or a fit, it counts the
model's own rows and coefficients. Pairs and relations are still checked, each on the rows that its own columns share.

## Fails

```python frame
frame = pd.DataFrame(rng.normal(size=(20, 40))).add_prefix("gene")
```

## Passes

```python frame
frame = pd.DataFrame(rng.normal(size=(200, 40))).add_prefix("gene")
```

## Fix

Use a penalised model, reduce the columns without looking at the target, or impute missing values inside each fold.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import has_own_terms, is_judged_by_terms
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.words import count, listing

from ._shared.model_terms import columns_of
from ._shared.relation_findings import comparable

MOST_SET_ASIDE = 0.25  # of the features; with fewer, the VIFs still describe most of the model


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    if is_judged_by_terms(audit):
        rows, width, counted = audit.model.design.rows, audit.model.design.width, "coefficients"
        set_aside = _outside_model(audit)
    else:
        design = comparable(audit).design
        rows, width, counted = design.rows or audit.data.table.rows, design.width, "columns and dummies"
        set_aside = sorted(design.set_aside)
    residual_df = rows - width - 1
    evidence = {"rows": rows, "columns": width, "set_aside": set_aside}
    if width > 1:
        yield Reading("residual degrees of freedom", residual_df, settings["spare"])
    if width > 1 and residual_df < settings["spare"]:
        verdict = "is unreliable" if residual_df > 0 else "cannot be judged"
        yield Observation(
            message=f"VIF {verdict}: {count(rows, 'complete row')} for {width:,} {counted}",
            fix="An unpenalised model cannot fit so many. Use a penalty, or select columns inside each fold.",
            evidence=evidence,
        )
    elif set_aside and len(set_aside) >= MOST_SET_ASIDE * len(audit.data.usable):
        yield Observation(
            message=f"VIF was not judged for {listing(set_aside)}: "
            "their missing values or levels would leave too few rows",
            fix="Impute the missing values or merge levels, if these columns will share a linear model.",
            evidence=evidence,
        )


def _outside_model(audit: Audit) -> list[str]:
    """The features that the model was judged without. A formula or a fit is always judged whole."""
    if has_own_terms(audit):
        return []
    return sorted(audit.data.design.set_aside.keys() - columns_of(audit.model.design.terms))


RULE = Rule(
    name="too-few-rows",
    check=check,
    severity=ByPurpose("note", interpret="warning"),
    settings={"spare": ByPurpose(5.0)},
    why=ByPurpose(
        "Collinearity among several columns may be missed, and an unpenalised model would overfit.",
        interpret="So many coefficients cannot be estimated from so few rows, and collinearity may be missed.",
    ),
)
