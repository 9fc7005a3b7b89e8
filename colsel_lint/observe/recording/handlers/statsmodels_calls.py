"""Handlers for statsmodels, whose models get their data in the constructor."""

from functools import partial
from typing import Any

from colsel_lint.libraries import Entry
from colsel_lint.observe.recording.handlers.call_arguments import target_of, vector_name
from colsel_lint.observe.recording.recorded_calls import EstimatorSpec, FitCall, PredictCall
from colsel_lint.observe.recording.recorder import HIDE_INNER_CALLS, Handling, WatchedCall
from colsel_lint.observe.recording.recording_limits import CallSkipped


def fit(call: WatchedCall) -> Handling:
    import numpy as np

    model = call.argument(0)
    name, data = type(model).__name__, vars(model).get("data")
    X = call.snapshot_input(getattr(data, "orig_exog", None), name, with_sample=True)
    result = yield HIDE_INNER_CALLS
    y = target_of(call, vars(model).get("endog"), X)
    is_classifier = y is not None and bool(np.isin(y, (0, 1)).all())
    _release_earlier_result(call)
    fitted = FitCall(
        name=name,
        site=call.site,
        entry=Entry("inference", True),
        X=X,
        y=y,
        target_name=vector_name(call, getattr(data, "orig_endog", None)),
        spec=_spec_of(call, model, is_classifier),
        is_classifier=is_classifier,
        statsmodels_result=result,
    )
    unwrapped_result = getattr(result, "_results", result)
    call.log.latest_fits.set(unwrapped_result, call.record(fitted))


def predict(call: WatchedCall) -> Handling:
    import numpy as np

    fitted = call.log.latest_fits.get(call.argument(0))
    if fitted is None or call.argument(1) is None:
        raise CallSkipped
    X = call.snapshot_input(call.argument(1), "predict")
    result = yield HIDE_INNER_CALLS
    if np.shape(result)[:1] == (X.rows,):
        call.record(PredictCall(name="predict", site=call.site, fit=fitted, X=X, predictions=np.array(result)))


def _release_earlier_result(call: WatchedCall) -> None:
    """Only the latest result of a line is checked. Those of a loop would fill the memory."""
    for earlier in reversed(call.log.calls):
        if isinstance(earlier, FitCall) and earlier.site == call.site:
            earlier.statsmodels_result = None
            return


def _spec_of(call: WatchedCall, model: Any, is_classifier: bool) -> EstimatorSpec | None:
    """Plain least squares and logistic regression on a matrix can be fitted again, as scikit-learn models."""
    state = vars(model)
    is_plain = call.name == "fit" and "formula" not in state and state.get("offset") is None
    if not is_plain or type(model).__name__ != ("Logit" if is_classifier else "OLS"):
        return None
    return EstimatorSpec(partial(_unpenalised_model, is_classifier, model.exog.shape[1], bool(model.k_constant)), {})


def _unpenalised_model(is_classifier: bool, width: int, has_intercept: bool) -> Any:
    from colsel_lint.experiments.estimators.library_models import linear

    model = linear(alpha=0, l1_ratio=0, classes=2 if is_classifier else 0, width=width, seed=0)
    return model.set_params(fit_intercept=has_intercept)
