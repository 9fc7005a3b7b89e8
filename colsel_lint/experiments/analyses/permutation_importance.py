"""Permutation importance of correlated columns, one at a time and together, on held-out rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from colsel_lint.experiments import metrics
from colsel_lint.experiments.evaluation.kept_columns import kept_columns
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import Bars, Series
from colsel_lint.words import listing

MOST_GROUPS = 12
MOST_COLUMNS = 24  # that are permuted alone; about as many bars as the figure has room for
FEWEST_COLUMNS_OF_A_GROUP = 4  # that are permuted alone, however many groups there are
OVERSTATED = 1.2  # a column alone cannot truly matter more than its group; this leaves room for noise
ROWS_IN_A_FOLD = 400  # small folds are permuted several times, up to this many rows
MOST_PERMUTATIONS = 10  # of one fold

Columns = tuple[str, ...]
Losses = dict[Columns, list[float]]  # for some columns, the fall in each fold's score when they are permuted


def grouped_importance(study: Study, groups: Sequence[Columns]) -> Measured:
    """`groups` are the groups of correlated columns."""
    study.refuse_few_rows()
    metric, score, notes = study.scorer.metric, study.on_folds.corrected.mean, study.simplifications
    groups = _groups_in_model(study, groups)
    if len(groups) > MOST_GROUPS:
        notes.append(f"on the {MOST_GROUPS} largest of {len(groups):,} groups")
    together = _losses(study, sorted(groups, key=len, reverse=True)[:MOST_GROUPS])
    by_importance = sorted(together, key=lambda group: -_mean(together[group]))
    top_group = by_importance[0]
    top_loss = max(_mean(together[top_group]), 0.0)
    if metrics.is_negligible(metric, score - top_loss, score):
        raise CannotMeasure("no correlated group matters to the held-out score")

    shown = _columns_to_show(by_importance)
    alone = _losses(study, [(name,) for names in shown.values() for name in names])
    rows = [_row(name, group, alone[name,], together[group]) for group, names in shown.items() for name in names]
    sentence = _sentence(metric, top_group, top_loss, [_mean(alone[name,]) for name in shown[top_group]])
    evidence = {"metric": metric, "metric_name": metrics.label(metric), "importance": rows}
    return Measured(measured=with_notes(sentence, notes), evidence=evidence, figures=(_figure(metric, rows),))


def _groups_in_model(study: Study, groups: Sequence[Columns]) -> list[Columns]:
    """Each group without the columns that no fold keeps."""
    used: set[str] = set()
    for fit in study.on_folds.corrected.fits:
        kept = kept_columns(fit)
        used.update(study.data.names if kept is None else kept)
    used.difference_update(study.leaking)
    reduced = [tuple(name for name in group if name in used) for group in groups]
    remaining = [group for group in reduced if len(group) > 1]
    if not remaining:
        raise CannotMeasure("the model uses no two columns of a correlated group")
    return remaining


def _losses(study: Study, column_sets: Sequence[Columns]) -> Losses:
    """The columns of each set are permuted as one, and all sets by the same permutations."""
    scores = study.on_folds.corrected

    def losses_in(fold: int) -> list[float]:
        held_out, fit = scores.splits[fold].held_out, scores.fits[fold]
        rng = np.random.default_rng([study.seed, fold])
        permutations = int(np.clip(ROWS_IN_A_FOLD // len(held_out), 1, MOST_PERMUTATIONS))
        rows = np.tile(held_out, permutations)
        donors = np.concatenate([rng.permutation(held_out) for _ in range(permutations)])
        permuted = (fit.data.features_with_donors(rows, columns, donors) for columns in column_sets)
        return [scores.values[fold] - fit.score(study.scorer, rows, X) for X in permuted]

    by_fold = study.worker.map("importance", losses_in, range(len(scores.fits)))
    return {columns: [losses[index] for losses in by_fold] for index, columns in enumerate(column_sets)}


def _columns_to_show(groups: Sequence[Columns]) -> dict[Columns, Columns]:
    """For each of the first groups, those of its columns that are permuted alone."""
    of_each = max(MOST_COLUMNS // len(groups), FEWEST_COLUMNS_OF_A_GROUP)
    shown: dict[Columns, Columns] = {}
    for group in groups:
        if sum(map(len, shown.values())) < MOST_COLUMNS:
            shown[group] = group[:of_each]
    return shown


def _mean(losses: list[float]) -> float:
    return float(np.nanmean(losses))


def _row(name: str, group: Columns, alone: list[float], together: list[float]) -> dict[str, Any]:
    return {
        "column": name,
        "group": listing(group, most=3),
        "alone": plain(_mean(alone)),
        "alone_sd": plain(metrics.standard_deviation(alone)),
        "with_group": plain(_mean(together)),
        "with_group_sd": plain(metrics.standard_deviation(together)),
    }


def _sentence(metric: str, group: Columns, together: float, alone: list[float]) -> str:
    least, most = metrics.show(metric, min(alone)), metrics.show(metric, max(alone))
    span = least if least == most else f"{least} to {most}"
    sentence = (
        f"{metrics.label(metric)} falls by {metrics.show(metric, together)} when {listing(group, most=4)} "
        f"are permuted together, and by {span} when one is permuted alone"
    )
    if max(alone) > OVERSTATED * together:
        sentence += ", which creates rows that never occur and so overstates its importance"
    return sentence


def _figure(metric: str, rows: list[dict[str, Any]]) -> Bars:
    def series(label: str, key: str) -> Series:
        return Series(label=label, values=np.array([row[key] for row in rows], dtype=float).tolist())

    return Bars(
        caption="The fall in the held-out score when a column is permuted alone, and together with its correlated "
        "group. The bar of a single column can be too short or too long, so rely on that of the group.",
        names=[row["column"] for row in rows],
        series=(series("the column alone", "alone"), series("its whole group", "with_group")),
        axis_label=f"fall in {metrics.label(metric)}",
    )
