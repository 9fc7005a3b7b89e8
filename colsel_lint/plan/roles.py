"""What each column is for. Set by a plan, by options or by arguments of the API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property


@dataclass(frozen=True, kw_only=True)
class Roles:
    target: str | None = None
    features: tuple[str, ...] | None = None  # None: every column with no other role
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    costs: Mapping[str, float] = field(default_factory=dict)

    def role_of(self, name: str) -> str:
        for role, column in (("target", self.target), ("group", self.group), ("time", self.time)):
            if name == column:
                return role
        return "feature" if (name in self._listed) == (self.features is not None) else "excluded"

    @cached_property
    def _listed(self) -> frozenset[str]:
        """The features if they are listed, or else the columns that are not features."""
        return frozenset(self.exclude) if self.features is None else frozenset(self.features) - set(self.exclude)
