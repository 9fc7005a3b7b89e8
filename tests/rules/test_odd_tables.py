"""Odd tables through every rule and format: no crash, no warning, and nothing that its reader would refuse."""

import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import colsel_lint
from colsel_lint.output.rendering import FORMATS

NAMES = [
    "a b",
    "a`b",
    "<b>&amp;",
    "$x_$",
    "名前",
    "\x1b[31m",
    "a\nb",
    "class",
    "1",
    "-",
    "a,b",
    '"',
    "{0}",
    "%s",
    "x" * 300,
]
KINDS = {
    "normal": lambda rng, base: rng.normal(size=len(base)),
    "base": lambda rng, base: base,
    "scaled": lambda rng, base: -2.5 * base + 1,
    "square": lambda rng, base: base**2,
    "huge": lambda rng, base: base * 1e300,
    "tiny": lambda rng, base: base * 1e-310,
    "gaps": lambda rng, base: base * np.nan,
    "gappy": lambda rng, base: np.where(rng.random(len(base)) < 0.9, np.nan, base),
    "infinite": lambda rng, base: np.where(rng.random(len(base)) < 0.3, np.inf, base),
    "constant": lambda rng, base: np.full(len(base), 0.1),
    "spike": lambda rng, base: np.where(np.arange(len(base)) == 0, 1e15, base),
    "sparse": lambda rng, base: (np.arange(len(base)) == 0) * 1,
    "huge integers": lambda rng, base: 2**63 - 1 - rng.integers(0, 9, len(base)),
    "all integers": lambda rng, base: rng.integers(0, 2**64, len(base), dtype=np.uint64),
    "counter": lambda rng, base: np.arange(len(base)),
    "flag": lambda rng, base: base > 0,
    "labels": lambda rng, base: np.array(NAMES[:3])[(base > 0) * 1 + (base > 1)],
    "text": lambda rng, base: [f"secret {value}" for value in base],
    "stray": lambda rng, base: ["oops", *map(str, base[1:])],
    "dates": lambda rng, base: pd.Timestamp("2024-01-01") + pd.to_timedelta((base * 400).round(), "D"),
}
PLAN = """
data = "data.csv"
serving_data = "data.csv"
[[steps]]
method = "correlation"
k = [1, 2]
fit_on = "all"
[model]
method = "ridge"
[validation]
method = "kfold"
[reporting]
p_values = "same-rows"
importance = "permutation"
coefficients = "effects"
"""


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 9)))
    base = rng.normal(size=draw(st.sampled_from([120, 1, 2, 3, 12, 40])))
    columns = draw(st.dictionaries(st.sampled_from(NAMES), st.sampled_from(list(KINDS)), min_size=2, max_size=8))
    return pd.DataFrame({name: KINDS[kind](rng, base) for name, kind in columns.items()})


@pytest.mark.filterwarnings("error::RuntimeWarning")
@settings(max_examples=150, suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow])
@given(frame=tables(), purpose=st.sampled_from(["interpret", "predict"]), planned=st.booleans(), redact=st.booleans())
def test_odd_tables(frame, purpose, planned, redact, folder):
    (folder / "colsel.toml").write_text(PLAN)
    source = {"source": "colsel.toml", "data": frame, "serving_data": frame[::2]} if planned else {"source": frame}
    names = [column.name for column in colsel_lint.check(frame, only="unused-waiver").tables[0].columns]
    try:
        result = colsel_lint.check(**source, target=names[-1], purpose=purpose, redact=redact)
        assert names[-1] not in result.drop
    except colsel_lint.InputError as refusal:
        assert "nothing can be judged against it" in str(refusal)
        result = colsel_lint.check(**source, purpose=purpose, redact=redact)

    assert result.verdict != "incomplete", result
    rendered = {name: result.render(name) for name in FORMATS}
    for name in ("json", "sarif", "gitlab"):
        json.loads(rendered[name], parse_constant=pytest.fail)
    ElementTree.fromstring(rendered["junit"])
    assert not any("\x1b" in text for text in rendered.values())
    assert not redact or not any("secret" in text or "oops" in text for text in rendered.values())
    assert len({finding.fingerprint for finding in result.findings}) == len(result.findings)
    assert {column for finding in result.findings for column in finding.columns} <= set(names)
