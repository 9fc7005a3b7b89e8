"""Collinearity term by term: what is reported for a declared model, and what is left alone."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from models.model_samples import check_plan, cohort, found, panel, terms

from colsel_lint.errors import InputError
from colsel_lint.models import declared

pytestmark = pytest.mark.usefixtures("folder")


def normal(*names, rows=400, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(rows, len(names))), columns=names)


@pytest.mark.parametrize(
    "formula",
    [
        "pressure ~ age + I(age**2) + I(age**3)",
        "pressure ~ age * bmi * smoker",
        "pressure ~ (age + I(age**2)) * stage",
        "pressure ~ age + np.log(age) + bmi + I(age * bmi / 100)",
        "pressure ~ age + age2 + bmi + age_bmi",
        "pressure ~ year + I(year**2) + I(year**3) + bmi",
        "pressure ~ 0 + stage + bmi + age",
    ],
)
def test_inflation_by_own_powers_and_interactions_is_left_alone(formula):
    frame = cohort().eval("age2 = age ** 2\nage_bmi = age * bmi\nyear = 1995 + clinic")
    result = check_plan(frame, "ols", formula=formula)
    assert max(term.vif for term in result.tables[0].terms) > 20
    assert (found(result), result.drop) == ([], [])


def test_findings_do_not_depend_on_where_zero_lies():
    frame = normal("a", "b", "c", "y").eval("b = a + 0.3 * b")
    sizes = []
    for shift in (0, 50):
        (finding,) = found(check_plan(frame + shift, "ols", formula="y ~ a * c + I(a**2) + b"), "high-vif")
        assert set(finding.columns) == {"a", "b"}
        sizes.append(finding.evidence["vif"])
    assert sizes[0] == pytest.approx(sizes[1])


def test_a_ratio_is_no_interaction():
    frame = normal("kg", "m", "y").eval("kg = 75 + 12 * kg\nm = 1.7 + 0.08 * m")
    result = check_plan(frame, "ols", formula="y ~ kg + m + I(kg / m**2)")
    assert [set(one.columns) for one in found(result)] == [{"kg", "m"}]
    assert result.drop == []


def test_weights_can_make_columns_collinear():
    frame = normal("a", "b", "c", "y")
    frame["w"] = np.where((frame.a - frame.b).abs() < 0.3, 200, 1)
    assert found(check_plan(frame, "ols", target="y", exclude=["w"])) == []
    (finding,) = found(check_plan(frame, "ols", target="y", weights="w"))
    assert (finding.rule, finding.severity, set(finding.columns)) == ("high-vif", "error", {"a", "b"})
    assert "with the weights" in finding.message


def test_a_relation_among_columns_counts_only_if_the_terms_have_it():
    frame = np.exp(normal("a", "b", "y") * 1.5).round(2).eval("total = a + b")
    assert found(check_plan(frame, "ols", formula="y ~ log(a) + log(b) + I(total > 3)"), "exact-collinearity") == []
    result = check_plan(frame, "ols", formula="y ~ a + b + total")
    assert [one.rule for one in found(result)] == ["exact-collinearity"]
    assert result.drop == ["total"]


def test_a_column_that_an_interaction_needs_is_not_advised_away():
    frame = normal("a", "b", "c", "y").round(2).eval("total = a + b")
    result = check_plan(frame, "ols", formula="y ~ a + b + total * c")
    assert [one.rule for one in found(result)] == ["exact-collinearity"]
    assert "total" not in result.drop


def test_shares_are_collinear_only_with_an_intercept():
    frame = pd.DataFrame(np.random.default_rng(0).dirichlet([2, 2, 2], 200), columns=["sand", "clay", "silt"])
    frame["y"] = normal("y", rows=200).y
    result = check_plan(frame, "ols", formula="y ~ 0 + sand + clay + silt")
    assert (found(result), result.drop) == ([], [])
    assert [one.rule for one in found(check_plan(frame, "ols", formula="y ~ sand + clay + silt"))] == [
        "exact-collinearity"
    ]


@pytest.mark.parametrize("units", [40, 3_000])
@pytest.mark.parametrize("group", [{}, {"group": "person"}])
def test_terms_that_fixed_effects_absorb_are_named_with_the_reason(units, group):
    formula = "wage ~ union + hours + schooling + tenure + C(year) + C(person)"
    result = check_plan(panel(units), "ols", formula=formula, **group)
    assert [one.message.split(", so")[0] for one in found(result)] == [
        "schooling does not vary within person",
        "tenure is a linear combination of C(year) and C(person)",
    ]
    assert result.drop == ["schooling", "tenure"]
    assert terms(result)["C(person)"].df == units - 1
    assert terms(result)["schooling"].vif is None
    assert 1 < terms(result)["union"].vif < 3


def test_two_absorbed_effects_give_what_their_dummies_give(monkeypatch):
    rng = np.random.default_rng(1)
    frame = normal("x", "z", "y", rows=1_500).assign(worker=rng.integers(150, size=1_500))
    frame["firm"] = np.where(rng.random(1_500) < 0.9, frame.worker // 3, rng.integers(50, size=1_500))
    frame["both"] = rng.normal(size=150)[frame.worker] + rng.normal(size=50)[frame.firm]
    frame["x"] += frame.firm / 20
    frame["count"], frame["w"] = rng.poisson(np.exp(1 + frame.z / 3)), rng.uniform(1, 3, 1_500)
    plan = {"formula": "count ~ x + z + both + C(worker) + C(firm)", "weights": "w"}
    expanded = terms(check_plan(frame, "poisson", **plan))
    monkeypatch.setattr(declared, "MOST_EXPANDED_LEVELS", 30)
    absorbed = terms(check_plan(frame, "poisson", **plan))
    assert [absorbed[name].vif for name in "xz"] == pytest.approx([expanded[name].vif for name in "xz"], rel=1e-5)
    assert absorbed["both"].reason == expanded["both"].reason == "both is a linear combination of C(worker) and C(firm)"


@pytest.mark.parametrize("units", [60, 300])
def test_a_column_that_hardly_varies_within_units_is_inflated(units):
    frame = panel(units)
    frame["size"] = frame.schooling + np.random.default_rng(0).normal(0, 0.5, len(frame))
    result = check_plan(frame, "ols", formula="wage ~ size + hours + C(person)", group="person")
    (finding,) = found(result, "high-vif")
    assert finding.columns == ("size", "person")
    assert finding.evidence["vif"] == pytest.approx(terms(result)["size"].vif)


def test_what_fixed_effects_take_by_chance_is_no_inflation():
    frame = normal("x", "z", "y", rows=1_100).assign(unit=np.arange(1_100) % 1_000)
    result = check_plan(frame, "ols", formula="y ~ x + z + C(unit)", group="unit")
    assert terms(result)["x"].vif > 8
    assert found(result) == []


def test_a_category_inside_another_is_named():
    frame = normal("x", "y", rows=3_000).assign(school=np.arange(3_000) % 600)
    frame["district"], frame["region"] = frame.school // 2, frame.school // 100
    (finding,) = found(check_plan(frame, "ols", formula="y ~ x + C(region) + C(district) + C(school)"))
    assert finding.message.startswith("C(region) and C(district) do not vary within school")


def test_an_empty_cell_of_an_interaction_is_a_warning():
    frame = cohort().query("not (stage == 'IV' and smoker == 0)")
    (finding,) = found(check_plan(frame, "ols", formula="pressure ~ stage * smoker + bmi"))
    assert finding.severity == "warning"
    assert "1 of its 3 coefficients" in finding.message


def test_a_column_that_is_constant_on_the_complete_rows_is_named():
    frame = cohort().assign(crp=lambda rows: rows.crp.where(rows.smoker == 1))
    result = check_plan(frame, "ols", formula="pressure ~ crp + smoker + age")
    assert "smoker does not vary on the rows that the model uses" in found(result, "exact-collinearity")[0].message
    assert any("leaves out" in limit for limit in result.tables[0].limits)


def test_to_predict_inflated_terms_are_one_warning():
    frame = normal("a", "b", "c", "d", "y").eval("b = a + 0.26 * b\nd = c + 0.26 * d")
    (finding,) = found(check_plan(frame, "ols", formula="y ~ .", purpose="predict"), "high-vif")
    assert (finding.severity, set(finding.columns)) == ("warning", set("abcd"))


def test_a_model_with_more_coefficients_than_rows_does_not_pass():
    result = check_plan(cohort(40), "ols", formula="pressure ~ C(clinic) * stage * age")
    assert [one.rule for one in found(result)] == ["too-few-rows"]
    assert result.verdict != "pass"


def test_a_finding_on_a_sample_says_so_and_advises_nothing(monkeypatch):
    monkeypatch.setattr(declared, "MOST_CELLS", 3_000)
    result = check_plan(panel(), "ols", formula="wage ~ hours + schooling + C(person)", group="person")
    (finding,) = found(result)
    assert (finding.severity, result.drop) == ("warning", [])
    assert "in a sample of" in finding.message


@pytest.mark.parametrize(
    ("model", "keys", "says"),
    [
        ("ols", {"formula": "pressure ~ agee"}, r"colsel.toml:3: unknown column 'agee'; did you mean 'age'"),
        ("ols", {"formula": "pressure ~ age + log(stage)"}, r"colsel.toml:3: cannot compute log\(stage\)"),
        ("ols", {"formula": "pressure ~ age + I(open('made', 'w'))"}, "colsel.toml:3: .*unknown function 'open'"),
        ("ols", {"formula": "pressure ~ age", "target": "cost"}, "the formula's target is 'pressure'"),
        ("ols", {"formula": "pressure ~ age", "weights": "log_years"}, "colsel.toml:4: .*must not be negative"),
        ("ols", {"formula": "pressure ~ age", "weights": "stage"}, "holds labels"),
        ("ols", {"formula": "months ~ age + strata(clinic)"}, r"colsel.toml:3: strata\(\) needs a Cox model"),
        ("poisson", {"formula": "log_years ~ age"}, "needs a target that is zero or more"),
        ("gamma", {"formula": "visits ~ age"}, "needs a target that is above zero"),
        ("cox", {"formula": "months ~ age", "event": "clinic"}, "cannot tell which value of 'clinic' is the event"),
    ],
)
def test_a_model_that_does_not_suit_its_table_is_refused(model, keys, says, folder):
    with pytest.raises(InputError, match=says):
        check_plan(cohort(), model, **keys)
    assert not (folder / "made").exists()


def test_the_time_stays_a_number_when_the_formula_makes_it_a_category():
    result = check_plan(panel(40), "ols", formula="wage ~ hours + C(year)", time="year")
    assert terms(result)["C(year)"].df == 5
    assert [column.kind for column in result.tables[0].columns if column.name == "year"] == ["numeric"]


def test_a_penalised_model_may_have_more_coefficients_than_rows():
    frame = normal(*(f"gene{number}" for number in range(40)), "y", rows=20)
    assert check_plan(frame, "lasso", formula="y ~ .", purpose="predict").verdict == "pass"


@pytest.mark.parametrize(
    ("spline", "says"),
    [
        ("cr(age, df=4)", "has columns that add up to the intercept"),
        ("age + bs(age, df=4)", "is in part a linear combination of age"),
    ],
)
def test_a_spline_that_repeats_the_intercept_or_its_column(spline, says):
    (finding,) = found(check_plan(cohort(), "ols", formula=f"pressure ~ bmi + {spline}"))
    assert says in finding.message


def test_a_main_effect_is_judged_without_the_interactions():
    frame = normal("a", "b", "c", "y").eval("b = a + 0.3 * b")
    (main,), (crossed,) = (
        found(check_plan(frame, "ols", formula=f"y ~ (a + b) {sign} c"), "high-vif") for sign in "+*"
    )
    assert crossed.evidence["vif"] == pytest.approx(main.evidence["vif"])


def test_a_square_that_another_column_follows_is_inflated():
    frame = normal("a", "b", "c", "y").eval("b = a ** 2 + 0.3 * b")
    (finding,) = found(check_plan(frame, "ols", formula="y ~ a + I(a**2) + b + c"), "high-vif")
    assert (finding.evidence["term"], finding.evidence["partners"]) == ("I(a**2)", ["b"])


def test_narrow_shares_without_an_intercept_are_no_error():
    frame = pd.DataFrame(np.random.default_rng(0).dirichlet([30, 30, 30], 200), columns=["sand", "clay", "silt"])
    result = check_plan(frame.round(3).assign(y=normal("y", rows=200).y), "ols", formula="y ~ 0 + sand + clay + silt")
    assert ([one.severity for one in found(result)], result.drop) == (["warning"], [])


def test_inflation_by_fixed_effects_is_a_warning_that_keeps_them():
    frame = panel(60).eval("income = schooling + (year - 2010) + 0.1 * hours")
    result = check_plan(frame, "ols", formula="wage ~ income + union + C(person) + C(year)")
    (finding,) = found(result, "high-vif")
    share = smf.ols("income ~ C(person) + C(year)", frame).fit().rsquared
    assert finding.severity == "warning"
    assert f"C(person) and C(year) explain {100 * share:.3g}% of its variation" in finding.fix


def test_two_columns_that_move_together_within_units_are_still_an_error():
    frame = panel(60).eval("overtime = hours + union")
    result = check_plan(frame, "ols", options={"only": "high-vif"}, formula="wage ~ hours + overtime + C(person)")
    assert [finding.severity for finding in found(result)] == ["error"]


def test_a_trend_for_each_unit_overlaps_the_year_effects():
    result = check_plan(panel(25), "ols", formula="wage ~ hours + C(person) + C(year) + C(person):year")
    (finding,) = found(result, "exact-collinearity")
    assert finding.severity == "warning"
    assert finding.message.startswith("C(person):year is in part a linear combination of C(year)")


def test_a_column_that_is_constant_within_the_strata_is_named():
    frame = cohort().eval("beds = 100 + 7 * clinic")
    result = check_plan(frame, formula="Surv(months, died) ~ age + beds + strata(clinic)")
    (finding,) = found(result)
    assert finding.message.startswith("beds does not vary within the strata")
    assert (list(terms(result)), result.drop) == (["age", "beds"], ["beds"])


def test_text_among_numbers_is_read_as_missing_and_the_result_says_so():
    frame = cohort().astype({"clinic": object})
    frame.loc[0, "clinic"] = "mobile"
    assert "for that, write C(clinic)" in check_plan(frame, formula="pressure ~ age + clinic").tables[0].limits[-1]
    assert terms(check_plan(frame, formula="pressure ~ age + C(clinic)"))["C(clinic)"].df == 12
