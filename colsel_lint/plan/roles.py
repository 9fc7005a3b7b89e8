"""What each column is for. Set by a plan, by options or by arguments of the API."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

SINGLE_COLUMN_ROLES = ("target", "event", "weights", "offset", "group", "time")


@dataclass(frozen=True, kw_only=True)
class Roles:
    target: str | None = None
    features: tuple[str, ...] | None = None  # None: every column with no other role
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    formula: str | None = None  # as written
    weights: str | None = None
    offset: str | None = None
    event: str | None = None  # with a Cox model; the target is then the time
    strata: tuple[str, ...] = ()  # of a Cox model, from strata() in the formula
    force: tuple[str, ...] = ()  # no selection step may remove these
    positive: str | float | bool | None = None  # the class that F1 and the like score, as the user wrote it
    costs: Mapping[str, float] = field(default_factory=dict)

    def role_of(self, name: str) -> str:
        for role in SINGLE_COLUMN_ROLES:
            if name == getattr(self, role):
                return role
        if name in self.strata and name not in (self.features or ()):
            return "strata"
        return "feature" if (name in self._listed) == (self.features is not None) else "excluded"

    @cached_property
    def _listed(self) -> frozenset[str]:
        """The features if they are listed, or else the columns that are not features."""
        return frozenset(self.exclude) if self.features is None else frozenset(self.features) - set(self.exclude)
