"""Walk the statements of a file in the order in which they would run. Nothing is ever executed."""

import ast
from dataclasses import replace

from colsel_lint.code import calls, containers, indexing, scoring
from colsel_lint.code.combine import blend, either, flat
from colsel_lint.code.flow import Exit, Flow
from colsel_lint.code.journal import Call
from colsel_lint.code.limits import MAX_CALL_DEPTH
from colsel_lint.code.repair import parse
from colsel_lint.code.source import PYTHON_MAGICS, Cell
from colsel_lint.code.values import (
    MAX_ITEMS,
    Constant,
    Entries,
    Function,
    Imported,
    Instance,
    Items,
    Scope,
    Value,
    applied,
    literal,
    unknown,
)


class Interpreter(Flow):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        self.returned: list[Value] = []
        self.active: list[ast.AST] = []  # the functions being followed
        self.uncalled: dict[ast.AST, Function] = {}
        self.classes: dict[ast.AST, Instance] = {}  # that each method belongs to
        self.not_followed: set[str] = set()

    def run_cell(self, cell: Cell) -> None:
        self.cell = cell
        for statement in cell.tree.body:
            self.journal.statement += 1
            self.statement(statement)
            self.journal.control = frozenset()

    def run_uncalled(self) -> None:
        """Follow each function that nothing called, callers before their helpers, with unknown arguments."""
        self.journal.end_script()
        while self.uncalled:
            function = next(reversed(self.uncalled.values()))
            self.journal.shown.clear()
            self.cell = function.cell
            call = Call("", [], {}, self.site(function.node), self.journal, lambda *_: Value(), ())
            if cls := self.classes.get(function.node):
                function = replace(function, owner=self.new_instance(cls, call))
            self.run(function, call)

    def block(self, statements: list[ast.stmt]) -> Exit | None:
        for statement in statements:
            if left := self.statement(statement):
                return left
        return None

    def statement(self, node: ast.stmt) -> Exit | None:
        match node:
            case ast.Assign(targets=targets, value=expression):
                value = self.value(expression)
                for target in targets:
                    self.assign(target, value)
            case ast.Expr(value=expression):
                self._expression(expression)
            case ast.AnnAssign(target=target, value=ast.expr() as expression):
                self.assign(target, self.value(expression))
            case ast.AugAssign():
                self.assign(node.target, self.combine(self.value(node.target), node.op, self.value(node.value)))
            case ast.Import() | ast.ImportFrom():
                self._import(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                name = node.name if self.function == "<module>" else f"{self.function}.{node.name}"
                function = Function(node=node, name=name, cell=self.cell, scope=self.scope)
                self.scope.names[node.name] = self.uncalled[node] = function
            case ast.ClassDef():
                self._class(node)
            case ast.If():
                return self.decide(node)
            case ast.For() | ast.AsyncFor():
                self.loop(node.target, self.value(node.iter), lambda: self.block(node.body))
                return self.block(node.orelse)
            case ast.While():
                self.loop_while(node)
            case ast.With() | ast.AsyncWith():
                for context in node.items:
                    value = self.value(context.context_expr)
                    if context.optional_vars:
                        self.assign(context.optional_vars, value)
                return self.block(node.body)
            case ast.Try() | ast.TryStar():
                left = self.block(node.body + node.orelse)
                return self.block(node.finalbody) or (None if node.handlers else left)
            case ast.Match():
                return self.branch([case.body for case in node.cases] + [[]], self.value(node.subject))
            case ast.Delete():
                for target in node.targets:
                    self._delete(target)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                self.scope.shared.update(names)
            case ast.Return():
                self.returned.append(self._controlled(self.value(node.value)) if node.value else Constant())
                return Exit.FUNCTION
            case ast.Raise():
                return Exit.FUNCTION
            case ast.Break() | ast.Continue():
                return Exit.LOOP
        return None

    def _expression(self, node: ast.expr) -> None:
        match node:
            case ast.Yield(value=ast.expr() as inner):
                self.returned.append(Items(items=[self.value(inner)], exact=False))
            # A notebook that was exported as a script keeps the code of `%%time` in a string.
            case ast.Call(
                func=ast.Attribute(attr="run_cell_magic" | "run_line_magic"),
                args=[ast.Constant(value=magic), *_, ast.Constant(value=str() as code)],
            ) if magic in PYTHON_MAGICS:
                tree = parse(code.split("\n")).tree
                for inner_node in ast.walk(tree):
                    ast.copy_location(inner_node, node)
                self.block(tree.body)
            case _:
                value = self.value(node)
                prints = isinstance(value, Items) and bool(value.items) and _is_print(value.items[0])
                if prints or (self.function == "<module>" and not isinstance(node, ast.Call)):
                    scoring.display(value, self.site(node), self.journal)

    def _import(self, node: ast.Import | ast.ImportFrom) -> None:
        for alias in node.names:
            if isinstance(node, ast.ImportFrom):
                self.scope.names[alias.asname or alias.name] = Imported(path=f"{node.module or ''}.{alias.name}")
            else:
                path = alias.name if alias.asname else alias.name.partition(".")[0]
                self.scope.names[alias.asname or path] = Imported(path=path)

    def _class(self, node: ast.ClassDef) -> None:
        cls = Instance(label=node.name, is_class=True)
        for base in self.values(node.bases):
            cls.attributes |= base.attributes if isinstance(base, Instance) else {}
        outer, function = self.scope, self.function
        self.scope, self.function = Scope(outer), node.name
        self.block(node.body)
        cls.attributes |= self.scope.names
        for member in self.scope.names.values():
            if isinstance(member, Function) and member.scope is self.scope:
                member.scope = outer  # methods do not see the names of their class
                if [parameter.arg for parameter in member.node.args.args[:1]] == ["self"]:
                    self.classes[member.node] = cls
        self.scope, self.function = outer, function
        outer.names[node.name] = cls

    def _controlled(self, value: Value) -> Value:
        """What is set under a condition on scores or rankings is chosen by them."""
        if not self.journal.control or (value.rows and value.form == "table"):
            return value
        return containers.chosen(value, Value(choices=self.journal.control))

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(id=name):
                scope = self.scope
                if name in scope.shared:
                    scope = next((s for s in self.scopes() if s is not scope and name in s.names), self.module)
                scope.names[name] = self._controlled(value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for inner, part in zip(targets, containers.unpack(value, len(targets)), strict=True):
                    self.assign(inner.value if isinstance(inner, ast.Starred) else inner, part)
            case ast.Attribute(attr=name):
                owner = self.value(target.value)
                if isinstance(owner, Instance):
                    owner.attributes[name] = self._controlled(value)
                elif type(owner) is Value and name not in ("columns", "index"):
                    indexing.store(owner, [Constant(literal=name)], False, value)
                elif type(owner) is Value and not owner.rows:
                    owner.choices |= flat(value).choices
            case ast.Subscript():
                self._store(*self.subscripted(target), value)

    def _store(self, owner: Value, keys: list[Value], by_row: bool, value: Value) -> None:
        if isinstance(owner, Entries):
            owner.entries[literal(keys[0]) if len(owner.entries) < MAX_ITEMS else ...] = value
            owner.choices |= self.journal.control | flat(keys[0]).choices
        elif isinstance(owner, Items):
            owner.add(self._controlled(value))
        elif type(owner) in (Value, Imported):
            if not owner.rows and flat(value).rows:
                owner.fits |= applied(self.journal.control)  # a new table, filled with the columns that pass a test
            indexing.store(owner, keys, by_row, self._controlled(value))

    def _delete(self, target: ast.expr) -> None:
        if isinstance(target, ast.Subscript):
            owner, keys, _ = self.subscripted(target)
            if owner.rows:
                calls.overwrite(owner, indexing.drop_columns(owner, keys[0], self.site(target), self.journal))
            else:
                owner.choices |= self.journal.control | blend(keys).choices

    def run(self, function: Function, call: Call) -> Value:
        node = function.node
        self.uncalled.pop(node, None)
        if node in self.active or len(self.active) >= MAX_CALL_DEPTH:
            why = "calls itself" if node in self.active else f"lies more than {MAX_CALL_DEPTH} calls deep"
            self.not_followed.add(f"a call of {function.name} was not followed: it {why}")
            return blend(call.operands())
        saved = self.scope, self.cell, self.function, self.chain, self.returned, self.journal.control
        self.scope, self.cell, self.function = Scope(function.scope), function.cell, function.name
        self.chain, self.returned = (*self.chain, call.site), []
        self.active.append(node)
        self._bind(function, call)
        if isinstance(node, ast.Lambda):
            self.returned.append(self.value(node.body))
        else:
            self.block(node.body)
        result = self.returned[-1] if self.returned else Constant()
        for other in self.returned[-8:-1]:
            result = either(result, other)
        self.active.pop()
        self.scope, self.cell, self.function, self.chain, self.returned, self.journal.control = saved
        return result

    def _bind(self, function: Function, call: Call) -> None:
        parameters, names = function.node.args, self.scope.names
        positional = [parameter.arg for parameter in parameters.posonlyargs + parameters.args]
        by_name = [parameter.arg for parameter in parameters.kwonlyargs]
        defaults = dict(zip(reversed(positional), reversed(parameters.defaults), strict=False))
        defaults |= {name: node for name, node in zip(by_name, parameters.kw_defaults, strict=True) if node}
        given = [function.owner, *call.args] if function.owner else call.args
        values = call.keywords | dict(zip(positional, given, strict=False))
        for name in positional + by_name:
            if name in values:
                names[name] = values[name]
            else:
                default = self.value(defaults[name]) if name in defaults else Constant()
                # If nothing calls the function, an argument that defaults to None is meant to be given.
                absent = name not in defaults or (
                    self.chain[0] == self.site(function.node) and literal(default) is None
                )
                names[name] = unknown() if absent else default
        if parameters.vararg:
            names[parameters.vararg.arg] = Items(items=given[len(positional) :])
        if parameters.kwarg:
            names[parameters.kwarg.arg] = Entries(entries={k: v for k, v in call.keywords.items() if k not in names})


def _is_print(value: Value) -> bool:
    return isinstance(value, Imported) and value.path == "print"
