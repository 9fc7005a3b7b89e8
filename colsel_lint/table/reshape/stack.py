"""Several files as one table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import arrays
from colsel_lint.table.names import tidy_names
from colsel_lint.table.source import Part, Source, common_type
from colsel_lint.words import listing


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
        has_date_type=all(source.has_date_type for source in sources),
    )
