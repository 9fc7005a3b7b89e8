"""Each column of a table in the result: its kind, its role, and its VIF or the reason why it has none."""

import math
from collections.abc import Mapping

from colsel_lint.collinearity.table_design import MOST_WIDTH, Design
from colsel_lint.plan.roles import Roles
from colsel_lint.relations.unusable_columns import Unfit
from colsel_lint.result import ColumnSummary
from colsel_lint.table.table import Table

# The kinds of unusable feature that are not identifiers, each with the reason that it has no VIF.
NO_ROW_LABELS = {
    "empty": "it is empty",
    "constant": "it is constant",
    "flag": "it is constant",
    "intercept": "it is the intercept",
    "text": "it is text",
}


def summarise_columns(
    table: Table, roles: Roles, unusable: Mapping[str, Unfit], design: Design, vifs: Mapping[str, float]
) -> tuple[ColumnSummary, ...]:
    finite = {name: vif for name, vif in vifs.items() if vif < math.inf}
    set_aside = {name: NO_ROW_LABELS.get(one.kind, "it labels the rows") for name, one in unusable.items()}
    set_aside |= design.set_aside

    def why_no_vif(name: str) -> str | None:
        if name in set_aside:
            return f"set aside: {set_aside[name]}"
        if vifs.get(name) == math.inf and design.is_solvable:
            return "infinite: it is in an exact relation"
        if design.is_solvable or roles.role_of(name) != "feature":
            return None
        if MOST_WIDTH <= design.width < table.rows:
            return f"more than {MOST_WIDTH:,} columns"
        return "too few complete rows for so many columns"

    return tuple(
        ColumnSummary(
            name=name,
            kind=column.kind,
            role=roles.role_of(name),
            missing=column.missing,
            vif=finite.get(name),
            vif_df=len(design.terms[name]) if name in finite else None,
            vif_reason=why_no_vif(name),
        )
        for name, column in table.columns.items()
    )
