"""The score as declared, with its faults corrected, and as declared on shuffled targets."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.experiments import metrics
from colsel_lint.experiments.evaluation import intervals
from colsel_lint.experiments.evaluation.cross_validation import Scores
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.rows.permutation import describe_permutation, permuted_rows
from colsel_lint.experiments.studies import budget
from colsel_lint.experiments.studies.study import Fault, Study
from colsel_lint.figures import Scores as ScoresFigure
from colsel_lint.words import count, listing

SHUFFLES_AT_A_TIME = 10
FEWEST_TO_REJECT = 19  # with fewer shuffles, not even a perfect score gets p ≤ 0.05
MOST_SHUFFLES = 100
ENOUGH_REACHED = 5  # shuffles that reach the declared score show that p is above 0.05
_TOO_FEW = "no fold has rows that {} can be computed on"


class ScoreComparison:
    """Raises CannotMeasure if there is no declared score."""

    def __init__(self, study: Study, *, shuffle: bool = True) -> None:
        self._study, self._shuffle, self._metric = study, shuffle and study.can_shuffle, study.scorer.metric
        self._alone: dict[Fault, Scores] = {}
        self.corrections = list(self._corrections())
        if study.declared is not None:
            self.declared = Scores(tuple(study.declared))
        else:
            self.declared = study.score(study.faults, "declared score") if study.faults else study.corrected
            if not self.declared.known:
                raise CannotMeasure(_TOO_FEW.format(metrics.label(self._metric)))
        self.corrected: Scores | None = None
        try:
            self.corrected = self._correct()
        except CannotMeasure as reason:
            self._irreparable = str(reason)
        self._interval = self._interval_of(self.corrected or self.declared)

    def _correct(self) -> Scores:
        if self._study.irreparable:
            raise CannotMeasure(self._study.irreparable)
        if not self._study.corrected.known:
            raise CannotMeasure(_TOO_FEW.format(metrics.label(self._metric)))
        return self._study.corrected

    def _interval_of(self, scores: Scores) -> tuple[float, float] | None:
        if self.corrected is None:  # an interval round a score that is known to be wrong would only mislead
            return None
        return intervals.interval(scores, self._uncertainty, self._metric)

    @cached_property
    def _uncertainty(self) -> intervals.Uncertainty:
        assert self.corrected
        return intervals.of_scores(self.corrected, self._study.scorer, self._study.seed)

    def measured(self, blame: Fault | None = None) -> Measured:
        """`blame` names the one fault that a finding is about."""
        clauses, evidence = [self._headline()], self._evidence()
        if self._claimed is not None:
            clauses.append(self._against_claim(self._claimed))
        if alone := self._with_only(blame):
            assert self.corrected
            evidence["score_with_this_fault_alone"] = plain(alone.mean)
            if metrics.negligible(self._metric, alone.mean, self.corrected.mean):
                clauses.append("this fault by itself makes no measurable difference")
            else:
                clauses.append(f"{self._show(alone.mean)} with only this fault left in")
        if self.shuffled:
            clauses.append(f"shuffled targets score {self._show(float(np.mean(self.shuffled)))}")
        sentence = with_notes("; ".join(clauses), self._notes)
        return Measured(measured=sentence, evidence=evidence, figures=(self._figure(),))

    def _with_only(self, blame: Fault | None) -> Scores | None:
        study = self._study
        if blame is None or blame not in study.faults or len(study.faults) < 2 or self.corrected is None:
            return None
        # A search object cannot be parted from the steps ahead of it, or from its own folds.
        if (blame == "search" and len(study.candidates) == 1) or study.costs.corrected > budget.REPEATS_BUDGET:
            return None
        if blame not in self._alone:
            self._alone[blame] = study.score([blame], "each fault alone")
        return self._alone[blame] if self._alone[blame].known else None

    @property
    def _one_fold(self) -> bool:
        """Whether each shuffle is scored on one fold only. That leaves the mean right, but not the spread."""
        study = self._study
        is_costly = study.costs.shuffled > budget.SHUFFLES_BUDGET
        return is_costly and not study.unnested and len(self.declared.values) > self.declared.repeats

    @cached_property
    def shuffled(self) -> list[float]:
        """Shuffling stops once it is clear whether chance reaches the declared score."""
        study = self._study
        if not self._shuffle or study.declared is not None:
            return []

        def once(index: int) -> float:
            donors = permuted_rows(study.data, np.random.default_rng([study.seed, index]))
            return study.score_shuffled(donors, index if self._one_fold else None)

        affordable = max(int(budget.SHUFFLES_BUDGET / study.costs.shuffled), budget.FEWEST_SHUFFLES)
        most = min(affordable, MOST_SHUFFLES if study.faults else 2 * SHUFFLES_AT_A_TIME)
        means: list[float] = []
        for start in range(0, most, SHUFFLES_AT_A_TIME):
            means += study.worker.map("shuffled targets", once, range(start, min(start + SHUFFLES_AT_A_TIME, most)))
            reached = sum(mean >= self.declared.mean for mean in means)
            if reached >= ENOUGH_REACHED or (not reached and len(means) >= FEWEST_TO_REJECT):
                break
        return [mean for mean in means if np.isfinite(mean)]

    @property
    def _permutation_p(self) -> float | None:
        reached = sum(mean >= self.declared.mean for mean in self.shuffled)
        if self._one_fold or (len(self.shuffled) < FEWEST_TO_REJECT and reached < ENOUGH_REACHED):
            return None
        return (1 + reached) / (1 + len(self.shuffled))

    def _show(self, score: float) -> str:
        return metrics.show(self._metric, score)

    def _with_interval(self, score: float) -> str:
        if self._interval is None:
            return self._show(score)
        return f"{self._show(score)} (95% interval {self._show(self._interval[0])} to {self._show(self._interval[1])})"

    def _headline(self) -> str:
        study, declared, corrected = self._study, self.declared, self.corrected
        name, how = metrics.label(self._metric), self._how_declared()
        if self._positive_class and metrics.depends_on_positive_class(self._metric):
            name += f" (class {self._positive_class})"
        start = f"{name} {self._show(declared.mean)} {how}" if declared.known else ""
        if corrected is None:
            return f"{start or name}; no corrected score, since {self._irreparable}"
        if not self.corrections:
            doubt = ", and an estimator cannot show what was done to its table before" if study.is_live else ""
            return f"{name} {self._with_interval(corrected.mean)} {how}; nothing was corrected{doubt}"
        both = f"{f'{start},' if start else name} {self._with_interval(corrected.mean)} {_joined(self.corrections)}"
        if not declared.known:
            return both
        if metrics.negligible(self._metric, declared.mean, corrected.mean):
            return f"{both}: no measurable difference on this table"
        if corrected.mean > declared.mean:
            return f"{both}: the first score is not inflated on this table"
        return both if self._gap_is_clear() else f"{both}, a gap that these rows cannot tell from noise"

    def _how_declared(self) -> str:
        study = self._study
        if not study.is_declared:
            return f"with {listing(study.leaking, most=4)}" if study.leaking else "in the replay"
        return "as declared" if study.declared is None else "as run"

    @property
    def _claimed(self) -> float | None:
        """An error is seldom claimed with scikit-learn's minus sign."""
        claimed = self._study.claimed
        return -abs(claimed) if claimed is not None and self._metric.startswith("neg_") else claimed

    @cached_property
    def _reproduces_claim(self) -> bool | None:
        """Whether the claimed score is within the declared one's own 95% interval. None if that cannot be told."""
        if self._claimed is None:
            return None
        margin = intervals.of_scores(self.declared, self._study.scorer, self._study.seed).margin
        if metrics.negligible(self._metric, self._claimed, self.declared.mean):
            return True
        return bool(abs(self._claimed - self.declared.mean) <= margin) if np.isfinite(margin) else None

    def _against_claim(self, claimed: float) -> str:
        clause = f"the claimed score is {self._show(claimed)}"
        if self._reproduces_claim is not None:
            procedure = "the declared procedure" if self._study.is_declared else "the replay"
            clause += (
                f", which {procedure} {'reproduces within noise' if self._reproduces_claim else 'does not reproduce'}"
            )
        if self._interval and self.corrections and claimed > self._interval[1]:
            clause += ", and which is above the corrected interval"
        return clause

    def _gap_is_clear(self) -> bool:
        """On the same splits, each has its own gap. Otherwise the declared score must lie outside the interval."""
        declared, corrected = self.declared, self.corrected
        assert corrected
        pairs = zip(declared.splits, corrected.splits, strict=False)
        is_paired = len(declared.splits) == len(corrected.splits) > 1
        if is_paired and all(np.array_equal(one.held, other.held) for one, other in pairs):
            gaps = np.subtract(declared.values, corrected.values)
            margin = 2 * intervals.of_splits(gaps.tolist(), corrected).error
        else:
            margin = self._uncertainty.margin
        return not declared.mean - corrected.mean <= margin

    def _corrections(self) -> Iterator[str]:
        study, faults = self._study, self._study.faults
        yield from study.corrected_already
        if steps := [step.name for step in study.pipelines.exposed.values()]:
            one_split = study.scheme.score == "test" or study.scheme.splitter.share
            yield f"with {listing(steps)} {'fitted without the test rows' if one_split else 'inside each fold'}"
        if "search" in faults:
            yield "with the search nested"
        if "split" in faults:
            yield "with whole groups held out" if study.data.time is None else "with training only on the past"
        if "dates" in faults:
            yield "with the rows of each date on one side"
        if "copies" in faults:
            is_fixed = study.data.is_test.any() and study.scheme.score == "test"
            yield "without the test rows that copy training rows" if is_fixed else "with copies of a row on one side"
        if "train" in faults:
            yield "on held-out folds"
        if "columns" in faults:
            pronoun = "it" if len(study.leaking) == 1 else "them"
            yield f"without {listing(study.leaking, most=4) if study.is_declared else pronoun}"

    @property
    def _positive_class(self) -> str | None:
        data = self._study.data
        return data.labels[1] if data.classes == 2 and data.labels else None

    @property
    def _notes(self) -> list[str]:
        scores = self.corrected or self.declared
        if undefined := len(scores.values) - len(scores.known):
            return [
                *self._study.notes,
                f"without {count(undefined, 'fold')} of {len(scores.values)} that gave no score",
            ]
        return list(self._study.notes)

    def _figure(self) -> ScoresFigure:
        is_corrected = self.corrected is not None and bool(self.corrections)
        return ScoresFigure(
            caption=self._caption(is_corrected),
            metric=metrics.label(self._metric),
            declared=self.declared.known,
            honest=self.corrected.known if self.corrected and is_corrected else [],
            shuffled=self.shuffled,
            interval=self._interval or (),
            chance=self._chance(),
            claimed=self._claimed,
        )

    def _chance(self) -> float | None:
        data = self._study.data
        if self._metric == "accuracy":
            return float(pd.Series(data.y).value_counts(normalize=True).max())
        if self._metric == "balanced_accuracy":
            return 1 / data.classes
        return 0.5 if self._metric.startswith(("roc_auc", "concordance")) else 0.0 if self._metric == "r2" else None

    def _caption(self, is_corrected: bool) -> str:
        scores = "The declared and the corrected scores" if is_corrected else "The declared scores"
        if not self.shuffled:
            return f"{scores}, on each split."
        runs = f"{len(self.shuffled)} runs of the same procedure with {describe_permutation(self._study.data)}"
        if self._one_fold:
            return f"{scores}, beside {runs}, each scored on one fold."
        if self.declared.mean <= np.quantile(self.shuffled, 0.95):
            return f"{scores}, beside {runs}. Those reach the declared score, so it may be chance."
        return f"{scores}, beside {runs}, where there is nothing to find."

    def _evidence(self) -> dict[str, Any]:
        study, corrected, shuffled = self._study, self.corrected, self.shuffled
        scores = corrected or self.declared
        evidence = {
            "metric": self._metric,
            "metric_name": metrics.label(self._metric),
            "declared": study.is_declared,
            "declared_score": plain(self.declared.mean),
            "declared_sd": plain(metrics.spread(self.declared.values)),
            "honest_score": plain(corrected.mean) if corrected else None,
            "honest_interval": [plain(end) for end in self._interval] if self._interval else None,
            "honest_sd": plain(self._spread(corrected)) if corrected else None,
            "corrections": self.corrections if corrected else [],
            "shuffled_score": plain(float(np.mean(shuffled))) if shuffled else None,
            "shuffled_sd": plain(metrics.spread(shuffled)),
            "shuffles": len(shuffled),
            "permutation_p": plain(self._permutation_p),
            "splits": len(scores.values),
            "repeats": scores.repeats,
            "rows_replayed": len(study.data),
            "simplifications": self._notes,
        }
        optional = {
            "claimed_score": self._claimed,
            "claim_reproduced": self._reproduces_claim,
            "positive_class": self._positive_class and self._positive_class.strip('"'),
            "candidates_replayed": len(study.candidates) if len(study.candidates) > 1 else None,
            "no_honest_score": None if corrected else self._irreparable,
        }
        return evidence | {key: value for key, value in optional.items() if value is not None}

    def _spread(self, corrected: Scores) -> float:
        """Between the splits; or for a single split, the standard error of its score."""
        return metrics.spread(corrected.values) if len(corrected.values) > 1 else self._uncertainty.error


def _joined(corrections: list[str]) -> str:
    """'with a, b and c', where each phrase came with its own 'with'."""
    phrases = corrections[:1]
    for before, phrase in zip(corrections, corrections[1:], strict=False):  # noqa: RUF007
        phrases.append(phrase.removeprefix("with ") if before.startswith("with ") else phrase)
    return listing(phrases, most=len(phrases))
