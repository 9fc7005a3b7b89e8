"""Rows and columns are recognised after what programs do to them, and never among other rows."""

import numpy as np
import pandas as pd
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from colsel_lint.observe.following.numbering import Numbering
from colsel_lint.observe.recording.call_sites import CodeLine
from colsel_lint.observe.recording.run_log import RunLog

CONTAINERS = [
    np.asarray,
    pd.DataFrame,
    sparse.csr_matrix,
    np.asfortranarray,
    lambda X: X.astype(np.float32),
    np.ndarray.tolist,
]
SEEDS = st.integers(0, 2**16)


def identify(*matrices):
    log = RunLog()
    taken = [log.snapshot(one, (CodeLine("train.py", number, "main"),), "fit") for number, one in enumerate(matrices)]
    ids = Numbering(log)
    return [ids[snapshot] for snapshot in taken]


@settings(max_examples=40)
@given(SEEDS, st.sampled_from(CONTAINERS), st.integers(2, 12), st.sampled_from([3, 12]))
def test_any_rows_and_columns_of_measurements_are_found(seed, container, width, digits):
    rng = np.random.default_rng(seed)
    whole = rng.normal(size=(200, 12)).round(digits)
    rows, columns = rng.permutation(200)[:80], rng.permutation(12)[: min(width, 11)]
    first, second = identify(whole, container(whole[rows][:, columns]))
    assert second.rows.tolist() == first.rows[rows].tolist()
    assert second.columns.tolist() == first.columns[columns].tolist()


@settings(max_examples=60)
@given(SEEDS, st.sampled_from([2, 3, 6, 60]), st.integers(1, 8), st.booleans())
def test_new_rows_with_few_values_are_not_taken_for_old_ones(seed, levels, width, as_frame):
    values = np.random.default_rng(seed).integers(levels, size=(500, width))
    parts = [values[:400], values[400:]]
    first, second = identify(*(map(pd.DataFrame, parts) if as_frame else parts))
    assert not set(first.rows.tolist()) & set(second.rows.tolist())


@settings(max_examples=20)
@given(SEEDS)
def test_an_index_finds_rows_with_few_values_even_after_rescaling(seed):
    whole = pd.DataFrame(np.random.default_rng(seed).integers(3, size=(300, 4)), columns=list("abcd"))
    part = whole.sample(100, random_state=seed)
    first, second = identify(whole, np.log1p(part[["d", "b"]]))
    assert second.rows.tolist() == first.rows[part.index].tolist()
    assert second.variables.tolist() == first.columns[[3, 1]].tolist()
    assert not set(second.columns.tolist()) & set(first.columns.tolist())


def test_a_larger_matrix_holds_the_rows_of_earlier_ones():
    whole = np.random.default_rng(0).normal(size=(100, 3))
    train, test, both = identify(whole[::2], whole[1::2], whole)
    assert (both.rows[::2] == train.rows).all() and (both.rows[1::2] == test.rows).all()
