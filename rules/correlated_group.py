"""Some columns move together.

Columns that are linked by Spearman correlations beyond the threshold, in the sampled rows, form one group. What an
earlier finding explains is not repeated. Drops are advised only when coefficients will be read and no model is
declared.

## Fails

```python frame
size = rng.normal(size=300)
frame = pd.DataFrame({name: size + rng.normal(0, 0.4, 300) for name in ["rooms", "area"]})
```

## Passes

```python frame
size = rng.normal(size=300)
frame = pd.DataFrame({name: size + rng.normal(0, 1, 300) for name in ["rooms", "area"]})
```

## Fix

To read coefficients, keep one column of each group or average them. For a tree, keep them all and report importance
by group.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.words import count, fixed, listing

from ._shared.correlated_groups import PairGroup, drop_partners, group_pairs
from ._shared.drop_advice import may_drop_correlated, relied_on
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import REDUNDANCY_RULES, accounted_for, already_said, comparable

if TYPE_CHECKING:
    from colsel_lint.relations.pairs import Pair

MOST_FINDINGS = 8  # the smaller groups beyond these share one finding


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    data, threshold = comparable(audit), settings["threshold"]
    curves = {relation.left for relation in data.found.relations if relation.shape == "curve"}
    pairs = data.pairs.correlated(threshold, without=accounted_for(audit) | curves)
    earlier_rules = (*REDUNDANCY_RULES, "high-vif")
    groups = [group for group in group_pairs(pairs) if not already_said(audit, group.columns, earlier_rules)]
    highest = max((abs(pair.spearman) for group in groups for pair in group.pairs), default=None)
    yield Reading("highest Spearman correlation not reported by another rule", highest, threshold)

    groups.sort(key=lambda group: -len(group.columns))
    for group in groups[:MOST_FINDINGS]:
        yield _with_advice(audit, _describe(audit, group, threshold), group.pairs)
    if rest := groups[MOST_FINDINGS:]:
        example = listing(rest[0].columns)
        seen = Observation(
            message=f"{count(len(rest), 'smaller group')} of columns that move together, such as {example}",
            fix="",
            key="further",
            evidence={"groups": [list(group.columns) for group in rest]},
        )
        yield _with_advice(audit, seen, [pair for group in rest for pair in group.pairs])


def _describe(audit: Audit, group: PairGroup, threshold: float) -> Observation:
    columns, pairs = group
    sizes = [abs(pair.spearman) for pair in pairs]
    lowest, highest = min(sizes), max(sizes)
    span = fixed(pairs[0].spearman) if len(pairs) == 1 else f"{fixed(lowest)} to {fixed(highest)} in size"
    drawing = audit.data.drawing(audit.words)
    caption = "Strongly coloured blocks are columns that move together."
    heatmap = drawing.heatmap(columns, audit.data.pairs.sampled, caption)
    return Observation(
        message=f"{listing(columns)} move together: Spearman {span}",
        fix="",
        columns=columns,
        evidence={"lowest": lowest, "highest": highest, "threshold": threshold, "rows": pairs[0].spearman_rows},
        size=highest,
        figures=(heatmap,) if heatmap else drawing.pair(columns[0], columns[1], "The two move together, but loosely."),
    )


def _with_advice(audit: Audit, seen: Observation, pairs: Sequence[Pair]) -> Observation:
    drops = drop_partners(audit, pairs, staying=relied_on(audit)) if may_drop_correlated(audit) else []
    if drops:
        return replace(seen, drops=tuple(drops))
    return replace(seen, fix="Interpret their coefficients or importance as a group.")


RULE = Rule(
    name="correlated-group",
    check=where_modelled(check),
    after=("high-vif",),  # it leaves alone what that explains
    severity=ByPurpose("note", interpret="warning"),
    settings={"threshold": ByPurpose(0.8)},
    why=ByPurpose(
        "This does not hurt prediction, but the model can swap these columns for each other.",
        interpret="Their coefficients share one effect, so each alone says less than it seems to.",
        tree="The group shares out one importance, so each member looks weaker than the group is.",
    ),
)
