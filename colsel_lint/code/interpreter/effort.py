"""Keeps the work on a large project in proportion, by not following again what led nowhere."""

import ast
from dataclasses import dataclass, field

from colsel_lint.code.limits import EXPRESSIONS_PER_FILE, MAX_EXPRESSIONS

# A call that takes this many expressions without touching a table or a score is general code, such as a plotting or
# numerical library inside the repository. Functions that load settings or build paths stay far below it.
COSTLY_CALL = 1_000


@dataclass
class Effort:
    """Shared by all the scripts of a project."""

    fruitless: set[ast.AST] = field(default_factory=set)  # functions that are no longer entered
    left: int = 2 * MAX_EXPRESSIONS

    def allowance(self) -> int:
        """The expressions that the next script may take. However costly the others were, it gets its own share."""
        self.left += EXPRESSIONS_PER_FILE
        return min(MAX_EXPRESSIONS, max(self.left, EXPRESSIONS_PER_FILE))
