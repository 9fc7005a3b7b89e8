"""Reads a plan's steps, model, validation and reporting, and refuses those that contradict each other."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from colsel_lint.plan.file import procedure_keys
from colsel_lint.plan.file.document import Document
from colsel_lint.plan.methods.class_params import BadParameter, read_params
from colsel_lint.plan.methods.classes import class_path, model_spec, step_spec
from colsel_lint.plan.methods.penalties import penalty_of_class, penalty_of_short_name
from colsel_lint.plan.methods.short_names import MODELS, STEPS, Method
from colsel_lint.plan.procedure import Procedure, Reporting, Score, Step, Validation
from colsel_lint.plan.values import Value
from colsel_lint.result import Location
from colsel_lint.words import listing

# The top-level keys that a finding may point at.
_CITED_KEYS = ("group", "time", "formula", "weights", "offset", "event", "positive", "code", "model", "validation")


def load_procedure(document: Document, top: Mapping[str, Any], validation_keys: Mapping[str, Any]) -> Procedure:
    """`top` holds the plan's top-level keys, and `validation_keys` those of `[validation]`, both already checked."""
    steps = _read_steps(document, top["steps"] or ())
    model = None
    if top["model"] is not None:
        model = replace(_read_step(document, top["model"], "model"), key="model")
    validation = None
    if top["validation"] is not None:
        validation = Validation(location=document.at("validation", "method"), **validation_keys)
        _refuse_contradictions(document, validation, steps, top["group"])

    reporting = document.table(top["reporting"] or {}, procedure_keys.REPORTING, "reporting")
    stated_score = reporting["score"] if document.has("reporting", "score") else None
    reporting["score"] = _reported_score(document, stated_score, validation)
    reporting["causal_basis"] = (reporting["causal_basis"] or "").strip() or None
    if validation and validation.method == "holdout" and validation.has_test_rows and stated_score != "cv":
        validation = replace(validation, method="none")  # there is one split, and it holds out the test rows
    return Procedure(
        location=Location(document.shown),
        steps=tuple(steps),
        model=model,
        validation=validation,
        reporting=Reporting(**reporting),
        not_checked=tuple(_not_checked(steps, reporting["p_values"])),
        places=_places(document, top),
    )


def _places(document: Document, top: Mapping[str, Any]) -> dict[str, Location]:
    places = {key: document.at(key) for key in _CITED_KEYS if document.has(key)}
    for section in ("validation", "reporting"):
        for key in top[section] or ():
            places[f"{section}.{key}"] = document.at(section, key)
    if "validation.test_data" in places:  # its line may hold credentials or an absolute path
        places["validation.test_data"] = replace(places["validation.test_data"], excerpt=None)
    return places


def _not_checked(steps: list[Step], p_values: str) -> Iterator[str]:
    if any(step.method == "manual" and step.fit_on == "train" for step in steps):
        yield "whether the manual choice was really made afresh on each training part"
    if p_values == "selective":
        yield "whether the selective p-values allow for the whole selection"


def _read_steps(document: Document, tables: Sequence[Mapping[str, Any]]) -> list[Step]:
    """A method that occurs again gets a number in its key: `anova`, `anova 2`."""
    steps = []
    occurrences: Counter[str] = Counter()
    for index, given in enumerate(tables):
        step = _read_step(document, given, "steps", index)
        occurrences[step.key] += 1
        if occurrences[step.key] > 1:
            step = replace(step, key=f"{step.key} {occurrences[step.key]}")
        steps.append(step)
    return steps


def _read_step(document: Document, given: Mapping[str, Any], *address: str | int) -> Step:
    """One of `[[steps]]`, or `[model]`. `address` is the way to its table in the document."""
    is_step = address[0] == "steps"
    keys = procedure_keys.STEP if is_step else procedure_keys.MODEL
    methods = STEPS if is_step else MODELS
    if "method" not in given:
        # A misspelt key is the more useful thing to report, so that is checked first.
        parameters_of_any = {name: key for method in methods.values() for name, key in method.parameters.items()}
        document.refuse_unknown(given, parameters_of_any | keys, address)
        document.table({}, keys, *address)
    if isinstance(given["method"], str) and "." in given["method"]:
        return _read_class_step(document, given, *address)

    method = methods[document.value(keys["method"], given["method"], *address, "method")]
    takes = listing(list(method.parameters)) or "no parameters"
    hint = f"{method.name} takes {takes}; another library's parameters go in params = {{…}}"
    document.refuse_unknown(given, {**keys, **method.parameters}, address, hint)
    table = document.table({name: value for name, value in given.items() if name in keys}, keys, *address)
    fixed, search = _fixed_and_searched(_read_choices(document, given, method, *address))
    parameters = method.defaults(fixed | search) | fixed
    recorded = table["params"] or {}
    return Step(
        spec=method,
        name=method.name,
        key=method.name,
        location=document.at(*address, "fit_on" if is_step else "method"),
        fit_on=table.get("fit_on", "train"),
        applied=table.get("applied", False),
        penalty=penalty_of_short_name(method.name, parameters, recorded),
        parameters=parameters,
        search=search,
        params=recorded,
    )


