"""What can be told about an estimator without fitting it."""

from typing import Any

from sklearn.utils.validation import has_fit_parameter

from colsel_lint.experiments.rows.dataset import Dataset

_OWN_PACKAGE = __name__.partition(".")[0]


def parts_of(estimator: Any) -> list[Any]:
    """An estimator and all that it holds, outermost first."""
    if not hasattr(estimator, "get_params"):
        return [estimator]
    return [estimator, *estimator.get_params().values()]


def is_sampler(step: Any) -> bool:
    return hasattr(step, "fit_resample")


def fit_parameters_for(estimator: Any, data: Dataset, *, is_model: bool) -> dict[str, Any]:
    """The weights and the like, of all rows, that this estimator is given.

    A library's transformer gets none, as in a pipeline that is fitted with `model__sample_weight`.
    """
    if not is_model and not type(estimator).__module__.startswith(_OWN_PACKAGE):
        return {}
    return {name: values for name, values in data.fit_parameters.items() if has_fit_parameter(estimator, name)}


def takes_groups(estimator: Any) -> bool:
    """Whether it holds folds of its own that follow groups, or a part that has asked for the groups."""
    return any(_requests_groups(part) for part in parts_of(estimator))


def _requests_groups(part: Any) -> bool:
    if not hasattr(part, "get_metadata_routing"):
        return False
    if hasattr(part, "get_n_splits"):
        return bool(part.get_metadata_routing().consumes("split", ["groups"]))
    return has_fit_parameter(part, "groups") and bool(part.get_metadata_routing().consumes("fit", ["groups"]))


def is_thread_safe(estimator: Any) -> bool:
    """Whether fits on several threads give the same result as fits in turn."""
    return not any(_uses_global_state(part) for part in parts_of(estimator))


def _uses_global_state(part: Any) -> bool:
    """liblinear, and libsvm's probabilities, draw from one generator for the whole process."""
    if type(part).__name__ in ("LinearSVC", "LinearSVR", "DropRedundant"):
        return True
    if getattr(part, "solver", None) == "liblinear" or getattr(part, "probability", None) is True:
        return True
    # `PlanStep` fits a lasso for classes with liblinear.
    return getattr(part, "method", None) in ("lasso", "lasso_cv") and bool(getattr(part, "classes", False))
