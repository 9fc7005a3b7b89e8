"""Keeps the work on a large project in proportion, by not following general code far, or again.

General code is whatever a repository holds besides its analyses, such as a plotting or numerical library.
"""

import ast

from colsel_lint.code.analysis_limits import MAX_EXPRESSIONS, MIN_EXPRESSIONS, LimitPassed
from colsel_lint.code.state.journal import Journal

# A call that takes this many expressions without touching a table or a score is general code. Functions that load
# settings or build paths stay far below it.
COSTLY_CALL = 1_000
# The same for one that handles tables, but fits, scores and writes nothing. Feature code takes a few thousand at most.
VERY_COSTLY_CALL = 10_000
_EXTENSION = 10_000  # expressions that are taken from the project's reserve at a time


class ProjectEffort:
    """What the scripts of one project share."""

    def __init__(self) -> None:
        self.general_code: set[ast.AST] = set()  # functions that are never entered again
        self.reserve = MAX_EXPRESSIONS  # for scripts that take long to reach their data


class Effort:
    """The expressions that one script has taken, on all the ways through it."""

    def __init__(self, characters: int, max_expressions: int, project: ProjectEffort) -> None:
        self.project = project
        self.spent = 0
        self._max_expressions = max_expressions
        # One expression for each character is several times what a script needs for its own code.
        self.limit = min(max(MIN_EXPRESSIONS, characters), max_expressions)

    def extend_or_stop(self, journal: Journal) -> None:
        """Call this at the limit. A script that is seen to work on data gets the full limit, whatever others took."""
        has_data = journal.traced_fits or journal.disk.inputs
        if self.limit >= self._max_expressions or not (has_data or self.project.reserve > 0):
            raise LimitPassed(self.limit, "expressions")
        if has_data:
            self.limit = self._max_expressions
        else:
            self.project.reserve -= _EXTENSION
            self.limit = min(self.limit + _EXTENSION, self._max_expressions)
