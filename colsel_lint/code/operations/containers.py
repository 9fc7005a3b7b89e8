"""Lists and dictionaries: looping over them, indexing them, and their methods."""

from collections.abc import Hashable
from dataclasses import replace

from colsel_lint.code.operations.indexing import Slice
from colsel_lint.code.operations.splitting import legacy_folds
from colsel_lint.code.operations.unlisted import Returned
from colsel_lint.code.state.combine import blend, chosen, flat
from colsel_lint.code.state.fit_sets import mark_compared
from colsel_lint.code.state.joining import either
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.rows import Cut, cut
from colsel_lint.code.state.traced_values import (
    MAX_ITEMS,
    Constant,
    Entries,
    Estimator,
    Instance,
    Items,
    TracedStep,
    Value,
    is_text,
    literal,
    tick,
    unknown,
)

MAX_EXAMPLES = 12  # of a list's items, the last ones are joined to stand for any item
MUTATORS = frozenset({"append", "add", "extend", "insert", "update", "remove", "discard", "pop", "sort"})


def elements(value: Value) -> tuple[list[Value], bool]:
    """What a loop over the value meets, and whether that is every item or only examples."""
    if isinstance(value, Items):
        return [chosen(item, value) for item in value.items], value.exact
    if isinstance(value, Entries):
        keys = [value.plain() if key is ... else Constant(literal=key, choices=value.choices) for key in value.entries]
        return keys, ... not in value.entries
    if isinstance(value, Estimator) and value.entry.kind == "folds":
        return legacy_folds(value).items, False
    element = value.plain()
    if value.form == "groups":
        element.form, element.rows = "table", cut(value.rows, Cut(element))
        return [Items(items=[Value(), element])], False
    if value.rows:
        element.form = "positions" if value.form == "positions" else "row"
    elif value.form == "order":
        element.form = "number"
    return [element], False


def any_element(value: Value) -> Value:
    """One value that stands for every item."""
    examples = elements(value)[0]
    result = examples[-1] if examples else value.plain()
    for example in examples[-MAX_EXAMPLES:-1]:
        result = either(result, example)
    return result


def unpack(value: Value, count: int) -> list[Value]:
    """`a, b = value`"""
    if isinstance(value, Items) and value.exact and len(value.items) == count:
        return elements(value)[0]
    if isinstance(value, Instance) and len(value.fields) == count:
        return [value.attributes.get(name) or unknown() for name in value.fields]
    if isinstance(value, Returned) and len(value.tables) == count:
        return [chosen(table.plain(), value) for table in value.tables]
    whole = flat(value)
    if isinstance(value, Returned):
        # It returns more tables than it took, so it is more likely a split than a step that uses the target.
        whole = whole.with_fits(frozenset((_without_target(step), column) for step, column in whole.fits))
    parts = [whole.plain() for _ in range(count)]
    if whole.rows and whole.form == "table" and not isinstance(value, Items):
        # Nothing says that the parts hold the same rows, so they are kept apart.
        for side, part in enumerate(parts):
            rows = whole.rows[side : side + 1] if len(whole.rows) == count else whole.rows
            part.rows, part.label = cut(rows, Cut(value, side)), unknown().label
    return parts


def _without_target(step: TracedStep) -> TracedStep:
    return replace(step, about=frozenset()) if step.role == "lost" else step


def item(container: Items | Entries, key: Value) -> Value | None:
    """`container[key]`, or None where the container stands for an array."""
    if isinstance(container, Entries):
        return chosen(_entry(container, literal(key)), container, flat(key))
    if isinstance(key, Slice):
        return _sliced(container, key)
    position, picker = literal(key), flat(key)
    if isinstance(position, int) and container.exact and -len(container.items) <= position < len(container.items):
        return chosen(container.items[position], container, picker)
    if picker.form in ("positions", "mask") and picker.rows:
        return None
    return chosen(any_element(container), picker)


