"""A slope that is clearly not zero changes sign once the other columns are in the model.

Both slopes come from least squares on the complete rows, after copies and exact relations are dropped; a two-class
target counts as 0 and 1. The slope alone must be `t_alone` standard errors from zero, and the reversed one
`t_together`. It is on only when coefficients will be read.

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

Neither slope is wrong: they answer different questions. Report the coefficient as "with these others held fixed", or
recode the columns so that each can move on its own, such as a length and a detour.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings, Skipped
from colsel_lint.figures import Intervals, Series
from colsel_lint.judging.redundancy import comparable
from colsel_lint.words import listing, number


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    compared = comparable(audit).slopes(without=audit.drops)
    if compared is None:
        raise Skipped("it needs a numeric or two-class target, and more complete rows than columns")
    for slopes in compared:
        alone, together, partners = slopes.alone, slopes.together, listing(slopes.partners)
        if alone.t * together.t >= 0 or abs(alone.t) < settings["t_alone"] or abs(together.t) < settings["t_together"]:
            continue
        both = Series(
            label="slope, with its 95% interval",
            values=[alone.value, together.value],
            low=[one.value - 1.96 * one.error for one in (alone, together)],
            high=[one.value + 1.96 * one.error for one in (alone, together)],
        )
        figure = Intervals(
            caption=f"The slope of {slopes.name} crosses zero when the other columns are held fixed.",
            names=["alone", "beside the others"],
            series=[both],
            axis_label=f"change in {audit.roles.target} for each unit of {slopes.name}",
            reference=0.0,
        )
        yield Observation(
            message=f"the slope of {slopes.name} is {number(alone.value)} alone, but {number(together.value)} beside "
            f"the other columns, mainly {partners}",
            fix=f"Read it only as the slope with {partners} held fixed, or recode them so that each can move alone.",
            columns=(slopes.name, *slopes.partners),
            evidence={
                "slope_alone": alone.value,
                "slope_together": together.value,
                "t_alone": alone.t,
                "t_together": together.t,
                "rows": slopes.rows,
            },
            figures=(figure,),
        )


RULE = Rule(
    name="sign-flip",
    check=check,
    order=320,
    severity=ByPurpose("off", interpret="warning"),
    settings={"t_alone": ByPurpose(3.0), "t_together": ByPurpose(2.0)},
    why=ByPurpose("A reader who takes the coefficient for the column's overall direction will get it backwards."),
)
