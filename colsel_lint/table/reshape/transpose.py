"""A table whose features are in its rows."""

import re
from collections import Counter
from dataclasses import replace
from itertools import takewhile

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import arrays
from colsel_lint.table.names import check_width
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.convert import is_number
from colsel_lint.table.parsing.numbers import COMMON_MISSING, plain_column
from colsel_lint.table.reshape.whole_columns import as_texts, whole_columns
from colsel_lint.table.source import Source, in_memory
from colsel_lint.words import listing

MANY_FEATURES = 1000  # so many rows of numbers are measurements, with no codes such as 007 among them
_ANNOTATION = re.compile(r"(gene.?)?(chr(omosome)?|start|end|strand|length)|entrez.*", re.IGNORECASE)


def transposed(source: Source, shown: str, options: ReadOptions) -> Source:
    """The first column gives the names, and the header becomes the first column."""
    columns = whole_columns(source, shown)
    names = [name or "" for name in as_texts(columns[0]).to_pylist()]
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
            (column, "") if is_number(column.type) else plain_column(as_texts(column), decimal) for column in columns
        ]
        hints.update(mark for _, mark in plain if mark)
        return [column for column, _ in plain]

    def all_numbers(columns: list[pa.Array]) -> bool:
        return len({column.type for column in columns}) == 1 and is_number(columns[0].type)

    # Parsing a few long columns is many times faster than parsing thousands of short ones.
    if len(samples[0]) > MANY_FEATURES and all_numbers(parsed := typed(samples)):
        samples = parsed
    numeric, rows = all_numbers(samples), len(samples)
    cells = pa.concat_arrays(samples if numeric else [as_texts(column) for column in samples])
    cells = arrays.pick(cells, np.arange(len(cells)).reshape(rows, -1).T.ravel())
    turned = [cells.slice(start, rows) for start in range(0, len(cells), rows)]
    return turned if numeric else typed(turned)


def _describes_features(name: str, column: pa.Array) -> bool:
    """Whether a column is a gene's symbol, length or the like, and not a sample."""
    return bool(_ANNOTATION.fullmatch(name.strip())) or _is_words(column)


def _is_words(column: pa.Array) -> bool:
    texts = [text for text in as_texts(column[:200]).to_pylist() if text and text not in COMMON_MISSING]
    return 2 * sum(text[0].isalpha() or text == "+" for text in texts) > len(texts)
