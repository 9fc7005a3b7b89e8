"""Loops in which one pass stands for all, and the files that they read."""

from dataclasses import dataclass, field

from colsel_lint.code.state.traced_values import TracedStep, Value, tick


@dataclass(eq=False, slots=True)
class Loop:
    start: int = field(default_factory=tick)
    end: int | None = None  # None while it runs


class EachFile(str):
    """The source of rows that a loop reads. Within the loop it is one file, and after the loop all of them."""

    loop: Loop


def each_file(source: str, loop: Loop) -> EachFile:
    files = EachFile(source)
    files.loop = loop
    return files


def note_steps_of_one_file(table: Value) -> None:
    """Marks the unsupervised steps that have shaped this table while it is still the one file that they saw."""
    if len(table.rows) != 1:
        return
    source = table.rows[0].source
    if isinstance(source, EachFile) and source.loop.end is None:
        for step, _ in table.fits:
            if step.role == "prepare" and not step.saw_target and [part.source for part in step.rows] == [source]:
                step.on_one_file = True


def is_fitted_per_file(step: TracedStep, used_at: int) -> bool:
    """Whether the step saw one file at a time, and its results are used together after the loop."""
    source = step.rows[0].source if step.on_one_file else None
    return isinstance(source, EachFile) and source.loop.end is not None and source.loop.end < used_at
