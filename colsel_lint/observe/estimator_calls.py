"""Handlers for the methods of estimators: fit, transform, resample, predict and score."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from colsel_lint.libraries import Entry
from colsel_lint.observe import estimators
from colsel_lint.observe.events import Blueprint, Fitted, Predicted, Transformed
from colsel_lint.observe.journal import E, NotFollowed
from colsel_lint.observe.recorder import HIDDEN, SHOWN, Call, Handling

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from colsel_lint.observe.snapshot import Snapshot

_CHANGE_NOTHING = {"verbose", "copy", "check_input", "callbacks", "eval_set", "eval_metric", "plot", "silent"}


def fit(call: Call) -> Handling:
    """Also `fit_transform`, `fit_resample` and `partial_fit`."""
    estimator, journal = call.at(0), call.journal
    if _is_container(call):
        _note_whole_input(call)
        return
    entry = estimators.listed_entry(estimator, journal.own_code)
    if entry and entry.kind == "search":
        from colsel_lint.observe.validation_calls import search

        yield from search(call)
        return
    if _is_own(call):
        yield from _fit_own(call)
        return
    journal.fits.forget(estimator)
    journal.passed_over.set(estimator, True)
    # A selector does not change its input, and only afterwards is it known which columns of a large one matter.
    X = None if entry and entry.kind == "select" else _input(call, sampled=True)
    result = yield HIDDEN
    _record_fit(call, X, result)


def _fit_own(call: Call) -> Handling:
    """The program's own class is a step only if it fits no other estimator. Otherwise those are the steps."""
    estimator, journal = call.at(0), call.journal
    journal.fits.forget(estimator)
    journal.passed_over.set(estimator, True)
    try:
        X = _input(call, sampled=True)
    except NotFollowed:
        return
    state, start = dict(getattr(estimator, "__dict__", {})), len(journal.events)
    result = yield SHOWN
    inside = journal.events[start:]
    if not any(isinstance(event, Fitted) and event.entry.kind != "rank" for event in inside):
        fitted = _record_fit(call, X, result)
        fitted.entry = estimators.as_stateless_unless_learnt(fitted.entry, estimator, state)


def _record_fit(call: Call, X: Snapshot | None, result: Any) -> Fitted:
    estimator, journal = call.at(0), call.journal
    given = call.at(2)
    if given is None and (dataset := journal.datasets.get(call.at(1))):
        given = dataset[1]
    entry = estimators.entry_of(estimator, journal.own_code, has_target=given is not None)
    support = estimators.support_of(estimator, journal.own_code) if entry.kind == "select" else None
    X = X or _input(call, sampled=True, wanted=support)
    importance, importance_name = estimators.importance_of(estimator)
    options = [name for name, value in list(call.arguments().items())[3:] if value is not None]
    fitted = Fitted(
        name=type(estimator).__name__,
        site=call.site,
        entry=entry,
        X=X,
        y=target_of(given, X),
        target_name=target_name_of(given),
        blueprint=estimators.blueprint_of(estimator, journal.own_code),
        is_classifier=estimators.is_classifier(estimator),
        predicts=estimators.has_method(estimator, "predict") or estimators.has_method(estimator, "fit_predict"),
        options=tuple(name for name in options if name not in _CHANGE_NOTHING),
        support=support,
        used=estimators.columns_used(estimator, X.names, X.width),
        importance=importance,
        importance_name=importance_name,
        stopped_on=_stopping_rows(call),
    )
    record(call, fitted)
    journal.fits.set(estimator, fitted)
    if call.function.__name__ == "fit_resample":
        fitted.output = journal.snapshot(result[0], call.site, (fitted.name, "output"))
        target_of(result[1], fitted.output)
    elif call.function.__name__ == "fit_transform":
        _record_transform(call, fitted, X, result)
    return fitted


def _stopping_rows(call: Call) -> Snapshot | None:
    """The rows on which a booster chose its number of rounds."""
    watched = call.named("eval_set")
    if watched is None:
        return None
    state = vars(call.at(0))
    stops = state.get("early_stopping_rounds") or call.named("early_stopping_rounds") or state.get("_best_iteration")
    if not stops:
        return None
    last = watched[-1] if isinstance(watched, list) else watched
    return call.journal.snapshot(last[0] if isinstance(last, tuple) else last, call.site, "eval_set")


def _note_whole_input(call: Call) -> None:
    """The branches of a ColumnTransformer share no column. Only its input shows that they have the same rows."""
    if "transformers" in vars(call.at(0)):
        with suppress(NotFollowed):
            _input(call, sampled=True)


def transform(call: Call) -> Handling:
    if _is_container(call):
        _note_whole_input(call)
        return
    estimator, journal = call.at(0), call.journal
    fitted = journal.fits.get(estimator) or _fit_of_prefit_selector(call)
    if fitted is None:
        yield from _not_fitted_here(call)
        return
    X = _input(call)
    start = len(journal.events)
    result = yield SHOWN if _is_own(call) else HIDDEN
    if not any(isinstance(event, Transformed) for event in journal.events[start:]):
        _record_transform(call, fitted, X, result)


def _record_transform(call: Call, fitted: Fitted, X: Snapshot, result: Any) -> None:
    if isinstance(result, tuple):  # PLS transforms the target too
        result = result[0]
    output = call.journal.snapshot(result, call.site, (fitted.name, "output"), sampled=fitted.blueprint is None)
    if output.rows == X.rows:
        record(call, Transformed(name=fitted.name, site=call.site, fit=fitted, X=X, output=output))


