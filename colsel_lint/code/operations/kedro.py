"""Kedro's nodes, which pass tables to each other by the names of data sets."""

from dataclasses import replace
from graphlib import CycleError, TopologicalSorter

from colsel_lint.code.commands import nested_setting
from colsel_lint.code.operations import containers, storage
from colsel_lint.code.state.combine import leaves
from colsel_lint.code.state.journal import Call, KedroNode
from colsel_lint.code.state.traced_values import Constant, Entries, Items, Value, is_text, literal, spelling

PARAMETERS = "conf/base/parameters*"


def define(call: Call) -> Value:
    """`node(func, inputs, outputs)`"""
    function = call.arg(0, "func") or Constant()
    inputs = call.arg(1, "inputs") or Constant()
    outputs = call.arg(2, "outputs") or Constant()
    call.journal.pending_nodes.append(KedroNode(function, inputs, outputs, call.site))
    return Value()


def run_nodes(call: Call) -> None:
    """Run the nodes that have been defined, each after those whose outputs it takes."""
    nodes, call.journal.pending_nodes = call.journal.pending_nodes, []
    makers = {name: position for position, node in enumerate(nodes) for name in _names(node.outputs)}
    needs = {
        position: [makers[name] for name in _names(node.inputs) if name in makers]
        for position, node in enumerate(nodes)
    }
    try:
        order = list(TopologicalSorter(needs).static_order())
    except CycleError:
        order = list(needs)
    for position in order:
        node = nodes[position]
        _run(node, replace(call, site=node.site))


def _run(node: KedroNode, call: Call) -> None:
    if isinstance(node.inputs, Entries):
        named = {str(parameter): _load(name, call) for parameter, name in node.inputs.entries.items()}
        result = call.invoke(node.function, [], named)
    else:
        result = call.invoke(node.function, [_load(name, call) for name in _listed(node.inputs)])
    if isinstance(node.outputs, Entries) and isinstance(result, Entries):
        saved = [(name, result.entries.get(key, Value())) for key, name in node.outputs.entries.items()]
    elif isinstance(node.outputs, Items):
        saved = list(zip(node.outputs.items, containers.unpack(result, len(node.outputs.items)), strict=True))
    else:
        saved = [(name, result) for name in _listed(node.outputs)]
    for name, value in saved:
        storage.write(value, _as_file(name), call)


def _load(name: Value, call: Call) -> Value:
    text = spelling(name)
    if text != "parameters" and not text.startswith("params:"):
        return storage.read(call.with_args(_as_file(name)))
    content = call.journal.settings(PARAMETERS)
    if text != "parameters":
        content = nested_setting(content, text.removeprefix("params:"))
    return storage.as_value(content)


def _as_file(name: Value) -> Value:
    """Data sets join stages just as files do. "table@pandas" is the data set "table"."""
    return Constant(literal=f"catalog/{spelling(name).partition('@')[0]}")


def _listed(names: Value) -> list[Value]:
    if isinstance(names, Items):
        return names.items
    return [] if literal(names) is None else [names]


def _names(value: Value) -> list[str]:
    return [spelling(_as_file(leaf)) for leaf in leaves(value) if is_text(leaf)]
