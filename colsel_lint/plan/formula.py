"""A model formula as a response and a list of terms, in the notation of R and patsy."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from colsel_lint.errors import InputError, unknown
from colsel_lint.plan.formula_factors import BASES, Call, Expression, Variable, columns_in, parse_factor
from colsel_lint.plan.roles import Roles

MOST_TERMS = 10_000  # a few operators can ask for millions: (a + b + …) ** 5
MOST_FACTORS = 8  # in one interaction; coding it looks at every subset of them
MOST_PARENTHESES = 50

_TOKEN = re.compile(r"""\s*(\*\*|"[^"]*"|'[^']*'|`[^`]*`|[\w.]+|\S)""")
_OPENING, _CLOSING = "([{", ")]}"


@dataclass(frozen=True)
class Factor:
    """One operand of a term: a column, or a function of columns."""

    name: str = field(compare=False)  # as the formula spells it
    expression: Expression

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(columns_in(self.expression)))

    @property
    def column(self) -> str | None:
        """The column, if the factor is that column as it stands or as `C(column)`."""
        match self.expression:
            case Variable(name) | Call("C", (Variable(name),)):
                return name
        return None


@dataclass(frozen=True)
class Term:
    """A main effect, or the interaction of several factors."""

    factors: tuple[Factor, ...]

    @property
    def name(self) -> str:
        return ":".join(factor.name for factor in self.factors)

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for factor in self.factors for name in factor.columns))

    def contains(self, other: "Term") -> bool:
        """Whether `other` is marginal to this term, as `a` and `b` are to `a:b`."""
        return set(other.factors) < set(self.factors)


@dataclass(frozen=True, kw_only=True)
class Formula:
    text: str
    response: Factor
    terms: tuple[Term, ...]  # main effects first, then by the number of factors, as in R
    intercept: bool = True
    has_dot: bool = False
    named: tuple[str, ...] = ()  # every column that the text names, also in a term that it takes out

    @property
    def target(self) -> str:
        return self.response.columns[0]

    @cached_property
    def columns(self) -> tuple[str, ...]:
        """That the terms use."""
        return tuple(dict.fromkeys(name for term in self.terms for name in term.columns))

    @cached_property
    def categorical(self) -> tuple[str, ...]:
        """The columns that are only ever used as `C(column)`."""
        factors = [factor for term in self.terms for factor in term.factors]
        wrapped = {factor for factor in factors if factor.column and isinstance(factor.expression, Call)}
        otherwise = {name for factor in factors if factor not in wrapped for name in factor.columns}
        return tuple(name for name in self.columns if name not in otherwise)

    def with_terms(self, terms: Iterable[Term]) -> "Formula":
        return replace(self, terms=tuple(terms))


def parents_of(terms: Sequence[Term]) -> dict[int, frozenset[int]]:
    """For the position of each interaction, the positions of the terms that it contains."""
    return {
        position: frozenset(other for other, parent in enumerate(terms) if term.contains(parent))
        for position, term in enumerate(terms)
        if len(term.factors) > 1
    }


def main_effects(target: str, features: Iterable[str]) -> Formula:
    """The formula of a model that takes each column as it stands."""
    terms = tuple(Term((_plain(name),)) for name in features)
    return Formula(text=f"{target} ~ .", response=_plain(target), terms=terms, has_dot=True)


def formula_for(roles: Roles, columns: Iterable[str]) -> Formula:
    """The declared formula, or else the main effects of the features among a table's `columns`."""
    features = [name for name in columns if roles.role_of(name) == "feature"]
    return parse_formula(roles.formula, features) if roles.formula else main_effects(roles.target or "", features)


def roles_from_formula(roles: Roles, columns: Collection[str] | None = None) -> Roles:
    """The roles, with the target, the features and the categories that their formula gives.

    A `.` stands for columns that only the table can tell, so its features are settled once `columns` are given.
    """
    if not roles.formula:
        return roles
    formula = parse_formula(roles.formula)
    for name in formula.named:
        if columns is not None and name not in columns:
            raise InputError(f"the formula has an {unknown('column', name, columns)}")
    if roles.target not in (None, formula.target):
        raise InputError(f"the formula's target is {formula.target!r}, not {roles.target!r}")
    for name in formula.columns:
        if name in roles.exclude:
            raise InputError(f"{name!r} is in both the formula and exclude")
    codes = [name for name in formula.categorical if name != roles.time]  # C(year) must not cost the time its order
    roles = replace(roles, target=formula.target, categorical=tuple(dict.fromkeys([*roles.categorical, *codes])))
    if not formula.has_dot:
        return replace(roles, features=formula.columns)
    return roles if columns is None else replace(roles, features=formula_for(roles, columns).columns)


def parse_formula(text: str, others: Sequence[str] = ()) -> Formula:
    """Raises InputError, without a place, for a formula that cannot be used. `others` is what a `.` stands for."""
    return _FormulaReader(text, others).read()


def _plain(name: str) -> Factor:
    return Factor(name, Variable(name))


# Terms in the order written, by their set of factors: a:b and b:a are one term.
_Terms = dict[frozenset[Factor], Term]


def _terms_of(terms: Iterable[Term]) -> _Terms:
    found: _Terms = {}
    for term in terms:
        found.setdefault(frozenset(term.factors), term)
    return found


def _interactions(left: _Terms, right: _Terms) -> _Terms:
    if len(left) * len(right) > 2 * MOST_TERMS:  # a square gives each term twice
        raise InputError(f"the formula has more than {MOST_TERMS:,} terms")
    pairs = (one.factors + other.factors for one in left.values() for other in right.values())
    return _terms_of(Term(tuple(dict.fromkeys(factors))) for factors in pairs)


