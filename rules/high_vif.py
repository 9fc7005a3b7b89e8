"""Other columns explain a column so well that its coefficient is unstable.

The variance inflation factor is judged without the columns that more specific findings account for, and after
discounting what so many unrelated columns would give by chance. A factor is judged whole, by GVIF^(1/df), and so are
dummies that exclude each other, and a column with its curves.

When the aim is prediction, all inflated columns are one finding with a list. When coefficients will be read, each cause
is a finding, with the partners that explain the column and the columns whose inflation ends without it. Its evidence
holds a 95% interval, which is too narrow for heavy-tailed columns, and Belsley's condition index and variance
proportions on the centred design. A column is advised away only if no model is declared, since it takes some signal
with it, and never when coefficients are read as effects, since it may be a confounder.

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

from collections.abc import Collection, Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.fitted import is_judged_by_terms
from colsel_lint.engine.rule import ByPurpose, Observation, Reading, Rule, Settings, Skipped
from colsel_lint.figures import Intervals, Series
from colsel_lint.result import Drop
from colsel_lint.stats.graphs import connected
from colsel_lint.words import count, listing, number

from ._shared.drop_advice import dispensable, may_drop_correlated, may_stand_in, reads_effects, relied_on
from ._shared.relation_findings import accounted_for, already_said, comparable
from ._shared.term_collinearity import inflated_terms

if TYPE_CHECKING:
    from colsel_lint.collinearity.vif import Inflated, Inflation, Vif

MOST_CAUSES = 12  # that get a finding each
MOST_DRAWN = 8
MOST_WITH_PARTNERS = 50  # in a list
WELL_EXPLAINED = 0.75  # of its variance; partners that explain less are only the chief of many
PENALTY = "A penalty such as ridge steadies the fit."


def check(audit: Audit, settings: Settings) -> Iterator[Observation | Reading]:
    if is_judged_by_terms(audit):
        yield from inflated_terms(audit, settings["threshold"])
        return
    data, threshold = comparable(audit), settings["threshold"]
    if not data.design.is_solvable:
        if not data.found.low_rank:
            raise Skipped("too few complete rows for so many columns")
        yield from _low_rank(audit)
        return
    # Columns that share a code for missing values are correlated by it, which missing-value-code has said.
    without = accounted_for(audit) | data.inflated_by_codes(threshold)
    inflation, tied = data.stored.inflation(without)
    for columns in connected(columns for columns in tied if not already_said(audit, columns)):
        message = f"{listing(columns)} are in an exact relation, so their VIF is infinite"
        yield Observation(message=message, fix="Leave one of them out of a linear model.", columns=columns)

    vifs = sorted(inflation.vifs().values(), key=lambda vif: (-float(f"{vif.value:.6g}"), vif.name))
    high = [vif for vif in vifs if vif.beyond_chance > threshold]
    if not high:
        yield Reading("highest VIF beyond chance", max((vif.beyond_chance for vif in vifs), default=None), threshold)
        return
    yield Reading("highest VIF", high[0].value, threshold)
    if audit.purpose == "interpret":
        yield from _each_cause(audit, inflation, threshold, without)
        return
    listed = _as_list(audit, inflation, high, threshold, without)
    cause = next(inflation.causes(threshold, lambda name: 0))
    is_only_cause = len(cause.relieved) == len(high) - 1 and len(high) <= MOST_DRAWN
    yield _one_cause(audit, cause, threshold, without, can_go=False) if is_only_cause else listed


def _each_cause(
    audit: Audit, inflation: Inflation, threshold: float, without: Collection[str]
) -> Iterator[Observation]:
    needed = relied_on(audit)
    # A factor that shares a level with another has lost a dummy here, so a whole column makes the better example.
    partial = {name for one in audit.data.stored.dependencies(without) for name in one.columns}
    can_drop = may_drop_correlated(audit)

    def order(name: str) -> tuple[object, ...]:
        return (name not in needed, name not in partial, *dispensable(audit, name)) if can_drop else ()

    for cause in islice(inflation.causes(threshold, order), MOST_CAUSES):
        name = cause.vif.name
        is_whole = _members(audit, [name], without) == [name]
        can_go = (
            can_drop and is_whole and name not in needed and all(may_stand_in(audit, one) for one in cause.partners)
        )
        yield _one_cause(audit, cause, threshold, without, can_go)
    rest = [vif for vif in inflation.vifs().values() if vif.beyond_chance > threshold and vif.is_strong]
    if rest:
        yield _as_list(audit, inflation, sorted(rest, key=lambda vif: -vif.value), threshold, without, further=True)


def _one_cause(audit: Audit, cause: Inflated, threshold: float, without: Collection[str], can_go: bool) -> Observation:
    vif, partners = cause.vif, listing(_members(audit, cause.partners, without))
    measure = f"VIF {number(vif.value)}"
    if vif.df > 1:
        measure += f" on average over its {vif.df} contrasts ({number(vif.worst)} at worst)"
    after = [*audit.data.stored.bearing_on(vif, without, cause.partners), *cause.after]
    explains = f"it moves with {partners}"
    if cause.explained < WELL_EXPLAINED:
        explains = f"it moves with many columns together, chiefly {partners}"
    message = f"{_subject(audit, vif, without)} has {measure}"
    if after:
        message += f" without {listing(after, 3)}"
    message += _if_shared(audit, [vif, *cause.relieved], without)
    message += (
        f", above {threshold:g}: {explains}, which makes its standard error {number(vif.value**0.5, 2)} times as large"
    )
    if cause.relieved:
        message += f". It also inflates {_with_values(cause.relieved, 4)}"

    drops = (Drop(vif.name, cause.partners, f"{measure}: {explains}"),) if can_go and vif.is_strong else ()
    fix = f"The coefficients of {listing([vif.name, *cause.partners])} cannot be interpreted separately. {PENALTY}"
    if drops:
        fix = f"Drop {vif.name}, or combine it with its partners."
    elif reads_effects(audit):
        fix = "Keep them all: without an adjuster the effect may be confounded. Report the wide interval."
    shown = [vif, *cause.relieved[: MOST_DRAWN - 1]]
    return Observation(
        message=message,
        fix=fix,
        columns=tuple(_members(audit, [vif.name, *cause.partners, *(one.name for one in shown)], without)),
        size=vif.value,
        evidence={
            "vif": vif.value,
            "df": vif.df,
            "worst_contrast": vif.worst if vif.df > 1 else None,
            "interval": list(vif.interval),
            "threshold": threshold,
            "rows": vif.rows,
            "partners": list(cause.partners),
            "explained_by_partners": cause.explained,
            "without": after,
            "condition_index": cause.condition_index,
            "variance_proportions": dict(cause.proportions),
        },
        figures=(_figure(shown, threshold),),
        at_most="error" if vif.is_strong else "note",
        drops=drops,
    )


def _as_list(
    audit: Audit,
    inflation: Inflation,
    high: Sequence[Vif],
    threshold: float,
    without: Collection[str],
    further: bool = False,
) -> Observation:
    top = high[0]
    partners = {vif.name: inflation.partners(vif) for vif in high[:MOST_WITH_PARTNERS]}
    after = audit.data.stored.bearing_on(top, without, partners[top.name][0])
    message = f"{count(len(high), 'further column' if further else 'column')} with a VIF above {threshold:g}"
    if after or further:
        message += f" without {'those named before' if further else listing(after, 3)}"
    message += f"{_if_shared(audit, high, without)}: {_with_values(high, 6)}"
    for block in audit.data.found.low_rank[:1]:
        message += f". {len(block.columns)} columns are mixtures of only {count(block.rank, 'source')}"
    inflated = [{"column": vif.name, "vif": vif.value, "df": vif.df} for vif in high]
    for entry, (names, explained) in zip(inflated, partners.values(), strict=False):
        entry |= {"partners": list(names), "explained_by_partners": explained}
    named = [*(vif.name for vif in high), *(name for names, _ in partners.values() for name in names)]
    return Observation(
        message=message,
        fix="Their coefficients cannot be interpreted separately. A penalty such as ridge steadies the fit.",
        columns=tuple(_members(audit, named, without)),
        key="further" if further else "",
        size=top.value,
        evidence={"vif": top.value, "threshold": threshold, "rows": top.rows, "without": after, "inflated": inflated},
        figures=(_figure(high[:MOST_DRAWN], threshold),),
        at_most="error" if any(vif.is_strong for vif in high) else "note",
    )


def _low_rank(audit: Audit) -> Iterator[Observation]:
    """With more columns than rows no VIF exists, but such a block would be inflated on any number of rows."""
    for block in audit.data.found.low_rank:
        if not already_said(audit, block.columns):
            yield Observation(
                message=f"{len(block.columns)} columns are mixtures of only {count(block.rank, 'source')}, which "
                f"explain over 99.9% of each: {listing(block.columns, 4)}",
                fix="Use a penalty such as ridge, or principal components.",
                columns=block.columns,
                evidence={"rank": block.rank},
            )


def _if_shared(audit: Audit, vifs: Sequence[Vif], without: Collection[str]) -> str:
    """The table of columns gives an infinite VIF to factors that share a level."""
    sharing = {name for dependency in audit.data.stored.dependencies(without) for name in dependency.columns}
    return ", counting each shared level once" if any(vif.name in sharing for vif in vifs) else ""


def _members(audit: Audit, terms: Sequence[str], without: Collection[str]) -> list[str]:
    """The columns of these terms."""
    term_of = audit.data.term_of
    wanted = {term_of.get(name, name) for name in terms}
    joined = [name for name, term in term_of.items() if term in wanted]
    return [name for name in dict.fromkeys([*terms, *sorted(joined)]) if name not in without]


def _subject(audit: Audit, vif: Vif, without: Collection[str]) -> str:
    members = _members(audit, [vif.name], without)
    return members[0] if len(members) == 1 else f"The term of {listing(members, 4)}"


def _with_values(vifs: Sequence[Vif], most: int) -> str:
    return listing([f"{vif.name} ({number(vif.value)})" for vif in vifs], most)


def _figure(vifs: Sequence[Vif], threshold: float) -> Intervals:
    lows, highs = zip(*(vif.interval for vif in vifs), strict=True)
    return Intervals(
        caption="Columns past the line are inflated.",
        names=[vif.name for vif in vifs],
        series=[Series(label="VIF, with its 95% interval", values=[vif.value for vif in vifs], low=lows, high=highs)],
        axis_label="variance inflation factor",
        log=True,
        reference=threshold,
        reference_label="threshold",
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
