"""What a call of a library's function or method returns."""

import re
from dataclasses import replace

from colsel_lint.code import containers, estimators, members, scoring, splits, tables
from colsel_lint.code.combine import as_table, blend, flat, leaves, mix, text
from colsel_lint.code.indexing import drop_columns, pick_columns
from colsel_lint.code.journal import Call
from colsel_lint.code.library import MODEL, Entry, look_up
from colsel_lint.code.rows import Part, new_rows
from colsel_lint.code.values import (
    Constant,
    Entries,
    Estimator,
    Items,
    Step,
    Value,
    constants,
    literal,
    selections,
    unknown,
)

ARRAY_PACKAGES = frozenset({"numpy", "pandas", "scipy", "np", "pd", "math", "statistics", "torch", "tensorflow"})
BUILT_INS = frozenset({"max", "min", "sum", "abs", "round", "float", "int", "str", "list", "set", "sorted", "filter"})
PLOTTERS = frozenset({"matplotlib", "seaborn", "plotly", "plt", "sns", "pylab"})
PRINTERS = frozenset({"print", "display", "pprint", "info", "write"})
SOUNDS_LIKE_SCORE = re.compile(r"score|accura|eval|metric|error|rmse|auc|report|confusion", re.IGNORECASE)
WRAPPERS = frozenset({"array", "asarray", "DataFrame", "Series", "Index"})


def function(path: str, call: Call) -> Value:
    entry = look_up(path)
    if entry:
        return _listed(entry, call)
    package = path.partition(".")[0]
    if call.name in PRINTERS:
        scoring.display(Items(items=call.operands()), call.site, call.journal)
        return Value()
    if call.name == "delayed" and call.args:
        return call.args[0]
    if package in PLOTTERS:
        return Value()
    result = containers.builtin(call)
    if result is not None:
        return result
    if package in ARRAY_PACKAGES or path in BUILT_INS:
        return _array_function(call)
    return unknown_function(call)


def _array_function(call: Call) -> Value:
    first = call.arg(0, "data", "arr", "objs", "a", "left")
    if first is None:
        return blend(call.operands())
    if call.name in WRAPPERS and constants(first) and isinstance(first, Items):
        return first
    rest = replace(call, args=call.args[1:])
    if call.name == "where" and len(call.args) == 3:
        return tables.operate(replace(flat(first).plain(), form="table"), rest)
    result = tables.operate(first, rest)
    if call.name in ("where", "nonzero", "flatnonzero") and result.rows:
        result.form = "mask"
    if call.name in ("DataFrame", "Series") and not flat(first).rows and flat(first).choices:
        result.rows = ()  # a ranking, labelled with names that were not followed
    if call.name == "DataFrame" and not isinstance(first, Entries):
        result.label = None
    return result


def unknown_function(call: Call) -> Value:
    """It may build a model, score one, pick columns, or clean a table."""
    operands = call.operands()
    result = mix(operands)
    data = [table for value in operands if not isinstance(value, Estimator) and (table := flat(value)).rows]
    if call.name[:1].isupper() and not any(isinstance(part.source, str) for part in result.rows):
        return estimators.build(MODEL, call)
    scoring.hand_over(operands, call)
    model = next((value for value in operands if isinstance(value, Estimator) and value.training), None)
    if model and data and model.entry.kind in ("model", "pipeline", "search"):
        result = estimators.predict(model, replace(call, args=[data[-2 if len(data) > 1 else 0]], keywords={}))
    if result.prediction and len(data) > 1 and SOUNDS_LIKE_SCORE.search(call.name):
        return scoring.metric(call, [result])
    if len(data) == 2 and not result.prediction and data[1].label and not call.name[:1].isupper():
        # Given columns and a target. If the result is used to pick columns, this was a selector.
        result.choices |= {Step(call.name, "select", True, data[0].rows, call.site, inferred=True)}
    return result if result.rows or result.choices or result.fits else unknown()


