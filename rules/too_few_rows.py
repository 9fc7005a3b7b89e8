"""There are too few complete rows to judge VIF for all the features.

It fires when fewer than `spare` rows are left over once each column and dummy has taken one, and when gaps or levels
force a quarter or more of the features to be set aside. Pairs and relations are still checked, each on the rows that
its own columns share.

## Fails

```python frame
frame = pd.DataFrame(rng.normal(size=(20, 40))).add_prefix("gene")
```

## Passes

```python frame
frame = pd.DataFrame(rng.normal(size=(200, 40))).add_prefix("gene")
```

## Fix

Use a penalised model, reduce the columns without looking at the target, or fill the gaps inside each fold.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.judging.redundancy import comparable
from colsel_lint.words import count, listing

MOST_SET_ASIDE = 0.25


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    data = comparable(audit)
    design, aside = data.design, sorted(data.design.set_aside)
    rows = design.rows or data.table.rows
    yield Reading("complete rows to spare", rows - design.width - 1, settings["spare"])
    evidence = {"rows": rows, "columns": design.width, "set_aside": aside}
    if design.width > 1 and rows - design.width - 1 < settings["spare"]:
        verdict = "is unreliable" if design.is_solvable else "cannot be judged"
        yield Observation(
            message=f"VIF {verdict}: {count(rows, 'complete row')} for {design.width:,} columns and dummies",
            fix="Least squares on all of them will not do: it takes a penalty, or a selection inside each fold.",
            evidence=evidence,
        )
    elif aside and len(aside) >= MOST_SET_ASIDE * len(data.usable):
        yield Observation(
            message=f"VIF was not judged for {listing(aside)}: their gaps or levels would leave too few rows",
            fix="Fill the gaps or merge levels if these columns will share a linear model.",
            evidence=evidence,
        )


RULE = Rule(
    name="too-few-rows",
    check=check,
    order=40,
    severity=ByPurpose("note", interpret="warning"),
    settings={"spare": ByPurpose(5.0)},
    why=ByPurpose(
        "Collinearity among several columns may have gone unseen, and an unpenalised model would overfit.",
        interpret="So few rows cannot pin down so many coefficients, and collinearity may have gone unseen.",
    ),
)
