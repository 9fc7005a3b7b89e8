"""Units, such as customers, that are on both sides of a split although no group is declared."""

from __future__ import annotations

from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.plan.workflow import Evaluation
from colsel_lint.result import Location
from colsel_lint.words import count, fixed

from .procedure_findings import named, workflows

if TYPE_CHECKING:
    from colsel_lint.table.table import Table

LEAST_KNOWN_UNITS = 0.1  # of the test rows; below this, a few units were split by accident
LATER = 0.9  # of the test rows are after the last training row, if the split is by time


def random_split(audit: Audit) -> Evaluation | None:
    """The first reported score whose rows are split at random."""
    for workflow in workflows(audit):
        for evaluation in workflow.evaluations:
            if evaluation.reported and evaluation.split == "random" and evaluation.kind in ("cv", "test"):
                return evaluation
    return None


def place_of_test_data(audit: Audit) -> tuple[Location, ...]:
    return (audit.procedure.place("validation.test_data"),) if audit.procedure else ()


def shared_unit(audit: Audit) -> Observation | None:
    live, at_random = audit.procedure and audit.procedure.live, random_split(audit)
    has_group = audit.roles.group or (live and live.groups is not None)
    if has_group or audit.data.target is None or not (audit.test or at_random):
        return None
    import numpy as np

    from colsel_lint.leaks.target_search import target_table
    from colsel_lint.leaks.unit_columns import find_unit

    unit = find_unit(target_table(audit.data))
    if unit is None:
        return None
    training, test, name = audit.train or audit.data.table, audit.test, unit.column
    evidence = {"intraclass_correlation": unit.correlation}
    if test:
        known = int(np.isin(test.column(name), training.column(name)).sum()) if name in test.columns else 0
        if known < LEAST_KNOWN_UNITS * test.rows or _is_later(audit, training, test):
            return None
        split = f"{known:,} of the {count(test.rows, 'test row')} in {test.path} share their {name} with training rows"
        locations = place_of_test_data(audit)
        evidence |= {"rows": known, "share": known / test.rows}
    else:
        assert at_random
        split = f"{named(at_random)} puts rows with the same {name} on both sides"
        locations = (at_random.location,)
    return Observation(
        message=f"{split}, and the rows of one {name} have much the same {audit.roles.target} "
        f"(intraclass correlation {fixed(unit.correlation)})",
        fix=f"If the model will meet new values of {name}, name it as the group and keep each on one side.",
        columns=(name,),
        key="units",
        locations=locations,
        evidence=evidence,
        undecided=(name,) if name in audit.data.features else (),
        at_most="warning",
    )


def _is_later(audit: Audit, training: Table, test: Table) -> bool:
    columns = training.columns
    times = [name for name, column in columns.items() if column.kind == "date" or name == audit.roles.time]
    return any((test.sample[name] >= columns[name].high).mean() >= LATER for name in times if name in test.columns)