def method(owner: Value, call: Call) -> Value:
    name = call.name
    if isinstance(owner, Estimator):
        return members.method(owner, call)
    if isinstance(owner, Items | Entries) and not (isinstance(owner, Items) and name in tables.STATISTICS):
        return containers.method(owner, call)
    if isinstance(owner, Constant):
        return text([owner, *call.operands()])
    if name == "split" and call.args and (flat(call.args[0]).rows and owner.form == "table"):
        return splits.folds(owner, call)
    if name in ("score", "evaluate") and len(call.args) == 2:
        return scoring.metric(call, call.args)  # a model that was loaded from a file
    if name in ("to_csv", "to_pickle", "to_parquet", "to_excel"):
        call.journal.files[call.path()] = owner.plain()
        return Value()
    if name in PRINTERS:
        scoring.display(Items(items=call.operands()), call.site, call.journal)
    if name == "pop" and owner.rows and call.args:
        column = pick_columns(owner, call.args[0], call.site, call.journal)
        overwrite(owner, drop_columns(owner, call.args[0], call.site, call.journal))
        return column
    result = tables.operate(owner, call)
    if name in containers.MUTATORS and name != "update":
        owner.choices |= call.journal.control | result.choices
    if literal(call.arg(None, "inplace")) is True:
        overwrite(owner, result)
    return result


def overwrite(table: Value, new: Value) -> None:
    table.rows, table.fits, table.choices, table.columns = new.rows, new.fits, new.choices, new.columns


def _listed(entry: Entry, call: Call) -> Value:
    first = call.arg(0, *estimators.DATA, "a", "exog", "observed")
    match entry.kind:
        case "split":
            return splits.split(call)
        case "split-table":
            return splits.split_table(first or Value(), call)
        case "fit":
            return estimators.fit(estimators.build(entry._replace(kind="prepare"), call), call)
        case "apply":
            fitted = call.arg(1, "bins")
            return (
                estimators.transform(fitted, call) if isinstance(fitted, Estimator) else flat(first or Value()).plain()
            )
        case "fit-and-apply":
            selector = estimators.fit(estimators.build(entry._replace(kind="select"), call), call)
            return estimators.transform(selector, call)
        case "cross-validate":
            return scoring.cross_validate(call, call.arg(0, "estimator"), call.arg(1, "X"), call.arg(2, "y"))
        case "booster-cv":
            return scoring.cross_validate(call, None, call.arg(1, "dtrain", "train_set", "pool") or first, None)
        case "booster-train":
            return _booster(call)
        case "metric":
            return scoring.metric(call, call.operands())
        case "rank" | "associate":
            return tables.association(call, call.operands(), entry.method, entry.saw_target)
        case "summary":
            fitted_models = (leaf for leaf in leaves(first or Value()) if isinstance(leaf, Estimator))
            return blend([members.summary(results, call) for results in fitted_models])
        case "optimize":
            study = estimators.build(entry._replace(kind="study"), call)
            scoring.optimize(study, call)
            return scoring.best_trial(study, "", call.site, call.journal)
        case "read" | "archive":
            rows = (Part(f"{entry.kind} {call.journal.now()}"),)
            return call.journal.files.setdefault(call.path(), Value(rows)).plain()
        case "write":
            call.journal.files[call.path()] = blend(call.args[1:2])
            return Value()
        case "blank":
            return Value()
        case "positions":
            shuffled = flat(first) if first and call.name == "permutation" else Value()
            return shuffled.plain() if shuffled.rows else Value(new_rows(), form="positions")
        case "rescale" | "bootstrap" | "dataset" | "clone" | "explain" | "importance":
            return _of_first(entry, call.arg(0, "estimator", "model") or first or Value(), call)
        case _:
            return estimators.build(entry, call)


def _of_first(entry: Entry, first: Value, call: Call) -> Value:
    if entry.kind in ("clone", "explain"):
        return estimators.cloned(first) if isinstance(first, Estimator) and entry.kind == "clone" else first
    if entry.kind == "importance":
        data = as_table(call.arg(1, "X") or Value())
        step = call.journal.learn(Step(call.name, "select", True, data.rows, call.site))
        call.journal.show(step, data.columns)
        return Value(choices=selections(data.fits) | {step})
    if entry.kind == "bootstrap":
        replacing = literal(call.arg(None, "replace")) is not False and "n_samples" in call.keywords
        drawn = [tables.sampled(as_table(table), call, replacing) for table in call.args]
        return drawn[0] if len(drawn) == 1 else Items(items=drawn)
    result = as_table(first).plain()
    if entry.kind == "dataset":
        result.label = flat(call.arg(1, "label") or Value()).label
    elif result.form != "row" and literal(call.arg(None, "axis")) != 1:
        step = Step(call.name, "prepare", False, result.rows, call.site, entry.method)
        result.fits |= {(call.journal.learn(step), None)}
    return result


def _booster(call: Call) -> Value:
    booster = estimators.build(MODEL, call)
    data = call.arg(1, "dtrain", "train_set", "pool")
    if data is not None:
        estimators.learn(booster, data, None, call)
    scoring.watch(booster, call)
    return booster
