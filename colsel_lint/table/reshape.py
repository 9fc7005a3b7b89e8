"""Sources made of others: files stacked, a table transposed, a second table joined."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import takewhile
from operator import add, iadd
from typing import Any

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError, unknown
from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrays
from colsel_lint.table.names import check_width, tidy_names
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.cells import spellings_of
from colsel_lint.table.parsing.convert import is_number
from colsel_lint.table.parsing.numbers import COMMON_GAPS, plain_column
from colsel_lint.table.passes import Passes, Raw
from colsel_lint.table.source import Part, Source, check_cells, common_type, in_memory
from colsel_lint.words import count, listing

MANY_FEATURES = 1000  # so many rows of numbers are measurements, with no codes such as 007 among them
_ANNOTATION = re.compile(r"(gene.?)?(chr(omosome)?|start|end|strand|length)|entrez.*", re.IGNORECASE)


@dataclass(frozen=True)
class AlignedPart:
    """One file of several, with its columns in the order of the first."""

    part: Part
    columns: Sequence[int | str]  # a position in the file, or the text that its folder gives to every row

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        wanted = [self.columns[position] for position in positions]
        for loaded in self.part.load([column for column in wanted if isinstance(column, int)] or [0], batch_rows):
            own, zeros = iter(loaded), arrays.from_numpy(np.zeros(len(loaded[0]), np.int32))
            yield [
                next(own) if isinstance(column, int) else arrays.from_strings([column]).take(zeros) for column in wanted
            ]


def stacked(sources: Sequence[Source]) -> Source:
    """Each source is one file. All must have the same columns, in any order."""
    layouts: list[dict[str, int | str]] = []
    for source in sources:
        own = {name: position for position, name in enumerate(tidy_names(source.names)[0])}
        layouts.append(own | {key: text for key, text in source.files[0].partition if key not in own})
        if differing := sorted(layouts[0].keys() ^ layouts[-1].keys()):
            problem = f"only one of this file and {sources[0].files[0].shown} has {listing(differing)}"
            raise InputError(f"{problem}; the files of one table need the same columns", source.files[0].shown)
    names = list(layouts[0])
    pairs = [(source, [layout[name] for name in names]) for source, layout in zip(sources, layouts, strict=True)]
    types = [[source.types[at] if isinstance(at, int) else pa.string() for at in columns] for source, columns in pairs]
    return Source(
        names=names,
        types=[common_type(column) for column in zip(*types, strict=True)],
        parts=[AlignedPart(part, columns) for source, columns in pairs for part in source.parts],
        sizes=[size for source in sources for size in source.sizes],
        files=[source.files[0] for source in sources],
        assumptions=list(dict.fromkeys(note for source in sources for note in source.assumptions)),
        hints=sum((source.hints for source in sources), Counter()),
        labelled=sources[0].labelled,
    )


def transposed(source: Source, shown: str, options: ReadOptions) -> Source:
    """The first column gives the names, and the header becomes the first column."""
    columns = _whole_columns(source, shown)
    names = [name or "" for name in _texts(columns[0]).to_pylist()]
    check_width(len(names), shown)
    filled = [
        position
        for position in range(1, len(columns))
        if source.names[position] or columns[position].null_count < len(names)
    ]
    if not filled:
        raise InputError("the table has no rows once it is transposed", shown)
    assumptions, hints = list(source.assumptions), source.hints.copy()
    described = list(takewhile(lambda at: _describes_features(source.names[at], columns[at]), filled))
    if 0 < 2 * len(described) < len(filled) and not any(_is_words(columns[at]) for at in filled[len(described) :]):
        filled = filled[len(described) :]
        left_out = listing([source.names[at] for at in described])
        assumptions.append(f"left out as notes on the features, not as rows: {left_out}")
    turned = _turned([columns[position] for position in filled], options.decimal, hints)
    if options.header is None or options.header:
        # The corner cell tends to describe the features ("gene"), so a join may call the labels by its key.
        key = options.join.on if options.join and options.join.on not in names else None
        names.insert(0, key or source.names[0])
        turned.insert(0, plain_column(arrays.from_strings([source.names[position] for position in filled]), ".")[0])
    return replace(in_memory(names, turned), files=source.files, assumptions=assumptions, hints=hints)


def _turned(samples: list[pa.Array], decimal: str | None, hints: Counter[str]) -> list[pa.Array]:
    """A column for each position in `samples`. The decimal marks that were met are added to `hints`."""

    def typed(columns: list[pa.Array]) -> list[pa.Array]:
        plain = [
            (column, "") if is_number(column.type) else plain_column(_texts(column), decimal) for column in columns
        ]
        hints.update(mark for _, mark in plain if mark)
        return [column for column, _ in plain]

    def all_numbers(columns: list[pa.Array]) -> bool:
        return len({column.type for column in columns}) == 1 and is_number(columns[0].type)

    # Parsing a few long columns is many times faster than parsing thousands of short ones.
    if len(samples[0]) > MANY_FEATURES and all_numbers(parsed := typed(samples)):
        samples = parsed
    numeric, rows = all_numbers(samples), len(samples)
    cells = pa.concat_arrays(samples if numeric else [_texts(column) for column in samples])
    cells = arrays.pick(cells, np.arange(len(cells)).reshape(rows, -1).T.ravel())
    turned = [cells.slice(start, rows) for start in range(0, len(cells), rows)]
    return turned if numeric else typed(turned)


def _describes_features(name: str, column: pa.Array) -> bool:
    """Whether a column is a gene's symbol, length or the like, and not a sample."""
    return bool(_ANNOTATION.fullmatch(name.strip())) or _is_words(column)


