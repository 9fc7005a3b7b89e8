"""Scores as declared, as corrected and on shuffled targets, against chance."""

from statistics import fmean

import numpy as np

from colsel_lint.figures import Scores
from colsel_lint.plots.scales import Scale, drawable
from colsel_lint.plots.sheet import Mark, Sheet
from colsel_lint.plots.style import BLUE, INK, MUTED, RED
from colsel_lint.words import listing, score

_MOST_DOTS = 60  # in one row; more would hide each other


def scores(sheet: Sheet, figure: Scores) -> str:
    is_corrected = len(figure.corrected) > 0
    rows = [
        ("as declared", figure.declared, Mark(RED if is_corrected else BLUE, "D", hollow=True)),
        ("corrected", figure.corrected, Mark(BLUE, "o", hollow=True)),
        ("shuffled target", figure.shuffled, Mark(MUTED, "s", hollow=True)),
    ]
    rows = [(name, list(filter(drawable, values)), mark) for name, values, mark in rows]
    rows = [(name, values, mark) for name, values, mark in rows if values]
    lines = [("chance", figure.chance, ":"), ("claimed", figure.claimed, "--")]
    references = [(name, value, dashes) for name, value, dashes in lines if value is not None and drawable(value)]
    interval = list(figure.interval) if all(map(drawable, figure.interval)) else []
    scale = Scale.over([*(v for _, values, _ in rows for v in values), *(v for _, v, _ in references), *interval])

    label_tops = []
    for _ in references:  # each has a line of its own, since the two may be close
        label_tops.append(sheet.bottom)
        sheet.bottom += 13
    means = [f"{name} {score(fmean(values))}" for name, values, _ in rows]
    axes = sheet.rows(means, pitch=30, room=126)
    sheet.x_axis(axes, scale, figure.metric)
    for (name, value, dashes), top in zip(references, label_tops, strict=True):
        axes.axvline(value, color=INK, linestyle=dashes, linewidth=1)
        sheet.text(sheet.x_of(axes, scale.share(value)), top + 6, f"{name} {score(value)}", "center")

    for row, (_, values, mark) in enumerate(rows):
        shown = values[:_MOST_DOTS]
        jitter = np.random.default_rng(0).uniform(-0.24, 0.24, len(shown))
        axes.plot(shown, row + jitter, linestyle="", markersize=3.5, **mark.style)[0].set_markeredgewidth(0.8)
        axes.vlines(fmean(values), row - 0.38, row + 0.38, INK, linewidth=2, zorder=3)
    if interval and rows:
        row = min(int(is_corrected), len(rows) - 1)
        axes.barh(row, interval[1] - interval[0], left=interval[0], height=0.76, facecolor=(BLUE, 0.18))
    return f"Strip plot of {figure.metric}. Means: {listing(means)}."
