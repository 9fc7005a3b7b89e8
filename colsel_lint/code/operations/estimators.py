"""Building, fitting and applying estimators."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

from colsel_lint.code.operations import derived, sampling
from colsel_lint.code.operations.splitting import ignored_groups
from colsel_lint.code.operations.typed_lists import shortened_formula
from colsel_lint.code.state.combine import as_table, blend, flat, leaves
from colsel_lint.code.state.fit_sets import applied, untagged
from colsel_lint.code.state.heap import detached
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Rows, is_traced
from colsel_lint.code.state.traced_values import (
    Constant,
    Estimator,
    Fits,
    Function,
    Imported,
    Instance,
    Items,
    Prediction,
    Role,
    Site,
    TracedStep,
    Training,
    Value,
    constants,
    literal,
    spelling,
    tick,
)
from colsel_lint.libraries import look_up
from colsel_lint.libraries.entries import MODEL, Entry
from colsel_lint.libraries.packages import is_trusted

# What libraries call the first and the second argument of `fit`.
DATA_PARAMETERS = (
    "X",
    "x",
    "data",
    "df",
    "dt",
    "dataset",
    "generator",
    "raw_documents",
    "train_set",
    "dtrain",
    "timeseries_container",
)
TARGET_PARAMETERS = ("y", "Y", "label", "target")
LEARNERS: dict[str, Role] = {"select": "select", "prepare": "prepare", "resample": "resample"}
PIPELINES = ("pipeline", "columns")
MAX_MEMBERS = 100  # of one pipeline; nested ones can hold exponentially many
_HAND_WRITTEN = "builtins"  # stands for the package of a class that the user wrote


def build(entry: Entry, call: Call) -> Estimator:
    """A call of an estimator's constructor."""
    estimator = Estimator(name=call.name, entry=_configured(entry, call), package=call.package)
    estimator.options = dict(call.keywords)
    if entry.kind in ("inference", "formula", "study"):
        estimator.options |= {str(position): value for position, value in enumerate(call.args)}
    settings = blend(operand for operand in call.operands() if not is_traced(operand.rows))
    estimator.choices = frozenset(step for step in settings.choices if step.role in ("search", "score"))
    estimator.parts = _parts(call)
    if literal(call.arg(None, "cv")) == "prefit":
        estimator.parts = {name: replace(part, frozen=True) for name, part in estimator.parts.items()}
    if literal(call.arg(None, "prefit")):
        _adopt_fit(estimator, call)
    return estimator


def _configured(entry: Entry, call: Call) -> Entry:
    """The entry of a step, as its options change it."""
    if entry.kind not in LEARNERS:
        return entry
    options: dict[str, object] = {name: literal(value) for name, value in call.keywords.items()}
    options |= {name: [] for name, value in call.keywords.items() if isinstance(value, Items) and constants(value)}
    configured = look_up(f"{call.package}.{call.name}", options)
    return configured if configured and configured.kind in (*LEARNERS, "stateless") else entry


def _parts(call: Call) -> dict[Hashable, Estimator]:
    """The estimators among the arguments, under their names in a pipeline or else their positions."""
    values = [leaf for operand in call.operands() for leaf in leaves(operand)]
    tuples = [value.items for value in values if isinstance(value, Items) and len(value.items) > 1]
    names = {step: literal(name) for name, step, *_ in tuples}
    parts: dict[Hashable, Estimator] = {}
    for value in dict.fromkeys(values):
        part = as_estimator(value)
        if part and part.entry.kind not in ("folds", "evaluator"):
            name = names.get(value)
            parts[name if isinstance(name, str) else len(parts)] = part
    return parts


def hand_written(name: str) -> Estimator:
    """The model that stands in for a class of the user's with `fit` and `predict`."""
    return Estimator(name=name, entry=MODEL, package=_HAND_WRITTEN)


def is_hand_written(estimator: Estimator) -> bool:
    return estimator.package == _HAND_WRITTEN


def as_estimator(value: Value | None) -> Estimator | None:
    """A library's estimator, or one of the user's objects as a library sees it."""
    if not isinstance(value, Instance):
        return value if isinstance(value, Estimator) else None
    if value.is_class or not isinstance(value.attributes.get("fit"), Function):
        return value.base
    return replace(hand_written(value.name), instance=value, choices=value.choices)


def holds_models(container: Value) -> bool:
    """Whether it holds estimators, or classes that may make them."""
    return any(map(_is_model_or_class, leaves(container)[1:]))


