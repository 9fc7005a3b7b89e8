"""A mapping whose keys are the program's objects."""

import weakref
from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class IdentityMap(Generic[T]):
    """Compares keys by identity, so they need not be hashable, and does not keep them alive.

    A key that allows no weak reference is ignored, unless `allow_strong` lets the map keep it alive.
    """

    def __init__(self, allow_strong: bool = False) -> None:
        self._allow_strong = allow_strong
        self._items: dict[int, tuple[Callable[[], object], T]] = {}

    def get(self, key: object) -> T | None:
        reference, value = self._items.get(id(key), (None, None))
        return value if reference is not None and reference() is key else None

    def set(self, key: object, value: T) -> None:
        try:
            self._items[id(key)] = (weakref.ref(key), value)
        except TypeError:
            if self._allow_strong:
                self._items[id(key)] = (lambda: key, value)

    def discard(self, key: object) -> None:
        self._items.pop(id(key), None)
