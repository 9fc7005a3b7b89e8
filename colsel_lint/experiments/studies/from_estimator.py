"""Makes the `Study` of a user's own estimator. The estimator is cloned for every fit, and never changed."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier

from colsel_lint.experiments.evaluation.estimator_traits import fit_parameters_for, parts_of
from colsel_lint.experiments.evaluation.holdout_scheme import MOST_REPEATS
from colsel_lint.experiments.evaluation.parallel import Progress, Worker
from colsel_lint.experiments.evaluation.pipelines import ExposedStep, Fault, Pipelines, Steps
from colsel_lint.experiments.evaluation.scorer import Scorer, named_scorer, own_scorer
from colsel_lint.experiments.evaluation.user_splits import UserSplits, count_splits, is_random, positions_among
from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.metrics import is_for_numbers
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.dataset import Dataset
from colsel_lint.experiments.rows.row_sample import RowSampler
from colsel_lint.experiments.rows.target_coding import read_target
from colsel_lint.experiments.rows.user_data import dataset_of_matrix, group_codes, with_users_types
from colsel_lint.experiments.studies.budget import Workload
from colsel_lint.experiments.studies.fit_costs import Size
from colsel_lint.experiments.studies.study import Costs, Study
from colsel_lint.plan.live.estimator import checked_folds, read_estimator, splitting_of
from colsel_lint.plan.live.objects import is_a, search_space
from colsel_lint.plan.methods.short_names import MODELS
from colsel_lint.plan.procedure import DEFAULT_FOLDS, Procedure, Step
from colsel_lint.stats.arrays import Indices

UNKNOWN_CANDIDATES = 10  # for the cost of a search whose size cannot be told
_PIPELINE_MODULES = ("sklearn.pipeline", "imblearn.pipeline")
_LIBRARIES_WITH_USUAL_SCORE = ("sklearn", "imblearn", "lightgbm", "xgboost", "catboost")
_SCORED_BY_DEVIANCE = ("PoissonRegressor", "GammaRegressor", "TweedieRegressor")


def study_of_live(inputs: Inputs) -> Study:
    """For the `estimator` that `check` was given beside a table."""
    procedure, table, roles = inputs.procedure, inputs.table, inputs.roles
    live = procedure.live
    assert live
    if roles.target is None:
        raise CannotMeasure("no target was given")
    predicts_classes = is_classifier(live.estimator)
    target = read_target(
        inputs.labels, roles.target, procedure, is_classifier=predicts_classes, positive=roles.positive
    )
    groups = table.column(roles.group) if roles.group else None
    if live.groups is not None:
        groups = group_codes(live.groups, table)
    features = [name for name in table.columns if roles.role_of(name) == "feature"]
    workload, size = _affordable(procedure, live.cv, groups, Size(table.rows, len(features), target.classes))
    sampler = RowSampler(table=table, roles=roles, features=features, target=target, groups=groups, seed=inputs.seed)
    coded, row_notes = sampler.draw(size.rows)
    data = with_users_types(coded, inputs, roles.target)

    positive = data.y[np.argmax(coded.y == 1)]
    scorer = _scorer(live.estimator, live.scoring, None, data, positive)
    cv = live.cv if procedure.validation else None
    study = _study(live.estimator, data, cv, scorer, workload, size, False, inputs.seed, inputs.progress)
    exposed: dict[Fault, ExposedStep] = {}
    for position, step in enumerate(procedure.steps):
        if step.fit_on == "all" and step.spec.learns:
            outermost_name = step.key.partition("__")[0]
            exposed[position] = ExposedStep(step.name, (outermost_name,))
    candidates = study.candidates
    if callable(live.scoring) and cv is not None:
        # The user's scorer may look at the raw columns or into the pipeline, so that is not taken apart.
        candidates = [[("model", _quiet_clone(live.estimator, inputs.seed))]]
    return replace(
        study,
        pipelines=Pipelines(candidates, exposed),
        is_declared=procedure.validation is not None,
        unnested=live.cv is None and live.candidates != 1,
        row_notes=row_notes,
    )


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
    weights: Any = None,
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
    """For an estimator, a matrix and folds, as a watched program holds them.

    Args:
        X: The input of the whole estimator. `y`, `groups`, `time` and `weights` have an entry for each of its rows.
        scoring: A scorer or its name.
        metric: The name for a scorer that has none.
        weights: The `sample_weight` of the model's fit. The score is not weighted.
        exposed: The steps of a pipeline that were fitted before the split: on these rows, or with None on all.
        shuffled: Listed splits were drawn at random, so they may be drawn again.
        best_score: A search's own `best_score_` is the reported score.
        declared: The scores that the program got.
        corrected: In words, what has been corrected in `X` already.
    """
    data = dataset_of_matrix(X, y, is_classifier(estimator), groups=groups, time=time, weights=weights)
    positive = _positive_label(data)
    cv = checked_folds(cv)
    procedure = read_estimator(estimator, None if best_score else cv or DEFAULT_FOLDS)
    workload, size = _affordable(procedure, cv, data.groups, Size(len(data), len(data.names), data.classes))
    row_notes = []
    if size.rows < len(data):
        row_notes.append(f"on {size.rows:,} of {len(data):,} rows")
        data = data.take(np.sort(np.random.default_rng(seed).choice(len(data), size.rows, replace=False)))

    scorer = _scorer(estimator, scoring, metric, data, positive)
    study = _study(estimator, data, cv, scorer, workload, size, shuffled, seed, progress)
    steps = dict(study.candidates[0])
    exposed_steps: dict[Fault, ExposedStep] = {}
    for name, rows in (exposed or {}).items():
        step = ExposedStep(type(steps[name]).__name__, (name,))
        exposed_steps[name] = step if rows is None else replace(step, rows=positions_among(data, rows))
    return replace(
        study,
        pipelines=Pipelines(study.candidates, exposed_steps),
        unnested=best_score,
        observed_scores=declared,
        earlier_corrections=tuple(corrected),
        leaking=tuple(leaking),
        row_notes=row_notes,
        notes=notes,
    )


def _study(
    estimator: Any,
    data: Dataset,
    cv: Any,
    scorer: Scorer,
    workload: Workload,
    size: Size,
    were_shuffled: bool,
    seed: int,
    progress: Progress | None,
) -> Study:
    estimator = _quiet_clone(estimator, seed)
    search = _outermost_search(estimator)
    if cv is None and search is not None:  # the search's own folds and score are the declared ones
        cv = checked_folds(search.cv) or DEFAULT_FOLDS
        search.set_params(scoring=scorer.function, refit=search.refit if callable(search.refit) else True)
    splits = UserSplits(
        cv=cv,
        kind=splitting_of(cv, estimator)[0],
        were_shuffled=were_shuffled,
        most_splits=workload.splits,
        most_repeats=workload.affordable_repeats(size, MOST_REPEATS),
        seed=seed,
    )
    scheme, notes = splits.scheme(data)
    steps = _steps_of(estimator)
    if data.weights is not None:
        is_weighted = "sample_weight" in fit_parameters_for(steps[-1][1], data, is_model=True)
        notes.append("with weights in the fits but not in the score" if is_weighted else "without the weights")
    return Study(
        data=data,
        pipelines=Pipelines([steps]),
        scorer=scorer,
        scheme=scheme,
        costs=Costs(corrected=workload.corrected(size), shuffled=workload.declared(size)),
        is_live=True,
        score_notes=notes,
        seed=seed,
        worker=Worker(progress),
    )


def _affordable(procedure: Procedure, cv: Any, groups: Any, size: Size) -> tuple[Workload, Size]:
    """The work of the replay and its size, after any cuts."""
    assert procedure.live
    model = procedure.model or Step(spec=MODELS["other"], name="model", key="model", location=procedure.location)
    # Their costs are estimated as those of classes that a plan names.
    steps = [replace(step, path=step.name, parameters=step.params) for step in (*procedure.steps, model)]
    size = replace(size, candidates=procedure.live.candidates or UNKNOWN_CANDIDATES, passes_frames=True)
    search = _outermost_search(procedure.live.estimator)
    splits = count_splits(checked_folds(search.cv) if cv is None and search is not None else cv, size.rows, groups)
    workload = Workload(steps, (), splits, DEFAULT_FOLDS, nested=cv is not None, is_live=True)
    workload = replace(workload, splits=workload.affordable_splits(size))
    return workload, workload.affordable_size(size)


def _positive_label(data: Dataset) -> Any:
    """1 or True if that is a class, and else the rarest class."""
    if not data.classes:
        return None
    labels, counts = np.unique(data.y, return_counts=True)
    return next((label for label in labels if label == 1), labels[counts.argmin()])


def _scorer(estimator: Any, scoring: Any, metric: str | None, data: Dataset, positive: Any) -> Scorer:
    """The one that was asked for; or else the one that `cross_val_score` would use."""
    model = _steps_of(estimator)[-1][1]
    search = _outermost_search(estimator)
    if scoring is None and (search is not None or is_a(model, "LogisticRegressionCV")):
        scoring, metric = _own_scoring(model if search is None else search, metric)
    if callable(scoring):
        return own_scorer(scoring, metric)
    if scoring is None:
        return _default_scorer(estimator, data.classes)
    if data.classes and is_for_numbers(scoring) and data.y.dtype.kind in "fiub":  # classes that are grades or counts
        return named_scorer(scoring, estimator, classes=0)
    return named_scorer(scoring, estimator, data.classes, positive)


def _own_scoring(search: Any, metric: str | None) -> tuple[Any, str | None]:
    """The scorer, or its name, by which an estimator with a `scoring` parameter is refitted; and the metric's name."""
    scoring, refit = search.scoring, search.refit
    if isinstance(scoring, Mapping):
        metric = refit if refit in scoring else next(iter(scoring))
        return scoring[metric], metric
    if isinstance(scoring, list | tuple | set):
        return refit if refit in scoring else min(scoring), metric
    return None if scoring == "warn" else scoring, metric  # LogisticRegressionCV's default while it changes


