"""Shows what a cross-validated pipeline makes of its input, when its fits ran where they could not be seen.

The input alone would mislead the table rules: a pipeline may leave out an identifier, or the target itself.
"""

import io
import warnings
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.events import CrossValidated, Predicted
from colsel_lint.observe.recording.handlers import introspection
from colsel_lint.observe.recording.run_log import RunLog
from colsel_lint.observe.recording.watcher import Watcher
from colsel_lint.observe.refitting.rebuilding import unfitted


def rehearse_last_pipeline(log: RunLog) -> None:
    """Fit clones of its first steps on its rows, under watch. Supervised selectors, which are slow, end that."""
    scores = [event for event in log.events if isinstance(event, CrossValidated | Predicted) and not event.inner]
    event = scores[-1] if scores else None
    if not isinstance(event, CrossValidated) or not event.parts or event.first_fit:
        return
    given = event.model.X
    try:
        pipeline = unfitted(event.model, log.own_code)
    except CannotMeasure:
        return
    X, y = given.copy, event.model.y
    if X is None:
        X, y = given.sample, None if y is None else y[given.sample_rows]
    if X is None:
        return
    X = matrices.column_of(X, 0) if given.is_flat else matrices.copy_of(X)

    with Watcher(log) as watcher, watcher.as_if_inside(event), warnings.catch_warnings(action="ignore"):
        first = log.snapshot(X, event.site, "rehearsal", sampled=True)
        first.names, first.target = given.names, y
        try:
            with redirect_stdout(io.StringIO()):
                for step in _first_steps(pipeline, log):
                    X = step.fit_transform(X, y)
        except Exception:  # it may need arguments that the program routed to it
            return
        reached = log.snapshot(X, event.site, "rehearsal's end", sampled=True)
    event.first_fit = replace(event.model, X=reached, y=y, inner=True)


def _first_steps(estimator: Any, log: RunLog) -> list[Any]:
    while not hasattr(estimator, "steps") and hasattr(estimator, "estimator"):  # a search
        estimator = estimator.estimator
    steps = []
    for _, step in getattr(estimator, "steps", ())[:-1]:
        if step is None or isinstance(step, str) or hasattr(step, "fit_resample"):
            continue
        entry = introspection.entry_of(step, log.own_code, has_target=True)
        if entry.kind == "select" and entry.saw_target:
            break
        steps.append(step)
    return steps
