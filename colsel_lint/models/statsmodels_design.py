"""The terms of a statsmodels model, from its design matrix and the names of its columns."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg

from colsel_lint.errors import InputError
from colsel_lint.models.term_design import ModelTerm, TermDesign, distinct_rows, variables_in
from colsel_lint.plan.formula_factors import parse_factor
from colsel_lint.plan.formula_tree import ColumnReference, Factor, FunctionCall, Term
from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.table.privacy import is_identifier_name

_DUMMY = re.compile(r"\[(?:T\.)?(.*)\]", re.DOTALL)  # what follows a category's name in the name of its coefficient
_POLYNOMIAL_CONTRAST = re.compile(r"(?<=\))(\.Linear|\.Quadratic|\.Cubic|\.Constant|\^\d+)$")


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def coefficient_names(model: Any) -> list[str]:
    """One distinct name for each column of the model's design."""
    names: dict[str, None] = {}
    for name in model.exog_names[: model.exog.shape[1]]:
        names[unused_name(str(name), names)] = None
    return list(names)


def design_of(model: Any, used: Mask) -> TermDesign:
    """On the `used` rows. A constant column is the intercept, whatever it is called."""
    exog = np.asarray(model.exog, np.float64)
    if not used.all():
        exog = exog[used]
    names = coefficient_names(model)
    intercept = _intercept_position(exog, names)
    kept = [position for position in range(len(names)) if position != intercept]
    matrix, names = np.asfortranarray(exog[:, kept]), [names[position] for position in kept]
    terms = _formula_terms(model, names, matrix) if hasattr(model, "formula") else _array_terms(names)
    is_cox = isinstance(model, PHReg)
    return TermDesign(
        matrix=matrix,
        names=tuple(names),
        terms=tuple(terms),
        intercept=intercept is not None or is_cox,
        strata=np.unique(model.strata, return_inverse=True)[1] if is_cox and model.surv.nstrat_orig > 1 else None,
    )


def _intercept_position(exog: Floats, names: Sequence[str]) -> int | None:
    constants = np.flatnonzero((exog == exog[0]).all(axis=0) & (exog[0] != 0)).tolist()
    named = [position for position in constants if names[position] in ("Intercept", "const")]
    return next(iter(named or constants), None)


def _array_terms(names: Sequence[str]) -> Iterator[ModelTerm]:
    """Each column is a term. Names such as a:b and bs(x)[0], which a formula once gave, still tell what it is of."""
    for position, name in enumerate(names):
        variables = frozenset([name])
        if ":" in name or "(" in name:
            variables = _variables([_factor(text, ()) for text in _split_name(name, ())])
        yield ModelTerm(name, (name,), name, positions=(position,), variables=variables)


def _formula_terms(model: Any, names: Sequence[str], matrix: Floats) -> Iterator[ModelTerm]:
    """patsy and formulaic both name a column after its term, with a level or a number in brackets after each factor."""
    levels_by_factor = _known_factors(model)
    positions_by_term: dict[tuple[str, ...], list[int]] = {}
    for position, name in enumerate(names):
        positions_by_term.setdefault(tuple(_split_name(name, levels_by_factor)), []).append(position)
    table_columns = getattr(getattr(model.data, "frame", None), "columns", ())
    for texts, positions in positions_by_term.items():
        term = Term(tuple(_factor(text, table_columns) for text in texts))
        own_names = tuple(names[position] for position in positions)
        suffixes = _split_name(own_names[0], levels_by_factor)
        categories = [factor for factor in term.factors if _is_category(factor, suffixes[factor.name])]
        model_term = ModelTerm(
            name=term.name,
            columns=term.columns,
            column=term.column,
            levels=() if own_names == (term.name,) else own_names,
            labelled_by=tuple(dict.fromkeys(name for factor in categories for name in _label_sources(factor))),
            positions=tuple(positions),
            variables=_variables(term.factors),
        )
        if categories and len(term.factors) == 1:
            model_term = _with_level_names(model_term, levels_by_factor.get(term.name, ()), matrix[:, positions])
        yield model_term


def _label_sources(category: Factor) -> list[str]:
    """The columns by which to judge whether its labels may be shown.

    A computed category, such as pd.cut(age, 3), is a column of the fit's table. Its input is not, so naming an input
    withholds the labels.
    """
    if category.column:
        return [category.column]
    return [category.name, *filter(is_identifier_name, category.columns)]


def _variables(factors: Sequence[Factor]) -> frozenset[str]:
    return frozenset(name for factor in factors for name in variables_in(factor.expression))


