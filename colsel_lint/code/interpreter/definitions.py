"""The user's own functions and classes: defining them, calling them, and the attributes of their objects."""

import ast
from dataclasses import replace
from pathlib import Path

from colsel_lint.code.analysis_limits import MAX_CALL_DEPTH
from colsel_lint.code.interpreter.context import MODULE, BlockEnd, Frame
from colsel_lint.code.interpreter.effort import COSTLY_CALL, VERY_COSTLY_CALL, Effort
from colsel_lint.code.interpreter.imports import Imports
from colsel_lint.code.operations import arguments, estimators, kedro, members, storage
from colsel_lint.code.project import Project
from colsel_lint.code.state.combine import blend, flat, holds_data
from colsel_lint.code.state.heap import snapshot
from colsel_lint.code.state.journal import Call, Journal
from colsel_lint.code.state.rows import is_traced, was_read
from colsel_lint.code.state.traced_values import (
    Binding,
    Constant,
    Entries,
    Estimator,
    Function,
    Imported,
    Instance,
    Items,
    Namespace,
    Site,
    TracedStep,
    Value,
    literal,
    spelling,
    unknown,
)
from colsel_lint.libraries import look_up
from colsel_lint.libraries.packages import is_trusted

_BINDINGS: dict[str, Binding] = {
    "staticmethod": "static",
    "classmethod": "class",
    "property": "property",
    "cached_property": "property",
}


