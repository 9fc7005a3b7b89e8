"""Searches for hyperparameters: scikit-learn's, those that call an objective function, and early stopping."""

from dataclasses import replace

from colsel_lint.code.operations.scoring import ignores_class_mix, on_folds
from colsel_lint.code.operations.splitting import inner_folds, style_of
from colsel_lint.code.state.combine import flat, leaves
from colsel_lint.code.state.fit_sets import untagged
from colsel_lint.code.state.journal import Call, Journal, Score
from colsel_lint.code.state.rows import Overlap, last_split, saw
from colsel_lint.code.state.traced_values import Estimator, Site, TracedStep, Value, literal, tick

_BEST_VALUES = ("best_value", "value", "fun", "max")  # of Optuna, SciPy, scikit-optimize and bayesian-optimization


def best_score(search: Estimator, name: str, site: Site, journal: Journal) -> Value:
    """The winning cross-validated score of a search or of a wrapper selector."""
    training = search.training
    if training is None:
        return Value()
    cv = search.options.get("cv")
    trained_on, held_out = inner_folds(training.rows, cv)
    choice = search.winner or TracedStep(search.name, "search", True, training.rows, training.site)
    score = Score(
        name=f"{search.name}.{name}",
        kind="cv",
        site=site,
        time=tick(),
        rows=held_out,
        training=on_folds(training, trained_on),
        fits=training.fits | untagged(replace(step, rows=trained_on) for step in search.steps),
        best_of=choice,
        ignores_class_mix=ignores_class_mix(search.options.get("scoring")),
        style=style_of(cv),
        ignored_groups=training.ignored_groups,
    )
    if journal.is_called:
        journal.report(score)
    return Value(choices=frozenset({choice}), form="number")


def optimize(study: Estimator, call: Call) -> None:
    """Run the objective of Optuna or its like. The scores inside it only steer the search."""
    journal = call.journal
    objective = call.arg(0, "func", "fn", "fun") or study.options.get("f") or study.options.get("0")
    if objective is None:
        return
    start = len(journal.scores)
    returned = flat(call.invoke(objective, [Value()])).choices
    trials = journal.scores[start:]
    del journal.scores[start:]
    for trial in trials:
        if trial.choice in returned:
            winner = TracedStep(call.name, "search", True, trial.rows, call.site, compared=True)
            journal.heap.change(study).winner = winner
            study.choices = frozenset({winner})
            journal.trials[winner] = trial


def best_trial(study: Estimator, name: str, site: Site, journal: Journal) -> Value:
    """An attribute of a finished study: its best value, or its best parameters."""
    if study.winner is None:
        return Value()
    trial = journal.trials.get(study.winner)
    if trial and journal.is_called and name in _BEST_VALUES:
        best = replace(trial, name=name, site=site, time=tick(), best_of=study.winner, choice=None)
        best.inferred = trial.kind == "test"  # they may be validation rows, with the test still to come
        journal.report(best)
    return Value(choices=frozenset({study.winner}))


def early_stopping(model: Estimator, call: Call) -> None:
    """Early stopping picks the number of rounds on the rows that it watches."""
    watched, training = call.arg(None, "eval_set", "evals", "valid_sets"), model.training
    if watched is None or training is None or not _stops_early(model.options | call.keywords):
        return
    for table in leaves(watched):
        split = last_split(table.rows)
        if split and split.kind == "split" and saw(training.rows, table.rows) == Overlap.NONE:
            step = TracedStep("early stopping", "search", True, table.rows, call.site, inferred=True, compared=True)
            training.tuned |= {step}
            return


def _stops_early(options: dict[str, Value]) -> bool:
    callbacks = {leaf.name for leaf in leaves(options.get("callbacks") or Value()) if isinstance(leaf, Estimator)}
    return bool(literal(options.get("early_stopping_rounds")) or callbacks & {"early_stopping", "EarlyStopping"})
