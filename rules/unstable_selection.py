"""The selected columns change from fold to fold.

Stability is the average share of one fold's columns that another fold keeps too. It is 1 when all folds agree, and 0
when they have no column in common. The rule fires when it is below `threshold`. It needs `--measure` or `report`,
because the selection is run again on each training part.

The model may still predict well, but its list of columns should not be reported as the columns that matter. The finding
says so when the folds differ only in which column of a correlated group they keep.

## Fails

```python frame
frame = pd.DataFrame(rng.normal(size=(80, 40))).add_prefix("x")
frame["y"] = 3 * frame.x0 + rng.normal(size=80)
```

```toml
# measure
data = "data.csv"
target = "y"

[[steps]]
method = "correlation"
k = 8
fit_on = "train"

[model]
method = "ols"

[validation]
method = "kfold"
```

## Passes

```toml
# measure
data = "data.csv"
target = "y"

[[steps]]
method = "correlation"
k = 1
fit_on = "train"

[model]
method = "ols"

[validation]
method = "kfold"
```

## Fix

Keep fewer columns, or reduce each correlated group to one column before selecting. Report how often each column was
kept, and not a single list.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByColumn, ByPurpose, Inapplicable, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.words import listing

from ._shared.procedure_findings import with_measurement


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading | ByColumn]:
    selectors = [step for step in audit.procedure.steps if step.selects] if audit.procedure else []
    if not selectors:
        raise Inapplicable("no selection step is declared")
    if audit.lab is None:
        raise Skipped("needs the experiments: --measure" if audit.measurements else Audit.NO_TABLE)
    stability = audit.lab.stability()
    if stability.index is None:
        raise Skipped(stability.reason or stability.measured)
    yield ByColumn("selected", stability.shares)
    yield Reading("stability", stability.index, settings["threshold"])
    if stability.index >= settings["threshold"]:
        return
    message = f"the selection changes from fold to fold: only some folds keep {listing(stability.unstable)}"
    fix = "Keep fewer columns, or report how often each is kept instead of one list."
    if stability.swaps_only:
        message += "; they only swap within correlated groups"
        fix = "Reduce each correlated group to one column before selecting, or report the groups."
    # No `columns`: they depend on the folds, and the fingerprint must not.
    observation = Observation(
        message=message,
        fix=fix,
        key=selectors[-1].key,
        locations=(selectors[-1].location,),
        evidence={"threshold": settings["threshold"], "unstable": list(stability.unstable)},
    )
    yield with_measurement(observation, stability)


RULE = Rule(
    name="unstable-selection",
    check=check,
    severity=ByPurpose("note", interpret="warning"),
    why=ByPurpose(
        "Other rows would have given other columns. Predictions may not suffer, but the list means little.",
        interpret="Other rows would have given other columns, and so other conclusions about the target.",
    ),
    settings={"threshold": ByPurpose(0.75)},
    after=("target-leak",),  # the replay leaves out the columns that it finds
)