def _is_model_or_class(value: Value) -> bool:
    if isinstance(value, Imported):
        name = value.path.rpartition(".")[2]
        return name[:1].isupper() and not value.rows
    return as_estimator(value) is not None


def _adopt_fit(selector: Estimator, call: Call) -> None:
    """A selector around a model that is already fitted has seen what that model saw."""
    inner = next(iter(selector.parts.values()), None)
    if selector.entry.kind == "select" and inner and inner.training:
        call.journal.heap.change(selector).training = inner.training
        selector.steps = (call.journal.learn(_step(selector, inner.training.rows, inner.training.site)),)


def _step(estimator: Estimator, rows: Rows, site: Site) -> TracedStep:
    entry = estimator.entry
    return TracedStep(estimator.name, LEARNERS[entry.kind], entry.saw_target, rows, site, entry.method)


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
    copy = replace(estimator, training=None, steps=(), winner=None)
    if estimator.instance:
        copy.instance = detached(estimator.instance)
    return copy


def learn(estimator: Estimator, data: Value, target: Value | None, call: Call) -> None:
    """Fit it, forgetting any earlier fit."""
    table, journal = as_table(data), call.journal
    if estimator.training and (estimator.frozen or literal(estimator.options.get("prefit"))):
        return
    journal.heap.change(estimator)
    if estimator.entry.kind not in PIPELINES:
        estimator.parts = {name: cloned(part) for name, part in estimator.parts.items()}
    all_members = list(members(estimator))
    training = _training(all_members, table, target and flat(target), call)
    own_steps = {member: _own_steps(member, table, target, call) for member in all_members}
    for member in all_members:
        if not member.frozen:
            journal.heap.change(member)
            member.training, member.rankings = training, {}
            member.steps = tuple(step for part in members(member) for step in own_steps.get(part, ()))

    kind = estimator.entry.kind
    if kind == "select" and estimator.entry.saw_target:
        journal.show(estimator.steps[0], table.columns)
    if kind == "search":
        estimator.winner = TracedStep(estimator.name, "search", True, table.rows, call.site, compared=True)
        training.tuned |= {estimator.winner}
        training.ignored_groups = ignored_groups(estimator.options.get("cv"), call.arg(None, "groups"), call.site)
    if kind not in LEARNERS:
        step = TracedStep(estimator.name, "model", True, table.rows, call.site)
        training.model = step if target is not None else None
        if not estimator.steps and kind != "stateless":
            journal.learn(step)


def _training(all_members: list[Estimator], table: Value, target: Value | None, call: Call) -> Training:
    fits = table.fits
    if target and target.rows and target.rows != table.rows:
        fits = derived.without_derived(fits)  # the targets belong to other rows, such as the next ones
    elif target:
        fits |= derived.target_among_features(table, target, call.site)
    if any(member.entry.kind == "columns" or member.instance for member in all_members):
        fits = derived.doubtful(fits)
    fits = fits.union(*(member.training.fits for member in all_members if member.frozen and member.training))
    tuned = frozenset().union(*(member.choices for member in all_members))
    name = target.label if target else _target_in_table(all_members, table)
    models = frozenset(member.name for member in all_members if member.entry.kind == "model")
    return Training(table.rows, fits, name, call.site, table.columns, tuned, order=table.order, model_names=models)


def _target_in_table(all_members: list[Estimator], table: Value) -> str | None:
    """Spark names the target in an option, and a booster's data set carries it."""
    named = [member.options["labelCol"] for member in all_members if "labelCol" in member.options]
    return spelling(named[0]) if named else table.label


def _own_steps(member: Estimator, table: Value, target: Value | None, call: Call) -> tuple[TracedStep, ...]:
    """What one member of a pipeline learns by itself."""
    if member.frozen:
        return member.steps
    if member.entry.kind in LEARNERS:
        step = _step(member, table.rows, call.site)
        step.on_one_row = table.form == "row"
        return (call.journal.learn(step),)
    if member.entry.undersamples:
        return (
            call.journal.learn(TracedStep(member.name, "resample", True, table.rows, call.site, undersamples=True)),
        )
    if member.instance:
        _call_method(member.instance, "fit", [table, target or Constant()], call)
        output = flat(_call_method(member.instance, "transform", [table.plain()], call))
        return tuple(step for step, _ in output.fits - table.fits if step.role != "derive")
    return ()


def _call_method(instance: Instance, name: str, args: list[Value], call: Call) -> Value:
    method = instance.attributes.get(name)
    return call.invoke(replace(method, bound=(instance,)), args) if isinstance(method, Function) else Value()


