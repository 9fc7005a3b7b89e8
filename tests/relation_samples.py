"""Small tables for the tests of relations."""

import numpy as np
import pandas as pd

import colsel_lint


def base(rows=400, seed=0):
    """Independent columns, to which a test adds a derived one."""
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.uniform(1, 10, (rows, 3)).round(3), columns=["a", "b", "c"])
    frame[["signed", "other"]] = rng.normal(0, 2, (rows, 2)).round(3)
    return frame.assign(kind=rng.choice(["x", "w"], rows))


def found(frame, least="warning", **options):
    findings = colsel_lint.check(frame, **options).findings
    return [finding for finding in findings if least == "note" or finding.severity != "note"]


def only(frame, **options):
    findings = found(frame, **options)
    assert len(findings) == 1, [finding.message for finding in findings]
    return findings[0]
