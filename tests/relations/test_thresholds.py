"""Each threshold with an input on either side of it. The two lie within half and twice its value."""

import re
from functools import partial

import numpy as np
import pandas as pd
import pytest
from colsel_lint.rules.broken_relation import _fails_more_often
from relation_samples import found

from colsel_lint.plan.roles import Roles
from colsel_lint.relations.equation import scaled
from colsel_lint.relations.equation_fit import fit_equation
from colsel_lint.relations.expression import Expr, apply
from colsel_lint.relations.pool import Pool
from colsel_lint.relations.relation import Support
from colsel_lint.relations.trends import Trends
from colsel_lint.table.open import open_table

ROWS = 600
EQUATION, ROUNDED, LOOKUP = r"z [=≈]|= z", "to rounding", "^warning z (is|follows)"


def says(pattern, table, **options):
    """A test of whether any finding on `table(x)` matches the pattern, which sees the severity, message and fix."""

    def probe(x):
        findings = found(pd.DataFrame(table(x)), "note", **options)
        return any(re.search(pattern, f"{one.severity} {one.message} {one.fix}") for one in findings)

    return probe


def flags(rule, column):
    return says("", lambda x: {"v": column(x)}, only=[rule])


def draws(count, rows=ROWS, seed=0):
    return np.random.default_rng(seed).uniform(1, 10, (count, rows)).round(3)


def noise(size, rows=ROWS):
    return np.random.default_rng(1).normal(0, size, rows)


def spoilt(values, share):
    """With a share of the rows taken from elsewhere."""
    return np.where(np.arange(len(values)) < share * len(values), values[::-1], values)


def labels(codes):
    return [f"v{code}" for code in codes]


# Equations.


def sum_with_typos(share, rows=ROWS):
    a, b = draws(2, rows)
    return {"a": a, "b": b, "z": spoilt(a + b, share)}


def sparse_copy_with_typos(share):
    a = np.where(np.arange(ROWS) < 100, draws(1)[0], 0)
    return {"a": a, "z": np.where(np.arange(ROWS) < 100 * share, a + 3, a)}


def noisy_product(size, rows=ROWS):
    a, b = draws(2, rows)
    return {"a": a, "b": b, "z": a * b + noise(size, rows)}


def nearly_linear_product(width):
    a, b = 10 + width * (draws(2) - 5)
    return {"a": a, "b": b, "z": a * b + noise(0.35 * width)}


def sum_with_a_few_rounded_rows(typos):
    """The sum is exact, but for 12 rows that were rounded and so many that are wrong."""
    a, b = draws(2)
    rows = np.arange(ROWS)
    return {"a": a, "b": b, "z": a + b + np.where(rows < 12, 0.001, 0) + np.where(rows >= ROWS - typos, 5, 0)}


def coarse_sum(step):
    a, b = draws(2)
    return {"a": a, "b": b, "z": ((a + b) / step).round() * step + 0.05}


def rounded_sum_with_noise(size):
    parts = np.random.default_rng(2).uniform(0, 50, (8, ROWS))
    columns = {f"p{place}": part for place, part in enumerate(parts)} | {"z": parts.sum(axis=0) + noise(size)}
    return {name: values.round(1) for name, values in columns.items()}


def undefined_ratio(share):
    a, b, c = draws(3)
    b[: int(share * ROWS)] = 0
    return {"a": a, "b": b, "z": np.where(b > 0, a / np.maximum(b, 1), c)}


def slow_series(turns):
    time = np.linspace(0, turns * np.pi, ROWS)
    a, b = 5 + 4 * np.sin(time), 5 + 4 * np.sin(1.618 * time + 1)
    return {"a": a, "b": b, "z": a * b + noise(0.2)}


def has_enough_support(failing, rows):
    return Support(rows=rows, failing=failing, informative=rows, informative_failing=failing).is_enough


def weighted_sum(spread):
    parts = np.random.default_rng(2).normal(10 * spread, spread, (4, ROWS))
    columns = dict(zip("abcd", parts, strict=True)) | {"z": [0.73, 1.37, 2.19, 0.41] @ parts}
    return {name: values.round(1) for name, values in columns.items()}


def counts_off_by_one(share):
    a, b = (draws(2) * 50).round()
    return {"a": a, "b": b, "z": a + b + (np.arange(ROWS) < share * ROWS) * np.resize([1, -1], ROWS)}