def _entry(container: Entries, key: Hashable) -> Value:
    if key is ...:
        return any_element(Items(items=list(container.entries.values())))
    return container.entries.get(key) or container.entries.get(...) or unknown()


def _sliced(container: Items, key: Slice) -> Items | None:
    if not container.exact and flat(container).rows:
        return None
    bounds = literal(key.lower), literal(key.upper)
    lower, upper = (bound if isinstance(bound, int) else None for bound in bounds)
    exact = container.exact and ... not in bounds
    items = container.items[lower:upper] if exact else list(container.items)
    return Items(choices=container.choices | key.choices, items=items, exact=exact)


def method(container: Items | Entries, call: Call) -> Value:
    first = call.args[0] if call.args else Value()
    if call.name in MUTATORS:
        return _mutate(container, call, first)
    if call.name == "copy":
        return copied(container)
    if isinstance(container, Entries):
        if call.name in ("keys", "values", "items", "iteritems"):
            return _view(container, call.name)
        if call.name in ("get", "setdefault"):
            return _looked_up(container, first, call)
        if call.name in ("to_dict", "dict", "_asdict"):
            return container
    if call.name == "index" and isinstance(first, Constant):
        return chosen(first, flat(container))  # a name's position stands for the name
    return blend([container, *call.operands()])


def _view(container: Entries, name: str) -> Items:
    keys, exact = elements(container)
    values = list(container.entries.values())
    if name in ("keys", "values"):
        return Items(choices=container.choices, items=keys if name == "keys" else values, exact=exact)
    pairs: list[Value] = [Items(items=list(pair)) for pair in zip(keys, values, strict=True)]
    return Items(choices=container.choices, items=pairs, exact=exact)


def _looked_up(container: Entries, key: Value, call: Call) -> Value:
    default = call.arg(1, "default") or Constant()
    if call.name == "setdefault" and literal(key) not in container.entries:
        call.journal.heap.change(container).entries[literal(key)] = default
    if literal(key) is not ... and literal(key) not in container.entries and ... not in container.entries:
        return chosen(default, container)
    return item(container, key) or Value()


def copied(container: Items | Entries) -> Value:
    if isinstance(container, Items):
        return replace(container, items=list(container.items))
    return replace(container, entries=dict(container.entries))


def _mutate(container: Items | Entries, call: Call, first: Value) -> Value:
    call.journal.heap.change(container).choices |= call.journal.control
    if call.name == "sort":
        mark_compared(flat(container))
        container.choices |= flat(container).choices
    if isinstance(container, Entries):
        if call.name != "update":
            return _looked_up(container, first, call)
        if isinstance(first, Entries):
            container.entries.update(first.entries)
        elif call.args:
            container.entries[...] = first
        container.entries.update(call.keywords.items())
        return Value()
    if call.name in ("append", "add", "insert") and call.args:
        _add(container, call.args[-1:], are_typed=isinstance(first, Constant) and not first.choices)
    elif call.name in ("extend", "update"):
        added, exact = elements(first)
        _add(container, added, are_typed=exact and all(map(is_text, added)) and not flat(first).choices)
    else:
        _remove(container, first, by_value=call.name == "remove")
    return any_element(container) if call.name == "pop" else Value()


def _add(container: Items, new: list[Value], are_typed: bool) -> None:
    """A list stays exact only while it gains typed constants that no ranking picked."""
    was_exact = container.exact
    for element in new:
        container.add(element)
    container.exact = was_exact and are_typed and not container.choices and len(container.items) < MAX_ITEMS


def _remove(container: Items, key: Value, by_value: bool) -> None:
    container.choices |= flat(key).choices
    contents = list(map(literal, container.items))
    if not (by_value and container.exact and isinstance(key, Constant) and key.literal in contents):
        container.exact = False
        return
    position = contents.index(key.literal)
    remaining = container.items[:position] + container.items[position + 1 :]
    # What remains counts as a list that was typed now.
    container.items = [replace(each, time=tick()) if isinstance(each, Constant) else each for each in remaining]
