"""Scores, searches and p-values."""

from dataclasses import replace
from typing import Literal, cast

from colsel_lint.code.operations import derived, estimators
from colsel_lint.code.operations.splitting import ignored_groups, inner_folds, style_of
from colsel_lint.code.operations.statistics import ranking_by_class
from colsel_lint.code.state.combine import as_table, blend, flat, leaves
from colsel_lint.code.state.journal import Call, Journal, Score
from colsel_lint.code.state.rows import TEST, TRAIN, Overlap, Rows, before, cut, is_traced, last_split, saw, touches
from colsel_lint.code.state.values import (
    Estimator,
    Items,
    Prediction,
    Site,
    Step,
    Training,
    Value,
    applied,
    labels,
    literal,
    spelling,
    untagged,
)
from colsel_lint.libraries.entries import MODEL

MAX_RECENT = 100  # scores that a printed maximum is looked for among


def kind_of(trained_on: Rows, scored: Rows) -> Literal["cv", "test", "train"]:
    split = last_split(scored)
    if split and split.side == TEST and split != last_split(trained_on):
        return "cv" if split.kind == "fold" else "test"
    return "train" if touches(trained_on, scored) else "test"


def from_prediction(prediction: Prediction, name: str, site: Site, time: int) -> Score:
    training, split = prediction.training, last_split(prediction.rows)
    return Score(
        name=name,
        kind=kind_of(training.rows, prediction.rows),
        site=site,
        time=time,
        rows=prediction.rows,
        training=training,
        fits=prediction.fits,
        style=split.style if split else None,
        ignored_groups=cast(Site | None, split and split.ignored_groups),
    )


def _record(score: Score, journal: Journal) -> Value:
    score.choice = Step(f"the comparison of {score.name} values", "score", True, score.rows, score.site)
    score.in_sweep = journal.sweeps > 0
    journal.report(score)
    return Value(choices=frozenset({score.choice}), form="number")


def metric(call: Call, operands: list[Value]) -> Value:
    scored = blend(operands)
    prediction = scored.prediction or presumed(operands, call)
    if prediction is None:
        if call.journal.called:
            call.journal.lost += [step for step, _ in scored.fits if step.role == "lost"]
        # With no model behind it, it measures one column against another, as the AUC of a single feature does.
        columns = [table for table in map(flat, operands) if table.rows]
        if len(columns) == 2 and columns[0].rows == columns[1].rows:
            return Value(
                choices=frozenset({ranking_by_class(call.name, scored.rows, labels(columns), call)}), form="number"
            )
        return Value(form="number")
    prediction.scored = True
    score = from_prediction(prediction, call.name, call.site, call.journal.now())
    return _record(replace(score, inferred=not scored.prediction), call.journal)


def with_cut_off(prediction: Prediction, cut_off: Value) -> Prediction:
    """Classes made from predicted risks. A cut-off that was picked by a score is one more setting of the model."""
    picked = frozenset(step for step in cut_off.choices if step.role == "score" and step.compared)
    if not picked:
        return prediction
    prediction.scored = True
    training = replace(prediction.training, tuned=prediction.training.tuned | picked)
    return replace(prediction, training=training)


def presumed(operands: list[Value], call: Call) -> Prediction | None:
    """A model that we cannot follow is presumed to be trained on the other side of the split that it is given."""
    for table in map(flat, operands):
        split = last_split(table.rows)
        if split and split.side == TEST:
            other_side = cut(before(table.rows, split), split._replace(side=TRAIN))
            training = Training(other_side, frozenset(), None, call.site)
            return Prediction(training, table.rows, blend(operands).fits, call.site, call.journal.now())
    return None


def hand_over(operands: list[Value], call: Call) -> None:
    """Code that we cannot see, given both sides of a split with their targets, trains on one and scores the other."""
    sides = [split.side for value in operands if (split := last_split(value.rows))]
    if sides.count(TEST) >= 2 and sides.count(TRAIN) >= 2 and (prediction := presumed(operands, call)):
        call.journal.predictions.append(prediction)


