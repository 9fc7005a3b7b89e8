"""Numbers that are written with their unit, such as "205 km"."""

import re
from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrow
from colsel_lint.table.parsing.spellings import spellings_of

_UNIT_NAMES = (
    "nm µm μm um mm cm m km in ft yd mi ha sqm sqft acre µg μg ug mg g kg t lb oz µl μl ml cl dl l cc gal "
    "ns µs ms s sec min h hr d wk mo y yr °c °f ° deg k pa hpa kpa mpa bar mbar psi mmhg atm "
    "w kw mw gw wh kwh mwh hp bhp v mv kv ma mah j kj cal kcal hz khz mhz ghz rpm bpm db "
    "kb mb gb tb px mph kph kmh mpg kmpl ppm ppb mol mmol µmol μmol iu % eur usd gbp chf € $ £ "
    "second minute hour day week month year meter metre mile inch gram ton litre liter degree percent pc piece count"
)
_KNOWN_UNITS = frozenset(_UNIT_NAMES.split())
# These scale the number, so "5k" and "800" in one column are not in one unit. "m" may be metres or millions.
MAGNITUDE_SUFFIXES = frozenset(
    ["k", "m", "M", "b", "bn", "mn", "mio", "thousand", "million", "billion", "lakh", "lac", "crore"]
)

_LETTERS = "[A-Za-zÀ-ÖØ-öø-ÿµμ°]{1,12}"
_POWER = "[239²³]?"  # in a cell's shape, the 2 of m2 is a 9
_UNIT = rf"(?:sq\.? |fl\.? )?{_LETTERS}{_POWER}(?:/{_LETTERS}{_POWER})?\.?"
_NUMBER, _SPACE = r"[-+−]?\.?[0-9](?:[0-9.,' ]*[0-9])?", "[ \u00a0\u202f]?"
WITH_UNIT = _NUMBER + _SPACE + _UNIT
_PARTS = f"^(?P<number>{_NUMBER})(?P<space>{_SPACE})(?P<unit>{_UNIT})$"
_LONGEST_SYMBOL = 3  # letters in a symbol such as MWh; longer units are words


class _SplitCells(NamedTuple):
    numbers: pa.Array  # each cell's number, as text
    units: list[str | None]  # None stands for no unit
    unit_indices: Integers  # each cell's position in `units`


def is_known_unit(text: str) -> bool:
    """Whether the text is a unit such as "km", "m²" or "mg/dl"."""
    return all(_normalised(re.sub("[23²³]$", "", part)).lower() in _KNOWN_UNITS for part in text.split("/"))


def count_units(texts: pa.Array, rows: Integers) -> Counter[str]:
    """The number of rows with each unit, where each text stands in `rows` rows."""
    cells = _split(texts)
    totals = np.bincount(cells.unit_indices, rows, len(cells.units))
    counts: Counter[str] = Counter()
    for unit, total in zip(cells.units, totals.tolist(), strict=True):
        if unit and total:
            counts[unit] += int(total)
    return counts


def without_unit(column: pa.Array, unit: str) -> pa.Array:
    """Takes this unit off the cells that have it, and leaves the others as they are."""
    spellings = spellings_of(column)
    cells = _split(spellings.texts)
    has_unit = np.array([found == unit for found in cells.units])[cells.unit_indices]
    texts_then_numbers = pa.concat_arrays([spellings.texts, cells.numbers])
    positions = np.arange(len(spellings.texts))
    positions[has_unit] += len(spellings.texts)
    return arrow.take(texts_then_numbers, spellings.by_row(positions, 0), spellings.indices < len(spellings.texts))


def _split(texts: pa.Array) -> _SplitCells:
    numbers, spaces, endings = pc.extract_regex(texts, _PARTS).flatten()
    distinct_endings = spellings_of(endings)
    is_spaced = arrow.is_valid(spaces) & (arrow.string_lengths(spaces) > 0)
    # Each ending has two entries: touching the number, and after a space. The last two are for cells without one.
    units: list[str | None] = []
    for ending in (*distinct_endings.texts.to_pylist(), None):
        units += [_as_unit(ending, is_spaced=False), _as_unit(ending, is_spaced=True)]
    return _SplitCells(numbers, units, 2 * distinct_endings.indices + np.where(is_spaced, 1, 0))


def _as_unit(ending: str | None, is_spaced: bool) -> str | None:
    """Letters that touch the number, or a single letter, are more often a code (12A, 3rd) unless they are known."""
    if not ending:
        return None
    is_word = is_spaced and len(ending) > 1 and not ending[-1].isdecimal()
    return _normalised(ending) if is_word or is_known_unit(ending) else None


def _normalised(unit: str) -> str:
    """One name for "year", "years" and "Years". The capital M of a symbol stays, since MW is not mW."""
    unit = unit.rstrip(".")
    if not (unit.startswith("M") and len(unit) <= _LONGEST_SYMBOL):
        unit = unit.lower()
    return unit.removesuffix("s") if len(unit) > len("ms") else unit
