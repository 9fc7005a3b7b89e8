"""What every finding of `target-leak` shares: how far it holds, and what becomes of its columns."""

from collections.abc import Sequence
from dataclasses import replace

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Observation
from colsel_lint.leaks.agreement import Agreement
from colsel_lint.leaks.target_table import TargetTable
from colsel_lint.result import Drop
from colsel_lint.words import count, listing

STATISTICS = {
    "mean": "mean",
    "sum": "sum",
    "min": "minimum",
    "max": "maximum",
    "std": "standard deviation",
    "var": "variance",
    "median": "median",
    "range": "range",
}


def exclude(names: Sequence[str]) -> str:
    if len(names) > 1:
        return f"Exclude whichever of {listing(names)} is not known when the model is used."
    return f"Exclude {names[0]}, unless it is known when the model is used."


def class_label(audit: Audit, target: TargetTable, level: float) -> str:
    return audit.labels.value(target.name, target.stored(target.name, level))


def with_advice(audit: Audit, observation: Observation, each_alone: Sequence[str] = ()) -> Observation:
    """A column that is an error by itself is dropped. One that leaks only with others, or may not, needs a decision.

    `each_alone` are those of several columns that would each be an error without the others.
    """
    if observation.at_most == "note":
        return observation
    features = [name for name in observation.columns if name != audit.roles.target]
    alone = features if len(features) == 1 else each_alone
    dropped = [name for name in alone if name not in audit.roles.keep] if observation.at_most == "error" else []
    return replace(
        observation,
        drops=tuple(Drop(name, (), "it gives the target away") for name in dropped),
        undecided=tuple(name for name in features if name not in dropped),
    )


def extent(audit: Audit, rows: int, failing: int) -> str:
    """'on all 4,560 rows', or on how many of those that could be checked."""
    checked = count(rows, "row")
    if rows not in (audit.data.table.rows, audit.data.table.total_rows):
        checked += " that can be checked"
    return f"on {rows - failing:,} of {checked}" if failing else f"on all {checked}"


def agreement_words(audit: Audit, feature: str, formula: str, agreement: Agreement) -> str:
    failing = int(agreement.fails.sum())
    rescaled = ", after a change of scale," if agreement.is_rescaled else ""
    rounded = " to rounding," if agreement.is_rounded else ""
    return f"{feature} is{rescaled} {formula},{rounded} {extent(audit, int(agreement.holds.sum()) + failing, failing)}"


def agreement_evidence(agreement: Agreement) -> dict[str, object]:
    failing = int(agreement.fails.sum())
    rows = int(agreement.holds.sum()) + failing
    evidence: dict[str, object] = {"rows": rows, "failing": failing, "share": 1 - failing / rows}
    if agreement.is_rescaled:
        evidence |= {"scale": float(f"{agreement.scale:.6g}"), "offset": float(f"{agreement.offset:.6g}")}
    return evidence
