"""What follows from a declared procedure: which fits saw which rows, and the same in words."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import Literal

from colsel_lint.plan.procedure import Procedure, Step, Validation
from colsel_lint.plan.workflow import Evaluation, Fit, Workflow

ROWS_IN_WORDS = {
    "all": "all rows",
    "non-test": "all non-test rows",
    "train": "the training rows",
    "external": "other data",
}
_FOLDS = {"stratified": "stratified ", "group": "grouped ", "time": "time-ordered "}


def workflow_of(procedure: Procedure) -> Workflow:
    fits = [_fit(procedure, step) for step in procedure.steps]
    return Workflow(
        path=procedure.location.path,
        fits=tuple(fits),
        evaluations=(*_scores(procedure, fits), *_p_values(procedure, fits)),
        not_checked=procedure.not_checked,
    )


def _fit(procedure: Procedure, step: Step) -> Fit:
    return Fit(
        name=step.name if procedure.live else f"the {step.name} step",
        role="select" if step.selects else "resample" if step.spec.kind == "resample" else "prepare",
        saw_target=step.spec.sees_target,
        rows=ROWS_IN_WORDS[procedure.rows_of(step)],
        location=step.location,
        key=step.key,
        basis="declared",
        method=step.method,
        applied=step.applied,
    )


def _scores(procedure: Procedure, fits: list[Fit]) -> Iterator[Evaluation]:
    validation, score = procedure.validation, procedure.reporting.score

    def behind(kind: str, *rows: str) -> tuple[Fit, ...]:
        """A score that is not reported cannot mislead, whatever its fits saw."""
        steps = zip(fits, procedure.steps, strict=True)
        return tuple(
            fit for fit, step in steps if kind == score and step.spec.learns and procedure.rows_of(step) in rows
        )

    if score == "cv" or (validation and validation.method != "none"):
        searcher = next((step for step in (*procedure.steps, procedure.model) if step and step.candidates > 1), None)
        candidates = procedure.live.candidates if procedure.live else procedure.candidates
        yield Evaluation(
            name=name_of_folds(procedure),
            kind="cv",
            location=procedure.place("validation.method", "validation", "reporting.score"),
            key="cv",
            # Without outer folds, an estimator does not show which score is reported.
            basis="inferred" if procedure.live and procedure.live.cv is None else "declared",
            exposed=behind("cv", "all", "non-test"),
            shielded=behind("cv", "train"),
            candidates=1 if score != "cv" or (validation and validation.nested) else candidates,
            chosen_at=searcher.location if searcher else None,
            split=_split_of(validation),
            reported=score == "cv",
        )
    uses = validation.test_uses if validation else 1
    if score == "test" or uses > 1 or (validation and validation.has_test_rows):
        yield Evaluation(
            name="the final test",
            kind="test",
            location=procedure.place("validation.test_size", "validation.test_data", "validation", "reporting.score"),
            key="test",
            basis="declared",
            exposed=behind("test", "all"),
            shielded=behind("test", "non-test", "train"),
            candidates=uses,
            chosen_at=procedure.place("validation.test_uses") if uses > 1 else None,
            split=_split_of(validation) if validation and not validation.test_data else None,
            reported=score == "test",
        )


def _p_values(procedure: Procedure, fits: list[Fit]) -> Iterator[Evaluation]:
    claim, model = procedure.reporting.p_values, procedure.model
    if claim in ("none", "exploratory"):
        return
    tested = {"same-rows": ("all", "non-test", "train"), "held-out": ("all",), "selective": ()}[claim]
    exposed, shielded = [], []
    for fit, step in zip(fits, procedure.steps, strict=True):
        # However blind a selector is, a search among its settings picks columns by their score.
        chosen = replace(fit, saw_target=True) if step.selects and step.candidates > 1 else fit
        if step.fit_on in tested:
            exposed.append(chosen)
        else:
            shielded.append(chosen)
    if model and claim == "same-rows" and model.penalty == "l1":
        exposed.append(replace(_fit(procedure, model), name=f"the {model.name} model", role="select"))
    yield Evaluation(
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


def name_of_folds(procedure: Procedure) -> str:
    validation = procedure.validation
    if procedure.live and procedure.live.cv is None:
        return "the search's own cross-validation"
    if procedure.live and hasattr(procedure.live.cv, "get_n_splits"):
        return type(procedure.live.cv).__name__
    if validation is None or validation.method is None:
        return "cross-validation"
    if validation.method in ("holdout", "none"):
        return "the holdout"
    return f"{_FOLDS.get(validation.method, '')}{validation.folds}-fold cross-validation"