def _is_words(column: pa.Array) -> bool:
    texts = [text for text in _texts(column[:200]).to_pylist() if text and text not in COMMON_GAPS]
    return 2 * sum(text[0].isalpha() or text == "+" for text in texts) > len(texts)


@dataclass(frozen=True)
class JoinedPart:
    width: int  # of the first table
    key: int
    keys: pa.Array  # of the second table
    added: Sequence[pa.Array]
    part: Part

    def load(self, positions: Sequence[int], batch_rows: int) -> Iterator[list[pa.Array]]:
        own = [position for position in positions if position < self.width]
        joining = len(own) < len(positions)
        asked = list(dict.fromkeys([*own, self.key] if joining else own))
        for columns in self.part.load(asked, batch_rows):
            loaded = dict(zip(asked, columns, strict=True))
            if joining:
                rows = arrays.positions_in(_keys(loaded[self.key]), self.keys)
                matched = arrays.from_numpy(np.maximum(rows, 0), rows >= 0)
                loaded |= {at: self.added[at - self.width].take(matched) for at in positions if at >= self.width}
            yield [loaded[position] for position in positions]


def joined(
    source: Source, shown: str, other: Source, other_shown: str, on: str, scheduler: Any, required: bool
) -> Source:
    """Keeps every row of the first table, which is left as it is if the join does not fit and is not `required`."""
    names, other_names = tidy_names(source.names)[0], tidy_names(other.names)[0]
    if on not in other_names:
        raise InputError(unknown("column to join on", on, other_names), other_shown)
    if on not in names and not required:
        return source
    columns = _whole_columns(other, other_shown)
    keys = _keys(columns[other_names.index(on)])
    if on not in names:
        if not set(names).isdisjoint(keys.to_pylist()):
            problem = f"has a column, not a row, for each {on} of {other_shown}; read it with transpose (--transpose)"
            raise InputError(problem, shown)
        raise InputError(unknown("column to join on", on, names), shown)
    present = arrays.valid(keys)
    repeats = np.flatnonzero(present & (arrays.positions_in(keys, keys) != np.arange(len(keys))))
    if len(repeats):
        raise InputError(
            f"row {repeats[0] + 1:,} repeats the {on} of an earlier row; a join needs each once", other_shown
        )
    keys = arrays.pick(keys, present)

    rows = sum(source.sizes)
    matched = Passes(source, scheduler=scheduler).run(partial(_count_matches, keys), add, [names.index(on)])
    if not matched:
        if not required:
            return source
        raise InputError(f"no {on} of this table occurs in {other_shown}; do the two spell them alike?", shown)
    added = [position for position, name in enumerate(other_names) if name != on]
    unmatched = (
        [f"{other_shown} has nothing for {count(rows - matched, 'row')}, which got gaps"] if matched < rows else []
    )
    join = partial(JoinedPart, len(names), names.index(on), keys, [arrays.pick(columns[at], present) for at in added])
    return replace(
        source.with_parts(join),
        names=[*source.names, *(other.names[position] for position in added)],
        types=[*source.types, *(other.types[position] for position in added)],
        files=[*source.files, *other.files],
        assumptions=[*source.assumptions, *(f"{other_shown}: {note}" for note in other.assumptions), *unmatched],
        labelled=source.labelled | {len(names) + index for index, at in enumerate(added) if at in other.labelled},
    )


def _count_matches(keys: pa.Array, raw: Raw) -> int:
    return int(np.count_nonzero(arrays.positions_in(_keys(raw[1][0]), keys) >= 0))


def _keys(column: pa.Array) -> pa.Array:
    """As text, so that 17, 17.0 and "17" meet."""
    if pa.types.is_floating(column.type):
        values = arrays.floats(column)
        present = ~np.isnan(values)
        if (np.abs(values[present]) < 2.0**63).all() and (np.rint(values) == values)[present].all():
            column = arrays.from_numpy(np.where(present, values, 0).astype(np.int64), present)
    return _texts(column)


def _texts(column: pa.Array) -> pa.Array:
    cells = spellings_of(column)
    indices: Integers = cells.indices
    return cells.texts.take(arrays.from_numpy(indices, cells.spread(cells.filled(), False)))


def _whole_columns(source: Source, shown: str) -> list[pa.Array]:
    check_cells(sum(source.sizes) * len(source.names), shown)
    batches = Passes(source).run(_listed, iadd, range(len(source.names)))
    return [
        pa.concat_arrays(chunks if len({chunk.type for chunk in chunks}) == 1 else list(map(_texts, chunks)))
        for chunks in zip(*batches, strict=True)
    ]


def _listed(raw: Raw) -> list[list[pa.Array]]:
    return [raw[1]]
