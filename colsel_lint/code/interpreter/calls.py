"""Calls: working out what is called, and handing it to the user's definition or to what is known of a library."""

import ast
from dataclasses import replace

from colsel_lint.code.interpreter.definitions import Definitions, has_method
from colsel_lint.code.limits import MAX_EVENTS, TooMuch
from colsel_lint.code.operations import containers, dispatch, members, unlisted
from colsel_lint.code.state.journal import Call
from colsel_lint.code.state.values import (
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

TRAINS = members.FITTERS | members.RESAMPLERS | {"fit_transform"}


class Calls(Definitions):
    def values(self, nodes: list[ast.expr]) -> list[Value]:
        found = []
        for node in nodes[:MAX_ITEMS]:
            found += containers.elements(self.value(node.value))[0] if type(node) is ast.Starred else [self.value(node)]
        return found[:MAX_ITEMS]

    def member_of(self, owner: Value, name: str, site: Site) -> Value:
        """`owner.name`"""
        if isinstance(owner, Module):
            return self.member(owner, name)
        if isinstance(owner, Instance):
            return self.attribute(owner, name, site)
        return dispatch.attribute(owner, name, site, self.journal)

    def call(self, node: ast.Call) -> Value:
        journal, callee = self.journal, node.func
        if len(journal.steps) + len(journal.predictions) + len(journal.scores) > MAX_EVENTS:
            raise TooMuch(MAX_EVENTS, "fits, predictions and scores")
        match callee:
            case ast.Attribute(attr="keys", value=ast.Attribute(attr="cv_results_")):
                return Value()  # the headings show no score
            case ast.Attribute(value=ast.Call(func=ast.Name(id="super"))):
                return self.call_super(self._arguments(node, callee.attr))
            case ast.Attribute():
                owner = self.value(callee.value)
                return self._method(owner, callee.value, self._arguments(node, callee.attr))
        function = self.value(callee)
        return self.apply(function, self._arguments(node, callee.id if isinstance(callee, ast.Name) else ""))

    def _arguments(self, node: ast.Call, name: str) -> Call:
        call = Call(name, self.values(node.args), {}, self.site(node), self.journal, self.apply)
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg is None and isinstance(value, Entries) and not value.choices:
                call.keywords |= {"**" if key is ... else str(key): entry for key, entry in value.entries.items()}
            else:
                call.keywords[keyword.arg or "**"] = value
        return call

    def _method(self, owner: Value, written: ast.expr, call: Call) -> Value:
        if isinstance(owner, Module):
            return self.apply(self.member(owner, call.name), call)
        is_unknown = type(owner) in (Value, Imported) or (isinstance(owner, Instance) and not _can_fit(owner))
        if call.name in TRAINS and call.args and is_unknown:
            owner = self._as_estimator(owner, written)
        if isinstance(owner, Instance):
            return self.call_method(owner, call)
        if isinstance(owner, Imported) and not owner.rows:
            return self.apply(Imported(path=f"{owner.path}.{call.name}"), call)
        result = dispatch.method(owner, call)
        if literal(call.arg(None, "inplace")) is True and isinstance(written, ast.Subscript | ast.Attribute):
            self.assign(written, owner)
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
            return self._reflection(callee.path, call) or dispatch.function(callee.path, call)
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
            self.search_path += (folder,) if folder and folder not in self.search_path else ()
            return Value()
        if call.name == "__run__":  # what `%run` is read as
            if file := self.project.find(spelling(first), self.frame.cell.path):
                self.take_names(file)
            return Value()
        return None


def _can_fit(owner: Instance) -> bool:
    return owner.base is not None or any(has_method(owner, name) for name in TRAINS)