def fit(estimator: Estimator, call: Call) -> Estimator:
    """A call of `fit`. It returns the fitted object, which in some libraries is a new one."""
    if estimator.entry.kind in ("inference", "formula"):
        return _fit_inference(estimator, call)
    data = call.arg(0, *DATA_PARAMETERS)
    if data is None:
        return estimator
    if estimator.entry.kind == "survival":
        time = call.arg(1, "duration_col")
        table, _ = in_formula(data, call.arg(None, "formula"), call)
        learn(estimator, table, Value(label=spelling(time) if time else None), call)
        return estimator
    if estimator.package == "pyspark":
        estimator = cloned(estimator)
    target = call.arg(1, *TARGET_PARAMETERS)
    learn(estimator, data, None if literal(target) is None else target, call)
    return estimator


def _fit_inference(model: Estimator, call: Call) -> Estimator:
    """statsmodels and linearmodels take the data when the model is built."""
    options, results = model.options, replace(model)
    data = options.get("exog") or options.get("data") or options.get("1")
    if model.name.endswith("gee"):  # the groups come before the data
        data = options.get("data") or options.get("2")
    if model.package == "linearmodels" and model.entry.kind == "inference":
        response = options.get("dependent") or options.get("0")
        instrumented = options.get("endog") or options.get("2")  # here `endog` holds regressors, not the target
        regressors = [part for part in (data, instrumented) if part and flat(part).rows]
        data = blend(regressors) if regressors else data
    else:
        response = options.get("endog") or options.get("formula") or options.get("0")
    if response is None or data is None:
        return results
    if model.entry.kind == "formula":
        data, target = in_formula(data, response, call)
        response = Value(label=target)
    learn(results, data, response, call)
    return results


def in_formula(data: Value, formula: Value | None, call: Call) -> tuple[Value, str | None]:
    """The columns of a table that a formula uses, and the name of its response."""
    table = as_table(data).plain()
    if formula is None or literal(formula) is None:
        return table, None
    response, tilde, _ = spelling(formula).partition("~")
    table.fits |= applied(flat(formula).choices)
    text = literal(formula)
    if isinstance(text, str):
        terms = text.rpartition("~")[2]
        table.columns = frozenset(term.strip() for term in terms.split("+"))
        table.fits = frozenset((step, column) for step, column in table.fits if column is None or column in terms)
        if not formula.choices and (typed := shortened_formula(table, call.site, call.journal)):
            table.fits |= {(typed, None)}
    else:
        table.fits = derived.doubtful(table.fits)
    return table, response.strip() if tilde else None


def transform(estimator: Estimator, call: Call) -> Value:
    data = call.arg(0, *DATA_PARAMETERS)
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
        result.fits, result.columns = derived.doubtful(result.fits), None
    return result


def _unlisted(estimator: Estimator) -> Fits:
    """The steps for classes of unknown packages that transform or resample. What they learnt is not known."""
    steps = []
    for member in members(estimator):
        training = member.training
        if training and member.entry == MODEL and not member.parts and not is_trusted(member.package):
            if "transform" not in member.rankings:
                step = TracedStep(member.name, "lost", bool(training.model), training.rows, training.site)
                member.rankings["transform"] = step
            steps.append(member.rankings["transform"])
    return untagged(steps)


def ranking(model: Estimator, training: Training, what: str) -> TracedStep:
    """The step that a model's coefficients, importances or p-values are, if they pick columns."""
    if what not in model.rankings:
        method = "backward" if model.has_pvalues else "tree_importance"
        if is_sparse(model):
            method = "lasso"
        name = f"{model.name} {what}"
        model.rankings[what] = TracedStep(
            name, "select", True, training.rows, training.site, method, target=training.target
        )
    return model.rankings[what]


def is_sparse(model: Estimator) -> bool:
    return model.entry.method in ("lasso", "elastic_net")


def resample(estimator: Estimator, call: Call) -> Value:
    data, target = call.arg(0, *DATA_PARAMETERS), call.arg(1, *TARGET_PARAMETERS)
    if data is None:
        return Value()
    result = as_table(data).plain()
    guessed = (replace(step, role="resample", inferred=True) for step, _ in _unlisted(estimator))
    result.fits |= untagged([*estimator.steps, *guessed])
    return Items(items=[result, flat(target).plain() if target else Value()])


def predict(estimator: Estimator, call: Call) -> Value:
    data = call.arg(0, *DATA_PARAMETERS, "exog")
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
    prediction = Prediction(training, rows, fits, call.site, tick())
    call.journal.predictions.append(prediction)
    return Value(rows, prediction=prediction)
