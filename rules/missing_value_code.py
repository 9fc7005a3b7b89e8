"""A number such as −999 stands for a missing value.

It fires on a value at either end of a column that looks like a code (nines, or a round negative number) and lies far
outside the range of the other values: more than three times that range away, or below zero where nothing else is
negative. A negative code that one column shows needs less distance in the others. Zeros, top codes and popular values
are left alone. All such columns are one finding.

The search for relations skips those cells. VIFs and measured scores use the stored values, as your model would, until
the plan declares the code.

## Fails

```python frame
frame = pd.DataFrame({"temp": rng.normal(15, 8, 300).round(1), "wind": rng.gamma(2, 3, 300).round(1)})
frame.loc[::25, "temp"] = -999
```

## Passes

```toml
data = "data.csv"

[read]
missing = [-999]
```

## Fix

Turn the code into a missing value before fitting, and declare it under `[read]` so that the audit does the same. If the
code carries a meaning, such as "never contacted", add a flag for it first.
"""

from collections.abc import Iterator, Mapping, Sequence

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.figures import Bars, Series
from colsel_lint.words import count, listing

MOST_DRAWN = 20  # a larger plot has no room for its labels


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    coded = audit.data.coded
    if not coded:
        return
    rows = {name: sum(found.counts) for name, found in coded.items()}
    names = sorted(rows, key=lambda name: (-rows[name], name))
    shown = {name: list(coded[name].codes) for name in names if audit.labels.may_show(name)}
    codes = sorted({code for own in shown.values() for code in own})
    subject = listing([f"{code:.15g}".replace("-", "−") for code in codes]) or "A value"
    verb = "lie" if len(codes) > 1 else "lies"
    where = listing([f"{name} ({count(rows[name], 'row')})" for name in names])
    yield Observation(
        message=f"{subject} {verb} outside the range of the other values of {where}, and may stand for missing",
        fix=_fix(audit, codes),
        columns=tuple(names),
        evidence={"rows": rows},
        private={"codes": shown},
        figures=(_figure(names[:MOST_DRAWN], rows, audit.data.table.rows),),
    )


def _fix(audit: Audit, codes: Sequence[float]) -> str:
    """The plan's key applies to every column, so it is no fix where the same number may be a real value."""
    table, coded = audit.data.table, audit.data.coded
    others = [name for name, column in table.columns.items() if column.kind == "numeric" and name not in coded]
    is_real_elsewhere = any(code in table.sample[name] for name in others for code in codes)
    if is_real_elsewhere or not codes:
        return "Make those cells missing values in these columns before fitting."
    written = ", ".join(f"{code:.15g}" for code in codes)
    return f"Make those cells missing values before fitting, and declare them: [read] missing = [{written}]"


def _figure(names: list[str], coded_rows: Mapping[str, int], all_rows: int) -> Bars:
    return Bars(
        caption="The rows that hold a code in place of a value.",
        names=names,
        series=[Series(label="", values=[100 * coded_rows[name] / all_rows for name in names])],
        axis_label="% of rows",
    )


RULE = Rule(
    name="missing-value-code",
    check=check,
    after=("constant-column",),  # only for the order of the findings
    severity=ByPurpose("warning"),
    why=ByPurpose(
        "A model takes the code for a real and extreme value. It then steers means, correlations and coefficients.",
        tree="A tree can split the code off, but scaling, imputation and correlations take it for a real value.",
    ),
)
