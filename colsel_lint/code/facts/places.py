"""Where a step is: its place in a file, a key that survives edits, and the way from it to a score."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from pathlib import Path

from colsel_lint.code.state.disk import Hop
from colsel_lint.code.state.journal import Score
from colsel_lint.code.state.values import Site, Step
from colsel_lint.plan.workflow import IN_FILE
from colsel_lint.result import Location

MAX_EXCERPT = 160
MAX_VIA = 6


def order(event: Step | Score) -> tuple[str, int, int, int, str]:
    site = event.site
    return site.cell.name, site.cell.number or 0, site.line, site.column, event.name


class Places:
    def __init__(self, script: Path, show: Callable[[Path], str], events: Iterable[Step | Score]) -> None:
        self._script, self._show = script, show
        self._numbers: dict[tuple[object, ...], int] = {}
        seen: Counter[tuple[object, ...]] = Counter()
        for event in sorted(events, key=order):
            kind, line = _kind(event), _line(event)
            if line not in self._numbers:
                seen[kind] += 1
                self._numbers[line] = seen[kind]

    def key(self, event: Step | Score) -> str:
        """The function, the step, and which of its kind it is there. The file too, unless it is the script."""
        key = f"{event.site.scope}:{event.name}:{self._numbers[_line(event)]}"
        file = event.site.cell.path
        return key if file == self._script else f"{self._show(file)}{IN_FILE}{key}"

    def location(self, site: Site, label: str | None = None) -> Location:
        line = site.cell.lines[site.line - 1].strip()
        excerpt = line if len(line) <= MAX_EXCERPT else line[: MAX_EXCERPT - 1] + "…"
        return Location(self._show(site.cell.path), site.line, site.cell.number, label, excerpt)

    def via(self, start: Site, hops: Sequence[Hop], end: Site) -> tuple[Location, ...]:
        """The places where the result of a step passes into another file, on its way to a score."""
        up, down = list(_crossings(start)), list(_crossings(end))
        calls_up = [(site, "called here") for site in up if hops or site not in down]
        calls_down = [(site, "passed on here") for site in reversed(down) if hops or site not in up]
        return tuple(self.location(site, label) for site, label in [*calls_up, *hops, *calls_down][:MAX_VIA])


def _crossings(site: Site) -> Iterator[Site]:
    """The calls that led here from another file, the innermost first."""
    chain = [site]
    while caller := chain[-1].caller:
        chain.append(caller)
    return (caller for inner, caller in pairwise(chain) if caller.cell.path != inner.cell.path)


def _kind(event: Step | Score) -> tuple[object, ...]:
    return event.site.cell.name, event.site.scope, event.name


def _line(event: Step | Score) -> tuple[object, ...]:
    return *_kind(event), event.site.cell.number, event.site.line
