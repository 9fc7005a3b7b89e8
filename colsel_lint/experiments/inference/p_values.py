"""The experiment on a plan's p-values: ordinary ones beside selection-adjusted ones, and the false-positive rate."""

from __future__ import annotations

from math import nan
from typing import Any

import numpy as np

from colsel_lint.experiments.inference import methods_section
from colsel_lint.experiments.inference.adjustment import SelectedModel
from colsel_lint.experiments.inference.coefficient_table import RATIOS, CoefficientTable, summary_of
from colsel_lint.experiments.inference.false_positives import shuffled_p_values
from colsel_lint.experiments.inference.split_tests import selection_shares
from colsel_lint.experiments.results import CannotMeasure, Measured, plain, with_notes
from colsel_lint.experiments.rows.permutation import describe_permutation
from colsel_lint.experiments.studies.from_plan import PlanStudy
from colsel_lint.experiments.studies.study import Study
from colsel_lint.figures import Figure, Intervals, Series
from colsel_lint.stats.selective import LEVEL
from colsel_lint.words import count, listing

MOST_DRAWN = 20  # coefficients, those with the smallest p-values
MOST_NOT_SELECTED = 50  # listed in the evidence, the most often selected first
FEWEST_FOR_PERCENTAGE = 20  # tests on shuffled targets; fewer are given as a count
LARGEST_DRAWN_LOG_RATIO = 30
_TESTS = (
    "whether a term's coefficients are zero in the unpenalised fit on the terms kept with it; "
    "a term can inherit the effect of a correlated one that was left out"
)


def p_values(study: Study) -> Measured:
    if not isinstance(study, PlanStudy):
        raise CannotMeasure("p-values are replayed for plans only")
    model = SelectedModel(study)
    family = model.outcome.family
    table = CoefficientTable(
        design=model.design,
        ordinary=model.ordinary,
        adjusted=model.adjusted.tests,
        labels=study.plan.inputs.labels,
        ratio=RATIOS.get(family),
        can_diverge=family != "gaussian",
        classes=study.data.labels if family == "multinomial" else (),
    )
    evidence: dict[str, Any] = table.evidence() | {"methods": _methods_section(model, table)}
    if not model.supervised_steps:
        return Measured(measured=with_notes(summary_of(evidence), model.study.simplifications), evidence=evidence)
    evidence |= _false_positives(model)
    _add_selection(evidence, model, table)
    evidence["method"] = _describe_methods(model)
    if model.adjusted.tests:
        evidence["tests"] = _TESTS
    if model.adjusted.reason:
        evidence["no_selective_p"] = model.adjusted.reason
    return Measured(
        measured=with_notes(_sentence(evidence), model.study.simplifications),
        evidence=evidence,
        figures=_figures(model, evidence["coefficients"]),
    )


def _false_positives(model: SelectedModel) -> dict[str, Any]:
    """What the user's own procedure reports when there is nothing to find."""
    runs = shuffled_p_values(model)
    significant = [p_value < LEVEL for run in runs for p_value in run]
    return {
        "false_positive_rate": plain(float(np.mean(significant))) if significant else None,
        "shuffles": len(runs),
        "columns_kept_on_shuffles": len(significant),
        "shuffle": describe_permutation(model.study.data),
    }


def _add_selection(evidence: dict[str, Any], model: SelectedModel, table: CoefficientTable) -> None:
    adjusted, forced = model.adjusted, model.design.forced
    shares = selection_shares(adjusted.splits)

    def share(name: str) -> float | None:
        return plain(shares.get(name, 0.0)) if adjusted.splits else None

    for row, name in zip(evidence["coefficients"], model.design.names, strict=True):
        is_forced = name.name in forced
        row |= {"forced": is_forced, "selected": 1.0 if is_forced else share(name.name)}
        row["test"] = adjusted.methods.get(name.name)
    candidates = model.selection.candidates or model.design
    others = [name for name in candidates.names if name.name not in model.kept]
    others.sort(key=lambda name: -shares.get(name.name, 0.0))
    evidence["not_selected"] = [
        {"term": table.shown(name), "selected": share(name.name)} for name in others[:MOST_NOT_SELECTED]
    ]
    evidence["half_samples"] = len(adjusted.splits)


def _describe_methods(model: SelectedModel) -> str | None:
    is_exact = model.outcome.family == "gaussian"
    names = {
        "conditional": "exact conditional test" if is_exact else "conditional test",
        "splits": f"{len(model.adjusted.splits)} sample splits with {model.dependence.describe_errors()}",
        "full model": "forced terms beside all candidates",
    }
    used = set(model.adjusted.methods.values())
    return "; ".join(name for method, name in names.items() if method in used) or None


