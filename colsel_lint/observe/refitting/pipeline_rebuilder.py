"""Builds unfitted steps that do what the program did to make the matrix of a model."""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.feature_selection import SelectFromModel, SelectKBest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.following.column_choices import ColumnChoice
from colsel_lint.observe.following.gathering import gather
from colsel_lint.observe.following.lineage import Lineage
from colsel_lint.observe.following.numbering import ColumnIds
from colsel_lint.observe.following.row_sets import RowIds, are_among, is_subset
from colsel_lint.observe.recording.matrices import cells_of, is_pandas
from colsel_lint.observe.recording.recorded_calls import FitCall, TransformCall
from colsel_lint.observe.recording.snapshot import Snapshot
from colsel_lint.observe.refitting.adapters import FeaturesOnly, restore_layout
from colsel_lint.observe.refitting.clones import unfitted_clone

SMALLEST_COEFFICIENT = 1e-12  # that does not count as zero
# pandas divides a variance by n − 1 and scikit-learn by n. From 25 rows on, the results differ by less than this.
SCALING_TOLERANCE = 0.021
# What programs commonly do by hand to all the columns that they have chosen.
_RESCALERS = (
    StandardScaler(),
    MinMaxScaler(),
    FunctionTransformer(np.log1p),
    FunctionTransformer(np.log),
    FunctionTransformer(np.sqrt),
)


@dataclass
class RefitStep:
    estimator: Any
    repeats: tuple[FitCall, ...] = ()  # the program's fits that it stands for


@dataclass
class StepChain:
    """Steps in a row. They start from `columns`, whose values were kept, or from the joined outputs of `branches`."""

    columns: ColumnIds = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    takes_vector: bool = False  # the first step takes its one column as a vector, as a text vectorizer does
    branches: list[StepChain] = field(default_factory=list)
    steps: list[RefitStep] = field(default_factory=list)

    def input_columns(self) -> ColumnIds:
        with_repeats = np.concatenate([self.columns, *(branch.input_columns() for branch in self.branches)])
        return np.array(list(dict.fromkeys(with_repeats.tolist())), dtype=np.int64)

    def as_steps(self, inputs: ColumnIds) -> list[RefitStep]:
        """For a matrix that holds these columns. The branches become one ColumnTransformer."""
        if not self.branches:
            return self.steps
        position_of = {column: position for position, column in enumerate(inputs.tolist())}
        transformers, repeated = [], []
        for number, branch in enumerate(self.branches):
            steps = branch.as_steps(inputs)
            if any(hasattr(step.estimator, "fit_resample") for step in steps):
                raise CannotMeasure("rows were resampled for only some of the columns")
            columns = inputs if branch.branches else branch.columns
            positions = [position_of[column] for column in columns.tolist()]
            transformer = make_pipeline(*(step.estimator for step in steps)) if steps else "passthrough"
            transformers.append((f"part{number}", transformer, positions[0] if branch.takes_vector else positions))
            repeated += [fit for step in steps for fit in step.repeats]
        return [RefitStep(ColumnTransformer(transformers), tuple(repeated)), *self.steps]


# Is given some columns and those that they were taken from. It returns the step that chooses them, if it knows one.
FilterFinder = Callable[[ColumnIds, ColumnIds], RefitStep | None]


