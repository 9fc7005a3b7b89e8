"""The other columns explain a column so well that its coefficient is unstable.

The variance inflation factor is judged after the drops that more specific rules advise, and after discounting what so
many unrelated columns would give by chance. A factor is judged whole, by GVIF^(1/df), and a column and its curves are
one term. Each finding names the partners, and the columns whose inflation ends with the same drop. Its evidence holds
a 95% interval, which is too narrow for heavy-tailed columns, and Belsley's condition index and variance proportions on
the centred design.

## Fails

```python frame
frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["arm", "leg", "trunk"])
frame["height"] = frame.arm + frame.leg + frame.trunk + rng.normal(0, 0.3, 300)
```

## Passes

```python frame
frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["arm", "leg", "trunk"])
frame["height"] = frame.arm + frame.leg + frame.trunk + rng.normal(0, 2, 300)
```

## Fix

To read coefficients, drop the column or combine it with its partners. To predict, a penalty such as ridge is enough.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.figures import Intervals, Series
from colsel_lint.judging.redundancy import already_said, comparable, dispensable, relied_on
from colsel_lint.result import Drop
from colsel_lint.words import count, listing, number

if TYPE_CHECKING:
    from colsel_lint.collinearity.vif import Inflated

MOST_FINDINGS = 25
MOST_COLUMNS = 8


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    data, threshold = comparable(audit), settings["threshold"]
    if not data.design.is_solvable:
        raise Skipped("too few complete rows for so many columns")
    # Of columns that share outliers one stays, so that their correlation is not reported twice.
    spoilt = [name for found in audit.findings if found.rule == "outlier-correlation" for name in found.columns[1:]]
    inflation, tied = data.inflation(without={*audit.drops, *spoilt})
    for columns in tied:
        if not already_said(audit, columns):
            message = f"{listing(columns)} are in an exact relation, so their VIF is infinite"
            yield Observation(message=message, fix="Leave one of them out of a linear model.", columns=columns)

    highest = max((vif.value for vif in inflation.vifs().values()), default=None)
    yield Reading("highest VIF left", None if tied else highest, threshold)
    needed = relied_on(audit)
    # A factor that shares a level with another has lost a dummy here, so a whole column makes the better example.
    partial = {name for one in data.dependencies(audit.drops) for name in one.columns}
    causes = inflation.causes(
        threshold, lambda name: (name not in needed, name not in partial, *dispensable(audit, name))
    )
    for cause in islice(causes, MOST_FINDINGS):
        if not already_said(audit, [cause.vif.name, *cause.partners]):
            yield _observation(audit, cause, threshold, can_go=cause.vif.name not in needed)
    if rest := [name for name, vif in inflation.vifs().items() if vif.beyond_chance > threshold and vif.is_strong]:
        yield Observation(
            message=f"{count(len(rest), 'further column')} with a VIF above {threshold:g}: {listing(rest)}",
            fix="With this much overlap, use a penalised model or principal components.",
            key="further",
            evidence={"inflated": rest},
        )


def _observation(audit: Audit, cause: Inflated, threshold: float, can_go: bool) -> Observation:
    vif, partners = cause.vif, listing(cause.partners)
    measure = f"VIF {number(vif.value)}"
    if vif.df > 1:
        measure += f" on average over its {vif.df} contrasts ({number(vif.worst)} at worst)"
    after = f" even without {listing(cause.after, 3)}" if cause.after else ""
    explains = f"it moves with {partners}"
    message = f"{vif.name} has {measure}{after}, above {threshold:g}: {explains}"
    message += f", which makes its standard error {number(vif.value**0.5, 2)} times as large"
    if cause.relieved:
        message += f". It also inflates {listing([f'{one.name} ({number(one.value)})' for one in cause.relieved], 4)}"
    drop = can_go and vif.is_strong and audit.purpose == "interpret"
    shown = [vif, *cause.relieved[: MOST_COLUMNS - 1]]
    lows, highs = zip(*(one.interval for one in shown), strict=True)
    figure = Intervals(
        caption="Those past the line are inflated. The 95% intervals lean low: other columns add a little by chance.",
        names=[one.name for one in shown],
        series=[Series(label="VIF", values=[one.value for one in shown], low=lows, high=highs)],
        axis_label="variance inflation factor",
        log=True,
        reference=threshold,
        reference_label="threshold",
    )
    return Observation(
        message=message,
        fix=f"Drop {vif.name}, or combine it with {partners}." if drop else
        f"Do not read {vif.name} apart from {partners}. A penalty such as ridge steadies the fit.",
        columns=tuple(dict.fromkeys([vif.name, *cause.partners, *(one.name for one in shown)]))[:MOST_COLUMNS],
        evidence={
            "vif": vif.value,
            "df": vif.df,
            "worst_contrast": vif.worst,
            "interval": [lows[0], highs[0]],
            "threshold": threshold,
            "rows": vif.rows,
            "partners": list(cause.partners),
            "without": list(cause.after),
            "condition_index": cause.condition_index,
            "variance_proportions": dict(cause.proportions),
        },
        figures=(figure,),
        at_most="error" if vif.is_strong else "note",
        drops=(Drop(vif.name, cause.partners, f"{measure}: {explains}"),) if drop else (),
    )  # fmt: skip


RULE = Rule(
    name="high-vif",
    check=check,
    order=330,
    severity=ByPurpose("warning", interpret="error", tree="note"),
    settings={"threshold": ByPurpose(10.0, interpret=5.0)},
    why=ByPurpose(
        "Predictions hold only while new rows keep the same correlations, and the coefficients swing from fit to fit.",
        interpret="The data can hardly separate this coefficient from its partners', so size and sign are unsure.",
        tree="A tree predicts as well as before, but these columns share out their importance.",
    ),
)
