"""Generated tables for the tests of models, and a short way to check a plan on one."""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import colsel_lint


def cohort(rows=400):
    """Correlated covariates, with an outcome for each kind of model. RandomState's streams never change."""
    random = np.random.RandomState(16)
    age = random.uniform(25, 80, rows).round()
    stage = np.digitize(age / 20 + random.normal(size=rows), [2, 3, 4])
    bmi = (20 + age / 10 + random.normal(0, 3, rows)).round(1)
    waist = (2.5 * bmi + random.normal(20, 5, rows)).round(1)
    smoker = (random.uniform(size=rows) < 0.2 + 0.1 * stage).astype(int)
    risk = 0.03 * (age - 50) + 0.1 * (bmi - 25) + 0.6 * smoker + 0.2 * stage - 0.5
    years = random.uniform(0.5, 4, rows).round(2)
    clinic = random.randint(0, 12, rows)
    return pd.DataFrame(
        {
            "age": age,
            "stage": np.array(["I", "II", "III", "IV"])[stage],
            "bmi": bmi,
            "waist": waist,
            "smoker": smoker,
            "clinic": clinic,
            "dose": np.exp(random.normal(age / 40, 0.5)).round(2),
            "crp": np.where(random.uniform(size=rows) < 0.1, np.nan, (bmi / 5 + random.normal(size=rows)).round(2)),
            "weight": random.gamma(2, age / 50).round(2) + 0.1,
            "log_years": np.log(years),
            "pressure": (120 + 8 * risk + random.normal(0, 10, rows)).round(1),
            "ill": (risk + random.logistic(size=rows) > 0).astype(int),
            "visits": random.poisson(years * np.exp(risk / 2) * random.gamma(3, 1 / 3, rows)),
            "cost": (np.exp(5 + risk / 2) * random.gamma(4, 0.25, rows)).round(2),
            "months": np.ceil(20 * random.exponential(np.exp(-risk))),  # whole months, so there are many ties
            "died": (random.uniform(size=rows) < 0.7).astype(int),
        }
    )


def matched_sets():
    """With cases at time 1 and controls censored at 2, a stratified Cox model is conditional logistic regression."""
    return cohort().assign(set=np.arange(400) // 10, order=lambda rows: 2 - rows.ill)


def panel(units=250, periods=6):
    """People over years, with attributes that never change, and a clock that only the two effects explain."""
    random = np.random.RandomState(17)
    person, period = np.divmod(np.arange(units * periods), periods)
    ability = random.normal(size=units)[person]
    frame = pd.DataFrame({"person": person + 1001, "year": period + 2010})
    frame["schooling"] = random.randint(8, 19, units)[person]
    frame["tenure"] = random.randint(0, 15, units)[person] + period
    frame["hours"] = (40 + 4 * ability + random.normal(0, 4, len(frame))).round(1)
    frame["union"] = (ability + random.normal(size=len(frame)) > 0.5).astype(int)
    frame["wage"] = (2 + ability + 0.02 * frame.hours + 0.2 * frame.union + random.normal(0, 2, len(frame))).round(3)
    frame["trips"] = random.poisson(np.exp(1.5 + 0.2 * ability + 0.2 * frame.union))
    return frame.sample(frac=0.9, random_state=random)


def check_plan(frame, model=None, more="", options=(), **keys):
    """Checks a plan with these top-level keys in the current folder. Its purpose is to interpret, unless given."""
    frame.to_csv("rows.csv", index=False)
    lines = [
        f"{key} = {json.dumps(value)}" for key, value in ({"data": "rows.csv", "purpose": "interpret"} | keys).items()
    ]
    if model:
        lines.append(f'[model]\nmethod = "{model}"')
    Path("colsel.toml").write_text("\n".join([*lines, more]), encoding="utf-8")
    return colsel_lint.check("colsel.toml", **dict(options))


def found(result, rule=None):
    """The errors and warnings, of one rule or of all."""
    return [one for one in result.findings if one.severity != "note" and rule in (None, one.rule)]


def terms(result):
    return {term.term: term for term in result.tables[0].terms}
