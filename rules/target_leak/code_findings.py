"""Features that the code computes from the target."""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.plan.workflow import Evaluation, TargetFeature
from colsel_lint.words import listing

from .._shared.procedure_findings import in_code, named, places

# Earlier targets are known when the model is used, so a feature may hold those.
_UNKNOWN_IN_USE = {"own": "the row's own target", "later": "the targets of later rows"}


def target_features(audit: Audit) -> Iterator[Observation]:
    """One finding for each line that makes a feature from a target that is not yet known when the model is used."""
    found: dict[tuple[str, str], Observation] = {}
    for workflow in audit.code:
        for evaluation in workflow.held_out_scores:
            for features in _leaking_by_line(evaluation):
                observation = in_code(audit, workflow, _describe(features, evaluation))
                found.setdefault((features[0].location.path, observation.key), observation)
    yield from found.values()


def _leaking_by_line(evaluation: Evaluation) -> list[list[TargetFeature]]:
    """A line in a loop makes several features, which are one finding."""
    by_line: dict[tuple[str, str], list[TargetFeature]] = {}
    for feature in evaluation.target_features:
        if feature.reads in _UNKNOWN_IN_USE:
            by_line.setdefault((feature.key, feature.reads), []).append(feature)
    return list(by_line.values())


def _describe(features: list[TargetFeature], evaluation: Evaluation) -> Observation:
    feature = min(features, key=lambda each: each.basis == "inferred")
    columns = [each.column for each in features if each.column]
    subject = listing(columns) if columns else "a feature"
    holds, them = ("hold", "them") if len(columns) > 1 else ("holds", "it")
    if feature.across_rows:
        fix = "Use only the targets of earlier rows: apply shift(1) before any window or difference."
    else:
        fix = "Leave this feature out, or compute it without the target."
    return Observation(
        message=f"{subject} {holds} {_UNKNOWN_IN_USE[feature.reads]}, through {feature.operation}; "
        f"{named(evaluation)} then scores a model that uses {them}",
        fix=fix,
        basis="inferred" if evaluation.basis == "inferred" else feature.basis,
        columns=tuple(columns),
        key=feature.key,
        locations=places((feature.location, "made here"), (evaluation.location, "scored here")),
        evidence={"step": feature.operation, "reads": feature.reads, "across_rows": feature.across_rows},
    )
