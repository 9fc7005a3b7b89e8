"""Permutation importance of correlated columns, one at a time and together, on held-out rows."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.experiments import metrics
from colsel_lint.experiments.evaluation.columns_kept import kept_columns
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.studies.study import Study, with_values_from
from colsel_lint.figures import Bars, Series
from colsel_lint.words import listing

MOST_COLUMNS = 24  # permuted alone
MOST_GROUPS = 12
OVERSTATED = 1.2  # a column alone cannot truly matter more than its group; this leaves room for noise
HELD_ROWS = 400  # in each fold: small folds are permuted several times, up to this many rows


def importance(study: Study, groups: Sequence[tuple[str, ...]]) -> Measured:
    study.refuse_few_rows()
    run, metric = study.folded.corrected, study.scorer.metric
    kept = [kept_columns(fit) for fit in run.fits]
    used = set(study.data.names) if None in kept else {name for names in kept for name in names or ()}
    used -= set(study.leaking)
    groups = [members for group in groups if len(members := tuple(name for name in group if name in used)) > 1]
    if not groups:
        raise CannotMeasure("the model uses no two columns of a correlated group")
    notes = list(study.notes)

    def losses(sets: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], list[float]]:
        """The fall in each fold's score when a set of columns is permuted as one."""

        def in_fold(fold: int) -> list[float]:
            held, fit, rng = run.splits[fold].held, run.fits[fold], np.random.default_rng([study.seed, fold])
            times = int(np.clip(HELD_ROWS // len(held), 1, 10))
            rows, donors = np.tile(held, times), np.concatenate([rng.permutation(held) for _ in range(times)])
            mixed = (with_values_from(fit.data, rows, names, donors) for names in sets)
            return [run.values[fold] - fit.score(study.scorer, rows, X) for X in mixed]

        by_fold = study.worker.map("importance", in_fold, range(len(run.fits)))
        return {names: [fold[index] for fold in by_fold] for index, names in enumerate(sets)}

    if len(groups) > MOST_GROUPS:
        notes.append(f"the {MOST_GROUPS} largest of {len(groups):,} groups")
    together = losses(sorted(groups, key=len, reverse=True)[:MOST_GROUPS])
    order = sorted(together, key=lambda group: -np.nanmean(together[group]))
    loss = max(float(np.nanmean(together[order[0]])), 0.0)
    if metrics.negligible(metric, run.mean - loss, run.mean):
        raise CannotMeasure("no correlated group matters to the held-out score")
    room = max(MOST_COLUMNS // len(order), 4)
    shown = [group for index, group in enumerate(order) if sum(min(len(g), room) for g in order[:index]) < MOST_COLUMNS]
    alone = losses([(name,) for group in shown for name in group[:room]])
    rows = [
        {
            "column": name,
            "group": listing(group, most=3),
            "alone": plain(float(np.nanmean(alone[name,]))),
            "alone_sd": plain(metrics.spread(alone[name,])),
            "with_group": plain(float(np.nanmean(together[group]))),
            "with_group_sd": plain(metrics.spread(together[group])),
        }
        for group in shown
        for name in group[:room]
    ]
    first, label = order[0], metrics.label(metric)
    each = [float(np.nanmean(alone[name,])) for name in first[:room]]
    least, most = (metrics.show(metric, fall) for fall in (min(each), max(each)))
    sentence = f"{label} falls by {metrics.show(metric, loss)} when {listing(first, most=4)} are permuted together, "
    sentence += f"and by {least if least == most else f'{least} to {most}'} when one is permuted alone"
    if max(each) > OVERSTATED * loss:
        sentence += ", which makes rows that never occur and so overstates its part"

    def series(name: str, key: str) -> Series:
        return Series(label=name, values=np.array([row[key] for row in rows], dtype=float).tolist())

    figure = Bars(
        caption="What held-out rows lose when a column is permuted alone, and with its correlated group. "
        "Alone, a column's partners cover for it, or it makes rows that never occur: read the group's bar.",
        names=[str(row["column"]) for row in rows],
        series=(series("the column alone", "alone"), series("its whole group", "with_group")),
        axis_label=f"fall in {label}",
    )
    evidence = {"metric": metric, "metric_name": label, "importance": rows}
    return Measured(measured=with_notes(sentence, notes), evidence=evidence, figures=(figure,))
