"""What the rules on redundancy share: relations as findings, with one finding for each cause."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation
from colsel_lint.relations.keep import carriers
from colsel_lint.result import WEIGHT, Drop, Finding, Severity
from colsel_lint.stats.graphs import connected
from colsel_lint.words import count, listing

from .drop_advice import (
    advise,
    covers,
    is_dropped_outright,
    loses_values,
    may_drop_correlated,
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
# These limits keep the output short enough to read.
MOST_STATED = 3  # relations that one message states in full
MOST_APART = 10  # relations that share columns and still get a finding each
MOST_DOUBTFUL = 5  # chance matches that get a note each
MOST_LISTED = 50  # entries of a list in the evidence
_WORD = re.compile(r"[^\W_]+")
_PERIOD = re.compile(r"\d+|(?<=[\W_])[^\W\d_]+$")  # the 2019 of debt_2019, and the latest of debt_latest


def comparable(audit: Audit) -> Measurements:
    """The measurements, for a rule that needs two features."""
    if len(audit.data.features) < 2:
        raise Inapplicable("fewer than two features")
    return audit.data


# Relations as findings.


def observe(audit: Audit, relations: Sequence[Relation], drops: Sequence[Drop] = (), fix: str = "") -> Observation:
    """One finding for relations with one cause. The first gives the evidence and the plot."""
    first, *others = relations
    wording = audit.data.wording(audit.words)
    sentences = [wording.sentence(relation) for relation in relations[:MOST_STATED]]
    if unstated := relations[MOST_STATED:]:
        has_same_sources = {one.sources for one in unstated} == {relations[MOST_STATED - 1].sources}
        opening = "likewise" if has_same_sources else "further relations give"
        sentences.append(f"{opening} {listing([relation.left for relation in unstated])}")
    evidence, private = wording.evidence(first)
    if others:
        evidence["others"] = [{"column": one.left, **wording.evidence(one)[0]} for one in others]
    return Observation(
        message="; ".join(sentences),
        fix=fix,
        columns=_columns_in(relations),
        evidence=evidence,
        private=private,
        figures=audit.data.drawing(audit.words).relation(first),
        drops=tuple(drops),
    )


def observe_redundancy(
    audit: Audit, relations: Sequence[Relation], drops: Sequence[Drop], without_drop: str
) -> Observation:
    """A finding with its drops, or else with the reason why there are none. `without_drop` is the default fix."""
    seen = observe(audit, relations, drops)
    if drops:
        has_exceptions = any(relation.support.failing for relation in relations)
        return replace(seen, fix="Look at the rows that differ first.") if has_exceptions else seen
    if ends_with_other_drops(audit, relations):
        return as_ended(seen, [name for name in seen.columns if is_dropped_outright(audit, name)])
    if all(map(audit.data.may_be_coincidence, relations)):
        return as_coincidence(seen)
    if undecided := [name for name in seen.columns if name in audit.undecided]:
        return replace(seen, fix=f"Decide first whether {listing(undecided)} may be used.")
    if needed := [relation for relation in relations if not model_rebuilds(audit, relation)]:
        lefts = tuple(relation.left for relation in needed)
        fix = f"The declared model cannot form {lefts[0]} from {listing(needed[0].sources)} by itself."
        return replace(seen, keeps=lefts, fix=fix)
    if fuller := [relation for relation in relations if loses_values(audit, relation.left, relation.sources)]:
        left, sources = fuller[0].left, listing(fuller[0].sources, last="or")
        fix = f"{left} has values on rows where {sources} is missing."
        return replace(seen, keeps=tuple(relation.left for relation in fuller), fix=fix)
    return replace(seen, fix=without_drop)


def as_coincidence(seen: Observation) -> Observation:
    fix = "Nothing, unless you know that the column was defined so. These rows do not show that it holds on new ones."
    return replace(seen, fix=fix, drops=(), keeps=(), at_most="note")


def ends_with_other_drops(audit: Audit, relations: Sequence[Relation]) -> bool:
    """Whether each relation has a column that is dropped anyway, such as a leak."""
    return all(any(is_dropped_outright(audit, name) for name in _columns_in([one])) for one in relations)


def as_ended(seen: Observation, dropped: Sequence[str]) -> Observation:
    """A finding that needs no action of its own is a note."""
    return replace(seen, fix=f"Dropping {listing(dropped)}, as another finding advises, ends this too.", at_most="note")


def observe_derived_term(audit: Audit, relations: Sequence[Relation]) -> Observation:
    """Columns that are nonlinear functions of others. They are no fault if the declared model needs them."""
    first = relations[0]
    drops = [drop for relation in relations for drop in advise(audit, relation)]
    seen = observe_redundancy(audit, relations, drops, f"{first.left} adds no information to its sources.")
    if drops and model_kind(audit) is None:
        return replace(seen, fix=f"{seen.fix} If a linear model needs such a term, declare the model.".strip())
    if drops or model_rebuilds(audit, first) or seen.at_most == "note":
        return seen
    if model_kind(audit, first) == "linear" and audit.data.centring_helps(first):
        fix = f"{seen.fix} Centre {listing(first.sources)} before computing it: that removes the inflation."
        return replace(seen, fix=fix, at_most="warning")
    disturbs_coefficients = audit.purpose == "interpret" and len(first.sources) > 1
    return replace(seen, at_most="warning" if disturbs_coefficients else "note")


def date_parts(audit: Audit) -> dict[str, Relation]:
    """The columns that are the year, the weekday or another part of a date, each with its relation."""
    data = audit.data
    of_one_column = [formula for formula in data.relations("formula") if len(formula.sources) == 1]
    return {formula.left: formula for formula in of_one_column if data.pool.is_date(formula.sources[0])}


def holds_on_few_rows(audit: Audit, relation: Relation) -> bool:
    """Whether one of its columns is missing on most of the rows of another."""
    return not covers(audit, relation.support.rows, relation.left, *relation.sources)


def observe_partial_copy(audit: Audit, copy: Relation) -> Observation:
    emptier = max(_columns_in([copy]), key=lambda name: audit.data.decoded.columns[name].missing)
    fix = f"{emptier} adds only whether it is filled in. If that matters, replace it by a flag; if not, drop it."
    return replace(observe(audit, [copy], fix=fix), at_most="note")


def as_doubtful(observations: Sequence[Observation]) -> Iterator[Observation]:
    """Patterns that chance could produce are notes, and many of them are one note."""
    if len(observations) <= MOST_DOUBTFUL:
        fix = "Chance could produce this among so few informative rows. Check it on more rows before dropping anything."
        for seen in observations:
            yield replace(seen, fix=fix, drops=(), keeps=(), at_most="note")
        return
    yield Observation(
        message=f"{count(len(observations), 'match', 'matches')} on too few informative rows to tell from chance, "
        f"such as: {observations[0].message}",
        fix="Nothing, unless you know that one of these columns was computed from another.",
        key="doubtful",
        evidence={"matches": [list(seen.columns) for seen in observations[:MOST_LISTED]]},
        at_most="note",
    )


def at_most(seen: Observation, severity: Severity) -> Observation:
    return replace(seen, at_most=min(seen.at_most, severity, key=WEIGHT.__getitem__))


def _columns_in(relations: Sequence[Relation]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for relation in relations for name in (relation.left, *relation.sources)))


# One finding for each cause.


def linked(relations: Sequence[Relation]) -> list[list[Relation]]:
    """The relations in groups that share columns."""
    groups = connected(_columns_in([relation]) for relation in relations)
    place_of = {name: place for place, group in enumerate(groups) for name in group}
    members: list[list[Relation]] = [[] for _ in groups]
    for relation in relations:
        members[place_of[relation.left]].append(relation)
    return members


def are_apart(relations: Sequence[Relation]) -> bool:
    """Whether no two share a column, so that the drop for one cannot undo that for another."""
    return len(linked(relations)) == len(relations)


def families(relations: Sequence[Relation]) -> list[list[Relation]]:
    """Each relation alone, except that many which share columns, such as a set of rolling means, go together."""
    groups = []
    for group in linked(relations):
        groups += [group] if len(group) > MOST_APART else [[relation] for relation in group]
    return with_repeats_joined(groups)


def with_repeats_joined(groups: Sequence[list[Relation]]) -> list[list[Relation]]:
    """The groups, with those joined that are one relation repeated for each year, visit or the like."""
    frames = [_name_frame(_columns_in(group)) for group in groups]
    repeats = Counter(frames)
    joined: dict[frozenset[str], list[Relation]] = {}
    for group, frame in zip(groups, frames, strict=True):
        # A few relations of one form, such as two totals of home and away, are still easier to read one by one.
        pattern = frame if repeats[frame] > MOST_APART else name_pattern(_columns_in(group))
        joined.setdefault(pattern, []).extend(group)
    return list(joined.values())


def _name_frame(names: Sequence[str]) -> frozenset[str]:
    """The names without the words that some of them share: home_line_breaks and away_line_breaks give home and away."""
    words = [_WORD.findall(name) for name in names]
    holders = Counter(word for own in words for word in set(own))
    return frozenset(" ".join(word for word in own if holders[word] == 1) for own in words)


def name_pattern(names: Sequence[str]) -> frozenset[str]:
    """The names without a number or a last word that all share: debt_2019 and cash_2019 give debt_# and cash_#."""
    shared = set.intersection(*(set(_PERIOD.findall(name)) for name in names))
    return frozenset(_PERIOD.sub(lambda part: "#" if part[0] in shared else part[0], name) for name in names)


