"""Constants that size a batch or a cache, pick the faster of two routines, or bound a search that has converged.

They decide only the time that a check takes, so each is replaced by a value that takes the other path.
"""

import numpy as np
import pandas as pd
import pytest
from relations.thresholds.probes import ROWS, alike_columns, case, findings, normals, table_of
from search_samples import amounts, labels, numbered, pool_of, random

from colsel_lint.collinearity import belsley, cross_products, rank, table_design
from colsel_lint.relations import pairs
from colsel_lint.relations.propose import curve_families


def replaced(module, name, value):
    return case(f"{module.__name__.rpartition('.')[2]}.{name}", module, name, value)


@pytest.fixture(scope="module")
def wide_table():
    """Measurements, rare counts and a factor, wider than one block. One VIF is huge, and one column is aliased."""
    measurements = normals(140, ROWS)
    measurements[-1] = measurements[-2] + 1e-3 * measurements[-1]
    measurements[-3] = measurements[0] - measurements[1]
    counts = random(1).poisson(0.01, (10, ROWS)) * 40
    factor = labels(random(2).integers(50, size=ROWS))
    return table_of(numbered(100 + measurements, "m") | numbered(counts, "n") | {"factor": factor})


def vifs_of(table):
    """Of the columns of the design that are not aliased, by their places."""
    names = list(table.columns)
    basis = table_design.Design(table, names).factorise(names).basis
    return dict(zip(basis.kept.tolist(), basis.inverse.diagonal().tolist(), strict=True))


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        replaced(cross_products, "CHUNK_ROWS", 77),
        replaced(cross_products, "SMALL_RANGE", 1),
        replaced(cross_products, "CENTRING_ROWS", 1),
        replaced(cross_products, "SAFE_RANGES", (0.5, 2)),
        replaced(cross_products, "SPARSE_WORK", 0),
        replaced(table_design, "QR_CELLS", 0),
        replaced(rank, "BLOCK", 7),
        replaced(rank, "CANCELLED", 0),
        replaced(rank, "LAPACK_WIDTH", 0),
    ],
)
def test_the_rank_and_the_vifs_stay_the_same(monkeypatch, wide_table, module, name, value):
    before = vifs_of(wide_table)
    monkeypatch.setattr(module, name, value)
    assert vifs_of(wide_table) == pytest.approx(before, rel=1e-7)


@pytest.mark.parametrize(("module", "name", "value"), [replaced(cross_products, "SPARSE_SHARE", 0)])
def test_sparse_and_dense_products_give_the_same_vifs(monkeypatch, wide_table, module, name, value):
    monkeypatch.setattr(cross_products, "SPARSE_WORK", 0)
    before = vifs_of(wide_table)
    monkeypatch.setattr(module, name, value)
    assert vifs_of(wide_table) == pytest.approx(before, rel=1e-7)


@pytest.mark.parametrize(("module", "name", "value"), [replaced(pairs, "KEPT_CELLS", 0)])
def test_correlations_are_the_same_without_a_cache(monkeypatch, module, name, value):
    frame = pd.DataFrame(alike_columns(4))
    frame.loc[:9, "x0"] = np.nan
    (before,) = findings(frame)
    monkeypatch.setattr(module, name, value)
    (after,) = findings(frame)
    assert after.evidence["pairs"] == before.evidence["pairs"]


@pytest.mark.parametrize(("module", "name", "value"), [replaced(belsley, "BOUND_PRECISION", 1e-12)])
def test_a_finer_search_gives_the_same_interval_to_more_digits_than_are_printed(monkeypatch, module, name, value):
    before = belsley.vif_interval(12.3, rows=200, others=4)
    monkeypatch.setattr(module, name, value)
    assert belsley.vif_interval(12.3, rows=200, others=4) == pytest.approx(before, rel=1e-5)


def curves_found():
    (a,) = amounts(1)
    curves = [a**2.718281828, np.exp(0.123456 * a), np.log(a + 2.5).round(3), np.abs(a - 4.2), np.tanh(0.31 * a)]
    return [next(curve_families.shaped_terms(pool_of(a=a, z=z), "z", "a")) for z in curves]


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        case("curve_families.GRID_POINTS", curve_families, "_UNIT_GRID", np.linspace(0, 1, 41)),
        replaced(curve_families, "RANKING_ROUNDS", 9),
        replaced(curve_families, "RANKING_GAIN", 0),
        replaced(curve_families, "FINAL_ROUNDS", 40),
    ],
)
def test_a_longer_search_finds_the_same_curves(monkeypatch, module, name, value):
    before = curves_found()
    monkeypatch.setattr(module, name, value)
    assert curves_found() == before
