"""Indexing a table: which keys pick rows, and which pick columns."""

from collections.abc import Hashable
from dataclasses import dataclass, replace

from colsel_lint.code.operations import derived
from colsel_lint.code.operations.typed_lists import typed_selection
from colsel_lint.code.state.combine import blend, flat
from colsel_lint.code.state.journal import Journal
from colsel_lint.code.state.rows import Cut, Part, Rows, cut, is_traced, last_split, same_source
from colsel_lint.code.state.values import (
    PLACEHOLDER,
    Constant,
    Fits,
    Imported,
    Items,
    Names,
    Site,
    Step,
    Text,
    Value,
    applied,
    constants,
    literal,
    selections,
    spelling,
)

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
        return replace(table.plain(), rows=cut(table.rows, Cut(literal(key))), label=str(literal(key)))
    if isinstance(literal(key), str) and table.columns == frozenset({table.label}) and not is_traced(table.rows):
        # A column has no columns. These are unknown settings, in which two sections may have keys of the same name.
        key = Constant(literal=f"{table.label}.{literal(key)}")
    return pick_columns(table, key, site, journal)


def _names_a_part(bundle: Value, name: Hashable) -> bool:
    """Is this one array of an archive, or of an unknown object, and not a column? If so, it has rows of its own."""
    if not isinstance(name, str) or bundle.rows[0].cuts:
        return False
    source = bundle.rows[0].source
    return source.startswith("archive") if isinstance(source, str) else any(word in name.lower() for word in PART_NAMES)


def _picks_rows(table: Value, key: Value) -> bool:
    if isinstance(key, Slice) or table.form == "positions":
        return True
    if isinstance(key, Constant):
        return False
    whole = flat(key)
    if isinstance(key, Items) and len(key.items) == 1 and key.items[0].form == "number" and not whole.choices:
        return True
    return key.form == "number" or (whole.form in ("mask", "positions") and bool(whole.rows))


def _entries(ranking: Value, keys: list[Value]) -> Value:
    """Indexing what holds no rows: a ranking, a list of names, or statistics by group."""
    result = ranking.plain()
    for key in keys:
        result.choices |= flat(key).choices
    if len(keys) == 1 and isinstance(keys[0], Slice) and ranking.form == "number" and not result.choices:
        return pick_rows(Value((Part(ranking),), form="positions"), keys[0])  # a part of `list(range(n))`
    if ranking.form == "order" and not (isinstance(keys[0], Slice) and keys[0].is_whole()):
        result.form = "table"
    if isinstance(name := literal(keys[-1]), str):
        result.fits = frozenset(
            (replace(step, about=step.about | {name}) if step.role == "aggregate" and not step.column else step, tag)
            for step, tag in result.fits
        )
    result.columns = result.label = None
    return result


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
    """Is it a name from outside, such as an argument, and not the variable of a loop over the columns?"""
    return isinstance(key, Imported) or (
        bool(key.label and key.rows) and key.form == "table" and not is_traced(key.rows)
    )


def pick_rows(table: Value, key: Value) -> Value:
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
    return cut(rows, Cut((_identity(key.lower), _identity(key.upper))))


def _identity(bound: Value | None) -> Hashable:
    return bound.literal if isinstance(bound, Constant) else bound


def pick_columns(table: Value, key: Value, site: Site, journal: Journal) -> Value:
    result = table.plain()
    if isinstance(key, Slice):
        result.fits |= applied(key.choices)
        if not key.is_whole():
            result.columns, result.fits = None, derived.doubtful(result.fits)
        if literal(key.lower) == -1:
            result.label = "-1"
        return result
    if key.form == "order":
        return result
    result.fits |= applied(flat(key).choices)
    typed = constants(key)
    if typed is None:
        result.columns, result.fits = None, _perhaps_picked(result.fits, key)
        if key.form in ("row", "number") or isinstance(key, Text) or _is_setting(key):
            result.label = spelling(key)
        return result
    names = frozenset(constant.literal for constant in typed)
    by_name = all(isinstance(name, str) for name in names)
    result.fits = _picked(result.fits, names) if by_name else derived.doubtful(result.fits)
    result.columns = names
    result.label = str(typed[0].literal) if len(typed) == 1 else None
    stored = [step.prediction for step, tag in result.fits if step.prediction and tag in names]
    if len(names) == 1 and stored:
        return Value(result.rows, prediction=max(stored, key=lambda prediction: prediction.time))
    if isinstance(key, Constant):
        journal.used[str(key.literal)] = journal.now()
    elif step := typed_selection(table, typed, False, site, journal):
        result.fits |= {(step, None)}
    return result


