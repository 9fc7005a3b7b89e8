"""A feature gives the target away.

It is an error when a feature was computed from the row's own target or from later ones: a lead, a change, a running
total, a rolling or exponentially weighted window, a rank, or a mean by group. It is also an error when the target is a
copy, a relabelling or a simple formula of a few features, any of some flags, or a comparison of two columns. In code,
it fires on the line that makes such a feature.

It is a warning when one feature alone reaches a held-out R² of `r2`, or an AUC of `auc` between every two classes; when
a code, or being filled in, picks out a class; and when all features together predict the target perfectly. A note
names a single column that supplies most of the score.

Windows over earlier rows, rates from other data, and a target that is a feature's future value are left alone. Passing
does not show that a column is known in time.

A column that is an error by itself is advised away. The other columns that it names are listed as needing a decision.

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
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Reading, Rule, Settings, Skipped

from .._shared.procedure_findings import why_code_unjudged
from .code_findings import target_features


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    in_code = list(target_features(audit))
    if reason := _why_not_the_table(audit):
        yield from in_code
        if not in_code and (gap := why_code_unjudged(audit) if audit.code and audit.measurements is None else reason):
            raise gap
        return

    from .table_findings import join_by_line, table_leaks

    in_table, reading = table_leaks(audit, settings)
    joined, in_table, in_code = join_by_line(audit, in_table, in_code)
    yield from joined
    for seen in in_table:
        # One finding: the table's if it proves the leak, at the line to change, and else the code's.
        twin = next((one for one in in_code if one.columns and set(one.columns) <= set(seen.columns)), None)
        if twin is None:
            yield seen
        elif seen.at_most == "error":
            in_code.remove(twin)
            yield replace(seen, locations=twin.locations)
    for seen in in_code:
        yield replace(seen, undecided=tuple(name for name in seen.columns if name in audit.data.features))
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
    after=("constant-column", "missing-value-code"),
    judges_code=True,
    severity=ByPurpose("error"),
    settings={"r2": ByPurpose(0.995), "auc": ByPurpose(0.99)},
    why=ByPurpose(
        "If the column is recorded with or after the target, the score is an illusion that ends on the first new row.",
        interpret="A column that restates the target takes over the fit, so the other coefficients lose their meaning.",
    ),
)
