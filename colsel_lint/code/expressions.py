"""Evaluate expressions to what is known about their values."""

import ast
import builtins
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import Any

from colsel_lint.code import calls, conditions, containers, estimators, indexing, members, scoring, tables
from colsel_lint.code.combine import blend, either, flat, text
from colsel_lint.code.journal import Call, Journal, mark_compared
from colsel_lint.code.library import MODEL
from colsel_lint.code.limits import MAX_EVENTS, MAX_EXPRESSIONS, TooMuch
from colsel_lint.code.source import Cell
from colsel_lint.code.values import (
    MAX_ITEMS,
    Constant,
    Entries,
    Estimator,
    Function,
    Imported,
    Instance,
    Items,
    Scope,
    Site,
    Value,
    literal,
    names_only,
    unknown,
)

ROW_INDEXERS = frozenset({"loc", "iloc", "ix", "at", "iat"})
TRAINS = members.FITTERS | members.RESAMPLERS | {"fit_transform"}


class Evaluator(ABC):
    def __init__(self, cell: Cell) -> None:
        self.journal = Journal()
        self.scope = self.module = Scope()
        self.cell, self.function = cell, "<module>"
        self.chain: tuple[Site, ...] = ()
        self.budget = MAX_EXPRESSIONS
        self._handlers: dict[type, Callable[[Any], Value]] = {
            ast.Name: self._name,
            ast.Constant: lambda node: Constant(literal=node.value, time=self.journal.time),
            ast.Attribute: self._attribute,
            ast.Subscript: self._subscript,
            ast.Slice: self._slice,
            ast.Call: self._call,
            ast.Dict: self._dict,
            ast.JoinedStr: lambda node: text(self.values(node.values)),
            ast.FormattedValue: lambda node: self.value(node.value),
            ast.BinOp: self._binary,
            ast.UnaryOp: self._unary,
            ast.Compare: self._compare,
            ast.BoolOp: lambda node: conditions.joined(node.op, self.values(node.values)),
            ast.IfExp: self._conditional,
            ast.NamedExpr: self._named,
            ast.Lambda: lambda node: Function(node=node, name=self.function, cell=self.cell, scope=self.scope),
            **dict.fromkeys((ast.List, ast.Tuple, ast.Set), lambda node: Items(items=self.values(node.elts))),
            **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), self.comprehend),
        }

    @abstractmethod
    def assign(self, target: ast.expr, value: Value) -> None: ...

    @abstractmethod
    def comprehend(self, node: ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp) -> Value: ...

    @abstractmethod
    def run(self, function: Function, call: Call) -> Value: ...

    def site(self, node: ast.expr | ast.stmt) -> Site:
        return Site(self.cell, node.lineno, node.col_offset, self.function)

    def value(self, node: ast.expr) -> Value:
        self.budget -= 1
        if self.budget < 0:
            raise TooMuch(MAX_EXPRESSIONS, "expressions")
        handler = self._handlers.get(type(node))
        if handler:
            return handler(node)
        return blend([self.value(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)])

    def values(self, nodes: list[ast.expr]) -> list[Value]:
        found = []
        for node in nodes[:MAX_ITEMS]:
            found += containers.elements(self.value(node.value))[0] if type(node) is ast.Starred else [self.value(node)]
        return found[:MAX_ITEMS]

    def scopes(self) -> Iterator[Scope]:
        scope: Scope | None = self.scope
        while scope:
            yield scope
            scope = scope.parent

    def _name(self, node: ast.Name) -> Value:
        for scope in self.scopes():
            if node.id in scope.names:
                return scope.names[node.id]
        if hasattr(builtins, node.id):
            return Imported(path=node.id)
        # A star import, or something defined in a cell that is gone.
        value = self.module.names[node.id] = Imported(path=node.id, rows=unknown().rows, label=f"?{node.id}")
        return value

    def _named(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def _attribute(self, node: ast.Attribute) -> Value:
        owner, name = self.value(node.value), node.attr
        if isinstance(owner, Imported):
            if name in tables.SIZES or name in tables.HEADERS:
                return Value()
            return Imported(owner.rows, owner.fits, label=name, path=f"{owner.path}.{name}")
        if isinstance(owner, Instance):
            member = owner.attributes.setdefault(name, unknown())
            return replace(member, owner=owner) if isinstance(member, Function) and not owner.is_class else member
        if isinstance(owner, Estimator):
            return members.attribute(owner, name, self.site(node), self.journal)
        return tables.attribute(flat(owner), name, self.site(node), self.journal)

    def subscripted(self, node: ast.Subscript) -> tuple[Value, list[Value], bool]:
        """What is indexed, the key for each axis, and whether the first is sure to pick rows."""
        base = node.value
        by_row = isinstance(base, ast.Attribute) and base.attr in ROW_INDEXERS
        owner = self.value(base.value if by_row and isinstance(base, ast.Attribute) else base)
        axes = node.slice.elts if isinstance(node.slice, ast.Tuple) and node.slice.elts else [node.slice]
        return owner, [self.value(axis) for axis in axes], by_row

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, keys, by_row = self.subscripted(node)
        if isinstance(owner, Estimator):
            return owner.parts.get(literal(keys[0]), owner)
        if isinstance(owner, Imported) and owner.path.endswith((".c_", ".r_")):
            return tables.joined(keys, by_rows=owner.path.endswith(".r_"))
        if isinstance(owner, Items | Entries) and len(keys) == 1:
            found = containers.item(owner, keys[0])
            if found is not None:
                return found
        return indexing.index(flat(owner), keys, by_row, self.site(node), self.journal)

    def _slice(self, node: ast.Slice) -> Value:
        lower, upper = (self.value(bound) if bound else None for bound in (node.lower, node.upper))
        choices = blend(bound for bound in (lower, upper) if bound).choices
        return indexing.Slice(choices=choices, lower=lower, upper=upper)

    def _dict(self, node: ast.Dict) -> Value:
        result = Entries()
        for key, entry in zip(node.keys[:MAX_ITEMS], node.values, strict=False):
            value = self.value(entry)
            if key is not None:
                result.entries[literal(self.value(key))] = value
            elif isinstance(value, Entries):
                result.entries |= value.entries
            else:
                result.choices |= value.choices
        return result

    def _binary(self, node: ast.BinOp) -> Value:
        left, right = self.value(node.left), self.value(node.right)
        if isinstance(node.op, ast.Mult) and (copies := tables.repeated(left, self.site(node), self.journal)):
            return copies
        result = self.combine(left, node.op, right)
        if isinstance(node.op, ast.Sub):
            result.choices |= scoring.by_hand(left, right, self.site(node), self.journal)
        return result

    def combine(self, left: Value, operator: ast.operator, right: Value) -> Value:
        if isinstance(operator, ast.Add) and isinstance(left, Items) and isinstance(right, Items):
            items, exact = (left.items + right.items)[:MAX_ITEMS], left.exact and right.exact
            return Items(choices=left.choices | right.choices, items=items, exact=exact)
        a, b = literal(left), literal(right)
        if isinstance(operator, ast.Add) and isinstance(a, str) and isinstance(b, str) and len(a + b) < 10_000:
            return Constant(literal=a + b, choices=left.choices | right.choices, time=self.journal.time)
        if isinstance(a, str):
            return text([left, right])
        return tables.arithmetic(left, operator, right)

    def _unary(self, node: ast.UnaryOp) -> Value:
        operand = self.value(node.operand)
        if isinstance(node.op, ast.Not) and (known := conditions.truth(operand)) is not None:
            return Constant(literal=not known, choices=operand.choices)
        if isinstance(node.op, ast.USub) and isinstance(operand, Constant) and isinstance(operand.literal, int | float):
            return replace(operand, literal=-operand.literal)
        return blend([operand])

    def _compare(self, node: ast.Compare) -> Value:
        operands = [self.value(node.left), *self.values(node.comparators)]
        if (known := conditions.compared(node, operands[0], operands[1])) is not None:
            return Constant(literal=known)
        result = blend(operands)
        if not isinstance(node.ops[0], ast.Is | ast.IsNot):
            mark_compared(result)
        result.form, result.choices = "mask", names_only(result.choices)
        result.choices |= scoring.by_hand(operands[0], operands[1], self.site(node), self.journal)
        return result

    def _conditional(self, node: ast.IfExp) -> Value:
        if (known := conditions.truth(self.value(node.test))) is not None:
            return self.value(node.body if known else node.orelse)
        return either(self.value(node.body), self.value(node.orelse))

    def _call(self, node: ast.Call) -> Value:
        if len(self.journal.steps) + len(self.journal.predictions) + len(self.journal.scores) > MAX_EVENTS:
            raise TooMuch(MAX_EVENTS, "fits, predictions and scores")
        callee = node.func
        match callee:
            case ast.Attribute(attr="keys", value=ast.Attribute(attr="cv_results_")):
                return Value()  # the headings show no score
        owner = self.value(callee.value if isinstance(callee, ast.Attribute) else callee)
        keywords: dict[str, Value] = {}
        args = self.values(node.args)
        for keyword in node.keywords:
            value = self.value(keyword.value)
            if keyword.arg is None and isinstance(value, Entries) and not value.choices:
                keywords |= {str(name): entry for name, entry in value.entries.items()}
            else:
                keywords[keyword.arg or "**"] = value
        call = Call("", args, keywords, self.site(node), self.journal, self._callback(node), self.chain)
        call.path = lambda: self._path(node, call)
        if not isinstance(callee, ast.Attribute):
            return self.apply(owner, call)
        call.name = callee.attr
        if isinstance(owner, Instance) and _inherits_fit_transform(owner, call.name):
            self._call_member(owner, replace(call, name="fit"))
            return self._call_member(owner, replace(call, name="transform", args=args[:1], keywords={}))
        if callee.attr in TRAINS and args and type(owner) in (Value, Imported, Instance) and not _has(owner, call.name):
            owner = self._as_estimator(owner, callee.value)
        if isinstance(owner, Instance):
            return self._call_member(owner, call)
        if isinstance(owner, Imported) and (not owner.rows or _is_module(owner)):
            return calls.function(f"{owner.path}.{callee.attr}", call)
        result = calls.method(owner, call)
        if literal(keywords.get("inplace")) is True and isinstance(callee.value, ast.Subscript | ast.Attribute):
            self.assign(callee.value, owner)
        return result

    def _call_member(self, owner: Instance, call: Call) -> Value:
        member = owner.attributes.get(call.name, Value())
        if isinstance(member, Function) and not owner.is_class and not _is_static(member):
            member = replace(member, owner=owner)
        return self.apply(member, call)

    def _as_estimator(self, owner: Value, node: ast.expr) -> Estimator:
        """Whatever is fitted is an estimator from then on."""
        name = node.id if isinstance(node, ast.Name) else "the model"
        estimator = Estimator(name=name, entry=MODEL, choices=owner.choices)
        if isinstance(node, ast.Name | ast.Attribute):
            self.assign(node, estimator)
        return estimator

    def _path(self, node: ast.Call, call: Call) -> Hashable:
        known = literal(call.arg(0))
        if call.name == "read_excel" and (sheet := literal(call.arg(1, "sheet_name"))):
            return (known, sheet) if ... not in (known, sheet) else object()
        if known is ...:
            return (self.chain, ast.dump(node.args[0])) if not isinstance(node.args[0], ast.Name) else call.args[0]
        return (call.name, self.site(node)) if known is None and call.keywords else known or call.name

    def _callback(self, node: ast.Call) -> Callable[[Value, list[Value]], Value]:
        def invoke(function: Value, args: list[Value]) -> Value:
            return self.apply(function, Call("", args, {}, self.site(node), self.journal, invoke, self.chain))

        return invoke

    def apply(self, callee: Value, call: Call) -> Value:
        if isinstance(callee, Function):
            return self.run(callee, call)
        if isinstance(callee, Imported):
            call.name = callee.path.rpartition(".")[2]
            return calls.function(callee.path, call)
        if isinstance(callee, Instance) and callee.is_class:
            return self._instantiate(callee, call)
        if isinstance(callee, Estimator):
            return estimators.predict(callee, call)
        return calls.unknown_function(call)

    def _instantiate(self, cls: Instance, call: Call) -> Value:
        if _has(cls, "fit") and _has(cls, "predict"):
            return Estimator(name=cls.label or "the model", entry=MODEL)
        return self.new_instance(cls, call)

    def new_instance(self, cls: Instance, call: Call) -> Instance:
        instance = Instance(attributes=dict(cls.attributes))
        initializer = cls.attributes.get("__init__")
        if isinstance(initializer, Function):
            self.run(replace(initializer, owner=instance), call)
        return instance


def _has(owner: Value, method: str) -> bool:
    return isinstance(owner, Instance) and isinstance(owner.attributes.get(method), Function)


def _inherits_fit_transform(owner: Instance, method: str) -> bool:
    return method == "fit_transform" and not _has(owner, method) and _has(owner, "fit") and _has(owner, "transform")


def _is_static(function: Function) -> bool:
    decorators = getattr(function.node, "decorator_list", ())
    return any(isinstance(node, ast.Name) and node.id == "staticmethod" for node in decorators)


def _is_module(value: Imported) -> bool:
    """Is this undefined name one that the notebook's author imported in a cell that is gone?"""
    return value.path.partition(".")[0] in ("np", "pd", "sm", "plt", "sns", "metrics", "preprocessing", "stats")
