"""Reads a user's scikit-learn estimator as a `Procedure`. Nothing is fitted or changed."""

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
from colsel_lint.plan.procedure import DEFAULT_FOLDS, Live, Procedure, Reporting, Splitting, Step, Validation
from colsel_lint.result import Location

# What scikit-learn's, scikit-optimize's and Optuna's search objects call the number of candidates that they draw.
_NUMBER_OF_DRAWS = ("n_iter", "n_trials", "n_candidates")


def read_estimator(
    estimator: Any, cv: Any = None, groups: Any = None, *, metric: Any = None, shown: str = "estimator"
) -> Procedure:
    """`cv` gives the folds on which the whole estimator is scored, so a search inside it is nested.

    `metric` is a scorer or its name.
    """
    _check_estimator(estimator)
    cv, metric, location = checked_folds(cv), _checked_metric(metric), Location(shown)
    parts = list(walk(Part("", estimator)))
    searches = [part.object for part in parts if search_space(part.object) is not None]
    single_steps = [part for part in parts if search_space(part.object) is None]

    model = None
    if single_steps and hasattr(single_steps[-1].object, "predict"):
        last = single_steps.pop()
        model = _read_step(last, model_method(last.object), location)
    steps = [_read_step(part, step_method(part.object), location) for part in single_steps]
    if cv is None and searches:
        # The steps ahead of the search see all the rows that its own folds then score.
        ahead = next(index for index, part in enumerate(parts) if part.object is searches[0])
        steps[:ahead] = [replace(step, fit_on="all") for step in steps[:ahead]]

    validation = _read_validation(estimator, cv, searches[0] if searches else None, metric, location)
    return Procedure(
        location=location,
        steps=tuple(steps),
        model=model,
        validation=validation,
        reporting=Reporting(score="cv" if validation else "none"),
        live=Live(estimator=estimator, cv=cv, groups=groups, candidates=_count_candidates(searches), scoring=metric),
        not_checked=tuple(_not_checked(parts, cv, validation)),
    )


def checked_folds(cv: Any) -> Any:
    """A number of folds, a splitter, a list of splits, or None. A generator of splits becomes a list."""
    if cv is None or (hasattr(cv, "get_n_splits") and not isinstance(cv, type)):
        return cv
    if isinstance(cv, Integral) and int(cv) >= 2:
        return int(cv)
    splits = list(cv) if hasattr(cv, "__iter__") and not isinstance(cv, str) else []
    if not splits:
        raise InputError("cv must be a number of folds from 2, a splitter such as KFold(5), or a list of splits")
    return splits


def splitting_of(cv: Any, estimator: Any) -> tuple[Splitting | None, int]:
    """How `cv` splits the rows, or None if that is not known; and into how many folds."""
    if cv is None or isinstance(cv, int):
        from sklearn.base import is_classifier

        return "stratified" if is_classifier(estimator) else "kfold", cv or DEFAULT_FOLDS
    if isinstance(cv, list):
        return None, len(cv)
    entry = look_up_object(cv)
    return cast(Splitting | None, entry and entry.method), getattr(cv, "n_splits", DEFAULT_FOLDS)


def _check_estimator(estimator: Any) -> None:
    if isinstance(estimator, type):
        given = f"the class {estimator.__name__}"
    elif not hasattr(estimator, "fit") or not hasattr(estimator, "get_params"):
        given = f"a {type(estimator).__name__}"
    else:
        return
    raise InputError(f"estimator must be a scikit-learn estimator, such as a Pipeline, not {given}")


def _checked_metric(metric: Any) -> Any:
    if metric is None or callable(metric):
        return metric
    try:
        return VALIDATION["metric"].read("scoring", metric)
    except ValueError as problem:
        raise InputError(str(problem)) from None


def _read_validation(estimator: Any, cv: Any, search: Any, metric: Any, location: Location) -> Validation | None:
    """Without `cv`, the folds and the scorer of the outermost search count as declared."""
    if cv is None and search is None:
        return None
    scoring = metric or getattr(search, "scoring", None)
    splitter = checked_folds(getattr(search, "cv", None)) if cv is None else cv
    method, folds = splitting_of(splitter, estimator)
    name = scoring if isinstance(scoring, str) else None
    return Validation(location=location, method=method, folds=folds, metric=name, nested=cv is not None)


def _count_candidates(searches: list[Any]) -> int | None:
    """How many combinations all the searches try. None if that cannot be told."""
    counts = [_candidates_of(search) for search in searches]
    return None if None in counts else prod(count or 1 for count in counts)


def _candidates_of(search: Any) -> int | None:
    grid_size = _grid_size(search_space(search))
    if hasattr(search, "param_grid"):
        return grid_size
    given = (getattr(search, name, None) for name in _NUMBER_OF_DRAWS)
    draws = next(filter(None, given), None)
    if not isinstance(draws, int):
        return None
    if grid_size and is_a(search, "RandomizedSearchCV"):  # it draws from lists without replacement
        return min(draws, grid_size)
    return draws


def _grid_size(space: Any) -> int | None:
    """None where a parameter is drawn from a distribution."""
    grids = [space] if isinstance(space, Mapping) else list(space)
    for grid in grids:
        if not isinstance(grid, Mapping) or not all(hasattr(values, "__len__") for values in grid.values()):
            return None
    return sum(prod(map(len, grid.values())) for grid in grids)


def _read_step(part: Part, method: Method, location: Location) -> Step:
    entry = look_up_object(part.object)
    return Step(
        spec=replace(method, learns=entry is None or entry.kind != "stateless"),
        name=type(part.object).__name__,
        key=part.key or "model",
        location=location,
        penalty=penalty_of_object(part.object),
        params=_changed_numbers(part.object),
    )


def _changed_numbers(estimator: Any) -> dict[str, float]:
    """The numeric parameters that differ from their defaults. Text is left out, since it may be a path or a label."""
    changed = {}
    for name, parameter in inspect.signature(type(estimator).__init__).parameters.items():
        value = getattr(estimator, name, None)
        if isinstance(value, int | float) and value != parameter.default:
            changed[name] = value
    return changed


def _not_checked(parts: list[Part], cv: Any, validation: Validation | None) -> Iterator[str]:
    yield "what was done to the table before this estimator: columns chosen or scaled there may have seen all rows"
    yield "which numbers are reported, and how many other estimators were tried on these rows"
    if cv is None:
        yield "how the estimator is scored: pass cv"
    elif validation and validation.method is None:
        yield "whether the given folds respect groups and time"
    for part in parts:
        if is_a(part.object, "FrozenEstimator") or getattr(part.object, "prefit", False):
            yield f"which rows {part.key or 'the estimator'} saw: it was fitted beforehand"
