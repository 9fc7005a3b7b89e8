"""A column follows from others by a formula that is not a straight line.

It names curves of one column, products, ratios, power laws, shares, minima and maxima, absolute differences, choices
between columns, parts of dates, and sums of up to three such terms. A formula that is true only approximately must
leave errors below about 7% of the column's spread, and do far better than a straight fit. Where no formula fits but a
few columns predict another with a held-out R² of 0.99, it says that. A monotone curve is a `near-duplicate`.

## Fails

```python frame
frame = pd.DataFrame({"kg": rng.normal(75, 12, 300).round(1), "m": rng.normal(1.7, 0.1, 300).round(2)})
frame["bmi"] = (frame.kg / frame.m**2).round(1)
```

## Passes

```python frame
frame = pd.DataFrame({"kg": rng.normal(75, 12, 300).round(1), "m": rng.normal(1.7, 0.1, 300).round(2)})
```

## Fix

Drop the derived column, never its sources. A linear model cannot form the term itself, so keep it there if the model
needs it, and say so with `keep` or a waiver.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.figures import Scatter
from colsel_lint.judging.redundancy import advise, choose_drop, comparable, observe
from colsel_lint.words import listing


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = comparable(audit)
    for relation in data.relations("formula"):
        yield observe(audit, [relation], advise(audit, relation), _fix(relation.left))
    for found in data.found.predictions:
        columns, sources = (found.left, *found.sources), listing(found.sources)
        rows = f"{len(found.actual):,} of {found.rows:,} sampled rows"
        message = (
            f"{found.left} can be predicted from {sources}, by no simple formula: held-out R² {found.r2:.3f} on {rows}"
        )
        caption = "Each row is predicted from the other rows: on the diagonal the prediction is right."
        x, y = found.predicted.tolist(), found.actual.tolist()
        yield Observation(
            message=message,
            fix=_fix(found.left),
            columns=columns,
            evidence={"held_out_r2": found.r2, "rows": len(y)},
            figures=(
                Scatter(
                    caption=caption, x_label=f"predicted from {sources}", y_label=found.left, x=x, y=y, diagonal=True
                ),
            ),
            drops=tuple(choose_drop(audit, columns, columns[:1], message, data.table.rows)),
        )


def _fix(name: str) -> str:
    return f"{name} adds no information. Keep it only if a linear model needs this term."


RULE = Rule(
    name="nonlinear-redundancy",
    check=check,
    order=210,
    severity=ByPurpose("warning", tree="note"),
    why=ByPurpose(
        "The column holds nothing new, and it goes stale if its sources change without it.",
        interpret="The column cannot change while its sources stay fixed, so none of their coefficients can be read "
        "on its own.",
        tree="A tree may find the term handy, but it shares its importance with its sources.",
    ),
)
