"""Where a forge pins a finding. It knows only lines of files, by their path from the repository's top."""

from collections.abc import Iterator

from colsel_lint.engine.paths import folder_with
from colsel_lint.output.wording import harmless, place
from colsel_lint.result import Finding, Location, Record


def anchor(record: Record, location: Location) -> tuple[str, int]:
    """A line within a notebook's cell is not a line of its file, so the cell is named in the message instead."""
    file = record.files.get(location.path)
    top = file and folder_with(".git", file)
    path = file.relative_to(top).as_posix() if file and top else location.path
    return path, location.line if location.cell is None else 1


def details(finding: Finding) -> Iterator[str]:
    """All that there is to say about a finding, beside its anchor."""
    first, *others = finding.locations
    lines = [finding.message if first.cell is None else f"Cell {first.cell}, line {first.line}: {finding.message}"]
    lines += [f"{other.label or 'also'}: {place(other)}" for other in others]
    lines += [f"measured: {finding.measured}"] if finding.measured else []
    return map(harmless, [*lines, f"fix: {finding.fix}"])
