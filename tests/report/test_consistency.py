"""A report never contradicts itself: in its numbers, or in its advice."""

import html
import re

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import colsel_lint
from colsel_lint.figures import Intervals, Scores
from colsel_lint.plots.drawing import draw
from colsel_lint.words import number, score

EXAMPLES = ROOT / "example_reports"


def section(page, name):
    part = re.search(f'<section id="{name}".*?</section>', page, re.S)[0]
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", part)).split())


def tangled(seed):
    """Columns that follow from each other in chains, an identifier, a constant, and leaks with copies of their own."""
    rng, rows = np.random.default_rng(seed), 400
    frame = pd.DataFrame({"kg": rng.normal(75, 12, rows).round(1), "cm": rng.normal(170, 9, rows).round(1)})
    frame["bmi"] = (10_000 * frame.kg / frame.cm**2).round(2)
    frame["band"] = pd.cut(frame.bmi, [0, 20, 25, 30, 99], labels=list("abcd")).astype(str)
    frame["pounds"] = frame.kg * 2.2
    frame["waist"] = (frame.kg + rng.normal(0, 3, rows)).round(1)
    frame["visit_id"], frame["country"] = [f"v{row}" for row in range(rows)], "x"
    frame["y"] = (frame.kg + rng.normal(0, 30, rows)).round(2)
    frame["billed"], frame["billed_cents"] = 1.2 * frame.y, 120 * frame.y
    frame["refund"] = frame.y.where(rng.random(rows) < 0.7, rng.normal(75, 30, rows).round(2))
    return frame[rng.permutation(frame.columns)]


@pytest.fixture(scope="module")
def deliveries():
    return colsel_lint.check(EXAMPLES / "deliveries" / "colsel.toml", measure=True)


def test_each_score_is_the_same_on_page_one_in_the_finding_and_in_the_plot(deliveries):
    page, leak = deliveries.to_html(), deliveries.findings[0]
    plot = next(figure for figure in leak.figures if isinstance(figure, Scores))
    low, high = map(score, leak.evidence["honest_interval"])
    for key in ("declared_score", "honest_score", "shuffled_score"):
        shown = score(leak.evidence[key])
        assert all(shown in text for text in (section(page, "summary"), leak.measured, draw(plot).alt))
    assert all(f"{low} to {high}" in text for text in (section(page, "summary"), section(page, "findings")))
    assert [score(end) for end in plot.interval] == [low, high]


def test_the_highest_vif_is_the_same_in_the_finding_its_plot_and_the_table_of_rules(deliveries):
    inflated = next(finding for finding in deliveries.findings if finding.rule == "high-vif")
    plot = next(figure for figure in inflated.figures if isinstance(figure, Intervals))
    shown = number(max(plot.series[0].values))
    assert f"VIF {shown}" in inflated.message and f"highest VIF {shown} " in section(deliveries.to_html(), "rules")


@pytest.mark.parametrize("purpose", ["predict", "interpret"])
@pytest.mark.parametrize("seed", range(3))
def test_the_fixes_and_the_table_of_variables_give_the_same_advice(seed, purpose):
    result = colsel_lint.check(tangled(seed), target="y", purpose=purpose)
    advice = result.variables.set_index("column").advice.dropna()
    kept, dropped = set(advice.index[advice == "keep"]), set(result.drop)
    assert {"billed", "billed_cents", "refund", "visit_id", "country"}.isdisjoint(kept)

    def columns_in(text):
        return set(re.findall(r"\w+", text)) & set(advice.index)

    for finding in result.findings:
        for removed, reason in re.findall(r"(?:Drop|Exclude) ([^:.;]*)(?::([^.]*))?", finding.fix):
            if finding.severity != "note" and ", or " not in removed:
                assert columns_in(removed).isdisjoint(kept), finding.fix
            assert columns_in(reason).isdisjoint(dropped), finding.fix
    assert all(set(drop.kept) <= kept for drop in result.tables[0].drops)
    assert f"keep {len(kept)}" in section(result.to_html(), "columns")
