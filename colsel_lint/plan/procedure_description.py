"""A declared procedure in words, for the head of a report."""

from collections.abc import Iterator

from colsel_lint.plan.procedure import Procedure, Step
from colsel_lint.plan.procedure_facts import ROWS_IN_WORDS, name_of_folds
from colsel_lint.words import count, listing

_SCORES = {"cv": "the validation score", "test": "the test score", "train": "the score on the training rows"}


def describe_procedure(procedure: Procedure) -> tuple[str, ...]:
    lines = [_describe_step(procedure, step) for step in procedure.steps]
    if procedure.model:
        lines.append(f"model: {_call(procedure.model)}")
    candidates = procedure.live.candidates if procedure.live else procedure.candidates
    nested = procedure.validation and procedure.validation.nested
    if candidates != 1:
        many = f"{candidates:,}" if candidates else "several"
        lines.append(f"search: {many} candidates{', inside an outer loop' if nested else ''}")
    if procedure.validation:
        lines.append(f"validation: {', '.join(_validation_words(procedure)) or 'none'}")
    reporting = procedure.reporting
    reported = [_SCORES[reporting.score]] if reporting.score != "none" else []
    if reporting.claimed is not None:
        reported.append(f"a claimed score of {reporting.claimed:g}")
    if reporting.p_values != "none":
        reported.append(f"{reporting.p_values} p-values")
    if reporting.importance != "none":
        reported.append(f"{reporting.importance} importance")
    if reporting.coefficients != "none":
        basis = f" ({reporting.causal_basis})" if reporting.causal_basis else ""
        reported.append(f"coefficients as {reporting.coefficients}{basis}")
    if reported and not procedure.live:
        lines.append(f"reported: {listing(reported)}")
    return tuple(lines)


def _describe_step(procedure: Procedure, step: Step) -> str:
    line = f"{_call(step)}, fitted on {ROWS_IN_WORDS[procedure.rows_of(step)]}"
    return f"{line}, already applied" if step.applied else line


def _call(step: Step) -> str:
    values = {**step.parameters, **{name: list(values) for name, values in step.search.items()}, **step.params}
    given = ", ".join(f"{name} = {value}" for name, value in values.items() if value is not None)
    return f"{step.name} ({given})" if given else step.name


def _validation_words(procedure: Procedure) -> Iterator[str]:
    validation = procedure.validation
    assert validation
    if validation.method != "none":
        yield name_of_folds(procedure).removeprefix("the ")
    if validation.repeats and validation.repeats > 1:
        yield f"repeated {validation.repeats} times"
    if validation.gap:
        yield f"a gap of {count(validation.gap, 'distinct time')}"
    if validation.metric:
        yield f"scored by {validation.metric}"
    if validation.test_size:
        yield f"{validation.test_size * 100:g}% of the rows set aside as a test"
    if validation.test_data:
        yield f"test rows in {validation.test_data.name}"
    if validation.test_uses > 1:
        yield f"{validation.test_uses:,} choices compared on the test rows"
