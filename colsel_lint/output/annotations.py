"""A finding as an annotation in GitHub, GitLab or a test report: a line of a file, and a text."""

from colsel_lint.engine.paths import folder_with
from colsel_lint.output.plain_text import escape_controls, place
from colsel_lint.result import Finding, Location, Record


def anchor(record: Record, location: Location) -> tuple[str, int]:
    """The path from the top of the repository, and the line.

    A line within a notebook's cell is not a line of its file, so the cell is named in the text instead.
    """
    file = record.files.get(location.path)
    top = file and folder_with(".git", file)
    path = file.relative_to(top).as_posix() if file and top else location.path
    return path, location.line if location.cell is None else 1


def details(finding: Finding) -> list[str]:
    """The lines of an annotation's text."""
    first, *others = finding.locations
    lines = [finding.message if first.cell is None else f"Cell {first.cell}, line {first.line}: {finding.message}"]
    lines += [f"{other.label or 'also'}: {place(other)}" for other in others]
    if finding.measured:
        lines.append(f"measured: {finding.measured}")
    lines.append(f"fix: {finding.fix}")
    return [escape_controls(line) for line in lines]
