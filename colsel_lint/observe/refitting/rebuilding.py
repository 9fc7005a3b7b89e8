"""Builds an unfitted pipeline that does what the program did to make the matrix of a model."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.observe.following.gathering import Columns
from colsel_lint.observe.following.identities import Ids
from colsel_lint.observe.following.lineage import ColumnChoice, Lineage
from colsel_lint.observe.recording.events import FitCall, Transformed
from colsel_lint.observe.recording.sites import OwnCode
from colsel_lint.observe.recording.snapshot import Snapshot

_ANY_WEIGHT = 1e-12  # a coefficient above it is not zero


@dataclass
class RefitStep:
    estimator: Any
    fits: tuple[FitCall, ...]  # that it repeats


@dataclass
class Chain:
    """Steps in a row, from columns whose values were kept. With branches, the steps follow their joined outputs."""

    columns: Columns = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    is_flat: bool = False  # the first step takes one column as a vector, as a text vectorizer does
    branches: list["Chain"] = field(default_factory=list)
    stages: list[RefitStep] = field(default_factory=list)

    def sources(self) -> Columns:
        every = np.concatenate([self.columns, *(branch.sources() for branch in self.branches)])
        return np.array(list(dict.fromkeys(every.tolist())), dtype=np.int64)

    def flattened(self, sources: Columns) -> list[RefitStep]:
        """All the stages, for a matrix that holds these columns."""
        if not self.branches:
            return self.stages
        from sklearn.compose import ColumnTransformer
        from sklearn.pipeline import make_pipeline

        position = {column: index for index, column in enumerate(sources.tolist())}
        transformers, fits = [], []
        for index, branch in enumerate(self.branches):
            stages = branch.flattened(sources)
            if any(hasattr(stage.estimator, "fit_resample") for stage in stages):
                raise CannotMeasure("rows were resampled for only some of the columns")
            taken = [position[column] for column in (sources if branch.branches else branch.columns).tolist()]
            steps = make_pipeline(*(stage.estimator for stage in stages)) if stages else "passthrough"
            transformers.append((f"part{index}", steps, taken[0] if branch.is_flat else taken))
            fits += [fit for stage in stages for fit in stage.fits]
        return [RefitStep(ColumnTransformer(transformers), tuple(fits)), *self.stages]


class Rebuilder:
    """`rows` will be split into folds. `exposed` are the fits that saw held-out rows."""

    def __init__(self, lineage: Lineage, rows: Ids, exposed: Collection[FitCall]) -> None:
        self._lineage, self._ids, self._rows, self._exposed = lineage, lineage.ids, rows, set(exposed)
        self._samplers: list[FitCall] = []
        self.notes: list[str] = []

    def chain_to(self, matrix: Snapshot) -> Chain:
        self._samplers = [fit for fit in self._lineage.behind(matrix) if fit.output]
        chain = self._chain(matrix)
        repeated = {fit for stage in chain.flattened(chain.sources()) for fit in stage.fits}
        lines = {fit.site for fit in repeated}
        behind = self._lineage.behind(matrix)
        for fit in (*self._samplers, *self._exposed):
            if fit.site not in lines and fit in behind:
                raise CannotMeasure(f"the program's own code comes between {fit.name} and the model")
        return chain

    def _chain(self, matrix: Snapshot) -> Chain:
        chain = self._chain_of_columns(matrix)
        columns = set(self._ids[matrix].columns.tolist())
        for sampler in list(self._samplers):
            if set(self._ids[sampler.X].columns.tolist()) == columns:
                self._samplers.remove(sampler)
                chain.stages.append(self._stage(sampler))
        return chain

    def _chain_of_columns(self, matrix: Snapshot) -> Chain:
        identity = self._ids[matrix]
        if identity.made_by and self._must_repeat(identity.made_by):
            return self._through(identity.made_by)
        branches, rest = [], identity.columns
        for choice in self._lineage.choices(matrix):
            if self._learns_from_rows(choice.fit):
                chosen = identity.columns[np.isin(identity.variables, list(choice.variables))]
                branches.append(self._through_choice(choice, chosen))
                rest = rest[~np.isin(rest, chosen)]
        for origin in self._ids.origins(rest):
            made_by, outputs = self._ids[origin].made_by, self._ids[origin].columns
            if made_by and self._must_repeat(made_by) and np.isin(outputs, rest).any():
                if not np.isin(outputs, identity.columns).all():
                    raise CannotMeasure(f"the program's own code picks among the columns that {made_by.name} gives")
                branches.append(self._through(made_by))
                rest = rest[~np.isin(rest, outputs)]
        if len(rest):
            branches.append(Chain(rest, is_flat=matrix.is_flat and not branches))
        return branches[0] if len(branches) == 1 else Chain(branches=branches)

    def _through(self, event: Transformed) -> Chain:
        chain = self._chain(event.X)
        chain.stages.append(self._stage(event.fit))
        return chain

    def _through_choice(self, choice: ColumnChoice, chosen: Columns) -> Chain:
        fit = choice.fit
        offered = self._ids[fit.X]
        if choice.is_narrowed:
            raise CannotMeasure(f"the program's own code drops some of the columns that {fit.name} chose")
        if not np.isin(chosen, offered.columns).all():
            scaling = offered.made_by
            is_scaled = scaling is not None and scaling.fit.entry.method == "standardize"
            if not (scaling and is_scaled and np.isin(chosen, self._ids[scaling.X].columns).all()):
                raise CannotMeasure(f"the program's own code changes the columns that {fit.name} chose")
            self.notes.append(f"the columns stay as {scaling.name} scaled them for {fit.name}")
        chain = self._chain(fit.X)
        stage = self._stage(fit)
        chain.stages.append(RefitStep(_best_columns(stage.estimator, choice), (fit,)) if choice.by_ranking else stage)
        return chain

    def _learns_from_rows(self, fit: FitCall) -> bool:
        return fit.entry.kind != "stateless" and bool(self._ids.are_among(self._rows, self._ids[fit.X].rows).any())

    def _must_repeat(self, event: Transformed) -> bool:
        """A step is left as it was if all rows went through it, and nothing that it gave depends on the split."""
        if event.fit in self._exposed or not self._exposed.isdisjoint(self._lineage.behind(event.X)):
            return True
        is_learnt = self._learns_from_rows(event.fit) and event.fit.blueprint is not None
        return is_learnt or self._ids.share(self._rows, self._ids[event.output].rows) < 1

    def _stage(self, fit: FitCall) -> RefitStep:
        return RefitStep(unfitted(fit, self._lineage.log.own_code), (fit,))


def _best_columns(ranker: Any, choice: ColumnChoice) -> Any:
    """A selector that keeps as many columns as the program took from a ranking, or all whose weight is not zero."""
    from sklearn.feature_selection import SelectFromModel, SelectKBest

    count, importance = len(choice.variables), choice.fit.importance
    if isinstance(ranker, partial):
        return SelectKBest(ranker if ranker.keywords else ranker.func, k=count)
    if choice.fit.importance_name == "scores_":
        return SelectKBest(ranker.score_func, k=count)
    if choice.fit.importance_name == "coef_" and np.count_nonzero(importance) == count:  # type: ignore[arg-type]
        return SelectFromModel(ranker, threshold=_ANY_WEIGHT)
    return SelectFromModel(ranker, max_features=count, threshold=-np.inf)


def unfitted(fit: FitCall, own_code: OwnCode) -> Any:
    """A fresh estimator like the one of this fit. Raises CannotMeasure if it holds any of the program's own code."""
    from sklearn.base import clone

    if fit.blueprint is None:
        raise CannotMeasure(f"{fit.name} is not a library's scikit-learn estimator, and only those are fitted again")
    require_library_code(fit.blueprint.params, own_code, fit.name)
    estimator = fit.blueprint.maker(**fit.blueprint.params)
    return estimator if isinstance(estimator, partial) else clone(estimator)


def require_library_code(thing: object, own_code: OwnCode, user: str) -> None:
    for part in _parts(thing, own_code):
        if own_code.defines(type(part)) or (callable(part) and own_code.defines(part)):
            name = getattr(part, "__name__", type(part).__name__).strip("<>")
            raise CannotMeasure(f"{user} uses the program's own {name}, which is not run again")


def _parts(thing: Any, own_code: OwnCode) -> Iterator[Any]:
    yield thing
    inner: Any = ()
    if isinstance(thing, Mapping):
        inner = thing.values()
    elif isinstance(thing, list | tuple | set):
        inner = thing
    elif isinstance(thing, partial):
        inner = (thing.func, thing.args, thing.keywords)
    elif hasattr(thing, "_score_func"):  # from make_scorer
        inner = (thing._score_func,)
    elif hasattr(thing, "get_params") and not isinstance(thing, type):
        inner = thing.get_params(deep=False).values()
    for item in inner:
        yield from _parts(item, own_code)
