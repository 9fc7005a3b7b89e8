"""Dates as people write them, and Arrow's own, as days since 1970.

`strptime` takes one format for a whole column and English month names only. Here each distinct shape of cell is matched
once, and the fields of all cells with that shape are then read together.
"""

import re
from collections.abc import Callable, Sequence
from functools import cache

import numpy as np
import pyarrow as pa

from colsel_lint.stats.arrays import Floats, Integers
from colsel_lint.table import arrow
from colsel_lint.table.options import DateOrder
from colsel_lint.table.parsing.months import month_number
from colsel_lint.table.parsing.shapes import Shapes

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SECONDS_PER_DAY = 86_400
POSIX_LAST_YEAR = 2068  # POSIX reads the two-digit year 68 as 2068, and 69 as 1969
FIRST_DAY, END_DAY = -719_162, 2_932_897  # of the years 1 to 9999

# These patterns are matched against UTF-8 bytes in lower case, so that positions in a match are positions in a cell.
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
_DAY, _MONTH, _YEAR, _FULL_YEAR = r"(?P<day>\d\d?)", r"(?P<month>\d\d?)", r"(?P<year>\d{4}|\d\d)", r"(?P<year>\d{4})"
_MONTH_NAME = r"(?P<month_name>[a-z\x80-\xff]{3,10})\.?"
_ORDINAL = "(?:st|nd|rd|th|er|[.])?"
_OPTIONAL_TIME = (
    r"(?:(?:t|,? +|:)(?P<hour>\d\d?):?(?P<minute>\d\d)(?::?(?P<second>\d\d)(?:[.,](?P<fraction>\d{1,9}))?)?"
    r"(?:(?: |\xe2\x80\xaf)?(?P<am_pm>[ap])m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<zone_sign>[-+])(?P<zone_hour>\d\d)(?::?(?P<zone_minute>\d\d))?)?)?"
)
_YEAR_FIRST = rf"{_FULL_YEAR}[-/.]{_MONTH}[-/.]{_DAY}"
_BY_ORDER = {"day-first": rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}", "month-first": rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}"}
_OTHER_FORMATS = (
    rf"{_FULL_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?=t)",  # 20240131T120000
    rf"{_WEEKDAY}{_DAY}{_ORDINAL}(?: de)?[- /]?{_MONTH_NAME},?(?: del?)?[- /]?{_YEAR}",  # 31 Jan 2024
    rf"{_FULL_YEAR}[- /]{_MONTH_NAME}[- /]{_DAY}",  # 2024-Jan-31
    rf"{_FULL_YEAR}年{_MONTH}月{_DAY}日",
    rf"{_WEEKDAY}{_MONTH_NAME}[- ]{_DAY}{_ORDINAL},?[- ]{_YEAR}",  # January 31, 2024
    # With points the day comes first. A short year needs padded fields, or version numbers would be dates.
    rf"{_DAY}\. ?{_MONTH}\. ?{_FULL_YEAR}",
    r"(?P<day>\d\d)\.(?P<month>\d\d)\.(?P<year>\d\d)",
    # A month or a quarter stands for its first day.
    rf"{_FULL_YEAR}-(?P<month>\d\d)$",
    rf"{_MONTH}/{_FULL_YEAR}$",
    rf"{_MONTH_NAME}[- ]{_FULL_YEAR}$",
    rf"{_FULL_YEAR}[- ]{_MONTH_NAME}$",
    rf"{_FULL_YEAR}[- ]?q(?P<quarter>\d)$",
    rf"q(?P<quarter>\d)[- ]{_FULL_YEAR}$",
)
_PERIOD_YEARS = range(1_700, 2_200)  # outside these, 1234-05 is a part number
PERIOD = r"\d{4}-\d\d|\d\d?/\d{4}|\d{4}[- ]?q\d|q\d[- ]\d{4}|\D{3,11}[- ]\d{4}|\d{4}[- ]\D{3,11}"

