"""Permutation importance of correlated columns, one at a time and together, on held-out rows."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.experiments import metrics
from colsel_lint.experiments.bench import Bench
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.figures import Bars, Series
from colsel_lint.words import listing

MOST_COLUMNS = 24  # permuted alone
MOST_GROUPS = 12
MOST_FOLDS = 10
HELD_ROWS = 400  # in each fold: small folds are permuted several times, up to this many rows


def importance(bench: Bench, groups: Sequence[tuple[str, ...]]) -> Measured:
    bench.refuse_few_rows()
    trial, run = bench.folded
    kept = [fit.kept for fit in run.fits]
    selects = not bench.procedure.live and None not in kept
    used = {name for names in kept for name in names or ()} if selects else set(bench.data.design.names)
    groups = [members for group in groups if len(members := tuple(name for name in group if name in used)) > 1]
    if not groups:
        raise CannotMeasure("the model uses no two columns of a correlated group")
    notes = [*bench.notes, *([] if bench.model or bench.procedure.live else [f"with {bench.stand_in_name}"])]

    def losses(sets: Sequence[tuple[str, ...]]) -> dict[tuple[str, ...], list[float]]:
        """The fall in each fold's score when a set of columns is permuted as one."""

        def in_fold(fold: int) -> list[float]:
            held, fit, rng = trial.splits[fold].held, run.fits[fold], np.random.default_rng([bench.seed, fold])
            times = int(np.clip(HELD_ROWS // len(held), 1, 10))
            rows, donors = np.tile(held, times), np.concatenate([rng.permutation(held) for _ in range(times)])
            return [run.scores[fold] - fit.score_mixed(rows, names, donors) for names in sets]

        by_fold = bench.worker.map("importance", in_fold, range(min(len(trial.splits), MOST_FOLDS)))
        return {names: [fold[index] for fold in by_fold] for index, names in enumerate(sets)}

    if len(groups) > MOST_GROUPS:
        notes.append(f"the {MOST_GROUPS} largest of {len(groups):,} groups")
    together = losses(sorted(groups, key=len, reverse=True)[:MOST_GROUPS])
    order = sorted(together, key=lambda group: -np.nanmean(together[group]))
    loss = max(float(np.nanmean(together[order[0]])), 0.0)
    if metrics.negligible(bench.metric, [run.mean - loss], [run.mean]):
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
    first, label = order[0], metrics.label(bench.metric)
    each = [float(np.nanmean(alone[name,])) for name in first[:room]]
    before, after, least, most = (
        metrics.show(bench.metric, run.mean - fall) for fall in (0, loss, min(each), max(each))
    )
    sentence = f"{label} falls from {before} to {after} when {listing(first, most=4)} are permuted together, "
    sentence += f"and to {least if least == most else f'between {least} and {most}'} when one is permuted alone"
    if max(each) > 1.2 * loss:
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
    evidence = {"metric": bench.metric, "importance": rows}
    return Measured(measured=with_notes(sentence, notes), evidence=evidence, figures=(figure,))
