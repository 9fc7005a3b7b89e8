"""The `[[steps]]` and the `[model]` of a written plan."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

from colsel_lint.libraries import Entry
from colsel_lint.observe.auditing.run_analysis import RunAnalysis
from colsel_lint.observe.facts.run_facts import AuditedScore
from colsel_lint.observe.following.column_choices import ColumnChoice
from colsel_lint.observe.following.row_sets import share_among
from colsel_lint.observe.plan_writing.step_names import WrittenStep, by_class, by_short_name
from colsel_lint.observe.recording.handlers import introspection
from colsel_lint.observe.recording.recorded_calls import FitCall, TransformCall
from colsel_lint.plan.workflow import Fit
from colsel_lint.result import Location


class StepWriter:
    def __init__(self, analysis: RunAnalysis, model: FitCall, audited: AuditedScore | None) -> None:
        self._analysis = analysis
        self._model = model
        self._audited = audited
        whole = model.search.model if model.search else model  # a search stands for the refit of its winner
        estimator = _unfitted(whole)
        self._leaves = [] if estimator is None else list(introspection.leaf_steps(estimator))
        self._searched = _searched_params(estimator)
        upstream = analysis.lineage.upstream(whole.X)
        self._upstream = {fit: upstream[fit] for fit in sorted(upstream, key=lambda fit: fit.order)}
        # In a plan, a class gets every column, whereas a short name picks the columns that suit it.
        self._names_classes = self._passes_on_all_columns([*self._upstream, whole]) and not _has_branches(estimator)

    @property
    def has_search(self) -> bool:
        return bool(self._searched)

    def steps(self, traced: Sequence[Fit]) -> Iterator[WrittenStep]:
        """`traced` are the leaking steps that only the static trace shows. They keep their places in the source."""
        if self._audited and (self._audited.has_copies or self._audited.has_noisy_copies):
            yield WrittenStep("oversample", comments=["Done by the program's own code."], fit_on="all")
        by_hand = sorted(traced, key=lambda fit: _source_order(fit.location))
        for fit, choice in self._upstream.items():
            place = self._analysis.source.location(fit.site[0])
            while by_hand and not _comes_after(by_hand[0].location, place):
                yield self._step_by_hand(by_hand.pop(0))
            if step := self._step_before_pipeline(fit, choice):
                yield replace(step, fit_on=self._fit_on(fit))
        yield from map(self._step_by_hand, by_hand)
        for estimator in self._leaves[:-1]:
            entry = introspection.entry_of(estimator, self._analysis.log.user_code, has_target=True)
            if step := self._name_step(estimator, type(estimator).__name__, entry):
                yield replace(step, fit_on="train")

    def model(self) -> WrittenStep:
        step = None
        if self._leaves:
            step = by_class(self._leaves[-1], self._searched.get(id(self._leaves[-1]), {}), is_model=True)
        return step or by_short_name(self._model.name, self._model.entry, is_model=True)

    def _name_step(self, estimator: Any, name: str, entry: Entry, chose_columns: bool = False) -> WrittenStep | None:
        """None for a step that learns nothing, unless its class can be named."""
        step = None
        if estimator is not None and self._names_classes:
            step = by_class(estimator, self._searched.get(id(estimator), {}), is_model=False)
        if step is None and entry.kind != "stateless":
            step = by_short_name(name, entry, is_model=False, chose_columns=chose_columns)
        return step

    def _step_before_pipeline(self, fit: FitCall, choice: ColumnChoice | None) -> WrittenStep | None:
        estimator = None if choice and choice.by_ranking else _unfitted(fit)
        step = self._name_step(estimator, fit.name, fit.entry, chose_columns=choice is not None)
        if step and choice and step.takes_k:
            step.params = {"k": len(choice.variables)}
        return step

    def _step_by_hand(self, fit: Fit) -> WrittenStep:
        # A plan's correlation steps rank by the target. Correlations among the features only find redundant ones.
        is_among_features = fit.method in ("correlation", "spearman") and not fit.saw_target
        method = "drop_redundant" if is_among_features else fit.method
        step = by_short_name(fit.name, Entry(fit.role, fit.saw_target, method), is_model=False)
        step.fit_on = "all"
        step.comments[0] += f" The code does it by hand, at {fit.location}."
        if is_among_features:
            step.comments.append(
                "Its cut-off was not seen. Give it as `threshold`, or delete a step that drops nothing."
            )
        if step.method == "target_encode":
            step.comments.append("If the column that it groups by holds numbers, list that under `categorical` above.")
        if fit.role == "select" and step.takes_k:
            step.params = {"k": self._model.X.width}
            step.comments.append("How many columns it keeps was not seen. k is the number that the model got.")
        return step

    def _passes_on_all_columns(self, fits: Sequence[FitCall]) -> bool:
        """Whether each step got all the columns that the one before it gave."""
        output_widths = {call.fit: call.output.width for call in self._analysis.log.calls_of(TransformCall)}
        for fit, following in pairwise(fits):
            width = output_widths.get(fit, fit.X.width) if fit.support is None else len(fit.support)
            if fit.entry.kind not in ("model", "rank") and width != following.X.width:
                return False
        return True

    def _fit_on(self, fit: FitCall) -> str:
        if self._audited is None or fit.name in {exposed.name for exposed in self._audited.exposed}:
            return "all"
        rows, train = self._analysis.lineage.ids[fit.X].rows, self._audited.score.folds[0].train
        return "train" if share_among(rows, train) > 0 else "external"


def _source_order(place: Location) -> tuple[int, int]:
    return place.cell or 0, place.line


def _comes_after(place: Location, other: Location) -> bool:
    return place.path == other.path and _source_order(place) > _source_order(other)


def _unfitted(fit: FitCall) -> Any:
    """An estimator to read parameters from, or None. Only a library's constructor runs."""
    estimator = fit.spec.build() if fit.spec else None
    return estimator if hasattr(estimator, "get_params") else None


def _has_branches(estimator: Any) -> bool:
    if introspection.attributes_of(estimator).keys() & {"transformers", "transformer_list"}:
        return True
    return any(map(_has_branches, introspection.inner_steps(estimator) or ()))


def _searched_params(estimator: Any) -> dict[int, dict[str, Any]]:
    """The values that a search tries, by the `id` of the step that they are for."""
    if not introspection.is_search(estimator):
        return {}
    grids = getattr(estimator, "param_grid", None) or getattr(estimator, "param_distributions", None) or {}
    first_grid = grids if isinstance(grids, Mapping) else grids[0]
    steps = estimator.estimator.get_params()
    searched: dict[int, dict[str, Any]] = defaultdict(dict)
    for key, values in first_grid.items():
        step_name, _, name = key.rpartition("__")
        searched[id(steps.get(step_name, estimator.estimator))][name] = values
    return searched
