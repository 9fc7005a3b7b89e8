"""Some columns move together.

Columns that are linked by Spearman correlations beyond the threshold, in the sampled rows, form one group. Columns that
an earlier finding accounts for do not count, and a group that `high-vif` has named is not repeated. Columns are advised
away only when coefficients will be read and no model is declared. Each then has a kept partner beyond the threshold.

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
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.result import Drop
from colsel_lint.words import count, fixed, listing

from ._shared.correlated_groups import grouped, thinned
from ._shared.drop_advice import drop_words, may_drop_correlated, relied_on
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import REDUNDANCY_RULES, accounted_for, already_said, comparable

if TYPE_CHECKING:
    from colsel_lint.relations.pairs import Pair

MOST_FINDINGS = 8
AS_GROUP = "Interpret their coefficients or importance as a group."


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    data, threshold = comparable(audit), settings["threshold"]
    curves = {one.left for one in data.found.relations if one.shape == "curve"}
    pairs = data.pairs.correlated(threshold, without=accounted_for(audit) | curves)
    groups = [group for group in grouped(pairs) if not already_said(audit, group[0], (*REDUNDANCY_RULES, "high-vif"))]
    highest = max((abs(pair.spearman) for _, links in groups for pair in links), default=None)
    yield Reading("highest Spearman correlation not reported by another rule", highest, threshold)
    groups.sort(key=lambda group: -len(group[0]))
    for columns, links in groups[:MOST_FINDINGS]:
        drawing, drops = data.drawing(audit.words), _drops(audit, links)
        sizes = sorted(abs(pair.spearman) for pair in links)
        span = fixed(links[0].spearman) if len(links) == 1 else f"{fixed(sizes[0])} to {fixed(sizes[-1])} in size"
        heatmap = drawing.heatmap(
            columns, data.pairs.sampled, "Strongly coloured blocks are columns that move together."
        )
        yield Observation(
            message=f"{listing(columns)} move together: Spearman {span}",
            fix=drop_words(drops, AS_GROUP),
            columns=columns,
            evidence={"lowest": sizes[0], "highest": sizes[-1], "threshold": threshold, "rows": links[0].spearman_rows},
            size=sizes[-1],
            figures=(heatmap,)
            if heatmap
            else drawing.pair(columns[0], columns[1], "The two move together, but loosely."),
            drops=drops,
        )
    if rest := groups[MOST_FINDINGS:]:
        drops = _drops(audit, [pair for _, links in rest for pair in links])
        yield Observation(
            message=f"{count(len(rest), 'smaller group')} of columns that move together, such as {listing(rest[0][0])}",
            fix=drop_words(drops, AS_GROUP),
            key="further",
            evidence={"groups": [list(columns) for columns, _ in rest]},
            drops=drops,
        )


def _drops(audit: Audit, pairs: Sequence[Pair]) -> tuple[Drop, ...]:
    return tuple(thinned(audit, pairs, staying=relied_on(audit))) if may_drop_correlated(audit) else ()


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
