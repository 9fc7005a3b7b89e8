"""Building, fitting and applying estimators."""

from collections.abc import Iterator
from dataclasses import replace

from colsel_lint.code.combine import as_table, blend, flat, leaves
from colsel_lint.code.journal import Call
from colsel_lint.code.library import STATELESS, Entry
from colsel_lint.code.rows import Rows, is_traced
from colsel_lint.code.typed import shortened_formula
from colsel_lint.code.values import (
    Estimator,
    Items,
    Prediction,
    Role,
    Site,
    Step,
    Training,
    Value,
    applied,
    constants,
    literal,
    untagged,
)

DATA = ("X", "x", "generator", "data", "raw_documents", "train_set", "dtrain", "df", "dt")
TARGET = ("y", "Y", "label", "target")
LEARNERS: dict[str, Role] = {"select": "select", "prepare": "prepare", "resample": "resample"}


def build(entry: Entry, call: Call) -> Estimator:
    estimator = Estimator(name=call.name, entry=STATELESS if _is_fixed(call) else entry, options=dict(call.keywords))
    operands = call.operands()
    settings = blend(operand for operand in operands if not is_traced(operand.rows))
    estimator.choices = frozenset(step for step in settings.choices if step.role in ("search", "score"))
    for value in (leaf for operand in operands for leaf in leaves(operand)):
        if isinstance(value, Items) and len(value.items) > 1 and isinstance(value.items[1], Estimator):
            estimator.parts[literal(value.items[0])] = value.items[1]
        if isinstance(value, Estimator) and value not in estimator.parts.values() and value.entry.kind != "folds":
            estimator.parts[len(estimator.parts)] = value
    if entry.kind in ("inference", "formula"):
        estimator.options |= {str(position): value for position, value in enumerate(call.args)}
    if literal(call.arg(None, "prefit")):
        _adopt_fit(estimator, call)
    return estimator


def _is_fixed(call: Call) -> bool:
    """Do its options leave it nothing to learn?"""
    options = {name: literal(value) for name, value in call.keywords.items()}
    match call.name:
        case "SimpleImputer":
            return options.get("strategy") == "constant"
        case "CountVectorizer":
            return constants(call.arg(None, "vocabulary")) is not None and options["vocabulary"] is not None
        case "TfidfTransformer":
            return options.get("use_idf") is False
    return False


def _adopt_fit(selector: Estimator, call: Call) -> None:
    """A selector around a model that is already fitted has seen what that model saw."""
    inner = next(iter(selector.parts.values()), None)
    if selector.entry.kind == "select" and inner and inner.training:
        selector.training = inner.training
        selector.steps = (call.journal.learn(_step(selector, inner.training.rows, inner.training.site)),)


def _step(estimator: Estimator, rows: Rows, site: Site) -> Step:
    entry = estimator.entry
    return Step(estimator.name, LEARNERS[entry.kind], entry.saw_target, rows, site, entry.method)


def members(estimator: Estimator) -> Iterator[Estimator]:
    """The estimator and all that is fitted along with it."""
    found = [estimator]
    for member in found:
        yield member
        if member.entry.kind in ("pipeline", "search", "model") and len(found) < 100:
            found += [part for part in member.parts.values() if part not in found]


def cloned(estimator: Estimator) -> Estimator:
    copies = {member: replace(member, training=None, steps=(), winner=None) for member in members(estimator)}
    for copy in copies.values():
        copy.parts = {name: copies.get(part, part) for name, part in copy.parts.items()}
    return copies[estimator]


def learn(estimator: Estimator, data: Value, target: Value | None, call: Call) -> None:
    """Fit it, forgetting any earlier fit."""
    table = as_table(data)
    if literal(estimator.options.get("prefit")) and estimator.training:
        return
    if estimator.entry.kind != "pipeline":
        estimator.parts = {name: cloned(part) for name, part in estimator.parts.items()}
    everyone = list(members(estimator))
    tuned = frozenset().union(*(member.choices for member in everyone))
    label = flat(target).label if target is not None else table.label
    training = Training(table.rows, table.fits, label, call.site, table.columns, tuned)
    own = {m: call.journal.learn(_step(m, table.rows, call.site)) for m in everyone if m.entry.kind in LEARNERS}
    for member in everyone:
        member.training, member.rankings = training, {}
        member.steps = tuple(own[part] for part in members(member) if part in own)
    if estimator.entry.kind == "select" and estimator.entry.saw_target:
        call.journal.show(own[estimator], table.columns)
    if estimator.entry.kind == "search":
        estimator.winner = Step(estimator.name, "search", True, table.rows, call.site, compared=True)
        training.tuned |= {estimator.winner}
    if estimator.entry.kind not in LEARNERS and not own:
        call.journal.learn(Step(estimator.name, "model", True, table.rows, call.site))


