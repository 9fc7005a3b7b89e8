"""The factorisations and the cross-products of wide designs, against numpy's dense routines."""

import numpy as np
import pandas as pd
import pytest

from colsel_lint.collinearity import cross_products, rank, table_design
from colsel_lint.collinearity.table_design import Design
from colsel_lint.table import limits
from colsel_lint.table.open import open_table

ALIASED = [5, 140, 141, 299]


@pytest.fixture
def columns():
    """Of length 1, and wider than two blocks. Four of them are combinations of earlier ones."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(700, 300)) + rng.normal(size=(700, 1))
    for column in ALIASED:
        values[:, column] = values[:, 2] - 2 * values[:, column - 2]
    return values / np.linalg.norm(values, axis=0)


def inverse_of(columns):
    return np.linalg.inv(columns.T @ columns)


@pytest.mark.parametrize("lapack_width", [0, 1_000])
@pytest.mark.parametrize("method", ["gram", "factor"])
def test_the_last_of_some_collinear_columns_is_aliased(columns, method, lapack_width, monkeypatch):
    monkeypatch.setattr(rank, "LAPACK_WIDTH", lapack_width)
    basis = rank.basis_from_gram(columns.T @ columns) if method == "gram" else rank.basis_from_factor(columns)
    assert basis.aliased.tolist() == ALIASED
    assert basis.dependencies[1].tolist() == [140, 2, 138]
    np.testing.assert_allclose(np.asarray(basis.inverse), inverse_of(columns[:, basis.kept]), atol=1e-9)
    np.testing.assert_allclose(columns @ basis.null_space, 0, atol=1e-12)


def test_a_subset_needs_no_new_factorisation_unless_it_breaks_a_dependency(columns):
    basis, every = rank.basis_from_gram(columns.T @ columns), np.arange(300)
    stays = ~np.isin(every, [0, 17, 138, 140, 200])
    subset = basis.subset(stays)
    assert every[stays][subset.aliased].tolist() == [5, 141, 299]
    np.testing.assert_allclose(subset.inverse.diagonal(), inverse_of(columns[:, stays][:, subset.kept]).diagonal())
    assert basis.subset(every != 138) is None


def design_of(frame):
    return Design(open_table(frame, shown="t"), list(frame))


@pytest.mark.parametrize("sparse_work", [0, np.inf])
def test_counts_dummies_and_measurements_give_the_correlations_of_pandas(sparse_work, monkeypatch):
    monkeypatch.setattr(cross_products, "SPARSE_WORK", sparse_work)
    monkeypatch.setattr(limits, "BATCH_ROWS", 1_000)
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.poisson(0.01, (3_000, 80)) + 1_000).add_prefix("count")
    frame.iloc[2_000:, :40] += rng.integers(0, 3, (1_000, 40))  # so that the last batch is dense
    frame["amount"], frame["tiny"] = rng.normal(size=3_000), rng.normal(size=3_000) * 1e-170
    frame["count0"] = frame.count0.where(rng.random(3_000) < 0.95)
    frame["kind"] = rng.choice(["a", "b", "c"], 3_000, p=[0.8, 0.1, 0.1])
    expected = pd.get_dummies(frame.dropna().assign(tiny=frame.tiny * 1e170).dropna(), drop_first=True).astype(float)
    np.testing.assert_allclose(design_of(frame).correlations, expected.corr(), atol=1e-10)


@pytest.mark.parametrize(("noise", "aliased"), [(0, [3]), (1e-6, [])])
def test_only_a_dependency_that_is_not_exact_takes_a_qr_decomposition(noise, aliased, monkeypatch):
    monkeypatch.setattr(table_design, "QR_CELLS", 0)
    rng = np.random.default_rng(2)
    frame = pd.DataFrame(rng.normal(50, 9, (500, 3)), columns=["a", "b", "c"])
    frame["d"] = frame.a + frame.b + noise * rng.normal(size=500)
    found = design_of(frame)
    assert found.factorise(list(frame)).basis.aliased.tolist() == aliased
    assert ("_triangular_factor" in vars(found)) == bool(noise)


def test_removing_a_column_with_a_huge_vif_leaves_the_other_vifs_accurate():
    rng = np.random.default_rng(3)
    values = rng.normal(size=(200, 4))
    values[:, 3] = values[:, 0] + values[:, 1] + 1e-8 * values[:, 3]
    values /= np.linalg.norm(values, axis=0)
    inverse = rank.basis_from_factor(values).inverse.without([3])
    np.testing.assert_allclose(inverse.diagonal()[:3], inverse_of(values[:, :3]).diagonal(), rtol=1e-6)
