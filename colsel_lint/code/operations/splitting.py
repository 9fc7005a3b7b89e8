"""Splits and folds."""

from collections.abc import Hashable
from typing import Literal

from colsel_lint.code.state.combine import as_table, flat
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import TEST, TRAIN, Cut, Rows, Style, cut, new_rows, was_read
from colsel_lint.code.state.traced_values import Entries, Estimator, Items, Site, Value, literal, spelling

DEFAULT_TEST_SHARE = 0.25  # of train_test_split
STYLES: dict[str | None, Style] = {"kfold": "random", "stratified": "random", "group": "group", "time": "time"}


def split(call: Call) -> Items:
    """`train_test_split`"""
    tables = [as_table(value) for value in call.args]
    shuffled = literal(call.arg(None, "shuffle")) is not False
    seed = call.arg(None, "random_state")
    key: Hashable = call.site
    if tables and (literal(seed) is not None or not shuffled):
        # The same seed, size and stratification divide the same rows in the same way, wherever the call stands.
        stratified = literal(call.arg(None, "stratify")) is not None
        key = (_depth(tables[0].rows), seed and spelling(seed), _test_share(call), stratified)
    style: Style = "random" if shuffled else "time"
    sides = [Cut(key, side, "split", style, shuffled) for side in (TRAIN, TEST)]
    return Items(items=[_side(table, side) for table in tables for side in sides])


def _side(table: Value, *cuts: Cut) -> Value:
    if isinstance(table, Items):  # the arrays of a data set
        return Items(items=[_side(flat(array), *cuts) for array in table.items])
    return table.with_rows(cut(table.rows, *cuts))


def _depth(rows: Rows) -> int:
    """How many splits these rows have been through."""
    return sum(each.kind != "filter" for each in rows[0].cuts)


def split_table(table: Value, call: Call) -> Value:
    """scorecardpy's `split_df`, which returns the two sides by name."""
    train, test = split(call.with_args(table)).items
    return Entries(entries={"train": train, "test": test})


def split_dataset(dataset: Value, sizes: Value | None, call: Call) -> Value:
    """PyTorch's `random_split` and Spark's `randomSplit`. The first part trains, and each other one is held out."""
    count = len(sizes.items) if isinstance(sizes, Items) and sizes.exact else 2
    parts = []
    remaining: list[Cut] = []
    for number in range(count - 1):  # the last part is split off first
        train = Cut((call.site, number), TRAIN, "split", "random", shuffled=True)
        parts.append(_side(dataset, *remaining, train._replace(side=TEST)))
        remaining.append(train)
    return Items(items=[_side(dataset, *remaining), *reversed(parts)])


def _test_share(call: Call) -> Hashable:
    test, train = literal(call.arg(None, "test_size")), literal(call.arg(None, "train_size"))
    if test is None and isinstance(train, float):
        return round(1 - train, 9)
    return DEFAULT_TEST_SHARE if test is None and train is None else test


def folds(splitter: Value, call: Call) -> Items:
    """`splitter.split(X)`"""
    data = call.arg(0, "X")
    ignored = ignored_groups(splitter, call.arg(2, "groups"), call.site)
    return _folds(splitter, as_table(data).rows if data else new_rows(), ignored)


def legacy_folds(splitter: Estimator) -> Items:
    """Before scikit-learn 0.18, a loop went over the splitter itself."""
    return _folds(splitter, as_table(splitter).rows, None)


def _folds(splitter: Value, rows: Rows, ignored: Site | None) -> Items:
    """One pair of training and held-out positions, which stands for every fold."""
    kind: Literal["split", "fold"] = "split" if _splits_once(splitter) else "fold"
    train = Cut((splitter, _depth(rows)), TRAIN, kind, style_of(splitter), shuffles(splitter), ignored)
    pair = Items(items=[Value(cut(rows, side), form="positions") for side in (train, train._replace(side=TEST))])
    return Items(items=[pair], exact=False)


def _splits_once(splitter: Value) -> bool:
    if not isinstance(splitter, Estimator):
        return False
    return "Shuffle" in splitter.name and literal(splitter.options.get("n_splits")) == 1


def style_of(cv: Value | None) -> Style | None:
    """How a splitter, or the `cv` argument of a function, divides the rows."""
    if isinstance(cv, Estimator):
        return STYLES.get(cv.entry.method) if cv.entry.kind == "folds" else None
    if cv is None or literal(cv) is None or isinstance(literal(cv), int):
        return "random"
    positions = flat(cv).rows if isinstance(cv, Items) else ()
    return positions[0].cuts[-1].style if positions and positions[0].cuts else None


def shuffles(cv: Value | None) -> bool:
    if not isinstance(cv, Estimator) or style_of(cv) != "random":
        return False
    return "Shuffle" in cv.name or cv.name.startswith("Repeated") or literal(cv.options.get("shuffle")) is True


def ignored_groups(cv: Value | None, groups: Value | None, site: Site) -> Site | None:
    """The place, if groups are given to folds that are known to take no notice of them."""
    # An argument of unknown origin may be None, as in a helper that serves both kinds of folds.
    given = groups is not None and (isinstance(groups, Items) or was_read(groups.rows))
    return site if given and style_of(cv) == "random" else None


def inner_folds(rows: Rows, cv: Value | None) -> tuple[Rows, Rows]:
    """The training and held-out rows of the folds that a library makes for itself."""
    fold = Cut(object(), TRAIN, "fold", "time" if style_of(cv) == "time" else "random", shuffles(cv))
    return cut(rows, fold), cut(rows, fold._replace(side=TEST))
