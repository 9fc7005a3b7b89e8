"""One column is another: identical, in other units, or under other labels.

It fires when a straight line turns one number into the other on every row that they share, to the precision at which
they are stored, or when the levels of two categories pair off one to one. A group of copies is one finding. A copy
that fails on even one row is a `near-duplicate`. A match on a handful of rows is only a note.

## Fails

```python frame
frame = pd.DataFrame({"km": rng.uniform(1, 40, 200).round(2), "stops": rng.integers(0, 9, 200)})
frame["miles"] = (frame.km / 1.609344).round(2)
```

## Passes

```python frame
frame = pd.DataFrame({"km": rng.uniform(1, 40, 200).round(2), "stops": rng.integers(0, 9, 200)})
```

## Fix

Drop the copies. To choose which one stays, list it under `keep` or give the others `costs`.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.judging.redundancy import advise, as_doubtful, comparable, drop_words, observe


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)
    groups = defaultdict(list)
    for copy in data.relations("copy"):
        groups[data.found.original(copy.left)].append(copy)
    for copies in groups.values():
        drops = [drop for copy in copies for drop in advise(audit, copy)]
        seen = observe(audit, copies, drops, drop_words(drops, "Merge them into one column."))
        # Two sets of numbers that pair off may both be measurements, taken once for each unit.
        yield replace(seen, at_most="warning") if all(map(data.pairs_numbers_off, copies)) else seen
    yield from as_doubtful([observe(audit, [copy], (), "") for copy in data.found.doubtful])


RULE = Rule(
    name="duplicate-column",
    check=check,
    order=100,
    severity=ByPurpose("error"),
    why=ByPurpose(
        "A copy adds nothing. It splits one effect between two columns, and doubles that column's weight in "
        "distances and under a penalty.",
        interpret="The two coefficients cannot be told apart: any split of the effect between them fits equally well.",
        tree="A copy adds nothing, and halves the importance that each of the two appears to have.",
    ),
)
