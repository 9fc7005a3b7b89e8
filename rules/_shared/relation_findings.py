"""What the rules on redundancy share: relations as findings, each said once."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation
from colsel_lint.result import WEIGHT, Drop, Finding, Severity
from colsel_lint.stats.graphs import connected
from colsel_lint.words import count, listing

from .drop_advice import (
    LEAST_COVER,
    advise,
    computed_words,
    goes_anyway,
    kept_words,
    model_kind,
    model_rebuilds,
)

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
MOST_STATED = 3  # relations in one message
MOST_DOUBTFUL = 5
MOST_APART = 10  # relations that share columns and still get a finding each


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


def families(relations: Sequence[Relation], most_apart: int = MOST_APART) -> list[list[Relation]]:
    """Each relation alone, except that many which share columns, such as a set of rolling means, go together."""
    groups = connected((one.left, *one.sources) for one in relations)
    places = {name: place for place, group in enumerate(groups) for name in group}
    members: list[list[Relation]] = [[] for _ in groups]
    for relation in relations:
        members[places[relation.left]].append(relation)
    return [part for group in members for part in ([group] if len(group) > most_apart else ([one] for one in group))]


def observe_redundancy(audit: Audit, relations: Sequence[Relation], drops: Sequence[Drop], fix: str) -> Observation:
    """The same, but only a note if each relation ends with a column that goes anyway."""
    seen = observe(audit, relations, drops, fix)
    if all(any(goes_anyway(audit, name) for name in (one.left, *one.sources)) for one in relations):
        return replace(seen, fix=kept_words(audit, relations[0], fix), at_most="note")
    return seen


def derived_term(audit: Audit, relations: Sequence[Relation]) -> Observation:
    """Columns that are no straight line of their sources. A model that cannot form them has every right to them."""
    first = relations[0]
    drops = [drop for relation in relations for drop in advise(audit, relation)]
    if drops:
        fix = computed_words(audit, drops)
        if model_kind(audit) is None:
            fix += " Keep such a term if a linear model needs it."
        return observe(audit, relations, drops, fix)
    seen = observe_redundancy(
        audit, relations, (), kept_words(audit, first, f"{first.left} adds no information to its sources.")
    )
    if model_rebuilds(audit, first) or seen.at_most == "note":
        return seen
    if model_kind(audit, first) == "linear" and audit.data.centring_helps(first):
        fix = f"{seen.fix} Centre {listing(first.sources)} before computing it: that removes the inflation."
        return replace(seen, fix=fix, at_most="warning")
    return replace(seen, at_most="warning" if audit.purpose == "interpret" and len(first.sources) > 1 else "note")


def is_partial_copy(audit: Audit, copy: Relation) -> bool:
    """Whether one of the two columns is missing on most of the other's rows."""
    table = audit.data.decoded
    fullest = table.rows - min(table.columns[name].missing for name in (copy.left, *copy.sources))
    return copy.support.rows < LEAST_COVER * fullest


def as_partial_copy(audit: Audit, copy: Relation) -> Observation:
    emptier = max((copy.left, *copy.sources), key=lambda name: audit.data.decoded.columns[name].missing)
    fix = f"{emptier} adds only whether it is filled in. If that matters, replace it by a flag; if not, drop it."
    return replace(observe(audit, [copy], (), fix), at_most="note")


def said(audit: Audit, rules: Collection[str] = REDUNDANCY_RULES) -> list[Finding]:
    """The findings of these rules so far. A waived one counts, so that it does not come back under another rule."""
    return [finding for finding in (*audit.findings, *audit.waived) if finding.rule in rules]


def already_said(audit: Audit, columns: Collection[str], rules: Collection[str] = REDUNDANCY_RULES) -> bool:
    """Whether a more specific finding names all of these columns."""
    return any(set(columns) <= set(finding.columns) for finding in said(audit, rules))


def accounted_for(audit: Audit) -> set[str]:
    """The columns that are dropped, and those that stay although a finding has said what they follow from."""
    data, accounted = audit.data, set(audit.drops)
    for relation in (*data.found.relations, *data.found.doubtful):
        columns = (relation.left, *relation.sources)
        if relation.shape != "curve" and accounted.isdisjoint(relation.sources) and already_said(audit, columns):
            accounted.add(relation.left)
    for finding in said(audit, ("near-duplicate", "outlier-correlation")):
        # Of correlated columns that all stay, one speaks for the rest.
        if "pearson" in finding.evidence and accounted.isdisjoint(finding.columns):
            accounted.update(finding.columns[1:])
    return accounted


def at_most(seen: Observation, severity: Severity) -> Observation:
    return replace(seen, at_most=min(seen.at_most, severity, key=WEIGHT.__getitem__))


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
