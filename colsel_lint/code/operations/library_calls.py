"""Sends each call or attribute of a library to the module that knows what it does."""

from dataclasses import replace

from colsel_lint.code.operations import (
    arguments,
    augmentation,
    builtin_functions,
    containers,
    frames,
    lazy_frames,
    listed,
    members,
    networks,
    reporting,
    scoring,
    splitting,
    statistics,
    storage,
    strings,
    unlisted,
)
from colsel_lint.code.operations.indexing import drop_columns, overwrite, pick_columns, store
from colsel_lint.code.state.combine import blend, chosen, flat
from colsel_lint.code.state.fit_sets import untagged
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.rows import is_traced
from colsel_lint.code.state.traced_values import (
    Constant,
    Entries,
    Estimator,
    Function,
    Imported,
    Items,
    Names,
    Site,
    Text,
    TracedStep,
    Value,
    constants,
    literal,
    unknown,
)
from colsel_lint.libraries import look_up
from colsel_lint.libraries.packages import ARRAY_PACKAGES, PLOT_PACKAGES

_ARRAY_BUILTINS = frozenset(
    {"max", "min", "sum", "abs", "round", "float", "int", "str", "list", "set", "sorted", "filter"}
)
_PRINTERS = frozenset({"print", "display", "pprint", "info", "write", "to_latex", "to_markdown", "to_html"})
_ARRAY_CLASSES = frozenset({"array", "asarray", "DataFrame", "Series", "Index"})
_DISTRIBUTIONS = frozenset({"normal", "standard_normal", "lognormal", "binomial", "poisson", "integers", "randint"})
_FRAMEWORKS = ("torch", "tensorflow", "pyspark", "dask")  # whose other classes are layers and models, not arrays


def attribute(owner: Value, name: str, site: Site, journal: Journal) -> Value:
    if isinstance(owner, Imported):
        if name in frames.SIZES or name in frames.HEADERS:
            return Value()
        return Imported(owner.rows, owner.fits, label=name, path=f"{owner.path}.{name}")
    if isinstance(owner, Estimator):
        return members.attribute(owner, name, site, journal)
    if isinstance(owner, Entries):
        return containers.item(owner, Constant(literal=name)) or Value()
    if isinstance(owner, (Constant, Text)):
        return strings.attribute(owner, name)
    return frames.attribute(flat(owner), name, site, journal)


def function(path: str, call: Call) -> Value:
    """A call of the function or class with this dotted name."""
    result = _function(path, call)
    return augmentation.as_noise(result) if augmentation.draws_noise(call) else result


def _function(path: str, call: Call) -> Value:
    if entry := look_up(path):
        return listed.function(path, entry, call)
    result = _without_data(call)
    if result is None and call.package in ("polars", "pyspark"):
        result = lazy_frames.function(path, call)
    result = result or strings.function(path, call) or builtin_functions.function(call)
    if result:
        return result
    if call.package == "torch" and call.name.lower().endswith(("_loss", "entropy", "with_logits")):
        return networks.loss(call)
    return _array_function(call) if _works_on_arrays(call) else unlisted.function(call)


def _without_data(call: Call) -> Value | None:
    """The functions that show values, or set something up."""
    if call.name in _PRINTERS:
        reporting.display(Items(items=call.operands()), call.site, call.journal)
        return Value()
    match call.name:
        case "delayed" if call.args:
            return call.args[0]
        case "open":
            return storage.opened(call)
        case "ArgumentParser" | "OptionParser":
            return arguments.Parser()
        case "default_rng" | "RandomState":
            return Imported(path="numpy.random")  # its methods are that module's functions
    return Value() if call.package in PLOT_PACKAGES else None


def _works_on_arrays(call: Call) -> bool:
    if call.package in _FRAMEWORKS and call.name[:1].isupper():
        return call.name in _ARRAY_CLASSES or call.name.endswith("Tensor")
    if call.package == "builtins":
        return call.name in _ARRAY_BUILTINS
    return call.package in ARRAY_PACKAGES or call.package in ("math", "statistics")


