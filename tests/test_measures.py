import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats
from sklearn import metrics

from colsel_lint import InputError, measures


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    size, city = rng.lognormal(size=600), rng.integers(6, size=600)
    price = size + city + rng.normal(size=600)
    return pd.DataFrame(
        {
            "size": np.where(rng.random(600) < 0.1, np.nan, size),
            "price": price,
            "noise": rng.normal(size=600),
            "city": np.array(list("abcdef"))[city],
            "region": np.where(city < 3, "north", "south"),
            "zone": city * 7 % 6,
            "dear": (price > 4).astype(int),
            "listed": pd.Timestamp("2020-01-01") + pd.to_timedelta((price * 30).round(), unit="D"),
        }
    )


def test_numbers_are_ranked_after_the_gaps_are_removed(frame):
    found, complete = measures.between(frame, "size", "price"), frame.dropna()
    assert found.rows == len(complete) < len(frame)
    assert (found["pearson"], found["pearson_p"]) == pytest.approx(stats.pearsonr(complete["size"], complete.price))
    assert found.strength == pytest.approx(stats.spearmanr(complete["size"], complete.price).statistic)


def test_a_number_and_a_category_get_anova_in_either_order(frame):
    expected = stats.f_oneway(*(prices for _, prices in frame.price.groupby(frame.city))).statistic
    for pair in [("price", "city"), ("city", "price")]:
        found = measures.between(frame, *pair)
        assert found["anova_f"] == pytest.approx(expected)
        assert found.strength == pytest.approx(found["eta_squared_corrected"] ** 0.5)
    with pytest.raises(KeyError, match="no pearson for city and price"):
        found["pearson"]


def test_theils_u_says_how_far_the_first_column_fixes_the_second(frame):
    found = measures.between(frame, "city", "region")
    assert found["theils_u"] == pytest.approx(1)
    assert found["theils_u_reverse"] == pytest.approx(metrics.homogeneity_score(frame.city, frame.region))


def test_a_flag_is_a_number_and_a_category(frame):
    table = pd.crosstab(frame.dear, frame.region)
    found = measures.between(frame, "dear", "region")
    assert found["chi2_yates"] == pytest.approx(stats.chi2_contingency(table).statistic)
    found = measures.between(frame, "dear", "price")
    assert found["pearson"] ** 2 == pytest.approx(found["eta_squared"])


def test_a_date_is_a_number_and_codes_can_be_declared(frame):
    assert measures.between(frame, "listed", "price")["pearson"] > 0.999
    assert measures.between(frame, "zone", "city", categorical="zone")["cramers_v"] == pytest.approx(1)


def test_binned_information_matches_equal_count_bins(frame):
    expected = metrics.mutual_info_score(*(pd.qcut(frame[name], 4, labels=False) for name in ("price", "noise")))
    assert measures.between(frame, "price", "noise", bins=4)["mutual_information"] == pytest.approx(expected)


def test_the_neighbour_estimate_is_symmetric_despite_ties(frame):
    there, back = (
        measures.between(frame.round({"size": 1}), *pair, neighbours=True)
        for pair in (["size", "zone"], ["zone", "size"])
    )
    assert there["mutual_information_neighbours"] == back["mutual_information_neighbours"]


def test_pairs_are_ranked_whatever_the_column_order(frame):
    found = measures.pairs(frame)
    strengths = [item.strength for item in found]
    assert len(found) == 28
    assert strengths == sorted(strengths, reverse=True)
    assert found == measures.pairs(frame[frame.columns[::-1]])
    assert not found.exploratory and "Exploratory" not in repr(found)


def test_a_ranking_against_the_target_is_labelled_exploratory(frame):
    ranking = measures.against_target(frame, "price")
    assert (ranking[0].first, ranking[-1].first, len(ranking)) == ("listed", "noise", 7)
    assert ranking.exploratory and repr(ranking).startswith("Exploratory")
    assert ranking.to_frame().exploratory.all()


def test_ranking_by_information_finds_a_curve_and_signs_do_not_count():
    rng = np.random.default_rng(1)
    x, noise = rng.normal(size=(2, 800))
    frame = pd.DataFrame({"root": x, "falling": noise * 3 - x**2, "noise": noise, "y": x**2})
    assert measures.against_target(frame, "y", by="pearson")[0].first == "falling"
    assert measures.against_target(frame, "y", by="mutual_information_neighbours")[0].first == "root"


def test_what_cannot_be_measured_comes_last_with_its_reason(frame):
    odd = frame.assign(flat=1.5, note=[f"a remark on row {row}" for row in range(600)], rare=frame.noise[:2])
    ranking = measures.against_target(odd, "price", ["flat", "note", "rare", "noise"])
    assert [item.reason for item in ranking] == [
        None,
        "flat is constant on the shared rows",
        "note is free text or a row label",
        "only 2 shared rows",
    ]
    assert ranking.to_frame().strength.isna().tolist() == [False, True, True, True]


def test_files_and_frames_agree(frame, tmp_path):
    frame.to_csv(tmp_path / "homes.csv", index=False)
    expected = measures.between(frame, "size", "city").values
    for source in (tmp_path / "homes.csv", pl.from_pandas(frame)):
        assert measures.between(source, "size", "city").values == pytest.approx(expected)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"target": "prise"}, "did you mean 'price'"),
        ({"by": "person"}, "did you mean 'pearson'"),
        ({"neighbors": True}, "did you mean 'neighbours'"),
        ({"categorical": ["zones"]}, "did you mean 'zone'"),
        ({"bins": 1}, "at least 2"),
    ],
)
def test_mistakes_are_named(frame, arguments, message):
    with pytest.raises(InputError, match=message):
        measures.against_target(frame, **{"target": "price"} | arguments)


def test_too_many_pairs_are_refused():
    with pytest.raises(InputError, match="700 columns make more than"):
        measures.pairs(pd.DataFrame(np.eye(5, 700)))


def test_read_takes_the_keys_of_a_plan(frame, folder):
    keyed = frame.rename_axis("id").reset_index()
    keyed[["id", "noise"]].to_csv("left.csv", index=False)
    keyed[["id", "price"]].to_csv("right.csv", index=False)
    joined = measures.between("left.csv", "noise", "price", read={"join": {"path": "right.csv", "on": "id"}})
    assert joined["pearson"] == pytest.approx(frame["noise"].corr(frame["price"]))
    with pytest.raises(InputError, match="did you mean 'sheet'"):
        measures.pairs("left.csv", read={"shet": 1})
