"""Calls of the functions and classes that the table of libraries lists, by the kind of their entry."""

from dataclasses import replace

from colsel_lint.code.operations import (
    estimators,
    kedro,
    members,
    networks,
    pycaret,
    sampling,
    scoring,
    searching,
    splitting,
    statistics,
    storage,
)
from colsel_lint.code.operations.indexing import overwrite
from colsel_lint.code.state.combine import as_table, blend, flat, leaves
from colsel_lint.code.state.fit_sets import selections
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.traced_values import Constant, Estimator, Items, TracedStep, Value, literal
from colsel_lint.libraries.entries import MODEL, Entry


def function(path: str, entry: Entry, call: Call) -> Value:
    data = call.arg(0, *estimators.DATA_PARAMETERS, "a", "array", "exog", "observed") or Value()
    if call.package == "pycaret":
        return pycaret.function(path, call)
    for handler in (_divide_rows, _learn_from_rows, _score, _read_or_write, _wrap):
        if result := handler(entry, data, call):
            return result
    return estimators.build(entry, call)


def _divide_rows(entry: Entry, data: Value, call: Call) -> Value | None:
    match entry.kind:
        case "split":
            return splitting.split(call)
        case "split-table":
            return splitting.split_table(data, call)
        case "split-dataset":
            return splitting.split_dataset(networks.arrays_of(data, call), call.arg(1, "lengths"), call)
        case "batches":
            return networks.batches(call)
        case "positions":
            return sampling.drawn_positions(call)
        case "shuffle":
            return _one_or_list([sampling.shuffled(as_table(table), call.site) for table in call.args])
        case "bootstrap":
            replacing = literal(call.arg(None, "replace")) is not False and "n_samples" in call.keywords
            return _one_or_list([sampling.sampled(as_table(table), call, replacing) for table in call.args])
    return None


def _one_or_list(tables: list[Value]) -> Value:
    return tables[0] if len(tables) == 1 else Items(items=tables)


def _learn_from_rows(entry: Entry, data: Value, call: Call) -> Value | None:
    match entry.kind:
        case "fit":
            return estimators.fit(estimators.build(entry._replace(kind="prepare"), call), call)
        case "apply":
            fitted = _estimators_in(call.arg(1, "bins"))
            return estimators.transform(fitted[0], call) if fitted else blend(call.args[:1])
        case "fit-and-apply":
            selector = estimators.fit(estimators.build(entry._replace(kind="select"), call), call)
            return estimators.transform(selector, call)
        case "rescale":
            return _rescaled(entry, data, call)
        case "rank" | "associate" | "compare":
            return statistics.association(call, call.operands(), entry)
        case "importance":
            table = as_table(call.arg(1, "X") or Value())
            step = call.journal.learn(TracedStep(call.name, "select", True, table.rows, call.site))
            call.journal.show(step, table.columns)
            return Value(choices=selections(table.fits) | {step})
        case "booster-train":
            booster = estimators.build(MODEL, call)
            if dataset := call.arg(1, "dtrain", "train_set", "pool"):
                estimators.learn(booster, dataset, dataset, call)
            searching.early_stopping(booster, call)
            return booster
    return None


def _rescaled(entry: Entry, data: Value, call: Call) -> Value:
    """A function that fits an unsupervised step and applies it, such as `scale` or `zscore`."""
    table = as_table(data)
    result = table.plain()
    is_power_transform = call.name in ("boxcox", "yeojohnson")
    earlier_fit = call.arg(1, "lmbda") if is_power_transform else call.arg(4, "params")
    within_rows = table.form == "row" or literal(call.arg(None, "axis")) == 1
    only_extracts = call.name == "extract_features" and literal(call.arg(None, "impute_function")) is None
    if earlier_fit and not (isinstance(earlier_fit, Constant) and earlier_fit.literal is None):
        result.fits |= flat(earlier_fit).fits
        return result
    if not within_rows and not only_extracts:
        step = TracedStep(call.name, "prepare", False, table.rows, call.site, entry.method)
        result.fits |= {(call.journal.learn(step), None)}
        if call.name == "impute":  # tsfresh's also works in place
            overwrite(data, result, call.journal)
    if is_power_transform or literal(call.arg(None, "return_params")) is True:
        return Items(items=[result, Value(fits=result.fits - table.fits)])
    return result


def _score(entry: Entry, data: Value, call: Call) -> Value | None:
    match entry.kind:
        case "cross-validate":
            model = call.arg(0, "estimator", "fitters")
            return scoring.cross_validate(call, model, call.arg(1, "X", "df"), call.arg(2, "y"))
        case "booster-cv":
            dataset = call.arg(1, "dtrain", "train_set", "pool") or call.arg(0)
            return scoring.cross_validate(call, None, dataset, None)
        case "metric":
            return scoring.metric(call, call.operands())
        case "summary":
            return blend([members.summary(results, call) for results in _estimators_in(data)])
        case "optimize":
            study = estimators.build(entry._replace(kind="study"), call)
            searching.optimize(study, call)
            return study
    return None


def _read_or_write(entry: Entry, data: Value, call: Call) -> Value | None:
    match entry.kind:
        case "read" | "archive":
            return storage.read(call, entry.kind)
        case "query":
            return storage.read_query(call)
        case "write":
            return storage.save_arrays(call)
        case "dump":
            return storage.dump(call)
        case "settings":
            return storage.settings(call)
        case "node":
            return kedro.define(call)
        case "blank":
            return Value()
    return None


def _wrap(entry: Entry, data: Value, call: Call) -> Value | None:
    """The functions that return their argument in another form."""
    wrapped = call.arg(0, "estimator", "model") or data
    match entry.kind:
        case "dataset":
            return replace(as_table(data).plain(), label=flat(call.arg(1, "label") or Value()).label)
        case "design":
            features, target = estimators.in_formula(call.arg(1, "data") or Value(), call.arg(0, "formula_like"), call)
            return Items(items=[Value(features.rows, label=target), features])
        case "clone" | "frozen" | "explain" if not isinstance(wrapped, Estimator):
            return wrapped
        case "clone" if isinstance(wrapped, Estimator):
            return estimators.cloned(wrapped)
        case "frozen" if isinstance(wrapped, Estimator):
            return replace(wrapped, frozen=True)
        case "explain" if isinstance(wrapped, Estimator):
            return replace(wrapped, entry=entry)
    return None


def _estimators_in(value: Value | None) -> list[Estimator]:
    return [leaf for leaf in leaves(value or Value()) if isinstance(leaf, Estimator)]
