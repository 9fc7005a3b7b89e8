"""Turns a declared procedure into the `Workflow` that the leak rules judge: which fits saw which rows."""

from dataclasses import replace
from typing import Literal

from colsel_lint.plan.procedure import FitOn, Procedure, Step, Validation
from colsel_lint.plan.workflow import Evaluation, Fit, Workflow

ROWS_IN_WORDS = {
    "all": "all rows",
    "non-test": "all non-test rows",
    "train": "the training rows",
    "external": "other data",
}
_FOLDS_IN_WORDS = {"stratified": "stratified ", "group": "grouped ", "time": "time-ordered "}
# For each way to compute p-values, the values of `fit_on` with which a step has seen the tested rows.
_SAW_TESTED_ROWS = {"same-rows": ("all", "non-test", "train"), "held-out": ("all",), "selective": ()}


def workflow_of(procedure: Procedure) -> Workflow:
    evaluations = (_validation_score(procedure), _test_score(procedure), _p_values(procedure))
    return Workflow(
        path=procedure.location.path,
        fits=tuple(_fit_of(procedure, step) for step in procedure.steps),
        evaluations=tuple(evaluation for evaluation in evaluations if evaluation),
        not_checked=procedure.not_checked,
    )


def name_of_folds(procedure: Procedure) -> str:
    validation, live = procedure.validation, procedure.live
    if live and live.cv is None:
        return "the search's own cross-validation"
    if live and hasattr(live.cv, "get_n_splits"):
        return type(live.cv).__name__
    if validation is None or validation.method is None:
        return "cross-validation"
    if validation.method in ("holdout", "none"):
        return "the holdout"
    return f"{_FOLDS_IN_WORDS.get(validation.method, '')}{validation.folds}-fold cross-validation"


def _fit_of(procedure: Procedure, step: Step) -> Fit:
    return Fit(
        name=step.name if procedure.live else f"the {step.name} step",
        role=_role_of(step),
        saw_target=step.spec.sees_target,
        rows=ROWS_IN_WORDS[procedure.rows_of(step)],
        location=step.location,
        key=step.key,
        basis="declared",
        method=step.method,
        applied=step.applied,
    )


def _role_of(step: Step) -> Literal["select", "resample", "prepare"]:
    if step.selects:
        return "select"
    return "resample" if step.resamples else "prepare"


def _fits_on(procedure: Procedure, *rows: FitOn) -> tuple[Fit, ...]:
    """The fits of the steps that learn from one of these sets of rows."""
    steps = [step for step in procedure.steps if step.spec.learns and procedure.rows_of(step) in rows]
    return tuple(_fit_of(procedure, step) for step in steps)


def _validation_score(procedure: Procedure) -> Evaluation | None:
    validation = procedure.validation
    is_reported = procedure.reporting.score == "cv"
    if not is_reported and (validation is None or validation.method == "none"):
        return None
    first_searched = next((step for step in procedure.steps_and_model if step.candidates > 1), None)
    # Without outer folds, an estimator does not show which score is reported.
    is_inferred = procedure.live is not None and procedure.live.cv is None
    evaluation = Evaluation(
        name=name_of_folds(procedure),
        kind="cv",
        location=procedure.place("validation.method", "validation", "reporting.score"),
        key="cv",
        basis="inferred" if is_inferred else "declared",
        chosen_at=first_searched.location if first_searched else None,
        split=_split_of(validation),
        reported=is_reported,
    )
    if not is_reported:  # it cannot mislead, whatever its fits saw
        return evaluation
    return replace(
        evaluation,
        exposed=_fits_on(procedure, "all", "non-test"),
        shielded=_fits_on(procedure, "train"),
        candidates=1 if validation and validation.nested else procedure.searched_candidates,
    )


def _test_score(procedure: Procedure) -> Evaluation | None:
    validation = procedure.validation
    is_reported = procedure.reporting.score == "test"
    uses = validation.test_uses if validation else 1
    if not (is_reported or uses > 1 or (validation and validation.has_test_rows)):
        return None
    evaluation = Evaluation(
        name="the final test",
        kind="test",
        location=procedure.place("validation.test_size", "validation.test_data", "validation", "reporting.score"),
        key="test",
        basis="declared",
        candidates=uses,
        chosen_at=procedure.place("validation.test_uses") if uses > 1 else None,
        split=_split_of(validation) if validation and not validation.test_data else None,
        reported=is_reported,
    )
    if not is_reported:
        return evaluation
    return replace(evaluation, exposed=_fits_on(procedure, "all"), shielded=_fits_on(procedure, "non-test", "train"))


def _p_values(procedure: Procedure) -> Evaluation | None:
    computed_on, model = procedure.reporting.p_values, procedure.model
    if computed_on not in _SAW_TESTED_ROWS:
        return None
    exposed, shielded = [], []
    for step in procedure.steps:
        fit = _fit_of(procedure, step)
        # A search among the settings of an unsupervised selector still picks columns by their score.
        if step.selects and step.candidates > 1:
            fit = replace(fit, saw_target=True)
        if step.fit_on in _SAW_TESTED_ROWS[computed_on]:
            exposed.append(fit)
        else:
            shielded.append(fit)
    if model and model.penalty == "l1" and computed_on == "same-rows":
        exposed.append(replace(_fit_of(procedure, model), name=f"the {model.name} model", role="select"))
    return Evaluation(
        name="the plan",
        kind="p-values",
        location=procedure.place("reporting.p_values"),
        key="p-values",
        basis="declared",
        exposed=tuple(exposed),
        shielded=tuple(shielded),
    )


def _split_of(validation: Validation | None) -> Literal["random", "group", "time"] | None:
    if validation is None or validation.method is None:
        return None
    if validation.method == "group" or validation.method == "time":
        return validation.method
    return "random"