def by_hand(left: Value, right: Value, site: Site, journal: Journal) -> frozenset[Step]:
    """Comparing predictions with the target, or subtracting one from the other, scores them."""
    prediction, truth = (left.prediction, right) if left.prediction else (right.prediction, left)
    # Targets that come in a file of their own have no name, in training or here.
    could_be_target = truth.label or (is_traced(truth.rows) and truth.form == "table")
    if not prediction or truth.prediction or not could_be_target or truth.label != prediction.training.target:
        return frozenset()
    prediction.scored = True
    return _record(from_prediction(prediction, "a score by hand", site, journal.now()), journal).choices


def validate(estimator: Estimator, call: Call) -> None:
    """Keras scores validation rows while it fits. If a test follows, they only watched the training."""
    given, training = call.arg(None, "validation_data"), estimator.training
    if training is None:
        return
    if isinstance(given, Items) and given.items:
        name, table = "validation_data", as_table(given.items[0])
        held_out, fits = table.rows, training.fits | derived.without_derived(table.fits)
    elif "validation_split" in call.keywords:
        trained_on, held_out = inner_folds(training.rows, None)
        name, training, fits = "validation_split", _on_folds(training, trained_on), training.fits
    else:
        return
    time = call.journal.now()
    score = from_prediction(Prediction(training, held_out, fits, call.site, time), name, call.site, time)
    call.journal.report(replace(score, in_sweep=True, style=None))


def _on_folds(training: Training, trained_on: Rows) -> Training:
    """The fits that a library makes on its own folds, beside the one on all the rows that it was given."""
    return replace(training, rows=trained_on, model=None, tuned=frozenset())


def score_method(estimator: Estimator, call: Call) -> Value:
    return metric(call, [estimators.predict(estimator, call)])


def cross_validate(call: Call, model: Value | None, data: Value | None, target: Value | None) -> Value:
    if data is None:
        return Value()
    table, cv = as_table(data), call.arg(None, "cv", "folds")
    trained_on, held_out = inner_folds(table.rows, cv)
    estimator = estimators.as_estimator(model)
    if estimator is None:
        tuned = flat(model).choices if model else frozenset()
        estimator = Estimator(name="the model", entry=MODEL, choices=tuned)
    fresh = estimators.cloned(estimator)
    aligned = replace(flat(target).plain(), rows=trained_on) if target and flat(target).rows == table.rows else target
    traced = len(call.journal.steps)
    estimators.learn(fresh, replace(table.plain(), rows=trained_on), aligned, call)
    if model is None or estimator.name == "the model":
        del call.journal.steps[traced:]
    assert fresh.training
    score = Score(
        name=call.name,
        kind="cv",
        site=call.site,
        time=call.journal.now(),
        rows=held_out,
        training=fresh.training,
        fits=fresh.training.fits | derived.without_derived(table.fits) | untagged(fresh.steps),
        nested=any(member.entry.kind == "search" for member in estimators.members(estimator)),
        style=style_of(cv),
        ignored_groups=ignored_groups(cv, call.arg(None, "groups"), call.site),
    )
    return _record(score, call.journal)


def experiment(call: Call) -> Value:
    """PyCaret's `setup`. It fits its own steps inside its folds, and scores whatever table it is given."""
    data = call.arg(0, "data")
    target = call.arg(2, "target") or call.arg(1)  # it came second before PyCaret 3
    table = data and replace(flat(data).plain(), fits=derived.doubtful(flat(data).fits))
    cross_validate(call, None, table, Value(label=spelling(target) if target else None))
    return Value()


def out_of_bag(forest: Estimator, name: str, site: Site, journal: Journal) -> Value:
    """Each row is scored by the trees that did not draw it, which is a cross-validation of the forest alone."""
    training = forest.training
    assert training
    trained_on, held_out = inner_folds(training.rows, None)
    fits = training.fits
    prediction = Prediction(replace(_on_folds(training, trained_on), tuned=training.tuned), held_out, fits, site, 0)
    return _record(replace(from_prediction(prediction, name, site, journal.now()), style=None), journal)


