"""How far the slopes of correlated columns move between resamples, while the predictions hardly do."""

from collections.abc import Sequence

import numpy as np

from colsel_lint.experiments import linear
from colsel_lint.experiments.bench import Bench
from colsel_lint.experiments.design import Design, encoded, standardized
from colsel_lint.experiments.folds import units
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.figures import TradeOff
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.words import number

RESAMPLES = 200
BLOCKS = 100  # rows are resampled in this many blocks, so that each resample is a sum of ready cross-products
MOST_COLUMNS = 60


def swing(bench: Bench, groups: Sequence[tuple[str, ...]]) -> Measured:
    if bench.classes > 2:
        raise CannotMeasure("a column has no single slope for several classes")
    data, rows = bench.data, bench.outer(honest=True).train
    design, notes = data.design.rows(rows), list(bench.notes)
    if bench.steps and not bench.procedure.live and (kept := bench.folded[1].fits[0].kept) is not None:
        design = design.columns(np.flatnonzero(np.isin(design.names, kept)))
        notes.append("on the columns that the first fold keeps")
    x, names, whole = _columns(design, groups)
    if not whole:
        notes.append(f"with {len(names)} columns in the fit")
    place = {name: index for index, name in enumerate(names) if name}
    pairs = [(place[a], place[b]) for g in groups for a in g if a in place for b in g if b in place and a < b]
    if not pairs:
        raise CannotMeasure("no two correlated numbers have slopes of their own")
    y = standardized(data.target.rows(rows).indicators())
    weights = _resampled(linear.with_constant(x), y, units(data, rows, blocks=20), bench.seed)
    slopes = weights[:, 1:]
    covariance = np.cov(slopes, rowvar=False)
    one, other = max(pairs, key=lambda pair: abs(covariance[pair]))
    moves = weights - weights.mean(axis=0)
    predictions = float(
        np.sqrt(((moves[:, 1:] @ (x.T @ x / len(x)) * moves[:, 1:]).sum(axis=1) + moves[:, 0] ** 2).mean())
    )
    spread = np.sqrt(covariance.diagonal())
    correlation = covariance[one, other] / (spread[one] * spread[other])
    # The pair's own share of the predictions, which is what their trade-off leaves still.
    pair = np.ix_([one, other], [one, other])
    together = float(np.sqrt((covariance[pair] * (x.T @ x / len(x))[pair]).sum()))
    if not spread[one] > 1e-6 or together > 0.5 * min(spread[one], spread[other]):
        raise CannotMeasure("no two slopes trade off")
    ranges = [" to ".join(number(end, 2) for end in np.quantile(slopes[:, at], [0.025, 0.975])) for at in (one, other)]
    share = together / min(spread[one], spread[other])
    sentence = (
        f"over {RESAMPLES} resamples the standardized least-squares slope of {names[one]} runs from {ranges[0]}, "
        f"and that of {names[other]} from {ranges[1]}; they offset each other, so that what they predict together "
        f"moves only {f'{share:.0%}' if share >= 0.01 else 'under 1%'} as much as either"
    )
    evidence = {
        "columns": [names[one], names[other]],
        "slope_sd": [plain(spread[one]), plain(spread[other])],
        "slope_correlation": plain(correlation),
        "joint_prediction_sd": plain(together),
        "prediction_sd": plain(predictions),
        "resamples": RESAMPLES,
    }
    figure = TradeOff(
        caption="Two standardized slopes, refitted on resampled rows. What one gains the other gives back, "
        "so the predictions stay put and neither slope can be read alone.",
        x_label=f"slope of {names[one]}",
        y_label=f"slope of {names[other]}",
        x=slopes[:, one].tolist(),
        y=slopes[:, other].tolist(),
    )
    return Measured(measured=with_notes(sentence, notes), evidence=evidence, figures=(figure,))


def _columns(design: Design, groups: Sequence[tuple[str, ...]]) -> tuple[Floats, list[str], bool]:
    """Standardized, independent columns, grouped ones first; their names, blank for dummies; whether all are in."""
    rank = {name: index for index, name in enumerate(name for group in groups for name in group)}
    order = np.argsort([rank.get(name, len(rank)) for name in design.names], kind="stable")
    most = min(MOST_COLUMNS, len(design.values) // 3)
    chosen = design.columns(order[:most])
    x, owners = encoded(chosen, baseline=True)
    whole = design.width <= most and len(owners) <= most
    x = standardized(x[:, :most])
    own = linear.independent_columns(x)
    return x[:, own], ["" if chosen.categorical[owner] else chosen.names[owner] for owner in owners[own]], whole


def _resampled(x: Floats, y: Floats, unit: Indices, seed: int) -> Floats:
    """Least-squares weights, a row for each resample."""
    rng, many = np.random.default_rng(seed), int(unit.max()) + 1
    if many < 8:
        raise CannotMeasure(f"{many} groups or times are too few to resample")
    blocks = min(many, BLOCKS)
    block, joined = (rng.permutation(many) % blocks)[unit], np.hstack([x, y])
    products = np.array([(part := joined[block == index]).T @ part for index in range(blocks)])
    # Random weights, not counts, so that no resample loses a rare level altogether.
    sums = np.tensordot(rng.exponential(size=(RESAMPLES, blocks)), products, axes=1)
    return linear.solve(sums[:, :-1, :-1], sums[:, :-1, -1:])[:, :, 0]
