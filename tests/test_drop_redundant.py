import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale
from sklearn.utils import estimator_checks

import colsel_lint
from colsel_lint import DropRedundant

SENSORS = ["first", "second", "third"]


@pytest.fixture(scope="module")
def frame():
    """Three sensors of one quantity, of which one is wired backwards, and a sum."""
    rng = np.random.default_rng(0)
    heat, load, drag, spin = rng.normal(size=(4, 300))
    first, second, third = heat + 0.1 * rng.normal(size=(3, 300))
    columns = {"load": load, "first": first, "second": 50 - 9 * second, "third": third, "drag": drag, "spin": spin}
    return pd.DataFrame(columns | {"total": load + drag + spin}, index=rng.permutation(300))


def kept(selector, frame, y=None):
    return set(selector.fit(frame, y).get_feature_names_out())


@estimator_checks.parametrize_with_checks([DropRedundant(), DropRedundant("strongest"), DropRedundant("pca")])
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
    ],
)
def test_checks_of_names_and_output(check):
    check("DropRedundant", DropRedundant())


@pytest.mark.parametrize("purpose", ["predict", "interpret"])
def test_it_drops_what_check_advises(frame, purpose):
    messy = frame.assign(flat=1, area=frame.load * frame.drag, side=np.where(frame.spin > 0, "left", "right"))
    selector = DropRedundant(purpose=purpose).fit(messy)
    advice = colsel_lint.check(messy, purpose=purpose).tables[0].drops
    assert set(selector.drops_) == set(advice)
    assert len(advice) >= 4
    pd.testing.assert_frame_equal(selector.transform(messy), messy.drop(columns=[drop.column for drop in advice]))


@pytest.mark.parametrize("sensor", SENSORS)
def test_each_way_of_choosing_keeps_its_column(frame, sensor):
    costs = {name: 1 if name == sensor else 5 for name in SENSORS}
    for selector in (DropRedundant(costs=costs), DropRedundant("preferred", prefer=sensor), DropRedundant(keep=sensor)):
        assert kept(selector, frame) & set(SENSORS) == {sensor}
    assert kept(DropRedundant("strongest"), frame, y=frame[sensor]) & set(SENSORS) == {sensor}


def test_strongest_takes_class_numbers_for_labels(frame):
    classes = np.array([1, 0, 2, 1])[pd.qcut(frame.third, 4, labels=False)]
    assert kept(DropRedundant("strongest"), frame, classes) & set(SENSORS) == {"third"}


def test_the_mean_is_of_standardized_columns_with_their_signs_aligned(frame):
    selector = DropRedundant("mean", costs={"first": 1, "second": 2, "third": 2}).fit(frame)
    blend = selector.transform(frame)["mean(first, second, third)"]
    assert blend.to_numpy() == pytest.approx(scale(frame[SENSORS]) @ [1, -1, 1] / 3)
    assert blend.index.equals(frame.index)


def test_the_component_matches_scikit_learn_on_new_rows(frame):
    train, test = frame[:200], frame[200:]
    blend = DropRedundant("pca").fit(train).transform(test).filter(like="pca(").to_numpy()
    mean, spread = train[SENSORS].mean(), train[SENSORS].std(ddof=0)
    expected = PCA(1).fit((train[SENSORS] - mean) / spread).transform((test[SENSORS] - mean) / spread)
    assert np.abs(blend) == pytest.approx(np.abs(expected))


def test_a_blend_fills_gaps_from_its_other_members(frame):
    selector = DropRedundant("mean").fit(frame)
    gappy = frame[:2].assign(first=np.nan, second=np.inf, third=[frame.third.mean() + frame.third.std(ddof=0), None])
    blend = selector.transform(gappy).filter(like="mean(").to_numpy().ravel()
    assert np.abs(blend) == pytest.approx([1, np.nan], nan_ok=True)


def test_a_column_to_keep_is_never_blended(frame):
    assert "second" in kept(DropRedundant("mean", keep=["second"]), frame)


@pytest.mark.parametrize("representative", ["cheapest", "pca"])
def test_arrays_and_both_kinds_of_frame_agree(frame, representative):
    numbered = frame.set_axis([f"x{place}" for place in range(7)], axis=1)
    expected = DropRedundant(representative).fit_transform(numbered)
    polars = DropRedundant(representative).fit_transform(pl.from_pandas(numbered))
    array = DropRedundant(representative).fit_transform(frame.to_numpy())
    asked = DropRedundant(representative).set_output(transform="pandas").fit_transform(frame.to_numpy())
    assert polars.columns == list(asked.columns) == list(expected.columns)
    for result in (polars.to_numpy(), array, asked.to_numpy()):
        assert result == pytest.approx(expected.to_numpy())


def test_padded_names_come_back_as_given(frame):
    assert " third " in kept(DropRedundant(keep=[" third "]), frame.rename(columns={"third": " third "}))


def test_threshold_and_skip_change_what_goes(frame):
    assert set(SENSORS) <= kept(DropRedundant(threshold=0.999, skip=["high-vif"]), frame)
    assert "total" in kept(DropRedundant(skip=["exact-collinearity", "high-vif"]), frame)


def test_it_runs_inside_folds_and_leaves_its_input_alone(frame):
    before = frame.copy()
    pipeline = make_pipeline(DropRedundant("mean"), LinearRegression())
    assert cross_val_score(pipeline, frame, frame.total + frame.third, cv=3).min() > 0.99
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"representative": "means"}, "did you mean 'mean'"),
        ({"keep": ["frist"]}, "did you mean 'first'"),
        ({"costs": {"lode": 1}}, "did you mean 'load'"),
        ({"skip": ["high_vif"]}, "did you mean 'high-vif'"),
        ({"prefer": ["first"]}, "go together"),
        ({"representative": "preferred", "prefer": ["first"], "costs": {"first": 1}}, "costs have no say"),
        ({"representative": "strongest"}, "requires y"),
        ({"threshold": 98}, "at most 1"),
    ],
)
def test_mistakes_are_named(frame, parameters, message):
    with pytest.raises(ValueError, match=message):
        DropRedundant(**parameters).fit(frame)


@pytest.fixture
def money():
    amounts = np.random.default_rng(0).uniform(500, 9_000, 200).round(2)
    return pd.DataFrame({"billed": [f"${amount:,.2f}" for amount in amounts], "paid": amounts})


def test_of_text_and_its_float_copy_the_float_stays(money):
    assert DropRedundant().fit_transform(money).equals(money[["paid"]])


def test_a_mean_reads_text_as_the_rules_did(money):
    blend = DropRedundant("mean").fit(money)
    expected = (money.paid - money.paid.mean()) / money.paid.std(ddof=0)
    np.testing.assert_allclose(blend.transform(money).iloc[:, 0], expected)
    np.testing.assert_allclose(blend.transform(money.head(1).assign(paid=np.nan)).iloc[:, 0], expected[:1])


def test_the_steps_of_an_experiment_are_no_row_label():
    frame = pd.DataFrame({"temperature": range(20, 60), "pressure": np.random.default_rng(0).normal(size=40)})
    assert DropRedundant().fit(frame).get_support().all()


def test_the_strongest_column_is_not_kept_in_silence_if_it_restates_the_target():
    rng = np.random.default_rng(0)
    y = rng.normal(size=200)
    frame = pd.DataFrame({"gross": 1.2 * y, "estimate": y + rng.normal(0, 0.1, 200)})
    with pytest.warns(UserWarning, match="keeps gross, which all but determines y"):
        DropRedundant("strongest").fit(frame, y)
