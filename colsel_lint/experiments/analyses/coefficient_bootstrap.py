"""How far the coefficients of correlated columns move between resamples, while the predictions hardly do."""

from collections.abc import Sequence
from itertools import permutations

import numpy as np
import pandas as pd

from colsel_lint.experiments.evaluation.kept_columns import kept_columns
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.rows.permutation import resampling_units
from colsel_lint.experiments.sklearn_steps import Encode
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import TradeOff
from colsel_lint.stats.arrays import Floats, Indices
from colsel_lint.stats.least_squares import independent_columns, standardize
from colsel_lint.words import number

RESAMPLES = 200
BLOCKS = 100  # rows are resampled in this many blocks, so that each resample is a sum of ready cross-products
TIME_BLOCKS = 20
FEWEST_UNITS = 8  # groups or stretches of time; fewer say too little of the variance
MOST_COLUMNS = 60
ROWS_PER_COLUMN = 3  # with fewer, a resample may be singular
OFFSETTING = 0.5  # two coefficients trade off if their joint prediction moves less than this share of either
SMALLEST_SD = 1e-6  # a coefficient that varies less comes from a perfect fit


def coefficient_trade_off(study: Study, groups: Sequence[tuple[str, ...]]) -> Measured:
    """Finds the two columns of a correlated group whose standardized coefficients covary most."""
    data, rows = study.data, study.non_test_rows
    if data.classes > 2 or not isinstance(data.X, pd.DataFrame):
        raise CannotMeasure("a column has no single coefficient here")
    columns, notes = _columns_in_model(study)
    frame = data.X.set_axis(data.names, axis=1)[columns].take(rows)
    x, position_of, has_all_columns = _design(frame, groups)
    if not has_all_columns:
        notes.append(f"with {x.shape[1]} columns in the fit")
    if len(rows) < len(data) or len(data) < data.numbers.max():
        notes.append(f"on {len(rows):,} rows")
    in_design = [[name for name in group if name in position_of] for group in groups]
    pairs = [(first, second) for group in in_design for first, second in permutations(group, 2) if first < second]
    if not pairs:
        raise CannotMeasure("no two correlated numbers have coefficients of their own")

    y = np.unique(data.y[rows], return_inverse=True)[1] if data.classes else data.y[rows]
    units = resampling_units(data, rows, TIME_BLOCKS)
    draws = _bootstrap(x, standardize(np.asarray(y, dtype=float)[:, None]), units, study.seed)
    intercepts, coefficients = draws[:, 0], draws[:, 1:]
    covariance = np.cov(coefficients, rowvar=False)
    names = max(pairs, key=lambda pair: abs(covariance[position_of[pair[0]], position_of[pair[1]]]))
    pair = [position_of[name] for name in names]
    deviations = np.sqrt(covariance.diagonal()[pair])
    # Summed over some columns, these give the variance of their part of the predictions.
    variance_terms = covariance * (x.T @ x / len(x))
    joint_sd = float(np.sqrt(variance_terms[np.ix_(pair, pair)].sum()))
    if not deviations[0] > SMALLEST_SD or joint_sd > OFFSETTING * deviations.min():
        raise CannotMeasure("no two coefficients trade off")

    evidence = {
        "columns": list(names),
        "slope_sd": [plain(deviation) for deviation in deviations],
        "slope_correlation": plain(covariance[pair[0], pair[1]] / deviations.prod()),
        "joint_prediction_sd": plain(joint_sd),
        "prediction_sd": plain(float(np.sqrt(variance_terms.sum() + intercepts.var()))),
        "resamples": RESAMPLES,
    }
    sentence = _sentence(names, coefficients[:, pair], joint_sd / deviations.min())
    figure = _figure(names, coefficients[:, pair])
    return Measured(measured=with_notes(sentence, notes), evidence=evidence, figures=(figure,))


def _columns_in_model(study: Study) -> tuple[list[str], list[str]]:
    """The columns, and a note if a selection chose them."""
    has_steps = len(study.candidates[0]) > 1
    kept = kept_columns(study.on_folds.corrected.fits[0]) if has_steps else None
    if kept is None:
        return [name for name in study.data.names if name not in study.leaking], []
    return list(kept), ["on the columns that the first fold keeps"]


def _design(frame: pd.DataFrame, groups: Sequence[tuple[str, ...]]) -> tuple[Floats, dict[str, int], bool]:
    """Standardized, linearly independent columns; the position of each number among them; whether none was cut.

    Correlated columns come first, so that they are the last to be cut.
    """
    rank = {name: index for index, name in enumerate(name for group in groups for name in group)}
    ordered = sorted(frame.columns, key=lambda name: rank.get(name, len(rank)))
    most = min(MOST_COLUMNS, len(frame) // ROWS_PER_COLUMN)
    encoder = Encode().fit(frame[ordered[:most]])
    encoded = encoder.transform(frame)
    x = standardize(encoded[:, :most])
    independent = independent_columns(x)
    numbers = encoder.numbers_
    position_of = {str(numbers[index]): place for place, index in enumerate(independent) if index < len(numbers)}
    return x[:, independent], position_of, max(len(ordered), encoded.shape[1]) <= most


def _bootstrap(x: Floats, y: Floats, units: Indices, seed: int) -> Floats:
    """The intercept and the least-squares coefficients, in a row for each resample.

    This is Rubin's (1981) Bayesian bootstrap. It gives random weights and not counts, so no rare level is ever lost.
    """
    unit_count = int(units.max()) + 1
    if unit_count < FEWEST_UNITS:
        raise CannotMeasure(f"{unit_count} groups or times are too few to resample")
    rng, blocks = np.random.default_rng(seed), min(unit_count, BLOCKS)
    block_of_row = (rng.permutation(unit_count) % blocks)[units]
    matrix = np.column_stack([np.ones(len(x)), x, y])
    parts = (matrix[block_of_row == block] for block in range(blocks))
    cross_products = np.array([part.T @ part for part in parts])
    weighted = np.tensordot(rng.exponential(size=(RESAMPLES, blocks)), cross_products, axes=1)
    return np.asarray(np.linalg.solve(weighted[:, :-1, :-1], weighted[:, :-1, -1:])[:, :, 0], dtype=float)


def _sentence(names: tuple[str, str], coefficients: Floats, joint_share: float) -> str:
    lows, highs = np.quantile(coefficients, [0.025, 0.975], axis=0)
    first, second = (f"{number(lows[at], 2)} to {number(highs[at], 2)} for {names[at]}" for at in (0, 1))
    share = f"{joint_share:.0%}" if joint_share >= 0.01 else "under 1%"
    return (
        f"over {RESAMPLES} resamples, the 95% range of the standardized least-squares coefficient is {first} and "
        f"{second}; the two offset each other, so that what they predict together moves only {share} as much as either"
    )


def _figure(names: tuple[str, str], coefficients: Floats) -> TradeOff:
    return TradeOff(
        caption="Two standardized coefficients, refitted on resampled rows. What one gains the other loses, so the "
        "predictions stay the same and the two cannot be interpreted separately.",
        x_label=f"coefficient of {names[0]}",
        y_label=f"coefficient of {names[1]}",
        x=coefficients[:, 0].tolist(),
        y=coefficients[:, 1].tolist(),
    )
