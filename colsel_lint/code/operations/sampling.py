"""Rows that are drawn, repeated, sorted or stacked by hand."""

from dataclasses import replace

from colsel_lint.code.operations import augmentation
from colsel_lint.code.state.combine import blend, flat
from colsel_lint.code.state.fit_sets import untagged
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.rows import TEST, TRAIN, Cut, Rows, cut, new_rows, stack, was_read
from colsel_lint.code.state.traced_values import (
    Fits,
    Items,
    RowOrder,
    Site,
    TracedStep,
    Value,
    is_text,
    literal,
    spelling,
    unknown,
)

_DELETED = "deleted"  # marks the key of a cut that removed given rows


def sampled(table: Value, call: Call, replacing: bool) -> Value:
    """`table.sample(...)`, or scikit-learn's `resample`."""
    share = literal(call.arg(None, "frac", "fraction"))
    same_count_per_group = table.form == "groups" and share is None
    if replacing:
        # Drawing from one class is oversampling. Drawing from all rows is a bootstrap.
        if _is_subset(table) or same_count_per_group:
            return _oversampled(table, f"{call.name} with replacement", call.site, call.journal)
        return table.plain()
    if share == 1:
        return shuffled(table, call.site)
    result = table.with_rows(cut(table.rows, Cut(call.site)))
    result.fits |= _undersampling(table, table.groups if same_count_per_group else filter_columns(table.rows), call)
    return result


def filter_columns(rows: Rows) -> frozenset[str]:
    """The columns that the last filter of these rows tests for equality, as in `table[table.y == 1]`."""
    keys = [part.cuts[-1].key for part in rows if part.cuts]
    return frozenset().union(*(mask.groups for mask in keys if isinstance(mask, Value)))


def _undersampling(table: Value, classes: frozenset[str], call: Call) -> Fits:
    """The step for a draw from rows with one value of these columns. It counts only if one of them is the target."""
    if not classes:
        return frozenset()
    step = TracedStep(f"{call.name} within a class", "resample", False, table.rows, call.site, about=classes)
    step.only_if_target = step.undersamples = True
    return untagged([step])


def shuffled(table: Value, site: Site) -> Value:
    return replace(table.plain(), order=RowOrder((), table.rows, site))


def sorted_by(table: Value, call: Call) -> Value:
    """`sort_values`, or the same in Polars or Spark."""
    first = call.arg(0, "by")
    keys = first.items if isinstance(first, Items) else [first, *call.args[1:]]
    names = tuple(spelling(key) for key in keys if key and (is_text(key) or key.label))
    return replace(table.plain(), order=RowOrder(names, table.rows, call.site) if names else None)


def repeated(pieces: Value, site: Site, journal: Journal) -> Value | None:
    """`[minority] * 5`, which oversamples one class when it is stacked."""
    if not isinstance(pieces, Items) or len(pieces.items) != 1:
        return None
    table = pieces.items[0]
    if _is_subset(table):
        return Items(items=[_oversampled(table, "repetition", site, journal)])
    if was_read(table.rows) and table.form == "table":
        return Items(items=[augmentation.repeated(table, site)], exact=False)
    return None


def _is_subset(table: Value) -> bool:
    is_filtered = all(part.cuts and part.cuts[-1].kind == "filter" for part in table.rows)
    return is_filtered and bool(table.rows) and table.form in ("table", "positions", "groups")


def _oversampled(table: Value, name: str, site: Site, journal: Journal, inferred: bool = False) -> Value:
    step = journal.learn(TracedStep(name, "resample", True, table.rows, site, "oversample", inferred))
    return replace(table.plain(), fits=table.fits | {(step, None)}, form="table")


def without_rows(table: Value, removed: Value) -> Value:
    """The other side of the cut that made `removed`, as in `frame.drop(part.index)`."""
    rows = flat(removed).rows
    last = rows[0].cuts[-1] if rows and rows[0].cuts else None
    if last and last not in table.rows[0].cuts:
        other_side = last._replace(side=TEST if last.side == TRAIN else TRAIN)
        return table.with_rows(cut(table.rows, other_side))
    return table.with_rows(cut(table.rows, Cut((_DELETED, removed))))


def left_out(table: Value, trained_on: Rows) -> Rows:
    """The rows of a table. If they are the ones that were deleted from the training rows, they are a held-out fold."""
    deleted = Cut((_DELETED, table.picked_by))
    if table.picked_by and any(deleted in part.cuts for part in trained_on) and deleted not in table.rows[0].cuts:
        return cut(table.rows, Cut(deleted.key, TEST, "fold", "random"))
    return table.rows


def drawn_positions(call: Call) -> Value:
    """NumPy's `arange`, `permutation`, `choice` and `rand`, as row numbers or the makings of a mask."""
    pool = flat(call.arg(0, "a", "x", "size") or Value())
    if call.name == "permutation" and pool.rows:
        return shuffled(pool, call.site)
    if call.name in ("rand", "random", "uniform") and (len(call.operands()) != 1 or pool.form != "number"):
        return unknown()  # data, and not one number for each row
    positions = Value(new_rows(), form="positions")
    if call.name != "choice" or not pool.rows or not (pool.groups or _is_subset(pool)):
        return positions
    classes = pool.groups or filter_columns(pool.rows)
    replacing = literal(call.arg(2, "replace"))
    if replacing is False and classes:
        positions.rows = cut(pool.rows, Cut(call.site))
        positions.fits = _undersampling(pool, classes, call)
    elif replacing is True or (replacing is None and classes):
        # Replacing is the default, which people also leave on when they draw a few rows from a large class.
        oversampled = _oversampled(pool, "choice with replacement", call.site, call.journal, inferred=not replacing)
        positions.fits = oversampled.fits
    return positions


def joined(pieces: Items, by_rows: bool, site: Site, journal: Journal) -> Value:
    """Tables one below the other, or side by side."""
    tables = [flat(piece) for piece in pieces.items]
    result = blend(tables)
    result.label = None
    if by_rows:
        result.rows, result.columns, result.order = stack(table.rows for table in tables), None, None
        result.fits = augmentation.stacked(result.fits, pieces, site, journal)
    elif len([table for table in tables if table.rows]) > 1:
        # Typed lists that only sort the columns into kinds, to be joined again, select nothing.
        result.fits = frozenset(fit for fit in result.fits if fit[0].method != "manual")
        result.columns = None
    return result