def product_that_misses(steps, share, factor=1.0, decimals=2):
    """A rounded product, except that a share of the rows is off by so many steps."""
    a, b = draws(2)
    misses = (np.arange(ROWS) < share * ROWS) * np.resize([1, -1], ROWS) * steps / 10**decimals
    return {"a": a, "b": b, "z": (factor * a * b + misses).round(decimals)}


def weighted_sum_that_misses(share):
    a, b = np.random.default_rng(2).uniform(1, 10, (2, ROWS))
    misses = (np.arange(ROWS) < share * ROWS) * np.resize([0.015, -0.015], ROWS)
    return {"a": a, "b": b, "z": (3 * a + 7 * b + misses).round(2)}


def sum_with_tiny_errors(size):
    a, b = np.random.default_rng(2).normal(0, 1, (2, ROWS))
    return {"a": a, "b": b, "z": a + b + np.random.default_rng(3).uniform(-size, size, ROWS)}


def keeps_small_term(weight):
    a, b, c = np.random.default_rng(4).uniform(1, 2, (3, ROWS))
    frame = pd.DataFrame({"a": a, "b": b, "c": c, "z": a * b + weight * c + noise(0.002)})
    pool = Pool(open_table(frame, shown="t"), list(frame))
    return "c" in fit_equation(pool, "z", [pool.term("a") * pool.term("b"), pool.term("c")]).sources


def is_fitted_as_duration(imbalance):
    start, end = np.random.default_rng(4).integers(0, 9_000, (2, ROWS))
    frame = pd.DataFrame({"start": pd.to_datetime(start, unit="D"), "end": pd.to_datetime(end, unit="D")})
    pool = Pool(open_table(frame.assign(z=(end - (1 - imbalance) * start) / 7), shown="t"), ["start", "end", "z"])
    equation = fit_equation(pool, "z", [pool.term("start"), pool.term("end")])
    return equation is None or len(equation.terms) == 1


def fits_flat_exponential(scale):
    """The larger the scale, the closer the curve is to a line, and the larger its intercept."""
    x = np.random.default_rng(2).uniform(0, 1, ROWS)
    pool = Pool(open_table(pd.DataFrame({"x": x, "z": scale * np.expm1(x / scale)}), shown="t"), ["x", "z"])
    return fit_equation(pool, "z", [apply("exp", pool.term("x") / scale)]) is not None


def is_division(digits):
    return scaled(1 / float("0." + "7" * digits), Expr("column", name="x")).op == "/"


def drifting_weighted_sum(noise_share):
    a, b, _ = slow_series(4).values()
    return {"a": a, "b": b, "z": ((3 * a + 7 * b) / noise_share).round() * noise_share}


def surface_with_formula(size):
    a, b = draws(2)
    return {"a": a, "b": b, "z": 0.73 * a * b + 1.9 * a**2 + noise(size)}


# Look-ups and bins.


def hierarchy(share, rows=ROWS, levels=8):
    fine = np.random.default_rng(3).integers(levels, size=rows)
    return {"fine": labels(fine), "z": labels(spoilt(fine % 4, share))}


def crowded_exceptions(exceptions, rows=2_000, levels=4):
    """All the exceptions lie in one level of the key."""
    fine = np.arange(rows) % levels
    is_wrong = (fine == 0) & (np.arange(rows) < levels * exceptions)
    return {"fine": labels(fine), "z": labels(np.where(is_wrong, 1, fine % 2))}


def uneven_typos(ratio):
    """In a long table, every other entry fails so many times as often as the rest."""
    fine = np.arange(8_000) % 8
    rates = 0.1 / (1 + ratio) * np.where(fine < 4, ratio, 1)
    is_wrong = np.arange(8_000) // 8 < 1_000 * rates
    return {"fine": labels(fine), "z": labels((fine + is_wrong) % 4)}


def ambiguous_levels(count):
    fine = np.arange(4_000) % 40
    is_wrong = (fine < count) & (np.arange(4_000) < 6_000 / count)
    return {"fine": labels(fine), "z": labels(np.where(is_wrong, 4, fine % 4))}


# Single columns.


def serial(first, rows=200, spacing=1.0):
    return first + np.random.default_rng(5).permutation(int(rows * spacing))[:rows]


def coded(*codes, rows=20, others=ROWS, low=20, span=40):
    return np.append(np.repeat(codes, rows), np.resize(low + np.linspace(0, span, 11).round(), others))


