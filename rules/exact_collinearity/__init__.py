"""A linear equation ties three or more columns.

The usual cases are totals, means, differences, a full set of dummies, and a level that several factors share. The
equation must hold to the precision of the stored values on about nine rows in ten or more, and the rows that break it
are named. A close but noisy fit is left to `high-vif`. A missing category counts as a level. More than ten equations
that share columns are one finding, and so are more than three full sets of dummies.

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

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import has_own_terms, is_judged_by_terms
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings

from .._shared.model_terms import where_modelled
from .dependencies import observe_dependencies
from .inestimable_terms import inestimable_terms
from .sum_findings import observe_sums


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    if has_own_terms(audit):
        yield from where_modelled(observe_sums)(audit, settings)
    else:
        yield from observe_sums(audit, settings)
        yield from observe_dependencies(audit)
    if is_judged_by_terms(audit):
        yield from inestimable_terms(audit)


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
