"""PyCaret's `setup`. It fits its own steps inside its folds, and scores whatever table it is given."""

from dataclasses import replace

from colsel_lint.code.operations import derived, scoring
from colsel_lint.code.operations.indexing import drop_columns
from colsel_lint.code.state.combine import flat
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.traced_values import Constant, Estimator, Value, literal, spelling
from colsel_lint.libraries.entries import Entry

_UNSUPERVISED = ("clustering", "anomaly")  # these have no target, and hold no rows out
_FOLD_METHODS = {"timeseries": "time", "groupkfold": "group"}


def function(path: str, call: Call) -> Value:
    """`setup(...)`, or one of the classes that have it as a method."""
    module = path.split(".")[1].lower()
    if call.name == "setup":
        return setup(module, call)
    return Estimator(name=call.name, entry=Entry("experiment", method=module), package="pycaret")


def setup(module: str | None, call: Call) -> Value:
    data = call.arg(0, "data")
    if data is None or module in _UNSUPERVISED:
        return Value()
    table = flat(data)
    if ignored := call.arg(None, "ignore_features"):
        table = drop_columns(table, ignored, call.site, call.journal)
    target = call.arg(2, "target") or call.arg(1)  # it came second before PyCaret 3
    options = {"cv": _folds(module, call), "groups": call.arg(None, "fold_groups") or Constant()}
    scoring.cross_validate(
        replace(call, keywords=options),
        model=None,
        data=table.with_fits(derived.doubtful(table.fits)),
        target=Value(label=spelling(target) if target else None),
    )
    return Value()


def _folds(module: str | None, call: Call) -> Estimator:
    """A splitter like the one that `setup` uses. By default it shuffles the rows before it holds some out."""
    strategy = call.arg(None, "fold_strategy")
    if isinstance(strategy, Estimator):
        method = strategy.entry.method
    else:
        method = _FOLD_METHODS.get(str(literal(strategy)), "kfold")
    if module == "time_series":
        method = "time"
    shuffles = literal(call.arg(None, "data_split_shuffle")) in (None, True) and "test_data" not in call.keywords
    shuffles = shuffles or literal(call.arg(None, "fold_shuffle")) is True
    return Estimator(name="KFold", entry=Entry("folds", method=method), options={"shuffle": Constant(literal=shuffles)})
