from datetime import date

import pandas as pd
import pytest
from table_support import opened

from colsel_lint.errors import InputError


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
    assert "unknown format or language" in table.assumptions[0]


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


def first_and_last(table, name="day"):
    return [str(pd.Timestamp(day, unit="D").date()) for day in table.column(name)[[0, -1]]]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y"])
@pytest.mark.parametrize("frequency", ["MS", "BMS", "QS"])
def test_a_regular_series_shows_its_own_order(form, frequency):
    days = pd.date_range("2019-04-01", "2023-10-05", freq=frequency)
    table = opened(pd.DataFrame({"day": days.strftime(form), "paid": pd.Timestamp("2024-01-20")}))
    assert first_and_last(table) == [str(days[0].date()), str(days[-1].date())]
    assert "evenly spaced" in table.assumptions[0]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["11/6/2018"] * 3, ["2018-11-06", "2018-11-06"]),
        (["01/07/2001", "01/07/2002"], ["2001-07-01", "2002-07-01"]),
        (["03/04/2024", "05/04/2024", "09/04/2024"], ["2024-04-03", "2024-04-09"]),
    ],
)
def test_an_order_that_sorts_the_rows_alike_is_assumed_and_listed(cells, expected):
    table = opened(pd.DataFrame({"day": cells}))
    assert first_and_last(table) == expected
    assert "no date shows its order" in table.assumptions[0]


def test_an_unknown_order_is_refused_where_it_matters():
    april = ["03/04/2024", "05/04/2024", "09/04/2024"]
    sorted_differently = pd.DataFrame({"day": ["03/04/2024", "05/02/2024", "01/06/2024"]})
    with_another_date = pd.DataFrame({"day": april, "paid": ["2024-04-20", "2024-04-21", "2024-04-22"]})
    for frame in (sorted_differently, with_another_date):
        with pytest.raises(InputError, match="set date_order"):
            opened(frame)
    for earlier in (april, ["2024-01-05"]):
        with pytest.raises(InputError, match="set date_order"):
            opened(pd.DataFrame({"day": ["06/05/2024"]}), like=opened(pd.DataFrame({"day": earlier})))


@pytest.mark.parametrize("form", ["%Y-%m", "%m/%Y", "%b %Y", "%B %Y", "%Y-%b", "%YQ%q", "Q%q %Y"])
def test_a_month_or_a_quarter_is_its_first_day(form):
    periods = pd.period_range("2011-01", periods=30, freq="Q" if "%q" in form else "M")
    table = opened(pd.DataFrame({"day": periods.strftime(form)}))
    assert table.column("day").tolist() == (periods.start_time - pd.Timestamp(0)).days.tolist()


@pytest.mark.parametrize(
    "labels",
    [
        ["2024-01", "2024-02", "2024-03"],
        [f"{year}-{(year + 1) % 100:02}" for year in range(1995, 2020)],
        [f"{part}-0{part % 9 + 1}" for part in range(4_100, 4_130)],
        ["Model 2020", "Model 2021"],
    ],
)
def test_cohorts_seasons_and_part_numbers_stay_labels(labels):
    table = opened(pd.DataFrame({"day": labels * 3}))
    assert (table.columns["day"].kind, table.assumptions) == ("categorical", ())


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M EST", "%d/%m/%Y %Hh%M", "%a %b %d %H:%M:%S %Y"])
def test_an_unknown_format_is_remarked_on(form):
    table = opened(pd.DataFrame({"day": pd.date_range("2024-01-20", periods=5).strftime(form)}))
    assert "unknown format" in table.assumptions[0]
