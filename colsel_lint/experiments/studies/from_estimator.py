"""Makes a `Study` of a user's own estimator. It is cloned for every fit, and never changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import clone, is_classifier

from colsel_lint.experiments.evaluation.fitting import Steps, parts_of
from colsel_lint.experiments.evaluation.given_splits import (
    USUAL_FOLDS,
    count_splits,
    given_scheme,
    is_random,
    positions_among,
)
from colsel_lint.experiments.evaluation.holdout_scheme import MOST_REPEATS
from colsel_lint.experiments.evaluation.parallel import Progress, Worker
from colsel_lint.experiments.evaluation.scorer import Scorer, named_scorer, own_scorer
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset, take_rows
from colsel_lint.experiments.rows.row_sample import RowSampler
from colsel_lint.experiments.rows.target_coding import read_target
from colsel_lint.experiments.studies.budget import Size, Workload
from colsel_lint.experiments.studies.study import Costs, ExposedStep, Fault, Pipelines, Study
from colsel_lint.leaks.copies import copy_groups
from colsel_lint.plan.live.estimator import checked_folds, read_estimator, splitting_of
from colsel_lint.plan.live.objects import is_a, search_space
from colsel_lint.plan.methods.short_names import MODELS
from colsel_lint.plan.procedure import Procedure, Step
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.table.frames import to_pandas
from colsel_lint.table.table import Table

UNKNOWN_CANDIDATES = 10  # for the cost of a search whose size cannot be told
PROJECTIONS = 8  # of a sparse matrix, to tell copies of rows by
_PIPELINES = ("sklearn.pipeline", "imblearn.pipeline")


def study_of_estimator(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    scoring: Any = None,
    metric: str | None = None,
    groups: Any = None,
    time: Any = None,
    exposed: Mapping[str, Indices | None] | None = None,
    shuffled: bool = False,
    best_score: bool = False,
    declared: Sequence[float] | None = None,
    corrected: Sequence[str] = (),
    leaking: Sequence[str] = (),
    notes: Sequence[str] = (),
    seed: int = 0,
    progress: Progress | None = None,
) -> Study:
    """For an estimator, a matrix and folds, as a program holds them.

    `X` is the input of the whole estimator. `scoring` is a scorer or its name, and `metric` names one that has no name.
    `exposed` has the steps of a pipeline that were fitted before the split: on these rows, or with None on all.
    `shuffled` says that listed splits were drawn at random, so that they may be drawn again. `best_score` says that a
    search's own `best_score_` is reported. `declared` are the scores that the program got, and `corrected` says in
    words what has been corrected in `X` already.
    """
    X, y = _indexable(X), np.asarray(y).ravel()
    labels = np.unique(y) if is_classifier(estimator) else np.empty(0)
    names = getattr(X, "columns", None)
    data = Dataset(
        X=X,
        y=y,
        names=tuple(map(str, names)) if names is not None else tuple(f"x{index}" for index in range(X.shape[1])),
        classes=len(labels),
        numbers=np.arange(1, len(y) + 1),
        is_test=np.zeros(len(y), dtype=bool),
        groups=None if groups is None else pd.factorize(np.asarray(groups), sort=True)[0],
        time=None if time is None else pd.factorize(np.asarray(time), sort=True)[0].astype(float),
        copies=copy_groups(np.column_stack([_as_numbers(X), pd.factorize(y)[0]])),
    )
    cv = checked_folds(cv)
    procedure = read_estimator(estimator, None if best_score else cv or USUAL_FOLDS)
    workload, size = _workload(procedure, cv, data.groups, Size(len(y), len(data.names), data.classes))
    size = workload.affordable(size)
    if size.rows < len(y):
        notes = [*notes, f"on {size.rows:,} of {len(y):,} rows"]
        data = data.take(np.sort(np.random.default_rng(seed).choice(len(y), size.rows, replace=False)))
    positive = next((label for label in labels if label == 1), min(labels, key=lambda one: (y == one).sum(), default=1))
    scorer = _scorer(estimator, scoring, metric, data.classes, positive)
    study = _study(estimator, data, cv, scorer, workload, size, shuffled, seed, progress)
    steps = dict(study.candidates[0])
    seen: dict[Fault, ExposedStep] = {
        name: ExposedStep(type(steps[name]).__name__, (name,), "all" if rows is None else positions_among(data, rows))
        for name, rows in (exposed or {}).items()
    }
    return replace(
        study,
        pipelines=replace(study.pipelines, exposed=seen),
        unnested=best_score,
        declared=declared,
        corrected_already=tuple(corrected),
        leaking=tuple(leaking),
        notes=[*notes, *study.notes],
    )


def study_of_live(inputs: Inputs) -> Study:
    """For the `estimator` that `check` was given beside a table."""
    procedure, table, roles = inputs.procedure, inputs.table, inputs.roles
    live = procedure.live
    assert live
    if roles.target is None:
        raise CannotMeasure("no target was given")
    target = read_target(
        inputs.labels, roles.target, procedure, is_classifier=is_classifier(live.estimator), positive=roles.positive
    )
    groups = table.column(roles.group) if roles.group else None
    groups = groups if live.groups is None else _group_codes(live.groups, table)
    features = [name for name in table.columns if roles.role_of(name) == "feature"]
    workload, size = _workload(procedure, live.cv, groups, Size(table.rows, len(features), target.classes))
    size = workload.affordable(size)
    sampler = RowSampler(table=table, roles=roles, features=features, target=target, groups=groups, seed=inputs.seed)
    data, notes = sampler.draw(size.rows)

    # The estimator meets its user's own types and labels.
    frame = _own_rows(inputs, data.numbers)
    positions = {name: position for position, name in enumerate(table.columns)}
    X = _columns(frame, [positions[name] for name in features])
    own_y = np.asarray(_columns(frame, [positions[roles.target]]).to_numpy()[:, 0].tolist())
    positive = own_y[np.argmax(data.y == 1)]
    data = replace(data, X=X, y=own_y if target.classes else data.y, offset=None, event=None)

    scorer = _scorer(live.estimator, live.scoring, None, target.classes, positive)
    cv = live.cv if procedure.validation else None
    study = _study(live.estimator, data, cv, scorer, workload, size, False, inputs.seed, inputs.progress)
    ahead: dict[Fault, ExposedStep] = {
        index: ExposedStep(step.name, (step.key.partition("__")[0],))
        for index, step in enumerate(procedure.steps)
        if step.fit_on == "all" and step.spec.learns
    }
    return replace(
        study,
        pipelines=replace(study.pipelines, exposed=ahead),
        is_declared=procedure.validation is not None,
        unnested=live.cv is None and live.candidates != 1,
        notes=[*notes, *study.notes],
    )


def _study(
    estimator: Any,
    data: Dataset,
    cv: Any,
    scorer: Scorer,
    workload: Workload,
    size: Size,
    shuffled: bool,
    seed: int,
    progress: Progress | None,
) -> Study:
    estimator = _quiet_clone(estimator, seed)
    if cv is None and (searches := _searches(estimator)):  # the search's own folds and score are the declared ones
        search = searches[0]
        cv = checked_folds(search.cv) or USUAL_FOLDS
        search.set_params(scoring=scorer.function, refit=search.refit if callable(search.refit) else True)
    most_repeats = workload.affordable_repeats(size, MOST_REPEATS)
    kind = splitting_of(cv, estimator)[0]
    scheme, notes = given_scheme(cv, kind, data, shuffled=shuffled, most_repeats=most_repeats, seed=seed)
    return Study(
        data=data,
        pipelines=Pipelines([_steps(estimator)]),
        scorer=scorer,
        scheme=scheme,
        costs=Costs(corrected=workload.corrected(size), shuffled=workload.declared(size)),
        is_live=True,
        notes=notes,
        seed=seed,
        worker=Worker(progress),
    )


def _workload(procedure: Procedure, cv: Any, groups: Any, size: Size) -> tuple[Workload, Size]:
    assert procedure.live
    model = procedure.model or Step(spec=MODELS["other"], name="model", key="model", location=procedure.location)
    # Their costs are estimated as those of classes that a plan names.
    parts = [replace(part, path=part.name, parameters=part.params) for part in (*procedure.steps, model)]
    workload = Workload(parts, (), count_splits(cv, size.rows, groups), USUAL_FOLDS, nested=cv is not None, live=True)
    return workload, replace(size, candidates=procedure.live.candidates or UNKNOWN_CANDIDATES, frames=True)


def _scorer(estimator: Any, scoring: Any, metric: str | None, classes: int, positive: Any) -> Scorer:
    """The one that was asked for; or else the one that the estimator's own `score` uses."""
    model = _steps(estimator)[-1][1]
    owner = next(iter(_searches(estimator)), model if is_a(model, "LogisticRegressionCV") else None)
    if scoring is None and owner is not None and owner.scoring != "warn":
        scoring, refit = owner.scoring, owner.refit
        if isinstance(scoring, Mapping):
            metric = refit if refit in scoring else next(iter(scoring))
            scoring = scoring[metric]
        elif isinstance(scoring, list | tuple | set):
            scoring = refit if refit in scoring else sorted(scoring)[0]
    if callable(scoring):
        return own_scorer(scoring, metric)
    return named_scorer(scoring or ("accuracy" if classes else "r2"), estimator, classes, positive)


