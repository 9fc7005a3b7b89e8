"""Seeded tables of awkward columns: no rule crashes or warns, and unrelated columns are never an error."""

import numpy as np
import pandas as pd
import pytest

import colsel_lint

COLUMNS = [
    lambda rng, n: rng.normal(size=n),
    lambda rng, n: rng.normal(size=n).round(1) * 1e200,
    lambda rng, n: rng.normal(size=n) * 1e-200,
    lambda rng, n: rng.integers(0, 3, n),
    lambda rng, n: rng.integers(0, 2**62, n),
    lambda rng, n: rng.random(n) < 0.02,
    lambda rng, n: rng.poisson(0.1, n),
    lambda rng, n: rng.choice(list("abcdefgh"), n),
    lambda rng, n: rng.integers(0, n // 2 + 1, n).astype(str).astype(object) + "k",
    lambda rng, n: pd.Timestamp("1700-01-01") + pd.to_timedelta(rng.integers(0, 50, n) * 2_000, unit="D"),
    lambda rng, n: pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 10**7, n), unit="s"),
    lambda rng, n: rng.permutation(n),
    lambda rng, n: np.ones(n),
]


def odd_table(rng, kinds, rows):
    frame = pd.DataFrame({f"c{place}": COLUMNS[kind](rng, rows) for place, kind in enumerate(kinds)})
    return frame.mask(rng.random(frame.shape) < rng.choice([0, 0, 0.3, 0.97], len(kinds))).rename(columns={"c0": "y"})


@pytest.mark.filterwarnings("error::RuntimeWarning:colsel_lint.leaks")
@pytest.mark.parametrize("seed", range(40))
def test_unrelated_odd_columns(seed, tmp_path):
    rng = np.random.default_rng(seed)
    kinds = [rng.integers(8), *rng.integers(len(COLUMNS), size=rng.integers(2, 8))]
    odd_table(rng, kinds, rng.choice([3, 15, 60, 700])).to_parquet(tmp_path / "data.parquet")
    odd_table(rng, kinds, rng.choice([1, 40])).to_parquet(tmp_path / "test.parquet")
    roles = rng.choice(["", 'group = "c1"', 'group = "c1"\ntime = "c2"'])
    plan = f'data = "data.parquet"\ntarget = "y"\n{roles}\n[validation]\nmethod = "none"\ntest_data = "test.parquet"'
    (tmp_path / "colsel.toml").write_text(plan)
    try:
        result = colsel_lint.check(
            tmp_path / "colsel.toml", only=["target-leak", "train-test-overlap", "serving-shift"]
        )
    except colsel_lint.InputError:
        return  # such as a target that is empty
    assert [finding.message for finding in result.findings if finding.severity == "error"] == []
