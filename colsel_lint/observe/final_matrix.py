"""The matrix that reached the final model, as a frame for the table rules."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from colsel_lint.observe.dummies import join_dummies
from colsel_lint.observe.following.gathering import Columns, as_frame, gather, gather_target, names_of, target_name
from colsel_lint.observe.following.identities import Ids
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.events import FitCall, Transformed
from colsel_lint.observe.recording.snapshot import Snapshot
from colsel_lint.observe.scoring.oversampling import is_oversampled
from colsel_lint.observe.scoring.run_scores import Fold, RunScore

# These make features as the program's own code would, so what they give is judged.
_FEATURE_MAKERS = (
    "sklearn.preprocessing._function_transformer",
    "feature_engine.creation",
    "feature_engine.timeseries",
)


@dataclass(frozen=True)
class FinalMatrix:
    model: FitCall
    frame: Any  # the training and the scored rows in their first order, with the target last
    target: str | None
    is_scored: Any  # a mask over the rows
    total_rows: int  # more than the frame has, if that is a sample


def frame_sha256(frame: Any) -> str:
    """Of the names, and of pandas' hash of each row."""
    import pandas as pd

    rows = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return hashlib.sha256(repr(list(frame.columns)).encode() + rows.tobytes()).hexdigest()


def final_model(lineage: Lineage, scores: Sequence[RunScore]) -> tuple[FitCall, RunScore | None] | None:
    """The model of the last score, or else the last one fitted. Baselines that ignore their input do not count."""

    def counts(model: FitCall) -> bool:
        return not model.name.startswith("Dummy")

    scored = [score for score in scores if counts(score.folds[0].model)]
    if scored:
        last = max(scored, key=lambda score: (not score.is_unscored, score.time))
        model = last.folds[0].model
        same = [score for score in scored if score.folds[0].model is model]
        score = min(same, key=lambda one: lineage.ids.share(one.folds[0].test, one.folds[0].train))
        return model, score
    models = [fit for fit in lineage.log.of_type(FitCall) if fit.predicts and counts(fit) and not fit.inner]
    candidates = [fit for fit in models if fit.y is not None] or models
    return (candidates[-1], None) if candidates else None


def final_matrix(lineage: Lineage, model: FitCall, score: RunScore | None) -> FinalMatrix | None:
    """None if too little of it was kept. Rows that oversampling added are left out, since that has its own rule."""
    validation = score.validation if score else None
    reached = validation.first_fit if validation and validation.first_fit else model
    fold = score.folds[0] if score and not validation else None
    for columns_of in (_before_encoding, _as_they_are):
        for rows in _row_sets(lineage, model, reached, fold):
            parts = _parts(lineage, reached, fold, rows, columns_of)
            if parts is not None:
                matrix = _joined(lineage, reached, model, fold, parts)
                return _without_copies(matrix) if score and is_oversampled(score) else matrix
    return None


def _without_copies(matrix: FinalMatrix) -> FinalMatrix:
    is_first = ~matrix.frame.duplicated().to_numpy()
    frame, total = matrix.frame[is_first].reset_index(drop=True), matrix.total_rows - int((~is_first).sum())
    return replace(matrix, frame=frame, is_scored=matrix.is_scored[is_first], total_rows=total)


def _before_encoding(lineage: Lineage, snapshot: Snapshot) -> Columns:
    """The columns, with those that a library scaled, imputed or encoded put back as the program had them.

    An equation then has the program's own units, and dummies or powers of one column are not taken for copies.
    """
    found: dict[int, None] = {}

    def add(column: int) -> None:
        origin, position = lineage.ids.origin(column)
        made_by = lineage.ids[origin].made_by
        if made_by is None or not _only_encodes(made_by):
            found[column] = None
        elif made_by not in visited:
            given = lineage.ids[made_by.X]
            sources = given.columns[given.variables == lineage.ids[origin].variables[position]]
            if not len(sources):
                visited.add(made_by)
                sources = given.columns if made_by.fit.used is None else given.columns[made_by.fit.used]
            for source in sources.tolist():
                add(source)

    visited: set[Transformed] = set()
    for column in lineage.ids[snapshot].columns.tolist():
        add(column)
    return np.array(list(found), dtype=np.int64)


def source_names(lineage: Lineage, model: FitCall) -> list[str]:
    """The names of the columns that the steps behind a model start from."""
    matrices_seen = [model.X, *(fit.X for fit in lineage.behind(model.X))]
    columns = np.unique(np.concatenate([_before_encoding(lineage, matrix) for matrix in matrices_seen]))
    own = [column for column in columns.tolist() if lineage.ids[lineage.ids.origin(column)[0]].made_by is None]
    return names_of(lineage, np.array(own, dtype=np.int64))


