"""The findings of `exact-collinearity` and `high-vif` on a model's design, term by term."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.rule import Inapplicable, Observation, Reading, Skipped
from colsel_lint.figures import Intervals, Series
from colsel_lint.result import WEIGHT, Drop, Severity
from colsel_lint.words import count, listing, number

from .drop_advice import may_stand_in, reads_effects, relied_on
from .model_terms import can_go, code_of, columns_of, on_sample
from .relation_findings import MOST_APART, REDUNDANCY_RULES, accounted_for, already_said

if TYPE_CHECKING:
    from colsel_lint.collinearity.vif import Inflated, Vif
    from colsel_lint.models.aliasing import Aliased
    from colsel_lint.models.inflation import TermInflation

MOST_DRAWN = 8


def inestimable_terms(audit: Audit) -> Iterator[Observation]:
    """One finding for the terms that have the same reason."""
    model = audit.model
    if model.spare_rows < 0:
        raise Skipped("the model has more coefficients than complete rows")
    by_reason: dict[str, list[Aliased]] = {}
    for one in model.aliased:
        columns = columns_of([one.term, *one.partners])
        is_dropped = any(name in audit.drops for name in columns)
        if not is_dropped and not already_said(audit, columns, (*REDUNDANCY_RULES, "constant-column")):
            by_reason.setdefault(one.reason(), []).append(one)
    groups = list(by_reason.values())
    for group in groups[:MOST_APART]:
        yield on_sample(model, _inestimable(audit, group))
    if rest := [one.term for group in groups[MOST_APART:] for one in group]:
        further = Observation(
            message=f"{count(len(rest), 'further term')} cannot be estimated: {listing([term.name for term in rest])}",
            fix="The table of terms gives the reason for each.",
            columns=columns_of(rest),
            key="further terms",
        )
        yield on_sample(model, further)


def _inestimable(audit: Audit, group: Sequence[Aliased]) -> Observation:
    model, first = audit.model, group[0]
    terms = [one.term for one in group]
    names, lost = listing([term.name for term in terms]), sum(one.lost for one in group)
    owner = "its" if len(group) == 1 else "their"
    is_whole = all(one.is_whole for one in group)
    if not is_whole:
        coefficients = f"{lost:,} of {owner} {sum(term.df for term in terms):,} coefficients"
    else:
        coefficients = f"{owner} coefficient" if lost == 1 else f"{owner} coefficients"
    kept = columns_of(first.partners)
    may_drop = is_whole and all(may_stand_in(audit, name) for name in kept)
    free = [term.column for term in terms if term.column and can_go(model, term.column)] if may_drop else []
    drops = tuple(Drop(name, kept, f"it {first.reason()}") for name in free if name not in relied_on(audit))
    return Observation(
        message=f"{names} {first.reason(plural=len(group) > 1)}, so {coefficients} cannot be estimated",
        fix=_how_to_estimate(first, names, is_whole),
        columns=columns_of([*terms, *first.partners]),
        key=" + ".join(sorted(term.name for term in terms if not term.column)),
        evidence={
            "terms": [term.name for term in terms],
            "partners": [term.name for term in first.partners],
            "cause": first.cause,
            "coefficients_lost": lost,
            "rows": model.design.rows,
        },
        # A term that only repeats itself leaves the meaning of the other coefficients alone.
        at_most="warning" if first.cause in ("sparse", "intercept") else "error",
        drops=drops,
    )


def _how_to_estimate(aliased: Aliased, names: str, is_whole: bool) -> str:
    if aliased.cause == "intercept":
        return 'Give cr() and cc() constraints="center", and leave include_intercept out of bs().'
    if not is_whole:
        return f"Merge levels, or simplify {names}. The software's choice of which coefficients to print is arbitrary."
    fix = f"Leave {names} out of the model: the fitted values stay the same."
    if aliased.cause == "within":
        fix += f" An effect of {names} can only be estimated without {aliased.partners[0].name}."
    return fix


def inflated_terms(audit: Audit, threshold: float) -> Iterator[Observation | Reading]:
    """To predict, all inflated terms are one finding. To interpret, each cause is one."""
    from colsel_lint.models.inflation import TermInflation

    model, data = audit.model, audit.data
    if len(model.design.terms) < 2:
        raise Inapplicable("the model has one term")
    if model.spare_rows < 1:
        raise Skipped("too few complete rows for so many coefficients")
    # Other findings have said what these columns follow from, or that a code for missing values ties them.
    accounted = (accounted_for(audit) | data.inflated_by_codes(threshold)) - model.encodings.keys() | audit.drops.keys()
    without = [term.name for term in model.design.terms if term.places and term.column in accounted]
    inflation = TermInflation(model, without, data.term_of, threshold)
    high = inflation.inflated()
    if not high:
        yield Reading("highest VIF beyond chance", inflation.highest_beyond_chance(), threshold)
        return
    yield Reading("highest VIF", high[0].value, threshold)
    is_interpreted = audit.purpose == "interpret"
    listed = _as_list(audit, inflation, high, threshold, further=False)
    causes = list(islice(inflation.causes(), MOST_APART if is_interpreted else 1))
    rest = inflation.inflated()
    # A forgotten intercept inflates every term that lies far from zero, and is one cause.
    if causes and all(inflation.is_due_to_origin(vif) for vif in high):
        causes, rest = causes[:1], []
    if rest and not is_interpreted:
        yield listed
        return
    for cause in causes:
        yield _one_cause(audit, inflation, cause, threshold, without)
    if rest:
        yield _as_list(audit, inflation, rest, threshold, further=True)


def _one_cause(
    audit: Audit, inflation: TermInflation, cause: Inflated, threshold: float, without: Sequence[str]
) -> Observation:
    vif, model = cause.vif, audit.model
    own, partners = inflation.members([vif.name]), inflation.members(cause.partners)
    names, partner_names = listing([term.name for term in own], 4), listing([term.name for term in partners])
    subject = names if len(own) == 1 else f"the term of {names}"
    if encoding := model.encodings.get(own[0].column or ""):
        subject = code_of(names, encoding)
    message = f"{subject} has VIF {number(vif.value)}"
    if vif.df > 1:
        message += f" on average over its {vif.df} contrasts ({number(vif.worst)} at worst)"
    message += f"{_how_measured(audit, inflation, vif, [*without, *cause.after])}, above {threshold:g}"
    is_due_to_origin = inflation.is_due_to_origin(vif)
    if is_due_to_origin:
        message += f": the model has no intercept, and both it and {partner_names} lie far from zero"
    else:
        message += f": it moves with {partner_names}"
    message += f", which makes its standard error {number(vif.value**0.5, 2)} times as large"
    if cause.relieved:
        message += f". It also inflates {_with_values(cause.relieved, 4)}"
    together = listing([term.name for term in (*own, *partners)])
    fix = f"The coefficients of {together} cannot be interpreted separately. Test them together."
    keeps: tuple[str, ...] = ()
    if is_due_to_origin:
        fix = "Add an intercept, unless the model must pass through zero or its columns are the shares of a mixture."
    elif audit.purpose != "interpret":
        fix = f"The coefficients of {together} are unstable. A penalty such as ridge steadies the fit."
    elif reads_effects(audit) or any(term.df > len(term.places) for term in partners):
        fix = "Without an adjuster the effect may be confounded. Report the wide interval."
        keeps = columns_of([*own, *partners])
    shown = [vif, *cause.relieved[: MOST_DRAWN - 1]]
    named = [*own, *partners, *inflation.members([one.name for one in shown])]
    return Observation(
        message=message,
        fix=fix,
        keeps=keeps,
        columns=columns_of(named),
        key="" if own[0].column else vif.name,
        size=vif.value,
        evidence={
            "term": vif.name,
            "vif": vif.value,
            "df": vif.df,
            "worst_contrast": vif.worst,
            "threshold": threshold,
            "rows": model.design.rows,
            "partners": [term.name for term in partners],
            "explained_by_partners": cause.explained,
            "without": [*without, *cause.after],
        },
        figures=(_figure(shown, threshold),),
        at_most=_at_most(inflation, vif),
    )


def _as_list(
    audit: Audit, inflation: TermInflation, high: Sequence[Vif], threshold: float, further: bool
) -> Observation:
    partners = {vif.name: inflation.members(inflation.partners(vif)) for vif in high[:MOST_DRAWN]}
    message = f"{count(len(high), 'further term' if further else 'term')} with a VIF above {threshold:g}"
    if further:
        message += " without those named before"
    named = [*inflation.members([vif.name for vif in high]), *(term for terms in partners.values() for term in terms)]
    inflated = [
        {"term": vif.name, "vif": vif.value, "df": vif.df, "partners": [one.name for one in partners.get(vif.name, ())]}
        for vif in high
    ]
    return Observation(
        message=f"{message}: {_with_values(high, 6)}",
        fix="Their coefficients cannot be interpreted separately. A penalty such as ridge steadies the fit.",
        columns=columns_of(named),
        key="further" if further else "",
        size=high[0].value,
        evidence={"vif": high[0].value, "threshold": threshold, "rows": audit.model.design.rows, "inflated": inflated},
        figures=(_figure(high[:MOST_DRAWN], threshold),),
        at_most=max((_at_most(inflation, vif) for vif in high), key=WEIGHT.__getitem__),
    )


def _at_most(inflation: TermInflation, vif: Vif) -> Severity:
    if not vif.is_strong:
        return "note"
    return "warning" if inflation.is_due_to_origin(vif) else "error"


def _how_measured(audit: Audit, inflation: TermInflation, vif: Vif, without: Sequence[str]) -> str:
    """Says why the value differs from those in the table of columns and in the table of terms, where it does."""
    model, words = audit.model, ""
    if inflation.is_at_estimate and not model.is_linear:
        words = f" in the {model.name}"
    elif model.weights.min() < model.weights.max():
        words = " with the weights"
    listed = model.gvifs.get(vif.name)
    if listed is not None and number(listed ** (1 / vif.df)) == number(vif.value):
        return words
    if without:
        return f"{words} without {listing(without, 3)}"
    if model.design.lower_terms[vif.name]:
        return f"{words} apart from its own lower terms"
    if model.design.with_higher_terms:
        return f"{words} before any power or interaction is added"
    return words


def _with_values(vifs: Sequence[Vif], most: int) -> str:
    return listing([f"{vif.name} ({number(vif.value)})" for vif in vifs], most)


def _figure(vifs: Sequence[Vif], threshold: float) -> Intervals:
    return Intervals(
        caption="Terms past the line are inflated. Inflation by a term's own powers and interactions is left out.",
        names=[vif.name for vif in vifs],
        series=[Series(label="VIF", values=[vif.value for vif in vifs])],
        axis_label="variance inflation factor",
        log=True,
        reference=threshold,
        reference_label="threshold",
    )
