"""Columns that are computed from other columns. If the other turns out to be the target, the feature gives it away.

Each such step records whose values it takes: those of the row itself, of later rows, or of earlier ones.
"""

from dataclasses import dataclass, replace
from typing import Literal

from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.values import Fits, Site, Step, Value, literal, untagged

WINDOWS = ("rolling", "expanding", "ewm")  # also as the beginnings of Polars' names
RUNNING = frozenset({"diff", "pct_change", "cumsum", "cummax", "cummin", "cumprod", "cum_sum", "cum_max", "cum_min"})
FORMULA, BY_CLASS = "a formula", "a value set by class"

Reads = Literal["own", "later", "earlier"]


@dataclass(eq=False, slots=True)
class Negative(Value):
    """`-n`, for an unknown `n`."""


def along_rows(column: Value, call: Call) -> Value | None:
    """`shift`, windows and running totals. None for any other method."""
    name = call.name
    periods = call.arg(0, "periods", "n")
    steps = literal(periods)
    ahead = isinstance(periods, Negative) or (isinstance(steps, int) and steps < 0)
    result = column.plain()
    reads: Reads = "own"
    if name == "shift" and steps != 0:
        reads = "later" if ahead else "earlier"
        result.fits = _moved(column.fits, reads)
    elif name.startswith(WINDOWS):
        if literal(call.arg(None, "closed")) in ("left", "neither"):
            reads = "earlier"
            result.fits = _moved(column.fits, reads)
        elif literal(call.arg(None, "center")) is True:  # it reaches forward, over any short lag
            result.fits = frozenset((_undone(step), tag) for step, tag in column.fits)
    elif name not in RUNNING:
        return None
    if name in WINDOWS:
        result.form = "row"
    elif column.form == "groups":
        result.form = "table"
    about = frozenset([column.label] if column.label else map(str, column.columns or ()))
    if about:
        result.fits |= untagged([Step(f"{name}()", "derive", False, column.rows, call.site, about=about, reads=reads)])
    # It is no longer that column: `sales.shift(-1)` may well be the target of a model that knows today's sales.
    result.label = column.label and f"{column.label} {name}()"
    return result


def _undone(step: Step) -> Step:
    is_lag = step.role == "derive" and step.reads == "earlier"
    return replace(step, name="a centred window", reads="own", inferred=True) if is_lag else step


def _moved(fits: Fits, direction: Reads) -> Fits:
    """After a shift. Two shifts in opposite directions may end anywhere, and nothing is claimed of them."""
    moved: set[tuple[Step, str | None]] = set()
    for step, column in fits:
        if step.role != "derive" or step.reads == direction:
            moved.add((step, column))
        elif step.reads == "own":
            moved.add((replace(step, reads=direction), column))
    return frozenset(moved)


def from_own_row(source: Value, site: Site) -> Fits:
    """The step for a value that goes into a formula, if it is one column as it stands."""
    if not (source.label and source.rows) or source.prediction or source.form not in ("table", "row"):
        return frozenset()
    if any(step.role == "lost" for step, _ in source.fits):
        return frozenset()
    return untagged([Step(FORMULA, "derive", False, source.rows, site, about=frozenset({source.label}))])


def by_class(mask: Value, site: Site) -> Fits:
    """The step for `table.loc[table.column == value, other] = ...`."""
    if not mask.groups:
        return frozenset()
    return untagged([Step(BY_CLASS, "derive", False, mask.rows, site, about=mask.groups)])


def without_own_row(fits: Fits, subtracted: Value) -> Fits | None:
    """`y.cumsum() - y` is the usual way to total the earlier rows. None if this is another subtraction."""
    totals = {
        (step, column)
        for step, column in fits
        if step.role == "derive" and step.name in ("cumsum()", "cum_sum()") and subtracted.label in step.about
    }
    return (fits - totals) | _moved(frozenset(totals), "earlier") if totals else None


def doubtful(fits: Fits) -> Fits:
    """After an operation that may have left any derived column out.

    A formula of the target is most often another form of the target, which the author knows to leave out.
    """
    kept: set[tuple[Step, str | None]] = set()
    for step, column in fits:
        if step.role != "derive" or step.inferred or step.reads == "earlier":
            kept.add((step, column))
        elif step.name != FORMULA:
            kept.add((replace(step, inferred=True), column))
    return frozenset(kept)


def without_derived(fits: Fits) -> Fits:
    return frozenset(fit for fit in fits if fit[0].role != "derive")
