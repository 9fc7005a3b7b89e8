"""The experiments on one audit. Each runs on first use, once, and reports a failure instead of raising it.

scikit-learn takes a second to import, so the modules that need it are loaded by the first experiment that runs.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeVar, cast

from colsel_lint.experiments.inputs import Inputs
from colsel_lint.experiments.results import CannotMeasure, Measured, Stability, guarded
from colsel_lint.result import Drop, Experiment

if TYPE_CHECKING:
    from colsel_lint.experiments.analyses.score_comparison import ScoreComparison
    from colsel_lint.experiments.studies.study import Study

M = TypeVar("M", bound=Measured)
_NO_SCORES = dict.fromkeys(("metric", "declared_score", "honest_score", "honest_interval", "shuffled_score"))


class Experiments:
    """`groups` gives the correlated groups, and `leaking` the columns that are known so far to give the target away."""

    def __init__(
        self,
        inputs: Inputs,
        groups: Callable[[], Sequence[tuple[str, ...]]] = tuple,
        leaking: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        self._inputs, self._groups, self._leaking = inputs, cache(groups), leaking
        self._done: dict[Hashable, Measured] = {}
        self._studies: dict[tuple[str, ...], Study] = {}
        self._comparisons: dict[tuple[str, ...], ScoreComparison] = {}

    @cached_property
    def study(self) -> Study:
        """The rows, pipeline and folds of the replay. Raises CannotMeasure if there can be none."""
        if self._inputs.procedure.live:
            from colsel_lint.experiments.studies.from_estimator import study_of_live

            return study_of_live(self._inputs)
        from colsel_lint.experiments.studies.from_plan import study_of_plan

        return study_of_plan(self._inputs)

    def scores(self, blame: int | str | None = None) -> Measured:
        """Declared, corrected and shuffled scores.

        `blame` names one fault: the position of a step, "search", "split" or "copies".
        """
        leaking = self._left_out()
        return self._run(("scores", blame, leaking), lambda: self._comparison(leaking).measured(blame), _NO_SCORES)

    def without(self, columns: Collection[str]) -> Measured:
        """The declared score, and the corrected one without these columns too. A linear model may stand in."""
        leaking = self._left_out(columns)

        def measure() -> Measured:
            from colsel_lint.experiments.analyses.score_comparison import ScoreComparison

            return ScoreComparison(self._study_without(leaking), shuffle=False).measured("columns")

        return self._run(("without", leaking), measure, _NO_SCORES)

    def p_values(self) -> Measured:
        """Ordinary p-values beside ones that allow for the selection, and the false-positive rate."""

        def measure() -> Measured:
            from colsel_lint.experiments.inference.p_values import p_values

            return p_values(self.study)

        return self._run("p-values", measure, {"false_positive_rate": None, "coefficients": []})

    def stability(self) -> Stability:
        """How often each column and correlated group is kept across folds."""
        from colsel_lint.experiments.analyses.selection_stability import stability

        def measure() -> Stability:
            return stability(self._study_without(self._left_out()), self._groups())

        return self._run("stability", measure, kind=Stability)

    def importance(self) -> Measured:
        """Permutation importance by column and by correlated group."""
        from colsel_lint.experiments.analyses.permutation_importance import importance

        return self._run("importance", lambda: importance(self._study_without(self._left_out()), self._groups()))

    def overview(self, drops: Mapping[str, Drop], undecided: Collection[str] = ()) -> tuple[Experiment, ...]:
        """The experiments that belong to the audit as a whole, and have something to say about it."""
        return tuple(
            Experiment(
                name=name,
                title=title,
                summary=f"{result.measured[0].upper()}{result.measured[1:]}.",
                evidence={} if result.reason else result.evidence,
                figures=result.figures,
            )
            for name, title, result in self._relevant(drops, undecided)
        )

    def _relevant(self, drops: Mapping[str, Drop], undecided: Collection[str]) -> Iterator[tuple[str, str, Measured]]:
        procedure, roles = self._inputs.procedure, self._inputs.roles
        if roles.target is None:
            return
        if procedure.reporting.has_score:
            scores = self.scores()
            title = "The declared and the corrected score" if scores.evidence.get("corrections") else "The score"
            yield "scores", title, scores
        doubtful = self._left_out(undecided)
        if dropped := frozenset(drops).intersection(self._inputs.features).difference(doubtful):
            from colsel_lint.experiments.analyses.drop_cost import subsets

            result = self._run(dropped, lambda: subsets(self._study_without(doubtful), dropped))
            yield "subsets", "What the advised drops cost", result
        if not self._groups():
            return
        # Nobody asked for these two, so they are left out where they have no answer.
        is_plain = not (roles.formula or roles.offset or roles.event or roles.weights)
        if is_plain and (
            not procedure.model or (procedure.model.method in ("ols", "logistic") and not procedure.model.penalty)
        ):
            from colsel_lint.experiments.analyses.coefficient_bootstrap import trade_off

            result = self._run("swing", lambda: trade_off(self._study_without(self._left_out()), self._groups()))
            if not result.reason:
                yield "swing", "Coefficients vary, predictions do not", result
        if not (result := self.importance()).reason:
            yield "importance", "Importance by column and by group", result

    def _left_out(self, more: Collection[str] = ()) -> tuple[str, ...]:
        columns, roles = {*self._leaking(), *more}, self._inputs.roles
        return tuple(sorted(name for name in columns if roles.role_of(name) == "feature"))

    def _study_without(self, leaking: tuple[str, ...]) -> Study:
        if leaking not in self._studies:
            self._studies[leaking] = self.study.with_leaking(leaking)
        return self._studies[leaking]

    def _comparison(self, leaking: tuple[str, ...]) -> ScoreComparison:
        from colsel_lint.experiments.analyses.score_comparison import ScoreComparison

        procedure = self._inputs.procedure
        if not procedure.reporting.has_score:
            raise CannotMeasure("no score is reported")
        if not procedure.live and not procedure.model:
            raise CannotMeasure("no model is named")
        if not procedure.live and not procedure.can_replay_model:
            raise CannotMeasure('the model is "other"; give the full name of its class to have it replayed')
        if leaking not in self._comparisons:
            self._comparisons[leaking] = ScoreComparison(self._study_without(leaking))
        return self._comparisons[leaking]

    def _run(
        self, key: Hashable, experiment: Callable[[], M], nulls: Mapping[str, Any] = {}, kind: Any = Measured
    ) -> M:
        if key not in self._done:
            import_module("sklearn")  # the limit on threads holds only for the libraries that are loaded by then
            self._done[key] = guarded(experiment, nulls, kind, foreign=self._inputs.procedure.has_users_estimators)
        return cast(M, self._done[key])
