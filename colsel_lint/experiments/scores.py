"""The score as declared, done honestly, and as declared on shuffled targets."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from colsel_lint.experiments import cost, metrics
from colsel_lint.experiments.bench import Bench, Fault
from colsel_lint.experiments.folds import describe_shuffle, shuffle, units
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.trials import Run, Trial
from colsel_lint.figures import Scores
from colsel_lint.words import listing

RESAMPLES = 50  # of the held-out rows, for the spread of a score from one split
SOUND_SHUFFLES = 20  # with nothing to mend, shuffles only show what chance scores
_FOLDS = {"group": "with whole groups held out", "time": "with training only on the past"}


def _refuse_unlisted_choices(bench: Bench) -> None:
    """Choices that were compared on the scored rows, but that the plan does not spell out, cannot be made afresh."""
    procedure, validation = bench.procedure, bench.validation
    if procedure.live or set(bench.faults) - {"search"}:
        return
    scored_on_test = procedure.reporting.score == "test" or validation.method == "holdout"
    if scored_on_test and validation.test_uses > procedure.candidates:
        raise CannotMeasure(f"the {validation.test_uses:,} choices made on the test rows cannot be replayed")
    in_params = procedure.candidates > 1 and bench.size.candidates == 1
    if in_params and procedure.reporting.score == "cv" and not validation.nested:
        raise CannotMeasure("a search in params cannot be replayed")


class Comparison:
    def __init__(self, bench: Bench) -> None:
        procedure = bench.procedure
        if procedure.reporting.score == "none":
            raise CannotMeasure("no score is reported")
        if not bench.model and not procedure.live:
            raise CannotMeasure(
                'the model is "other", so it is not replayed' if procedure.model else "no model is named"
            )
        self._bench, self._trial = bench, bench.trial(bench.faults)
        target = bench.data.target
        self.declared = self._trial.run(target, bench.worker, "declared score") if bench.faults else bench.honest
        if not np.isfinite(self.declared.mean):
            raise CannotMeasure(f"no fold has rows that {metrics.label(bench.metric)} can be computed on")
        self.honest: Run | None = None
        self._no_honest_score = None
        if bench.undone:
            names = listing([step.name for step in bench.undone])
            self._no_honest_score = f"the {names} step is already in the table and cannot be undone"
        else:
            try:
                _refuse_unlisted_choices(bench)
                self.honest = bench.honest
            except CannotMeasure as reason:
                self._no_honest_score = str(reason)
        if self.honest and not np.isfinite(self.honest.mean):
            self.honest, self._no_honest_score = None, "no honest fold has rows that the metric can be computed on"

    @property
    def _one_fold(self) -> bool:
        """Whether each shuffle is scored on one fold only. That leaves the mean right, but not the spread."""
        costly = self._bench.shuffle_cost > cost.REPEATS_BUDGET
        return costly and len(self._trial.splits) > 1 and self._bench.size.candidates == 1

    @cached_property
    def shuffled(self) -> list[float]:
        bench = self._bench
        if any(step.spec.sees_target for step in bench.undone):
            return []  # that step's part in the score would be missing
        most = cost.MOST_SHUFFLES if bench.faults else SOUND_SHUFFLES

        def once(index: int) -> float:
            donors = shuffle(bench.data, np.random.default_rng([bench.seed, index]))
            splits = self._trial.splits
            trial = replace(self._trial, splits=[splits[-1 - index % len(splits)]]) if self._one_fold else self._trial
            return trial.run(bench.data.target.rows(donors)).mean

        count = cost.repeats(bench.shuffle_cost, cost.FEWEST_SHUFFLES, most)
        return [mean for mean in bench.worker.map("shuffled targets", once, range(count)) if np.isfinite(mean)]

    @cached_property
    def _draws(self) -> tuple[Sequence[float], Sequence[float]]:
        honest = self._draw(self._bench.trial(()), self.honest) if self.honest else []
        return self._draw(self._trial, self.declared), honest

    @property
    def _spreads(self) -> tuple[float, float]:
        return metrics.spread(self._draws[0]), metrics.spread(self._draws[1])

    def _draw(self, trial: Trial, run: Run) -> Sequence[float]:
        """The scores of the folds; for a single split, of seeded resamples of its held-out rows."""
        if len(run.scores) > 1:
            return run.scores
        data, (train, held) = self._bench.data, trial.splits[0]
        fitted = run.fits[0] if run.fits else trial.learner.fit(run.chosen, train, data.target)
        unit, rng = units(data, held, blocks=20), np.random.default_rng(self._bench.seed)
        many = unit.max() + 1
        times = (np.bincount(rng.integers(many, size=many), minlength=many) for _ in range(RESAMPLES))
        return [fitted.score(np.repeat(held, drawn[unit])) for drawn in times]

    def measured(self, blame: Fault | None) -> Measured:
        bench, metric = self._bench, self._bench.metric
        evidence = self._evidence()
        clauses = [self._headline()]
        several = len(bench.faults) > 1 and bench.honest_cost <= 2 * cost.REPEATS_BUDGET
        # A live search cannot be parted from the steps ahead of it.
        several &= not bench.procedure.live or blame == "split" or set(bench.faults) == {"search", "split"}
        if several and self.honest and blame is not None and blame in bench.faults:
            alone = bench.trial([blame]).run(bench.data.target, bench.worker, "each fault alone")
            evidence["score_with_this_fault_alone"] = plain(alone.mean)
            if metrics.negligible(metric, alone.scores, self.honest.scores):
                clauses.append("this fault by itself makes no measurable difference")
            else:
                clauses.append(f"{metrics.show(metric, alone.mean)} with only this fault left in")
        if self.shuffled:
            clauses.append(f"shuffled targets score {metrics.show(metric, float(np.mean(self.shuffled)))}")
        figure = Scores(
            caption=self._caption(),
            metric=metrics.label(metric),
            declared=[score for score in self.declared.scores if np.isfinite(score)],
            honest=[score for score in self.honest.scores if np.isfinite(score)] if self.honest else [],
            shuffled=self.shuffled,
        )
        return Measured(measured=with_notes("; ".join(clauses), bench.notes), evidence=evidence, figures=(figure,))

    @cached_property
    def _gap_is_clear(self) -> bool:
        assert self.honest
        declared, honest = self.declared.scores, self.honest.scores
        same_rows = len(declared) == len(honest) and not {"split", "train"} & set(self._bench.faults)
        if same_rows and len(declared) > 1:
            error = metrics.paired_error(declared, honest)
        elif same_rows:
            error = metrics.spread(np.subtract(*self._draws))
        else:
            error = float(np.hypot(self._spreads[0] / len(declared) ** 0.5, self._spreads[1] / len(honest) ** 0.5))
        return metrics.differs(self._bench.metric, declared, honest, error)

    def _headline(self) -> str:
        metric = self._bench.metric
        start = f"{metrics.label(metric)} {metrics.show(metric, self.declared.mean)} as declared"
        if self.honest is None:
            return f"{start}; no honest score, since {self._no_honest_score}"
        if not self._bench.faults:
            return f"{start}, and the replay found nothing to mend"
        both = f"{start}, {metrics.show(metric, self.honest.mean)} {self._mends()}"
        if metrics.negligible(metric, self.declared.scores, self.honest.scores):
            return f"{both}: no measurable difference on this table"
        if self.honest.mean > self.declared.mean:
            return f"{both}: the declared score is not inflated on this table"
        few = "these few folds" if len(self.declared.scores) > 1 else "these held-out rows"
        return both if self._gap_is_clear else f"{both}, a gap that {few} cannot tell from noise"

    def _mends(self) -> str:
        bench = self._bench
        names = [bench.steps[fault].name for fault in bench.faults if isinstance(fault, int)]
        where = "fitted without the test rows" if bench.procedure.reporting.score == "test" else "inside each fold"
        mends = [f"with {listing(names)} {where}"] if names else []
        if "search" in bench.faults:
            mends.append("with the search nested")
        if "split" in bench.faults:
            mends.append(_FOLDS[bench.kind(honest=True)])
        if "train" in bench.faults:
            mends.append("on held-out folds")
        return listing([*mends[:1], *(mend.removeprefix("with ") for mend in mends[1:])])

    def _caption(self) -> str:
        if not self.shuffled:
            return "The scores of the declared procedure."
        chance = f"{len(self.shuffled)} runs of the declared procedure with {describe_shuffle(self._bench.data)}"
        if self._one_fold:
            return f"The declared and honest scores, against {chance}, each scored on one fold."
        if self.declared.mean <= np.quantile(self.shuffled, 0.95):
            return f"The declared score is within reach of {chance}, where there is nothing to find."
        return f"The declared and honest scores, against {chance}, where there is nothing to find."

    def _evidence(self) -> dict[str, Any]:
        bench, honest, shuffled = self._bench, self.honest, self.shuffled
        reached = sum(mean >= self.declared.mean for mean in shuffled)
        can_reject = len(shuffled) >= 19 and not self._one_fold  # with fewer, not even a perfect score gets p ≤ 0.05
        evidence = {
            "metric": bench.metric,
            "declared_score": plain(self.declared.mean),
            "declared_sd": plain(self._spreads[0]),
            "honest_score": plain(honest.mean) if honest else None,
            "honest_sd": plain(self._spreads[1]),
            "shuffled_score": plain(float(np.mean(shuffled))) if shuffled else None,
            "shuffled_sd": plain(metrics.spread(shuffled)),
            "shuffles": len(shuffled),
            "permutation_p": plain((1 + reached) / (1 + len(shuffled))) if can_reject else None,
            "splits": len(self.declared.scores),
            "rows_replayed": len(bench.data.every_row),
        }
        if bench.size.candidates > 1 and not bench.procedure.live:
            evidence["candidates_replayed"] = len(bench.candidates)
        return evidence | ({} if honest else {"no_honest_score": self._no_honest_score})
