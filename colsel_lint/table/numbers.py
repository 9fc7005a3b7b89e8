"""Numbers as people write them: either decimal mark, grouped digits, and currency and percent signs."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from colsel_lint.table.arrays import Mask, floats, from_numpy, matches, pick
from colsel_lint.table.columns import Floats

EXACT_INTEGERS = 2**53  # beyond this, floats skip whole numbers
INTEGER = r"[-+]?\d+"
ZERO_PADDED = r"0\d\d+"  # 007 and 02134 are codes, whereas 07 is as likely a month or an hour

_SPACES = " \u00a0\u202f\u2009"
_CURRENCY = "(?:(?:US|R|A|C)?[$]|[€£¥₹₩₽₺₪฿]|USD|EUR|GBP|CHF|JPY|CAD|AUD|INR|kr|zł)"


def _pattern(decimal: str, group: str) -> str:
    # Groups of two occur in India: 12,34,567.
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}{_SPACES}'’]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    digits = rf"(?:(?:{grouped}|\d+)(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:e[-+]?\d+)?"
    space, sign = f"[{_SPACES}]*", "[-+−]"
    before, after = f"(?:{_CURRENCY}{space})", f"(?:{space}(?:%|{_CURRENCY}))"
    signed = f"(?:{sign}?{before}?|{before}{sign}){digits}{after}?"
    return rf"{signed}|{before}?\({before}?{digits}{after}?\){after}?|{sign}?(?:inf|infinity|∞)"


NUMBER = {".": _pattern(".", ","), ",": _pattern(",", ".")}  # by decimal mark


def plain_numbers(strings: pa.Array) -> pa.Array | None:
    """The column as doubles, if every cell is a number as programs write it."""
    try:
        strings.slice(0, 16).cast(pa.float64())  # Arrow goes on after a failure, and slowly
        return strings.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def parse_numbers(texts: pa.Array, decimal: str) -> Floats:
    """NaN for what is no number."""
    fits = matches(texts, NUMBER[decimal])
    values = np.full(len(texts), np.nan)
    values[fits] = floats(_plainly(pick(texts, fits), decimal).cast(pa.float64()))
    return values


def parse_integers(texts: pa.Array, fits: Mask, decimal: str) -> pa.Array | None:
    """The numbers among the texts as exact 64-bit integers, if they all are such."""
    plain = pc.replace_substring_regex(_plainly(pick(texts, fits), decimal), r"^\+|\.0*$", "")
    for type_ in (pa.int64(), pa.uint64()):
        try:
            return plain.cast(type_).take(from_numpy(np.maximum(np.cumsum(fits) - 1, 0), fits))
        except pa.ArrowInvalid:
            continue
    return None


def _plainly(texts: pa.Array, decimal: str) -> pa.Array:
    texts = pc.replace_substring(texts, "," if decimal == "." else ".", "")
    if decimal == ",":
        texts = pc.replace_substring(texts, ",", ".")
    if matches(texts, r"[-+.\de]*").all():
        return texts
    for pattern, replacement in (
        (f"(?i){_CURRENCY}|[{_SPACES}'’)]", ""),
        ("[(−]", "-"),
        ("∞", "inf"),
        (r"(?i)(e[-+]?\d+)%", r"\1"),
        ("%", "e-2"),  # 12.3% is the float nearest to 0.123, which 12.3 / 100 is not
    ):
        texts = pc.replace_substring_regex(texts, pattern, replacement)
    return texts
