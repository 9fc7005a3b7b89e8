"""More rows repeat than chance explains.

Rows are compared on the features, the target, and any group and time; row labels do not count. It fires when at least
`share` of the rows repeat an earlier one, while rows that differ in just one column are not much commoner. A table of
a few categories repeats by nature, and is left alone.

## Fails

```python frame
frame = pd.DataFrame(rng.normal(size=(200, 3)).round(2), columns=["a", "b", "c"])
frame = pd.concat([frame, frame.head(30)])
```

## Passes

```python frame
frame = pd.DataFrame(rng.integers(0, 3, (200, 3)), columns=["a", "b", "c"])
```

## Fix

Remove the repeats before splitting. If they are real, give them one `group` so that they stay on one side.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.figures import Bars, Series

from ._shared.relation_findings import comparable, said

FEWEST = 4


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    data = comparable(audit)
    rows = data.table.rows
    repeats = data.repeats(least=max(FEWEST, settings["share"] * rows), redundant=audit.drops)
    # The same copies, as a random split sees them, are one cause.
    is_said = any("rows" in one.evidence and not one.columns for one in said(audit, ["train-test-overlap"]))
    is_news = repeats is not None and not repeats.by_chance and not is_said
    share = repeats.count / rows if repeats else None
    is_judged = is_news or (share is not None and share < settings["share"])
    yield Reading("share of rows that repeat", share if is_judged else None, settings["share"])
    if repeats and is_news:
        where = "" if audit.words.redact else f" ({audit.words.rows(repeats.first_rows, repeats.count)})"
        figure = Bars(
            caption="Each repeat may land in the test rows while its twin is trained on.",
            names=["distinct", "repeats"],
            series=[Series(label="", values=[rows - repeats.count, repeats.count])],
            axis_label="rows",
        )
        yield Observation(
            message=f"{repeats.count:,} of {rows:,} rows repeat an earlier row{where}, far more than chance explains",
            fix="Remove the repeats before splitting, or keep them together with a group.",
            evidence={"repeats": repeats.count, "share": repeats.count / rows},
            private={"repeat_rows": list(repeats.first_rows)},
            figures=(figure,),
        )


RULE = Rule(
    name="duplicate-rows",
    check=check,
    after=("correlated-group",),  # it builds on the drops advised so far
    severity=ByPurpose("warning"),
    settings={"share": ByPurpose(0.005)},
    why=ByPurpose(
        "A random split puts copies on both sides, so the score rewards memory.",
        interpret="Each copy counts as new evidence, so standard errors and p-values come out too small.",
    ),
)
