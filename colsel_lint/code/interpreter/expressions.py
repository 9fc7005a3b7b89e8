"""Evaluates expressions to what is known about their values."""

import ast
import re
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import Any

from colsel_lint.code.interpreter import conditions
from colsel_lint.code.interpreter.calls import Calls
from colsel_lint.code.interpreter.context import BlockEnd
from colsel_lint.code.operations import (
    arguments,
    augmentation,
    containers,
    derived,
    frames,
    indexing,
    sampling,
    scoring,
    strings,
)
from colsel_lint.code.operations.estimators import holds_models
from colsel_lint.code.state.combine import blend, chosen, flat
from colsel_lint.code.state.fit_sets import mark_compared, names_only
from colsel_lint.code.state.loops import note_steps_of_one_file
from colsel_lint.code.state.traced_values import (
    MAX_ITEMS,
    Constant,
    Entries,
    Estimator,
    Function,
    Imported,
    Instance,
    Items,
    Names,
    Site,
    Value,
    is_text,
    labels,
    literal,
    tick,
)

FITS_PER_EXPRESSION = 200  # going through this many fits of a table takes as long as one expression
_GENERIC_CLASS = re.compile(r"\.[A-Z][a-z]\w*$")  # as in `DataFrame[Schema]`
ROW_INDEXERS = frozenset({"loc", "iloc", "ix", "at", "iat"})


