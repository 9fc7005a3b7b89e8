"""Building, fitting and applying estimators."""

from collections.abc import Iterator
from dataclasses import replace

from colsel_lint.code.operations import derived, sampling
from colsel_lint.code.operations.splitting import ignored_groups
from colsel_lint.code.operations.typed_lists import shortened_formula
from colsel_lint.code.state.combine import as_table, blend, flat, leaves
from colsel_lint.code.state.disk import detached
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Rows, is_traced
from colsel_lint.code.state.values import (
    Constant,
    Estimator,
    Fits,
    Function,
    Instance,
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
    spelling,
    untagged,
)
from colsel_lint.libraries import look_up
from colsel_lint.libraries.entries import MODEL, Entry
from colsel_lint.libraries.packages import is_trusted

DATA = (
    "timeseries_container",
    "X",
    "x",
    "generator",
    "data",
    "raw_documents",
    "train_set",
    "dtrain",
    "df",
    "dt",
    "dataset",
)
TARGET = ("y", "Y", "label", "target")
LEARNERS: dict[str, Role] = {"select": "select", "prepare": "prepare", "resample": "resample"}
PIPELINES = ("pipeline", "columns")
WITH_PVALUES = ("inference", "formula", "survival")
MAX_MEMBERS = 100


def build(entry: Entry, call: Call) -> Estimator:
    options: dict[str, object] = {
        name: [] if isinstance(v, Items) and constants(v) else literal(v) for name, v in call.keywords.items()
    }
    if entry.kind in LEARNERS and (configured := look_up(f"{call.package}.{call.name}", options)):
        entry = configured if configured.kind in (*LEARNERS, "stateless") else entry
    estimator = Estimator(name=call.name, entry=entry, package=call.package, options=dict(call.keywords))
    operands = call.operands()
    settings = blend(operand for operand in operands if not is_traced(operand.rows))
    estimator.choices = frozenset(step for step in settings.choices if step.role in ("search", "score"))
    inside = [leaf for operand in operands for leaf in leaves(operand)]
    names = {pair.items[1]: literal(pair.items[0]) for pair in inside if isinstance(pair, Items) and pair.items[1:]}
    for value in dict.fromkeys(inside):
        part = as_estimator(value)
        if part and part.entry.kind not in ("folds", "evaluator"):
            name = names.get(value)
            estimator.parts[name if isinstance(name, str) else len(estimator.parts)] = part
    if entry.kind in ("inference", "formula"):
        estimator.options |= {str(position): value for position, value in enumerate(call.args)}
    if literal(call.arg(None, "cv")) == "prefit":
        estimator.parts = {name: replace(part, frozen=True) for name, part in estimator.parts.items()}
    if literal(call.arg(None, "prefit")):
        _adopt_fit(estimator, call)
    return estimator


def as_estimator(value: Value | None) -> Estimator | None:
    """A library's estimator, or one of the user's objects as a library sees it."""
    if not isinstance(value, Instance):
        return value if isinstance(value, Estimator) else None
    if value.is_class or not isinstance(value.attributes.get("fit"), Function):
        return value.base
    return Estimator(name=value.name, entry=MODEL, package="builtins", written=value, choices=value.choices)


def _adopt_fit(selector: Estimator, call: Call) -> None:
    """A selector around a model that is already fitted has seen what that model saw."""
    inner = next(iter(selector.parts.values()), None)
    if selector.entry.kind == "select" and inner and inner.training:
        call.journal.heap.change(selector).training = inner.training
        selector.steps = (call.journal.learn(_step(selector, inner.training.rows, inner.training.site)),)


def _step(estimator: Estimator, rows: Rows, site: Site) -> Step:
    entry = estimator.entry
    return Step(estimator.name, LEARNERS[entry.kind], entry.saw_target, rows, site, entry.method)


def members(estimator: Estimator) -> Iterator[Estimator]:
    """The estimator and all that is fitted along with it."""
    found = [estimator]
    for member in found:
        yield member
        if member.entry.kind in (*PIPELINES, "search", "model") and not member.frozen and len(found) < MAX_MEMBERS:
            found += [part for part in member.parts.values() if part not in found]


