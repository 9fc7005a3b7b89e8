"""Turns what the searches for leaks found in a table into findings, one for each cause."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation, Reading, Settings
from colsel_lint.leaks.target_search import TargetLeaks, features_of
from colsel_lint.relations.relation import Relation
from colsel_lint.words import listing

from .._shared.procedure_findings import with_measurement
from .._shared.relation_findings import as_doubtful, observe
from .._shared.unit_overlap import shared_unit
from .leak_advice import exclude, with_advice
from .predictor_findings import word_code, word_dominant, word_giveaways, word_perfect, word_strengths

MOST_MEASURED = 5  # warnings and notes; each takes a replay of its own
MOST_SEPARATE = 2  # columns that each restate the target; more are one finding with a list


def table_leaks(audit: Audit, settings: Settings) -> tuple[list[Observation], Reading | None]:
    leaks = TargetLeaks(audit.data, r2=settings["r2"], auc=settings["auc"])
    _leave_out_shared_unit(audit, leaks)
    observations = [
        *(with_advice(audit, observation) for observation in _across_rows(audit, leaks)),
        *(with_advice(audit, observation, alone) for observation, alone in _relations(audit, leaks.proofs)),
        *(with_advice(audit, observation) for observation in _within_rows(audit, leaks)),
        *(with_advice(audit, observation) for observation in _predictors(audit, leaks)),
    ]
    observations = list(_measured(audit, observations))
    best = max(leaks.strengths, key=lambda one: one.value, default=None)
    if best is None or (best.value < leaks.threshold and leaks.named):
        return observations, None
    return observations, Reading(f"best {best.measure} of one column", best.value, leaks.threshold)


def _leave_out_shared_unit(audit: Audit, leaks: TargetLeaks) -> None:
    """That each customer has one target is the same cause as their being on both sides of a split."""
    if leaks.named and (unit := shared_unit(audit)):
        leaks.loose = [one for one in leaks.loose if tuple(features_of(one, leaks.target.name)) != unit.columns]
        leaks.codes = [one for one in leaks.codes if one.column not in unit.columns]
        leaks.strengths = [one for one in leaks.strengths if one.name not in unit.columns]


def _measured(audit: Audit, observations: Sequence[Observation]) -> Iterator[Observation]:
    """With the score without its columns. Every error's columns go too, or another leak would hold the score up."""
    leaking = {name for one in observations if one.at_most == "error" for name in one.columns}
    lesser = 0
    for observation in observations:
        if observation.at_most != "error" and observation.columns:
            lesser += 1
        if audit.lab and observation.columns and (observation.at_most == "error" or lesser <= MOST_MEASURED):
            columns = sorted({*leaking, *observation.columns} - {audit.roles.target})
            yield with_measurement(observation, audit.lab.without(columns))
        else:
            yield observation


def _across_rows(audit: Audit, leaks: TargetLeaks) -> Iterator[Observation]:
    """The words for each kind of leak are imported only if there is one, here and below."""
    if leaks.windows:
        from .window_findings import word_window

        yield from (word_window(audit, leak) for leak in leaks.windows)
    if leaks.groups:
        from .group_findings import word_group

        yield from (word_group(audit, leaks.target, leak) for leak in leaks.groups)


def _within_rows(audit: Audit, leaks: TargetLeaks) -> Iterator[Observation]:
    if leaks.row_rules:
        from .row_findings import word_rule

        yield from (word_rule(audit, leaks.target, rule) for rule in leaks.row_rules)
    for observation, _ in _relations(audit, leaks.loose):
        yield replace(observation, at_most="warning")


def _predictors(audit: Audit, leaks: TargetLeaks) -> Iterator[Observation]:
    target, threshold = leaks.target, leaks.threshold
    yield from word_giveaways(audit, leaks.giveaways)
    yield from (word_code(audit, target, code) for code in leaks.codes)

    strong = [one for one in leaks.strengths if one.value >= threshold]
    certain = [one for one in strong if one.is_beyond_chance]
    if len(certain) > MOST_SEPARATE:
        yield word_strengths(audit, target, certain, threshold)
    else:
        yield from (word_strengths(audit, target, [one], threshold) for one in certain)
    doubtful = [one for one in strong if not one.is_beyond_chance]
    yield from as_doubtful([word_strengths(audit, target, [one], threshold) for one in doubtful])

    if leaks.perfect:
        yield word_perfect(target, leaks.perfect)
    if leaks.dominant:
        yield word_dominant(target, leaks.dominant)


def _relations(audit: Audit, relations: Sequence[Relation]) -> Iterator[tuple[Observation, list[str]]]:
    """Each finding, with those of its columns that restate the target each by itself."""
    target = str(audit.roles.target)
    alone = [relation for relation in relations if len(features_of(relation, target)) == 1]
    if len(alone) > MOST_SEPARATE:
        names = [features_of(relation, target)[0] for relation in alone]
        fix = f"Exclude {listing(names)}, unless they are known when the model is used."
        yield observe(audit, alone, (), fix), names
        relations = [relation for relation in relations if len(features_of(relation, target)) > 1]
    for relation in relations:
        features = features_of(relation, target)
        fix = exclude(features)
        if relation.left == target and audit.data.is_looked_up_by_unit(relation):
            fix = f"If {features[0]} identifies units, make it the plan's group. If not: {fix}"
        yield observe(audit, [relation], (), fix), []
