"""Numbers as people write them: either decimal mark, grouped digits, and currency and percent signs."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.table.arrays import (
    bytes_of,
    floats,
    from_numpy,
    from_strings,
    matches,
    offsets,
    pick,
    positions_in,
    valid,
)
from colsel_lint.table.parsing.shapes import Shapes

EXACT_INTEGERS = 2**53  # beyond this, floats skip whole numbers
INTEGER = r"[-+]?\d+"
ZERO_PADDED = r"0\d\d+"  # 007 and 02134 are codes, whereas 07 is as likely a month or an hour
AMBIGUOUS = r"[1-9]\d{0,2}[.,]\d{3}"
PLAIN = {mark: rf"[-+]?(?:\d+(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?" for mark in ".,"}
COMMON_MISSING = frozenset(["NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "<NA>", "\\N", "-", "?", "."])

# With an exponent, 12.3% is the float nearest to 0.123, which 12.3 / 100 is not.
_PLAIN_SIGNS = {",": ".", "(": "-", "−": "-", "∞": "inf", "%": "e-2"}
_SHORT = 256
_TO_DOUBLES = pc.CastOptions(pa.float64())
_COMMON_MISSING = from_strings(sorted(COMMON_MISSING))
_ambiguous = re.compile(f"[-+]?{AMBIGUOUS}").fullmatch
_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = "(?:(?:US|R|A|C)?[$]|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł)"


def _pattern(decimal: str, group: str) -> str:
    # Groups of two occur in India: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{_SPACES}'’]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    space, sign = f"[{_SPACES}]*", "[-+−]"
    before, after = f"(?:{_CURRENCY}{space})", f"(?:{space}(?:%|{_CURRENCY}))"
    return "|".join(
        (
            f"(?:{sign}?{before}?|{before}{sign}){digits}{after}?",
            rf"{before}?\({before}?{digits}{after}?\)",
            f"{before}?{digits}-{after}?",
            rf"{sign}?(?:{digits}e[-+]?\d+|inf|infinity|∞)",
        )
    )


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}  # by decimal mark


def beyond_floats(values: Floats) -> bool:
    return bool(np.fmax.reduce(np.abs(values), initial=0) >= EXACT_INTEGERS)


def plain_numbers(strings: pa.Array, decimal: str) -> pa.Array | None:
    """The quick way: doubles, if every cell is missing or is a number as programs write it."""
    if len(strings) > _SHORT and _cast(strings.slice(0, 16), decimal) is None:
        return None  # Arrow goes on after a failure, and slowly
    return _cast(strings, decimal)


def plain_column(strings: pa.Array, decimal: str | None) -> tuple[pa.Array, str | None]:
    """Doubles and their decimal mark ("" if none occurs), or the text and None if reading it takes a decision."""
    first = next(filter(None, _first_cells(strings)), "0")
    if first[0].isalpha() and first not in COMMON_MISSING and first.lower() not in ("nan", "inf"):
        return strings, None
    text = bytes_of(strings)[0].tobytes()
    mark = decimal or ("," if b"," in text else ".")
    numbers = plain_numbers(strings, mark)
    if numbers is None:
        return strings, None
    marked = mark.encode() in text
    if marked and decimal is None and not shows_mark(_first_cells(strings), mark):
        return strings, None
    values = floats(numbers)
    if beyond_floats(values) and matches(strings, r" *[-+]?\d{16,} *").any():
        return strings, None
    fractions = marked and (values != np.rint(values))[~np.isnan(values)].any()
    if not fractions and _padded(strings):
        return strings, None
    return numbers, mark if marked else ""


def _first_cells(strings: pa.Array) -> Iterator[str]:
    return ((cell.as_py() or "").strip() for cell in strings.slice(0, _SHORT))


def _padded(strings: pa.Array) -> bool:
    data, bounds = bytes_of(strings)
    firsts = data[bounds[:-1][np.diff(bounds) > 2]]
    suspect = bool(((firsts == ord("0")) | (firsts == ord(" "))).any())
    return suspect and bool(matches(strings, f" *{ZERO_PADDED} *").any())


def shows_mark(cells: Iterable[str], mark: str) -> bool:
    """Whether one of these plain numbers cannot be read with the other mark, as 1.234 can."""
    return any(mark in cell and cell != mark and not _ambiguous(cell) for cell in cells)


def _cast(strings: pa.Array, decimal: str) -> pa.Array | None:
    if decimal == ",":
        strings = _swap_marks(strings)
    if len(strings) <= _SHORT or np.diff(offsets(strings)).min() > 2:  # shorter cells are often missing values
        with suppress(pa.ArrowInvalid):
            return pc.call_function("cast", [strings], _TO_DOUBLES)
    try:
        return pc.call_function("cast", [with_nulls(strings)], _TO_DOUBLES)
    except pa.ArrowInvalid:
        return None


def with_nulls(strings: pa.Array) -> pa.Array:
    """Without padding, and with nulls for the empty cells and the commonest words for a missing value."""
    trimmed = pc.ascii_trim_whitespace(strings)
    present = valid(trimmed) & (np.diff(offsets(trimmed)) > 0) & (positions_in(trimmed, _COMMON_MISSING) < 0)
    return trimmed if present.all() else trimmed.take(from_numpy(np.arange(len(trimmed)), present))


def _swap_marks(strings: pa.Array) -> pa.Array:
    validity, bounds, text = strings.buffers()
    start, end = offsets(strings)[[0, -1]]
    swapped = bytes(start) + bytes(memoryview(text or b"")[start:end]).translate(bytes.maketrans(b".,", b",."))
    return pa.Array.from_buffers(
        strings.type, len(strings), [validity, bounds, pa.py_buffer(swapped)], -1, strings.offset
    )


def parse_numbers(texts: pa.Array, shapes: Shapes, decimal: str) -> Floats:
    """NaN for what is no number."""
    fits = shapes.matches(NUMBER[decimal])
    values = np.full(len(texts), np.nan)
    values[fits] = floats(pc.call_function("cast", [_plainly(texts, shapes, fits, decimal)], _TO_DOUBLES))
    return values


def parse_integers(texts: pa.Array, shapes: Shapes, fits: Mask, decimal: str) -> pa.Array | None:
    """The numbers that `fits` marks as exact 64-bit integers, if they all are such."""
    plain = pc.replace_substring_regex(_plainly(texts, shapes, fits, decimal), r"^\+|\.0*$", "")
    for type_ in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return plain.cast(type_).take(from_numpy(np.maximum(np.cumsum(fits) - 1, 0), fits))
    return None


def _plainly(texts: pa.Array, shapes: Shapes, fits: Mask, decimal: str) -> pa.Array:
    """The numbers as programs write them. Only what their shapes show is replaced, since each step takes a pass."""
    texts = texts if fits.all() else pick(texts, fits)
    used = np.bincount(shapes.indices[fits], minlength=len(shapes.forms)) > 0
    written = "\n".join(pick(shapes.forms, used).to_pylist())
    group = "," if decimal == "." else "."
    extras = set(re.findall(f"{_CURRENCY}|[{group}{_SPACES}'’)]", written, re.IGNORECASE))
    signs = {old: new for old, new in _PLAIN_SIGNS.items() if old != group}
    replacements = dict.fromkeys(sorted(extras, key=len, reverse=True), "") | signs
    if re.search(r"\d[.,]?-", written):
        texts = pc.replace_substring_regex(texts, r"^(.*\d[.,]?)-(\D*)$", r"-\1\2")
    for old, new in replacements.items():
        if old in written:
            texts = pc.replace_substring(texts, old, new)
    return texts
