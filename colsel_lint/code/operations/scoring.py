"""Scores: metrics of predictions, cross-validation, and the scores that a model computes while it is fitted."""

from dataclasses import replace
from typing import Literal

from colsel_lint.code.operations import derived, estimators
from colsel_lint.code.operations.splitting import ignored_groups, inner_folds, style_of
from colsel_lint.code.operations.statistics import ranking_by_class
from colsel_lint.code.state.combine import as_table, blend, flat, leaves
from colsel_lint.code.state.fit_sets import untagged
from colsel_lint.code.state.journal import Call, Journal, Score
from colsel_lint.code.state.rows import TEST, TRAIN, Rows, before, cut, is_traced, last_split, touches
from colsel_lint.code.state.traced_values import (
    Entries,
    Estimator,
    Items,
    Prediction,
    Site,
    TracedStep,
    Training,
    Value,
    labels,
    literal,
    tick,
)
from colsel_lint.libraries.entries import MODEL

# Metrics that are computed within each class, and so stay the same when the mix of classes changes.
_WITHIN_CLASS_METRICS = ("roc_auc", "roc_curve", "recall", "balanced_accuracy", "geometric_mean", "specificity")


def ignores_class_mix(scoring: Value | None) -> bool:
    """Whether every metric that a `scoring` argument names is computed within each class."""
    names = [name for name in map(literal, leaves(scoring or Value())) if isinstance(name, str)]
    return bool(names) and all(name.startswith(_WITHIN_CLASS_METRICS) for name in names)


def _kind_of_score(trained_on: Rows, scored: Rows) -> Literal["cv", "test", "train"]:
    split = last_split(scored)
    if split and split.side == TEST and split != last_split(trained_on):
        return "cv" if split.kind == "fold" else "test"
    return "train" if touches(trained_on, scored) else "test"


def from_prediction(prediction: Prediction, name: str, site: Site, time: int) -> Score:
    split = last_split(prediction.rows)
    groups_site = split.ignored_groups if split else None
    return Score(
        name=name,
        kind=_kind_of_score(prediction.training.rows, prediction.rows),
        site=site,
        time=time,
        rows=prediction.rows,
        training=prediction.training,
        fits=prediction.fits,
        ignores_class_mix=name.startswith(_WITHIN_CLASS_METRICS),
        style=split.style if split else None,
        ignored_groups=groups_site if isinstance(groups_site, Site) else None,
    )


def _record(score: Score, journal: Journal) -> Value:
    """Report the score, and return the number, which may go on to decide a choice."""
    score.choice = TracedStep(f"the comparison of {score.name} values", "score", True, score.rows, score.site)
    score.choice.in_sample = score.kind == "train"
    score.in_sweep = journal.sweeps > 0
    score.in_model_loop = bool(journal.over_models)
    journal.report(score)
    return Value(choices=frozenset({score.choice}), form="number")


def metric(call: Call, operands: list[Value]) -> Value:
    scored = blend(operands)
    prediction = scored.prediction or _presumed_prediction(operands, call)
    if prediction:
        prediction.scored = True
        score = from_prediction(prediction, call.name, call.site, tick())
        score.inferred = not scored.prediction
        return _record(score, call.journal)
    call.journal.untraced_metrics += 1
    if call.journal.is_called:
        call.journal.lost += [step for step, _ in scored.fits if step.role == "lost"]
    # With no model behind it, it measures one column against another, as the AUC of a single feature does.
    columns = [table for table in map(flat, operands) if table.rows]
    if len(columns) == 2 and columns[0].rows == columns[1].rows:
        ranking = ranking_by_class(call.name, scored.rows, labels(columns), call)
        return Value(choices=frozenset({ranking}), form="number")
    return Value(form="number")


def with_cut_off(prediction: Prediction, cut_off: Value) -> Prediction:
    """Classes made from predicted risks. A cut-off that was picked by a score is one more setting of the model."""
    picked = frozenset(step for step in cut_off.choices if step.role == "score" and step.compared)
    if not picked:
        return prediction
    prediction.scored = True
    training = replace(prediction.training, tuned=prediction.training.tuned | picked)
    return replace(prediction, training=training)


def _presumed_prediction(operands: list[Value], call: Call) -> Prediction | None:
    """A model that we cannot follow is presumed to be trained on the other side of the split that it is given."""
    for table in map(flat, operands):
        split = last_split(table.rows)
        if split and split.side == TEST:
            other_side = cut(before(table.rows, split), split._replace(side=TRAIN))
            training = Training(other_side, frozenset(), None, call.site)
            return Prediction(training, table.rows, blend(operands).fits, call.site, tick())
    return None