def _crossed(left: _Terms, right: _Terms) -> _Terms:
    return _terms_of([*left.values(), *right.values(), *_interactions(left, right).values()])


class _FormulaReader:
    """Recursive descent. From the loosest operator to the tightest: `+ -`, `* /`, `:`, `** ^`."""

    def __init__(self, text: str, others: Sequence[str]) -> None:
        self._text, self._others = text, others
        self._tokens = list(_TOKEN.finditer(text.rstrip()))
        self._position = 0
        self._depth = 0
        self._intercept = True
        self._has_dot = False
        self._named: dict[str, None] = {}

    def read(self) -> Formula:
        if "~" not in (token[1] for token in self._tokens[1:]):
            raise InputError('a formula has the target, a ~ and the terms, as in "y ~ a + b"')
        response = self._factor()
        is_numbers = not isinstance(response.expression, Call) or response.expression.function not in BASES
        if not self._take("~") or len(response.columns) != 1 or not is_numbers:
            raise InputError("the formula needs one column before the ~, or a function of one such as np.log(y)")
        terms = sorted(self._sum().values(), key=lambda term: len(term.factors))
        if self._next:
            raise self._unexpected()
        formula = Formula(
            text=self._text,
            response=response,
            terms=tuple(terms),
            intercept=self._intercept,
            has_dot=self._has_dot,
            named=tuple(self._named),
        )
        if len(terms) > MOST_TERMS:
            raise InputError(f"the formula has more than {MOST_TERMS:,} terms")
        if terms and len(terms[-1].factors) > MOST_FACTORS:
            raise InputError(f"the formula has an interaction of more than {MOST_FACTORS} factors")
        if not terms and not self._has_dot:
            raise InputError("the formula has no term after the ~")
        if formula.target in formula.columns:
            raise InputError(f"{formula.target!r} is on both sides of the formula")
        return formula

    def _sum(self) -> _Terms:
        terms: _Terms = {}
        sign: str | None = self._take("+", "-") or "+"
        while sign:
            if constant := self._take("0", "1"):
                self._intercept = (constant == "1") == (sign == "+")
            elif sign == "+":
                for key, term in self._product().items():
                    terms.setdefault(key, term)
            else:
                for key in self._product():
                    terms.pop(key, None)
            sign = self._take("+", "-")
            if sign == "+" and self._take("-"):
                sign = "-"
        return terms

    def _product(self) -> _Terms:
        terms = self._interaction()
        while operator := self._take("*", "/"):
            right = self._interaction()
            if operator == "*":
                terms = _crossed(terms, right)
            else:  # nesting: (a + b) / c is a + b + a:b:c
                outer = Term(tuple(dict.fromkeys(factor for term in terms.values() for factor in term.factors)))
                terms = _terms_of([*terms.values(), *_interactions(_terms_of([outer]), right).values()])
        return terms

    def _interaction(self) -> _Terms:
        terms = self._power()
        while self._take(":"):
            terms = _interactions(terms, self._power())
        return terms

    def _power(self) -> _Terms:
        terms = base = self._operand()
        if not self._take("**", "^"):
            return terms
        order = self._take(*map(str, range(1, MOST_FACTORS + 1)))
        if order is None:
            raise InputError(f"a power of terms is a whole number from 1 to {MOST_FACTORS}, as in (a + b + c) ** 2")
        # As in R and patsy, x ** 2 is plain x. The square is I(x ** 2).
        for _ in range(int(order) - 1):
            terms = _crossed(terms, base)
        return terms

    def _operand(self) -> _Terms:
        if self._take("."):
            self._has_dot = True
            return _terms_of(Term((_plain(name),)) for name in self._others)
        if not self._take("("):
            return _terms_of([Term((self._factor(),))])
        self._depth += 1
        if self._depth > MOST_PARENTHESES:
            raise InputError(f"the formula is nested more than {MOST_PARENTHESES} deep")
        terms = self._sum()
        if not self._take(")"):
            raise self._unexpected()
        self._depth -= 1
        return terms

    def _factor(self) -> Factor:
        factor = self._read_factor()
        self._named |= dict.fromkeys(factor.columns)
        return factor

    def _read_factor(self) -> Factor:
        """A name, a quoted name, or a call with all that its brackets hold."""
        first = self._next
        if not re.fullmatch(r"`.+`|[^\W\d][\w.]*|\{", first):
            raise self._unexpected()
        start = self._tokens[self._position].start(1)
        if first != "{":
            self._position += 1
            if self._next != "(":
                return Factor(first, Variable(first.strip("`")))
        end = max(token.end() for token in self._bracketed())
        text = " ".join(part.strip() for part in self._text[start:end].splitlines())
        return Factor(text, parse_factor(f"I({text[1:-1]})" if first == "{" else text))

    def _bracketed(self) -> Iterator[re.Match[str]]:
        depth = 0
        while self._next:
            depth += (self._next in _OPENING) - (self._next in _CLOSING)
            yield self._tokens[self._position]
            self._position += 1
            if depth == 0:
                return
        raise InputError("the formula has a bracket that is not closed")

    @property
    def _next(self) -> str:
        return self._tokens[self._position][1] if self._position < len(self._tokens) else ""

    def _take(self, *tokens: str) -> str | None:
        token = self._next
        if token not in tokens:
            return None
        self._position += 1
        return token

    def _unexpected(self) -> InputError:
        if not self._next:
            return InputError("the formula ends too early")
        if self._next == "|":
            return InputError("a formula cannot hold |; write fixed effects as C(column), and leave out random ones")
        hint = "put arithmetic inside I(), and a name with spaces or signs inside `backticks`"
        return InputError(f"unexpected {self._next[:40]!r} in the formula; {hint}")
