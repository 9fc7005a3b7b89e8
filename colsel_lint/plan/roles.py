"""What each column is for. Set by a plan, by options or by arguments of the API."""

from collections.abc import Mapping
from dataclasses import dataclass, field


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
        wanted = name not in self.exclude and (self.features is None or name in self.features)
        return "feature" if wanted else "excluded"
