"""Turns what the searches for leaks found in a table into findings, one for each cause."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation, Reading, Settings
from colsel_lint.leaks.target import Target
from colsel_lint.leaks.target_search import Leaks, features_of, find_leaks, target_of
from colsel_lint.relations.relation import Relation
from colsel_lint.words import listing

from .._shared.procedure_findings import with_measurement
from .._shared.relation_findings import as_doubtful, observe
from .._shared.unit_overlap import shared_unit
from . import row_findings
from .group_findings import word_group
from .leak_advice import exclude, with_advice
from .window_findings import word_window

MOST_MEASURED = 5  # warnings and notes; each takes a replay of its own
MOST_SEPARATE = 2  # columns that each restate the target; more are one finding with a list
MOST_FORMULAS = 3  # in one message; the evidence holds them all


def table_leaks(audit: Audit, settings: Settings) -> tuple[list[Observation], Reading | None]:
    target = target_of(audit.data)
    threshold = settings["auc" if target.has_classes else "r2"]
    leaks = find_leaks(audit.data, target, threshold)
    _leave_out_shared_unit(audit, target, leaks)
    observations = [
        *(with_advice(audit, word_window(audit, leak)) for leak in leaks.windows),
        *(with_advice(audit, word_group(audit, target, leak)) for leak in leaks.groups),
        *(with_advice(audit, seen, alone) for seen, alone in _relations(audit, target, leaks.proofs)),
        *(with_advice(audit, seen) for seen in _within_rows(audit, target, leaks, threshold)),
    ]
    observations = list(_measured(audit, observations))
    best = max(leaks.strengths, key=lambda one: one.value, default=None)
    if best is None or (best.value < threshold and leaks.named):
        return observations, None
    return observations, Reading(f"best {best.measure} of one column", best.value, threshold)


def join_by_line(
    audit: Audit, in_table: Sequence[Observation], in_code: Sequence[Observation]
) -> tuple[list[Observation], list[Observation], list[Observation]]:
    """One finding for a line that makes several columns, where the table proves them one by one.

    Returns those findings, then what is left of the table's and of the code's.
    """
    joined, table_left, code_left = [], list(in_table), []
    for line in in_code:
        parts = [seen for seen in table_left if _is_part_of(seen, line, audit.roles.target)]
        if proofs := [seen for seen in parts if seen.at_most == "error"]:
            joined.append(_with_proofs(audit, line, proofs))
            table_left = [seen for seen in table_left if not any(seen is part for part in parts)]
        else:
            code_left.append(line)
    return joined, table_left, code_left


def _is_part_of(seen: Observation, line: Observation, target: str | None) -> bool:
    features = set(seen.columns) - {target}
    return bool(features) and features < set(line.columns)


def _with_proofs(audit: Audit, line: Observation, proofs: Sequence[Observation]) -> Observation:
    """It keeps the place and the fingerprint of the code's finding."""
    formulas = [proof.message for proof in proofs[:MOST_FORMULAS]]
    if len(proofs) > MOST_FORMULAS:
        formulas.append(f"and {len(proofs) - MOST_FORMULAS:,} more")
    drops = tuple(drop for proof in proofs for drop in proof.drops)
    unsettled = set(audit.data.features) - {drop.column for drop in drops}
    first = proofs[0]  # all errors are measured together, so its score is that of each
    shared = {
        key: value for key, value in first.evidence.items() if all(one.evidence.get(key) == value for one in proofs)
    }
    each = [{"columns": list(proof.columns), "message": proof.message, **proof.evidence} for proof in proofs]
    return replace(
        line,
        message=f"{line.message}: {'; '.join(formulas)}",
        basis="measured",
        at_most="error",
        measured=first.measured,
        evidence={**shared, **line.evidence, "proofs": each},
        private={"proofs": [{**shown, **proof.private} for shown, proof in zip(each, proofs, strict=True)]},
        figures=first.figures,
        drops=drops,
        undecided=tuple(name for name in line.columns if name in unsettled),
    )


def _leave_out_shared_unit(audit: Audit, target: Target, leaks: Leaks) -> None:
    """That each customer has one target is the same cause as their being on both sides of a split."""
    if leaks.named and (unit := shared_unit(audit)):
        leaks.loose = [one for one in leaks.loose if tuple(features_of(one, target.name)) != unit.columns]
        leaks.codes = [one for one in leaks.codes if one.column not in unit.columns]
        leaks.strengths = [one for one in leaks.strengths if one.name not in unit.columns]


def _measured(audit: Audit, observations: Sequence[Observation]) -> Iterator[Observation]:
    """With the score without its columns. Every error's columns go too, or another leak would hold the score up."""
    errors = [seen for seen in observations if seen.at_most == "error"]
    leaking = {name for seen in errors for name in seen.columns}
    chosen = [*errors, *[seen for seen in observations if seen.at_most != "error" and seen.columns][:MOST_MEASURED]]
    for seen in observations:
        columns = sorted({*leaking, *seen.columns} - {audit.roles.target})
        if audit.lab and any(seen is one for one in chosen):
            seen = with_measurement(seen, audit.lab.without(columns))
        yield seen


def _relations(audit: Audit, target: Target, relations: Sequence[Relation]) -> Iterator[tuple[Observation, list[str]]]:
    """Each finding, with those of its columns that restate the target each by itself."""
    alone = [relation for relation in relations if len(features_of(relation, target.name)) == 1]
    if len(alone) > MOST_SEPARATE:
        names = [features_of(relation, target.name)[0] for relation in alone]
        fix = f"Exclude {listing(names)}, unless they are known when the model is used."
        yield observe(audit, alone, (), fix), names
        relations = [relation for relation in relations if len(features_of(relation, target.name)) > 1]
    for relation in relations:
        yield _word_relation(audit, target, relation), []


def _within_rows(audit: Audit, target: Target, leaks: Leaks, threshold: float) -> Iterator[Observation]:
    yield from (row_findings.word_rule(audit, target, rule) for rule in leaks.rules)
    for seen, _ in _relations(audit, target, leaks.loose):
        yield replace(seen, at_most="warning")
    yield from row_findings.word_giveaways(audit, target, leaks.giveaways)
    yield from (row_findings.word_code(audit, target, code) for code in leaks.codes)

    strong = [one for one in leaks.strengths if one.value >= threshold]
    certain = [one for one in strong if one.is_beyond_chance]
    for same in [certain] if len(certain) > MOST_SEPARATE else [[one] for one in certain]:
        yield row_findings.word_strengths(audit, target, same, threshold)
    doubtful = [one for one in strong if not one.is_beyond_chance]
    yield from as_doubtful([row_findings.word_strengths(audit, target, [one], threshold) for one in doubtful])

    if leaks.perfect:
        yield row_findings.word_perfect(target, leaks.perfect)
    if leaks.dominant:
        yield row_findings.word_dominant(target, leaks.dominant)


def _word_relation(audit: Audit, target: Target, relation: Relation) -> Observation:
    features = features_of(relation, target.name)
    fix = exclude(features)
    if relation.left == target.name and audit.data.is_looked_up_by_unit(relation):
        fix = f"If {features[0]} identifies units, make it the plan's group. If not: {fix}"
    return observe(audit, [relation], (), fix)
