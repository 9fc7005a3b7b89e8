"""The names of the months in the languages of western Europe."""

import unicodedata
from functools import cache

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januari februari mars april maj juni juli augusti september oktober november december",
    "januar februar marts april maj juni juli august september oktober november desember",
)
_OTHER_SPELLINGS = {"jänner": 1, "mrz": 3, "mrt": 3, "maerz": 3}
_SHORTEST_ABBREVIATION = 3


def month_number(name: bytes) -> int:
    """The number of a month whose name or abbreviation is given in lower case and UTF-8, or 0 if it is none."""
    return _months_by_abbreviation().get(name.decode(errors="replace"), 0)


@cache
def _months_by_abbreviation() -> dict[str, int]:
    """Every start of a name that fits only one month: "juil" is July, but "jui" could also be June."""
    names = {name: number for language in _MONTH_NAMES for number, name in enumerate(language.split(), 1)}
    names |= _OTHER_SPELLINGS
    months: dict[str, set[int]] = {}
    for name, number in names.items():
        without_accents = unicodedata.normalize("NFD", name).encode("ascii", "ignore").decode()
        for spelling in (name, without_accents):
            for length in range(_SHORTEST_ABBREVIATION, len(spelling) + 1):
                months.setdefault(spelling[:length], set()).add(number)
    return {start: min(numbers) for start, numbers in months.items() if len(numbers) == 1}