def _methods_section(model: SelectedModel, table: CoefficientTable) -> list[str]:
    outcome, adjusted, data = model.outcome, model.adjusted, model.study.data
    event_label = data.labels[1] if data.classes == 2 else None
    first = methods_section.declared_model_sentence(model.study.roles, outcome, event_label)
    if not model.supervised_steps:
        return [
            first,
            methods_section.fixed_terms_sentence([table.shown(name) for name in model.design.names]),
            methods_section.ordinary_tests_sentence(methods_section.errors_of(outcome)),
        ]
    terms_by_method: dict[str, list[str]] = {}
    for name in model.design.names:
        if name.name in adjusted.methods:
            terms_by_method.setdefault(adjusted.methods[name.name], []).append(table.shown(name))
    candidates = model.selection.candidates
    return [
        first,
        methods_section.selection_sentence(
            model.supervised_steps,
            len(candidates.names) if candidates else None,
            len(model.design.names),
            model.design.forced,
        ),
        methods_section.tests_sentence(terms_by_method, len(adjusted.splits), model.dependence.describe_errors()),
    ]


def _sentence(evidence: dict[str, Any]) -> str:
    tested = [row for row in evidence["coefficients"] if row["naive_p"] is not None]
    significant = sum(row["naive_p"] < LEVEL for row in tested)
    parts = [f"{significant} of {count(len(tested), 'kept term')} with an ordinary p < {LEVEL}"]
    if evidence["method"]:
        still_significant = sum(row["selective_p"] is not None and row["selective_p"] < LEVEL for row in tested)
        parts[0] += f", and {still_significant or 'none'} after adjusting for the selection ({evidence['method']})"
    if reason := evidence.get("no_selective_p"):
        lacking = [row["term"] for row in tested if row["selective_p"] is None]
        which = f" for {listing(lacking, most=3)}" if evidence["method"] else ""
        parts.append(f"no valid p-values{which}, since {reason}")
    if untested := [row["term"] for row in evidence["coefficients"] if row["naive_p"] is None]:
        parts.append(f"no coefficient for {listing(untested, most=3)}")
    rate, selected = evidence["false_positive_rate"], evidence["columns_kept_on_shuffles"]
    if selected:
        share = f"{rate:.0%} of" if selected >= FEWEST_FOR_PERCENTAGE else f"{round(rate * selected)} of {selected}"
        parts.append(f"on shuffled targets, {share} selected terms get p < {LEVEL}")
    elif evidence["shuffles"]:
        parts.append(f"on {evidence['shuffles']} shuffled targets, no term was selected")
    return "; ".join(parts)


def _figures(model: SelectedModel, rows: list[dict[str, Any]]) -> tuple[Figure, ...]:
    """Each coefficient in the units of the table."""
    lines = [(row["term"], row) for row in rows]
    lines += [(_level_name(row, level), level) for row in rows for level in row.get("levels", ())]
    drawn = [(name, row) for name, row in lines if row.get("estimate") is not None and row["selective_p"] is not None]
    drawn = sorted(drawn, key=lambda line: line[1]["naive_p"])[:MOST_DRAWN]
    if not drawn:
        return ()
    ratio = RATIOS.get(model.outcome.family)

    def series(label: str, kind: str) -> Series:
        points = np.array([[row["estimate"], row[f"{kind}_low"], row[f"{kind}_high"]] for _, row in drawn], dtype=float)
        points[np.isnan(points).any(axis=1)] = nan
        if ratio:
            points = np.exp(points.clip(-LARGEST_DRAWN_LOG_RATIO, LARGEST_DRAWN_LOG_RATIO))
        values, low, high = points.T.tolist()
        return Series(label=label, values=values, low=low, high=high)

    caption = (
        f"{(ratio or 'coefficient').capitalize()}s with 95% intervals, "
        "for one unit of a number or against the reference level of a category."
    )
    if any(row["selective_low"] is None for _, row in drawn):
        caption += " Where the adjusted interval is missing, it has no finite limits."
    figure = Intervals(
        caption=caption,
        names=[name for name, _ in drawn],
        series=(series("ordinary", "naive"), series("adjusted for the selection", "selective")),
        axis_label=ratio or "coefficient",
        log=bool(ratio),
        reference=1.0 if ratio else 0.0,
    )
    return (figure,)


def _level_name(row: dict[str, Any], level: dict[str, Any]) -> str:
    return ": ".join(filter(None, (row["term"], level["level"], level.get("class"))))
