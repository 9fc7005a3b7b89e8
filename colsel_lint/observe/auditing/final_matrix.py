"""The matrix that reached the final model, as a frame for the table rules."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from colsel_lint.observe.auditing.dummies import join_dummies
from colsel_lint.observe.auditing.input_columns import columns_before_encoding
from colsel_lint.observe.following.gathering import as_frame, column_names, gather, gather_target, target_name
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.row_matching import NOT_FOUND
from colsel_lint.observe.following.row_sets import RowIds, are_among, positions_in, share_among, union
from colsel_lint.observe.recording.matrices import Positions, is_pandas
from colsel_lint.observe.recording.recorded_calls import FitCall
from colsel_lint.observe.scoring.copied_rows import is_oversampled
from colsel_lint.observe.scoring.run_scores import RunScore


class FinalModel(NamedTuple):
    fit: FitCall
    score: RunScore | None

    @property
    def last_step(self) -> FitCall:
        """The fit whose matrix reached the model itself. In a cross-validated pipeline it is that of the first fold."""
        validation = self.score.validation if self.score else None
        return validation.first_fit if validation and validation.first_fit else self.fit

    @property
    def is_matrix_hidden(self) -> bool:
        """Whether it ends a pipeline whose steps could be neither seen nor repeated."""
        validation = self.score.validation if self.score else None
        return bool(validation and validation.steps and not validation.first_fit)


@dataclass(frozen=True)
class FinalMatrix:
    frame: pd.DataFrame  # the training and the test rows in their original order, with the target
    rows: RowIds
    target: str | None
    is_test: NDArray[np.bool_]
    total_rows: int  # more than the frame has, if that is a sample

    def take(self, positions: Positions) -> "FinalMatrix":
        frame = self.frame.iloc[positions].reset_index(drop=True)
        return replace(self, frame=frame, rows=self.rows[positions], is_test=self.is_test[positions])


def find_final_model(lineage: Lineage, scores: Sequence[RunScore]) -> FinalModel | None:
    """The model of the last score, or else the last one fitted. Baselines that ignore their input do not count."""
    scores = [score for score in scores if not _is_baseline(score.model)]
    if scores:
        with_numbers = [score for score in scores if not score.is_bare_prediction]
        model = max(with_numbers or scores, key=lambda score: score.end).model
        of_model = (score for score in scores if score.model is model)
        return FinalModel(model, min(of_model, key=lambda one: share_among(one.folds[0].test, one.folds[0].train)))
    fits = lineage.log.calls_of(FitCall)
    models = [fit for fit in fits if fit.predicts and not fit.is_internal and not _is_baseline(fit)]
    supervised = [fit for fit in models if fit.y is not None]
    return FinalModel((supervised or models)[-1], None) if models else None


def _is_baseline(model: FitCall) -> bool:
    return model.name in ("DummyClassifier", "DummyRegressor")


class MatrixBuilder:
    def __init__(self, lineage: Lineage, final: FinalModel) -> None:
        self._lineage = lineage
        self._ids = lineage.ids
        self._model, self._score = final
        self._X = final.last_step.X
        # Only outside a cross-validation call are the test rows in a matrix of their own.
        self._fold = self._score.folds[0] if self._score and not self._score.validation else None
        self._train = self._ids.without_added(self._ids[self._model.X].rows)
        self._all_rows = union(self._train, self._ids.without_added(self._fold.test if self._fold else self._train))

    def build(self) -> FinalMatrix | None:
        """None if too little of it was kept. Rows that oversampling added are left out, since that has its own rule."""
        for columns in (columns_before_encoding(self._lineage, self._X), self._ids[self._X].columns):
            for rows in self._candidate_rows():
                values = gather(self._lineage, rows, columns, samples_only=True)
                features = None if values is None else as_frame(values)
                if features is not None:
                    features = features.set_axis(column_names(self._lineage, columns), axis=1)
                    matrix = self._in_original_order(self._with_target(features, rows))
                    return _without_copies(matrix) if self._score and is_oversampled(self._score) else matrix
        return None

    def _candidate_rows(self) -> Iterator[RowIds]:
        """The best first: all rows, then the sample of a large matrix before it was split, then the training rows."""
        yield self._all_rows
        for snapshot in self._lineage.log.snapshots:
            if snapshot.sample is not None and snapshot.rows >= self._X.rows:
                sampled = self._ids[snapshot].rows[snapshot.sample_rows]
                sampled = sampled[are_among(sampled, self._all_rows)]
                if len(sampled):
                    yield np.sort(sampled)
        yield union(self._ids.without_added(self._ids[self._X].rows))

    def _with_target(self, features: pd.DataFrame, rows: RowIds) -> FinalMatrix:
        model, fold = self._model, self._fold
        y = gather_target(self._lineage, rows, model, [(fold.test, fold.truth)] if fold else [])
        if y is None and model.y is not None:  # the test rows came without a target
            is_train = are_among(rows, self._ids[model.X].rows)
            features, rows = features[is_train], rows[is_train]
            y = gather_target(self._lineage, rows, model)
        frame = features.reset_index(drop=True)
        if model.entry.method != "ols":  # for least squares, a full set of dummies is a fault to report
            frame = join_dummies(frame, self._lineage.log.dummy_names)
        target = None
        if y is not None:
            target = target_name(self._lineage, model) or "target"
            if target in features.columns:
                target = f"{target} (the target)"
            frame = pd.concat([frame, pd.Series(y, name=target)], axis=1)
        is_test = ~are_among(rows, fold.train) if fold else np.zeros(len(rows), dtype=bool)
        return FinalMatrix(frame, rows, target, is_test, len(self._all_rows if is_test.any() else self._train))

    def _in_original_order(self, matrix: FinalMatrix) -> FinalMatrix:
        """Rows that the program shuffled by itself still have their original places in a pandas index."""
        places = np.zeros(len(matrix.rows), dtype=np.int64)
        has_place = np.zeros(len(matrix.rows), dtype=bool)
        for snapshot in filter(None, (self._X, self._fold.scored if self._fold else None)):
            source = self._ids.before_transforms(snapshot)
            if source.index is None or source.index.dtype.kind not in "iuM" or not is_pandas(source.copy):
                return matrix
            positions = positions_in(matrix.rows, self._ids[source].rows)
            is_found = positions != NOT_FOUND
            places[is_found] = source.index.values.astype(np.int64)[positions[is_found]]
            has_place |= is_found
        if has_place.all() and pd.Index(places).is_unique:
            return matrix.take(np.argsort(places))
        return matrix


def _without_copies(matrix: FinalMatrix) -> FinalMatrix:
    is_copy = matrix.frame.duplicated().to_numpy()
    return replace(matrix.take(np.flatnonzero(~is_copy)), total_rows=matrix.total_rows - int(is_copy.sum()))
