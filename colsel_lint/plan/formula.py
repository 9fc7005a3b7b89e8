"""A model formula in the notation of R and patsy, and the roles that it gives to columns."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from colsel_lint.errors import InputError, unknown
from colsel_lint.plan.formula_factors import BASES, SPECIALS
from colsel_lint.plan.formula_reader import ONE_RESPONSE, FormulaReader
from colsel_lint.plan.formula_tree import Factor, FunctionCall, Term, columns_in
from colsel_lint.plan.roles import Roles


@dataclass(frozen=True, kw_only=True)
class Formula:
    text: str
    response: Factor
    terms: tuple[Term, ...]  # main effects first, then by the number of factors, as in R
    intercept: bool = True
    has_dot: bool = False
    named: tuple[str, ...] = ()  # every column that the text names, also in a term that it takes out
    event: str | None = None  # from Surv(time, event); the response is then the time
    offset: Factor | None = None  # what offset() holds
    strata: tuple[str, ...] = ()  # the columns in strata()

    @property
    def target(self) -> str:
        return self.response.columns[0]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """The columns that the terms use."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))

    @cached_property
    def categorical(self) -> tuple[str, ...]:
        """The columns that the terms use only as `C(column)`."""
        used_otherwise: set[str] = set()
        for term in self.terms:
            for factor in term.factors:
                if factor.function != "C" or factor.column is None:
                    used_otherwise.update(factor.columns)
        return tuple(name for name in self.columns if name not in used_otherwise)

    def with_terms(self, terms: Iterable[Term]) -> "Formula":
        return replace(self, terms=tuple(terms))


def parse_formula(text: str, dot_columns: Sequence[str] = ()) -> Formula:
    """Raises InputError, without a place, for a formula that cannot be used. A `.` stands for `dot_columns`."""
    reader = FormulaReader(text, dot_columns)
    response, event = _response_and_event(reader.read_response())
    terms = reader.read_terms()
    specials = [_special_factor(term) for term in terms if any(factor.function in SPECIALS for factor in term.factors)]
    strata = (name for factor in specials if factor.function == "strata" for name in factor.columns)
    formula = Formula(
        text=text,
        response=response,
        terms=tuple(term for term in terms if term.factors[0] not in specials),
        intercept=reader.has_intercept,
        has_dot=reader.has_dot,
        named=tuple(reader.named_columns),
        event=event,
        offset=_offset([factor for factor in specials if factor.function == "offset"]),
        strata=tuple(dict.fromkeys(strata)),
    )
    if not formula.terms and not formula.has_dot:
        raise InputError("the formula has no term after the ~")
    for name in (formula.target, formula.event):
        if name in (*formula.columns, *formula.strata):
            raise InputError(f"{name!r} is on both sides of the formula")
    return formula


def _response_and_event(factor: Factor) -> tuple[Factor, str | None]:
    if factor.function == "Surv":
        time, event = columns_in(factor.expression)
        return Factor.of_column(time), event
    if len(factor.columns) != 1 or factor.function in (*BASES, *SPECIALS):
        raise InputError(ONE_RESPONSE)
    return factor, None


def _special_factor(term: Term) -> Factor:
    """The one factor of a term such as `strata(centre)`."""
    if any(factor.function == "Surv" for factor in term.factors):
        raise InputError("Surv() belongs before the ~ of the formula")
    if len(term.factors) > 1:
        raise InputError(
            "strata() and offset() cannot be in an interaction; "
            "for a coefficient in each stratum, write x:C(centre) + strata(centre)"
        )
    return term.factors[0]


def _offset(factors: Sequence[Factor]) -> Factor | None:
    if not factors:
        return None
    factor = factors[0]
    if len(factors) > 1 or len(factor.columns) > 1:
        raise InputError("the formula may have one offset(), of one column, as in offset(log(years))")
    assert isinstance(factor.expression, FunctionCall)
    inside_brackets = factor.name.partition("(")[2].removesuffix(")")
    return Factor(inside_brackets.strip(), factor.expression.arguments[0])


def parents_of(terms: Sequence[Term]) -> dict[int, frozenset[int]]:
    """For the position of each interaction, the positions of the terms that it contains."""
    return {
        position: frozenset(other for other, parent in enumerate(terms) if term.contains(parent))
        for position, term in enumerate(terms)
        if len(term.factors) > 1
    }


def main_effects(target: str, features: Iterable[str]) -> Formula:
    """The formula of a model that takes each column as it stands."""
    terms = tuple(Term((Factor.of_column(name),)) for name in features)
    return Formula(text=f"{target} ~ .", response=Factor.of_column(target), terms=terms, has_dot=True)


def formula_for(roles: Roles, columns: Iterable[str]) -> Formula:
    """The declared formula, or else the main effects of the features among a table's `columns`."""
    features = [name for name in columns if roles.role_of(name) == "feature" and name not in roles.strata]
    return parse_formula(roles.formula, features) if roles.formula else main_effects(roles.target or "", features)


def roles_from_formula(roles: Roles, columns: Collection[str] | None = None) -> Roles:
    """The roles, with those that their formula gives.

    A `.` stands for columns that only the table can tell, so its features are settled once `columns` are given.
    """
    if not roles.formula:
        return roles
    formula = parse_formula(roles.formula)
    for name in formula.named:
        if columns is not None and name not in columns:
            raise InputError(f"the formula has an {unknown('column', name, columns)}")
    for name in formula.columns:
        if name in roles.exclude:
            raise InputError(f"{name!r} is in both the formula and exclude")
    # The time column stays a number under C(year), since folds need its order.
    categorical = [name for name in formula.categorical if name != roles.time]
    roles = replace(
        roles,
        target=_agreed("target", roles.target, formula.target),
        event=_agreed("event", roles.event, formula.event),
        offset=_agreed("offset", roles.offset, formula.offset.columns[0] if formula.offset else None),
        strata=formula.strata,
        categorical=tuple(dict.fromkeys([*roles.categorical, *categorical])),
    )
    if not formula.has_dot:
        return replace(roles, features=formula.columns)
    if columns is None:
        return roles
    return replace(roles, features=formula_for(roles, columns).columns)


def _agreed(role: str, declared: str | None, in_formula: str | None) -> str | None:
    if declared and in_formula and declared != in_formula:
        raise InputError(f"the formula's {role} is {in_formula!r}, not {declared!r}")
    return in_formula or declared
