"""Splits and folds."""

from collections.abc import Hashable
from dataclasses import replace

from colsel_lint.code.state.combine import as_table, flat
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import TEST, TRAIN, Cut, Rows, Style, cut, new_rows
from colsel_lint.code.state.values import Entries, Estimator, Items, Site, Value, literal, spelling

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
    return replace(table.plain(), rows=cut(table.rows, *cuts))


def _depth(rows: Rows) -> int:
    return sum(each.kind != "filter" for each in rows[0].cuts)


def split_table(table: Value, call: Call) -> Value:
    """scorecardpy's `split_df`, which returns the two sides by name."""
    train, test = split(replace(call, args=[table], keywords={})).items
    return Entries(entries={"train": train, "test": test})


def split_dataset(dataset: Value, sizes: Value | None, call: Call) -> Value:
    """PyTorch's `random_split` and Spark's `randomSplit`. The first part trains, and each other one is held out."""
    count = len(sizes.items) if isinstance(sizes, Items) and sizes.exact else 2
    splits = [Cut((call.site, number), TRAIN, "split", "random", True) for number in range(count - 1)]
    held_out = [[*splits[:number], each._replace(side=TEST)] for number, each in enumerate(splits)]
    return Items(items=[_side(dataset, *cuts) for cuts in (splits, *reversed(held_out))])


def _test_share(call: Call) -> Hashable:
    test, train = literal(call.arg(None, "test_size")), literal(call.arg(None, "train_size"))
    if test is None and isinstance(train, float):
        return round(1 - train, 9)
    return 0.25 if test is None and train is None else test


def folds(splitter: Value, call: Call) -> Items:
    """`splitter.split(X)`"""
    data = call.arg(0, "X")
    ignored = ignored_groups(splitter, call.arg(2, "groups"), call.site)
    return _folds(splitter, as_table(data).rows if data else new_rows(), ignored)


def legacy_folds(splitter: Estimator) -> Items:
    """Before scikit-learn 0.18, a loop went over the splitter itself."""
    return _folds(splitter, as_table(splitter).rows, None)


def _folds(splitter: Value, rows: Rows, ignored: Site | None) -> Items:
    once = isinstance(splitter, Estimator) and "Shuffle" in splitter.name
    single = once and isinstance(splitter, Estimator) and literal(splitter.options.get("n_splits")) == 1
    first = Cut((splitter, _depth(rows)), TRAIN, "split" if single else "fold", style_of(splitter), shuffles(splitter))
    sides = [first._replace(side=side, ignored_groups=ignored) for side in (TRAIN, TEST)]
    return Items(items=[Items(items=[Value(cut(rows, side), form="positions") for side in sides])], exact=False)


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
    given = groups is not None and (isinstance(groups, Items) or any(isinstance(p.source, str) for p in groups.rows))
    return site if given and style_of(cv) == "random" else None


def inner_folds(rows: Rows, cv: Value | None) -> tuple[Rows, Rows]:
    """The training and held-out rows of the folds that a library makes for itself."""
    fold = Cut(object(), TRAIN, "fold", "time" if style_of(cv) == "time" else "random", shuffles(cv))
    return cut(rows, fold), cut(rows, fold._replace(side=TEST))
