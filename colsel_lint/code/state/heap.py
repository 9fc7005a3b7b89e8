"""Gives each branch its own state, although values are changed in place.

A region is a stretch of code whose changes can be undone: an arm of an `if`, a pass of a loop, a call. It keeps the
earlier state of each older object that it changes. A branch runs, its changes are captured and undone, and the
captured states of all branches are then joined.
"""

from collections.abc import Callable
from dataclasses import fields
from functools import cache, reduce
from itertools import combinations
from typing import TypeVar

from colsel_lint.code.state.joining import MAX_NESTING, any_diverge, deeper, diverge, either, joined_names
from colsel_lint.code.state.traced_values import Entries, Estimator, Instance, Items, Namespace, Value, tick

Mutable = Value | Namespace
State = dict[Mutable, Mutable]  # for each object that was changed, a copy of it
V = TypeVar("V", bound=Value)
M = TypeVar("M", bound=Mutable)


class Region:
    def __init__(self) -> None:
        self.start = tick()
        self.before: State = {}


class Heap:
    def __init__(self) -> None:
        self._regions: list[Region] = []

    def change(self, thing: M) -> M:
        """Call this before changing a value or a scope."""
        if self._regions:
            region = self._regions[-1]
            if thing.created < region.start and thing not in region.before:
                region.before[thing] = snapshot(thing)
        return thing

    def enter(self) -> Region:
        self._regions.append(Region())
        return self._regions[-1]

    def is_innermost(self, region: Region) -> bool:
        return self._regions[-1] is region

    def capture(self, region: Region) -> State:
        """The present state of all that has changed since `region` began."""
        inside = self._regions[self._regions.index(region) :]
        return {thing: snapshot(thing) for each in inside for thing in each.before}

    def keep(self) -> None:
        """Leave the innermost region, and keep its changes."""
        region = self._regions.pop()
        if self._regions:
            outer = self._regions[-1]
            for thing, before in region.before.items():
                if thing.created < outer.start:
                    outer.before.setdefault(thing, before)

    def undo(self) -> None:
        """Leave the innermost region, and undo its changes."""
        for thing, before in self._regions.pop().before.items():
            _copy_into(thing, before)

    def join(self, states: list[State]) -> None:
        """Bring each object into a state that stands for all of these.

        A state lacks the objects that it did not change.
        """
        for thing in _changed(states):
            joined = reduce(_joined, [state.get(thing, thing) for state in states])
            _copy_into(self.change(thing), joined)


def states_diverge(states: list[State]) -> bool:
    for thing in _changed(states):
        versions = dict.fromkeys(state.get(thing, thing) for state in states)
        if any(_versions_diverge(a, b) for a, b in combinations(versions, 2)):
            return True
    return False


def _changed(states: list[State]) -> list[Mutable]:
    return list(dict.fromkeys(thing for state in states for thing in state))


def _versions_diverge(a: Mutable, b: Mutable) -> bool:
    if isinstance(a, Namespace) and isinstance(b, Namespace):
        return any_diverge(a.names, b.names)
    return isinstance(a, Value) and isinstance(b, Value) and diverge(a, b)


def _joined(a: Mutable, b: Mutable) -> Mutable:
    """Two states of one object as one."""
    result = snapshot(a)
    if isinstance(result, Namespace) and isinstance(b, Namespace):
        result.names = joined_names(result.names, b.names)
    elif isinstance(result, Instance) and isinstance(b, Instance):
        result.attributes = joined_names(result.attributes, b.attributes)
    elif isinstance(result, Estimator) and isinstance(b, Estimator):
        fitted = result if result.training else snapshot(b)
        fitted.choices = result.choices | b.choices
        return fitted
    elif isinstance(result, Value) and isinstance(b, Value):
        _copy_into(result, either(result, b))
    return result


def snapshot(thing: M) -> M:
    """A copy that later changes to `thing` do not reach."""
    copy = object.__new__(type(thing))
    for name in _field_names(type(thing)):
        part = getattr(thing, name)
        setattr(copy, name, part.copy() if type(part) in (dict, list) else part)
    copy.created = tick()
    return copy


def detached(value: V, depth: int = 0) -> V:
    """A deep copy, as after a trip through a file."""
    copy = snapshot(value)
    if depth > MAX_NESTING:
        return copy
    if isinstance(copy, Items):
        depth = deeper(depth, len(copy.items))
        copy.items = [detached(item, depth) for item in copy.items]
    elif isinstance(copy, Entries):
        depth = deeper(depth, len(copy.entries))
        copy.entries = {key: detached(entry, depth) for key, entry in copy.entries.items()}
    elif isinstance(copy, Instance) and not copy.is_class:
        depth = deeper(depth, len(copy.attributes))
        copy.attributes = {name: detached(member, depth) for name, member in copy.attributes.items()}
        copy.base = copy.base and snapshot(copy.base)
    elif isinstance(copy, Estimator):
        copy.parts = {name: snapshot(part) for name, part in copy.parts.items()}
    return copy


def _copy_into(thing: Mutable, state: Mutable) -> None:
    common = type(thing) if isinstance(state, type(thing)) else Value
    for name in _field_names(common):
        setattr(thing, name, getattr(state, name))


def _list_fields(kind: type) -> tuple[str, ...]:
    return tuple(field.name for field in fields(kind) if field.name != "created")


_field_names: Callable[[type], tuple[str, ...]] = cache(_list_fields)