def findings_of(audit: Audit, rules: Collection[str]) -> list[Finding]:
    """The findings of these rules so far. A waived one counts, so that it does not come back under another rule."""
    return [finding for finding in (*audit.findings, *audit.waived) if finding.rule in rules]


def already_said(audit: Audit, columns: Collection[str], rules: Collection[str] = REDUNDANCY_RULES) -> bool:
    """Whether a more specific finding names all of these columns."""
    return any(set(columns).issubset(finding.columns) for finding in findings_of(audit, rules))


def accounted_for(audit: Audit) -> set[str]:
    """The columns whose redundancy an earlier finding explains, whether or not it drops them."""
    found = audit.data.found
    accounted = set(audit.drops)
    for relation in (*found.relations, *found.doubtful):
        if relation.left not in accounted and _explains_left_side(audit, relation):
            accounted.add(relation.left)
    for finding in findings_of(audit, ("near-duplicate", "outlier-correlation")):
        for chain in _correlated_chains(finding):
            staying = [name for name in chain if name not in accounted]
            # Where later rules may drop columns too, they must see what the drops so far have left of a chain.
            if len(staying) == len(chain) or not may_drop_correlated(audit):
                accounted.update(staying[1:])
    return accounted


def _explains_left_side(audit: Audit, relation: Relation) -> bool:
    if relation.shape == "curve":  # it is judged together with its source, as one term
        return False
    if any(is_dropped_outright(audit, name) for name in relation.sources):
        return False
    replaces_source = relation.left in carriers(relation.sources, audit.drops)
    return not replaces_source and already_said(audit, _columns_in([relation]))


def _correlated_chains(finding: Finding) -> list[tuple[str, ...]]:
    """The sets of columns that a finding's correlations link. A finding on an equation has none."""
    if "pearson" not in finding.evidence:
        return []
    return [tuple(chain) for chain in finding.evidence.get("groups", [finding.columns])]