def _is_category(factor: Factor, suffix: str) -> bool:
    """A spline's columns are numbered in brackets too."""
    if not suffix:
        return False
    return factor.column is not None or factor.function == "C" or not suffix[1:-1].isdigit()


def _with_level_names(term: ModelTerm, known: Sequence[Any], columns: Floats) -> ModelTerm:
    """Names a category's dummies by their levels, and finds the reference. Other contrasts keep their names."""
    dummies = [_DUMMY.fullmatch(name.removeprefix(term.name)) for name in term.levels]
    if not all(dummies) or not ((columns == 0) | (columns == 1)).all():
        return term
    labels = {repr(level): str(level) for level in known}  # patsy spells a level that is no string by its repr
    labels |= {str(level): str(level) for level in known}
    levels = tuple(labels.get(dummy[1], dummy[1]) for dummy in dummies if dummy)
    without_dummy = set(labels.values()).difference(levels)
    reference = None
    if len(without_dummy) == 1:
        (reference,) = without_dummy
    elif not columns.any(axis=1).all():
        reference = "(reference)"
    return replace(term, levels=levels, reference=reference)


def _known_factors(model: Any) -> dict[str, Sequence[Any]]:
    """The factors that patsy or formulaic remembers of the fit, with the levels of those that are categories."""
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    if spec is not None and hasattr(spec, "factor_infos"):
        return {factor.name(): info.categories or () for factor, info in spec.factor_infos.items()}
    states = getattr(spec, "encoder_state", {})
    return {name: list(state.get("categories", ())) for name, (_, state) in states.items()}


def _split_name(name: str, known_factors: Container[str]) -> dict[str, str]:
    """Each factor of a coefficient's name, with what follows it: 'C(a)[T.1]:log(x)' has C(a) with [T.1], and log(x)."""
    factors: dict[str, str] = {}
    while name:
        end = _end_of_factor(name, known_factors)
        factor, suffix, name = name[:end], "", name[end:]
        if name.startswith("["):  # a label may hold any character, so only "]:" or the end of the name closes it
            label, closing, name = name.partition("]:")
            suffix = label + closing.removesuffix(":")
        elif contrast := _POLYNOMIAL_CONTRAST.search(factor):
            factor, suffix = factor[: contrast.start()], contrast[0]
        factors[factor] = suffix
        name = name.removeprefix(":")
    return factors


def _end_of_factor(name: str, known_factors: Container[str]) -> int:
    """The first [ or : outside parentheses, unless a factor such as frame["age"] is known to end at a later one."""
    ends, depth = [], 0
    for position, character in enumerate(name):
        if character in "[:" and not depth:
            ends.append(position)
        elif character == "(":
            depth += 1
        elif character == ")":
            depth -= 1
    ends.append(len(name))
    return next((end for end in ends if name[:end] in known_factors), ends[0])


def _factor(text: str, table_columns: Container[str]) -> Factor:
    """A user's formula may call any function. Such a factor is taken as a function of the one column that it names."""
    if text in table_columns or "(" not in text:
        return Factor.of_column(text)
    try:
        return Factor(text, parse_factor(text))
    except InputError:
        named = {word for word in re.findall(r"\w+", text) if word in table_columns}
    if len(named) != 1:
        return Factor.of_column(text)
    return Factor(text, FunctionCall("C" if text.startswith("C(") else "unknown", (ColumnReference(named.pop()),)))


def main_effects_of(design: TermDesign) -> Iterator[tuple[str, Any]]:
    """The columns for the rules on tables. They come from the design, since the user's frame may have changed."""
    for term in design.terms:
        is_category = bool(term.labelled_by) and term.labelled_by[0] in (term.column, term.name)
        if is_category:
            yield term.labelled_by[0], _categories(term, design.matrix[:, term.positions])
        elif term.column or (len(term.positions) == 1 and not design.lower_terms[term.name]):
            yield term.column or term.name, design.matrix[:, term.positions[0]]


def _categories(term: ModelTerm, columns: Floats) -> pd.Categorical:
    """A category from its columns. Contrasts other than dummies do not show their levels, which are then numbered."""
    codes = distinct_rows(columns)
    patterns = columns[np.unique(codes, return_index=True)[1]]
    are_dummies = np.isin(patterns, (0, 1)).all() and patterns.sum(axis=1).max() <= 1
    if are_dummies:
        labels = [term.levels[pattern.argmax()] if pattern.any() else term.reference for pattern in patterns]
    else:
        labels = [f"level {number + 1}" for number in range(len(patterns))]
    return pd.Categorical(np.array(labels, object)[codes])
