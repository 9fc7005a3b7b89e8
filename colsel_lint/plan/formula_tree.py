"""The parts of a parsed formula. A term is a product of factors, and a factor is a tree of columns and functions."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class ColumnReference:
    name: str


@dataclass(frozen=True)
class FunctionCall:
    function: str  # one of those that formula_factors.py lists, or numpy's name for an operator
    arguments: tuple["Expression", ...]
    options: tuple[tuple[str, Any], ...] = ()


Expression = ColumnReference | FunctionCall | float | str


def columns_in(expression: Expression) -> Iterator[str]:
    if isinstance(expression, ColumnReference):
        yield expression.name
    elif isinstance(expression, FunctionCall):
        for argument in expression.arguments:
            yield from columns_in(argument)


@dataclass(frozen=True)
class Factor:
    """One operand of a term: a column, or a function of columns."""

    name: str = field(compare=False)  # as the formula spells it
    expression: Expression

    @classmethod
    def of_column(cls, name: str) -> "Factor":
        return cls(name, ColumnReference(name))

    @property
    def columns(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(columns_in(self.expression)))

    @property
    def column(self) -> str | None:
        """The column, if the factor is that column as it stands or as `C(column)`."""
        match self.expression:
            case ColumnReference(name) | FunctionCall("C", (ColumnReference(name),)):
                return name
        return None

    @property
    def function(self) -> str | None:
        """The outermost function, if there is one."""
        return self.expression.function if isinstance(self.expression, FunctionCall) else None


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

    @property
    def column(self) -> str | None:
        """The column, if the term is that column as it stands or as `C(column)`."""
        return self.factors[0].column if len(self.factors) == 1 else None

    def contains(self, other: "Term") -> bool:
        """Whether `other` is marginal to this term, as `a` and `b` are to `a:b`."""
        return set(other.factors) < set(self.factors)
