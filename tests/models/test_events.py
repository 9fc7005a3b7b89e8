"""Which value of a labelled or coded column is the event."""

import numpy as np
import pytest
from models.model_samples import check_plan, cohort, terms

from colsel_lint.errors import InputError

pytestmark = pytest.mark.usefixtures("folder")


def cox(event, censored, name="status", **keys):
    frame = cohort()
    frame[name] = np.where(frame.pop("died"), event, censored)
    return check_plan(frame, "cox", formula="months ~ age + bmi + stage", event=name, **keys)


def signs(result, column):
    """By itself, and in the model."""
    return result.variables.set_index("column").loc[column, ["sign", "model_sign"]].tolist()


def vifs(result):
    return [term.vif for term in terms(result).values()]


@pytest.mark.parametrize(
    ("event", "censored", "keys"),
    [
        ("Dead", "Alive", {}),
        ("event", "censored", {}),
        ("Yes", "No", {}),
        ("1:DECEASED", "0:LIVING", {}),
        ("Stroke", "No stroke", {}),
        ("not censored", "censored", {}),
        (True, False, {}),
        (2, 1, {}),
        (1, 2, {"positive": 1}),
        ("Discharged", "In hospital", {"positive": "discharged"}),
        ("No", "Yes", {"name": "censored", "positive": "No"}),
    ],
)
def test_every_coding_of_an_event_gives_the_same_model(event, censored, keys):
    right, reversed_ = vifs(cox(1, 0)), vifs(cox(0, 1))
    assert right != pytest.approx(reversed_)
    assert vifs(cox(event, censored, **keys)) == pytest.approx(right)


@pytest.mark.parametrize(
    ("event", "censored", "name"),
    [
        ("Home", "Ward", "status"),
        ("Dead", "Relapse", "status"),
        ("No", "Yes", "is_alive"),
        (3, 7, "status"),
    ],
)
def test_an_event_that_is_not_plain_is_refused_with_advice(event, censored, name):
    with pytest.raises(InputError, match=r"colsel.toml:4: cannot tell which value .* Name it with `positive`"):
        cox(event, censored, name)


def test_a_positive_value_that_does_not_occur_is_refused():
    with pytest.raises(InputError, match=r"colsel.toml:5: positive names no value of 'status'"):
        cox("Dead", "Alive", positive="Died")


def test_the_reading_of_one_and_two_is_stated():
    assert "status = 2 is taken for the event" in cox(2, 1).to_json()
    assert "taken for the event" not in cox(1, 2, positive=1).to_json()


@pytest.mark.parametrize(
    ("high", "low", "share", "keys"),
    [
        ("Case", "Control", 0.3, {}),
        ("Case", "Control", 0.7, {}),
        ("Yes", "No", 0.7, {}),
        ("Anaemic", "Normal", 0.3, {}),
        ("Anaemic", "Normal", 0.7, {"positive": "anaemic"}),
    ],
)
def test_a_logistic_model_predicts_the_event(high, low, share, keys):
    frame = cohort()
    frame["outcome"] = np.where(frame.pressure > frame.pressure.quantile(1 - share), high, low)
    result = check_plan(frame, "logistic", formula="outcome ~ age + smoker", **keys)
    assert signs(result, "age") == [1, 1]


def test_both_signs_of_a_cox_model_describe_the_hazard():
    assert signs(cox("Dead", "Alive"), "age") == [1, 1]
