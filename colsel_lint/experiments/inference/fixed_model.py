"""The table of coefficients of a model whose terms were not selected: a formula, or a fitted statsmodels result."""

from __future__ import annotations

import re
from math import inf
from typing import TYPE_CHECKING, Any

import numpy as np

from colsel_lint.experiments.inference import methods_section
from colsel_lint.experiments.inference.coefficient_table import RATIOS, CoefficientTable, summary_of
from colsel_lint.experiments.inference.named_terms import Key, NamedTerms, TermName
from colsel_lint.experiments.inference.ordinary import Estimates, ordinary_tests
from colsel_lint.experiments.inference.wald import keys_of
from colsel_lint.experiments.results import CannotMeasure, Measured, with_notes
from colsel_lint.experiments.stepwise_models import Terms
from colsel_lint.models.design import INTERCEPT
from colsel_lint.models.model import Model, dispersion
from colsel_lint.plan.formula import parse_formula
from colsel_lint.stats.regression import DEPENDENT

if TYPE_CHECKING:
    from colsel_lint.models.from_statsmodels import ReadFit
    from colsel_lint.models.terms import ModelTerm
    from colsel_lint.plan.roles import Roles
    from colsel_lint.table.privacy import Labels

_DUMMY = re.compile(r"\[(?:T\.)?(.*)\]", re.DOTALL)  # what follows a category's name in the name of its coefficient
NULL_LOADING = 1e-6  # a coefficient with a larger share in an exact relation is arbitrary


def declared_coefficients(model: Model, roles: Roles, labels: Labels) -> Measured:
    outcome = model.outcome
    if outcome is None:
        raise CannotMeasure("the model cannot be fitted to this target")
    design = _named_terms(model, labels)
    tests = _absorbed_estimates(model, design).tests() if model.given.absorbed else ordinary_tests(design, outcome)
    table = CoefficientTable(
        design=design,
        ordinary=tests,
        labels=labels,
        ratio=RATIOS.get(outcome.family),
        bounded_scale=outcome.family != "gaussian",
    )
    absorbed = [term.name for term in model.given.absorbed]
    sentences = [
        methods_section.model_sentence(
            methods_section.MODEL_NAMES[outcome.family],
            _response(model, roles, labels),
            outcome,
            weights=roles.weights,
            offset=roles.offset,
        ),
        methods_section.fixed_terms_sentence([name.name for name in design.names], absorbed),
        methods_section.ordinary_tests_sentence(methods_section.errors_of(outcome)),
    ]
    return _measured(table, sentences, [limit[0].lower() + limit[1:] for limit in model.limits])


def _response(model: Model, roles: Roles, labels: Labels) -> str:
    """What is modelled. Of two classes it names the one whose odds the coefficients describe."""
    assert model.outcome is not None
    response, y = parse_formula(roles.formula or "").response, model.outcome.y
    if model.outcome.family != "binomial" or response.column is None or not np.isin(y, (0, 1)).all():
        return response.name
    row = labels.table.take(model.row_numbers[y == 1][:1], [response.column])
    return f"the odds that {response.name} is {labels.value(response.column, float(row[response.column][0]))}"


def fitted_coefficients(fit: ReadFit, labels: Labels) -> Measured:
    """With the result's own estimates and covariance, which may be robust or clustered."""
    model, result = fit.model, fit.model.result
    # Where statsmodels could not invert the Hessian, this is None, or a frame of NaN.
    if model.outcome is None or np.isnan(np.asarray(result.normalized_cov_params, dtype=float)).all():
        raise CannotMeasure("a penalised or failed fit has no valid standard errors")
    design = _named_terms(model, labels)
    places = [place for term in model.given.terms for place in term.places]
    key_at = dict(zip(places, (key for name in design.names for key in keys_of(name, 1)), strict=True))
    keys = [key_at[place] for place in range(len(places))]
    if len(keys) < result.model.exog.shape[1]:
        # The design has the result's columns in their order, less the intercept.
        pairs = zip(result.model.exog_names, (*model.given.names, None), strict=False)
        keys.insert(next(place for place, (theirs, ours) in enumerate(pairs) if theirs != ours), Key(INTERCEPT))
    estimates = Estimates.of(result, keys)
    if model.aliased:
        estimates.values[_arbitrary(np.asarray(result.model.exog, dtype=float))] = np.nan
    link = "log" if model.family is None else type(model.family.link).__name__.lower()
    table = CoefficientTable(
        design=design,
        ordinary=estimates.tests(),
        labels=labels,
        ratio=_ratio(model.family, link),
        bounded_scale=link in ("log", "logit", "probit", "cloglog"),
    )
    sentences = [
        methods_section.model_sentence(_model_name(fit), fit.target, model.outcome),
        methods_section.fixed_terms_sentence([name.name for name in design.names]),
        methods_section.ordinary_tests_sentence(_errors_of_fit(result)),
    ]
    return _measured(table, sentences, [])


