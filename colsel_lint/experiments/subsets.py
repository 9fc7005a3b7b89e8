"""What the advised drops cost: all columns, the advised subset and ridge, on the same folds."""

from collections.abc import Collection

import numpy as np

from colsel_lint.experiments import intervals, metrics
from colsel_lint.experiments.cross_validation import Scores
from colsel_lint.experiments.plan_study import PlanStudy
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.study import Study
from colsel_lint.figures import Intervals, Series
from colsel_lint.words import count, listing


def subsets(study: Study, dropped: Collection[str]) -> Measured:
    """Columns that may give the target away are left out on both sides."""
    study.refuse_few_rows()
    metric, label = study.scorer.metric, metrics.label(study.scorer.metric)
    width = len(set(study.data.names).difference(study.leaking))
    every, advised = study.fold_scores, study.folded.without(dropped).corrected
    arms = {f"all {width:,} columns": every, f"the {width - len(dropped):,} advised": advised}
    if isinstance(study.folded, PlanStudy) and (ridge := study.folded.with_ridge()):
        arms[f"ridge on all {width:,}"] = ridge.corrected
    if not all(arm.known for arm in arms.values()):
        raise CannotMeasure(f"no fold has rows that {label} can be computed on")

    drops = f"dropping the {count(len(dropped), 'advised column')}" if len(dropped) > 1 else "the advised drop"
    shown = [metrics.show(metric, arm.mean) for arm in arms.values()]
    sentence = f"{drops} {_verdict(metric, every, advised)}: {label} {shown[0]} with all {width:,} columns, "
    sentence += f"{shown[1]} with the other {width - len(dropped):,}"
    if len(shown) > 2:
        sentence += f", {shown[2]} for ridge on all"
    notes = [*study.notes, "on one set of folds"] if study.design.splitter.repeats > 1 else [*study.notes]
    if study.leaking:
        notes.append(f"without {listing(study.leaking, most=3)} on either side")

    means = np.array([arm.mean for arm in arms.values()])
    spreads = np.array([metrics.spread(arm.values) for arm in arms.values()])
    figure = Intervals(
        caption="Scores on the same folds: their mean, and one standard deviation to each side.",
        names=list(arms),
        series=(Series(label=label, values=means.tolist(), low=list(means - spreads), high=list(means + spreads)),),
        axis_label=label,
    )
    table = [
        {"columns": name, "score": plain(mean), "sd": plain(spread)}
        for name, mean, spread in zip(arms, means, spreads, strict=True)
    ]
    evidence = {"metric": metric, "metric_name": label, "folds": len(every.values), "scores": table}
    return Measured(measured=with_notes(sentence, notes), evidence=evidence, figures=(figure,))


def _verdict(metric: str, every: Scores, advised: Scores) -> str:
    gap = every.mean - advised.mean
    if metrics.negligible(metric, every.mean, advised.mean):
        return "costs nothing measurable"
    if abs(gap) <= 2 * intervals.of_splits(np.subtract(every.values, advised.values).tolist(), every).error:
        return "makes no difference that these folds can tell from noise"
    return f"{'lowers' if gap > 0 else 'raises'} {metrics.label(metric)} by {metrics.show(metric, abs(gap))}"
