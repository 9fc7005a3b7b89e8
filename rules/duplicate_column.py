"""One column is a copy of another.

It fires when a straight line turns one number into the other on every row, to the precision at which they are stored,
or when the levels of two categories pair off one to one. A group of copies is one finding. A copy that fails on even
one row is a `near-duplicate`. It is only a note if the match is on a handful of rows, or if one column is mostly empty.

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

from ._shared.drop_advice import advise
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import (
    as_doubtful,
    at_most,
    comparable,
    holds_on_few_rows,
    linked,
    observe,
    observe_partial_copy,
    observe_redundancy,
    with_repeats_joined,
)

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)
    copies = sorted(data.relations("copy"), key=lambda copy: copy.left)
    for group in with_repeats_joined(linked([copy for copy in copies if not holds_on_few_rows(audit, copy)])):
        yield _observe_copies(audit, group)
    for copy in copies:
        if holds_on_few_rows(audit, copy):
            yield observe_partial_copy(audit, copy)
    yield from as_doubtful([observe(audit, [copy]) for copy in data.found.doubtful])


def _observe_copies(audit: Audit, copies: Sequence[Relation]) -> Observation:
    certain = [copy for copy in copies if _is_certain(audit, copy)]
    drops = [drop for copy in certain for drop in advise(audit, copy)]
    seen = observe_redundancy(audit, copies, drops, "If they are two codes for one thing, the model needs only one.")
    return seen if certain else at_most(seen, "warning")


def _is_certain(audit: Audit, copy: Relation) -> bool:
    """Two sets of whole numbers that pair off may be a client number and an age, or two counts taken once a year."""
    columns = audit.data.table.columns
    return copy.shape == "copy" or bool(columns[copy.left].levels or columns[copy.sources[0]].levels)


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
