"""A table whose features are in its rows, and whose samples are in its columns."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from colsel_lint.errors import InputError
from colsel_lint.table import arrow
from colsel_lint.table.options import ReadOptions
from colsel_lint.table.parsing.plain import COMMON_MISSING_WORDS, lossless_numbers
from colsel_lint.table.parsing.spellings import as_texts
from colsel_lint.table.raw_table import RawTable, check_width, in_memory
from colsel_lint.table.reshape.whole_columns import whole_columns
from colsel_lint.words import listing

MANY_FEATURES = 1_000  # so many rows of numbers are measurements, with no codes such as 007 among them
_ANNOTATION_NAME = r"(?i)(gene.?)?(chr(omosome)?|start|end|strand|length)|entrez.*"
_JUDGED_CELLS = 200


class _Sample(NamedTuple):
    name: str
    cells: pa.Array


def transposed(table: RawTable, shown: str, options: ReadOptions) -> RawTable:
    """The first column gives the names, and the header becomes the first column."""
    name_column, *others = whole_columns(table, shown)
    names = [name or "" for name in as_texts(name_column).to_pylist()]
    check_width(len(names), shown)
    samples = [_Sample(name, cells) for name, cells in zip(table.names[1:], others, strict=True)]
    samples = [sample for sample in samples if sample.name or sample.cells.null_count < len(names)]
    if not samples:
        raise InputError("the table has no rows once it is transposed", shown)

    assumptions = list(table.assumptions)
    if annotations := _leading_annotations(samples):
        samples = samples[len(annotations) :]
        assumptions.append(f"left out as notes on the features, not as rows: {listing(annotations)}")
    decimal_votes = table.decimal_votes.copy()
    columns = _transpose([sample.cells for sample in samples], options.decimal, decimal_votes)
    if options.header is None or options.header:
        # The corner cell tends to describe the features ("gene"), so a join may name the samples by its key instead.
        names.insert(0, options.join.on if options.join and options.join.on not in names else table.names[0])
        columns.insert(0, _as_numbers_if_plain(arrow.from_strings([sample.name for sample in samples]), ".", Counter()))
    return replace(in_memory(names, columns), files=table.files, assumptions=assumptions, decimal_votes=decimal_votes)


def _transpose(samples: list[pa.Array], decimal: str | None, decimal_votes: Counter[str]) -> list[pa.Array]:
    """A column for each position within the samples. The decimal marks that occur are added to the votes."""
    # Parsing a few long columns is many times faster than parsing thousands of short ones.
    if len(samples[0]) > MANY_FEATURES:
        parsed = [_as_numbers_if_plain(sample, decimal, decimal_votes) for sample in samples]
        samples = parsed if _have_one_number_type(parsed) else samples
    by_sample = pa.concat_arrays(samples if _have_one_number_type(samples) else list(map(as_texts, samples)))
    rows = len(samples)
    by_feature = arrow.take(by_sample, np.arange(len(by_sample)).reshape(rows, -1).T.ravel())
    features = (by_feature.slice(start, rows) for start in range(0, len(by_feature), rows))
    return [_as_numbers_if_plain(feature, decimal, decimal_votes) for feature in features]


def _as_numbers_if_plain(column: pa.Array, decimal: str | None, decimal_votes: Counter[str]) -> pa.Array:
    if arrow.is_number(column.type):
        return column
    texts = as_texts(column)
    parsed = lossless_numbers(texts, decimal)
    if parsed is None:
        return texts
    numbers, mark = parsed
    decimal_votes[mark] += 1
    return numbers


def _have_one_number_type(columns: Sequence[pa.Array]) -> bool:
    return len({column.type for column in columns}) == 1 and arrow.is_number(columns[0].type)


def _leading_annotations(samples: Sequence[_Sample]) -> list[str]:
    """The names of the first columns, if those describe the features and most columns are samples of numbers."""
    annotations = list(takewhile(_is_annotation, samples))
    if not annotations or len(annotations) >= len(samples) / 2:
        return []
    if any(_is_mostly_words(sample.cells) for sample in samples[len(annotations) :]):
        return []
    return [annotation.name for annotation in annotations]


def _is_annotation(column: _Sample) -> bool:
    """Whether a column holds a gene's symbol, length or the like."""
    return bool(re.fullmatch(_ANNOTATION_NAME, column.name.strip())) or _is_mostly_words(column.cells)


def _is_mostly_words(column: pa.Array) -> bool:
    texts = [text for text in as_texts(column[:_JUDGED_CELLS]).to_pylist() if text and text not in COMMON_MISSING_WORDS]
    words = [text for text in texts if text[0].isalpha() or text == "+"]  # "+" is a strand of DNA
    return len(words) > len(texts) / 2
