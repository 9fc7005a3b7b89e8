"""Shows what a cross-validated pipeline makes of its input, if its fits ran where they could not be seen.

The input alone would mislead the table rules, since a pipeline may leave out an identifier or the target itself.
"""

import io
import warnings
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.call_sites import UserCode
from colsel_lint.observe.recording.handlers import introspection
from colsel_lint.observe.recording.recorded_calls import PredictCall, ValidationCall
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.watcher import Watcher
from colsel_lint.observe.refitting.clones import unfitted_clone


def record_hidden_pipeline(log: RunLog) -> None:
    """If the last score is of such a pipeline, fits clones of its first steps under watch, and adds that to the log."""
    scores = [call for call in log.calls if isinstance(call, ValidationCall | PredictCall) and not call.is_internal]
    validation = scores[-1] if scores else None
    if not isinstance(validation, ValidationCall) or not validation.steps or validation.first_fit:
        return
    try:
        steps = _leading_steps(unfitted_clone(validation.model, log.user_code), log.user_code)
    except CannotMeasure:
        return
    given, y = validation.model.X, validation.model.y
    X = given.sample if given.copy is None else given.copy
    if X is None:
        return
    if given.copy is None and y is not None:
        y = y[given.sample_rows]
    X = matrices.column_of(X, 0) if given.is_vector else matrices.copy_of(X)

    with Watcher(log) as watcher, watcher.on_behalf_of(validation), warnings.catch_warnings(action="ignore"):
        start = log.snapshot(X, validation.site, "pipeline input", with_sample=True)
        start.names, start.target = given.names, y
        try:
            with redirect_stdout(io.StringIO()):
                for step in steps:
                    X = step.fit_transform(X, y)
        except Exception:  # a step may need arguments that the program routed to it
            return
        end = log.snapshot(X, validation.site, "pipeline output", with_sample=True)
    validation.first_fit = replace(validation.model, X=end, y=y, is_internal=True)


def _leading_steps(estimator: Any, user_code: UserCode) -> list[Any]:
    """The transformers up to the first supervised selector, which may be slow."""
    while not hasattr(estimator, "steps") and hasattr(estimator, "estimator"):  # a search
        estimator = estimator.estimator
    steps = []
    for _, step in getattr(estimator, "steps", ())[:-1]:
        if step is None or isinstance(step, str) or hasattr(step, "fit_resample"):
            continue
        entry = introspection.entry_of(step, user_code, has_target=True)
        if entry.kind == "select" and entry.saw_target:
            break
        steps.append(step)
    return steps
