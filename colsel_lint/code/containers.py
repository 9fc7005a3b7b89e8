"""Lists, dictionaries and the built-in functions that work on them."""

from dataclasses import replace

from colsel_lint.code.combine import blend, either, flat
from colsel_lint.code.indexing import Slice
from colsel_lint.code.journal import Call, mark_compared
from colsel_lint.code.rows import Cut, cut
from colsel_lint.code.splits import legacy_folds
from colsel_lint.code.values import MAX_ITEMS, Constant, Entries, Estimator, Function, Items, Value, literal, unknown

MAX_MAPPED = 8
MUTATORS = frozenset({"append", "add", "extend", "insert", "update", "remove", "discard", "pop", "sort"})


def chosen(value: Value, *deciders: Value) -> Value:
    """`value`, as picked by these."""
    choices = frozenset().union(*(decider.choices for decider in deciders))
    if choices <= value.choices:
        return value
    return replace(value, choices=value.choices | choices)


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
    examples = elements(value)[0]
    result = examples[-1] if examples else value.plain()
    for example in examples[-12:-1]:
        result = either(result, example)
    return result


def unpack(value: Value, count: int) -> list[Value]:
    if isinstance(value, Items) and value.exact and len(value.items) == count:
        return elements(value)[0]
    whole = flat(value)
    parts = [whole.plain() for _ in range(count)]
    if whole.rows and whole.form == "table" and not isinstance(value, Items):
        # Nothing says that the parts hold the same rows, so they are kept apart.
        for side, part in enumerate(parts):
            rows = whole.rows[side : side + 1] if len(whole.rows) == count else whole.rows
            part.rows, part.label = cut(rows, Cut(value, side)), unknown().label
    return parts


def item(container: Items | Entries, key: Value) -> Value | None:
    """`container[key]`, or None where the container stands for an array."""
    at, picker = literal(key), flat(key)
    if isinstance(container, Entries):
        if at in container.entries and at is not ...:
            return chosen(container.entries[at], container, picker)
        if at is not ... and ... not in container.entries:
            return chosen(unknown(), container, picker)
        return chosen(any_element(Items(items=list(container.entries.values()))), container, picker)
    if isinstance(key, Slice):
        bounds = literal(key.lower), literal(key.upper)
        if flat(container).rows and not container.exact:
            return None
        lower, upper = (bound if isinstance(bound, int) else None for bound in bounds)
        exact = container.exact and ... not in bounds
        items = container.items[lower:upper] if exact else list(container.items)
        return Items(choices=container.choices | key.choices, items=items, exact=exact)
    if isinstance(at, int) and container.exact and -len(container.items) <= at < len(container.items):
        return chosen(container.items[at], container, picker)
    if picker.form in ("positions", "mask") and picker.rows:
        return None
    return chosen(any_element(container), picker)


def method(container: Items | Entries, call: Call) -> Value:
    first = call.args[0] if call.args else Value()
    if call.name in MUTATORS:
        return _mutate(container, call, first)
    if call.name == "copy":
        return copied(container)
    if isinstance(container, Entries):
        keys, exact = elements(container)
        values = list(container.entries.values())
        pairs: list[Value] = [Items(items=list(pair)) for pair in zip(keys, values, strict=True)]
        views = {"keys": keys, "values": values, "items": pairs, "iteritems": pairs}
        if call.name in views:
            return Items(choices=container.choices, items=views[call.name], exact=exact)
        if call.name == "get":
            return item(container, first) or Value()
    if call.name == "index" and isinstance(first, Constant):
        return chosen(first, flat(container))  # a name's position stands for the name
    return blend([container, *call.operands()])


def copied(container: Items | Entries) -> Value:
    if isinstance(container, Items):
        return replace(container, items=list(container.items))
    return replace(container, entries=dict(container.entries))


def _mutate(container: Items | Entries, call: Call, first: Value) -> Value:
    container.choices |= call.journal.control
    if call.name == "sort":
        mark_compared(flat(container))
        container.choices |= flat(container).choices
    if isinstance(container, Entries):
        if isinstance(first, Entries):
            container.entries |= first.entries
        return item(container, first) or Value()
    if call.name in ("append", "add", "insert") and call.args:
        typed = container.exact and isinstance(first, Constant) and not container.choices and not first.choices
        container.add(call.args[-1])
        container.exact = typed and len(container.items) < MAX_ITEMS
    elif call.name in ("extend", "update"):
        for element in elements(first)[0]:
            container.add(element)
    else:
        container.choices |= flat(first).choices
        removed = [entry for entry in container.items if literal(entry) == literal(first) is not ...]
        if call.name == "remove" and removed and container.exact:
            # What is left counts as a list that was typed now.
            left = (entry for entry in container.items if entry is not removed[0])
            container.items = [replace(e, time=call.journal.time) if isinstance(e, Constant) else e for e in left]
        else:
            container.exact = False
    return any_element(container) if call.name == "pop" else Value()


def builtin(call: Call) -> Value | None:
    name, args = call.name, call.args
    if name in ("len", "isinstance", "type", "hasattr", "input", "open"):
        return unknown() if name in ("input", "open") else Value(form="number")
    if name in ("range", "xrange"):
        return Value(form="number", choices=blend(args).choices)
    if name in ("dict", "defaultdict", "OrderedDict") and (not args or name == "defaultdict"):
        return Entries(entries=dict(call.keywords.items()))
    if not args:
        return Items() if name in ("list", "set", "tuple") else None
    first = args[0]
    if name in ("zip", "enumerate"):
        return _zipped([Value(form="number"), first] if name == "enumerate" else args, name == "enumerate")
    if name in ("max", "min", "sorted") and isinstance(first, Items | Entries) and len(args) == 1:
        return _ranked(first, call)
    if name == "map" and len(args) == 2:
        examples, exact = elements(args[1])
        mapped = [call.invoke(first, [example]) for example in examples[:MAX_MAPPED]]
        return Items(items=mapped, exact=exact and len(examples) <= MAX_MAPPED)
    if name == "next":
        return any_element(first)
    if name in ("list", "tuple", "set", "iter", "reversed", "tqdm", "tqdm_notebook", "copy", "deepcopy", "dict"):
        if isinstance(first, Items | Entries):
            return copied(first) if name in ("copy", "deepcopy", "dict") else _listed(first)
        if isinstance(first, Estimator):
            return replace(first)
    if name in ("str", "str_", "int") and isinstance(first, Constant):
        return first
    return None


def _ranked(container: Items | Entries, call: Call) -> Value:
    example, key = any_element(container), call.arg(None, "key")
    criterion = blend([container, call.invoke(key, [example]) if isinstance(key, Function) else key or Value()])
    mark_compared(criterion)
    return chosen(_listed(container) if call.name == "sorted" else example, criterion)


def _listed(container: Value) -> Items:
    examples, exact = elements(container)
    return Items(choices=container.choices, items=examples, exact=exact)


def _zipped(sequences: list[Value], counted: bool) -> Items:
    columns = [elements(sequence) for sequence in sequences]
    length = max(len(examples) for examples, _ in columns)
    exact = any(whole for _, whole in columns)
    rows: list[Value] = []
    for position in range(length):
        row = [examples[min(position, len(examples) - 1)] if examples else Value() for examples, _ in columns]
        if counted and exact:
            row[0] = Constant(literal=position)
        rows.append(Items(items=row))
    return Items(items=rows, exact=exact)