def fit(estimator: Estimator, call: Call) -> Estimator:
    if estimator.entry.kind in ("inference", "formula"):
        return _fit_inference(estimator, call)
    data = call.arg(0, *DATA)
    if data is not None:
        learn(estimator, data, call.arg(1, *TARGET), call)
    return estimator


def _fit_inference(model: Estimator, call: Call) -> Estimator:
    """statsmodels takes the data when the model is built, and returns its results as a new object."""
    options, results = model.options, replace(model)
    first = options.get("endog") or options.get("formula") or options.get("0")
    second = options.get("exog") or options.get("data") or options.get("1")
    if first is None or second is None:
        return results
    if model.entry.kind == "inference":
        learn(results, second, first, call)
        return results
    table = as_table(second).plain()
    table.fits |= applied(flat(first).choices)
    formula = literal(first)
    response, _, terms = formula.partition("~") if isinstance(formula, str) else ("", "", "")
    if terms:
        table.columns = frozenset(term.strip() for term in terms.split("+"))
        # A formula uses only the columns that it names.
        table.fits = frozenset(fit for fit in table.fits if fit[1] is None or fit[1] in terms)
        if typed := shortened_formula(table, call.site, call.journal):
            table.fits |= {(typed, None)}
    learn(results, table, Value(label=response.strip() or None), call)
    return results


def transform(estimator: Estimator, call: Call) -> Value:
    data = call.arg(0, *DATA)
    if data is None:
        return blend(call.operands())
    result = as_table(data).plain()
    if literal(estimator.options.get("k")) == "all":
        return result  # it only ranks the columns
    if not estimator.training:
        _adopt_fit(estimator, call)
    steps = estimator.steps
    if not steps and estimator.training and estimator.entry.kind == "model" and "Forest" in estimator.name:
        steps = (
            ranking(estimator, estimator.training, "importances"),
        )  # before scikit-learn 0.19, forests selected by themselves
    result.fits |= untagged(step for step in steps if step.role != "resample")
    if any(step.role == "select" or step.method == "pca" for step in steps):
        result.columns = result.label = None
    return result


def ranking(model: Estimator, training: Training, what: str) -> Step:
    """The step that a model's coefficients, importances or p-values are, if they pick columns."""
    if what not in model.rankings:
        method = "backward" if model.entry.kind in ("inference", "formula") else model.entry.method or "tree_importance"
        name = f"{model.name} {what}"
        model.rankings[what] = Step(name, "select", True, training.rows, training.site, method, target=training.target)
    return model.rankings[what]


def resample(estimator: Estimator, call: Call) -> Value:
    data, target = call.arg(0, *DATA), call.arg(1, *TARGET)
    if data is None:
        return Value()
    result = as_table(data).plain()
    result.fits |= untagged(estimator.steps)
    return Items(items=[result, flat(target).plain() if target else Value()])


def predict(estimator: Estimator, call: Call) -> Value:
    data = call.arg(0, *DATA, "exog")
    training = estimator.training
    if data is None or training is None:
        return blend(call.operands())
    table = as_table(data)
    # Discriminant analysis and its like are a step only when they transform.
    own = () if estimator.entry.kind == "prepare" else estimator.steps
    if estimator.choices - training.tuned:
        training = replace(training, tuned=training.tuned | estimator.choices)
    fits = training.fits | table.fits | untagged(own)
    prediction = Prediction(training, table.rows, fits, call.site, call.journal.now())
    call.journal.predictions.append(prediction)
    return Value(table.rows, prediction=prediction)