def _default_scorer(estimator: Any, classes: int) -> Scorer:
    """The estimator's own `score`. That is R² or accuracy, unless the model defines another."""
    model = estimator
    while hasattr(model, "steps") or search_space(model) is not None:
        model = model.steps[-1][1] if hasattr(model, "steps") else model.estimator
    if is_a(model, *_SCORED_BY_DEVIANCE):
        return Scorer("d2", _score_method)
    defined_in = getattr(getattr(type(model), "score", None), "__module__", "sklearn")
    if defined_in.partition(".")[0] not in _LIBRARIES_WITH_USUAL_SCORE:
        return Scorer("score", _score_method)
    return named_scorer("accuracy" if classes else "r2", estimator, classes)


def _score_method(model: Any, X: Any, y: Any) -> float:
    return float(model.score(X, y))


def _outermost_search(estimator: Any) -> Any:
    return next((part for part in parts_of(estimator) if search_space(part) is not None), None)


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


def _steps_of(estimator: Any) -> Steps:
    """A subclass of `Pipeline` may fit its steps in its own way, so it stays whole."""
    if type(estimator).__module__ not in _PIPELINE_MODULES or not hasattr(estimator, "steps"):
        return [("model", estimator)]
    return [(name, step) for name, step in estimator.steps if step is not None and not isinstance(step, str)]
