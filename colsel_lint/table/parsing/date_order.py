"""Whether the day or the month comes first, in a column of dates such as 01/02/2024 in which no field exceeds 12."""

from collections.abc import Collection

import numpy as np

from colsel_lint.table.options import DateOrder

# One date in days since 1970: read with the day first, and read with the month first.
BothOrders = tuple[int, int]

_FEWEST_SPACED_DATES = 8  # fewer dates are evenly spaced by chance too often
_MOST_EVEN_STEP = 3.5  # times the median step, so that two months in a row may be absent
_LEAST_CONTRAST = 10  # a monthly series that is read wrongly has steps of a day, and then one of nearly a year


def order_by_spacing(dates: Collection[BothOrders]) -> DateOrder | None:
    """The order under which the dates form a regular series, if they are far from one under the other order."""
    if len(dates) < _FEWEST_SPACED_DATES:
        return None
    day_first, month_first = (_longest_step(days) for days in zip(*dates, strict=True))
    even, uneven = sorted((day_first, month_first))
    if even > _MOST_EVEN_STEP or uneven < _LEAST_CONTRAST * even:
        return None
    return "day-first" if day_first == even else "month-first"


def order_by_constant_field(dates: Collection[BothOrders]) -> DateOrder | None:
    """The likelier order if one field never changes, as in 01/03/2024 and 01/04/2024; otherwise None.

    Both orders then sort the rows alike. A constant 1 is taken for the first day of each month, and any other constant
    for the one month in which all dates lie.
    """
    first_fields = {_day_of_month(day_first) for day_first, _ in dates}
    second_fields = {_day_of_month(month_first) for _, month_first in dates}
    if first_fields == {1}:
        return "day-first"
    if second_fields == {1} or len(first_fields) == 1:
        return "month-first"
    return "day-first" if len(second_fields) == 1 else None


def _longest_step(days: Collection[int]) -> float:
    """The longest step between consecutive dates, as a multiple of the median step."""
    steps = np.diff(sorted(set(days)))
    return float(steps.max() / np.median(steps))


def _day_of_month(days: int) -> int:
    day = np.datetime64(days, "D")
    return int((day - day.astype("datetime64[M]")).astype(np.int64)) + 1
