"""What the user asked for, whether by options or by arguments."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from colsel_lint.result import FailOn, Purpose

Progress = Callable[[str, int, int], None]  # what is being done, steps done, steps in all (0 if unknown)


@dataclass(frozen=True, kw_only=True)
class Request:
    """`colsel_lint.check` documents the fields. Where one is set, it overrides the plan."""

    target: str | None = None
    purpose: Purpose | None = None
    exclude: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    keep: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    formula: str | None = None
    weights: str | None = None
    offset: str | None = None
    event: str | None = None
    force: tuple[str, ...] = ()
    positive: str | float | bool | None = None
    data: Any = None
    serving_data: Any = None
    no_data: bool = False
    read: Mapping[str, Any] = field(default_factory=dict)  # fields of ReadOptions
    max_rows: int | None = None
    scheduler: Any = None
    estimator: Any = None
    cv: Any = None
    groups: Any = None
    scoring: Any = None
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    fail_on: FailOn = "error"
    baseline: str | None = None
    measure: bool = False
    redact: bool = False
    seed: int = 0
    changed: bool = False  # the paths are changed files, as a commit hook passes them
    provenance: bool = True  # also give hashes, versions and the table of variables; only some formats show them
    progress: Progress | None = None
    drop_redundant: Callable[..., Any] | None = None  # builds that step for experiments; it lives above the engine