def _simulates_table(call: Call) -> bool:
    """Whether it draws random numbers in rows and columns."""
    if call.name in ("randn", "multivariate_normal"):
        return len(call.args) > 1
    return call.name in _DISTRIBUTIONS and any(isinstance(value, Items) for value in call.operands())


def _array_function(call: Call) -> Value:
    if _simulates_table(call):
        return unknown()
    first = call.arg(0, "data", "arr", "objs", "a", "left")
    if first is None:
        return blend(call.operands())
    if call.name in _ARRAY_CLASSES and isinstance(first, Items) and constants(first):
        return first
    as_method = call.with_args(*call.args[1:])
    as_method.keywords = call.keywords
    if call.name == "where" and len(call.args) == 3:
        return frames.operate(replace(flat(first).plain(), form="table"), as_method)
    result = frames.operate(first, as_method)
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
    if type(owner) is not Value and (result := _of_object(owner, call)):
        return result
    if name in _PRINTERS:
        reporting.display(Items(items=[owner, *call.operands()]), call.site, call.journal)
    if isinstance(owner, (Constant, Text)):
        return strings.method(owner, call)
    return _of_unknown_object(owner, call) or _of_table(owner, call)


def _of_object(owner: Value, call: Call) -> Value | None:
    """The methods of everything that is known not to be a table."""
    name = call.name
    if isinstance(owner, Estimator):
        return _in_worker(owner, call) or members.method(owner, call)
    if isinstance(owner, arguments.Parser):
        return arguments.method(owner, call)
    if isinstance(owner, Function) and name in ("submit", "remote", "delay"):  # a task of Prefect, Ray or Celery
        return call.apply(owner, call)
    if isinstance(owner, Entries) or (isinstance(owner, Items) and name not in statistics.STATISTICS):
        return owner if name == "result" else containers.method(owner, call)
    if isinstance(owner, Constant | Text):
        if name in ("write", "writelines", "write_text") and call.args:
            return storage.write(Value(choices=flat(call.args[0]).choices | call.journal.control), owner, call)
        if name == "read_text":
            return storage.opened(replace(call, args=[owner]))
    return None


def _in_worker(pool: Estimator, call: Call) -> Value | None:
    """A pool of workers that is given a function. Like any unlisted class, it was taken for an estimator."""
    if pool.training or len(call.args) < 2 or not isinstance(call.args[0], Function):
        return None
    task, *rest = call.args
    if call.name == "submit":
        return call.invoke(task, rest, call.keywords)
    if call.name in ("map", "imap", "imap_unordered", "starmap"):
        return builtin_functions.mapped(task, rest[0], call, unpack=call.name == "starmap")
    return None


def _of_unknown_object(owner: Value, call: Call) -> Value | None:
    """Methods that show that their owner is no table: a splitter, a connection, or a model that was loaded."""
    name = call.name
    if name == "backward":
        return networks.backward(call)
    if owner.regression and name in members.SUMMARIES:
        winners = Value(choices=frozenset(step for step in owner.choices if step.compared))
        best = chosen(owner.regression, winners)
        return members.method(best, call) if isinstance(best, Estimator) else None
    if not call.args:
        return None
    if name in ("execute", "sql") and not is_traced(owner.rows):
        return storage.query_result(call)
    if name in ("score", "evaluate") and len(call.args) == 2:
        return scoring.metric(call, call.args)
    if name not in ("split", "transform") and name not in members.PREDICTORS:
        return None
    data = flat(call.args[0])
    if name == "split":
        return splitting.folds(owner, call) if data.rows and owner.form == "table" else None
    if not is_traced(data.rows):
        return None
    return Value(data.rows, data.fits | untagged([TracedStep(name, "lost", False, data.rows, call.site)]))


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
        remaining = frames.without_names(table, call.args[0])
        table.present, table.absent = remaining.present, remaining.absent
    if literal(call.keywords.get("inplace")) is True:
        overwrite(table, result, journal)
    return result