def prices(ending_in_nine):
    values = 10.0 + np.arange(100) * 0.5
    return np.append(np.where(np.arange(100) < ending_in_nine, values + 0.49, values), [999] * 20)


# Correlated pairs.


def drifts(frame, **roles):
    return Trends(open_table(pd.DataFrame(frame), shown="t"), Roles(**roles)).drifts("a")


def jittering_series(size):
    return {"a": np.linspace(0, 1, ROWS) + np.resize([size, -size], ROWS), "t": np.arange(ROWS) + 0.5}


def rising_series(falls):
    steps = np.where(np.arange(ROWS) < falls * ROWS, -0.1, 1)
    return {"a": np.random.default_rng(6).permutation(steps).cumsum()}


def is_series_by_row(jitter):
    walks = np.random.default_rng(7).normal(size=(2, 4_000)).cumsum(axis=1)
    frame = pd.DataFrame((walks + np.random.default_rng(8).normal(0, jitter, walks.shape)).T, columns=["a", "b"])
    return Trends(open_table(frame, shown="t"), Roles()).correlation_of_changes_by_row("a", "b") is not None


def series_with_shared_changes(own):
    shared, *owns = draws(3)
    return {name: (shared + own * steps).cumsum() for name, steps in zip("ab", owns, strict=True)}


def bent_pair(bend):
    """The column of ones shows a linear model."""
    a = draws(1)[0]
    return {"const": 1, "a": a, "z": np.exp(bend * (a + noise(0.4)))}


def pair_on_few_rows(rows):
    a = draws(1, rows)[0]
    return {"a": a, "z": a + noise(0.12, rows)}


def copy_on(share):
    a = draws(1)[0]
    return {"a": a, "z": np.where(np.arange(ROWS) < share * ROWS, a, np.nan)}


def product_far_from_zero(mean):
    p, q = np.random.default_rng(9).normal(mean, 1, (2, ROWS))
    return {"const": 1, "p": p, "q": q, "z": p * q}


def inflated_by_many(partners, size=0.25):
    parts = np.random.default_rng(10).normal(size=(ROWS, partners))
    return pd.DataFrame(parts).add_prefix("p").assign(z=parts.sum(axis=1) + noise(size * partners**0.5))


def fails_more_often(failing, expected):
    return _fails_more_often(Support(rows=10**6, failing=failing), Support(rows=10**6, failing=expected))


def with_repeats(count):
    frame = pd.DataFrame(draws(3, 100).T, columns=list("abc"))
    return pd.concat([frame, frame.head(count)])


# The number of findings, and of the entries in one.


def normals(columns, rows=200):
    return np.random.default_rng(11).normal(size=(columns, rows))


def alike_columns(count):
    level, *errors = normals(count + 1)
    return {f"x{place}": level + 0.07 * error for place, error in enumerate(errors)}


def separate_pairs(count, size, rows=200):
    values = normals(2 * count, rows)
    values[1::2] = values[::2] + size * values[1::2]
    return {f"{'ab'[place % 2]}{chr(97 + place // 2)}": column for place, column in enumerate(values)}


def copies_of_one(count):
    return {f"x{place}": (place + 1) * normals(1)[0] for place in range(count + 1)}


def sums_with_a_shared_part(count):
    shared, *parts = normals(count + 1)
    columns = {f"p{place}": part for place, part in enumerate(parts)}
    return columns | {f"total{place}": shared + part for place, part in enumerate(parts)} | {"shared": shared}


def dummy_sets(count):
    levels = pd.DataFrame(np.random.default_rng(12).integers(3, size=(ROWS, count))).add_prefix("f")
    return pd.get_dummies(levels.astype(str), dtype=int)


def long_sum(terms):
    frame = pd.DataFrame(normals(terms).T).add_prefix("p")
    return frame.assign(total=frame.sum(axis=1))


def flag_of_levels(count):
    fine = np.arange(ROWS) % 26
    return {"fine": [chr(97 + code) * 2 for code in fine], "z": fine < count}