def _picked(fits: Fits, names: frozenset[Hashable]) -> Fits:
    """The fits behind these columns: those that touched them, and those whose column is not known."""
    # A wide table has hundreds of fits, and each pick goes through them, so this is one quick pass.
    # A name with a semicolon holds a placeholder.
    candidates = [fit for fit in fits if fit[1] in names or fit[1] is None or ";" in fit[1]]
    sure = frozenset(fit for fit in candidates if fit[1] in names)
    return sure | derived.doubtful(frozenset(candidates) - sure)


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
    result.columns = None if table.columns is None else table.columns - names
    if step := typed_selection(table, typed, True, site, journal):
        result.fits |= {(step, None)}
    return result


def _perhaps_dropped(fits: Fits, key: Value) -> Fits:
    """An unknown name that is dropped may be any column, unless it is the one that a step was derived from."""
    names = frozenset(map(spelling, key.items if isinstance(key, Items) else [key]))
    left = frozenset(fit for fit in fits if fit[1] not in names)
    unknown = {name for name in names if PLACEHOLDER.search(name)}
    sure = frozenset(fit for fit in left if spelt_names(key) and unknown <= fit[0].about)
    return sure | derived.doubtful(left - sure)


def store(table: Value, keys: list[Value], by_row: bool, value: Value, site: Site) -> None:
    """`table[keys] = value`"""
    new = flat(value)
    table.choices |= new.choices
    if not table.rows:
        table.choices |= blend(keys).choices
        table.fits |= new.fits
        table.prediction = table.prediction or new.prediction
        if new.form != "row" and not (new.prediction and flat(keys[0]).form == "positions"):
            table.rows = new.rows
        return
    typed = (constants(keys[-1]) or []) if len(keys) > 1 or not by_row else []
    names = {constant.literal for constant in typed if isinstance(constant.literal, str)}
    if len(keys) == 1 and (replaced := [fit for fit in table.fits if fit[1] in names]):
        table.fits = table.fits.difference(replaced)
    if any(step.role == "derive" and step.name != derived.FORMULA and step.about & names for step, _ in new.fits):
        # The column is replaced by its own shift, so what was derived from it no longer is from this column.
        table.fits = frozenset(fit for fit in table.fits if not (fit[0].role == "derive" and fit[0].about & names))
    if table.columns is not None:
        table.columns |= names
    if isinstance(keys[-1], Text):
        names = {keys[-1].pattern}
    fits = new.fits if names else derived.without_derived(new.fits)
    if len(names) == 1 and new.label not in names and same_source(new.rows, table.rows):
        fits |= derived.from_own_row(new, site)
    if names and new.prediction:
        fits |= {(Step("predict", "predict", False, new.rows, site, prediction=new.prediction), None)}
    if names and len(keys) > 1:
        fits |= derived.by_class(flat(keys[0]), site)
    # Writing to some columns removes none, so it carries no selection over. A narrow table that grows does.
    chosen = selections(fits) if typed or table.columns is None else frozenset()
    table.fits |= {(step, column) for step, tag in fits if step not in chosen for column in names or [tag]}


def overwrite(table: Value, new: Value, journal: Journal) -> None:
    """The effect of `inplace=True`."""
    journal.heap.change(table)
    table.rows, table.fits, table.choices, table.columns = new.rows, new.fits, new.choices, new.columns
