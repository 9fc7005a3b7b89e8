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

from collections.abc import Iterator
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Rule, Settings
from colsel_lint.words import count


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data, serving = audit.data, audit.serving
    if serving is None:
        raise Inapplicable("no serving_data was given")
    wording = data.wording(audit.words)
    for relation, there in data.in_serving(serving):
        here = relation.support
        expected = there.rows * here.failing / here.rows
        if there.failing <= (2 * expected + 3 * expected**0.5 + 1 if here.failing else 0):
            continue
        rows = "" if audit.words.redact else f" ({audit.words.rows(there.first_failing, there.failing)})"
        evidence, _ = wording.evidence(relation)
        figures = data.drawing(audit.words).relation(relation, (serving, there.first_failing))
        statement = wording.statement(relation).removesuffix(",")
        yield Observation(
            message=f"{statement} in {data.table.path}, but not on {there.failing:,} of "
            f"{count(there.rows, 'row')} of {serving.path}{rows}",
            fix=f"Find out why {relation.left} is made differently in serving, or drop it.",
            columns=(relation.left, *relation.sources),
            evidence={**evidence, "serving_rows": there.rows, "serving_failing": there.failing},
            private={"failing_rows": list(there.first_failing)},
            figures=tuple(
                replace(one, caption="The serving rows. Those that stray break the relation.") for one in figures
            ),
        )


RULE = Rule(
    name="broken-relation",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose(
        "The model was free to spread an effect over these columns in any way. Where they disagree, its predictions "
        "are arbitrary."
    ),
)
