"""One column is a copy of another.

It fires when a straight line turns one number into the other on every row that they share, to the precision at which
they are stored, or when the levels of two categories pair off one to one. A group of copies is one finding. A copy
that fails on even one row is a `near-duplicate`. A match on a handful of rows is only a note, and so is a mostly empty
column that repeats a full one: which of its rows are filled in is information of its own.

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

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.result import Drop
from colsel_lint.stats.graphs import connected

from ._shared.drop_advice import advise, drop_words, kept_words
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import (
    as_doubtful,
    as_partial_copy,
    at_most,
    comparable,
    is_partial_copy,
    observe_redundancy,
)

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)
    copies = {one.left: one for one in data.relations("copy") if not is_partial_copy(audit, one)}
    for group in connected((one.left, *one.sources) for one in copies.values()):
        yield _copies(audit, [copies[name] for name in group if name in copies])
    yield from (as_partial_copy(audit, one) for one in data.relations("copy") if is_partial_copy(audit, one))
    yield from as_doubtful([observe_redundancy(audit, [copy], (), "") for copy in data.found.doubtful])


def _copies(audit: Audit, copies: Sequence[Relation]) -> Observation:
    columns = audit.data.table.columns
    # Two sets of whole numbers that pair off may be a client number and an age, or two counts taken once a year.
    pair_off = [
        one
        for one in copies
        if one.shape != "copy" and not (columns[one.left].levels or columns[one.sources[0]].levels)
    ]
    drops: list[Drop] = []
    for copy in copies:
        if copy not in pair_off:
            drops += advise(audit, copy)
    fix = drop_words(drops, kept_words(audit, copies[0], "If they are two codes for one thing, keep only one."))
    seen = observe_redundancy(audit, copies, drops, fix)
    return at_most(seen, "warning") if len(pair_off) == len(copies) else seen


RULE = Rule(
    name="duplicate-column",
    check=where_modelled(check),
    after=("identifier-column", "target-leak"),  # a leak must not be kept in place of its copy
    severity=ByPurpose("error"),
    why=ByPurpose(
        "A copy adds nothing. It splits one effect between two columns, and doubles that column's weight in "
        "distances and under a penalty.",
        interpret="The two coefficients cannot be told apart: any split of the effect between them fits equally well.",
        tree="A copy adds nothing, and halves the importance that each of the two appears to have.",
    ),
)
