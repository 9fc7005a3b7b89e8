"""Indexing a table: which keys pick rows, and which pick columns."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from colsel_lint.code.operations import derived, transposing
from colsel_lint.code.operations.typed_lists import typed_selection
from colsel_lint.code.state.combine import blend, flat
from colsel_lint.code.state.fit_sets import applied, extended, on_columns, perhaps_on_columns, selections
from colsel_lint.code.state.journal import Journal
from colsel_lint.code.state.rows import Cut, Rows, RowSet, cut, is_traced, last_split, same_source
from colsel_lint.code.state.traced_values import (
    PLACEHOLDER,
    Constant,
    Fits,
    Imported,
    Items,
    Names,
    Site,
    Text,
    TracedStep,
    Value,
    constants,
    literal,
    spelling,
    tick,
)

# Keys of an unknown object that name one side of a split, and not a column.
PART_NAMES = ("train", "test", "valid")


@dataclass(eq=False, slots=True)
class Slice(Value):
    lower: Value | None = None
    upper: Value | None = None

    def is_whole(self) -> bool:
        return literal(self.lower) in (None, 0) and self.upper is None


def index(table: Value, keys: list[Value], by_row: bool, site: Site, journal: Journal) -> Value:
    """`table[keys]`. `by_row` says that the first key is known to pick rows, as after `.loc`."""
    if table.form == "correlations":
        return _correlations(table, keys, journal)
    if not table.rows:
        return _entries(table, keys)
    if len(keys) > 1:
        return pick_columns(pick_rows(table, keys[0]), keys[-1], site, journal)
    key = keys[0]
    if by_row or _picks_rows(table, key):
        return pick_rows(table, key)
    if _names_a_part(table, literal(key)):
        part = table.with_rows(cut(table.rows, Cut(literal(key))))
        part.label = spelling(key)
        return part
    if isinstance(literal(key), str) and table.columns == frozenset({table.label}) and not is_traced(table.rows):
        # A column has no columns. These are unknown settings, in which two sections may have keys of the same name.
        key = Constant(literal=f"{table.label}.{literal(key)}")
    return pick_columns(table, key, site, journal)


def _names_a_part(bundle: Value, name: Hashable) -> bool:
    """Whether this names one array of an archive or of an unknown object, which has rows of its own."""
    if not isinstance(name, str) or bundle.rows[0].cuts:
        return False
    source = bundle.rows[0].source
    if isinstance(source, str):
        return source.startswith("archive")
    return any(word in name.lower() for word in PART_NAMES)


def _picks_rows(table: Value, key: Value) -> bool:
    if isinstance(key, Slice) or table.form == "positions":
        return True
    if isinstance(key, Constant):
        return False
    whole = flat(key)
    if isinstance(key, Items) and len(key.items) == 1 and key.items[0].form == "number" and not whole.choices:
        return True
    if whole.choices and transposing.row_filters(whole):
        return whole.form != "positions"  # `frame[labels]` picks columns
    return key.form == "number" or (whole.form in ("mask", "positions") and bool(whole.rows))


def _entries(ranking: Value, keys: list[Value]) -> Value:
    """Indexing what holds no rows: a ranking, a list of names, or statistics by group."""
    result = ranking.plain()
    for key in keys:
        result.choices |= flat(key).choices
    if len(keys) == 1 and isinstance(keys[0], Slice) and ranking.form == "number" and not result.choices:
        return pick_rows(Value((RowSet(ranking),), form="positions"), keys[0])  # a part of `list(range(n))`
    if ranking.form == "order" and not (isinstance(keys[0], Slice) and keys[0].is_whole()):
        result.form = "table"
    name = literal(keys[-1])
    if isinstance(name, str):
        result.fits = frozenset((_of_column(step, name), column) for step, column in result.fits)
    result.columns = result.label = None
    return result


def _of_column(step: TracedStep, name: str) -> TracedStep:
    """`table.groupby(key).mean()[name]` shows which column the statistic is about."""
    return replace(step, about=step.about | {name}) if step.role == "aggregate" and not step.column else step


def _correlations(matrix: Value, keys: list[Value], journal: Journal) -> Value:
    """Singling out one column of a correlation matrix by name makes it a ranking against the target."""
    fixed = [key for key in keys if isinstance(key, Constant)]
    # A name that a ranking picked is a feature's, not the target's.
    lists = [key for key in keys if isinstance(key, Items) and len(key.items) == 1 and not flat(key).choices]
    named = fixed or lists or [key for key in keys if _is_setting(key)]
    if len(named) != 1:
        result = _entries(matrix, keys)
        result.form = "correlations" if all(isinstance(key, Slice) for key in keys) else "table"
        return result
    steps = [journal.learn(replace(step, saw_target=True)) for step in matrix.choices if step.role == "select"]
    for step in steps:
        journal.show(step)
    return Value(choices=frozenset(steps).union(*(flat(key).choices for key in keys)))


def _is_setting(key: Value) -> bool:
    """Whether it is a name from outside, such as an argument, and not the variable of a loop over the columns."""
    is_unknown = bool(key.label and key.rows) and key.form == "table" and not is_traced(key.rows)
    return is_unknown or isinstance(key, Imported)


def pick_rows(table: Value, key: Value) -> Value:
    """The rows that a slice, a position, a list of positions or a mask picks."""
    result = table.plain()
    if isinstance(key, Slice):
        result.rows = _sliced(table.rows, key)
        result.choices |= key.choices
        return result
    picker = flat(key)
    result.picked_by = key.items[0] if isinstance(key, Items) and len(key.items) == 1 else key
    if isinstance(key, Constant) or key.form == "number":
        # It may as well be an item of a tuple that holds tables, so only a table becomes a row.
        result.form = "row" if table.form == "table" else table.form
    elif picker.form == "positions" and same_source(picker.rows, table.rows):
        result.rows = picker.rows
    elif picker.rows and picker.form != "mask" and last_split(picker.rows):
        result.rows = cut(table.rows, *picker.rows[0].cuts)
    else:
        result.rows = cut(table.rows, Cut(key))
    if picker.choices:
        result.fits |= transposing.row_filters(picker)
    if picker.form == "positions":
        result.fits |= {fit for fit in picker.fits if fit[0].role == "resample"}
    return result


def _sliced(rows: Rows, key: Slice) -> Rows:
    if key.is_whole():
        return rows
    from_start, to_end = literal(key.lower) in (None, 0), key.upper is None
    # Tables that were stacked to be cleaned together are sliced apart again.
    if len(rows) > 1 and (from_start or to_end):
        return rows[:1] if from_start else rows[-1:]
    return cut(rows, Cut((_identity(key.lower), _identity(key.upper)), style="time"))


def _identity(bound: Value | None) -> Hashable:
    return bound.literal if isinstance(bound, Constant) else bound


def pick_columns(table: Value, key: Value, site: Site, journal: Journal) -> Value:
    result = table.plain()
    if key.form == "order":
        return result
    picker = flat(key)
    if picker.choices and (picks := applied(picker.choices) | transposing.column_filters(picker)):
        result.fits |= picks
    if isinstance(key, Slice):
        if not key.is_whole():
            result.columns, result.fits = None, derived.doubtful(result.fits)
        if literal(key.lower) == -1:
            result.label = "-1"
        return result
    typed = constants(key)
    if typed is None:
        result.columns, result.fits = None, _perhaps_picked(result.fits, key)
        if key.form in ("row", "number") or isinstance(key, Text) or _is_setting(key):
            result.label = spelling(key)
        return result

    names = frozenset([constant.literal for constant in typed])
    result.columns, result.fits = names, _picked(result.fits, names)
    result.label = str(typed[0].literal) if len(typed) == 1 else None
    predictions = [step.prediction for step, column in result.fits if step.prediction and column in names]
    if predictions and len(names) == 1:
        return Value(result.rows, prediction=max(predictions, key=lambda prediction: prediction.time))
    if isinstance(key, Constant):
        journal.column_last_used[str(key.literal)] = tick()
    elif step := typed_selection(table, typed, False, site, journal):
        result.fits |= {(step, None)}
    return result


def _picked(fits: Fits, names: frozenset[Hashable]) -> Fits:
    """The fits behind these columns: those that touched them, and those whose column is not known."""
    if not fits:
        return fits
    if not all(isinstance(name, str) for name in names):  # a position may be that of any column
        return derived.doubtful(fits)
    return on_columns(fits, names) | derived.doubtful(perhaps_on_columns(fits, names))


def _perhaps_picked(fits: Fits, key: Value) -> Fits:
    """The same where the names are not all spelt out."""
    present: frozenset[str] = frozenset()
    if isinstance(key, Names):
        present, fits = key.present, frozenset(fit for fit in fits if fit[1] not in key.absent)
    elif isinstance(key, Items | Text):
        present = frozenset(map(spelling, key.items if isinstance(key, Items) else [key]))
    sure = frozenset(fit for fit in fits if fit[1] in present)
    return sure | derived.doubtful(fits - sure)


def spelt_names(key: Value) -> frozenset[str] | None:
    """The names in a key, with placeholders. None for a list whose items are not known one by one."""
    if isinstance(key, Items):
        return frozenset(map(spelling, key.items)) if key.exact else None
    return frozenset({spelling(key)})


def drop_columns(table: Value, key: Value, site: Site, journal: Journal) -> Value:
    result = table.plain()
    result.label = None
    result.fits |= applied(flat(key).choices | journal.control)
    typed = constants(key)
    if typed is None:
        result.columns, result.fits = None, _perhaps_dropped(result.fits, key)
        return result
    names = frozenset(constant.literal for constant in typed)
    result.fits = frozenset(fit for fit in result.fits if fit[1] not in names)
    if not all(isinstance(name, str) for name in names):
        result.fits = derived.doubtful(result.fits)
    if table.columns is not None:
        is_by_position = not any(isinstance(name, str) for name in names) and not names <= table.columns
        result.columns = None if is_by_position else table.columns - names
    if step := typed_selection(table, typed, True, site, journal):
        result.fits |= {(step, None)}
    return result


def _perhaps_dropped(fits: Fits, key: Value) -> Fits:
    """An unknown name that is dropped may be any column, unless it is the one that a step was derived from."""
    names = frozenset(map(spelling, key.items if isinstance(key, Items) else [key]))
    remaining = fits - on_columns(fits, names)
    if not spelt_names(key):
        return derived.doubtful(remaining)
    unknown_names = {name for name in names if PLACEHOLDER.search(name)}
    sure = frozenset(fit for fit in remaining if unknown_names <= fit[0].about)
    return sure | derived.doubtful(remaining - sure)


def store(table: Value, keys: list[Value], by_row: bool, value: Value, site: Site) -> None:
    """`table[keys] = value`"""
    new = flat(value)
    if len(keys) == 1 and keys[0].form == "number":  # a whole file becomes one row
        new = new.with_fits(frozenset(fit for fit in new.fits if not fit[0].on_one_file))
    if new.choices:
        # A column of spreads is there to filter by, if the table is transposed later.
        filters = transposing.row_filters(new)
        table.fits = extended(table.fits, filters)
        table.choices |= new.choices - {step for step, _ in filters}
    table.regression = table.regression or new.regression
    table.noise = new.noise or table.noise
    if not table.rows:
        _start_table(table, keys, new)
        return
    names_columns = len(keys) > 1 or not by_row
    typed = (constants(keys[-1]) if names_columns else None) or []
    names = {constant.literal for constant in typed if isinstance(constant.literal, str)}
    _forget_replaced(table, names, new, whole_columns=len(keys) == 1)
    if table.columns is not None:
        table.columns |= names
    if isinstance(keys[-1], Text):
        names = {keys[-1].pattern}
    fits = _fits_of_new_columns(table, keys, names, new, site) if names else derived.without_derived(new.fits)
    # Writing to some columns removes none, so it carries no selection over. A narrow table that grows does.
    if typed or table.columns is None:
        not_carried = selections(fits)
        fits = frozenset([fit for fit in fits if fit[0] not in not_carried])
    if names:
        fits = frozenset([(step, name) for step, _ in fits for name in names])
    table.fits = extended(table.fits, fits)


def _start_table(table: Value, keys: list[Value], new: Value) -> None:
    """Storing into an empty table or array, which takes its rows from the first column that it is given."""
    table.choices |= blend(keys).choices
    table.fits |= new.fits
    table.prediction = table.prediction or new.prediction
    is_one_fold_of_predictions = new.prediction and flat(keys[0]).form == "positions"
    if new.form != "row" and not is_one_fold_of_predictions:
        table.rows = new.rows


def _forget_replaced(table: Value, names: set[str], new: Value, whole_columns: bool) -> None:
    if whole_columns and (replaced := on_columns(table.fits, names)):
        table.fits -= replaced

    def is_derived_from_them(step: TracedStep) -> bool:
        return step.role == "derive" and not step.about.isdisjoint(names)

    # Once a column is replaced by its own shift, what was derived from it no longer comes from this column.
    if any(is_derived_from_them(step) and step.name != derived.FORMULA for step, _ in new.fits):
        table.fits = frozenset(fit for fit in table.fits if not is_derived_from_them(fit[0]))


def _fits_of_new_columns(table: Value, keys: list[Value], names: set[str], new: Value, site: Site) -> Fits:
    fits = new.fits
    if len(names) == 1 and new.label not in names and same_source(new.rows, table.rows):
        fits |= derived.from_own_row(new, site)
    if new.prediction:
        fits |= {(TracedStep("predict", "predict", False, new.rows, site, prediction=new.prediction), None)}
    if len(keys) > 1:
        fits |= derived.by_class(flat(keys[0]), site)
    return fits


def overwrite(table: Value, new: Value, journal: Journal) -> None:
    """The effect of `inplace=True`."""
    journal.heap.change(table)
    table.rows, table.fits, table.choices, table.columns = new.rows, new.fits, new.choices, new.columns
    table.order = new.order
