"""A waiver matches nothing or has expired.

A stale waiver would hide the next finding that happens to match it. This rule reads the waivers
of plans, of `pyproject.toml` and of `# colsel-lint: ignore[rule] reason` comments. An expired waiver waives nothing.

A waiver is left alone when its rule did not run, as under `--no-data` or `--skip`. A project-wide one is also left
alone when the run covered only part of the project and not the file or the columns that it names.

## Fails

```python frame
frame = pd.DataFrame({"temp": rng.normal(size=200), "wind": rng.normal(size=200)})
```

```toml
data = "data.csv"

[[waivers]]
rule = "near-duplicate"
columns = ["temp", "wind"]
reason = "The regulator's template asks for both"
```

## Passes

```python frame
temp = rng.normal(size=200)
frame = pd.DataFrame({"temp": temp, "feels_like": temp + rng.normal(scale=0.05, size=200)})
```

```toml
data = "data.csv"

[[waivers]]
rule = "near-duplicate"
columns = ["temp", "feels_like"]
reason = "The regulator's template asks for both"
```

## Fix

Delete the waiver. If it has expired, look at the finding again, and either fix it or set a new date.
"""

from collections.abc import Collection, Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import EVERY_RULE, ByPurpose, Inapplicable, Observation, Rule, Settings, Skipped
from colsel_lint.engine.waivers import TrackedWaiver
from colsel_lint.errors import unknown
from colsel_lint.words import listing


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    if not audit.waivers.own:
        raise Inapplicable("there is no waiver")
    idle = list(audit.waivers.idle())
    if not idle and not any(tracked.tried for tracked in audit.waivers.own):
        raise Skipped("no waiver could be tried on what was checked")
    for tracked in idle:
        waiver = tracked.waiver
        fault, fix = _fault(tracked, audit.waivers.known_rules)
        scope = listing(waiver.columns) or waiver.path or waiver.fingerprint
        yield Observation(
            message=f"the waiver of {waiver.rule}{f' for {scope}' if scope else ''} {fault}",
            fix=fix,
            basis="code" if tracked.lines else "declared",
            columns=waiver.columns,
            key=f"{waiver.rule} {waiver.path} {waiver.fingerprint}",
            locations=(waiver.location,),
            evidence={"waived_rule": waiver.rule, "expires": waiver.expires},
        )


def _fault(tracked: TrackedWaiver, known_rules: Collection[str]) -> tuple[str, str]:
    waiver = tracked.waiver
    if waiver.rule not in known_rules:
        return f"names an {unknown('rule', waiver.rule, known_rules)}", "Correct the rule's name."
    if tracked.expired:
        return (
            f"expired on {waiver.expires}",
            "Look at the finding again; then delete the waiver or set a new date.",
        )
    if tracked.near_miss:
        return (
            f"matches nothing: the nearest finding also names {listing(tracked.near_miss)}",
            "List all of the finding's columns in the waiver, or delete it.",
        )
    return "matches nothing", "Delete the waiver."


RULE = Rule(
    name="unused-waiver",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("A waiver that no longer does its job misleads reviewers, and may hide a later finding."),
    after=(EVERY_RULE,),  # any of them could use a waiver
    judges_code=True,
)