class Definitions(Imports):
    def __init__(self, project: Project, script: Path, journal: Journal, effort: Effort) -> None:
        super().__init__(project, script, journal, effort)
        self.active: list[ast.AST] = []  # the functions being followed
        self.defined: dict[ast.AST, Function] = {}  # to be followed at the end, if nothing calls them
        self.called: set[ast.AST] = set()

    def define_function(self, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
        frame = self.frame
        name = node.name if frame.name == MODULE else f"{frame.name}.{node.name}"
        function = Function(node=node, name=name, cell=frame.cell, scope=frame.scope)
        options = arguments.Parser()
        for decorator in node.decorator_list:
            decorator_name = _last_name(decorator.func if isinstance(decorator, ast.Call) else decorator)
            if decorator_name in ("setter", "deleter"):
                return
            function.binding = _BINDINGS.get(decorator_name, function.binding)
            if isinstance(decorator, ast.Call) and decorator_name in ("option", "argument"):  # of click
                arguments.declare(options, self._evaluated(decorator))
            elif isinstance(decorator, ast.Call) and decorator_name == "main" and node.args.args:
                function.defaults |= self._hydra_settings(node.args.args[0].arg, self._evaluated(decorator))
        if options.entries:
            arguments.parse(options, self.journal)
            function.defaults |= {str(name): value for name, value in options.entries.items()}
        self.bind(node.name, function)
        if frame.cell.path == self.script or frame.caller:  # the others are met when their own file is traced
            self.defined[node] = function

    def _evaluated(self, decorator: ast.Call) -> Call:
        call = self.new_call(self.site(decorator))
        call.args = [self.value(arg) for arg in decorator.args]
        call.keywords = {keyword.arg: self.value(keyword.value) for keyword in decorator.keywords if keyword.arg}
        return call

    def _hydra_settings(self, parameter: str, call: Call) -> dict[str, Value]:
        """The argument that `hydra.main` passes to the function."""
        if "config_name" not in call.keywords:
            return {}
        folder = spelling(call.arg(0, "config_path") or Constant(literal="."))
        name = spelling(call.keywords["config_name"]).removesuffix(".yaml")
        return {parameter: storage.as_value(self.journal.settings(f"{folder}/{name}.yaml"))}

    def define_class(self, node: ast.ClassDef) -> None:
        cls = Instance(name=node.name, is_class=True)
        for base in map(self.value, reversed(node.bases)):
            if isinstance(base, Instance):
                cls.inherited |= base.attributes
                cls.fields, cls.base = base.fields + cls.fields, base.base or cls.base
            elif isinstance(base, Imported) and (entry := look_up(base.path)):
                cls.base = Estimator(name=node.name, entry=entry, package=base.path.partition(".")[0])
        outer = self.frame
        with self.inside(Frame(outer.cell, Namespace(outer.scope), node.name, outer.caller)) as body:
            self.block(node.body)
        annotated = (each.target for each in node.body if isinstance(each, ast.AnnAssign))
        cls.fields += tuple(target.id for target in annotated if isinstance(target, ast.Name))
        cls.attributes = cls.inherited | body.scope.names
        for member in body.scope.names.values():
            if isinstance(member, Function) and member.scope is body.scope:
                member.scope, member.owner_class = outer.scope, cls  # methods do not see the names of their class
        self.bind(node.name, cls)

    def run(self, function: Function, call: Call) -> Value:
        """Follow a call of one of the user's functions."""
        node, project = function.node, self.effort.project
        self.called.add(node)
        if node in self.active or node in project.general_code or len(self.active) >= MAX_CALL_DEPTH:
            return self._not_entered(function, call)
        spent, events, changes = self.effort.spent, self._events(), self.journal.changes_to_data
        self.active.append(node)
        result = self._follow_call(function, call)
        self.active.pop()

        cost = self.effort.spent - spent
        if cost > COSTLY_CALL and self._events() == events:
            handles_data = self.journal.changes_to_data > changes or holds_data(result)
            if not handles_data or (cost > VERY_COSTLY_CALL and not flat(result).fits):
                project.general_code.add(node)
        return result

    def _events(self) -> tuple[int, int, int]:
        journal = self.journal
        return len(journal.scores), len(journal.disk.written), journal.traced_fits

    def _follow_call(self, function: Function, call: Call) -> Value:
        node, region = function.node, self.heap.enter()
        frame = Frame(function.cell, Namespace(function.scope), function.name, call.site, function, region)
        frame.is_script = not call.operands() and not function.bound
        with self.inside(frame):
            self._bind_arguments(function, call)
            if isinstance(node, ast.Lambda):
                self.return_(self.value(node.body))
            elif not self.block(node.body):
                self.return_(Constant())
        if len(frame.returns) > 1 or (frame.returns and frame.returns[0].state):
            self.heap.undo()
            with self.inside(frame):  # the fork lies in the file of the function
                result = self.merge(frame.returns, node)
        else:
            self.heap.keep()
            result = frame.returns[0].value if frame.returns else None
        if frame.yields:
            result = Items(items=frame.yields, exact=False)
        return result or Constant()

    def return_(self, value: Value) -> None:
        frame = self.frame
        if frame.region is None:
            return
        is_only_path = not frame.returns and self.heap.is_innermost(frame.region)
        state = {} if is_only_path else self.heap.capture(frame.region)
        state.pop(frame.scope, None)
        frame.returns.append(BlockEnd(state, value))

    def _not_entered(self, function: Function, call: Call) -> Value:
        """The result of a call that is recursive, too deep, or to general code. The last two lose the trace."""
        result = blend(call.operands())
        if function.node in self.effort.project.general_code:
            result = result if result.rows else unknown()
            is_lost = is_traced(result.rows)
        else:
            is_lost = function.node not in self.active  # the outer call of a recursion stands for the inner ones
            if is_lost:
                reason = f"{function.name} was not followed: it lies more than {MAX_CALL_DEPTH} calls deep"
                self.not_followed[reason] = None
        if is_lost:
            result.fits |= {(TracedStep(function.name, "lost", False, result.rows, call.site), None)}
        return result

    def _bind_arguments(self, function: Function, call: Call) -> None:
        parameters, names = function.node.args, self.frame.scope.names
        positional = [parameter.arg for parameter in parameters.posonlyargs + parameters.args]
        by_name = [parameter.arg for parameter in parameters.kwonlyargs]
        defaults = dict(zip(reversed(positional), reversed(parameters.defaults), strict=False))
        defaults |= {name: node for name, node in zip(by_name, parameters.kw_defaults, strict=True) if node}
        given = [*function.bound, *call.args]
        values = function.defaults | call.keywords | dict(zip(positional, given, strict=False))
        for name in positional + by_name:
            if name in values:
                names[name] = values[name]
            else:
                default = self.value(defaults[name]) if name in defaults else unknown()
                # Where not all arguments are known, one that defaults to None may well be given.
                names[name] = unknown() if "**" in call.keywords and literal(default) is None else default
        if parameters.vararg:
            names[parameters.vararg.arg] = Items(items=given[len(positional) :])
        if parameters.kwarg:
            rest = {... if key == "**" else key: value for key, value in call.keywords.items() if key not in names}
            names[parameters.kwarg.arg] = Entries(entries=dict(rest.items()))

    def instantiate(self, cls: Instance, call: Call) -> Instance:
        instance = Instance(name=cls.name, attributes=dict(cls.attributes), fields=cls.fields)
        if cls.base:
            instance.base = replace(estimators.build(cls.base.entry, call), name=cls.name, package=cls.base.package)
        elif has_method(cls, "fit") and has_method(cls, "predict"):
            instance.base = estimators.hand_written(cls.name)
        if not has_method(cls, "__init__"):
            instance.attributes |= dict(zip(cls.fields, call.args, strict=False)) | call.keywords
        for name, initialisation in (("__init__", call), ("__post_init__", call.with_args())):
            method = cls.attributes.get(name)
            if isinstance(method, Function):
                self.run(replace(method, bound=(instance,)), initialisation)
        return instance

    def attribute(self, owner: Instance, name: str, site: Site) -> Value:
        member = owner.attributes.get(name)
        if member is None and owner.base and owner.base.training:
            return members.attribute(owner.base, name, site, self.journal)
        if member is None:
            member = owner.attributes[name] = unknown()
        return self._bound(member, owner, site)

    def _bound(self, member: Value, owner: Instance, site: Site) -> Value:
        if not isinstance(member, Function) or member.owner_class is None or member.bound or member.binding == "static":
            return member
        if member.binding == "class":
            return replace(member, bound=(owner if owner.is_class else member.owner_class,))
        if owner.is_class:
            return member
        method = replace(member, bound=(owner,))
        return self.run(method, self.new_call(site)) if member.binding == "property" else method

    def call_method(self, owner: Instance, call: Call) -> Value:
        name, base = call.name, owner.base
        if name == "fit_transform" and not has_method(owner, name) and has_method(owner, "transform"):
            self.call_method(owner, replace(call, name="fit"))
            return self.call_method(owner, replace(call, name="transform", args=call.args[:1], keywords={}))
        if base and not owner.is_class and (name not in owner.attributes or name == "forward"):
            result = members.method(base, call)
            return owner if result is base else result
        result = self.apply(self.attribute(owner, name, call.site), call)
        if base is None or not estimators.is_hand_written(base) or not call.args or not flat(call.args[0]).rows:
            return result
        # The algorithm may be written by hand, with no library's model inside that could be followed.
        if name == "fit":
            estimators.learn(base, call.args[0], call.arg(1, "y"), call)
        elif name in members.PREDICTORS and not flat(result).prediction:
            return estimators.predict(base, call)
        return result

    def call_super(self, call: Call) -> Value:
        """`super().name(...)`"""
        function = self.frame.function
        owner = function.bound[0] if function and function.bound else None
        if not (function and function.owner_class and isinstance(owner, Instance)):
            return Value()
        if call.name in function.owner_class.inherited:
            return self.apply(self._bound(function.owner_class.inherited[call.name], owner, call.site), call)
        if owner.base and not estimators.is_hand_written(owner.base) and call.name != "__init__":
            result = members.method(owner.base, call)
            return owner if result is owner.base else result
        return Value()

    def call_with_unknowns(self, function: Function) -> None:
        """Follow a function that nothing calls. What it changes is undone, since it may never run."""
        call = self.new_call(Site(function.cell, function.node.lineno, function.node.col_offset, function.name))
        call.keywords["**"] = Value()
        self.heap.enter()
        if function.owner_class and function.binding != "static":
            owner = (
                snapshot(function.owner_class)
                if function.binding == "class"
                else self.instantiate(function.owner_class, call)
            )
            function = replace(function, bound=(owner,))
        # A framework that calls the function may hand it rows or models that other functions have prepared.
        if self._scores_unknown_rows(function, call) and _takes_arguments(function):
            framework = self.journal.frameworks.get(function.node) or self._unknown_decorator(function)
            if framework:
                self.journal.lost.append(TracedStep(f"{framework} into {function.name}", "lost", False, (), call.site))
        self.run_nodes(call.site)
        self.heap.undo()

    def _scores_unknown_rows(self, function: Function, call: Call) -> bool:
        """Follow the call, and say whether it scores rows or a model that it is not seen to read or fit."""
        journal = self.journal
        scores, predictions, metrics = len(journal.scores), len(journal.predictions), journal.untraced_metrics
        self.run(function, call)
        rows = [score.rows for score in journal.scores[scores:] if score.kind != "train"]
        rows += [prediction.training.rows for prediction in journal.predictions[predictions:]]
        return journal.untraced_metrics > metrics or not all(map(was_read, rows))

    def _unknown_decorator(self, function: Function) -> str | None:
        decorators = [] if isinstance(function.node, ast.Lambda) else function.node.decorator_list
        for decorator in decorators:
            named = decorator.func if isinstance(decorator, ast.Call) else decorator
            if _last_name(named) in _BINDINGS:
                continue
            with self.inside(Frame(function.cell, function.scope, function.name)):
                value = self.value(named)
            is_known_library = isinstance(value, Imported) and is_trusted(value.path.partition(".")[0])
            if not (is_known_library or isinstance(value, Function | Instance)):
                return f"@{_last_name(named)}"
        return None

    def run_nodes(self, site: Site) -> None:
        """Kedro calls the nodes that the code has defined, although the code itself does not."""
        was_called, self.journal.is_called = self.journal.is_called, True
        kedro.run_nodes(self.new_call(site))
        self.journal.is_called = was_called


def has_method(owner: Value, name: str) -> bool:
    return isinstance(owner, Instance) and isinstance(owner.attributes.get(name), Function)


def _takes_arguments(function: Function) -> bool:
    parameters = function.node.args
    return any((parameters.posonlyargs, parameters.args, parameters.kwonlyargs, parameters.vararg, parameters.kwarg))


def _last_name(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return node.attr
    return node.id if isinstance(node, ast.Name) else ""
