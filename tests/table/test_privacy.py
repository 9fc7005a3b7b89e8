import re

import numpy as np
import pandas as pd
import pytest
from table_support import opened

import colsel_lint
from colsel_lint.table.privacy import Labels, date_text, is_identifier_name, look_like_identifiers
from colsel_lint.words import Words


@pytest.mark.parametrize(
    "name", ["patient_id", "CustomerID", "customerid", "MRN", "Patient No.", "employee", "last_name", "id_cliente"]
)
def test_names_of_identifiers(name):
    assert is_identifier_name(name)


@pytest.mark.parametrize("name", ["patient_type", "paid", "fluid", "zip_code", "room_no", "customer_segment", "2020"])
def test_names_of_attributes(name):
    assert not is_identifier_name(name)


@pytest.mark.parametrize(
    "labels",
    [
        ("MRN770013", "MRN770026"),
        ("P01", "P02", "P03"),
        ("k7qx", "9zb4"),
        ("078-05-1120", "219-09-9999"),
        ("a@example.org", "b@example.org"),
        ("Aaa Bbb", "Ccc Ddd", "Eee F. Ggg", "Hhh, Iii", "Jjj O'Kkk", "unknown"),
    ],
)
def test_labels_of_identifiers(labels):
    assert look_like_identifiers(labels)


@pytest.mark.parametrize(
    "labels", [("neg", "pos"), ("0-17", "18-64", "100-199"), ("Good", "Very Good"), ("Q1", "Q2"), ("2020-Q1",), ()]
)
def test_labels_of_attributes(labels):
    assert not look_like_identifiers(labels)


def test_a_date_has_its_time_only_when_there_is_one():
    assert [date_text(0), date_text(-0.5)] == ["1970-01-01", "1969-12-31 12:00:00"]


SURNAMES = ["Okonkwo", "Lindqvist", "Marchetti", "Vasquez", "Nakamura", "Haddad"]
ANSWERS = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]


@pytest.mark.parametrize(
    ("name", "values", "repeats", "identifies"),
    [
        ("V3", SURNAMES, 9, True),
        ("col_7", [name.lower() for name in SURNAMES], 9, True),
        ("Nachname", SURNAMES, 9, True),
        ("referred_by", SURNAMES, 1, True),
        ("x1", [770_013, 770_026, 770_101], 9, True),
        ("city", SURNAMES, 9, False),
        ("V3", ["red", "green", "blue"], 9, False),
        ("Q12", ANSWERS, 9, False),
        ("x2", ["<18", "18-24", "25-44", "45-64", "65+"], 9, False),
        ("x1", [30_000, 45_500, 60_000], 9, False),
        ("x1", range(770_013, 770_029), 1, False),
        ("salary", [30_013, 45_517], 9, False),
    ],
)
def test_labels_are_shown_only_if_something_speaks_for_them(name, values, repeats, identifies):
    table = opened(pd.DataFrame({name: list(values) * repeats}))
    assert Labels(table, Words(redact=False)).identifies(name) is identifies


@pytest.mark.parametrize("people", [SURNAMES, [770_013 + 17 * person for person in range(6)]])
@pytest.mark.parametrize("target", [None, "hiv"])
def test_people_in_an_opaquely_named_column_are_in_no_output(people, target):
    person = np.tile(np.arange(6), 20)
    frame = pd.DataFrame({"V1": np.array(people)[person], "hiv": np.where(person == 2, "pos", "neg")})
    result = colsel_lint.check(frame.assign(dose=np.random.default_rng(0).random(120)), target=target)
    assert any({"V1", "hiv"} >= set(finding.columns) >= {"V1"} for finding in result.findings)
    figures = [repr(figure) for finding in result.findings for figure in finding.figures]
    assert not re.search("|".join(SURNAMES) + r"|(?<![\d.])770,?\d\d\d", " ".join([result.to_json(), *figures]))