# A rough pattern that every date matches. It spares most other cells the formats above, which are tried one by one.
_LETTERS = r"[^\d\s,./:-]{3,10}"
_DATE_LIKE = (
    rf"{_WEEKDAY}(?:\d+[-/.]+ ?\d+[-/.]|\d{{8}}t|\d{{4}}年|\d\D{{0,8}}{_LETTERS}\D{{0,6}}\d\d"
    rf"|\d{{2,4}}\D{{0,8}}{_LETTERS}\D{{0,6}}\d|{_LETTERS}\.?[- ]\d+\D{{1,4}}\d\d).{{0,40}}|{PERIOD}"
)
# What dates look like in the formats and languages that are not understood.
OTHER_DATE = "|".join(
    (
        r"(?:\D{2,14} )?\d\d?\.?[- /]\D{3,16}[- /]\d{4}(?:\D.*)?",  # 5 stycznia 2024
        r"\d{4}[-/.] ?\d\d[-/.] ?\d\d(?:[ .t].*)?",  # 2024-01-31 12:00 EST
        r"(?:[\d:]+ )?\d\d?[-/.]\d\d?[-/.]\d{4}(?: .*)?",  # 31/01/2024 12h00
        r"\D{3,9} \D{3,9} +\d\d? \d\d:.*\d{4}",  # Wed Jan 31 12:00:00 2024
    )
)


def days_of(array: pa.Array) -> Floats:
    """Arrow's dates or timestamps as days since 1970. One instant gives one float, whatever its unit."""
    if pa.types.is_date32(array.type):
        return arrow.to_floats(array.view(pa.int32()))
    per_second = TICKS_PER_SECOND["ms" if pa.types.is_date64(array.type) else array.type.unit]
    seconds, ticks = np.divmod(arrow.raw_values(array.view(pa.int64())), per_second)
    return np.where(arrow.is_valid(array), (seconds + ticks / per_second) / SECONDS_PER_DAY, np.nan)


def parse_dates(texts: pa.Array, shapes: Shapes, order: DateOrder | None, last_year: int = POSIX_LAST_YEAR) -> Floats:
    """Each text as days since 1970, or NaN if it is no date. With no order, 01/02/2024 is no date.

    A two-digit year is one of the hundred years up to `last_year`.
    """
    days = np.full(len(texts), np.nan)
    if fields := _find_fields(texts, shapes, order):
        days[fields.is_date] = _days(fields, last_year)
    return days


def two_digit_years(texts: pa.Array, shapes: Shapes) -> frozenset[int]:
    fields = _find_fields(texts, shapes, "day-first")  # the year stands last in either order
    if fields is None:
        return frozenset()
    years = fields.number("year")[fields.width("year") == 2]
    return frozenset(np.flatnonzero(np.bincount(years)).tolist())


class _Fields:
    """The fields of many dates. Cells of one shape hold each field at the same position."""

    def __init__(self, texts: pa.Array, matches: Sequence[re.Match[bytes]], match_of_cell: Integers) -> None:
        """`match_of_cell` gives the position in `matches` for each cell's shape, or -1 if that is no date."""
        self.is_date = match_of_cell >= 0
        self._matches, self._match_of_date = matches, match_of_cell[self.is_date]
        self._bytes, offsets = arrow.string_bytes(texts)
        self._starts = offsets[:-1][self.is_date]

    def _spans(self, field: str) -> Integers:
        """Where the field begins and ends in each match. It is empty where it is absent."""
        return np.array([match.span(field) if field in match.re.groupindex else (0, 0) for match in self._matches])

    def width(self, field: str) -> Integers:
        widths: Integers = np.diff(self._spans(field))[self._match_of_date, 0]
        return widths

    def number(self, field: str) -> Integers:
        """The value of a field of digits in each date, or 0 where it is absent."""
        spans = self._spans(field)
        values = np.zeros(len(self._starts), np.int64)
        most_digits = int(np.diff(spans).max())
        if most_digits:
            starts, widths = self._starts + spans[self._match_of_date, 0], self.width(field)
            for place in range(most_digits):
                digits = self._bytes.take(starts + place, mode="clip") - np.uint8(ord("0"))
                values = np.where(place < widths, 10 * values + digits, values)
        return values

    def word(self, field: str, meaning: Callable[[bytes], int]) -> Integers:
        """The meaning of a field of letters or signs in each date, or 0 where it is absent."""
        words = (match.groupdict().get(field) for match in self._matches)
        return np.array([meaning(word) if word else 0 for word in words])[self._match_of_date]


