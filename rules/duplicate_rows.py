"""More rows repeat than chance explains.

Rows are compared on the features, the target, and any group and time; row labels do not count. It fires when at least
`share` of the rows repeat an earlier one, while rows that differ in just one column are not much commoner. A table of
a few categories repeats by nature, and is left alone. It is a note if the rows have different names and few numbers.

## Fails

```python frame
frame = pd.DataFrame(rng.normal(size=(200, 3)).round(2), columns=["a", "b", "c"])
frame = pd.concat([frame, frame.head(30)])
```

## Passes

```python frame
frame = pd.DataFrame(rng.integers(0, 3, (200, 3)), columns=["a", "b", "c"])
```

## Fix

Remove the repeats before splitting. If they are real, give them one `group` so that they stay on one side.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings
from colsel_lint.figures import Bars, Series
from colsel_lint.words import listing

from ._shared.relation_findings import comparable, findings_of

FEWEST_REPEATS = 4  # fewer cannot move a score or a standard error, however small the table is
LISTED_ROWS = 10  # enough to look up the cause
MOST_PLACE_NUMBERS = 3  # such as a town's code, area and population. Rows that agree on more were copied


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    data = comparable(audit)
    least = max(FEWEST_REPEATS, settings["share"] * data.table.rows)
    ignored = _of_kinds(audit, "row number", "label", "nearly a label")
    repeats = [] if _is_reported_as_overlap(audit) else _repeated_rows(audit, least)
    # Labels that repeat now and then show which of the equal rows are copies.
    names = _of_kinds(audit, "nearly a label")
    copies = _repeated_rows(audit, least, names) if repeats and names else []
    if copies:
        repeats, ignored = copies, _of_kinds(audit, "row number", "label")
    yield Reading("share of rows that repeat", len(repeats) / data.table.rows if repeats else None, settings["share"])
    if repeats:
        seen = _observe(audit, repeats, ignored)
        yield replace(seen, at_most="note") if not copies and _lists_named_units(audit, ignored) else seen


def _observe(audit: Audit, repeats: Sequence[int], ignored: Sequence[str]) -> Observation:
    rows = audit.data.table.rows
    first_rows = list(repeats[:LISTED_ROWS])
    message = f"{len(repeats):,} of {rows:,} rows repeat an earlier row"
    if not audit.words.redact:
        message += f" ({audit.words.rows(first_rows, len(repeats))})"
    fix = "Remove the repeats before splitting, or keep them together with a group."
    if ignored:
        message += f" in all but {listing(ignored)}"
        fix = "Keep equal rows together with a group. Remove only those that are one record entered twice."
    figure = Bars(
        caption="A repeat may land in the test rows while its copy is trained on.",
        names=["distinct", "repeats"],
        series=[Series(label="", values=[rows - len(repeats), len(repeats)])],
        axis_label="rows",
    )
    return Observation(
        message=f"{message}, far more than chance explains",
        fix=fix,
        evidence={"repeats": len(repeats), "share": len(repeats) / rows},
        private={"repeat_rows": first_rows},
        figures=(figure,),
    )


def _lists_named_units(audit: Audit, labels: Sequence[str]) -> bool:
    """Whether the rows have names, and little was measured on each. Then the units of one town or kind are equal."""
    data = audit.data
    has_names = any(data.table.columns[name].kind != "numeric" for name in labels)
    derived = {relation.left for relation in data.found.relations}
    numbers = {name for name in (*data.usable, data.target) if name and not data.pool.is_discrete(name)}
    return has_names and len(numbers - derived) <= MOST_PLACE_NUMBERS


def _repeated_rows(audit: Audit, least: float, labels: Sequence[str] = ()) -> list[int]:
    """Row labels other than these are left out of the comparison, since they would hide every repeat."""
    from colsel_lint.leaks.repeated_rows import find_repeated

    data, roles = audit.data, audit.roles
    names = sorted([*data.usable, *_of_kinds(audit, "text"), *labels])
    names += [name for name in (roles.target, roles.group, roles.time) if name]
    derived = {*audit.drops, *(relation.left for relation in data.found.relations)}
    numbers: list[int] = find_repeated(data.table, names, roles.target, least, derived).tolist()
    return numbers


def _of_kinds(audit: Audit, *kinds: str) -> list[str]:
    return [name for name, unfit in audit.data.unfit.items() if unfit.kind in kinds]


def _is_reported_as_overlap(audit: Audit) -> bool:
    """The same copies, as a random split sees them, are one cause."""
    overlaps = findings_of(audit, ["train-test-overlap"])
    return any("rows" in finding.evidence and not finding.columns for finding in overlaps)


RULE = Rule(
    name="duplicate-rows",
    check=check,
    after=("correlated-group", "train-test-overlap"),  # it reads the drops so far, and the overlap
    severity=ByPurpose("warning"),
    settings={"share": ByPurpose(0.005)},
    why=ByPurpose(
        "A random split puts copies on both sides, so the score rewards memory.",
        interpret="Each copy counts as new evidence, so standard errors and p-values come out too small.",
    ),
)
