"""Two columns are nearly the same.

It fires on Pearson or Spearman correlation over all the rows that two numbers share, on a copy or relabelling that
fails on a few rows, and on a monotone curve, whose equation it states. Correlation that comes from shared zeros is
ignored, and one that comes from a few far rows goes to `outlier-correlation`. A chain of columns is one finding,
and so are the pairs within a correlated series of numbered columns, such as `sales_2019` to `sales_2024`.
Where one column would stand in for more than ten, as in a spectrum, the advice is to combine them, not to drop them.

It is an error, except in these cases, where no column is advised away:

- A warning if the columns are dates, or share a trend while their changes are not nearly the same. The trend is taken
  over the declared `time`, or else both columns must only rise or fall in the order of the file.
- A note if one is a curve of the other that the declared model needs, if one is missing on most of the other's rows,
  or if a step of the plan removes or combines such columns.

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

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Literal

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.stats.graphs import connected
from colsel_lint.words import count, fixed, listing

from ._shared.correlated_groups import grouped, numbered_series, thinned
from ._shared.drop_advice import (
    advise,
    drop_words,
    goes_anyway,
    keep_words,
    kept_words,
    model_kind,
    reads_effects,
)
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import (
    as_doubtful,
    as_partial_copy,
    at_most,
    comparable,
    derived_term,
    families,
    is_partial_copy,
    observe_redundancy,
)

if TYPE_CHECKING:
    from colsel_lint.relations.pairs import Pair
    from colsel_lint.relations.relation import Relation

Cause = Literal["alike", "trend", "dates", "curve", "few rows", "leak"]

REMOVING_STEPS = ("pca", "drop_redundant", "mrmr")
ALIKE_CHANGES = 0.9  # the correlation of two series' changes from which they are the same, trend or not
BENT = 0.02  # by which Spearman exceeds Pearson for a curve
LEAST_SHARED = 0.5  # of the fuller column's rows, that the other must have to be its duplicate
FEWEST_DOUBTFUL_ROWS = 5
MOST_DROPS_FOR_ONE = 10  # more columns around one are the points of a curve, whose shape one of them cannot hold
MOST_LISTED = 50
CHANGES = "give the model their changes from one time to the next in place of their levels"
DIFFERENCE = "If their difference matters, put it in place of one of them."


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    step = (
        next((one for one in audit.procedure.steps if one.method in REMOVING_STEPS), None) if audit.procedure else None
    )
    for item in _observations(audit, settings["threshold"]):
        if step and isinstance(item, Observation):
            fix = f"Nothing: the plan's step {step.name} removes or combines such columns."
            yield replace(item, fix=fix, drops=(), at_most="note")
        else:
            yield item


def _observations(audit: Audit, threshold: float) -> Iterator[Observation | Reading]:
    data = comparable(audit)
    for copies in families(data.relations("near copy"), most_apart=1):
        yield _near_copies(audit, copies, threshold)
    for curves in families(data.relations("monotone")):
        yield derived_term(audit, curves)

    pairs = data.pairs.near_duplicates(threshold)
    news = [pair for pair in pairs if not _is_explained(audit, pair)]
    # A pair that a more specific finding explains would make a pass look like a miss.
    yield Reading("highest correlation", data.pairs.highest(news, threshold) if news or not pairs else None, threshold)
    by_cause: dict[Cause, list[Pair]] = defaultdict(list)
    for pair in news:
        if pair.is_strong:
            by_cause[_cause(audit, pair)].append(pair)
    blocks = [*(block.columns for block in data.found.low_rank), *numbered_series(audit)]
    # One finding must not drop a column that another says to keep.
    series = {name for pair in by_cause["trend"] + by_cause["dates"] for name in pair.columns}
    for cause in sorted(by_cause):  # "alike" is first, so that the others know what it drops
        yield from (_group(audit, columns, links, cause, series) for columns, links in grouped(by_cause[cause], blocks))
    doubtful = [pair for pair in news if not pair.is_strong and pair.rows >= FEWEST_DOUBTFUL_ROWS]
    yield from as_doubtful([_described(audit, pair.columns, [pair]) for pair in doubtful[:MOST_LISTED]])


def _near_copies(audit: Audit, copies: Sequence[Relation], threshold: float) -> Observation:
    data, first = audit.data, copies[0]
    if is_partial_copy(audit, first):
        return as_partial_copy(audit, first)
    if data.table.columns[first.left].kind == "date":
        fix = keep_words(audit, (first.left, *first.sources), "both", f". {DIFFERENCE}")
        return replace(observe_redundancy(audit, copies, (), fix), at_most="warning")
    drops = [drop for copy in copies for drop in advise(audit, copy, reversible=len(copies) == 1 and copy.is_linear)]
    fix = drop_words(drops, kept_words(audit, first, "Keep one."))
    seen = observe_redundancy(audit, copies, drops, f"{fix} Look at the rows that differ first.")
    closeness = 1 - first.support.failing / first.support.informative
    if first.is_linear:
        closeness = max(closeness, abs(data.pool.spearman(first.left, first.sources[0])))
    return seen if closeness >= threshold else at_most(seen, "warning")


def _is_explained(audit: Audit, pair: Pair) -> bool:
    """By a relation between the two or with a common source, or because both go anyway."""
    data, (one, other) = audit.data, pair.columns
    if data.explains(one, other) or data.term_of.get(one, one) == data.term_of.get(other, other):
        return True
    return all(name in audit.drops for name in pair.columns)


def _cause(audit: Audit, pair: Pair) -> Cause:
    data = audit.data
    columns = [data.decoded.columns[name] for name in pair.columns]
    if any(goes_anyway(audit, name) for name in pair.columns):
        return "leak"
    if all(column.kind == "date" for column in columns):
        return "dates"
    changes = data.trends.correlation_of_changes(*pair.columns)
    if changes is not None and abs(changes) < ALIKE_CHANGES:
        return "trend"
    if pair.rows < LEAST_SHARED * (data.table.rows - min(column.missing for column in columns)):
        return "few rows"
    is_bent = abs(pair.spearman) - abs(pair.pearson) > BENT
    return "curve" if is_bent and model_kind(audit) == "linear" else "alike"


def _group(
    audit: Audit, columns: Sequence[str], pairs: Sequence[Pair], cause: Cause, series: Collection[str]
) -> Observation:
    seen, (one, other) = _described(audit, columns, pairs), pairs[0].columns
    if cause == "trend":
        changes = audit.data.trends.correlation_of_changes(one, other)
        return replace(
            seen,
            message=f"{listing(columns)} share a trend: {one} and {other} have {pairs[0].words()}, but their changes "
            f"correlate at {fixed(changes or 0)}",
            fix=keep_words(audit, columns, "them", f", but {CHANGES}."),
            evidence={**seen.evidence, "correlation_of_changes": changes},
            at_most="warning",
        )
    if cause == "dates":
        fix = f"Keep one date, and replace the other by the difference in days, such as {other} − {one}."
        return replace(seen, fix=fix, at_most="warning")
    if cause == "curve":
        fix = keep_words(audit, columns, "them", ": to a linear model, a curve of a column is a term of its own.")
        return replace(seen, fix=fix, at_most="note")
    if cause == "leak":
        leaks = listing([name for name in columns if goes_anyway(audit, name)])
        return replace(seen, fix=f"Dropping {leaks}, as another finding advises, ends this too.", at_most="note")
    if cause == "few rows":
        fix = keep_words(audit, columns, "both", ": one of them is missing on most of the other's rows.")
        return replace(seen, fix=fix, at_most="note")
    if reads_effects(audit):
        return replace(
            seen, fix=f"Their effects cannot be told apart, but dropping one may confound the other. {DIFFERENCE}"
        )
    drops = thinned(audit, pairs, staying={*audit.roles.keep, *audit.roles.force, *series})
    stands_for = Counter(name for drop in drops for name in drop.kept)
    if max(stands_for.values(), default=0) > MOST_DROPS_FOR_ONE:
        fix = "Combine them, as with PCA, or subtract each row's mean first: the signal may lie in their differences."
        return replace(seen, fix=fix)
    gone = [name for name in columns if name in audit.drops]
    which = "each group" if _count_chains(pairs) > 1 else "them"
    otherwise = f"Drop {listing(gone)}." if gone else f"Keep one of {which}, or merge them."
    return replace(seen, fix=drop_words(drops, otherwise), drops=tuple(drops))


def _count_chains(pairs: Sequence[Pair]) -> int:
    return len(connected(pair.columns for pair in pairs))


def _described(audit: Audit, columns: Sequence[str], pairs: Sequence[Pair]) -> Observation:
    drawing, closest = audit.data.drawing(audit.words), pairs[0]
    message = f"{listing(closest.columns)} are nearly the same: {closest.words()} on {count(closest.rows, 'row')}"
    if len(pairs) > 1:
        links = [f"{' and '.join(pair.columns)} ({pair.words()})" for pair in pairs[:2]]
        more = f", and {count(len(pairs) - 2, 'further pair')}" if len(pairs) > len(links) else ""
        chains = _count_chains(pairs)
        within = f" within {chains} groups" if chains > 1 else ""
        message = f"{len(columns)} columns are nearly the same{within}: {', '.join(links)}{more}"
    listed = [{"columns": pair.columns, **pair.evidence()} for pair in pairs[:MOST_LISTED]]
    return Observation(
        message=message,
        fix="",
        columns=tuple(columns),
        size=closest.size,
        evidence={**closest.evidence(), "pairs": listed},
        figures=drawing.pair(
            *closest.columns, "The points lie close to one curve: either column nearly determines the other."
        ),
    )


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
