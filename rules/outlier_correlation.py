"""A high correlation rests on a few rows.

It fires when Pearson's correlation is beyond the threshold but collapses without the rows on which both columns lie
more than five robust standard deviations out, and those are at most 5% of the rows. A shared placeholder may fill up
to 30% of them; the usual ones, such as 9999, go to `missing-value-code`. Neither column is advised away.

Rows that continue a long tail, with no gap before them, are taken to be real. They give only a note, unless the
correlation is above 0.95.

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

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.words import count, listing, number

from ._shared.correlated_groups import group_pairs
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import as_doubtful, comparable

if TYPE_CHECKING:
    from colsel_lint.relations.pair_outliers import Outliers

INFLATING = 0.95  # a correlation that alone gives a VIF of 10, which matters even if the rows are real


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    found = comparable(audit).pairs.with_outliers(settings["threshold"])
    by_columns = {outliers.pair.columns: outliers for outliers in found}
    doubtful = []
    for columns, pairs in group_pairs([outliers.pair for outliers in found]):
        seen = _describe(audit, columns, by_columns[pairs[0].columns])
        if any(by_columns[pair.columns].is_strong for pair in pairs):
            yield seen
        else:
            doubtful.append(seen)
    yield from as_doubtful(doubtful)


def _describe(audit: Audit, columns: Sequence[str], outliers: Outliers) -> Observation:
    pair = outliers.pair
    message = (
        f"{listing(pair.columns)} correlate at {pair.pearson_words()}, "
        f"but at {number(outliers.without, 2)} without {audit.words.rows(outliers.first_rows, outliers.count)}"
    )
    if others := [name for name in columns if name not in pair.columns]:
        message += f"; likewise {listing(others)}"
    rows = "that row" if outliers.count == 1 else f"those {count(outliers.count, 'row')}"
    caption = "The marked rows alone make the correlation; the others show little of it."
    seen = Observation(
        message=message,
        fix=f"Look at {rows} for a placeholder or a typo.",
        columns=tuple(columns),
        evidence={**pair.evidence(), "pearson_without": outliers.without, "outliers": outliers.count},
        private={"outlier_rows": list(outliers.first_rows)},
        figures=audit.data.drawing(audit.words).pair(*pair.columns, caption, outliers.first_rows, "far out in both"),
    )
    if not outliers.is_tail:
        return seen
    fix = "Those rows are the long tail of both columns. For a linear model, shorten it, as a logarithm does."
    return replace(seen, fix=fix, at_most="warning" if abs(pair.pearson) > INFLATING else "note")


RULE = Rule(
    name="outlier-correlation",
    check=where_modelled(check),
    after=("near-duplicate",),  # only for the order of the findings
    severity=ByPurpose("warning"),
    settings={"threshold": ByPurpose(0.8)},
    why=ByPurpose("A few rows steer every correlation, VIF and least-squares coefficient of these columns."),
)
