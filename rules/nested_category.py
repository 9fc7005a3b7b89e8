"""A column follows from a finer category, or is a number cut into bins.

It fires when one category, or a pair of them, determines another column on about 93% of the rows or more, and the
exceptions are scattered as typos are. Whole numbers count as categories when they look like codes. It is only a note
if a few levels are ambiguous and the rest exact, or if one of the columns is mostly empty. So are cuts that may be a
coincidence: those that the rows of a log cross only a few times, and those in a wide gap between two clusters.

The finer column is the one to keep, unless it identifies people, units or times. Their attributes all stay, since only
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
from colsel_lint.words import listing

from ._shared.drop_advice import advise
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import (
    as_coincidence,
    comparable,
    ends_with_other_drops,
    holds_on_few_rows,
    linked,
    observe,
    observe_redundancy,
)

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)

    def finest_first(relation: Relation) -> tuple[int, tuple[str, ...]]:
        return -max(map(data.pool.levels, relation.sources)), relation.sources

    nested = sorted(data.relations("nested"), key=finest_first)
    units = {relation.sources for relation in nested if data.is_attribute_of_unit(relation)}
    attributes = []
    by_sources = defaultdict(list)
    for relation in nested:
        if relation.sources in units:
            attributes.append(relation)
        else:
            by_sources[relation.sources].append(relation)
    for relations in linked(attributes):
        yield _note_if_partial(audit, relations, _observe_attributes(audit, relations))
    for relations in by_sources.values():
        yield _note_if_partial(audit, relations, _observe_nested(audit, relations))
    for relations in linked(data.relations("partly nested")):
        seen = observe(audit, relations, fix="Their effects cannot be interpreted separately.")
        yield replace(seen, keeps=seen.columns, at_most="note")


def _observe_attributes(audit: Audit, relations: Sequence[Relation]) -> Observation:
    """The attributes of a patient, a shop or a day carry over to a new one. Its label does not."""
    if ends_with_other_drops(audit, relations):
        return observe_redundancy(audit, relations, (), "")
    if all(audit.data.is_unconfirmed(relation) for relation in relations):
        return as_coincidence(observe(audit, relations))
    sources = relations[0].sources
    if times := list(filter(audit.data.is_time, sources)):
        fix = f"No {times[0]} recurs in new rows, so make it the plan's time, not a feature."
    else:
        key = listing(sources)
        fix = f"If new rows bring new values of {key}, a model learns nothing from it: make it the plan's group."
    return replace(observe(audit, relations, fix=fix), keeps=tuple(relation.left for relation in relations))


def _observe_nested(audit: Audit, relations: Sequence[Relation]) -> Observation:
    drops = [drop for relation in relations for drop in advise(audit, relation)]
    columns = listing([*(relation.left for relation in relations), *relations[0].sources])
    return observe_redundancy(audit, relations, drops, f"The effects of {columns} cannot be interpreted separately.")


def _note_if_partial(audit: Audit, relations: Sequence[Relation], seen: Observation) -> Observation:
    """A mostly empty column also says which rows are filled in, and that does not follow from the others."""
    if not all(holds_on_few_rows(audit, relation) for relation in relations):
        return seen
    fix = "Nothing: one of these columns is missing on most rows, and which rows those are may matter."
    return replace(seen, fix=fix, drops=(), keeps=(), at_most="note")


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
