"""Operations on the fits and choices that a value carries."""

import re
from collections.abc import Collection, Hashable, Iterable
from functools import cache

from colsel_lint.code.state.traced_values import PLACEHOLDER, Fits, TracedStep, Value

_ColumnFit = tuple[TracedStep, str | None]
_MAX_PLACEHOLDERS = 3  # matching a name against more unknown parts could take very long


def untagged(steps: Iterable[TracedStep]) -> Fits:
    """The steps as fits that touch every column."""
    return frozenset([(step, None) for step in steps])


def applied(choices: frozenset[TracedStep]) -> Fits:
    """The fits that these choices become when they pick columns."""
    if not choices:
        return frozenset()
    return untagged(step for step in choices if step.role == "select" or (step.role == "score" and step.compared))


def names_only(choices: frozenset[TracedStep]) -> frozenset[TracedStep]:
    """The choices behind labels or a mask, which no longer show the p-values that picked them."""
    return frozenset(step for step in choices if step.role != "p-values")


def selections(fits: Fits) -> frozenset[TracedStep]:
    """The steps that decided which columns a table has."""
    return frozenset([step for step, _ in fits if step.role in ("select", "score")])


def mark_compared(value: Value) -> None:
    for step in value.choices:
        step.compared = True


class _IndexedFits(frozenset[_ColumnFit]):
    """Fits that can be looked up by column. Feature code reads and writes single columns of tables with hundreds."""

    __slots__ = ("by_column", "unnamed")
    by_column: dict[Hashable, list[_ColumnFit]]
    unnamed: list[_ColumnFit]  # those that touch every column, or one whose name holds a placeholder


def _indexed(fits: Fits) -> _IndexedFits:
    if isinstance(fits, _IndexedFits):
        return fits
    indexed = _IndexedFits(fits)
    indexed.by_column, indexed.unnamed = {}, []
    _add_to_index(indexed, fits)
    return indexed


def _add_to_index(indexed: _IndexedFits, new: Iterable[_ColumnFit]) -> None:
    """The lists are replaced and never changed, since earlier versions of the table share them."""
    unnamed = []
    for fit in new:
        column = fit[1]
        if column is None or "?" in column:
            unnamed.append(fit)
        if column is not None:
            indexed.by_column[column] = [*indexed.by_column.get(column, ()), fit]
    if unnamed:
        indexed.unnamed = indexed.unnamed + unnamed


def extended(fits: Fits, new: Fits) -> Fits:
    """The union of the two, which keeps the index of the first."""
    new -= fits
    if not new:
        return fits
    old = _indexed(fits)
    result = _IndexedFits(old | new)
    result.by_column, result.unnamed = old.by_column.copy(), old.unnamed
    _add_to_index(result, new)
    return result


def on_columns(fits: Fits, names: Collection[Hashable]) -> Fits:
    """The fits that are known to have touched one of these columns."""
    if not isinstance(fits, _IndexedFits):
        return frozenset([fit for fit in fits if fit[1] in names])
    return frozenset([fit for name in names for fit in fits.by_column.get(name, ())])


def perhaps_on_columns(fits: Fits, names: Collection[Hashable]) -> Fits:
    """The fits that touched every column, or one whose partly known name may be among these."""
    candidates = fits.unnamed if isinstance(fits, _IndexedFits) else fits
    return frozenset([fit for fit in candidates if fit[1] is None or _may_be_among(fit[1], names)])


def _may_be_among(column: str, names: Collection[Hashable]) -> bool:
    if "?" not in column or column in names:
        return False
    pattern = _name_pattern(column)
    return any(pattern.fullmatch(str(name)) for name in names)


@cache
def _name_pattern(column: str) -> re.Pattern[str]:
    known = PLACEHOLDER.split(column)
    if len(known) > _MAX_PLACEHOLDERS + 1:
        known = [known[0], known[-1]]
    return re.compile(".*".join(map(re.escape, known)), re.DOTALL)
