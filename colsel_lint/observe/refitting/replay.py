"""Sets up the corrected score of a run: clones of its estimators, to be fitted again inside its own folds."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from sklearn.metrics import accuracy_score, r2_score
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.validation import has_fit_parameter

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.facts.run_facts import AuditedScore
from colsel_lint.observe.following.gathering import as_frame, column_names, gather, gather_target, gather_vector
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.numbering import ColumnIds
from colsel_lint.observe.following.row_matching import NOT_FOUND, row_hashes
from colsel_lint.observe.following.row_sets import RowIds, are_among, overlaps, positions_in
from colsel_lint.observe.following.source_tables import SourceTables
from colsel_lint.observe.recording import matrices
from colsel_lint.observe.recording.recorded_calls import FitCall
from colsel_lint.observe.recording.snapshot import Snapshot
from colsel_lint.observe.refitting.clones import PLAN_ADVICE, require_library_code, unfitted_clone
from colsel_lint.observe.refitting.fit_arguments import PipelineWithFitArguments, with_fixed_rounds
from colsel_lint.observe.refitting.hand_encoding import recognise_encodings
from colsel_lint.observe.refitting.hand_filter import recognise_filter
from colsel_lint.observe.refitting.pipeline_rebuilder import PipelineRebuilder, RefitStep
from colsel_lint.observe.refitting.replay_folds import folds_for, original_rows
from colsel_lint.observe.scoring.scorers import scorer_of, signed_values
from colsel_lint.plan.workflow import Fit
from colsel_lint.stats.arrays import Indices
from colsel_lint.words import listing


@dataclass(frozen=True)
class LeakingStep:
    """A step of the replay's pipeline that the program fitted on test rows."""

    label: str  # as the user knows it
    rows: Indices | None = None  # that it saw; None for all
    fits: tuple[FitCall, ...] = ()  # empty for a step that was written by hand


