"""What the rules on redundancy share: a relation as an observation, and the drop that it advises."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation
from colsel_lint.relations.keep import can_drop, carriers, preference
from colsel_lint.result import Drop
from colsel_lint.words import count, listing

if TYPE_CHECKING:
    from colsel_lint.relations.measurements import Measurements
    from colsel_lint.relations.relation import Relation

REDUNDANCY_RULES = (
    "duplicate-column",
    "nested-category",
    "exact-collinearity",
    "nonlinear-redundancy",
    "near-duplicate",
)
LEAST_COVER = 0.5  # of a column's values, that others must give before it is advised away
MOST_STATED = 3
MOST_DOUBTFUL = 5


def comparable(audit: Audit) -> Measurements:
    """The measurements, for a rule that needs two features."""
    if len(audit.data.features) < 2:
        raise Inapplicable("fewer than two features")
    return audit.data


def observe(audit: Audit, relations: Sequence[Relation], drops: Sequence[Drop], fix: str) -> Observation:
    """One finding for relations with one cause. The first gives the evidence and the plot."""
    data, first = audit.data, relations[0]
    wording = data.wording(audit.words)
    sentences = [wording.sentence(relation) for relation in relations[:MOST_STATED]]
    if rest := [relation.left for relation in relations[MOST_STATED:]]:
        sentences.append(f"likewise {listing(rest)}")
    evidence, private = wording.evidence(first)
    if len(relations) > 1:
        evidence["others"] = [{"column": one.left, **wording.evidence(one)[0]} for one in relations[1:]]
    return Observation(
        message="; ".join(sentences),
        fix=fix,
        columns=tuple(dict.fromkeys(name for one in relations for name in (one.left, *one.sources))),
        evidence=evidence,
        private=private,
        figures=data.drawing(audit.words).relation(first),
        drops=tuple(drops),
    )


def advise(audit: Audit, relation: Relation, reversible: bool = False) -> list[Drop]:
    """The drop that ends a relation, if there is one. A `reversible` relation gives any column from the others."""
    columns = (relation.left, *relation.sources)
    reason = audit.data.wording(audit.words).statement(relation)
    candidates = columns if reversible else columns[:1]
    return choose_drop(audit, columns, candidates, reason, relation.support.rows, derived=relation.left)


def choose_drop(
    audit: Audit, columns: Sequence[str], candidates: Sequence[str], reason: str, rows: int, derived: str | None = None
) -> list[Drop]:
    table = audit.data.table
    for name in sorted(candidates, key=lambda one: (dispensable(audit, one, one == derived), one), reverse=True):
        kept = tuple(other for other in columns if other != name)
        if rows >= LEAST_COVER * (table.rows - table.columns[name].missing) and can_drop(
            name, kept, audit.roles, audit.drops
        ):
            return [Drop(name, kept, reason)]
    return []


def dispensable(audit: Audit, name: str, derived: bool = False) -> tuple[Any, ...]:
    return preference(audit.roles, audit.data.table.columns[name], derived)


def relied_on(audit: Audit) -> set[str]:
    """The columns that the plan keeps, or that stand in for one already dropped."""
    return {*audit.roles.keep, *carriers(audit.drops, audit.drops)}


def drop_words(drops: Sequence[Drop], otherwise: str) -> str:
    return f"Drop {listing([drop.column for drop in drops])}." if drops else otherwise


def already_said(audit: Audit, columns: Collection[str], rules: Collection[str] = REDUNDANCY_RULES) -> bool:
    """Whether a more specific finding names all of these columns."""
    return any(finding.rule in rules and set(columns) <= set(finding.columns) for finding in audit.findings)


def as_doubtful(observations: Sequence[Observation]) -> Iterator[Observation]:
    """Patterns that chance could produce are notes, and many of them are one note."""
    doubt = "Chance could produce this among so few informative rows."
    if len(observations) <= MOST_DOUBTFUL:
        for one in observations:
            yield replace(one, fix=f"{doubt} Check it on more rows before dropping anything.", drops=(), at_most="note")
        return
    yield Observation(
        message=f"{count(len(observations), 'match', 'matches')} on too few informative rows to tell from chance, "
        f"such as: {observations[0].message}",
        fix="Nothing, unless you know that one of these columns was computed from another.",
        key="doubtful",
        evidence={"matches": [list(one.columns) for one in observations[:50]]},
        at_most="note",
    )
