"""A feature is empty, or has one value throughout.

Such columns are set aside from every other check. Differences in the last digits of a float do not count. A column with
one value and some missing values is only a note, since those may carry information; `target-leak` still looks at them.
The intercept of a design matrix, a column of ones with a name such as `const`, is left alone.

## Fails

```python frame
frame = pd.DataFrame({"load": rng.normal(size=50), "country": "NZ"})
```

## Passes

```python frame
frame = pd.DataFrame({"load": rng.normal(size=50), "country": rng.choice(["NZ", "AU"], 50)})
```

## Fix

Drop it, after checking that no filter or failed join emptied it.
"""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Rule, Settings
from colsel_lint.relations.keep import is_wanted
from colsel_lint.result import Drop
from colsel_lint.words import count, listing


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    data = audit.data
    rows = count(data.table.rows, "row")
    for kind, state in (("empty", "no value on any of the"), ("constant", "one value on all")):
        if names := [name for name, unfit in data.unfit.items() if unfit.kind == kind]:
            yield Observation(
                message=f"{listing(names)} {'has' if len(names) == 1 else 'each have'} {state} {rows}",
                fix=f"Drop {listing(names)}.",
                columns=tuple(names),
                drops=tuple(Drop(name, (), f"it is {kind}") for name in names if not is_wanted(audit.roles, name)),
            )
    if names := [name for name, unfit in data.unfit.items() if unfit.kind == "flag"]:
        yield Observation(
            message=f"{listing(names)} {'has' if len(names) == 1 else 'each have'} one value, or else none",
            fix="If a missing value means something, fill in a value that says so. If not, drop the column.",
            columns=tuple(names),
            at_most="note",
        )


RULE = Rule(
    name="constant-column",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("A model can learn nothing from it, and it often means that something upstream went wrong."),
)
