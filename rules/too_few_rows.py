"""There are too few complete rows to judge VIF for all the features.

It fires when fewer than `spare` rows are left over once each coefficient has taken one, and when missing values or
many levels force a quarter or more of the features to be set aside. With a formula or a fit, it counts the model's own
rows and coefficients. Pairs and relations are still checked, each on the rows that its own columns share.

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
from colsel_lint.engine.fitted import has_own_terms, is_judged_by_terms
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.words import count, listing

from ._shared.model_terms import columns_of
from ._shared.relation_findings import comparable

MOST_SET_ASIDE = 0.25  # of the features; with fewer, the VIFs still describe most of the model


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    if is_judged_by_terms(audit):
        rows, width, what = audit.model.design.rows, audit.model.design.width, "coefficients"
        left_out = audit.data.design.set_aside.keys() - columns_of(audit.model.design.terms)
        aside = [] if has_own_terms(audit) else sorted(left_out)
    else:
        design = comparable(audit).design
        rows, width, what = design.rows or audit.data.table.rows, design.width, "columns and dummies"
        aside = sorted(design.set_aside)
    spare = rows - width - 1
    evidence = {"rows": rows, "columns": width, "set_aside": aside}
    if width > 1:
        yield Reading("complete rows to spare", spare, settings["spare"])
    if width > 1 and spare < settings["spare"]:
        verdict = "is unreliable" if spare > 0 else "cannot be judged"
        yield Observation(
            message=f"VIF {verdict}: {count(rows, 'complete row')} for {width:,} {what}",
            fix="An unpenalised model cannot fit so many. Use a penalty, or select columns inside each fold.",
            evidence=evidence,
        )
    elif aside and len(aside) >= MOST_SET_ASIDE * len(audit.data.usable):
        yield Observation(
            message=f"VIF was not judged for {listing(aside)}: their missing values or levels would leave too few rows",
            fix="Impute the missing values or merge levels, if these columns will share a linear model.",
            evidence=evidence,
        )


RULE = Rule(
    name="too-few-rows",
    check=check,
    severity=ByPurpose("note", interpret="warning"),
    settings={"spare": ByPurpose(5.0)},
    why=ByPurpose(
        "Collinearity among several columns may have gone unseen, and an unpenalised model would overfit.",
        interpret="So few rows cannot pin down so many coefficients, and collinearity may have gone unseen.",
    ),
)
