"""A penalty meets columns of very different scale.

A penalty treats all coefficients alike, but a coefficient's size depends on its column's unit. A distance in metres
needs a thousandth of the coefficient that it needs in kilometres, and so escapes the penalty. The units then decide
which columns are shrunk or dropped.

The rule covers ridge, the lasso, the elastic net, support vector machines, neural networks, and logistic, Poisson,
gamma and Huber regression with a penalty, as the model or inside a selector, when no scaling comes before them. It
fires when the largest standard deviation among the numeric columns is more than `threshold` times the smallest.
Columns of zeros and ones are not counted. Nearest neighbours have no penalty but the same trouble, and get a note.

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

from collections.abc import Iterator
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.figures import Bars, Series
from colsel_lint.words import number

if TYPE_CHECKING:
    from colsel_lint.plan.procedure import Procedure, Step

MOST_BARS = 16


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    procedure = audit.procedure
    steps = [step for step in (*procedure.steps, procedure.model) if step] if procedure else []
    step = next((step for step in steps if step.penalty), None)
    if procedure is None or step is None:
        raise Inapplicable("no penalised model is declared")
    before = steps[: steps.index(step)]
    if not procedure.live and any(earlier.method in ("standardize", "woe") for earlier in before):
        return
    spreads = _spreads(audit, procedure, step)
    if len(spreads) < 2:
        return
    names = sorted(spreads, key=lambda name: (-spreads[name], name))
    widest, narrowest = names[0], names[-1]
    ratio = spreads[widest] / spreads[narrowest]
    yield Reading("largest standard deviation over the smallest", ratio, settings["threshold"])
    if ratio <= settings["threshold"]:
        return
    does = "measures distance over" if step.penalty == "distance" else "penalises"
    shown = names if len(names) <= MOST_BARS else names[: MOST_BARS // 2] + names[-MOST_BARS // 2 :]
    yield Observation(
        message=f"{step.name} {does} unscaled columns: "
        f"the standard deviation of {widest} ({number(spreads[widest])}) is {number(ratio)} times "
        f"that of {narrowest} ({number(spreads[narrowest])})",
        fix=f"Standardize the columns before {step.name}, inside the folds.",
        columns=(widest, narrowest),
        key=step.key,
        locations=(step.location,),
        evidence={"ratio": ratio, "threshold": settings["threshold"], "spreads": {n: spreads[n] for n in shown}},
        figures=(
            Bars(
                caption="The wider a column is spread, the more its units count in its favour.",
                names=shown,
                series=[Series(label="standard deviation", values=[spreads[name] for name in shown])],
                axis_label="standard deviation",
                log=True,
            ),
        ),
        at_most="note" if step.penalty == "distance" else "error",
    )


def _spreads(audit: Audit, procedure: "Procedure", step: "Step") -> dict[str, float]:
    """The standard deviation with which each numeric column reaches the step."""
    data = audit.data
    columns = [data.table.columns[name] for name in data.usable]
    names = [c.name for c in columns if c.kind == "numeric" and not (c.whole and (c.low, c.high) == (0, 1))]
    scaled: dict[str, bool | None] = dict.fromkeys(names, False)
    if procedure.live:
        from colsel_lint.plan.live.scaling import scaled_columns

        scaled = scaled_columns(procedure.live.estimator, data.features, step.key)
    if any(scaled.get(name, False) is None for name in names):
        raise Skipped(f"cannot tell at what scale the columns reach {step.name}")
    spreads = {name: 1.0 if scaled[name] else data.spread(name) for name in names if name in scaled}
    return {name: spread for name, spread in spreads.items() if spread > 0}


RULE = Rule(
    name="unscaled-penalty",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose(
        "The penalty falls on the columns with small units and spares the others, so a change of units changes the "
        "model."
    ),
    settings={"threshold": ByPurpose(10.0)},
    after=("target-leak",),  # the corrected score leaves out the columns that it finds
)