def _searches(estimator: Any) -> list[Any]:
    """The search objects in an estimator, outermost first."""
    return [part for part in parts_of(estimator) if search_space(part) is not None]


def _quiet_clone(estimator: Any, seed: int) -> Any:
    """Unseeded parts get the audit's seed, so that results repeat, and no part writes a cache or a log."""
    estimator = clone(estimator)
    for part in parts_of(estimator):
        if is_random(part) and part.random_state is None:
            part.random_state = seed
        elif hasattr(part, "get_params") and not isinstance(part, type):
            params = part.get_params(deep=False)
            if type(part).__module__.startswith("catboost"):
                part.set_params(allow_writing_files=False)
            if "random_state" in params and params["random_state"] is None:
                part.set_params(random_state=seed)
            if params.get("memory") is not None:
                part.set_params(memory=None)
    return estimator


def _steps(estimator: Any) -> Steps:
    if type(estimator).__module__ not in _PIPELINES or not hasattr(estimator, "steps"):
        return [("model", estimator)]
    return [(name, step) for name, step in estimator.steps if step is not None and not isinstance(step, str)]


def _group_codes(groups: Any, table: Table) -> Floats:
    """For the user's group labels, one for each row that is checked."""
    if len(groups) != table.total_rows:
        raise CannotMeasure(f"groups has {len(groups):,} labels for {table.total_rows:,} rows")
    codes = pd.factorize(np.asarray(groups), sort=True)[0][table.row_numbers() - 1]
    return np.where(codes < 0, np.nan, codes)


