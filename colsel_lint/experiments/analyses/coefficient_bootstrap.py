"""How far the coefficients of correlated columns move between resamples, while the predictions hardly do."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from colsel_lint.experiments.evaluation.columns_kept import kept_columns
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.rows.permutation import resampling_units
from colsel_lint.experiments.sklearn_steps import Encode
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import TradeOff
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.regression import independent_columns, standardize
from colsel_lint.words import number

RESAMPLES = 200
BLOCKS = 100  # rows are resampled in this many blocks, so that each resample is a sum of ready cross-products
TIME_BLOCKS = 20
FEWEST_UNITS = 8
MOST_COLUMNS = 60
ROWS_PER_COLUMN = 3
OFFSETTING = 0.5  # two coefficients trade off if their joint prediction moves less than this share of either


def trade_off(study: Study, groups: Sequence[tuple[str, ...]]) -> Measured:
    data, rows, notes = study.data, study.non_test_rows, []
    if data.classes > 2 or not isinstance(data.X, pd.DataFrame):
        raise CannotMeasure("a column has no single coefficient here")
    used = [name for name in data.names if name not in study.leaking]
    if len(study.candidates[0]) > 1 and (kept := kept_columns(study.folded.corrected.fits[0])) is not None:
        used = list(kept)
        notes.append("on the columns that the first fold keeps")
    frame = data.X.set_axis(data.names, axis=1)[used].take(rows)
    x, names, is_whole = _columns(frame, groups)
    if not is_whole:
        notes.append(f"with {len(names)} columns in the fit")
    if len(rows) < len(data) or len(data) < data.numbers.max():
        notes.append(f"on {len(rows):,} rows")
    place = {name: index for index, name in enumerate(names) if name}
    pairs = [(place[a], place[b]) for g in groups for a in g if a in place for b in g if b in place and a < b]
    if not pairs:
        raise CannotMeasure("no two correlated numbers have coefficients of their own")

    y = np.unique(data.y[rows], return_inverse=True)[1] if data.classes else data.y[rows]
    draws = _resampled(
        x, standardize(np.asarray(y, dtype=float)[:, None]), resampling_units(data, rows, TIME_BLOCKS), study.seed
    )
    coefficients, correlations = draws[:, 1:], x.T @ x / len(x)
    covariance = np.cov(coefficients, rowvar=False)
    spread = np.sqrt(covariance.diagonal())
    one, other = max(pairs, key=lambda pair: abs(covariance[pair]))
    # The pair's own share of the predictions, which is what their trade-off leaves still.
    together = float(np.sqrt((covariance * correlations)[np.ix_([one, other], [one, other])].sum()))
    if not spread[one] > 1e-6 or together > OFFSETTING * min(spread[one], spread[other]):
        raise CannotMeasure("no two coefficients trade off")

    ranges = [
        " to ".join(number(end, 2) for end in np.quantile(coefficients[:, at], [0.025, 0.975])) for at in (one, other)
    ]
    share = together / min(spread[one], spread[other])
    sentence = (
        f"over {RESAMPLES} resamples, the 95% range of the standardized least-squares coefficient is {ranges[0]} for "
        f"{names[one]} and {ranges[1]} for {names[other]}; the two offset each other, so that what they predict "
        f"together moves only {f'{share:.0%}' if share >= 0.01 else 'under 1%'} as much as either"
    )
    evidence = {
        "columns": [names[one], names[other]],
        "slope_sd": [plain(spread[one]), plain(spread[other])],
        "slope_correlation": plain(covariance[one, other] / (spread[one] * spread[other])),
        "joint_prediction_sd": plain(together),
        "prediction_sd": plain(float(np.sqrt((covariance * correlations).sum() + draws[:, 0].var()))),
        "resamples": RESAMPLES,
    }
    figure = TradeOff(
        caption="Two standardized coefficients, refitted on resampled rows. What one gains the other loses, so the "
        "predictions stay the same and the two cannot be interpreted separately.",
        x_label=f"coefficient of {names[one]}",
        y_label=f"coefficient of {names[other]}",
        x=coefficients[:, one].tolist(),
        y=coefficients[:, other].tolist(),
    )
    return Measured(measured=with_notes(sentence, notes), evidence=evidence, figures=(figure,))


def _columns(frame: pd.DataFrame, groups: Sequence[tuple[str, ...]]) -> tuple[Floats, list[str], bool]:
    """Standardized, independent columns, grouped ones first; their names, blank for dummies; whether all are in."""
    rank = {name: index for index, name in enumerate(name for group in groups for name in group)}
    most = min(MOST_COLUMNS, len(frame) // ROWS_PER_COLUMN)
    encoder = Encode().fit(frame[sorted(frame.columns, key=lambda name: rank.get(name, len(rank)))[:most]])
    x = standardize(encoder.transform(frame)[:, :most])
    own = independent_columns(x)
    names = [str(encoder.numbers_[index]) if index < len(encoder.numbers_) else "" for index in own]
    return x[:, own], names, max(frame.shape[1], len(encoder.owners_)) <= most


def _resampled(x: Floats, y: Floats, unit: Indices, seed: int) -> Floats:
    """The intercept and the least-squares coefficients, a row for each resample."""
    rng, many = np.random.default_rng(seed), int(unit.max()) + 1
    if many < FEWEST_UNITS:
        raise CannotMeasure(f"{many} groups or times are too few to resample")
    blocks = min(many, BLOCKS)
    block, joined = (rng.permutation(many) % blocks)[unit], np.column_stack([np.ones(len(x)), x, y])
    products = np.array([(part := joined[block == index]).T @ part for index in range(blocks)])
    # Random weights, not counts, so that no resample loses a rare level altogether.
    sums = np.tensordot(rng.exponential(size=(RESAMPLES, blocks)), products, axes=1)
    return np.asarray(np.linalg.solve(sums[:, :-1, :-1], sums[:, :-1, -1:])[:, :, 0], dtype=float)
