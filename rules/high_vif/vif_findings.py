"""The messages, evidence and plots of findings on inflated columns."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.figures import Intervals, Series
from colsel_lint.result import Drop
from colsel_lint.words import count, listing, number

from .._shared.drop_advice import reads_effects
from .._shared.relation_findings import MOST_LISTED

if TYPE_CHECKING:
    from colsel_lint.collinearity.vif import Inflated, Inflation, Vif

MOST_DRAWN = 8  # a larger plot has no room for its labels
WELL_EXPLAINED = 0.75  # partners that explain less of a column's variance are only the main ones of many
USE_PENALTY = "A penalty such as ridge steadies the fit."


class VifFindings:
    """Words findings on the design without the columns in `left_out`, which other findings explain."""

    def __init__(self, audit: Audit, threshold: float, left_out: Collection[str]) -> None:
        self.audit, self.threshold, self._left_out = audit, threshold, left_out

    @cached_property
    def sharing_levels(self) -> set[str]:
        """The factors that share a level with another. The table of columns gives them an infinite VIF."""
        dependencies = self.audit.data.stored.dependencies(self._left_out)
        return {name for dependency in dependencies for name in dependency.columns}

    def columns_of(self, terms: Sequence[str]) -> list[str]:
        """The columns of these terms. A set of dummies is one term, and so is a column with its curves."""
        term_of = self.audit.data.term_of
        wanted = {term_of.get(name, name) for name in terms}
        members = sorted(name for name, term in term_of.items() if term in wanted)
        return [name for name in dict.fromkeys([*terms, *members]) if name not in self._left_out]

    def one_cause(self, cause: Inflated, may_drop: bool) -> Observation:
        """One inflated term with its partners, and the terms that are inflated only because of it."""
        vif = cause.vif
        without = [*self.audit.data.stored.bearing_on(vif, self._left_out, cause.partners), *cause.after]
        measure, explanation = _measure(vif), self._explanation(cause.partners, cause.explained)
        message = (
            f"{self._term_name(vif)} has {measure}{_without(without)}{self._if_shared([vif, *cause.relieved])}, "
            f"above {self.threshold:g}: it {explanation}, "
            f"which makes its standard error {number(vif.value**0.5, 2)} times as large"
        )
        if cause.relieved:
            message += f". It also inflates {_with_values(cause.relieved, 4)}"
        drawn = [vif, *cause.relieved][:MOST_DRAWN]
        involved = (vif.name, *cause.partners)
        seen = Observation(
            message=message,
            fix=f"The coefficients of {listing(involved)} cannot be interpreted separately. {USE_PENALTY}",
            columns=tuple(self.columns_of([*involved, *(one.name for one in drawn)])),
            size=vif.value,
            evidence=self._evidence(cause, without),
            figures=(self._figure(drawn),),
            at_most="error" if vif.is_strong else "note",
        )
        if may_drop and vif.is_strong:
            drop = Drop(vif.name, cause.partners, f"{measure}: it {explanation}")
            return replace(seen, fix="Or combine it with them.", drops=(drop,))
        if reads_effects(self.audit):
            fix = "Without an adjuster the effect may be confounded. Report the wide interval."
            return replace(seen, fix=fix, keeps=involved)
        return seen

    def as_list(self, inflation: Inflation, high: Sequence[Vif], further: bool = False) -> Observation:
        """All the `high` terms, highest first. They are `further` if some causes have had findings of their own."""
        data, top = self.audit.data, high[0]
        partners = {vif.name: inflation.partners(vif) for vif in high[:MOST_LISTED]}
        top_partners, top_explained = partners[top.name]
        without = data.stored.bearing_on(top, self._left_out, top_partners)
        if further:
            message = f"{count(len(high), 'further column')} with a VIF above {self.threshold:g}"
            message += " without those named before"
        else:
            message = f"{count(len(high), 'column')} with a VIF above {self.threshold:g}{_without(without)}"
        message += f"{self._if_shared(high)}: {_with_values(high, 6)}"
        if data.found.low_rank:
            block = data.found.low_rank[0]
            message += f". {len(block.columns)} columns are mixtures of only {count(block.rank, 'source')}"
        elif top_partners and top_partners[0] not in partners:  # the list alone would not show the cause
            message += f"; {top.name} {self._explanation(top_partners, top_explained)}"

        inflated: list[dict[str, Any]] = [{"column": vif.name, "vif": vif.value, "df": vif.df} for vif in high]
        named = [vif.name for vif in high]
        for entry, (names, explained) in zip(inflated, partners.values(), strict=False):
            entry |= {"partners": list(names), "explained_by_partners": explained}
            named += names
        return Observation(
            message=message,
            fix=f"Their coefficients cannot be interpreted separately. {USE_PENALTY}",
            columns=tuple(self.columns_of(named)),
            key="further" if further else "",
            size=top.value,
            evidence={
                "vif": top.value,
                "threshold": self.threshold,
                "rows": top.rows,
                "without": without,
                "inflated": inflated,
            },
            figures=(self._figure(high[:MOST_DRAWN]),),
            at_most="error" if any(vif.is_strong for vif in high) else "note",
        )

    def _term_name(self, vif: Vif) -> str:
        columns = self.columns_of([vif.name])
        return columns[0] if len(columns) == 1 else f"The term of {listing(columns, 4)}"

    def _explanation(self, partners: Sequence[str], explained: float) -> str:
        names = listing(self.columns_of(partners))
        if explained < WELL_EXPLAINED:
            return f"moves with many columns together, chiefly {names}"
        return f"moves with {names}"

    def _if_shared(self, vifs: Sequence[Vif]) -> str:
        return ", counting each shared level once" if any(vif.name in self.sharing_levels for vif in vifs) else ""

    def _evidence(self, cause: Inflated, without: list[str]) -> dict[str, Any]:
        vif = cause.vif
        return {
            "vif": vif.value,
            "df": vif.df,
            "worst_contrast": vif.worst if vif.df > 1 else None,
            "interval": list(vif.interval),
            "threshold": self.threshold,
            "rows": vif.rows,
            "partners": list(cause.partners),
            "explained_by_partners": cause.explained,
            "without": without,
            "condition_index": cause.condition_index,
            "variance_proportions": dict(cause.proportions),
        }

    def _figure(self, vifs: Sequence[Vif]) -> Intervals:
        lows, highs = zip(*(vif.interval for vif in vifs), strict=True)
        values = [vif.value for vif in vifs]
        return Intervals(
            caption="Columns past the line are inflated.",
            names=[vif.name for vif in vifs],
            series=[Series(label="VIF, with its 95% interval", values=values, low=lows, high=highs)],
            axis_label="variance inflation factor",
            log=True,
            reference=self.threshold,
            reference_label="threshold",
        )


def _measure(vif: Vif) -> str:
    if vif.df == 1:
        return f"VIF {number(vif.value)}"
    return f"VIF {number(vif.value)} on average over its {vif.df} contrasts ({number(vif.worst)} at worst)"


def _without(names: Sequence[str]) -> str:
    return f" without {listing(names, 3)}" if names else ""


def _with_values(vifs: Sequence[Vif], most: int) -> str:
    return listing([f"{vif.name} ({number(vif.value)})" for vif in vifs], most)