def _find_fields(texts: pa.Array, shapes: Shapes, order: DateOrder | None) -> _Fields | None:
    is_likely = arrow.fullmatch(shapes.distinct, _DATE_LIKE)
    formats = (_YEAR_FIRST, _BY_ORDER[order], *_OTHER_FORMATS) if order else (_YEAR_FIRST, *_OTHER_FORMATS)
    matches: list[re.Match[bytes]] = []
    match_of_shape = np.full(len(shapes.distinct), -1)
    likely_shapes = arrow.select(shapes.distinct, is_likely).to_pylist()
    for position, shape in zip(np.flatnonzero(is_likely), likely_shapes, strict=True):
        if match := _first_match(shape.lower().encode(), formats):
            match_of_shape[position] = len(matches)
            matches.append(match)
    return _Fields(texts, matches, match_of_shape[shapes.indices]) if matches else None


def _first_match(shape: bytes, formats: Sequence[str]) -> re.Match[bytes] | None:
    for date_format in formats:
        match = _compiled(date_format).fullmatch(shape)
        if match and ("month_name" not in match.re.groupindex or month_number(match["month_name"])):
            return match
    return None


@cache
def _compiled(date_format: str) -> re.Pattern[bytes]:
    return re.compile((date_format + _OPTIONAL_TIME).encode())


def _days(fields: _Fields, last_year: int) -> Floats:
    """NaN for a day or a time that does not exist, such as 30 February."""
    year = fields.number("year")
    year = np.where(fields.width("year") == 2, last_year - (last_year - year) % 100, year)
    month = fields.number("month") + fields.word("month_name", month_number)
    month = np.where(fields.width("quarter") > 0, 3 * fields.number("quarter") - 2, month)
    month_start, month_end = _month_bounds(12 * (year - 1970) + month - 1)
    is_period = fields.width("day") == 0
    day = month_start + np.where(is_period, 0, fields.number("day") - 1)
    day_exists = (month >= 1) & (month <= 12) & (month_start <= day) & (day < month_end)
    day_exists &= ~is_period | ((year >= _PERIOD_YEARS.start) & (year < _PERIOD_YEARS.stop))

    hour, minute, second = fields.number("hour"), fields.number("minute"), fields.number("second")
    time_exists = (hour <= 24) & (minute < 60) & (second <= 60)
    has_am_pm = fields.width("am_pm") > 0
    afternoon_hours = fields.word("am_pm", lambda letter: 12 if letter == b"p" else 0)
    hour = np.where(has_am_pm, hour % 12 + afternoon_hours, hour)
    zone_sign = fields.word("zone_sign", lambda sign: -1 if sign == b"-" else 1)
    zone_minutes = zone_sign * (60 * fields.number("zone_hour") + fields.number("zone_minute"))

    seconds = day * SECONDS_PER_DAY + 60 * (60 * hour + minute - zone_minutes) + second
    fraction = fields.number("fraction") / 10.0 ** fields.width("fraction")
    return np.where(day_exists & time_exists, (seconds + fraction) / SECONDS_PER_DAY, np.nan)


def _month_bounds(months: Integers) -> tuple[Integers, Integers]:
    """The first day of each month since 1970, and that of the next. Each distinct month is converted only once."""
    earliest = months.min()
    first_days = np.arange(earliest, months.max() + 2).astype("datetime64[M]").astype("datetime64[D]").astype(np.int64)
    return first_days[months - earliest], first_days[months - earliest + 1]
