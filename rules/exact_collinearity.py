"""A linear equation ties three or more columns, or the dummies of some factors.

Totals, means, differences, a full one-hot set and a level that several factors share are the usual cases. The
equation must hold to the precision at which the values are stored, on about nine rows in ten or more; the rows that
break it are named. A close but noisy fit is left to `high-vif`. A missing category counts as a level.

## Fails

```python frame
frame = pd.DataFrame(rng.integers(0, 500, (200, 3)), columns=["food", "rent", "travel"])
frame["total"] = frame.food + frame.rent + frame.travel
```

## Passes

```python frame
frame = pd.DataFrame(rng.integers(0, 500, (200, 3)), columns=["food", "rent", "travel"])
```

## Fix

Drop one column of the equation. Where factors share a level, keep the factors and encode that level only once.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.figures import Figure
from colsel_lint.judging.redundancy import (
    advise,
    already_said,
    as_doubtful,
    choose_drop,
    comparable,
    drop_words,
    observe,
)
from colsel_lint.words import count, listing

if TYPE_CHECKING:
    from colsel_lint.collinearity.aliasing import Dependency
    from colsel_lint.relations.relation import Relation


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)
    for equation in data.relations("sum"):
        yield _among_numbers(audit, equation)
    # Relations that another rule has named, or was told to let stand, are not news.
    explained = {*audit.drops, *(one.left for one in data.found.relations)}
    dependencies = data.dependencies(without=explained)
    for dependency in dependencies:
        if dependency.is_strong:
            found = data.equation_of(dependency)
            yield _among_numbers(audit, found) if found else _among_dummies(audit, dependency)
    for dependency in data.nearly_shared(without=explained):
        if not already_said(audit, dependency.columns):
            yield replace(_among_dummies(audit, dependency), at_most="warning")
    yield from as_doubtful([_among_dummies(audit, one) for one in dependencies if not one.is_strong])


def _among_numbers(audit: Audit, equation: Relation) -> Observation:
    drops = advise(audit, equation, reversible=True)
    fix = f"Drop {drops[0].column}: the others give it back." if drops else "Leave one of them out of a linear model."
    return observe(audit, [equation], drops, fix)


def _among_dummies(audit: Audit, dependency: Dependency) -> Observation:
    data, columns = audit.data, dependency.columns
    rows = count(dependency.rows, "row" if dependency.rows == data.table.rows else "complete row")
    message = f"a linear equation ties {listing(columns)}, or their dummies, on all {rows}"
    fix = "Merge the levels involved, or leave one of their dummies out of a linear model."
    figures: tuple[Figure, ...] = ()
    if dependency.shared:
        tests = [audit.labels.among(name, levels) for name, levels in zip(columns, dependency.shared, strict=True)]
        message = f"{listing(tests, 4)} on the same {dependency.informative:,} of {rows}"
        message += f", and only {count(dependency.failing, 'row')} set them apart" * bool(dependency.failing)
        fix = "Keep the columns, but give a linear model that level only once."
        caption = f"A level of {columns[0]} and one of {columns[1]} that occur only together have the same dummy."
        figures = data.drawing(audit.words).mosaic(columns[0], columns[1], caption)
    drops = choose_drop(audit, columns, dependency.determined, message, dependency.rows)
    evidence = {
        "rows": dependency.rows,
        "share": 1 - dependency.failing / dependency.rows,
        "rows_at_level": dependency.informative,
    }
    return Observation(
        message=message,
        fix=drop_words(drops, fix),
        columns=columns,
        evidence=evidence,
        figures=figures,
        drops=tuple(drops),
    )


RULE = Rule(
    name="exact-collinearity",
    check=check,
    order=220,
    severity=ByPurpose("warning", interpret="error", tree="note"),
    why=ByPurpose(
        "Least squares has no unique solution. Predictions hold only as long as the equation does on new rows.",
        interpret="Endless sets of coefficients fit equally well, so the ones printed are an accident of the software.",
        tree="A tree is not harmed, but these columns share out their importance.",
    ),
)
