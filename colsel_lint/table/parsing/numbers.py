"""Numbers as people write them: with either decimal mark, grouped digits, and currency and percent signs."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.stats.arrays import Floats, Mask
from colsel_lint.table import arrow
from colsel_lint.table.parsing.shapes import Shapes

EXACT_INTEGER_LIMIT = 2**53  # beyond this, floats skip whole numbers
INTEGER = r"[-+]?\d+"
ZERO_PADDED = r"0\d\d+"  # 007 and 02134 are codes, whereas 07 is as likely a month or an hour
CURRENCY = "(?:(?:US|R|A|C)?[$]|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł)"
TO_DOUBLES = pc.CastOptions(pa.float64())

_SPACES = " \u00a0\u202f\u2009"
# What Arrow's parser needs in place of each sign. "12.3e-2" gives the float nearest to 0.123, and 12.3 / 100 does not.
_PLAIN_SIGNS = {",": ".", "(": "-", "−": "-", "∞": "inf", "%": "e-2"}


def _number_pattern(decimal: str, thousands: str) -> str:
    in_threes = rf"[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}'’]\d{{3}})+"
    in_twos = rf"[1-9]\d?(?:[{thousands}]\d\d)+[{thousands}]\d{{3}}"  # as in India: 12,34,567
    digits = rf"(?:(?:{in_threes}|{in_twos}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)"
    space, sign = f"[{_SPACES}]*", "[-+−]"
    prefix, suffix = f"(?:{CURRENCY}{space})", f"(?:{space}(?:%|{CURRENCY}))"
    signed = f"(?:{sign}?{prefix}?|{prefix}{sign}){digits}{suffix}?"
    in_brackets = rf"{prefix}?\({prefix}?{digits}{suffix}?\)"
    trailing_minus = f"{prefix}?{digits}-{suffix}?"
    scientific = rf"{sign}?(?:{digits}e[-+]?\d+|inf|infinity|∞)"
    return "|".join((signed, in_brackets, trailing_minus, scientific))


NUMBER = {".": _number_pattern(".", ","), ",": _number_pattern(",", ".")}  # by decimal mark


def has_large_values(values: Floats) -> bool:
    """Whether some value is so large that it may be a rounded integer."""
    return bool(np.fmax.reduce(np.abs(values), initial=0) >= EXACT_INTEGER_LIMIT)


def parse_numbers(texts: pa.Array, shapes: Shapes, decimal: str) -> Floats:
    """Each text's value, or NaN if it is no number."""
    is_number = shapes.fullmatch(NUMBER[decimal])
    plain = _spelled_plainly(texts, shapes, is_number, decimal)
    values = np.full(len(texts), np.nan)
    values[is_number] = arrow.to_floats(pc.call_function("cast", [plain], TO_DOUBLES))
    return values


def parse_integers(texts: pa.Array, shapes: Shapes, is_number: Mask, decimal: str) -> pa.Array | None:
    """The numbers as exact 64-bit integers, with null for the other texts. None if a number is no such integer."""
    plain = pc.replace_substring_regex(_spelled_plainly(texts, shapes, is_number, decimal), r"^\+|\.0*$", "")
    position_among_numbers = np.maximum(np.cumsum(is_number) - 1, 0)
    for type_ in (pa.int64(), pa.uint64()):
        with suppress(pa.ArrowInvalid):
            return arrow.take(plain.cast(type_), position_among_numbers, is_number)
    return None


def _spelled_plainly(texts: pa.Array, shapes: Shapes, is_number: Mask, decimal: str) -> pa.Array:
    """The numbers among the texts, as programs write them.

    Each replacement takes a pass over all texts, so only the signs that occur in their shapes are replaced.
    """
    numbers = arrow.select(texts, is_number)
    is_used = np.bincount(shapes.indices[is_number], minlength=len(shapes.distinct)) > 0
    all_shapes = "\n".join(arrow.select(shapes.distinct, is_used).to_pylist())
    if re.search(r"\d[.,]?-", all_shapes):  # a trailing minus
        numbers = pc.replace_substring_regex(numbers, r"^(.*\d[.,]?)-(\D*)$", r"-\1\2")

    thousands = "," if decimal == "." else "."
    decorations = set(re.findall(f"{CURRENCY}|[{thousands}{_SPACES}'’)]", all_shapes, re.IGNORECASE))
    for decoration in sorted(decorations, key=len, reverse=True):  # "US$" goes before "$"
        numbers = pc.replace_substring(numbers, decoration, "")
    for sign, plain in _PLAIN_SIGNS.items():
        if sign != thousands and sign in all_shapes:
            numbers = pc.replace_substring(numbers, sign, plain)
    return numbers
