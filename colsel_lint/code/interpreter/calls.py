"""Calls: working out what is called, and handing it to the user's definition or to what is known of a library."""

import ast
from dataclasses import replace

from colsel_lint.code.analysis_limits import MAX_EVENTS, LimitPassed
from colsel_lint.code.interpreter.definitions import Definitions, has_method
from colsel_lint.code.operations import containers, library_calls, members, unlisted
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.traced_values import (
    MAX_ITEMS,
    Entries,
    Estimator,
    Function,
    Imported,
    Instance,
    Module,
    Site,
    Value,
    literal,
    spelling,
)
from colsel_lint.libraries.entries import MODEL


class Calls(Definitions):
    def values(self, nodes: list[ast.expr]) -> list[Value]:
        """The values of a list of expressions, with any starred one unpacked."""
        found = []
        for node in nodes[:MAX_ITEMS]:
            if type(node) is ast.Starred:
                found += containers.elements(self.value(node.value))[0]
            else:
                found.append(self.value(node))
        return found[:MAX_ITEMS]

    def member_of(self, owner: Value, name: str, site: Site) -> Value:
        """`owner.name`"""
        if isinstance(owner, Module):
            return self.member(owner, name)
        if isinstance(owner, Instance):
            return self.attribute(owner, name, site)
        return library_calls.attribute(owner, name, site, self.journal)

    def call(self, node: ast.Call) -> Value:
        journal, callee = self.journal, node.func
        if len(journal.steps) + len(journal.predictions) + len(journal.scores) > MAX_EVENTS:
            raise LimitPassed(MAX_EVENTS, "fits, predictions and scores")
        if not isinstance(callee, ast.Attribute):
            function = self.value(callee)
            return self.apply(function, self._arguments(node, callee.id if isinstance(callee, ast.Name) else ""))
        match callee.value:
            case ast.Attribute(attr="cv_results_") if callee.attr == "keys":
                return Value()  # the headings show no score
            case ast.Call(func=ast.Name(id="super")):
                return self.call_super(self._arguments(node, callee.attr))
        owner = self.value(callee.value)
        return self._method(owner, callee.value, self._arguments(node, callee.attr))

    def _arguments(self, node: ast.Call, name: str) -> Call:
        call = Call(name, self.values(node.args), {}, self.site(node), self.journal, self.apply)
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg is None and isinstance(value, Entries) and not value.choices:
                call.keywords |= {"**" if key is ... else str(key): entry for key, entry in value.entries.items()}
            else:
                call.keywords[keyword.arg or "**"] = value
        return call

    def _method(self, owner: Value, owner_node: ast.expr, call: Call) -> Value:
        if isinstance(owner, Module):
            return self.apply(self.member(owner, call.name), call)
        if call.name in members.TRAINERS and call.args and _is_unknown_object(owner):
            owner = self._as_estimator(owner, owner_node)
        if isinstance(owner, Instance):
            return self.call_method(owner, call)
        if isinstance(owner, Imported) and not owner.rows:
            return self.apply(Imported(path=f"{owner.path}.{call.name}"), call)
        result = library_calls.method(owner, call)
        if literal(call.keywords.get("inplace")) is True and isinstance(owner_node, ast.Subscript | ast.Attribute):
            self.assign(owner_node, owner)
        return result

    def _as_estimator(self, owner: Value, node: ast.expr) -> Estimator:
        """Whatever is fitted is an estimator from then on."""
        name = node.id if isinstance(node, ast.Name) else "the model"
        estimator = Estimator(name=name, entry=MODEL, choices=owner.choices)
        if isinstance(node, ast.Name | ast.Attribute):
            self.assign(node, estimator)
        return estimator

    def apply(self, callee: Value, call: Call) -> Value:
        if isinstance(callee, Function):
            return self.run(callee, call)
        if isinstance(callee, Imported):
            call.package, call.name = callee.path.partition(".")[0], callee.path.rpartition(".")[2]
            return self._reflection(callee.path, call) or library_calls.function(callee.path, call)
        if isinstance(callee, Instance) and callee.is_class:
            return self.instantiate(callee, call)
        if isinstance(callee, Instance):
            return self.call_method(callee, replace(call, name="forward" if callee.base else "__call__"))
        if isinstance(callee, Estimator):
            return members.called(callee, call)
        return unlisted.function(call)

    def _reflection(self, path: str, call: Call) -> Value | None:
        """The functions that work on the program itself, and not on data."""
        first, name = call.arg(0) or Value(), literal(call.arg(1))
        if path == "builtins.getattr" and isinstance(name, str):
            return self.member_of(first, name, call.site)
        if path == "builtins.setattr" and isinstance(first, Instance) and isinstance(name, str) and call.args[2:]:
            self.heap.change(first).attributes[name] = call.args[2]
            return Value()
        if path == "functools.partial" and isinstance(first, Function):
            return replace(first, bound=(*first.bound, *call.args[1:]), defaults=first.defaults | call.keywords)
        if path in ("sys.path.append", "sys.path.insert") and call.args:
            folder = self.project.find(spelling(call.args[-1]), self.script)
            if folder and folder not in self.search_path:
                self.search_path += (folder,)
            return Value()
        if call.name == "__run__":  # what `%run` is read as
            if file := self.project.find(spelling(first), self.frame.cell.path):
                self.take_names(file)
            return Value()
        return None


def _is_unknown_object(owner: Value) -> bool:
    """Whether nothing is known about its `fit` method."""
    if isinstance(owner, Instance):
        return owner.base is None and not any(has_method(owner, name) for name in members.TRAINERS)
    return type(owner) in (Value, Imported)
