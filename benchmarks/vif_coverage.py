"""How often the 95% interval of a VIF holds the population's value: python benchmarks/vif_coverage.py."""

import numpy as np

from colsel_lint.collinearity.belsley import vif_interval

DRAWS = 2000
SHAPES = [(10, 1), (20, 5), (100, 1), (100, 20), (500, 10)]  # rows, and other columns
POPULATION_VIFS = [1, 1.05, 2, 10, 100]


def coverage(rows: int, others: int, population: float, *, heavy_tails: bool) -> float:
    rng = np.random.default_rng(0)
    covered = 0
    for _ in range(DRAWS):
        shape = (rows, others + 1)
        x = rng.standard_t(5, shape) if heavy_tails else rng.normal(size=shape)
        x[:, 0] += np.sqrt(population - 1) * x[:, 1]
        low, high = vif_interval(np.linalg.inv(np.corrcoef(x.T))[0, 0], rows, others)
        covered += low <= population <= high
    return covered / DRAWS


if __name__ == "__main__":
    print("| Columns | Rows | Others |", " | ".join(f"VIF {vif}" for vif in POPULATION_VIFS), "|")
    print("|---" * (3 + len(POPULATION_VIFS)) + "|")
    for label, heavy_tails in (("normal", False), ("t, 5 df", True)):
        for rows, others in SHAPES:
            shares = (coverage(rows, others, vif, heavy_tails=heavy_tails) for vif in POPULATION_VIFS)
            print(f"| {label} | {rows} | {others} |", " | ".join(f"{share:.1%}" for share in shares), "|")
