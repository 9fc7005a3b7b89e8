"""Seeded tables with nothing wrong in them, each in a way that tempts a false alarm."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from accuracy_draws import Array, Draws, Floats, rounded, step_for

HIGHEST_VIF = 5  # of the population: half of the default threshold


@dataclass(frozen=True)
class Healthy:
    frame: pd.DataFrame
    family: str
    target: str | None


def correlated_scores(d: Draws, count: int, highest_vif: float) -> list[Floats]:
    """Standard normal columns in a chain, in blocks or on a few factors, shrunk until no VIF passes the limit."""
    places = np.arange(count)
    loadings = d.rng.normal(size=(count, 3))
    loadings /= np.linalg.norm(loadings, axis=1, keepdims=True)
    pattern = d.pick(
        0.9 ** np.abs(places - places[:, None]), places // 4 == places[:, None] // 4, loadings @ loadings.T
    )
    for weight in np.arange(0.95, 0, -0.05):
        correlation = weight * pattern + (1 - weight) * np.eye(count)
        if np.diag(np.linalg.inv(correlation)).max() <= highest_vif:
            break
    return list(np.linalg.cholesky(correlation) @ d.rng.normal(size=(count, d.rows)))


def stored(d: Draws, values: Floats) -> Floats:
    values = values * d.unit()
    return rounded(values, d.pick(0, step_for(values, 3), step_for(values, 4)))


def correlated(d: Draws) -> list[Array]:
    d.rows = d.between(200, 50_000)
    columns: list[Array] = []
    for score in correlated_scores(d, d.between(5, min(40, d.rows // 15)), HIGHEST_VIF):
        number, grade = stored(d, score + d.pick(0, 4, 20)), np.digitize(score, [-1.2, -0.4, 0.4, 1.2])
        columns.append(d.pick(number, number, number, grade + 1, d.labels(grade), score > 0.5))
    return columns


def skewed(d: Draws) -> list[Array]:
    d.rows = d.between(100, 50_000)
    columns: list[Array] = []
    for score in correlated_scores(d, d.between(4, min(25, d.rows // 12)), 1.3):
        heavy = score / np.sqrt(d.rng.chisquare(2, d.rows) / 2)
        amount = stored(d, d.pick(np.exp(score), np.exp(1.5 * score), d.rng.pareto(1.5, d.rows), heavy))
        columns.append(d.pick(amount, amount, amount, d.rng.poisson(3 * np.exp(score))))
    return columns


def sparse(d: Draws) -> list[Array]:
    d.rows = d.between(200, 50_000)
    columns = [d.unrelated() for _ in range(d.pick(0, 1, 3))]
    for _ in range(d.between(8, min(80, d.rows // 10))):
        present = d.some_rows(max(3 / d.rows, 10 ** d.rng.uniform(-2.7, -0.8)))
        amount = stored(d, d.positive(d.normal()))
        counts = present * (1 + d.rng.poisson(1, d.rows))
        columns.append(d.pick(present.astype(int), counts, present * amount, np.where(present, amount, np.nan)))
    return columns


def small(d: Draws) -> list[Array]:
    d.rows = d.between(10, 50)
    return [d.unrelated() for _ in range(d.between(3, 12))]


def wide(d: Draws) -> list[Array]:
    d.rows = d.between(20, 200)
    count = d.between(2 * d.rows, 1500)
    if d.chance(0.4):
        return [d.unrelated() for _ in range(count)]
    common, logged = d.normal(), d.chance(0.5)
    scores = (0.5 * common + 0.87 * d.normal() for _ in range(count))
    return [stored(d, score + 8 if logged else np.exp(0.7 * score)) for score in scores]


def many_level(d: Draws) -> list[Array]:
    d.rows = d.between(300, 50_000)
    columns = [d.unrelated() for _ in range(d.between(3, 10))]
    for _ in range(d.between(2, 5)):
        levels = d.between(30, min(3000, d.rows // 5))
        weights = 1 / np.arange(1, levels + 1) ** d.pick(0, 0.7, 1.2)
        codes = d.rng.choice(levels, d.rows, p=weights / weights.sum())
        columns += [d.labels(codes), stored(d, 0.5 * d.rng.normal(size=levels)[codes] + d.normal())]
    return columns


FAMILIES: dict[str, Callable[[Draws], list[Array]]] = {
    "correlated": correlated,
    "skewed": skewed,
    "sparse": sparse,
    "small": small,
    "wide": wide,
    "many-level": many_level,
}


def healthy_target(d: Draws, columns: list[Array]) -> Array:
    """A number, a class or a rare class that up to three columns explain in part."""
    numbers = [values for values in columns if values.dtype == np.float64][:3]
    signal = sum((pd.Series(values).rank(pct=True).fillna(0.5).to_numpy() for values in numbers), np.zeros(d.rows))
    score = 2 * signal + d.normal()
    rare = max(0.02, 5 / d.rows)
    return np.asarray(d.pick(score, score > np.median(score), (score > np.quantile(score, 1 - rare)).astype(int)))


def healthy_table(seed: int) -> Healthy:
    """The families take turns, so any run of seeds covers them evenly."""
    family = list(FAMILIES)[seed % len(FAMILIES)]
    d = Draws("healthy", seed)
    columns = FAMILIES[family](d)
    target, *names = d.names(len(columns) + 1)
    has_missing = family != "sparse" and d.chance(0.3)
    named: dict[str, object] = {
        name: d.with_missing(values, d.rng.uniform(0.01, 0.15)) if has_missing and d.chance(0.3) else values
        for name, values in zip(names, columns, strict=True)
    }
    if d.chance(0.5):
        named[target] = healthy_target(d, columns)
    return Healthy(d.shuffled_frame(named), family, target if target in named else None)
