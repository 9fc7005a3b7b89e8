"""What the user's own procedure reports when there is nothing to find."""

import numpy as np

from colsel_lint.experiments.inference import costs
from colsel_lint.experiments.inference.adjustment import SelectedModel
from colsel_lint.experiments.inference.wald import KernelFit
from colsel_lint.experiments.results import CannotMeasure
from colsel_lint.experiments.rows.permutation import permuted_rows

FEWEST_SHUFFLES, MOST_SHUFFLES = 5, 200
SHUFFLES_BUDGET = 300  # milliseconds, as `costs` estimates them
ENOUGH_TESTS = 400  # they give the false-positive rate to within 5 points


def shuffled_p_values(model: SelectedModel) -> list[list[float]]:
    """For each shuffle of the outcome, the ordinary p-values of the terms that the selection then chooses."""
    if model.step_not_replayed:
        return []
    cost = model.selection.cost() + costs.wald_tests(model.outcome, model.design.terms.x.shape[1])
    runs: list[list[float]] = []
    for index in range(int(np.clip(SHUFFLES_BUDGET / cost, FEWEST_SHUFFLES, MOST_SHUFFLES))):
        donors = permuted_rows(model.study.data, np.random.default_rng([model.study.seed, index]))
        try:
            design, outcome = model.selection.on_shuffled(donors)
            selected = {name.name for name in design.names}.difference(design.forced)
            tests = KernelFit.of(design, outcome).tests() if selected else {}
        except CannotMeasure:
            continue
        runs.append([test.p_value for key, test in tests.items() if key.is_whole_term and key.term in selected])
        if sum(map(len, runs)) >= ENOUGH_TESTS:
            break
    return runs
