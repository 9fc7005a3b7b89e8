"""Reads a live scikit-learn estimator as a Procedure. Nothing is fitted or changed."""

import inspect
from collections.abc import Iterator, Mapping
from dataclasses import replace
from math import prod
from numbers import Integral
from typing import Any, cast

from colsel_lint.errors import InputError
from colsel_lint.libraries import look_up_object
from colsel_lint.plan.file.procedure_keys import VALIDATION
from colsel_lint.plan.live.objects import Part, is_a, model_method, search_space, step_method, walk
from colsel_lint.plan.methods.penalties import penalty_of_object
from colsel_lint.plan.methods.short_names import Method
from colsel_lint.plan.procedure import Live, Procedure, Reporting, Splitting, Step, Validation
from colsel_lint.result import Location


def read_estimator(
    estimator: Any, cv: Any = None, groups: Any = None, *, metric: str | None = None, shown: str = "estimator"
) -> Procedure:
    """`cv` gives the folds on which the whole estimator is scored, so a search inside it is nested."""
    if isinstance(estimator, type) or not (hasattr(estimator, "fit") and hasattr(estimator, "get_params")):
        given = f"the class {estimator.__name__}" if isinstance(estimator, type) else f"a {type(estimator).__name__}"
        raise InputError(f"estimator must be a scikit-learn estimator, such as a Pipeline, not {given}")
    cv, location = checked_folds(cv), Location(shown)
    try:
        metric = None if metric is None else VALIDATION["metric"].read("scoring", metric)
    except ValueError as problem:
        raise InputError(str(problem)) from None
    found = list(walk(Part("", estimator)))
    searches = [part.object for part in found if search_space(part.object) is not None]
    parts = [part for part in found if search_space(part.object) is None]
    last = parts.pop() if parts and hasattr(parts[-1].object, "predict") else None

    validation = None
    if cv is not None or searches:
        scoring = getattr(searches[0], "scoring", None) if searches else None
        shown_metric = metric or (scoring if isinstance(scoring, str) else None)
        folds = checked_folds(getattr(searches[0], "cv", None)) if cv is None else cv
        method, count = splitting_of(folds, estimator)
        nested = cv is not None
        validation = Validation(location=location, method=method, folds=count, metric=shown_metric, nested=nested)
    counts = [_candidates(search) for search in searches]
    steps = [_step(part, step_method(part.object), location) for part in parts]
    if cv is None and searches:  # steps ahead of the search see all the rows that its own folds then score
        ahead = next(index for index, part in enumerate(found) if part.object is searches[0])
        steps[:ahead] = [replace(step, fit_on="all") for step in steps[:ahead]]
    return Procedure(
        location=location,
        steps=tuple(steps),
        model=_step(last, model_method(last.object), location) if last else None,
        validation=validation,
        reporting=Reporting(score="cv" if validation else "none"),
        live=Live(
            estimator=estimator,
            cv=cv,
            groups=groups,
            candidates=None if None in counts else prod(count or 1 for count in counts),
            metric=metric,
        ),
        not_checked=tuple(_unknowns(found, cv, validation)),
    )


def checked_folds(cv: Any) -> Any:
    """A generator of splits can be read only once, so it becomes a list."""
    if cv is None or (hasattr(cv, "get_n_splits") and not isinstance(cv, type)):
        return cv
    if isinstance(cv, Integral) and int(cv) >= 2:
        return int(cv)
    if hasattr(cv, "__iter__") and not isinstance(cv, str) and (splits := list(cv)):
        return splits
    raise InputError("cv must be a number of folds from 2, a splitter such as KFold(5), or a list of splits")


def splitting_of(cv: Any, estimator: Any) -> tuple[Splitting | None, int]:
    if cv is None or isinstance(cv, int):
        from sklearn.base import is_classifier

        return "stratified" if is_classifier(estimator) else "kfold", cv or 5
    if isinstance(cv, list):
        return None, len(cv)
    entry = look_up_object(cv)
    return cast(Splitting | None, entry and entry.method), getattr(cv, "n_splits", 5)


def _candidates(search: Any) -> int | None:
    space = search_space(search)
    grids = [space] if isinstance(space, Mapping) else list(space)
    listed = all(isinstance(grid, Mapping) and all(hasattr(v, "__len__") for v in grid.values()) for grid in grids)
    size = sum(prod(map(len, grid.values())) for grid in grids) if listed else None
    if hasattr(search, "param_grid"):
        return size
    draws = next((n for name in ("n_iter", "n_trials", "n_candidates") if (n := getattr(search, name, None))), None)
    if not isinstance(draws, int):
        return None
    return min(draws, size) if size and is_a(search, "RandomizedSearchCV") else draws


def _step(part: Part, method: Method, location: Location) -> Step:
    thing = part.object
    entry = look_up_object(thing)
    return Step(
        spec=replace(method, learns=entry is None or entry.kind != "stateless"),
        name=type(thing).__name__,
        key=part.key or "model",
        location=location,
        penalty=penalty_of_object(thing),
        params=_changed_numbers(thing),
    )


def _changed_numbers(thing: Any) -> dict[str, float]:
    """For the description. Text is left out, since it may be a path or a label."""
    parameters = inspect.signature(type(thing).__init__).parameters
    values = {name: getattr(thing, name, None) for name in parameters}
    return {n: v for n, v in values.items() if isinstance(v, int | float) and v != parameters[n].default}


def _unknowns(found: list[Part], cv: Any, validation: Validation | None) -> Iterator[str]:
    yield "what was done to the table before this estimator: columns chosen or scaled there may have seen all rows"
    yield "which numbers are reported, and how many other estimators were tried on these rows"
    if cv is None:
        yield "how the estimator is scored: pass cv"
    elif validation and validation.method is None:
        yield "whether the given folds respect groups and time"
    for part in found:
        if is_a(part.object, "FrozenEstimator") or getattr(part.object, "prefit", False):
            yield f"which rows {part.key or 'the estimator'} saw: it was fitted beforehand"