class Expressions(Calls):
    @cached_property
    def _handlers(self) -> dict[type, Callable[[Any], Value]]:
        return {
            # What an imported module holds was typed before anything that the script shows.
            ast.Constant: lambda node: Constant(literal=node.value, time=0 if self.importing else tick()),
            ast.Attribute: lambda node: self.member_of(self.value(node.value), node.attr, self.site(node)),
            ast.Subscript: self._subscript,
            ast.Slice: self._slice,
            ast.Call: self.call,
            ast.Dict: self._dict,
            ast.JoinedStr: lambda node: strings.concatenated(self.values(node.values)),
            ast.FormattedValue: lambda node: self.value(node.value),
            ast.BinOp: self._binary,
            ast.UnaryOp: self._unary,
            ast.Compare: self._compare,
            ast.BoolOp: lambda node: conditions.joined(node.op, map(self.value, node.values)),
            ast.IfExp: self.conditional,
            ast.NamedExpr: self._named,
            ast.Lambda: self._lambda,
            ast.Await: lambda node: self.value(node.value),
            **dict.fromkeys((ast.List, ast.Tuple, ast.Set), self._sequence),
            **dict.fromkeys((ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp), self.comprehend),
        }

    def value(self, node: ast.expr) -> Value:
        effort = self.effort
        effort.spent += 1
        if effort.spent > effort.limit:
            effort.extend_or_stop(self.journal)
        if type(node) is ast.Name:  # two in five of all expressions
            return self.look_up_name(node.id)
        handler = self._handlers.get(type(node))
        if handler:
            result = handler(node)
            if result.fits and self.journal.loop:
                note_steps_of_one_file(result)
            return result
        return blend([self.value(child) for child in ast.iter_child_nodes(node) if isinstance(child, ast.expr)])

    def _sequence(self, node: ast.List | ast.Tuple | ast.Set) -> Items:
        result = Items()
        for element in node.elts[:MAX_ITEMS]:
            if isinstance(element, ast.Starred):
                items, exact = containers.elements(self.value(element.value))
                result.items += items[:MAX_ITEMS]
                result.exact &= exact
            else:
                result.items.append(self.value(element))
        return result

    def _lambda(self, node: ast.Lambda) -> Function:
        return Function(node=node, name=self.frame.name, cell=self.frame.cell, scope=self.frame.scope)

    def _named(self, node: ast.NamedExpr) -> Value:
        value = self.value(node.value)
        self.assign(node.target, value)
        return value

    def subscripted(self, node: ast.Subscript) -> tuple[Value, list[Value], bool]:
        """What is indexed, the key for each axis, and whether the first is sure to pick rows."""
        base, by_row = node.value, False
        if isinstance(base, ast.Attribute) and base.attr in ROW_INDEXERS:
            base, by_row = base.value, True
        owner = self.value(base)
        self.effort.spent += len(owner.fits) // FITS_PER_EXPRESSION
        axes = node.slice.elts if isinstance(node.slice, ast.Tuple) and node.slice.elts else [node.slice]
        return owner, [self.value(axis) for axis in axes], by_row

    def _subscript(self, node: ast.Subscript) -> Value:
        owner, keys, by_row = self.subscripted(node)
        if type(owner) is not Value and (item := self._item_of_object(owner, keys, node)):
            return item
        return indexing.index(flat(owner), keys, by_row, self.site(node), self.journal)

    def _item_of_object(self, owner: Value, keys: list[Value], node: ast.Subscript) -> Value | None:
        """None where the owner is indexed like a table."""
        if isinstance(owner, Imported) and owner.path == "sys.argv" and (words := self.journal.command_line()):
            owner = arguments.argv(words)
        if isinstance(owner, Imported) and not owner.rows and _GENERIC_CLASS.search(owner.path):
            return owner
        if isinstance(owner, Estimator):
            return owner.parts.get(literal(keys[0]), owner)
        if isinstance(owner, Instance) and "__getitem__" in owner.attributes:
            return self.call_method(owner, replace(self.new_call(self.site(node)), name="__getitem__", args=keys))
        if isinstance(owner, Imported) and owner.path.endswith((".c_", ".r_")):
            return sampling.joined(Items(items=keys), owner.path.endswith(".r_"), self.site(node), self.journal)
        if self.journal.over_models is False and not isinstance(node.slice, ast.Constant) and holds_models(owner):
            self.journal.over_models = True  # as in `for name in models: models[name]`
        if isinstance(owner, Entries) and literal(keys[0]) is ... and _holds_steps(owner):
            # A registry of steps, with the key not known: like an `if` with an arm for each.
            picked = self.merge([BlockEnd({}, entry) for entry in owner.entries.values()], node)
            return chosen(picked or Value(), owner, flat(keys[0]))
        return containers.item(owner, keys[0]) if isinstance(owner, Items | Entries) and len(keys) == 1 else None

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
                result.entries[...] = value
                result.choices |= value.choices
        return result

    def _binary(self, node: ast.BinOp) -> Value:
        left, right, site = self.value(node.left), self.value(node.right), self.site(node)
        if isinstance(node.op, ast.Mult) and (copies := sampling.repeated(left, site, self.journal)):
            return copies
        result = self.combine(left, node.op, right, site)
        if isinstance(node.op, ast.Sub):
            result.choices |= scoring.by_hand(left, right, site, self.journal)
        return result

    def combine(self, left: Value, operator: ast.operator, right: Value, site: Site) -> Value:
        match operator:
            case ast.Add() if isinstance(left, Items) and isinstance(right, Items):
                items, exact = (left.items + right.items)[:MAX_ITEMS], left.exact and right.exact
                return Items(choices=left.choices | right.choices, items=items, exact=exact)
            case ast.Add() if isinstance(left, Names) and isinstance(right, Items):
                return chosen(replace(left, absent=frozenset()), flat(right))
            case ast.Add() if (is_text(left) or is_text(right)) and not conditions.is_table(left, right):
                return strings.concatenated([left, right])
            case ast.Div() if is_text(left) or is_text(right):
                return strings.joined_path([left, right])
            case ast.Mod() if is_text(left):
                return strings.interpolated(left, right)
        result = frames.arithmetic(left, operator, right, site)
        if result.noise and result.rows:
            table = right if left.noise == result.noise else left
            return augmentation.with_noise(result, table, result.noise, site, self.journal)
        return result

    def _unary(self, node: ast.UnaryOp) -> Value:
        operand = self.value(node.operand)
        known = conditions.truth(operand) if isinstance(node.op, ast.Not) else None
        if known is not None:
            return Constant(literal=not known, choices=operand.choices)
        if isinstance(node.op, ast.USub) and isinstance(operand, Constant) and isinstance(operand.literal, int | float):
            return replace(operand, literal=-operand.literal)
        result = blend([operand])
        if isinstance(node.op, ast.USub) and not conditions.is_table(operand):
            return derived.Negative(result.rows, result.fits, result.choices, result.form, result.label)
        return result

    def _compare(self, node: ast.Compare) -> Value:
        left, right, *others = operands = [self.value(node.left), *self.values(node.comparators)]
        operator = node.ops[0]
        known = None if others else conditions.compared(operator, left, right)
        if known is not None:
            return Constant(literal=known)
        result = blend(operands)
        if result.prediction and isinstance(operator, ast.Gt | ast.GtE | ast.Lt | ast.LtE):
            result.prediction = scoring.with_cut_off(result.prediction, right if left.prediction else left)
        if not isinstance(operator, ast.Is | ast.IsNot):
            mark_compared(result)
        result.form, result.choices = "mask", names_only(result.choices)
        result.groups = labels([left]) if isinstance(operator, ast.Eq) else frozenset()
        result.finds_missing = left.finds_missing and literal(right) is True
        result.choices |= scoring.by_hand(left, right, self.site(node), self.journal)
        return result


def _holds_steps(entries: Entries) -> bool:
    return any(isinstance(entry, Function | Imported | Instance | Estimator) for entry in entries.entries.values())
