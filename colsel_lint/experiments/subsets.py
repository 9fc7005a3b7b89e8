"""What the advised drops cost: all columns, the advised subset and ridge, on the same folds."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from colsel_lint.experiments import metrics
from colsel_lint.experiments.bench import RIDGE, Bench
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.trials import Run, Trial
from colsel_lint.figures import Intervals, Series
from colsel_lint.words import count


def subsets(bench: Bench, dropped: Collection[str]) -> Measured:
    data, metric, label = bench.data, bench.metric, metrics.label(bench.metric)
    bench.refuse_few_rows()
    left = data.only([name for name in data.design.names if name not in dropped])
    rows, width, fewer = bench.outer(honest=True).train, data.design.width, left.design.width
    # A user's pipeline may name the dropped columns, so a linear model stands in for it.
    if bench.procedure.live:
        trial = Trial(bench.replay(rows), bench.trial(()).splits)
        every = trial.run(data.target)
    else:
        trial, every = bench.folded

    def run(trial: Trial) -> Run:
        return trial.run(data.target, bench.worker, "advised columns")

    own_model = bool(bench.model and not bench.procedure.live)
    advised = run(replace(trial, learner=bench.replay(rows, data=left)))
    arms = {f"all {width:,} columns": every, f"the {fewer:,} advised": advised}
    if own_model or bench.stand_in != RIDGE:
        arms[f"ridge on all {width:,}"] = run(Trial(bench.replay(rows, model=RIDGE), trial.splits))
    if not np.isfinite([arm.mean for arm in arms.values()]).all():
        raise CannotMeasure(f"no fold has rows that {label} can be computed on")

    drops = f"dropping the {count(width - fewer, 'advised column')}" if width - fewer > 1 else "the advised drop"
    if metrics.negligible(metric, every.scores, advised.scores):
        verdict = "costs nothing measurable"
    elif not metrics.differs(metric, every.scores, advised.scores, metrics.paired_error(every.scores, advised.scores)):
        verdict = "makes no difference that these folds can tell from noise"
    else:
        gap = every.mean - advised.mean
        verdict = f"{'lowers' if gap > 0 else 'raises'} {label} by {metrics.show(metric, abs(gap))}"
    shown = [metrics.show(metric, arm.mean) for arm in arms.values()]
    sentence = f"{drops} {verdict}: {label} {shown[0]} with all {width:,} columns, {shown[1]} with the other {fewer:,}"
    sentence += f", {shown[2]} for ridge on all" if len(shown) > 2 else ""
    means = np.array([arm.mean for arm in arms.values()])
    spreads = np.array([metrics.spread(arm.scores) for arm in arms.values()])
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
    return Measured(
        measured=with_notes(sentence, [*bench.notes, *([] if own_model else [f"with {bench.stand_in_name}"])]),
        evidence={"metric": metric, "folds": len(trial.splits), "scores": table},
        figures=(figure,),
    )
