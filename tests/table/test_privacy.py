import pytest

from colsel_lint.table.privacy import date_text, is_identifier_name, look_like_identifiers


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
