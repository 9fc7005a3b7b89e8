"""The codes that a user declares to mean "missing", such as -999 or "refused"."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Mask
from colsel_lint.table import arrow
from colsel_lint.table.parsing.dates import days_of, parse_dates
from colsel_lint.table.parsing.numbers import parse_numbers
from colsel_lint.table.parsing.shapes import shapes_of
from colsel_lint.table.parsing.spellings import spellings_of


class MissingCodes(NamedTuple):
    """A code is matched by its value, so -999 also covers "-999.0", and "refused" also covers "Refused"."""

    words: tuple[str, ...]  # in lower case
    numbers: tuple[float, ...]
    days: tuple[float, ...]  # dates such as 9999-12-31, as days since 1970

    @classmethod
    def of(cls, codes: Iterable[str | float]) -> "MissingCodes":
        texts = arrow.from_strings([str(code).strip() for code in codes])
        shapes = shapes_of(texts)
        numbers, days = parse_numbers(texts, shapes, "."), parse_dates(texts, shapes, order=None)
        words = pc.utf8_lower(arrow.select(texts, np.isnan(numbers))).to_pylist()
        return cls(
            words=tuple(filter(None, words)),
            numbers=tuple(numbers[~np.isnan(numbers)].tolist()),
            days=tuple(days[~np.isnan(days)].tolist()),
        )

    def replace_with_nulls(self, column: pa.Array, decimal: str | None) -> pa.Array:
        """The column with nulls in place of the codes. Without a decimal mark, a cell such as 9,999 is left alone."""
        return arrow.with_nulls(column, self._is_code(column, decimal))

    def _is_code(self, column: pa.Array, decimal: str | None) -> Mask:
        if pa.types.is_floating(column.type):
            values = arrow.raw_values(column)
            with np.errstate(over="ignore"):
                return np.isin(values, np.array(self.numbers, values.dtype))  # -99.9 differs in single precision
        if pa.types.is_integer(column.type):
            return np.isin(arrow.to_floats(column), self.numbers)
        if arrow.is_date(column.type):
            return np.isin(days_of(column), self.days)
        spellings = spellings_of(column)
        return spellings.by_row(self._spells_code(spellings.texts, decimal), False)

    def _spells_code(self, texts: pa.Array, decimal: str | None) -> Mask:
        is_code: Mask = arrow.index_in(pc.utf8_lower(texts), arrow.from_strings(self.words)) >= 0
        if not self.numbers and not self.days:
            return is_code
        shapes = shapes_of(texts)
        if self.days:
            is_code |= np.isin(parse_dates(texts, shapes, "day-first"), self.days)
            is_code |= np.isin(parse_dates(texts, shapes, "month-first"), self.days)
        if self.numbers:
            by_mark = [parse_numbers(texts, shapes, mark) for mark in decimal or ".,"]
            least, greatest = np.fmin.reduce(by_mark), np.fmax.reduce(by_mark)
            is_code |= (least == greatest) & np.isin(least, self.numbers)
        return is_code
