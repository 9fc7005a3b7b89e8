"""Reads the operators of a formula, such as `+`, `*` and `:`, and expands them into terms (Wilkinson's notation)."""

import re
from collections.abc import Iterable, Iterator, Sequence

from colsel_lint.errors import InputError
from colsel_lint.plan.formula_factors import parse_factor
from colsel_lint.plan.formula_tree import ColumnReference, Factor, Term

MOST_TERMS = 10_000  # a few operators can ask for millions: (a + b + …) ** 5
MOST_FACTORS = 8  # in one interaction; coding it looks at every subset of them
MOST_PARENTHESES = 50  # each level of nesting takes five of Python's stack frames
LONGEST_QUOTED_TOKEN = 40

ONE_RESPONSE = "the formula needs one column before the ~, or a function of one such as np.log(y)"

_TOKEN = re.compile(r"""\s*(\*\*|"[^"]*"|'[^']*'|`[^`]*`|[\w.]+|\S)""")
_START_OF_FACTOR = re.compile(r"`.+`|[^\W\d][\w.]*|\{")
_OPENING, _CLOSING = "([{", ")]}"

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


def _nested(outer: _Terms, inner: _Terms) -> _Terms:
    """(a + b) / c is a + b + a:b:c."""
    every_factor = Term(tuple(dict.fromkeys(factor for term in outer.values() for factor in term.factors)))
    return _terms_of([*outer.values(), *_interactions(_terms_of([every_factor]), inner).values()])


class FormulaReader:
    """Recursive descent. From the loosest operator to the tightest: `+ -`, `* /`, `:`, `** ^`."""

    def __init__(self, text: str, dot_columns: Sequence[str]) -> None:
        self._text, self._dot_columns = text, dot_columns
        self._tokens = list(_TOKEN.finditer(text.rstrip()))
        self._position = 0
        self._depth = 0
        # These are known once the terms have been read.
        self.has_intercept = True
        self.has_dot = False
        self.named_columns: dict[str, None] = {}

    def read_response(self) -> Factor:
        """All up to the ~."""
        if "~" not in (token[1] for token in self._tokens[1:]):
            raise InputError('a formula has the target, a ~ and the terms, as in "y ~ a + b"')
        response = self._factor()
        if not self._take("~"):
            raise InputError(ONE_RESPONSE)
        return response

    def read_terms(self) -> list[Term]:
        """All after the ~: main effects first, then by the number of factors, as in R."""
        terms = sorted(self._sum().values(), key=lambda term: len(term.factors))
        if self._next:
            raise self._unexpected()
        if len(terms) > MOST_TERMS:
            raise InputError(f"the formula has more than {MOST_TERMS:,} terms")
        if terms and len(terms[-1].factors) > MOST_FACTORS:
            raise InputError(f"the formula has an interaction of more than {MOST_FACTORS} factors")
        return terms

    def _sum(self) -> _Terms:
        terms: _Terms = {}
        sign: str | None = self._take("+", "-") or "+"
        while sign:
            if constant := self._take("0", "1"):
                self.has_intercept = (sign, constant) in (("+", "1"), ("-", "0"))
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
            terms = _crossed(terms, right) if operator == "*" else _nested(terms, right)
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
            self.has_dot = True
            return _terms_of(Term((Factor.of_column(name),)) for name in self._dot_columns)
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
        self.named_columns |= dict.fromkeys(factor.columns)
        return factor

    def _read_factor(self) -> Factor:
        """A name, a quoted name, or a call with all that its brackets hold."""
        first = self._next
        if not _START_OF_FACTOR.fullmatch(first):
            raise self._unexpected()
        start = self._tokens[self._position].start(1)
        if first != "{":
            self._position += 1
            if self._next != "(":
                return Factor(first, ColumnReference(first.strip("`")))
        end = max(token.end() for token in self._bracketed())
        text = " ".join(part.strip() for part in self._text[start:end].splitlines())
        if first == "{":  # formulaic's way to write I()
            return Factor(text, parse_factor(f"I({text[1:-1]})"))
        return Factor(text, parse_factor(text))

    def _bracketed(self) -> Iterator[re.Match[str]]:
        depth = 0
        while self._next:
            if self._next in _OPENING:
                depth += 1
            elif self._next in _CLOSING:
                depth -= 1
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
        return InputError(f"unexpected {self._next[:LONGEST_QUOTED_TOKEN]!r} in the formula; {hint}")
