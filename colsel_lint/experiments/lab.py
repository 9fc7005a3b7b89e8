"""The experiments on one audit. Each runs on first use, once, and reports a failure instead of raising it."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar, cast

from threadpoolctl import threadpool_limits

from colsel_lint.errors import InputError
from colsel_lint.experiments.bench import Bench, Inputs
from colsel_lint.experiments.importance import importance
from colsel_lint.experiments.results import CannotMeasure, Measured, Stability
from colsel_lint.experiments.scores import Comparison
from colsel_lint.experiments.stability import stability
from colsel_lint.experiments.steps import TransformerFactory
from colsel_lint.experiments.subsets import subsets
from colsel_lint.experiments.swing import swing
from colsel_lint.experiments.trials import Progress
from colsel_lint.plan.procedure import Procedure
from colsel_lint.plan.roles import Roles
from colsel_lint.result import Drop, Experiment

if TYPE_CHECKING:
    from colsel_lint.table.table import Table

M = TypeVar("M", bound=Measured)


class Lab:
    """`groups` gives the correlated groups, and `drop_redundant` builds the transformer for that step.

    `frame` is the user's own pandas frame, which a live estimator then meets with its own types.
    """

    def __init__(
        self,
        table: Table,
        roles: Roles,
        procedure: Procedure | None,
        *,
        features: Sequence[str],
        groups: Callable[[], Sequence[tuple[str, ...]]] = tuple,
        seed: int = 0,
        progress: Progress | None = None,
        test_table: Table | None = None,
        drop_redundant: TransformerFactory | None = None,
        frame: Any = None,
    ) -> None:
        self._inputs = Inputs(
            table=table,
            roles=roles,
            procedure=procedure,
            features=features,
            seed=seed,
            progress=progress,
            test_table=test_table,
            drop_redundant=drop_redundant,
            frame=frame,
        )
        self._groups = cache(groups)
        self._done: dict[Hashable, Measured] = {}

    @cached_property
    def bench(self) -> Bench:
        """The rows, folds, metric and number of classes of the replay. Raises CannotMeasure if there can be none."""
        return Bench(self._inputs)

    @property
    def classes(self) -> int:
        return self.bench.classes

    @property
    def metric(self) -> str:
        return self.bench.metric

    @property
    def notes(self) -> tuple[str, ...]:
        return tuple(self.bench.notes)

    @cached_property
    def _comparison(self) -> Comparison:
        return Comparison(self.bench)

    def scores(self, blame: int | Literal["search", "split"] | None = None) -> Measured:
        """Declared, honest and shuffled scores. `blame` names one fault: a step's index, the search or the folds."""
        nulls = dict.fromkeys(("metric", "declared_score", "honest_score", "shuffled_score"))
        return self._run(("scores", blame), lambda: self._comparison.measured(blame), Measured, nulls)

    def p_values(self) -> Measured:
        """Naive p-values beside ones that allow for the selection, and the false-positive rate."""
        from colsel_lint.experiments.inference import Inference  # imports scipy

        nulls: dict[str, Any] = {"false_positive_rate": None, "coefficients": []}
        return self._run("p-values", lambda: Inference(self.bench).measured(), Measured, nulls)

    def stability(self) -> Stability:
        """How often each column and correlated group is kept across folds."""
        return self._run("stability", lambda: stability(self.bench, self._groups()), Stability)

    def importance(self) -> Measured:
        """Permutation importance by column and by correlated group."""
        return self._run("importance", lambda: importance(self.bench, self._groups()), Measured)

    def overview(self, drops: Mapping[str, Drop]) -> tuple[Experiment, ...]:
        """The experiments that belong to the audit as a whole, and have something to say about it."""
        return tuple(
            Experiment(
                name=name,
                title=title,
                summary=f"{result.measured[0].upper()}{result.measured[1:]}.",
                evidence={} if result.reason else result.evidence,
                figures=result.figures,
            )
            for name, title, result in self._relevant(drops)
        )

    def _relevant(self, drops: Mapping[str, Drop]) -> Iterator[tuple[str, str, Measured]]:
        procedure = self._inputs.procedure
        if self._inputs.roles.target is None:
            return
        if procedure and procedure.reporting.score != "none":
            yield "scores", "The declared and the honest score", self.scores()
        if dropped := frozenset(drops).intersection(self._inputs.features):
            result = self._run(dropped, lambda: subsets(self.bench, dropped), Measured)
            yield "subsets", "What the advised drops cost", result
        if not self._groups():
            return
        # Nobody asked for these two, so they are left out where they have no answer.
        if not procedure or not procedure.model or procedure.model.method in ("ols", "logistic"):
            result = self._run("swing", lambda: swing(self.bench, self._groups()), Measured)
            if not result.reason:
                yield "swing", "Slopes swing, predictions do not", result
        if not (result := self.importance()).reason:
            yield "importance", "Importance by column and by group", result

    def _run(self, key: Hashable, experiment: Callable[[], M], kind: type[M], nulls: Mapping[str, Any] = {}) -> M:
        if key not in self._done:
            try:
                # One BLAS thread: these matrices are small, and sums then come out the same on every machine.
                with warnings.catch_warnings(action="ignore"), threadpool_limits(1, "blas"):
                    self._done[key] = experiment()
            except Exception as error:
                reason = self._reason(error)
                evidence = {**nulls, "not_measured": reason}
                self._done[key] = kind(measured=f"not measured: {reason}", evidence=evidence, reason=reason)
        return cast(M, self._done[key])

    def _reason(self, error: Exception) -> str:
        if isinstance(error, CannotMeasure | InputError):
            return str(error)
        live = self._inputs.procedure and self._inputs.procedure.live
        if os.environ.get("COLSEL_LINT_TRACEBACK") and not live:
            raise error
        # A library's message may quote the user's values, which no output may hold: keep what comes before them.
        words = str(error).strip().partition("\n")[0]
        words = words[: min((words.index(mark) for mark in ":'\"[(/" if mark in words), default=120)].rstrip(" .")
        return f"{'the estimator' if live else 'the replay'} raised {type(error).__name__}" + (
            f": {words}" * bool(words)
        )