class PipelineRebuilder:
    """Works backwards from a model's matrix. `rows` will be split into folds, and `exposed` fits saw test rows."""

    def __init__(self, lineage: Lineage, rows: RowIds, exposed: Collection[FitCall], find_filter: FilterFinder) -> None:
        self._find_filter = find_filter
        self.notes: list[str] = []  # on how the steps differ from the program's
        self._lineage = lineage
        self._ids = lineage.ids
        self._rows = rows
        self._exposed = set(exposed)
        self._unplaced_samplers: list[FitCall] = []
        self._ignored_columns: ColumnIds = np.zeros(0, dtype=np.int64)

    def rebuild(self, matrix: Snapshot, drop_constants: bool = False) -> StepChain:
        """`drop_constants` is for statsmodels, whose intercept is a column."""
        upstream = self._lineage.upstream(matrix)
        self._unplaced_samplers = [fit for fit in upstream if fit.resampled]
        if drop_constants:
            self._ignored_columns = self._ids[matrix].columns[matrix.constant_columns]
        chain = self._chain_to(matrix)
        repeated_sites = {fit.site for step in chain.as_steps(chain.input_columns()) for fit in step.repeats}
        for fit in (*self._unplaced_samplers, *self._exposed):
            if fit in upstream and fit.site not in repeated_sites:
                raise CannotMeasure(f"the program's own code comes between {fit.name} and the model")
        return chain

    def _chain_to(self, matrix: Snapshot) -> StepChain:
        """Each sampler is placed at the first matrix that has the columns which it was given."""
        chain = self._chain_to_columns(matrix)
        columns = set(self._ids[matrix].columns.tolist())
        for sampler in list(self._unplaced_samplers):
            if set(self._ids[sampler.X].columns.tolist()) == columns:
                self._unplaced_samplers.remove(sampler)
                chain.steps.append(self._step_for(sampler))
        return chain

    def _chain_to_columns(self, matrix: Snapshot) -> StepChain:
        ids = self._ids[matrix]
        if ids.made_by and self._must_repeat(ids.made_by):
            return self._chain_through_transform(ids.made_by, taken=ids.columns)
        branches, branch_outputs = [], []
        remaining = ids.columns[~np.isin(ids.columns, self._ignored_columns)]
        for choice in self._lineage.choices(matrix):
            if self._learns_from_rows(choice.fit):
                is_chosen = np.isin(ids.variables, list(choice.variables))
                branches.append(self._chain_through_choice(choice, matrix, ids.columns[is_chosen]))
                remaining = remaining[~np.isin(remaining, ids.columns[is_chosen])]
        for origin in self._ids.by_origin(remaining):
            transform, outputs = self._ids[origin].made_by, self._ids[origin].columns
            if transform and self._must_repeat(transform) and np.isin(outputs, remaining).any():
                branches.append(self._chain_through_transform(transform, taken=outputs[np.isin(outputs, ids.columns)]))
                branch_outputs.append(outputs)
                remaining = remaining[~np.isin(remaining, outputs)]
        if len(remaining):
            branches.append(StepChain(remaining, takes_vector=matrix.is_vector and not branches))
        if len(branches) == 1:
            return branches[0]
        joined = np.concatenate([*branch_outputs, remaining])
        keeps_layout = np.array_equal(np.sort(joined), np.sort(ids.columns))  # not so after a choice of columns
        return StepChain(branches=branches, steps=[_layout_step(matrix, ids.columns, joined)] if keeps_layout else [])

    def _chain_through_transform(self, transform: TransformCall, taken: ColumnIds) -> StepChain:
        """`taken` are those of its output columns that the program went on with."""
        chain = self._chain_to(transform.X)
        chain.steps.append(self._step_for(transform.fit))
        outputs = self._ids[transform.output].columns
        if len(taken) < len(outputs):
            hand_filter = self._find_filter(taken, outputs)
            if hand_filter is None:
                raise CannotMeasure(f"the program's own code picks among the columns that {transform.name} gives")
            chain.steps.append(hand_filter)
        return chain

    def _chain_through_choice(self, choice: ColumnChoice, matrix: Snapshot, chosen: ColumnIds) -> StepChain:
        fit = choice.fit
        if choice.is_narrowed:
            raise CannotMeasure(f"the program's own code drops some of the columns that {fit.name} chose")
        scaler = None
        if not np.isin(chosen, self._ids[fit.X].columns).all() and not self._is_unscaled_input(fit, chosen):
            scaler = self._scaler_by_hand(matrix, chosen, fit.X)
            if scaler is None:
                raise CannotMeasure(f"the program's own code changes the columns that {fit.name} chose")
        chain = self._chain_to(fit.X)
        estimator = unfitted_clone(fit, self._lineage.log.user_code)
        chain.steps.append(RefitStep(_selector_of_best(estimator, choice) if choice.by_ranking else estimator, (fit,)))
        if scaler is not None:
            chain.steps.append(RefitStep(scaler))
        return chain

    def _is_unscaled_input(self, chooser: FitCall, chosen: ColumnIds) -> bool:
        """Whether the program scaled its columns only to choose among them, and went on with the unscaled ones."""
        scaling = self._ids[chooser.X].made_by
        if scaling is None or scaling.fit.entry.method != "standardize":
            return False
        if not np.isin(chosen, self._ids[scaling.X].columns).all():
            return False
        self.notes.append(f"the columns stay as {scaling.name} scaled them for {chooser.name}")
        return True

    def _scaler_by_hand(self, matrix: Snapshot, scaled: ColumnIds, source: Snapshot) -> Any:
        """The step that turns columns of `source` into these, on the rows of the matrix or of one that holds it."""
        source_ids, ids = self._ids[source], self._ids[matrix]
        column_of = dict(zip(source_ids.variables.tolist(), source_ids.columns.tolist(), strict=True))
        unscaled = np.array([column_of[variable] for variable in ids.variables[np.isin(ids.columns, scaled)].tolist()])
        for holder in filter(None, (matrix, ids.parent)):
            before, after = (gather(self._lineage, self._ids[holder].rows, one) for one in (unscaled, scaled))
            if before is None or after is None:
                continue
            for rescaler in _RESCALERS:
                expected = clone(rescaler).fit_transform(cells_of(before))
                if np.allclose(expected, cells_of(after), rtol=SCALING_TOLERANCE, atol=1e-4, equal_nan=True):
                    return clone(rescaler)
        return None

    def _learns_from_rows(self, fit: FitCall) -> bool:
        return fit.entry.kind != "stateless" and bool(are_among(self._rows, self._ids[fit.X].rows).any())

    def _must_repeat(self, transform: TransformCall) -> bool:
        """A step's output is kept as it was if all rows went through it, and nothing in it depends on the split."""
        fit = transform.fit
        if fit in self._exposed or not self._exposed.isdisjoint(self._lineage.upstream(transform.X)):
            return True
        depends_on_split = self._learns_from_rows(fit) and fit.spec is not None
        return depends_on_split or not is_subset(self._rows, self._ids[transform.output].rows)

    def _step_for(self, fit: FitCall) -> RefitStep:
        estimator = unfitted_clone(fit, self._lineage.log.user_code)
        transforms_target = type(estimator).__module__.startswith("sklearn.cross_decomposition")
        return RefitStep(FeaturesOnly(estimator) if transforms_target else estimator, (fit,))


