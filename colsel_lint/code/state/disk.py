"""Files and database tables that one script writes, and that it or another script reads."""

import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from colsel_lint.code.state.combine import leaves
from colsel_lint.code.state.decisions import Decisions
from colsel_lint.code.state.file_names import FileName
from colsel_lint.code.state.heap import detached
from colsel_lint.code.state.traced_values import Estimator, Site, TracedStep, Value

Hop = tuple[Site, str]  # a place on the way from a fit to a score, and what happens there


class WrittenFile(NamedTuple):
    name: FileName
    value: Value
    site: Site
    hops: Mapping[TracedStep, tuple[Hop, ...]]  # the files through which its steps had come before


# What one script writes: a list of files for each way through it that makes a difference to them.
Outputs = Sequence[Sequence[WrittenFile]]


@dataclass
class Disk:
    """The files as one run of one script sees them."""

    root: Path
    folder: str  # of the script, from the root
    decisions: Decisions
    earlier_stages: Mapping[Path, Outputs] = field(default_factory=dict)
    written: list[WrittenFile] = field(default_factory=list)
    inputs: list[FileName] = field(default_factory=list)  # read before this script had written them
    raw_inputs: list[tuple[FileName, Site]] = field(default_factory=list)  # tables that no script is seen to write
    writes_read: set[Site] = field(default_factory=set)  # where the files were written that this script read
    source_scripts: set[Path] = field(default_factory=set)  # the other scripts that wrote those
    hops: dict[TracedStep, tuple[Hop, ...]] = field(default_factory=dict)

    def name(self, text: str) -> FileName:
        path = posixpath.normpath(text.replace("\\", "/"))
        root = self.root.as_posix() + "/"
        return FileName(path.removeprefix(root), None) if path.startswith(root) else FileName(path, self.folder)

    def write(self, text: str, value: Value, site: Site) -> None:
        self.written.append(WrittenFile(self.name(text), detached(value), site, dict(self.hops)))

    def find(self, text: str, site: Site) -> Value | None:
        """What was written to this path, by this script or else by another."""
        name = self.name(text)
        file = _best_match(name, self.written)
        is_input = file is None
        if file is None:
            self.inputs.append(name)
            file = self._from_another_script(name)
        if file is None:
            return None
        if is_input or file.site.cell.path != site.cell.path:
            for step in steps_in(file.value):
                self.hops[step] = (*file.hops.get(step, ()), (file.site, "written here"), (site, "read here"))
        self.writes_read.add(file.site._replace(caller=None))
        return detached(file.value)

    def _from_another_script(self, name: FileName) -> WrittenFile | None:
        matches: dict[Path, WrittenFile] = {}
        for script, outputs in self.earlier_stages.items():
            if file := _best_match(name, list(chain(*outputs))):
                matches[script] = file
        if not matches:
            return None
        best = max(name.closeness(file.name) for file in matches.values())
        scripts = [script for script, file in matches.items() if name.closeness(file.name) == best]
        script = scripts[self.decisions.choose(tuple(scripts), len(scripts))]
        self.source_scripts.add(script)
        outputs = self.earlier_stages[script]
        return _best_match(name, outputs[self.decisions.choose(script, len(outputs))]) or matches[script]


def _best_match(name: FileName, files: Sequence[WrittenFile]) -> WrittenFile | None:
    """The latest of the files whose names are closest."""
    candidates = [file for file in reversed(files) if name.may_be(file.name)]
    return max(candidates, key=lambda file: name.closeness(file.name), default=None)


def steps_in(value: Value) -> set[TracedStep]:
    steps: set[TracedStep] = set()
    for leaf in leaves(value):
        steps.update(leaf.choices, (step for step, _ in leaf.fits))
        if isinstance(leaf, Estimator) and leaf.training:
            steps.update(leaf.steps, (step for step, _ in leaf.training.fits))
            if leaf.training.model:
                steps.add(leaf.training.model)
    return steps
