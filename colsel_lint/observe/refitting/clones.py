"""Unfitted copies of the program's estimators. The user's own code is never run again, as it may have side effects."""

from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.recording.call_sites import UserCode
from colsel_lint.observe.recording.recorded_calls import FitCall

PLAN_ADVICE = "--write-plan gives a plan that `check --measure` can correct"


def unfitted_clone(fit: FitCall, user_code: UserCode) -> Any:
    """For a ranking function such as `f_classif`, it is that function with its options."""
    from sklearn.base import clone

    if fit.spec is None:
        raise CannotMeasure(f"{fit.name} is not a library's estimator, so it is not fitted again; {PLAN_ADVICE}")
    if fit.continues:
        raise CannotMeasure(f"{fit.name} is fitted in several calls of partial_fit")
    require_library_code(fit.spec.params, user_code, fit.name)
    estimator = fit.spec.build()
    return estimator if isinstance(estimator, partial) else clone(estimator)


def require_library_code(value: object, user_code: UserCode, owner: str) -> None:
    """Raises CannotMeasure if the value is or holds a class or function of the user's."""
    for part in _nested_values(value):
        if user_code.defines(type(part)) or (callable(part) and user_code.defines(part)):
            name = getattr(part, "__name__", type(part).__name__).strip("<>")
            raise CannotMeasure(f"{owner} uses the program's own {name}, which is not run again")


def _nested_values(value: Any) -> Iterator[Any]:
    """Each value comes before those inside it, so that the caller stops before a user's `get_params` is called."""
    yield value
    inner: Any = ()
    if isinstance(value, Mapping):
        inner = value.values()
    elif isinstance(value, list | tuple | set):
        inner = value
    elif isinstance(value, partial):
        inner = (value.func, value.args, value.keywords)
    elif hasattr(value, "_score_func"):  # from make_scorer
        inner = (value._score_func,)
    elif hasattr(value, "get_params") and not isinstance(value, type):
        inner = value.get_params(deep=False).values()
    for item in inner:
        yield from _nested_values(item)
