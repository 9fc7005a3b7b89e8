"""The symbolic row sets, against real sets of row numbers."""

import random

from colsel_lint.code.state.rows import TEST, TRAIN, Cut, Overlap, cut, new_rows, saw, stack, touches


def test_an_overlap_is_never_claimed_for_disjoint_rows():
    rng = random.Random(0)
    claimed = 0
    for _ in range(30):
        subsets = [(new_rows(), frozenset(range(4000)))]
        for key in range(4):
            rows, real = rng.choice(subsets)
            shuffled = rng.random() < 0.6
            half = frozenset(rng.sample(sorted(real), len(real) // 2) if shuffled else sorted(real)[: len(real) // 2])
            how = ("split", "random") if shuffled else ("filter", None)
            subsets += [(cut(rows, Cut(key, TRAIN, *how)), half), (cut(rows, Cut(key, TEST, *how)), real - half)]
        (a, real_a), (b, real_b) = rng.sample(subsets, 2)
        subsets.append((stack([a, b]), real_a | real_b))
        for a, real_a in subsets:
            for b, real_b in subsets:
                if touches(a, b):
                    claimed += 1
                    assert real_a & real_b
            assert saw(subsets[0][0], a) == Overlap.SURE
    assert claimed > 500
