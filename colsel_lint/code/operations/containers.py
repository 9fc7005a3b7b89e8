"""Lists, dictionaries and the built-in functions that work on them."""

from dataclasses import replace

from colsel_lint.code.operations.indexing import Slice
from colsel_lint.code.operations.splitting import legacy_folds
from colsel_lint.code.operations.unlisted import Returned
from colsel_lint.code.state.combine import blend, chosen, flat
from colsel_lint.code.state.disk import detached
from colsel_lint.code.state.joining import either
from colsel_lint.code.state.journal import Call, mark_compared
from colsel_lint.code.state.rows import Cut, cut
from colsel_lint.code.state.values import (
    MAX_ITEMS,
    Constant,
    Entries,
    Estimator,
    Function,
    Instance,
    Items,
    Step,
    Value,
    constants,
    is_text,
    literal,
    spelling,
    tick,
    unknown,
)

MAX_MAPPED = 8
# What makes or wraps a dictionary, so that its keys may be read as attributes too.
NAMESPACES = frozenset(
    {"dict", "OrderedDict", "vars", "SimpleNamespace", "Namespace", "Box", "ConfigBox", "EasyDict", "Munch", "Bunch"}
    | {"munchify", "to_container", "create"}
)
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
    examples = elements(value)[0]
    result = examples[-1] if examples else value.plain()
    for example in examples[-12:-1]:
        result = either(result, example)
    return result


def unpack(value: Value, count: int) -> list[Value]:
    if isinstance(value, Items) and value.exact and len(value.items) == count:
        return elements(value)[0]
    if isinstance(value, Instance) and len(value.fields) == count:
        return [value.attributes.get(name) or unknown() for name in value.fields]
    if isinstance(value, Returned) and len(value.tables) == count:
        return [chosen(table.plain(), value) for table in value.tables]
    whole = flat(value)
    if isinstance(value, Returned):
        # It returns more tables than it took, so it is more likely a split than a step that uses the target.
        whole = replace(whole.plain(), fits=frozenset((_without_target(step), tag) for step, tag in whole.fits))
    parts = [whole.plain() for _ in range(count)]
    if whole.rows and whole.form == "table" and not isinstance(value, Items):
        # Nothing says that the parts hold the same rows, so they are kept apart.
        for side, part in enumerate(parts):
            rows = whole.rows[side : side + 1] if len(whole.rows) == count else whole.rows
            part.rows, part.label = cut(rows, Cut(value, side)), unknown().label
    return parts


def _without_target(step: Step) -> Step:
    return replace(step, about=frozenset()) if step.role == "lost" else step


def item(container: Items | Entries, key: Value) -> Value | None:
    """`container[key]`, or None where the container stands for an array."""
    at, picker = literal(key), flat(key)
    if isinstance(container, Entries):
        if at in container.entries and at is not ...:
            return chosen(container.entries[at], container, picker)
        if at is not ...:
            return chosen(container.entries.get(...) or unknown(), container, picker)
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
        if call.name in ("get", "setdefault"):
            return _looked_up(container, first, call)
        if call.name in ("to_dict", "dict", "_asdict"):
            return container
    if call.name == "index" and isinstance(first, Constant):
        return chosen(first, flat(container))  # a name's position stands for the name
    return blend([container, *call.operands()])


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
        given = first.entries if isinstance(first, Entries) else {...: first} if call.args else {}
        container.entries.update([*given.items(), *call.keywords.items()])
        return Value()
    if call.name in ("append", "add", "insert") and call.args:
        typed = container.exact and isinstance(first, Constant) and not container.choices and not first.choices
        container.add(call.args[-1])
        container.exact = typed and len(container.items) < MAX_ITEMS
    elif call.name in ("extend", "update"):
        added, whole = elements(first)
        typed = container.exact and whole and all(map(is_text, added)) and not flat(first).choices
        for element in added:
            container.add(element)
        container.exact = typed and not container.choices and len(container.items) < MAX_ITEMS
    else:
        container.choices |= flat(first).choices
        removed = [entry for entry in container.items if literal(entry) == literal(first) is not ...]
        if call.name == "remove" and removed and container.exact:
            # What is left counts as a list that was typed now.
            left = (entry for entry in container.items if entry is not removed[0])
            container.items = [replace(e, time=tick()) if isinstance(e, Constant) else e for e in left]
        else:
            container.exact = False
    return any_element(container) if call.name == "pop" else Value()


def builtin(call: Call) -> Value | None:
    name, args = call.name, call.args
    if name in ("len", "isinstance", "type", "hasattr", "input"):
        return unknown() if name == "input" else Value(form="number")
    if name in ("range", "xrange"):
        return Value(form="number", choices=blend(args).choices)
    if name == "defaultdict":
        return Entries(
            entries={...: Items(exact=False) if args and getattr(args[0], "path", "") == "builtins.list" else Value()}
        )
    if name == "Counter":
        return Value(choices=blend(args).choices)
    if name == "namedtuple" and len(args) > 1:
        fields = " ".join(map(spelling, constants(args[1]) or ())).replace(",", " ").split()
        return Instance(name=spelling(args[0]), is_class=True, fields=tuple(fields))
    if name in NAMESPACES and not args:
        return Entries(entries={... if key == "**" else key: value for key, value in call.keywords.items()})
    if name == "field" and call.package == "dataclasses":
        factory = call.arg(None, "default_factory")
        return call.invoke(factory, []) if factory else call.arg(None, "default") or unknown()
    if not args:
        return Items() if name in ("list", "set", "tuple") else None
    first = args[0]
    if name in NAMESPACES and isinstance(first, Entries):
        return Entries(choices=first.choices, entries=dict([*first.entries.items(), *call.keywords.items()]))
    if name == "dict" and isinstance(first, Items) and first.exact:
        pairs = [pair.items for pair in first.items if isinstance(pair, Items) and len(pair.items) == 2]
        if pairs and all(is_text(key) for key, _ in pairs):
            return Entries(choices=first.choices, entries={literal(key): entry for key, entry in pairs})
    if name == "deepcopy":
        return detached(first)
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
    if name in ("list", "tuple", "set", "iter", "reversed", "tqdm", "tqdm_notebook", "copy", "dict"):
        if isinstance(first, Items | Entries):
            return copied(first) if name in ("copy", "dict") else _listed(first)
        if first.form == "number":  # a range
            return first.plain()
        if isinstance(first, Estimator | Instance):
            return detached(first)
    if name in ("str", "str_", "int", "float") and (isinstance(first, Constant) or is_text(first)):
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
