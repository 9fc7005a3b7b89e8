"""An input on each side of the thresholds that a whole table shows less plainly."""

import numpy as np
import pandas as pd
import pytest
from relation_samples import base, found, only

from colsel_lint.collinearity.aliasing import find_nearly_shared
from colsel_lint.collinearity.design import Design
from colsel_lint.relations.equation import scaled
from colsel_lint.relations.expression import Expr, constant
from colsel_lint.relations.relation import Support
from colsel_lint.relations.unfit import find_unfit
from colsel_lint.table.open import open_table


@pytest.mark.parametrize(("failing", "is_enough"), [(36, True), (40, False)])
def test_a_table_of_400_rows_may_have_a_few_more_typos_than_a_long_one(failing, is_enough):
    assert Support(rows=400, failing=failing, informative=400, informative_failing=failing).is_enough == is_enough


@pytest.mark.parametrize(
    ("factor", "divisor"), [(0.01, 100), (0.125, 8), (0.2, None), (12.20703125, 0.08192), (15.625, None)]
)
def test_a_factor_is_written_as_a_division_where_that_reads_better(factor, divisor):
    x = Expr("column", name="x")
    assert scaled(factor, x) == (x / divisor if divisor else constant(factor) * x)


@pytest.mark.parametrize(
    ("rows", "shared", "apart", "is_found"),
    [
        (600, 30, 1, True),
        (600, 18, 1, False),
        (600, 50, 6, True),
        (600, 50, 10, False),
        (600, 250, 18, True),
        (600, 250, 30, False),
    ],
)
def test_when_two_factors_nearly_share_a_level(rows, shared, apart, is_found):
    frame = pd.DataFrame(np.random.default_rng(0).choice(["p", "q"], (rows, 2)), columns=["a", "b"])
    frame.loc[: shared - 1, "a"] = frame.loc[: shared + apart - 1, "b"] = "unknown"
    assert bool(find_nearly_shared(Design(open_table(frame, shown="t"), ["a", "b"]), ["a", "b"])) == is_found


@pytest.mark.parametrize(("first", "is_identifier"), [(7, True), (14, False)])
def test_serial_numbers_with_some_left_out_must_start_near_one(first, is_identifier):
    frame = pd.DataFrame({"v": first + 6 * np.random.default_rng(0).permutation(200)})
    assert bool(found(frame, only=["identifier-column"])) == is_identifier


@pytest.mark.parametrize(("distinct", "is_identifier"), [(92, True), (85, False)])
def test_a_few_repeats_do_not_hide_an_identifier(distinct, is_identifier):
    frame = pd.DataFrame({"order_id": np.arange(100) % distinct})
    assert bool(find_unfit(open_table(frame, shown="t"), ["order_id"])) == is_identifier


def test_an_approximate_formula_allows_four_times_its_usual_error():
    frame, errors = base()[["a", "b"]], np.random.default_rng(1).normal(0, 0.2, 400)
    frame["z"] = frame.a * frame.b + errors
    assert only(frame).evidence["tolerance"] == pytest.approx(4 * np.quantile(np.abs(errors), 0.9), rel=0.2)


@pytest.mark.parametrize(("exceptions", "is_found"), [(24, True), (40, False)])
def test_very_few_exceptions_are_typos_even_within_one_level(exceptions, is_found):
    fine = np.arange(4_000) % 40
    coarse = np.where((fine == 0) & (np.arange(4_000) < 40 * exceptions), 1, fine % 4)
    frame = pd.DataFrame({"fine": [f"v{code}" for code in fine], "z": [f"w{code}" for code in coarse]})
    assert any(one.message.startswith("z follows from") for one in found(frame)) == is_found
