"""Python's built-in functions, and those of the standard library that make containers."""

from colsel_lint.code.operations.containers import any_element, copied, elements
from colsel_lint.code.state.combine import blend, chosen
from colsel_lint.code.state.fit_sets import mark_compared
from colsel_lint.code.state.heap import detached
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.traced_values import (
    Constant,
    Entries,
    Estimator,
    Function,
    Imported,
    Instance,
    Items,
    Value,
    constants,
    is_text,
    literal,
    spelling,
    unknown,
)

MAX_MAPPED = 8  # items for which `map` follows its function; they stand for the rest
# What makes or wraps a dictionary, so that its keys may be read as attributes too.
_NAMESPACES = frozenset(
    {"dict", "OrderedDict", "vars", "SimpleNamespace", "Namespace", "Box", "ConfigBox", "EasyDict", "Munch", "Bunch"}
    | {"munchify", "to_container", "create"}
)
_SAME_ITEMS = frozenset({"list", "tuple", "set", "iter", "reversed", "tqdm", "tqdm_notebook", "copy", "dict"})


def function(call: Call) -> Value | None:
    """None for any other function."""
    if made := _constructor(call):
        return made
    match call.name:
        case "len" | "isinstance" | "type" | "hasattr":
            return Value(form="number")
        case "input":
            return unknown()
        case "range" | "xrange":
            return Value(form="number", choices=blend(call.args).choices)
    return _of_first_argument(call.args[0], call) if call.args else None


def _constructor(call: Call) -> Value | None:
    args = call.args
    match call.name:
        case "defaultdict":
            holds_lists = args and isinstance(args[0], Imported) and args[0].path == "builtins.list"
            return Entries(entries={...: Items(exact=False) if holds_lists else Value()})
        case "Counter":
            return Value(choices=blend(args).choices)
        case "namedtuple" if len(args) > 1:
            fields = " ".join(map(spelling, constants(args[1]) or ())).replace(",", " ").split()
            return Instance(name=spelling(args[0]), is_class=True, fields=tuple(fields))
        case "field" if call.package == "dataclasses":
            if factory := call.arg(None, "default_factory"):
                return call.invoke(factory, [])
            return call.arg(None, "default") or unknown()
        case "list" | "set" | "tuple" if not args:
            return Items()
        case name if name in _NAMESPACES:
            return _dictionary(call)
    return None


def _dictionary(call: Call) -> Entries | None:
    first = call.arg(0)
    if first is None:
        return Entries(entries={... if key == "**" else key: value for key, value in call.keywords.items()})
    if isinstance(first, Entries):
        return Entries(choices=first.choices, entries=dict([*first.entries.items(), *call.keywords.items()]))
    if call.name == "dict" and isinstance(first, Items) and first.exact:
        pairs = [pair.items for pair in first.items if isinstance(pair, Items) and len(pair.items) == 2]
        if pairs and all(is_text(key) for key, _ in pairs):
            return Entries(choices=first.choices, entries={literal(key): entry for key, entry in pairs})
    return None


def _of_first_argument(first: Value, call: Call) -> Value | None:
    match call.name:
        case "deepcopy":
            return detached(first)
        case "zip":
            return _zipped(call.args)
        case "enumerate":
            return _enumerated(first)
        case "max" | "min" | "sorted" if isinstance(first, Items | Entries) and len(call.args) == 1:
            return _ranked(first, call)
        case "map" if len(call.args) == 2:
            return mapped(first, call.args[1], call)
        case "next":
            return any_element(first)
        case "str" | "str_" | "int" | "float" if isinstance(first, Constant) or is_text(first):
            return first
        case name if name in _SAME_ITEMS:
            return _same_items(first, name)
    return None


def _same_items(value: Value, function_name: str) -> Value | None:
    if isinstance(value, Items | Entries):
        return copied(value) if function_name in ("copy", "dict") else _as_list(value)
    if value.form == "number":  # a range
        return value.plain()
    return detached(value) if isinstance(value, Estimator | Instance) else None


def mapped(function: Value, iterable: Value, call: Call, unpack: bool = False) -> Items:
    """`map(function, iterable)`, or `starmap` if each item is to be unpacked."""
    with call.journal.looping(iterable):
        examples, exact = elements(iterable)
        results = [call.invoke(function, elements(item)[0] if unpack else [item]) for item in examples[:MAX_MAPPED]]
    return Items(items=results, exact=exact and len(examples) <= MAX_MAPPED)


def _ranked(container: Items | Entries, call: Call) -> Value:
    example, key = any_element(container), call.arg(None, "key")
    if isinstance(key, Function):
        key = call.invoke(key, [example])
    criterion = blend([container, key or Value()])
    mark_compared(criterion)
    return chosen(_as_list(container) if call.name == "sorted" else example, criterion)


def _as_list(container: Value) -> Items:
    examples, exact = elements(container)
    return Items(choices=container.choices, items=examples, exact=exact)


def _zipped(sequences: list[Value]) -> Items:
    """The last example of a shorter sequence is repeated, since it may stand for many items."""
    contents = [elements(sequence) for sequence in sequences]
    length = max(len(examples) for examples, _ in contents)
    columns = [examples or [Value()] for examples, _ in contents]
    tuples = [[column[min(position, len(column) - 1)] for column in columns] for position in range(length)]
    return Items(items=[Items(items=items) for items in tuples], exact=any(exact for _, exact in contents))


def _enumerated(sequence: Value) -> Items:
    examples, exact = elements(sequence)
    pairs = Items(exact=exact)
    for position, example in enumerate(examples or [Value()]):
        number = Constant(literal=position) if exact else Value(form="number")
        pairs.items.append(Items(items=[number, example]))
    return pairs
