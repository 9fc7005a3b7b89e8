"""What the table's rules on redundancy may say about a model with a formula, or about a fit."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from colsel_lint.engine.audit import Audit
from colsel_lint.engine.audit_model import has_own_terms
from colsel_lint.engine.rule import Observation, Reading, Settings
from colsel_lint.words import listing

if TYPE_CHECKING:
    from colsel_lint.models.model import Model
    from colsel_lint.models.term_design import ModelTerm

Item = TypeVar("Item")
Check = Callable[[Audit, Settings], Iterator[Item]]

CONSTANT_GAIN = 10  # an equation needs its constant if it fits this much worse without one
EXACT_FIT = 1e-6  # a smaller singular value of standardized columns is rounding error


def columns_of(terms: Iterable[ModelTerm]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for term in terms for name in term.columns))


def code_of(name: str, encoding: str) -> str:
    """What a column is called after an encoding step."""
    return f"the WoE code of {name}" if encoding == "woe" else f"the target code of {name}"


def on_sample(model: Model, seen: Observation) -> Observation:
    """What holds on every row of a sample need not hold on the whole table."""
    if not model.is_sample:
        return seen
    message = f"{seen.message} (in a sample of {model.design.rows:,} rows)"
    fix = seen.fix or "Check it on all rows before dropping anything."
    return replace(seen, message=message, fix=fix, drops=(), at_most="warning")


def can_be_dropped(model: Model, column: str) -> bool:
    """Whether the column is one term, and no other term is made from it."""
    using = [term for term in model.design.terms if column in term.columns]
    return len(using) == 1 and using[0].column == column and using[0].name not in model.design.hierarchical


def where_modelled(check: Check[Item]) -> Check[Item]:
    """Wraps a rule on the table's columns, so that it says only what is also true of the model's terms.

    What it leaves out is judged on the design, by `exact-collinearity` and `high-vif`.
    """

    def checked(audit: Audit, settings: Settings) -> Iterator[Item]:
        if not has_own_terms(audit) or audit.measurements is None or isinstance(audit.model_or_reason, str):
            yield from check(audit, settings)
            return
        readings: list[Item] = []
        is_complete = True
        for item in check(audit, settings):
            if isinstance(item, Reading):
                readings.append(item)
            elif not isinstance(item, Observation):
                yield item
            elif _holds_for_terms(audit, item.columns):
                yield _with_safe_drops(audit.model, item)  # type: ignore[misc]
            else:
                is_complete = False
        if is_complete:  # otherwise the value may be that of the columns which were left out
            yield from readings

    return checked


def _holds_for_terms(audit: Audit, columns: Sequence[str]) -> bool:
    """Whether a relation among these columns is also one among the model's main effects."""
    model = audit.model
    features = [name for name in columns if audit.roles.role_of(name) == "feature"]
    main_effects = {term.column: term for term in model.original.terms if not model.design.lower_terms[term.name]}
    if any(name not in main_effects for name in features):
        return False
    terms = [main_effects[name] for name in features]
    # "educ does not vary within nr" says more about the model than that one column follows from the other.
    aliased = model.aliased if model.design.residual_df >= 0 else ()
    if any(one.cause == "within" and set(one.term.columns) <= set(columns) for one in aliased):
        return False
    return model.original.intercept or not _needs_constant(model, terms)


def _needs_constant(model: Model, terms: Sequence[ModelTerm]) -> bool:
    """Shares that add up to 1 are collinear only with an intercept."""
    import numpy as np

    columns = model.original.matrix[:, [position for term in terms for position in term.positions]]
    if columns.shape[1] < 2 or not columns.std(axis=0).all():
        return False
    columns = columns / columns.std(axis=0)
    without_constant = np.linalg.svd(columns, compute_uv=False)[-1]
    with_constant = np.linalg.svd(columns - columns.mean(axis=0), compute_uv=False)[-1]
    return bool(without_constant > CONSTANT_GAIN * with_constant + EXACT_FIT)


def _with_safe_drops(model: Model, seen: Observation) -> Observation:
    needed = [drop.column for drop in seen.drops if not can_be_dropped(model, drop.column)]
    if not needed:
        return seen
    others = listing([name for name in seen.columns if name not in needed], last="or")
    fix = f"Other terms are made from {listing(needed)}."
    if others:
        fix += f" Leave {others} out of the model."
    return replace(seen, drops=(), keeps=tuple(needed), fix=fix)