def _measured(table: CoefficientTable, sentences: list[str], notes: list[str]) -> Measured:
    evidence = table.evidence() | {"methods": sentences}
    return Measured(measured=with_notes(summary_of(evidence), notes), evidence=evidence)


def _named_terms(model: Model, labels: Labels) -> NamedTerms:
    design = model.given
    terms = [term for term in design.terms if term.places]
    places = [place for term in terms for place in term.places]
    x = design.matrix if places == sorted(places) else design.matrix[:, places]
    owners = np.repeat(np.arange(len(terms)), [len(term.places) for term in terms])
    names = [_term_name(model, term, labels) for term in terms]
    return NamedTerms(Terms(x, owners, len(terms), intercept=design.intercept), names)


def _term_name(model: Model, term: ModelTerm, labels: Labels) -> TermName:
    names = tuple(model.given.names[place] for place in term.places)
    if names == (term.name,):
        return TermName(term.name, term.columns, term.column)
    table = labels.table
    is_basis = all(re.fullmatch(r"\[\d+\]", name.removeprefix(term.name)) for name in names) and not term.column
    labelled_by = () if is_basis else term.columns
    dummies = [_DUMMY.fullmatch(name.removeprefix(term.name)) for name in names]
    x = model.given.matrix[:, term.places]
    if term.column not in table.columns or not all(dummies) or not np.isin(x, (0, 1)).all():
        return TermName(term.name, term.columns, term.column, names, labelled_by=labelled_by)
    assert term.column
    reference, at_reference = None, model.row_numbers[~x.any(axis=1)][:1]
    if len(at_reference):
        reference = labels.label(term.column, float(table.take(at_reference, [term.column])[term.column][0])) or ""
    levels = tuple(dummy[1] for dummy in dummies if dummy)
    return TermName(term.name, term.columns, term.column, levels, reference, labelled_by)


def _absorbed_estimates(model: Model, design: NamedTerms) -> Estimates:
    """statsmodels would have to expand every fixed effect, so these come from the fit that absorbs them."""
    assert model.outcome is not None
    keys, information = [key for name in design.names for key in keys_of(name, 1)], model.information
    places = np.array([information.columns[index] for index in information.basis.kept], dtype=np.intp)
    lengths = np.linalg.norm(model.root[:, places], axis=0)
    covariance = information.basis.inverse / np.outer(lengths, lengths)
    covariance *= dispersion(model.outcome, model.predictor, model.spare_rows)
    own = np.flatnonzero(places < len(keys))
    # A coefficient that the fixed effects determine uses up no row.
    spare_rows = model.spare_rows + len(keys) - len(own)
    covariance *= model.spare_rows / spare_rows if model.outcome.estimates_dispersion else 1
    return Estimates(
        [keys[place] for place in places[own]],
        np.array([model.coefficients[place].value for place in places[own].tolist()]),
        covariance[np.ix_(own, own)],
        spare_rows if model.outcome.family == "gaussian" else inf,
    )


def _arbitrary(exog: Any) -> Any:
    """The coefficients in an exact relation, among which statsmodels shares the effect by a pseudoinverse."""
    lengths = np.linalg.norm(exog, axis=0)
    unit = exog / np.where(lengths > 0, lengths, 1.0)
    spectrum, axes = np.linalg.eigh(unit.T @ unit)
    return (axes[:, spectrum < DEPENDENT**1.5] ** 2).sum(axis=1) > NULL_LOADING


def _ratio(family: Any, link: str) -> str | None:
    if family is None:
        return RATIOS["cox"]
    if link == "logit":
        return RATIOS["binomial"]
    by_family = {"Binomial": "risk ratio", "Poisson": RATIOS["poisson"], "NegativeBinomial": RATIOS["poisson"]}
    return by_family.get(type(family).__name__, RATIOS["gamma"]) if link == "log" else None


def _model_name(fit: ReadFit) -> str:
    model = fit.model.result.model
    match type(model).__name__:
        case "PHReg":
            kind = "stratified Cox" if model.surv.nstrat > 1 else "Cox"
            return f"{kind} proportional hazards regression ({model.ties.capitalize()}'s method for ties)"
        case "GLM":
            return f"a {type(model.family).__name__} model with the {type(model.family.link).__name__.lower()} link"
        case "OLS":
            return methods_section.MODEL_NAMES["gaussian"]
        case "WLS":
            return "weighted least squares"
        case "NegativeBinomial" | "NegativeBinomialP":
            return methods_section.MODEL_NAMES["negative_binomial"]
    return fit.model.name


def _errors_of_fit(result: Any) -> str:
    kind = getattr(result, "cov_type", "nonrobust")
    if kind == "cluster" or getattr(result.model, "groups", None) is not None:
        return "cluster-robust standard errors"
    return methods_section.MODEL_BASED if kind in ("nonrobust", "fixed scale") else f"robust ({kind}) standard errors"
