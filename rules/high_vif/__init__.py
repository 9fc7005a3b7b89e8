"""Other columns explain a column so well that its coefficient is unstable.

The [variance inflation factor](methods.md#vif) is judged without the columns that more specific findings explain. A
factor is judged as a whole, and so are dummies that exclude each other, and a column with its curves.

When the aim is prediction, all inflated columns are one finding. When coefficients will be read, each cause is a
finding that names the column's partners. Its evidence holds a 95% interval, and Belsley's condition index and variance
proportions on the centred design. A drop is advised only if no model is declared and coefficients are not read as
effects.

With a formula, a fit, weights, WoE codes or a model of counts or survival, it judges the [model's terms](models.md).

## Fails

```python frame
frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["arm", "leg", "trunk"])
frame["height"] = frame.arm + frame.leg + frame.trunk + rng.normal(0, 0.3, 300)
```

## Passes

```python frame
frame = pd.DataFrame(rng.normal(size=(300, 3)), columns=["arm", "leg", "trunk"])
frame["height"] = frame.arm + frame.leg + frame.trunk + rng.normal(0, 2, 300)
```

## Fix

To predict, a penalty such as ridge is enough. To read coefficients, combine the column with its partners or interpret
them together. For an effect, keep every confounder and accept the wider interval.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import is_judged_by_terms
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.stats.graphs import connected
from colsel_lint.words import count, listing

from .._shared.drop_advice import dispensable, may_drop_correlated, may_stand_in, relied_on
from .._shared.relation_findings import accounted_for, already_said, comparable
from .inflated_terms import inflated_terms
from .vif_findings import MOST_DRAWN, VifFindings

if TYPE_CHECKING:
    from colsel_lint.collinearity.vif import Inflated, Inflation, Vif

MOST_CAUSES = 12  # that get a finding each; the columns that are still inflated after them share one


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    threshold = settings["threshold"]
    if is_judged_by_terms(audit):
        yield from inflated_terms(audit, threshold)
        return
    data = comparable(audit)
    if not data.design.is_solvable:
        yield from _low_rank_blocks(audit)
        return
    # Columns that share a code for missing values are correlated by it, which missing-value-code has reported.
    left_out = accounted_for(audit) | data.inflated_by_codes(threshold)
    inflation, tied = data.stored.inflation(left_out)
    for columns in connected(columns for columns in tied if not already_said(audit, columns)):
        message = f"{listing(columns)} are in an exact relation, so their VIF is infinite"
        yield Observation(message=message, fix="Leave one of them out of a linear model.", columns=columns)

    vifs = _highest_first(inflation)
    high = [vif for vif in vifs if vif.beyond_chance > threshold]
    if not high:
        yield Reading("highest VIF beyond chance", max((vif.beyond_chance for vif in vifs), default=None), threshold)
        return
    yield Reading("highest VIF", high[0].value, threshold)
    findings = VifFindings(audit, threshold, left_out)
    if audit.purpose == "interpret":
        yield from _each_cause(findings, inflation)
    else:
        yield _all_in_one(findings, inflation, high)


def _highest_first(inflation: Inflation) -> list[Vif]:
    """VIFs that differ only by float error are sorted by name."""
    return sorted(inflation.vifs().values(), key=lambda vif: (-float(f"{vif.value:.6g}"), vif.name))


def _all_in_one(findings: VifFindings, inflation: Inflation, high: list[Vif]) -> Observation:
    """A list of the inflated columns, or their cause if a few have the same one."""
    listed = findings.as_list(inflation, high)  # before `causes` takes a term out
    if len(high) > MOST_DRAWN:
        return listed
    cause = next(inflation.causes(findings.threshold, lambda name: 0))
    explains_all = len(cause.relieved) == len(high) - 1
    return findings.one_cause(cause, may_drop=False) if explains_all else listed


def _each_cause(findings: VifFindings, inflation: Inflation) -> Iterator[Observation]:
    audit, threshold = findings.audit, findings.threshold
    needed = relied_on(audit)
    drops_are_safe = may_drop_correlated(audit)

    def dispensability(name: str) -> tuple[object, ...]:
        if not drops_are_safe:
            return ()
        # A factor that shares a level has lost a dummy here, so a whole column makes the better example.
        return name not in needed, name not in findings.sharing_levels, dispensable(audit, name)

    def may_drop(cause: Inflated) -> bool:
        name = cause.vif.name
        if not drops_are_safe or name in needed or findings.columns_of([name]) != [name]:
            return False
        return all(may_stand_in(audit, partner) for partner in cause.partners)

    for cause in islice(inflation.causes(threshold, dispensability), MOST_CAUSES):
        yield findings.one_cause(cause, may_drop(cause))
    rest = [vif for vif in _highest_first(inflation) if vif.beyond_chance > threshold and vif.is_strong]
    if rest:
        yield findings.as_list(inflation, rest, further=True)


def _low_rank_blocks(audit: Audit) -> Iterator[Observation]:
    """With more columns than rows no VIF exists, but a block of low rank would be inflated on any number of rows."""
    blocks = audit.data.found.low_rank
    if not blocks:
        raise Skipped("too few complete rows for so many columns")
    for block in blocks:
        if not already_said(audit, block.columns):
            yield Observation(
                message=f"{len(block.columns)} columns are mixtures of only {count(block.rank, 'source')}, which "
                f"explain over 99.9% of each: {listing(block.columns, 4)}",
                fix="Use a penalty such as ridge, or principal components.",
                columns=block.columns,
                evidence={"rank": block.rank},
            )


RULE = Rule(
    name="high-vif",
    check=check,
    # It leaves alone what they explain, and a column that it drops would hide a flipped sign.
    after=("near-duplicate", "outlier-correlation", "sign-flip"),
    severity=ByPurpose("warning", interpret="error", tree="note"),
    settings={"threshold": ByPurpose(10.0, interpret=5.0)},
    why=ByPurpose(
        "Predictions hold only while new rows keep the same correlations, and the coefficients swing from fit to fit.",
        interpret="The data can hardly separate this coefficient from its partners', so size and sign are unsure.",
        tree="A tree predicts as well as before, but these columns share out their importance.",
    ),
)
