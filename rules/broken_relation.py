"""A relation that holds in the training data fails in `serving_data`.

Each equation, look-up and binning found in `data` is evaluated, as it stands, on every serving row. It fires when rows
fail there although none did in training, or clearly more often than they did. Levels that training never saw are not
judged.

## Fails

```python frame
frame = pd.DataFrame({"km": rng.uniform(1, 40, 200).round(2)})
frame["m"] = 1000 * frame.km
serving = frame.assign(m=frame.km)
```

```toml
data = "data.csv"
serving_data = "serving.csv"
```

## Passes

```python frame
frame = pd.DataFrame({"km": rng.uniform(1, 40, 200).round(2)})
frame["m"] = 1000 * frame.km
serving = frame.tail(50)
```

```toml
data = "data.csv"
serving_data = "serving.csv"
```

## Fix

Find where the two pipelines differ: a unit, a default or a definition. Dropping the redundant column also removes the
risk.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Rule, Settings
from colsel_lint.words import count

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Support

# Where the training rows had exceptions, the serving rows must have this many times as many,
EXCESS_RATIO = 2
EXCESS_DEVIATIONS = 3  # and this many standard deviations of a Poisson count more


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data, serving = audit.data, audit.serving
    if serving is None:
        raise Inapplicable("no serving_data was given")
    wording, drawing = data.wording(audit.words), data.drawing(audit.words)
    for relation, in_serving in data.in_serving(serving):
        if not _fails_more_often(in_serving, relation.support):
            continue
        message = (
            f"{wording.statement(relation)} in {data.table.path}, "
            f"but not on {in_serving.failing:,} of {count(in_serving.rows, 'row')} of {serving.path}"
        )
        if not audit.words.redact:
            message += f" ({audit.words.rows(in_serving.first_failing, in_serving.failing)})"
        evidence, _ = wording.evidence(relation)
        figures = drawing.relation(relation, (serving, in_serving.first_failing))
        caption = "The serving rows. Those that stray break the relation."
        yield Observation(
            message=message,
            fix=f"Find out why {relation.left} is made differently in serving, or drop it.",
            columns=(relation.left, *relation.sources),
            evidence={**evidence, "serving_rows": in_serving.rows, "serving_failing": in_serving.failing},
            private={"failing_rows": list(in_serving.first_failing)},
            figures=tuple(replace(figure, caption=caption) for figure in figures),
        )


def _fails_more_often(serving: Support, training: Support) -> bool:
    if not training.failing:
        return serving.failing > 0
    expected = serving.rows * training.failing / training.rows
    return serving.failing > EXCESS_RATIO * expected + EXCESS_DEVIATIONS * math.sqrt(expected) + 1


RULE = Rule(
    name="broken-relation",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose(
        "The model was free to spread an effect over these columns in any way. Where they disagree, its predictions "
        "are arbitrary."
    ),
)