def _only_encodes(event: Transformed) -> bool:
    blueprint = event.fit.blueprint
    if blueprint is None or event.fit.entry.method == "pca":
        return False
    return not getattr(blueprint.maker, "__module__", "").startswith(_FEATURE_MAKERS)


def _as_they_are(lineage: Lineage, snapshot: Snapshot) -> Columns:
    return lineage.ids[snapshot].columns


def _row_sets(lineage: Lineage, model: FitCall, reached: FitCall, fold: Fold | None) -> Iterator[Ids]:
    """Which rows to judge, best first: all, the sample of a matrix before it was split, or the model's own."""
    ids = lineage.ids
    own = ids.without_added(ids[model.X].rows)
    every = ids.union(own, ids.without_added(fold.test)) if fold else ids.union(own)
    yield every
    for snapshot in lineage.log.snapshots:
        if snapshot.sample is not None and snapshot.rows >= reached.X.rows:
            sampled = ids[snapshot].rows[snapshot.sample_rows]
            if len(rows := sampled[ids.are_among(sampled, every)]):
                yield np.sort(rows)
    yield ids.union(ids.without_added(ids[reached.X].rows))


def _parts(lineage: Lineage, reached: FitCall, fold: Fold | None, rows: Ids, columns_of: Any) -> Any:
    """The frame for these rows, their numbers and the columns'. Scored rows may have their own copy of each column."""
    import pandas as pd

    columns = columns_of(lineage, reached.X)
    groups = [(rows, columns)]
    if fold and fold.scored:
        is_own = lineage.ids.are_among(rows, fold.train)
        scored_columns = columns_of(lineage, fold.scored)
        are_alike = _encoded(lineage, fold.scored, scored_columns) == _encoded(lineage, reached.X, columns)
        is_mixed = is_own.any() and not is_own.all()
        if is_mixed and are_alike and gather(lineage, rows, columns, samples_only=True) is None:
            groups = [(rows[is_own], columns), (rows[~is_own], scored_columns)]
    frames = []
    for some_rows, some_columns in groups:
        values = gather(lineage, some_rows, some_columns, samples_only=True)
        frame = None if values is None else as_frame(values)
        if frame is None:
            return None
        frames.append(frame.set_axis(some_rows).set_axis(range(len(columns)), axis=1))
    return (frames[0] if len(frames) == 1 else pd.concat(frames).sort_index()), rows, columns


def _encoded(lineage: Lineage, snapshot: Snapshot, columns: Columns) -> list[bool]:
    """Which of these columns the matrix holds only in another form."""
    return list(~np.isin(columns, lineage.ids[snapshot].columns))


def _joined(lineage: Lineage, reached: FitCall, model: FitCall, fold: Fold | None, parts: Any) -> FinalMatrix:
    frame, rows, columns = parts
    ids = lineage.ids
    truths = [(fold.test, fold.truth)] if fold else []
    y = gather_target(lineage, rows, model, truths)
    if y is None and model.y is not None:  # the scored rows came with no target
        is_own = ids.are_among(rows, ids[model.X].rows)
        frame, rows = frame[is_own], rows[is_own]
        y = gather_target(lineage, rows, model)
    names = names_of(lineage, columns)
    frame = frame.set_axis(names, axis=1).reset_index(drop=True)
    if model.entry.method != "ols":  # which a full set of dummies does harm
        frame = join_dummies(frame, lineage.log.dummies)
    target = None
    if y is not None:
        target = target_name(lineage, model) or "target"
        target = f"{target} (the target)" if target in names else target
        frame = frame.assign(**{target: y})
    is_scored = ~ids.are_among(rows, fold.train) if fold else np.zeros(len(rows), dtype=bool)
    order = _first_order(lineage, rows, reached.X, fold)
    if order is not None:
        frame, is_scored = frame.iloc[order].reset_index(drop=True), is_scored[order]
    own = ids.without_added(ids[model.X].rows)
    total = len(ids.union(own, ids.without_added(fold.test))) if fold and is_scored.any() else len(own)
    return FinalMatrix(model, frame, target, is_scored, total)


def _first_order(lineage: Lineage, rows: Ids, X: Snapshot, fold: Fold | None) -> Any:
    """Rows that the program shuffled by itself still have their places in a pandas index. None if there is none."""
    places = np.full(len(rows), -1)
    for snapshot in (X, fold.scored) if fold and fold.scored else (X,):
        while made_by := lineage.ids[snapshot].made_by:
            snapshot = made_by.X
        if snapshot.index is None or snapshot.index.dtype.kind not in "iuM" or not matrices.is_pandas(snapshot.copy):
            return None
        found = lineage.ids.positions(rows, lineage.ids[snapshot].rows)
        labels = snapshot.index.values.astype(np.int64)
        places = np.where(found >= 0, labels[found], places)
    is_complete = (places != -1).all() and len(np.unique(places)) == len(places)
    return np.argsort(places) if is_complete else None
