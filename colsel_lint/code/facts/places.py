"""Where a step is: its place in a file, a key that survives edits, and the way from it to a score."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from colsel_lint.code.state.disk import Hop
from colsel_lint.code.state.journal import Score
from colsel_lint.code.state.traced_values import Site, TracedStep
from colsel_lint.plan.workflow import IN_FILE
from colsel_lint.result import Location

MAX_EXCERPT = 160  # characters of the line
MAX_VIA = 6  # places between a fit and its score


class _Line(NamedTuple):
    """The events of one name on one line, which share a key."""

    file: str
    scope: str
    name: str
    cell: int | None
    line: int

    @classmethod
    def of(cls, event: TracedStep | Score) -> "_Line":
        site = event.site
        return cls(site.cell.name, site.scope, event.name, site.cell.number, site.line)


def order(event: TracedStep | Score) -> tuple[str, int, int, int, str]:
    """The key that sorts events by their place in the code."""
    site = event.site
    return site.cell.name, site.cell.number or 0, site.line, site.column, event.name


class Places:
    def __init__(self, script: Path, show: Callable[[Path], str], events: Iterable[TracedStep | Score]) -> None:
        self._script, self._show = script, show
        self._occurrence: dict[_Line, int] = {}
        counts: Counter[tuple[str, str, str]] = Counter()
        for line in dict.fromkeys(map(_Line.of, sorted(events, key=order))):
            counts[line.file, line.scope, line.name] += 1
            self._occurrence[line] = counts[line.file, line.scope, line.name]

    def key(self, event: TracedStep | Score) -> str:
        """The function, the step, and which of its kind it is there. The file too, unless it is the script."""
        key = f"{event.site.scope}:{event.name}:{self._occurrence[_Line.of(event)]}"
        file = event.site.cell.path
        return key if file == self._script else f"{self._show(file)}{IN_FILE}{key}"

    def location(self, site: Site, label: str | None = None) -> Location:
        line = site.cell.lines[site.line - 1].strip()
        excerpt = line if len(line) <= MAX_EXCERPT else line[: MAX_EXCERPT - 1] + "…"
        return Location(self._show(site.cell.path), site.line, site.cell.number, label, excerpt)

    def via(self, start: Site, hops: Sequence[Hop], end: Site) -> tuple[Location, ...]:
        """The places where the result of a step passes into another file, on its way to a score."""
        calls_to_step, calls_to_score = _calls_from_other_files(start), _calls_from_other_files(end)
        # A call that leads to both is not on the way between them, unless a file lies between.
        shared = set() if hops else set(calls_to_step) & set(calls_to_score)
        route = [(site, "called here") for site in calls_to_step if site not in shared]
        route += hops
        route += [(site, "passed on here") for site in reversed(calls_to_score) if site not in shared]
        return tuple(self.location(site, label) for site, label in route[:MAX_VIA])


def _calls_from_other_files(site: Site) -> list[Site]:
    """The calls that led here from another file, the innermost first."""
    stack = [site]
    while caller := stack[-1].caller:
        stack.append(caller)
    return [caller for inner, caller in pairwise(stack) if caller.cell.name != inner.cell.name]
