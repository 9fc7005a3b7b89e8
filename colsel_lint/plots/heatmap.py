"""Correlations among columns, ordered so that correlated groups stand together."""

import numpy as np
from matplotlib.colors import to_rgb
from numpy.typing import NDArray

from colsel_lint.figures import Heatmap
from colsel_lint.plots.labels import shorten, width_of
from colsel_lint.plots.sheet import EDGE, GAP, NAME_ROOM, Sheet
from colsel_lint.plots.style import GRID, INK, MUTED, PIXEL_BLUE, WIDTH
from colsel_lint.words import listing, precise

MOST_COLUMNS = 24
_PITCH = 13.0
_NEARLY_ALIKE = 0.9  # when every |ρ| is above this, only a scale of nines shows a difference
_MOST_NINES = 5


def heatmap(sheet: Sheet, figure: Heatmap) -> str:
    signed = np.nan_to_num(np.array(figure.matrix, float)[:MOST_COLUMNS, :MOST_COLUMNS])
    order = clustered_order(np.abs(signed))
    signed, names = signed[np.ix_(order, order)], [figure.names[index] for index in order]
    size = len(names)
    shades, key = _shades(np.abs(signed))

    labels = [f"{shorten(name, NAME_ROOM - width_of(' (00)'))} ({place})" for place, name in enumerate(names, 1)]
    pitch = max(_PITCH, min(24, 110 / size))
    left = EDGE + max(map(width_of, labels)) + GAP
    axes = sheet.rows(labels, pitch, right=min(WIDTH - EDGE, left + pitch * size), room=NAME_ROOM + GAP)
    axes.imshow(_pixels(shades), interpolation="nearest", aspect="auto")
    axes.set_axis_off()
    rows, columns = np.nonzero(signed < -0.3)  # a weak correlation's sign is not worth a mark
    axes.plot(columns, rows, linestyle="", marker="_", markersize=4, color=INK)
    sheet.bottom += 2
    sheet.labels_across([(sheet.x_of(axes, (place + 0.5) / size), str(place + 1)) for place in range(size)], MUTED)

    sheet.bottom += GAP
    bar = sheet.panel(WIDTH * 0.2, WIDTH * 0.8, 7)
    bar.imshow(_pixels(np.linspace(0, 1, 32)[None]), interpolation="nearest", aspect="auto")
    bar.spines[:].set(visible=True, color=GRID)
    sheet.bottom += 2
    sheet.labels_across([(sheet.x_of(bar, share), label) for share, label in key], MUTED)
    sheet.heading(f"|{figure.measure}|" + (", – if negative" if len(rows) else ""), WIDTH / 2, "center")
    return f"Heatmap of {figure.measure} among {listing(names, MOST_COLUMNS)}, in clustered order."


def clustered_order(similarity: NDArray[np.float64]) -> list[int]:
    """The leaves of an average-linkage tree: the two most similar clusters are joined until one is left."""
    clusters = [[index] for index in range(len(similarity))]
    between = similarity.astype(float)
    np.fill_diagonal(between, -np.inf)
    for _ in range(len(clusters) - 1):
        first, second = sorted(divmod(int(between.argmax()), len(clusters)))
        sizes = len(clusters[first]), len(clusters[second])
        between[first] = between[:, first] = np.average(between[[first, second]], axis=0, weights=sizes)
        between[second] = between[:, second] = -np.inf
        clusters[first] += clusters[second]
    return clusters[0]


def _shades(sizes: NDArray[np.float64]) -> tuple[NDArray[np.float64], list[tuple[float, str]]]:
    """From 0 to 1 for each cell, and the key to them."""
    if sizes.min() < _NEARLY_ALIKE:
        return sizes**2, [(0, "0"), (0.25, "0.5"), (0.64, "0.8"), (1, "1")]
    nines = -np.log10(np.maximum(1 - sizes, 10.0**-_MOST_NINES))
    off_diagonal = nines[~np.eye(len(nines), dtype=bool)]
    fewest = min(int(nines.min()), _MOST_NINES - 1)
    most = max(int(np.ceil(off_diagonal.max(initial=0))), fewest + 1)
    key = [((count - fewest) / (most - fewest), precise(1 - 10.0**-count)) for count in range(fewest, most + 1)]
    return np.clip((nines - fewest) / (most - fewest), 0, 1), key


def _pixels(shades: NDArray[np.float64]) -> NDArray[np.float64]:
    """One colour, more or less opaque, which reads the same on a light and on a dark page."""
    pixels = np.empty((*shades.shape, 4))
    pixels[..., :3] = to_rgb(PIXEL_BLUE)
    pixels[..., 3] = 0.04 + 0.96 * np.clip(shades, 0, 1)
    return pixels