class Replay:
    """Holds the arguments for `study_of_estimator`. Raises CannotMeasure if a step cannot be repeated.

    `traced` are the leaking steps that only the static trace shows.
    """

    def __init__(
        self, lineage: Lineage, tables: SourceTables, audited: AuditedScore, traced: Sequence[Fit], seed: int
    ) -> None:
        self._lineage = lineage
        self._audited = audited
        self._score = score = audited.score
        self._model, start = self._model_to_refit()
        self._by_hand = [fit for fit in traced if fit.saw_target]
        self._hand_step: RefitStep | None = None  # that repeats those, once it has been recognised
        self.notes = [f"{fit.name} stays as it was fitted" for fit in traced if not fit.saw_target]

        self.scoring = scorer_of(score)
        require_library_code(self.scoring, lineage.log.user_code, score.call.name)
        estimator = unfitted_clone(self._model, lineage.log.user_code)
        self.rows = original_rows(lineage, score)
        rebuilder = PipelineRebuilder(lineage, self.rows, audited.exposed, self._filter_among)
        self._chain = rebuilder.rebuild(start, drop_constants=self._model.entry.kind == "inference")
        self._columns = self._chain.input_columns()
        self._require_same_inputs_in_each_fold()
        self.notes += rebuilder.notes
        self.X, self.y = self._gather(self.rows)
        self.declared = signed_values(score) or self._scores_of_predictions()
        self.notes += self._notes_on_metric()

        steps = self._chain.as_steps(self._columns)
        if self._chain.takes_vector and not self._chain.branches:
            steps = [RefitStep(FunctionTransformer(np.ravel)), *steps]
        steps = [*self._undo_copies(), *self._undo_hand_step(tables), *steps]
        self.weights = self._gather_weights(estimator)
        self.groups = self._gather_groups()
        self.estimator, self.leaking_steps = self._assemble(steps, estimator)
        self.reports_best_score = audited.search is not None and audited.search is score.validation
        self.cv, notes_on_folds = folds_for(lineage, audited, self.rows, seed)
        self.notes += notes_on_folds

    def other_corrections(self) -> Iterator[str]:
        """Words for what is corrected here, and not by moving one of the `leaking_steps` into the folds."""
        audited = self._audited
        models = {fold.model for fold in self._score.folds}
        in_pipeline = {fit for step in self.leaking_steps.values() for fit in step.fits}
        if audited.has_copies:
            yield "with the copies removed and the rows split again"
        if not models.isdisjoint(audited.exposed):
            yield "with the scored rows left out of training"
        names = [fit.name for fit in audited.exposed if fit not in in_pipeline and fit not in models]
        if self._hand_step and all(step.fits for step in self.leaking_steps.values()):
            names.append(_label_of_traced(self._by_hand))
        yield from (f"with {name} fitted on the training rows only" for name in dict.fromkeys(names))
        if audited.search and not self.reports_best_score:
            yield "with the search nested"

    def _model_to_refit(self) -> tuple[FitCall, Snapshot]:
        """The fit to repeat, and the matrix that it starts from. A search is repeated in place of its winner's fit."""
        score, model, ids = self._score, self._score.model, self._lineage.ids
        if model.search is None or (score.validation and self._audited.search in (None, score.validation)):
            return model, model.X
        search = model.search.model
        if not score.validation:
            return search, search.X
        if set(ids[search.X].columns.tolist()) != set(ids[model.X].columns.tolist()):
            raise CannotMeasure("the search was made on other columns")
        return search, model.X

    def _require_same_inputs_in_each_fold(self) -> None:
        """A column that is made by hand inside each fold was kept only as the first fold made it."""
        ids, folds = self._lineage.ids, self._score.folds
        if len(folds) > 1 and not self._score.validation:
            first, second = folds[0].model.X, folds[1].model.X
            made_in_first = ids.by_origin(self._columns).get(first, self._columns[:0])
            if not np.isin(made_in_first, ids[second].columns).all():
                raise CannotMeasure("the program's own code makes columns inside each fold")

    def _gather(self, rows: RowIds) -> tuple[Any, Any]:
        """The input columns and the target. An array gets the names by which findings know its columns."""
        X = gather(self._lineage, rows, self._columns)
        if X is None:
            raise CannotMeasure("the columns before these steps were not kept for all rows")
        if isinstance(X, np.ndarray):
            X = as_frame(X).set_axis(column_names(self._lineage, self._columns), axis=1)
        return X, self._gather_target(rows)

    def _gather_target(self, rows: RowIds) -> Any:
        truths = [(fold.test, fold.truth) for fold in self._score.folds]
        if stopping := self._model.early_stopping:
            truths.append((self._lineage.ids[stopping.X].rows, stopping.X.target))
        y = gather_target(self._lineage, rows, self._score.model, truths)
        if y is None:
            raise CannotMeasure("the target was not seen on all rows, as one column")
        return y

    def _scores_of_predictions(self) -> tuple[float, ...]:
        """The accuracy or R² of the program's own predictions, where it scored them by hand."""
        values = []
        for fold in self._score.folds:
            positions = positions_in(fold.test, self.rows)
            if fold.predictions is None or fold.predictions.ndim != 1 or (positions == NOT_FOUND).any():
                return ()
            if fold.model.is_classifier and not np.isin(fold.predictions, self.y).all():  # a booster's probabilities
                return ()
            metric = accuracy_score if fold.model.is_classifier else r2_score
            values.append(metric(self.y[positions], fold.predictions))
        return tuple(values)

    def _notes_on_metric(self) -> list[str]:
        score = self._score
        if not score.values and not (score.validation and score.validation.scoring):
            return ["with the model's default metric, since the program's own was not seen"]
        return [score.postprocessing.note] if score.postprocessing and score.postprocessing.note else []

    def _undo_copies(self) -> list[RefitStep]:
        """Removes the copies that the program made by hand. Returns the step that makes them of training rows."""
        if not self._audited.has_copies:
            return []
        _, class_sizes = np.unique(self.y, return_counts=True)
        _, first_rows = np.unique(row_hashes(matrices.cells_of(self.X)), return_index=True)
        first_rows.sort()
        self.rows, self.X, self.y = self.rows[first_rows], matrices.take_rows(self.X, first_rows), self.y[first_rows]
        if find_spec("imblearn") is None:
            self.notes.append("without oversampling, which needs imbalanced-learn")
            return []
        from imblearn.over_sampling import RandomOverSampler

        ratio = class_sizes.min() / class_sizes.max() if len(class_sizes) == 2 else "auto"
        return [RefitStep(RandomOverSampler(sampling_strategy=ratio))]

    def _filter_among(self, chosen: ColumnIds, offered: ColumnIds) -> RefitStep | None:
        """For a filter that was written by hand and came after a library's step."""
        X, candidates = (gather(self._lineage, self.rows, columns) for columns in (chosen, offered))
        if X is None or candidates is None or as_frame(candidates) is None or self._hand_step:
            return None
        kept = self._recognise_filter(X, self._gather_target(self.rows), [as_frame(candidates)])
        return None if kept is None else self._hand_step

    def _recognise_filter(self, X: Any, y: Any, tables: Iterable[Any]) -> Any:
        """Sets the step that repeats the filter, and returns the columns that it chose from. None if there is none."""
        if {fit.role for fit in self._by_hand} != {"select"}:
            return None
        recognised = recognise_filter(X, y, tables, self._model.is_classifier)
        if recognised is None:
            return None
        candidates, selector = recognised
        self._hand_step = RefitStep(selector)
        self.notes.append(f"with a filter that keeps the best {X.shape[1]:,} columns")
        return candidates

    def _undo_hand_step(self, tables: SourceTables) -> list[RefitStep]:
        """Puts `X` back as it was before a supervised step written by hand, and returns the step that repeats it."""
        if not self._by_hand or self._hand_step:
            return []
        frame, before = as_frame(self.X), None
        if frame is not None and all(fit.role == "prepare" for fit in self._by_hand):
            encodings = recognise_encodings(frame, self.y, tables.frames_holding(self.rows))
            if encodings and len(encodings[1].formulas) >= len(self._by_hand):
                before, self._hand_step = encodings[0], RefitStep(encodings[1])
        elif frame is not None and not self._chain.branches:  # branches take their columns by position
            before = self._recognise_filter(frame, self.y, tables.frames_holding(self.rows))
        if self._hand_step is None:
            raise cannot_repeat(self._by_hand[0])
        self.X = before
        return [self._hand_step]

    def _gather_weights(self, estimator: Any) -> Any:
        options = self._model.options
        if options.unrepeatable:
            raise CannotMeasure(f"{self._model.name} was given {listing(options.unrepeatable)}, which is not repeated")
        if options.weights is None:
            return None
        models = dict.fromkeys([self._model, *(fold.model for fold in self._score.folds)])
        known = [(self._lineage.ids[model.X].rows, model.options.weights) for model in models]
        # Rows that no fold trains on need no weight. They do if the rows are split again.
        if not any(fit.resampled for fit in self._audited.exposed) and not self._audited.has_copies:
            known.append((self.rows, np.ones(len(self.rows))))
        weights = gather_vector(self.rows, known)
        if weights is None or not has_fit_parameter(estimator, "sample_weight"):
            raise CannotMeasure(f"the sample weights of {self._model.name} cannot be repeated")
        return weights.astype(float)

    def _gather_groups(self) -> Any:
        validation = self._score.validation
        if validation is None:
            return None
        return gather_vector(self.rows, [(self._lineage.ids[validation.model.X].rows, validation.groups)])

    def _assemble(self, steps: list[RefitStep], model: Any) -> tuple[Any, dict[str, LeakingStep]]:
        """The whole estimator, and its leaking steps by their names in it."""
        named = {f"step{number}": step for number, step in enumerate(steps)}
        transformers = [(name, step.estimator) for name, step in named.items()]
        has_sampler = any(hasattr(step.estimator, "fit_resample") for step in steps)
        arguments, stopping = dict(self._model.options.repeatable), self._model.early_stopping
        if stopping and not has_sampler and (stopping_rows := self._stopping_rows()):
            require_library_code(stopping.options, self._lineage.log.user_code, self._model.name)
            arguments |= stopping.options
            return PipelineWithFitArguments([*transformers, ("model", model)], arguments, stopping_rows), {}
        if stopping:
            stops = [fold.model.early_stopping or stopping for fold in self._score.folds]
            rounds = round(np.mean([stop.rounds for stop in stops]))
            model = with_fixed_rounds(model, rounds)
            self.notes.append(f"with the {rounds:,} rounds after which the program's early stopping ended")
        if arguments:
            model = PipelineWithFitArguments([("model", model)], arguments)
        if not steps:
            return model, {}
        pipeline_class = import_module("imblearn.pipeline").Pipeline if has_sampler else Pipeline
        return pipeline_class([*transformers, ("model", model)]), dict(self._leaking_steps(named))

    def _stopping_rows(self) -> tuple[Any, Any] | None:
        """The rows for early stopping, if the program set them aside from the training and the test rows."""
        assert self._model.early_stopping
        rows = self._lineage.ids[self._model.early_stopping.X].rows
        if len(self._score.folds) > 1 or self._hand_step or overlaps(rows, self.rows):
            return None
        try:
            return self._gather(rows)
        except CannotMeasure:
            return None

    def _leaking_steps(self, named: dict[str, RefitStep]) -> Iterator[tuple[str, LeakingStep]]:
        for name, step in named.items():
            if step is self._hand_step:
                yield name, LeakingStep(_label_of_traced(self._by_hand))
            # A loop fits the same step once for each fold, and a finding may blame any of those fits.
            repeated = {(fit.site, fit.name) for fit in step.repeats}
            fits = tuple(fit for fit in self._audited.exposed if (fit.site, fit.name) in repeated)
            if fits:
                is_seen = are_among(self.rows, self._lineage.ids[fits[-1].X].rows)
                label = listing(list(dict.fromkeys(map(_label, fits))))
                yield name, LeakingStep(label, None if is_seen.all() else np.flatnonzero(is_seen), fits)


def cannot_repeat(traced: Fit) -> CannotMeasure:
    return CannotMeasure(f"{traced.name} ({traced.location}) cannot be run again; {PLAN_ADVICE}")


def _label_of_traced(fits: Sequence[Fit]) -> str:
    return listing(list(dict.fromkeys(fit.name for fit in fits)))


def _label(fit: FitCall) -> str:
    return f"the choice by {fit.name}" if fit.entry.kind in ("model", "rank") else fit.name
