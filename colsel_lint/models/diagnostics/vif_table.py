"""The table of a model's terms with their generalised VIFs, as the result stores it."""

import sys

from colsel_lint.models.model import Model
from colsel_lint.models.term_design import ABSORBED
from colsel_lint.result import TermSummary
from colsel_lint.words import listing


def summarise_terms(model: Model) -> tuple[TermSummary, ...]:
    """Where R's car::vif refuses a whole model for one aliased term, only the terms involved go without a VIF."""
    if model.design.residual_df < 0:
        return _without_vifs(model, "too few complete rows")
    if model.is_wholly_separated:
        return _without_vifs(model, "the classes are separated, so there is no estimate")
    vifs = dict(model.gvifs)
    if len(model.design.absorbed) == 1:
        vifs[model.design.absorbed[0].name] = vifs.get(ABSORBED, 1.0)
    reasons = _reasons_for_no_vif(model, vifs)
    summaries = []
    for term in model.original.terms:
        reason = reasons.get(term.name)
        vif = None if reason else vifs[term.name]
        summaries.append(TermSummary(term=term.name, vif=vif, df=term.df, reason=reason))
    return tuple(summaries)


def _without_vifs(model: Model, reason: str) -> tuple[TermSummary, ...]:
    return tuple(TermSummary(term=term.name, vif=None, df=term.df, reason=reason) for term in model.original.terms)


def _reasons_for_no_vif(model: Model, vifs: dict[str, float]) -> dict[str, str]:
    """By term. A later reason says more than an earlier one, and replaces it."""
    reasons = {}
    for term in model.design.terms:
        if term.name not in vifs and term.absorbed_cells is not None:
            reasons[term.name] = "absorbed with other fixed effects"
        elif term.name not in vifs:
            reasons[term.name] = "the fit has no information about it"
        elif vifs[term.name] >= sys.float_info.max:
            reasons[term.name] = "too large to store"
    aliased_with: dict[str, list[str]] = {}
    for aliased in model.aliased:
        for partner in aliased.partners:
            aliased_with.setdefault(partner.name, []).append(aliased.term.name)
    for name, others in aliased_with.items():
        reasons[name] = f"infinite: it is in an exact relation with {listing(others)}"
    for term in model.separated_terms:
        reasons[term.name] = "it predicts some rows perfectly, so it has no finite coefficient"
    for aliased in model.aliased:
        reasons[aliased.term.name] = f"{aliased.term.name} {aliased.reason()}"
    return reasons
