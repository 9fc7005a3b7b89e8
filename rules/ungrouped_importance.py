"""Importance is reported column by column, though some columns are correlated.

Correlated columns share their importance. Impurity importance is divided among them, and permuting one of them costs
little because the model still has the others. Each can then rank below a weaker column that is uncorrelated. The rule
fires when the plan reports `impurity` or `permutation` importance, and some features have a Spearman correlation above
`threshold` in absolute value.

It does not fire after a `pca` step, and does not count the columns that a `drop_redundant` step would remove.

## Fails

```python frame
size = rng.normal(size=300)
frame = pd.DataFrame({"length": size + rng.normal(0, 0.3, 300), "width": size + rng.normal(0, 0.3, 300)})
frame["y"] = size + rng.normal(size=300)
```

```toml
data = "data.csv"
target = "y"

[model]
method = "random_forest"

[reporting]
importance = "permutation"
```

## Passes

```toml
data = "data.csv"
target = "y"

[model]
method = "random_forest"

[reporting]
importance = "grouped"
```

## Fix

Permute the columns of each group together, and report one importance for the group. `--measure` shows both ways.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Rule, Settings
from colsel_lint.words import count, listing

from ._shared.procedure_findings import with_measurement

MOST_GROUPS_NAMED = 3


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    procedure = audit.procedure
    if procedure is None or procedure.reporting.importance == "none":
        raise Inapplicable("no importance is reported")
    methods = {step.method for step in procedure.steps}
    if procedure.reporting.importance == "grouped" or "pca" in methods:
        return
    removed = audit.drops if "drop_redundant" in methods else {}
    groups = []
    for group in audit.data.correlated_groups(settings["threshold"]):
        remaining = sorted(name for name in group if name not in removed)
        if len(remaining) > 1:
            groups.append(remaining)
    if not groups:
        return
    groups.sort()
    named = [listing(group, most=4) for group in groups[:MOST_GROUPS_NAMED]]
    if len(groups) > MOST_GROUPS_NAMED:
        named.append(count(len(groups) - MOST_GROUPS_NAMED, "more group"))
    observation = Observation(
        message=f"{procedure.reporting.importance} importance is reported for each column, "
        f"but correlated columns share theirs: {'; '.join(named)}",
        fix='Permute each group as a whole and report its importance: importance = "grouped".',
        columns=tuple(name for group in groups for name in group),
        locations=(procedure.place("reporting.importance"),),
        evidence={"groups": groups, "threshold": settings["threshold"]},
    )
    yield with_measurement(observation, audit.lab.importance()) if audit.lab else observation


RULE = Rule(
    name="ungrouped-importance",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("A group that matters most can look unimportant when each of its columns is judged alone."),
    settings={"threshold": ByPurpose(0.8)},
    after=("correlated-group",),  # it builds on the drops advised so far
)
