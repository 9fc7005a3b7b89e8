"""Three sentences for the methods section of a paper: the model, the selection, and the tests."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from colsel_lint.experiments.stepwise import DEFAULT_LEVEL
from colsel_lint.models.declared import MODEL_NAMES
from colsel_lint.plan.formula import parse_formula
from colsel_lint.plan.procedure import Step
from colsel_lint.plan.roles import Roles
from colsel_lint.stats.regression import Family, Outcome
from colsel_lint.words import count, listing

# A paper says more about these models than a finding does.
_MODEL_DESCRIPTIONS = {
    "gaussian": "linear regression",
    "gamma": "gamma regression with a log link",
    "cox": "Cox proportional hazards regression (Efron's method for ties)",
}
_STEP_NAMES = {
    "anova": "univariable screening",
    "correlation": "univariable screening",
    "spearman": "screening by Spearman correlation",
    "chi2": "screening by χ² tests",
    "mutual_info": "screening by mutual information",
    "information_value": "screening by information value",
    "mrmr": "minimum-redundancy maximum-relevance selection",
    "forward": "forward selection",
    "backward": "backward elimination",
    "stepwise": "stepwise selection",
    "exhaustive": "best-subset selection",
    "rfe": "recursive feature elimination",
    "lasso": "the lasso",
    "lasso_cv": "the cross-validated lasso",
    "elastic_net": "the elastic net",
    "tree_importance": "random-forest importance",
    "manual": "inspection of the results",
    "woe": "weight-of-evidence coding",
    "target_encode": "target encoding",
    "oversample": "oversampling",
}
MODEL_BASED = "model-based standard errors, which assume independent observations"
MOST_NAMED = 12  # terms in one sentence


def describe_family(family: Family) -> str:
    return _MODEL_DESCRIPTIONS.get(family, MODEL_NAMES[family])


def declared_model_sentence(roles: Roles, outcome: Outcome, event_label: str | None) -> str:
    """`event_label` is the class whose odds a logistic model describes."""
    formula = parse_formula(roles.formula) if roles.formula else None
    response = formula.response.name if formula else roles.target or ""
    if event_label is not None:
        response = f"the odds that {response} is {event_label}"
    details = []
    if roles.event:
        details.append(f"{roles.event} as the event indicator")
    if roles.strata:
        details.append(f"strata of {listing(roles.strata)}")
    if roles.weights:
        details.append(f"{roles.weights} as weights")
    if roles.offset:
        details.append(f"{formula.offset.name if formula and formula.offset else roles.offset} as an offset")
    return model_sentence(describe_family(outcome.family), response, outcome, details)


def model_sentence(model: str, response: str, outcome: Outcome, details: Sequence[str]) -> str:
    size = count(len(outcome.y), "observation")
    if outcome.event is not None:
        size += f" ({count(int(outcome.event.sum()), 'event')})"
    elif _has_one_trial_per_row(outcome):
        size += f" ({count(int(outcome.y.sum()), 'event')})"
    sentence = f"We modelled {response} by {model} on {size}"
    return f"{sentence}, with {listing(details)}." if details else f"{sentence}."


def _has_one_trial_per_row(outcome: Outcome) -> bool:
    return outcome.family == "binomial" and outcome.prior_weights.max() == 1 and set(outcome.y.tolist()) == {0, 1}


def fixed_terms_sentence(terms: Sequence[str], absorbed: Sequence[str] = ()) -> str:
    sentence = f"The model included {listing(terms, MOST_NAMED)}"
    return f"{sentence}, with fixed effects for {listing(absorbed)}." if absorbed else f"{sentence}."


def errors_of(outcome: Outcome) -> str:
    return "robust standard errors" if outcome.family == "cox" and outcome.weights is not None else MODEL_BASED


def ordinary_tests_sentence(errors: str) -> str:
    return (
        f"The 95% confidence intervals and p-values are from Wald tests with {errors}; "
        "they are valid only if the terms were chosen without looking at the outcome."
    )


def selection_sentence(steps: Sequence[Step], candidates: int | None, kept: int, forced: Sequence[str]) -> str:
    """`steps` are those that saw the target."""
    procedure = " followed by ".join(map(_describe, steps))
    among = f"Of {count(candidates, 'candidate term')}, {kept:,}" if candidates else f"In all, {count(kept, 'term')}"
    sentence = f"{among} remained after {procedure}"
    if not forced:
        return f"{sentence}."
    return f"{sentence}; {listing(forced, MOST_NAMED)} {'was' if len(forced) == 1 else 'were'} kept in every model."


def _describe(step: Step) -> str:
    if step.is_class:
        return step.name
    given = {name: value for name, value in step.parameters.items() if value is not None}
    criterion, k = given.get("criterion"), given.get("k")
    details = []
    # With k, a forward or backward search stops at that size whatever the criterion says.
    if criterion in ("aic", "bic") and (k is None or step.method == "stepwise"):
        details.append(f"by {str(criterion).upper()}")
    elif criterion == "p_value" or (criterion is None and "p_value" in given):
        details.append(f"p < {given.get('p_value', DEFAULT_LEVEL)}")
    if k is not None:
        details.append(f"keeping at most {k}" if details else f"keeping {k}")
    details += [f"{setting} {given[setting]}" for setting in ("threshold", "alpha") if setting in given]
    details += [f"{setting} chosen by cross-validation" for setting in step.search]
    name = _STEP_NAMES.get(step.method, step.name)
    return f"{name} ({', '.join(details)})" if details else name


def tests_sentence(terms_by_method: Mapping[str, Sequence[str]], splits: int, errors: str) -> str:
    if not terms_by_method:
        return "The 95% confidence intervals and p-values ignore the selection, so they overstate the evidence."
    how = {
        "full model": f"from the model with all candidate terms, with {errors}",
        "conditional": "by conditioning on the selected model (Lee et al., 2016), backed by sample splitting",
        "splits": f"by {splits} sample splits with {errors} (Meinshausen et al., 2009)",
    }
    parts = [how[method] for method in terms_by_method]
    if len(parts) > 1:
        parts = [f"{how[method]}, for {listing(terms, MOST_NAMED)}" for method, terms in terms_by_method.items()]
    sentence = f"Selection-adjusted 95% confidence intervals and p-values were obtained {'; and '.join(parts)}"
    return f"{sentence}; selection frequencies are from {splits} half-samples." if splits else f"{sentence}."
