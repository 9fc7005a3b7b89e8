"""How many findings there are of one kind, and how many entries a message or its evidence lists."""

from math import comb
from string import ascii_lowercase

import numpy as np
import pandas as pd
from relations.thresholds.probes import (
    ROWS,
    alike_columns,
    findings,
    first_rows,
    inflated_by_many,
    normals,
    says,
    threshold,
)
from search_samples import amounts, numbered, random


def separate_pairs(count, error, rows=200):
    values = normals(2 * count, rows)
    columns = {}
    for letter, one, other in zip(ascii_lowercase, values[::2], values[1::2], strict=False):
        columns[f"a{letter}"] = one
        columns[f"b{letter}"] = one + error * other
    return columns


@threshold("high_vif.MOST_CAUSES", yes=16, no=10)
def test_further_causes_of_high_vifs_share_a_finding(value, expected):
    assert says("further", separate_pairs(value, error=0.3), purpose="interpret") == expected


@threshold("correlated_group.MOST_FINDINGS", yes=12, no=7)
def test_further_correlated_groups_share_a_finding(value, expected):
    assert says("smaller group", separate_pairs(value, error=0.5)) == expected


@threshold("relation_findings.MOST_DOUBTFUL", yes=8, no=4)
def test_many_chance_matches_share_a_note(value, expected):
    assert says("matches on too few", separate_pairs(value, error=0, rows=6)) == expected


@threshold("relation_findings.MOST_APART", yes=15, no=8)
def test_many_sums_with_a_shared_part_share_a_finding(value, expected):
    shared, *parts = normals(value + 1)
    totals = [shared + part for part in parts]
    columns = numbered(parts, "p") | numbered(totals, "total") | {"shared": shared}
    assert says("further relations give", columns) == expected


@threshold("sum_findings.MOST_DUMMY_SETS", yes=5, no=3)
def test_many_sets_of_dummies_share_a_finding(value, expected):
    factors = pd.DataFrame(random(12).integers(3, size=(ROWS, value))).add_prefix("f")
    assert says("sets of dummies", pd.get_dummies(factors.astype(str), dtype=int)) == expected


@threshold("relation_findings.MOST_STATED", yes=5, no=3)
def test_further_copies_are_only_named(value, expected):
    (original,) = normals(1)
    assert says("likewise", numbered(factor * original for factor in range(1, value + 2))) == expected


def long_sum(terms):
    parts = numbered(normals(terms))
    return parts | {"total": sum(parts.values())}


@threshold("keep.MOST_CITED", yes=9, no=5)
def test_a_drop_does_not_cite_many_columns(value, expected):
    assert says("the columns that stay", long_sum(value)) == expected


@threshold("wording.MOST_WRITTEN_TERMS", yes=12, no=7)
def test_a_long_sum_is_abbreviated(value, expected):
    assert says("…", long_sum(value)) == expected


@threshold("wording.MOST_LISTED_LEVELS", yes=4, no=8)
def test_a_flag_is_defined_by_its_levels_if_they_are_few(value, expected):
    codes = np.arange(ROWS) % 26
    fine = [ascii_lowercase[code] * 2 for code in codes]
    assert says("exactly when", {"fine": fine, "z": codes < value}) == expected


@threshold("vif_findings.MOST_DRAWN", yes=6, no=11)
def test_a_few_inflated_columns_are_named_with_their_cause(value, expected):
    assert says("It also inflates", inflated_by_many(value, error=0.02)) == expected


@threshold("inflated_terms.MOST_IN_CLAUSE", yes=4, no=5)
def test_a_clause_names_all_the_terms_that_are_also_inflated_if_they_are_few(value, expected):
    frame = inflated_by_many(value, error=0.05)
    formula = f"y ~ {' + '.join(frame)}"
    (finding,) = findings(frame.assign(y=normals(1, ROWS)[0]), formula=formula, only=["high-vif"])
    _, clause = finding.message.split("It also inflates")
    assert all(name in clause for name in frame.drop(columns="z")) == expected


@threshold("relation_findings.MOST_LISTED", yes=10, no=11)
def test_the_evidence_lists_all_pairs_of_only_a_few_columns(value, expected):
    (finding,) = findings(alike_columns(value), only=["near-duplicate"])
    assert (len(finding.evidence["pairs"]) == comb(value, 2)) == expected


@threshold("relation.FIRST_ROWS", yes=10, no=11)
def test_the_evidence_lists_all_failing_rows_if_they_are_few(value, expected):
    (a,) = amounts(1, ROWS)
    (finding,) = findings({"a": a, "z": a + 3 * first_rows(value)})
    assert (len(finding.evidence["failing_rows"]) == value) == expected


@threshold("duplicate_rows.LISTED_ROWS", yes=10, no=11)
def test_the_evidence_lists_all_repeated_rows_if_they_are_few(value, expected):
    frame = pd.DataFrame(amounts(3, 100).T, columns=list("abc"))
    (finding,) = findings(pd.concat([frame, frame.head(value)]))
    assert (len(finding.evidence["repeat_rows"]) == value) == expected


@threshold("relation_findings.MOST_APART", yes=12, no=8)
def test_many_relations_of_one_form_share_a_finding(value, expected):
    columns = {}
    for letter, (home, away) in zip("abcdefghijkl", normals(2 * value).reshape(value, 2, -1), strict=False):
        stem = f"{letter}kicks_{letter}made_total{letter}"
        columns |= {f"{stem}_home": home, f"{stem}_away": away, f"{stem}_diff": home - away}
    assert says("further relations give", columns) == expected
