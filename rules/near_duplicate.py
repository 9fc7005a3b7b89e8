"""Two columns are nearly the same: almost perfectly correlated, or a copy with exceptions.

It fires on Pearson or Spearman correlation over all the rows that two numbers share, on a copy or relabelling that
fails on a few rows, and on a monotone curve, whose equation it states. A curve is only a warning when the declared
model is linear, which may need it. Correlation that comes from shared zeros is ignored, and one that comes from a few
far rows goes to `outlier-correlation`. Columns linked in a chain are one finding.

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

Keep one. If their small difference matters, keep one of them and the difference.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.judging.groups import grouped, thinned
from colsel_lint.judging.redundancy import advise, as_doubtful, comparable, drop_words, observe
from colsel_lint.words import count, listing

if TYPE_CHECKING:
    from colsel_lint.relations.pairs import Pair


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    data, threshold = comparable(audit), settings["threshold"]
    for copy in data.relations("near copy"):
        drops = advise(audit, copy, reversible=True)
        seen = observe(audit, [copy], drops, drop_words(drops, "Keep one.") + " Look at the rows that differ first.")
        yield seen if data.closeness(copy) >= threshold else replace(seen, at_most="warning")
    for curve in data.relations("monotone"):
        fix = f"Keep one of the two, unless a linear model needs both {curve.left} and {curve.sources[0]}."
        seen = observe(audit, [curve], advise(audit, curve), fix)
        yield replace(seen, at_most="warning") if audit.model_family == "linear" else seen

    pairs = data.pairs.near_duplicates(threshold)
    news = [
        pair
        for pair in pairs
        if not data.explains(*pair.columns) and not all(name in audit.drops for name in pair.columns)
    ]
    # A pair that a more specific finding explains would make a pass look like a miss.
    yield Reading("highest correlation", data.pairs.highest(news) if news or not pairs else None, threshold)
    for columns, links in grouped([pair for pair in news if pair.is_strong]):
        yield _group(audit, columns, links)
    yield from as_doubtful(
        [_group(audit, pair.columns, [pair]) for pair in news if not pair.is_strong and pair.rows > 4][:1000]
    )


def _group(audit: Audit, columns: Sequence[str], pairs: Sequence[Pair]) -> Observation:
    data, closest = audit.data, pairs[0]
    drops = thinned(audit, pairs, protect_sources=False)
    gone = [name for name in columns if name in audit.drops]
    message = f"{listing(closest.columns)} are nearly the same: {closest.words()} on {count(closest.rows, 'row')}"
    caption = "The points lie close to one curve: either column nearly determines the other."
    figures = data.drawing(audit.words).pair(*closest.columns, caption)
    if len(pairs) > 1:
        links = listing([f"{' and '.join(pair.columns)} ({pair.words()})" for pair in pairs], 3)
        message = f"{len(columns)} columns are nearly the same: {links}"
        figures += data.drawing(audit.words).heatmap(
            columns, data.pairs.sampled, "The most strongly coloured cells are the near-duplicates."
        )
    return Observation(
        message=message,
        fix=drop_words(drops, f"Drop {listing(gone)}." if gone else "Keep one of them, or merge them."),
        columns=tuple(columns),
        evidence={**closest.evidence(), "pairs": [{"columns": pair.columns, **pair.evidence()} for pair in pairs[:50]]},
        figures=figures,
        drops=tuple(drops),
    )


RULE = Rule(
    name="near-duplicate",
    check=check,
    order=300,
    severity=ByPurpose("error"),
    settings={"threshold": ByPurpose(0.98)},
    why=ByPurpose(
        "The second column adds almost nothing, and lets a model lean on the small, noisy difference between the two.",
        interpret="The two coefficients trade off against each other, so neither size nor sign can be trusted.",
        tree="The two split one importance between them, so each looks weaker than it is.",
    ),
)
