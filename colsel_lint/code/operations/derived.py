"""Columns that are computed from other columns. If the other turns out to be the target, the feature gives it away.

Each such step records whose values it takes: those of the row itself, of later rows, or of earlier ones.
"""

from dataclasses import dataclass, replace

from colsel_lint.code.state.fit_sets import untagged
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.traced_values import Fits, Reads, Site, TracedStep, Value, is_spelt_out, literal

WINDOWS = ("rolling", "expanding", "ewm")  # also the beginnings of Polars' names
RUNNING = frozenset({"diff", "pct_change", "cumsum", "cummax", "cummin", "cumprod", "cum_sum", "cum_max", "cum_min"})

# The steps that stay within one row, by their names in a message.
FORMULA, BY_CLASS, TARGET_ITSELF = "a formula", "a value set by class", "the list of columns"
WITHIN_ROW = (FORMULA, BY_CLASS, TARGET_ITSELF)
_RUNNING_TOTALS = ("cumsum()", "cum_sum()")


@dataclass(eq=False, slots=True)
class Negative(Value):
    """`-n`, for an unknown `n`."""


def along_rows(column: Value, call: Call) -> Value | None:
    """`shift`, windows and running totals. None for any other method."""
    name = call.name
    reads = _rows_read(call)
    if reads is None:
        return None
    result = column.plain()
    if reads != "own":
        result.fits = _shifted(column.fits, reads)
    elif name.startswith(WINDOWS) and literal(call.arg(None, "center")) is True:
        result.fits = frozenset((_centred(step), tag) for step, tag in column.fits)
    if name in WINDOWS:
        result.form = "row"
    elif column.form == "groups":
        result.form = "table"
    sources = frozenset([column.label] if column.label else map(str, column.columns or ()))
    if sources:
        step = TracedStep(f"{name}()", "derive", False, column.rows, call.site, about=sources, reads=reads)
        step.within = column.groups
        result.fits |= {(step, None)}
    # It is no longer that column: `sales.shift(-1)` may well be the target of a model that knows today's sales.
    result.label = column.label and f"{column.label} {name}()"
    return result


def _rows_read(call: Call) -> Reads | None:
    if call.name == "shift":
        periods = call.arg(0, "periods", "n")
        count = literal(periods)
        if count == 0:
            return None
        is_negative = isinstance(periods, Negative) or (isinstance(count, int) and count < 0)
        return "later" if is_negative else "earlier"
    if call.name.startswith(WINDOWS):
        return "earlier" if literal(call.arg(None, "closed")) in ("left", "neither") else "own"
    return "own" if call.name in RUNNING else None


def _centred(step: TracedStep) -> TracedStep:
    """A centred window reaches forward, which undoes any short lag."""
    is_lag = step.role == "derive" and step.reads == "earlier"
    return replace(step, name="a centred window", reads="own", inferred=True) if is_lag else step


def _shifted(fits: Fits, direction: Reads) -> Fits:
    """The fits after a shift. Two shifts in opposite directions may end anywhere, so nothing is claimed of them."""
    shifted: set[tuple[TracedStep, str | None]] = set()
    for step, column in fits:
        if step.role != "derive" or step.reads == direction:
            shifted.add((step, column))
        elif step.reads == "own":
            shifted.add((replace(step, reads=direction), column))
    return frozenset(shifted)


def from_own_row(source: Value, site: Site) -> Fits:
    """The step for a value that goes into a formula, if it is one column as it stands."""
    is_column = source.rows and source.form in ("table", "row") and not source.prediction
    if not source.label or not is_column or any(step.role == "lost" for step, _ in source.fits):
        return frozenset()
    return untagged([TracedStep(FORMULA, "derive", False, source.rows, site, about=frozenset({source.label}))])


def by_class(mask: Value, site: Site) -> Fits:
    """The step for `table.loc[table.column == value, other] = ...`."""
    if not mask.groups:
        return frozenset()
    return untagged([TracedStep(BY_CLASS, "derive", False, mask.rows, site, about=mask.groups)])


def target_among_features(features: Value, target: Value, site: Site) -> Fits:
    """The step for a typed list of features that names the target too."""
    columns, name = features.columns or (), target.label
    if name and is_spelt_out(name) and name in columns and len(columns) > 1 and features.rows == target.rows:
        return untagged([TracedStep(TARGET_ITSELF, "derive", False, features.rows, site, about=frozenset({name}))])
    return frozenset()


def without_own_row(fits: Fits, subtracted: Value) -> Fits | None:
    """`y.cumsum() - y` is the usual way to total the earlier rows. None if this is another subtraction."""
    totals = frozenset(
        (step, column) for step, column in fits if step.name in _RUNNING_TOTALS and subtracted.label in step.about
    )
    return (fits - totals) | _shifted(totals, "earlier") if totals else None


def doubtful(fits: Fits) -> Fits:
    """The fits after an operation that may have left any derived column out.

    A formula of the target is most often another form of the target, which the author knows to leave out.
    """
    kept: set[tuple[TracedStep, str | None]] = set()
    for step, column in fits:
        if step.role != "derive" or step.inferred or step.reads == "earlier":
            kept.add((step, column))
        elif step.name not in (FORMULA, TARGET_ITSELF):
            kept.add((replace(step, inferred=True), column))
    return frozenset(kept)


def without_derived(fits: Fits) -> Fits:
    return frozenset([fit for fit in fits if fit[0].role != "derive"])
