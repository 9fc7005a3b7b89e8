"""A declared procedure in words, for the head of a report."""

from collections.abc import Iterator

from colsel_lint.plan.procedure import Procedure, Reporting, Step, Validation
from colsel_lint.plan.procedure_facts import ROWS_IN_WORDS, name_of_folds
from colsel_lint.words import count, listing

_SCORES_IN_WORDS = {"cv": "the validation score", "test": "the test score", "train": "the score on the training rows"}


def describe_procedure(procedure: Procedure) -> tuple[str, ...]:
    """A line for each step, the model, the search, the validation and what is reported."""
    lines = [_describe_step(procedure, step) for step in procedure.steps]
    if procedure.model:
        lines.append(f"model: {_name_and_parameters(procedure.model)}")
    if procedure.searched_candidates != 1:
        lines.append(f"search: {_describe_search(procedure)}")
    if procedure.validation:
        phrases = _validation_phrases(procedure, procedure.validation)
        lines.append(f"validation: {', '.join(phrases) or 'none'}")
    reported = list(_reporting_phrases(procedure.reporting))
    if reported and not procedure.live:
        lines.append(f"reported: {listing(reported)}")
    return tuple(lines)


def _describe_step(procedure: Procedure, step: Step) -> str:
    line = f"{_name_and_parameters(step)}, fitted on {ROWS_IN_WORDS[procedure.rows_of(step)]}"
    return f"{line}, already applied" if step.applied else line


def _name_and_parameters(step: Step) -> str:
    searched = {name: list(values) for name, values in step.search.items()}
    parameters = {**step.parameters, **searched, **step.params}
    given = ", ".join(f"{name} = {value}" for name, value in parameters.items() if value is not None)
    return f"{step.name} ({given})" if given else step.name


def _describe_search(procedure: Procedure) -> str:
    candidates = procedure.searched_candidates
    phrase = count(candidates, "candidate") if candidates else "several candidates"
    is_nested = procedure.validation and procedure.validation.nested
    return f"{phrase}, inside an outer loop" if is_nested else phrase


def _validation_phrases(procedure: Procedure, validation: Validation) -> Iterator[str]:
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


def _reporting_phrases(reporting: Reporting) -> Iterator[str]:
    if reporting.score != "none":
        yield _SCORES_IN_WORDS[reporting.score]
    if reporting.claimed is not None:
        yield f"a claimed score of {reporting.claimed:g}"
    if reporting.p_values != "none":
        yield f"{reporting.p_values} p-values"
    if reporting.importance != "none":
        yield f"{reporting.importance} importance"
    if reporting.coefficients != "none":
        basis = f" ({reporting.causal_basis})" if reporting.causal_basis else ""
        yield f"coefficients as {reporting.coefficients}{basis}"
