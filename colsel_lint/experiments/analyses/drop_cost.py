"""What the advised drops cost: all columns, the advised subset and ridge, on the same folds."""

from collections.abc import Collection

import numpy as np

from colsel_lint.experiments import metrics
from colsel_lint.experiments.evaluation import intervals
from colsel_lint.experiments.evaluation.cross_validation import Scores
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.studies.from_plan import PlanStudy
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import Intervals, Series
from colsel_lint.words import listing

MOST_NAMED = 3


def subsets(study: Study, dropped: Collection[str]) -> Measured:
    """Columns that may give the target away are left out on both sides."""
    study.refuse_few_rows()
    metric, label = study.scorer.metric, metrics.label(study.scorer.metric)
    every, rest = study.folded.corrected, study.folded.without(study.leaking)
    advised = rest.without(dropped).corrected
    arms = {"before": every, "after the drops": advised}
    if isinstance(rest, PlanStudy) and (ridge := rest.with_ridge()):
        arms["ridge, with no drops"] = ridge.corrected
    if not all(arm.known for arm in arms.values()):
        raise CannotMeasure(f"no fold has rows that {label} can be computed on")

    names = listing(sorted(dropped)) if len(dropped) <= MOST_NAMED else f"the {len(dropped):,} redundant columns"
    shown = [metrics.show(metric, arm.mean) for arm in arms.values()]
    sentence = f"dropping {names} {_verdict(metric, every, advised)}: {label} {shown[0]} before, {shown[1]} after"
    if len(shown) > 2:
        sentence += f", and {shown[2]} for ridge with no drops"
    notes = list(study.notes)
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
