"""The codes that a user declares to mean "missing", such as -999 or "refused"."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Mask
from colsel_lint.table import arrays
from colsel_lint.table.parsing.cells import spellings_of
from colsel_lint.table.parsing.dates import days_of, is_date, parse_dates
from colsel_lint.table.parsing.numbers import parse_numbers
from colsel_lint.table.parsing.shapes import shapes_of


@dataclass(frozen=True)
class MissingCodes:
    """A code is matched by its value, so -999 also covers "-999.0", and "refused" also covers "Refused"."""

    words: tuple[str, ...]  # in lower case
    numbers: tuple[float, ...]
    days: tuple[float, ...]  # dates such as 9999-12-31, as days since 1970

    @classmethod
    def of(cls, codes: Iterable[str | float]) -> "MissingCodes":
        texts = arrays.from_strings([str(code).strip() for code in codes])
        numbers = parse_numbers(texts, shapes_of(texts), ".")
        days = parse_dates(texts, shapes_of(texts), None)
        return cls(
            words=tuple(filter(None, pc.utf8_lower(arrays.pick(texts, np.isnan(numbers))).to_pylist())),
            numbers=tuple(number for number in numbers.tolist() if not math.isnan(number)),
            days=tuple(day for day in days.tolist() if not math.isnan(day)),
        )

    def blank_out(self, column: pa.Array, decimal: str | None) -> pa.Array:
        """The column with nulls in place of the codes. Without a decimal mark, a cell such as 9,999 is left alone."""
        coded = self._find(column, decimal)
        if not coded.any():
            return column
        return column.take(arrays.from_numpy(np.arange(len(column)), ~coded))

    def _find(self, column: pa.Array, decimal: str | None) -> Mask:
        if pa.types.is_floating(column.type):
            values = arrays.stored(column)
            with np.errstate(over="ignore"):
                return np.isin(values, np.array(self.numbers, values.dtype))  # -99.9 differs in single precision
        if pa.types.is_integer(column.type):
            return np.isin(arrays.floats(column), self.numbers)
        if is_date(column.type):
            return np.isin(days_of(column), self.days)
        cells = spellings_of(column)
        return cells.spread(self._find_in_text(cells.texts, decimal), False)

    def _find_in_text(self, texts: pa.Array, decimal: str | None) -> Mask:
        coded: Mask = arrays.positions_in(pc.utf8_lower(texts), arrays.from_strings(self.words)) >= 0
        if not self.numbers and not self.days:
            return coded
        shapes = shapes_of(texts)
        if self.days:
            coded |= np.isin(parse_dates(texts, shapes, "day-first"), self.days)
            coded |= np.isin(parse_dates(texts, shapes, "month-first"), self.days)
        if self.numbers:
            readings = [parse_numbers(texts, shapes, mark) for mark in decimal or ".,"]
            least, greatest = np.fmin.reduce(readings), np.fmax.reduce(readings)
            coded |= (least == greatest) & np.isin(least, self.numbers)
        return coded
