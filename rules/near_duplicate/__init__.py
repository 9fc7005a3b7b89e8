"""Two columns are nearly the same.

It fires on a Pearson or Spearman correlation beyond the threshold, on a copy that fails on a few rows, and on a
monotone curve, whose equation it states. Correlation that comes from shared zeros or a few far rows does not count. A
chain of such columns is one finding, and so is a numbered series such as `sales_2019` to `sales_2024`. Where one column
would stand in for more than ten, as in a spectrum, the advice is to combine them. Four or more amounts that grow with
the size of a unit are to be divided by one of them.

It is an error, except in these cases, where no drop is advised:

- A warning if one column is a date, or they [share a trend](methods.md#trends) while their changes differ. With a
  declared model, so do columns named as lags or windows, such as `lag1` and `roll_7`.
- A warning if they are named as two ends, such as `start` and `end`, whose difference is a length.
- A warning if Spearman's correlation is more than 0.08 below the threshold: they agree mainly in their extremes.
- A note if one is a curve of the other that the declared model needs, if one is mostly empty or a part of a date, if
  another finding's drop ends the correlation, or if a step of the plan removes or combines such columns.

## Fails

```python frame
frame = pd.DataFrame({"temp": rng.normal(15, 8, 300), "wind": rng.gamma(2, 3, 300)})
frame["feels_like"] = frame.temp + rng.normal(0, 0.8, 300)
```

## Passes

```python frame
frame = pd.DataFrame({"temp": rng.normal(15, 8, 300), "wind": rng.gamma(2, 3, 300)})
frame["feels_like"] = frame.temp + rng.normal(0, 4, 300)
```

## Fix

Keep one. If their small difference matters, keep one of them and the difference. For series with a trend, use their
changes from one time to the next.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings

from .._shared.drop_advice import advise
from .._shared.model_terms import where_modelled
from .._shared.relation_findings import (
    are_apart,
    at_most,
    comparable,
    families,
    holds_on_few_rows,
    linked,
    observe_derived_term,
    observe_partial_copy,
    observe_redundancy,
    with_repeats_joined,
)
from .correlated_pairs import USE_DIFFERENCE, observe_pairs

if TYPE_CHECKING:
    from colsel_lint.relations.relation import Relation

REMOVING_STEPS = ("pca", "drop_redundant", "mrmr")


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    steps = audit.procedure.steps if audit.procedure else ()
    removing = [step.name for step in steps if step.method in REMOVING_STEPS]
    for item in _observations(audit, settings["threshold"]):
        if removing and isinstance(item, Observation):
            fix = f"Nothing: the plan's step {removing[0]} removes or combines such columns."
            yield replace(item, fix=fix, drops=(), keeps=(), at_most="note")
        else:
            yield item


def _observations(audit: Audit, threshold: float) -> Iterator[Observation | Reading]:
    data = comparable(audit)
    full = []
    for copies in linked(data.relations("near copy")):
        if holds_on_few_rows(audit, copies[0]):
            yield observe_partial_copy(audit, copies[0])
        else:
            full.append(copies)
    for copies in with_repeats_joined(full):
        yield _observe_near_copies(audit, copies, threshold)
    for curves in families(data.relations("monotone")):
        yield observe_derived_term(audit, curves)
    yield from observe_pairs(audit, threshold)


def _observe_near_copies(audit: Audit, copies: Sequence[Relation], threshold: float) -> Observation:
    """Copies that fail on a few rows."""
    first = copies[0]
    if audit.data.pool.is_date(first.left):
        return at_most(observe_redundancy(audit, copies, (), USE_DIFFERENCE), "warning")
    reversible = are_apart(copies) and all(copy.is_linear for copy in copies)
    drops = [drop for copy in copies for drop in advise(audit, copy, reversible)]
    seen = observe_redundancy(audit, copies, drops, "Look at the rows that differ. The model needs only one column.")
    return seen if _closeness(audit, first) >= threshold else at_most(seen, "warning")


def _closeness(audit: Audit, copy: Relation) -> float:
    """The share of informative rows on which the copy holds or, for two numbers, their correlation if that is more."""
    share = 1 - copy.support.failing / copy.support.informative
    if not copy.is_linear:
        return share
    return max(share, abs(audit.data.pool.spearman(copy.left, copy.sources[0])))


RULE = Rule(
    name="near-duplicate",
    check=where_modelled(check),
    after=("exact-collinearity",),  # the more specific rule speaks first
    severity=ByPurpose("error"),
    settings={"threshold": ByPurpose(0.98)},
    why=ByPurpose(
        "The second column adds almost nothing, and lets a model lean on the small, noisy difference between the two.",
        interpret="The two coefficients trade off against each other, so neither size nor sign can be trusted.",
        tree="The two split one importance between them, so each looks weaker than it is.",
    ),
)