def hand_over(operands: list[Value], call: Call) -> None:
    """Code that we cannot see, given both sides of a split with their targets, trains on one and scores the other."""
    splits = [last_split(value.rows) for value in operands if value.rows]
    sides = [split.side for split in splits if split]
    has_both_pairs = sides.count(TEST) >= 2 and sides.count(TRAIN) >= 2
    if has_both_pairs and (prediction := _presumed_prediction(operands, call)):
        call.journal.predictions.append(prediction)


def by_hand(left: Value, right: Value, site: Site, journal: Journal) -> frozenset[TracedStep]:
    """Comparing predictions with the target, or subtracting one from the other, scores them."""
    prediction, truth = (left.prediction, right) if left.prediction else (right.prediction, left)
    if not prediction or truth.prediction or truth.label != prediction.training.target:
        return frozenset()
    # Targets that come in a file of their own have no name, in training or here.
    if not truth.label and not (is_traced(truth.rows) and truth.form == "table"):
        return frozenset()
    prediction.scored = True
    return _record(from_prediction(prediction, "a score by hand", site, tick()), journal).choices


def keras_validation(estimator: Estimator, call: Call) -> None:
    """Keras scores validation rows while it fits. If a test follows, they only watched the training."""
    given, training = call.arg(None, "validation_data"), estimator.training
    if training is None:
        return
    if isinstance(given, Items) and given.items:
        name, table = "validation_data", as_table(given.items[0])
        held_out, fits = table.rows, training.fits | derived.without_derived(table.fits)
    elif "validation_split" in call.keywords:
        trained_on, held_out = inner_folds(training.rows, None)
        name, training, fits = "validation_split", on_folds(training, trained_on), training.fits
    else:
        return
    time = tick()
    score = from_prediction(Prediction(training, held_out, fits, call.site, time), name, call.site, time)
    call.journal.report(replace(score, in_sweep=True, style=None))


def on_folds(training: Training, trained_on: Rows) -> Training:
    """The fits that a library makes on its own folds, beside the one on all the rows that it was given."""
    return replace(training, rows=trained_on, model=None, tuned=frozenset())


def cross_validate(call: Call, model: Value | None, data: Value | None, target: Value | None) -> Value:
    if data is None:
        return Value()
    table, cv = as_table(data), call.arg(None, "cv", "folds")
    trained_on, held_out = inner_folds(table.rows, cv)
    if target and flat(target).rows == table.rows:
        target = flat(target).with_rows(trained_on)
    fitted = _fitted_copy(model, table.with_rows(trained_on), target, call)
    assert fitted.training
    score = Score(
        name=call.name,
        kind="cv",
        site=call.site,
        time=tick(),
        rows=held_out,
        training=fitted.training,
        fits=fitted.training.fits | derived.without_derived(table.fits) | untagged(fitted.steps),
        nested=any(member.entry.kind == "search" for member in estimators.members(fitted)),
        ignores_class_mix=ignores_class_mix(call.arg(None, "scoring")),
        style=style_of(cv),
        ignored_groups=ignored_groups(cv, call.arg(None, "groups"), call.site),
    )
    number = _record(score, call.journal)
    if literal(call.arg(None, "return_estimator")) is True:
        return Entries(entries={"estimator": Items(items=[fitted], exact=False), ...: number})
    return number


def _fitted_copy(model: Value | None, table: Value, target: Value | None, call: Call) -> Estimator:
    estimator = estimators.as_estimator(model)
    if estimator:
        copy = estimators.cloned(estimator)
    else:
        copy = Estimator(name="the model", entry=MODEL, choices=flat(model or Value()).choices)
    steps_before = len(call.journal.steps)
    estimators.learn(copy, table, target, call)
    if estimator is None:  # a stand-in is not listed among the traced fits
        del call.journal.steps[steps_before:]
    return copy


def out_of_bag(training: Training, name: str, site: Site, journal: Journal) -> Value:
    """Each row is scored by the trees that did not draw it, which is a cross-validation of the forest alone."""
    trained_on, held_out = inner_folds(training.rows, None)
    in_bag = replace(on_folds(training, trained_on), tuned=training.tuned)
    score = from_prediction(Prediction(in_bag, held_out, training.fits, site, 0), name, site, tick())
    score.style = None
    return _record(score, journal)
