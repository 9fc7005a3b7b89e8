from datetime import date

import pandas as pd
import pytest
from table_support import opened


def dates(cells, name="day"):
    table = opened(pd.DataFrame({name: cells}), date_order="day-first")
    return [date.fromordinal(int(day) + date(1970, 1, 1).toordinal()) for day in table.column(name)], table.assumptions


@pytest.mark.parametrize(
    "cells",
    [
        ["1. März 2024", "15. Juli 2023", "31. Dez. 2022"],
        ["1er mars 2024", "15 juil. 2023", "31 DÉCEMBRE 2022"],
        ["1 de marzo de 2024", "15 de julio de 2023", "31-dic-2022"],
        ["1 mrt 2024", "15 lug 2023", "2022-Dec-31"],
        ["2024年3月1日", "2023年7月15日", "2022年12月31日"],
    ],
)
def test_month_names(cells):
    assert dates(cells)[0] == [date(2024, 3, 1), date(2023, 7, 15), date(2022, 12, 31)]


def test_unknown_month_names_are_remarked_on():
    table = opened(pd.DataFrame({"day": ["5 stycznia 2024", "17 lutego 2024", "3 marca 2024", "9 lipca 2024"]}))
    assert "unknown month names" in table.assumptions[0]


@pytest.mark.parametrize(
    ("name", "years"),
    [
        ("date_of_birth", [1938, 1944]),
        ("DOB", [1940, 2005]),
        ("hired", [1955, 1968, 1999, 2012]),
        ("hired", [1950, 1962]),
        ("matures", [2026, 2055]),
        ("sold", [1998, 2031]),
    ],
)
def test_the_century_of_two_digit_years(name, years):
    found, assumptions = dates([f"25/03/{year % 100:02}" for year in years], name)
    assert [day.year for day in found] == years
    assert "two-digit years were read as" in assumptions[0]