def _fit_of_prefit_selector(call: Call) -> Fitted | None:
    """`SelectFromModel(model, prefit=True)` is never fitted itself. It saw the rows that its model saw."""
    selector, journal = call.at(0), call.journal
    state = getattr(selector, "__dict__", {})
    model = journal.fits.get(state.get("estimator")) if state.get("prefit") is True else None
    if model is None or (blueprint := estimators.blueprint_of(selector, journal.own_code)) is None:
        return None
    fitted = replace(
        model,
        name=type(selector).__name__,
        entry=Entry("select", model.entry.saw_target),
        blueprint=Blueprint(blueprint.maker, {**blueprint.params, "prefit": False}),
        support=estimators.support_of(selector, journal.own_code),
        importance=None,
    )
    journal.fits.set(selector, fitted)
    return record(call, fitted)


def predict(call: Call) -> Handling:
    """Also `predict_proba` and `decision_function`."""
    import numpy as np

    if _is_container(call):
        return
    fitted = call.journal.fits.get(call.at(0))
    if fitted is None:
        yield from _not_fitted_here(call)
        return
    X = _input(call)
    result = yield HIDDEN
    if np.shape(result)[:1] == (X.rows,):
        record(call, Predicted(name=call.function.__name__, site=call.site, fit=fitted, X=X, values=np.array(result)))


def score(call: Call) -> Handling:
    estimator, journal = call.at(0), call.journal
    if _is_container(call) or _is_own(call):
        return  # the calls inside it say more
    fitted, X = journal.fits.get(estimator), None
    if fitted is None and not journal.passed_over.get(estimator):
        yield from _not_fitted_here(call)
        return
    with suppress(NotFollowed):
        X = fitted and _input(call)
    value = journal.note_score(call.site, "score", (yield HIDDEN))
    if fitted and X:
        y = target_of(call.at(2), X)
        record(call, Predicted(name="score", site=call.site, fit=fitted, X=X, y=y, score=value))


def read_importances(call: Call) -> Handling:
    """`feature_importances_` is computed on each use, so it is recorded only when the program asks for it."""
    import numpy as np

    fitted = call.journal.fits.get(call.at(0))
    result = yield HIDDEN
    if fitted and isinstance(result, np.ndarray):
        fitted.importance, fitted.importance_name = result.astype(float), call.function.__name__


def save(call: Call) -> Handling:
    """Pickling and copying, after which the program may go on with another object that has the same fit."""
    journal = call.journal
    if fitted := journal.fits.get(call.at(0)):
        state = estimators.fitted_state(call.at(0))
        journal.saved[state] = fitted if journal.saved.get(state, fitted) is fitted else None
    yield from ()


def load(call: Call) -> Handling:
    if call.journal.saved:
        yield SHOWN
        if fitted := call.journal.saved.get(estimators.fitted_state(call.at(0))):
            call.journal.fits.set(call.at(0), fitted)


def _not_fitted_here(call: Call) -> Handling:
    """A class that only holds others, or one that was loaded, copied or fitted before the watching began."""
    estimator, journal = call.at(0), call.journal
    if _is_own(call):
        return
    entry = estimators.listed_entry(estimator, journal.own_code)
    if entry and entry.kind == "search":
        return
    if not journal.passed_over.get(estimator) and not (entry and entry.kind == "stateless"):
        journal.unseen_fits.setdefault(call.site[0], type(estimator).__name__)
    yield HIDDEN


def _is_own(call: Call) -> bool:
    """Whether the program's own code runs in this call. A mixin's `fit_transform` calls the class's methods."""
    own_code, name = call.journal.own_code, call.function.__name__
    if not own_code.defines(type(call.at(0))):
        return False
    return name == "fit_transform" or any(
        own_code.defines(base) and name in vars(base) for base in type(call.at(0)).__mro__
    )


def _is_container(call: Call) -> bool:
    """Pipelines need no record, since their steps are seen one by one. In other processes they would not be."""
    entry = estimators.listed_entry(call.at(0), call.journal.own_code)
    in_workers = getattr(call.at(0), "__dict__", {}).get("n_jobs") not in (None, 1)
    return entry is not None and entry.kind in estimators.CONTAINERS and not in_workers


def _input(call: Call, **options: Any) -> Snapshot:
    what = (type(call.at(0)).__name__, call.function.__name__)
    call.journal.visit(call.site, what)
    return call.journal.snapshot(call.at(1), call.site, what, **options)


def record(call: Call, event: E) -> E:
    """Inside cross-validation, events are kept only up to the first fit of the final model."""
    if folds_of := call.around and call.around.folds_of:
        event.inner = not folds_of.is_search
        if isinstance(event, Fitted) and event.name == folds_of.model.name:
            folds_of.first_fit = event
    return call.journal.add(event)


def target_of(given: Any, X: Snapshot) -> NDArray[Any] | None:
    """A copy of the target, which also helps to recognise the rows of `X`."""
    from colsel_lint.observe.matrices import are_equal, as_vector

    y = None if given is None else as_vector(given)
    if y is None or len(y) != X.rows:
        return None
    if X.target is None:
        X.target = y
    return X.target if X.target is y or are_equal(X.target, y) else y


def target_name_of(given: Any) -> str | None:
    from colsel_lint.observe import matrices

    if not (matrices.is_pandas(given) or matrices.is_polars(given)):
        return None
    name = given.name if len(given.shape) == 1 else given.columns[0]
    return name if isinstance(name, str) and name else None
