"""The table of coefficients of a model whose terms were not selected, such as a plan's formula."""

from collections.abc import Iterator, Sequence
from math import inf

import numpy as np
from scipy.special import chdtrc

from colsel_lint.experiments.inference import methods_section
from colsel_lint.experiments.inference.coefficient_table import RATIOS, CoefficientTable, summary_of
from colsel_lint.experiments.inference.named_terms import Key, NamedTerms, keys_of
from colsel_lint.experiments.inference.ordinary import Estimates, ordinary_tests
from colsel_lint.experiments.results import CannotMeasure, Measured, with_notes
from colsel_lint.models.model import Model
from colsel_lint.models.term_design import TermDesign
from colsel_lint.plan.formula import parse_formula
from colsel_lint.plan.roles import Roles
from colsel_lint.table.privacy import Labels
from colsel_lint.words import number

# Beyond this Pearson dispersion, a Poisson model's tests at 5% reject more than 10% of true hypotheses.
OVERDISPERSED = 1.5
OVERDISPERSED_BY_CHANCE = 0.001  # the χ² test must also be below this


def declared_coefficients(model: Model, roles: Roles, labels: Labels) -> Measured:
    outcome = model.outcome
    if outcome is None:
        raise CannotMeasure("the model cannot be fitted to this target")
    design = named_terms(model.original)
    absorbed = [term.name for term in model.original.absorbed]
    table = CoefficientTable(
        design=design,
        ordinary=_absorbed_estimates(model).tests() if absorbed else ordinary_tests(design, outcome),
        labels=labels,
        ratio=RATIOS.get(outcome.family),
        can_diverge=outcome.family != "gaussian",
    )
    sentences = [
        methods_section.declared_model_sentence(roles, outcome, _event_label(model, roles, labels)),
        methods_section.fixed_terms_sentence([name.name for name in design.names], absorbed),
        methods_section.ordinary_tests_sentence(methods_section.errors_of(outcome)),
    ]
    notes = [limit[0].lower() + limit[1:] for limit in model.limits]
    if outcome.family == "poisson" and outcome.weights is None:  # sampling weights would scale the statistic
        notes += overdispersion_notes(model, model.residual_df)
    return measured_table(table, sentences, notes)


def measured_table(table: CoefficientTable, sentences: Sequence[str], notes: Sequence[str]) -> Measured:
    evidence = table.evidence() | {"methods": list(sentences)}
    return Measured(measured=with_notes(summary_of(evidence), notes), evidence=evidence)


def named_terms(design: TermDesign) -> NamedTerms:
    """The terms that have columns. Fixed effects come last, since readers look for the others."""
    terms = sorted((term for term in design.terms if term.positions), key=lambda term: term in design.fixed_effects)
    positions = [position for term in terms for position in term.positions]
    x = design.matrix if positions == sorted(positions) else design.matrix[:, positions]
    return NamedTerms.of(x, terms, [len(term.positions) for term in terms], design.intercept)


def keys_by_position(design: TermDesign) -> dict[int, Key]:
    terms = (term for term in design.terms if term.positions)
    return {position: key for term in terms for position, key in zip(term.positions, keys_of(term), strict=True)}


def overdispersion_notes(model: Model, residual_df: float) -> Iterator[str]:
    """For a Poisson model whose standard errors assume that the variance equals the mean."""
    assert model.outcome is not None
    if residual_df < 1:
        return
    residuals = model.outcome.likelihood(model.predictor).residuals
    pearson = float((residuals**2 / model.working_weights).sum())
    if pearson / residual_df > OVERDISPERSED and chdtrc(residual_df, pearson) < OVERDISPERSED_BY_CHANCE:
        yield (
            f"the counts are overdispersed (Pearson dispersion {number(pearson / residual_df, 2)}), "
            "so these p-values are too small; use robust standard errors or a negative binomial model"
        )


def _event_label(model: Model, roles: Roles, labels: Labels) -> str | None:
    """Of two classes, the one whose odds the coefficients describe."""
    assert model.outcome is not None
    column, y = parse_formula(roles.formula or "").response.column, model.outcome.y
    if model.outcome.family != "binomial" or column is None or not np.isin(y, (0, 1)).all():
        return None
    first_event = labels.table.take(model.row_numbers[y == 1][:1], [column])
    return labels.value(column, float(first_event[column][0]))


def _absorbed_estimates(model: Model) -> Estimates:
    """statsmodels would have to expand every fixed effect, so these come from the fit that absorbs them."""
    keys = keys_by_position(model.design)
    positions, covariance = model.covariance()
    return Estimates(
        keys=[keys[position] for position in positions],
        values=np.array([model.coefficients[position].value for position in positions]),
        covariance=covariance,
        df=model.residual_df if model.is_linear else inf,
    )
