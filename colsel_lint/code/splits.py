"""Splits and folds."""

from collections.abc import Hashable
from dataclasses import replace

from colsel_lint.code.combine import as_table, flat
from colsel_lint.code.journal import Call
from colsel_lint.code.rows import TEST, TRAIN, Cut, Rows, Style, cut, new_rows
from colsel_lint.code.values import Entries, Estimator, Items, Value, literal

STYLES: dict[str | None, Style] = {"random": "random", "group": "group", "time": "time"}


def split(call: Call) -> Items:
    """`train_test_split`"""
    tables = [as_table(value) for value in call.args]
    shuffled = literal(call.arg(None, "shuffle")) is not False
    seed = call.arg(None, "random_state")
    key: Hashable = (call.chain, call.site)
    if tables and (literal(seed) is not None or not shuffled):
        # The same seed and size divide the same rows in the same way, wherever the call stands.
        depth = sum(c.kind != "filter" for c in tables[0].rows[0].cuts)
        key = (depth, seed if literal(seed) is ... else literal(seed), _test_share(call))
    sides: list[Value] = []
    for table in tables:
        for side in (TRAIN, TEST):
            part = table.plain()
            part.rows = cut(table.rows, Cut(key, side, "split", "random" if shuffled else "time"))
            sides.append(part)
    return Items(items=sides)


def split_table(table: Value, call: Call) -> Value:
    """scorecardpy's `split_df`, which returns the two sides by name."""
    train, test = split(replace(call, args=[table], keywords={})).items
    return Entries(entries={"train": train, "test": test})


def _test_share(call: Call) -> Hashable:
    test, train = literal(call.arg(None, "test_size")), literal(call.arg(None, "train_size"))
    if test is None and isinstance(train, float):
        return round(1 - train, 9)
    return 0.25 if test is None and train is None else test


def folds(splitter: Value, call: Call) -> Items:
    """`splitter.split(X)`"""
    data = call.arg(0, "X")
    return _folds(splitter, as_table(data).rows if data else new_rows())


def legacy_folds(splitter: Estimator) -> Items:
    """Before scikit-learn 0.18, a loop went over the splitter itself."""
    return _folds(splitter, as_table(splitter).rows)


def _folds(splitter: Value, rows: Rows) -> Items:
    style = style_of(splitter)
    once = isinstance(splitter, Estimator) and "Shuffle" in splitter.name
    single = once and isinstance(splitter, Estimator) and literal(splitter.options.get("n_splits")) == 1
    depth = sum(c.kind != "filter" for c in rows[0].cuts)
    cuts = (Cut((splitter, depth), side, "split" if single else "fold", style) for side in (TRAIN, TEST))
    return Items(items=[Items(items=[Value(cut(rows, side), form="positions") for side in cuts])], exact=False)


def style_of(cv: Value | None) -> Style | None:
    """How a splitter, or the `cv` argument of a function, divides the rows."""
    if isinstance(cv, Estimator):
        return STYLES.get(cv.entry.method) if cv.entry.kind == "folds" else None
    if cv is None or literal(cv) is None or isinstance(literal(cv), int):
        return "random"
    positions = flat(cv).rows if isinstance(cv, Items) else ()
    return positions[0].cuts[-1].style if positions and positions[0].cuts else None


def inner_folds(rows: Rows, cv: Value | None) -> tuple[Rows, Rows]:
    """The training and held-out rows of the folds that a library makes for itself."""
    key, style = object(), "time" if style_of(cv) == "time" else "random"
    return cut(rows, Cut(key, TRAIN, "fold", STYLES[style])), cut(rows, Cut(key, TEST, "fold", STYLES[style]))
