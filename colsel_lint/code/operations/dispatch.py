"""What a call of a library's function or method returns."""

from dataclasses import replace

from colsel_lint.code.operations import (
    arguments,
    containers,
    estimators,
    frames,
    kedro,
    lazy_frames,
    members,
    networks,
    sampling,
    scoring,
    splitting,
    statistics,
    storage,
    strings,
    unlisted,
)
from colsel_lint.code.operations.indexing import drop_columns, overwrite, pick_columns, store
from colsel_lint.code.state.combine import as_table, blend, flat, leaves
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.rows import is_traced
from colsel_lint.code.state.values import (
    Constant,
    Entries,
    Estimator,
    Imported,
    Items,
    Names,
    Site,
    Step,
    Text,
    Value,
    constants,
    literal,
    selections,
    untagged,
)
from colsel_lint.libraries import look_up
from colsel_lint.libraries.entries import MODEL, Entry
from colsel_lint.libraries.packages import ARRAY_PACKAGES, PLOT_PACKAGES

BUILT_INS = frozenset({"max", "min", "sum", "abs", "round", "float", "int", "str", "list", "set", "sorted", "filter"})
PRINTERS = frozenset({"print", "display", "pprint", "info", "write", "to_latex", "to_markdown", "to_html"})
UNSCORED_EXPERIMENTS = ("pycaret.clustering.", "pycaret.anomaly.")  # they have no target and hold no rows out
WRAPPERS = frozenset({"array", "asarray", "DataFrame", "Series", "Index"})


def attribute(owner: Value, name: str, site: Site, journal: Journal) -> Value:
    if isinstance(owner, Imported):
        if name in frames.SIZES or name in frames.HEADERS:
            return Value()
        return Imported(owner.rows, owner.fits, label=name, path=f"{owner.path}.{name}")
    if isinstance(owner, Estimator):
        return members.attribute(owner, name, site, journal)
    if isinstance(owner, Entries):
        return containers.item(owner, Constant(literal=name)) or Value()
    if isinstance(owner, Constant | Text):
        return strings.attribute(owner, name)
    return frames.attribute(flat(owner), name, site, journal)


def function(path: str, call: Call) -> Value:
    if path.startswith(UNSCORED_EXPERIMENTS):
        return Value()
    if entry := look_up(path):
        return _listed(entry, call)
    if call.name in PRINTERS:
        scoring.display(Items(items=call.operands()), call.site, call.journal)
        return Value()
    if call.name == "delayed" and call.args:
        return call.args[0]
    if call.name == "open":
        return storage.opened(call)
    if call.name in ("ArgumentParser", "OptionParser"):
        return arguments.Parser()
    if call.name in ("default_rng", "RandomState"):
        return Imported(path="numpy.random")  # its methods are that module's functions
    if call.package in PLOT_PACKAGES:
        return Value()
    if call.package == "torch" and call.name.lower().endswith(("_loss", "entropy", "with_logits")):
        return networks.loss(call)
    result = lazy_frames.function(path, call) if call.package in ("polars", "pyspark") else None
    result = result or strings.function(path, call) or containers.builtin(call)
    if result:
        return result
    is_array_class = call.name in WRAPPERS or call.name.endswith("Tensor") or not call.name[:1].isupper()
    if call.package in ("torch", "tensorflow", "pyspark", "dask") and not is_array_class:
        return unlisted.function(call)
    if (
        call.package in ARRAY_PACKAGES
        or call.package in ("math", "statistics")
        or (call.package == "builtins" and call.name in BUILT_INS)
    ):
        return _array_function(call)
    return unlisted.function(call)


def _array_function(call: Call) -> Value:
    first = call.arg(0, "data", "arr", "objs", "a", "left")
    if first is None:
        return blend(call.operands())
    if call.name in WRAPPERS and constants(first) and isinstance(first, Items):
        return first
    rest = replace(call, args=call.args[1:])
    if call.name == "where" and len(call.args) == 3:
        return frames.operate(replace(flat(first).plain(), form="table"), rest)
    result = frames.operate(first, rest)
    if call.name in ("where", "nonzero", "flatnonzero") and result.rows:
        result.form = "mask"
    if call.name in ("DataFrame", "Series") and not flat(first).rows and flat(first).choices:
        result.rows = ()  # a ranking, labelled with names that were not followed
    if call.name == "DataFrame" and not isinstance(first, Entries):
        result.label = None
    return result


def method(owner: Value, call: Call) -> Value:
    name = call.name
    if name in storage.WRITERS:
        return storage.write_method(owner, call)
    if isinstance(owner, Estimator):
        return members.method(owner, call)
    if isinstance(owner, arguments.Parser):
        return arguments.method(owner, call)
    if isinstance(owner, Items | Entries) and not (isinstance(owner, Items) and name in statistics.STATISTICS):
        return containers.method(owner, call)
    if name in ("write", "writelines", "write_text") and isinstance(owner, Text | Constant) and call.args:
        written = Value(choices=flat(call.args[0]).choices | call.journal.control)
        return storage.write(written, owner, call)
    if name in PRINTERS:
        scoring.display(Items(items=[owner, *call.operands()]), call.site, call.journal)
    if name == "read_text" and isinstance(owner, Constant | Text):
        return storage.opened(replace(call, args=[owner]))
    if isinstance(owner, Constant | Text):
        return strings.method(owner, call)
    return _of_unknown_object(owner, call) or _of_table(owner, call)


