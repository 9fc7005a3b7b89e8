"""Reading formulas, and refusing whatever is not a column, arithmetic or a listed function."""

import random

import pytest

from colsel_lint.errors import InputError
from colsel_lint.plan.formula import parse_formula, roles_from_formula
from colsel_lint.plan.roles import Roles


def names(text, others=()):
    return [term.name for term in parse_formula(text, others).terms]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("y ~ a * b + c", ["a", "b", "c", "a:b"]),
        ("y ~ a:b + b:a + a", ["a", "a:b"]),
        ("y ~ (a + b + c)^2 - a:c", ["a", "b", "c", "a:b", "b:c"]),
        ("y ~ a / b", ["a", "a:b"]),
        ("y ~ `body mass` + HS.Grad + class + größe", ["`body mass`", "HS.Grad", "class", "größe"]),
        ("y ~ I(a^2) + I(a**2) + {a + b}", ["I(a^2)", "{a + b}"]),
        ("y ~ a +\n  bs(b,\n df=4)\n", ["a", "bs(b, df=4)"]),
    ],
)
def test_terms(text, expected):
    assert names(text) == expected


@pytest.mark.parametrize("text", ["y ~ 0 + a", "y ~ a - 1", "y ~ -1 + a", "y ~ a + 0", "y ~ a + -1"])
def test_no_intercept(text):
    assert not parse_formula(text).intercept


def test_a_formula_gives_the_roles():
    roles = roles_from_formula(Roles(formula="np.log(y) ~ C(a) * Q('b c') + C(d) + I(d * e) + I(lambda^2)"))
    assert (roles.target, roles.features, roles.categorical) == ("y", ("a", "b c", "d", "e", "lambda"), ("a",))


def test_r_gives_further_roles_in_the_formula():
    roles = roles_from_formula(Roles(formula="Surv(days, dead) ~ . + strata(site, sex) + offset(log(n))"))
    roles = roles_from_formula(roles, ["days", "dead", "site", "sex", "n", "age"])
    assert (roles.target, roles.event, roles.strata, roles.offset) == ("days", "dead", ("site", "sex"), "n")
    assert roles.features == ("age",)
    with pytest.raises(InputError, match="the formula's event is 'dead', not 'ill'"):
        roles_from_formula(Roles(formula="Surv(days, dead) ~ age", event="ill"))


def test_a_dot_stands_for_the_columns_with_no_other_role():
    roles = roles_from_formula(Roles(formula="y ~ . - b + a:c", weights="w", exclude=("id",)))
    assert roles.features is None
    assert roles_from_formula(roles, ["id", "y", "a", "b", "c", "w"]).features == ("a", "c")


@pytest.mark.parametrize(
    ("terms", "says"),
    [
        ("I(open('made.txt', 'w').write('1') * x)", "unknown function 'open'"),
        ("np.load('x.npy')", "unknown function 'np.load'"),
        ("x.sum()", "unknown function 'x.sum'"),
        ("np.log(x, out=z)", "takes 1 argument"),
        ("I(x[0])", "holds only columns"),
        ("I((x).real)", "holds only columns"),
        ("I([v for v in x])", "holds only columns"),
        ("I(lambda: x)", "holds only columns"),
        ("I(f'{x}')", "holds only columns"),
        ("I(x * 'text')", "holds only columns"),
        ("I(*x)", "holds only columns"),
        ("C(x, print('a'))", "the contrasts of C"),
        ("C(x, levels=sorted(x))", "expected a list"),
        ("bs(x, df=len(x))", "whole number"),
        ("bs(x, df=100000)", "whole number"),
        ("bs(x, **z)", "the options of bs"),
        ("Q(x)", "name in quotes"),
        ("np.log(C(x))", "inside another function"),
        ("I(2 + 2)", "names no column"),
        ("x + offset(log(n * m))", "of one column"),
        ("x + offset(n) + offset(m)", "one offset"),
        ("x + log(offset(n))", "inside another function"),
        ("x + strata(z > 1)", "names of columns"),
        ("x * strata(z)", "cannot be in an interaction"),
        ("x + Surv(a, b)", "before the ~"),
        ("strata(z)", "no term"),
        ("x + (1 | school)", "fixed effects"),
        ("body mass", "backticks"),
        ("2 * x", "inside I"),
        ("np.log(x", "not closed"),
        ("x +", "ends too early"),
        ("1", "no term"),
        ("x + I(y > 0)", "both sides"),
        ("(" * 60 + "x" + ")" * 60, "nested"),
        ("I(" + "-" * 300 + "x)", "nested"),
        ("(" + " + ".join(f"x{n}" for n in range(60)) + ") ** 5", "more than 10,000 terms"),
    ],
    ids=lambda value: value[:30],
)
def test_refused(terms, says):
    with pytest.raises(InputError, match=says):
        parse_formula(f"y ~ {terms}")


@pytest.mark.parametrize(
    "text", ["a + b", "~ a", "a + b ~ c", "I(a / b) ~ c", "bs(y, df=4) ~ a", "y ~ a ~ b", "Surv(a, b, c) ~ x"]
)
def test_a_formula_has_one_target(text):
    with pytest.raises(InputError):
        parse_formula(text)


def test_any_text_is_read_or_refused_with_a_message():
    pieces = [*"()[]{}+-*/:^~.,='`01 \n\\\0", "x", "z", "I(", "C(", "bs(", "df=", "np.log(", "1e9", "**", "==", "'a'"]
    rng, read = random.Random(0), 0
    for _ in range(5_000):
        try:
            read += bool(parse_formula("y ~ " + "".join(rng.choices(pieces, k=rng.randint(1, 8))), ["x"]))
        except InputError:
            continue
    assert read > 20
