"""Coefficients whose sign in the model is the opposite of their sign alone."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from colsel_lint.models.information import ABSORBED, centred
from colsel_lint.models.model import Coefficient, Model
from colsel_lint.models.terms import ModelTerm
from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.graphs import connected

MOST_PARTNERS = 3
LEAST_PARTNER_SHARE = 0.25  # of what the chief partner does to the coefficient


@dataclass(frozen=True)
class SignFlip:
    term: ModelTerm
    alone: Coefficient
    together: Coefficient
    partners: tuple[ModelTerm, ...]  # that account for most of the difference


def signed_terms(model: Model) -> dict[ModelTerm, Coefficient]:
    """The terms whose one coefficient has a sign that means something.

    That of a power, an interaction or one of their lower terms depends on where the zero of each column lies.
    """
    design, rank = model.design, model.rank
    tied = {rank.owners[member] for members in rank.basis.dependencies for member in members}
    related = design.with_higher_terms | {name for name, lower in design.lower_terms.items() if lower}
    single = {term.name for term in model.given.terms if len(term.places) == 1} - tied - related
    return {
        term: model.coefficients[term.places[0]]
        for term in design.terms
        if term.name in single and term.places and term.places[0] in model.coefficients
    }


def find_sign_flips(model: Model, t_alone: float, t_together: float) -> Iterator[SignFlip]:
    columns = centred(model.design, model.weights)
    scores = _null_residuals(model) @ columns
    for term, together in signed_terms(model).items():
        (place,) = term.places
        # The score of a column in the empty model has the sign of its coefficient alone, and needs no fit.
        if abs(together.t) < t_together or model.direction * scores[place] * together.value >= 0:
            continue
        alone = model.alone(place)
        if alone.value * together.value < 0 and abs(alone.t) >= t_alone:
            yield SignFlip(term, alone, together, _partners(model, columns, term, np.sign(alone.value)))


def _null_residuals(model: Model) -> Floats:
    assert model.outcome is not None
    constant = model.with_constant(np.empty((model.design.rows, 0)))
    if not constant.size:
        return model.outcome.expand(np.zeros(model.design.rows)).residuals
    return regression.fit(constant, model.outcome).expansion.residuals


def _partners(model: Model, columns: Floats, term: ModelTerm, sign_alone: float) -> tuple[ModelTerm, ...]:
    """Alone, a column is credited with each other coefficient times its covariance with that one's column."""
    own = sign_alone * model.weights * columns[:, term.places[0]]
    credited = own @ columns
    by_place = {place: credited[place] * coefficient.value for place, coefficient in model.coefficients.items()}
    # How a main effect and its powers and interactions divide their share depends on centring, so they count as one.
    design = model.design
    families = connected([name, *(one.name for one in lower)] for name, lower in design.lower_terms.items() if lower)
    heads = {name: family[0] for family in families for name in family}
    shares: dict[str, float] = defaultdict(float)
    members: dict[str, list[ModelTerm]] = defaultdict(list)
    for other in design.terms:
        head = heads.get(other.name, other.name) if other.places else ABSORBED
        shares[head] += sum(by_place.get(place, 0) for place in other.places)
        if not design.lower_terms[other.name]:
            members[head].append(other)
    if design.absorbed:
        shares[ABSORBED] = float(own @ model.predictor - sum(by_place.values()))
    del shares[term.name]
    chief = sorted(shares, key=lambda head: -shares[head])[:MOST_PARTNERS]
    named = [head for head in chief if shares[head] >= LEAST_PARTNER_SHARE * shares[chief[0]]] or chief[:1]
    return tuple(partner for head in named for partner in members[head] or design.absorbed)
