"""A number that a few others predict almost perfectly, though no formula was found."""

from dataclasses import dataclass

import numpy as np

from colsel_lint.relations.equation import LEAST_SHARE
from colsel_lint.relations.pool import MONOTONE, Pool
from colsel_lint.relations.search import Search
from colsel_lint.stats.arrays import Floats, order_statistic
from colsel_lint.stats.fitting import trimmed_fit
from colsel_lint.stats.prediction import kernel_predictions, r_squared, running_median

ROWS = 400
FEWEST_ROWS = 60
MOST_TRIED = 12
LEAST_R2 = 0.99


@dataclass(frozen=True, eq=False)
class Prediction:
    left: str
    sources: tuple[str, ...]
    r2: float  # held out, on the rows below
    rows: int  # that were tried, with the few that look like typos
    actual: Floats
    predicted: Floats


def find_predictions(search: Search) -> list[Prediction]:
    found: list[Prediction] = []
    taken = {equation.left for equation in search.found} | {name for one in search.found for name in one.sources}
    for left, partners in [item for item in search.suspects.items() if item[0] not in taken][:MOST_TRIED]:
        partners = [name for name in search.usable(left, partners) if name not in {one.left for one in found}]
        if (
            partners
            and not any(left in one.sources for one in found)
            and (one := _predict(search.pool, left, partners))
        ):
            found.append(one)
    return found


def _predict(pool: Pool, left: str, partners: list[str]) -> Prediction | None:
    # In a time series or a panel, neighbouring rows predict each other through any column that drifts.
    if pool.is_discrete(left) or pool.follows_row_order(left):
        return None
    if len(partners) == 1 and abs(pool.spearman(left, partners[0])) > MONOTONE:
        return None  # a near-duplicate
    rows = pool.complete([left, *partners], 5 * ROWS if len(partners) == 1 else ROWS)
    y, columns = pool[left][rows], pool.take(partners, rows)
    # Repeated rows would predict each other.
    _, distinct = np.unique(np.vstack([y, *columns.values()]), axis=1, return_index=True)
    y, columns = y[distinct], {name: values[distinct] for name, values in columns.items()}
    if len(y) < FEWEST_ROWS:
        return None
    plane = trimmed_fit(np.vstack(list(columns.values())), y).typical

    def attempt(names: list[str]) -> tuple[float, Floats]:
        if len(names) == 1:
            order, predicted = np.argsort(columns[names[0]], kind="stable"), np.empty(len(y))
            predicted[order] = running_median(y[order]) if pool.levels(names[0]) > len(y) / 8 else y.mean()
        else:
            predicted = kernel_predictions(np.vstack([columns[name] for name in names]), y)
        return order_statistic(np.abs(y - predicted), 0.75), predicted

    # Partners come likeliest first, and each needless one costs accuracy.
    names, (typical, predicted) = partners[:2], attempt(partners[:2])
    for name in partners[2:4]:
        if typical > 0.02 * pool.spread(left) and (wider := attempt([*names, name]))[0] < 0.8 * typical:
            names, (typical, predicted) = [*names, name], wider
    kept = np.abs(y - predicted) <= max(5 * typical, 0.2 * pool.spread(left))
    if kept.mean() < LEAST_SHARE or typical > 0.25 * pool.spread(left):
        return None
    rows_tried = len(y)
    if not kept.all():  # typos spoil the predictions of their neighbours
        y, columns = y[kept], {name: values[kept] for name, values in columns.items()}
        typical, predicted = attempt(names)
    r2 = r_squared(y, predicted)
    if r2 < LEAST_R2 or typical > min(0.1 * pool.spread(left), plane / 3):
        return None
    return Prediction(left, tuple(sorted(names)), r2, rows_tried, y, predicted)
