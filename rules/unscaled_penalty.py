"""A penalised model gets columns of very different scale.

A penalty treats all coefficients alike, but the size of a coefficient depends on the unit of its column. A distance in
metres needs a thousandth of the coefficient that it needs in kilometres, so it is hardly penalised. The units then
decide which columns are shrunk or dropped.

The rule fires when no scaling comes before a penalised model or selector, and the largest standard deviation among the
numeric columns is more than `threshold` times the smallest. Columns of zeros and ones are not counted. It covers ridge,
the lasso, the elastic net, support vector machines, neural networks, and logistic, Poisson, gamma and Huber regression
with a penalty. Nearest neighbours depend on the units too, and get a note.

## Fails

```python frame
frame = pd.DataFrame({"metres": rng.normal(5000, 2000, 200), "stops": rng.poisson(4, 200), "y": rng.normal(size=200)})
```

```toml
data = "data.csv"
target = "y"

[model]
method = "ridge"
```

## Passes

```toml
data = "data.csv"
target = "y"

[[steps]]
method = "standardize"
fit_on = "train"

[model]
method = "ridge"
```

## Fix

Standardize the columns before the penalised step, inside the folds.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.figures import Bars, Series
from colsel_lint.words import number

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Procedure, Step
    from colsel_lint.table.columns import Column

BARS_AT_EACH_END = 8  # of many columns, the widest and the narrowest are drawn
_SWITCHES_OF_SCALERS = ("with_std", "with_scaling", "standardize")  # parameters that turn the scaling off
_KEEP_THE_UNITS = (
    "Encoder",
    "Imputer",
    "Indicator",
    "Winsorizer",
    "Capper",
    "PolynomialFeatures",
)  # ends of class names


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    procedure = audit.procedure
    penalised = [step for step in procedure.steps_and_model if step.penalty] if procedure else []
    if procedure is None or not penalised:
        raise Inapplicable("no penalised model is declared")
    step = penalised[0]
    deviations = _standard_deviations(audit, procedure, step)
    if len(deviations) < 2:
        return
    names = sorted(deviations, key=lambda name: (-deviations[name], name))
    widest, narrowest = names[0], names[-1]
    ratio = deviations[widest] / deviations[narrowest]
    yield Reading("largest standard deviation over the smallest", ratio, settings["threshold"])
    if ratio <= settings["threshold"]:
        return
    if len(names) > 2 * BARS_AT_EACH_END:
        names = names[:BARS_AT_EACH_END] + names[-BARS_AT_EACH_END:]
    shown = {name: deviations[name] for name in names}
    verb = "measures distance over" if step.penalty == "distance" else "penalises"
    yield Observation(
        message=f"{step.name} {verb} unscaled columns: "
        f"the standard deviation of {widest} ({number(deviations[widest])}) is {number(ratio)} times "
        f"that of {narrowest} ({number(deviations[narrowest])})",
        fix=f"Standardize the columns before {step.name}, inside the folds.",
        columns=(widest, narrowest),
        key=step.key,
        locations=(step.location,),
        evidence={"ratio": ratio, "threshold": settings["threshold"], "spreads": shown},
        figures=(_figure(shown),),
        at_most="note" if step.penalty == "distance" else "error",
    )


def _standard_deviations(audit: Audit, procedure: Procedure, step: Step) -> dict[str, float]:
    """Of each numeric column as it reaches the step. There are none if all columns are scaled."""
    from colsel_lint.plan.live.scaling import scaled_columns

    steps_before = procedure.steps[: procedure.steps_and_model.index(step)]
    if not procedure.live and any(map(_scales_all_numbers, steps_before)):
        return {}  # this is known without the table
    data = audit.data
    names = [name for name in data.usable if _has_units(data.table.columns[name])]
    if procedure.live:
        is_scaled = scaled_columns(procedure.live.estimator, data.features, step.key)
    else:
        is_scaled = _scaled_by_plan(steps_before, names)
    reaching = [name for name in names if name in is_scaled]
    if any(is_scaled[name] is None for name in reaching):
        raise Skipped(f"cannot tell at what scale the columns reach {step.name}")
    deviations = {name: 1.0 if is_scaled[name] else data.spread(name) for name in reaching}
    return {name: deviation for name, deviation in deviations.items() if deviation > 0}


def _scales_all_numbers(step: Step) -> bool:
    if not step.is_class:
        return step.method in ("standardize", "woe")  # unlike a library's encoder, `woe` codes numbers too
    return _is_scaler(step) and "variables" not in step.first_values


def _is_scaler(step: Step) -> bool:
    values = step.first_values
    if step.method == "pca":
        return bool(values.get("whiten"))
    return step.method == "standardize" and all(values.get(name, True) for name in _SWITCHES_OF_SCALERS)


def _scaled_by_plan(steps: Sequence[Step], names: Sequence[str]) -> dict[str, bool | None]:
    """Whether each column is scaled after these steps of a plan. None where that cannot be told."""
    is_scaled: dict[str, bool | None] = dict.fromkeys(names, False)
    for step in steps:
        changed = step.first_values.get("variables") or names
        if _is_scaler(step):
            is_scaled |= dict.fromkeys(changed, True)
        elif step.method == "other" and step.spec.kind == "prepare" and not step.name.endswith(_KEEP_THE_UNITS):
            is_scaled |= {name: is_scaled.get(name) or None for name in changed}
    return is_scaled


def _has_units(column: Column) -> bool:
    is_flag = column.whole and column.low == 0 and column.high == 1
    return column.kind == "numeric" and not is_flag


def _figure(deviations: dict[str, float]) -> Bars:
    return Bars(
        caption="The larger a column's standard deviation, the more influence its units give it.",
        names=list(deviations),
        series=[Series(label="standard deviation", values=list(deviations.values()))],
        axis_label="standard deviation",
        log=True,
    )


RULE = Rule(
    name="unscaled-penalty",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("Columns with large values are hardly penalised, so a change of units changes the model."),
    settings={"threshold": ByPurpose(10.0)},
)