# For each threshold: a probe, an input for which it is true, and one for which it is false.
SIDES = {
    "relation.USUAL_SHARE": (partial(has_enough_support, rows=100_000), 5273, 8563),
    "relation.SHARE_SLACK": (partial(has_enough_support, rows=400), 36, 42),
    "relation.LEAST_SHARE": (partial(has_enough_support, rows=25), 3, 4),
    "relation.LEAST_INFORMATIVE_SHARE": (says(EQUATION, sparse_copy_with_typos), 0.14, 0.21),
    "relation.ROWS_WEIGHED": (says(EQUATION, nearly_linear_product), 0.16, 0.077),
    "equation.ROUNDING_SLACK": (
        says("rounding, on all", lambda steps: product_that_misses(steps, 0.05, decimals=0)),
        0.12,
        0.18,
    ),
    "equation.LONG_CONSTANT": (is_division, 8, 11),
    "equation_fit.LEAST_DEFINED": (says(EQUATION, undefined_ratio), 0.23, 0.4),
    "equation_fit.LEAST_TERM_ERRORS": (keeps_small_term, 0.015, 0.0066),
    "equation_fit.LARGEST_INTERCEPT": (fits_flat_exponential, 630.0, 1100.0),
    "tolerances.NEGLIGIBLE_TERM": (says("b on all", sum_with_tiny_errors), 9.3e-10, 1.6e-09),
    "tolerances.NEGLIGIBLE_ERROR": (says(ROUNDED, sum_with_tiny_errors), 2.4e-06, 4.2e-06),
    "tolerances.LOOSEST_APPROXIMATION": (says(EQUATION, noisy_product), 0.89, 1.6),
    "tolerances.FEWEST_APPROXIMATE_ROWS": (says(EQUATION, lambda rows: noisy_product(0.2, rows)), 80, 45),
    "tolerances.MOST_VARIANCE": (says(ROUNDED, rounded_sum_with_noise), 0.03, 0.11),
    "tolerances.LEAST_VARIANCE": (says(ROUNDED, counts_off_by_one), 0.2, 0.11),
    "tolerances.NEAR_MISS": (says(ROUNDED, lambda steps: product_that_misses(steps, 0.04, factor=0.73)), 3.2, 1.4),
    "tolerances.MOST_NEAR_MISSES": (says(ROUNDED, weighted_sum_that_misses), 0.014, 0.027),
    "tolerances.MOST_NEAR_MISSES_IF_FITTED": (
        says(ROUNDED, lambda share: product_that_misses(1.5, share, factor=0.73)),
        0.003,
        0.0066,
    ),
    "tolerances.MOST_STILL_FAILING": (says(ROUNDED, sum_with_a_few_rounded_rows), 11, 23),
    "rivals.LEAST_SAVING": (says(EQUATION, coarse_sum), 0.52, 0.89),
    "rivals.CONSTANT_BITS_PER_BIT": (says(EQUATION, weighted_sum), 57.0, 6.2),
    "rivals.LEAST_TRAVEL": (says(EQUATION, slow_series), 8.9, 5.2),
    "rivals.MOST_SMOOTH_SAVING": (says(EQUATION, drifting_weighted_sum), 0.021, 1.1),
    "rivals.SMOOTH_BITS": (says("z ≈", surface_with_formula), 0.73, 3.3),
    "score.LEAST_EXPLAINED": (says(LOOKUP, lambda share: hierarchy(share)), 0.086, 0.14),
    "mapping.FEWEST_WITH_EXCEPTIONS": (says(LOOKUP, lambda rows: crowded_exceptions(1, rows)), 115, 56),
    "mapping.MOST_UNCHECKED_TYPOS": (says(LOOKUP, crowded_exceptions), 8, 13),
    "mapping.ROWS_TO_SHOW_TYPOS": (says(LOOKUP, lambda levels: hierarchy(0.04, levels=levels)), 46, 84),
    "mapping.MOST_MIXED_ENTRIES": (says("at all but", ambiguous_levels), 8, 14),
    "typos.LEAST_SAVING": (says(LOOKUP, lambda exceptions: crowded_exceptions(exceptions, 160, 8)), 4, 5),
    "typos.LEAST_SAVED_SHARE": (says(LOOKUP, uneven_typos), 3.9, 7.3),
    "unfit.FLOAT_NOISE": (flags("constant-column", lambda size: 1 + np.arange(50) % 2 * size), 7.9e-14, 1.4e-13),
    "unfit.FEWEST_ROWS": (flags("identifier-column", lambda rows: serial(1, rows)), 13, 7),
    "unfit.NEARLY_ALL": (says("order_id has", lambda distinct: {"order_id": np.arange(100) % distinct}), 92, 84),
    "unfit.LOWEST_SERIAL": (flags("identifier-column", serial), 1333, 743),
    "unfit.HIGHEST_START": (flags("identifier-column", lambda first: first + 6 * serial(0)), 7, 13),
    "unfit.FEWEST_EXPECTED_REPEATS": (
        flags("identifier-column", lambda spacing: serial(5_000, spacing=spacing)),
        7,
        12,
    ),
    "missing_codes.MOST_CODES": (flags("missing-value-code", lambda count: coded(*range(1_000 - count, 1_000))), 4, 5),
    "missing_codes.FAR": (flags("missing-value-code", lambda span: coded(999, span=span)), 181, 327),
    "missing_codes.FAR_BELOW_ZERO": (flags("missing-value-code", lambda span: coded(-1, span=span)), 60, 121),
    "missing_codes.FAR_IF_RARE": (flags("missing-value-code", lambda span: coded(999, rows=1, span=span)), 82, 140),
    "missing_codes.FEWEST_ROWS": (flags("missing-value-code", lambda rows: coded(999, rows=rows, span=150)), 4, 2),
    "missing_codes.FEWEST_SINGLE_DIGIT_ROWS": (
        flags("missing-value-code", lambda rows: coded(9, rows=rows, low=0, span=1)),
        7,
        3,
    ),
    "missing_codes.FEWEST_OTHER_ROWS": (flags("missing-value-code", lambda others: coded(999, others=others)), 13, 6),
    "missing_codes.PRICE_LIST": (flags("missing-value-code", prices), 27, 64),
    "trends.MOST_CHANGE": (lambda size: drifts(jittering_series(size), time="t"), 0.064, 0.083),
    "trends.MOST_FALLS": (lambda falls: drifts(rising_series(falls)), 0.019, 0.041),
    "trends.FEWEST_STEPS": (lambda rows: drifts({"a": draws(1, rows)[0].cumsum()}), 15, 8),
    "trends.LEAST_PERSISTENCE": (is_series_by_row, 0.53, 1.2),
    "centring.INFLATED": (says("Centre", product_far_from_zero), 1.7, 1.1),
    "correlated_pairs.ALIKE_CHANGES": (says("share a trend", series_with_shared_changes), 0.4, 0.29),
    "correlated_pairs.LEAST_BEND": (says("a term of its own", bent_pair), 0.21, 0.15),
    "correlated_pairs.FEWEST_DOUBTFUL_ROWS": (says("nearly the same", pair_on_few_rows), 6, 3),
    "correlated_pairs.MOST_DROPS_FOR_ONE": (says("Drop", alike_columns), 9, 15),
    "drop_advice.LEAST_COVER": (says("^error", copy_on), 0.68, 0.36),
    "vif_findings.WELL_EXPLAINED": (says("it moves with p", inflated_by_many), 15, 22),
    "vif_findings.MOST_DRAWN": (says("It also inflates", lambda count: inflated_by_many(count, 0.02)), 6, 11),
    "broken_relation.EXCESS_RATIO": (partial(fails_more_often, expected=10_000), 29093, 15467),
    "broken_relation.EXCESS_DEVIATIONS": (partial(fails_more_often, expected=4), 18, 14),
    "equation_fit.SAME_FACTOR": (is_fitted_as_duration, 0.07, 0.13),
    "duplicate_rows.FEWEST_REPEATS": (says("repeat an earlier", with_repeats), 5, 3),
    "high_vif.MOST_CAUSES": (says("further", lambda count: separate_pairs(count, 0.3), purpose="interpret"), 16, 10),
    "correlated_group.MOST_FINDINGS": (says("smaller group", lambda count: separate_pairs(count, 0.5)), 12, 7),
    "relation_findings.MOST_STATED": (says("likewise", copies_of_one), 5, 3),
    "relation_findings.MOST_APART": (says("likewise", sums_with_a_shared_part), 15, 8),
    "relation_findings.MOST_DOUBTFUL": (
        says("matches on too few", lambda count: separate_pairs(count, 0, rows=6)),
        8,
        4,
    ),
    "sums.MOST_DUMMY_SETS": (says("sets of dummies", dummy_sets), 5, 3),
    "keep.MOST_CITED": (says("the columns that stay", long_sum), 9, 5),
    "wording.MOST_WRITTEN_TERMS": (says("…", long_sum), 12, 7),
    "wording.MOST_LISTED_LEVELS": (says("exactly when", flag_of_levels), 4, 8),
}


@pytest.mark.parametrize("threshold", SIDES)
def test_the_outcome_changes_at_the_threshold(threshold):
    probe, one_side, other_side = SIDES[threshold]
    assert probe(one_side) and not probe(other_side)
