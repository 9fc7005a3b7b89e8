"""How to read a table where its file does not say. This module imports no numerical library."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

DateOrder = Literal["day-first", "month-first"]


@dataclass(frozen=True)
class Join:
    """A second table, such as labels, whose columns are added by a key that both tables have."""

    path: str | Path
    on: str
    shown: str | None = None  # the path as users see it; its file name by default


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """An option that is None is inferred from the file."""

    sheet: str | int | None = None  # a name, or a position counted from 1
    header: int | bool | None = None  # the line or row of the names, counted from 1; 0 or False for none
    separator: str | None = None
    decimal: str | None = None  # "." or ","
    encoding: str | None = None
    date_order: DateOrder | None = None
    missing: tuple[str | float, ...] = ()  # codes that stand for a missing value; "-999" as text is the number too
    transpose: bool = False
    join: Join | None = None