def _own_rows(inputs: Inputs, numbers: Indices) -> Any:
    """Of the user's pandas or Polars frame, or else of the table as it was read."""
    frame, table = inputs.frame, inputs.table
    if hasattr(frame, "collect_schema") and hasattr(frame, "collect"):
        frame = frame.collect()
    if hasattr(frame, "column_names") and hasattr(frame, "to_pandas"):
        frame = frame.to_pandas()
    is_frame = isinstance(frame, pd.DataFrame) or hasattr(frame, "with_columns")
    if is_frame and frame.shape == (table.total_rows, len(table.columns)):
        return take_rows(frame, numbers - 1)
    return to_pandas(table.take(numbers, table.columns), table.columns)


def _columns(frame: Any, positions: list[int]) -> Any:
    return frame.iloc[:, positions] if isinstance(frame, pd.DataFrame) else frame[:, positions]


def _indexable(X: Any) -> Any:
    if sparse.issparse(X):
        return X.tocsr()
    X = X if hasattr(X, "columns") else np.asarray(X)
    if len(X.shape) != 2:
        raise CannotMeasure("the features are not a table of rows and columns")
    return X


def _as_numbers(X: Any) -> Floats:
    """Equal for equal rows."""
    if sparse.issparse(X):
        return np.asarray(X @ np.random.default_rng(0).normal(size=(X.shape[1], PROJECTIONS)))
    frame = pd.DataFrame(X.to_numpy() if hasattr(X, "with_columns") else X)
    if all(dtype.kind in "fiub" for dtype in frame.dtypes):
        return frame.to_numpy(dtype=float, na_value=np.nan)
    return np.column_stack([pd.factorize(column)[0] for _, column in frame.items()]).astype(float)
