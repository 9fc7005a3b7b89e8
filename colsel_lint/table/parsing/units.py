"""Numbers that are written with their unit, such as "205 km"."""

import re
from collections import Counter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Integers
from colsel_lint.table import arrays
from colsel_lint.table.parsing.cells import spellings_of

_SYMBOLS = (
    "nm µm μm um mm cm m km in ft yd mi ha sqm sqft acre µg μg ug mg g kg t lb oz µl μl ml cl dl l cc gal "
    "ns µs ms s sec min h hr d wk mo y yr °c °f ° deg k pa hpa kpa mpa bar mbar psi mmhg atm "
    "w kw mw gw wh kwh mwh hp bhp v mv kv ma mah j kj cal kcal hz khz mhz ghz rpm bpm db "
    "kb mb gb tb px mph kph kmh mpg kmpl ppm ppb mol mmol µmol μmol iu % eur usd gbp chf € $ £ "
    "second minute hour day week month year meter metre mile inch gram ton litre liter degree percent pc piece count"
)
_KNOWN = frozenset(_SYMBOLS.split())
# These scale the number, so "5k" and "800" in one column are not in one unit. "m" may be metres or millions.
MAGNITUDES = frozenset(
    ["k", "m", "M", "b", "bn", "mn", "mio", "thousand", "million", "billion", "lakh", "lac", "crore"]
)

_LETTERS = "[A-Za-zÀ-ÖØ-öø-ÿµμ°]{1,12}"
_UNIT = rf"(?:sq\.? |fl\.? )?{_LETTERS}[239²³]?(?:/{_LETTERS}[239²³]?)?\.?"  # a 9 is a digit in a cell's shape
_NUMBER, _SPACE = r"[-+−]?[0-9.](?:[0-9.,' ]*[0-9])?", "[ \u00a0\u202f]?"
WITH_UNIT = _NUMBER + _SPACE + _UNIT
_PARTS = f"^(?P<number>{_NUMBER})(?P<space>{_SPACE})(?P<unit>{_UNIT})$"


def is_known_unit(text: str) -> bool:
    return all(_plain(re.sub("[23²³]$", "", part)).lower() in _KNOWN for part in text.split("/"))


def _plain(unit: str) -> str:
    """One name for "year", "years" and "Years". A capital M stays, since MW is not mW."""
    unit = unit.rstrip(".")
    if not (unit.startswith("M") and len(unit) <= 3):
        unit = unit.lower()
    return unit.removesuffix("s") if len(unit) > 2 else unit


def _unit_of(written: str, spaced: bool) -> str | None:
    """Letters that touch the number, or a single letter, are more often a code (12A, 3rd) unless they are known."""
    stands_alone = spaced and len(written) > 1 and not written[-1].isdecimal()
    return _plain(written) if stands_alone or is_known_unit(written) else None


def _split(texts: pa.Array) -> tuple[pa.Array, list[str | None], Integers]:
    """Each cell's number, the different units (None for no unit), and which of those each cell has."""
    number, space, written = pc.extract_regex(texts, _PARTS).flatten()
    endings = spellings_of(written)
    spaced = arrays.valid(space) & (arrays.offsets(space)[1:] > arrays.offsets(space)[:-1])
    # Each ending has two entries: touching the number, and after a space. The last two are for cells without one.
    units: list[str | None] = []
    for ending in (*endings.texts.to_pylist(), ""):
        units += [_unit_of(ending, spaced=False), _unit_of(ending, spaced=True)]
    return number, units, 2 * endings.indices + spaced


def count_units(texts: pa.Array, rows: Integers) -> Counter[str]:
    """The rows with each unit, where each text stands in `rows` rows."""
    _, units, indices = _split(texts)
    counts: Counter[str] = Counter()
    for unit, total in zip(units, np.bincount(indices, rows, len(units)).tolist(), strict=True):
        if unit and total:
            counts[unit] += int(total)
    return counts


def without_unit(column: pa.Array, unit: str) -> pa.Array:
    """Cells with this unit lose it. The others stay as they are."""
    cells = spellings_of(column)
    numbers, units, indices = _split(cells.texts)
    has_unit = np.array([found == unit for found in units])[indices]
    choices = pa.concat_arrays([cells.texts, numbers])
    chosen = np.arange(len(cells.texts)) + len(cells.texts) * has_unit
    return choices.take(arrays.from_numpy(cells.spread(chosen, 0), cells.indices < len(cells.texts)))
