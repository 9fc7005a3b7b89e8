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
    """`groups` gives the correlated groups, and `leaking` the columns that are known so far to give the target away.

    Both are functions, since rules find those columns while the audit runs.
    """

    def __init__(
        self,
        inputs: Inputs,
        groups: Callable[[], Sequence[tuple[str, ...]]] = tuple,
        leaking: Callable[[], Sequence[str]] = tuple,
    ) -> None:
        self._inputs = inputs
        self._groups = cache(groups)
        self._leaking = leaking
        self._results: dict[Hashable, Measured] = {}
        # These two are keyed by the leaking columns.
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

        `blame` is the fault that a finding is about: the position of a step, "search", "split" or "copies".
        """
        leaking = self._leaking_features()
        key = ("scores", blame, leaking)
        return self._run(key, lambda: self._comparison(leaking).measured(blame), _NO_SCORES)

    def without(self, columns: Collection[str]) -> Measured:
        """The declared score, and the corrected one without these columns too. The default model is a linear one."""
        from colsel_lint.experiments.analyses.score_comparison import ScoreComparison

        def measure() -> Measured:
            return ScoreComparison(self._corrected_study(columns), shuffle=False).measured("columns")

        return self._run(("without", self._leaking_features(columns)), measure, _NO_SCORES)

    def p_values(self) -> Measured:
        """Ordinary p-values beside ones that allow for the selection, and the false-positive rate."""
        from colsel_lint.experiments.inference.p_values import p_values

        return self._run("p-values", lambda: p_values(self.study), {"false_positive_rate": None, "coefficients": []})

    def stability(self) -> Stability:
        """How often each column and correlated group is kept across folds."""
        from colsel_lint.experiments.analyses.selection_stability import selection_stability

        def measure() -> Stability:
            return selection_stability(self._corrected_study(), self._groups())

        return self._run("stability", measure, kind=Stability)

    def importance(self) -> Measured:
        """Permutation importance by column and by correlated group."""
        from colsel_lint.experiments.analyses.permutation_importance import grouped_importance

        return self._run("importance", lambda: grouped_importance(self._corrected_study(), self._groups()))

    def overview(self, drops: Mapping[str, Drop], undecided: Collection[str] = ()) -> tuple[Experiment, ...]:
        """The experiments that belong to the audit as a whole, and have something to say about it.

        `undecided` are the columns that may give the target away.
        """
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

    def _relevant(self, drops: Collection[str], undecided: Collection[str]) -> Iterator[tuple[str, str, Measured]]:
        """The name of each experiment in stored results, its title and its result."""
        if self._inputs.roles.target is None:
            return
        if self._inputs.procedure.reporting.has_score:
            scores = self.scores()
            title = "The declared and the corrected score" if scores.evidence.get("corrections") else "The score"
            yield "scores", title, scores
        redundant = frozenset(drops).intersection(self._inputs.features).difference(self._leaking_features(undecided))
        if redundant:
            yield "subsets", "What the advised drops cost", self._cost_of_drops(redundant, undecided)
        if not self._groups():
            return
        # Nobody asked for these two, so they are left out where they have no answer.
        if self._has_plain_coefficients() and not self._trade_off().reason:
            yield "swing", "Coefficients vary, predictions do not", self._trade_off()
        if not self.importance().reason:
            yield "importance", "Importance by column and by group", self.importance()

    def _cost_of_drops(self, dropped: frozenset[str], undecided: Collection[str]) -> Measured:
        from colsel_lint.experiments.analyses.drop_cost import cost_of_drops

        return self._run(("drops", dropped), lambda: cost_of_drops(self._corrected_study(undecided), dropped))

    def _trade_off(self) -> Measured:
        from colsel_lint.experiments.analyses.coefficient_bootstrap import coefficient_trade_off

        return self._run("trade-off", lambda: coefficient_trade_off(self._corrected_study(), self._groups()))

    def _has_plain_coefficients(self) -> bool:
        """Whether least squares on the columns as they are behaves like the declared model."""
        roles, model = self._inputs.roles, self._inputs.procedure.model
        if roles.formula or roles.offset or roles.event or roles.weights:
            return False
        return model is None or (model.method in ("ols", "logistic") and not model.penalty)

    def _leaking_features(self, more: Collection[str] = ()) -> tuple[str, ...]:
        columns = {*self._leaking(), *more}
        return tuple(sorted(name for name in columns if self._inputs.roles.role_of(name) == "feature"))

    def _corrected_study(self, more_leaking: Collection[str] = ()) -> Study:
        """The study whose corrections include leaving out the leaking columns, and these."""
        leaking = self._leaking_features(more_leaking)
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
            self._comparisons[leaking] = ScoreComparison(self._corrected_study(leaking))
        return self._comparisons[leaking]

    def _run(
        self, key: Hashable, experiment: Callable[[], M], nulls: Mapping[str, Any] = {}, kind: Any = Measured
    ) -> M:
        if key not in self._results:
            import_module("sklearn")  # the limit on threads holds only for the libraries that are loaded by then
            self._results[key] = guarded(experiment, nulls, kind, self._inputs.procedure.has_users_estimators)
        return cast(M, self._results[key])