def cloned(estimator: Estimator) -> Estimator:
    copies = {member: member if member.frozen else _unfitted(member) for member in members(estimator)}
    for member, copy in copies.items():
        if not member.frozen:
            copy.parts = {name: copies.get(part, part) for name, part in copy.parts.items()}
    return copies[estimator]


def _unfitted(estimator: Estimator) -> Estimator:
    written = detached(estimator.written) if estimator.written else None
    return replace(estimator, training=None, steps=(), winner=None, written=written)  # type: ignore[arg-type]


def learn(estimator: Estimator, data: Value, target: Value | None, call: Call) -> None:
    """Fit it, forgetting any earlier fit."""
    table, journal = as_table(data), call.journal
    if estimator.training and (estimator.frozen or literal(estimator.options.get("prefit"))):
        return
    journal.heap.change(estimator)
    if estimator.entry.kind not in PIPELINES:
        estimator.parts = {name: cloned(part) for name, part in estimator.parts.items()}
    everyone = list(members(estimator))
    training = _training(everyone, table, target and flat(target), call)
    own = {member: member.steps if member.frozen else _fitted(member, table, target, call) for member in everyone}
    for member in everyone:
        if not member.frozen:
            journal.heap.change(member)
            member.training, member.rankings = training, {}
            member.steps = tuple(step for part in members(member) for step in own.get(part, ()))
    if estimator.entry.kind == "select" and estimator.entry.saw_target:
        journal.show(estimator.steps[0], table.columns)
    if estimator.entry.kind == "search":
        estimator.winner = Step(estimator.name, "search", True, table.rows, call.site, compared=True)
        training.tuned |= {estimator.winner}
        training.ignored_groups = ignored_groups(estimator.options.get("cv"), call.arg(None, "groups"), call.site)
    if estimator.entry.kind not in LEARNERS:
        step = Step(estimator.name, "model", True, table.rows, call.site)
        training.model = step if target is not None else None
        if not estimator.steps and estimator.entry.kind != "stateless":
            journal.learn(step)


def _training(everyone: list[Estimator], table: Value, target: Value | None, call: Call) -> Training:
    fits = table.fits
    if target and target.rows and target.rows != table.rows:
        fits = derived.without_derived(fits)  # the targets belong to other rows, such as the next ones
    if any(member.entry.kind == "columns" for member in everyone):
        fits = derived.doubtful(fits)
    fits = fits.union(*(member.training.fits for member in everyone if member.frozen and member.training))
    named = next((member.options["labelCol"] for member in everyone if "labelCol" in member.options), None)
    label = target.label if target else spelling(named) if named else table.label
    tuned = frozenset().union(*(member.choices for member in everyone))
    return Training(table.rows, fits, label, call.site, table.columns, tuned)


def _fitted(member: Estimator, table: Value, target: Value | None, call: Call) -> tuple[Step, ...]:
    """What one member learns by itself."""
    if member.entry.kind in LEARNERS:
        return (call.journal.learn(_step(member, table.rows, call.site)),)
    if member.written:
        _call_method(member.written, "fit", [table, target or Constant()], call)
        output = flat(_call_method(member.written, "transform", [table.plain()], call))
        return tuple(step for step, _ in output.fits - table.fits if step.role != "derive")
    return ()


def _call_method(instance: Instance, name: str, args: list[Value], call: Call) -> Value:
    method = instance.attributes.get(name)
    return call.invoke(replace(method, bound=(instance,)), args) if isinstance(method, Function) else Value()


def fit(estimator: Estimator, call: Call) -> Estimator:
    if estimator.entry.kind in ("inference", "formula"):
        return _fit_inference(estimator, call)
    data = call.arg(0, *DATA)
    if data is not None and estimator.entry.kind == "survival":
        time = call.arg(1, "duration_col")
        table = _in_formula(as_table(data), call.arg(None, "formula"), call)
        learn(estimator, table, Value(label=spelling(time) if time else None), call)
    elif data is not None:
        if estimator.package == "pyspark":  # its `fit` returns a new object
            estimator = cloned(estimator)
        target = call.arg(1, *TARGET)
        learn(estimator, data, None if literal(target) is None else target, call)
    return estimator


