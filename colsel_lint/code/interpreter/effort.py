"""Keeps the work on a large project in proportion, by not following again what led nowhere."""

import ast

from colsel_lint.code.limits import MAX_EXPRESSIONS, MIN_EXPRESSIONS

# A call that takes this many expressions without touching a table or a score is general code, such as a plotting or
# numerical library inside the repository. Functions that load settings or build paths stay far below it.
COSTLY_CALL = 1_000
# The same for one that handles tables, but fits, scores and writes nothing. Feature code takes a few thousand at most.
VERY_COSTLY_CALL = 10_000


class Effort:
    """The allowance that all the scripts of a project share. Only work that ends in no score is charged to it."""

    def __init__(self) -> None:
        self.general_code: set[ast.AST] = set()  # functions that are no longer entered
        self._remaining = MAX_EXPRESSIONS

    def allowance(self, characters: int) -> int:
        """The expressions that a script of this length may take. However costly the others were, it gets a share."""
        share = max(MIN_EXPRESSIONS, characters)  # several times what a script needs for its own code
        self._remaining += share // 2
        return min(MAX_EXPRESSIONS, max(self._remaining, share))

    def charge(self, expressions: int) -> None:
        self._remaining -= expressions
