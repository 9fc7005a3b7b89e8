"""The table of a model's terms, as the result stores it."""

import math

from colsel_lint.models.information import ABSORBED
from colsel_lint.models.model import Model
from colsel_lint.result import TermSummary
from colsel_lint.words import listing


def summarise_terms(model: Model) -> tuple[TermSummary, ...]:
    """Where R's car::vif refuses a whole model for one aliased term, only the terms involved go without a VIF."""
    terms = model.given.terms
    if model.spare_rows < 0 or model.is_wholly_separated:
        why = "too few complete rows" if model.spare_rows < 0 else "the classes are separated, so there is no estimate"
        return tuple(TermSummary(term=term.name, vif=None, df=term.df, reason=why) for term in terms)
    reasons = _reasons(model)
    vifs = dict(model.gvifs)
    if len(model.design.absorbed) == 1:
        vifs[model.design.absorbed[0].name] = vifs.get(ABSORBED, 1.0)
    reasons = {name: "too large to store" for name, vif in vifs.items() if math.isinf(vif)} | reasons
    summaries = []
    for term in terms:
        vif = None if term.name in reasons else vifs.get(term.name)
        is_absorbed = model.terms[term.name] in model.design.absorbed
        otherwise = "absorbed with other fixed effects" if is_absorbed else "the fit has no information about it"
        reason = None if vif is not None else reasons.get(term.name, otherwise)
        summaries.append(TermSummary(term=term.name, vif=vif, df=term.df, reason=reason))
    return tuple(summaries)


def _reasons(model: Model) -> dict[str, str]:
    aliased = model.aliased
    tied_to: dict[str, list[str]] = {}
    for one in aliased:
        for partner in one.partners:
            tied_to.setdefault(partner.name, []).append(one.term.name)
    reasons = {name: f"infinite: it is in an exact relation with {listing(others)}" for name, others in tied_to.items()}
    for separation in model.separations:
        for term in separation.terms:
            if term.places:
                reasons[term.name] = "it predicts some rows perfectly, so it has no finite coefficient"
    return reasons | {one.term.name: f"{one.term.name} {one.reason()}" for one in aliased}
