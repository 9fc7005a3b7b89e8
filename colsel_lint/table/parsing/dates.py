"""Dates as people write them, and Arrow's own, as days since 1970."""

import re
from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table.arrays import bytes_of, floats, matches, pick, stored, valid
from colsel_lint.table.options import DateOrder
from colsel_lint.table.parsing.months import month_number
from colsel_lint.table.parsing.numbers import with_nulls
from colsel_lint.table.parsing.shapes import Shapes

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SECONDS_PER_DAY = 86_400
POSIX_LAST_YEAR = 2068  # POSIX reads the two-digit year 68 as 2068, and 69 as 1969
FIRST_DAY, END_DAY = -719_162, 2_932_897  # of the years 1 to 9999

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DAY, _MONTH, _YEAR = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<year>\d{4}|\d\d)"
_NAME, _ORDINAL = r"(?P<name>[a-z\x80-\xff]{3,10})\.?", "(?:st|nd|rd|th|er|[.])?"
_TIME = (
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"(?:(?: |\xe2\x80\xaf)?(?P<half>[ap])m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<east>[-+])(?P<zone_hour>\d\d)(?::?(?P<zone_minute>\d\d))?)?)?"
)
_CLEAR = (
    rf"(?P<year>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=t)",
    rf"{_WEEKDAY}{_DAY}{_ORDINAL}(?: de)?[- /]?{_NAME},?(?: del?)?[- /]?{_YEAR}",
    rf"(?P<year>\d{{4}})[- /]{_NAME}[- /]{_DAY}",
    rf"(?P<year>\d{{4}})年{_MONTH}月{_DAY}日",
    rf"{_WEEKDAY}{_NAME}[- ]{_DAY}{_ORDINAL},?[- ]{_YEAR}",
    # With points the day comes first. A short year needs padded fields, or version numbers would be dates.
    rf"{_DAY}\. ?{_MONTH}\. ?(?P<year>\d{{4}})",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
)
_ORDERED = {"day-first": rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}", "month-first": rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}"}
_ROUGHLY = r"\D{0,24}\d.{4,50}"  # far cheaper to compile than what follows
_LETTERS = r"[^\d\s,./:-]{3,10}"
_DATE_LIKE = (
    rf"{_WEEKDAY}(?:\d+[-/.]+ ?\d+[-/.]|\d{{8}}t|\d{{4}}年|\d\D{{0,8}}{_LETTERS}\D{{0,6}}\d\d"
    rf"|\d{{2,4}}\D{{0,8}}{_LETTERS}\D{{0,6}}\d|{_LETTERS}\.?[- ]\d+\D{{1,4}}\d\d).*"
)
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?P<time>[T ]\d\d:\d\d:\d\d(?P<fraction>\.\d+)?(?P<zone>Z|[-+][\d:]+)?)?")
_ISO_PROBE = 16
# A day, a word and a year: what dates look like in the languages that are not understood.
WORDED_DATE = r"(?:\D{2,14} )?\d\d?\.?[- /]\D{3,16}[- /]\d{4}(?:\D.*)?"


def is_date(type_: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(type_) or pa.types.is_date(type_))


def days_of(array: pa.Array) -> Floats:
    """Of Arrow's dates and timestamps. One instant gives one float, whatever its unit."""
    if pa.types.is_date32(array.type):
        return floats(array.view(pa.int32()))
    per_second = TICKS_PER_SECOND[getattr(array.type, "unit", "ms")]
    seconds, ticks = np.divmod(stored(array.view(pa.int64())), per_second)
    return np.where(valid(array), (seconds + ticks / per_second) / SECONDS_PER_DAY, np.nan)


def iso_dates(strings: pa.Array) -> pa.Array | None:
    """The quick way: Arrow's own dates or timestamps, if every cell is missing or follows ISO 8601."""
    first = next((cell for cell in strings.slice(0, _ISO_PROBE).to_pylist() if cell and cell[0].isdecimal()), "")
    if not (written := _ISO.fullmatch(first)):
        return None
    unit = "us" if written["fraction"] else "s"
    type_ = pa.timestamp(unit, "UTC" if written["zone"] else None) if written["time"] else pa.date32()
    try:
        return pc.call_function("cast", [with_nulls(strings)], pc.CastOptions(type_))
    except pa.ArrowInvalid:
        return None


