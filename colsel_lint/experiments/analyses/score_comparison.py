"""Compares the declared, the corrected and the shuffled scores in a sentence, evidence and a figure."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from colsel_lint.experiments import metrics
from colsel_lint.experiments.analyses.measured_scores import MeasuredScores
from colsel_lint.experiments.evaluation.pipelines import Fault
from colsel_lint.experiments.results import Measured, plain, with_notes
from colsel_lint.experiments.rows.permutation import describe_permutation
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import Scores
from colsel_lint.words import count, listing

MOST_COLUMNS_NAMED = 4
CHANCE_QUANTILE = 0.95  # of the shuffled scores; a declared score below it may be chance


class ScoreComparison:
    """Raises CannotMeasure if there is no declared score."""

    def __init__(self, study: Study, *, shuffle: bool = True) -> None:
        self._study = study
        self._metric = study.scorer.metric
        self._scores = MeasuredScores(study, shuffle=shuffle)
        self._corrections = list(_corrections(study)) if self._scores.corrected else []
        # A replay that misses the claimed score lacks something that the author did, so it cannot clear a fault.
        self._can_clear_faults = self._scores.reproduces_claim is not False

    def measured(self, fault: Fault | None = None) -> Measured:
        """`fault` is the one that a finding is about. If there are others too, its own effect is reported as well."""
        scores = self._scores
        clauses, evidence = [self._headline()], self._evidence()
        if scores.claimed is not None:
            clauses.append(self._on_claim(scores.claimed))
        if alone := scores.with_only(fault):
            evidence["score_with_this_fault_alone"] = plain(alone.mean)
            clauses.append(self._on_one_fault(alone.mean))
        if scores.shuffled.mean is not None:
            clauses.append(f"shuffled targets score {self._show(scores.shuffled.mean)}")
        sentence = with_notes("; ".join(clauses), self._simplifications())
        return Measured(measured=sentence, evidence=evidence, figures=(self._figure(),))

    def _headline(self) -> str:
        declared, corrected = self._scores.declared, self._scores.corrected
        name = metrics.label(self._metric)
        if self._positive_class and metrics.depends_on_positive_class(self._metric):
            name += f" (class {self._positive_class})"
        as_declared = f"{name} {self._show(declared.mean)} {self._how_declared()}"
        if corrected is None:
            start = as_declared if declared.defined else name
            return f"{start}; no corrected score, since {self._scores.why_not_corrected}"
        with_interval = self._with_interval(corrected.mean)
        if not self._corrections:
            doubt = ", and an estimator cannot show what was done to its table before" if self._study.is_live else ""
            return f"{name} {with_interval} {self._how_declared()}; nothing was corrected{doubt}"
        as_corrected = f"{with_interval} {_join_corrections(self._corrections)}"
        if not declared.defined:
            return f"{name} {as_corrected}"
        return f"{as_declared}, {as_corrected}{self._on_gap(declared.mean, corrected.mean)}"

    def _how_declared(self) -> str:
        study = self._study
        if study.is_declared:
            return "as declared" if study.observed_scores is None else "as run"
        if study.leaking:
            return f"with {listing(study.leaking, most=MOST_COLUMNS_NAMED)}"
        return "in the replay"

    def _on_gap(self, declared: float, corrected: float) -> str:
        """The end of the headline, unless the gap speaks for itself."""
        if not self._can_clear_faults:
            return ""
        if metrics.is_negligible(self._metric, declared, corrected):
            return ": no measurable difference on this table"
        if corrected > declared:
            return ": the first score is not inflated on this table"
        if self._scores.gap_is_within_noise:
            return ", a gap that these rows cannot tell from noise"
        return ""

    def _on_one_fault(self, score: float) -> str:
        assert self._scores.corrected
        if self._can_clear_faults and metrics.is_negligible(self._metric, score, self._scores.corrected.mean):
            return "this fault by itself makes no measurable difference"
        return f"{self._show(score)} with only this fault left in"

    def _on_claim(self, claimed: float) -> str:
        is_reproduced, interval = self._scores.reproduces_claim, self._scores.interval
        clause = f"the claimed score is {self._show(claimed)}"
        if is_reproduced is not None:
            subject = "the declared procedure" if self._study.is_declared else "the replay"
            verb = "reproduces within noise" if is_reproduced else "does not reproduce"
            clause += f", which {subject} {verb}"
        if interval and self._corrections and claimed > interval[1]:
            clause += ", and which is above the corrected interval"
        return clause

    def _show(self, score: float) -> str:
        return metrics.show(self._metric, score)

    def _with_interval(self, score: float) -> str:
        if self._scores.interval is None:
            return self._show(score)
        low, high = self._scores.interval
        return f"{self._show(score)} (95% interval {self._show(low)} to {self._show(high)})"

    @property
    def _positive_class(self) -> str | None:
        data = self._study.data
        return data.labels[1] if data.classes == 2 and data.labels else None

    def _simplifications(self) -> list[str]:
        scores = self._scores.corrected or self._scores.declared
        notes = self._study.simplifications
        if undefined := len(scores.values) - len(scores.defined):
            notes.append(f"without {count(undefined, 'fold')} of {len(scores.values)} that gave no score")
        return notes

    def _evidence(self) -> dict[str, Any]:
        scores, study = self._scores, self._study
        declared, corrected, shuffled = scores.declared, scores.corrected, scores.shuffled
        evidence = {
            "metric": self._metric,
            "metric_name": metrics.label(self._metric),
            "declared": study.is_declared,
            "declared_score": plain(declared.mean),
            "declared_sd": plain(metrics.standard_deviation(declared.values)),
            "honest_score": plain(corrected.mean) if corrected else None,
            "honest_interval": [plain(end) for end in scores.interval] if scores.interval else None,
            "honest_sd": plain(self._corrected_sd()),
            "corrections": self._corrections,
            "shuffled_score": plain(shuffled.mean),
            "shuffled_sd": plain(metrics.standard_deviation(shuffled.values)),
            "shuffles": len(shuffled.values),
            "permutation_p": plain(shuffled.p_value),
            "splits": len((corrected or declared).values),
            "repeats": (corrected or declared).repeats,
            "rows_replayed": len(study.data),
            "simplifications": self._simplifications(),
        }
        optional = {
            "claimed_score": scores.claimed,
            "claim_reproduced": scores.reproduces_claim,
            "positive_class": self._positive_class and self._positive_class.strip('"'),
            "candidates_replayed": len(study.candidates) if len(study.candidates) > 1 else None,
            "no_honest_score": scores.why_not_corrected,
        }
        return evidence | {key: value for key, value in optional.items() if value is not None}

    def _corrected_sd(self) -> float | None:
        """Between the splits; or for a single split, the standard error of its score."""
        corrected = self._scores.corrected
        if corrected is None:
            return None
        if len(corrected.values) == 1:
            return self._scores.uncertainty.standard_error
        return metrics.standard_deviation(corrected.values)

    def _figure(self) -> Scores:
        scores = self._scores
        return Scores(
            caption=self._caption(),
            metric=metrics.label(self._metric),
            declared=scores.declared.defined,
            corrected=scores.corrected.defined if scores.corrected and self._corrections else [],
            shuffled=list(scores.shuffled.values),
            interval=scores.interval or (),
            chance=self._chance_level(),
            claimed=scores.claimed,
        )

    def _chance_level(self) -> float | None:
        """What a model that knows nothing scores."""
        data = self._study.data
        if self._metric == "accuracy":
            return float(pd.Series(data.y).value_counts(normalize=True).max())
        if self._metric == "balanced_accuracy":
            return 1 / data.classes
        if self._metric.startswith(("roc_auc", "concordance")):
            return 0.5
        return 0.0 if self._metric in ("r2", "d2") else None

    def _caption(self) -> str:
        shuffled = self._scores.shuffled
        subject = "The declared and the corrected scores" if self._corrections else "The declared scores"
        if not shuffled.values:
            return f"{subject}, on each split."
        runs = f"{len(shuffled.values)} runs of the same procedure with {describe_permutation(self._study.data)}"
        if shuffled.on_one_fold:
            return f"{subject}, beside {runs}, each scored on one fold."
        if self._scores.declared.mean <= np.quantile(shuffled.values, CHANCE_QUANTILE):
            return f"{subject}, beside {runs}. Those reach the declared score, so it may be chance."
        return f"{subject}, beside {runs}, where there is nothing to find."


def _corrections(study: Study) -> Iterator[str]:
    """A phrase for each thing that the corrected score does differently."""
    faults, scheme = study.faults, study.scheme
    yield from study.earlier_corrections
    if study.pipelines.exposed:
        steps = listing([step.name for step in study.pipelines.exposed.values()])
        has_one_split = scheme.score == "test" or scheme.splitter.share
        yield f"with {steps} fitted without the test rows" if has_one_split else f"with {steps} inside each fold"
    if "search" in faults:
        yield "with the search nested"
    if "split" in faults:
        yield "with whole groups held out" if study.data.time is None else "with training only on the past"
    if "dates" in faults:
        yield "with the rows of each date on one side"
    if "copies" in faults:
        has_test_table = study.data.is_test.any() and scheme.score == "test"
        yield "without the test rows that copy training rows" if has_test_table else "with copies of a row on one side"
    if "train" in faults:
        yield "on held-out folds"
    if "columns" in faults and study.is_declared:
        yield f"without {listing(study.leaking, most=MOST_COLUMNS_NAMED)}"
    elif "columns" in faults:  # the headline has just named them
        yield "without it" if len(study.leaking) == 1 else "without them"


def _join_corrections(corrections: list[str]) -> str:
    """Makes "with a, b and c" of "with a", "with b" and "with c"."""
    phrases = corrections[:1]
    for previous, phrase in pairwise(corrections):
        phrases.append(phrase.removeprefix("with ") if previous.startswith("with ") else phrase)
    return listing(phrases, most=len(phrases))
