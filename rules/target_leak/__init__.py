"""A feature gives the target away.

It is an error when a feature was computed from the row's own target or from later ones: a lead, a change, a rolling or
running window, a rank, or a mean by group. It is also an error when the target is a copy or a simple formula of a few
features. In code, it fires on the line that makes such a feature.

It is a warning when one feature reaches a held-out R² of `r2` or an AUC of `auc`, when a value picks out a class, or
when all features together predict the target perfectly.

Windows over earlier rows and rates from other data are left alone. Passing does not show that a column is known in
time. [Leaks in a table](leaks.md) lists every pattern.

## Fails

```python frame
frame = pd.DataFrame({"y": rng.poisson(100, 200)})
frame["last_week"] = frame.y.rolling(7).mean()
```

## Passes

```python frame
frame = pd.DataFrame({"y": rng.poisson(100, 200)})
frame["last_week"] = frame.y.shift().rolling(7).mean()
```

## Fix

Ask whether the column is known at the moment of prediction. If it is not, compute it from earlier rows only, or put it
under `exclude`. If it is, waive the finding and say why.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Reading, Rule, Settings, Skipped

from .._shared.procedure_findings import why_code_unjudged
from .code_findings import target_features


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    in_code = list(target_features(audit))
    if reason := _why_not_the_table(audit):
        yield from in_code
        if audit.code and audit.measurements is None:
            reason = why_code_unjudged(audit)
        if reason and not in_code:
            raise reason
        return

    from .table_findings import table_leaks

    in_table, reading = table_leaks(audit, settings)
    if in_code:
        from .table_and_code import merge_findings

        yield from merge_findings(audit, in_table, in_code)
    else:
        yield from in_table
    if reading:
        yield reading


def _why_not_the_table(audit: Audit) -> Skipped | None:
    if audit.measurements is None:
        return Skipped(Audit.NO_TABLE)
    if audit.roles.target is None:
        return Skipped("no target was named")
    if audit.data.target is None or not audit.data.features:
        return Inapplicable("the target is constant or text, or there is no feature")
    return None


RULE = Rule(
    name="target-leak",
    check=check,
    after=("constant-column", "missing-value-code"),  # only for the order of the findings
    judges_code=True,
    severity=ByPurpose("error"),
    settings={"r2": ByPurpose(0.995), "auc": ByPurpose(0.99)},
    why=ByPurpose(
        "If the column is recorded with or after the target, the model will not reach this score on new rows.",
        interpret="A column that restates the target takes over the fit, so the other coefficients lose their meaning.",
    ),
)
