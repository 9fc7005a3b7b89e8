"""Sets of rows, described by where they came from and how they were cut."""

from collections.abc import Hashable, Iterable
from enum import IntEnum
from typing import Literal, NamedTuple

from colsel_lint.code.analysis_limits import MAX_SPLIT_DEPTH, LimitPassed
from colsel_lint.plan.workflow import ALL_ROWS, TEST_ROWS

Style = Literal["random", "group", "time"]  # "time" is any division by position

TRAIN, TEST = 0, 1
MAX_PARTS = 12  # of stacked tables; comparing two sets of rows takes the product of their parts
MAX_CUTS = 12  # further filters are not recorded, since long chains of cleaning filters add nothing


class Cut(NamedTuple):
    """One side of a division. Two sides of the same `key` share no row."""

    key: Hashable
    side: int = TRAIN
    kind: Literal["split", "fold", "filter"] = "filter"  # a filter is any subset that we cannot describe
    style: Style | None = None
    shuffled: bool = False
    ignored_groups: Hashable = None  # the place where groups were given to a splitter that does not use them


class RowSet(NamedTuple):
    source: Hashable  # a string for a table that was read; any other object for a value of unknown origin
    cuts: tuple[Cut, ...] = ()


Rows = tuple[RowSet, ...]  # in the order in which they were stacked; empty for a value that holds no rows


class Overlap(IntEnum):
    NONE = 0  # or not known
    LIKELY = 1  # two different random splits of the same rows
    SURE = 2


def new_rows() -> Rows:
    return (RowSet(object()),)


def cut(rows: Rows, *cuts: Cut) -> Rows:
    return tuple(RowSet(part.source, _deepened(part.cuts, cuts)) for part in rows)


def _deepened(cuts: tuple[Cut, ...], more: tuple[Cut, ...]) -> tuple[Cut, ...]:
    if len(cuts) > MAX_SPLIT_DEPTH:
        raise LimitPassed(MAX_SPLIT_DEPTH, "splits within splits")
    if len(cuts) >= MAX_CUTS:  # a split must never be lost
        more = tuple(new for new in more if new.kind != "filter")
    return cuts + tuple(new for new in more if new not in cuts)


def stack(many: Iterable[Rows]) -> Rows:
    parts = tuple(dict.fromkeys(part for rows in many for part in rows))
    return parts if len(parts) <= MAX_PARTS else (*parts[: MAX_PARTS - 1], parts[-1])


def is_traced(rows: Rows) -> bool:
    """Whether this is known to be a table, and not merely a value that might be one."""
    for part in rows:  # noqa: SIM110 (this is called for most expressions, and a loop is faster than `any`)
        if part.cuts or isinstance(part.source, str):
            return True
    return False


def was_read(rows: Rows) -> bool:
    """Whether some of the rows come from a file or a data set that the code loads."""
    return any(isinstance(part.source, str) for part in rows)


def same_source(a: Rows, b: Rows) -> bool:
    return any(x.source == y.source for x in a for y in b)


def widest(a: Rows, b: Rows) -> Rows | None:
    """The one that holds the other, if they differ only by filters."""
    for wide, narrow in ((a, b), (b, a)):
        if len(wide) == len(narrow) and all(map(_only_filtered, wide, narrow)):
            return wide
    return None


def _only_filtered(wide: RowSet, narrow: RowSet) -> bool:
    start, further = narrow.cuts[: len(wide.cuts)], narrow.cuts[len(wide.cuts) :]
    return (wide.source, wide.cuts) == (narrow.source, start) and all(cut.kind == "filter" for cut in further)


def last_split(rows: Rows) -> Cut | None:
    """The latest split or fold, if every part lies on the same side of it."""
    latest = {next((c for c in reversed(part.cuts) if c.kind != "filter"), None) for part in rows}
    return latest.pop() if len(latest) == 1 else None


def before(rows: Rows, split: Cut) -> Rows:
    """The rows as they were when this split divided them."""
    return tuple(RowSet(part.source, part.cuts[: part.cuts.index(split)]) for part in rows)


def saw(fitted: Rows, scored: Rows) -> Overlap:
    """Whether a fit on `fitted` saw rows from every part of `scored`.

    It must be every part, because a mask on stacked tables may pick out any one of them.
    """
    return min((touches(fitted, (part,)) for part in scored), default=Overlap.NONE)


def includes(fitted: Rows, scored: Rows) -> bool:
    """Whether the scored rows were cut from the rows that were fitted on."""
    return all(any(a.source == b.source and set(a.cuts) <= set(b.cuts) for a in fitted) for b in scored)


def touches(a: Rows, b: Rows) -> Overlap:
    """Whether the two share any row."""
    return max((_overlap(x, y) for x in a for y in b), default=Overlap.NONE)


def _overlap(a: RowSet, b: RowSet) -> Overlap:
    if a.source != b.source:
        return Overlap.NONE
    only_a = [c for c in a.cuts if c not in b.cuts]
    only_b = [c for c in b.cuts if c not in a.cuts]
    if not only_a or not only_b:
        return Overlap.SURE
    if any(x.key == y.key for x in only_a for y in only_b):
        return Overlap.NONE
    if not _are_random(only_b):
        return Overlap.NONE
    # Between them, folds hold out every row; and a random split holds out some of any filtered subset.
    kinds = {c.kind for c in only_a}
    if kinds == {"filter"} or ("fold" not in kinds and all(c.kind == "fold" for c in only_b)):
        return Overlap.SURE
    return Overlap.LIKELY if _are_random(only_a) else Overlap.NONE


def _are_random(cuts: list[Cut]) -> bool:
    return all(each.style in ("random", "group") for each in cuts)


def describe(rows: Rows) -> str:
    split = last_split(rows)
    if split is None:
        return ALL_ROWS
    if split.kind == "fold":
        return "each held-out fold" if split.side == TEST else "the training part of each fold"
    return TEST_ROWS if split.side == TEST else "the training rows"