def _of_unknown_object(owner: Value, call: Call) -> Value | None:
    """Methods that show that their owner is no table: a splitter, or a model that was loaded from a file."""
    name = call.name
    data = flat(call.args[0]) if call.args else Value()
    if name == "backward":
        return networks.backward(call)
    if name == "split" and data.rows and owner.form == "table":
        return splitting.folds(owner, call)
    if name in ("score", "evaluate") and len(call.args) == 2:
        return scoring.metric(call, call.args)
    if is_traced(data.rows) and (name in members.PREDICTORS or name == "transform"):
        lost = Step(name, "lost", False, data.rows, call.site)
        return Value(data.rows, data.fits | untagged([lost]))
    return None


def _of_table(table: Value, call: Call) -> Value:
    name, site, journal = call.name, call.site, call.journal
    if name == "pop" and table.rows and call.args:
        column = pick_columns(table, call.args[0], site, journal)
        overwrite(table, drop_columns(table, call.args[0], site, journal), journal)
        return column
    if name == "insert" and table.rows and len(call.args) == 3:
        store(journal.heap.change(table), [call.args[1]], False, call.args[2], site)
        return Value()
    result = lazy_frames.method(table, call) if lazy_frames.is_lazy(table, call) else None
    result = result or frames.operate(table, call)
    if name in containers.MUTATORS and (name != "update" or not table.rows):
        journal.heap.change(table).choices |= journal.control | result.choices
    if name == "remove" and isinstance(table, Names) and call.args:
        left = frames.without_names(table, call.args[0])
        table.present, table.absent = left.present, left.absent
    if literal(call.arg(None, "inplace")) is True:
        overwrite(table, result, journal)
    return result


def _listed(entry: Entry, call: Call) -> Value:
    first = call.arg(0, *estimators.DATA, "a", "array", "exog", "observed")
    match entry.kind:
        case "split":
            return splitting.split(call)
        case "split-table":
            return splitting.split_table(first or Value(), call)
        case "split-dataset":
            return splitting.split_dataset(networks.arrays_of(first or Value(), call), call.arg(1, "lengths"), call)
        case "fit":
            return estimators.fit(estimators.build(entry._replace(kind="prepare"), call), call)
        case "apply":
            fitted = [leaf for leaf in leaves(call.arg(1, "bins") or Value()) if isinstance(leaf, Estimator)]
            return estimators.transform(fitted[0], call) if fitted else blend(call.args[:1])
        case "fit-and-apply":
            selector = estimators.fit(estimators.build(entry._replace(kind="select"), call), call)
            return estimators.transform(selector, call)
        case "cross-validate":
            model = call.arg(0, "estimator", "fitters")
            return scoring.cross_validate(call, model, call.arg(1, "X", "df"), call.arg(2, "y"))
        case "booster-cv":
            return scoring.cross_validate(call, None, call.arg(1, "dtrain", "train_set", "pool") or first, None)
        case "experiment":
            return scoring.experiment(call)
        case "booster-train":
            return _booster(call)
        case "metric":
            return scoring.metric(call, call.operands())
        case "rank" | "associate" | "compare":
            return statistics.association(call, call.operands(), entry)
        case "summary":
            fitted_models = (leaf for leaf in leaves(first or Value()) if isinstance(leaf, Estimator))
            return blend([members.summary(results, call) for results in fitted_models])
        case "optimize":
            study = estimators.build(entry._replace(kind="study"), call)
            scoring.optimize(study, call)
            return scoring.best_trial(study, "", call.site, call.journal)
        case "read" | "archive":
            return storage.read(call, entry.kind)
        case "write":
            return storage.save_arrays(call)
        case "dump":
            return storage.dump(call)
        case "settings":
            return storage.settings(call)
        case "node":
            return kedro.define(call)
        case "batches":
            return networks.batches(call)
        case "blank":
            return Value()
        case "positions":
            return sampling.drawn_positions(call)
        case "rescale" | "bootstrap" | "dataset" | "clone" | "frozen" | "explain" | "importance":
            return _of_first(entry, call.arg(0, "estimator", "model") or first or Value(), call)
        case _:
            return estimators.build(entry, call)


def _of_first(entry: Entry, first: Value, call: Call) -> Value:
    if entry.kind == "clone":
        return estimators.cloned(first) if isinstance(first, Estimator) else first
    if entry.kind == "frozen":
        return replace(first, frozen=True) if isinstance(first, Estimator) else first
    if entry.kind == "explain":
        return first
    if entry.kind == "importance":
        data = as_table(call.arg(1, "X") or Value())
        step = call.journal.learn(Step(call.name, "select", True, data.rows, call.site))
        call.journal.show(step, data.columns)
        return Value(choices=selections(data.fits) | {step})
    if entry.kind == "bootstrap":
        replacing = literal(call.arg(None, "replace")) is not False and "n_samples" in call.keywords
        drawn = [sampling.sampled(as_table(table), call, replacing) for table in call.args]
        return drawn[0] if len(drawn) == 1 else Items(items=drawn)
    result = as_table(first).plain()
    if entry.kind == "dataset":
        result.label = flat(call.arg(1, "label") or Value()).label
    elif call.package == "mlxtend" and (learnt := call.arg(4, "params")) and literal(learnt) is not None:
        result.fits |= flat(learnt).fits  # it applies what an earlier call learnt
    elif result.form != "row" and literal(call.arg(None, "axis")) != 1:
        step = Step(call.name, "prepare", False, result.rows, call.site, entry.method)
        result.fits |= {(call.journal.learn(step), None)}
        if call.package == "tsfresh":  # it also works in place
            overwrite(first, result, call.journal)
    if literal(call.arg(None, "return_params")) is True:
        return Items(items=[result, Value(fits=result.fits - as_table(first).fits)])
    return result


def _booster(call: Call) -> Value:
    booster = estimators.build(MODEL, call)
    data = call.arg(1, "dtrain", "train_set", "pool")
    if data is not None:
        estimators.learn(booster, data, data, call)
    scoring.watch(booster, call)
    return booster
