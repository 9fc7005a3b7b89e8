"""Rows that are drawn, repeated or stacked by hand."""

from dataclasses import replace

from colsel_lint.code.state.combine import blend, flat
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.rows import TEST, TRAIN, Cut, cut, stack
from colsel_lint.code.state.values import Items, Site, Step, Value, literal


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
    result = table.plain()
    last = removed.rows[0].cuts[-1:] if removed.rows else ()
    if last and last[0] not in table.rows[0].cuts:
        result.rows = cut(table.rows, last[0]._replace(side=TEST if last[0].side == TRAIN else TRAIN))
    return result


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
