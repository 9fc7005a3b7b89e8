"""The terms of a statsmodels model, from its design matrix and the names of its columns."""

import re
from collections.abc import Container, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from statsmodels.duration.hazard_regression import PHReg

from colsel_lint.errors import InputError
from colsel_lint.models.terms import ModelTerm, TermDesign, distinct_rows, parts_of
from colsel_lint.plan.formula import Factor
from colsel_lint.plan.formula_factors import Call, Variable, parse_factor
from colsel_lint.stats.arrays import Floats, Mask

_LEVEL = re.compile(r"\[(?:[TS]\.)?(.*)\]$")


def unused_name(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "_"
    return name


def coefficient_names(model: Any) -> list[str]:
    names: list[str] = []
    for name in model.exog_names[: model.exog.shape[1]]:
        names.append(unused_name(str(name), names))
    return names


def design_of(model: Any, used: Mask) -> TermDesign:
    """On the `used` rows. A constant column is the intercept, whatever it is called."""
    exog = np.asarray(model.exog, np.float64)
    exog = exog if used.all() else exog[used]
    names = coefficient_names(model)
    constants = np.flatnonzero((exog == exog[0]).all(axis=0) & (exog[0] != 0)).tolist()
    named = [position for position in constants if names[position] in ("Intercept", "const")]
    intercept = next(iter(named or constants), None)
    kept = [position for position in range(len(names)) if position != intercept]
    names = [names[position] for position in kept]
    terms = _formula_terms(model, names) if hasattr(model, "formula") else _array_terms(names)
    return TermDesign(
        matrix=np.asfortranarray(exog[:, kept]),
        names=tuple(names),
        terms=tuple(terms),
        intercept=intercept is not None or isinstance(model, PHReg),
    )


def _array_terms(names: Sequence[str]) -> Iterator[ModelTerm]:
    """Each column is a term. Names such as a:b and bs(x)[0], which a formula once gave, still tell what it is of."""
    for place, name in enumerate(names):
        parts = frozenset(part for text in _factors_in(name) for part in parts_of(_factor(text, ()).expression))
        is_derived = ":" in name or "(" in name
        yield ModelTerm(
            name=name, columns=(name,), places=(place,), parts=parts if is_derived else frozenset([name]), column=name
        )


def _formula_terms(model: Any, names: Sequence[str]) -> Iterator[ModelTerm]:
    """patsy and formulaic both name a column after its term, with a level or a number in brackets after each factor."""
    places: dict[tuple[str, ...], list[int]] = {}
    for place, name in enumerate(names):
        places.setdefault(_factors_in(name), []).append(place)
    known = getattr(getattr(model.data, "frame", None), "columns", ())
    for texts, own in places.items():
        factors = [_factor(text, known) for text in texts]
        yield ModelTerm(
            name=":".join(texts),
            columns=tuple(dict.fromkeys(name for factor in factors for name in factor.columns)),
            places=tuple(own),
            parts=frozenset(part for factor in factors for part in parts_of(factor.expression)),
            column=factors[0].column if len(factors) == 1 else None,
        )


def _factors_in(name: str) -> tuple[str, ...]:
    """'C(a)[T.1]:np.log(x)' has the factors C(a) and np.log(x)."""
    factors, inside_call, inside_level = [""], 0, False
    for position, character in enumerate(name):
        if inside_level:  # a label may hold any character, so only "]:" or the end of the name closes it
            inside_level = not (character == "]" and name[position + 1 : position + 2] in ("", ":"))
        elif character == "[" and not inside_call:
            inside_level = True
        elif character == ":" and not inside_call:
            factors.append("")
        else:
            inside_call += (character == "(") - (character == ")")
            factors[-1] += character
    return tuple(factors)


def _factor(text: str, columns: Container[str]) -> Factor:
    """A user's formula may call any function. Such a factor is taken as a function of the one column that it names."""
    if text in columns or "(" not in text:
        return Factor(text, Variable(text))
    try:
        return Factor(text, parse_factor(text))
    except InputError:
        named = {word for word in re.findall(r"\w+", text) if word in columns}
    if len(named) != 1:
        return Factor(text, Variable(text))
    return Factor(text, Call("C" if text.startswith("C(") else "unknown", (Variable(named.pop()),)))


def main_effects_of(model: Any, design: TermDesign) -> Iterator[tuple[str, Any]]:
    """The columns for the rules on tables. They come from the design, since the user's frame may have changed."""
    for term in design.terms:
        names = [design.names[place] for place in term.places]
        if term.column and names[0] != term.name:
            yield term.column, _categories(model, term, names, design.matrix[:, term.places])
        elif term.column or (len(names) == 1 and not design.lower_terms[term.name]):
            yield term.column or term.name, design.matrix[:, term.places[0]]


def _categories(model: Any, term: ModelTerm, names: Sequence[str], dummies: Floats) -> pd.Categorical:
    """A category from its dummies. Contrasts other than dummies do not show their levels, which are then numbered."""
    codes = distinct_rows(dummies)
    named = [match[1] if (match := _LEVEL.search(name)) else name for name in names]
    reference = next((level for level in _levels(model, term.name) if level not in named), "(reference)")
    labels: list[str] = []
    for number, pattern in enumerate(dummies[np.unique(codes, return_index=True)[1]], 1):
        ones = np.flatnonzero(pattern)
        is_dummy = len(ones) == 1 and pattern[ones[0]] == 1
        labels.append(named[ones[0]] if is_dummy else f"level {number}" if len(ones) else reference)
    return pd.Categorical(np.array(labels, object)[codes])


def _levels(model: Any, factor_name: str) -> list[str]:
    """From what patsy or formulaic remembers of the fit."""
    spec = getattr(model.data, "model_spec", None) or getattr(model.data, "design_info", None)
    for factor, info in getattr(spec, "factor_infos", {}).items():
        if factor.name() == factor_name:
            return [str(level) for level in info.categories or ()]
    _, state = getattr(spec, "encoder_state", {}).get(factor_name, (None, {}))
    return [str(level) for level in state.get("categories", ())]
