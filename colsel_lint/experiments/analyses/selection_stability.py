"""Whether the folds agree on which columns to keep."""

from collections import Counter
from collections.abc import Collection, Hashable, Sequence

import numpy as np

from colsel_lint.experiments.evaluation.columns_kept import kept_columns
from colsel_lint.experiments.results import CannotMeasure, Stability, plain, with_notes
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import KeptByFold
from colsel_lint.words import count

MOST_DRAWN, MOST_LISTED = 30, 100


def stability_index(selections: Sequence[Collection[Hashable]]) -> float:
    """The share of a fold's columns that another fold keeps too.

    It is not corrected for chance, since that calls a selection unstable when it keeps all columns but a doubtful one.
    """
    times = np.array(list(Counter(name for kept in selections for name in kept).values()))
    return float((times * (times - 1)).sum() / (times.sum() * (len(selections) - 1))) if len(times) else 1.0


def stability(study: Study, groups: Sequence[tuple[str, ...]]) -> Stability:
    selections = [kept for fit in study.folded.corrected.fits if (kept := kept_columns(fit)) is not None]
    if len(selections) < 2:
        raise CannotMeasure("no step that can be replayed in several folds chooses among the table's columns")
    folds = len(selections)
    group_of = {name: index for index, group in enumerate(groups) for name in group}
    by_group: list[set[Hashable]] = [{group_of.get(name, name) for name in kept} for kept in selections]
    times, group_times = Counter(n for kept in selections for n in kept), Counter(g for kept in by_group for g in kept)
    names = sorted(times, key=lambda name: (-times[name], name))
    unstable = tuple(name for name in names if times[name] < folds)
    swaps_only = bool(unstable) and all(group_times[group_of.get(name, name)] == folds for name in unstable)
    index, group_index = stability_index(selections), stability_index(by_group)

    steady = len(names) - len(unstable)
    sentence = f"of {count(len(names), 'column')} kept in any of {folds} folds, {steady or 'none'} "
    sentence += f"{'is' if steady <= 1 else 'are'} kept in all; two folds share {index:.0%} of their columns"
    if swaps_only:
        sentence += "; columns only swap within correlated groups"
    elif group_index > index + 0.05:
        sentence += f", or {group_index:.0%} with each correlated group counted as one"
    evidence = {
        "stability": plain(index),
        "stability_by_group": plain(group_index),
        "folds": folds,
        "kept": [{"column": name, "share_of_folds": plain(times[name] / folds)} for name in names[:MOST_LISTED]],
        "groups_kept": [
            {"columns": list(group), "share_of_folds": plain(group_times[number] / folds)}
            for number, group in enumerate(groups)
            if group_times[number]
        ][:MOST_LISTED],
    }
    # A long run of columns that every fold keeps would crowd out those that change.
    drawn = names[max(0, min(steady - MOST_DRAWN // 3, len(names) - MOST_DRAWN)) :][:MOST_DRAWN]
    drawn.sort(key=lambda name: (-group_times[group_of.get(name, name)], group_of.get(name, len(groups))))
    figure = KeptByFold(
        caption="The columns that each fold keeps. A broken line is a column whose place depends on the rows drawn.",
        names=drawn,
        kept=[[name in kept for kept in selections] for name in drawn],
        groups=[group_of.get(name) for name in drawn],
    )
    return Stability(
        measured=with_notes(sentence, study.notes),
        evidence=evidence,
        figures=(figure,),
        index=index,
        group_index=group_index,
        unstable=unstable,
        shares={name: times[name] / folds for name in study.data.names},
        swaps_only=swaps_only,
    )
