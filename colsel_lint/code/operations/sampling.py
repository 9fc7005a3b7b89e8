"""Rows that are drawn, repeated or stacked by hand."""

from dataclasses import replace

from colsel_lint.code.state.combine import blend, flat
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.rows import TEST, TRAIN, Cut, Rows, cut, new_rows, stack
from colsel_lint.code.state.values import Items, Site, Step, Value, literal, unknown


def sampled(table: Value, call: Call, replacing: bool) -> Value:
    result = table.plain()
    share = literal(call.arg(None, "frac", "fraction"))
    if replacing:
        # Drawing from one class is oversampling. Drawing from all rows is a bootstrap.
        if _is_subset(table) or (table.form == "groups" and share is None):
            return _oversampled(table, f"{call.name} with replacement", call.site, call.journal)
    elif share != 1:
        result.rows = cut(table.rows, Cut(call.site))
    return result


def repeated(pieces: Value, site: Site, journal: Journal) -> Value | None:
    """`[minority] * 5`, which oversamples one class when it is stacked."""
    if isinstance(pieces, Items) and len(pieces.items) == 1 and _is_subset(pieces.items[0]):
        return Items(items=[_oversampled(pieces.items[0], "repetition", site, journal)])
    return None


def _is_subset(table: Value) -> bool:
    filtered = all(part.cuts and part.cuts[-1].kind == "filter" for part in table.rows)
    return filtered and bool(table.rows) and table.form in ("table", "positions", "groups")


def _oversampled(table: Value, name: str, site: Site, journal: Journal) -> Value:
    step = journal.learn(Step(name, "resample", True, table.rows, site, "oversample"))
    return replace(table.plain(), fits=table.fits | {(step, None)}, form="table")


def without_rows(table: Value, removed: Value) -> Value:
    """The other side of the cut that made `removed`, as in `frame.drop(part.index)`."""
    rows = flat(removed).rows
    last = rows[0].cuts[-1] if rows and rows[0].cuts else None
    if last and last not in table.rows[0].cuts:
        return replace(table.plain(), rows=cut(table.rows, last._replace(side=TEST if last.side == TRAIN else TRAIN)))
    return replace(table.plain(), rows=cut(table.rows, Cut(("without", removed))))


def left_out(table: Value, trained_on: Rows) -> Rows:
    """The rows of a table. If they are the ones that were deleted from the training rows, they are a held-out fold."""
    deleted = Cut(("without", table.picked_by))
    if table.picked_by and any(deleted in part.cuts for part in trained_on) and deleted not in table.rows[0].cuts:
        return cut(table.rows, Cut(deleted.key, TEST, "fold", "random"))
    return table.rows


def drawn_positions(call: Call) -> Value:
    """NumPy's `arange`, `permutation`, `choice` and `rand`, as row numbers or the makings of a mask."""
    pool = flat(call.arg(0, "a", "x", "size") or Value())
    if call.name == "permutation" and pool.rows:
        return pool.plain()
    if call.name in ("rand", "random", "uniform") and (len(call.operands()) != 1 or pool.form != "number"):
        return unknown()  # data, and not one number for each row
    positions = Value(new_rows(), form="positions")
    if literal(call.arg(2, "replace")) is True and pool.rows and (pool.groups or _is_subset(pool)):
        positions.fits = _oversampled(pool, "choice with replacement", call.site, call.journal).fits
    return positions


def joined(pieces: list[Value], by_rows: bool) -> Value:
    """Tables one below the other, or side by side."""
    tables = [flat(piece) for piece in pieces]
    result = blend(tables)
    result.label = None
    if by_rows:
        result.rows, result.columns = stack(table.rows for table in tables), None
    elif sum(bool(table.rows) for table in tables) > 1:
        # Lists that only sort the columns into kinds, to be joined again, select nothing.
        result.fits, result.columns = frozenset(fit for fit in result.fits if fit[0].method != "manual"), None
    return result
