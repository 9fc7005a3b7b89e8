"""Walks the statements of a script in the order in which they would run. Nothing is ever executed."""

import ast
from collections.abc import Callable

from colsel_lint.code.interpreter.context import MODULE, Exit
from colsel_lint.code.interpreter.flow import Flow
from colsel_lint.code.operations import containers, indexing, reporting
from colsel_lint.code.reading.cells import PYTHON_MAGICS
from colsel_lint.code.reading.repair import parse
from colsel_lint.code.state.combine import blend, chosen, flat
from colsel_lint.code.state.fit_sets import applied
from colsel_lint.code.state.rows import is_traced
from colsel_lint.code.state.traced_values import (
    MAX_ITEMS,
    Constant,
    Entries,
    Function,
    Imported,
    Instance,
    Items,
    Module,
    Namespace,
    Site,
    Value,
    literal,
)


class Interpreter(Flow):
    def run_script(self) -> None:
        cells = self.project.source(self.script).cells
        for cell in cells:
            self.frame.cell = cell
            for statement in cell.tree.body:
                self.block([statement])
                self.journal.control = frozenset()
        self.run_nodes(Site(cells[-1], 1, 0, MODULE))
        self.journal.end_script()

    def run_uncalled(self, is_entry_point: Callable[[Function], bool]) -> None:
        """Follow the functions of the script that nothing calls, callers before their helpers."""
        while self.defined:
            node, function = self.defined.popitem()
            if node not in self.called and is_entry_point(function):
                self.journal.shown.clear()
                self.call_with_unknowns(function)

    def block(self, statements: list[ast.stmt]) -> Exit | None:
        for statement in statements:
            if self.frame.is_script and not self.frame.loops:
                self.journal.statement += 1
            if early_exit := self.statement(statement):
                return early_exit
        return None

    def statement(self, node: ast.stmt) -> Exit | None:
        match node:
            case ast.Assign(targets=targets, value=expression):
                value = self.value(expression)
                for target in targets:
                    self.assign(target, value)
            case ast.Expr(value=expression):
                return self._expression(expression)
            case ast.AnnAssign(target=target, value=ast.expr() as expression):
                self.assign(target, self.value(expression))
            case ast.AugAssign():
                left, right = self.value(node.target), self.value(node.value)
                self.assign(node.target, self.combine(left, node.op, right, self.site(node)))
            case ast.Import():
                self.import_(node)
            case ast.ImportFrom():
                self.import_from(node)
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self.define_function(node)
            case ast.ClassDef():
                self.define_class(node)
            case ast.Delete():
                for target in node.targets:
                    self._delete(target)
            case ast.Global(names=names) | ast.Nonlocal(names=names):
                self.frame.scope.outer_names.update(names)
            case _:
                return self._control(node)
        return None

    def _control(self, node: ast.stmt) -> Exit | None:
        match node:
            case ast.If():
                return self.decide(node)
            case ast.For() | ast.AsyncFor():
                self.loop(node.target, self.value(node.iter), lambda: self.one_pass(node))
                return self.branch([node.orelse, []], Value(), node) if node.orelse else None
            case ast.While():
                self.loop_while(node)
            case ast.With() | ast.AsyncWith():
                for context in node.items:
                    value = self.value(context.context_expr)
                    if context.optional_vars:
                        self.assign(context.optional_vars, value)
                return self.block(node.body)
            case ast.Try() | ast.TryStar():
                return self.attempt(node)
            case ast.Match():
                return self._match(node)
            case ast.Return():
                self.return_(self._controlled(self.value(node.value)) if node.value else Constant())
                return Exit.FUNCTION
            case ast.Raise():
                return Exit.FUNCTION
            case ast.Break() | ast.Continue():
                return self.leave_pass()
        return None

    def _match(self, node: ast.Match) -> Exit | None:
        subject = self.value(node.subject)
        is_known = isinstance(subject, Constant) and not subject.overridable
        arms: list[list[ast.stmt]] = []
        for case in node.cases:
            match case.pattern:
                case ast.MatchValue(value=ast.Constant(value=expected)) if is_known and expected != literal(subject):
                    continue
                case ast.MatchValue(value=ast.Constant()) if is_known and not case.guard:
                    return self.branch([*arms, case.body], subject, node)
                case ast.MatchAs(pattern=None) if not case.guard:
                    return self.branch([*arms, case.body], subject, node)
            arms.append(case.body)
        return self.branch([*arms, []], subject, node)

    def _expression(self, node: ast.expr) -> Exit | None:
        match node:
            case ast.Yield(value=ast.expr() as inner):
                self.frame.yields.append(self.value(inner))
            case ast.YieldFrom(value=inner):
                self.frame.yields += containers.elements(self.value(inner))[0]
            # A notebook that was exported as a script keeps the code of `%%time` in a string.
            case ast.Call(
                func=ast.Attribute(attr="run_cell_magic" | "run_line_magic"),
                args=[ast.Constant(value=magic), *_, ast.Constant(value=str() as code)],
            ) if magic in PYTHON_MAGICS:
                tree = parse(code.split("\n")).tree
                for inner_node in ast.walk(tree):
                    ast.copy_location(inner_node, node)
                self.block(tree.body)
            case ast.Call(func=ast.Name(id="exit" | "quit") | ast.Attribute(value=ast.Name(id="sys"), attr="exit")):
                self.values(node.args)
                return Exit.FUNCTION
            case _:
                value = self.value(node)
                # Python 2's `print a, b` is read as the tuple `print, a, b`.
                prints = isinstance(value, Items) and bool(value.items) and _is_print(value.items[0])
                ends_a_cell = self.frame.name == MODULE and not self.importing
                if prints or (ends_a_cell and not isinstance(node, ast.Call)):
                    reporting.display(value, self.site(node), self.journal)
        return None

    def _controlled(self, value: Value) -> Value:
        """What is set under a condition on scores or rankings is chosen by them."""
        if not self.journal.control or (value.rows and value.form == "table"):
            return value
        return chosen(value, Value(choices=self.journal.control))

    def assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(id=name):
                self.heap.change(self._scope_of(name)).names[name] = self._controlled(value)
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                for inner, part in zip(targets, _unpacked(value, targets), strict=True):
                    self.assign(inner.value if isinstance(inner, ast.Starred) else inner, part)
            case ast.Attribute():
                self._set_attribute(self.value(target.value), target.attr, value, self.site(target))
            case ast.Subscript():
                self._store(*self.subscripted(target), value, self.site(target))

    def _scope_of(self, name: str) -> Namespace:
        """The scope that an assignment to this name changes."""
        scope = self.frame.scope
        if name in scope.outer_names:
            while scope.parent:
                scope = scope.parent
                if name in scope.names:
                    break
        return scope

    def _set_attribute(self, owner: Value, name: str, value: Value, site: Site) -> None:
        if isinstance(owner, Instance):
            if is_traced(value.rows):
                self.journal.changes_to_data += 1
            self.heap.change(owner).attributes[name] = self._controlled(value)
        elif isinstance(owner, Module):
            self.set_member(owner, name, value)
        elif isinstance(owner, Entries) or (type(owner) is Value and name not in ("columns", "index")):
            self._store(owner, [Constant(literal=name)], False, value, site)
        elif type(owner) is Value and not owner.rows:
            self.heap.change(owner).choices |= flat(value).choices

    def _store(self, owner: Value, keys: list[Value], by_row: bool, value: Value, site: Site) -> None:
        self.heap.change(owner)
        if is_traced(owner.rows or value.rows):
            self.journal.changes_to_data += 1
        if isinstance(owner, Entries):
            owner.entries[literal(keys[0]) if len(owner.entries) < MAX_ITEMS else ...] = value
            owner.choices |= self.journal.control | flat(keys[0]).choices
        elif isinstance(owner, Items):
            owner.add(self._controlled(value))
        elif type(owner) in (Value, Imported):
            if not owner.rows and flat(value).rows:
                owner.fits |= applied(self.journal.control)  # a new table, filled with the columns that pass a test
            indexing.store(owner, keys, by_row, self._controlled(value), site)

    def _delete(self, target: ast.expr) -> None:
        if isinstance(target, ast.Subscript):
            owner, keys, _ = self.subscripted(target)
            if owner.rows:
                remaining = indexing.drop_columns(owner, keys[0], self.site(target), self.journal)
                indexing.overwrite(owner, remaining, self.journal)
            else:
                self.heap.change(owner).choices |= self.journal.control | blend(keys).choices


def _unpacked(value: Value, targets: list[ast.expr]) -> list[Value]:
    star = next((position for position, target in enumerate(targets) if isinstance(target, ast.Starred)), None)
    if star is None or not (isinstance(value, Items) and value.exact and len(value.items) >= len(targets) - 1):
        return containers.unpack(value, len(targets))
    items = containers.elements(value)[0]
    end = len(items) - (len(targets) - star - 1)
    return [*items[:star], Items(items=items[star:end]), *items[end:]]


def _is_print(value: Value) -> bool:
    return isinstance(value, Imported) and value.path == "builtins.print"