def best_score(search: Estimator, name: str, site: Site, journal: Journal) -> Value:
    """The winning cross-validated score of a search or of a wrapper selector."""
    training = search.training
    if training is None:
        return Value()
    cv = search.options.get("cv")
    trained_on, held_out = inner_folds(training.rows, cv)
    choice = search.winner or Step(search.name, "search", True, training.rows, training.site)
    score = Score(
        name=f"{search.name}.{name}",
        kind="cv",
        site=site,
        time=journal.now(),
        rows=held_out,
        training=_on_folds(training, trained_on),
        fits=training.fits | untagged(replace(step, rows=trained_on) for step in search.steps),
        best_of=choice,
        style=style_of(cv),
        ignored_groups=training.ignored_groups,
    )
    if journal.called:
        journal.report(score)
    return Value(choices=frozenset({choice}), form="number")


def optimize(study: Estimator, call: Call) -> None:
    """Run the objective of Optuna or its like. Its scores only steer the search."""
    journal, objective = call.journal, call.arg(0, "func", "fn")
    if objective is None:
        return
    start = len(journal.scores)
    returned = flat(call.invoke(objective, [Value()])).choices
    trials = journal.scores[start:]
    del journal.scores[start:]
    for trial in trials:
        if trial.choice in returned:
            winner = Step(call.name, "search", True, trial.rows, call.site, compared=True)
            journal.heap.change(study).winner = winner
            journal.trials[winner] = trial


def best_trial(study: Estimator, name: str, site: Site, journal: Journal) -> Value:
    trial = journal.trials.get(study.winner) if study.winner else None
    if trial and journal.called and name in ("best_value", "value"):
        best = replace(trial, name=name, site=site, time=journal.now(), best_of=study.winner, choice=None)
        best.inferred = trial.kind == "test"  # they may be validation rows, with the test still to come
        journal.report(best)
    return Value(choices=frozenset({study.winner} if study.winner else ()))


def watch(model: Estimator, call: Call) -> None:
    """Early stopping picks the number of rounds on the rows that it watches."""
    watched, training = call.arg(None, "eval_set", "evals", "valid_sets"), model.training
    options = model.options | call.keywords
    callbacks = {leaf.name for leaf in leaves(options.get("callbacks") or Value()) if isinstance(leaf, Estimator)}
    stops = literal(options.get("early_stopping_rounds")) or callbacks & {"early_stopping", "EarlyStopping"}
    if watched is None or training is None or not stops:
        return
    for table in leaves(watched):
        split = last_split(table.rows)
        if split and split.kind == "split" and saw(training.rows, table.rows) == Overlap.NONE:
            step = Step("early stopping", "search", True, table.rows, call.site, inferred=True, compared=True)
            training.tuned |= {step}
            return


def report_pvalues(results: Estimator, name: str, site: Site, journal: Journal) -> None:
    if training := results.training:
        fits = training.fits | applied(results.choices)
        rows, time = training.rows, journal.now()
        journal.report(Score(name=name, kind="p-values", site=site, time=time, rows=rows, training=training, fits=fits))


def show_pvalues(value: Value, site: Site, journal: Journal) -> None:
    """The value is printed or written to a file, with any p-values in it."""
    for step in sorted(flat(value).choices & journal.pvalues.keys(), key=lambda step: step.site.line):
        report_pvalues(journal.pvalues[step], "pvalues", site, journal)


def display(value: Value, site: Site, journal: Journal) -> None:
    """The value is printed, or ends a cell."""
    show_pvalues(value, site, journal)
    for leaf in leaves(value):
        if isinstance(leaf, Estimator) and leaf.package == "linearmodels":  # its results print as their summary
            report_pvalues(leaf, "summary", site, journal)
    if journal.sweeps == 0 and journal.called:
        ranked = {step for leaf in leaves(value) if leaf.form == "number" for step in leaf.choices if step.compared}
        for score in journal.scores[-MAX_RECENT:] if ranked else ():
            if score.in_sweep and score.choice in ranked:
                best = replace(score, name=f"the best {score.name}", site=site, time=journal.now(), inferred=True)
                journal.winners.append(replace(best, best_of=score.choice))
