"""Reads a plan's steps, model, validation and reporting, and refuses those that contradict each other."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from colsel_lint.plan.file import procedure_keys
from colsel_lint.plan.file.document import Document
from colsel_lint.plan.methods.class_params import BadParameter, read_params
from colsel_lint.plan.methods.classes import class_path, model_spec, step_spec
from colsel_lint.plan.methods.penalties import penalty_of_class, penalty_of_method
from colsel_lint.plan.methods.short_names import MODELS, STEPS
from colsel_lint.plan.procedure import Procedure, Reporting, Score, Step, Validation
from colsel_lint.plan.values import Value
from colsel_lint.result import Location
from colsel_lint.words import listing


def load_procedure(document: Document, top: Mapping[str, Any], validation_keys: Mapping[str, Any]) -> Procedure:
    steps = []
    seen: Counter[str] = Counter()
    for index, given in enumerate(top["steps"] or ()):
        step = _step(document, given, "steps", index)
        seen[step.key] += 1
        steps.append(step if seen[step.key] == 1 else replace(step, key=f"{step.key} {seen[step.key]}"))
    model = None if top["model"] is None else replace(_step(document, top["model"], "model"), key="model")
    validation = None
    if top["validation"] is not None:
        validation = Validation(location=document.at("validation", "method"), **validation_keys)
        _refuse_contradictions(document, validation, steps, top["group"])
    reporting = document.table(top["reporting"] or {}, procedure_keys.REPORTING, "reporting")
    stated = reporting["score"] if document.has("reporting", "score") else None
    reporting["score"] = _score(document, stated, validation)
    reporting["causal_basis"] = (reporting["causal_basis"] or "").strip() or None
    if validation and validation.method == "holdout" and validation.has_test_rows and stated != "cv":
        validation = replace(validation, method="none")  # one split, and what it holds out is the test rows
    places = {
        key: document.at(key)
        for key in ("group", "time", "formula", "weights", "offset", "event", "positive", "code", "model", "validation")
        if document.has(key)
    }
    for section in ("validation", "reporting"):
        places |= {f"{section}.{key}": document.at(section, key) for key in top[section] or ()}
    if "validation.test_data" in places:  # its line may hold credentials or an absolute path
        places["validation.test_data"] = replace(places["validation.test_data"], excerpt=None)
    return Procedure(
        location=Location(document.shown),
        steps=tuple(steps),
        model=model,
        validation=validation,
        reporting=Reporting(**reporting),
        not_checked=tuple(_taken_on_trust(steps, reporting["p_values"])),
        places=places,
    )


def _taken_on_trust(steps: list[Step], p_values: str) -> Iterator[str]:
    if any(step.method == "manual" and step.fit_on == "train" for step in steps):
        yield "whether the manual choice was really made afresh on each training part"
    if p_values == "selective":
        yield "whether the selective p-values allow for the whole selection"


def _step(document: Document, given: Mapping[str, Any], *address: str | int) -> Step:
    common, methods = (procedure_keys.STEP, STEPS) if address[0] == "steps" else (procedure_keys.MODEL, MODELS)
    if "method" not in given:  # perhaps misspelt, which is the more useful thing to say
        of_any = {name: key for method in methods.values() for name, key in method.parameters.items()}
        document.refuse_unknown(given, of_any | common, address)
        document.table({}, common, *address)
    if isinstance(given["method"], str) and "." in given["method"]:
        return _class_step(document, given, *address)
    method = methods[document.value(common["method"], given["method"], *address, "method")]
    takes = listing(list(method.parameters)) or "no parameters"
    hint = f"{method.name} takes {takes}; another library's parameters go in params = {{…}}"
    document.refuse_unknown(given, {**common, **method.parameters}, address, hint)
    table = document.table({name: value for name, value in given.items() if name in common}, common, *address)

    choices: dict[str, tuple[Value, ...]] = {}
    for name, parameter in method.parameters.items():
        if name in given:
            values = given[name] if isinstance(given[name], list) else [given[name]]
            if not values:
                raise document.error(f"{name} is an empty list, so there is nothing to search", *address, name)
            checked = (document.value(parameter, value, *address, name, index) for index, value in enumerate(values))
            choices[name] = tuple(dict.fromkeys(checked))
    parameters = method.defaults(choices) | {name: values[0] for name, values in choices.items() if len(values) == 1}
    return Step(
        spec=method,
        name=method.name,
        key=method.name,
        location=document.at(*address, "fit_on" if "fit_on" in table else "method"),
        fit_on=table.get("fit_on", "train"),
        applied=table.get("applied", False),
        penalty=penalty_of_method(method.name, parameters, table["params"] or {}),
        parameters=parameters,
        search={name: values for name, values in choices.items() if len(values) > 1},
        params=table["params"] or {},
    )


def _class_step(document: Document, given: Mapping[str, Any], *address: str | int) -> Step:
    is_step = address[0] == "steps"
    common = dict(procedure_keys.STEP if is_step else procedure_keys.MODEL)
    common["method"] = replace(common["method"], type="name", choices=())
    document.refuse_unknown(given, common, address, "The parameters of a class go in params = {…}")
    table = document.table(given, common, *address)
    try:
        path = class_path(table["method"])
        choices = read_params(path, table["params"] or {})
        parameters = {name: values[0] for name, values in choices.items() if len(values) == 1}
        spec = step_spec(path, parameters) if is_step else model_spec(path)
    except BadParameter as problem:
        raise document.error(str(problem), *address, "params", problem.name) from None
    except ValueError as problem:
        raise document.error(str(problem), *address, "method") from None
    name, inner = path.rpartition(".")[2], choices.get("estimator", [None])[0]
    if spec.kind != "prepare" and is_step and inner:  # a selector weighs columns as its model does
        penalty = penalty_of_class([inner.path.rpartition(".")[2]], dict(inner.params))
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
        search={name: tuple(values) for name, values in choices.items() if len(values) > 1},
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


def _score(document: Document, stated: Score | None, validation: Validation | None) -> Score:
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
