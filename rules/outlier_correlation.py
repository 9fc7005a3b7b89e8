"""A high correlation rests on a few rows.

It fires when Pearson's correlation is beyond the threshold but collapses without the rows on which both columns lie
more than five robust standard deviations out, and those are at most 5% of the rows. A shared placeholder may fill up
to 30% of them; the usual ones, such as 9999, go to `missing-value-code`. Neither column is advised away.

## Fails

```python frame
frame = pd.DataFrame({"left": rng.normal(20, 3, 300), "right": rng.normal(50, 8, 300)})
frame.loc[17] = 4000
```

## Passes

```python frame
frame = pd.DataFrame({"left": rng.normal(20, 3, 300), "right": rng.normal(50, 8, 300)})
```

## Fix

Look at the rows named. Turn placeholders into missing values, and correct typos. If the values are real, transform
the columns or use a robust model.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.words import count, listing, number

from ._shared.correlated_groups import grouped
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import as_doubtful, comparable


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)
    found = {one.pair.columns: one for one in data.pairs.with_outliers(settings["threshold"])}
    doubtful = []
    for columns, pairs in grouped([one.pair for one in found.values()]):
        pair, worst = pairs[0], found[pairs[0].columns]
        rows = audit.words.rows(worst.first_rows, worst.count)
        others = [name for name in columns if name not in pair.columns]
        caption = "The marked rows alone make the correlation; the others show little of it."
        seen = Observation(
            message=f"{listing(pair.columns)} correlate at {pair.pearson_words()}, "
            f"but at {number(worst.without, 2)} without {rows}" + (f"; likewise {listing(others)}" if others else ""),
            fix=f"Look at {'that row' if worst.count == 1 else 'those ' + count(worst.count, 'row')} for a placeholder "
            "or a typo. Keep the columns.",
            columns=columns,
            evidence={**pair.evidence(), "pearson_without": worst.without, "outliers": worst.count},
            private={"outlier_rows": list(worst.first_rows)},
            figures=data.drawing(audit.words).pair(*pair.columns, caption, worst.first_rows, "far out in both"),
        )
        if any(found[one.columns].is_strong for one in pairs):
            yield seen
        else:
            doubtful.append(seen)
    yield from as_doubtful(doubtful)


RULE = Rule(
    name="outlier-correlation",
    check=where_modelled(check),
    after=("near-duplicate",),
    severity=ByPurpose("warning"),
    settings={"threshold": ByPurpose(0.8)},
    why=ByPurpose("A few rows steer every correlation, VIF and least-squares coefficient of these columns."),
)
