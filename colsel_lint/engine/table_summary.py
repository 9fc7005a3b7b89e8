"""A table's entry in the result: its columns, with what the rules measured and advised."""

from collections import defaultdict
from dataclasses import replace
from typing import Any

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import target_direction, with_terms
from colsel_lint.engine.json_values import json_value
from colsel_lint.result import TableSummary


def summarise_table(audit: Audit, in_depth: bool) -> TableSummary:
    """`in_depth` adds what no rule needs and only the JSON and the report show."""
    summary = with_terms(audit, audit.data.summary(audit.path, audit.drops))
    measured: dict[str, dict[str, Any]] = defaultdict(dict)
    for reading in audit.by_column:
        for name, value in reading.values.items():
            measured[name][reading.name] = json_value(value)
    if in_depth and audit.roles.target:
        for name, values in _associations(audit, audit.roles.target).items():
            measured[name] |= values
    overview = audit.data.correlation_overview() if in_depth else None
    dropped = {drop.column for drop in summary.drops}
    return replace(
        summary,
        columns=tuple(replace(one, **measured[one.name]) if one.name in measured else one for one in summary.columns),
        undecided=tuple(one for one in audit.undecided.values() if one.column not in dropped),
        figures=(overview,) if overview else (),
    )


def _associations(audit: Audit, target: str) -> dict[str, dict[str, Any]]:
    """Each feature's association with the target by itself, as fields of `ColumnSummary`."""
    from colsel_lint.leaks.target_association import association_with_target

    direction = target_direction(audit)
    caveat = " with the time, ignoring censoring" if audit.roles.event else ""
    return {
        name: {
            "strength": json_value(association.value),
            "strength_measure": association.measure + caveat,
            "sign": association.sign and association.sign * direction,
        }
        for name, association in association_with_target(audit.data.decoded, target, audit.data.usable).items()
    }
