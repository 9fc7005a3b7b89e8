"""Builds plans for the tests in this folder."""

import json
from pathlib import Path

import colsel_lint
from colsel_lint.plan.file.load import load_plan

HEAD = 'data = "data.csv"\ntarget = "y"\n'


def section(header, **keys):
    return f"{header}\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())


def step(method, fit_on, **keys):
    return section("[[steps]]", method=method, fit_on=fit_on, **keys)


def model(method, **keys):
    return section("[model]", method=method, **keys)


def validation(**keys):
    return section("[validation]", **keys)


def reporting(**keys):
    return section("[reporting]", **keys)


def write(*parts):
    Path("colsel.toml").write_text(HEAD + "".join(parts), encoding="utf-8")
    return Path("colsel.toml")


def load(*parts):
    return load_plan(write(*parts), "colsel.toml")


def judge(*parts, frame=None, **options):
    if frame is not None:
        frame.to_csv("data.csv", index=False)
    result = colsel_lint.check(write(*parts), no_data=frame is None, **options)
    assert result.verdict != "incomplete", result
    return result


def severities(result):
    return {finding.rule: finding.severity for finding in result.findings}


def of(result, rule):
    return [finding for finding in result.findings if finding.rule == rule]


def outcome(result, rule):
    return next(entry.outcome for entry in result.rules if entry.rule == rule)
