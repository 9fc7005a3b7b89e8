"""A feature gives the target away.

It is an error when the target is a copy, a relabelling or a simple formula of a few features. It is a warning when one
feature alone reaches a held-out R² of `r2`, or an AUC of `auc` between every two classes; when a category fixes the
target; or when a feature's gaps or zeros pick out a class. Strength alone proves nothing, and passing does not show
that a column is known in time. This rule never changes which columns are advised away.

## Fails

```python frame
frame = pd.DataFrame({"casual": rng.integers(0, 900, 200), "members": rng.integers(0, 5000, 200)})
frame["y"] = frame.casual + frame.members
```

## Passes

```python frame
frame = pd.DataFrame({"temp": rng.normal(15, 8, 200)})
frame["y"] = 100 * frame.temp + rng.normal(0, 300, 200)
```

## Fix

Ask whether the column is known at the moment of prediction. If it is not, put it under `exclude`. If it is, waive the
finding and say why.
"""

from collections.abc import Iterator
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.figures import Bars, Series
from colsel_lint.judging.redundancy import as_doubtful, observe
from colsel_lint.words import count, listing


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    data, leaks = audit.data, audit.data.leaks
    if audit.roles.target is None:
        raise Skipped("no target was named")
    if leaks is None or not data.usable:
        raise Inapplicable("the target or every feature is constant or text")
    target, named = leaks.target, set[str]()
    for relation in leaks.relations():
        features = [name for name in (relation.left, *relation.sources) if name != target]
        named.update(features)
        fix = _fix(features)
        if relation.left == target and data.is_looked_up_by_unit(relation):
            fix = f"If {features[0]} identifies units, make it the plan's group. If not: {fix}"
        seen = observe(audit, [relation], (), fix)
        yield seen if leaks.is_proof(relation) else replace(seen, at_most="warning")

    for found in leaks.giveaways():
        if found.name not in named:
            named.add(found.name)
            level = (
                data.wording(audit.words).value(target, found.level)
                if leaks.has_classes
                else "not zero"
                if found.level
                else "zero"
            )
            rates = [
                100 * found.hits / found.rows,
                100 * (found.class_rows - found.hits) / max(found.all_rows - found.rows, 1),
            ]
            figure = Bars(
                caption=f"Whether {found.name} is {found.state} all but determines the target.",
                names=[f"{found.name} is {found.state}", "other rows"],
                series=[Series(label="", values=rates)],
                axis_label=f"% of rows on which {target} is {level}",
            )
            yield Observation(
                message=f"{target} is {level} on {found.hits:,} of the {count(found.rows, 'row')} "
                f"where {found.name} is {found.state}, which finds {found.hits / found.class_rows:.0%} of those cases",
                fix=_fix([found.name]),
                columns=(found.name, target),
                evidence={
                    "rows": found.rows,
                    "share": found.hits / found.rows,
                    "recall": found.hits / found.class_rows,
                },
                figures=(figure,),
                at_most="warning",
            )

    strengths, threshold = list(leaks.strengths()), settings["auc" if leaks.has_classes else "r2"]
    if strengths and not named:
        yield Reading(f"best {strengths[0].measure} of one column", max(one.value for one in strengths), threshold)
    doubtful = []
    strong = {one.name for one in strengths if one.value >= threshold}
    repeats = {one.left for one in data.relations("copy", "monotone") if one.sources[0] in strong | named}
    for one in strengths:
        if one.name in strong - named - repeats:
            seen = Observation(
                message=f"{one.name} alone predicts {target} with {one.measure} {one.value:.4f} "
                f"on {count(one.rows, 'row')}",
                fix=_fix([one.name]),
                columns=(one.name, target),
                evidence={
                    "auc" if leaks.has_classes else "held_out_r2": one.value,
                    "threshold": threshold,
                    "rows": one.rows,
                },
                figures=data.drawing(audit.words).pair(one.name, target, f"{one.name} all but determines the target."),
                at_most="warning",
            )
            if one.is_strong:
                yield seen
            else:
                doubtful.append(seen)
    yield from as_doubtful(doubtful)


def _fix(names: list[str]) -> str:
    if len(names) > 1:
        return f"Exclude whichever of {listing(names)} is not known when the model is used."
    return f"Exclude {names[0]}, unless it is known when the model is used."


RULE = Rule(
    name="target-leak",
    check=check,
    order=90,
    severity=ByPurpose("error"),
    settings={"r2": ByPurpose(0.995), "auc": ByPurpose(0.99)},
    why=ByPurpose(
        "If the column is recorded with or after the target, the score is an illusion that ends on the first new row.",
        interpret="A column that restates the target takes over the fit, and robs the other slopes of meaning.",
    ),
)
