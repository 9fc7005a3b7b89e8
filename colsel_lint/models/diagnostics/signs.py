"""Coefficients whose sign in the model is the opposite of their sign in a model of their term alone."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from colsel_lint.models.information import centred
from colsel_lint.models.model import Coefficient, Model
from colsel_lint.models.term_design import ABSORBED, ModelTerm, TermDesign
from colsel_lint.stats import regression
from colsel_lint.stats.arrays import Floats
from colsel_lint.stats.graphs import connected

MOST_PARTNERS = 3
LEAST_PARTNER_SHARE = 0.25  # of the bias that the chief partner causes


class SignFlip(NamedTuple):
    term: ModelTerm
    univariable: Coefficient
    multivariable: Coefficient
    partners: tuple[ModelTerm, ...]  # the terms that account for most of the difference


def signed_terms(model: Model) -> dict[ModelTerm, Coefficient]:
    """The terms that have one coefficient, whose sign means something.

    That of a power, an interaction or one of their lower terms depends on where the zero of each column lies. That of a
    term in an exact relation is arbitrary.
    """
    rank = model.rank
    in_exact_relation = {rank.owners[member] for members in rank.basis.dependencies for member in members}
    single = {term.name for term in model.original.terms if len(term.positions) == 1}
    names = single - in_exact_relation - model.design.hierarchical
    terms = [term for term in model.design.terms if term.name in names and term.positions]
    return {term: model.coefficients[term.positions[0]] for term in terms if term.positions[0] in model.coefficients}


def find_sign_flips(model: Model, t_alone: float, t_together: float) -> Iterator[SignFlip]:
    """Both coefficients must be so many standard errors from zero."""
    x = centred(model.design, model.weights)
    # A column's score in the null model has the sign of its univariable coefficient, and needs no fit of its own.
    scores = model.link_direction * _null_residuals(model) @ x
    for term, multivariable in signed_terms(model).items():
        (position,) = term.positions
        if abs(multivariable.t) < t_together or scores[position] * multivariable.value >= 0:
            continue
        univariable = model.univariable(position)
        if univariable.value * multivariable.value < 0 and abs(univariable.t) >= t_alone:
            partners = _partners(model, x, term, np.sign(univariable.value))
            yield SignFlip(term, univariable, multivariable, partners)


def _null_residuals(model: Model) -> Floats:
    assert model.outcome is not None
    constant = model.with_constant(np.empty((model.design.rows, 0)))
    if not constant.size:
        return model.outcome.likelihood(np.zeros(model.design.rows)).residuals
    return regression.fit(constant, model.outcome).likelihood.residuals


def _partners(model: Model, x: Floats, term: ModelTerm, univariable_sign: float) -> tuple[ModelTerm, ...]:
    """The terms whose omission biases the coefficient most towards its univariable sign.

    By the formula for omitted-variable bias, each other column adds its coefficient times its covariance with this one.
    """
    design = model.design
    own = univariable_sign * model.weights * x[:, term.positions[0]]
    covariances = own @ x
    bias_by_column = {position: covariances[position] * one.value for position, one in model.coefficients.items()}

    biases: dict[str, float] = defaultdict(float)
    main_effects: dict[str, list[ModelTerm]] = defaultdict(list)
    for other, group in _hierarchies(design).items():
        biases[group] += sum(bias_by_column.get(position, 0) for position in other.positions)
        if not design.lower_terms[other.name]:
            main_effects[group].append(other)
    if design.absorbed:
        biases[ABSORBED] = float(own @ model.predictor - sum(bias_by_column.values()))
    del biases[term.name]

    chief, *others = sorted(biases, key=lambda group: -biases[group])[:MOST_PARTNERS]
    named = [chief, *(group for group in others if biases[group] >= LEAST_PARTNER_SHARE * biases[chief])]
    return tuple(partner for group in named for partner in main_effects[group] or design.absorbed)


def _hierarchies(design: TermDesign) -> dict[ModelTerm, str]:
    """A name for each term, which a main effect shares with its powers and interactions.

    How those divide a bias among themselves depends on centring, so they count as one.
    """
    links = ([name, *(term.name for term in lower)] for name, lower in design.lower_terms.items() if lower)
    group_of = {name: group[0] for group in connected(links) for name in group}
    return {term: group_of.get(term.name, term.name) if term.positions else ABSORBED for term in design.terms}