def parse_dates(texts: pa.Array, shapes: Shapes, order: DateOrder | None, last_year: int = POSIX_LAST_YEAR) -> Floats:
    """NaN for what is no date. With no order, that includes every date written like 01/02/2024.

    A two-digit year is one of the hundred years up to `last_year`.
    """
    days = np.full(len(texts), np.nan)
    if fields := _find_fields(texts, shapes, order):
        days[fields.cells] = _days(fields, last_year)
    return days


def two_digit_years(texts: pa.Array, shapes: Shapes) -> frozenset[int]:
    fields = _find_fields(texts, shapes, "day-first")  # the year stands last in either order
    if fields is None or not (short := fields.width("year") == 2).any():
        return frozenset()
    return frozenset(np.flatnonzero(np.bincount(fields.number("year")[short])).tolist())


def _find_fields(texts: pa.Array, shapes: Shapes, order: DateOrder | None) -> "_Fields | None":
    likely = matches(shapes.forms, _ROUGHLY)
    if not likely.any() or not (likely := likely & matches(shapes.forms, _DATE_LIKE)).any():
        return None
    patterns = (*_CLEAR[:1], *([_ORDERED[order]] if order else []), *_CLEAR[1:])
    forms = zip(np.flatnonzero(likely), pick(shapes.forms, likely).to_pylist(), strict=True)
    found = {index: match for index, form in forms if (match := _match(form.lower().encode(), patterns))}
    if not found:
        return None
    slots = np.full(len(shapes.forms), -1)
    slots[list(found)] = np.arange(len(found))
    return _Fields(list(found.values()), slots[shapes.indices], texts)


def _match(form: bytes, patterns: Sequence[str]) -> re.Match[bytes] | None:
    for pattern in patterns:
        match = re.fullmatch((pattern + _TIME).encode(), form)
        if match and ("name" not in match.re.groupindex or month_number(match["name"])):
            return match
    return None


class _Fields:
    """Cells of one shape hold each field at the same place, so the fields of all cells are read at once."""

    def __init__(self, found: Sequence[re.Match[bytes]], slots: Integers, texts: pa.Array) -> None:
        """`slots` gives the match in `found` for each cell's shape, or -1."""
        self.cells = slots >= 0
        self._data, bounds = bytes_of(texts)
        self._found, self._slots, self._starts = found, slots[self.cells], bounds[:-1][self.cells]

    def _spans(self, name: str) -> Integers:
        return np.array([match.span(name) if name in match.re.groupindex else (0, 0) for match in self._found])

    def width(self, name: str) -> Integers:
        widths: Integers = np.diff(self._spans(name))[self._slots, 0]
        return widths

    def number(self, name: str) -> Integers:
        """0 where the field is absent."""
        spans = self._spans(name)
        values = np.zeros(len(self._slots), np.int64)
        if most := int(np.diff(spans).max()):
            starts, widths = self._starts + spans[self._slots, 0], self.width(name)
            for place in range(most):
                digits = self._data.take(starts + place, mode="clip") - np.uint8(ord("0"))
                values = np.where(place < widths, 10 * values + digits, values)
        return values

    def word(self, name: str, meaning: Callable[[bytes], int | None]) -> Integers:
        """0 where the field is absent."""
        words = (match.groupdict().get(name) for match in self._found)
        return np.array([meaning(word) if word else 0 for word in words])[self._slots]


def _days(fields: _Fields, last_year: int) -> Floats:
    year = fields.number("year")
    year = np.where(fields.width("year") == 2, last_year - (last_year - year) % 100, year)
    month = fields.number("month") + fields.word("name", month_number)
    months = (year - 1970) * 12 + month - 1
    earliest = months.min()
    firsts = np.arange(earliest, months.max() + 2).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    start, end = firsts[months - earliest], firsts[months - earliest + 1]
    day = start + fields.number("day") - 1

    hour, minute, second = (fields.number(name) for name in ("hour", "minute", "second"))
    real = (start <= day) & (day < end) & (month >= 1) & (month <= 12) & (hour <= 24) & (minute < 60) & (second <= 60)
    half = fields.word("half", {b"a": 1, b"p": 2}.get)
    hour = np.where(half > 0, hour % 12 + 12 * (half - 1), hour)
    zone = (fields.number("zone_hour") * 60 + fields.number("zone_minute")) * fields.word(
        "east", {b"+": 1, b"-": -1}.get
    )
    seconds = day * SECONDS_PER_DAY + (hour * 60 + minute - zone) * 60 + second
    fraction = fields.number("fraction") / 10.0 ** fields.width("fraction")
    return np.where(real, (seconds + fraction) / SECONDS_PER_DAY, np.nan)
