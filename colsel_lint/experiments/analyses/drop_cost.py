"""What the advised drops cost: the score with all columns, after the drops, and of ridge, on the same folds."""

from collections.abc import Collection, Mapping

import numpy as np

from colsel_lint.experiments import metrics
from colsel_lint.experiments.evaluation import intervals
from colsel_lint.experiments.evaluation.cross_validation import SplitScores
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.studies.from_plan import PlanStudy
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import Intervals, Series
from colsel_lint.words import listing

MOST_NAMED = 3


def cost_of_drops(study: Study, dropped: Collection[str]) -> Measured:
    """Columns that may give the target away are left out on both sides."""
    study.refuse_few_rows()
    metric, label = study.scorer.metric, metrics.label(study.scorer.metric)
    without_leaks = study.on_folds.without(study.leaking)
    before, after = study.on_folds.corrected, without_leaks.without(dropped).corrected
    ridge = without_leaks.with_ridge() if isinstance(without_leaks, PlanStudy) else None
    compared = {"before": before, "after the drops": after}
    if ridge:
        compared["ridge, with no drops"] = ridge.corrected
    if not all(scores.defined for scores in compared.values()):
        raise CannotMeasure(f"no fold has rows that {label} can be computed on")

    names = listing(sorted(dropped)) if len(dropped) <= MOST_NAMED else f"the {len(dropped):,} redundant columns"
    sentence = (
        f"dropping {names} {_effect(metric, before, after)}: "
        f"{label} {metrics.show(metric, before.mean)} before, {metrics.show(metric, after.mean)} after"
    )
    if ridge:
        sentence += f", and {metrics.show(metric, ridge.corrected.mean)} for ridge with no drops"
    notes = study.simplifications
    if study.leaking:
        notes.append(f"without {listing(study.leaking, most=MOST_NAMED)} on either side")
    table = [
        {"columns": name, "score": plain(scores.mean), "sd": plain(metrics.standard_deviation(scores.values))}
        for name, scores in compared.items()
    ]
    evidence = {"metric": metric, "metric_name": label, "folds": len(before.values), "scores": table}
    return Measured(measured=with_notes(sentence, notes), evidence=evidence, figures=(_figure(compared, label),))


def _effect(metric: str, before: SplitScores, after: SplitScores) -> str:
    if metrics.is_negligible(metric, before.mean, after.mean):
        return "costs nothing measurable"
    gap = abs(before.mean - after.mean)
    if gap <= intervals.margin_of_gap(after, before):
        return "makes no difference that these folds can tell from noise"
    verb = "lowers" if after.mean < before.mean else "raises"
    return f"{verb} {metrics.label(metric)} by {metrics.show(metric, gap)}"


def _figure(compared: Mapping[str, SplitScores], label: str) -> Intervals:
    means = np.array([scores.mean for scores in compared.values()])
    deviations = np.array([metrics.standard_deviation(scores.values) for scores in compared.values()])
    series = Series(label=label, values=means.tolist(), low=list(means - deviations), high=list(means + deviations))
    return Intervals(
        caption="Scores on the same folds: their mean, and one standard deviation to each side.",
        names=list(compared),
        series=(series,),
        axis_label=label,
    )
