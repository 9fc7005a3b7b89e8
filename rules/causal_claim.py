"""Coefficients are read as effects without grounds for it.

A coefficient compares rows that differ in one column and agree in the others. It is the effect of changing that column
only under a design or an assumption that the table cannot show, such as random assignment. So `coefficients =
"effects"` needs a `causal_basis`. The rule does not judge that basis.

Whatever the basis, it also fires for a column that can be computed from other features. That column cannot change while
they stay fixed, so its coefficient is not the effect of any possible change.

## Fails

```toml
data = "data.csv"
target = "y"

[reporting]
coefficients = "effects"
```

## Passes

```python frame
frame = pd.DataFrame({"dose": rng.integers(0, 4, 200), "age": rng.normal(50, 10, 200), "y": rng.normal(size=200)})
```

```toml
data = "data.csv"
target = "y"

[reporting]
coefficients = "effects"
causal_basis = "Doses were assigned at random. Only the coefficient of dose is read"
```

## Fix

Report the coefficients as `associations`, or state the design that makes them effects. For columns that determine each
other, report what the model predicts when they change together.
"""

from collections.abc import Iterator, Mapping, Sequence

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import ByPurpose, Inapplicable, Observation, Rule, Settings
from colsel_lint.words import count, listing


def check(audit: Audit, settings: Settings) -> Iterator[Observation]:
    procedure = audit.procedure
    if procedure is None or procedure.reporting.coefficients == "none":
        raise Inapplicable("no coefficients are reported")
    if procedure.reporting.coefficients != "effects":
        return
    claim = (procedure.place("reporting.coefficients"),)
    if not procedure.reporting.causal_basis:
        yield Observation(
            message="coefficients are reported as effects, and nothing says what makes them causal",
            fix='Report them as "associations", or name the design or assumption in causal_basis.',
            basis="declared",
            key="basis",
            locations=claim,
        )
    if tied := dict(sorted(audit.data.tied().items())):
        yield Observation(
            message=_describe_tied(tied),
            fix="Report the effect of changing these columns together, or leave the redundant ones out of the model.",
            columns=tuple(tied),
            key="tied",
            locations=claim,
            evidence={"tied": {name: list(partners) for name, partners in tied.items()}},
        )


def _describe_tied(tied: Mapping[str, Sequence[str]]) -> str:
    """`tied` gives, for each column, the others that determine it."""
    first, others = next(iter(tied.items()))
    stay = "stays" if len(others) == 1 else "stay"
    message = f"{first} cannot change while {listing(others)} {stay} fixed, so its coefficient is not an effect"
    if len(tied) > 1:
        message += f"; the same goes for {count(len(tied) - 1, 'other column')}"
    return message


RULE = Rule(
    name="causal-claim",
    check=check,
    severity=ByPurpose("warning"),
    why=ByPurpose("Someone who acts on such a coefficient expects a change for which the data give no evidence."),
)