def _read_choices(
    document: Document, given: Mapping[str, Any], method: Method, *address: str | int
) -> dict[str, list[Value]]:
    """The distinct values to try for each parameter of a short name that the plan gives."""
    choices = {}
    for name, parameter in method.parameters.items():
        if name not in given:
            continue
        values = given[name] if isinstance(given[name], list) else [given[name]]
        if not values:
            raise document.error(f"{name} is an empty list, so there is nothing to search", *address, name)
        checked = [document.value(parameter, value, *address, name, index) for index, value in enumerate(values)]
        choices[name] = list(dict.fromkeys(checked))
    return choices


def _fixed_and_searched(choices: Mapping[str, list[Any]]) -> tuple[dict[str, Any], dict[str, tuple[Any, ...]]]:
    fixed = {name: values[0] for name, values in choices.items() if len(values) == 1}
    searched = {name: tuple(values) for name, values in choices.items() if len(values) > 1}
    return fixed, searched


def _read_class_step(document: Document, given: Mapping[str, Any], *address: str | int) -> Step:
    is_step = address[0] == "steps"
    keys = dict(procedure_keys.STEP if is_step else procedure_keys.MODEL)
    keys["method"] = replace(keys["method"], type="name", choices=())
    document.refuse_unknown(given, keys, address, "The parameters of a class go in params = {…}")
    table = document.table(given, keys, *address)
    try:
        path = class_path(table["method"])
        choices = read_params(path, table["params"] or {})
        parameters, search = _fixed_and_searched(choices)
        spec = step_spec(path, parameters) if is_step else model_spec(path)
    except BadParameter as problem:
        raise document.error(str(problem), *address, "params", problem.name) from None
    except ValueError as problem:
        raise document.error(str(problem), *address, "method") from None

    name = path.rpartition(".")[2]
    if is_step and spec.kind != "prepare" and "estimator" in choices:
        inner = choices["estimator"][0]  # a selector has the penalty of the model that it holds
        penalty = penalty_of_class([inner.name], dict(inner.params))
    else:
        penalty = penalty_of_class([name], parameters)
    return Step(
        spec=spec,
        name=name,
        key=name,
        location=document.at(*address, "fit_on" if is_step else "method"),
        path=path,
        penalty=penalty,
        fit_on=table.get("fit_on", "train"),
        applied=table.get("applied", False),
        parameters=parameters,
        search=search,
    )


def _refuse_contradictions(document: Document, validation: Validation, steps: list[Step], group: str | None) -> None:
    if validation.test_size and validation.test_data:
        raise document.error("give test_size or test_data, not both", "validation", "test_data")
    if validation.test_uses > 1 and not validation.has_test_rows and validation.method != "holdout":
        problem = "test_uses counts choices made on the test rows, but there is no test_size or test_data"
        raise document.error(problem, "validation", "test_uses")
    if validation.method == "group" and not group:
        problem = 'folds by group need group = "COLUMN", above the first [section]'
        raise document.error(problem, "validation", "method")
    if validation.gap and validation.method != "time":
        raise document.error('a gap needs method = "time"', "validation", "gap")
    if (validation.repeats or 1) > 1 and validation.method == "time":
        raise document.error(
            "folds in time order are not shuffled, so they cannot be repeated", "validation", "repeats"
        )
    for index, step in enumerate(steps):
        if step.applied and step.fit_on == "train" and validation.method not in ("holdout", "none"):
            problem = (
                "a step that the table already holds (applied = true) cannot be refitted in each fold; "
                'say which rows it saw: fit_on = "all", "non-test" or "external"'
            )
            raise document.error(problem, "steps", index, "fit_on")


def _reported_score(document: Document, stated: Score | None, validation: Validation | None) -> Score:
    """The score that the plan reports. Where it names none: the one that its validation yields, if any."""
    if validation is None:
        return stated or "none"
    if stated == "cv" and validation.method == "none":
        raise document.error('score = "cv" needs folds, but the validation method is "none"', "reporting", "score")
    if stated == "test" and not validation.has_test_rows:
        if validation.method == "holdout":
            return "cv"
        raise document.error('score = "test" needs test_size or test_data under [validation]', "reporting", "score")
    if stated:
        return stated
    if validation.has_test_rows and validation.method in ("holdout", "none"):
        return "test"
    return "none" if validation.method == "none" else "cv"
