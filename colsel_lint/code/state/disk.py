"""Files that one script writes, and that it or another script reads."""

import posixpath
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from colsel_lint.code.state.combine import leaves
from colsel_lint.code.state.decisions import Decisions
from colsel_lint.code.state.heap import snapshot
from colsel_lint.code.state.joining import MAX_NESTING, deeper
from colsel_lint.code.state.values import PLACEHOLDER, Entries, Estimator, Instance, Items, Site, Step, Value

MIN_KNOWN_LETTERS = 3  # of a file's name, for it to match another name when parts of it are unknown
MAX_KNOWN_PARTS = 4  # matching a name with more unknown parts could take very long
_ABSOLUTE = re.compile(r"/|~|[A-Za-z]:|\w+://")

Hop = tuple[Site, str]  # a place on the way from a fit to a score, and what happens there


class FileName(NamedTuple):
    """A path as code spells it. A relative one may start at the script's folder, or at the project's."""

    text: str  # with placeholders; from the project's root if `folder` is None
    folder: str | None  # of the script, from the project's root

    @property
    def base(self) -> str:
        return posixpath.basename(self.text)

    @property
    def is_unknown(self) -> bool:
        return PLACEHOLDER.fullmatch(posixpath.splitext(self.base)[0]) is not None

    def may_be(self, other: "FileName") -> bool:
        if not _same_name(self.base, other.base):
            return False
        if self._places() & other._places():
            # A bare name is too weak a link between the scripts of two unrelated folders.
            return "/" in self.text or _related(self.folder, other.folder)
        return _same_ending(self._folders(), other._folders())

    def _places(self) -> set[str]:
        folder = PLACEHOLDER.sub("?", posixpath.dirname(self.text))
        return {posixpath.normpath(posixpath.join(start, folder)) for start in (self.folder or "", "")}

    def _folders(self) -> list[str]:
        """Its folders, the last first. "?" stands for a beginning that is not known, or lies outside the project."""
        folders = [name for name in posixpath.dirname(self.text).split("/") if name not in ("", ".", "..")]
        known: list[str] = []
        for name in reversed(folders):
            if PLACEHOLDER.search(name):
                return [*known, "?"]
            known.append(name)
        return [*known[:1], "?"] if _ABSOLUTE.match(self.text) else known


def _same_name(a: str, b: str) -> bool:
    if a == b:
        return True
    for pattern, name in ((a, b), (b, a)):
        known = PLACEHOLDER.split(pattern)
        stem = posixpath.splitext("".join(known))[0].lstrip(".")
        if (
            1 < len(known) <= MAX_KNOWN_PARTS
            and len(stem) >= MIN_KNOWN_LETTERS
            and not pattern.endswith(";" + "." + stem)
        ):
            return re.fullmatch(".+".join(map(re.escape, known)), name) is not None
    return False


def _related(a: str | None, b: str | None) -> bool:
    return not a or not b or a.partition("/")[0] == b.partition("/")[0]


def _same_ending(a: list[str], b: list[str]) -> bool:
    for x, y in zip(a, b, strict=False):
        if "?" in (x, y):
            return True
        if x != y:
            return False
    return bool(a and b) or ["?"] in (a, b)


class Written(NamedTuple):
    name: FileName
    value: Value
    site: Site
    hops: Mapping[Step, tuple[Hop, ...]]  # the files through which its steps had come before


@dataclass
class Disk:
    root: Path
    folder: str  # of the script, from the root
    decisions: Decisions
    # What other scripts wrote: for each, one list for every different way through it.
    earlier: Mapping[Path, Sequence[Sequence[Written]]] = field(default_factory=dict)
    written: list[Written] = field(default_factory=list)
    wanted: list[FileName] = field(default_factory=list)  # read before this script had written them
    unjoined: list[tuple[FileName, Site]] = field(default_factory=list)  # tables read that no script is seen to write
    taken: set[Site] = field(default_factory=set)  # where the files were written that this script read
    sources: set[Path] = field(default_factory=set)  # the scripts that wrote those
    hops: dict[Step, tuple[Hop, ...]] = field(default_factory=dict)

    def name(self, text: str) -> FileName:
        text = text.replace("\\", "/")
        path = posixpath.normpath(text)
        inside = self.root.as_posix() + "/"
        return FileName(path.removeprefix(inside), None) if path.startswith(inside) else FileName(path, self.folder)

    def write(self, text: str, value: Value, site: Site) -> None:
        self.written.append(Written(self.name(text), detached(value), site, dict(self.hops)))

    def find(self, text: str, site: Site) -> Value | None:
        """What was written to this path, by this script or else by another."""
        name = self.name(text)
        file = _best(name, self.written)
        if file is None:
            self.wanted.append(name)
            file = self._from_another_script(name)
            if file is None:
                return None
        if file.site.cell.path != site.cell.path or name in self.wanted[-1:]:
            for step in steps_in(file.value):
                self.hops[step] = (*file.hops.get(step, ()), (file.site, "written here"), (site, "read here"))
        self.taken.add(file.site._replace(caller=None))
        return detached(file.value)

    def _from_another_script(self, name: FileName) -> Written | None:
        matches = {script: file for script, ways in self.earlier.items() if (file := _best(name, [*chain(*ways)]))}
        closeness = {script: _closeness(name, file.name) for script, file in matches.items()}
        scripts = [script for script in matches if closeness[script] == max(closeness.values())]
        if not scripts:
            return None
        script = scripts[self.decisions.choose(tuple(scripts), len(scripts))]
        self.sources.add(script)
        ways = self.earlier[script]
        return _best(name, ways[self.decisions.choose(script, len(ways))]) or matches[script]


def _best(name: FileName, files: Sequence[Written]) -> Written | None:
    """The latest of the files whose names are closest."""
    candidates = [file for file in reversed(files) if name.may_be(file.name)]
    return max(candidates, key=lambda file: _closeness(name, file.name), default=None)


def _closeness(a: FileName, b: FileName) -> tuple[bool, bool, int]:
    shared = posixpath.commonprefix([a.text[::-1], b.text[::-1]])
    return a == b, a.base == b.base, shared.count("/") + (shared[::-1] in (a.text, b.text))


def steps_in(value: Value) -> set[Step]:
    steps: set[Step] = set()
    for leaf in leaves(value):
        steps |= leaf.choices | {step for step, _ in leaf.fits}
        if isinstance(leaf, Estimator) and leaf.training:
            steps |= {*leaf.steps, *(step for step, _ in leaf.training.fits)}
            steps |= {leaf.training.model} if leaf.training.model else set()
    return steps


def detached(value: Value, depth: int = 0) -> Value:
    """A copy that shares nothing changeable with the original, as after a trip through a file."""
    copy = snapshot(value)
    if depth > MAX_NESTING:
        return copy
    if isinstance(copy, Items):
        copy.items = [detached(item, deeper(depth, len(copy.items))) for item in copy.items]
    elif isinstance(copy, Entries):
        copy.entries = {key: detached(entry, deeper(depth, len(copy.entries))) for key, entry in copy.entries.items()}
    elif isinstance(copy, Instance) and not copy.is_class:
        copy.attributes = {
            name: detached(member, deeper(depth, len(copy.attributes))) for name, member in copy.attributes.items()
        }
        copy.base = copy.base and snapshot(copy.base)
    elif isinstance(copy, Estimator):
        copy.parts = {name: snapshot(part) for name, part in copy.parts.items()}
    return copy