def _fit_inference(model: Estimator, call: Call) -> Estimator:
    """statsmodels takes the data when the model is built, and returns its results as a new object."""
    options, results = model.options, replace(model)
    second = options.get("exog") or options.get("data") or options.get("1")
    if model.package == "linearmodels" and model.entry.kind == "inference":
        # Here `endog` is no target: it holds the regressors that have instruments.
        first = options.get("dependent") or options.get("0")
        regressors = [part for part in (second, options.get("endog") or options.get("2")) if part and flat(part).rows]
        second = blend(regressors) if len(regressors) > 1 else next(iter(regressors), second)
    else:
        first = options.get("endog") or options.get("formula") or options.get("0")
    if first is None or second is None:
        return results
    if model.entry.kind == "inference":
        learn(results, second, first, call)
    else:
        response, tilde, _ = spelling(first).partition("~")
        learn(
            results, _in_formula(as_table(second), first, call), Value(label=response.strip() if tilde else None), call
        )
    return results


def _in_formula(data: Value, formula: Value | None, call: Call) -> Value:
    """The columns of a table that a formula uses."""
    table = data.plain()
    if formula is None or literal(formula) is None:
        return table
    table.fits = table.fits | applied(flat(formula).choices)
    text = literal(formula)
    if not isinstance(text, str):
        return replace(table, fits=derived.doubtful(table.fits))
    terms = text.rpartition("~")[2]
    table.columns = frozenset(term.strip() for term in terms.split("+"))
    table.fits = frozenset(fit for fit in table.fits if fit[1] is None or fit[1] in terms)
    if not formula.choices and (typed := shortened_formula(table, call.site, call.journal)):
        table.fits |= {(typed, None)}
    return table


def transform(estimator: Estimator, call: Call) -> Value:
    data = call.arg(0, *DATA)
    if data is None:
        return blend(call.operands())
    if estimator.package == "pyspark" and any(member.entry.kind == "model" for member in members(estimator)):
        return replace(predict(estimator, call), library="spark")
    result = as_table(data).plain()
    if literal(estimator.options.get("k")) == "all":
        return result  # it only ranks the columns
    if not estimator.training:
        _adopt_fit(estimator, call)
    steps, training = estimator.steps, estimator.training
    if not steps and training and estimator.entry.kind == "model" and "Forest" in estimator.name:
        steps = (ranking(estimator, training, "importances"),)  # before scikit-learn 0.19, forests selected too
    result.fits |= untagged(step for step in steps if step.role != "resample") | _unlisted(estimator)
    if any(step.role == "select" or step.method == "pca" for step in steps):
        result.columns = result.label = None
    if any(member.entry.kind in ("select", "columns") for member in members(estimator)):
        result.fits = derived.doubtful(result.fits)
    return result


def _unlisted(estimator: Estimator) -> Fits:
    """Classes of unknown packages that transform or resample. What they learnt cannot be told."""
    steps = []
    for member in members(estimator):
        training = member.training
        if training and member.entry == MODEL and not member.parts and not is_trusted(member.package):
            if "transform" not in member.rankings:
                step = Step(member.name, "lost", bool(training.model), training.rows, training.site)
                member.rankings["transform"] = step
            steps.append(member.rankings["transform"])
    return untagged(steps)


def ranking(model: Estimator, training: Training, what: str) -> Step:
    """The step that a model's coefficients, importances or p-values are, if they pick columns."""
    if what not in model.rankings:
        method = "lasso" if is_sparse(model) else "backward" if model.entry.kind in WITH_PVALUES else "tree_importance"
        name = f"{model.name} {what}"
        model.rankings[what] = Step(name, "select", True, training.rows, training.site, method, target=training.target)
    return model.rankings[what]


def is_sparse(model: Estimator) -> bool:
    return model.entry.method in ("lasso", "elastic_net")


def resample(estimator: Estimator, call: Call) -> Value:
    data, target = call.arg(0, *DATA), call.arg(1, *TARGET)
    if data is None:
        return Value()
    result = as_table(data).plain()
    guessed = (replace(step, role="resample", inferred=True) for step, _ in _unlisted(estimator))
    result.fits |= untagged([*estimator.steps, *guessed])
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
    fits = training.fits | derived.without_derived(table.fits) | untagged(own)
    rows = sampling.left_out(table, training.rows)
    prediction = Prediction(training, rows, fits, call.site, call.journal.now())
    call.journal.predictions.append(prediction)
    return Value(rows, prediction=prediction)
