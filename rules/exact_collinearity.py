"""A linear equation ties three or more columns.

Totals, means, differences, a full set of dummies and a level that several factors share are the usual cases. The
equation must hold to the precision at which the values are stored, on about nine rows in ten or more; the rows that
break it are named. A close but noisy fit is left to `high-vif`. Dummies that leave out a baseline level are right,
however rare that level is. A missing category counts as a level. More than ten equations that share columns are one
finding.

With a formula or a fit, it names each term that cannot be estimated, with the reason: see [Models](models.md).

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

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.fitted import has_own_terms, is_judged_by_terms
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.figures import Figure
from colsel_lint.result import Drop
from colsel_lint.stats.graphs import connected
from colsel_lint.words import count, listing

from ._shared.drop_advice import (
    advise,
    choose_drop,
    computed_words,
    drop_words,
    kept_words,
    model_kind,
    model_rebuilds,
)
from ._shared.model_terms import where_modelled
from ._shared.relation_findings import (
    MOST_STATED,
    already_said,
    as_doubtful,
    comparable,
    families,
    observe_redundancy,
)
from ._shared.term_collinearity import inestimable_terms

if TYPE_CHECKING:
    from colsel_lint.collinearity.aliasing import Dependency
    from colsel_lint.relations.relation import Relation


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    if has_own_terms(audit):
        yield from where_modelled(_equations)(audit, settings)
    else:
        yield from _equations(audit, settings)
        yield from _dependencies(audit)
    if is_judged_by_terms(audit):
        yield from inestimable_terms(audit)


def _equations(audit: Audit, settings: Settings) -> Iterator[Observation]:
    for equations in families(audit.data.relations("sum")):
        yield _among_numbers(audit, equations)


def _dependencies(audit: Audit) -> Iterator[Observation]:
    data = comparable(audit)
    # Relations that another rule has named, or was told to let stand, are not news.
    # Terms that stay for a linear model, such as a spline basis, may still be collinear with each other.
    is_linear = model_kind(audit) == "linear"
    named = [one for one in data.found.relations if not is_linear or model_rebuilds(audit, one)]
    explained = {*audit.drops, *(one.left for one in named)} - {one.left for one in data.relations("partly nested")}
    dependencies = data.stored.dependencies(without=explained)
    strong = [one for one in dependencies if one.is_strong and not already_said(audit, one.columns, [RULE.name])]
    for group in connected(one.columns for one in strong):
        family = [one for one in strong if one.columns[0] in group]
        if len(family) > MOST_STATED:
            yield _many(audit, group, family)
            continue
        for dependency in family:
            found = data.equation_of(dependency)
            yield _among_numbers(audit, [found]) if found else _among_dummies(audit, dependency)
    for dependency in data.stored.nearly_shared(without=explained):
        if not already_said(audit, dependency.columns):
            yield replace(_among_dummies(audit, dependency), at_most="warning")
    yield from as_doubtful([_among_dummies(audit, one) for one in dependencies if not one.is_strong])


def _among_numbers(audit: Audit, equations: Sequence[Relation]) -> Observation:
    # Drops that are chosen together cannot see each other, so in a family each equation gives up its own left side.
    chosen = (drop for equation in equations for drop in advise(audit, equation, reversible=len(equations) == 1))
    drops: list[Drop] = list({drop.column: drop for drop in chosen}.values())
    otherwise = kept_words(audit, equations[0], "Leave one of them out of a linear model.")
    return observe_redundancy(audit, equations, drops, computed_words(audit, drops) if drops else otherwise)


def _many(audit: Audit, columns: tuple[str, ...], dependencies: Sequence[Dependency]) -> Observation:
    message = f"{count(len(dependencies), 'linear equation')} tie {listing(columns)}, or their dummies"
    # Only a column that is in no other equation can go without regard to the rest.
    uses = Counter(name for one in dependencies for name in one.columns)
    drops = []
    for one in dependencies:
        drops += choose_drop(
            audit, one.columns, [name for name in _droppable(audit, one) if uses[name] == 1], message, one.rows
        )
    return Observation(
        message=message,
        fix=drop_words(drops, "With so many, use a penalised model or principal components."),
        columns=columns,
        evidence={"equations": [list(dependency.columns) for dependency in dependencies]},
        drops=tuple(drops),
    )


def _droppable(audit: Audit, dependency: Dependency) -> tuple[str, ...]:
    return dependency.determined if model_kind(audit) in (None, "linear") else ()


def _among_dummies(audit: Audit, dependency: Dependency) -> Observation:
    data, columns = audit.data, dependency.columns
    rows = count(dependency.rows, "row" if dependency.rows == data.table.rows else "complete row")
    message = f"a linear equation ties {listing(columns)}, or their dummies, on all {rows}"
    fix = "Merge the levels involved, or leave one of their dummies out of a linear model."
    figures: tuple[Figure, ...] = ()
    if dependency.shared:
        tests = [audit.labels.among(name, levels) for name, levels in zip(columns, dependency.shared, strict=True)]
        message = f"{listing(tests, 4)} on the same {dependency.informative:,} of {rows}"
        if dependency.failing:
            message += f", and only {count(dependency.failing, 'row')} set them apart"
        fix = "Keep the columns, but give a linear model that level only once."
        caption = f"A level of {columns[0]} and one of {columns[1]} that occur only together have the same dummy."
        figures = data.drawing(audit.words).mosaic(columns[0], columns[1], caption)
    drops = choose_drop(audit, columns, _droppable(audit, dependency), message, dependency.rows)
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
    after=("nonlinear-redundancy",),  # the more specific rule speaks first
    severity=ByPurpose("warning", interpret="error", tree="note"),
    why=ByPurpose(
        "Least squares has no unique solution. Predictions hold only as long as the equation does on new rows.",
        interpret="Endless sets of coefficients fit equally well, so the ones printed are an accident of the software.",
        tree="A tree is not harmed, but these columns share out their importance.",
    ),
)
