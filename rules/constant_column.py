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
    rows = count(audit.data.table.rows, "row")
    for kind, state in (("empty", "no value on any of the"), ("constant", "one value on all")):
        if names := _of_kind(audit, kind):
            dropped = [name for name in names if not is_wanted(audit.roles, name)]
            yield Observation(
                message=f"{_subject(names)} {state} {rows}",
                fix=f"Drop {listing(dropped)}." if dropped else "Check that no filter or failed join has caused this.",
                columns=names,
                drops=tuple(Drop(name, (), f"it is {kind}") for name in dropped),
            )
    if names := _of_kind(audit, "flag"):
        yield Observation(
            message=f"{_subject(names)} one value, or else none",
            fix="If a missing value means something, fill in a value that says so. If not, drop the column.",
            columns=names,
            at_most="note",
        )


def _of_kind(audit: Audit, kind: str) -> tuple[str, ...]:
    return tuple(name for name, unfit in audit.data.unfit.items() if unfit.kind == kind)


def _subject(names: tuple[str, ...]) -> str:
    return f"{names[0]} has" if len(names) == 1 else f"{listing(names)} each have"


RULE = Rule(
    name="constant-column",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("A model can learn nothing from it, and it often means that something upstream went wrong."),
)
