"""A column follows from a finer category, or is a number cut into bins.

It fires when one category, or a pair of them, determines another column on at least 92% of the rows that did not set
the entry for their level, and far better than guessing the commonest value. So a nearly unique column predicts
nothing. Numbers count as categories when they look like codes. The finer column is the one to keep.

## Fails

```python frame
frame = pd.DataFrame({"store": rng.choice(list("abcdef"), 300), "sales": rng.normal(size=300)})
frame["region"] = frame.store.map(dict(zip("abcdef", ["north", "south", "west"] * 2)))
```

## Passes

```python frame
frame = pd.DataFrame({"store": rng.choice(list("abcdef"), 300), "shift": rng.choice(["day", "night"], 300)})
```

## Fix

Drop the coarser column, or keep it in place of the finer one if its detail is all that the model should use. For an
effect at both levels use a multilevel model. If the finer column identifies units, make it the plan's `group`.
"""

from collections import defaultdict
from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.judging.redundancy import advise, comparable, drop_words, observe
from colsel_lint.words import listing

MOST_IN_ONE = 6


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)
    by_source = defaultdict(list)
    for relation in data.relations("nested"):
        by_source[relation.sources].append(relation)
    for sources, relations in by_source.items():
        for first in range(0, len(relations), MOST_IN_ONE):
            some = relations[first : first + MOST_IN_ONE]
            drops = [drop for relation in some for drop in advise(audit, relation)]
            fix = drop_words(drops, f"Do not read its effect apart from that of {listing(sources)}.")
            if data.is_looked_up_by_unit(some[0]):
                fix += f" Or, if {sources[0]} identifies units, make it the plan's group instead."
            elif drops:
                fix += f" The detail is in {listing(sources)}."
            yield observe(audit, some, drops, fix)


RULE = Rule(
    name="nested-category",
    check=check,
    order=200,
    severity=ByPurpose("warning", tree="note"),
    why=ByPurpose(
        "The coarser column holds nothing that the finer one lacks. Their dummies overlap, which can make a linear "
        "model singular.",
        interpret="The coarser column cannot change while the finer one stays fixed, so its coefficient has no "
        "meaning of its own.",
        tree="A tree loses no accuracy, but the two columns share out one importance.",
    ),
)
