"""Dates as people write them, and Arrow's own, as days since 1970."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.table.arrays import floats, from_strings, matches, pick, positions_in, stored, valid
from colsel_lint.table.columns import Floats
from colsel_lint.table.options import DateOrder

TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
SECONDS_PER_DAY = 86_400

_MONTHS = "january february march april may june july august september october november december"
_MONTH_NAME = "sept|" + "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS.split())
_MONTH_KEYS = from_strings([name[:3] for name in _MONTHS.split()])
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_TIME = (
    r"(?:(?:t|,? +)(?P<hour>\d\d?):?(?P<minute>[0-5]\d)(?::?(?P<second>[0-6]\d(?:\.\d+)?))?"
    r"(?:[ \u202f]?(?P<half>[ap])m)? ?(?:z|utc|gmt)?"
    r"(?:(?P<east>[-+])(?P<zone_hour>\d\d)(?::?(?P<zone_minute>\d\d))?)?)?"
).replace(r"\u202f", "\u202f")
_DAY, _MONTH = r"(?P<day>0?[1-9]|[12]\d|3[01])", r"(?P<month>0?[1-9]|1[0-2])"
_YEAR, _NAME = r"(?P<year>\d{4}|\d\d)", rf"(?P<name>{_MONTH_NAME})\.?"

_CLEAR = (
    rf"(?P<year>\d{{4}})[-/.]{_MONTH}[-/.]{_DAY}{_TIME}",
    r"(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)t(?P<hour>\d\d)(?P<minute>\d\d)(?P<second>\d\d)z?",
    rf"{_WEEKDAY}{_DAY}(?:st|nd|rd|th|\.)?[- /]?{_NAME},?[- /]?{_YEAR}{_TIME}",
    rf"{_WEEKDAY}{_NAME}[- ]{_DAY}(?:st|nd|rd|th)?,?[- ]{_YEAR}{_TIME}",
    # With points the day comes first. A short year needs padded fields, or version numbers would be dates.
    rf"{_DAY}\. ?{_MONTH}\. ?(?P<year>[12]\d{{3}}){_TIME}",
    rf"(?P<day>[0-3]\d)\.(?P<month>0\d|1[0-2])\.(?P<year>\d\d){_TIME}",
)
ORDERED: dict[DateOrder, str] = {
    "day-first": rf"{_DAY}[-/]{_MONTH}[-/]{_YEAR}{_TIME}",
    "month-first": rf"{_MONTH}[-/]{_DAY}[-/]{_YEAR}{_TIME}",
}
DATE_LIKE = rf"{_WEEKDAY}(?:\d{{1,4}}(?:st|nd|rd|th)?[-/. ]*(?:\d|{_MONTH_NAME})|(?:{_MONTH_NAME})\.?[- ]\d).{{2,48}}"


def is_date(type_: pa.DataType) -> bool:
    return bool(pa.types.is_timestamp(type_) or pa.types.is_date(type_))


def days_of(array: pa.Array) -> Floats:
    """Of Arrow's dates and timestamps. One instant gives one float, whatever its unit."""
    if pa.types.is_date32(array.type):
        return floats(array.view(pa.int32()))
    per_second = TICKS_PER_SECOND[getattr(array.type, "unit", "ms")]
    seconds, ticks = np.divmod(stored(array.view(pa.int64())), per_second)
    return np.where(valid(array), (seconds + ticks / per_second) / SECONDS_PER_DAY, np.nan)


def parse_dates(texts: pa.Array, order: DateOrder | None) -> Floats:
    """NaN for what is no date. With no order, that includes every date written like 01/02/2024."""
    try:
        texts.slice(0, 16).cast(pa.timestamp("us"))  # Arrow goes on after a failure, and slowly
        return days_of(texts.cast(pa.timestamp("us")))
    except pa.ArrowInvalid:
        pass
    days = np.full(len(texts), np.nan)
    left = np.flatnonzero(matches(texts, DATE_LIKE))
    for pattern in (*([ORDERED[order]] if order else []), *_CLEAR):
        if len(left):
            days[left] = parse_form(pick(texts, left), pattern)
            left = left[np.isnan(days[left])]
    return days


def parse_form(texts: pa.Array, pattern: str) -> Floats:
    fits = matches(texts, pattern)
    days = np.full(len(texts), np.nan)
    if fits.any():
        found = pc.extract_regex(pc.ascii_lower(pick(texts, fits)), f"^(?:{pattern})$")
        days[fits] = _days({field.name: found.field(field.name) for field in found.type})
    return days


def _days(fields: dict[str, pa.Array]) -> Floats:
    def number(name: str) -> Floats:
        if name not in fields:
            return np.zeros(len(fields["year"]))
        return floats(pc.ascii_lpad(fields[name], 1, "0").cast(pa.float64()))

    def holds(name: str, text: str) -> Floats:
        return floats(pc.starts_with(fields[name], text)) if name in fields else number(name)

    year = number("year")
    year = np.where(year < 69, year + 2000, np.where(year < 100, year + 1900, year))  # as POSIX reads short years
    if "name" in fields:
        month = positions_in(pc.utf8_slice_codeunits(fields["name"], 0, 3), _MONTH_KEYS) + 1.0
    else:
        month = number("month")
    months = ((year - 1970) * 12 + month - 1).astype(np.int64).astype("datetime64[M]")
    start, end = ((months + step).astype("datetime64[D]").astype(np.int64) for step in (0, 1))
    day = start + number("day") - 1

    hour, afternoon = number("hour"), holds("half", "p")
    real = (day >= start) & (day < end) & (month >= 1) & (month <= 12) & (hour <= 24)
    hour = np.where(afternoon + holds("half", "a") > 0, hour % 12 + 12 * afternoon, hour)
    zone = (number("zone_hour") * 60 + number("zone_minute")) * (1 - 2 * holds("east", "-"))
    seconds = day * SECONDS_PER_DAY + (hour * 60 + number("minute") - zone) * 60 + number("second")
    return np.where(real, seconds / SECONDS_PER_DAY, np.nan)
