"""A column follows from a finer category, or is a number cut into bins.

It fires when one category, or a pair of them, determines another column on about 93% of the rows that did not set the
entry for their level, and the exceptions are scattered as typos are. Whole numbers count as categories when they look
like codes; a measurement with few values does not. If a few levels are ambiguous and the rest exact, it is a note.

The finer column is the one to keep, unless it identifies people, units or days. Their attributes all stay, since only
those carry over to a new unit. Bins stay too if the declared model cannot form them by itself.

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

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.stats.graphs import connected
from colsel_lint.words import listing

from ._shared.drop_advice import advise, computed_words, kept_words, may_go_as_duplicate
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import comparable, observe_redundancy

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)
    # The finest first, so that a drop can name the column that stays in the end.
    relations = sorted(
        data.relations("nested"), key=lambda one: (-max(map(data.pool.levels, one.sources)), one.sources)
    )
    attributes = [one for one in relations if data.is_attribute_of_unit(one)]
    for group in connected((one.left, *one.sources) for one in attributes):
        yield _attributes(audit, [one for one in attributes if one.left in group])
    by_sources = defaultdict(list)
    for relation in relations:
        if not data.is_attribute_of_unit(relation):
            by_sources[relation.sources].append(relation)
    yield from (_nested(audit, nested) for nested in by_sources.values())
    for relation in data.relations("partly nested"):
        fix = f"Keep both, but do not interpret the effect of {relation.left} apart from that of {relation.sources[0]}."
        yield replace(observe_redundancy(audit, [relation], (), fix), at_most="note")


def _attributes(audit: Audit, relations: Sequence[Relation]) -> Observation:
    key, lefts = listing(relations[0].sources), listing([one.left for one in relations])
    may_go = any(may_go_as_duplicate(audit, one) for one in relations)
    keep = f"This is no reason to drop {lefts}" if may_go else f"Keep {lefts}"
    fix = f"{keep}, since {key} says nothing about a new unit. If it marks units, make it the plan's group."
    if audit.data.pool.is_date(relations[0].sources[0]):
        fix = f"{keep}, since no {key} recurs in new rows. Make {key} the plan's time, not a feature."
    return observe_redundancy(audit, relations, (), fix)


def _nested(audit: Audit, relations: Sequence[Relation]) -> Observation:
    first, lefts = relations[0], listing([one.left for one in relations])
    drops = [drop for relation in relations for drop in advise(audit, relation)]
    otherwise = f"Do not interpret the effect of {lefts} apart from that of {listing(first.sources)}."
    return observe_redundancy(
        audit, relations, drops, computed_words(audit, drops) if drops else kept_words(audit, first, otherwise)
    )


RULE = Rule(
    name="nested-category",
    check=where_modelled(check),
    after=("duplicate-column",),  # the more specific rule speaks first
    severity=ByPurpose("warning", tree="note"),
    why=ByPurpose(
        "The coarser column holds nothing that the finer one lacks. Their dummies overlap, which can make a linear "
        "model singular.",
        interpret="The coarser column cannot change while the finer one stays fixed, so its coefficient has no "
        "meaning of its own.",
        tree="A tree loses no accuracy, but the two columns share out one importance.",
    ),
)
