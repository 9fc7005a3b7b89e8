"""Shows what a cross-validated pipeline makes of its input, when its fits ran where they could not be seen.

The input alone would mislead the table rules: a pipeline may leave out an identifier, or the target itself.
"""

import io
import warnings
from contextlib import redirect_stdout
from dataclasses import replace
from typing import Any

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe import estimators, matrices
from colsel_lint.observe.events import CrossValidated, Predicted
from colsel_lint.observe.journal import Journal
from colsel_lint.observe.rebuilding import unfitted
from colsel_lint.observe.watcher import Watcher


def rehearse_last_pipeline(journal: Journal) -> None:
    """Fit clones of its first steps on its rows, under watch. Supervised selectors, which are slow, end that."""
    scores = [event for event in journal.events if isinstance(event, CrossValidated | Predicted) and not event.inner]
    event = scores[-1] if scores else None
    if not isinstance(event, CrossValidated) or not event.parts or event.first_fit:
        return
    given = event.model.X
    try:
        pipeline = unfitted(event.model, journal.own_code)
    except CannotMeasure:
        return
    X, y = given.copy, event.model.y
    if X is None:
        X, y = given.sample, None if y is None else y[given.sample_rows]
    if X is None:
        return
    X = matrices.column_of(X, 0) if given.is_flat else matrices.copy_of(X)

    with Watcher(journal) as watcher, watcher.as_if_inside(event), warnings.catch_warnings(action="ignore"):
        first = journal.snapshot(X, event.site, "rehearsal", sampled=True)
        first.names, first.target = given.names, y
        try:
            with redirect_stdout(io.StringIO()):
                for step in _first_steps(pipeline, journal):
                    X = step.fit_transform(X, y)
        except Exception:  # it may need arguments that the program routed to it
            return
        reached = journal.snapshot(X, event.site, "rehearsal's end", sampled=True)
    event.first_fit = replace(event.model, X=reached, y=y, inner=True)


def _first_steps(estimator: Any, journal: Journal) -> list[Any]:
    while not hasattr(estimator, "steps") and hasattr(estimator, "estimator"):  # a search
        estimator = estimator.estimator
    steps = []
    for _, step in getattr(estimator, "steps", ())[:-1]:
        if step is None or isinstance(step, str) or hasattr(step, "fit_resample"):
            continue
        entry = estimators.entry_of(step, journal.own_code, has_target=True)
        if entry.kind == "select" and entry.saw_target:
            break
        steps.append(step)
    return steps
