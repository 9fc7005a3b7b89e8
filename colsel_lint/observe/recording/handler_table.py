"""Which functions and methods are watched, and by which handler."""

from collections.abc import Mapping

from colsel_lint.libraries import look_up
from colsel_lint.observe.recording.handlers import (
    booster_calls,
    estimator_calls,
    frame_calls,
    function_calls,
    process_calls,
    statsmodels_calls,
    validation_calls,
)
from colsel_lint.observe.recording.handlers.introspection import has_method
from colsel_lint.observe.recording.recorder import Handler

Handlers = Mapping[str, Handler]  # by the name of the method

ESTIMATOR_METHODS: Handlers = {
    **dict.fromkeys(("fit", "fit_transform", "fit_resample", "partial_fit"), estimator_calls.fit),
    **dict.fromkeys(("predict", "predict_proba", "decision_function"), estimator_calls.predict),
    "score": estimator_calls.score,
    "transform": estimator_calls.transform,
    "__getstate__": estimator_calls.get_state,
    "__setstate__": estimator_calls.set_state,
    "feature_importances_": estimator_calls.read_importances,
}
_BOOSTER_METHODS: Handlers = {
    **dict.fromkeys(("predict", "inplace_predict"), estimator_calls.predict),
    "feature_importance": estimator_calls.read_importances,
}
_FRAME_METHODS: Handlers = {
    **dict.fromkeys(("to_numpy", "values"), frame_calls.frame_to_array),
    "to_dummies": frame_calls.make_dummies,
}
_SERIES_METHODS: Handlers = dict.fromkeys(("to_numpy", "values"), frame_calls.series_to_array)
# The class and its methods, by the module that defines it.
FRAME_CLASSES = {
    "pandas.core.frame": ("DataFrame", _FRAME_METHODS),
    "pandas.core.series": ("Series", _SERIES_METHODS),
    "polars.dataframe.frame": ("DataFrame", _FRAME_METHODS),
    "polars.series.series": ("Series", _SERIES_METHODS),
}
_PROCESS_STARTERS: Mapping[str, Handlers] = {
    "multiprocessing.process.BaseProcess": {"start": process_calls.start_process},
    "joblib.parallel.Parallel": {"__call__": process_calls.run_in_parallel},
    "subprocess.Popen": {"__init__": process_calls.start_command},
}
# By the kind of their entry in `libraries`.
_FUNCTIONS: Mapping[str, Handler] = {
    "split": validation_calls.train_test_split,
    "cross-validate": validation_calls.cross_validate,
    "metric": validation_calls.metric,
    "booster-train": booster_calls.train,
    "booster-cv": booster_calls.cross_validate,
    "rank": function_calls.rank_columns,
    "importance": function_calls.permutation_importance,
    "rescale": function_calls.rescale,
    "read": frame_calls.read_table,
}
PACKAGES_WITH_FUNCTIONS = ("sklearn", "imblearn", "scipy", "mrmr", "pandas", "polars", *booster_calls.PACKAGES)
# Looking through the classes of these large packages would take a tenth of a second.
PACKAGES_WITHOUT_ESTIMATORS = ("numpy", "scipy", "pandas", "pyarrow", "polars", "matplotlib", "narwhals")
WATCHED_STANDARD_MODULES = ("multiprocessing", "subprocess", "__main__")

# These get a call even where another handler hides it: cross_val_score draws its folds and starts its workers so.
HANDLERS_OF_HIDDEN_CALLS = (
    validation_calls.split,
    process_calls.start_process,
    process_calls.run_in_parallel,
    process_calls.start_command,
)
# These get only the calls that user code makes directly. Libraries convert frames all the time, and statsmodels'
# tests and plots fit auxiliary models.
HANDLERS_OF_DIRECT_CALLS = (frame_calls.frame_to_array, frame_calls.series_to_array, statsmodels_calls.fit)

_USES_OF_A_FIT = ("transform", "fit_transform", "predict", "get_support")


def handler_of_function(module: str, name: str) -> Handler | None:
    if name == "get_dummies":
        return frame_calls.make_dummies
    entry = look_up(f"{module}.{name}")
    return _FUNCTIONS.get(entry.kind) if entry else None


def handlers_of_class(cls: type) -> Handlers:
    bases = [f"{base.__module__}.{base.__name__}" for base in cls.__mro__]
    package = bases[0].partition(".")[0]
    if bases[0] in _PROCESS_STARTERS:
        return _PROCESS_STARTERS[bases[0]]
    if has_method(cls, "split") and has_method(cls, "get_n_splits"):
        return {"split": validation_calls.split}
    if "statsmodels.base.model.Model" in bases:
        return dict.fromkeys(("fit", "fit_regularized"), statsmodels_calls.fit)
    if "statsmodels.base.model.Results" in bases:
        return {"predict": statsmodels_calls.predict}
    if package in booster_calls.PACKAGES:
        if cls.__name__ == "Booster":
            return _BOOSTER_METHODS
        if any(entry and entry.kind == "dataset" for entry in map(look_up, bases)):
            return {"__init__": booster_calls.make_dataset}
    is_estimator = has_method(cls, "fit") and any(has_method(cls, name) for name in _USES_OF_A_FIT)
    if package != "statsmodels" and (is_estimator or has_method(cls, "fit_resample")):
        return ESTIMATOR_METHODS
    return {}
