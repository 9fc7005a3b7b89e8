"""Finds the functions to watch, in the modules that are loaded and in each one that the program imports."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from importlib.machinery import SourceFileLoader
from types import FunctionType, ModuleType
from typing import Any

from colsel_lint.errors import InputError
from colsel_lint.libraries import look_up
from colsel_lint.observe.recording.events import CrossValidated
from colsel_lint.observe.recording.handlers import estimator_calls, library_calls, validation_calls
from colsel_lint.observe.recording.handlers.introspection import has_method
from colsel_lint.observe.recording.hooks import TRAMPOLINE_FILE, Hooks
from colsel_lint.observe.recording.recorder import Handler, Inside, Recorder
from colsel_lint.observe.recording.run_log import RunLog

_ESTIMATOR_METHODS: dict[str, Handler] = {
    **dict.fromkeys(("fit", "fit_transform", "fit_resample", "partial_fit"), estimator_calls.fit),
    **dict.fromkeys(("predict", "predict_proba", "decision_function"), estimator_calls.predict),
    "score": estimator_calls.score,
    "transform": estimator_calls.transform,
    "__getstate__": estimator_calls.save,
    "__setstate__": estimator_calls.load,
    "feature_importances_": estimator_calls.read_importances,
}
_BOOSTER_METHODS: dict[str, Handler] = {
    **dict.fromkeys(("predict", "inplace_predict"), estimator_calls.predict),
    "feature_importance": estimator_calls.read_importances,
}
_STATSMODELS_METHODS: dict[str, dict[str, Handler]] = {
    "statsmodels.base.model.Model": dict.fromkeys(("fit", "fit_regularized"), library_calls.fit_statsmodels),
    "statsmodels.base.model.Results": {"predict": library_calls.predict_statsmodels},
}
# By the kind of their entry in `libraries`.
_FUNCTIONS: dict[str, Handler] = {
    "split": validation_calls.train_test_split,
    "cross-validate": validation_calls.cross_validate,
    "metric": validation_calls.metric,
    "booster-train": library_calls.train_booster,
    "booster-cv": library_calls.cross_validate_booster,
    "rank": library_calls.rank,
    "importance": library_calls.rank,
    "rescale": library_calls.rescale,
    "read": library_calls.read_file,
}
_FUNCTION_PACKAGES = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost", "scipy", "mrmr", "pandas", "polars")
# These are heard even when a library calls them.
_PROCESS_STARTERS: dict[str, tuple[str, Handler]] = {
    "multiprocessing.process.BaseProcess": ("start", library_calls.start_process),
    "joblib.parallel.Parallel": ("__call__", library_calls.run_in_parallel),
    "subprocess.Popen": ("__init__", library_calls.start_command),
}
# Large packages, whose classes would take a tenth of a second to look through.
_WITHOUT_ESTIMATORS = ("numpy", "scipy", "pandas", "pyarrow", "polars", "matplotlib", "narwhals")
_FRAME_METHODS: dict[str, Handler] = {
    **dict.fromkeys(("to_numpy", "values"), library_calls.frame_to_array),
    "to_dummies": library_calls.make_dummies,
}
_COLUMN_METHODS: dict[str, Handler] = dict.fromkeys(("to_numpy", "values"), library_calls.column_to_array)
_FRAME_CLASSES = {
    "pandas.core.frame": ("DataFrame", _FRAME_METHODS),
    "pandas.core.series": ("Series", _COLUMN_METHODS),
    "polars.dataframe.frame": ("DataFrame", _FRAME_METHODS),
    "polars.series.series": ("Series", _COLUMN_METHODS),
}
_USES_OF_A_FIT = ("transform", "fit_transform", "predict", "get_support")


class Watcher:
    """While it is entered, the program's fits and scores go into `log`."""

    def __init__(self, log: RunLog | None = None) -> None:
        self._recorder = Recorder(log or RunLog())
        self._hooks = Hooks()
        self._classes: set[int] = set()

    @property
    def log(self) -> RunLog:
        return self._recorder.log

    def __enter__(self) -> Watcher:
        load_module = SourceFileLoader.exec_module
        if load_module.__code__.co_filename == TRAMPOLINE_FILE:
            raise InputError("this program is being watched already: use `run` or one `watch()`, not both")
        self._after(load_module, lambda _loader, module: self.look_at(module))
        for module in list(sys.modules.values()):
            self.look_at(module)
        return self

    def __exit__(self, *_: object) -> None:
        self._hooks.remove_all()

    @contextmanager
    def as_if_inside(self, event: CrossValidated) -> Iterator[None]:
        """Record our own calls as if this call of the program had made them."""
        self._recorder.fixed_site, self._recorder.state.inside = event.site, Inside(lambda: True, event)
        try:
            yield
        finally:
            self._recorder.fixed_site, self._recorder.state.inside = (), None

    def look_at(self, module: object) -> None:
        """Watch what a module has defined so far."""
        if not issubclass(type(module), ModuleType):
            return
        with self._recorder.guard(()):
            members: Mapping[str, Any] = object.__getattribute__(module, "__dict__")  # a lazy module stays unloaded
            module_name = str(members.get("__name__"))
            package = module_name.partition(".")[0]
            if package in sys.stdlib_module_names and package not in ("multiprocessing", "subprocess", "__main__"):
                return
            if isinstance(file := members.get("__file__"), str) and file in self.log.own_code:
                self.log.own_files[file] = None
            class_name, methods = _FRAME_CLASSES.get(module_name, ("", {}))
            if class_name in members:
                for name, handler in methods.items():
                    for function in _functions(members[class_name], name):
                        self._watch_direct_calls(function, handler)
            if module_name == "pandas" and type(members.get("get_dummies")) is FunctionType:
                self._watch(members["get_dummies"], library_calls.make_dummies)
            has_classes = package not in _WITHOUT_ESTIMATORS
            for name, value in list(members.items()):
                if has_classes and issubclass(type(value), type):
                    self._look_at_class(value)
                elif package in _FUNCTION_PACKAGES and type(value) is FunctionType and not name.startswith("_"):
                    entry = look_up(f"{value.__module__}.{value.__name__}")
                    if entry and entry.kind in _FUNCTIONS:
                        self._watch(value, _FUNCTIONS[entry.kind])

    def _look_at_class(self, kind: type) -> None:
        if id(kind) in self._classes:
            return
        self._classes.add(id(kind))
        bases = [f"{base.__module__}.{base.__name__}" for base in kind.__mro__]
        if starter := _PROCESS_STARTERS.get(bases[0]):
            for function in _functions(kind, starter[0]):
                self._watch(function, starter[1], always=True)
        if has_method(kind, "split") and has_method(kind, "get_n_splits"):
            for function in _functions(kind, "split"):
                self._watch(function, validation_calls.split, always=True)
        for name, handler in _methods(kind, bases).items():
            for function in _functions(kind, name):
                if handler is library_calls.fit_statsmodels:  # tests and plots fit helper models of their own
                    self._watch_direct_calls(function, handler)
                else:
                    self._watch(function, handler)
        if bases[0] == "sklearn.base.BaseEstimator" or bases[0] == "sklearn.base.TransformerMixin":
            for function in _functions(kind, "__init_subclass__"):
                self._after(function, self._look_at_subclass)

    def _look_at_subclass(self, kind: type) -> None:
        """This finds the estimators that are defined inside a function, or in a notebook that is being watched."""
        self._classes.discard(id(kind))
        with self._recorder.guard(()):
            self._look_at_class(kind)

    def _watch(self, function: FunctionType, handler: Handler, always: bool = False) -> None:
        if function not in self._hooks:
            self._hooks.add(function, self._recorder.listener(function, handler, always=always))

    def _watch_direct_calls(self, function: FunctionType, handler: Handler) -> None:
        """For a function that libraries call too, and often."""
        listener, own_code = self._recorder.listener(function, handler), self.log.own_code

        def enter(args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
            caller = sys._getframe(2)  # above the trampoline
            return listener(args, kwargs) if caller.f_code.co_filename in own_code else None

        self._hooks.add(function, enter)

    def _after(self, function: Any, action: Callable[..., None]) -> None:
        self._hooks.add(function, lambda args, _kwargs: _Afterwards(action, args))


class _Afterwards:
    def __init__(self, action: Callable[..., None], args: tuple[Any, ...]) -> None:
        self._action, self._args = action, args

    def leave(self, result: Any) -> Any:
        self._action(*self._args)
        return result

    def fail(self) -> None:
        pass


def _methods(kind: type, bases: list[str]) -> Mapping[str, Handler]:
    package = bases[0].partition(".")[0]
    for base, methods in _STATSMODELS_METHODS.items():
        if base in bases:
            return methods
    if package in ("lightgbm", "xgboost", "catboost"):
        if kind.__name__ == "Booster":
            return _BOOSTER_METHODS
        if any(entry and entry.kind == "dataset" for entry in map(look_up, bases)):
            return {"__init__": library_calls.dataset}
    is_estimator = has_method(kind, "fit") and any(has_method(kind, name) for name in _USES_OF_A_FIT)
    if package != "statsmodels" and (is_estimator or has_method(kind, "fit_resample")):
        return _ESTIMATOR_METHODS
    return {}


def _functions(kind: type, name: str) -> Iterator[FunctionType]:
    """The function behind this attribute, in the class and in each base class that has one."""
    for base in kind.__mro__:
        member = vars(base).get(name)
        if isinstance(member, property):
            member = member.fget
        elif isinstance(member, classmethod) and name == "__init_subclass__":
            member = member.__func__
        elif type(member).__name__ == "_AvailableIfDescriptor":  # scikit-learn's `available_if`
            member = member.fn  # type: ignore[union-attr]
        if type(member) is FunctionType:
            yield member
