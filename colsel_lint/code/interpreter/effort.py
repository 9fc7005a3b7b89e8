"""Keeps the work on a large project in proportion, by not following again what led nowhere."""

import ast
from dataclasses import dataclass, field

from colsel_lint.code.limits import MAX_EXPRESSIONS, MIN_EXPRESSIONS

# A call that takes this many expressions without touching a table or a score is general code, such as a plotting or
# numerical library inside the repository. Functions that load settings or build paths stay far below it.
COSTLY_CALL = 1_000
# The same for one that handles tables, but fits, scores and writes nothing. Feature code takes a few thousand at most.
VERY_COSTLY_CALL = 10_000


@dataclass
class Effort:
    """Shared by all the scripts of a project."""

    fruitless: set[ast.AST] = field(default_factory=set)  # functions that are no longer entered
    left: int = MAX_EXPRESSIONS

    def allowance(self, characters: int) -> int:
        """The expressions that a script of this length may take. However costly the others were, it gets a share."""
        share = max(MIN_EXPRESSIONS, characters)  # several times what a script needs for its own code
        self.left += share // 2
        return min(MAX_EXPRESSIONS, max(self.left, share))
