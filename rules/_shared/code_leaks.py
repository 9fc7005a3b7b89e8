"""Faults that only code or a watched run shows: features made from the target, and models scored on their own rows."""

from collections.abc import Iterator

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation, Skipped
from colsel_lint.plan.workflow import Evaluation, TargetFeature, Workflow
from colsel_lint.words import listing

from .procedure_findings import Fault, absent, in_code, measured_in_run, named, places, route, where_lost

_WHOSE = {"own": "the row's own target", "later": "the targets of later rows"}


def code_gap(audit: Audit) -> Skipped | None:
    """Why silence on the code proves nothing, or None if its scores were traced all the way."""
    if not audit.code:
        return Inapplicable("no code was given")
    if lost := where_lost(audit):
        return Skipped(lost)
    if not any(_scores(workflow) for workflow in audit.code):
        return absent(audit, "no score on held-out rows is traced")
    return None


def target_features(audit: Audit) -> Iterator[Observation]:
    """One finding for each line that makes a feature from a target that is not known yet when the model is used."""
    found: dict[tuple[str, str], Observation] = {}
    for workflow in audit.code:
        for evaluation in _scores(workflow):
            by_line: dict[tuple[str, str], list[TargetFeature]] = {}
            for feature in evaluation.target_features:
                if feature.reads in _WHOSE:
                    by_line.setdefault((feature.key, feature.reads), []).append(feature)
            for features in by_line.values():
                observation = in_code(audit, workflow, _word_features(features, evaluation))
                found.setdefault((features[0].location.path, observation.key), observation)
    yield from found.values()


def fitted_on_scored_rows(audit: Audit) -> Iterator[Observation]:
    """One finding for each line that fits a model on the rows that then score it."""
    found: dict[str, Observation] = {}
    for workflow in audit.code:
        for evaluation in workflow.evaluations:
            for fit in evaluation.exposed:
                if fit.role == "model":
                    fault = Fault(workflow, evaluation, (fit,))
                    observation = measured_in_run(audit, fault, in_code(audit, workflow, _word_model(fault)))
                    found.setdefault(str(fit.location), observation)
    yield from found.values()


def _scores(workflow: Workflow) -> list[Evaluation]:
    return [evaluation for evaluation in workflow.evaluations if evaluation.kind in ("test", "cv")]


def _word_features(features: list[TargetFeature], evaluation: Evaluation) -> Observation:
    """One line makes several features when it is in a loop."""
    feature = min(features, key=lambda each: each.basis == "inferred")
    columns = [each.column for each in features if each.column]
    subject = listing(columns) if columns else "a feature"
    holds, them = ("hold", "them") if len(columns) > 1 else ("holds", "it")
    fix = "Leave this feature out, or compute it without the target."
    if feature.reads == "later" or feature.operation.endswith("()"):
        fix = "Use only the targets of earlier rows: apply shift(1) before any window or difference."
    return Observation(
        message=f"{subject} {holds} {_WHOSE[feature.reads]}, through {feature.operation}; "
        f"{named(evaluation)} then scores a model that uses {them}",
        fix=fix,
        basis="inferred" if "inferred" in (feature.basis, evaluation.basis) else feature.basis,
        columns=tuple(columns),
        key=feature.key,
        locations=places((feature.location, "made here"), (evaluation.location, "scored here")),
        evidence={"step": feature.operation, "reads": feature.reads},
    )


def _word_model(fault: Fault) -> Observation:
    fit, evaluation = fault.fits[0], fault.evaluation
    return Observation(
        message=f"{fit.name} was fitted on {fit.rows}; {named(evaluation)} then scores some of those rows as new",
        fix="Fit the model on the training rows only. Refit it on all rows after it has been scored.",
        basis=fault.basis,
        key=fit.key,
        locations=route(fit, evaluation),
        evidence={"step": fit.name, "fitted_on": fit.rows, "score": evaluation.kind},
    )