def _layout_step(matrix: Snapshot, columns: ColumnIds, joined: ColumnIds) -> RefitStep:
    """From the `joined` outputs of the branches to the `columns` of the matrix."""
    position_of = {column: position for position, column in enumerate(joined.tolist())}
    frame: Any = matrix.copy
    dtypes = frame.dtypes.items() if is_pandas(frame) and matrix.names else ()
    layout = {
        "order": [position_of[column] for column in columns.tolist()],
        "names": list(matrix.names) if matrix.names else None,
        "categories": {str(name): dtype for name, dtype in dtypes if dtype.name == "category"},
    }
    return RefitStep(FunctionTransformer(restore_layout, kw_args=layout))


def _selector_of_best(ranker: Any, choice: ColumnChoice) -> Any:
    """A selector that keeps as many columns as the program took from a ranking, or all with a coefficient."""
    count, fit = len(choice.variables), choice.fit
    if isinstance(ranker, partial):
        return SelectKBest(ranker if ranker.keywords else ranker.func, k=count)
    if fit.importance_name == "scores_":
        return SelectKBest(ranker.score_func, k=count)
    if fit.importance_name == "coef_" and fit.importance is not None and np.count_nonzero(fit.importance) == count:
        return SelectFromModel(ranker, threshold=SMALLEST_COEFFICIENT)
    return SelectFromModel(ranker, max_features=count, threshold=-np.inf)
